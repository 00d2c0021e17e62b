//! What runs shaders: a GL driver, a browser or the reference engine. Each takes a stage in the form that suits it.

pub mod browser;
pub mod capabilities;
pub mod egl;
mod gpu;
mod image;
pub mod mesa;
pub mod reference;
mod requirements;
mod timed;
mod uniforms;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use gpu::Gpu;
pub use image::Image;
pub use requirements::check_driver;

use crate::compile::Stage;
use crate::diagnostic::{Code, Diagnostic, Error};
use crate::program::Moment;

/// A texture's index in the plan.
pub type Id = usize;

/// One run of a stage.
#[derive(Clone)]
pub struct Draw<'a> {
    pub stage: &'a Stage,
    /// For each variable, its texture if the shader reads it.
    pub inputs: Vec<Option<Id>>,
    pub output: Id,
    pub moment: Moment,
}

/// Holds the textures and programs of one compiled case. Work may be queued until an answer is needed.
pub trait Device {
    /// Gets ready to draw with a stage.
    fn build(&mut self, stage: &Stage) -> Outcome<()>;

    /// Whether it might leave a loop of this built stage early, and not say so.
    fn may_cut_loops(&self, _stage: &Stage) -> bool {
        false
    }

    /// Makes a texture, with `content` if it is an input.
    fn allocate(&mut self, id: Id, content: Option<&Arc<Image>>) -> Outcome<()>;

    fn free(&mut self, id: Id) -> Outcome<()>;

    /// Two textures of one layout trade their contents.
    fn swap(&mut self, ids: [Id; 2]) -> Outcome<()>;

    fn set_deadline(&mut self, deadline: Deadline);

    fn draw(&mut self, draw: &Draw<'_>) -> Outcome<()>;

    /// Every texel of a texture, with at least this many channels.
    fn download(&mut self, id: Id, channels: usize) -> Outcome<Arc<Image>>;

    fn start_timer(&mut self) -> Outcome<()>;

    /// Waits for all work, and gives the times since the last call.
    fn finish(&mut self) -> Outcome<Timings>;

    /// What the timer reads.
    fn clock(&self) -> &'static str;

    /// A plain copy of a buffer, to measure a kernel's bandwidth against.
    fn copier(&mut self, _from: Id) -> Outcome<Option<Copier<'_>>> {
        Ok(None)
    }
}

/// The bytes that a copy reads and writes, and a way to make it under the timer.
pub type Copier<'a> = (usize, Box<dyn FnMut() -> Outcome<Timings> + 'a>);

/// The end of the time that one run is given.
#[derive(Clone, Copy)]
pub struct Deadline {
    pub at: Instant,
    pub timeout: Duration,
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        Self { at: Instant::now() + timeout, timeout }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Timings {
    pub compile: Duration,
    pub link: Duration,
    pub upload: Duration,
    pub download: Duration,
    /// From the start of the timer until the work was done. `None` if the clock was disturbed.
    pub timed: Option<Duration>,
}

impl std::ops::AddAssign for Timings {
    fn add_assign(&mut self, later: Self) {
        self.compile += later.compile;
        self.link += later.link;
        self.upload += later.upload;
        self.download += later.download;
        self.timed = later.timed.or(self.timed);
    }
}

/// Why a device gave no result.
#[derive(Debug)]
pub enum Stop {
    /// It would give a wrong one, or none in time, for this reason. Another device may do better.
    Unfit(String),
    Failed(Error),
}

impl Stop {
    pub fn into_error(self) -> Error {
        match self {
            Self::Unfit(why) => Diagnostic::error(Code::DriverLimit, why).into(),
            Self::Failed(error) => error,
        }
    }
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub type Outcome<T> = Result<T, Stop>;
