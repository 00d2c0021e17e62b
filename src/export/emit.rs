//! The kinds of file that `glc build` can make.

/// A kind of built file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Emit {
    /// The fragment shader, or with `--engine compute` the compute shader
    Frag,
    /// The vertex shader
    Vert,
    /// All that it takes to run the shaders elsewhere, as JSON
    Manifest,
    /// An ES module that runs the program on a WebGL context, and its types
    Js,
    /// An ES module with a TensorFlow.js GPGPUProgram
    Tfjs,
    /// A WebGPU compute shader
    Wgsl,
    /// A Vulkan compute shader
    Spirv,
    /// An ES module that runs the program on a WebGPU device, and its types
    Webgpu,
}

impl Emit {
    pub(crate) fn is_webgpu(self) -> bool {
        matches!(self, Self::Wgsl | Self::Spirv | Self::Webgpu)
    }

    /// Whether it cannot be run without the bindings that the manifest gives.
    pub(crate) fn needs_manifest(self) -> bool {
        matches!(self, Self::Wgsl | Self::Spirv)
    }
}
