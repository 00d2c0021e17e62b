//! Builds, checks and runs WebGL compute kernels, such as those of TensorFlow.js, with no browser.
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
//! A [`Runner`] runs them in a child process, so that a driver that hangs or crashes cannot take
//! yours with it. That process is the `glc` binary:
//!
//! ```no_run
//! # let program = glc::Program::open("double.json")?;
//! # let compiled = program.case(None)?.compile(&glc::Settings::default())?;
//! let result = glc::Runner::new("glc").run(&compiled)?;
//! assert!(result.values().eq([2.0, 4.0, 6.0]));
//! # Ok::<(), glc::Error>(())
//! ```
//!
//! Every failure is an [`Error`], whose [`Diagnostic`]s point into the user's own files.

#[doc(hidden)]
pub mod cli;
mod compare;
mod compile;
mod diagnostic;
mod exec;
mod export;
mod front;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzz;
mod gl;
mod glsl;
mod io;
mod layout;
mod limits;
mod plan;
mod program;
mod report;
mod sanitize;
mod source;
mod syntax;
mod target;
mod tensor;
mod validate;

pub use compile::Compiled;
pub use diagnostic::{Diagnostic, Error, Severity};
pub use exec::{Readback, Runner};
pub use gl::Gpu;
pub use program::{Case, Program};
pub use source::Position;
pub use target::{Engine, Profile, Settings, Target};
pub use tensor::{Dtype, Tensor};
