//! Splits GLSL into tokens. It accepts any text.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    Number,
    /// An operator, a bracket, or any other single character.
    Symbol,
    Comment,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
    /// Only comments stand before it on its line.
    pub opens_line: bool,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
    line_is_empty: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, line_is_empty: true }
    }

    pub fn without_comments(text: &'a str) -> impl Iterator<Item = Token<'a>> {
        Self::new(text).filter(|token| token.kind != TokenKind::Comment)
    }

    fn skip_space(&mut self) {
        loop {
            self.at += match self.text.as_bytes()[self.at..] {
                [b'\\', b'\n', ..] => 2,
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'\n', ..] => {
                    self.line_is_empty = true;
                    1
                }
                [b' ' | b'\t' | b'\r' | 0x0b | 0x0c, ..] => 1,
                _ => return,
            };
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.skip_space();
        let rest = &self.text[self.at..];
        let (kind, length) = match rest.as_bytes() {
            [] => return None,
            [b'/', b'/', ..] => (TokenKind::Comment, line_comment_length(rest)),
            [b'/', b'*', ..] => (TokenKind::Comment, rest[2..].find("*/").map_or(rest.len(), |end| end + 4)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_length(rest.as_bytes())),
            [first, ..] if is_word_byte(*first) => {
                (TokenKind::Word, rest.bytes().take_while(|&byte| is_word_byte(byte)).count())
            }
            [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => (TokenKind::Symbol, 3),
            [first @ (b'+' | b'-' | b'<' | b'>' | b'&' | b'|' | b'^'), second, ..] if first == second => {
                (TokenKind::Symbol, 2)
            }
            [b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>' | b'=' | b'!' | b'&' | b'|' | b'^', b'=', ..] => {
                (TokenKind::Symbol, 2)
            }
            _ => (TokenKind::Symbol, rest.ceil_char_boundary(1)),
        };
        let token = Token { kind, text: &rest[..length], start: self.at, opens_line: self.line_is_empty };
        self.at += length;
        self.line_is_empty &= kind == TokenKind::Comment;
        Some(token)
    }
}

/// Where the line that holds `offset` ends, after its line break and any comment that runs on.
pub fn line_end(text: &str, offset: usize) -> usize {
    (offset + line_length(&text[offset..]) + 1).min(text.len())
}

/// Up to the first line break that is outside a comment.
pub fn line_length(text: &str) -> usize {
    let mut end = 0;
    for token in Lexer::new(text) {
        if text[end..token.start].contains('\n') {
            break;
        }
        end = token.range().end;
    }
    text[end..].find('\n').map_or(text.len(), |at| end + at)
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// A backslash carries a comment on to the next line.
fn line_comment_length(text: &str) -> usize {
    let is_continued = |end: usize| text[..end].trim_end_matches('\r').ends_with('\\');
    text.match_indices('\n').map(|(end, _)| end).find(|&end| !is_continued(end)).unwrap_or(text.len())
}

fn number_length(bytes: &[u8]) -> usize {
    let is_hex = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let end = bytes.iter().take_while(|&&byte| byte == b'.' || is_word_byte(byte)).count();
    let [b'e' | b'E', b'+' | b'-', exponent @ ..] = &bytes[end - 1..] else { return end };
    // After a sign ANGLE reads only digits and a suffix, so the name of a macro may follow at once.
    let digits = exponent.iter().take_while(|byte| byte.is_ascii_digit()).count();
    if is_hex { end } else { end + 1 + digits + usize::from(matches!(exponent.get(digits), Some(b'f' | b'F'))) }
}

pub fn is_identifier(text: &str) -> bool {
    text.bytes().all(is_word_byte) && text.starts_with(|first: char| !first.is_ascii_digit())
}

/// `text` with each word for which `replacement` has one replaced, and all else as it was.
pub fn replace_words<'a, S: AsRef<str>>(text: &'a str, mut replacement: impl FnMut(&'a str) -> Option<S>) -> String {
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for token in Lexer::new(text).filter(|token| token.kind == TokenKind::Word) {
        if let Some(new) = replacement(token.text) {
            result.push_str(&text[copied..token.start]);
            result.push_str(new.as_ref());
            copied = token.range().end;
        }
    }
    result + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_of_awkward_text() {
        let tokens: Vec<_> = Lexer::without_comments("a<<=1.e-3M-.5/**/0xe+é // b\\\nc\nv.x").map(|t| t.text).collect();
        assert_eq!(tokens, ["a", "<<=", "1.e-3", "M", "-", ".5", "0xe", "+", "é", "v", ".", "x"]);
    }
}
