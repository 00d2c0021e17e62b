//! glc's end of a worker process. A driver that hangs or crashes takes only the worker with it.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::explain;
use super::gl::{Extent, Failure};
use super::protocol::{Opening, Request, WORKER_ARGUMENT, receive, send};
use super::socket::{self, Socket};
use crate::device::capabilities::{Capabilities, Trials};
use crate::device::{Gpu, Id, Timings};
use crate::diagnostic::Error;

const START_LIMIT: Duration = Duration::from_secs(25);

/// Why a worker gave no answer.
#[derive(Debug)]
pub enum Halt {
    Failed(Failure),
    TimedOut,
    /// With how it ended and its last words.
    Crashed(String),
    CannotStart(String),
}

struct Process {
    child: Child,
    input: BufReader<Socket>,
    output: BufWriter<Socket>,
    printed: File,
    /// It has timed out or died, or its context may be lost.
    is_spoilt: bool,
}

impl Process {
    fn start(executable: &Path, prefers_softpipe: bool, opening: &Opening) -> Result<Self, Halt> {
        let spawn = || {
            let ([mut input, mut output], theirs) = socket::pair()?;
            let printed = tempfile::tempfile().or_else(|_| File::options().read(true).write(true).open("/dev/null"))?;
            let mut command = Command::new(executable);
            command.arg(WORKER_ARGUMENT).stdin(theirs).stdout(Stdio::null()).stderr(printed.try_clone()?);
            command.envs(prefers_softpipe.then_some(("GALLIUM_DRIVER", "softpipe")));
            [input.deadline, output.deadline] = [Some(Instant::now() + START_LIMIT); 2];
            let (input, output) = (BufReader::new(input), BufWriter::with_capacity(1 << 16, output));
            Ok(Self { child: command.spawn()?, input, output, printed, is_spoilt: false })
        };
        let mut process: Self = spawn().map_err(|error: io::Error| match error.kind() {
            io::ErrorKind::Unsupported => Halt::Failed(Failure::NotLinux),
            _ => Halt::CannotStart(format!("cannot start `{}` as a worker: {error}", executable.display())),
        })?;
        process.talk(|process| send(&mut process.output, opening))?;
        Ok(process)
    }

    fn talk<T>(&mut self, exchange: impl FnOnce(&mut Self) -> io::Result<T>) -> Result<T, Halt> {
        let outcome = exchange(self);
        self.is_spoilt |= outcome.is_err();
        outcome.map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => Halt::TimedOut,
            _ => Halt::Crashed(self.post_mortem()),
        })
    }

    fn answer<T: DeserializeOwned>(&mut self) -> Result<T, Halt> {
        let answer: Result<T, Failure> =
            self.talk(|process| process.output.flush().and_then(|()| receive(&mut process.input)))?;
        self.is_spoilt |= matches!(answer, Err(Failure::Gl { .. }));
        answer.map_err(Halt::Failed)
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

fn unstarted(halt: Halt) -> Error {
    explain::halt(halt, "the GL driver", "starting", START_LIMIT).into()
}

pub struct Worker {
    process: Process,
    pub capabilities: Capabilities,
    pub trials: Trials,
}

impl Worker {
    pub fn start(executable: &Path, gpu: &Gpu) -> Result<Self, Error> {
        let wants_softpipe = *gpu == Gpu::named("softpipe");
        let start = |prefers_softpipe, gpu: &Gpu| {
            let mut process = Process::start(executable, prefers_softpipe, &Opening::Context(gpu.clone()))?;
            let (capabilities, trials) = process.answer()?;
            Ok(Self { process, capabilities, trials })
        };
        start(wants_softpipe, gpu).map_err(|halt| {
            // A Mesa that is asked for a renderer that it lacks has no context at all.
            let lacks_softpipe = wants_softpipe && start(false, &Gpu::Software).is_ok();
            unstarted(if lacks_softpipe { Halt::Failed(Failure::NoSoftpipe) } else { halt })
        })
    }

    /// Each device's renderer, or why it has none.
    pub fn list_gpus(executable: &Path) -> Result<Vec<String>, Error> {
        Process::start(executable, false, &Opening::ListGpus)
            .and_then(|mut process| process.answer())
            .map_err(unstarted)
    }

    /// Whether it can be given another run.
    pub fn is_sound(&mut self) -> bool {
        !self.process.is_spoilt && matches!(self.process.child.try_wait(), Ok(None))
    }

    pub fn set_deadline(&mut self, deadline: Instant) {
        self.process.input.get_mut().deadline = Some(deadline);
        self.process.output.get_mut().deadline = Some(deadline);
    }

    /// Sends a request that gets no answer. A failure shows at the next one that does.
    pub fn tell(&mut self, request: &Request) -> Result<(), Halt> {
        self.process.talk(|process| send(&mut process.output, request))
    }

    /// Lets the worker free a run's objects while glc does other work.
    pub fn reset(&mut self) -> Result<(), Halt> {
        self.tell(&Request::Reset)?;
        self.process.talk(|process| process.output.flush())
    }

    pub fn upload(&mut self, id: Id, extent: Extent, floats: &[f32]) -> Result<(), Halt> {
        self.tell(&Request::Upload(id, extent))?;
        self.process.talk(|process| process.output.write_all(bytemuck::cast_slice(floats)))
    }

    pub fn finish(&mut self) -> Result<Timings, Halt> {
        self.tell(&Request::Finish)?;
        self.process.answer()
    }

    pub fn download(&mut self, id: Id, extent: Extent) -> Result<(Vec<f32>, Timings), Halt> {
        self.tell(&Request::Download(id, extent))?;
        self.process.answer::<Timings>()?;
        let mut floats = vec![0.0; extent.floats()];
        self.process.talk(|process| process.input.read_exact(bytemuck::cast_slice_mut(&mut floats)))?;
        Ok((floats, self.process.answer()?))
    }
}
