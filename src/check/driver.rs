//! Takes a driver's compile or link log back to the user's lines.

use super::analysis::Analysis;
use super::log::{self, Entry};
use crate::diagnostic::{Code, Diagnostic, Error, Severity};
use crate::source::Span;
use crate::syntax::{Lexer, TokenKind};

/// `log` must be about the shader's own text, unless it has no line numbers.
pub fn map_log(analysis: &Analysis, log: &str, renderer: &str) -> Error {
    let (entries, others) = log::parse(log);
    let rejected = |why: &str| Diagnostic::error(Code::DriverRejected, format!("{renderer} rejects the shader{why}"));
    let errors = entries.iter().filter(|entry| entry.severity == Severity::Error);
    let mut diagnostics: Vec<_> = errors
        .map(|entry| {
            let quoted = if entry.quoted.is_empty() { String::new() } else { format!("`{}`: ", entry.quoted) };
            rejected(&format!(": {quoted}{}", entry.reason)).at(place(analysis, entry))
        })
        .collect();
    if diagnostics.is_empty() || !others.is_empty() {
        let whole = format!("its log says:\n{}", log.trim());
        let last = diagnostics.pop().unwrap_or_else(|| rejected(""));
        diagnostics.push(last.with_help(whole));
    }
    Error { diagnostics }
}

/// By column, or else by a name that the message quotes, or else the whole line.
fn place(analysis: &Analysis, entry: &Entry) -> Option<Span> {
    let shader = &analysis.shader;
    let line = analysis.line_of(entry);
    let bytes = line.clone().unwrap_or(0..shader.text().len());
    let tokens: Vec<_> = Lexer::without_comments(&shader.text()[bytes.clone()]).collect();
    let origin = |start: usize, end: usize| shader.origin(bytes.start + start..bytes.start + end);
    let quoted: Vec<_> =
        entry.reason.split(['`', '\'', '"']).skip(1).step_by(2).chain([entry.quoted.as_str()]).collect();
    let is_quoted = |text: &str| quoted.contains(&text);
    let named = tokens.iter().filter(|token| token.kind == TokenKind::Word && is_quoted(token.text));
    let at_column = entry.column.and_then(|column| tokens.iter().find(|token| token.range().end >= column));
    let token = named.chain(at_column).find_map(|token| origin(token.start, token.range().end));
    token.or_else(|| line.and(origin(tokens.first()?.start, tokens.last()?.range().end)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::glsl::Shader;
    use crate::source::Source;
    use crate::target::Target;

    fn mapped(log: &str) -> Vec<(Option<String>, Vec<String>)> {
        let shader = Shader::plain(Source::file("a.frag", "in float lost;\nvoid main() {\n  float a = 1 + b;\n}\n"));
        let error = map_log(&Analysis::new(shader, Target::Webgl2).unwrap(), log, "it");
        error.diagnostics.into_iter().map(|found| (found.span.map(|span| span.text().to_owned()), found.help)).collect()
    }

    #[test]
    fn each_drivers_errors_land_on_the_users_tokens() {
        for (log, underlined) in [
            ("0:3(13): error: could not convert", "1"),
            ("0(3) : error C1503: undefined variable \"b\"", "b"),
            ("0(3) : error C7011: implicit cast", "float a = 1 + b;"),
            ("ERROR: 0:3: 'b' : undeclared identifier", "b"),
            ("error: fragment shader input `lost' has no matching output", "lost"),
        ] {
            assert_eq!(mapped(log), [(Some(underlined.to_owned()), vec![])], "{log}");
        }
    }

    #[test]
    fn a_log_of_another_form_is_shown_whole() {
        assert_eq!(
            mapped("L0001 out of\nregisters"),
            [(None, vec!["its log says:\nL0001 out of\nregisters".to_owned()])]
        );
    }
}
