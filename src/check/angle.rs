//! ANGLE, the shader compiler of Chromium, Firefox and Safari.

use std::cell::RefCell;
use std::sync::LazyLock;

use mozangle::shaders::{BuiltInResources, CompileOptions, Output, ShaderSpec, ShaderValidator};

use crate::syntax::extensions;
use crate::target::{ShaderLimits, Target};
use crate::tree::Predefined;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShaderKind {
    Vertex,
    Fragment,
}

/// The context that a shader is compiled in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rules {
    pub kind: ShaderKind,
    pub target: Target,
    pub limits: ShaderLimits,
    /// Whether the page has turned on WebGL's shader extensions, which TensorFlow.js never does.
    pub has_extensions: bool,
    /// The language's variables that glc computes with at full precision, although GLSL ES 1.00 need not.
    pub precise: &'static [Predefined],
}

pub struct Verdict {
    pub is_valid: bool,
    pub log: String,
}

const MOST_KEPT: usize = 4;

thread_local! {
    /// The latest validators, newest first. Setting one up takes a tenth as long as a verdict.
    static KEPT: RefCell<Vec<(Setup, ShaderValidator)>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy, PartialEq)]
struct Setup {
    rules: Rules,
    extensions: &'static [&'static str],
}

pub fn compile(text: &str, rules: &Rules) -> Verdict {
    compile_with(text, rules, options())
}

/// The log is then ANGLE's own tree, with the type and precision of each node.
#[cfg(test)]
pub fn dump(text: &str, rules: &Rules) -> Verdict {
    let mut options = options();
    options.set_intermediateTree(1);
    compile_with(text, rules, options)
}

fn compile_with(text: &str, rules: &Rules, options: CompileOptions) -> Verdict {
    let extensions =
        if rules.has_extensions { extensions::offered(extensions::language_of(text), rules.target) } else { &[] };
    let setup = Setup { rules: *rules, extensions };
    let kept = KEPT.with_borrow_mut(|kept| Some(kept.remove(kept.iter().position(|(other, _)| *other == setup)?).1));
    let Some(validator) = kept.or_else(|| setup.start()) else {
        return Verdict { is_valid: false, log: "ERROR: ANGLE did not start".into() };
    };
    // A C string cannot hold NUL. Its stand-in is as invalid in code and as harmless in a comment.
    let text = extensions::with_native_names(text).replace('\0', "\u{1}");
    let is_valid = validator.compile(&[&text], options).is_ok();
    // The token that a message quotes can be a line break.
    let log = extensions::with_webgl_names(validator.info_log().replace("'\n'", "''"));
    KEPT.with_borrow_mut(|kept| {
        kept.insert(0, (setup, validator));
        kept.truncate(MOST_KEPT);
    });
    Verdict { is_valid, log }
}

impl Setup {
    fn start(self) -> Option<ShaderValidator> {
        static IS_READY: LazyLock<bool> = LazyLock::new(|| mozangle::shaders::initialize().is_ok());
        let spec = if self.rules.target == Target::Webgl1 { ShaderSpec::WebGL } else { ShaderSpec::WebGL2 };
        let stage = match self.rules.kind {
            ShaderKind::Vertex => glow::VERTEX_SHADER,
            ShaderKind::Fragment => glow::FRAGMENT_SHADER,
        };
        IS_READY.then(|| ShaderValidator::new(stage, spec, Output::Essl, &resources(&self.rules, self.extensions)))?
    }
}

fn options() -> CompileOptions {
    let mut options = CompileOptions::mozangle();
    options.set_enforcePackingRestrictions(1);
    options.set_limitExpressionComplexity(1);
    options.set_limitCallStackDepth(1);
    // The rest serve only a translation, which glc does not ask for.
    options.set_objectCode(0);
    options.set_initializeUninitializedLocals(0);
    options.set_initOutputVariables(0);
    options.set_clampIndirectArrayBounds(0);
    options.set_unfoldShortCircuit(0);
    // Without this, ANGLE drops `GL_ANGLE_multi_draw`.
    options.set_emulateGLDrawID(1);
    options.set_emulateAbsIntFunction(0);
    options.set_emulateIsnanFloatFunction(0);
    options.set_emulateAtan2FloatFunction(0);
    options
}

