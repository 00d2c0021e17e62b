//! Takes the place of `socket.rs` on systems where glc starts no worker.

use std::io::{self, Read, Write};
use std::process::Stdio;
use std::time::Instant;

pub enum Socket {}

impl Socket {
    pub fn pair() -> io::Result<(Self, Stdio)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn of_worker() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        match *self {}
    }

    pub fn set_deadline(&mut self, _: Instant) {
        match *self {}
    }
}

impl Read for Socket {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        match *self {}
    }
}

impl Write for Socket {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        match *self {}
    }

    fn flush(&mut self) -> io::Result<()> {
        match *self {}
    }
}
