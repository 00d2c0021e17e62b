//! A module's results go into a JSON file beside it, with a line for each test.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Snapshot;
use super::edit::bytes_of;
use crate::diagnostic::wording::join;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::export::escape_file_name;
use crate::front::{self, json};
use crate::io;

pub fn record(module: &Path, snapshots: &[Snapshot]) -> Result<()> {
    let path = front::results_path(module);
    let _lock = io::lock_folder(
        &std::path::absolute(&path).map_err(|error| io::cannot("write", &path, error))?.with_file_name(""),
    )?;
    let mut entries = BTreeMap::new();
    if path.exists() {
        let source = io::read_source(&path)?;
        for old in json::parse(&source)?.as_object().iter().flat_map(|object| &object.properties) {
            entries.insert(old.name.as_str().to_owned(), source.text()[bytes_of(&old.value)].to_owned());
        }
    }

    let (mut files, mut titles) = (Vec::new(), BTreeSet::new());
    for snapshot @ Snapshot { title, result, .. } in snapshots {
        if !titles.insert(title) {
            let fault = Diagnostic::error(Code::Usage, format!("several tests are called `{title}`"));
            return Err(fault.in_file(io::name_of(module)).with_help("give each program a `name` of its own").into());
        }
        let content = if snapshot.is_inline() {
            format!("\"data\": {}", snapshot.data())
        } else {
            let file =
                module.with_added_extension(format!("{}.expected.{}", escape_file_name(title), snapshot.extension()));
            let name = serde_json::Value::from(file.file_name().unwrap_or_default().to_string_lossy());
            files.push((file, snapshot));
            format!("\"file\": {name}")
        };
        entries.insert(
            title.clone(),
            format!("{{\"shape\": {}, \"dtype\": \"{}\", {content}}}", result.dims(), result.dtype()),
        );
    }
    let lines =
        entries.iter().map(|(title, tensor)| format!("  {}: {tensor}", serde_json::Value::from(title.as_str())));
    let text = format!("{{\n{}\n}}\n", join(lines, ",\n"));
    io::uninterrupted(|| {
        files.iter().try_for_each(|(path, snapshot)| snapshot.save(path))?;
        io::write_bytes(&path, text.as_bytes())
    })
}

/// Refuses a result that the next test would not be held to.
pub fn check(job: &super::Job<'_>) -> Result<()> {
    let (title, results) = (job.case.title(), io::name_of(&front::results_path(job.path)));
    match job.case.expected.as_ref().filter(|expected| expected.span.source().name() != results) {
        Some(expected) => {
            let message =
                format!("`{title}` differs from what its module expects, and `--bless` cannot change a module");
            let help = format!("correct it there, or remove it so that the result can go into `{results}`");
            Err(Diagnostic::error(Code::Usage, message).at(expected.span.clone()).with_help(help).into())
        }
        None => Ok(()),
    }
}
