//! Finds the files that paths name.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use super::Shell;
use super::console::Console;
use crate::diagnostic::wording::{count, quoted_list};
use crate::diagnostic::{Code, Diagnostic};
use crate::front::{is_marked_module, role_of, snapshot_path};
use crate::io;

/// A file to read.
pub struct Entry {
    pub path: PathBuf,
    /// A folder search found it, so it need not be a program at all.
    pub is_found: bool,
}

/// A folder yields its JSON files and blessed shaders, and its other shaders and its modules too if they are wanted.
pub fn discover(paths: &[PathBuf], wants_shaders: bool, shell: &mut Shell<'_>) -> Vec<Entry> {
    let is_wanted = |file: &Path| match role_of(file) {
        Some(_) => wants_shaders || snapshot_path(file, true).exists(),
        None => is_json(file) || is_marked_module(file),
    };
    let mut entries = Vec::new();
    for path in paths {
        if path.is_dir() {
            entries
                .extend(search(path, &is_wanted, shell.console).into_iter().map(|path| Entry { path, is_found: true }));
        } else {
            entries.push(Entry { path: path.clone(), is_found: false });
        }
    }
    // A link to a file is a program of its own, since its name and its neighbours differ.
    let identity =
        |path: &Path| Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let identity = |entry: &Entry| identity(&entry.path).unwrap_or_else(|| entry.path.clone());
    // A module is code, which runs only if it is asked for.
    let is_skipped = |entry: &mut Entry| entry.is_found && !shell.shared.modules && is_marked_module(&entry.path);
    let mut skipped = Vec::from_iter(entries.extract_if(.., is_skipped));
    // One search gives no file twice.
    if paths.len() > 1 {
        let mut seen = HashSet::new();
        entries.retain(|entry| seen.insert(identity(entry)));
        skipped.retain(|entry| seen.insert(identity(entry)));
    }
    shell.console.report(&skipped_modules(&skipped));
    entries
}

fn skipped_modules(skipped: &[Entry]) -> Option<Diagnostic> {
    const MOST_NAMED: usize = 20;
    let names = quoted_list(skipped.iter().take(MOST_NAMED).map(|entry| io::name_of(&entry.path)), "and");
    let among = if skipped.len() > MOST_NAMED { ", among them" } else { ":" };
    let message = format!("skipped {}{among} {names}", count(skipped.len(), "module"));
    let help = "`--modules` runs them, with your rights";
    Some(Diagnostic::warning(Code::SkippedModule, message).with_help(help).in_file(io::name_of(&skipped.first()?.path)))
}

/// Linked folders come last, so that a file is known by its own path if it has one here.
fn search(root: &Path, is_wanted: &dyn Fn(&Path) -> bool, console: &mut Console) -> Vec<PathBuf> {
    let real = |folder: &Path| folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let (mut files, mut searched, mut waiting) = (Vec::new(), HashSet::new(), VecDeque::from([root.to_owned()]));
    while let Some(folder) = waiting.pop_front() {
        if !searched.insert(real(&folder)) {
            continue;
        }
        if folder != root && real(root).starts_with(real(&folder)) {
            let name = io::name_of(&folder);
            let message = format!("`{name}` is not searched, since it links to a folder above `{}`", io::name_of(root));
            console.report([&Diagnostic::warning(Code::Usage, message).in_file(name)]);
            continue;
        }
        // A test must not drop out unseen because git ignores it, so only hidden folders and packages are passed over.
        let mut walk = ignore::WalkBuilder::new(&folder);
        walk.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp);
        for found in walk.filter_entry(|entry| entry.file_name() != "node_modules").build() {
            match found.map(ignore::DirEntry::into_path) {
                Ok(file) if !file.is_dir() => files.extend(is_wanted(&file).then_some(file)),
                Ok(link) if link.is_symlink() => waiting.push_back(link),
                Ok(inner) => _ = searched.insert(real(&inner)),
                Err(error) => console.report(io::cannot("search", &folder, error).diagnostics()),
            }
        }
    }
    files
}

pub fn is_json(path: &Path) -> bool {
    matches!(io::extension(path).as_str(), "json" | "jsonc")
}
