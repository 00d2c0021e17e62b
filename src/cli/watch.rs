//! `--watch`

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, SystemTime};

use notify::{EventKind, RecursiveMode, Watcher};

use super::args::Shared;
use super::console::Console;
use super::discover::is_json;
use crate::diagnostic::{Code, Diagnostic};
use crate::front::is_marked_module;

/// An editor's save is several events. This much quiet ends it.
const SETTLE: Duration = Duration::from_millis(10);

type Events = Receiver<notify::Result<notify::Event>>;

/// Does `round` again whenever a path that it gave changes. It returns only if watching fails.
pub fn repeat(shared: &Shared, mut round: impl FnMut() -> (u8, Vec<PathBuf>)) -> u8 {
    let mut console = Console::new(shared, false);
    let (sender, events) = mpsc::channel();
    let failure = notify::recommended_watcher(sender).and_then(|mut watcher| -> notify::Result<()> {
        let mut known = HashSet::new();
        loop {
            let started = SystemTime::now();
            let paths: HashSet<_> = round().1.iter().flat_map(|path| spellings(path)).collect();
            let mut was_missed = false;
            for path in &paths {
                // Editors save by renaming, so it is the folder that must be watched. It may not exist yet.
                let Some(folder) = path.ancestors().find(|folder| folder.is_dir()) else { continue };
                let is_searched = paths.contains(folder) || folder.ancestors().any(|outer| paths.contains(outer));
                if folder == path || !is_searched {
                    watcher.watch(
                        folder,
                        if is_searched { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive },
                    )?;
                }
                let is_newer =
                    || path.metadata().and_then(|file| file.modified()).is_ok_and(|modified| modified > started);
                was_missed |= known.insert(path.clone()) && is_newer();
            }
            if console.is_human() {
                console.note("watching for changes; Ctrl-C stops");
            }
            if !was_missed {
                wait_for_change(&events, &paths)?;
            }
        }
    });
    console.report(
        failure.err().map(|error| Diagnostic::error(Code::Io, format!("cannot watch the files: {error}"))).as_ref(),
    );
    console.finish()
}

/// The path as events will name it, and what it links to.
fn spellings(path: &Path) -> impl Iterator<Item = PathBuf> {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let in_real_folder = absolute.parent().and_then(|folder| folder.canonicalize().ok()).zip(absolute.file_name());
    let own = in_real_folder.map_or(absolute.clone(), |(folder, name)| folder.join(name));
    std::iter::once(own).chain(absolute.canonicalize())
}

fn wait_for_change(events: &Events, paths: &HashSet<PathBuf>) -> notify::Result<()> {
    let matters = |changed: &PathBuf| {
        let is_in_searched_folder = || changed.ancestors().any(|folder| paths.contains(folder));
        paths.iter().any(|path| path.starts_with(changed))
            || ((is_json(changed) || is_marked_module(changed) || changed.is_dir()) && is_in_searched_folder())
    };
    for event in events {
        let event = event?;
        if event.need_rescan() || (!matches!(event.kind, EventKind::Access(_)) && event.paths.iter().any(matters)) {
            break;
        }
    }
    // A folder that is never quiet must not put the round off for ever.
    std::iter::from_fn(|| events.recv_timeout(SETTLE).ok()).take(1000).count();
    Ok(())
}
