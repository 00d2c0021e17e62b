//! Works on the cases of many programs in parallel, and reports in order.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use super::Shell;
use super::args::Shared;
use super::console::Console;
use super::discover::{Entry, discover};
use super::values::Values;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::front::is_module;
use crate::limits::STACK_BYTES;
use crate::{Case, Program, Runner, Settings, io};

/// One case on one target.
pub struct Job<'a> {
    pub path: &'a Path,
    pub program: &'a Program,
    pub case: &'a Case,
    pub settings: Settings,
    /// Whether this is the first of the case's targets.
    pub is_first_target: bool,
}

impl Job<'_> {
    pub fn title(&self) -> String {
        format!("{} ({})", self.case.title(), self.settings.target)
    }
}

pub enum Event<R> {
    Unreadable(PathBuf, Error),
    Done(R),
}

pub struct Batch<'a> {
    pub paths: &'a [PathBuf],
    pub values: &'a Values,
    pub reads_expected: bool,
    /// As in [`Loader`](crate::front::Loader).
    pub finds_snapshots: bool,
    /// Whether folders yield bare shaders too.
    pub finds_shaders: bool,
    /// Takes a case by its file, its title (empty if the file cannot be read) and a number that counts cases evenly.
    pub selects: &'a (dyn Fn(&Path, &str, usize) -> bool + Sync),
}

/// The programs in the `number`-th file, and the files that they needed.
struct Loaded {
    path: PathBuf,
    number: usize,
    programs: Vec<Result<Program>>,
    /// Why it has none.
    warnings: Vec<Diagnostic>,
    files: Vec<PathBuf>,
}

impl Loaded {
    fn cases(&self) -> usize {
        self.programs.iter().flatten().flat_map(Program::cases).count()
    }
}

enum Unit<'a> {
    File(usize),
    Case(&'a Loaded, usize),
}

/// What one thread brings back from one unit of work.
struct Yield<R> {
    is_program: bool,
    files: Vec<PathBuf>,
    warnings: Vec<Diagnostic>,
    events: Vec<Event<R>>,
}

impl<'a> Batch<'a> {
    pub fn new(paths: &'a [PathBuf], values: &'a Values) -> Self {
        let reads_expected = values.overrides().is_empty();
        Self { paths, values, reads_expected, finds_snapshots: false, finds_shaders: false, selects: &|_, _, _| true }
    }

    pub fn run<R: Send>(
        &self,
        shell: &mut Shell<'_>,
        work: impl Fn(&mut Runner, &Job<'_>) -> R + Sync,
        mut on_event: impl FnMut(&mut Console, Event<R>),
    ) -> Result<()> {
        shell.watched.extend(self.paths.iter().cloned());
        let entries = discover(self.paths, self.finds_shaders, shell);
        let (shared, settings) = (shell.shared, shell.settings()?);
        let jobs = shared.jobs();
        let load = |file: usize| self.load(&entries[file], file, shared);
        // A few files are read first, so that their cases can be shared out. Many are read in the threads.
        let loaded: Vec<_> = (0..entries.len()).filter(|_| entries.len() < jobs).map(load).collect();
        let units: Vec<_> = match loaded.as_slice() {
            [] => (0..entries.len()).map(Unit::File).collect(),
            _ => loaded
                .iter()
                .flat_map(|file| (0..file.cases().max(1)).map(move |case| Unit::Case(file, case)))
                .collect(),
        };
        let process = |runner: &mut Runner, unit: &Unit<'_>| {
            let mut work = |job: &Job<'_>| work(runner, job);
            match *unit {
                Unit::File(file) => self.work_on(&load(file), None, shared, &settings, &mut work),
                Unit::Case(file, case) => self.work_on(file, Some(case), shared, &settings, &mut work),
            }
        };

        let mut found_any = false;
        shell.ensure_runners(jobs.min(units.len()))?;
        let Shell { runners, console, watched, .. } = shell;
        in_order(&units, runners, process, |index, done| {
            found_any |= done.is_program;
            watched.extend(done.files.into_iter().filter(|_| shared.watch));
            if matches!(units[index], Unit::File(_) | Unit::Case(_, 0)) {
                console.next_file();
            }
            console.report(&done.warnings);
            done.events.into_iter().for_each(|event| on_event(console, event));
            console.show_progress(index + 1, units.len());
        })?;
        if found_any || console.errors > 0 {
            return Ok(());
        }
        let help = "a folder yields the `.json` and `.jsonc` files that have code or `passes`, and its blessed shaders; `check --shaders` takes all its shaders, and `--modules` its `.glc.ts` and `.glc.js` files";
        Err(Diagnostic::error(Code::Usage, "no program was found").with_help(help).into())
    }

