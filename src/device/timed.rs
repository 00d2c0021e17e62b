//! A socket whose reads and writes all end at one deadline.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

pub struct Timed<S> {
    pub stream: S,
    pub deadline: Option<Instant>,
}

pub trait Stream: Read + Write {
    fn limit_reads(&self, time: Option<Duration>) -> io::Result<()>;
    fn limit_writes(&self, time: Option<Duration>) -> io::Result<()>;
}

macro_rules! impl_stream {
    ($socket:ty) => {
        impl Stream for $socket {
            fn limit_reads(&self, time: Option<Duration>) -> io::Result<()> {
                self.set_read_timeout(time)
            }

            fn limit_writes(&self, time: Option<Duration>) -> io::Result<()> {
                self.set_write_timeout(time)
            }
        }
    };
}

impl_stream!(TcpStream);
#[cfg(unix)]
impl_stream!(std::os::unix::net::UnixStream);

impl<S> Timed<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, deadline: None }
    }

    fn time_left(&self) -> io::Result<Option<Duration>> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) { Err(io::ErrorKind::TimedOut.into()) } else { Ok(left) }
    }
}

impl<S: Stream> Read for Timed<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.limit_reads(self.time_left()?)?;
        self.stream.read(buffer)
    }
}

impl<S: Stream> Write for Timed<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.limit_writes(self.time_left()?)?;
        // The timeout starts anew whenever a little more fits, so one write must stay small.
        self.stream.write(&bytes[..bytes.len().min(1 << 20)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
