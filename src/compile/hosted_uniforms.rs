//! The values that a shader's uniforms get from its host, or from a comment beside them.

use crate::check::Analysis;
use crate::glsl::Assembly;
use crate::program::{Drawing, Moment, Quantity};
use crate::syntax::{Lexer, TokenKind};
use crate::tree::Variable;

/// One for each component. All but those that change between draws are numbers.
pub fn quantities(
    analysis: &Analysis,
    assembly: &Assembly,
    drawing: &Drawing,
    uniform: &Variable,
) -> Option<Vec<Quantity>> {
    let commented = || Some(from_comment(analysis, uniform)?.into_iter().map(Quantity::Number).collect());
    let given = drawing.host.value_of(&uniform.name).map(<[_]>::to_vec);
    let given = given.or_else(|| drawing.host.has_comment_defaults.then(commented).flatten())?;
    let size_of = |sampler: Option<&str>| {
        let Some(name) = sampler else { return drawing.size };
        let position = assembly.kernel.variables.iter().position(|variable| *variable.name == name);
        position.map_or([0, 0], |position| [assembly.inputs[position].width(), assembly.inputs[position].height()])
    };
    let settled = given.iter().map(|quantity| match quantity.changing_name() {
        Some(_) => quantity.clone(),
        None => Quantity::Number(quantity.value(&drawing.clock, Moment::default(), &size_of)),
    });
    let components = uniform.ty.components();
    (given.len() == 1 || given.len() == components).then(|| settled.cycle().take(components).collect())
}

/// The numbers of a comment that starts with `=`, straight after the name or at the end of the declaration's line.
fn from_comment(analysis: &Analysis, uniform: &Variable) -> Option<Vec<f64>> {
    let after = &analysis.shader.text()[analysis.code.used(uniform.tokens.start).end..];
    let mut tokens = Lexer::new(after).enumerate().peekable();
    let own = tokens.peek().map(|(_, token)| *token).filter(|token| token.kind == TokenKind::Comment);
    let shared = tokens.find(|(_, token)| token.text == ";").and_then(|_| tokens.next()).map(|(_, token)| token);
    let comments = own.into_iter().chain(shared.filter(|token| token.kind == TokenKind::Comment && !token.opens_line));
    let value = comments.filter_map(|comment| comment.text.get(2..)?.trim_start().strip_prefix('=')).next()?;

    let (mut numbers, mut sign, mut depth) = (Vec::new(), 1.0, 0);
    let mut is_at_value = true;
    let mut tokens = Lexer::without_comments(value.trim_end_matches("*/"));
    while let Some(token) = tokens.next() {
        match (token.text, token.kind) {
            ("(", _) => depth += 1,
            (")", _) => depth -= 1,
            ("-", _) if is_at_value => sign = -sign,
            ("true" | "false", _) => numbers.push(f64::from(token.text == "true")),
            (digits, TokenKind::Number) if is_at_value => {
                numbers.push(std::mem::replace(&mut sign, 1.0) * digits.parse::<f64>().ok()?)
            }
            (word, _) if word == "," || word.contains("vec") => {}
            _ => return None,
        }
        is_at_value = matches!(token.text, "(" | "," | "-");
        if depth == 0 && !numbers.is_empty() {
            // Prose may follow, but a formula is not worked out.
            return tokens.next().is_none_or(|next| !["+", "-", "*", "/"].contains(&next.text)).then_some(numbers);
        }
    }
    None
}
