//! The operands for which GLSL leaves an operation undefined.

use super::builtin::Builtin;
use super::expand::{Operand, Scalars};
use super::operator::{BinaryOp, Operation};
use super::primitive::Primitive::*;
use super::types::Type;
use crate::syntax::Scalar::{self, Bool, Float, Int, Uint};

/// One way in which a result can be undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Power,
    NotNegative,
    Positive,
    UpToOne,
    BelowOne,
    FromOne,
    NotBothZero,
    OrderedBounds,
    RisingEdges,
    HasLength,
    Divisor,
    RemainderSigns,
    ShiftCount,
    Fits(Scalar),
}

impl Domain {
    /// What lies outside it.
    pub fn outside(self) -> &'static str {
        match self {
            Self::Power => "a negative base, and 0 to a power of 0 or less",
            Self::NotNegative | Self::RemainderSigns => "a negative number",
            Self::Positive => "a number that is not positive",
            Self::UpToOne => "a number outside -1 to 1",
            Self::BelowOne => "a number that is not between -1 and 1",
            Self::FromOne => "a number below 1",
            Self::NotBothZero => "two zeros",
            Self::OrderedBounds => "a lower bound above the upper one",
            Self::RisingEdges => "edges that are not in rising order",
            Self::HasLength => "a vector of length 0",
            Self::Divisor => "a divisor of 0",
            Self::ShiftCount => "a count outside 0 to 31",
            Self::Fits(Uint) => "a number that does not fit a `uint`",
            Self::Fits(_) => "a number that does not fit an `int`",
        }
    }

    fn of(operation: Operation, scalar: Scalar, arity: usize, result: &Type) -> &'static [Self] {
        use Builtin as B;
        match (operation, scalar) {
            (Operation::Builtin(builtin), _) => match builtin {
                B::Pow => &[Self::Power],
                B::Sqrt => &[Self::NotNegative],
                B::InverseSqrt | B::Log | B::Log2 => &[Self::Positive],
                B::Asin | B::Acos => &[Self::UpToOne],
                B::Atanh => &[Self::BelowOne],
                B::Acosh => &[Self::FromOne],
                B::Atan if arity == 2 => &[Self::NotBothZero],
                B::Clamp => &[Self::OrderedBounds],
                B::SmoothStep => &[Self::RisingEdges],
                B::Normalize => &[Self::HasLength],
                _ => &[],
            },
            (Operation::Binary(BinaryOp::Remainder), Int) => &[Self::RemainderSigns, Self::Divisor],
            (Operation::Binary(BinaryOp::Divide | BinaryOp::Remainder), Int | Uint) => &[Self::Divisor],
            (Operation::Binary(op), _) if op.is_shift() => &[Self::ShiftCount],
            (Operation::Construct, _) => match result {
                Type::Vector(Int, _) => &[Self::Fits(Int)],
                Type::Vector(Uint, _) => &[Self::Fits(Uint)],
                _ => &[],
            },
            _ => &[],
        }
    }

    /// A `bool` that says whether `values`, the first of which is of type `scalar`, lie outside.
    fn excludes<S: Scalars>(self, s: &mut S, scalar: Scalar, values: &[S::Value]) -> S::Value {
        let (x, zero) = (values[0], s.constant(scalar, 0));
        let (join, tests) = match self {
            Self::NotNegative => return s.apply(Less(Float), &[x, zero]),
            Self::Positive => return s.apply(LessEqual(Float), &[x, zero]),
            Self::FromOne => return s.apply_with(Less(Float), x, 1.0),
            Self::OrderedBounds => return s.apply(Less(scalar), &[values[2], values[1]]),
            Self::RisingEdges => return s.apply(LessEqual(Float), &[values[1], x]),
            Self::Divisor => return s.apply(Equal(scalar), &[values[1], zero]),
            Self::UpToOne | Self::BelowOne => {
                let sizes = [s.float(1.0), s.apply(Abs(Float), &[x])];
                return s.apply(if self == Self::UpToOne { Less(Float) } else { LessEqual(Float) }, &sizes);
            }
            Self::ShiftCount => {
                let most = s.constant(Uint, 31);
                return s.apply(Less(Uint), &[most, values[1]]);
            }
            Self::HasLength => {
                let add_square = |sum, &part| {
                    let square = s.apply(Multiply(Float), &[part, part]);
                    s.apply(Add(Float), &[sum, square])
                };
                let squared = values.iter().fold(zero, add_square);
                return s.apply(Equal(Float), &[squared, zero]);
            }
            Self::Fits(to) => {
                let [low, high] = if to == Int { [-2147483648.0, 2147483648.0] } else { [0.0, 4294967296.0] };
                let low = s.float(low);
                let tests = [s.apply(LessEqual(Float), &[low, x]), s.apply_with(Less(Float), x, high)];
                let fits = s.apply(And(Bool), &tests);
                return s.apply(Not(Bool), &[fits]);
            }
            Self::Power => {
                let tests = [s.apply(Equal(Float), &[x, zero]), s.apply(LessEqual(Float), &[values[1], zero])];
                (Or(Bool), [s.apply(Less(Float), &[x, zero]), s.apply(And(Bool), &tests)])
            }
            Self::NotBothZero => (And(Bool), [x, values[1]].map(|value| s.apply(Equal(Float), &[value, zero]))),
            Self::RemainderSigns => (Or(Bool), [x, values[1]].map(|value| s.apply(Less(Int), &[value, zero]))),
        };
        s.apply(join, &tests)
    }
}

/// A component of a result that may be undefined.
pub struct UndefinedPart<V> {
    pub lane: usize,
    pub domain: Domain,
    /// A `bool`.
    pub is_undefined: V,
    /// The components that it is computed from.
    pub operands: Vec<(Scalar, V)>,
}

pub fn undefined_parts<S: Scalars>(
    scalars: &mut S,
    operation: Operation,
    operands: &[Operand<'_, S::Value>],
    ty: &Type,
) -> Vec<UndefinedPart<S::Value>> {
    let all = || operands.iter().flat_map(|operand| operand.components.iter().map(|&part| (operand.scalar(), part)));
    let mut parts = Vec::new();
    for &domain in Domain::of(operation, operands[0].scalar(), operands.len(), ty) {
        for lane in 0..ty.components() {
            let operands: Vec<_> = match domain {
                Domain::HasLength => all().collect(),
                Domain::Fits(_) => all().nth(lane).filter(|&(from, _)| from == Float).into_iter().collect(),
                _ => operands.iter().map(|operand| (operand.scalar(), operand.lane(lane))).collect(),
            };
            if let Some(&(scalar, _)) = operands.first() {
                let values = Vec::from_iter(operands.iter().map(|&(_, value)| value));
                parts.push(UndefinedPart {
                    lane,
                    domain,
                    is_undefined: domain.excludes(scalars, scalar, &values),
                    operands,
                });
            }
        }
    }
    parts
}
