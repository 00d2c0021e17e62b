//! The one type that every stage uses to say what is wrong. Only `report` renders it.

mod code;
pub mod wording;

use std::fmt;

pub use code::Code;

use crate::source::{Position, Span};
use crate::target::Target;

/// Whether a diagnostic stops the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// The work went on.
    Warning,
    /// The work stopped.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// An error or a warning, with its place in the user's own files.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub(crate) severity: Severity,
    pub(crate) code: Code,
    pub(crate) message: String,
    pub(crate) span: Option<Span>,
    /// Words beside the underlined span.
    pub(crate) label: Option<String>,
    /// Other places that explain it.
    pub(crate) related: Vec<(Span, String)>,
    pub(crate) help: Vec<String>,
    pub(crate) target: Option<Target>,
    /// The file to name when there is no span.
    pub(crate) file: Option<String>,
    /// The case that it arose in.
    pub(crate) case: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(severity: Severity, code: Code, message: impl Into<String>) -> Self {
        Self {
            severity,
            code,
            message: message.into(),
            span: None,
            label: None,
            related: Vec::new(),
            help: Vec::new(),
            target: None,
            file: None,
            case: None,
        }
    }

    pub(crate) fn error(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub(crate) fn warning(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    pub(crate) fn at(mut self, span: impl Into<Option<Span>>) -> Self {
        self.span = span.into();
        self
    }

    pub(crate) fn in_file(mut self, file: impl Into<String>) -> Self {
        self.file.get_or_insert_with(|| file.into());
        self
    }

    pub(crate) fn with_label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    pub(crate) fn with_related(mut self, span: impl Into<Option<Span>>, label: impl Into<String>) -> Self {
        self.related.extend(span.into().map(|span| (span, label.into())));
        self
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        self.with_helps([help.into()])
    }

    pub(crate) fn with_helps(mut self, helps: impl IntoIterator<Item = String>) -> Self {
        self.help.extend(helps);
        self
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The other places that explain it, and then the includes that lead to its own.
    pub(crate) fn context(&self) -> Vec<(Span, &str)> {
        let includes = self.span.iter().flat_map(Span::includes).map(|directive| (directive, Span::INCLUDED_HERE));
        self.related.iter().map(|(span, label)| (span.clone(), label.as_str())).chain(includes).collect()
    }

    pub(crate) fn span_in_file(&self) -> Option<Span> {
        self.span.as_ref().map(Span::in_file).filter(|span| !span.source().is_generated())
    }

    /// Whether it is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// Its kebab-case name, which `glc explain` takes.
    pub fn code(&self) -> &'static str {
        self.code.name()
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// How to put it right.
    pub fn help(&self) -> &[String] {
        &self.help
    }

    /// The file that it is about.
    pub fn file(&self) -> Option<String> {
        self.span.as_ref().map(|span| span.in_file().source().name().to_owned()).or_else(|| self.file.clone())
    }

    /// Its place in [`file`](Self::file).
    pub fn position(&self) -> Option<Position> {
        self.span_in_file().map(|span| span.start())
    }

    /// Its place in the decoded `userCode`, if it lies there.
    pub fn code_position(&self) -> Option<Position> {
        self.span.as_ref().map(Span::in_part).filter(Span::is_in_code).map(|span| span.start())
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file(), self.position()) {
            (Some(file), Some(Position { line, column })) => write!(f, "{file}:{line}:{column}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            _ => {}
        }
        write!(f, "{}[{}]: {}", self.severity, self.code, self.message)
    }
}

/// Why a stage gave no result: at least one error, and any warnings found on the way.
#[derive(Clone, Debug)]
pub struct Error {
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// The result of a stage.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The errors and warnings, in the order in which they were found.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Fails if any of `diagnostics` is an error, and otherwise hands the warnings back.
    pub(crate) fn unless_only_warnings(diagnostics: Vec<Diagnostic>) -> Result<Vec<Diagnostic>> {
        if diagnostics.iter().any(Diagnostic::is_error) { Err(Self { diagnostics }) } else { Ok(diagnostics) }
    }

    pub(crate) fn map(self, change: impl FnMut(Diagnostic) -> Diagnostic) -> Self {
        Self { diagnostics: self.diagnostics.into_iter().map(change).collect() }
    }

    /// Gives `span` to the diagnostics that have no place of their own.
    pub(crate) fn or_at(self, span: &Span) -> Self {
        self.map(|diagnostic| if diagnostic.span.is_some() { diagnostic } else { diagnostic.at(span.clone()) })
    }

    pub(crate) fn has(&self, code: Code) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.is_error() && diagnostic.code == code)
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic] }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&wording::join(&self.diagnostics, "\n"))
    }
}

impl std::error::Error for Error {}
