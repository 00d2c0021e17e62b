//! SARIF 2.1.0, for code scanning services.

use std::collections::BTreeSet;

use std::path::Path;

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
    // GitHub refuses a whole log for one result that has no location.
    let (placed, unplaced): (Vec<_>, Vec<_>) = diagnostics.iter().partition(|diagnostic| diagnostic.file().is_some());
    let mut log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "glc", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules)}},
            "columnKind": "unicodeCodePoints",
            "results": Value::from_iter(placed.into_iter().map(result)),
        }],
    });
    if !unplaced.is_empty() {
        log["runs"][0]["invocations"] = json!([{
            "executionSuccessful": !unplaced.iter().any(|diagnostic| diagnostic.is_error()),
            "toolExecutionNotifications": Value::from_iter(unplaced.into_iter().map(notification)),
        }]);
    }
    log
}

fn notification(diagnostic: &Diagnostic) -> Value {
    let (rule, level) = (diagnostic.code(), diagnostic.severity.to_string());
    json!({"associatedRule": {"id": rule}, "level": level, "message": message(diagnostic)})
}

fn message(diagnostic: &Diagnostic) -> Value {
    let help = diagnostic.help.iter().map(|help| format!("\nhelp: {help}"));
    json!({"text": diagnostic.message.clone() + &help.collect::<String>()})
}

fn result(diagnostic: &Diagnostic) -> Value {
    let related = diagnostic
        .context()
        .into_iter()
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
        "message": message(diagnostic),
        "locations": Value::from_iter(location),
        "relatedLocations": Value::from_iter(related),
    })
}

fn place(file: &str, span: Option<Span>) -> Value {
    let (scheme, path) = match file.split_once(":/").filter(|_| Path::new(file).is_absolute() && cfg!(windows)) {
        Some((drive, rest)) => (format!("file:///{drive}:/"), rest),
        None => (if file.starts_with('/') { "file://" } else { "" }.to_owned(), file),
    };
    // GitHub wants a line even for what concerns a whole file.
    let region = span.map_or(json!({"startLine": 1}), |span| {
        let (start, end) = (span.start(), span.end());
        json!({"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column})
    });
    let uri = format!("{scheme}{}", utf8_percent_encode(path, ESCAPED_IN_PATHS));
    json!({"artifactLocation": {"uri": uri}, "region": region})
}
