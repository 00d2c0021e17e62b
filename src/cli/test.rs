//! `glc test`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use serde_json::json;

use super::args::Values;
use super::batch::{Batch, Event, Job};
use super::console::Console;
use super::{Shell, bless, matrix};
use crate::compare::Comparison;
use crate::diagnostic::wording::{count, join};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::export::file_stem;
use crate::io::{self, picture::Picture};
use crate::report::{junit::Junit, printable};
use crate::tensor::Shape;
use crate::{Runner, Target, Tensor};

/// Run programs and compare their results with `expected`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glc test programs/
  glc test programs/ --filter blur --sanitize
  glc test blur.json --bless
  glc test blur.json --matrix
  glc test programs/ --shard 2/4 --junit report.xml")]
pub struct Args {
    /// Program files, folders, JavaScript modules, or - for standard input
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
    /// Try both targets, every profile, shape uniforms and a near-square layout
    #[arg(long, conflicts_with = "sanitize")]
    matrix: bool,
    /// Also look for reads out of range, unwritten outputs and undefined arithmetic
    #[arg(long)]
    sanitize: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// For each failed comparison of pictures, write a heat map of the difference here
    #[arg(long, value_name = "DIR")]
    diff_dir: Option<PathBuf>,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let parts = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    parts.filter(|&(index, count)| (1..=count).contains(&index)).ok_or("write it as I/N, with I from 1 to N")
}

/// What became of one test. It passed unless one of its diagnostics is an error.
#[derive(Default)]
struct Verdict {
    path: PathBuf,
    name: String,
    target: Option<Target>,
    time: Duration,
    renderer: Option<String>,
    diagnostics: Vec<Diagnostic>,
    to_bless: Option<bless::Snapshot>,
    rows: Vec<matrix::Row>,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    renderers: BTreeSet<String>,
    junit: Option<Junit>,
    rows: Vec<matrix::Row>,
    to_bless: Vec<bless::Snapshot>,
    blessed: usize,
}

impl Args {
    pub(super) fn execute(&self, shell: &mut Shell<'_>) -> Result<()> {
        if self.bless {
            self.paths.iter().try_for_each(|path| bless::check_path(path))?;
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
        let values = Values::default();
        let batch = Batch { selects: &selects, reads_expected: !self.bless, ..Batch::new(&self.paths, &values) };
        let profiles = matrix::profiles(shell.shared)?;
        let mut tally = Tally { junit: self.junit.as_ref().map(|_| Junit::named("glc")), ..Tally::default() };
        batch.run(
            shell,
            |runner, job| self.test(runner, job, &profiles),
            |console, event| match event {
                Event::Done(verdict) => verdict.into_iter().for_each(|verdict| tally.add(verdict, console)),
                Event::Unreadable(path, error) => {
                    let name = io::name_of(&path);
                    tally.add(Verdict { path, name, diagnostics: error.diagnostics, ..Verdict::default() }, console);
                }
            },
        )?;
        if let Some(filter) = self.filter.as_ref().filter(|_| !matched.into_inner()) {
            return Err(Diagnostic::error(Code::Usage, format!("no test has `{filter}` in its name or path")).into());
        }
        tally.finish(self.junit.as_deref(), &mut shell.console);
        Ok(())
    }

    /// `None` where one job stands for all of a case's targets.
    fn test(&self, runner: &mut Runner, job: &Job<'_>, profiles: &[crate::Profile]) -> Option<Verdict> {
        if (self.matrix || self.bless) && !job.is_first_target {
            return None;
        }
        let started = Instant::now();
        let target = (!self.matrix).then_some(job.settings.target);
        let mut verdict = Verdict { path: job.path.to_owned(), name: job.case.title(), target, ..Verdict::default() };
        let outcome = match self.matrix {
            true => matrix::run(runner, job, profiles, &mut verdict.rows),
            false => self.run_and_compare(runner, job, &mut verdict),
        };
        verdict.diagnostics.extend(outcome.err().into_iter().flat_map(|error| error.diagnostics));
        Some(Verdict { time: started.elapsed(), ..verdict })
    }

    fn run_and_compare(&self, runner: &mut Runner, job: &Job<'_>, verdict: &mut Verdict) -> Result<()> {
        let compiled = job.case.compile_here(&job.settings)?;
        verdict.diagnostics.extend_from_slice(compiled.warnings());
        if !self.bless {
            job.case.require_expected().map_err(|error| error.map(|fault| compiled.label(fault)))?;
        }
        let last = compiled.stage_of(None)?;
        let (result, findings) = if self.sanitize {
            runner.sanitize(&compiled, last)?
        } else {
            (runner.run_until(&compiled, last)?, Vec::new())
        };
        verdict.renderer = runner.renderer().map(str::to_owned);
        verdict.diagnostics.extend(findings.into_iter().chain(runner.warnings.drain(..)));

        if self.bless {
            let is_sound = !verdict.diagnostics.iter().any(Diagnostic::is_error);
            verdict.to_bless =
                (is_sound && job.case.verify(&result).is_err()).then(|| bless::Snapshot::new(job, result));
            return Ok(());
        }
        let comparison = job.case.compare(&result)?;
        let Some(mismatch) = comparison.mismatch() else { return Ok(()) };
        let picture = self.save_difference(job, &result, &comparison);
        let help = picture.as_ref().ok().into_iter().flatten().map(|path| format!("`{}` shows where", path.display()));
        verdict.diagnostics.push(compiled.label(mismatch.with_helps(help)));
        picture.map(drop)
    }

    fn save_difference(&self, job: &Job<'_>, result: &Tensor, comparison: &Comparison<'_>) -> Result<Option<PathBuf>> {
        let (Some(folder), Ok([height, width, channels])) = (&self.diff_dir, Picture::size_of(result.dims())) else {
            return Ok(None);
        };
        let path = folder.join(format!("{}.{}.diff.png", file_stem(job.case), job.settings.target));
        let errors = comparison.errors_by_pixel(Shape::new(vec![height, width])?, channels);
        let largest = errors.finite_range().map_or(0.0, |(_, largest)| largest);
        Picture::heat_map(&errors, Some([0.0, largest]))?.save(&path).map(|()| Some(path))
    }
}

impl Tally {
    fn add(&mut self, verdict: Verdict, console: &mut Console) {
        let Verdict { path, name, target, time, renderer, diagnostics, to_bless, rows } = verdict;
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
            console.json(&line);
        } else if !has_passed {
            let red = AnsiColor::BrightRed.on_default().bold();
            console.line(format!("{red}FAIL{red:#} {}", printable(&title)));
        }
        console.report(&diagnostics);
        self.junit.iter_mut().for_each(|junit| junit.add(&file, &title, time, &diagnostics));
        self.renderers.extend(renderer);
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
        let Self { passed, failed, renderers, junit, rows, blessed, .. } = self;
        let written =
            junit.zip(junit_path).map_or(Ok(()), |(junit, path)| io::write_atomically(path, |file| junit.write(file)));
        console.report(written.err().iter().flat_map(|error| error.diagnostics()));
        if !console.is_human() {
            return console.json(&json!({"passed": passed, "failed": failed, "blessed": blessed}));
        }
        if !rows.is_empty() {
            console.line(matrix::table(&rows));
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
