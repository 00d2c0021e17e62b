//! Follows directives from one text into another, to find the `#include`s that no false `#if` holds.

use std::iter::Peekable;
use std::ops::Range;

use super::lex::{self, Lexer};
use super::line::Numbering;
use super::macros::{Overrun, Token};
use super::preprocess::Preprocessor;
use crate::target::Target;

pub struct Directives<'a> {
    preprocessor: Preprocessor<'a>,
    /// Counts the active tokens and directives, other than conditions. Text that adds none can be left out.
    pub effects: usize,
}

/// A place in one text.
pub struct Cursor<'a> {
    text: &'a str,
    tokens: Peekable<Box<dyn Iterator<Item = lex::Token<'a>> + 'a>>,
}

/// Each has the bytes from its `#` to the end of its last word.
pub enum Inclusion {
    Include(Range<usize>),
    PragmaOnce(Range<usize>),
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, tokens: (Box::new(Lexer::without_comments(text)) as Box<dyn Iterator<Item = _>>).peekable() }
    }
}

impl<'a> Directives<'a> {
    pub fn new(language: Target, extensions: &'a [&'a str]) -> Self {
        Self { preprocessor: Preprocessor::new("", Numbering::new("", None), language, extensions), effects: 0 }
    }

    /// Goes on to the next one that is active.
    pub fn next(&mut self, Cursor { text, tokens }: &mut Cursor<'a>) -> Result<Option<Inclusion>, Overrun> {
        self.preprocessor.source = text;
        while let Some(token) = tokens.next() {
            let is_active = self.preprocessor.is_active();
            if !(token.opens_line && token.text == "#") {
                self.effects += usize::from(is_active);
                continue;
            }
            let line = std::iter::from_fn(|| tokens.next_if(|next| !next.opens_line));
            let line: Vec<_> = line.map(|token| Token::new(token.kind, token.text, token.range())).collect();
            let up_to = |word: usize| token.start..line[word].written.end;
            match line.iter().map(|token| token.text).collect::<Vec<_>>()[..] {
                ["include", ..] if is_active => return Ok(Some(Inclusion::Include(up_to(0)))),
                ["pragma", "once"] if is_active => return Ok(Some(Inclusion::PragmaOnce(up_to(1)))),
                ["if" | "ifdef" | "ifndef" | "elif" | "else" | "endif", ..] => {}
                _ => self.effects += usize::from(is_active),
            }
            self.preprocessor.directive(&line, is_active)?;
        }
        Ok(None)
    }

    /// How many `#if`s are open.
    pub fn depth(&self) -> usize {
        self.preprocessor.depth()
    }
}
