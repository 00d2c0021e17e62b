//! Runs compiled cases in worker processes, and chooses the renderer for each.

mod bench;
mod explain;
mod protocol;
mod requirements;
mod server;
mod session;
mod worker;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use bench::Measurement;
pub use protocol::{Request, WORKER_ARGUMENT};
pub use server::serve;
pub use session::Session;
pub use worker::Outcome;

use crate::compile::Compiled;
use crate::diagnostic::{Diagnostic, Result};
use crate::gl::{Capabilities, Failure, Gpu, Probe};
use crate::target::Engine;
use crate::tensor::Tensor;
use worker::{Stop, Worker};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);

/// llvmpipe takes 13 to 30 ms to compile a shader and softpipe 1, but softpipe then interprets it.
/// Up to about this many statements, that is the quicker way to the result.
const SMALL_WORK: f64 = 400_000.0;

/// How results come back from the GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Readback {
    /// As floats if the driver can, and else as bytes.
    #[default]
    Auto,
    /// As floats.
    Float,
    /// A shader turns each float into four bytes first.
    Bytes,
}

/// Runs shaders in worker processes that it starts as needed and reuses. They end with it.
///
/// A hang or a crash of the driver fails one run, and the next gets a fresh worker.
pub struct Runner {
    executable: PathBuf,
    /// The device to use. Set it before the first run.
    pub gpu: Gpu,
    /// The time after which one run is given up. The default is 20 seconds.
    pub timeout: Duration,
    /// How results are read.
    pub readback: Readback,
    usual: Option<Worker>,
    softpipe: Option<Worker>,
    /// Asking for softpipe gave another renderer or none, so there is no use in asking again.
    lacks_softpipe: bool,
    pub(crate) last_renderer: Option<String>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Runner {
    /// `executable` is the `glc` binary of this same release, which serves as the worker.
    pub fn new(executable: impl Into<PathBuf>) -> Self {
        Self {
            executable: executable.into(),
            gpu: Gpu::Auto,
            timeout: DEFAULT_TIMEOUT,
            readback: Readback::Auto,
            usual: None,
            softpipe: None,
            lacks_softpipe: false,
            last_renderer: None,
            warnings: Vec::new(),
        }
    }

    /// Runs the case and gives its result.
    pub fn run(&mut self, compiled: &Compiled) -> Result<Tensor> {
        self.run_until(compiled, compiled.stage_of(None)?)
    }

    /// The name of the renderer that the last run ended on.
    pub fn renderer(&self) -> Option<&str> {
        self.last_renderer.as_deref()
    }

    pub(crate) fn run_until(&mut self, compiled: &Compiled, last: usize) -> Result<Tensor> {
        if !compiled.stages[last].is_drawn() {
            let kernel = &compiled.stages[last].step.assembly.kernel;
            return Ok(Tensor::from_floats(kernel.output_shape.value.clone(), kernel.output_dtype, Vec::new()));
        }
        self.with_session(compiled, last, true, &mut |session| {
            let storage = session.run(last, &mut |_, _, _, _| Ok(()))?;
            session.tensor(storage, last)
        })
    }

    /// Does `work`, which runs the stages up to `last`, on the renderer that suits it.
    ///
    /// It may be done a second time, on the other software renderer, if the first is not up to it.
    pub(crate) fn with_session<'a, T>(
        &mut self,
        compiled: &'a Compiled,
        last: usize,
        may_interpret: bool,
        work: &mut dyn FnMut(&mut Session<'_, 'a>) -> Outcome<T>,
    ) -> Result<T> {
        let mut attempts = || {
            requirements::check_data(compiled, last)?;
            let statements: f64 = compiled.stages[..=last].iter().map(|stage| stage.work).sum();
            let has_choice = !matches!(self.gpu, Gpu::Named(_)) && std::env::var_os("GALLIUM_DRIVER").is_none();
            let is_small = statements <= SMALL_WORK && compiled.settings.engine == Engine::Fragment;
            let mut time_left = self.timeout;
            let starts_small = may_interpret && has_choice && is_small && self.has_softpipe();
            let outcome = match self.attempt(compiled, starts_small, &mut time_left, work) {
                Err(Stop::Failed(Failure::LoopBudget)) if self.has_softpipe() => {
                    self.attempt(compiled, true, &mut time_left, work)
                }
                Err(Stop::Failed(_) | Stop::Crashed(_)) if starts_small => {
                    self.attempt(compiled, false, &mut time_left, work)
                }
                outcome => outcome,
            };
            outcome.map_err(|stop| match stop {
                Stop::Failed(Failure::Rejected { program, log }) => {
                    let stage = compiled
                        .all_stages()
                        .find(|stage| stage.step.writes == program)
                        .unwrap_or(&compiled.stages[last]);
                    self.explain_rejection(&stage.analysis, session::kind_for(compiled.settings.engine), &log)
                }
                other => self.explain(other),
            })
        };
        attempts().map_err(|error| error.map(|fault| compiled.label(fault)))
    }

