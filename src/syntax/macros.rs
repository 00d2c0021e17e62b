//! Expands macros, within the limits on growth and nesting.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::lex::TokenKind;
use crate::limits::{BYTES_PER_TOKEN, MAX_EXPANDED_TOKENS, MAX_NESTING};

/// A limit that the code went past, and where.
#[derive(Debug, PartialEq)]
pub enum Overrun {
    Growth(Range<usize>),
    Nesting(Range<usize>),
}

#[derive(Clone)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub written: Range<usize>,
    pub call: Option<Range<usize>>,
    /// The offset whose line a compiler gives it. For a macro's body, that is the end of the call.
    pub line_offset: usize,
    /// It named a macro inside that macro's own expansion, so it never expands.
    is_final: bool,
}

impl<'a> Token<'a> {
    pub fn new(kind: TokenKind, text: &'a str, written: Range<usize>) -> Self {
        // ANGLE looks past a word before it takes the line, which matters where a backslash joins two.
        let line_offset = if kind == TokenKind::Word { written.end } else { written.start };
        Self { kind, text, line_offset, written, call: None, is_final: false }
    }
}

/// How many tokens this one counts as, so that the limit on tokens bounds their bytes too.
pub fn weight(token: &str) -> usize {
    token.len().div_ceil(BYTES_PER_TOKEN)
}

struct Macro<'a> {
    parameters: Option<Vec<&'a str>>,
    body: Vec<Token<'a>>,
}

enum Pending<'a> {
    Token(Token<'a>),
    EndOfMacro,
}

/// One use of a macro.
struct Call<'a> {
    arguments: Vec<Vec<Token<'a>>>,
    place: Range<usize>,
    line_offset: usize,
    /// How many macros ended among the arguments.
    ended: usize,
}

#[derive(Default)]
pub struct Macros<'a> {
    defined: FxHashMap<&'a str, Rc<Macro<'a>>>,
    expanding: Vec<&'a str>,
    /// A call that a directive has interrupted, last token first.
    interrupted: Vec<Pending<'a>>,
    /// The tokens that have been handled so far.
    spent: usize,
}

