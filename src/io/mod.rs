//! Reading and writing files. Everything that touches the disk for a user goes through here.

pub mod npy;
pub mod picture;

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::sync::Arc;

use atomic_write_file::AtomicWriteFile;

use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::limits::MAX_TEXT_BYTES;
use crate::source::Source;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

pub fn cannot(action: &str, path: &Path, error: impl std::fmt::Display) -> Error {
    Diagnostic::error(Code::Io, format!("cannot {action} `{}`: {error}", path.display())).into()
}

/// The error for a file that can be read but is not what its name says.
pub fn damaged(path: &Path, why: impl std::fmt::Display) -> Error {
    Diagnostic::error(Code::InvalidFile, format!("cannot use `{}`: {why}", path.display())).into()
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
        Some(STDIN) => ("<stdin>".to_owned(), read(&mut io::stdin())),
        _ => (path.display().to_string(), File::open(path).and_then(|mut file| read(&mut file))),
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
        let mut file = BufWriter::new(AtomicWriteFile::open(&path)?);
        write(&mut file)?;
        file.into_inner()?.commit()
    };
    attempt().map_err(|error| cannot("write", path, error))
}

pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    write_atomically(path, |file| file.write_all(bytes))
}
