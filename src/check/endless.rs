//! Loops that nothing leaves. Chromium's ANGLE rejects the `for` and `while` loops among them, reached or not.

use rustc_hash::FxHashSet;

use super::analysis::Analysis;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::tree::{ExprId, ExprKind, Module, Stmt, StmtKind, VariableId, walk};

pub fn loops(analysis: &Analysis, module: &Module) -> Vec<Diagnostic> {
    let (mut found, mut true_at_first) = (Vec::new(), FxHashSet::default());
    let mut visit = |statement: &Stmt| match &statement.kind {
        &StmtKind::Declare(variable, Some(initial)) if module[initial].bits() == Some(1) => {
            _ = true_at_first.insert(variable)
        }
        StmtKind::Loop(repeated) => {
            let stays_true = |test: ExprId| matches!(module[test].kind, ExprKind::Variable(flag) if true_at_first.contains(&flag) && !is_written(module, flag));
            let is_always_true = module.is_always_true(repeated) || repeated.condition.is_some_and(stays_true);
            if is_always_true && !repeated.body.iter().any(|inner| inner.breaks() || inner.returns()) {
                let severity = if repeated.tests_first { Severity::Error } else { Severity::Warning };
                let help = repeated.tests_first.then(|| {
                    "its condition is always true, and Chromium rejects it even if it is never reached".to_owned()
                });
                let fault =
                    Diagnostic::new(severity, Code::EndlessLoop, "this loop has no `break` or `return` to end it");
                found.push(fault.at(analysis.token_span(statement.tokens.start)).with_helps(help));
            }
        }
        _ => {}
    };
    walk(&module.globals, &mut visit);
    analysis.user_functions(module).for_each(|function| walk(&function.body, &mut visit));
    found
}

fn is_written(module: &Module, variable: VariableId) -> bool {
    let mut targets = module.expressions.iter().flat_map(|(expr, _)| module.targets(expr));
    targets.any(|target| module.root(target) == Some(variable))
}
