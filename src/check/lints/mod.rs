//! Warnings about code that compiles but is probably wrong. `docs/diagnostics.md` gives the reasons.

mod arithmetic;
mod divergence;
mod flow;
mod interface;
mod order;
mod portability;
mod tfjs;
mod tfjs_names;

use super::{Analysis, ShaderKind, Typed};
use crate::diagnostic::Diagnostic;
use crate::glsl::Assembly;
use crate::syntax::{Lexer, TokenKind};
pub use portability::{Textures, run as portability};

pub fn run(analysis: &Analysis, typed: &Typed, kind: ShaderKind, assembly: Option<&Assembly>) -> Vec<Diagnostic> {
    let (mut found, module) = (Vec::new(), &typed.module);
    for (_, expr) in analysis.live_expressions(module) {
        found.extend(arithmetic::zero_divisor(analysis, module, expr));
        found.extend(arithmetic::self_comparison(analysis, module, expr));
    }
    found.extend(flow::missing_returns(analysis, module));
    found.extend(order::changed_arguments(analysis, module));
    found.extend(flow::no_output(analysis, typed, kind, assembly.is_some()));
    found.extend(interface::unused_uniforms(analysis, module));
    if let Some(assembly) = assembly {
        found.extend(interface::unmatched_varyings(analysis, module));
        found.extend(interface::invariant_varying(analysis));
        found.extend(tfjs::small_input_samplers(analysis, module, assembly));
        found.extend(tfjs::infinity(analysis));
        found.extend(tfjs::frag_data(analysis));
        found.extend(tfjs::shapes_of_small_inputs(analysis, typed, assembly));
        found.extend(tfjs::packed_shape_uniforms(assembly));
        found.extend(tfjs_names::collisions(analysis, assembly));
    }
    found
}

/// Applies `// glc-allow: CODE, CODE`. It covers its own line and the next, or all the code if it stands before it.
pub fn drop_allowed(
    analysis: &Analysis,
    mut diagnostics: Vec<Diagnostic>,
    may_go: fn(&Diagnostic) -> bool,
) -> Vec<Diagnostic> {
    let code = &analysis.shader.code;
    if diagnostics.is_empty() {
        return diagnostics;
    }
    let first_token = Lexer::without_comments(code.text()).next().map_or(0, |token| token.start);
    for comment in Lexer::new(code.text()).filter(|token| token.kind == TokenKind::Comment) {
        let Some((_, list)) = comment.text.split_once("glc-allow") else { continue };
        let allowed: Vec<_> = list.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').collect();
        let span = code.span(comment.range());
        let lines = span.start().line..=span.end().line + usize::from(comment.opens_line);
        diagnostics.retain(|diagnostic| {
            let span = diagnostic.span.as_ref().filter(|span| std::sync::Arc::ptr_eq(span.source(), code));
            let is_covered = comment.start < first_token || span.is_some_and(|span| lines.contains(&span.start().line));
            !may_go(diagnostic) || !is_covered || !allowed.contains(&diagnostic.code())
        });
    }
    diagnostics
}
