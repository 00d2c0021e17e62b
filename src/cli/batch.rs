//! Finds the programs that paths name, works on their cases in parallel, and reports in order.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use super::Shell;
use super::args::Values;
use super::console::Console;
use crate::compile::STACK_BYTES;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::front::Loader;
use crate::io;
use crate::{Case, Program, Runner, Settings};

/// A file to read.
pub struct Entry {
    pub path: PathBuf,
    /// A folder search found it, so it need not be a program at all.
    is_found: bool,
}

/// One case on one target.
pub struct Job<'a> {
    pub path: &'a Path,
    pub case: &'a Case,
    pub settings: Settings,
    /// Whether this is the first of the case's targets.
    pub is_first_target: bool,
}

pub enum Event<R> {
    Unreadable(PathBuf, Error),
    Done(R),
}

pub struct Batch<'a> {
    pub paths: &'a [PathBuf],
    pub values: &'a Values,
    pub reads_expected: bool,
    /// Takes a case by its file, its title (empty for a file that cannot be read) and a number that counts cases evenly.
    pub selects: &'a (dyn Fn(&Path, &str, usize) -> bool + Sync),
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
        Self { paths, values, reads_expected: values.overrides().is_empty(), selects: &|_, _, _| true }
    }

    pub fn run<R: Send>(
        &self,
        shell: &mut Shell<'_>,
        work: impl Fn(&mut Runner, &Job<'_>) -> R + Sync,
        mut on_event: impl FnMut(&mut Console, Event<R>),
    ) -> Result<()> {
        shell.watched.extend(self.paths.iter().cloned());
        let entries = discover(self.paths, &mut shell.console);
        let (shared, settings) = (shell.shared, shell.settings()?);
        let load = |entry: &Entry| {
            let loader = Loader::new(self.values.overrides(), shared.pixel_range, self.reads_expected);
            let programs = if entry.is_found {
                Vec::from_iter(loader.load_if_program(&entry.path))
            } else {
                loader.load(&entry.path)
            };
            (programs, loader.into_files())
        };
        // A few files are read first, so that their cases can be shared out. Many are read in the threads.
        let shares = if entries.len() < shared.jobs() { shared.jobs() } else { 1 };
        let loaded: Vec<_> = entries.iter().take(if shares > 1 { usize::MAX } else { 0 }).map(load).collect();
        let units: Vec<_> = (0..entries.len())
            .flat_map(|file| {
                let parts = loaded
                    .get(file)
                    .map_or(1, |(programs, _)| programs.iter().flatten().flat_map(Program::cases).count().max(1));
                (0..parts).map(move |part| (file, (shares > 1).then_some(part)))
            })
            .collect();

        let process = |runner: &mut Runner, &(file, part): &(usize, Option<usize>)| {
            let own = loaded.get(file).is_none().then(|| load(&entries[file]));
            let (programs, files) = own.as_ref().unwrap_or_else(|| &loaded[file]);
            let (path, is_first_part) = (&entries[file].path, part.is_none_or(|part| part == 0));
            let mut done = Yield {
                is_program: !programs.is_empty(),
                files: files.clone(),
                warnings: Vec::new(),
                events: Vec::new(),
            };
            let mut number = 0;
            for program in programs {
                let cases =
                    program.as_ref().map_err(Error::clone).and_then(|program| Ok((program, self.cases_of(program)?)));
                let (program, cases) = match cases {
                    Ok(found) => found,
                    Err(error) => {
                        let is_ours = is_first_part && (self.selects)(path, "", file);
                        done.events.extend(is_ours.then(|| Event::Unreadable(path.clone(), error)));
                        continue;
                    }
                };
                for case in cases {
                    if part.is_none_or(|part| part == number) && (self.selects)(path, &case.title(), file + number) {
                        done.warnings.extend_from_slice(program.warnings());
                        for (position, &target) in shared.targets(program.targets()).iter().enumerate() {
                            let job = Job {
                                path,
                                case,
                                settings: Settings { target, ..settings.clone() },
                                is_first_target: position == 0,
                            };
                            done.events.push(Event::Done(work(runner, &job)));
                        }
                    }
                    number += 1;
                }
            }
            done
        };

        let mut found_any = false;
        shell.ensure_runners(shared.jobs().min(units.len()))?;
        let Shell { runners, console, watched, .. } = shell;
        in_order(&units, runners, process, |index, done| {
            found_any |= done.is_program;
            watched.extend(done.files.into_iter().filter(|_| shared.watch));
            if units[index].1.is_none_or(|part| part == 0) {
                console.next_file();
            }
            console.report(&done.warnings);
            done.events.into_iter().for_each(|event| on_event(console, event));
            console.show_progress(index + 1, units.len());
        })?;
        if found_any || console.errors > 0 {
            return Ok(());
        }
        let help = "a folder yields its `.json` and `.jsonc` files that have `userCode`, `userCodeFile` or `passes`";
        Err(Diagnostic::error(Code::Usage, "no program was found").with_help(help).into())
    }

    fn cases_of<'p>(&self, program: &'p Program) -> Result<Vec<&'p Case>> {
        match &self.values.case {
            Some(name) => Ok(vec![program.case(Some(name))?]),
            None => Ok(program.cases().collect()),
        }
    }
}

fn discover(paths: &[PathBuf], console: &mut Console) -> Vec<Entry> {
    let mut entries = Vec::new();
    for path in paths {
        if !path.is_dir() {
            entries.push(Entry { path: path.clone(), is_found: false });
            continue;
        }
        // A test must not drop out unseen because git ignores it, so only hidden folders and packages are passed over.
        let mut walk = ignore::WalkBuilder::new(path);
        walk.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp);
        for found in walk.filter_entry(|entry| entry.file_name() != "node_modules").build() {
            match found.map(ignore::DirEntry::into_path) {
                Ok(file) if is_json(&file) && !file.is_dir() => entries.push(Entry { path: file, is_found: true }),
                Ok(_) => {}
                Err(error) => console.report(io::cannot("search", path, error).diagnostics()),
            }
        }
    }
    let mut seen = std::collections::HashSet::new();
    entries.retain(|entry| seen.insert(entry.path.clone()));
    entries
}

pub fn is_json(path: &Path) -> bool {
    matches!(io::extension(path).as_str(), "json" | "jsonc")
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
