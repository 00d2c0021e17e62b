//! Lines of JSON, and a diagnostic as one.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Serializer, Value, json};

use super::is_active;
use crate::diagnostic::Diagnostic;

/// JSON needs escapes only below U+0020, but a terminal acts on more.
struct Escaping;

impl serde_json::ser::Formatter for Escaping {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        text.chars()
            .try_for_each(|c| if is_active(c) { write!(out, "\\u{:04x}", c as u32) } else { write!(out, "{c}") })
    }
}

pub fn write_line(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut *out, Escaping))?;
    out.write_all(b"\n")
}

/// What does not apply is `null`, but for the keys that only some diagnostics have at all.
pub fn diagnostic(diagnostic: &Diagnostic) -> Value {
    let span = diagnostic.span_in_file();
    let (start, end) = (span.as_ref().map(|span| span.start()), span.as_ref().map(|span| span.end()));
    let mut value = json!({
        "severity": diagnostic.severity.to_string(),
        "code": diagnostic.code(),
        "message": diagnostic.message,
        "help": diagnostic.help,
        "target": diagnostic.target,
        "file": diagnostic.file(),
        "line": start.map(|at| at.line),
        "column": start.map(|at| at.column),
        "endLine": end.map(|at| at.line),
        "endColumn": end.map(|at| at.column),
    });
    if let Some(at) = diagnostic.code_position() {
        (value["codeLine"], value["codeColumn"]) = (at.line.into(), at.column.into());
    }
    if let Some(case) = &diagnostic.case {
        value["case"] = case.as_str().into();
    }
    let context = diagnostic.context();
    if !context.is_empty() {
        let related = context.iter().map(|(span, label)| {
            let (place, is_real) = (span.in_file(), !span.in_file().source().is_generated());
            let at = is_real.then(|| place.start());
            let (line, column) = at.map(|at| (at.line, at.column)).unzip();
            json!({"message": label, "file": place.source().name(), "line": line, "column": column})
        });
        value["related"] = related.collect();
    }
    value
}
