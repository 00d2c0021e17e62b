//! Bounds the size of structs and uniform blocks.
//!
//! ANGLE visits every field of every element of each that is declared, before it looks at their size. It does some of
//! that even in faulty code, so this reads tokens and needs no tree.

use rustc_hash::FxHashMap;

use super::condition;
use super::expanded::{Expanded, bracket_step};
use super::lex::TokenKind;
use super::types::Numeric;
use crate::limits::{MAX_STRUCT_PARTS, PARAMETER_PARTS};

/// The token whose declaration takes the parts of all structs past their limit.
pub fn oversized_struct(code: &Expanded) -> Option<usize> {
    let mut census = Census { code, scopes: vec![Scope::default()], parentheses: 0, total: 0 };
    let mut at = 0;
    while at < code.len() {
        let next = census.read(at);
        if census.total > MAX_STRUCT_PARTS {
            return Some(at);
        }
        at = next;
    }
    None
}

#[derive(Clone, Copy)]
enum Meaning {
    Struct { parts: usize },
    Constant(i32),
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Meaning>,
    /// If the braces are those of a struct or a block, its name and its parts so far.
    body: Option<(&'a str, usize)>,
}

struct Census<'a> {
    code: &'a Expanded,
    /// Never empty.
    scopes: Vec<Scope<'a>>,
    parentheses: isize,
    total: usize,
}

impl<'a> Census<'a> {
    /// Reads what starts at the token `at`, and gives the token after it.
    fn read(&mut self, at: usize) -> usize {
        let (code, is_global) = (self.code, self.scopes.len() == 1);
        let before = |steps: usize| code.text(at.wrapping_sub(steps));
        match code.text(at) {
            bracket @ ("(" | ")") => self.parentheses += bracket_step(bracket),
            "{" => {
                let is_body = before(1) == "struct" || before(2) == "struct" || (is_global && before(1) != ")");
                self.scopes.push(Scope { body: is_body.then_some((before(1), 1)), ..Scope::default() });
            }
            "}" if !is_global => {
                if let Some((name, parts)) = self.scopes.pop().and_then(|scope| scope.body) {
                    self.bind(name, Meaning::Struct { parts });
                    // The definition alone is visited as one variable is.
                    self.total += if code.text(at + 1) == ";" { parts } else { 0 };
                    return self.variables(at + 1, parts);
                }
            }
            _ if code.kind(at) != Some(TokenKind::Word) => {}
            word if (before(1) == "const" || before(2) == "const") && Numeric::named(word).is_some() => {
                return self.constants(at + 1);
            }
            word => match self.meaning(word) {
                Some(Meaning::Struct { parts }) if is_global && self.parentheses > 0 => {
                    self.total += parts / PARAMETER_PARTS;
                }
                Some(Meaning::Struct { parts }) if before(1) != "struct" => return self.variables(at + 1, parts),
                _ if self.body().is_some() && (Numeric::named(word).is_some() || word.contains("sampler")) => {
                    return self.variables(at + 1, 1);
                }
                _ => {}
            },
        }
        at + 1
    }

    fn body(&mut self) -> Option<&mut usize> {
        self.scopes.last_mut()?.body.as_mut().map(|(_, parts)| parts)
    }

    fn meaning(&self, name: &str) -> Option<Meaning> {
        self.scopes.iter().rev().find_map(|scope| scope.names.get(name)).copied()
    }

    /// Of two definitions in one scope, ANGLE goes on with the first.
    fn bind(&mut self, name: &'a str, meaning: Meaning) {
        if let Some(scope) = self.scopes.iter_mut().rfind(|scope| scope.body.is_none()) {
            scope.names.entry(name).or_insert(meaning);
        }
    }

    /// Counts the variables or fields that follow a type with this many parts.
    fn variables(&mut self, start: usize, parts: usize) -> usize {
        let (shared_length, mut at) = self.elements(start);
        while self.code.kind(at) == Some(TokenKind::Word) && self.code.text(at + 1) != "(" {
            let (length, next) = self.elements(at + 1);
            let parts = parts.saturating_mul(shared_length).saturating_mul(length).min(MAX_STRUCT_PARTS + 1);
            match self.body() {
                Some(sum) => *sum = (*sum + parts).min(MAX_STRUCT_PARTS + 1),
                None => self.total += parts,
            }
            at = self.end_of_initializer(next);
            if self.code.text(at) != "," {
                break;
            }
            at += 1;
        }
        at
    }

    fn constants(&mut self, mut at: usize) -> usize {
        while self.code.text(at + 1) == "=" {
            let end = self.end_of_initializer(at + 1);
            self.bind(self.code.text(at), Meaning::Constant(self.value(at + 2, end)));
            at = end + usize::from(self.code.text(end) == ",");
        }
        at
    }

    /// The number of elements that any `[...]` at `at` give, and the token after them.
    fn elements(&self, mut at: usize) -> (usize, usize) {
        let mut elements = 1_usize;
        while self.code.text(at) == "[" {
            let end = self.end_of_expression(at + 1);
            let listed = (end == at + 1).then(|| self.listed_elements(end)).flatten();
            elements = elements.saturating_mul(listed.unwrap_or(self.value(at + 1, end).max(1) as usize));
            at = end + usize::from(self.code.text(end) == "]");
        }
        (elements, at)
    }

    /// How many arguments the constructor has in `S a[] = S[](...)` or `S[] a = S[](...)`, given the first `]`.
    fn listed_elements(&self, close: usize) -> Option<usize> {
        let equals = (close + 1..close + 3).find(|&at| self.code.text(at) == "=")?;
        let open = (equals..self.end_of_initializer(equals)).find(|&at| self.code.text(at) == "(")?;
        self.code.arity(open - 1).filter(|_| self.code.text(open - 1) == "]")
    }

    fn end_of_initializer(&self, at: usize) -> usize {
        if self.code.text(at) == "=" { self.end_of_expression(at + 1) } else { at }
    }

    fn end_of_expression(&self, start: usize) -> usize {
        let mut depth = 0;
        let ends = |&at: &usize| {
            let text = self.code.text(at);
            depth += bracket_step(text);
            depth < 0 || matches!(text, ";" | "{") || (depth == 0 && text == ",")
        };
        (start..self.code.len()).find(ends).unwrap_or(self.code.len().max(start))
    }

    /// The value of arithmetic, with floats rounded up. Of anything else, the largest number in it.
    fn value(&self, start: usize, end: usize) -> i32 {
        let number = |at: usize| match (self.code.text(at), self.code.kind(at)?) {
            (text, TokenKind::Number) => condition::integer(text)
                .or_else(|| Some(text.trim_end_matches(['f', 'F']).parse::<f64>().ok()?.ceil() as i32)),
            (name, TokenKind::Word) => match self.meaning(name)? {
                Meaning::Constant(value) => Some(value),
                Meaning::Struct { .. } => None,
            },
            _ => None,
        };
        let word = |at: usize| match (number(at), self.code.text(at)) {
            (Some(value), _) => Some(value.cast_unsigned().to_string()),
            (_, "int" | "uint" | "float") => Some("+".to_owned()),
            (_, text) => (self.code.kind(at) == Some(TokenKind::Symbol)).then(|| text.to_owned()),
        };
        let words: Option<Vec<_>> = (start..end).map(word).collect();
        match words.and_then(|words| condition::evaluate(words.iter().map(String::as_str))).as_deref() {
            Some(&[value]) => value,
            _ => (start..end).filter_map(number).max().unwrap_or(1),
        }
    }
}
