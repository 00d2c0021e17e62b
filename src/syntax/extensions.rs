//! The shader extensions that browsers offer. A plain shader is judged as if its page had turned on all of them.

use std::borrow::Cow;

use super::{Lexer, replace_words};
use crate::target::Target;

/// The GLSL version that a whole shader declares.
pub fn language_of(text: &str) -> Target {
    let is_300 = Lexer::without_comments(text).map(|token| token.text).take(3).eq(["#", "version", "300"]);
    if is_300 { Target::Webgl2 } else { Target::Webgl1 }
}

/// The extensions of a shader in `language` that a `context` compiles. Each is also a macro.
pub fn offered(language: Target, context: Target) -> &'static [&'static str] {
    match (language, context) {
        (Target::Webgl1, Target::Webgl1) => &[
            "GL_ANGLE_multi_draw",
            "GL_EXT_blend_func_extended",
            "GL_EXT_draw_buffers",
            "GL_EXT_frag_depth",
            "GL_EXT_shader_texture_lod",
            "GL_OES_standard_derivatives",
        ],
        (Target::Webgl1, Target::Webgl2) => &["GL_ANGLE_multi_draw", "GL_EXT_blend_func_extended"],
        (Target::Webgl2, _) => &[
            CLIP_CULL,
            "GL_ANGLE_multi_draw",
            "GL_EXT_blend_func_extended",
            "GL_NV_shader_noperspective_interpolation",
            "GL_OES_sample_variables",
            "GL_OES_shader_multisample_interpolation",
            "GL_OVR_multiview2",
        ],
    }
}

pub const CLIP_CULL: &str = "GL_ANGLE_clip_cull_distance";
/// `mozangle` has [`CLIP_CULL`] as these two, which browsers do not have. The first turns on the second.
const NATIVE_NAMES: [&str; 2] = ["GL_EXT_clip_cull_distance", "GL_APPLE_clip_distance"];
/// Makes a native name one that ANGLE does not know.
const DISGUISE: &str = "_glc";

/// `text` with extensions named as `mozangle` knows them.
pub fn with_native_names(text: &str) -> Cow<'_, str> {
    if !text.contains("_clip_") {
        return text.into();
    }
    let rename = |word| match word {
        CLIP_CULL => Some(NATIVE_NAMES[0].to_owned()),
        _ => NATIVE_NAMES.contains(&word).then(|| [word, DISGUISE].concat()),
    };
    replace_words(text, rename).into()
}

/// Undoes [`with_native_names`] in ANGLE's log.
pub fn with_webgl_names(log: String) -> String {
    NATIVE_NAMES.iter().fold(log, |log, name| {
        log.replace(&format!("'{name}'"), &format!("'{CLIP_CULL}'")).replace(&[name, DISGUISE].concat(), name)
    })
}
