//! Brings uniforms into the forms that a WGSL uniform buffer can hold.

use crate::tree::{Block, ExprId, ExprKind, Module, Operation, Scalar, StmtKind, Storage, Type, Variable, VariableId};

/// Gives one uniform for each leaf of `uniforms`, in which elements and columns are 16 bytes apart.
///
/// A uniform that is not like that already becomes a global, which starts as a copy of its padded leaves.
pub fn pad_uniforms(module: &mut Module, uniforms: impl IntoIterator<Item = VariableId>) -> Vec<VariableId> {
    let (mut members, mut copies) = (Vec::new(), Block::new());
    for uniform in uniforms {
        let Variable { name, ty, .. } = module[uniform].clone();
        if is_laid_out(&ty) {
            members.push(uniform);
            continue;
        }
        module[uniform].storage = Storage::Private;
        copies.push(StmtKind::Declare(uniform, None).into());
        for leaf in ty.leaves() {
            let whole = module.read(uniform);
            let vectors = vectors_of(module, &leaf.path, whole);
            let scalar = leaf.ty.scalar().filter(|&scalar| scalar != Scalar::Bool).unwrap_or(Scalar::Int);
            let padded = Variable::new(&name, Type::Vector(scalar, 4).array(vectors.len()), Storage::Uniform);
            members.push(module.variables.alloc(padded));
            for (index, target) in vectors.into_iter().enumerate() {
                let padded = module.read(members[members.len() - 1]);
                let (stored, ty) = (module.part(padded, index), module[target].ty.clone());
                let value = module.add(ExprKind::Apply(Operation::Construct), vec![stored], ty, 0..0);
                copies.push(module.assign(target, None, value));
            }
        }
    }
    module.globals.splice(0..0, copies);
    members
}

fn is_laid_out(ty: &Type) -> bool {
    match *ty.without_array() {
        Type::Vector(scalar, size) => scalar != Scalar::Bool && (ty.is_vector() || size >= 3),
        Type::Matrix { rows, .. } => rows >= 3,
        _ => false,
    }
}

/// The scalars and vectors that the part of `whole` at `path` consists of.
fn vectors_of(module: &mut Module, path: &[usize], whole: ExprId) -> Vec<ExprId> {
    let leaf = path.iter().fold(whole, |part, &index| module.part(part, index));
    if module[leaf].ty.is_vector() {
        return vec![leaf];
    }
    (0..module[leaf].ty.parts()).flat_map(|index| vectors_of(module, &[index], leaf)).collect()
}
