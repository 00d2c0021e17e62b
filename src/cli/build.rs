//! `glc build`

use std::collections::{BTreeSet, HashMap};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Shell;
use super::batch::{Batch, Event, Job};
use super::console::Console;
use super::values::Values;
use crate::diagnostic::{Code, Diagnostic, Result, Severity};
use crate::export::{self, Artifact, Emit, escape_file_name};
use crate::io;
use crate::report::printable;

/// Validate programs, then print their shaders or write them to a folder
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glc build blur.json
  glc build programs/ --target all -o shaders
  glc build programs/ --target all -o shaders --check
  glc build blur.json -o dist --emit js,wgsl")]
pub struct Args {
    /// Program files, shaders, folders, JavaScript modules, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write files named NAME.TARGET.* into this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// What to produce [default: frag, and with -o also vert and manifest]
    #[arg(long, value_delimiter = ',')]
    emit: Vec<Emit>,
    /// Write nothing, but fail with a diff if the folder's files are out of date or left over
    #[arg(long, requires = "output")]
    check: bool,
    #[command(flatten)]
    values: Values,
}

impl Args {
    pub(super) fn execute(&self, shell: &mut Shell<'_>) -> Result<()> {
        let mut emits = match (self.emit.as_slice(), &self.output) {
            ([], None) => vec![Emit::Frag],
            ([], Some(_)) => vec![Emit::Frag, Emit::Vert, Emit::Manifest],
            (named, _) => named.to_vec(),
        };
        if self.output.is_some() && emits.iter().any(|emit| emit.needs_manifest()) {
            emits.push(Emit::Manifest);
        }
        if self.output.is_none()
            && emits.contains(&Emit::Spirv)
            && (std::io::stdout().is_terminal() || !shell.console.is_human())
        {
            return Err(Diagnostic::error(Code::Usage, "SPIR-V is binary: name a folder for it with `-o`").into());
        }

        if !export::optimizes(&emits, shell.shared.engine[0].into()) {
            shell.warn_of_idle_block("emit `wgsl`, `spirv` or `webgpu`, and no `.comp` file with them");
        }

        let (mut owners, mut to_print) = (HashMap::new(), Vec::new());
        let (mut families, mut is_whole) = (BTreeSet::new(), self.values.case.is_none());
        let build = |_: &mut _, job: &Job<'_>| {
            let program = escape_file_name(&job.case.program_name);
            (job.path.to_owned(), program, job.settings.target, export::build(job.case, &job.settings, &emits))
        };
        Batch::new(&self.paths, &self.values).run(shell, build, |console, event| match event {
            Event::Unreadable(_, error) | Event::Done((.., Err(error))) => {
                is_whole = false;
                console.report(error.diagnostics());
            }
            Event::Done((path, program, target, Ok((artifacts, warnings)))) => {
                console.report(&warnings);
                let Some(folder) = &self.output else { return to_print.extend(artifacts) };
                families.extend(artifacts.iter().filter_map(|Artifact { name, .. }| {
                    let ending = name[name.rfind(&format!(".{target}."))?..].to_owned();
                    Some(Family { source: path.clone(), program: program.clone(), ending })
                }));
                let delivered = claim(&mut owners, &artifacts, &path).and_then(|()| {
                    artifacts
                        .iter()
                        .try_for_each(|artifact| self.deliver(&folder.join(&artifact.name), artifact, console))
                });
                console.report(delivered.err().iter().flat_map(|error| error.diagnostics()));
            }
        })?;
        print(shell.console, &to_print);
        if let Some(folder) = self.output.as_ref().filter(|_| is_whole) {
            let present = std::fs::read_dir(folder).into_iter().flatten().flatten();
            let names: BTreeSet<_> = present.filter_map(|entry| entry.file_name().into_string().ok()).collect();
            let others = names.iter().filter(|name| !owners.contains_key(&as_stored(name)));
            for name in others.filter(|name| families.iter().any(|family| family.has(name))) {
                self.report_leftover(&folder.join(name), shell.console);
            }
        }
        Ok(())
    }

    /// It is not deleted, since only its name says that glc wrote it.
    fn report_leftover(&self, path: &Path, console: &mut Console) {
        let severity = if self.check { Severity::Error } else { Severity::Warning };
        let message = format!("`{}` is left over: no case or pass builds it now", io::name_of(path));
        console.report([&Diagnostic::new(severity, Code::StaleOutput, message).with_help("delete it")]);
        if self.check && !console.is_human() {
            console.json(&json!({"file": path.to_string_lossy(), "status": "stale"}));
        }
    }

    fn deliver(&self, path: &Path, artifact: &Artifact, console: &mut Console) -> Result<()> {
        let present = match std::fs::read(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            Err(error) if self.check => return Err(io::cannot("read", path, error)),
            other => other.ok().map(|bytes| export::with_plain_line_ends(&artifact.name, bytes)),
        };
        let status = if present.as_ref() == Some(&artifact.bytes) {
            "unchanged"
        } else if self.check {
            console.report([&stale(path, present.as_deref(), &artifact.bytes)]);
            "stale"
        } else {
            io::write_bytes(path, &artifact.bytes)?;
            "written"
        };
        match console.is_human() {
            true if status == "written" => console.line(format!("wrote {}", printable(&path.to_string_lossy()))),
            true => {}
            false => console.json(&json!({"file": path.to_string_lossy(), "status": status})),
        }
        Ok(())
    }
}

