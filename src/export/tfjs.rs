//! An ES module with a `GPGPUProgram` for TensorFlow.js.

use serde_json::{Value, json};

use super::pretty::pretty;
use crate::compile::Compiled;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::glsl::Mentions;
use crate::program::{CustomUniform, Variable};
use crate::tensor::Number;
use crate::tree::{Storage, Type};

/// The part of the module that is the same for every program.
const RUNNER: &str = r#"function refuse(message) {
  throw new Error(`glc kernel: ${message}`);
}

function refuseUnknown(kind, given, names) {
  const unknown = Object.keys(given).find(name => !names.includes(name));
  if (unknown !== undefined) refuse(`no ${kind} is named ${unknown}; it has ${names.join(", ") || "none"}`);
}

/** Throws unless the tensors, in the order of `variableNames`, have the shapes that the program was built with. */
export function checkInputs(tensors) {
  const names = program.variableNames;
  if (tensors.length !== names.length) refuse(`it takes the tensors [${names}], but got ${tensors.length}`);
  names.forEach((name, at) => {
    const [shape, wanted] = [tensors[at]?.shape, inputShapes[at]];
    if (!shape) refuse(`${name} takes a tensor of shape [${wanted}], but got none`);
    if (`${shape}` !== `${wanted}`) refuse(`${name} takes a tensor of shape [${wanted}], not [${shape}]`);
  });
}

/** Checks the inputs and uniforms, and runs the program on the current backend. */
export function run(tf, inputs = {}, uniforms = {}) {
  refuseUnknown("input", inputs, program.variableNames);
  refuseUnknown("uniform", uniforms, program.customUniforms.map(({name}) => name));
  const tensors = program.variableNames.map(name => inputs[name]);
  checkInputs(tensors);
  const values = program.customUniforms.map(({name, type, arrayIndex = 1}, at) => {
    const given = (Object.hasOwn(uniforms, name) ? uniforms[name] : undefined) ?? uniformValues[at];
    const numbers = typeof given === "number" ? [given] : Array.from(given ?? refuse(`${name} has no value`));
    const count = Number(type.match(/\d/) ?? 1) * arrayIndex;
    return numbers.length === count ? numbers : refuse(`${name} takes ${count} numbers, not ${numbers.length}`);
  });
  const backend = tf.backend();
  if (!backend.compileAndRun) refuse("the current backend does not run WebGL programs");
  return tf.engine().makeTensorFromTensorInfo(backend.compileAndRun(program, tensors, outputDtype, values));
}
"#;

/// TensorFlow.js's handle to a raw texture has no axis for the channels.
fn input_shape(variable: &Variable) -> &[usize] {
    if variable.sampler.is_some() { &variable.shape[..2] } else { &variable.shape[..] }
}

