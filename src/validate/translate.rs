//! The text that a driver gets: ANGLE's translation, as GLSL ES 3 at full precision.
//!
//! ANGLE zeroes variables and clamps indices as it does in a browser.

use super::analysis::Analysis;
use super::angle::{self, Job, PREFIX, Rules, Stage};
use super::{lift, log, loops, numerics};
use crate::diagnostic::{Code, Diagnostic, Result, Severity};
use crate::glsl::Dialect;
use crate::syntax::{Edits, Expr, Storage};
use crate::target::{Settings, Target};

/// Translates a valid shader to be run with these settings.
pub fn translate(analysis: &Analysis, rules: &Rules, settings: &Settings) -> Result<String> {
    let text = translate_text(analysis, rules, Job::Translate, Edits::default(), ["", ""])?;
    if !settings.stores_halves() {
        return Ok(text);
    }
    let output =
        if analysis.language == Target::Webgl1 { lift::OUTPUT } else { Dialect::Fragment(rules.target).output() };
    Ok(numerics::rounding_to_halves(&text, &[PREFIX, output].concat()))
}

/// Translates a valid shader with `edits` made and `before` and `after` around its code.
pub fn translate_text(
    analysis: &Analysis,
    rules: &Rules,
    job: Job,
    mut edits: Edits,
    [before, after]: [&str; 2],
) -> Result<String> {
    let is_lifted = analysis.language == Target::Webgl1;
    return_zero_at_ends(analysis, &mut edits);
    name_returned_structs(analysis, &mut edits);
    if rules.stage == Stage::Compute && job == Job::Translate {
        loops::unroll_long(analysis, &mut edits);
    }
    if job != Job::Unfold {
        loops::keep_endless(analysis, rules.stage, &mut edits);
    }
    if is_lifted {
        lift::prepare(analysis, &mut edits);
    }
    if is_lifted || rules.stage == Stage::Compute {
        defer_global_initializers(analysis, &mut edits);
    }
    let code = &analysis.code;
    let is_unchanged = !is_lifted && edits.is_empty() && before.is_empty() && after.is_empty();
    let edited = (!is_unchanged).then(|| {
        let body = [before, &edits.apply(code, 0..code.len()), after].concat();
        if is_lifted { lift::shader(&body) } else { [code.header(), &body].concat() }
    });
    let outcome = angle::compile(edited.as_deref().unwrap_or(analysis.shader.text()), rules, job);
    if !outcome.is_valid {
        let (entries, _) = log::parse(&outcome.log);
        let entry = entries.into_iter().find(|entry| entry.severity == Severity::Error);
        let line = entry.as_ref().and_then(|entry| entry.line).filter(|_| is_unchanged);
        let why = entry.map_or(outcome.log, |entry| format!("`{}`: {}", entry.quoted, entry.reason));
        let span = line.and_then(|line| analysis.shader.origin(analysis.shader.source.line_range(line)));
        let message = format!("this code cannot be rewritten as it has to be: {why}");
        return Err(Diagnostic::error(Code::UnsupportedConstruct, message).at(span).into());
    }
    let text = if is_lifted { lift::unmark(&outcome.translation) } else { outcome.translation };
    Ok(numerics::at_full_precision(&if job == Job::Unfold { text } else { numerics::with_atan_at_origin(text) }))
}

/// ANGLE leaves out the definition of a struct that stands in a return type, so it is given a declaration of its own.
fn name_returned_structs(analysis: &Analysis, edits: &mut Edits) {
    let code = &analysis.code;
    for function in analysis.user_functions().filter(|function| code.text(function.tokens.start) == "struct") {
        let end = (function.tokens.start..function.name_token).rfind(|&token| code.text(token) == "}");
        end.inspect(|&end| edits.insert_after(end, &format!("; {}", function.returns.without_array())));
    }
}

/// A function that runs off its end gives 0 in a browser, and anything at all on a bare driver.
fn return_zero_at_ends(analysis: &Analysis, edits: &mut Edits) {
    for function in analysis.user_functions().filter(|function| !function.returns.is_void()) {
        if let Some(body) = function.body.as_ref().filter(|body| body.may_complete()) {
            let zero = format!("{}; return glc_zero; ", function.returns.declare("glc_zero"));
            edits.insert_before(body.tokens.end - 1, &zero);
        }
    }
}

/// Only WebGL 1 itself lets a global start from a uniform. ANGLE has an extension for it, but aborts on
/// `float a, b;` when that is on.
fn defer_global_initializers(analysis: &Analysis, edits: &mut Edits) {
    let mut assignments = String::new();
    for Expr { tokens, operands, .. } in
        analysis.user_globals().filter(|global| global.storage == Storage::Global).map(|global| &global.declaration)
    {
        if operands.first().is_some_and(|initial| !initial.is_constant) {
            let name = analysis.code.text(tokens.start);
            assignments += &format!("{name} {};\n", edits.cut(&analysis.code, tokens.start + 1..tokens.end));
        }
    }
    if let Some(main) = analysis.user_main().filter(|_| !assignments.is_empty())
        && let Some(body) = &main.body
    {
        edits.insert_before(main.tokens.start, "void glc_startGlobals();\n");
        edits.insert_after(body.tokens.start, "glc_startGlobals();");
        edits.insert_after(analysis.code.len() - 1, &format!("\nvoid glc_startGlobals() {{\n{assignments}}}"));
    }
}
