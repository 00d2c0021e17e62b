//! What a program is built for: a WebGL version, an engine and a kind of device.

use std::fmt;

use serde::Serialize;

/// A WebGL version, which decides the GLSL dialect and its rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Target {
    /// GLSL ES 3.00.
    #[default]
    Webgl2,
    /// GLSL ES 1.00, with the restrictions of its appendix A.
    Webgl1,
}

impl Target {
    pub(crate) const ALL: [Self; 2] = [Self::Webgl2, Self::Webgl1];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Webgl2 => "webgl2",
            Self::Webgl1 => "webgl1",
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The kind of shader that runs a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Engine {
    /// A fragment shader over textures, as in a browser.
    #[default]
    Fragment,
    /// An OpenGL ES 3.1 compute shader over storage buffers.
    Compute,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fragment => "fragment",
            Self::Compute => "compute",
        })
    }
}

/// The limits of a kind of device. They hold whatever the local driver allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    pub(crate) name: String,
    /// In texels, along either side.
    pub(crate) max_texture_size: usize,
    pub(crate) squaring: Squaring,
    pub(crate) half_float: bool,
    /// With it, the profile runs only on the reference engine.
    pub(crate) arithmetic: Option<Arithmetic>,
    pub(crate) webgl1: ShaderLimits,
    pub(crate) webgl2: ShaderLimits,
}

/// How a device computes. The default is IEEE float32 and 32-bit integers, whatever the precision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Arithmetic {
    /// `mediump` and `lowp` floats have 16 bits.
    pub half_floats: bool,
    /// So do such integers.
    pub short_ints: bool,
    pub flush_to_zero: bool,
    pub division: Division,
    /// `pow`, `tanh`, `sin` and the like are made of simpler functions, at the working precision.
    pub composed_functions: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Division {
    #[default]
    Exact,
    /// It multiplies by a reciprocal that is rounded toward zero.
    Reciprocal,
    /// The same, rounded away from zero.
    ReciprocalUp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArithmeticPart {
    Division,
    ComposedFunctions,
    FlushToZero,
    HalfFloats,
    ShortInts,
}

impl Arithmetic {
    const PHONE: Self = Self {
        half_floats: true,
        short_ints: true,
        flush_to_zero: true,
        division: Division::Reciprocal,
        composed_functions: true,
    };

    /// Those that a test tries. Devices err in both directions.
    pub fn variants(self) -> impl Iterator<Item = Self> {
        let other = match self.division {
            Division::Exact => None,
            Division::Reciprocal => Some(Division::ReciprocalUp),
            Division::ReciprocalUp => Some(Division::Reciprocal),
        };
        [self].into_iter().chain(other.map(|division| Self { division, ..self }))
    }

    /// Each part that it has, on its own. Those that `highp` does not cure come first.
    pub fn parts(self) -> impl Iterator<Item = (ArithmeticPart, Self)> {
        let exact = Self::default();
        let parts = [
            (ArithmeticPart::Division, Self { division: self.division, ..exact }),
            (ArithmeticPart::ComposedFunctions, Self { composed_functions: self.composed_functions, ..exact }),
            (ArithmeticPart::FlushToZero, Self { flush_to_zero: self.flush_to_zero, ..exact }),
            (ArithmeticPart::HalfFloats, Self { half_floats: self.half_floats, ..exact }),
            (ArithmeticPart::ShortInts, Self { short_ints: self.short_ints, ..exact }),
        ];
        parts.into_iter().filter(move |(_, alone)| *alone != exact)
    }
}

/// Which textures become near-square although they would fit as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Squaring {
    None,
    /// One texel thin and longer than half the maximum, which Mali GPUs sample wrongly.
    Narrow,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShaderLimits {
    pub samplers: usize,
    pub uniform_vectors: usize,
    pub varying_vectors: usize,
    /// The largest `int` that is exact.
    pub max_int: usize,
}

impl Profile {
    pub(crate) const NAMES: [&str; 5] = ["desktop", "mobile", "half-float", "minimum", "phone"];

    /// The built-in profile `desktop`, `mobile`, `half-float`, `minimum` or `phone`.
    pub fn named(name: &str) -> Option<Self> {
        let phone = ShaderLimits { uniform_vectors: 224, varying_vectors: 15, ..Self::default().webgl2 };
        let mobile =
            Self { name: name.into(), max_texture_size: 4096, webgl1: phone, webgl2: phone, ..Self::default() };
        let least_webgl1 = ShaderLimits { samplers: 8, uniform_vectors: 16, varying_vectors: 8, max_int: 1 << 16 };
        match name {
            "desktop" => Some(Self::default()),
            "mobile" => Some(mobile),
            "half-float" => Some(Self { half_float: true, ..mobile }),
            "minimum" => Some(Self { max_texture_size: 2048, webgl1: least_webgl1, ..mobile }),
            "phone" => Some(Self { arithmetic: Some(Arithmetic::PHONE), ..mobile }),
            _ => None,
        }
    }

    pub(crate) fn limits(&self, target: Target) -> ShaderLimits {
        match target {
            Target::Webgl1 => self.webgl1,
            Target::Webgl2 => self.webgl2,
        }
    }
}

impl Default for Profile {
    fn default() -> Self {
        let limits =
            ShaderLimits { samplers: 16, uniform_vectors: 1024, varying_vectors: 30, max_int: i32::MAX as usize };
        Self {
            name: "desktop".into(),
            max_texture_size: 16384,
            squaring: Squaring::None,
            half_float: false,
            arithmetic: None,
            webgl1: limits,
            webgl2: limits,
        }
    }
}

/// Everything outside a program that decides which shaders it becomes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The WebGL version.
    pub target: Target,
    /// The kind of shader.
    pub engine: Engine,
    /// The device's limits.
    pub profile: Profile,
    /// With `None`, each kernel has its own.
    pub(crate) optimization: Option<Optimization>,
}

#[derive(Clone, Debug)]
pub enum Optimization {
    Off,
    With(Schedule),
}

/// What a schedule is chosen for, where none is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Processor {
    /// A GPU with at least WebGPU's default limits. Exports and browsers get this form.
    Gpu,
    /// A software renderer, or a GPU below those limits.
    Modest,
}

/// How the outputs of a compute shader are shared among its invocations.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Schedule {
    /// The texels of one invocation along each of the output's last axes.
    pub block: Vec<usize>,
    pub workgroup: Option<[usize; 2]>,
    /// The most trips of a loop that are made one.
    pub unroll: usize,
    /// Whether a workgroup makes its common loads once, into shared memory.
    pub tiles: bool,
}

/// As a program file has it.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let workgroup = self.workgroup.map(|sides| format!(", \"workgroup\": {sides:?}")).unwrap_or_default();
        let tiles = if self.tiles { ", \"tiles\": true" } else { "" };
        write!(f, "{{\"block\": {:?}{workgroup}, \"unroll\": {}{tiles}}}", self.block, self.unroll)
    }
}

impl Settings {
    pub(crate) fn limits(&self) -> ShaderLimits {
        self.profile.limits(self.target)
    }

    /// Buffers always hold 32-bit floats.
    pub(crate) fn stores_halves(&self) -> bool {
        self.profile.half_float && self.engine == Engine::Fragment
    }
}
