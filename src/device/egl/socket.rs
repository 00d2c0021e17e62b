//! What joins glc and a worker: a socket that is the worker's standard input.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, getpid, kill_process};

pub struct Socket {
    stream: UnixStream,
    deadline: Option<Instant>,
}

impl Socket {
    /// glc's end, and the worker's.
    pub fn pair() -> io::Result<(Self, Stdio)> {
        let (stream, theirs) = UnixStream::pair()?;
        Ok((Self { stream, deadline: None }, OwnedFd::from(theirs).into()))
    }

    /// The worker's end. Its process is killed once the other closes.
    pub fn of_worker() -> io::Result<Self> {
        let stream = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let watched = stream.try_clone()?;
        // The main thread may be stuck in an endless shader when glc dies, and so may the driver's exit handlers.
        std::thread::spawn(move || {
            while poll(&mut [PollFd::new(&watched, PollFlags::empty())], None).is_err() {}
            kill_process(getpid(), Signal::KILL)
        });
        Ok(Self { stream, deadline: None })
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { stream: self.stream.try_clone()?, ..*self })
    }

    /// All reads and writes end then.
    pub fn set_deadline(&mut self, deadline: Instant) {
        self.deadline = Some(deadline);
    }

    fn time_left(&self) -> io::Result<Option<Duration>> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) { Err(io::ErrorKind::TimedOut.into()) } else { Ok(left) }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(self.time_left()?)?;
        self.stream.read(buffer)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.time_left()?)?;
        // The timeout starts anew whenever a little more fits, so one write must stay small.
        self.stream.write(&bytes[..bytes.len().min(1 << 20)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
