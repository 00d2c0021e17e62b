//! Turns valid GLSL ES 1.00 into 3.00 with the same meaning.
//!
//! As 1.00, ANGLE would write each constant NaN and infinity as the largest float, and Mesa would keep
//! `gl_FragColor` in 16 bits.

use super::analysis::Analysis;
use super::angle::VARYING_VECTORS;
use crate::syntax::{
    Callee, Edits, Expr, ExprKind, TokenKind, integer_value, is_builtin_function, is_keyword, replace_words,
};
use crate::target::Target;

/// What `gl_FragColor` becomes.
pub const OUTPUT: &str = "glc_color[0]";
const HEADER: &str = "#version 300 es\nout highp vec4 glc_color[1];\n";
/// It keeps each name clear of the keywords and built-ins of the newer version.
const MARK: &str = "glcLifted";

/// The edits for what only the older version allows.
pub fn prepare(analysis: &Analysis, edits: &mut Edits) {
    let code = &analysis.code;
    for token in analysis.user_tokens() {
        let text = code.text(token);
        let is_integer = code.kind(token) == Some(TokenKind::Number)
            && (text.starts_with("0x") || text.starts_with("0X") || text.bytes().all(|byte| byte.is_ascii_digit()));
        if is_integer && integer_value(text).is_none() {
            edits.replace(token, "0xffffffff");
        } else if text == "invariant" {
            let stands_alone = !is_keyword(code.text(token + 1), Target::Webgl1);
            (token..token + if stands_alone { 3 } else { 1 }).for_each(|token| edits.replace(token, ""));
        }
    }
    let mut mark_overload = |name: &str, token: usize| {
        if is_builtin_function(name, Target::Webgl1) {
            edits.replace(token, format!("glc_overload_{name}"));
        }
    };
    analysis.user_functions().for_each(|function| mark_overload(&function.name, function.name_token));
    let expressions = analysis.user_expressions();
    for expr in &expressions {
        if let ExprKind::Call(name, Callee::Declared(_)) = &expr.kind {
            mark_overload(name, expr.tokens.start);
        }
    }
    for sequence in expressions.into_iter().filter(|expr| expr.kind == ExprKind::Sequence && is_constant(expr)) {
        let comma = (sequence.operands[0].tokens.end..).find(|&token| code.text(token) == ",");
        (sequence.tokens.start..comma.map_or(0, |comma| comma + 1)).for_each(|token| edits.replace(token, ""));
    }
}

/// In GLSL ES 1.00 a sequence of constants is a constant too.
fn is_constant(expr: &Expr) -> bool {
    expr.is_constant || (expr.kind == ExprKind::Sequence && expr.operands.iter().all(is_constant))
}

/// `code` has no directives.
pub fn shader(code: &str) -> String {
    let is_swizzle =
        |word: &str| ["xyzw", "rgba", "stpq"].iter().any(|set| word.chars().all(|letter| set.contains(letter)));
    let is_given = |word: &str| {
        // The last three are the fields of `gl_DepthRange`.
        matches!(word, "main" | "__LINE__" | "near" | "far" | "diff")
            || word.starts_with("gl_")
            || is_keyword(word, Target::Webgl1)
            || is_builtin_function(word, Target::Webgl1)
    };
    let lifted = replace_words(code, |word| match word {
        "varying" => Some("in".to_owned()),
        "gl_FragColor" => Some(OUTPUT.to_owned()),
        "gl_FragData" => Some("glc_color".to_owned()),
        "gl_MaxVaryingVectors" => Some(VARYING_VECTORS.to_string()),
        "texture2D" | "textureCube" => Some("texture".to_owned()),
        "texture2DProj" => Some("textureProj".to_owned()),
        _ if is_given(word) || (word.len() <= 4 && is_swizzle(word)) => None,
        _ => Some([MARK, word].concat()),
    });
    [HEADER, &lifted].concat()
}

/// Gives uniforms their own names back. ANGLE's prefix keeps them clear from here on.
pub fn unmark(translation: &str) -> String {
    let marked = [super::PREFIX, MARK].concat();
    replace_words(translation, |word| word.strip_prefix(&marked).map(|name| [super::PREFIX, name].concat()))
}
