//! Reading and writing files. Everything that touches the disk for a user goes through here.

mod interrupt;
mod lock;
pub mod npy;
pub mod parcel;
pub mod picture;

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

use atomic_write_file::AtomicWriteFile;

pub use interrupt::{end_with_input, uninterrupted};
pub use lock::lock_folder;

use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::limits::{MAX_COMPACT_ELEMENTS, MAX_TEXT_BYTES};
use crate::source::Source;
use crate::tensor::Shape;

/// The path that stands for standard input.
pub const STDIN: &str = "-";
pub const STDIN_NAME: &str = "<stdin>";

/// The path as reports give it: without `.` and `folder/..`, which GitHub matches to no file, and with `/` on any system.
pub fn name_of(path: &Path) -> String {
    let mut plain = PathBuf::new();
    for part in dunce::simplified(path).components() {
        // Above a link lies another folder than the one that holds the link.
        let is_real_folder = || plain.file_name().is_some() && plain.symlink_metadata().is_ok_and(|it| it.is_dir());
        match part {
            Component::CurDir => {}
            Component::ParentDir if is_real_folder() => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    if plain.as_os_str().is_empty() { path } else { &plain }.display().to_string().replace(MAIN_SEPARATOR, "/")
}

/// The path from the current folder, if it lies within that.
pub fn seen_from_here(path: &Path) -> PathBuf {
    std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path).to_owned()
}

pub fn cannot(action: &str, path: &Path, error: impl std::fmt::Display) -> Error {
    let name = name_of(path);
    Diagnostic::error(Code::Io, format!("cannot {action} `{name}`: {error}")).in_file(name).into()
}

/// The error for a file that can be read but is not what its name says.
pub fn damaged(path: &Path, why: impl std::fmt::Display) -> Error {
    let name = name_of(path);
    Diagnostic::error(Code::InvalidFile, format!("cannot use `{name}`: {why}")).in_file(name).into()
}

/// Opening a pipe waits for a writer, who may never come.
pub fn refuse_stream(path: &Path) -> Result<()> {
    match fs::metadata(path) {
        Ok(it) if !it.is_file() && !it.is_dir() => Err(cannot("read", path, "it is a pipe, a socket or a device")),
        _ => Ok(()),
    }
}

/// For a file whose values take more room in memory than on disk.
fn refuse_large_compact(path: &Path, shape: &Shape, kind: &str) -> Result<()> {
    if shape.elements() <= MAX_COMPACT_ELEMENTS {
        return Ok(());
    }
    let name = name_of(path);
    let message = format!("`{name}` has shape {shape}, and the limit for {kind} is {MAX_COMPACT_ELEMENTS} values");
    Err(Diagnostic::error(Code::LimitExceeded, message).in_file(name).into())
}

/// The path's extension in lower case, or "".
pub fn extension(path: &Path) -> String {
    path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).unwrap_or_default()
}

pub fn read_source(path: &Path) -> Result<Arc<Source>> {
    let read = |reader: &mut dyn Read| {
        // Most programs fit, and are then read in one call.
        let mut bytes = Vec::with_capacity(1 << 13);
        reader.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    let (name, bytes) = match path.to_str() {
        Some(STDIN) => (STDIN_NAME.to_owned(), read(&mut io::stdin())),
        _ => (name_of(path), File::open(path).and_then(|mut file| read(&mut file))),
    };
    let bytes = bytes.map_err(|error| cannot("read", path, error))?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", MAX_TEXT_BYTES >> 20);
        let help = "keep large tensors in `.npy` files, and name them with `\"file\"`";
        return Err(Diagnostic::error(Code::LimitExceeded, message).in_file(name).with_help(help).into());
    }
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let source = Source::file(name, text);
    match source.text().find(char::REPLACEMENT_CHARACTER).filter(|_| is_malformed) {
        Some(at) => Err(Diagnostic::error(Code::InvalidFile, format!("this is not valid {}", encoding.name()))
            .at(source.span(at..at + 1))
            .with_help("save the file as UTF-8")
            .into()),
        None => Ok(source),
    }
}

/// Replaces the file only once all of its new content is on disk.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        // Going through a link keeps the link.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if fs::metadata(&path).is_ok_and(|existing| !existing.is_file()) {
            return write(&mut File::create(&path)?);
        }
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        // The new content has a temporary name until it is renamed.
        uninterrupted(|| {
            let mut file = BufWriter::new(AtomicWriteFile::open(&path)?);
            write(&mut file)?;
            file.into_inner()?.commit()
        })
    };
    attempt().map_err(|error| cannot("write", path, error))
}

pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    write_atomically(path, |file| file.write_all(bytes))
}
