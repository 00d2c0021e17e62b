//! Turns valid GLSL ES 1.00 into 3.00, since Mesa would keep `gl_FragColor` in 16 bits.
//!
//! That is easy once ANGLE has translated it. But in 1.00 ANGLE writes each constant NaN and infinity
//! as the largest float, so code that has one is lifted before its translation instead.

use super::analysis::Analysis;
use super::angle::{PREFIX, VARYING_VECTORS};
use crate::syntax::{
    Callee, Edits, Expr, ExprKind, Lexer, Token, TokenKind, integer_value, is_builtin_function, is_keyword,
    replace_words,
};
use crate::target::Target;

/// What `gl_FragColor` becomes.
pub const OUTPUT: &str = "glc_color[0]";
/// It keeps each name clear of the keywords and built-ins of the newer version.
const MARK: &str = "glcLifted";

pub fn may_have_lost_constants(translation: &str) -> bool {
    translation.contains(&format!("{:.1}", f32::MAX))
}

/// Lifts ANGLE's translation. No new keyword can clash, since every name has its prefix.
pub fn translation(essl_100: &str) -> String {
    let text = replace_words(essl_100, |word| match word {
        "invariant" => Some(String::new()),
        _ => newer_word(word, PREFIX).or_else(|| newer_function(word).map(str::to_owned)),
    });
    let text = text.replacen("void main(){", &format!("void main(){{\n{PREFIX}{OUTPUT} = vec4(0.0);"), 1);
    header(PREFIX) + &text
}

fn header(prefix: &str) -> String {
    format!("#version 300 es\nout highp vec4 {prefix}glc_color[1];\n")
}

fn newer_word(word: &str, prefix: &str) -> Option<String> {
    match word {
        "varying" => Some("in".to_owned()),
        "gl_FragColor" => Some([prefix, OUTPUT].concat()),
        "gl_FragData" => Some([prefix, "glc_color"].concat()),
        "gl_MaxVaryingVectors" => Some(VARYING_VECTORS.to_string()),
        _ => None,
    }
}

fn newer_function(name: &str) -> Option<&'static str> {
    match name {
        "texture2D" | "textureCube" => Some("texture"),
        "texture2DProj" => Some("textureProj"),
        _ => None,
    }
}

/// The edits that [`source`] needs, for what only the older version allows.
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
    let Some(tree) = &analysis.tree else { return };
    let mut mark_overload = |name: &str, token: usize| {
        if is_builtin_function(name, Target::Webgl1) {
            edits.replace(token, format!("glc_overload_{name}"));
        }
    };
    tree.functions.iter().for_each(|function| mark_overload(&function.name, function.name_token));
    let expressions = tree.expressions();
    for expr in &expressions {
        if let ExprKind::Call(name, Callee::Declared(_)) = &expr.kind {
            mark_overload(name, expr.tokens.start);
        }
    }
    for sequence in expressions.into_iter().filter(|expr| expr.kind == ExprKind::Sequence && is_constant(expr)) {
        let comma = code.operator_after(&sequence.operands[0].tokens);
        (sequence.tokens.start..=comma).for_each(|token| edits.replace(token, ""));
    }
}

/// In GLSL ES 1.00 a sequence of constants is a constant too.
fn is_constant(expr: &Expr) -> bool {
    let is_pure =
        !matches!(expr.kind, ExprKind::Variable(..) | ExprKind::Assign(_) | ExprKind::Call(_, Callee::Declared(_)));
    expr.is_constant || (is_pure && expr.operands.iter().all(is_constant))
}

/// Lifts code that has no directives.
pub fn source(code: &str) -> String {
    let is_swizzle =
        |word: &str| ["xyzw", "rgba", "stpq"].iter().any(|set| word.chars().all(|letter| set.contains(letter)));
    let is_given = |word: &str| {
        // The last three are the fields of `gl_DepthRange`.
        matches!(word, "main" | "near" | "far" | "diff") || word.starts_with("gl_") || is_keyword(word, Target::Webgl1)
    };
    let mut tokens = Lexer::without_comments(code).peekable();
    let mut lifted = header("");
    while let Some(Token { kind, text, .. }) = tokens.next() {
        // A variable may have the name of a built-in too.
        let is_call = tokens.peek().is_some_and(|next| next.text == "(");
        let is_kept = kind != TokenKind::Word || is_given(text) || (text.len() <= 4 && is_swizzle(text));
        lifted += &match newer_function(text) {
            Some(newer) if is_call => newer.to_owned(),
            _ if is_kept || (is_call && is_builtin_function(text, Target::Webgl1)) => {
                newer_word(text, "").unwrap_or_else(|| text.to_owned())
            }
            _ => [MARK, text].concat(),
        };
        lifted.push(' ');
    }
    lifted
}

/// Gives uniforms their own names back. ANGLE's prefix keeps them clear from here on.
pub fn unmark(translation: &str) -> String {
    let marked = [PREFIX, MARK].concat();
    replace_words(translation, |word| word.strip_prefix(&marked).map(|name| [PREFIX, name].concat()))
}
