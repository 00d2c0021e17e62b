//! `glc test --bless`: writes results into program files, and changes nothing else in them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

use super::batch::Job;
use crate::diagnostic::wording::join;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::export::escape_file_name;
use crate::front::{self, CONTENT_KEYS, json};
use crate::io::{self, npy};
use crate::source::Span;
use crate::{Dtype, Tensor};

/// Larger results go into a `.npy` file beside the program.
const MOST_INLINE: usize = 256;

pub struct Snapshot {
    pub path: PathBuf,
    case: Option<String>,
    object: Span,
    result: Tensor,
}

type Edit = (Range<usize>, String);

impl Snapshot {
    pub fn new(job: &Job<'_>, result: Tensor) -> Self {
        // NumPy's bool has no room for the other bytes that a `bool` result can be.
        let result = if result.dtype() == Dtype::Bool {
            Tensor::new(result.dims().clone(), Dtype::Int32, result.values())
        } else {
            result
        };
        Self { path: job.path.to_owned(), case: job.case.name.clone(), object: job.case.object.clone(), result }
    }

    /// The `data` or `file` property. The file is written here.
    fn content(&self) -> Result<String> {
        let Self { path, case, result, .. } = self;
        if result.dims().elements() <= MOST_INLINE {
            let numbers = (0..result.dims().elements())
                .map(|index| serde_json::to_string(&result.number(index)).unwrap_or_default());
            return Ok(format!("\"data\": [{}]", join(numbers, ", ")));
        }
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let case = case.as_ref().map(|case| format!(".{}", escape_file_name(case))).unwrap_or_default();
        let name = format!("{stem}{case}.expected.npy");
        io::write_atomically(&path.with_file_name(&name), |file| npy::write(result, file))?;
        Ok(format!("\"file\": {}", serde_json::Value::from(name)))
    }

    fn edits(&self, holder: &Object<'_>, text: &str) -> Result<Vec<Edit>> {
        let content = self.content()?;
        let Some(present) = holder.get("expected") else {
            return Ok(append(holder, &format!("\"expected\": {{{content}}}"), text));
        };
        let Value::Object(expected) = &present.value else {
            return Ok(vec![(bytes_of(&present.value), format!("{{{content}}}"))]);
        };
        let mut edits = match CONTENT_KEYS.iter().find_map(|key| expected.get(key)) {
            Some(old) => vec![(bytes_of(old), content)],
            None => append(expected, &content, text),
        };
        edits.extend(expected.get("shape").map(|old| (bytes_of(&old.value), self.result.dims().to_string())));
        edits.extend(expected.get("dtype").map(|old| (bytes_of(&old.value), format!("\"{}\"", self.result.dtype()))));
        Ok(edits)
    }
}

pub fn check_path(path: &Path) -> Result<()> {
    if path != Path::new(io::STDIN) && !front::is_module(path) {
        return Ok(());
    }
    Err(Diagnostic::error(Code::Usage, format!("`--bless` can write only to JSON files, not to `{}`", path.display()))
        .into())
}

/// Records results that all belong to one file.
pub fn record(snapshots: &[Snapshot]) -> Result<()> {
    let Some(Snapshot { path, object, .. }) = snapshots.first() else { return Ok(()) };
    let source = object.source();
    if io::read_source(path)?.text() != source.text() {
        return Err(io::cannot("write", path, "it changed while its tests ran"));
    }
    let root = json::parse(source)?;
    let mut edits = Vec::new();
    for snapshot in snapshots {
        let holder = object_at(&root, &snapshot.object.range())
            .ok_or_else(|| io::cannot("write", path, "a case is not in it"))?;
        edits.extend(snapshot.edits(holder, source.text())?);
    }
    edits.sort_by_key(|(range, _)| range.start);
    let mut text = source.text().to_owned();
    edits.into_iter().rev().for_each(|(range, new)| text.replace_range(range, &new));

    let had_mark = std::fs::read(path).is_ok_and(|bytes| encoding_rs::Encoding::for_bom(&bytes).is_some());
    io::write_bytes(path, [if had_mark { "\u{feff}" } else { "" }, &text].concat().as_bytes())
}

fn bytes_of(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn object_at<'a>(value: &'a Value<'a>, bytes: &Range<usize>) -> Option<&'a Object<'a>> {
    match value {
        _ if !bytes_of(value).contains(&bytes.start) => None,
        Value::Object(object) if bytes_of(object) == *bytes => Some(object),
        Value::Object(object) => object.properties.iter().find_map(|property| object_at(&property.value, bytes)),
        Value::Array(array) => array.elements.iter().find_map(|element| object_at(element, bytes)),
        _ => None,
    }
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
