//! Rules that Chromium's ANGLE has and the one in `mozangle` lacks. Each was found by trying it in Chromium 156.

use super::analysis::Analysis;
use super::angle::Stage;
use super::log::Entry;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::syntax::{Callee, Expr, ExprKind, Lexer, Storage, Tree, Type};
use crate::target::Target;

const MOST_VARIABLE_SCALARS: usize = 16383;
const MOST_FIELDS: usize = 16383;
const MOST_PARAMETERS: usize = 255;

pub fn errors(analysis: &Analysis, stage: Stage) -> Vec<Diagnostic> {
    let mut found: Vec<_> = analysis.user_tokens().filter_map(|token| misplaced_word(analysis, token)).collect();
    let Some(tree) = &analysis.tree else { return found };
    for expr in analysis.user_expressions() {
        found.extend(call_in_index(analysis, expr, stage));
        found.extend(unsized_distances(analysis, expr));
        found.extend(copied_sampler(analysis, tree, expr));
        found.extend(large_variable(analysis, tree, expr));
    }
    found.extend(large_signatures(analysis, tree));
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

fn call_in_index(analysis: &Analysis, expr: &Expr, stage: Stage) -> Option<Diagnostic> {
    let (Target::Webgl1, ExprKind::Index, [base, index]) = (analysis.language, &expr.kind, &expr.operands[..]) else {
        return None;
    };
    let is_free =
        stage == Stage::Vertex && base.root_variable().is_some_and(|name| base.any(&|part| part.is_uniform(name)));
    if is_free || !index.any(&|part| matches!(part.kind, ExprKind::Call(_, Callee::Declared(_)))) {
        return None;
    }
    let bracket = analysis.code.operator_after(&base.tokens);
    let error = Diagnostic::error(Code::Webgl1Restriction, "WebGL 1 allows only built-in functions in an index")
        .at(analysis.span(bracket..expr.tokens.end))
        .with_help("search for it: `for (int i = 0; i < N; i++) { if (i == index) value = a[i]; }`");
    Some(error)
}

fn unsized_distances(analysis: &Analysis, expr: &Expr) -> Option<Diagnostic> {
    let (ExprKind::Index, [base, index]) = (&expr.kind, &expr.operands[..]) else { return None };
    let ExprKind::Variable(name, None) = &base.kind else { return None };
    let varies = |part: &Expr| matches!(part.kind, ExprKind::Variable(_, Some(storage)) if storage != Storage::Const);
    (matches!(name.as_str(), "gl_ClipDistance" | "gl_CullDistance") && index.any(&varies)).then(|| {
        invalid(analysis, base.tokens.start, format!("`{name}` has no size, so its index must be a constant"))
            .with_help(format!("declare it with a size, as an `out` or `in` variable: `highp float {name}[4]`"))
    })
}

fn copied_sampler(analysis: &Analysis, tree: &Tree, expr: &Expr) -> Option<Diagnostic> {
    let how = match &expr.kind {
        ExprKind::Call(_, Callee::Constructor) => "a constructor",
        ExprKind::Field(_) if expr.operands[0].kind == ExprKind::Sequence => "a sequence",
        _ => return None,
    };
    let is_sampler = |ty: &Type| usize::from(ty.is_sampler());
    let holder = expr.operands.iter().find(|operand| count(tree, &operand.ty, is_sampler) > 0)?;
    Some(invalid(
        analysis,
        holder.tokens.start,
        format!("`{}` holds a sampler, so it cannot go through {how}", holder.ty),
    ))
}

fn large_variable(analysis: &Analysis, tree: &Tree, expr: &Expr) -> Option<Diagnostic> {
    let ExprKind::Declare(name) = &expr.kind else { return None };
    let is_shared = || {
        let mut globals = tree.globals.iter().filter(|global| global.declaration.tokens == expr.tokens);
        globals.any(|global| matches!(global.storage, Storage::Uniform | Storage::Interface))
    };
    too_large(analysis, tree, &expr.ty, expr.tokens.start, || format!("`{name}`")).filter(|_| !is_shared())
}

fn large_signatures<'a>(analysis: &'a Analysis, tree: &'a Tree) -> impl Iterator<Item = Diagnostic> + 'a {
    analysis.user_functions().filter_map(|function| {
        let (name, token, parameters) = (&function.name, function.name_token, &function.parameters);
        if parameters.len() > MOST_PARAMETERS {
            return Some(invalid(analysis, token, format!("`{name}` has more than {MOST_PARAMETERS} parameters")));
        }
        let mut stored = parameters.iter().filter(|_| function.body.is_some());
        stored.find_map(|ty| too_large(analysis, tree, ty, token, || format!("a parameter of `{name}`")))
    })
}

fn too_large(
    analysis: &Analysis,
    tree: &Tree,
    ty: &Type,
    token: usize,
    what: impl Fn() -> String,
) -> Option<Diagnostic> {
    let scalars = count(tree, ty, |part| part.components().unwrap_or(0));
    (scalars > MOST_VARIABLE_SCALARS).then(|| {
        let message = format!("{} holds {scalars} numbers, and a variable may hold {MOST_VARIABLE_SCALARS}", what());
        invalid(analysis, token, message).with_help("keep large tables in an input, which is a texture")
    })
}

/// The sum of `measure` over the parts of `ty` that are neither arrays nor structs.
fn count(tree: &Tree, ty: &Type, measure: fn(&Type) -> usize) -> usize {
    let inner = |ty| count(tree, ty, measure);
    match (ty, tree.fields_of(ty)) {
        (Type::Array(element, length), _) => inner(element).saturating_mul(length.unwrap_or(1)),
        (_, Some(fields)) => fields.iter().map(|(_, ty)| inner(ty)).fold(0, usize::saturating_add),
        _ => measure(ty),
    }
}

fn misplaced_word(analysis: &Analysis, token: usize) -> Option<Diagnostic> {
    let (word, next) = (analysis.code.text(token), analysis.code.text(token + 1));
    let message = match word {
        "struct" if analysis.tree.as_ref()?.structs.get(next)?.len() > MOST_FIELDS => {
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
