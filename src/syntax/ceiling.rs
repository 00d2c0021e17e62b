//! Bounds the growth of macros whichever branches and definitions count.
//!
//! After a faulty directive ANGLE goes on in its own way, and may expand what glc has skipped.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::macros::{Overrun, Token, weight};
use crate::limits::{MAX_EXPANDED_TOKENS, MAX_NESTING};

#[derive(Default)]
pub struct Ceiling<'a> {
    definitions: FxHashMap<&'a str, Vec<Vec<&'a str>>>,
    uses: Vec<(&'a str, Range<usize>)>,
    /// The weight of the longest token, which any parameter may stand for.
    heaviest: usize,
}

impl<'a> Ceiling<'a> {
    /// `line` is what follows the `#`.
    pub fn see_directive(&mut self, line: &[Token<'a>]) {
        match line {
            [directive, name, rest @ ..] if directive.text == "define" => {
                self.heaviest = rest.iter().map(|token| weight(token.text)).fold(self.heaviest, usize::max);
                self.definitions.entry(name.text).or_default().push(rest.iter().map(|token| token.text).collect());
            }
            [directive, rest @ ..] if matches!(directive.text, "if" | "elif" | "line") => {
                rest.iter().for_each(|token| self.see(token));
            }
            _ => {}
        }
    }

    pub fn see(&mut self, token: &Token<'a>) {
        self.heaviest = self.heaviest.max(weight(token.text));
        if self.definitions.contains_key(token.text) {
            self.uses.push((token.text, token.written.clone()));
        }
    }

    pub fn check(&self) -> Result<(), Overrun> {
        let (mut sizes, mut total) = (FxHashMap::default(), 0);
        for (name, place) in &self.uses {
            total += self.largest_size(name, &mut sizes, 0).ok_or_else(|| Overrun::Nesting(place.clone()))?;
            if total > MAX_EXPANDED_TOKENS {
                return Err(Overrun::Growth(place.clone()));
            }
        }
        Ok(())
    }

    /// The most tokens that `name` can add, up to just past the limit. `None` if it nests too deeply.
    fn largest_size(&self, name: &'a str, sizes: &mut FxHashMap<&'a str, usize>, depth: usize) -> Option<usize> {
        let Some(bodies) = self.definitions.get(name) else { return Some(0) };
        if let Some(&known) = sizes.get(name) {
            return Some(known);
        }
        if depth >= MAX_NESTING {
            return None;
        }
        // A macro does not expand inside itself.
        sizes.insert(name, 0);
        let mut largest = 0;
        for body in bodies {
            let inner: Option<usize> = body.iter().map(|word| self.largest_size(word, sizes, depth + 1)).sum();
            let parameters: FxHashSet<_> = match &body[..] {
                ["(", rest @ ..] => rest.iter().take_while(|&&word| word != ")").step_by(2).collect(),
                _ => FxHashSet::default(),
            };
            let own = body.iter().map(|word| if parameters.contains(word) { self.heaviest } else { weight(word) });
            largest = largest.max(own.sum::<usize>() + inner?).min(MAX_EXPANDED_TOKENS + 1);
        }
        sizes.insert(name, largest);
        Some(largest)
    }
}
