//! What differs between the three kinds of shader that a kernel can become.

use crate::target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Fragment(Target),
    /// GLSL ES 3.10, around code that was written for the target.
    Compute(Target, Dispatch),
}

/// How the texels of an output are shared among a compute shader's invocations.
///
/// An invocation may have more than one only if the output divides evenly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispatch {
    pub workgroup: [usize; 2],
    /// An invocation writes this many rows.
    pub rows_each: usize,
    /// In each row it computes four neighbours, and loads and stores them as one `vec4`.
    /// The code must read its inputs only at the output's coordinates.
    pub is_vectorized: bool,
}

impl Dispatch {
    /// The number of workgroups that covers a texture of this size.
    pub fn groups(self, width: usize, height: usize) -> [usize; 2] {
        [width.div_ceil(self.workgroup[0] * self.columns_each()), height.div_ceil(self.workgroup[1] * self.rows_each)]
    }

    pub fn columns_each(self) -> usize {
        if self.is_vectorized { 4 } else { 1 }
    }
}

impl Dialect {
    pub fn target(self) -> Target {
        let (Self::Fragment(target) | Self::Compute(target, _)) = self;
        target
    }

    pub fn is_compute(self) -> bool {
        matches!(self, Self::Compute(..))
    }

    /// GLSL ES 1.00 has no bit operations, no integer `clamp`, and none of `isnan`, `isinf` and `round`.
    pub fn is_essl_100(self) -> bool {
        self == Self::Fragment(Target::Webgl1)
    }

    /// The variable that holds an invocation's result.
    pub fn output(self) -> &'static str {
        match self {
            Self::Fragment(Target::Webgl1) => "gl_FragColor",
            Self::Compute(Target::Webgl1, _) => "glc_output",
            _ => "outputColor",
        }
    }

    pub fn texture_function(self) -> &'static str {
        if self.is_essl_100() { "texture2D" } else { "texture" }
    }

    /// The lines that every shader starts with.
    pub fn header(self) -> String {
        let precision = "precision highp float;\nprecision highp int;\n";
        let samplers = "precision highp sampler2D;\n";
        match self {
            Self::Fragment(Target::Webgl1) => format!("{precision}{samplers}"),
            Self::Fragment(Target::Webgl2) => {
                format!("#version 300 es\n{precision}{samplers}\nout vec4 outputColor;\n")
            }
            Self::Compute(_, Dispatch { workgroup: [x, y], .. }) => {
                let layout = format!("layout(local_size_x = {x}, local_size_y = {y}) in;");
                format!("#version 310 es\n{precision}{layout}\n\nvec4 {};\n", self.output())
            }
        }
    }
}

/// The attribute of [`vertex_shader`].
pub const ATTRIBUTE: &str = "glc_position";
/// The values of [`ATTRIBUTE`]: a triangle strip that covers the viewport.
pub const CORNERS: [f32; 8] = [-1.0, -1.0, 1.0, -1.0, -1.0, 1.0, 1.0, 1.0];

/// `varying` goes from 0 to 1 across the output.
pub fn vertex_shader(target: Target, varying: &str) -> String {
    let (version, input, output) = match target {
        Target::Webgl1 => ("", "attribute", "varying"),
        Target::Webgl2 => ("#version 300 es\n", "in", "out"),
    };
    format!(
        "{version}precision highp float;

{input} vec2 {ATTRIBUTE};
{output} vec2 {varying};

void main() {{
  {varying} = 0.5 * {ATTRIBUTE} + 0.5;
  gl_Position = vec4({ATTRIBUTE}, 0.0, 1.0);
}}
"
    )
}
