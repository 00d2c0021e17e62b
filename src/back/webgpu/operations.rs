//! Operators, constructors and built-ins: WGSL's own where they mean the same, and otherwise component by component.

use naga::{Expression, MathFunction};

use super::declarations::vector_size;
use super::function::{Builder, Value};
use super::scalars::{Component, divides_integers};
use crate::tree::{Builtin, Expr, ExprId, ExprKind, Operand, Operation, Primitive, Scalar, Type, expand};

impl Builder<'_, '_> {
    pub fn apply(&mut self, operation: Operation, operands: &[ExprId], ty: &Type) -> Value {
        self.native(operation, operands, ty).unwrap_or_else(|| {
            let module = self.declarations.module;
            let parts: Vec<_> = operands.iter().map(|&operand| self.components(operand)).collect();
            let operands = operands
                .iter()
                .zip(&parts)
                .map(|(&operand, components)| Operand { ty: &module[operand].ty, components });
            let result = expand(self, operation, &Vec::from_iter(operands), ty);
            let result = result.expect("a compute shader has no textures and no derivatives");
            let is_known = result.iter().all(|component| matches!(component, Component::Known(..)));
            let value = self.compose(ty, &mut result.into_iter());
            // The tree takes it to be no constant, so nothing else keeps WGSL from refusing what is made of it.
            if is_known { self.hidden(value, ty) } else { value }
        })
    }

    fn native(&mut self, operation: Operation, operands: &[ExprId], ty: &Type) -> Option<Value> {
        let module = self.declarations.module;
        let (first, last) = (&module[operands[0]].ty, &module[operands[operands.len() - 1]].ty);
        let all = |test: &dyn Fn(&Type) -> bool| operands.iter().all(|&operand| test(&module[operand].ty));
        match operation {
            Operation::Construct if ty.is_aggregate() => {
                let components = self.values(operands);
                Some(self.composed(ty, components))
            }
            Operation::Construct if ty.is_vector() && !ty.is_scalar() => {
                let given: usize = operands.iter().map(|&operand| module[operand].ty.components()).sum();
                let fits = operands.len() > 1
                    && given == ty.parts()
                    && all(&|part| part.is_vector() && part.scalar() == ty.scalar());
                let components = fits.then(|| self.values(operands))?;
                Some(self.composed(ty, components))
            }
            Operation::Binary(op) if op.is_matrix_product(first, last) => {
                let values = self.values(operands);
                Some(self.primitive(Primitive::Multiply(Scalar::Float), &values))
            }
            _ if all(&Type::is_scalar) => None,
            _ => {
                if let Some(function) = geometric(operation) {
                    let values = self.values(operands);
                    return Some(self.math(function, &values));
                }
                let primitive =
                    operation.primitive(first.scalar()?, operands.len()).filter(|_| all(&Type::is_vector))?;
                if matches!(primitive, Primitive::Bitcast(..)) || is_misfolded(primitive) {
                    return None;
                }
                let values: Vec<_> = operands.iter().map(|&operand| self.spread(operand, ty.parts())).collect();
                Some(self.primitive(primitive, &values))
            }
        }
    }

    /// `&&`, `||` or `?:`, whose operands may all be evaluated.
    pub fn choice(&mut self, Expr { kind, operands, .. }: &Expr) -> Value {
        let values = self.values(operands);
        match kind {
            ExprKind::And => self.primitive(Primitive::And(Scalar::Bool), &values),
            ExprKind::Or => self.primitive(Primitive::Or(Scalar::Bool), &values),
            _ => self.primitive(Primitive::Select, &values),
        }
    }

    fn values(&mut self, operands: &[ExprId]) -> Vec<Value> {
        operands.iter().map(|&operand| self.value(operand)).collect()
    }

    /// As a vector of `size`.
    fn spread(&mut self, operand: ExprId, size: usize) -> Value {
        let value = self.value(operand);
        match self.declarations.module[operand].ty.is_scalar() {
            true => self.emit(Expression::Splat { size: vector_size(size), value }, &[value]),
            false => value,
        }
    }

    fn components(&mut self, operand: ExprId) -> Vec<Component> {
        let Expr { ty, value, .. } = &self.declarations.module[operand];
        if let Some(bits) = value {
            return known(ty, bits).collect();
        }
        let (whole, mut components) = (self.value(operand), Vec::new());
        self.take_apart(whole, ty, &mut components);
        components
    }

    fn take_apart(&mut self, value: Value, ty: &Type, components: &mut Vec<Component>) {
        if ty.is_scalar() {
            return components.push(Component::Computed(value));
        }
        for index in 0..ty.parts() {
            let part = self.part(value, index);
            self.take_apart(part, &ty.part(index), components);
        }
    }

    pub fn constant(&mut self, ty: &Type, bits: &[u32]) -> Value {
        self.compose(ty, &mut known(ty, bits))
    }

    fn compose(&mut self, ty: &Type, components: &mut dyn Iterator<Item = Component>) -> Value {
        if ty.is_scalar() {
            return self.value_of(components.next().expect("there is a component for each scalar"));
        }
        let parts = (0..ty.parts()).map(|index| self.compose(&ty.part(index), components)).collect();
        self.composed(ty, parts)
    }

    pub fn composed(&mut self, ty: &Type, components: Vec<Value>) -> Value {
        let ty = self.declarations.ty(ty);
        self.emit(Expression::Compose { ty, components: components.clone() }, &components)
    }
}

fn known(ty: &Type, bits: &[u32]) -> impl Iterator<Item = Component> {
    ty.scalars().into_iter().zip(bits).map(|(scalar, &bits)| Component::Known(scalar, bits))
}

/// Chromium's SwiftShader folds these wrongly for a vector of which some components come from a zero value.
fn is_misfolded(primitive: Primitive) -> bool {
    use Primitive as P;
    match primitive {
        P::And(_) | P::Or(_) | P::Xor(_) | P::Not(_) | P::ShiftLeft(_) | P::ShiftRight(_) => true,
        P::Less(of) | P::LessEqual(of) | P::Equal(of) | P::NotEqual(of) | P::Negate(of) => of != Scalar::Float,
        _ => divides_integers(primitive),
    }
}

fn geometric(operation: Operation) -> Option<MathFunction> {
    let Operation::Builtin(builtin) = operation else { return None };
    Some(match builtin {
        Builtin::Dot => MathFunction::Dot,
        Builtin::Cross => MathFunction::Cross,
        Builtin::Length => MathFunction::Length,
        Builtin::Distance => MathFunction::Distance,
        Builtin::Normalize => MathFunction::Normalize,
        Builtin::Transpose => MathFunction::Transpose,
        Builtin::Determinant => MathFunction::Determinant,
        _ => return None,
    })
}