    fn attempt<'a, T>(
        &mut self,
        compiled: &'a Compiled,
        on_softpipe: bool,
        time_left: &mut Duration,
        work: &mut dyn FnMut(&mut Session<'_, 'a>) -> Outcome<T>,
    ) -> Outcome<T> {
        let (readback, mut warning) = (self.readback, None);
        let outcome = self.with_worker(on_softpipe, time_left, |worker| {
            warning = requirements::check_driver(compiled, worker)?;
            let reads_bytes =
                readback == Readback::Bytes || (readback == Readback::Auto && !worker.probe.float_download);
            work(&mut Session::new(worker, compiled, reads_bytes))
        });
        self.warnings = Vec::from_iter(warning);
        outcome
    }

    /// Starting the worker does not count against `time_left`.
    fn with_worker<T>(
        &mut self,
        on_softpipe: bool,
        time_left: &mut Duration,
        work: impl FnOnce(&mut Worker) -> Outcome<T>,
    ) -> Outcome<T> {
        let mut worker = match self.slot(on_softpipe).take().and_then(|mut worker| worker.is_alive().then_some(worker))
        {
            Some(worker) => worker,
            None if on_softpipe => Worker::start(&self.executable, &Gpu::Software, true)?,
            None => Worker::start(&self.executable, &self.gpu, self.gpu == Gpu::Named("softpipe".into()))?,
        };
        self.last_renderer = Some(worker.capabilities.renderer.clone());
        let started = Instant::now();
        worker.set_deadline(started + *time_left);
        let outcome = work(&mut worker);
        *time_left = time_left.saturating_sub(started.elapsed());
        // After a GL error the context may be lost, so that worker is not used again either.
        let is_sound = !matches!(outcome, Err(Stop::TimedOut | Stop::Crashed(_) | Stop::Failed(Failure::Gl { .. })));
        if is_sound && worker.reset().is_ok() {
            *self.slot(on_softpipe) = Some(worker);
        }
        outcome
    }

    fn slot(&mut self, on_softpipe: bool) -> &mut Option<Worker> {
        if on_softpipe { &mut self.softpipe } else { &mut self.usual }
    }

    /// Whether the chosen device is Mesa's software one, and has softpipe.
    fn has_softpipe(&mut self) -> bool {
        self.lacks_softpipe |= self.usual.as_ref().is_some_and(|worker| !worker.capabilities.software);
        if self.softpipe.is_none() && !self.lacks_softpipe {
            let gpu = if self.usual.is_some() { &Gpu::Software } else { &self.gpu };
            match Worker::start(&self.executable, gpu, true) {
                Ok(worker) if worker.is_softpipe() => self.softpipe = Some(worker),
                other => (self.usual, self.lacks_softpipe) = (self.usual.take().or(other.ok()), true),
            }
        }
        !self.lacks_softpipe
    }

    /// The devices that there are, and what the chosen one can do.
    pub(crate) fn describe(&mut self) -> Result<(Vec<String>, Capabilities, Probe)> {
        let mut time_left = self.timeout;
        let chosen = self.with_worker(false, &mut time_left, |worker| Ok((worker.capabilities.clone(), worker.probe)));
        let described =
            chosen.and_then(|(capabilities, probe)| Ok((worker::list_gpus(&self.executable)?, capabilities, probe)));
        described.map_err(|stop| self.explain(stop))
    }
}
