//! Integer arithmetic, for `#if`, `#line` and constants.

use std::iter::Peekable;

use crate::limits::MAX_NESTING;

const LOOSEST_FIRST: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// The values of preprocessor expressions that follow each other, if all are well formed. Macros must be expanded.
pub fn evaluate<'a>(tokens: impl Iterator<Item = &'a str>) -> Option<Vec<i32>> {
    let mut tokens = tokens.peekable();
    std::iter::from_fn(|| tokens.peek().is_some().then(|| binary(&mut tokens, 0, 0))).collect()
}

fn binary<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, loosest: usize, depth: usize) -> Option<i32> {
    let level_of = |operator: &str| LOOSEST_FIRST.iter().position(|level| level.contains(&operator));
    let mut left = unary(tokens, depth)?;
    while let Some(level) = tokens.peek().and_then(|next| level_of(next)).filter(|&level| level >= loosest) {
        let operator = tokens.next()?;
        // What has no value can only be valid on the side of `&&` or `||` that is not evaluated.
        let right = binary(tokens, level + 1, depth)?;
        left = match operator {
            // ANGLE's preprocessor shifts zeros in, unlike GLSL itself.
            ">>" => left.cast_unsigned().checked_shr(right.cast_unsigned()).map(u32::cast_signed),
            _ => apply(operator, left, right),
        }
        .unwrap_or(0);
    }
    Some(left)
}

fn unary<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, depth: usize) -> Option<i32> {
    let depth = Some(depth + 1).filter(|&depth| depth <= MAX_NESTING)?;
    match tokens.next()? {
        "(" => binary(tokens, 0, depth).filter(|_| tokens.next() == Some(")")),
        "+" => unary(tokens, depth),
        "-" => unary(tokens, depth).map(i32::wrapping_neg),
        "~" => unary(tokens, depth).map(|value| !value),
        "!" => unary(tokens, depth).map(|value| (value == 0).into()),
        word if word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') => Some(0),
        number => integer(number),
    }
}

pub fn integer(literal: &str) -> Option<i32> {
    let digits = literal.trim_end_matches(['u', 'U']);
    let value = match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => u32::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    value.ok().map(u32::cast_signed)
}

pub fn apply(operator: &str, a: i32, b: i32) -> Option<i32> {
    Some(match operator {
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        "%" => a.checked_rem(b)?,
        "<<" => a.checked_shl(b.try_into().ok()?)?,
        ">>" => a.checked_shr(b.try_into().ok()?)?,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<" => (a < b).into(),
        ">" => (a > b).into(),
        "<=" => (a <= b).into(),
        ">=" => (a >= b).into(),
        "&&" => (a != 0 && b != 0).into(),
        "||" => (a != 0 || b != 0).into(),
        _ => return None,
    })
}
