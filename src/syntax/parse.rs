//! Parses code with `glsl-lang`, one function or global declaration at a time.
//!
//! The grammar sees only [`terminals`], so its answer holds for any declaration of the same form.
//! Helpers, and the cases and targets of a kernel, differ mostly in names and numbers, and parsing
//! takes longer than ANGLE's whole verdict, so answers are kept.

use std::mem::{Discriminant, discriminant};
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use glsl_lang::ast::TranslationUnit;
use glsl_lang::lexer::min::LexicalError;
use glsl_lang::lexer::{HasLexerError, Token};
use glsl_lang::parse::{HasParser, LangParser, ParseContext};
use lang_util::FileId;
use lang_util::position::LexerPosition;
use rustc_hash::FxHashMap;

use super::expanded::Expanded;
use super::terminal::terminals;
use crate::target::Target;

/// The trees of this many tokens take about 20 MB.
const MOST_KEPT_TOKENS: usize = 1 << 17;

pub struct Declaration {
    /// The index of its first token. The offsets in `syntax` count tokens from there.
    pub start: usize,
    pub syntax: Arc<TranslationUnit>,
}

/// Fails with the tokens of the first that does not parse.
pub fn declarations(code: &Expanded, target: Target) -> Result<Vec<Declaration>, Range<usize>> {
    let terminals = terminals(code, target);
    let (mut declarations, mut start) = (Vec::new(), 0);
    while start < terminals.len() {
        let rest = &terminals[start..];
        let form = &rest[..declaration_length(rest)];
        declarations.push(Declaration { start, syntax: remembered(form).ok_or(start..start + form.len())? });
        start += form.len();
    }
    Ok(declarations)
}

/// A declaration ends with its semicolon, and a function with its body.
fn declaration_length(terminals: &[Token]) -> usize {
    let (mut depth, mut is_function) = (0, false);
    let last = terminals.iter().enumerate().position(|(at, terminal)| {
        match terminal {
            Token::LeftBrace => {
                is_function |= depth == 0 && terminals[..at].ends_with(&[Token::RightParen]);
                depth += 1;
            }
            Token::RightBrace => depth -= 1,
            _ => {}
        }
        depth == 0 && (is_function || matches!(terminal, Token::Semicolon))
    });
    last.map_or(terminals.len(), |last| last + 1)
}

#[derive(Default)]
struct Memory {
    by_form: FxHashMap<Vec<Discriminant<Token>>, Arc<TranslationUnit>>,
    tokens: usize,
}

fn remembered(form: &[Token]) -> Option<Arc<TranslationUnit>> {
    static MEMORY: LazyLock<Mutex<Memory>> = LazyLock::new(Mutex::default);
    let memory = || MEMORY.lock().unwrap_or_else(PoisonError::into_inner);
    let key: Vec<_> = form.iter().map(discriminant).collect();
    if let Some(known) = memory().by_form.get(&key) {
        return Some(Arc::clone(known));
    }
    let syntax = Arc::new(parse(form)?);
    let mut memory = memory();
    if memory.tokens + form.len() > MOST_KEPT_TOKENS {
        *memory = Memory::default();
    }
    memory.tokens += form.len();
    memory.by_form.insert(key, Arc::clone(&syntax));
    Some(syntax)
}

fn parse(form: &[Token]) -> Option<TranslationUnit> {
    let parser = <<TranslationUnit as HasParser>::Parser as LangParser>::new();
    LangParser::parse(&parser, ParseContext::new(), &mut Feed(form.iter().enumerate())).ok()
}

/// Terminals as the parser takes them, each one wide.
struct Feed<'a>(std::iter::Enumerate<std::slice::Iter<'a, Token>>);

impl HasLexerError for Feed<'_> {
    type Error = LexicalError;
}

impl Iterator for Feed<'_> {
    type Item = Result<(LexerPosition, Token, LexerPosition), LexicalError>;

    fn next(&mut self) -> Option<Self::Item> {
        let place = |index: usize| LexerPosition::new_raw(FileId::default(), index);
        self.0.next().map(|(index, terminal)| Ok((place(index), terminal.clone(), place(index + 1))))
    }
}
