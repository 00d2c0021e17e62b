//! Workflow commands, which GitHub Actions shows on the lines of a pull request.

use super::{printable, printable_lines};
use crate::diagnostic::Diagnostic;

pub fn render(diagnostic: &Diagnostic) -> String {
    let mut properties = vec![format!("title=glc {}", diagnostic.code())];
    properties.extend(diagnostic.file().map(|file| format!("file={}", escape_property(&file))));
    if let Some(span) = diagnostic.span_in_file() {
        let (start, end) = (span.start(), span.end());
        properties.push(format!("line={},endLine={}", start.line, end.line));
        // GitHub takes columns only within one line.
        properties.extend((start.line == end.line).then(|| format!("col={},endColumn={}", start.column, end.column)));
    }
    let help = diagnostic.help.iter().map(|help| format!("\nhelp: {help}"));
    let text = printable_lines(&(diagnostic.message.clone() + &help.collect::<String>()));
    format!("::{} {}::{}", diagnostic.severity, properties.join(","), escape_data(&text))
}

fn escape_data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    printable(&escape_data(text)).replace(':', "%3A").replace(',', "%2C")
}