pub fn module(compiled: &Compiled) -> Result<String> {
    let refuse = |message: String| Diagnostic::error(Code::UnsupportedConstruct, message);
    let stage = match compiled.stages.as_slice() {
        [stage] if stage.step.repeat.is_none() => stage,
        _ => {
            let fault = refuse("a `GPGPUProgram` is one draw, and this is a pipeline".into());
            return Err(fault
                .with_help("`--emit js` runs pipelines; or build each pass from a file of its own")
                .into());
        }
    };
    if let Some((_, own)) =
        stage.analysis.user_variables(&stage.module).find(|(_, variable)| variable.storage == Storage::Uniform)
    {
        let fault = refuse(format!("TensorFlow.js cannot set `{}`, because the code declares it", own.name));
        return Err(fault
            .at(stage.analysis.token_span(own.tokens.start))
            .with_help("declare it in `customUniforms` instead")
            .into());
    }

    let assembly = &stage.step.assembly;
    let kernel = &assembly.kernel;
    let declaration = |CustomUniform { name, ty }: &CustomUniform| match ty {
        Type::Array(element, length) => json!({"name": **name, "type": element.to_string(), "arrayIndex": length}),
        _ => json!({"name": **name, "type": ty.to_string()}),
    };
    let fields = [
        ("variableNames", kernel.variables.iter().map(|variable| variable.name.as_str()).collect()),
        ("outputShape", json!(*kernel.output_shape)),
        ("customUniforms", kernel.custom_uniforms.iter().map(declaration).collect()),
        ("packedInputs", kernel.packed_inputs.into()),
        ("packedOutput", kernel.packed_output.into()),
        ("enableShapeUniforms", kernel.shape_uniforms.into()),
    ];
    let fields: String = fields
        .iter()
        .map(|(key, value): &(_, Value)| format!("  {key}: {},\n", pretty(value).replace('\n', "\n  ")))
        .collect();
    let code = assembly.for_tfjs(&Mentions::of(kernel, compiled.settings.target));
    let code: String = code.lines().map(|line| format!("    {},\n", json!(line))).collect();

    let values = kernel.custom_uniforms.iter().map(|declared| {
        let given = compiled.case.passes[0].uniforms.iter().find(|value| *value.name == *declared.name);
        let write =
            |&value: &f64| if value.is_finite() { value.to_string() } else { Number::Float(value as f32).to_string() };
        given.map_or("undefined".to_owned(), |given| {
            format!("[{}]", given.values.iter().map(write).collect::<Vec<_>>().join(", "))
        })
    });
    Ok(format!(
        "// Generated by glc. Call `run(tf, inputs, uniforms)`, or give `program` to the backend's `compileAndRun`.

export const program = {{
{fields}  userCode: [
{code}    \"\",
  ].join(\"\\n\"),
}};

export const outputDtype = \"{}\";

/** The program file's values, in the order of `customUniforms`. */
export const uniformValues = [{}];

/** In the order of `variableNames`. */
export const inputShapes = {};

{RUNNER}
export default program;
",
        kernel.output_dtype,
        values.collect::<Vec<_>>().join(", "),
        pretty(&json!(Vec::from_iter(kernel.variables.iter().map(input_shape))))
    ))
}

/// The types of what [`module`] exports. They import nothing, so any package of TensorFlow.js will do.
pub fn declarations(compiled: &Compiled) -> String {
    let pass = &compiled.case.passes[0];
    let input = |variable: &Variable| {
        let (shape, name) = (input_shape(variable), json!(variable.name.as_str()));
        format!("  /** Shape {shape:?}. */\n  {name}: TensorInfo;\n")
    };
    let inputs: String = pass.kernel.variables.iter().map(input).collect();
    let has_value = |uniform: &CustomUniform| pass.uniforms.iter().any(|value| *value.name == *uniform.name);
    let field = |uniform: &CustomUniform| {
        let (optional, ty) = (if has_value(uniform) { "?" } else { "" }, &uniform.ty);
        let value = if ty.components() == 1 { "number | ArrayLike<number>" } else { "ArrayLike<number>" };
        format!("  /** `{ty}` */\n  {}{optional}: {value};\n", json!(uniform.name.as_str()))
    };
    let uniforms: String = pass.kernel.custom_uniforms.iter().map(field).collect();
    let (optional, values) = if pass.kernel.custom_uniforms.iter().all(has_value) {
        ("?", "number[][]")
    } else {
        ("", "(number[] | undefined)[]")
    };
    format!(
        r#"// Generated by glc.

export interface TensorInfo {{
  dataId: object;
  shape: readonly number[];
  dtype: string;
}}

export interface Inputs {{
{inputs}}}

/** Those that are left out keep the values that the program was built with. */
export interface Uniforms {{
{uniforms}}}

export const program: {{
  variableNames: string[];
  outputShape: {output_shape};
  customUniforms: {{name: string; type: "float" | "int" | `${{"" | "i"}}vec${{2 | 3 | 4}}`; arrayIndex?: number}}[];
  packedInputs: boolean;
  packedOutput: boolean;
  enableShapeUniforms: boolean;
  userCode: string;
}};
export const outputDtype: "{dtype}";
/** The program file's values, in the order of `customUniforms`. */
export const uniformValues: {values};
/** In the order of `variableNames`. */
export const inputShapes: number[][];

/** Throws unless the tensors, in the order of `variableNames`, have the shapes that the program was built with. */
export function checkInputs(tensors: readonly TensorInfo[]): void;

/** Checks the inputs and uniforms, and runs the program on the current backend. */
export function run<Tensor>(
  tf: {{backend(): unknown; engine(): {{makeTensorFromTensorInfo(info: never): Tensor}}}},
  inputs: Inputs,
  uniforms{optional}: Uniforms,
): Tensor;

export default program;
"#,
        output_shape = *pass.kernel.output_shape,
        dtype = pass.kernel.output_dtype,
    )
}
