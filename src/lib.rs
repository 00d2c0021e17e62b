//! Builds, checks and runs WebGL shaders, and compute kernels such as those of TensorFlow.js, with no browser.
//!
//! A [`Program`] is read from JSON and has one or more [`Case`]s. Compiling a case for some
//! [`Settings`] gives shaders that a browser would accept, and needs no GL driver:
//!
//! ```
//! use glc::{Program, Settings};
//!
//! let program = Program::parse("double.json", r#"{
//!     "variableNames": ["x"],
//!     "outputShape": [3],
//!     "userCode": "void main() { setOutput(2.0 * getXAtOutCoords()); }",
//!     "inputs": {"x": [1, 2, 3]}
//! }"#)?;
//! let compiled = program.case(None)?.compile(&Settings::default())?;
//! assert!(compiled.shaders().all(|shader| shader.starts_with("#version 300 es")));
//! # Ok::<(), glc::Error>(())
//! ```
//!
//! A [`Runner`] runs them. A GL driver runs in a child process, the `glc` binary, so that one that hangs or crashes
//! cannot take yours with it. The reference engine needs neither:
//!
//! ```
//! use glc::{Dtype, Emit, Gpu, Program, Runner, Settings, Tensor};
//!
//! let program = Program::parse("scale.json", r#"{
//!     "variableNames": ["x"],
//!     "outputShape": [3],
//!     "userCode": "uniform float k; void main() { setOutput(k * getXAtOutCoords()); }"
//! }"#)?;
//! let mut case = program.case(None)?.clone();
//! case.set_input("x", Tensor::from_values(&[3], Dtype::Float32, [1, 2, 3])?)?;
//! case.set_uniform("k", &[2.0]);
//!
//! let mut runner = Runner::new("glc");
//! runner.gpu = Gpu::Reference;
//! assert!(runner.run(&case.compile(&Settings::default())?)?.values().eq([2.0, 4.0, 6.0]));
//! assert_eq!(case.export(&Settings::default(), &[Emit::Wgsl])?[0].name, "scale.webgl2.wgsl");
//! # Ok::<(), glc::Error>(())
//! ```
//!
//! Every failure is an [`Error`], whose [`Diagnostic`]s point into the user's own files.

mod back;
mod check;
#[doc(hidden)]
pub mod cli;
mod compare;
mod compile;
mod device;
mod diagnostic;
mod export;
mod front;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzz;
mod glsl;
mod io;
mod layout;
mod limits;
mod optimize;
mod passes;
mod plan;
mod program;
mod report;
mod run;
mod source;
mod syntax;
mod target;
mod tensor;
mod tree;

pub use compile::Compiled;
pub use device::Gpu;
pub use device::egl::Readback;
pub use diagnostic::{Diagnostic, Error, Severity};
pub use export::{Artifact, Emit};
pub use program::{Case, Program};
pub use run::Runner;
pub use source::Position;
pub use target::{Engine, Profile, Settings, Target};
pub use tensor::{Dtype, Tensor};
