//! Ways around what drivers do to a shader without a word.

use super::{columns, stores};
use crate::tree::{
    BinaryOp, Block, Builtin, ExprId, ExprKind, Function, FunctionId, Loop, Module, Operation, Stmt, StmtKind, Storage,
    Type, Variable, VariableId,
};

/// The value for the uniform of [`detect_spent_budget`].
pub const BUDGET_TRIPS: u32 = 3;

/// GLSL leaves `atan(0, 0)` open. Browsers and GPUs give 0, as IEEE 754 does, but Mesa gives 3 pi / 4.
pub fn atan_at_origin(module: &mut Module) {
    let mut by_size = [None; 5];
    module.rewrite_expressions(|module, expr| {
        if module[expr].kind != ExprKind::Apply(Operation::Builtin(Builtin::Atan)) || module[expr].operands.len() != 2 {
            return;
        }
        let ty = module[expr].ty.clone();
        let at_origin =
            if ty.is_scalar() { "y == 0.0 && x == 0.0".into() } else { format!("equal(abs(y) + abs(x), {ty}(0))") };
        let glsl = format!("{ty} glc_atan({ty} y, {ty} x) {{ return mix(atan(y, x), y, {at_origin}); }}");
        module[expr].kind = ExprKind::Call(*by_size[ty.parts()].get_or_insert_with(|| module.link(&glsl)));
    });
}

/// A driver drops a loop whose work is never used, even an endless one, and would then give a result where there is
/// none. So a loop that may not end gets an effect that it can never reach.
pub fn keep_endless_loops(module: &mut Module) {
    let mut counter = None;
    let is_written = |storage| matches!(storage, Storage::Buffer { is_read_only: false, .. });
    let buffer = module.variables.iter().find_map(|(id, variable)| is_written(variable.storage).then_some(id));
    module.rewrite_statements(|module, statement| {
        let StmtKind::Loop(repeated) = &mut statement.kind else { return };
        if repeated.step.is_empty() || module.is_always_true(repeated) {
            let turns = *counter
                .get_or_insert_with(|| module.variables.alloc(Variable::new("turns", Type::FLOAT, Storage::Private)));
            let (turns, [zero, one]) =
                (module.read(turns), [0.0, 1.0].map(|n: f32| module.literal(Type::FLOAT, [n.to_bits()])));
            let effect = buffer.map_or(StmtKind::Discard.into(), |buffer| {
                let whole = module.read(buffer);
                let first = module.part(whole, 0);
                module.assign(first, Some(BinaryOp::Add), one)
            });
            let never = StmtKind::If {
                condition: module.binary(turns, BinaryOp::Less, zero),
                then: vec![effect],
                otherwise: Block::new(),
            };
            repeated.body.splice(0..0, [module.assign(turns, Some(BinaryOp::Add), one), never.into()]);
        }
    });
    module.globals.extend(counter.map(|turns| StmtKind::Declare(turns, None).into()));
}

/// NVIDIA's compiler misplaces stores to matrices, to swizzles and through indices that are not constant. So they become
/// stores of whole vectors to fixed places, as far as that is cheap. The code must be normalized.
pub fn store_whole_vectors(module: &mut Module) {
    columns::store_matrices_as_columns(module);
    stores::spell_out_swizzles(module);
    stores::copy_picked_vectors(module);
    stores::choose_elements(module);
}

/// Mesa would truncate an output to a half float, and so store 65504 for any larger number. Gives the new entry.
pub fn round_to_halves(module: &mut Module, entry: FunctionId) -> FunctionId {
    let Some(output) = module.colour_output(entry) else { return entry };
    let (output, round) = (module.read(output), module.link(include_str!("half.glsl")));
    let colour = if module[output].ty == Type::VEC4 { output } else { module.part(output, 0) };
    let rounded = module.call(round, vec![colour]);
    let store = module.assign(colour, None, rounded);
    followed_by(module, entry, store)
}

/// llvmpipe shares one budget of 65,535 iterations among all loops, and then leaves them silently.
///
/// Once the budget is spent, every later loop runs only once. So a short loop after the kernel tells, and raises a flag
/// in the buffer at `binding`. Its count is a uniform, so that the compiler cannot unroll it.
///
/// Gives the new entry and that uniform, unless there is no loop.
pub fn detect_spent_budget(module: &mut Module, entry: FunctionId, binding: usize) -> Option<(FunctionId, VariableId)> {
    let check = module.has_loop(entry).then(|| {
        module.link(&format!(
            "#version 310 es
            layout(std430, binding = {binding}) buffer Guard {{ float isSpent; }};
            uniform int glc_trips;
            void checkBudget() {{
              int made = 0;
              for (int i = 0; i < glc_trips; i++) made += 1 + i;
              if (made != {}) isSpent = 1.0;
            }}",
            BUDGET_TRIPS * (BUDGET_TRIPS + 1) / 2
        ))
    })?;
    let call: Stmt = StmtKind::Expr(module.call(check, Vec::new())).into();
    module.rewrite_statements(|_, statement| {
        if matches!(statement.kind, StmtKind::Discard) {
            statement.kind = StmtKind::Block(vec![call.clone(), statement.clone()]);
        }
    });
    let trips = module.variables.iter().rfind(|(_, variable)| variable.storage == Storage::Uniform)?.0;
    let (count, zero) = (module.read(trips), module.int(0));
    let always = module.binary(count, BinaryOp::Greater, zero);
    add_exits_at_tops(module, always);
    Some((followed_by(module, entry, call), trips))
}

/// llvmpipe goes on computing for outputs that have left a loop, and so spoils a value that comes before every exit and
/// is used afterwards. With a first exit that tests `always`, which the compiler cannot know, there is no such value.
fn add_exits_at_tops(module: &mut Module, always: ExprId) {
    module.rewrite_statements(|module, statement| {
        let StmtKind::Loop(repeated) = &mut statement.kind else { return };
        if may_spoil_values(module, repeated)
            && let Some(holds) = repeated.condition.replace(always)
        {
            let (condition, then) = (module.not(holds), vec![StmtKind::Break.into()]);
            repeated.body.insert(0, StmtKind::If { condition, then, otherwise: Block::new() }.into());
        }
    });
}

/// A test alone gives the same values again, unless it reads a buffer, which gives 0.
fn may_spoil_values(module: &Module, repeated: &Loop) -> bool {
    let may_read = repeated.condition.is_some_and(|condition| module.has_call(condition));
    may_read
        || (repeated.body.iter().any(|inner| inner.breaks() || inner.returns()) && module.trips(repeated).is_none())
}

/// A new entry, which runs `last` however the old one returns.
fn followed_by(module: &mut Module, entry: FunctionId, last: Stmt) -> FunctionId {
    let body = vec![StmtKind::Expr(module.call(entry, Vec::new())).into(), last];
    let (name, returns) = ("main".to_owned(), Type::Void);
    module.functions.alloc(Function {
        name,
        parameters: Vec::new(),
        returns,
        precision: None,
        body,
        is_defined: true,
        tokens: 0..0,
    })
}
