//! Finds the files that paths name.

use std::path::{Path, PathBuf};

use super::console::Console;
use crate::io;

/// A file to read.
pub struct Entry {
    pub path: PathBuf,
    /// A folder search found it, so it need not be a program at all.
    pub is_found: bool,
}

pub fn discover(paths: &[PathBuf], console: &mut Console) -> Vec<Entry> {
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
