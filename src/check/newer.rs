//! Rules that Chromium's ANGLE has and the one in `mozangle` lacks. Each was found by trying it in Chromium 156.

use super::analysis::Analysis;
use super::angle::ShaderKind;
use super::log::Entry;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::syntax::Lexer;
use crate::target::Target;
use crate::tree::{Expr, ExprKind, Module, Operation, Storage, Type, Variable};

const MOST_VARIABLE_SCALARS: usize = 16383;
const MOST_FIELDS: usize = 16383;
const MOST_PARAMETERS: usize = 255;

/// Those that the tokens show. Code that has one may not lower.
pub fn misplaced_words(analysis: &Analysis) -> impl Iterator<Item = Diagnostic> {
    analysis.user_tokens().filter_map(|token| misplaced_word(analysis, token))
}

pub fn errors(analysis: &Analysis, module: &Module, kind: ShaderKind) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (_, expr) in analysis.user_expressions(module) {
        found.extend(call_in_index(analysis, module, expr, kind));
        found.extend(unsized_distances(analysis, module, expr));
        found.extend(copied_sampler(analysis, module, expr));
    }
    found.extend(analysis.user_variables(module).filter_map(|(_, variable)| large_variable(analysis, variable)));
    found.extend(large_signatures(analysis, module));
    found.extend(super::endless::loops(analysis, module));
    found
}

/// WebGL 1 only warns of an `#extension` that comes after code, unless it disables.
pub fn refuse_late_disable(analysis: &Analysis, entry: &mut Entry) {
    let disables = |line| Lexer::without_comments(&analysis.shader.text()[line]).any(|token| token.text == "disable");
    if entry.reason.starts_with("extension directive should occur") && analysis.line_of(entry).is_some_and(disables) {
        entry.severity = Severity::Error;
        entry.reason = "an `#extension` that disables must come before all code".to_owned();
    }
}

fn invalid(analysis: &Analysis, token: usize, message: String) -> Diagnostic {
    Diagnostic::error(Code::InvalidGlsl, message).at(analysis.token_span(token))
}

fn call_in_index(analysis: &Analysis, module: &Module, expr: &Expr, kind: ShaderKind) -> Option<Diagnostic> {
    let (Target::Webgl1, ExprKind::Index, &[base, index]) = (analysis.language, &expr.kind, &expr.operands[..]) else {
        return None;
    };
    let is_free =
        kind == ShaderKind::Vertex && module.root(base).is_some_and(|root| module[root].storage == Storage::Uniform);
    if is_free || !module.has_call(index) {
        return None;
    }
    let bracket = analysis.code.operator_after(&module[base].tokens);
    let error = Diagnostic::error(Code::Webgl1Restriction, "WebGL 1 allows only built-in functions in an index")
        .at(analysis.span(bracket..expr.tokens.end))
        .with_help("search for it: `for (int i = 0; i < N; i++) { if (i == index) value = a[i]; }`");
    Some(error)
}

fn unsized_distances(analysis: &Analysis, module: &Module, expr: &Expr) -> Option<Diagnostic> {
    let (ExprKind::Index, &[base, index]) = (&expr.kind, &expr.operands[..]) else { return None };
    let (Variable { name, predefined, .. }, base) = (&module[module.root(base)?], &module[base]);
    let is_unsized = predefined.is_some() && matches!(name.as_str(), "gl_ClipDistance" | "gl_CullDistance");
    (is_unsized && module[index].value.is_none()).then(|| {
        invalid(analysis, base.tokens.start, format!("`{name}` has no size, so its index must be a constant"))
            .with_help(format!("declare it with a size, as an `out` or `in` variable: `highp float {name}[4]`"))
    })
}

fn copied_sampler(analysis: &Analysis, module: &Module, expr: &Expr) -> Option<Diagnostic> {
    let how = match &expr.kind {
        ExprKind::Apply(Operation::Construct) => "a constructor",
        ExprKind::Field(_) if module[expr.operands[0]].kind == ExprKind::Sequence => "a sequence",
        _ => return None,
    };
    let holder = expr.operands.iter().map(|&operand| &module[operand]).find(|operand| operand.ty.holds_sampler())?;
    Some(invalid(
        analysis,
        holder.tokens.start,
        format!("`{}` holds a sampler, so it cannot go through {how}", holder.ty),
    ))
}

fn large_variable(analysis: &Analysis, variable: &Variable) -> Option<Diagnostic> {
    let Variable { name, ty, storage, tokens, .. } = variable;
    let is_own = matches!(storage, Storage::Const | Storage::Local | Storage::Private);
    is_own.then(|| too_large(analysis, ty, tokens.start, || format!("`{name}`")))?
}

fn large_signatures<'a>(analysis: &'a Analysis, module: &'a Module) -> impl Iterator<Item = Diagnostic> + 'a {
    analysis.user_functions(module).filter_map(|function| {
        let (name, token, parameters) = (&function.name, function.tokens.start, &function.parameters);
        if parameters.len() > MOST_PARAMETERS {
            return Some(invalid(analysis, token, format!("`{name}` has more than {MOST_PARAMETERS} parameters")));
        }
        let mut stored = parameters.iter().filter(|_| function.is_defined);
        stored.find_map(|&parameter| {
            too_large(analysis, &module[parameter].ty, token, || format!("a parameter of `{name}`"))
        })
    })
}

fn too_large(analysis: &Analysis, ty: &Type, token: usize, what: impl Fn() -> String) -> Option<Diagnostic> {
    let scalars = ty.components();
    (scalars > MOST_VARIABLE_SCALARS).then(|| {
        let message = format!("{} holds {scalars} numbers, and a variable may hold {MOST_VARIABLE_SCALARS}", what());
        invalid(analysis, token, message).with_help("keep large tables in an input, which is a texture")
    })
}

fn misplaced_word(analysis: &Analysis, token: usize) -> Option<Diagnostic> {
    let (word, next) = (analysis.code.text(token), analysis.code.text(token + 1));
    let message = match word {
        "struct" if analysis.code.len() > MOST_FIELDS && analysis.outline()?.structs.get(next)?.len() > MOST_FIELDS => {
            format!("`{next}` has more than {MOST_FIELDS} fields")
        }
        "flat" | "smooth" | "centroid"
            if analysis.language == Target::Webgl2 && !matches!(next, "in" | "out" | "centroid" | "sample") =>
        {
            format!("`{word}` is only for `in` and `out` variables")
        }
        "gl_DepthRangeParameters" => format!("`{word}` cannot be named; read the fields of `gl_DepthRange`"),
        _ => return None,
    };
    Some(invalid(analysis, token, message))
}
