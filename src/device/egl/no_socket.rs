//! Takes the place of `socket.rs` on systems where glc starts no worker.

use std::io;
use std::net::TcpStream;
use std::process::Stdio;

use crate::device::timed::Timed;

pub type Socket = Timed<TcpStream>;

pub fn pair() -> io::Result<([Socket; 2], Stdio)> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn of_worker() -> io::Result<[Socket; 2]> {
    Err(io::ErrorKind::Unsupported.into())
}
