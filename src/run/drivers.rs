//! The workers of one runner, each started when it is first needed.

use std::path::PathBuf;

use crate::device::Gpu;
use crate::device::egl::Worker;
use crate::diagnostic::{Code, Error};

pub struct Drivers {
    pub executable: PathBuf,
    /// With the error, where there is no such driver, so that a batch looks for it only once.
    known: Vec<(Gpu, Result<Worker, Error>)>,
}

impl Drivers {
    pub fn new(executable: PathBuf) -> Self {
        Self { executable, known: Vec::new() }
    }

    pub fn with_worker<T, E: From<Error>>(
        &mut self,
        gpu: &Gpu,
        work: impl FnOnce(&mut Worker) -> Result<T, E>,
    ) -> Result<T, E> {
        self.known
            .retain_mut(|(_, found)| found.as_mut().map_or_else(|error| error.has(Code::NoDriver), Worker::is_sound));
        let index = self.known.iter().position(|(known, _)| known == gpu).unwrap_or_else(|| {
            self.known.push((gpu.clone(), Worker::start(&self.executable, gpu)));
            self.known.len() - 1
        });
        let worker = self.known[index].1.as_mut().map_err(|error| error.clone())?;
        let outcome = work(worker);
        // It frees the run's objects while glc does other work. One that is stuck must not go on beside that.
        if !worker.is_sound() || worker.reset().is_err() {
            drop(self.known.swap_remove(index));
        }
        outcome
    }
}
