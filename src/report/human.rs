//! Diagnostics as rustc shows them. The text is styled; the stream strips that where it must.

use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::{printable, printable_lines};
use crate::diagnostic::{Diagnostic, Severity};
use crate::source::Span;
use crate::target::Target;

pub fn render(diagnostic: &Diagnostic) -> String {
    let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(printable(&diagnostic.message)).id(diagnostic.code());
    let primary = diagnostic.span.as_ref().map(Span::as_shown);
    let mut elements: Vec<Element<'_>> = Vec::new();

    // Decoded code has lines of its own, so the place for an editor to jump to comes before them.
    let in_file = diagnostic.file().map(|file| match diagnostic.position() {
        Some(at) => format!("{}:{}:{}", printable(&file), at.line, at.column),
        None => printable(&file).into_owned(),
    });
    let is_named = diagnostic.file().is_some_and(|file| diagnostic.message.contains(&format!("`{file}`")));
    elements.extend(in_file.clone().filter(|_| primary.is_none() && !is_named).map(|file| Origin::path(file).into()));
    let lead = |position: usize| {
        in_file.as_ref().filter(|_| position == 0).map_or(String::new(), |place| format!("{place}, "))
    };

    let mut marks: Vec<_> =
        primary.map(|span| (AnnotationKind::Primary, span, diagnostic.label.as_deref())).into_iter().collect();
    marks.extend(
        diagnostic.context().into_iter().map(|(span, label)| (AnnotationKind::Context, span.as_shown(), Some(label))),
    );
    for (position, (_, first, _)) in marks.iter().enumerate() {
        let source = first.source();
        let is_here = |span: &Span| Arc::ptr_eq(span.source(), source);
        if marks[..position].iter().any(|(_, span, _)| is_here(span)) {
            continue;
        }
        let annotations = marks.iter().filter(|(_, span, _)| is_here(span)).map(|(kind, span, label)| {
            // Underlining a long value whole would print all of it.
            let first_line = span.slice(0..span.text().lines().next().map_or(0, str::len));
            kind.span(first_line.range()).label(label.map(|label| printable(label).into_owned()))
        });
        let path = match (first.is_in_code(), source.is_generated()) {
            (true, _) => format!("{}in userCode", lead(position)),
            (_, true) => format!("{}in its export as JSON", lead(position)),
            _ => printable(source.name()).into_owned(),
        };
        elements.push(Snippet::source(source.text()).path(path).annotations(annotations).into());
    }

    elements.extend(diagnostic.help.iter().map(|help| Level::HELP.message(printable_lines(help)).into()));
    elements.extend(circumstances(diagnostic).map(|note| Level::NOTE.message(note).into()));
    Renderer::styled().render(&[Group::with_title(title).elements(elements)])
}

/// The case and the target, where they are not the plain ones.
fn circumstances(diagnostic: &Diagnostic) -> Option<String> {
    let case = diagnostic.case.as_ref().map(|case| format!("in `{}`", printable(case)));
    let target = diagnostic.target.filter(|&target| target != Target::default()).map(|target| format!("for {target}"));
    Some(case.into_iter().chain(target).collect::<Vec<_>>().join(", ")).filter(|note| !note.is_empty())
}
