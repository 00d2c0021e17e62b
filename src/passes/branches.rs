//! Simpler forms of branching, for back ends that lack the others. The code must be normalized.

use crate::tree::{BinaryOp, Block, Case, ExprId, ExprKind, Module, Stmt, StmtKind, Type};

/// Conditions that nest deeper than this are flattened.
const MOST_NESTED_CONDITIONS: usize = 12;

/// Gives each switch that `is_chosen` one case alone, in which the old ones are `if`s. So nothing falls through.
pub fn switches_to_conditions(module: &mut Module, is_chosen: impl Fn(&Module, &[Case]) -> bool) {
    module.rewrite_statements(|module, statement| {
        let StmtKind::Switch { selector, cases } = &mut statement.kind else { return };
        if !is_chosen(module, cases) {
            return;
        }
        let (mut body, ty) = (Block::new(), module[*selector].ty.clone());
        let selected = module.local("selector", ty.clone(), Some(*selector), &mut body);
        let default = module.int(cases.iter().position(|case| case.label.is_none()).unwrap_or(cases.len()));
        let first = module.local("first_case", Type::INT, Some(default), &mut body);
        for (number, label) in cases.iter().enumerate().filter_map(|(number, case)| Some((number, case.label?))) {
            let (label, number) = (module.literal(ty.clone(), [label]), module.int(number));
            let matches = module.binary(selected, BinaryOp::Equal, label);
            let value = module.add(ExprKind::Ternary, vec![matches, number, first], Type::INT, 0..0);
            body.push(module.assign(first, None, value));
        }
        for (number, case) in cases.drain(..).enumerate().filter(|(_, case)| !case.body.is_empty()) {
            let number = module.int(number);
            body.push(only_if(module.binary(first, BinaryOp::LessEqual, number), case.body));
        }
        (*selector, *cases) = (module.int(0), vec![Case { label: None, body }]);
    });
}

fn only_if(condition: ExprId, then: Block) -> Stmt {
    StmtKind::If { condition, then, otherwise: Block::new() }.into()
}

/// Turns deep `if`s, such as a long chain of `else if`, into flags and `if`s in a row.
///
/// A variable may then be used outside the block that declares it, so this is not for GLSL.
pub fn flatten_deep_conditions(module: &mut Module) {
    module.rewrite_blocks(flattened);
}

fn flattened(module: &mut Module, block: Block) -> Block {
    let mut flat = Block::new();
    for mut statement in block {
        if height(&statement) > MOST_NESTED_CONDITIONS {
            let always = module.bool(true);
            add_guarded(module, always, vec![statement], &mut flat);
        } else {
            statement.blocks_mut().into_iter().for_each(|inner| *inner = flattened(module, std::mem::take(inner)));
            flat.push(statement);
        }
    }
    flat
}

/// How many `if`s and blocks nest directly in each other from here.
fn height(statement: &Stmt) -> usize {
    match statement.kind {
        StmtKind::If { .. } | StmtKind::Block(_) => {
            1 + statement.blocks().into_iter().flatten().map(height).max().unwrap_or(0)
        }
        _ => 0,
    }
}

/// Adds what `block` does where `guard` holds.
fn add_guarded(module: &mut Module, guard: ExprId, block: Block, flat: &mut Block) {
    let mut plain = Block::new();
    for statement in block {
        if height(&statement) <= MOST_NESTED_CONDITIONS / 2 {
            plain.push(statement);
            continue;
        }
        match statement.kind {
            StmtKind::If { condition, then, otherwise } => {
                let is_taken = module.local("taken", Type::BOOL, None, flat);
                plain.push(module.assign(is_taken, None, condition));
                flat.push(only_if(guard, flattened(module, std::mem::take(&mut plain))));
                add_guarded(module, is_taken, then, flat);
                let remains = module.binary(guard, BinaryOp::Xor, is_taken);
                let is_skipped = module.local("skipped", Type::BOOL, Some(remains), flat);
                add_guarded(module, is_skipped, otherwise, flat);
            }
            StmtKind::Block(inner) => add_guarded(module, guard, plain.drain(..).chain(inner).collect(), flat),
            _ => plain.push(statement),
        }
    }
    flat.extend((!plain.is_empty()).then(|| only_if(guard, flattened(module, plain))));
}
