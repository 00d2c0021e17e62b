//! Expands macros, within the limits on growth and nesting.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::lex::TokenKind;
use crate::limits::{MAX_EXPANDED_TOKENS, MAX_NESTING};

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
    /// It named a macro inside that macro's own expansion, so it never expands.
    is_final: bool,
}

impl<'a> Token<'a> {
    pub fn new(kind: TokenKind, text: &'a str, written: Range<usize>) -> Self {
        Self { kind, text, written, call: None, is_final: false }
    }
}

struct Macro<'a> {
    parameters: Option<Vec<&'a str>>,
    body: Vec<Token<'a>>,
}

enum Pending<'a> {
    Token(Token<'a>),
    EndOfMacro,
}

#[derive(Default)]
pub struct Macros<'a> {
    defined: FxHashMap<&'a str, Rc<Macro<'a>>>,
    expanding: Vec<&'a str>,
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

    pub fn expand(&mut self, mut tokens: Vec<Token<'a>>) -> Result<Vec<Token<'a>>, Overrun> {
        self.expand_within(&mut tokens, 0, false)
    }

    /// Drains `tokens`, but for a call that has not ended: a directive may stand among its arguments.
    pub fn expand_so_far(&mut self, tokens: &mut Vec<Token<'a>>) -> Result<Vec<Token<'a>>, Overrun> {
        self.expand_within(tokens, 0, true)
    }

    fn expand_within(
        &mut self,
        tokens: &mut Vec<Token<'a>>,
        depth: usize,
        more_follow: bool,
    ) -> Result<Vec<Token<'a>>, Overrun> {
        let mut output = Vec::with_capacity(tokens.len());
        let mut stack: Vec<_> = tokens.drain(..).rev().map(Pending::Token).collect();
        while let Some(mut token) = self.next(&mut stack) {
            let Some(found) = self.defined.get(token.text).cloned() else {
                output.push(token);
                continue;
            };
            token.is_final |= self.expanding.contains(&token.text);
            if more_follow && !token.is_final && found.parameters.is_some() && is_unfinished_call(&stack) {
                self.spend(stack.len(), token.call.as_ref().unwrap_or(&token.written))?;
                tokens.extend(std::iter::successors(Some(token), |_| self.next(&mut stack)));
                break;
            }
            if token.is_final || (found.parameters.is_some() && upcoming(&stack).next() != Some("(")) {
                output.push(token);
                continue;
            }
            let (arguments, end) =
                if found.parameters.is_some() { self.arguments(&mut stack) } else { (Vec::new(), 0) };
            let call = token.call.unwrap_or(token.written.start..end.max(token.written.end));
            if depth + self.expanding.len() >= MAX_NESTING {
                return Err(Overrun::Nesting(call));
            }
            let replacement = self.substitute(&found, arguments, &call, depth)?;
            self.expanding.push(token.text);
            stack.push(Pending::EndOfMacro);
            stack.extend(replacement.into_iter().rev().map(Pending::Token));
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

    /// The arguments of a call, and the offset at which it ends.
    fn arguments(&mut self, stack: &mut Vec<Pending<'a>>) -> (Vec<Vec<Token<'a>>>, usize) {
        let (mut arguments, mut depth, mut end) = (Vec::<Vec<_>>::new(), 0, 0);
        while let Some(token) = self.next(stack) {
            end = token.written.end;
            depth += isize::from(token.text == "(") - isize::from(token.text == ")");
            match (token.text, depth, arguments.last_mut()) {
                (_, 0, _) => break,
                (_, _, None) | (",", 1, _) => arguments.push(Vec::new()),
                (_, _, Some(argument)) => argument.push(token),
            }
        }
        (arguments, end)
    }

    fn substitute(
        &mut self,
        found: &Macro<'a>,
        arguments: Vec<Vec<Token<'a>>>,
        call: &Range<usize>,
        depth: usize,
    ) -> Result<Vec<Token<'a>>, Overrun> {
        let mut expanded = Vec::new();
        for mut argument in arguments {
            self.spend(argument.len(), call)?;
            expanded.push(self.expand_within(&mut argument, depth + 1, false)?);
        }
        let mut replacement = Vec::new();
        for token in &found.body {
            let parameter = found.parameters.iter().flatten().position(|&parameter| parameter == token.text);
            let tokens = parameter.and_then(|at| expanded.get(at)).map_or(std::slice::from_ref(token), Vec::as_slice);
            self.spend(tokens.len(), call)?;
            replacement.extend(tokens.iter().map(|token| {
                // A macro called within an argument keeps its own, narrower, place.
                let inner = token.call.clone().filter(|inner| call.contains(&inner.start));
                Token { call: inner.or_else(|| Some(call.clone())), ..token.clone() }
            }));
        }
        Ok(replacement)
    }

    fn spend(&mut self, tokens: usize, call: &Range<usize>) -> Result<(), Overrun> {
        self.spent += tokens.max(1);
        if self.spent > MAX_EXPANDED_TOKENS { Err(Overrun::Growth(call.clone())) } else { Ok(()) }
    }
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
