//! What a browser does for a shader and a bare driver does not.

use crate::tree::{
    BinaryOp, Block, Builtin, ExprId, ExprKind, FunctionId, Loop, Module, Operation, Predefined, Stmt, StmtKind,
    Storage, Type, Variable,
};

/// Larger values are zeroed in a loop.
const MOST_ZEROS_WRITTEN_OUT: usize = 64;

/// Outputs start at zero. The depth range is a global like any other, since nothing ever sets it.
pub(super) fn start_globals_in(module: &mut Module, entry: FunctionId) {
    let mut start = Block::new();
    for variable in module.variables_reached_from(entry) {
        if module[variable].predefined == Some(Predefined::DepthRange) {
            (module[variable].storage, module[variable].predefined) = (Storage::Private, None);
            let range = module.literal(module[variable].ty.clone(), [0.0, 1.0, 1.0].map(f32::to_bits));
            start.push(StmtKind::Declare(variable, Some(range)).into());
        } else if module[variable].storage == Storage::Output {
            start.push(StmtKind::Declare(variable, None).into());
        }
    }
    start.append(&mut module.globals);
    module[entry].body.splice(0..0, start);
}

/// Mesa stores anything at all for a fragment shader that has no output.
pub fn ensure_colour_output(module: &mut Module, entry: FunctionId) {
    if module.colour_output(entry).is_none() {
        let colour = module.variables.alloc(Variable::new("glc_colour", Type::VEC4, Storage::Output));
        module.globals.push(StmtKind::Declare(colour, None).into());
    }
}

/// A varying that a vertex shader declares and never writes is 0, and still links.
pub fn write_varyings<'a>(module: &mut Module, names: impl Iterator<Item = &'a str>) {
    for name in names {
        let is_it = |variable: &Variable| variable.storage == Storage::Output && variable.name == name;
        if let Some((varying, _)) = module.variables.iter().find(|(_, variable)| is_it(variable)) {
            module.globals.insert(0, StmtKind::Declare(varying, None).into());
        }
    }
}

/// A function that runs off its end gives 0.
pub(super) fn return_zero_at_ends(module: &mut Module) {
    for function in Vec::from_iter(module.functions.iter().map(|(id, _)| id)) {
        let (returns, mut body) = (module[function].returns.clone(), std::mem::take(&mut module[function].body));
        if returns != Type::Void && !matches!(body.last(), Some(Stmt { kind: StmtKind::Return(_), .. })) {
            let zero = module.local("zero", returns, None, &mut body);
            body.push(StmtKind::Return(Some(zero)).into());
        }
        module[function].body = body;
    }
}

/// An index that is out of range takes the nearest element.
pub fn clamp_indices(module: &mut Module) {
    module.rewrite_expressions(|module, expr| {
        let (ExprKind::Index, &[base, index]) = (&module[expr].kind, module[expr].operands.as_slice()) else { return };
        let is_tile = module.root(base).is_some_and(|root| module[root].storage == Storage::Shared);
        let Some(last) = module[base].ty.parts().checked_sub(1).filter(|_| !is_tile) else { return };
        let signed = match module[index].ty {
            Type::INT => index,
            _ => module.add(ExprKind::Apply(Operation::Construct), vec![index], Type::INT, 0..0),
        };
        let bounds = [0, last].map(|bound| module.int(bound));
        module[expr].operands[1] = module.builtin(Builtin::Clamp, vec![signed, bounds[0], bounds[1]]);
    });
}

/// For GLSL, in which a variable with no initialiser may hold anything. The code must be normalized.
pub fn spell_out_zeros(module: &mut Module) {
    module.rewrite_blocks(zeroed);
}

fn zeroed(module: &mut Module, block: Block) -> Block {
    let mut result = Block::new();
    for mut statement in block {
        let mut filling = Block::new();
        statement.blocks_mut().into_iter().for_each(|inner| *inner = zeroed(module, std::mem::take(inner)));
        if let StmtKind::Declare(variable, initial @ None) = &mut statement.kind {
            *initial = small_zero(module, module[*variable].ty.clone());
            if initial.is_none() {
                let whole = module.read(*variable);
                fill(module, whole, &mut filling);
            }
        }
        result.push(statement);
        result.append(&mut filling);
    }
    result
}

fn small_zero(module: &mut Module, ty: Type) -> Option<ExprId> {
    let size = ty.components();
    (size <= MOST_ZEROS_WRITTEN_OUT).then(|| module.literal(ty, vec![0; size]))
}

fn fill(module: &mut Module, place: ExprId, block: &mut Block) {
    let ty = module[place].ty.clone();
    if let Some(zero) = small_zero(module, ty.clone()) {
        return block.push(module.assign(place, None, zero));
    }
    let Type::Array(_, length) = ty else {
        for field in 0..ty.parts() {
            let part = module.part(place, field);
            fill(module, part, block);
        }
        return;
    };
    let (mut start, mut body, [first, one, end]) = (Block::new(), Block::new(), [0, 1, length].map(|n| module.int(n)));
    let index = module.local("element", Type::INT, Some(first), &mut start);
    let element = module.add(ExprKind::Index, vec![place, index], ty.part(0), 0..0);
    fill(module, element, &mut body);
    let condition = Some(module.binary(index, BinaryOp::Less, end));
    let step = vec![module.assign(index, Some(BinaryOp::Add), one)];
    block.push(StmtKind::Loop(Loop { start, condition, step, body, tests_first: true }).into());
}
