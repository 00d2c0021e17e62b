//! Missing semicolons and brackets, and characters that only look like GLSL's.

use super::Fault;
use crate::diagnostic::wording::excerpt;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::TokenKind;

pub fn advise(fault: &Fault<'_>, mut diagnostic: Diagnostic) -> Diagnostic {
    if diagnostic.code != Code::SyntaxError {
        return diagnostic;
    }
    let written = diagnostic.span.as_ref().map(|span| span.text().to_owned()).unwrap_or_default();
    if let Some(stray) = written.chars().find(|c| !c.is_ascii() || (c.is_control() && !c.is_whitespace())) {
        diagnostic.message = format!("the character U+{:04X} is not allowed outside comments", u32::from(stray));
        return diagnostic
            .with_helps(look_alike(stray).map(|plain| format!("it looks like {plain}; type that instead")));
    }
    if fault.reason.contains("found in comment") {
        diagnostic.message = "this comment is never closed".to_owned();
        return diagnostic.with_help("end it with `*/`");
    }
    if fault.reason.contains("found in conditional") {
        diagnostic.message = "this conditional is never closed".to_owned();
        return diagnostic.with_help("end it with `#endif`");
    }
    let Some(token) = fault.token.filter(|_| fault.reason == "syntax error") else { return diagnostic };
    let analysis = fault.analysis;
    if fault.quoted.is_empty() || fault.quoted != fault.near(0) {
        diagnostic.message = "the code ends too early".to_owned();
        return diagnostic.with_related(
            unclosed(fault, token + 1).and_then(|open| analysis.token_span(open)),
            "this is never closed",
        );
    }
    diagnostic.message = format!("unexpected `{}`", excerpt(fault.quoted));

    let previous = token.checked_sub(1).and_then(|previous| analysis.token_span(previous));
    let ends_value = matches!(fault.near(-1), ")" | "]" | "++" | "--")
        || matches!(analysis.code.kind(token.wrapping_sub(1)), Some(TokenKind::Word | TokenKind::Number));
    let starts_line =
        previous.as_ref().zip(diagnostic.span.as_ref()).is_some_and(|(a, b)| a.start().line < b.start().line);
    match unclosed(fault, token).filter(|&open| analysis.code.text(open) != "{") {
        Some(open) if matches!(fault.quoted, ";" | "{" | "}") => {
            diagnostic.with_related(analysis.token_span(open), "this is never closed")
        }
        // A function seems to start inside another.
        None if matches!(fault.quoted, "(" | "{")
            && unclosed(fault, analysis.code.len()).is_some_and(|open| open < token) =>
        {
            diagnostic
                .with_related(unclosed(fault, token).and_then(|open| analysis.token_span(open)), "this is never closed")
        }
        None if ends_value && (starts_line || fault.quoted == "}") => diagnostic
            .with_related(previous, "a `;` may be missing after this")
            .with_help("every statement ends with `;`"),
        _ => diagnostic,
    }
}

/// The innermost bracket that is still open before the token `end`.
fn unclosed(fault: &Fault<'_>, end: usize) -> Option<usize> {
    let mut open = Vec::new();
    for token in 0..end {
        match fault.analysis.code.text(token) {
            "(" | "[" | "{" => open.push(token),
            ")" | "]" | "}" => drop(open.pop()),
            _ => {}
        }
    }
    open.pop()
}

fn look_alike(character: char) -> Option<&'static str> {
    Some(match character {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => "`-`",
        '\u{d7}' | '\u{b7}' | '\u{2217}' => "`*`",
        '\u{2264}' => "`<=`",
        '\u{2265}' => "`>=`",
        '\u{2260}' => "`!=`",
        '\u{37e}' | '\u{ff1b}' => "`;`",
        '\u{ff0c}' => "`,`",
        '\u{200b}' | '\u{feff}' => "nothing at all",
        _ if character.is_whitespace() => "a space",
        _ => return None,
    })
}
