//! Runs compiled cases: chooses a device for each, takes it through the passes, and checks what it gives.

mod bench;
mod blame;
mod cross_check;
mod data;
mod drivers;
mod loop_budget;
mod probe;
mod sanitize;
mod session;
mod testing;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use bench::Measurement;
pub use blame::Blame;
pub use cross_check::as_expected;
pub use sanitize::{Event, EventKind, Trace};

use crate::compile::{Compiled, with_large_stack};
use crate::device::browser::{Api, Browsers, Description, InBrowser, Notice};
use crate::device::egl::{Driver, Readback, Worker};
use crate::device::reference::{self, Reference};
use crate::device::{Deadline, Gpu, Outcome, Stop, check_driver};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::tensor::Tensor;
use drivers::Drivers;
use session::{Observer, Session};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);

/// The longest that a driver which glc chose may compile one shader. Ordinary ones take a hundredth of it.
const MOST_PATIENCE: Duration = Duration::from_secs(3);

/// Runs shaders on a GL driver, in a browser or on the reference engine.
///
/// A driver runs in a worker process, which is started as needed, reused, and ends with the runner. A hang or a crash
/// of the driver fails one run, and the next gets a fresh worker.
pub struct Runner {
    /// The device to use.
    pub gpu: Gpu,
    /// The time after which one run is given up. The default is 20 seconds.
    pub timeout: Duration,
    /// How a driver's results are read.
    pub readback: Readback,
    /// Whether a driver's results are compared with the reference engine's. The default is true.
    pub cross_check: bool,
    pub(crate) drivers: Drivers,
    /// Several runners may share them.
    pub(crate) browsers: Arc<Browsers>,
    last_renderer: Option<String>,
    /// Why the last run was on the reference engine although a driver was wanted.
    detour: Option<String>,
    warnings: Vec<Diagnostic>,
}

/// What is to be done with a session. It may be done a second time, on another device.
type Work<'w, 'a, T> = dyn FnMut(&mut Session<'_, 'a>) -> Outcome<T> + 'w;

impl Runner {
    /// `executable` is the `glc` binary of this same release, which serves as the worker. [`Gpu::Reference`] needs none.
    pub fn new(executable: impl Into<PathBuf>) -> Self {
        let executable = executable.into();
        let announce = |notice: Notice<'_>| eprintln!("glc: {notice}");
        Self {
            browsers: Arc::new(Browsers::new(executable.clone(), None, announce)),
            gpu: Gpu::Auto,
            timeout: DEFAULT_TIMEOUT,
            readback: Readback::Auto,
            cross_check: true,
            drivers: Drivers::new(executable),
            last_renderer: None,
            detour: None,
            warnings: Vec::new(),
        }
    }

    /// Runs the case and gives its result.
    pub fn run(&mut self, compiled: &Compiled) -> Result<Tensor> {
        with_large_stack(|| self.run_until(compiled, compiled.stage_of(None)?, &self.gpu.clone()))
    }

    /// The name of the renderer that the last run ended on, or `reference`.
    pub fn renderer(&self) -> Option<&str> {
        self.last_renderer.as_deref()
    }

    /// What the last run has to warn of, such as a driver that disagrees with the reference engine.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The renderer, and why it is not the one that was wanted.
    pub(crate) fn renderer_and_reason(&self) -> Option<String> {
        let reason = self.detour.as_ref().map(|reason| format!(", since {reason}")).unwrap_or_default();
        Some(format!("{}{reason}", self.renderer()?))
    }

    /// The result of the stage `last`.
    pub(crate) fn run_until(&mut self, compiled: &Compiled, last: usize, gpu: &Gpu) -> Result<Tensor> {
        self.run_checked(compiled, last, gpu, |session, check| session.run(check).and_then(|()| session.result()))
    }

    /// The same, and what `keep` makes of each frame. Each frame has the whole timeout.
    pub(crate) fn animate<T>(
        &mut self,
        compiled: &Compiled,
        last: usize,
        keep: impl Fn(&Tensor) -> Result<T>,
    ) -> Result<(Tensor, Vec<T>)> {
        self.run_checked(compiled, last, &self.gpu.clone(), |session, check| {
            let mut frame = |number| session.run_frame(number, check).and_then(|()| Ok(keep(&session.frame()?)?));
            let frames = (0..compiled.case.clock().frames).map(&mut frame).collect::<Outcome<_>>()?;
            Ok((session.result()?, frames))
        })
    }

