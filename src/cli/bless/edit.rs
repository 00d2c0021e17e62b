//! Edits to JSON text that leave its comments and layout alone.
//!
//! `jsonc-parser`'s `cst` will not do: adding a property spreads a one-line object over many, and drops blank lines.

use std::ops::Range;

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

use crate::diagnostic::wording::join;
use crate::front::{CONTENT_KEYS, TENSOR_KEYS};

pub type Edit = (Range<usize>, String);

/// The keys of a tensor with their JSON. The one that has its values comes first.
pub type Properties = Vec<(&'static str, String)>;

pub fn apply(mut edits: Vec<Edit>, text: &str) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let mut text = text.to_owned();
    edits.into_iter().rev().for_each(|(range, new)| text.replace_range(range, &new));
    text
}

pub fn bytes_of(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// `null` stands for an absent key.
pub fn given<'a>(object: &'a Object<'a>, key: &str) -> Option<&'a ObjectProp<'a>> {
    object.get(key).filter(|property| property.value.as_null_keyword().is_none())
}

/// Gives `holder` an `expected` with the `needed` properties, and its old tolerances. Those that are `optional` are
/// written only over old ones.
pub fn set_expected(holder: &Object<'_>, needed: &Properties, optional: &Properties, text: &str) -> Vec<Edit> {
    let write = |(key, json): &(&str, String)| format!("\"{key}\": {json}");
    let whole = format!("{{{}}}", join(needed.iter().map(write), ", "));
    let Some(present) = holder.get("expected") else { return append(holder, &format!("\"expected\": {whole}"), text) };
    let Value::Object(expected) = &present.value else { return vec![(bytes_of(&present.value), whole)] };

    let (mut edits, mut added) = (Vec::new(), Vec::new());
    let content = &needed[0];
    match CONTENT_KEYS.iter().find_map(|key| given(expected, key)) {
        Some(old) => {
            edits.push((bytes_of(old), write(content)));
            // A `null` of the new key would now be a repeat, so it takes the old one.
            let twin = expected.get(content.0).filter(|twin| twin.start() != old.start());
            edits.extend(twin.map(|twin| (bytes_of(&twin.name), text[bytes_of(&old.name)].to_owned())));
        }
        None => match expected.get(content.0) {
            Some(null) => edits.push((bytes_of(null), write(content))),
            None => added.push(write(content)),
        },
    }
    for key in TENSOR_KEYS {
        let is_it = |property: &&(&str, String)| property.0 == *key;
        match (expected.get(key), needed.iter().find(is_it)) {
            (Some(old), new) => {
                edits.extend(new.or(optional.iter().find(is_it)).map(|(_, json)| (bytes_of(&old.value), json.clone())));
            }
            (None, new) => added.extend(new.map(write)),
        }
    }
    if !added.is_empty() {
        edits.extend(append(expected, &added.join(", "), text));
    }
    edits
}

pub fn set(holder: &Object<'_>, key: &str, json: &str, text: &str) -> Vec<Edit> {
    holder.get(key).map_or_else(
        || append(holder, &format!("\"{key}\": {json}"), text),
        |old| vec![(bytes_of(&old.value), json.to_owned())],
    )
}

/// Adds a last property in the manner of those before it, after any comment on them.
fn append(object: &Object<'_>, property: &str, text: &str) -> Vec<Edit> {
    let close = object.end() - 1;
    let at = text[..close].trim_end().len();
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let indent_at = |offset: usize| {
        let line = &text[text[..offset].rfind('\n').map_or(0, |end| end + 1)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    };
    let has_lines = text[at..close].contains('\n');
    let Some(last) = object.properties.last() else {
        let lead = if has_lines { format!("{newline}{}  ", indent_at(close)) } else { String::new() };
        return vec![(at..at, format!("{lead}{property}"))];
    };
    let mut rest = Scanner::new(&text[last.end()..close], &ScannerOptions::default());
    let has_comma = std::iter::from_fn(|| rest.scan().ok().flatten()).any(|token| token == Token::Comma);
    let lead = if has_lines { format!("{newline}{}", indent_at(last.start())) } else { " ".to_owned() };
    let (before, after) = if has_comma { ("", ",") } else { (",", "") };
    vec![(last.end()..last.end(), before.to_owned()), (at..at, format!("{lead}{property}{after}"))]
}
