//! Rewrites code by edits at its tokens, so that all else stays exactly as it was.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::expanded::Expanded;
use super::tree::{Expr, ExprKind};

/// Make the edits of an outer expression before those of the expressions in it.
#[derive(Clone, Default)]
pub struct Edits {
    tokens: FxHashMap<usize, Edit>,
}

#[derive(Clone, Default)]
struct Edit {
    before: String,
    instead: Option<String>,
    after: String,
}

impl Edits {
    pub fn wrap(&mut self, tokens: Range<usize>, before: &str, after: &str) {
        self.tokens.entry(tokens.start).or_default().before.push_str(before);
        self.tokens.entry(tokens.end - 1).or_default().after.insert_str(0, after);
    }

    /// As [`wrap`](Self::wrap), but around the edits that are there already.
    pub fn enclose(&mut self, tokens: Range<usize>, before: &str, after: &str) {
        self.tokens.entry(tokens.start).or_default().before.insert_str(0, before);
        self.tokens.entry(tokens.end - 1).or_default().after.push_str(after);
    }

    /// Puts text that stands on its own, such as a statement, before a token.
    pub fn insert_before(&mut self, token: usize, text: &str) {
        self.wrap(token..token + 1, text, "");
    }

    pub fn insert_after(&mut self, token: usize, text: &str) {
        self.wrap(token..token + 1, "", text);
    }

    /// Takes `tokens` out, and gives their edited text.
    pub fn cut(&mut self, code: &Expanded, tokens: Range<usize>) -> String {
        let text = self.apply(code, tokens.clone());
        self.tokens.extend(tokens.map(|token| (token, Edit { instead: Some(String::new()), ..Edit::default() })));
        text
    }

    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty()
    }

    pub fn replace(&mut self, token: usize, text: impl Into<String>) {
        self.tokens.entry(token).or_default().instead = Some(text.into());
    }

    /// Makes a call, or an operator with two operands, a call of `function` with the same operands.
    pub fn call_instead(&mut self, code: &Expanded, expr: &Expr, function: &str) {
        if matches!(expr.kind, ExprKind::Call(..)) {
            return self.replace(expr.tokens.start, function);
        }
        self.wrap(expr.tokens.clone(), &format!("{function}("), ")");
        self.replace(code.operator_after(&expr.operands[0].tokens), ",");
    }

    /// The edited text of `tokens`, with macros expanded.
    pub fn apply(&self, code: &Expanded, tokens: Range<usize>) -> String {
        let mut text = String::new();
        for index in tokens {
            let original = code.text(index);
            match self.tokens.get(&index) {
                Some(edit) => text.extend([&edit.before, edit.instead.as_deref().unwrap_or(original), &edit.after]),
                None => text.push_str(original),
            }
            text.push(if matches!(original, ";" | "{" | "}") { '\n' } else { ' ' });
        }
        text
    }
}
