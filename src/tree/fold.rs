//! The values of constant expressions.

use super::domain::{Domain, undefined_parts};
use super::expand::{Operand, Scalars, expand};
use super::module::Module;
use super::node::{Constant, Expr, ExprId, ExprKind};
use super::operator::Operation;
use super::primitive::Primitive;
use super::types::Type;
use crate::syntax::Scalar;

/// Computes with the bits themselves.
struct Exact;

impl Scalars for Exact {
    type Value = u32;

    fn constant(&mut self, _: Scalar, bits: u32) -> u32 {
        bits
    }

    fn apply(&mut self, primitive: Primitive, operands: &[u32]) -> u32 {
        let operand = |at: usize| operands.get(at).copied().unwrap_or(0);
        primitive.evaluate(operand(0), operand(1), operand(2))
    }
}

/// What the operation gives when it is run.
pub fn evaluate(operation: Operation, operands: &[Operand<'_, u32>], ty: &Type) -> Option<Vec<u32>> {
    expand(&mut Exact, operation, operands, ty)
}

impl Module {
    pub(super) fn fold(&self, expr: &Expr) -> Option<Constant> {
        let value = |at: usize| self[expr.operands[at]].value.as_ref();
        let size = expr.ty.components();
        let part_at = |start: usize| value(0)?.get(start..start + size).map(Constant::from);
        match &expr.kind {
            &ExprKind::Variable(variable) => self[variable].value.clone(),
            &ExprKind::Field(field) => match (&self[expr.operands[0]].ty, value(0)) {
                (Type::Struct(owner), Some(_)) => part_at(owner.offset_of(field)),
                _ => None,
            },
            ExprKind::Swizzle(lanes) => value(0).map(|whole| lanes.iter().map(|&lane| whole[lane]).collect()),
            ExprKind::Index => {
                let last = self[expr.operands[0]].ty.parts().saturating_sub(1);
                part_at(size * last.min(value(1)?[0].cast_signed().max(0) as usize))
            }
            ExprKind::And => Some([value(1)?[0] & value(0)?[0]].into()),
            ExprKind::Or => Some([value(1)?[0] | value(0)?[0]].into()),
            ExprKind::Ternary => value(if value(0)?[0] == 1 { 1 } else { 2 }).cloned(),
            ExprKind::Sequence => value(1).filter(|_| self.is_inert(expr.operands[0])).cloned(),
            &ExprKind::Apply(operation) => self.fold_operation(operation, expr),
            ExprKind::Literal | ExprKind::Call(_) | ExprKind::Assign(_) | ExprKind::Postfix(_) => None,
        }
    }

    /// Whether leaving it out changes nothing, whatever functions that are yet to be defined do.
    fn is_inert(&self, expr: ExprId) -> bool {
        let mut is_inert = true;
        self.visit(expr, &mut |part| {
            is_inert &= !matches!(self[part].kind, ExprKind::Call(_)) && self.targets(part).is_empty();
        });
        is_inert
    }

    fn fold_operation(&self, operation: Operation, expr: &Expr) -> Option<Constant> {
        let operand = |&id: &ExprId| Some(Operand { ty: &self[id].ty, components: self[id].value.as_deref()? });
        let operands: Vec<_> = expr.operands.iter().map(operand).collect::<Option<_>>()?;
        if matches!(operation, Operation::Builtin(builtin) if builtin.is_derivative()) {
            return Some(vec![0; expr.ty.components()].into());
        }
        let mut result = evaluate(operation, &operands, &expr.ty)?;
        // Every browser folds constants with ANGLE, so what it makes of the undefined ones is what they are.
        for part in undefined_parts(&mut Exact, operation, &operands, &expr.ty) {
            let (scalar, first) = part.operands[0];
            result[part.lane] = match part.domain {
                _ if part.is_undefined == 0 => continue,
                Domain::Divisor if scalar == Scalar::Int => i32::MAX.cast_unsigned(),
                Domain::Divisor => u32::MAX,
                Domain::Fits(Scalar::Uint) if f32::from_bits(first) < 0.0 => {
                    (f32::from_bits(first) as i32).cast_unsigned()
                }
                Domain::Fits(_) => continue,
                _ => 0,
            };
        }
        Some(result.into())
    }
}
