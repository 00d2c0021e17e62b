//! A whole shader with line numbers, and each message beside its line.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::printable;
use crate::diagnostic::Diagnostic;
use crate::glsl::Shader;

/// Longer lines do not push the messages further right.
const WIDEST_ALIGNED: usize = 80;

pub fn render(shader: &Shader, diagnostics: &[Diagnostic]) -> String {
    let line_of = |diagnostic: &Diagnostic| {
        let mut related = diagnostic.related.iter().map(|(span, _)| span);
        let generated =
            related.find(|span| std::sync::Arc::ptr_eq(span.source(), &shader.source)).map(|span| span.range().start);
        let offset = diagnostic.span.as_ref().and_then(|span| shader.offset_of(span)).or(generated)?;
        Some(shader.source.position(offset).line)
    };
    let placed: Vec<_> = diagnostics.iter().filter_map(|diagnostic| Some((line_of(diagnostic)?, diagnostic))).collect();
    let lines: Vec<_> = shader.text().lines().map(|line| printable(&line.replace('\t', "    ")).into_owned()).collect();
    let digits = lines.len().to_string().len();
    let width = placed.iter().filter_map(|(line, _)| lines.get(line - 1)).map(|line| line.chars().count()).max();
    let width = width.unwrap_or(0).min(WIDEST_ALIGNED);

    let mut listing = String::new();
    for (number, line) in (1..).zip(&lines) {
        let here: Vec<_> =
            placed.iter().filter(|(line, _)| *line == number).map(|(_, diagnostic)| diagnostic).collect();
        let _ = if here.is_empty() {
            let dim = Style::new().dimmed();
            writeln!(listing, "  {dim}{number:>digits$} |{dim:#}{}{line}", if line.is_empty() { "" } else { " " })
        } else {
            let color = if here.iter().any(|diagnostic| diagnostic.is_error()) {
                AnsiColor::BrightRed
            } else {
                AnsiColor::Yellow
            };
            let style = color.on_default().bold();
            let messages: Vec<_> = here
                .iter()
                .map(|each| format!("{}[{}]: {}", each.severity, each.code, printable(&each.message)))
                .collect();
            writeln!(listing, "{style}> {number:>digits$} | {line:width$}  <-- {}{style:#}", messages.join("; "))
        };
    }
    listing
}
