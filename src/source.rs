//! Text that users wrote, and places in it.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

/// A file, or code that was put together from pieces of files.
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
    origin: Origin,
}

enum Origin {
    File,
    /// What a script evaluated to. It has the script's name, but its places are not the script's.
    Generated,
    Code {
        pieces: Vec<Piece>,
        view: View,
    },
}

/// How code is best shown to its author.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// Each line of the code is a line of a file, so the file itself is readable.
    File,
    /// The file hides the lines behind escapes.
    Decoded,
    /// It is joined from other code and files, each of which is shown in its own way.
    Parts,
}

/// The code from `start` to the next piece was written at `written`.
struct Piece {
    start: usize,
    written: Span,
    /// The `#include`s that brought it, outermost first.
    chain: Vec<Span>,
}

/// A line and a column, both counted from 1. Columns count Unicode scalar values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

impl Source {
    pub fn file(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Self::new(name.into(), text.into(), Origin::File)
    }

    pub fn generated(script: &Self, text: &str) -> Arc<Self> {
        Self::new(script.name.clone(), text.to_owned(), Origin::Generated)
    }

    pub fn is_generated(&self) -> bool {
        matches!(self.origin, Origin::Generated)
    }

    fn new(name: String, text: String, origin: Origin) -> Arc<Self> {
        Arc::new(Self { name, text: replace_lone_returns(text), line_starts: OnceLock::new(), origin })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(range.start);
        let end = self.text.ceil_char_boundary(range.end.max(start));
        Span { source: Arc::clone(self), range: start..end }
    }

    pub fn whole(self: &Arc<Self>) -> Span {
        self.span(0..self.text.len())
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.line_starts().partition_point(|&start| start <= offset);
        let column = self.text[self.line_starts()[line - 1]..offset].chars().count() + 1;
        Position { line, column }
    }

    /// The bytes of a line without its line break; the end of the text if there is no such line.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let start = self.line_starts().get(line.saturating_sub(1)).copied().unwrap_or(self.text.len());
        start..start + self.text[start..].lines().next().map_or(0, str::len)
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let after_breaks = self.text.match_indices('\n').map(|(at, _)| at + 1);
            std::iter::once(0).chain(after_breaks).collect()
        })
    }
}

/// GLSL compilers and editors end a line at a lone CR too. Swapping it for LF moves no offset.
fn replace_lone_returns(text: String) -> String {
    if !text.contains('\r') {
        return text;
    }
    text.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Builds code while recording where each part of it was written.
#[derive(Default)]
pub struct CodeBuilder {
    text: String,
    pieces: Vec<Piece>,
}

impl CodeBuilder {
    /// Appends `text`, which is what `written` says once its escapes are decoded.
    pub fn push(&mut self, text: &str, written: Span) {
        self.push_included(text, written, Vec::new());
    }

    /// Appends the text at `written`, and ends its last line.
    pub fn push_line(&mut self, written: Span) {
        let (end, is_ended) = (written.text().len(), written.text().ends_with('\n'));
        self.push(written.text(), written.clone());
        if !is_ended {
            self.push("\n", written.slice(end..end));
        }
    }

    pub fn push_included(&mut self, text: &str, written: Span, chain: Vec<Span>) {
        self.pieces.push(Piece { start: self.text.len(), written, chain });
        self.text.push_str(text);
    }

    pub fn finish(self, view: View) -> Arc<Source> {
        let name = self.pieces.first().map_or("", |piece| piece.written.source.name()).to_owned();
        Source::new(name, self.text, Origin::Code { pieces: self.pieces, view })
    }
}

/// A range of bytes in a source, always on character boundaries.
#[derive(Clone, Debug)]
pub struct Span {
    source: Arc<Source>,
    range: Range<usize>,
}

impl Span {
    /// The label of each of [`includes`](Self::includes).
    pub const INCLUDED_HERE: &str = "included here";

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range()]
    }

    pub fn start(&self) -> Position {
        self.source.position(self.range.start)
    }

    pub fn end(&self) -> Position {
        self.source.position(self.range.end)
    }

    /// The part of this span at `within`, cut to fit.
    pub fn slice(&self, within: Range<usize>) -> Span {
        let at = |offset: usize| (self.range.start + offset).min(self.range.end);
        self.source.span(at(within.start)..at(within.end))
    }

    pub fn is_in_code(&self) -> bool {
        matches!(self.source.origin, Origin::Code { .. })
    }

    /// The same place in the file that an editor opens.
    pub fn in_file(&self) -> Span {
        self.written().map_or_else(|| self.clone(), |written| written.in_file())
    }

    /// The same place before any code was joined with other code.
    pub fn in_part(&self) -> Span {
        let is_joined = matches!(self.source.origin, Origin::Code { view: View::Parts, .. });
        self.written().filter(|_| is_joined).map_or_else(|| self.clone(), |written| written.in_part())
    }

    /// The `#include`s that brought this text, innermost first.
    pub fn includes(&self) -> Vec<Span> {
        let inner = self.written().map(|written| written.includes()).unwrap_or_default();
        let own = self.piece_at(self.range.start).into_iter().flat_map(|piece| piece.chain.iter().rev().cloned());
        inner.into_iter().chain(own).collect()
    }

    fn piece_at(&self, offset: usize) -> Option<&Piece> {
        let Origin::Code { pieces, .. } = &self.source.origin else { return None };
        pieces[..pieces.partition_point(|piece| piece.start <= offset)].last()
    }

    /// The same place in the text that its own was put together from.
    fn written(&self) -> Option<Span> {
        let Origin::Code { pieces, .. } = &self.source.origin else { return None };
        let last_byte = self.range.end.saturating_sub(1).max(self.range.start);
        let (first, last) = (self.piece_at(self.range.start)?, self.piece_at(last_byte)?);
        let from = first.written.slice(self.range.start - first.start..usize::MAX / 2);
        if self.range.is_empty() {
            return Some(from.slice(0..0));
        }
        if !Arc::ptr_eq(&first.written.source, &last.written.source) {
            return Some(from);
        }
        // An escape is longer than what it stands for, so the end of a piece maps to its end.
        let ends_piece = self.range.end == self.source.text.len()
            || pieces.binary_search_by_key(&self.range.end, |piece| piece.start).is_ok();
        let to = if ends_piece { last.written.clone() } else { last.written.slice(0..self.range.end - last.start) };
        Some(from.source.span(from.range.start..to.range.end))
    }

    /// The same place in the text that is easiest to read.
    pub fn as_shown(&self) -> Span {
        let part = self.in_part();
        if matches!(part.source.origin, Origin::Code { view: View::Decoded, .. }) { part } else { part.in_file() }
    }
}

/// A value with the place where it was written.
#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_and_every_line_ending_counts() {
        let source = Source::file("a", "é\r\nb\rñ x\n");
        let at = source.text().find('x').unwrap();
        assert_eq!(source.position(at), Position { line: 3, column: 3 });
        assert_eq!(&source.text()[source.line_range(1)], "é");
    }

    #[test]
    fn code_maps_back_through_escapes() {
        let file = Source::file("a.json", r#""a\n\u00e9b""#);
        let mut code = CodeBuilder::default();
        for (text, range) in [("a", 1..2), ("\n", 2..4), ("é", 4..10), ("b", 10..11)] {
            code.push(text, file.span(range));
        }
        let code = code.finish(View::Decoded);
        assert_eq!(code.span(2..4).in_file().text(), r"\u00e9");
        assert_eq!(code.span(4..5).in_file().text(), "b");
        assert_eq!(code.span(4..5).start(), Position { line: 2, column: 2 });
    }
}
