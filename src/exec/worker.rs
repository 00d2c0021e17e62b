//! glc's end of a worker process. A driver that hangs or crashes takes only the worker with it.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::protocol::{Opening, Request, WORKER_ARGUMENT, receive, send};
use crate::diagnostic::Error;
use crate::gl::{Capabilities, Extent, Failure, Gpu, Id, Probe, Timings};

const START_LIMIT: Duration = Duration::from_secs(25);

/// Why a run stopped.
#[derive(Debug)]
pub enum Stop {
    Failed(Failure),
    TimedOut,
    /// With how it ended and its last words.
    Crashed(String),
    CannotStart(io::Error),
    /// glc itself refuses to go on.
    Refused(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}

pub type Outcome<T> = Result<T, Stop>;

/// A socket whose reads and writes all end at one deadline.
struct Timed {
    socket: UnixStream,
    deadline: Instant,
}

impl Timed {
    fn time_left(&self) -> io::Result<Option<Duration>> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() { Err(io::ErrorKind::TimedOut.into()) } else { Ok(Some(left)) }
    }
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.socket.set_read_timeout(self.time_left()?)?;
        self.socket.read(buffer)
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.set_write_timeout(self.time_left()?)?;
        // The timeout starts anew whenever a little more fits, so one write must stay small.
        self.socket.write(&bytes[..bytes.len().min(1 << 20)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Process {
    child: Child,
    input: BufReader<Timed>,
    output: BufWriter<Timed>,
    printed: File,
}

impl Process {
    fn start(executable: &Path, prefers_softpipe: bool, opening: &Opening) -> Outcome<Self> {
        let spawn = || {
            let (ours, theirs) = UnixStream::pair()?;
            let printed = tempfile::tempfile().or_else(|_| File::options().read(true).write(true).open("/dev/null"))?;
            let mut command = Command::new(executable);
            command
                .arg(WORKER_ARGUMENT)
                .stdin(OwnedFd::from(theirs))
                .stdout(Stdio::null())
                .stderr(printed.try_clone()?);
            command.envs(prefers_softpipe.then_some(("GALLIUM_DRIVER", "softpipe")));
            let timed = |socket| Timed { socket, deadline: Instant::now() + START_LIMIT };
            let (input, output) =
                (BufReader::new(timed(ours.try_clone()?)), BufWriter::with_capacity(1 << 16, timed(ours)));
            Ok(Self { child: command.spawn()?, input, output, printed })
        };
        let mut process: Self = spawn().map_err(Stop::CannotStart)?;
        process.talk(|process| send(&mut process.output, opening))?;
        Ok(process)
    }

    fn talk<T>(&mut self, exchange: impl FnOnce(&mut Self) -> io::Result<T>) -> Outcome<T> {
        exchange(self).map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => Stop::TimedOut,
            _ => Stop::Crashed(self.post_mortem()),
        })
    }

    fn answer<T: DeserializeOwned>(&mut self) -> Outcome<T> {
        let answer: Result<T, Failure> =
            self.talk(|process| process.output.flush().and_then(|()| receive(&mut process.input)))?;
        answer.map_err(Stop::Failed)
    }

    fn post_mortem(&mut self) -> String {
        // One that has died keeps the status that it died with.
        let _ = self.child.kill();
        let status = self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let mut printed = Vec::new();
        let _ = self.printed.rewind().and_then(|()| (&self.printed).take(1 << 16).read_to_end(&mut printed));
        let printed = String::from_utf8_lossy(&printed);
        printed.lines().rfind(|line| !line.trim().is_empty()).map_or(status.clone(), |last| format!("{status}; {last}"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn list_gpus(executable: &Path) -> Outcome<Vec<String>> {
    Process::start(executable, false, &Opening::ListGpus)?.answer()
}

pub struct Worker {
    process: Process,
    pub capabilities: Capabilities,
    pub probe: Probe,
}

impl Worker {
    /// `prefers_softpipe` counts only on Mesa's software device.
    pub fn start(executable: &Path, gpu: &Gpu, prefers_softpipe: bool) -> Outcome<Self> {
        let mut process = Process::start(executable, prefers_softpipe, &Opening::Context(gpu.clone()))?;
        let (capabilities, probe) = process.answer()?;
        Ok(Self { process, capabilities, probe })
    }

    pub fn is_softpipe(&self) -> bool {
        self.capabilities.renderer.contains("softpipe")
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.process.child.try_wait(), Ok(None))
    }

    pub fn set_deadline(&mut self, deadline: Instant) {
        self.process.input.get_mut().deadline = deadline;
        self.process.output.get_mut().deadline = deadline;
    }

    /// Sends a request that gets no answer. A failure shows at the next one that does.
    pub fn tell(&mut self, request: &Request) -> Outcome<()> {
        self.process.talk(|process| send(&mut process.output, request))
    }

    /// Lets the worker free a run's objects while glc does other work.
    pub fn reset(&mut self) -> Outcome<()> {
        self.tell(&Request::Reset)?;
        self.process.talk(|process| process.output.flush())
    }

    pub fn upload(&mut self, id: Id, extent: Extent, floats: &[f32]) -> Outcome<()> {
        self.tell(&Request::Upload(id, extent))?;
        self.process.talk(|process| process.output.write_all(bytemuck::cast_slice(floats)))
    }

    pub fn finish(&mut self) -> Outcome<Timings> {
        self.tell(&Request::Finish)?;
        self.process.answer()
    }

    pub fn download(&mut self, id: Id, extent: Extent) -> Outcome<(Vec<f32>, Timings)> {
        self.tell(&Request::Download(id, extent))?;
        self.process.answer::<Timings>()?;
        let mut floats = vec![0.0; extent.floats()];
        self.process.talk(|process| process.input.read_exact(bytemuck::cast_slice_mut(&mut floats)))?;
        Ok((floats, self.process.answer()?))
    }
}
