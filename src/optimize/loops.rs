//! Gives counting loops the one spelling that the executor reads: `for (int i = A; i < B; i += C)`.
//!
//! The user's own index and steps stay, in the body. So they hold the right values after the loop, whoever declared them.

use crate::tree::{BinaryOp, Block, ExprId, ExprKind, Loop, Module, Operation, Stmt, StmtKind, Type, VariableId};

/// What a loop's test and its steps say of one local `int`, with that on the left.
struct Count {
    index: VariableId,
    step: (BinaryOp, ExprId),
    test: (BinaryOp, ExprId),
}

/// The code must be normalized.
pub fn respell(module: &mut Module) {
    module.rewrite_statements(|module, statement| {
        if let StmtKind::Loop(repeated) = &mut statement.kind
            && module.header(repeated).is_none()
            && let Some(count) = count_of(module, repeated)
        {
            statement.kind = StmtKind::Block(respelt(module, repeated, count));
        }
    });
}

fn count_of(module: &Module, Loop { condition, step, body, .. }: &Loop) -> Option<Count> {
    let test = &module[(*condition)?];
    let (&ExprKind::Apply(Operation::Binary(comparison)), &[left, right]) = (&test.kind, &test.operands[..]) else {
        return None;
    };
    (!body.iter().any(Stmt::breaks)).then_some(())?;
    let always_run = if body.iter().any(Stmt::continues) { &[] } else { &body[..] };
    always_run.iter().chain(step).filter_map(|statement| step_of(module, statement)).find_map(|(index, own_step)| {
        let writes = module.written_in(body).chain(module.written_in(step)).filter(|&written| written == index);
        let is_index = |expr: ExprId| module[expr].kind == ExprKind::Variable(index);
        (module[index].ty == Type::INT && !module[index].is_global() && writes.count() == 1).then_some(())?;
        let test = if is_index(left) { (comparison, right) } else { (mirrored(comparison), left) };
        (is_index(left) || is_index(right)).then_some(Count { index, step: own_step, test })
    })
}

/// Of `i += C`, `i = i - C`, `i = C + i` and their like.
fn step_of(module: &Module, statement: &Stmt) -> Option<(VariableId, (BinaryOp, ExprId))> {
    let StmtKind::Expr(expr) = statement.kind else { return None };
    let (&ExprKind::Assign(op), &[target, value]) = (&module[expr].kind, &module[expr].operands[..]) else {
        return None;
    };
    let ExprKind::Variable(index) = module[target].kind else { return None };
    let is_index = |expr: ExprId| module[expr].kind == ExprKind::Variable(index);
    let (op, by) = match (op, &module[value].kind, &module[value].operands[..]) {
        (Some(op), ..) => (op, value),
        (None, &ExprKind::Apply(Operation::Binary(op)), &[left, by]) if is_index(left) => (op, by),
        (None, &ExprKind::Apply(Operation::Binary(op @ BinaryOp::Add)), &[by, right]) if is_index(right) => (op, by),
        _ => return None,
    };
    (matches!(op, BinaryOp::Add | BinaryOp::Subtract) && module[by].value.is_some()).then_some((index, (op, by)))
}

fn mirrored(comparison: BinaryOp) -> BinaryOp {
    match comparison {
        BinaryOp::Less => BinaryOp::Greater,
        BinaryOp::LessEqual => BinaryOp::GreaterEqual,
        BinaryOp::Greater => BinaryOp::Less,
        BinaryOp::GreaterEqual => BinaryOp::LessEqual,
        symmetric => symmetric,
    }
}

fn respelt(module: &mut Module, repeated: &mut Loop, Count { index, step, test }: Count) -> Block {
    let [mut before, mut body, steps] =
        [&mut repeated.start, &mut repeated.body, &mut repeated.step].map(std::mem::take);
    if body.iter().any(Stmt::continues) {
        // A loop of one trip brings `continue` to the steps.
        let [zero, one] = [0, 1].map(|number| module.int(number));
        body = vec![counting(module, zero, (BinaryOp::Less, one), (BinaryOp::Add, one), |_, _| body)];
    }
    let own = module.read(index);
    let first = before.last().and_then(|last| constant_given(module, last, index)).unwrap_or(own);
    // The index already has the counter's value, but only the counter has a known range.
    before.push(counting(module, first, test, step, |module, counter| {
        [module.assign(own, None, counter)].into_iter().chain(body).chain(steps).collect()
    }));
    before
}

fn constant_given(module: &Module, statement: &Stmt, index: VariableId) -> Option<ExprId> {
    let value = match statement.kind {
        StmtKind::Declare(declared, value) if declared == index => value?,
        StmtKind::Expr(it) if module[it].kind == ExprKind::Assign(None) => {
            (module[module[it].operands[0]].kind == ExprKind::Variable(index)).then_some(module[it].operands[1])?
        }
        _ => return None,
    };
    module[value].value.is_some().then_some(value)
}

/// `body` is given the counter.
fn counting(
    module: &mut Module,
    first: ExprId,
    (comparison, bound): (BinaryOp, ExprId),
    (op, by): (BinaryOp, ExprId),
    body: impl FnOnce(&mut Module, ExprId) -> Block,
) -> Stmt {
    let mut start = Block::new();
    let counter = module.local("counter", Type::INT, Some(first), &mut start);
    let (condition, step) =
        (Some(module.binary(counter, comparison, bound)), vec![module.assign(counter, Some(op), by)]);
    StmtKind::Loop(Loop { start, condition, step, body: body(module, counter), tests_first: true }).into()
}
