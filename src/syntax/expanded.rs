//! Tokens after macro expansion, each of which remembers where it came from.

use std::ops::Range;

use super::builtins::is_type_word;
use super::lex::TokenKind;
use super::line::Shifts;
use crate::target::Target;

/// The tokens that a compiler's parser would see.
#[derive(Debug, Default)]
pub struct Expanded {
    /// The tokens, each followed by one space.
    text: String,
    tokens: Vec<Placed>,
    /// The `#version`, `#extension` and `#pragma` lines.
    pub(super) header: String,
    /// After `#line`, a compiler's line numbers are not the text's.
    pub line_shifts: Shifts,
}

#[derive(Debug)]
struct Placed {
    kind: TokenKind,
    text: Range<usize>,
    written: Range<usize>,
    /// The outermost macro call that produced it.
    call: Option<Range<usize>>,
}

impl Expanded {
    /// With room for what `source` gives if it has no macros.
    pub(super) fn sized_for(source: &str) -> Self {
        Self {
            text: String::with_capacity(source.len()),
            tokens: Vec::with_capacity(source.len() / 3),
            ..Self::default()
        }
    }

    /// Moves every place in the original text.
    pub(super) fn relocate(&mut self, moved: impl Fn(&Range<usize>) -> Range<usize>) {
        for Placed { written, call, .. } in &mut self.tokens {
            (*written, *call) = (moved(written), call.as_ref().map(&moved));
        }
    }

    pub(super) fn push(&mut self, kind: TokenKind, text: &str, written: Range<usize>, call: Option<Range<usize>>) {
        let start = self.text.len();
        self.text.extend([text, " "]);
        self.tokens.push(Placed { kind, text: start..start + text.len(), written, call });
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// The token at `index`, or "" past either end.
    pub fn text(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| &self.text[token.text.clone()])
    }

    pub fn kind(&self, index: usize) -> Option<TokenKind> {
        self.tokens.get(index).map(|token| token.kind)
    }

    /// The tokens in `range` with spaces between them.
    pub fn joined(&self, range: Range<usize>) -> &str {
        match &self.tokens[range] {
            [] => "",
            tokens => &self.text[tokens[0].text.start..tokens[tokens.len() - 1].text.end],
        }
    }

    pub fn header(&self) -> &str {
        &self.header
    }

    /// The same code in a form in which the line of a compiler's message names a token.
    pub fn one_token_per_line(&self) -> String {
        self.header.clone() + &self.joined(0..self.len()).replace(' ', "\n")
    }

    pub fn token_on_line(&self, line: usize) -> Option<usize> {
        Some(line.checked_sub(self.header.lines().count() + 1)?.min(self.len().checked_sub(1)?))
    }

    /// Where the token's own characters are, which may be in a macro's definition.
    pub fn written(&self, index: usize) -> Range<usize> {
        self.tokens[index].written.clone()
    }

    /// Where the token is used: the macro call, if it comes from the body of a macro.
    pub fn used(&self, index: usize) -> Range<usize> {
        let Placed { written, call, .. } = &self.tokens[index];
        // An argument stands inside its call and keeps its own place.
        call.as_ref().filter(|call| !call.contains(&written.start)).unwrap_or(written).clone()
    }

    /// The bytes of the original text that a run of tokens covers.
    pub fn extent(&self, tokens: Range<usize>) -> Range<usize> {
        tokens.map(|index| self.used(index)).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
    }

    /// The operator that follows the tokens of an operand, which may stand in parentheses.
    pub fn operator_after(&self, operand: &Range<usize>) -> usize {
        operand.end + (operand.end..).take_while(|&token| self.text(token) == ")").count()
    }

    /// How many arguments follow the word at `index`, if it is called or declared as a function.
    pub fn arity(&self, index: usize) -> Option<usize> {
        let (mut depth, mut commas) = (0, 0);
        let close = (index + 1..self.len()).find(|&at| {
            depth += bracket_step(self.text(at));
            commas += usize::from(depth == 1 && self.text(at) == ",");
            depth <= 0
        });
        let inside = self.joined(index + 2..close.filter(|&close| self.text(index + 1) == "(" && close > index + 1)?);
        Some(if matches!(inside, "" | "void") { 0 } else { commas + 1 })
    }

    /// Whether the word at `index` is being declared with a built-in type.
    pub fn declares(&self, index: usize, target: Target) -> bool {
        let mut depth = 0;
        let mut same_level = (0..index).rev().take_while(|&at| {
            depth += bracket_step(self.text(at));
            depth <= 0 && !matches!(self.text(at), ";" | "}")
        });
        let is_type =
            |at: usize| is_type_word(self.text(at), target) && self.kind(at.wrapping_add(1)) == Some(TokenKind::Word);
        is_type(index.wrapping_sub(1)) || (self.text(index.wrapping_sub(1)) == "," && same_level.any(is_type))
    }
}

pub(super) fn bracket_step(token: &str) -> isize {
    match token {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}
