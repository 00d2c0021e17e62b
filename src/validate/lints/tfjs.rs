//! Code that works in glc but not in TensorFlow.js.

use crate::diagnostic::wording::count;
use crate::diagnostic::{Code, Diagnostic};
use crate::glsl::Assembly;
use crate::program::Variable;
use crate::target::Target;
use crate::validate::Analysis;

/// TensorFlow.js's default for `WEBGL_SIZE_UPLOAD_UNIFORM`.
const MOST_ELEMENTS_AS_UNIFORM: usize = 4;

pub fn small_input_samplers(analysis: &Analysis, assembly: &Assembly) -> Vec<Diagnostic> {
    let kernel = &assembly.kernel;
    let is_small = |elements| !kernel.packed_inputs && (1..=MOST_ELEMENTS_AS_UNIFORM).contains(&elements);
    let small =
        kernel.variables.iter().filter(|variable| !variable.is_shape_assumed && is_small(variable.shape.elements()));
    small
        .filter_map(|variable| {
            let sampled = analysis.user_expressions().into_iter().find(|expr| expr.is_uniform(&variable.name))?;
            let (name, size) = (&*variable.name, count(variable.shape.elements(), "element"));
            let message = format!("`{name}` is sampled directly, but has only {size}");
            let warning = Diagnostic::warning(Code::SmallInputSampler, message)
                .at(analysis.span(sampled.tokens.clone()))
                .with_help(format!(
                    "TensorFlow.js passes unpacked inputs of up to {MOST_ELEMENTS_AS_UNIFORM} elements as uniforms, \
                     so this fails to compile there"
                ))
                .with_help(format!("read it with `{}(...)`", variable.getter()));
            Some(warning)
        })
        .collect()
}

pub fn infinity(analysis: &Analysis) -> Option<Diagnostic> {
    let is_provided = analysis.language == Target::Webgl2
        && analysis.shader.uniforms.iter().any(|uniform| uniform.name == "INFINITY");
    let token = analysis.user_tokens().find(|&token| is_provided && analysis.code.text(token) == "INFINITY")?;
    let warning = Diagnostic::warning(Code::TfjsDifference, "TensorFlow.js 4 has no `INFINITY` under WebGL 2");
    Some(
        warning
            .at(analysis.token_span(token))
            .with_help("`1.0 / 0.0` works there, and `glc build --emit tfjs` defines the name for you"),
    )
}

pub fn frag_data(analysis: &Analysis) -> Option<Diagnostic> {
    let token = analysis.user_tokens().find(|&token| analysis.code.text(token) == "gl_FragData")?;
    let warning = Diagnostic::warning(Code::TfjsDifference, "TensorFlow.js rejects code that uses `gl_FragData`")
        .at(analysis.token_span(token))
        .with_help("its prelude always uses `gl_FragColor`, and a shader cannot have both; call `setOutput(...)`");
    Some(warning)
}

pub fn variable_names(assembly: &Assembly) -> impl Iterator<Item = Diagnostic> {
    let is_hidden = |variable: &&Variable| match variable.name.as_str() {
        "coords" | "uv" => true,
        "index" => variable.shape.rank() == 1,
        "row" | "col" => variable.shape.squeezed().rank() >= 2,
        "depth" => variable.shape.squeezed().rank() >= 3 && !assembly.kernel.packed_inputs,
        _ => false,
    };
    assembly.kernel.variables.iter().filter(is_hidden).map(|variable| {
        Diagnostic::warning(Code::TfjsDifference, format!("TensorFlow.js rejects an input named `{}`", *variable.name))
            .at(variable.name.span.clone())
            .with_help("its getters have a local variable of that name; choose another")
    })
}
