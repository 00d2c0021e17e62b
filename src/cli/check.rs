//! `glc check`

use std::path::{Path, PathBuf};

use super::Shell;
use super::args::Values;
use super::batch::{Batch, Event, Job};
use super::console::Console;
use crate::Runner;
use crate::compile::{PlainShader, is_plain_shader};
use crate::diagnostic::wording::count;
use crate::diagnostic::{Diagnostic, Result};
use crate::glsl::Shader;
use crate::report::listing;

/// Validate and lint programs as a browser would, with no GL driver
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glc check programs/
  glc check blur.json --target all --profile mobile
  glc check shader.frag --show-source
  glc check . --format github --deny-warnings")]
pub struct Args {
    /// Program files, folders, .frag and .vert shaders, JavaScript modules, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also compile and link on the real driver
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
        let (shaders, programs): (Vec<_>, Vec<_>) = self.paths.iter().cloned().partition(|path| is_plain_shader(path));
        let mut checked = 0;
        for path in &shaders {
            self.check_plain(path, shell)?;
            checked += 1;
        }
        if !programs.is_empty() {
            Batch::new(&programs, &self.values).run(
                shell,
                |runner, job| self.check_case(runner, job),
                |console, event| {
                    checked += 1;
                    match event {
                        Event::Unreadable(_, error) => console.report(error.diagnostics()),
                        Event::Done(found) => show(console, &found),
                    }
                },
            )?;
        }
        let console = &mut shell.console;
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

    fn check_case(&self, runner: &mut Runner, job: &Job<'_>) -> Checked {
        let mut shaders = Vec::new();
        let compiled = job
            .case
            .compile_showing(&job.settings, &mut |shader| shaders.extend(self.show_source.then(|| shader.clone())));
        let diagnostics = compiled.map_or_else(
            |error| error.diagnostics,
            |compiled| {
                let stages = compiled.all_stages().filter(|_| self.driver);
                let refusals = stages.filter_map(|stage| {
                    runner.on_chosen_driver(|worker, deadline| worker.check_stage(stage, deadline)).err()
                });
                let refusals = refusals.flat_map(|error| error.diagnostics).map(|fault| compiled.label(fault));
                compiled.warnings.iter().cloned().chain(refusals).collect()
            },
        );
        Checked { diagnostics, shaders }
    }

    fn check_plain(&self, path: &Path, shell: &mut Shell<'_>) -> Result<()> {
        shell.watched.push(path.to_owned());
        shell.ensure_runners(1)?;
        let profile = shell.settings()?.profile;
        let shader = match PlainShader::open(path) {
            Ok(shader) => shader,
            Err(error) => {
                shell.console.report(error.diagnostics());
                return Ok(());
            }
        };
        for &target in shell.shared.targets(&[shader.analysis.language]) {
            let mut diagnostics = shader.validate(target, &profile).unwrap_or_else(|error| error.diagnostics);
            if self.driver && !diagnostics.iter().any(Diagnostic::is_error) {
                let refusal = shell.runners[0]
                    .on_chosen_driver(|worker, deadline| worker.check_plain_shader(&shader, deadline))
                    .err()
                    .into_iter()
                    .flat_map(|error| error.diagnostics);
                diagnostics.extend(
                    refusal
                        .map(|fault| Diagnostic { target: Some(target), ..fault }.in_file(path.display().to_string())),
                );
            }
            let shaders = Vec::from_iter(self.show_source.then(|| shader.analysis.shader.clone()));
            show(&mut shell.console, &Checked { diagnostics, shaders });
        }
        Ok(())
    }
}

fn show(console: &mut Console, checked: &Checked) {
    for text in checked.shaders.iter().map(|shader| listing::render(shader, &checked.diagnostics)) {
        if console.is_human() { console.line(text) } else { console.note(text) }
    }
    console.report(&checked.diagnostics);
}
