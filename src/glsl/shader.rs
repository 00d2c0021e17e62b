//! Shader text, with a record of where each part of it came from.

use std::ops::Range;
use std::sync::Arc;

use super::catalog::Catalog;
use super::helper::Uniform;
use crate::program::Host;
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
    /// Whose text is around the code, unless it is a kernel or has none.
    pub host: Option<Arc<Host>>,
}

impl Shader {
    /// A shader that is all the user's.
    #[cfg(any(test, fuzzing))]
    pub fn plain(code: Arc<Source>) -> Self {
        let mut writer = Writer::default();
        writer.code(&code);
        writer.finish(code, Catalog::default(), Vec::new())
    }

    /// The same, ending with the user's code.
    pub fn without_epilogue(&self) -> Self {
        Self { source: Source::file(self.source.name(), &self.text()[..self.code_range.end]), ..self.clone() }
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

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Lines that were written from what stands at `span`.
    pub fn placed(&mut self, text: &str, span: Span) {
        let start = self.text.len();
        self.lines(text);
        self.declarations.push((start..self.text.len(), span));
    }

    pub fn append(&mut self, other: Self) {
        let start = self.text.len();
        self.text += &other.text;
        self.declarations
            .extend(other.declarations.into_iter().map(|(at, span)| (start + at.start..start + at.end, span)));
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
        match from {
            Some(span) => self.placed(text, span.clone()),
            None => self.lines(text),
        }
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
        Shader { source: Source::file("<shader>", text), code, code_range, declarations, catalog, uniforms, host: None }
    }
}
