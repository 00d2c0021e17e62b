//! What is known of `int`s: their ranges, and their forms as sums. A sum wraps as an `int` does, so it is always right.
//! What needs its true value first asks whether it can have wrapped.

use super::graph::{Graph, Id, Node};
use crate::tree::{BinaryOp, Builtin, Operation, Scalar, Type, UnaryOp};

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    pub const ANY: Self = Self { low: i32::MIN as i64, high: i32::MAX as i64 };

    pub fn only(value: i64) -> Self {
        Self { low: value, high: value }
    }

    pub fn below(end: usize) -> Self {
        Self { low: 0, high: end as i64 - 1 }
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    fn times(self, factor: i64) -> Self {
        Self::only(self.low * factor).union(Self::only(self.high * factor))
    }

    fn plus(self, other: Self) -> Self {
        Self { low: self.low.saturating_add(other.low), high: self.high.saturating_add(other.high) }
    }

    /// Unless an `int` cannot hold all of it.
    fn fitting(self) -> Option<Self> {
        (self.union(Self::ANY) == Self::ANY).then_some(self)
    }
}

type Terms = Vec<(Id, i32)>;

fn common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

impl Graph {
    pub fn int(&mut self, value: usize) -> Id {
        self.constant(Scalar::Int, value as u32)
    }

    pub fn terms(&self, id: Id) -> (Terms, i32) {
        match &self[id].node {
            Node::Constant(bits) => (Vec::new(), bits.cast_signed()),
            Node::Sum(terms, constant) => (terms.clone(), *constant),
            _ => (vec![(id, 1)], 0),
        }
    }

    /// `None` if the sum may wrap.
    fn range_of(&self, terms: &[(Id, i32)], constant: i32) -> Option<Range> {
        let ranges = terms.iter().map(|&(term, factor)| self[term].range.times(factor.into()));
        // A sum of ranges that are this wide is far from where it would saturate.
        let mut ranges = ranges.map(|range| (range.low.abs().max(range.high.abs()) < 1 << 40).then_some(range));
        ranges.try_fold(Range::only(constant.into()), |sum, range| Some(sum.plus(range?)))?.fitting()
    }

    pub fn never_wraps(&self, id: Id) -> bool {
        let (terms, constant) = self.terms(id);
        self.range_of(&terms, constant).is_some()
    }

