//! Indented JSON in which whatever fits on a line stays on one.

use serde_json::{Value, json};

use crate::diagnostic::wording::join;

const WIDEST: usize = 150;

pub fn pretty(value: &Value) -> String {
    let line = flat(value);
    let ([open, close], parts) = match value {
        Value::Array(items) if line.len() > WIDEST && !items.iter().all(Value::is_number) => {
            (['[', ']'], parts_of(value, pretty))
        }
        Value::Object(_) if line.len() > WIDEST => (['{', '}'], parts_of(value, pretty)),
        _ => return line,
    };
    format!("{open}\n  {}\n{close}", parts.join(",\n").replace('\n', "\n  "))
}

fn flat(value: &Value) -> String {
    match value {
        Value::Array(_) => format!("[{}]", join(parts_of(value, flat), ", ")),
        Value::Object(_) => format!("{{{}}}", join(parts_of(value, flat), ", ")),
        _ => value.to_string(),
    }
}

fn parts_of(value: &Value, write: fn(&Value) -> String) -> Vec<String> {
    let items = value.as_array().into_iter().flatten().map(write);
    let entries = value.as_object().into_iter().flatten();
    items.chain(entries.map(|(key, value)| format!("{}: {}", json!(key), write(value)))).collect()
}
