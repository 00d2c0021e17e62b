//! SARIF 2.1.0, for code scanning services.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::diagnostic::Diagnostic;
use crate::source::Span;

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn log(diagnostics: &[Diagnostic]) -> Value {
    let codes: BTreeSet<_> = diagnostics.iter().map(|diagnostic| diagnostic.code).collect();
    let rules = codes.into_iter().map(|code| {
        let text = code.explanation();
        let summary = text.split("\n\n").next().unwrap_or(text).replace('\n', " ");
        json!({"id": code.name(), "shortDescription": {"text": summary}, "help": {"text": text, "markdown": text}})
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "glc", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules)}},
            "columnKind": "unicodeCodePoints",
            "results": Value::from_iter(diagnostics.iter().map(result)),
        }],
    })
}

fn result(diagnostic: &Diagnostic) -> Value {
    let help = diagnostic.help.iter().map(|help| format!("\nhelp: {help}"));
    let related = diagnostic
        .related
        .iter()
        .map(|(span, label)| (span.in_file(), label))
        .filter(|(span, _)| !span.source().is_generated());
    let related = related.enumerate().map(|(id, (span, label))| {
        let location = place(span.source().name(), Some(span.clone()));
        json!({"id": id, "message": {"text": label}, "physicalLocation": location})
    });
    let location = diagnostic.file().map(|file| json!({"physicalLocation": place(&file, diagnostic.span_in_file())}));
    json!({
        "ruleId": diagnostic.code(),
        "level": diagnostic.severity.to_string(),
        "message": {"text": diagnostic.message.clone() + &help.collect::<String>()},
        "locations": Value::from_iter(location),
        "relatedLocations": Value::from_iter(related),
    })
}

fn place(file: &str, span: Option<Span>) -> Value {
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    let mut place =
        json!({"artifactLocation": {"uri": format!("{scheme}{}", utf8_percent_encode(file, ESCAPED_IN_PATHS))}});
    if let Some((start, end)) = span.map(|span| (span.start(), span.end())) {
        place["region"] =
            json!({"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column});
    }
    place
}