    fn load(&self, Entry { path, is_found }: &Entry, number: usize, shared: &Shared) -> Loaded {
        let mut loader = shared.loader(self.values.overrides(), self.reads_expected);
        loader.finds_snapshots = self.finds_snapshots;
        let mut warnings = Vec::new();
        let programs = if *is_found && !is_module(path) {
            Vec::from_iter(loader.load_if_program(path, &mut warnings))
        } else {
            loader.load(path)
        };
        Loaded { path: path.clone(), number, programs, warnings, files: loader.into_files() }
    }

    /// Works on the file's cases, or `only` on the one of that number. Its faults go with the first.
    fn work_on<R>(
        &self,
        file: &Loaded,
        only: Option<usize>,
        shared: &Shared,
        settings: &Settings,
        work: &mut dyn FnMut(&Job<'_>) -> R,
    ) -> Yield<R> {
        let (path, mut warnings, mut events) = (&file.path, file.warnings.clone(), Vec::new());
        let mut cases = Vec::new();
        for program in &file.programs {
            match program.as_ref().map_err(Error::clone).and_then(|program| Ok((program, self.cases_of(program)?))) {
                Ok((program, own)) => cases.extend(own.into_iter().map(|case| (program, case))),
                Err(error) if only.unwrap_or(0) == 0 && (self.selects)(path, "", file.number) => {
                    events.push(Event::Unreadable(path.clone(), error.map(|fault| fault.in_file(io::name_of(path)))));
                }
                Err(_) => {}
            }
        }
        for (number, (program, case)) in cases.into_iter().enumerate() {
            if only.unwrap_or(number) == number && (self.selects)(path, &case.title(), file.number + number) {
                warnings.extend_from_slice(program.warnings());
                for (position, &target) in shared.targets(program.targets()).iter().enumerate() {
                    let settings = Settings { target, ..settings.clone() };
                    events.push(Event::Done(work(&Job {
                        path,
                        program,
                        case,
                        settings,
                        is_first_target: position == 0,
                    })));
                }
            }
        }
        Yield { is_program: !file.programs.is_empty(), files: file.files.clone(), warnings, events }
    }

    fn cases_of<'p>(&self, program: &'p Program) -> Result<Vec<&'p Case>> {
        match &self.values.case {
            Some(name) => Ok(vec![program.case(Some(name))?]),
            None => Ok(program.cases().collect()),
        }
    }
}

/// Maps `units` on one thread for each runner, and hands the results over in their order.
fn in_order<U: Sync, R: Send>(
    units: &[U],
    runners: &mut [Runner],
    map: impl Fn(&mut Runner, &U) -> R + Sync,
    mut take: impl FnMut(usize, R),
) -> Result<()> {
    if let ([unit], [runner, ..]) = (units, &mut *runners) {
        take(0, map(runner, unit));
        return Ok(());
    }
    let next = AtomicUsize::new(0);
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        for runner in runners {
            let (sender, next, map) = (sender.clone(), &next, &map);
            let drain = move || {
                let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                claimed.map_while(|index| sender.send((index, map(runner, units.get(index)?))).ok()).count()
            };
            let started = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, drain);
            started.map_err(|error| Diagnostic::error(Code::Internal, format!("cannot start a thread: {error}")))?;
        }
        drop(sender);
        let (mut waiting, mut due) = (BTreeMap::new(), 0);
        for (index, result) in receiver {
            waiting.insert(index, result);
            while let Some(result) = waiting.remove(&due) {
                take(due, result);
                due += 1;
            }
        }
        Ok(())
    })
}