fn resources(rules: &Rules, extensions: &[&str]) -> BuiltInResources {
    let (samplers, vectors) = (rules.limits.samplers as i32, rules.limits.uniform_vectors as i32);
    let has = |name| i32::from(extensions.contains(&name));
    BuiltInResources {
        FragmentPrecisionHigh: 1,
        MaxTextureImageUnits: samplers,
        MaxVertexTextureImageUnits: samplers,
        MaxCombinedTextureImageUnits: 2 * samplers,
        MaxFragmentUniformVectors: vectors,
        // WebGL promises vertex shaders at least 128.
        MaxVertexUniformVectors: vectors.max(128),

        MaxVertexAttribs: 16,
        MaxVaryingVectors: 15,
        MaxDrawBuffers: if rules.has_extensions || rules.target == Target::Webgl2 { 8 } else { 1 },
        MaxDualSourceDrawBuffers: 1,
        ANGLE_multi_draw: has("GL_ANGLE_multi_draw"),
        APPLE_clip_distance: has(extensions::CLIP_CULL),
        EXT_blend_func_extended: has("GL_EXT_blend_func_extended"),
        EXT_clip_cull_distance: has(extensions::CLIP_CULL),
        EXT_draw_buffers: has("GL_EXT_draw_buffers"),
        EXT_frag_depth: has("GL_EXT_frag_depth"),
        EXT_shader_texture_lod: has("GL_EXT_shader_texture_lod"),
        NV_shader_noperspective_interpolation: has("GL_NV_shader_noperspective_interpolation"),
        OES_sample_variables: has("GL_OES_sample_variables"),
        OES_shader_multisample_interpolation: has("GL_OES_shader_multisample_interpolation"),
        OES_standard_derivatives: has("GL_OES_standard_derivatives"),
        // It holds `gl_ViewID_OVR`. In WebGL, ANGLE gives it no macro.
        OVR_multiview: has("GL_OVR_multiview2"),
        OVR_multiview2: has("GL_OVR_multiview2"),
        ..BuiltInResources::default()
    }
}

/// The value that ANGLE gives a constant such as `gl_MaxDrawBuffers`.
pub fn limit(name: &str, rules: &Rules) -> Option<i32> {
    let name = name.strip_prefix("gl_")?;
    let limits = resources(rules, &[]);
    Some(match name {
        "MaxVertexAttribs" => limits.MaxVertexAttribs,
        "MaxVertexUniformVectors" => limits.MaxVertexUniformVectors,
        "MaxVaryingVectors" => limits.MaxVaryingVectors,
        "MaxVertexTextureImageUnits" => limits.MaxVertexTextureImageUnits,
        "MaxCombinedTextureImageUnits" => limits.MaxCombinedTextureImageUnits,
        "MaxTextureImageUnits" => limits.MaxTextureImageUnits,
        "MaxFragmentUniformVectors" => limits.MaxFragmentUniformVectors,
        "MaxDrawBuffers" => limits.MaxDrawBuffers,
        "MaxVertexOutputVectors" => limits.MaxVertexOutputVectors,
        "MaxFragmentInputVectors" => limits.MaxFragmentInputVectors,
        "MinProgramTexelOffset" => limits.MinProgramTexelOffset,
        "MaxProgramTexelOffset" => limits.MaxProgramTexelOffset,
        "MaxDualSourceDrawBuffersEXT" => limits.MaxDualSourceDrawBuffers,
        "MaxClipDistances" => limits.MaxClipDistances,
        "MaxCullDistances" => limits.MaxCullDistances,
        "MaxCombinedClipAndCullDistances" => limits.MaxCombinedClipAndCullDistances,
        "MaxSamples" => limits.MaxSamples,
        _ => return None,
    })
}
