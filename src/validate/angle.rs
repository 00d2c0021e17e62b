//! ANGLE, the shader compiler of Chromium, Firefox and Safari.

use std::cell::RefCell;
use std::sync::LazyLock;

use mozangle::shaders::{BuiltInResources, CompileOptions, Output, ShaderSpec, ShaderValidator};

use super::extensions;
use crate::glsl::UNIFORM_BINDING;
use crate::target::{ShaderLimits, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Vertex,
    Fragment,
    Compute,
}

/// The context that a shader is compiled in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rules {
    pub stage: Stage,
    pub target: Target,
    pub limits: ShaderLimits,
    /// Whether the page has turned on WebGL's shader extensions, which TensorFlow.js never does.
    pub has_extensions: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Job {
    /// Judge it as a browser does.
    Verdict,
    /// Rewrite it as a browser does for its driver.
    Translate,
    /// As `Translate`, without WebGL's restrictions, which instrumented and lifted code breaks.
    Unrestricted,
    /// As `Translate`, with `&&` and `||` turned into conditionals.
    Unfold,
}

pub struct Outcome {
    pub is_valid: bool,
    pub log: String,
    /// Each name in it has gained [`PREFIX`].
    pub translation: String,
}

pub const PREFIX: &str = "_u";
pub const VARYING_VECTORS: i32 = 15;

const MOST_KEPT: usize = 4;

thread_local! {
    /// The latest validators, newest first. Setting one up takes a tenth as long as a verdict.
    static KEPT: RefCell<Vec<(Setup, ShaderValidator)>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy, PartialEq)]
struct Setup {
    rules: Rules,
    is_webgl: bool,
    extensions: &'static [&'static str],
}

pub fn compile(text: &str, rules: &Rules, job: Job) -> Outcome {
    let extensions =
        if rules.has_extensions { extensions::offered(extensions::language_of(text), rules.target) } else { &[] };
    let setup = Setup { rules: *rules, is_webgl: job != Job::Unrestricted, extensions };
    let kept = KEPT.with_borrow_mut(|kept| Some(kept.remove(kept.iter().position(|(other, _)| *other == setup)?).1));
    let Some(validator) = kept.or_else(|| setup.start()) else {
        return Outcome { is_valid: false, log: "ERROR: ANGLE did not start".into(), translation: String::new() };
    };
    // A C string cannot hold NUL. Its stand-in is as invalid in code and as harmless in a comment.
    let text = extensions::with_native_names(text).replace('\0', "\u{1}");
    let is_valid = validator.compile(&[&text], options(job)).is_ok();
    let translation = if is_valid && job != Job::Verdict { validator.object_code() } else { String::new() };
    // The token that a message quotes can be a line break.
    let log = extensions::with_webgl_names(validator.info_log().replace("'\n'", "''"));
    KEPT.with_borrow_mut(|kept| {
        kept.insert(0, (setup, validator));
        kept.truncate(MOST_KEPT);
    });
    Outcome { is_valid, log, translation }
}

impl Setup {
    fn start(self) -> Option<ShaderValidator> {
        static IS_READY: LazyLock<bool> = LazyLock::new(|| mozangle::shaders::initialize().is_ok());
        let spec = match (self.rules.stage, self.rules.target) {
            (Stage::Compute, _) => ShaderSpec::WebGL3,
            _ if !self.is_webgl => ShaderSpec::Gles3,
            (_, Target::Webgl1) => ShaderSpec::WebGL,
            (_, Target::Webgl2) => ShaderSpec::WebGL2,
        };
        let stage = match self.rules.stage {
            Stage::Vertex => glow::VERTEX_SHADER,
            Stage::Fragment => glow::FRAGMENT_SHADER,
            Stage::Compute => glow::COMPUTE_SHADER,
        };
        IS_READY.then(|| ShaderValidator::new(stage, spec, Output::Essl, &resources(&self.rules, self.extensions)))?
    }
}

fn options(job: Job) -> CompileOptions {
    let (judges, translates) = (u64::from(job == Job::Verdict), u64::from(job != Job::Verdict));
    let mut options = CompileOptions::mozangle();
    options.set_enforcePackingRestrictions(judges);
    options.set_limitExpressionComplexity(judges);
    options.set_limitCallStackDepth(judges);
    options.set_objectCode(translates);
    options.set_initializeUninitializedLocals(translates);
    options.set_initOutputVariables(translates);
    options.set_clampIndirectArrayBounds(translates);
    options.set_unfoldShortCircuit((job == Job::Unfold).into());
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
        MaxComputeUniformComponents: 4 * vectors,
        MaxShaderStorageBufferBindings: UNIFORM_BINDING as i32,
        MaxVertexAttribs: 16,
        MaxVaryingVectors: VARYING_VECTORS,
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
