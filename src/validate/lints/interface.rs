//! Uniforms that nothing reads, and varyings that do not match the vertex shader.

use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::{ExprKind, Lexer, Storage, Type};
use crate::validate::Analysis;

pub fn unused_uniforms(analysis: &Analysis) -> Vec<Diagnostic> {
    let Some(tree) = &analysis.tree else { return Vec::new() };
    let expressions = tree.expressions();
    // Code that `#if` leaves out may read it under other `defines`.
    let is_named_in_code = |name: &str, declarations: usize| {
        Lexer::new(analysis.shader.code.text()).filter(|token| token.text == name).count() > declarations
    };
    let has_conditionals = analysis.shader.code.text().contains("#if");
    let uniforms = tree.globals.iter().filter(|global| global.storage == Storage::Uniform);
    // A variable may be there only to give the kernel its inputs' order.
    let is_variable = |token: usize, ty: &Type| !analysis.is_users(token) && matches!(ty, Type::Named(_));
    uniforms
        .filter(|global| !is_variable(global.declaration.tokens.start, &global.declaration.ty))
        .filter(|global| !expressions.iter().any(|expr| expr.is_uniform(&global.name)))
        .filter(|global| {
            !(has_conditionals
                && is_named_in_code(&global.name, analysis.is_users(global.declaration.tokens.start).into()))
        })
        .filter_map(|global| {
            let warning =
                Diagnostic::warning(Code::UnusedUniform, format!("the uniform `{}` is never read", global.name));
            Some(
                warning
                    .at(analysis.token_span(global.declaration.tokens.start)?)
                    .with_help("remove it, or use it where it was meant"),
            )
        })
        .collect()
}

/// A browser finds these only when it links the program.
pub fn unmatched_varyings(analysis: &Analysis) -> impl Iterator<Item = Diagnostic> {
    let is_read = |name: &str| {
        let wanted = ExprKind::Variable(name.to_owned(), Some(Storage::Interface));
        analysis.user_expressions().iter().any(|expr| expr.kind == wanted)
    };
    let is_output = |token: usize| {
        (0..token).rev().map(|at| analysis.code.text(at)).take_while(|&word| word != ";").any(|word| word == "out")
    };
    analysis
        .user_globals()
        .filter(move |global| {
            global.storage == Storage::Interface && !is_output(global.declaration.tokens.start) && is_read(&global.name)
        })
        .map(|global| {
            Diagnostic::error(
                Code::InvalidGlsl,
                format!("the vertex shader does not write `{}`, so the program cannot link", global.name),
            )
            .at(analysis.token_span(global.declaration.tokens.start))
            .with_help("a kernel has one varying, `resultUV`, which the prelude declares")
        })
}

/// Under WebGL 1, a varying is invariant in both shaders or in neither.
pub fn invariant_varying(analysis: &Analysis) -> Option<Diagnostic> {
    let is_declared =
        |&token: &usize| analysis.code.text(token) == "invariant" && analysis.code.text(token + 1) == "resultUV";
    let message = "`resultUV` is not invariant in the vertex shader, so the program cannot link";
    Some(
        Diagnostic::error(Code::InvalidGlsl, message)
            .at(analysis.token_span(analysis.user_tokens().find(is_declared)?)),
    )
}
