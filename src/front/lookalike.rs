//! Tells the programs in a folder from its other JSON files.

use std::sync::Arc;

use jsonc_parser::ast::Value;

use super::{draft, shader};
use crate::diagnostic::wording::near_miss;
use crate::diagnostic::{Code, Diagnostic};
use crate::source::Source;

fn body_keys() -> impl Iterator<Item = &'static str> {
    draft::BODY_KEYS.iter().chain(shader::BODY_KEYS).copied()
}

pub fn is_program(value: &Value<'_>) -> bool {
    value.as_object().is_some_and(|object| body_keys().any(|key| object.get(key).is_some()))
}

/// A warning for a file that is no program but seems meant as one, since its test would otherwise drop out unseen.
pub fn doubt(value: &Value<'_>, source: &Arc<Source>) -> Option<Diagnostic> {
    let passed_over = |why: &str| {
        Diagnostic::warning(Code::MissingKey, format!("this file is passed over, since {why}")).at(source.span(0..1))
    };
    if value.as_array().is_some_and(|array| array.elements.iter().any(is_program)) {
        return Some(passed_over("it is an array").with_help("give each program a file, or make them `cases` of one"));
    }
    let keys = Vec::from_iter(value.as_object()?.properties.iter().map(|property| property.name.as_str()));
    // Reports and fixtures have keys that are near `passes`.
    let meant = keys.iter().find_map(|key| near_miss(key, body_keys().filter(|&key| key != "passes")));
    let has_values = keys.iter().any(|key| ["inputs", "expected", "cases"].contains(key));
    let has_form =
        keys.iter().any(|&key| ["variableNames", "outputShape"].contains(&key) || key.starts_with("fragment"));
    let help = match meant {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if has_values && has_form => "a kernel has `userCode`, and a shader `fragmentCode`".to_owned(),
        None => return None,
    };
    Some(passed_over("it has no code").with_help(help))
}
