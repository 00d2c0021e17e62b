//! Expressions of a wanted type.

use super::order::Freedom;
use super::range::{Expression, Range};
use super::types::{Scalar, Type};
use super::{Generator, list};

impl Generator {
    /// GLSL ES 1.00 cannot assign, construct, compare or return anything that holds an array.
    pub(super) fn is_first_class(&self, ty: &Type) -> bool {
        self.is_300 || !ty.has_array()
    }

    pub(super) fn can_construct(&self, ty: &Type) -> bool {
        self.is_first_class(ty) && self.scope.can_name(ty)
    }

    /// A storable value of any type, even one that only a variable can supply.
    pub(super) fn value(&mut self, ty: &Type, depth: usize) -> Option<String> {
        if self.can_construct(ty) { Some(self.storable(ty, depth)) } else { self.read(ty, depth) }
    }

    pub(super) fn condition(&mut self) -> String {
        let depth = self.random.between(1, 2);
        self.storable(&Type::BOOL, depth)
    }

    /// The type must be one that `can_construct`.
    pub(super) fn expression(&mut self, ty: &Type, depth: usize) -> Expression {
        let Some(depth) = depth.checked_sub(1) else { return Expression::stored(self.leaf(ty)) };
        loop {
            let found = match self.random.below(20) {
                0 => self.read(ty, depth + 1).map(Expression::stored),
                1 => Some(Expression::stored(self.constructor(ty, depth))),
                2 => self.swizzled(ty, depth),
                3 => self.selection(ty, depth),
                4 => self.comma(ty, depth),
                5 | 6 => self.assignment_as_value(ty, depth),
                7..=9 => self.call_returning(ty, depth).map(Expression::stored),
                10..=12 if *ty == Type::BOOL => Some(Expression::stored(self.short_circuit(depth))),
                13 | 14 if *ty == Type::BOOL => self.equality(depth).map(Expression::stored),
                10 if *ty == Type::INT => self.length().map(Expression::stored),
                10 => self.modf(ty, depth).map(Expression::stored),
                _ => self.operation(ty, depth),
            };
            if let Some(expression) = found {
                return expression;
            }
        }
    }

    fn leaf(&mut self, ty: &Type) -> String {
        if self.random.chance(70)
            && let Some(variable) = self.read(ty, 0)
        {
            return variable;
        }
        let Type::Vector(scalar, 1) = *ty else { return self.constructor(ty, 0) };
        if self.order.freedom == Freedom::Constant || self.random.chance(40) {
            return self.literal(scalar);
        }
        let lane = if self.packed_inputs { self.random.pick(&[".x", ".y", ".z", ".w"]) } else { "" };
        match scalar {
            Scalar::Float => format!("getXAtOutCoords(){lane}"),
            Scalar::Bool => format!("(getXAtOutCoords(){lane} < {})", self.random.quarter()),
            Scalar::Int if self.is_300 => "at".into(),
            Scalar::Int => "(at / 4)".into(),
            Scalar::Uint => "uint(at)".into(),
        }
    }

    fn literal(&mut self, scalar: Scalar) -> String {
        match scalar {
            Scalar::Bool => self.random.chance(50).to_string(),
            Scalar::Int if self.random.chance(10) => "LEVEL".into(),
            Scalar::Int if self.is_300 && self.random.chance(15) => format!("{:#x}", self.random.bits()),
            Scalar::Int => (self.random.below(25) as i32 - 12).to_string(),
            Scalar::Uint if self.random.chance(30) => format!("{}u", self.random.bits()),
            Scalar::Uint => format!("{}u", self.random.below(20)),
            Scalar::Float => self.random.quarter(),
        }
    }

    fn constructor(&mut self, ty: &Type, depth: usize) -> String {
        let arguments = match ty.scalar() {
            Some(scalar) if self.random.chance(20) => vec![Type::Vector(scalar, 1)],
            Some(scalar) if matches!(ty, Type::Vector(..)) || self.random.chance(30) => {
                let (mut pieces, mut missing) = (Vec::new(), ty.components());
                while missing > 0 {
                    // The last piece may have components to spare, except in a leaf, whose pieces must shrink.
                    let size = self.random.between(1, if depth > 0 { 4 } else { (ty.components() - 1).clamp(1, 4) });
                    pieces.push(Type::Vector(scalar, size));
                    missing = missing.saturating_sub(size);
                }
                pieces
            }
            _ => ty.parts().into_iter().map(|(_, part)| part).collect(),
        };
        let depth = if arguments.len() > 3 { 0 } else { depth };
        format!("{ty}({})", list(arguments.iter().map(|argument| self.storable(argument, depth))))
    }

    fn swizzled(&mut self, ty: &Type, depth: usize) -> Option<Expression> {
        let Type::Vector(scalar, size) = *ty else { return None };
        let available = self.random.between(2, 4);
        let Expression { text, range } = self.expression(&Type::Vector(scalar, available), depth);
        let selector = if size == 1 && self.random.chance(40) {
            format!("[{}]", self.index(available, depth).text)
        } else {
            self.swizzle(available, size, true)
        };
        Some(Expression { text: text + &selector, range })
    }

    /// WebGL has no `?:` for arrays and structs.
    fn selection(&mut self, ty: &Type, depth: usize) -> Option<Expression> {
        ty.scalar()?;
        let branch = |this: &mut Self| this.within(Range::Sum, ty, depth);
        let (condition, (yes, no)) =
            self.in_order(|this| this.storable(&Type::BOOL, depth), |this| this.in_order(branch, branch));
        Some(Expression { text: format!("({condition} ? {} : {})", yes.text, no.text), range: yes.range.max(no.range) })
    }

    fn short_circuit(&mut self, depth: usize) -> String {
        let side = |this: &mut Self| this.storable(&Type::BOOL, depth);
        let (left, right) = self.in_order(side, side);
        format!("({left} {} {right})", self.random.pick(&["&&", "||"]))
    }

    fn equality(&mut self, depth: usize) -> Option<String> {
        let compound = self.scope.variables(|it| !it.ty.parts().is_empty() && self.is_first_class(&it.ty));
        let ty = self.random.try_pick(&compound)?.ty;
        let (left, right) = (self.read(&ty, depth)?, self.value(&ty, depth)?);
        Some(format!("({left} {} {right})", self.random.pick(&["==", "!="])))
    }

    fn length(&mut self) -> Option<String> {
        let arrays = self.scope.variables(|it| self.is_300 && matches!(it.ty, Type::Array(..)));
        let ty = self.random.try_pick(&arrays)?.ty;
        // GLSL does not say whether the array is evaluated.
        Some(format!("{}.length()", self.limited_to(Freedom::NoEffects, |this| this.read(&ty, 0))?))
    }
}