    /// The sum of these integers, each times its factor, and a constant.
    pub fn sum(&mut self, parts: &[(Id, i32)], mut constant: i32) -> Id {
        let mut terms = Terms::new();
        for &(part, factor) in parts {
            let (own, own_constant) = self.terms(part);
            constant = constant.wrapping_add(own_constant.wrapping_mul(factor));
            terms.extend(own.into_iter().map(|(term, own)| (term, own.wrapping_mul(factor))));
        }
        terms.sort_unstable();
        let merged = terms
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0, same.iter().map(|it| it.1).fold(0, i32::wrapping_add)));
        let terms = Terms::from_iter(merged.filter(|&(_, factor)| factor != 0));
        match terms[..] {
            [(only, 1)] if constant == 0 => only,
            _ => {
                let range = self.range_of(&terms, constant).unwrap_or(Range::ANY);
                self.add_within(Node::Sum(terms, constant), Type::INT, range)
            }
        }
    }

    /// `a - b`, unless that may differ from the true difference.
    pub fn difference(&mut self, a: Id, b: Id) -> Option<Id> {
        let is_small = self[a].range.plus(self[b].range.times(-1)).fitting().is_some();
        is_small.then(|| self.sum(&[(a, 1), (b, -1)], 0))
    }

    /// The whole multiples of `divisor` in a sum, divided by it, and the rest.
    pub fn split(&mut self, id: Id, divisor: i32) -> [Id; 2] {
        let (terms, constant) = self.terms(id);
        let (whole, rest): (Terms, Terms) = terms.into_iter().partition(|(_, factor)| factor % divisor == 0);
        let whole = Terms::from_iter(whole.into_iter().map(|(term, factor)| (term, factor / divisor)));
        [self.sum(&whole, constant.div_euclid(divisor)), self.sum(&rest, constant.rem_euclid(divisor))]
    }

    /// The quotient and the remainder of what is not negative.
    fn divide(&mut self, id: Id, divisor: i32) -> Option<[Id; 2]> {
        (divisor > 0 && self[id].range.low >= 0 && self.never_wraps(id)).then_some(())?;
        let [whole, rest] = self.split(id, divisor);
        let is_split = self[rest].range.low >= 0 && self.never_wraps(rest);
        let [whole, rest] = if is_split { [whole, rest] } else { [self.int(0), id] };
        let [quotient, remainder] =
            self.divide_in_units(rest, divisor).unwrap_or_else(|| self.divide_as_it_is(rest, divisor));
        Some([self.sum(&[(whole, 1), (quotient, 1)], 0), remainder])
    }

    /// `(4 * x + 1) / 8` is `x / 2`, and so the same node as its neighbours' quotients.
    fn divide_in_units(&mut self, id: Id, divisor: i32) -> Option<[Id; 2]> {
        let factors = self.terms(id).0.into_iter().map(|(_, factor)| factor.unsigned_abs());
        let unit = factors.fold(divisor.cast_unsigned(), common_divisor).cast_signed();
        (1 < unit && unit < divisor).then_some(())?;
        let [units, left_over] = self.split(id, unit);
        let [quotient, remainder] = self.divide(units, divisor / unit)?;
        Some([quotient, self.sum(&[(remainder, unit), (left_over, 1)], 0)])
    }

    fn divide_as_it_is(&mut self, id: Id, divisor: i32) -> [Id; 2] {
        let (Range { low, high }, by) = (self[id].range, self.int(divisor as usize));
        let range = Range { low: low / i64::from(divisor), high: high / i64::from(divisor) };
        let quotient = self.opaque(Operation::Binary(BinaryOp::Divide), [id, by], range);
        let remainder = match self.bits(quotient) {
            Some(_) => self.sum(&[(id, 1), (quotient, -divisor)], 0),
            None => self.opaque(Operation::Binary(BinaryOp::Remainder), [id, by], Range::below(divisor as usize)),
        };
        [quotient, remainder]
    }

    fn opaque(&mut self, operation: Operation, operands: [Id; 2], range: Range) -> Id {
        self.add_within(Node::Apply(operation, operands.map(|id| (Type::INT, vec![id])).into()), Type::INT, range)
    }

    /// Whether `a + margin <= b` wherever they are computed.
    fn is_at_most(&mut self, a: Id, b: Id, margin: i64) -> bool {
        self[a].range.high + margin <= self[b].range.low
            || self.difference(b, a).is_some_and(|ahead| self[ahead].range.low >= margin)
    }

    fn extreme(&mut self, which: Builtin, a: Id, b: Id) -> Id {
        let pick = if which == Builtin::Min { i64::min } else { i64::max };
        let in_order = if self.is_at_most(a, b, 0) { Some([a, b]) } else { self.is_at_most(b, a, 0).then_some([b, a]) };
        let range = Range {
            low: pick(self[a].range.low, self[b].range.low),
            high: pick(self[a].range.high, self[b].range.high),
        };
        in_order.map_or_else(
            || self.opaque(Operation::Builtin(which), [a, b], range),
            |both| both[usize::from(which == Builtin::Max)],
        )
    }

    /// The value and the bound, if `id` is their `min` or `max` and the bound is a constant from 0 up.
    pub fn bounded(&self, id: Id, by: Builtin) -> Option<(Id, i32)> {
        let Node::Apply(Operation::Builtin(builtin), operands) = &self[id].node else { return None };
        let [(_, value), (_, bound)] = &operands[..] else { return None };
        Some((value[0], i32::try_from(self.bits(bound[0])?).ok()?)).filter(|_| *builtin == by)
    }

    pub fn clamp(&mut self, id: Id, low: Id, high: Id) -> Id {
        let raised = self.extreme(Builtin::Max, id, low);
        self.extreme(Builtin::Min, raised, high)
    }

    fn compare(&mut self, a: Id, op: BinaryOp, b: Id) -> Option<bool> {
        let mut less =
            |a, b| if self.is_at_most(a, b, 1) { Some(true) } else { self.is_at_most(b, a, 0).then_some(false) };
        match op {
            BinaryOp::Less => less(a, b),
            BinaryOp::Greater => less(b, a),
            BinaryOp::LessEqual => less(b, a).map(|holds| !holds),
            BinaryOp::GreaterEqual => less(a, b).map(|holds| !holds),
            _ if a == b => Some(op == BinaryOp::Equal),
            _ => (less(a, b) == Some(true) || less(b, a) == Some(true)).then_some(op == BinaryOp::NotEqual),
        }
    }

    /// `None` where nothing is known that the plain operation would not say.
    pub(super) fn on_integers(&mut self, operation: Operation, operands: &[Id]) -> Option<Id> {
        let number = |at: usize| self.bits(*operands.get(at)?).map(u32::cast_signed);
        let (left, right) = (number(0), number(1));
        let power = right.and_then(|bits| (0..31).contains(&bits).then(|| 1 << bits));
        Some(match (operation, operands) {
            (Operation::Unary(UnaryOp::Plus), &[a]) => a,
            (Operation::Unary(UnaryOp::Negate), &[a]) => self.sum(&[(a, -1)], 0),
            (Operation::Builtin(which @ (Builtin::Min | Builtin::Max)), &[a, b]) => self.extreme(which, a, b),
            (Operation::Builtin(Builtin::Clamp), &[a, low, high]) => self.clamp(a, low, high),
            (Operation::Binary(op), &[a, b]) => match op {
                BinaryOp::Add => self.sum(&[(a, 1), (b, 1)], 0),
                BinaryOp::Subtract => self.sum(&[(a, 1), (b, -1)], 0),
                BinaryOp::Multiply => self.sum(&[right.map(|by| (a, by)).or(left.map(|by| (b, by)))?], 0),
                BinaryOp::ShiftLeft => self.sum(&[(a, power?)], 0),
                BinaryOp::Divide => self.divide(a, right?)?[0],
                BinaryOp::ShiftRight => self.divide(a, power?)?[0],
                BinaryOp::Remainder => self.divide(a, right?)?[1],
                BinaryOp::BitAnd => self.divide(a, right?.checked_add(1).filter(|end| end.count_ones() == 1)?)?[1],
                _ if op.is_comparison() => {
                    let holds = self.compare(a, op, b)?;
                    self.constant(Scalar::Bool, holds.into())
                }
                _ => return None,
            },
            _ => return None,
        })
    }
}