impl<'a> Macros<'a> {
    /// `rest` is all that follows the name.
    pub fn define(&mut self, name: &'a str, has_parameters: bool, rest: &[Token<'a>]) {
        let close = rest.iter().position(|token| token.text == ")").filter(|_| has_parameters);
        let parameters = close.map(|close| rest[..close].iter().skip(1).step_by(2).map(|token| token.text).collect());
        let body = rest[close.map_or(0, |close| close + 1)..].to_vec();
        self.defined.insert(name, Rc::new(Macro { parameters, body }));
    }

    pub fn remove(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn contains(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    /// Expands tokens that stand on their own, as those of a directive do.
    pub fn expand(&mut self, tokens: Vec<Token<'a>>) -> Result<Vec<Token<'a>>, Overrun> {
        self.expand_within(stacked(tokens).collect(), 0, false)
    }

    /// Expands the code up to a directive or the end. A call that has not ended waits if `more_follow`.
    pub fn expand_code(&mut self, tokens: Vec<Token<'a>>, more_follow: bool) -> Result<Vec<Token<'a>>, Overrun> {
        let stack = stacked(tokens).chain(std::mem::take(&mut self.interrupted)).collect();
        self.expand_within(stack, 0, more_follow)
    }

    pub fn is_interrupted(&self) -> bool {
        !self.interrupted.is_empty()
    }

    fn expand_within(
        &mut self,
        mut stack: Vec<Pending<'a>>,
        depth: usize,
        more_follow: bool,
    ) -> Result<Vec<Token<'a>>, Overrun> {
        let mut output = Vec::with_capacity(stack.len());
        while let Some(mut token) = self.next(&mut stack) {
            let Some(found) = self.defined.get(token.text).cloned() else {
                output.push(token);
                continue;
            };
            token.is_final |= self.expanding.contains(&token.text);
            if more_follow && !token.is_final && found.parameters.is_some() && is_unfinished_call(&stack) {
                self.spend(stack.len(), token.call.as_ref().unwrap_or(&token.written))?;
                stack.push(Pending::Token(token));
                self.interrupted = stack;
                break;
            }
            if token.is_final || (found.parameters.is_some() && upcoming(&stack).next() != Some("(")) {
                output.push(token);
                continue;
            }
            let call = self.call(&token, found.parameters.is_some(), &mut stack);
            if depth + self.expanding.len() >= MAX_NESTING {
                return Err(Overrun::Nesting(call.place));
            }
            let ended = call.ended;
            let replacement = self.substitute(&found, call, depth)?;
            // ANGLE lets those macros expand again only now that the arguments are expanded.
            self.expanding.truncate(self.expanding.len() - ended);
            self.expanding.push(token.text);
            stack.push(Pending::EndOfMacro);
            stack.extend(stacked(replacement));
        }
        Ok(output)
    }

    fn next(&mut self, stack: &mut Vec<Pending<'a>>) -> Option<Token<'a>> {
        loop {
            match stack.pop()? {
                Pending::Token(token) => return Some(token),
                Pending::EndOfMacro => self.expanding.pop(),
            };
        }
    }

    /// Takes the call that starts with `name` off the stack.
    fn call(&mut self, name: &Token<'a>, has_arguments: bool, stack: &mut Vec<Pending<'a>>) -> Call<'a> {
        let (mut arguments, mut ended, mut end, mut line_offset) = (Vec::new(), 0, name.written.end, name.line_offset);
        let mut depth = 0;
        if has_arguments && self.next(stack).is_some() {
            arguments.push(Vec::new());
            depth = 1;
        }
        while depth > 0
            && let Some(pending) = stack.pop()
        {
            let Pending::Token(token) = pending else {
                ended += 1;
                continue;
            };
            (end, line_offset) = (token.written.end.max(name.written.end), token.line_offset);
            depth += isize::from(token.text == "(") - isize::from(token.text == ")");
            match (token.text, depth, arguments.last_mut()) {
                (",", 1, _) => arguments.push(Vec::new()),
                (_, 1.., Some(argument)) => argument.push(token),
                _ => {}
            }
        }
        Call { arguments, place: name.call.clone().unwrap_or(name.written.start..end), line_offset, ended }
    }

    fn substitute(&mut self, found: &Macro<'a>, call: Call<'a>, depth: usize) -> Result<Vec<Token<'a>>, Overrun> {
        let (place, mut expanded) = (&call.place, Vec::new());
        for argument in call.arguments {
            self.spend(weight_of(&argument), place)?;
            expanded.push(self.expand_within(stacked(argument).collect(), depth + 1, false)?);
        }
        let mut replacement = Vec::new();
        for token in &found.body {
            let parameter = found.parameters.iter().flatten().position(|&parameter| parameter == token.text);
            let argument = parameter.and_then(|at| expanded.get(at));
            let tokens = argument.map_or(std::slice::from_ref(token), Vec::as_slice);
            self.spend(weight_of(tokens), place)?;
            replacement.extend(tokens.iter().map(|token| {
                // A macro called within an argument keeps its own, narrower, place.
                let inner = token.call.clone().filter(|inner| place.contains(&inner.start));
                // `__LINE__` got its value when the argument was expanded.
                let is_settled = argument.is_some() && token.text == "__LINE__";
                let line_offset = if is_settled { token.line_offset } else { call.line_offset };
                Token { call: inner.or_else(|| Some(place.clone())), line_offset, ..token.clone() }
            }));
        }
        Ok(replacement)
    }

    fn spend(&mut self, tokens: usize, call: &Range<usize>) -> Result<(), Overrun> {
        self.spent += tokens.max(1);
        if self.spent > MAX_EXPANDED_TOKENS { Err(Overrun::Growth(call.clone())) } else { Ok(()) }
    }
}

fn weight_of(tokens: &[Token<'_>]) -> usize {
    tokens.iter().map(|token| weight(token.text)).sum()
}

fn stacked(tokens: Vec<Token<'_>>) -> impl Iterator<Item = Pending<'_>> {
    tokens.into_iter().rev().map(Pending::Token)
}

fn upcoming<'a>(stack: &[Pending<'a>]) -> impl Iterator<Item = &'a str> {
    stack.iter().rev().filter_map(|pending| match pending {
        Pending::Token(token) => Some(token.text),
        Pending::EndOfMacro => None,
    })
}

/// Whether the tokens after a macro's name run out before they close its arguments, or show that it has none.
fn is_unfinished_call(stack: &[Pending<'_>]) -> bool {
    let mut depth = 0;
    upcoming(stack).all(|text| {
        depth += isize::from(text == "(") - isize::from(text == ")");
        depth > 0
    })
}
