//! The GL driver, and the only `unsafe` code in glc. It runs in worker processes alone.
//!
//! `glow` marks every call unsafe because it needs a current context and may hand the driver
//! pointers. A [`Context`] is current on its thread from creation until the process ends and cannot
//! leave that thread, so the comments here speak only of memory.
#![allow(unsafe_code)]

mod capabilities;
mod context;
mod device;
mod loop_guard;
mod program;
mod storage;
mod timer;
mod unwrapped;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use capabilities::{Capabilities, Probe, probe};
pub use context::{Context, Gpu, list_gpus};
pub use device::Device;

use crate::layout::Format;
use crate::syntax::Type;

/// Names a storage or a program. The caller chooses it.
pub type Id = usize;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum StorageSpec {
    Texture { width: usize, height: usize, format: Format },
    Buffer { floats: usize },
}

/// The first `texels` of a storage, of which the first `lanes` channels count.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extent {
    pub texels: usize,
    pub lanes: usize,
}

impl Extent {
    pub fn floats(self) -> usize {
        self.texels * self.lanes
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProgramSource {
    pub text: String,
    pub kind: ProgramKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProgramKind {
    /// A fragment shader, to be linked with glc's vertex shader.
    Fragment,
    Compute,
    /// A shader whose other half is unknown. It is compiled but not linked.
    LoneFragment,
    LoneVertex,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draw {
    pub program: Id,
    pub output: Id,
    pub inputs: Vec<(Slot, Id)>,
    pub uniforms: Vec<UniformValue>,
    /// The workgroups of a compute program.
    pub groups: [usize; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Slot {
    Sampler(String),
    Binding(usize),
    /// Its floats are copied to this place in a buffer that the draw's inputs share.
    Shared {
        binding: usize,
        start: usize,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UniformValue {
    pub name: String,
    pub ty: Type,
    pub values: Vec<f64>,
}

/// The time spent in each phase since the last report.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Timings {
    pub compile: Duration,
    pub link: Duration,
    pub upload: Duration,
    pub download: Duration,
    /// From the start of the timer until the GPU was done. `None` if its clock was disturbed.
    pub timed: Option<Duration>,
}

#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Failure {
    #[error("there is no usable GL driver: {0}")]
    NoDriver(String),
    #[error("no GPU matches `{wanted}`")]
    NoSuchGpu { wanted: String, found: Vec<String> },
    #[error("the driver rejects the shader")]
    Rejected { program: Id, log: String },
    #[error("the program fails the driver's validation: {0}")]
    Invalid(String),
    #[error("nothing gives a value to the uniform `{0}`")]
    Unbound(String),
    #[error("cannot draw into a texture of format {format}: {status}")]
    Framebuffer { format: Format, status: String },
    #[error("the driver reports {name} while {doing}")]
    Gl { name: String, doing: String },
    #[error("llvmpipe cuts loops short after 65,535 iterations")]
    LoopBudget,
}

type Result<T> = std::result::Result<T, Failure>;
