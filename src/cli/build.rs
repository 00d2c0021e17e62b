//! `glc build`

use std::collections::HashMap;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Shell;
use super::args::Values;
use super::batch::{Batch, Event, Job};
use super::console::Console;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::export::{self, Artifact, Emit};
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
    /// Program files, folders, JavaScript modules, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write files named NAME.TARGET.* into this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// What to produce [default: frag, and with -o also vert and manifest]
    #[arg(long, value_delimiter = ',')]
    emit: Vec<Emit>,
    /// Write nothing, but fail with a diff if the folder's files are out of date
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
        // These cannot be run without the bindings that the manifest gives.
        emits.extend((self.output.is_some() && emits.iter().any(|emit| emit.is_webgpu())).then_some(Emit::Manifest));
        if self.output.is_none()
            && emits.contains(&Emit::Spirv)
            && (std::io::stdout().is_terminal() || !shell.console.is_human())
        {
            return Err(Diagnostic::error(Code::Usage, "SPIR-V is binary: name a folder for it with `-o`").into());
        }

        let (mut owners, mut to_print) = (HashMap::new(), Vec::new());
        let build = |_: &mut _, job: &Job<'_>| (job.path.to_owned(), export::build(job.case, &job.settings, &emits));
        Batch::new(&self.paths, &self.values).run(shell, build, |console, event| match event {
            Event::Unreadable(_, error) | Event::Done((_, Err(error))) => console.report(error.diagnostics()),
            Event::Done((path, Ok((artifacts, warnings)))) => {
                console.report(&warnings);
                let Some(folder) = &self.output else { return to_print.extend(artifacts) };
                let delivered = claim(&mut owners, &artifacts, &path).and_then(|()| {
                    artifacts
                        .iter()
                        .try_for_each(|artifact| self.deliver(&folder.join(&artifact.name), artifact, console))
                });
                console.report(delivered.err().iter().flat_map(|error| error.diagnostics()));
            }
        })?;
        print(&mut shell.console, &to_print);
        Ok(())
    }

    fn deliver(&self, path: &Path, artifact: &Artifact, console: &mut Console) -> Result<()> {
        let present = match std::fs::read(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            Err(error) if self.check => return Err(io::cannot("read", path, error)),
            other => other.ok(),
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

/// One program must not overwrite another's files.
fn claim(owners: &mut HashMap<String, PathBuf>, artifacts: &[Artifact], path: &Path) -> Result<()> {
    for Artifact { name, .. } in artifacts {
        if let Some(other) = owners.insert(name.clone(), path.to_owned()) {
            let message = format!("`{}` and `{}` would both write `{name}`", other.display(), path.display());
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
    Diagnostic::error(Code::StaleOutput, format!("`{}` is {state}", path.display()))
        .with_helps(diff)
        .with_help("run the same command without `--check`")
}

fn print(console: &mut Console, artifacts: &[Artifact]) {
    for Artifact { name, bytes } in artifacts {
        if !console.is_human() {
            console.json(&json!({"file": name, "content": String::from_utf8_lossy(bytes)}));
            continue;
        }
        if artifacts.len() > 1 {
            console.line(format!("// ==> {name} <=="));
        }
        console.bytes(bytes);
    }
}
