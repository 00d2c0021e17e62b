//! Rewrites ANGLE's translation where drivers would give other numbers than a browser, or than each other.

use crate::syntax::{Scalar, Type, replace_words};

/// Mesa would compute `mediump` values in 16 bits, which desktop browsers never do.
pub fn at_full_precision(text: &str) -> String {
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

/// GLSL leaves `atan(0, 0)` open. Browsers and GPUs give 0, as IEEE 754 does, but Mesa gives 3 pi / 4.
pub fn with_atan_at_origin(text: String) -> String {
    let Some((version, code)) = text.split_once('\n').filter(|(_, code)| code.contains("atan(")) else { return text };
    let overloads = (1..=4).map(|size| {
        let ty = Type::Vector(Scalar::Float, size);
        let at_origin =
            if size == 1 { "y == 0.0 && x == 0.0".to_owned() } else { format!("equal(abs(y) + abs(x), {ty}(0))") };
        format!(
            "{ty} glc_atan({ty} y) {{ return atan(y); }}\n\
             {ty} glc_atan({ty} y, {ty} x) {{ return mix(atan(y, x), y, {at_origin}); }}\n"
        )
    });
    let code = replace_words(code, |word| (word == "atan").then_some("glc_atan"));
    format!("{version}\n{}{code}", overloads.collect::<String>())
}

/// Rounds `output` to the nearest half float. Mesa would truncate, and so store 65504 for any larger number.
pub fn rounding_to_halves(text: &str, output: &str) -> String {
    let kernel = replace_words(text, |word| (word == "main").then_some("glc_unrounded"));
    format!(
        "{kernel}{}void main() {{\n  glc_unrounded();\n  {output} = glc_toHalves({output});\n}}\n",
        include_str!("half.glsl")
    )
}
