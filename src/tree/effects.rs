//! What evaluating an expression may change.

use rustc_hash::FxHashSet;

use super::builtin::Builtin;
use super::module::Module;
use super::node::{Expr, ExprId, ExprKind, FunctionId, Stmt, VariableId};
use super::operator::Operation;

impl Module {
    /// The operands that an expression itself writes to.
    pub fn targets(&self, expr: ExprId) -> Vec<ExprId> {
        let Expr { kind, operands, .. } = &self[expr];
        match *kind {
            ExprKind::Assign(_) | ExprKind::Postfix(_) => vec![operands[0]],
            ExprKind::Apply(Operation::Builtin(Builtin::Modf)) => vec![operands[1]],
            ExprKind::Call(function) => {
                let pairs = self[function].parameters.iter().zip(operands);
                pairs
                    .filter_map(|(&parameter, &argument)| self[parameter].is_passed_out().then_some(argument))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// The variables that `block` writes to, but not inside the functions that it calls.
    pub fn written_in(&self, block: &[Stmt]) -> impl Iterator<Item = VariableId> {
        self.expressions_in(block)
            .into_iter()
            .flat_map(|expr| self.targets(expr))
            .filter_map(|target| self.root(target))
    }
}

/// The functions whose calls change something, whatever their arguments.
pub struct Effects(FxHashSet<FunctionId>);

impl Effects {
    /// For the functions that `entry` leads to.
    pub fn of(module: &Module, entry: FunctionId) -> Self {
        let mut effects = Self(FxHashSet::default());
        for function in module.reached_from(entry) {
            let body = &module[function].body;
            let has_effect = body.iter().any(Stmt::discards)
                || module.written_in(body).any(|variable| module[variable].is_global())
                || module.expressions_in(body).into_iter().any(|expr| effects.is_call_with_effect(&module[expr]));
            effects.0.extend(has_effect.then_some(function));
        }
        effects
    }

    /// Whether the function writes a global or may discard.
    pub fn reach_outside(&self, function: FunctionId) -> bool {
        self.0.contains(&function)
    }

    fn is_call_with_effect(&self, expr: &Expr) -> bool {
        matches!(expr.kind, ExprKind::Call(function) if self.reach_outside(function))
    }

    /// Whether the expression has an effect of its own, apart from those of its operands.
    pub fn are_in_root_of(&self, module: &Module, expr: ExprId) -> bool {
        self.is_call_with_effect(&module[expr]) || !module.targets(expr).is_empty()
    }
}
