//! `glc test`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use serde_json::json;

use super::args::Shared;
use super::batch::{Batch, Event, Job};
use super::console::Console;
use super::values::Values;
use super::{Shell, bless, difference, matrix};
use crate::device::reference;
use crate::diagnostic::wording::{count, join};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::front::role_of;
use crate::io;
use crate::report::{junit::Junit, printable, table};
use crate::{Compiled, Gpu, Runner, Target};

/// A longer table of devices leaves out the tests that pass on all.
const MOST_ROWS: usize = 100;

/// Run programs and compare their results with `expected`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glc test programs/
  glc test programs/ --filter blur --sanitize
  glc test blur.json --bless
  glc test blur.json --matrix
  glc test programs/ --shard 2/4 --junit report.xml")]
pub struct Args {
    /// Program files, shaders, folders, JavaScript modules, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run only the tests whose name or path contains this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Run only the I-th of N parts of the tests, counted from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// Record each result that is missing or differs as the new `expected`
    #[arg(long, conflicts_with = "matrix")]
    bless: bool,
    /// Try the program's targets, every profile, shape uniforms and a near-square layout
    #[arg(long, conflicts_with = "sanitize")]
    matrix: bool,
    /// Also look for reads out of range, unwritten outputs and undefined arithmetic
    #[arg(long)]
    sanitize: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write pictures of each failed comparison here [default: for a shader, beside its file]
    #[arg(long, value_name = "DIR")]
    diff_dir: Option<PathBuf>,
    #[command(flatten)]
    values: Values,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let parts = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    parts.filter(|&(index, count)| (1..=count).contains(&index)).ok_or("write it as I/N, with I from 1 to N")
}

/// What became of one test. It passed unless one of its diagnostics is an error.
#[derive(Default)]
struct Tested {
    path: PathBuf,
    name: String,
    target: Option<Target>,
    time: Duration,
    /// Its name, and that with the reason if it is not the one that was wanted.
    renderer: Option<(String, String)>,
    diagnostics: Vec<Diagnostic>,
    to_bless: Option<bless::Snapshot>,
    rows: Vec<matrix::Row>,
    /// How it went on each device, where there are several.
    columns: Vec<Column>,
    /// The command that runs it again on the device where it failed.
    again: Option<String>,
}

#[derive(serde::Serialize)]
struct Column {
    gpu: String,
    renderer: Option<String>,
    status: &'static str,
}

impl std::fmt::Display for Column {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let stood_in =
            self.renderer.as_deref() == Some(reference::NAME) && ![reference::NAME, "auto"].contains(&&*self.gpu);
        write!(f, "{}{}", self.status, if stood_in { " (on reference)" } else { "" })
    }
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    renderers: BTreeSet<String>,
    junit: Option<Junit>,
    rows: Vec<matrix::Row>,
    /// The table of tests and devices, with its heading.
    by_gpu: Vec<Vec<String>>,
    to_bless: Vec<bless::Snapshot>,
    blessed: usize,
}

impl Args {
    pub(super) fn execute(&self, shell: &mut Shell<'_>) -> Result<()> {
        if self.bless {
            self.paths.iter().try_for_each(|path| bless::check_path(path))?;
        }
        let overrides = self.values.overrides();
        let has_snapshots = overrides.shader.call.is_none() && self.paths.iter().all(|path| role_of(path).is_some());
        if self.bless && !overrides.is_empty() && !has_snapshots {
            let message = "`--bless` cannot record a call, or a program file's result, that comes from flags";
            return Err(Diagnostic::error(Code::Usage, message).with_help("put those values in a program file").into());
        }
        let (shared, devices) = (shell.shared, shell.shared.devices());
        if devices.len() > 1 && (self.bless || self.matrix) {
            return Err(Diagnostic::error(Code::Usage, "`--bless` and `--matrix` take only one device").into());
        }
        let matched = std::sync::atomic::AtomicBool::new(false);
        let selects = |path: &Path, title: &str, number: usize| {
            let is_wanted = self
                .filter
                .as_ref()
                .is_none_or(|filter| title.contains(filter) || path.to_string_lossy().contains(filter));
            matched.fetch_or(is_wanted, std::sync::atomic::Ordering::Relaxed);
            is_wanted && self.shard.is_none_or(|(index, count)| number % count == index - 1)
        };

        let batch = Batch {
            selects: &selects,
            reads_expected: !self.bless,
            finds_snapshots: true,
            ..Batch::new(&self.paths, &self.values)
        };
        let profile = shared.profile()?;
        if self.bless && profile.arithmetic.is_some() {
            let fault = Diagnostic::error(
                Code::Usage,
                format!("`--bless` would record the errors of the profile `{}`", profile.name),
            );
            return Err(fault.with_help("bless without it, and then test with it").into());
        }
        devices.iter().filter(|_| !self.matrix).try_for_each(|gpu| gpu.for_profile(&profile).map(drop))?;
        let mut tally = Tally { junit: self.junit.as_ref().map(|_| Junit::named("glc")), ..Tally::default() };
        batch.run(
            shell,
            |runner, job| self.test(runner, job, shared, &devices),
            |console, event| match event {
                Event::Done(tested) => tested.into_iter().for_each(|tested| tally.add(tested, console)),
                Event::Unreadable(path, error) => {
                    let name = io::name_of(&path);
                    tally.add(Tested { path, name, diagnostics: error.diagnostics, ..Tested::default() }, console);
                }
            },
        )?;
        if let Some(filter) = self.filter.as_ref().filter(|_| !matched.into_inner()) {
            return Err(Diagnostic::error(Code::Usage, format!("no test has `{filter}` in its name or path")).into());
        }
        let unrecorded = self.values.without_size().words();
        if self.bless && has_snapshots && !unrecorded.is_empty() && shell.console.is_human() {
            let flags = printable(&unrecorded.join(" ")).into_owned();
            shell
                .console
                .line(format!("only the size is recorded: test with `{flags}` too, or put that in a program file"));
        }
        tally.finish(self.junit.as_deref(), shell.console);
        Ok(())
    }

