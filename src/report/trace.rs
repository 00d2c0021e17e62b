//! A trace, as a table or as JSON.

use serde::Serialize;

use super::table;
use crate::diagnostic::wording::{count, excerpt, join};
use crate::run::{Event, EventKind, Trace};
use crate::syntax::Scalar;
use crate::tensor::{Number, bracketed};

pub fn text(trace: &Trace) -> String {
    let row = |event: &Event| {
        let line = event.span.as_ref().map(|span| span.as_shown());
        let number = line.as_ref().map_or(String::new(), |span| span.start().line.to_string());
        let code = line
            .map(|span| span.source().text()[span.source().line_range(span.start().line)].trim().replace('\t', " "));
        vec![number, what(event), excerpt(code.unwrap_or_default().trim_end_matches("\",").trim_matches(['"', ' ']))]
    };
    let is_decoded = trace.events.iter().flat_map(|event| &event.span).any(|span| span.as_shown().is_in_code());
    let heading = [if is_decoded { "userCode line" } else { "line" }, "event", "code"].map(str::to_owned).to_vec();
    let rows: Vec<_> = std::iter::once(heading).chain(trace.events.iter().map(row)).collect();
    let more = trace.total.saturating_sub(trace.events.len());
    let end = if more > 0 { format!("... and {more} more; `--trace-limit` lists them\n") } else { String::new() };
    format!("output {}: {}\n{}{end}", bracketed(&trace.coords), count(trace.total, "event"), table::render(&rows))
}

fn what(event: &Event) -> String {
    let word = |number: &Number| match number {
        Number::Int(value) if event.ty.scalar() == Some(Scalar::Bool) => (*value != 0).to_string(),
        other => other.to_string(),
    };
    let value = match event.values.as_slice() {
        [] => format!("{}(...)", event.ty),
        [only] if event.ty.components() == 1 => word(only),
        all => format!("{}({})", event.ty, join(all.iter().map(word), ", ")),
    };
    match (event.kind, &event.coords) {
        (EventKind::Read, Some(coords)) => format!("read {}{} -> {value}", event.name, bracketed(coords)),
        (EventKind::Read, None) => format!("read {} at the output -> {value}", event.name),
        (EventKind::Return, _) => format!("{} returns {value}", event.name),
        _ if event.name == "setOutput" => format!("setOutput({value})"),
        _ => format!("{} = {value}", event.name),
    }
}

#[derive(Serialize)]
pub struct TraceJson<'a> {
    trace: &'a [usize],
    total: usize,
    events: Vec<EventJson<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EventJson<'a> {
    kind: EventKind,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    coords: Option<&'a [Number]>,
    r#type: String,
    value: &'a [Number],
    file: Option<String>,
    line: Option<usize>,
    code_line: Option<usize>,
}

pub fn json(trace: &Trace) -> TraceJson<'_> {
    let events = trace.events.iter().map(|event| {
        let in_file = event.span.as_ref().map(|span| span.in_file());
        EventJson {
            kind: event.kind,
            name: &event.name,
            coords: event.coords.as_deref(),
            r#type: event.ty.to_string(),
            value: &event.values,
            file: in_file.as_ref().map(|span| span.source().name().to_owned()),
            line: in_file.filter(|span| !span.source().is_generated()).map(|span| span.start().line),
            code_line: event.span.as_ref().map(|span| span.in_part().start().line),
        }
    });
    TraceJson { trace: &trace.coords, total: trace.total, events: events.collect() }
}
