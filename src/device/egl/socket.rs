//! What joins glc and a worker: a socket that is the worker's standard input. Each end is given twice, to read and write.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use crate::device::timed::Timed;

pub type Socket = Timed<UnixStream>;

/// glc's end, and the worker's.
pub fn pair() -> io::Result<([Socket; 2], Stdio)> {
    let (ours, theirs) = UnixStream::pair()?;
    Ok(([ours.try_clone()?, ours].map(Timed::new), OwnedFd::from(theirs).into()))
}

/// The worker's end. Its process is killed once the other closes.
pub fn of_worker() -> io::Result<[Socket; 2]> {
    let stream = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // The main thread may be stuck in an endless shader when glc dies.
    crate::io::end_with_input();
    Ok([stream.try_clone()?, stream].map(Timed::new))
}