    /// `None` where one job stands for all of a case's targets.
    fn test(&self, runner: &mut Runner, job: &Job<'_>, shared: &Shared, devices: &[Gpu]) -> Option<Tested> {
        if (self.matrix || self.bless) && !job.is_first_target {
            return None;
        }
        let started = Instant::now();
        let target = (!self.matrix).then_some(job.settings.target);
        let mut tested = Tested { path: job.path.to_owned(), name: job.case.title(), target, ..Tested::default() };
        let outcome = match self.matrix {
            true => matrix::run(runner, job, shared, &mut tested.rows),
            false => self.run_on_each(runner, job, devices, &mut tested),
        };
        tested.diagnostics.extend(outcome.err().into_iter().flat_map(|error| error.diagnostics));
        let first_error = tested.diagnostics.iter().find(|found| found.is_error());
        let failed_on = tested.columns.iter().position(|column| column.status == "failed").unwrap_or(0);
        tested.again = first_error.and_then(|_| self.command_for(job, shared, devices[failed_on].for_tests()));
        for (at, gpu) in devices.iter().enumerate() {
            let fault = first_error.filter(|_| tested.columns.get(at).is_none_or(|column| column.status == "failed"));
            runner.show(gpu, &job.title(), fault.is_none(), fault.map_or("", |fault| &fault.message));
        }
        Some(Tested { time: started.elapsed(), ..tested })
    }

    fn command_for(&self, job: &Job<'_>, shared: &Shared, gpu: &Gpu) -> Option<String> {
        let mut words = vec!["glc".to_owned(), "test".to_owned(), job.path.to_str()?.to_owned()];
        words
            .extend((job.case.name.is_some() || job.case.is_variant).then(|| format!("--filter={}", job.case.title())));
        words.extend(if self.matrix {
            vec!["--matrix".to_owned()]
        } else {
            vec!["--target".to_owned(), job.settings.target.to_string()]
        });
        words.extend(self.sanitize.then(|| "--sanitize".to_owned()));
        words.extend(self.values.words());
        let flag = if matches!(gpu, Gpu::Browser(_)) { "--browser" } else { "--gpu" };
        words.extend(shared.deciding_flags().into_iter().chain([flag.to_owned(), gpu.to_string()]));
        shlex::try_join(words.iter().map(String::as_str)).ok()
    }

    fn run_on_each(&self, runner: &mut Runner, job: &Job<'_>, gpus: &[Gpu], tested: &mut Tested) -> Result<()> {
        let compiled = job.case.compile_here(&job.settings)?;
        tested.diagnostics.extend_from_slice(compiled.warnings());
        if !self.bless {
            job.case.require_expected().map_err(|error| error.map(|fault| compiled.label(fault)))?;
        }
        let last = compiled.stage_of(None)?;
        if self.sanitize {
            tested.diagnostics.extend(runner.sanitize(&compiled, last)?);
        }
        difference::forget(job.path, &compiled, self.diff_dir.as_deref());
        if let [gpu] = gpus {
            return self.run_on(runner, job, &compiled, gpu, tested);
        }
        for gpu in gpus {
            let outcome = self.run_on(runner, job, &compiled, gpu, tested);
            let status = if outcome.is_ok() { "passed" } else { "failed" };
            let faults = outcome.err().into_iter().flat_map(|error| error.diagnostics);
            tested
                .diagnostics
                .extend(faults.map(|fault| Diagnostic { message: format!("{}, on {gpu}", fault.message), ..fault }));
            tested.columns.push(Column {
                gpu: gpu.to_string(),
                renderer: tested.renderer.take().map(|(name, _)| name),
                status,
            });
        }
        Ok(())
    }

