//! Reads code and `defines`, keeping the way back to each character.

use std::sync::Arc;

use jsonc_parser::ast::Value;

use super::Loader;
use super::json::Node;
use super::names::check_identifier;
use crate::diagnostic::Code;
use crate::limits::{MAX_CODE_BYTES, MAX_NAMES};
use crate::program::Define;
use crate::source::{CodeBuilder, Source, Span, View};

/// The code of a key such as `userCode`, or of one such as `userCodeFile`.
pub fn read(node: Node<'_>, loader: &Loader) -> Option<Arc<Source>> {
    if node.key.ends_with("File") {
        from_files(node, loader)
    } else {
        inline(node).map(|code| loader.traced_to_script(code))
    }
}

/// A string or an array of lines.
pub fn inline(node: Node<'_>) -> Option<Arc<Source>> {
    let mut code = CodeBuilder::default();
    let Some(lines) = node.as_items() else {
        let text = node.value.as_string_lit().or_else(|| node.refuse("a string or an array of lines"))?;
        check_size(node, text.value.len())?;
        push_string(&mut code, &text.value, &node.span());
        return Some(code.finish(View::Decoded));
    };
    let lines = lines.map(|line| Some((line.string()?, line.span()))).collect::<Option<Vec<_>>>()?;
    check_size(node, lines.iter().map(|(text, _)| text.len() + 1).sum())?;
    code.push("", node.span().slice(0..0));
    for (text, span) in &lines {
        push_string(&mut code, text, span);
        code.push("\n", span.slice(span.text().len() - 1..span.text().len()));
    }
    let between = |a: &Span, b: &Span| &node.source.text()[a.range().end..b.range().start];
    let is_one_to_a_line = lines.is_sorted_by(|(_, a), (_, b)| between(a, b).contains('\n'))
        && !lines.iter().any(|(text, _)| text.contains(['\n', '\r']));
    Some(code.finish(if is_one_to_a_line { View::File } else { View::Decoded }))
}

/// Adds the decoded `text` of the string `literal`, one piece for each escape and each run between.
fn push_string(code: &mut CodeBuilder, mut text: &str, literal: &Span) {
    let written = literal.text();
    let mut at = 1;
    code.push("", literal.slice(at..at));
    while let Some(next) = text.chars().next() {
        let rest = written.get(at..).unwrap_or_default();
        let (decoded_length, written_length) = match rest.as_bytes() {
            // Beyond the basic plane it is a pair of escapes.
            [b'\\', b'u', ..] => (next.len_utf8(), 6 * next.len_utf16()),
            [b'\\', ..] => (next.len_utf8(), 2),
            _ => {
                let run = text.floor_char_boundary(rest.find('\\').unwrap_or(text.len())).max(next.len_utf8());
                (run, run)
            }
        };
        code.push(&text[..decoded_length], literal.slice(at..at + written_length));
        text = &text[decoded_length..];
        at += written_length;
    }
}

/// A path or several, which are joined.
fn from_files(node: Node<'_>, loader: &Loader) -> Option<Arc<Source>> {
    let read =
        |path: Node<'_>| node.faults.absorb(loader.source(&loader.path_in(path)?).map_err(|e| e.or_at(&path.span())));
    let paths = node.as_items().map_or_else(|| vec![node], Iterator::collect);
    if paths.is_empty() {
        return node.faults.report(node.error(Code::InvalidValue, format!("`{}` names no file", node.key)));
    }
    let (mut code, mut size) = (CodeBuilder::default(), 0);
    for path in paths {
        let file = read(path)?;
        size += file.text().len() + 1;
        check_size(node, size)?;
        code.push_line(file.whole());
    }
    Some(code.finish(View::File))
}

pub fn check_size(node: Node<'_>, bytes: usize) -> Option<()> {
    if bytes <= MAX_CODE_BYTES {
        return Some(());
    }
    let message = format!("the code is larger than the limit of {} MiB", MAX_CODE_BYTES >> 20);
    node.faults.report(node.error(Code::LimitExceeded, message).at(node.span().slice(0..1)))
}

pub fn defines(node: Node<'_>) -> Option<Vec<Define>> {
    let read = |(name, value): (_, Node<'_>)| {
        node.faults.absorb(check_identifier(&name))?;
        let text = match value.value {
            // As written, because `2` and `2.0` are different types.
            Value::NumberLit(_) | Value::BooleanLit(_) => value.span().text().to_owned(),
            Value::StringLit(text) => text.value.trim().to_owned(),
            _ => return value.refuse("a number, a boolean or a string of GLSL"),
        };
        if text.contains(|c: char| c == '\\' || (c.is_control() && c != '\t')) || text.contains("/*") {
            return value.refuse("one line of GLSL with no `\\` or `/*`");
        }
        Some(Define { name, value: value.spanned(text) })
    };
    Some(node.entries(MAX_NAMES)?.into_iter().filter_map(read).collect())
}
