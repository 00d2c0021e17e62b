//! The text that a driver gets: ANGLE's translation, as GLSL ES 3 at full precision.
//!
//! ANGLE zeroes variables and clamps indices as it does in a browser. Mesa would compute `mediump`
//! values, `gl_FragColor` among them, in 16 bits, which desktop browsers never do.

use super::analysis::Analysis;
use super::angle::{self, Job, Rules, Stage};
use super::{log, loops};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::syntax::{Edits, Expr, Scalar, Storage, Type, replace_words};
use crate::target::Target;

/// ANGLE writes no NaN or infinity in GLSL ES 1.00, so they pass through it as these unlikely numbers.
const STAND_INS: [(f32, u32); 2] =
    [(f32::from_bits(0x7f7f_ffe1), f32::NAN.to_bits()), (f32::from_bits(0x7f7f_ffc7), f32::INFINITY.to_bits())];

/// Translates a valid shader with `edits` made and `before` and `after` around its code.
pub fn translate_text(
    analysis: &Analysis,
    rules: &Rules,
    job: Job,
    mut edits: Edits,
    [before, after]: [&str; 2],
) -> Result<String> {
    let is_essl_100 = analysis.language == Target::Webgl1;
    return_zero_at_ends(analysis, &mut edits);
    if rules.stage == Stage::Compute && job == Job::Translate {
        loops::unroll_long(analysis, &mut edits);
    }
    if job != Job::Unfold {
        loops::keep_endless(analysis, rules.stage, &mut edits);
    }
    if is_essl_100 {
        stand_in_for_non_finite(analysis, &mut edits);
    }
    if rules.stage == Stage::Compute || job == Job::Instrumented {
        defer_global_initializers(analysis, &mut edits);
    }
    let code = &analysis.code;
    let is_unchanged = edits.is_empty() && before.is_empty() && after.is_empty();
    let edited = (!is_unchanged).then(|| [code.header(), before, &edits.apply(code, 0..code.len()), after].concat());
    let outcome = angle::compile(edited.as_deref().unwrap_or(analysis.shader.text()), rules, job);
    if !outcome.is_valid {
        let (entries, _) = log::parse(&outcome.log);
        let entry = entries.into_iter().find(|entry| entry.severity == crate::Severity::Error);
        let line = entry.as_ref().and_then(|entry| entry.line).filter(|_| is_unchanged);
        let why = entry.map_or(outcome.log, |entry| format!("`{}`: {}", entry.quoted, entry.reason));
        let span = line.and_then(|line| analysis.shader.origin(analysis.shader.source.line_range(line)));
        let message = format!("this code cannot be rewritten as it has to be: {why}");
        return Err(Diagnostic::error(Code::UnsupportedConstruct, message).at(span).into());
    }
    let text = if is_essl_100 { lift(&outcome.translation) } else { outcome.translation };
    Ok(at_full_precision(&if job == Job::Unfold { text } else { with_atan_at_origin(text) }))
}

pub fn translate(analysis: &Analysis, rules: &Rules) -> Result<String> {
    translate_text(analysis, rules, Job::Translate, Edits::default(), ["", ""])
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

fn stand_in_for_non_finite(analysis: &Analysis, edits: &mut Edits) {
    let non_finite =
        |expr: &Expr| expr.value.map(|value| value as f32).filter(|value| expr.ty == Type::FLOAT && !value.is_finite());
    let mut replaced_up_to = 0;
    let mut expressions = analysis.user_expressions();
    expressions.sort_by_key(|expr| expr.tokens.start);
    for expr in expressions.into_iter().filter(|expr| !matches!(expr.kind, crate::syntax::ExprKind::Declare(_))) {
        if let Some(value) = non_finite(expr).filter(|_| expr.tokens.start >= replaced_up_to) {
            let sign = if value < 0.0 { "-" } else { "" };
            expr.tokens.clone().for_each(|token| edits.replace(token, ""));
            edits.replace(expr.tokens.start, format!("({sign}{:e})", STAND_INS[usize::from(!value.is_nan())].0));
            replaced_up_to = expr.tokens.end;
        }
    }
}

/// A fragment shader of GLSL ES 1.00 as 3.00. No new keyword can clash, since every name has ANGLE's prefix.
fn lift(essl_100: &str) -> String {
    let mut text = replace_words(essl_100, |word| match word {
        "varying" => Some("in"),
        "invariant" => Some(""),
        "gl_FragColor" => Some("glc_color[0]"),
        "gl_FragData" => Some("glc_color"),
        "texture2D" | "textureCube" => Some("texture"),
        "texture2DProj" => Some("textureProj"),
        _ => None,
    });
    for (stand_in, bits) in STAND_INS {
        text = text.replace(&format!("{stand_in:.1}"), &format!("uintBitsToFloat({bits}u)"));
    }
    let text = text.replacen("void main(){", "void main(){\nglc_color[0] = vec4(0.0);", 1);
    format!("#version 300 es\nlayout(location = 0) out highp vec4 glc_color[1];\n{text}")
}

/// GLSL leaves `atan(0, 0)` open. Browsers and GPUs give 0, as IEEE 754 does, but Mesa gives 3 pi / 4.
fn with_atan_at_origin(text: String) -> String {
    let Some((version, code)) = text.split_once('\n').filter(|(_, code)| code.contains("atan(")) else { return text };
    let overloads = (1..=4).map(|size| {
        let ty = Type::Vector(Scalar::Float, size);
        let at_origin = if size == 1 { "y == 0.0 && x == 0.0".to_owned() } else { format!("equal(abs(y) + abs(x), {ty}(0))") };
        format!("{ty} glc_atan({ty} y) {{ return atan(y); }}\n{ty} glc_atan({ty} y, {ty} x) {{ return mix(atan(y, x), y, {at_origin}); }}\n")
    });
    format!(
        "{version}\n{}{}",
        overloads.collect::<String>(),
        replace_words(code, |word| (word == "atan").then_some("glc_atan"))
    )
}

fn at_full_precision(text: &str) -> String {
    let text = replace_words(text, |word| matches!(word, "lowp" | "mediump").then_some("highp"));
    let version = text.lines().next().unwrap_or_default();
    // ANGLE has dealt with every directive but the version. `invariant` matters only between two programs.
    let is_invariance = |line: &str| line.starts_with("invariant ") && line.split(' ').count() == 2;
    let code = text.lines().filter(|line| !line.starts_with('#') && !is_invariance(line));
    [version, "precision highp float;", "precision highp int;"]
        .into_iter()
        .chain(code)
        .flat_map(|line| [line, "\n"])
        .collect()
}