    /// `work` is given the observer that does the cross-check.
    fn run_checked<'a, T>(
        &mut self,
        compiled: &'a Compiled,
        last: usize,
        gpu: &Gpu,
        work: impl Fn(&mut Session<'_, 'a>, &mut Observer<'_, 'a>) -> Outcome<T>,
    ) -> Result<T> {
        let (is_checked, started) = (self.cross_check, std::time::Instant::now());
        let (result, disagreement) = self.with_session(compiled, last, gpu, &mut |session| {
            let mut disagreement = None;
            session.keeps_inputs = is_checked && session.renderer != reference::NAME;
            let result = work(session, &mut |session, draw| {
                loop_budget::check(session, draw)?;
                if session.keeps_inputs && session.is_final(draw) && disagreement.is_none() {
                    disagreement = cross_check::compare(session, draw, started)?;
                }
                Ok(())
            })?;
            Ok((result, disagreement))
        })?;
        self.warnings.extend(disagreement.map(|found| compiled.label(found)));
        Ok(result)
    }

    /// For what only a driver can do. The reference engine stands for the one that `auto` finds.
    pub(crate) fn on_local_driver<T>(
        &mut self,
        gpu: &Gpu,
        work: impl FnOnce(&mut Worker, Deadline) -> Result<T>,
    ) -> Result<T> {
        let gpu = if *gpu == Gpu::Reference { &Gpu::Auto } else { gpu };
        self.drivers.with_worker(gpu, |worker| work(worker, Deadline::after(self.timeout)))
    }

    /// What a browser's API can do.
    pub(crate) fn describe(&self, browser: &str, api: Api) -> Result<Description> {
        self.browsers.with_tab(browser, |tab| tab.describe(api, &self.browsers, self.timeout))
    }

    /// Has a driver or a browser compile each stage, and gives its objections.
    pub(crate) fn compile_on(&mut self, gpu: &Gpu, compiled: &Compiled) -> Vec<Diagnostic> {
        let refusals = compiled.all_stages().filter_map(|stage| match gpu {
            Gpu::Browser(name) => self.in_browser(name, compiled, |device, _, _| device.check_stage(stage)).err(),
            _ => self.on_local_driver(gpu, |worker, deadline| worker.check_stage(stage, deadline)).err(),
        });
        refusals.flat_map(|error| error.diagnostics).map(|fault| compiled.label(fault)).collect()
    }

    /// Shows a result on the page, if `gpu` is a browser.
    pub(crate) fn show(&self, gpu: &Gpu, title: &str, has_passed: bool, text: &str) {
        if let Gpu::Browser(name) = gpu {
            self.browsers.with_tab(name, |tab| tab.report(title, has_passed, text));
        }
    }

    fn in_browser<T, E: From<Error>>(
        &self,
        name: &str,
        compiled: &Compiled,
        work: impl FnOnce(&mut InBrowser<'_>, &Description, Deadline) -> Result<T, E>,
    ) -> Result<T, E> {
        self.browsers.with_tab(name, |tab| {
            let description = tab.describe(Api::of(&compiled.settings), &self.browsers, self.timeout)?;
            let deadline = Deadline::after(self.timeout);
            work(&mut InBrowser::new(tab, &description, compiled, deadline), &description, deadline)
        })
    }

    /// Does `work` on `gpu`, or on the reference engine if that cannot be trusted with it.
    fn with_session<'a, T>(
        &mut self,
        compiled: &'a Compiled,
        last: usize,
        gpu: &Gpu,
        work: &mut Work<'_, 'a, T>,
    ) -> Result<T> {
        (self.last_renderer, self.detour, self.warnings) = Default::default();
        let mut attempts = || {
            self.warnings = data::check(compiled, last)?.into_iter().map(|unset| compiled.label(unset)).collect();
            if *gpu.for_profile(&compiled.settings.profile)? != Gpu::Reference {
                self.detour = Some(match self.on_driver(compiled, last, gpu, work) {
                    Ok(done) => return Ok(done),
                    Err(Stop::Unfit(why)) => why,
                    Err(Stop::Failed(error)) if *gpu == Gpu::Auto && error.has(Code::NoDriver) => {
                        error.diagnostics[0].message.clone()
                    }
                    Err(Stop::Failed(error)) => return Err(error),
                });
            }
            self.turn_to_reference();
            let deadline = Deadline::after(self.timeout);
            work(&mut Session::new(&mut Reference::new(deadline), reference::NAME, compiled, last, deadline))
                .map_err(Stop::into_error)
        };
        let outcome = attempts();
        let detour = self.detour.as_ref().map(|reason| format!("it ran on the reference engine, since {reason}"));
        outcome.map_err(|error| error.map(|fault| compiled.label(fault).with_helps(detour.clone())))
    }

    /// What was said of a driver no longer applies.
    fn turn_to_reference(&mut self) {
        self.last_renderer = Some(reference::NAME.to_owned());
        self.warnings.retain(|warning| warning.code != Code::DriverLimit);
    }

    fn on_driver<'a, T>(
        &mut self,
        compiled: &'a Compiled,
        last: usize,
        gpu: &Gpu,
        work: &mut Work<'_, 'a, T>,
    ) -> Outcome<T> {
        if let Gpu::Browser(name) = gpu {
            let mut renderer = None;
            let outcome =
                self.in_browser(name, compiled, |device, Description { capabilities, trials, .. }, deadline| {
                    renderer = Some(capabilities.renderer.clone());
                    // That it falls short of the profile is no news of a device that was chosen for its own sake.
                    check_driver(compiled, capabilities, *trials)?;
                    work(&mut Session::new(device, &capabilities.renderer, compiled, last, deadline))
                });
            self.last_renderer = renderer;
            return outcome;
        }
        let patience = matches!(gpu, Gpu::Auto | Gpu::Software).then(|| MOST_PATIENCE.min(self.timeout / 2));
        self.drivers.with_worker(gpu, |worker| {
            let renderer = self.last_renderer.insert(worker.capabilities.renderer.clone());
            self.warnings.extend(check_driver(compiled, &worker.capabilities, worker.trials)?);
            // Starting the worker does not count against the timeout.
            let deadline = Deadline::after(self.timeout);
            let mut driver = Driver::new(worker, compiled, self.readback, deadline, patience);
            work(&mut Session::new(&mut driver, renderer, compiled, last, deadline))
        })
    }
}
