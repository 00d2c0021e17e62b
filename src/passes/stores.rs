//! Plainer forms of the stores that NVIDIA's compiler gets wrong. The code must be normalized, and its indices clamped.

use crate::tree::{
    BinaryOp, Block, Expr, ExprId, ExprKind, Module, Operation, Stmt, StmtKind, Storage, Type, Variable,
};

/// Each element costs a choice, and llvmpipe is slow both to compile and to run many. Other stores keep their index.
const LONGEST_CHOSEN_ARRAY: usize = 4;
const MOST_CHOICES_IN_SHADER: usize = 128;

/// `v.zx = w` becomes `v = vec3(w.y, v.y, w.x)`.
pub(super) fn spell_out_swizzles(module: &mut Module) {
    rewrite_stores(module, |module, store, block| {
        let Expr { kind: ExprKind::Swizzle(lanes), operands, .. } = module[module[store].operands[0]].clone() else {
            return None;
        };
        let vector = (lanes.len() > 1).then_some(operands[0])?;
        let (value, ty) = (saved_value(module, store, block), module[vector].ty.clone());
        let parts = (0..ty.parts()).map(|lane| match lanes.iter().position(|&written| written == lane) {
            Some(at) => module.part(value, at),
            None => module.part(vector, lane),
        });
        let parts = parts.collect();
        let whole = module.add(ExprKind::Apply(Operation::Construct), parts, ty, 0..0);
        block.push(module.assign(vector, None, whole));
        Some(())
    });
}

/// In `a[i].y = v`, the vector is changed in a copy.
pub(super) fn copy_picked_vectors(module: &mut Module) {
    rewrite_stores(module, |module, store, block| {
        let Expr { kind, mut operands, ty, tokens, .. } = module[module[store].operands[0]].clone();
        let is_picked = |&vector: &ExprId| module[vector].ty.is_vector() && module.is_indexed_at_run_time(vector);
        let vector = operands.first().copied().filter(is_picked)?;
        let copy = saved(module, vector, block);
        operands[0] = copy;
        module[store].operands[0] = module.add(kind, operands, ty, tokens);
        block.extend([StmtKind::Expr(store).into(), module.assign(vector, None, copy)]);
        Some(())
    });
}

/// In a short array, `a[i] = v` becomes `a[0] = i == 0 ? v : a[0]` and so on.
pub(super) fn choose_elements(module: &mut Module) {
    let mut choices_left = MOST_CHOICES_IN_SHADER;
    rewrite_stores(module, |module, store, block| {
        let target = module[store].operands[0];
        let count = count_choices(module, target).filter(|&count| count > 1)?;
        choices_left = choices_left.checked_sub(count)?;
        let value = saved_value(module, store, block);
        for (is_chosen, place) in choices(module, target, block) {
            let chosen = module.add(ExprKind::Ternary, vec![is_chosen?, value, place], module[place].ty.clone(), 0..0);
            block.push(module.assign(place, None, chosen));
        }
        Some(())
    });
}

/// The length of the array that `place` is an element of, if its index is not constant.
fn picked_among(module: &Module, place: ExprId) -> Option<usize> {
    let (ExprKind::Index, &[whole, index]) = (&module[place].kind, &module[place].operands[..]) else { return None };
    (matches!(module[whole].ty, Type::Array(..)) && module[index].value.is_none()).then(|| module[whole].ty.parts())
}

/// `None` if an array is too long.
fn count_choices(module: &Module, place: ExprId) -> Option<usize> {
    let outer = if module[place].is_part() { count_choices(module, module[place].operands[0])? } else { 1 };
    let length = picked_among(module, place).unwrap_or(1);
    (length <= LONGEST_CHOSEN_ARRAY).then(|| outer.saturating_mul(length))
}

/// Each place that `place` may be, after the condition for that.
fn choices(module: &mut Module, place: ExprId, block: &mut Block) -> Vec<(Option<ExprId>, ExprId)> {
    if !module[place].is_part() {
        return vec![(None, place)];
    }
    let Expr { kind, mut operands, ty, .. } = module[place].clone();
    let (wholes, mut all) = (choices(module, operands[0], block), Vec::new());
    let picked = picked_among(module, place).map(|length| (length, saved(module, operands[1], block)));
    for (outer, whole) in wholes {
        let Some((length, index)) = picked else {
            operands[0] = whole;
            all.push((outer, module.add(kind.clone(), operands.clone(), ty.clone(), 0..0)));
            continue;
        };
        for element in 0..length {
            let number = module.int(element);
            let inner = module.binary(index, BinaryOp::Equal, number);
            let both = outer.map_or(inner, |outer| module.add(ExprKind::And, vec![outer, inner], Type::BOOL, 0..0));
            all.push((Some(both), module.part(whole, element)));
        }
    }
    all
}

/// The plainer forms write back what they have read, which would undo the stores of other invocations.
fn is_private(module: &Module, place: ExprId) -> bool {
    module.root(place).is_none_or(|root| !matches!(module[root].storage, Storage::Buffer { .. } | Storage::Shared))
}

/// What the target holds after `store`.
fn saved_value(module: &mut Module, store: ExprId, block: &mut Block) -> ExprId {
    let (target, value) = (module[store].operands[0], module[store].operands[1]);
    let value = match module[store].kind {
        ExprKind::Assign(Some(op)) => module.binary(target, op, value),
        _ => value,
    };
    saved(module, value, block)
}

/// In a global, since a loop's step can declare nothing.
fn saved(module: &mut Module, value: ExprId, block: &mut Block) -> ExprId {
    let variable = Variable::new("saved", module[value].ty.clone(), Storage::Private);
    let variable = module.variables.alloc(variable);
    let copy = module.read(variable);
    block.push(module.assign(copy, None, value));
    copy
}

/// `replace` adds the statements that stand for an assignment, or gives `None` to keep it.
fn rewrite_stores(module: &mut Module, mut replace: impl FnMut(&mut Module, ExprId, &mut Block) -> Option<()>) {
    let mut rewrite = |module: &mut Module, block: Block| {
        let mut rewritten = Block::new();
        for statement in block {
            match statement {
                Stmt { kind: StmtKind::Expr(store), .. }
                    if matches!(module[store].kind, ExprKind::Assign(_))
                        && is_private(module, module[store].operands[0])
                        && replace(module, store, &mut rewritten).is_some() => {}
                _ => rewritten.push(statement),
            }
        }
        rewritten
    };
    module.rewrite_blocks(&mut rewrite);
    module.rewrite_statements(|module, statement| {
        statement.blocks_mut().into_iter().for_each(|block| *block = rewrite(module, std::mem::take(block)));
    });
}
