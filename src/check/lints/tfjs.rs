//! Code that works in glc but not in TensorFlow.js.

use crate::check::{Analysis, Typed};
use crate::diagnostic::wording::count;
use crate::diagnostic::{Code, Diagnostic};
use crate::glsl::Assembly;
use crate::program::{Kernel, Variable};
use crate::target::Target;
use crate::tree::{ExprKind, Module, Storage, VariableId};

/// TensorFlow.js's default for `WEBGL_SIZE_UPLOAD_UNIFORM`.
const MOST_ELEMENTS_AS_UNIFORM: usize = 4;

pub fn is_passed_as_uniform(kernel: &Kernel, variable: &Variable) -> bool {
    let is_small = (1..=MOST_ELEMENTS_AS_UNIFORM).contains(&variable.shape.elements());
    is_small && !kernel.packed_inputs && !variable.is_shape_assumed
}

pub fn small_input_samplers(analysis: &Analysis, module: &Module, assembly: &Assembly) -> Vec<Diagnostic> {
    let kernel = &assembly.kernel;
    let small =
        kernel.variables.iter().filter(|variable| variable.sampler.is_none() && is_passed_as_uniform(kernel, variable));
    small
        .filter_map(|variable| {
            let is_sampler =
                |id: VariableId| module[id].storage == Storage::Uniform && module[id].name == *variable.name;
            let mut expressions = analysis.user_expressions(module).map(|(_, expr)| expr);
            let sampled = expressions.find(|expr| matches!(expr.kind, ExprKind::Variable(id) if is_sampler(id)))?;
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

pub fn shapes_of_small_inputs(
    analysis: &Analysis,
    Typed { module, main }: &Typed,
    assembly: &Assembly,
) -> Vec<Diagnostic> {
    let (kernel, code) = (&assembly.kernel, &analysis.code);
    let small =
        kernel.variables.iter().filter(|variable| kernel.shape_uniforms && is_passed_as_uniform(kernel, variable));
    small
        .flat_map(|variable| ["Shape", "TexShape"].map(|suffix| (variable, format!("{}{suffix}", *variable.name))))
        .filter_map(|(variable, name)| {
            let is_named = |&token: &usize| code.text(token) == name && code.text(token - 1) != ".";
            let token = analysis.user_tokens().find(is_named).filter(|&at| !code.declares(at, analysis.language))?;
            // One that `main` does not lead to has no location, and is not set.
            let is_shape = |&id: &VariableId| module[id].storage == Storage::Uniform && module[id].name == name;
            module.variables_reached_from(*main).iter().any(is_shape).then_some(())?;
            let size = count(variable.shape.elements(), "element");
            let message = format!("TensorFlow.js cannot set `{name}`, because `{}` has only {size}", *variable.name);
            let warning =
                Diagnostic::warning(Code::TfjsDifference, message).at(analysis.token_span(token)).with_help(format!(
                    "it passes unpacked inputs of up to {MOST_ELEMENTS_AS_UNIFORM} elements with no texture, and \
                     then throws; pass the shape in a uniform of your own"
                ));
            Some(warning)
        })
        .collect()
}

pub fn packed_shape_uniforms(assembly: &Assembly) -> Option<Diagnostic> {
    let kernel = &assembly.kernel;
    let spans = kernel.variables.iter().map(|variable| &variable.name.span).chain([&kernel.output_shape.span]);
    let mut layouts = assembly.inputs.iter().chain([&assembly.output]).zip(spans);
    let (layout, span) =
        layouts.find(|(layout, _)| kernel.shape_uniforms && layout.packed && layout.shape.rank() > 4)?;
    let message = format!("TensorFlow.js rejects a packed tensor of rank {} with shape uniforms", layout.shape.rank());
    let warning = Diagnostic::warning(Code::TfjsDifference, message).at(span.clone());
    Some(warning.with_help("set `enableShapeUniforms` only up to rank 4"))
}
