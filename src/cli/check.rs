//! `glc check`

use std::path::PathBuf;

use super::Shell;
use super::batch::{Batch, Event, Job};
use super::console::Console;
use super::discover::{Entry, discover};
use super::values::Values;
use crate::diagnostic::wording::count;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::front::{role_in, role_of};
use crate::glsl::Shader;
use crate::io;
use crate::program::Role;
use crate::report::listing;
use crate::{Gpu, Runner};

/// Validate and lint programs as a browser would, with no GL driver
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glc check programs/
  glc check blur.json --target all --profile mobile
  glc check shader.frag --show-source
  glc check --link water.vert water.frag
  glc check . --shaders --format github --deny-warnings")]
pub struct Args {
    /// Program files, shaders, folders, JavaScript modules, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also take the .frag, .vert, .glsl and like files in folders
    #[arg(long)]
    shaders: bool,
    /// Link the fragment shaders with the vertex shader, or of several with the one of the same name
    #[arg(long, conflicts_with = "vertex")]
    link: bool,
    /// Also compile and link on the real driver, or in the `--browser`
    #[arg(long)]
    driver: bool,
    /// Print the whole shader, with each message beside its line
    #[arg(long)]
    show_source: bool,
    /// Exit with 1 if there is a warning
    #[arg(long)]
    deny_warnings: bool,
    #[command(flatten)]
    values: Values,
}

#[derive(Default)]
struct Checked {
    diagnostics: Vec<Diagnostic>,
    /// Kept only for `--show-source`.
    shaders: Vec<Shader>,
}

impl Args {
    pub(super) fn execute(&self, shell: &mut Shell<'_>) -> Result<()> {
        let groups = if self.link { self.pairs(shell)? } else { vec![(self.paths.clone(), self.values.clone())] };
        let (mut checked, devices) = (0, shell.shared.devices());
        if !self.driver && devices.iter().any(|gpu| matches!(gpu, Gpu::Browser(_))) {
            return Err(Diagnostic::error(Code::Usage, "`check` asks a browser only with `--driver`").into());
        }
        for (paths, values) in &groups {
            Batch { finds_shaders: self.shaders, ..Batch::new(paths, values) }.run(
                shell,
                |runner, job| self.check_case(runner, job, &devices),
                |console, event| {
                    checked += 1;
                    match event {
                        Event::Unreadable(_, error) => console.report(error.diagnostics()),
                        Event::Done(found) => show(console, &found),
                    }
                },
            )?;
        }
        let console = &mut *shell.console;
        if self.deny_warnings && console.warnings > 0 {
            console.fail(1);
        }
        if console.is_human() {
            console.line(format!(
                "{checked} checked: {}, {}",
                count(console.errors, "error"),
                count(console.warnings, "warning")
            ));
        }
        Ok(())
    }

    fn check_case(&self, runner: &mut Runner, job: &Job<'_>, devices: &[Gpu]) -> Checked {
        let mut shaders = Vec::new();
        let compiled = job
            .case
            .compile_showing(&job.settings, &mut |shader| shaders.extend(self.show_source.then(|| shader.clone())));
        let diagnostics = compiled.map_or_else(
            |error| error.diagnostics,
            |compiled| {
                let refusals = devices.iter().filter(|_| self.driver).flat_map(|gpu| runner.compile_on(gpu, &compiled));
                compiled.warnings.iter().cloned().chain(refusals).collect()
            },
        );
        Checked { diagnostics, shaders }
    }

    /// The files to check with each vertex shader.
    fn pairs(&self, shell: &mut Shell<'_>) -> Result<Vec<(Vec<PathBuf>, Values)>> {
        let (mut vertices, mut fragments, mut programs) = (Vec::new(), Vec::new(), Vec::new());
        shell.watched.extend_from_slice(&self.paths);
        for Entry { path, is_found } in discover(&self.paths, true, shell) {
            let role =
                role_of(&path).map(|_| io::read_source(&path)).transpose()?.and_then(|file| role_in(&path, &file));
            match role {
                Some(Role::Vertex) => vertices.push(path),
                Some(Role::Library) if is_found => {}
                Some(_) => fragments.push(path),
                None => programs.extend((!is_found).then_some(path)),
            }
        }
        if vertices.is_empty() || fragments.is_empty() {
            let fault = Diagnostic::error(Code::Usage, "`--link` needs a vertex shader and a fragment shader");
            return Err(fault.with_help("name both, as in `glc check --link water.vert water.frag`").into());
        }
        let stem = |path: &PathBuf| path.with_file_name(path.file_prefix().unwrap_or_default());
        let pair = |fragment: &PathBuf| {
            let vertex = vertices.iter().find(|vertex| vertices.len() == 1 || stem(vertex) == stem(fragment));
            let mut values = self.values.clone();
            values.shader.vertex = Some(vertex.cloned().ok_or_else(|| {
                let message = format!("of the vertex shaders, none has the name of `{}`", io::name_of(fragment));
                Diagnostic::error(Code::Usage, message).with_help("link each pair by a command of its own")
            })?);
            Ok((vec![fragment.clone()], values))
        };
        let mut groups = fragments.iter().map(pair).collect::<Result<Vec<_>>>()?;
        let is_alone =
            |vertex: &&PathBuf| groups.iter().all(|(_, values)| values.shader.vertex.as_ref() != Some(vertex));
        programs.extend(vertices.iter().filter(is_alone).cloned());
        groups.extend((!programs.is_empty()).then(|| (programs, self.values.clone())));
        Ok(groups)
    }
}

fn show(console: &mut Console, checked: &Checked) {
    for text in checked.shaders.iter().map(|shader| listing::render(shader, &checked.diagnostics)) {
        if console.is_human() { console.line(text) } else { console.note(text) }
    }
    console.report(&checked.diagnostics);
}
