//! `evaluation-order`

use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::Analysis;
use crate::diagnostic::{Code, Diagnostic};
use crate::tree::{Direction, Expr, ExprId, ExprKind, FunctionId, Module, Operation, Storage, VariableId};

/// GLSL evaluates arguments from left to right, but Chromium reads one that is a variable after those that follow it.
pub fn changed_arguments(analysis: &Analysis, module: &Module) -> Vec<Diagnostic> {
    let (mut found, mut writes) = (Vec::new(), Writes { module, by_function: FxHashMap::default() });
    for (_, Expr { kind, operands, value, .. }) in analysis.live_expressions(module) {
        let has_arguments =
            matches!(kind, ExprKind::Call(_) | ExprKind::Apply(Operation::Builtin(_) | Operation::Construct));
        let Some(first_variable) =
            operands.iter().position(|&operand| has_arguments && value.is_none() && module.root(operand).is_some())
        else {
            continue;
        };
        let is_read = |position: usize| match *kind {
            ExprKind::Call(function) => {
                module[module[function].parameters[position]].storage != Storage::Parameter(Direction::Out)
            }
            _ => true,
        };
        let mut changed_later = FxHashMap::default();
        for (position, &argument) in operands.iter().enumerate().rev() {
            if let Some((variable, &later)) =
                module.root(argument).and_then(|root| changed_later.get_key_value(&root)).filter(|_| is_read(position))
            {
                found.push(warning(analysis, module, *variable, [argument, later]));
            }
            if position > first_variable {
                changed_later.extend(writes.of(argument).into_iter().map(|variable| (variable, argument)));
            }
        }
    }
    found
}

fn warning(analysis: &Analysis, module: &Module, variable: VariableId, [argument, later]: [ExprId; 2]) -> Diagnostic {
    Diagnostic::warning(
        Code::EvaluationOrder,
        format!("`{}` is passed here, and changed by a later argument", module[variable].name),
    )
    .at(analysis.span(module[argument].tokens.clone()))
    .with_related(analysis.span(module[later].tokens.clone()), "this changes it")
    .with_help(
        "GLSL and glc pass the value from before, but Chromium passes the new one: copy it into a variable first",
    )
}

struct Writes<'a> {
    module: &'a Module,
    /// The globals that each writes, with those of the functions that it calls.
    by_function: FxHashMap<FunctionId, FxHashSet<VariableId>>,
}

impl Writes<'_> {
    fn of(&mut self, root: ExprId) -> FxHashSet<VariableId> {
        let mut parts = Vec::new();
        self.module.visit(root, &mut |part| parts.push(part));
        self.of_all(parts)
    }

    fn of_all(&mut self, expressions: Vec<ExprId>) -> FxHashSet<VariableId> {
        let (module, mut written) = (self.module, FxHashSet::default());
        for expr in expressions {
            written.extend(module.targets(expr).into_iter().filter_map(|target| module.root(target)));
            if let ExprKind::Call(function) = module[expr].kind {
                if !self.by_function.contains_key(&function) {
                    let mut own = self.of_all(module.expressions_in(&module[function].body));
                    own.retain(|&variable| module[variable].is_global());
                    self.by_function.insert(function, own);
                }
                written.extend(&self.by_function[&function]);
            }
        }
        written
    }
}
