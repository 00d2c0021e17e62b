//! NVIDIA's compiler takes ever longer over a buffer's index that it can work out: seconds at 400,000.

use rustc_hash::FxHashSet;

use crate::tree::{BinaryOp, ExprId, ExprKind, FunctionId, Module, StmtKind, Storage, VariableId, walk};

/// Adds the uniform `zero` to each index into one of `buffers` that may follow from constants and loop counters alone.
/// Adding it to every index would slow kernels by up to a seventh.
pub fn hide_fixed_indices(module: &mut Module, entry: FunctionId, buffers: &[VariableId], zero: VariableId) {
    if buffers.is_empty() {
        return;
    }
    let open = Open::of(module, entry);
    let mut loads = FxHashSet::from_iter(module.expressions_reached_from(entry));
    loads.retain(|&load| match (&module[load].kind, &module[load].operands[..]) {
        (ExprKind::Index, &[whole, index]) => {
            matches!(module[whole].kind, ExprKind::Variable(buffer) if buffers.contains(&buffer))
                && !open.is_in(module, index)
        }
        _ => false,
    });
    for load in loads {
        let (index, nothing) = (module[load].operands[1], module.read(zero));
        module[load].operands[1] = module.binary(index, BinaryOp::Add, nothing);
    }
}

/// What a compiler cannot work out, at any call.
#[derive(Default)]
struct Open {
    variables: FxHashSet<VariableId>,
    results: FxHashSet<FunctionId>,
}

impl Open {
    fn of(module: &Module, entry: FunctionId) -> Self {
        let (mut open, functions) = (Self::default(), module.reached_from(entry));
        let mut calls = module.expressions_reached_from(entry);
        calls.retain(|&expr| matches!(module[expr].kind, ExprKind::Call(_)));
        loop {
            let known = open.variables.len() + open.results.len();
            for &function in &functions {
                open.add_parameters(module, function, &calls);
                open.add_body(module, function);
            }
            if known == open.variables.len() + open.results.len() {
                return open;
            }
        }
    }

    fn add_parameters(&mut self, module: &Module, function: FunctionId, calls: &[ExprId]) {
        for (position, &parameter) in module[function].parameters.iter().enumerate() {
            let mut own = calls.iter().map(|&call| &module[call]).filter(|call| call.kind == ExprKind::Call(function));
            if own.all(|call| self.is_in(module, call.operands[position])) {
                self.variables.insert(parameter);
            }
        }
    }

    fn add_body(&mut self, module: &Module, function: FunctionId) {
        walk(&module[function].body, &mut |statement| {
            let Some(expr) = statement.expression().filter(|&expr| self.is_in(module, expr)) else { return };
            match statement.kind {
                StmtKind::Declare(variable, _) => self.variables.extend([variable]),
                StmtKind::Return(_) => self.results.extend([function]),
                _ => self.variables.extend(module.targets(expr).into_iter().filter_map(|target| module.root(target))),
            }
        });
    }

    fn is_in(&self, module: &Module, expr: ExprId) -> bool {
        let mut is_open = false;
        module.visit(expr, &mut |part| {
            is_open |= match module[part].kind {
                ExprKind::Variable(variable) => {
                    self.variables.contains(&variable)
                        || matches!(
                            module[variable].storage,
                            Storage::Input | Storage::Uniform | Storage::Buffer { .. }
                        )
                }
                ExprKind::Call(function) => self.results.contains(&function),
                _ => false,
            };
        });
        is_open
    }
}