/// The files of one program, target and kind. Other commands may build other families into the same folder.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Family {
    source: PathBuf,
    program: String,
    /// Such as `.webgl2.frag`.
    ending: String,
}

impl Family {
    fn has(&self, name: &str) -> bool {
        let rest =
            name.strip_prefix(&self.program).filter(|rest| rest.starts_with('.') && rest.ends_with(&self.ending));
        // `blur.big.json` writes names that look like those of a case of `blur.json`.
        let is_neighbours = |end: usize| {
            ["json", "jsonc"].iter().any(|json| self.source.with_file_name(format!("{}.{json}", &name[..end])).exists())
        };
        rest.is_some() && !name.match_indices('.').any(|(end, _)| end > self.program.len() && is_neighbours(end))
    }
}

/// Names that differ only in their letters' case are one file on macOS and Windows.
fn as_stored(name: &str) -> String {
    if cfg!(any(windows, target_os = "macos")) { name.to_lowercase() } else { name.to_owned() }
}

/// One program must not overwrite another's files.
fn claim(owners: &mut HashMap<String, PathBuf>, artifacts: &[Artifact], path: &Path) -> Result<()> {
    for Artifact { name, .. } in artifacts {
        if let Some(other) = owners.insert(as_stored(name), path.to_owned()) {
            let message = format!("`{}` and `{}` would both write `{name}`", io::name_of(&other), io::name_of(path));
            return Err(Diagnostic::error(Code::InvalidName, message)
                .with_help("give one of them another `name`")
                .into());
        }
    }
    Ok(())
}

fn stale(path: &Path, present: Option<&[u8]>, wanted: &[u8]) -> Diagnostic {
    let state = if present.is_some() { "out of date" } else { "missing" };
    let texts = present.and_then(|present| str::from_utf8(present).ok()).zip(str::from_utf8(wanted).ok());
    let diff = texts.map(|(old, new)| {
        similar::TextDiff::from_lines(old, new).unified_diff().header("on disk", "built now").to_string()
    });
    Diagnostic::error(Code::StaleOutput, format!("`{}` is {state}", io::name_of(path)))
        .with_helps(diff)
        .with_help("run the same command without `--check`")
}

fn print(console: &mut Console, artifacts: &[Artifact]) {
    // A module alone can be piped into a file.
    let is_shown = |artifact: &&Artifact| !console.is_human() || !artifact.name.ends_with(".tfjs.d.mts");
    let artifacts = Vec::from_iter(artifacts.iter().filter(is_shown));
    for Artifact { name, bytes } in &artifacts {
        if !console.is_human() {
            console.json(&json!({"file": name, "content": String::from_utf8_lossy(bytes)}));
            continue;
        }
        if artifacts.len() > 1 {
            console.line(format!("// ==> {name} <=="));
        }
        if std::io::stdout().is_terminal() {
            // A comment may hold anything.
            console.text(String::from_utf8_lossy(bytes).replace('\u{1b}', "\u{fffd}"));
        } else {
            console.bytes(bytes);
        }
    }
}
