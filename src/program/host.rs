//! What a page or a player puts around a shader, and the values that it gives it.

use std::sync::Arc;

use super::drawing::{Clock, Mesh, Moment, has_version};
use crate::layout::{Filter, Format, Wrap};
use crate::source::Source;
use crate::syntax::extensions::language_of;
use crate::target::Target;

#[derive(Clone, Debug, Default)]
pub struct Host {
    pub name: String,
    /// The function that the code has in place of `main`.
    pub entry: Option<String>,
    pub fragment: Wrapper,
    pub vertex: Wrapper,
    /// The uniforms that it sets, whoever declares them. A single quantity serves every component.
    pub uniforms: Vec<(String, Vec<Quantity>)>,
    pub mesh: Arc<Mesh>,
    pub sampler: SamplerChoices,
    /// Of a pass that a later one reads.
    pub buffer_format: Option<Format>,
    /// A uniform may have its default in a comment, as in `uniform float size; // = 0.5`.
    pub has_comment_defaults: bool,
    /// The file in `node_modules` whose template string is `#include <name>`, with `{}` for the name.
    pub chunks: Option<String>,
    /// Those that it takes out before a compiler sees them.
    pub pragmas: Vec<String>,
    /// A shader for `glc new`.
    pub starter: Option<Arc<Source>>,
}

/// The code around one stage.
#[derive(Clone, Debug, Default)]
pub struct Wrapper {
    pub before: Option<Arc<Source>>,
    /// More of `before`, each only for code that has that word.
    pub when_named: Vec<(String, Arc<Source>)>,
    pub after: Option<Arc<Source>>,
    /// In place of `after`, for a pass that a later one reads.
    pub after_in_buffer: Option<Arc<Source>>,
}

impl Wrapper {
    pub fn prelude(&self) -> &str {
        self.before.as_deref().map_or("", Source::text)
    }

    pub fn has_version(&self) -> bool {
        has_version(self.prelude())
    }
}

impl Host {
    pub fn language(&self) -> Target {
        language_of(self.fragment.prelude())
    }

    pub fn value_of(&self, uniform: &str) -> Option<&[Quantity]> {
        self.uniforms.iter().rfind(|(name, _)| name == uniform).map(|(_, quantities)| quantities.as_slice())
    }
}

/// What is said of a sampler. The rest is left to the host, and then to glc.
#[derive(Clone, Copy, Debug, Default)]
pub struct SamplerChoices {
    pub format: Option<Format>,
    pub filter: Option<Filter>,
    pub wrap: Option<Wrap>,
    pub mipmaps: Option<bool>,
    pub flip: Option<bool>,
}

impl SamplerChoices {
    pub fn or(self, other: Self) -> Self {
        Self {
            format: self.format.or(other.format),
            filter: self.filter.or(other.filter),
            wrap: self.wrap.or(other.wrap),
            mipmaps: self.mipmaps.or(other.mipmaps),
            flip: self.flip.or(other.flip),
        }
    }
}

/// One component of a uniform that a host sets.
#[derive(Clone, Debug, PartialEq)]
pub enum Quantity {
    Number(f64),
    /// The width (0) or height (1) of a sampler's picture or, with `None`, of the output.
    Side(Option<String>, usize),
    /// The width over the height, likewise.
    Aspect(Option<String>),
    Time,
    TimeStep,
    FrameRate,
    Frame,
    /// The time within 0 to 1 or, over several frames, the share of them that has passed.
    Progress,
}

impl Quantity {
    pub const NAMES: [&str; 8] = ["width", "height", "aspect", "time", "timeStep", "frameRate", "frame", "progress"];

    pub fn named(name: &str) -> Option<Self> {
        let (sampler, name) = name.split_once('.').map_or((None, name), |(owner, name)| (Some(owner.into()), name));
        Some(match name {
            "width" => Self::Side(sampler, 0),
            "height" => Self::Side(sampler, 1),
            "aspect" => Self::Aspect(sampler),
            _ if sampler.is_some() => return None,
            "time" => Self::Time,
            "timeStep" => Self::TimeStep,
            "frameRate" => Self::FrameRate,
            "frame" => Self::Frame,
            "progress" => Self::Progress,
            _ => return None,
        })
    }

    /// Its name, if it differs between draws.
    pub fn changing_name(&self) -> Option<&'static str> {
        match self {
            Self::Time => Some("time"),
            Self::Frame => Some("frame"),
            Self::Progress => Some("progress"),
            _ => None,
        }
    }

    /// `size_of` gives the width and height of a sampler, or of the output.
    pub fn value(&self, clock: &Clock, moment: Moment, size_of: &dyn Fn(Option<&str>) -> [usize; 2]) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Side(sampler, axis) => size_of(sampler.as_deref())[*axis] as f64,
            Self::Aspect(sampler) => size_of(sampler.as_deref())[0] as f64 / size_of(sampler.as_deref())[1] as f64,
            Self::Time => clock.start + moment.frame as f64 / clock.frames_per_second,
            Self::TimeStep => clock.frames_per_second.recip(),
            Self::FrameRate => clock.frames_per_second,
            Self::Frame => moment.draws as f64,
            Self::Progress if clock.frames > 1 => moment.frame as f64 / (clock.frames - 1) as f64,
            Self::Progress => clock.start.clamp(0.0, 1.0),
        }
    }
}
