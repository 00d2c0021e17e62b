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
    let output = if rules.target == Target::Webgl1 { lift::OUTPUT } else { Dialect::Fragment(rules.target).output() };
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
    return_zero_at_ends(analysis, &mut edits);
    name_returned_structs(analysis, &mut edits);
    if rules.stage == Stage::Compute && job == Job::Translate {
        loops::unroll_long(analysis, &mut edits);
    }
    if job != Job::Unfold {
        loops::keep_endless(analysis, rules.stage, &mut edits);
    }
    let body = |mut edits: Edits, job: Job| {
        if rules.stage == Stage::Compute || job == Job::Unrestricted {
            defer_global_initializers(analysis, &mut edits);
        }
        let is_changed = !(edits.is_empty() && before.is_empty() && after.is_empty());
        is_changed.then(|| [before, &edits.apply(&analysis.code, 0..analysis.code.len()), after].concat())
    };

    let edited = body(edits.clone(), job).map(|body| [analysis.code.header(), &body].concat());
    let mut text = through_angle(analysis, edited.as_deref(), rules, job)?;
    if analysis.language == Target::Webgl1 && lift::may_have_lost_constants(&text) {
        lift::prepare(analysis, &mut edits);
        let code = body(edits, Job::Unrestricted);
        let source = lift::source(code.as_deref().unwrap_or(analysis.code.joined(0..analysis.code.len())));
        text = lift::unmark(&through_angle(analysis, Some(&source), rules, Job::Unrestricted)?);
    } else if analysis.language == Target::Webgl1 {
        text = lift::translation(&text);
    }
    Ok(numerics::at_full_precision(&if job == Job::Unfold { text } else { numerics::with_atan_at_origin(text) }))
}

/// Translates `edited`, or else the shader as it is.
fn through_angle(analysis: &Analysis, edited: Option<&str>, rules: &Rules, job: Job) -> Result<String> {
    let outcome = angle::compile(edited.unwrap_or(analysis.shader.text()), rules, job);
    if outcome.is_valid {
        return Ok(outcome.translation);
    }
    let (entries, _) = log::parse(&outcome.log);
    let entry = entries.into_iter().find(|entry| entry.severity == Severity::Error);
    let line = entry.as_ref().and_then(|entry| analysis.line_of(entry)).filter(|_| edited.is_none());
    let why = entry.map_or(outcome.log, |entry| format!("`{}`: {}", entry.quoted, entry.reason));
    let span = line.and_then(|line| analysis.shader.origin(line));
    let message = format!("this code cannot be rewritten as it has to be: {why}");
    Err(Diagnostic::error(Code::UnsupportedConstruct, message).at(span).into())
}

/// ANGLE leaves out the definition of a struct that stands in a return type, so it is given a declaration of its own.
fn name_returned_structs(analysis: &Analysis, edits: &mut Edits) {
    for function in analysis.user_functions() {
        let start = analysis.start_of(function);
        if start > function.tokens.start {
            edits.insert_after(start - 1, ";");
            edits.insert_before(start, &format!("{} ", function.returns.without_array()));
        }
    }
}

/// A function that runs off its end gives 0 in a browser, and anything at all on a bare driver.
fn return_zero_at_ends(analysis: &Analysis, edits: &mut Edits) {
    for function in analysis.user_functions().filter(|function| !function.returns.is_void()) {
        if let Some(body) = function.body.as_ref().filter(|body| body.may_complete()) {
            let statement = analysis.return_zero(function, body.tokens.end, edits);
            edits.insert_before(body.tokens.end - 1, &statement);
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
