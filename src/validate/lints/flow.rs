//! `missing-return`, `endless-loop` and `no-output`.

use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::{Callee, Expr, ExprKind, Stmt, StmtKind, Storage, Trips};
use crate::validate::Analysis;

pub fn missing_returns(analysis: &Analysis) -> impl Iterator<Item = Diagnostic> {
    analysis.user_functions().filter(|function| !function.returns.is_void()).filter_map(|function| {
        let body = function.body.as_ref().filter(|body| body.may_complete())?;
        let warning =
            Diagnostic::warning(Code::MissingReturn, format!("`{}` can end without returning a value", function.name))
                .at(analysis.token_span(function.name_token))
                .with_related(analysis.token_span(body.tokens.end - 1), "a path reaches this end")
                .with_help("add a last `return`: glc gives 0 there, but a device may give anything");
        Some(warning)
    })
}

pub fn endless_loops(analysis: &Analysis) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let mut visit = |statement: &Stmt| {
        let StmtKind::Loop { trips: Trips::Endless, runs_at_least_once } = statement.kind else { return };
        let mut has_exit = statement.children[0].jumps(StmtKind::Break);
        statement.walk(&mut |inner| has_exit |= inner.kind == StmtKind::Return);
        if !has_exit {
            let warning = Diagnostic::warning(Code::EndlessLoop, "this loop has no `break` or `return` to end it")
                .at(analysis.token_span(statement.tokens.start))
                .with_helps(
                    (!runs_at_least_once).then(|| "Chromium rejects it even if it is never reached".to_owned()),
                );
            found.push(warning);
        }
    };
    analysis.user_functions().flat_map(|function| &function.body).for_each(|body| body.walk(&mut visit));
    found
}

pub fn no_output(analysis: &Analysis, is_kernel: bool) -> Option<Diagnostic> {
    let is_output = |name: &str, storage: Option<Storage>| match storage {
        Some(storage) => storage == Storage::Interface,
        None => matches!(name, "gl_FragColor" | "gl_FragData" | "gl_FragDepth" | "gl_FragDepthEXT" | "gl_Position"),
    };
    let tree = analysis.tree.as_ref()?;
    let names_output =
        |expr: &Expr| matches!(&expr.kind, ExprKind::Variable(name, storage) if is_output(name, *storage));
    let writes = tree.reachable_expressions().into_iter().any(|expr| match &expr.kind {
        ExprKind::Assign(_) => expr.operands[0].any(&names_output),
        ExprKind::Call(_, Callee::Declared(function)) => {
            tree.functions[*function].outputs.iter().any(|&position| expr.operands[position].any(&names_output))
        }
        _ => false,
    });
    let main = analysis.user_main()?;
    let warning =
        Diagnostic::warning(Code::NoOutput, "`main` never writes an output").at(analysis.token_span(main.name_token));
    (!writes).then(|| {
        warning.with_helps(is_kernel.then(|| "call `setOutput(...)`; without it, every element is 0".to_owned()))
    })
}
