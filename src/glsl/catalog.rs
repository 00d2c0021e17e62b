//! The helpers that a kernel could use. A shader gets only those that its code leads to.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::helper::{Helper, Overload};
use crate::syntax::{Lexer, TokenKind};

/// Each helper stands after those that it needs.
#[derive(Clone, Debug, Default)]
pub struct Catalog(Vec<Cow<'static, Helper>>);

impl Catalog {
    pub(super) fn add(&mut self, helpers: impl IntoIterator<Item = Helper>) {
        self.0.extend(helpers.into_iter().map(Cow::Owned));
    }

    pub(super) fn add_fixed(&mut self, helpers: impl IntoIterator<Item = &'static Helper>) {
        self.0.extend(helpers.into_iter().map(Cow::Borrowed));
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Helper> + Clone {
        self.0.iter().map(Cow::as_ref)
    }

    /// The signatures of the helpers that kernels know by `name`.
    pub fn signatures(&self, name: &str) -> Vec<String> {
        self.iter().filter(|helper| helper.public_name() == Some(name)).filter_map(Helper::signature).collect()
    }

    /// The helpers that `names` lead to, in order, less the `dead` ones.
    pub(super) fn needed<'a>(&'a self, mut names: FxHashSet<&'a str>, dead: &[Overload]) -> Vec<&'a Helper> {
        let is_dead = |helper: &Helper| {
            dead.iter().any(|overload| overload.0 == helper.name && helper.overload().as_ref() == Some(overload))
        };
        let mut kept = Vec::new();
        for helper in self.iter().rev() {
            if names.contains(helper.name.as_str()) && !is_dead(helper) {
                let words = Lexer::new(&helper.text).filter(|token| token.kind == TokenKind::Word);
                names.extend(words.map(|token| token.text));
                kept.push(helper);
            }
        }
        kept.reverse();
        kept
    }
}
