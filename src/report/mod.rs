//! Renders diagnostics and results as text. Nothing here reads or writes a file.

pub mod github;
pub mod human;
pub mod json;
pub mod junit;
pub mod listing;
pub mod sarif;
pub mod table;
pub mod tensor;
pub mod trace;

use std::borrow::Cow;

/// Whether a terminal would act on it, or XML refuse it.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Text that is already laid out and styled, with U+FFFD for each other active character. No column moves.
pub fn defused(text: &str) -> String {
    text.replace(|c| is_active(c) && !matches!(c, '\n' | '\r' | '\t' | '\u{1b}'), "\u{fffd}")
}

/// `text` with every active character written as an escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// As [`printable`], for text that is meant to have several lines.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}
