//! `glc tune`

use std::path::PathBuf;

use serde_json::json;

use super::console::Console;
use super::{Shell, bless};
use crate::device::reference;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::front::{self, Overrides};
use crate::program::Expected;
use crate::report::{printable, table};
use crate::run::as_expected;
use crate::target::{Optimization, Processor, Schedule};
use crate::{Case, Compiled, Engine, Runner, Settings, io};

const WORKGROUPS: [[usize; 2]; 7] = [[8, 1], [32, 1], [128, 1], [256, 1], [32, 8], [16, 16], [8, 16]];
const TEAMS: [[usize; 2]; 5] = [[16, 16], [32, 8], [8, 32], [16, 8], [8, 8]];
const UNROLLS: [usize; 2] = [4, 16];

/// Time ways to lay out a kernel's compute shader, and record the fastest in its file
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  glc tune matmul.json\n  glc tune matmul.json --case large --browser chromium")]
pub struct Args {
    /// A kernel's JSON file
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Tune this case, and record the result in it
    #[arg(long, value_name = "NAME")]
    case: Option<String>,
    /// How many blocks to try
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..))]
    blocks: u32,
    /// Timed runs of each candidate
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=1000))]
    runs: u32,
}

struct Tuner<'a> {
    runner: &'a mut Runner,
    console: &'a mut Console,
    case: &'a Case,
    settings: Settings,
    runs: usize,
    /// What the plain shader gives.
    expected: Expected,
    /// Each one that was tried, with its milliseconds or why it does not count.
    tried: Vec<(Schedule, Result<f64, String>)>,
}

impl Args {
    pub(super) fn execute(&self, shell: &mut Shell<'_>) -> Result<()> {
        let usage = |message: &str| Diagnostic::error(Code::Usage, message).in_file(io::name_of(&self.path));
        if front::is_module(&self.path)
            || front::role_of(&self.path).is_some()
            || bless::check_path(&self.path).is_err()
        {
            return Err(usage("`tune` can write only to a kernel's JSON file").into());
        }
        let program = shell.shared.loader(Overrides::default(), true).load(&self.path).remove(0)?;
        let case = &program.case(self.case.as_deref())?.with_inputs_made();
        if case.is_pipeline {
            return Err(usage("`tune` takes one kernel, not a pipeline")
                .with_help("tune the file that a pass `use`s")
                .into());
        }
        let target = shell.shared.targets(program.targets())[0];
        let settings = Settings { target, engine: Engine::Compute, ..shell.settings()? };
        shell.ensure_runners(1)?;
        let (runner, runs) = (&mut shell.runners[0], self.runs as usize);

        let plain = case.compile_here(&Settings { optimization: Some(Optimization::Off), ..settings.clone() })?;
        let last = plain.stage_of(None)?;
        let candidates = plain.stages[last]
            .candidates()
            .map_err(|why| usage(&format!("this kernel is not optimised, since {why}")))?;
        let expected = as_expected(&plain, last, runner.run_until(&plain, last, &runner.gpu.clone())?);
        shell.console.report(runner.warnings());
        let (renderer, reason) =
            (runner.renderer().unwrap_or_default().to_owned(), runner.renderer_and_reason().unwrap_or_default());
        if renderer == reference::NAME {
            return Err(Diagnostic::error(
                Code::NoDriver,
                format!("tuning needs a GPU or a driver, but the kernel ran on {reason}"),
            )
            .into());
        }
        // Each candidate is held to the plain result in full.
        runner.cross_check = false;
        let plain_ms = runner.measure(&plain, 1, runs)?.0.kernel_ms.median;

        let mut tuner = Tuner { runner, console: shell.console, case, settings, runs, expected, tried: Vec::new() };
        tuner.try_all(candidates.into_iter().take(self.blocks as usize));
        if let Some(leader) = tuner.fastest() {
            let workgroups = if leader.0.tiles { &TEAMS[..] } else { &WORKGROUPS };
            tuner.try_all(workgroups.iter().map(|&sides| Schedule { workgroup: Some(sides), ..leader.0.clone() }));
        }
        if let Some(leader) = tuner.fastest() {
            tuner.try_all(UNROLLS.map(|unroll| Schedule { unroll, ..leader.0.clone() }));
        }
        let (winner, ms) = tuner.fastest().filter(|&(_, ms)| ms < plain_ms).unzip();
        let written = winner.as_ref().map_or("false".to_owned(), ToString::to_string);
        bless::set_key(&self.path, case, "schedule", &written)?;
        tuner.finish(&renderer, plain_ms, winner.zip(ms));
        Ok(())
    }
}

impl Tuner<'_> {
    fn try_all(&mut self, schedules: impl IntoIterator<Item = Schedule>) {
        let schedules = Vec::from_iter(
            schedules.into_iter().filter(|schedule| self.tried.iter().all(|(known, _)| known != schedule)),
        );
        for (done, schedule) in schedules.iter().enumerate() {
            let settings =
                Settings { optimization: Some(Optimization::With(schedule.clone())), ..self.settings.clone() };
            let outcome = self.case.compile_here(&settings).and_then(|compiled| self.time(&compiled));
            self.tried
                .push((schedule.clone(), outcome.unwrap_or_else(|error| Err(error.diagnostics[0].message.clone()))));
            self.console.show_progress(done + 1, schedules.len());
        }
    }

    fn time(&mut self, compiled: &Compiled) -> Result<Result<f64, String>> {
        let last = compiled.stage_of(None)?;
        if let Err(why) = compiled.stages[last].optimized(Processor::Gpu) {
            return Ok(Err(why.to_owned()));
        }
        let (measured, result) = self.runner.measure(compiled, 1, self.runs)?;
        let is_same = result.bytes() == self.expected.values.tensor(result.dims(), result.dtype()).bytes();
        Ok(match (!is_same).then(|| self.expected.compare(&result, compiled).mismatch()).flatten() {
            _ if self.runner.renderer() == Some(reference::NAME) => Err(format!("it ran on {}", measured.renderer)),
            Some(_) => Err("its result differs from the plain shader's".to_owned()),
            None => Ok(measured.kernel_ms.median),
        })
    }

    fn fastest(&self) -> Option<(Schedule, f64)> {
        let timed = self.tried.iter().filter_map(|(schedule, ms)| Some((schedule.clone(), *ms.as_ref().ok()?)));
        timed.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn finish(self, renderer: &str, plain_ms: f64, winner: Option<(Schedule, f64)>) {
        if !self.console.is_human() {
            let tried = self.tried.iter().map(
                |(schedule, ms)| json!({"schedule": schedule, "ms": ms.as_ref().ok(), "fault": ms.as_ref().err()}),
            );
            let (schedule, ms) = winner.unzip();
            let line = json!({"renderer": renderer, "plainMs": plain_ms, "schedule": schedule, "ms": ms, "tried": Vec::from_iter(tried)});
            return self.console.json(&line);
        }
        let row = |(schedule, ms): &(Schedule, Result<f64, String>)| {
            vec![schedule.to_string(), ms.clone().map_or_else(|why| why, |ms| format!("{ms:.3} ms"))]
        };
        let plain = vec!["the plain shader".to_owned(), format!("{plain_ms:.3} ms")];
        self.console.line(table::render(&Vec::from_iter([plain].into_iter().chain(self.tried.iter().map(row)))));
        let verdict = winner.map_or("that the plain shader is the fastest".to_owned(), |(schedule, ms)| {
            format!("{schedule}, {:.2} times as fast", plain_ms / ms)
        });
        self.console.line(format!("recorded {verdict} on {}", printable(renderer)));
    }
}
