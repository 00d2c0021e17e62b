//! Errors in a host's part of a shader. Most are the fault of the code that it wraps.

use super::analysis::Analysis;
use super::hints::plain_message;
use super::locate::Finding;
use crate::diagnostic::wording::near_miss;
use crate::diagnostic::{Code, Diagnostic};
use crate::program::Host;

pub fn blame(analysis: &Analysis, host: &Host, Finding { entry, range, .. }: &Finding<'_>) -> Diagnostic {
    let (shader, name) = (&analysis.shader, &host.name);
    let place = range.clone().map(|range| shader.source.span(range));
    let message = plain_message(&entry.quoted, &entry.reason);
    if range.as_ref().is_some_and(|range| range.start < shader.code_range.start) {
        return Diagnostic::error(
            Code::InvalidGlsl,
            format!("the prelude of the host `{name}` does not compile: {message}"),
        )
        .with_related(place, "in the prelude")
        .with_help("a define may have changed one of its words, or the code may have another `#version`");
    }
    let wanted = if entry.reason.contains("already has a body") { "main" } else { &entry.quoted };
    let routines = || analysis.user_routines();
    let own = routines().find(|routine| routine.name == wanted);
    let meant = own.or_else(|| routines().find(|routine| near_miss(&routine.name, [wanted]).is_some()));
    let token = meant.map(|routine| routine.name_token).or(analysis.user_tokens().next());
    let (code, message) = match own {
        Some(_) if wanted == "main" => (Code::Redefinition, format!("the host `{name}` has a `main` of its own")),
        None if host.entry.as_deref() == Some(wanted) => {
            (Code::UndefinedFunction, format!("there is no `{wanted}` function for the host `{name}` to call"))
        }
        Some(_) => (Code::NoMatchingOverload, format!("`{wanted}` does not take what the host `{name}` gives it")),
        None => (Code::InvalidGlsl, format!("the host `{name}` cannot use this code: {message}")),
    };
    let entry = host.entry.as_ref().and_then(|entry| routines().find(|routine| routine.name == *entry));
    let token = entry.filter(|_| meant.is_none()).map(|routine| routine.name_token).or(token);
    let example = host.starter.as_ref().zip(host.entry.as_ref()).and_then(|(starter, entry)| {
        let line = starter.text().lines().find(|line| line.contains(&format!(" {entry}(")))?;
        Some(format!("it calls `{}`", line.trim_end_matches(['{', ' '])))
    });
    Diagnostic::error(code, message)
        .at(token.and_then(|token| analysis.token_span(token)).unwrap_or(shader.code.span(0..0)))
        .with_related(place, "the host's code")
        .with_helps(example)
}
