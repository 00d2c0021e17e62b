//! The precision of each expression. It comes from the operands or, where they have none, from the consumer.

use super::builtin::Builtin;
use super::module::Module;
use super::node::{Expr, ExprId, ExprKind};
use super::operator::Operation;
use super::types::Type;
use crate::syntax::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Low,
    Medium,
    High,
}

impl Precision {
    pub fn named(word: &str) -> Option<Self> {
        [Self::Low, Self::Medium, Self::High].into_iter().find(|precision| precision.word() == word)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Low => "lowp",
            Self::Medium => "mediump",
            Self::High => "highp",
        }
    }

    pub fn applies_to(ty: &Type) -> bool {
        !matches!(ty.without_array(), Type::Void | Type::Struct(_) | Type::Vector(Scalar::Bool, _))
    }
}

/// The precision of a built-in's result, where that does not follow its arguments.
fn fixed(builtin: Builtin) -> Option<Precision> {
    use Builtin::*;
    match builtin {
        FloatBitsToInt | FloatBitsToUint | IntBitsToFloat | UintBitsToFloat | TextureSize => Some(Precision::High),
        PackSnorm | PackUnorm | PackHalf | UnpackSnorm | UnpackUnorm => Some(Precision::High),
        UnpackHalf => Some(Precision::Medium),
        _ => None,
    }
}

impl Expr {
    /// The operands that are computed at the same precision as it is.
    fn peers(&self) -> &[ExprId] {
        match self.kind {
            ExprKind::Apply(Operation::Builtin(builtin)) if fixed(builtin).is_some() => &[],
            ExprKind::Apply(Operation::Construct) if matches!(self.ty, Type::Struct(_)) => &[],
            ExprKind::Apply(Operation::Builtin(Builtin::Lookup(_))) | ExprKind::Index => &self.operands[..1],
            ExprKind::Apply(Operation::Binary(op)) if op.is_shift() => &self.operands[..1],
            ExprKind::Ternary | ExprKind::Sequence => &self.operands[1..],
            ExprKind::Call(_) | ExprKind::Field(_) => &[],
            _ => &self.operands,
        }
    }
}

impl Module {
    /// The precision at which a new expression is computed. Its operands that have none get theirs.
    pub(super) fn settle_precision(&mut self, expr: &Expr) -> Option<Precision> {
        let highest = expr.peers().iter().map(|&operand| self[operand].precision).max().flatten();
        let precision = match (&expr.kind, expr.operands.first().map(|&first| &self[first])) {
            (&ExprKind::Variable(variable), _) => self[variable].precision,
            (&ExprKind::Call(function), _) => self[function].precision,
            (&ExprKind::Field(field), Some(Expr { ty: Type::Struct(owner), .. })) => owner.fields[field].precision,
            (ExprKind::Assign(_) | ExprKind::Postfix(_), Some(target)) => target.precision,
            (&ExprKind::Apply(Operation::Builtin(builtin)), _) => fixed(builtin).or(highest),
            _ => highest,
        };
        for (position, &operand) in expr.operands.iter().enumerate() {
            let wanted = match expr.kind {
                ExprKind::Call(function) => self[self[function].parameters[position]].precision,

                ExprKind::Index if position == 1 => Some(Precision::High),
                ExprKind::Ternary | ExprKind::Sequence if position == 0 => None,
                _ => precision,
            };
            self.consume_at(operand, wanted);
        }
        precision.filter(|_| Precision::applies_to(&expr.ty))
    }

    /// Gives an expression its consumer's precision, unless it has one.
    pub(super) fn consume_at(&mut self, expr: ExprId, precision: Option<Precision>) {
        if precision.is_none() || self[expr].precision.is_some() || !Precision::applies_to(&self[expr].ty) {
            return;
        }
        self[expr].precision = precision;
        if self[expr].value.is_none() {
            self[expr].peers().to_vec().into_iter().for_each(|operand| self.consume_at(operand, precision));
        }
    }
}
