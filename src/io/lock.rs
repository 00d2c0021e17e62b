//! Keeps two runs of glc from writing into one folder at once.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::cannot;
use crate::diagnostic::Result;

const PATIENCE: Duration = Duration::from_secs(60);

/// The lock lasts until the result is dropped.
pub fn lock_folder(folder: &Path) -> Result<File> {
    let handle = open(folder).map_err(|error| cannot("lock", folder, error))?;
    let started = Instant::now();
    // A file system that has no locks gives another error, and is used without.
    while let Err(TryLockError::WouldBlock) = handle.try_lock() {
        if started.elapsed() > PATIENCE {
            return Err(cannot("lock", folder, "another process has held it for a minute"));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(handle)
}

#[cfg(unix)]
fn open(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// Windows locks only files, so one in the temporary folder stands for it.
#[cfg(windows)]
fn open(folder: &Path) -> io::Result<File> {
    use std::hash::BuildHasher;
    let name = format!("glc-{:x}.lock", rustc_hash::FxBuildHasher.hash_one(folder.canonicalize()?));
    File::options().create(true).truncate(false).write(true).open(std::env::temp_dir().join(name))
}
