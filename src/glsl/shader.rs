//! Shader text, with a record of where each part of it came from.

use std::ops::Range;
use std::sync::Arc;

use super::catalog::Catalog;
use super::helper::Uniform;
use crate::source::{Source, Span};

#[derive(Clone, Debug)]
pub struct Shader {
    pub source: Arc<Source>,
    /// The user's code, which stands unchanged at `code_range`.
    pub code: Arc<Source>,
    pub code_range: Range<usize>,
    /// Lines that were written from a name or value in the program file.
    declarations: Vec<(Range<usize>, Span)>,
    pub catalog: Catalog,
    /// The uniforms of the prelude that it does use.
    pub uniforms: Vec<Uniform>,
}

impl Shader {
    /// A shader that is all the user's.
    pub fn plain(code: Arc<Source>) -> Self {
        let mut writer = Writer::default();
        writer.code(&code);
        writer.finish(code, Catalog::default(), Vec::new())
    }

    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// Where the user wrote the text at `range`. `None` if glc wrote it.
    pub fn origin(&self, range: Range<usize>) -> Option<Span> {
        let Range { start, end } = self.code_range;
        let is_last = self.text()[end..].trim().is_empty();
        if range.start >= start && (range.start < end || is_last) {
            // What a compiler finds at the end of its input belongs to the last line that has code.
            let last = self.code.text().trim_end().len();
            return Some(self.code.span((range.start - start).min(last)..(range.end - start).min(last)));
        }
        self.declarations.iter().find(|(line, _)| line.contains(&range.start)).map(|(_, span)| span.clone())
    }

    /// The inverse of [`origin`](Self::origin).
    pub fn offset_of(&self, span: &Span) -> Option<usize> {
        if Arc::ptr_eq(span.source(), &self.code) {
            return Some(self.code_range.start + span.range().start);
        }
        let is_same = |other: &Span| Arc::ptr_eq(other.source(), span.source()) && other.range() == span.range();
        self.declarations.iter().find(|(_, other)| is_same(other)).map(|(line, _)| line.start)
    }
}

#[derive(Default)]
pub(super) struct Writer {
    text: String,
    code_range: Range<usize>,
    declarations: Vec<(Range<usize>, Span)>,
}

impl Writer {
    pub fn lines(&mut self, text: &str) {
        self.text.push_str(text);
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
    }

    /// Leaves one blank line.
    pub fn gap(&mut self) {
        if !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Sets a text of several lines apart, and lets single lines stand together.
    pub fn item(&mut self, text: &str, from: Option<&Span>) {
        let is_block = text.contains('\n');
        if is_block {
            self.gap();
        }
        let start = self.text.len();
        self.lines(text);
        self.declarations.extend(from.map(|span| (start..self.text.len(), span.clone())));
        if is_block {
            self.gap();
        }
    }

    pub fn code(&mut self, code: &Source) {
        self.code_range = self.text.len()..self.text.len() + code.text().len();
        self.lines(code.text());
    }

    pub fn finish(self, code: Arc<Source>, catalog: Catalog, uniforms: Vec<Uniform>) -> Shader {
        let Self { text, code_range, declarations } = self;
        Shader { source: Source::file("<shader>", text), code, code_range, declarations, catalog, uniforms }
    }
}
