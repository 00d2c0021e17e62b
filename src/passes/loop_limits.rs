//! Mesa 22 takes the constant in a loop's limit of `min(x, 9)` for its last value, whichever way the loop counts.

use rustc_hash::FxHashSet;

use crate::tree::{BinaryOp, ExprId, ExprKind, Loop, Module, Operation, StmtKind, Type, VariableId};

/// Adds the uniform `zero` to one side of each test that Mesa might misread.
pub fn hide_loop_limits(module: &mut Module, zero: VariableId) {
    let mut hidden = FxHashSet::default();
    module.rewrite_statements(|module, statement| {
        let StmtKind::Loop(repeated) = &statement.kind else { return };
        for test in tests_at_risk(module, repeated).into_iter().filter(|&test| hidden.insert(test)) {
            let (nothing, right) = (module.read(zero), module[test].operands[1]);
            let nothing =
                module.add(ExprKind::Apply(Operation::Construct), vec![nothing], module[right].ty.clone(), 0..0);
            module[test].operands[1] = module.binary(right, BinaryOp::Add, nothing);
        }
    });
}

/// The comparisons that may end the loop and have no constant side.
fn tests_at_risk(module: &Module, repeated: &Loop) -> Vec<ExprId> {
    let leaves_early = repeated.body.iter().any(|statement| statement.breaks() || statement.returns());
    let mut tests = if leaves_early { module.expressions_in(&repeated.body) } else { Vec::new() };
    if let Some(condition) = repeated.condition.filter(|&condition| !counts_up_to(module, repeated, condition)) {
        module.visit(condition, &mut |part| tests.push(part));
    }
    let is_open_number = |&operand: &ExprId| {
        module[operand].value.is_none() && [Type::INT, Type::UINT, Type::FLOAT].contains(&module[operand].ty)
    };
    tests.retain(|&test| {
        matches!(module[test].kind, ExprKind::Apply(Operation::Binary(op)) if op.is_comparison())
            && module[test].operands.iter().all(is_open_number)
    });
    tests
}

/// For the usual `i < n; i++` Mesa is right, and may unroll it.
fn counts_up_to(module: &Module, repeated: &Loop, condition: ExprId) -> bool {
    let [step] = &repeated.step[..] else { return false };
    let Some(step) = step.expression().map(|step| &module[step]) else { return false };
    let test = &module[condition];
    matches!(test.kind, ExprKind::Apply(Operation::Binary(BinaryOp::Less | BinaryOp::LessEqual)))
        && step.kind == ExprKind::Assign(Some(BinaryOp::Add))
        && matches!(module[step.operands[0]].kind, ExprKind::Variable(_))
        && module[step.operands[0]].kind == module[test.operands[0]].kind
        && module[step.operands[1]].bits().is_some_and(|bits| bits.cast_signed() > 0)
}
