//! `glc bench`

use std::path::PathBuf;

use serde_json::json;

use super::Shell;
use super::values::Values;
use crate::diagnostic::Result;
use crate::report::table;
use crate::run::Measurement;
use crate::{Engine, Settings};

/// Time each phase of a run, for programs or engines side by side
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glc bench matmul.json matmul_packed.json
  glc bench add.json --engine fragment,compute --runs 50 --format json")]
pub struct Args {
    /// Program files or JavaScript modules
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Timed runs of the kernel
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Untimed runs before those, after the first
    #[arg(long, value_name = "N", default_value_t = 2)]
    warmup: u32,
    #[command(flatten)]
    values: Values,
}

impl Args {
    pub(super) fn execute(&self, shell: &mut Shell<'_>) -> Result<()> {
        let (settings, mut columns) = (shell.settings()?, Vec::new());
        shell.ensure_runners(1)?;
        let runner = &mut shell.runners[0];
        // The timeout is for one run, as everywhere.
        runner.timeout = runner.timeout.saturating_mul(self.runs.saturating_add(self.warmup).min(10_000) + 1);
        for path in &self.paths {
            for program in shell.shared.loader(self.values.overrides(), false).load(path) {
                let program = program?;
                let case = program.case(self.values.case.as_deref())?;
                shell.console.report(program.warnings());
                for &target in shell.shared.targets(&program.targets()[..1]) {
                    for engine in shell.shared.engine.iter().map(|&engine| Engine::from(engine)) {
                        let compiled = case.compile_here(&Settings { target, engine, ..settings.clone() })?;
                        shell.console.report(compiled.warnings());
                        let (measured, _) = runner.measure(&compiled, self.warmup as usize, self.runs as usize)?;
                        if !shell.console.is_human() {
                            let mut line = json!({"name": case.title(), "target": target, "engine": engine});
                            line.as_object_mut()
                                .zip(json!(measured).as_object_mut())
                                .into_iter()
                                .for_each(|(line, more)| line.append(more));
                            shell.console.json(&line);
                        }
                        columns.push((case.title(), format!("{target}, {engine}"), measured));
                    }
                }
            }
        }
        if shell.console.is_human() {
            shell.console.text(side_by_side(&columns));
        }
        Ok(())
    }
}

fn side_by_side(columns: &[(String, String, Measurement)]) -> String {
    let Some((.., first)) = columns.first() else { return String::new() };
    let time = |milliseconds: f64| format!("{milliseconds:.3} ms");
    let rate = |rate: f64| format!("{rate:.1} GB/s");
    let cells = |(name, settings, measured): &(String, String, Measurement)| {
        let kernel = measured.kernel_ms;
        [
            ("", name.clone()),
            ("", settings.clone()),
            ("renderer", measured.renderer.clone()),
            ("clock", measured.clock.to_owned()),
            ("compile", time(measured.compile_ms)),
            ("link", time(measured.link_ms)),
            ("upload", time(measured.upload_ms)),
            ("first run", time(measured.first_run_ms)),
            ("kernel, median", time(kernel.median)),
            ("kernel, spread", format!("{:.3} to {} in {} runs", kernel.min, time(kernel.max), kernel.runs)),
            ("download", time(measured.download_ms)),
            ("bandwidth", rate(measured.gb_per_second)),
            ("buffer copy", measured.copy_gb_per_second.map_or("-".to_owned(), rate)),
            ("speed", format!("{:.2}x", first.kernel_ms.median / kernel.median)),
        ]
    };
    let columns: Vec<_> = columns.iter().map(cells).collect();
    let row = |at: usize| {
        std::iter::once(columns[0][at].0.to_owned()).chain(columns.iter().map(|column| column[at].1.clone())).collect()
    };
    table::render(&(0..columns[0].len()).map(row).collect::<Vec<_>>())
}
