//! What a pass has besides, if it is a shader that draws a picture and not a TensorFlow.js kernel.

use std::sync::Arc;

use super::{Host, Name, UserCode};
use crate::layout::{Format, Pixels, Sampling};
use crate::source::Source;
use crate::syntax::extensions::language_of;
use crate::target::Target;

pub const DEFAULT_SIZE: usize = 512;

#[derive(Clone, Debug)]
pub struct Drawing {
    pub host: Arc<Host>,
    /// What the pass's own code is.
    pub role: Role,
    /// Without it, one triangle covers the picture.
    pub vertex: Option<UserCode>,
    pub mesh: Arc<Mesh>,
    /// The width and the height, which a host tells the code even in a call.
    pub size: [usize; 2],
    pub format: Format,
    /// A later pass reads it, so it is not what the host shows.
    pub is_buffer: bool,
    /// An expression whose value is the result, in place of a picture.
    pub call: Option<Arc<Source>>,
    pub clock: Clock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Fragment,
    /// A vertex shader on its own, which can only be checked.
    Vertex,
    /// Functions with no `main`, which take the language of the target.
    Library,
}

impl Drawing {
    /// The GLSL version of `code`, which is this pass's or its vertex shader's.
    pub fn language(&self, code: &Source, target: Target) -> Target {
        let is_open = self.role == Role::Library && !self.host.fragment.has_version() && !has_version(code.text());
        if is_open { target } else { self.host.language().min(language_of(code.text())) }
    }
}

pub fn has_version(text: &str) -> bool {
    crate::syntax::Lexer::without_comments(text).map(|token| token.text).take(2).eq(["#", "version"])
}

/// How a variable is given to the code as a picture, with no getter's arithmetic in between.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    pub pixels: Pixels,
    pub sampling: Sampling,
}

/// The triangles that a vertex shader is given.
#[derive(Clone, Debug, Default)]
pub struct Mesh {
    pub attributes: Vec<Attribute>,
    /// Three for each triangle. `None` takes the vertices in order.
    pub indices: Option<Vec<u32>>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    /// One for each vertex. What was not given is as in `(0, 0, 0, 1)`.
    pub values: Vec<[f64; 4]>,
}

impl Mesh {
    pub fn vertices(&self) -> usize {
        let indexed = self.indices.iter().flatten().max().map(|&last| last as usize + 1);
        self.attributes.first().map(|first| first.values.len()).or(indexed).unwrap_or(3)
    }

    pub fn corners(&self) -> Vec<u32> {
        self.indices.clone().unwrap_or_else(|| (0..self.vertices() as u32).collect())
    }
}

/// When a program is drawn. All its passes run once for each frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clock {
    /// The time of the first frame, in seconds.
    pub start: f64,
    pub frames: usize,
    pub frames_per_second: f64,
}

impl Default for Clock {
    fn default() -> Self {
        Self { start: 0.0, frames: 1, frames_per_second: 30.0 }
    }
}

/// One draw of a pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    pub frame: usize,
    /// How many draws of the pass came before it. A pass that repeats has several in each frame.
    pub draws: usize,
}
