//! Programs that a JavaScript module exports.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::{Loader, draft};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::io;
use crate::program::Program;
use crate::source::{Source, Span};

const EVALUATOR: &str = include_str!("../../js/embedded/evaluate.js");
const SERIALIZER: &str = include_str!("../../js/src/serialize.js");
const TIME_LIMIT: Duration = Duration::from_secs(60);

pub fn is_module(path: &Path) -> bool {
    matches!(io::extension(path).as_str(), "js" | "mjs" | "cjs")
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Report {
    Exported { is_array: bool, programs: Vec<String>, files: Vec<PathBuf> },
    Threw { error: String, stack: String, files: Vec<PathBuf> },
}

pub fn load(path: &Path, script: Arc<Source>, loader: &Loader) -> Vec<Result<Program>> {
    let failed = |message: String| Diagnostic::error(Code::ModuleFailed, message).in_file(script.name());
    let (is_array, programs) = match evaluate(path) {
        Ok(Report::Exported { programs, .. }) if programs.is_empty() => {
            return vec![Err(failed("the module exports an empty array".into()).into())];
        }
        Ok(Report::Exported { is_array, programs, files }) => {
            files.iter().for_each(|file| loader.note(file));
            (is_array, programs)
        }
        Ok(Report::Threw { error, stack, files }) => {
            files.iter().for_each(|file| loader.note(file));
            return vec![Err(failed(format!("the module failed: {error}"))
                .at(place_in_stack(&stack, path, &script))
                .into())];
        }
        Err(error) => return vec![Err(error.map(|fault| fault.in_file(script.name())))],
    };
    loader.script.replace(Some(Arc::clone(&script)));
    let variants = programs.iter().enumerate().map(|(index, json)| {
        let suffix = if is_array { format!("-{index}") } else { String::new() };
        let stem = format!("{}{suffix}", draft::stem(path));
        let source = Source::generated(&script, json);
        let name_variant = |mut fault: Diagnostic| {
            fault.case = is_array.then(|| stem.clone());
            fault
        };
        let mut program =
            loader.program(&path.with_file_name(format!("{stem}.json")), &source).map_err(|e| e.map(name_variant))?;
        // A class keeps fields of its own, so a key that resembles none of glc's is no slip.
        program.warnings.retain(|warning| warning.code != Code::UnknownKey);
        program.base.iter_mut().chain(&mut program.named_cases).for_each(|case| case.is_variant = is_array);
        Ok(program)
    });
    let variants = variants.collect();
    loader.script.take();
    variants
}

fn evaluate(path: &Path) -> Result<Report> {
    let cannot_run = |error: std::io::Error| -> Error {
        let help = "JavaScript modules need Node.js 20 or newer as `node` on the PATH, or named by `GLC_NODE`";
        Diagnostic::error(Code::Io, format!("cannot run Node.js: {error}")).with_help(help).into()
    };
    let script = EVALUATOR.replace("import {programText} from '../src/serialize.js';", SERIALIZER);
    let report = tempfile::NamedTempFile::new().map_err(cannot_run)?;
    let mut printed = tempfile::tempfile().map_err(cannot_run)?;
    let mut node = Command::new(std::env::var_os("GLC_NODE").unwrap_or_else(|| "node".into()))
        .args(["--input-type=module", "--eval", &script, "--"])
        .args([&std::path::absolute(path).map_err(cannot_run)?, report.path()])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(printed.try_clone().map_err(cannot_run)?)
        .spawn()
        .map_err(cannot_run)?;
    let deadline = Instant::now() + TIME_LIMIT;
    while node.try_wait().map_err(cannot_run)?.is_none() {
        if Instant::now() > deadline {
            node.kill().and_then(|()| node.wait()).map_err(cannot_run)?;
            let message = format!("the module was still running after {} s", TIME_LIMIT.as_secs());
            return Err(Diagnostic::error(Code::Timeout, message).into());
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    serde_json::from_slice(&std::fs::read(report.path()).map_err(cannot_run)?).map_err(|_| {
        let mut last_words = String::new();
        let _ = printed.rewind().and_then(|()| printed.take(2000).read_to_string(&mut last_words));
        let help = Some(last_words.trim().to_owned()).filter(|words| !words.is_empty());
        Diagnostic::error(Code::ModuleFailed, "Node.js ended before the module gave its export").with_helps(help).into()
    })
}

/// The first `file:line:column` of a stack trace that lies in the script.
fn place_in_stack(stack: &str, path: &Path, script: &Arc<Source>) -> Option<Span> {
    let (_, after) = stack.split_once(&format!("{}:", path.file_name()?.to_str()?))?;
    let mut numbers = after.split(|c: char| !c.is_ascii_digit()).map(str::parse::<usize>);
    let line = script.span(script.line_range(numbers.next()?.ok()?));
    let column = numbers.next().and_then(Result::ok).unwrap_or(1);
    let start = line.text().char_indices().nth(column.saturating_sub(1)).map_or(0, |(at, _)| at);
    Some(line.slice(start..start + 1))
}
