//! Uniforms that nothing reads, and varyings that do not match the vertex shader.

use crate::check::Analysis;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::Lexer;
use crate::tree::{Module, Storage, Variable};

pub fn unused_uniforms<'a>(analysis: &'a Analysis, module: &'a Module) -> impl Iterator<Item = Diagnostic> {
    let code = analysis.shader.code.text();
    // Code that `#if` leaves out may read it under other `defines`.
    let may_be_read = move |Variable { name, tokens, .. }: &Variable| {
        code.contains("#if")
            && Lexer::new(code).filter(|token| token.text == name).count() > analysis.wrote(tokens).into()
    };
    // A variable may be there only to give the kernel its inputs' order.
    let is_input = |uniform: &Variable| !analysis.wrote(&uniform.tokens) && uniform.ty.holds_sampler();
    let uniforms = module
        .variables
        .iter()
        .filter(move |(_, variable)| variable.storage == Storage::Uniform && !is_input(variable));
    uniforms.filter(move |&(id, uniform)| !module.names(id) && !may_be_read(uniform)).filter_map(|(_, uniform)| {
        let warning = Diagnostic::warning(Code::UnusedUniform, format!("the uniform `{}` is never read", uniform.name));
        Some(
            warning.at(analysis.token_span(uniform.tokens.start)?).with_help("remove it, or use it where it was meant"),
        )
    })
}

/// A browser finds these only when it links the program.
pub fn unmatched_varyings<'a>(analysis: &'a Analysis, module: &'a Module) -> impl Iterator<Item = Diagnostic> {
    let read = analysis
        .user_variables(module)
        .filter(|&(id, variable)| variable.storage == Storage::Input && module.names(id));
    read.map(|(_, varying)| {
        let message = format!("the vertex shader does not write `{}`, so the program cannot link", varying.name);
        Diagnostic::error(Code::InvalidGlsl, message)
            .at(analysis.token_span(varying.tokens.start))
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
