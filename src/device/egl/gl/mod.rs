//! The GL driver. It runs in worker processes alone.
//!
//! `glow` marks every call unsafe because it needs a current context and may hand the driver
//! pointers. A [`Context`] is current on its thread from creation until the process ends and cannot
//! leave that thread, so the comments here speak only of memory.
#![allow(unsafe_code)]

mod buffer;
mod capabilities;
mod context;
#[cfg_attr(not(target_os = "linux"), path = "no_display.rs")]
mod display;
mod geometry;
mod large_pages;
mod objects;
mod program;
mod sampler;
mod storage;
mod timer;
mod unwrapped;

use serde::{Deserialize, Serialize};

pub use capabilities::try_out;
pub use context::{Context, list_gpus};
pub use objects::Objects;

use crate::device::mesa::SPENT_BUDGET;
use crate::device::uniforms::{Mesh, UniformBits};
use crate::device::{Id, Timings};
use crate::glsl::UNIFORM_BINDING;
use crate::layout::{Format, Sampling};

/// Of the flag that a guarded shader raises. It lies above those of a compute shader's own buffers.
pub const BUDGET_BINDING: usize = UNIFORM_BINDING;
/// Data moves in strips of this size, so no second copy of a large tensor is made.
const STRIP_FLOATS: usize = 1 << 18;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum StorageSpec {
    Texture { width: usize, height: usize, format: Format, levels: usize },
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
    /// What a fragment shader calls the varying that goes from 0 to 1 across the output.
    pub varying: String,
    /// A vertex shader, in place of the one that gives that.
    pub vertex: Option<(String, Mesh)>,
    /// It raises the flag at [`BUDGET_BINDING`] if its loops were cut short.
    pub is_guarded: bool,
    /// It may leave texels unwritten, which must then be 0.
    pub skips_texels: bool,
}

impl ProgramSource {
    pub fn as_written(text: String, kind: ProgramKind) -> Self {
        Self { text, kind, varying: "resultUV".to_owned(), vertex: None, is_guarded: false, skips_texels: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProgramKind {
    /// A fragment shader, to be linked with a vertex shader.
    Fragment,
    Compute,
    /// A shader whose other half is unknown. It is compiled but not linked.
    LoneFragment,
    LoneVertex,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub program: Id,
    pub output: Id,
    pub inputs: Vec<(Slot, Id)>,
    pub uniforms: Vec<UniformBits>,
    /// The workgroups of a compute program.
    pub groups: [usize; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Slot {
    Sampler(String, Sampling),
    Binding(usize),
    /// Its floats are copied to this place in a buffer that the draw's inputs share.
    Shared {
        binding: usize,
        start: usize,
    },
}

#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Failure {
    #[error("there is no usable GL driver: {0}")]
    NoDriver(String),
    #[error("glc runs GL drivers only on Linux")]
    NotLinux,
    #[error("there is an EGL driver, but it does not have OpenGL ES 3")]
    NoOpenGlEs,
    #[error("this build of Mesa does not have softpipe")]
    NoSoftpipe,
    #[error("no GPU matches `{wanted}`")]
    NoSuchGpu { wanted: String, found: Vec<String> },
    #[error("the driver rejects the shader")]
    Rejected(String),
    #[error("the program fails the driver's validation: {0}")]
    Invalid(String),
    #[error("cannot draw into a texture of format {format}: {status}")]
    Framebuffer { format: Format, status: String },
    #[error("the driver reports {name} while {doing}")]
    Gl { name: String, doing: String },
    #[error("{SPENT_BUDGET}")]
    LoopBudget,
}

type Result<T> = std::result::Result<T, Failure>;
