//! Programs that a JavaScript module exports, and the way back from their code to its text.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::Loader;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::io;
use crate::program::Program;
use crate::source::{CodeBuilder, Source, Span, View};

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
        let stem = format!("{}{suffix}", super::draft::stem(path));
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

/// `code` with each line traced to the template line that produced it, if it came from a script.
pub fn locate(code: Option<Arc<Source>>, loader: &Loader) -> Option<Arc<Source>> {
    let Some(script) = loader.script.borrow().clone() else { return code };
    let code = code?;
    let templates: Vec<_> =
        (1..=script.text().lines().count()).map(|line| script.span(script.line_range(line))).collect();
    let lines: Vec<_> = code.text().split_inclusive('\n').collect();
    let matches_at = |line: usize, template: usize| trace(lines.get(line)?, templates.get(template)?);
    // Lines such as `}` occur everywhere, so the place where most lines follow in a row wins.
    let run_length = |line: usize, template: usize| {
        let continues = |step: &usize| {
            lines.get(line + step).is_some_and(|l| l.trim().is_empty())
                || matches_at(line + step, template + step).is_some()
        };
        (0..8).take_while(continues).count()
    };

    let (mut located, mut offset, mut expected) = (CodeBuilder::default(), 0, None);
    for (line, text) in lines.iter().enumerate() {
        let candidates = (0..templates.len()).filter(|&template| matches_at(line, template).is_some());
        let best = expected.filter(|&next| matches_at(line, next).is_some());
        let best = best.or_else(|| candidates.rev().max_by_key(|&template| run_length(line, template)));
        match best.and_then(|template| matches_at(line, template)) {
            Some(pieces) => pieces.into_iter().for_each(|(text, written)| located.push(text, written)),
            None => located.push(text, code.span(offset..offset + text.len()).in_file()),
        }
        expected = best.or(expected).map(|template| template + 1);
        offset += text.len();
    }
    Some(located.finish(View::Decoded))
}

/// Splits a line of code by where each part stands in a line of a template, if it could come from it.
fn trace<'a>(line: &'a str, template: &Span) -> Option<Vec<(&'a str, Span)>> {
    let (written, wanted) = (template.text(), line.trim());
    let indent = line.len() - line.trim_start().len();
    if wanted.is_empty() {
        return None;
    }
    let verbatim =
        written.find(wanted).filter(|_| wanted.len() > 3 || written.trim().trim_end_matches(['`', ';', ',']) == wanted);
    if let Some(at) = verbatim {
        return Some(vec![
            (&line[..indent], template.slice(at..at)),
            (&line[indent..], template.slice(at..at + wanted.len())),
        ]);
    }

    // The literal parts around each `${...}` must appear in order, the first and last at the ends.
    let opening = written.find('`').filter(|&tick| written[tick..].contains("${")).map_or(0, |tick| tick + 1);
    let closing =
        written.rfind('`').filter(|&tick| tick >= opening && written[..tick].contains("${")).unwrap_or(written.len());
    let body = written[opening..closing].trim();
    let mut at = opening + written[opening..].find(body)?;
    let end = at + body.len();
    let (mut pieces, mut rest, mut literal_bytes) = (vec![(&line[..indent], template.slice(at..at))], wanted, 0);
    let mut hole: Option<Span> = None;
    loop {
        let next_hole = written[at..end].find("${").map(|offset| at + offset);
        let literal = &written[at..next_hole.unwrap_or(end)];
        let found = match (&hole, next_hole) {
            (None, _) => rest.starts_with(literal).then_some(0)?,
            (Some(_), Some(_)) => rest.find(literal)?,
            (Some(_), None) => rest.strip_suffix(literal)?.len(),
        };
        pieces.extend(hole.map(|hole| (&rest[..found], hole)));
        pieces.push((&rest[found..found + literal.len()], template.slice(at..at + literal.len())));
        rest = &rest[found + literal.len()..];
        literal_bytes += literal.trim().len();
        let Some(start) = next_hole else { break };
        at = start + written[start..end].find('}')? + 1;
        hole = Some(template.slice(start..at));
    }
    pieces.push((&line[indent + wanted.len()..], template.slice(end..end)));
    (rest.is_empty() && literal_bytes > 3).then_some(pieces)
}
