//! Keeps each matrix as a struct with an array of its columns. It is a matrix only for the length of one operation.
//!
//! NVIDIA's compiler loses stores to a matrix that is also copied, passed or carried round a loop.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::tree::{ExprId, ExprKind, Field, FunctionId, Module, Operation, Struct, Type};

/// The numbers keep their order, so constants and the values of uniforms stay as they are. The code must be normalized.
pub(super) fn store_matrices_as_columns(module: &mut Module) {
    module.rewrite_expressions(spell_out_compound_assignment);
    // The conversions are added after this, and keep their matrices.
    let types = Vec::from_iter(module.expressions.iter().map(|(id, expr)| (id, expr.ty.clone())));
    let variables = Vec::from_iter(module.variables.iter().map(|(id, _)| id));
    let functions = Vec::from_iter(module.functions.iter().map(|(id, _)| id));

    let mut forms = Forms::default();
    for id in variables {
        module[id].ty = forms.stored(module, module[id].ty.clone());
    }
    for id in functions {
        module[id].returns = forms.stored(module, module[id].returns.clone());
    }
    for (id, ty) in &types {
        module[*id].ty = forms.stored(module, ty.clone());
    }
    for (id, ty) in types {
        if module[id].value.is_none() {
            forms.convert_around(module, id, ty);
        }
    }
}

fn spell_out_compound_assignment(module: &mut Module, expr: ExprId) {
    let (&ExprKind::Assign(Some(op)), &[target, value]) = (&module[expr].kind, &module[expr].operands[..]) else {
        return;
    };
    if [target, value].iter().any(|&side| matches!(module[side].ty, Type::Matrix { .. })) {
        module[expr].operands[1] = module.binary(target, op, value);
        module[expr].kind = ExprKind::Assign(None);
    }
}

#[derive(Default)]
struct Forms {
    /// By the matrix or struct that each stands for.
    stored: FxHashMap<Type, Type>,
    /// By the struct of columns.
    conversions: FxHashMap<Type, Conversions>,
}

struct Conversions {
    to_matrix: FunctionId,
    to_columns: FunctionId,
}

impl Forms {
    fn stored(&mut self, module: &mut Module, ty: Type) -> Type {
        if let Some(known) = self.stored.get(&ty) {
            return known.clone();
        }
        let stored = match &ty {
            Type::Matrix { .. } => self.define_columns(module, &ty),
            Type::Array(_, length) => self.stored(module, ty.part(0)).array(*length),
            Type::Struct(definition) => {
                let fields = definition.fields.iter().map(|field| Field {
                    name: field.name.clone(),
                    ty: self.stored(module, field.ty.clone()),
                    precision: field.precision,
                });
                Type::Struct(Arc::new(Struct::new(&definition.name, fields.collect(), definition.number)))
            }
            _ => return ty,
        };
        self.stored.insert(ty, stored.clone());
        stored
    }

    fn define_columns(&mut self, module: &mut Module, matrix: &Type) -> Type {
        let (column, count) = (matrix.part(0), matrix.parts());
        let each = |whole: &str| Vec::from_iter((0..count).map(|at| format!("{whole}[{at}]"))).join(", ");
        let to_columns = module.link(&format!(
            "struct Columns {{ {column} at[{count}]; }};
            {matrix} toMatrix(Columns columns) {{ return {matrix}({}); }}
            Columns toColumns({matrix} matrix) {{ return Columns({column}[{count}]({})); }}",
            each("columns.at"),
            each("matrix")
        ));
        let to_matrix = module.functions.iter().nth_back(1).expect("two functions were linked").0;
        let columns = module[to_columns].returns.clone();
        self.conversions.insert(columns.clone(), Conversions { to_matrix, to_columns });
        columns
    }

    /// `ty` is what the expression's type was.
    fn convert_around(&self, module: &mut Module, expr: ExprId, ty: Type) {
        let mut operands = module[expr].operands.clone();
        match module[expr].kind {
            ExprKind::Index if self.conversions.contains_key(&module[operands[0]].ty) => {
                module[expr].operands[0] = module.part(operands[0], 0);
            }
            ExprKind::Apply(Operation::Construct) if ty.is_aggregate() => {}
            ExprKind::Apply(operation) => {
                for operand in &mut operands {
                    if let Some(conversions) = self.conversions.get(&module[*operand].ty) {
                        *operand = module.call(conversions.to_matrix, vec![*operand]);
                    }
                }
                if let Some(conversions) = self.conversions.get(&module[expr].ty) {
                    operands = vec![module.add(ExprKind::Apply(operation), operands, ty, 0..0)];
                    module[expr].kind = ExprKind::Call(conversions.to_columns);
                }
                module[expr].operands = operands;
            }
            _ => {}
        }
    }
}
