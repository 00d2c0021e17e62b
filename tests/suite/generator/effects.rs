//! Expressions that write: assignments and calls.

use super::declarations::Function;
use super::operations::Growth;
use super::order::{Access, Freedom};
use super::range::{Expression, Range};
use super::types::{Scalar, Type};
use super::{Generator, list};

/// The most statements that a function may run, with calls inlined and loops unrolled, and still make a call.
const COST_LIMIT: usize = 200;

pub struct Assignment {
    pub change: String,
    /// Must follow a change that may leave the place outside `Range::Stored`.
    pub refold: Option<String>,
}

impl Generator {
    pub(super) fn assignment(&mut self, ty: &Type, depth: usize) -> Option<Assignment> {
        let is_compound = ty.scalar().is_some_and(|scalar| scalar != Scalar::Bool) && self.random.chance(60);
        let needs_refold = is_compound && self.has_range(ty);
        let (path, id) = self.target(ty, if needs_refold { 0 } else { depth })?;
        let place = path.text;
        let change = match self.random.pick(&["++", "--"]) {
            _ if !is_compound => format!("{place} = {}", self.value(ty, depth)?),
            step if self.random.chance(15) => format!("{step}{place}"),
            step if self.random.chance(20) => format!("{place}{step}"),
            _ => format!("{place} {}", self.compound_operation(ty, depth)),
        };
        self.order.record((Access::Write, id));
        let refold = needs_refold.then(|| format!("{} = {}", path.again, self.fold(ty, &path.again)));
        Some(Assignment { change, refold })
    }

    fn compound_operation(&mut self, ty: &Type, depth: usize) -> String {
        let mut templates = vec!["+= $S", "+= $T", "-= $S", "*= $E"];
        templates.extend_from_slice(match ty {
            Type::Vector(Scalar::Float, 1) => &["/= 2.0"],
            Type::Vector(Scalar::Float, _) => &["/= @T(4.0)", "*= $T", "*= $Q"],
            Type::Matrix(..) => &["/= 2.0", "*= $Q"],
            Type::Vector(Scalar::Uint, _) => &["^= $S", "&= $S", ">>= $I & 7", "%= $S | 1u", "/= $S & 7u | 1u"],
            _ if self.is_300 => &["^= $S", "|= $S", "<<= $S & 7", ">>= $U & 3u"],
            _ => &["*= $T"],
        });
        let template = self.random.pick(&templates);
        self.expand(template, Growth::Multiplies, ty, depth).text
    }

    pub(super) fn assignment_as_value(&mut self, ty: &Type, depth: usize) -> Option<Expression> {
        let Assignment { change, refold } = self.assignment(ty, depth)?;
        Some(match refold {
            None => Expression::stored(format!("({change})")),
            Some(refold) if self.random.chance(50) => Expression::stored(format!("({change}, {refold})")),
            Some(refold) => {
                self.helpers.insert(format!("{ty} first({ty} a, {ty} b) {{ return a; }}"));
                Expression { text: format!("first({change}, {refold})"), range: Range::Term }
            }
        })
    }

    /// An assignment whose value is not used. WebGL 2 has no comma operator for arrays.
    pub(super) fn effect(&mut self, depth: usize) -> Option<String> {
        let ty = self.writable_type().filter(|ty| !ty.has_array())?;
        let Assignment { change, refold } = self.assignment(&ty, depth)?;
        Some(list([change].into_iter().chain(refold)))
    }

    /// The type of a variable that may be written, or of a part of one.
    pub(super) fn writable_type(&mut self) -> Option<Type> {
        let mut ty = self.variable(Access::Write, |_| true)?.ty;
        while !self.is_first_class(&ty) || self.random.chance(55) {
            ty = match ty {
                Type::Vector(scalar, size) => Type::Vector(scalar, self.random.between(1, size)),
                _ => self.random.pick(&ty.parts()).1,
            };
        }
        Some(ty)
    }

    pub(super) fn comma(&mut self, ty: &Type, depth: usize) -> Option<Expression> {
        if ty.has_array() || self.order.freedom < Freedom::Effects {
            return None;
        }
        let (effect, value) = self.in_order(|this| this.effect(depth), |this| this.expression(ty, depth));
        Some(Expression { text: format!("({}, {})", effect?, value.text), range: value.range })
    }

    pub(super) fn modf(&mut self, ty: &Type, depth: usize) -> Option<String> {
        if !self.is_300 || !matches!(ty, Type::Vector(Scalar::Float, _)) {
            return None;
        }
        let (whole, id) = self.target(ty, depth)?;
        let value = self.storable(ty, depth);
        self.order.record((Access::Write, id));
        Some(format!("modf({value}, {})", whole.text))
    }

    pub(super) fn call_returning(&mut self, ty: &Type, depth: usize) -> Option<String> {
        let function = self.random.try_pick(&self.scope.functions(|it| it.result.as_ref() == Some(ty)))?;
        self.call(&function, depth)
    }

    pub(super) fn call(&mut self, function: &Function, depth: usize) -> Option<String> {
        let cost = self.body.cost + self.body.repeats * function.cost;
        let is_permitted = function.globals.iter().all(|used| self.order.permits(*used));
        if self.order.freedom < Freedom::Effects || !is_permitted || cost > COST_LIMIT {
            return None;
        }
        self.body.cost = cost;
        // Arguments are evaluated from left to right, then the body runs, and then results are copied out.
        let (mut arguments, mut uses) = (Vec::new(), function.globals.clone());
        for (passing, ty) in &function.parameters {
            let start = self.order.unordered.len();
            if passing.writes() {
                let (path, id) = self.target(ty, depth)?;
                arguments.push(path.text);
                uses.extend(self.order.unordered.drain(start..).chain([(Access::Write, id)]));
                // Copying out has no order, so no later argument may write this variable.
                self.order.record((Access::Read, id));
            } else {
                arguments.push(self.value(ty, depth)?);
                uses.extend(self.order.unordered.drain(start..));
            }
        }
        uses.into_iter().for_each(|used| self.order.record(used));
        Some(format!("{}({})", function.name, list(arguments)))
    }
}