    fn run_on(
        &self,
        runner: &mut Runner,
        job: &Job<'_>,
        compiled: &Compiled,
        gpu: &Gpu,
        tested: &mut Tested,
    ) -> Result<()> {
        if let Some(blame) = (!self.bless).then(|| runner.blame_in_test(compiled, gpu)).transpose()?.flatten() {
            tested.renderer = runner.renderer().map(str::to_owned).zip(runner.renderer_and_reason());
            return Err(Error {
                diagnostics: difference::of_blame(job.path, compiled, blame, self.diff_dir.as_deref()),
            });
        }
        // What is recorded must not depend on what was there before.
        let result = runner.result_to_test(compiled, if self.bless { gpu.for_tests() } else { gpu });
        tested.renderer = runner.renderer().map(str::to_owned).zip(runner.renderer_and_reason());
        tested.diagnostics.extend_from_slice(runner.warnings());
        let result = result?;

        if self.bless {
            let is_sound = !tested.diagnostics.iter().any(Diagnostic::is_error);
            tested.to_bless = (is_sound && compiled.verify(&result).is_err())
                .then(|| bless::Snapshot::new(job, result))
                .transpose()?;
            return Ok(());
        }
        let comparison = compiled.compare(&result)?;
        let Some(mismatch) = comparison.mismatch() else { return Ok(()) };
        let saved = difference::save(job.path, compiled, &comparison, self.diff_dir.as_deref());
        Err(Error { diagnostics: difference::illustrated(compiled.label(mismatch), saved) })
    }
}

impl Tally {
    fn add(&mut self, tested: Tested, console: &mut Console) {
        let Tested { path, name, target, time, renderer, diagnostics, to_bless, rows, columns, again } = tested;
        let (renderer, with_reason) = renderer.unzip();
        // A file is rewritten once, with all its cases.
        if self.to_bless.first().is_some_and(|first| first.path != path) {
            self.bless(console);
        }
        let has_passed = !diagnostics.iter().any(Diagnostic::is_error);
        *(if has_passed { &mut self.passed } else { &mut self.failed }) += 1;
        let (file, title) = (io::name_of(&path), target.map_or(name.clone(), |target| format!("{name} ({target})")));
        if !console.is_human() {
            let status = if !has_passed {
                "failed"
            } else if to_bless.is_some() {
                "blessed"
            } else {
                "passed"
            };
            let mut line =
                json!({"name": name, "file": file, "target": target, "status": status, "renderer": renderer});
            if !rows.is_empty() {
                line["matrix"] = json!(rows);
            }
            if !columns.is_empty() {
                line["gpus"] = json!(columns);
            }
            if let Some(command) = &again {
                line["command"] = json!(command);
            }
            console.json(&line);
        } else if !has_passed {
            let red = AnsiColor::BrightRed.on_default().bold();
            console.line(format!("{red}FAIL{red:#} {}", printable(&title)));
            again.inspect(|command| console.line(format!("     {}", printable(command))));
        }
        console.report(&diagnostics);
        self.junit.iter_mut().for_each(|junit| junit.add(&file, &title, time, &diagnostics));
        self.renderers
            .extend(with_reason.into_iter().chain(columns.iter().filter_map(|column| column.renderer.clone())));
        if !columns.is_empty() && console.is_human() {
            let heading = ["test".to_owned()].into_iter().chain(columns.iter().map(|column| column.gpu.clone()));
            self.by_gpu.extend(self.by_gpu.is_empty().then(|| heading.collect()));
            self.by_gpu.push([title].into_iter().chain(columns.iter().map(Column::to_string)).collect());
        }
        self.rows.extend(rows.into_iter().filter(|_| console.is_human()));
        self.to_bless.extend(to_bless);
    }

    fn bless(&mut self, console: &mut Console) {
        let snapshots = std::mem::take(&mut self.to_bless);
        match bless::record(&snapshots) {
            Ok(()) => self.blessed += snapshots.len(),
            Err(error) => {
                console.report(error.diagnostics());
                (self.passed, self.failed) = (self.passed - snapshots.len(), self.failed + snapshots.len());
            }
        }
    }

    fn finish(mut self, junit_path: Option<&Path>, console: &mut Console) {
        self.bless(console);
        let Self { passed, failed, renderers, junit, rows, mut by_gpu, blessed, .. } = self;
        let written =
            junit.zip(junit_path).map_or(Ok(()), |(junit, path)| io::write_atomically(path, |file| junit.write(file)));
        console.report(written.err().iter().flat_map(|error| error.diagnostics()));
        if !console.is_human() {
            return console.json(&json!({"passed": passed, "failed": failed, "blessed": blessed}));
        }
        if !rows.is_empty() {
            console.line(matrix::table(&rows));
        }
        if by_gpu.len() > MOST_ROWS {
            by_gpu.retain(|row| row[1..].iter().any(|cell| cell != "passed"));
        }
        if by_gpu.len() > 1 {
            console.line(table::render(&by_gpu));
        }
        if !renderers.is_empty() {
            console.line(format!("ran on {}", printable(&join(renderers, " and "))));
        }
        if blessed > 0 {
            console.line(format!("blessed {}", count(blessed, "result")));
        }
        console.line(format!("{passed} passed, {failed} failed"));
    }
}
