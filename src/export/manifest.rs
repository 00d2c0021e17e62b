//! The manifest. `docs/exports.md` describes each key.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::emit::Emit;
use super::file_name::shader_file;
use super::webgpu;
use crate::back::webgpu::Interface;
use crate::compile::{Binding, Compiled, Stage, number_of};
use crate::glsl::{ATTRIBUTE, CORNERS, Uniform};
use crate::layout::Format;
use crate::plan::Texture;
use crate::program::{Case, Origin, Quantity};
use crate::target::Processor;
use crate::target::Settings;
use crate::tensor::{Dtype, Number, Shape};
use crate::tree::{Scalar, Type, Variable};

#[derive(Serialize)]
pub struct TensorEntry {
    pub name: String,
    /// The input whose values are uploaded into it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    pub shape: Shape,
    pub dtype: Dtype,
    pub packed: bool,
    pub width: usize,
    pub height: usize,
    pub format: Format,
    pub bytes: usize,
    /// For a picture, whether its first row is the texture's last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flip: Option<bool>,
    /// The texture whose last frame it keeps.
    #[serde(rename = "lastFrameOf", skip_serializing_if = "Option::is_none")]
    pub last_frame_of: Option<String>,
}

impl TensorEntry {
    pub fn new(Texture { name, layout, origin, .. }: &Texture, case: &Case, settings: &Settings) -> Self {
        let (input, dtype) = match *origin {
            Origin::Input(index) => (Some(input_name(case, index)), case.inputs[index].dtype),
            Origin::Pass(index) | Origin::Previous(index) => (None, case.passes[index].kernel.output_dtype),
        };
        let (width, height, format, bytes) =
            (layout.width(), layout.height(), Format::of(layout, settings), layout.bytes(settings));
        Self {
            name: name.clone(),
            input,
            shape: layout.shape.clone(),
            dtype,
            packed: layout.packed,
            width,
            height,
            format,
            bytes,
            flip: layout.pixels.map(|pixels| pixels.is_flipped),
            last_frame_of: if let Origin::Previous(pass) = *origin {
                Some(if case.is_pipeline { &case.passes[pass].name } else { "output" }.to_owned())
            } else {
                None
            },
        }
    }
}

/// Two passes may each have an input of their own under one name.
fn input_name(case: &Case, index: usize) -> String {
    let name = &*case.inputs[index].name;
    match case.inputs[..index].iter().filter(|earlier| *earlier.name == *name).count() {
        0 => name.clone(),
        earlier => format!("{name}~{}", earlier + 1),
    }
}

pub fn header(Compiled { case, settings, textures, stages, .. }: &Compiled) -> Value {
    let result = stages.iter().rfind(|stage| stage.step.pass.is_some()).map(|stage| &textures[stage.step.writes].name);
    let (name, profile) = (case.title(), &settings.profile.name);
    json!({"formatVersion": 1, "name": name, "target": settings.target, "profile": profile, "result": result})
}

fn tensors(compiled: &Compiled) -> Vec<TensorEntry> {
    compiled.used_textures().map(|(_, texture)| TensorEntry::new(texture, &compiled.case, &compiled.settings)).collect()
}

pub fn add_fragment(manifest: &mut Value, compiled: &Compiled, vertex_file: &str) {
    let has_kernel = compiled.all_stages().any(|stage| stage.drawing().is_none());
    manifest["vertexShader"] = json!(has_kernel.then_some(vertex_file));
    let corners = CORNERS.map(|value| value as i32);
    manifest["attribute"] = json!({"name": ATTRIBUTE, "size": 2, "primitive": "TRIANGLE_STRIP", "values": corners});
    if compiled.case.drawings().next().is_some() {
        let clock = compiled.case.clock();
        manifest["clock"] = json!({"time": clock.start, "frames": clock.frames, "frameRate": clock.frames_per_second});
    }
    manifest["textures"] = json!(tensors(compiled));
    manifest["steps"] = fragment_steps(compiled, &|stage| shader_file(compiled, stage, "frag").into());
}

pub fn fragment_steps(compiled: &Compiled, shader: &dyn Fn(&Stage) -> Value) -> Value {
    steps(compiled, &|stage| {
        let sampler = |position: usize| {
            let name = &*stage.step.assembly.kernel.variables[position].name;
            let mut entry = json!({"name": name, "texture": compiled.textures[stage.step.reads[position]].name});
            if let Some((_, seed)) = stage.step.seed.filter(|&(seeded, _)| seeded == position) {
                entry["inFirstFrame"] = compiled.textures[seed].name.as_str().into();
            }
            stage.drawing().inspect(|_| entry["sampling"] = json!(stage.sampling(position)));
            entry
        };
        let mut uniforms =
            Vec::from_iter(stage.parts().flat_map(|part| part.uniforms.iter().map(move |each| (part, each))));
        let mut seen = HashSet::new();
        uniforms.retain(|(_, each)| seen.insert(&each.name));
        let mut entry = json!({
            "fragmentShader": shader(stage),
            "samplers": Value::from_iter(stage.variables_read().map(sampler)),
            "uniforms": Value::from_iter(uniforms.into_iter().map(|(part, each)| hosted_uniform(part, each))),
        });
        if stage.drawing().is_some() {
            (entry["vertexShader"], entry["mesh"]) = (shader_file(compiled, stage, "vert").into(), json!(mesh(stage)));
        }
        entry
    })
}

/// With what each component follows, if the host changes it between draws.
fn hosted_uniform(stage: &Stage, each: &Uniform) -> Value {
    let mut entry = uniform(each);
    let given = stage.drawing().and_then(|drawing| drawing.host.value_of(&each.name)).unwrap_or_default();
    let follows = Vec::from_iter(given.iter().map(Quantity::changing_name));
    if follows.iter().any(Option::is_some) {
        entry["follows"] = json!(follows);
    }
    entry
}

/// The attributes of a vertex shader of the user's, with four numbers for each vertex.
fn mesh(stage: &Stage) -> Option<Value> {
    let (vertex, drawing) = stage.vertex.as_ref().zip(stage.drawing())?;
    let attributes = vertex.bindings.iter().filter_map(|(id, binding)| {
        let (Binding::Attribute(bits), Variable { name, ty, .. }) = (binding, &vertex.module[*id]) else { return None };
        let values = Vec::from_iter(bits.iter().map(|&bits| number_of(ty.scalar().unwrap_or(Scalar::Float), bits)));
        Some(json!({"name": name, "type": ty.to_string(), "values": values}))
    });
    Some(json!({"attributes": Value::from_iter(attributes), "indices": drawing.mesh.corners()}))
}

/// `interfaces` holds each WebGPU module's by the texture that its stage writes.
pub fn add_compute(manifest: &mut Value, compiled: &Compiled, emits: &[Emit], interfaces: &[(usize, Interface)]) {
    let describe = |stage: &Stage| {
        let interface =
            interfaces.iter().find(|(writes, _)| *writes == stage.step.writes).map(|(_, interface)| interface);
        let mut entry = json!({});
        for (emit, key, extension) in
            [(Emit::Frag, "glsl", "comp"), (Emit::Wgsl, "wgsl", "wgsl"), (Emit::Spirv, "spirv", "spv")]
        {
            if emits.contains(&emit) && (emit != Emit::Frag || manifest.get("steps").is_none()) {
                entry[key] = shader_file(compiled, stage, extension).into();
            }
        }
        if let Some([x, y]) = stage.for_device(Processor::Gpu).0.workgroup {
            let [columns, rows] = stage.groups(Processor::Gpu);
            (entry["entryPoint"], entry["workgroupSize"], entry["dispatch"]) =
                ("main".into(), json!([x, y, 1]), json!([columns, rows, 1]));
        }
        entry["bindings"] = bindings(compiled, stage, interface).into();
        let block = interface.and_then(|interface| interface.uniforms.as_ref());
        entry["uniformBlock"] = json!(block.map(|block| json!({"binding": block.binding, "bytes": block.bytes})));
        let placed = |(at, each): (usize, &Uniform)| {
            let mut described = uniform(each);
            block.inspect(|block| described["offset"] = block.offsets[at].into());
            described
        };
        entry["uniforms"] = stage.uniforms.iter().enumerate().map(placed).collect();
        entry
    };
    let buffer = |tensor: TensorEntry| {
        let mut entry = json!(tensor);
        entry
            .as_object_mut()
            .into_iter()
            .for_each(|entry| entry.retain(|key, _| !["width", "height", "format"].contains(&key.as_str())));
        entry
    };
    let buffers = Value::from_iter(tensors(compiled).into_iter().map(buffer));
    manifest["compute"] = json!({"buffers": buffers, "steps": steps(compiled, &describe)});
}

fn bindings(compiled: &Compiled, stage: &Stage, interface: Option<&Interface>) -> Vec<Value> {
    let input = |(binding, parts): (usize, Vec<(usize, usize)>)| {
        let part = |(position, offset): (usize, usize)| {
            let name = &*stage.step.assembly.kernel.variables[position].name;
            json!({"name": name, "buffer": compiled.textures[stage.step.reads[position]].name, "offset": offset})
        };
        json!({"binding": binding, "type": "read-only-storage", "parts": Value::from_iter(parts.into_iter().map(part))})
    };
    let output = json!({"binding": 0, "type": "storage"});
    std::iter::once(output).chain(webgpu::input_bindings(stage, interface).into_iter().map(input)).collect()
}

/// Each drawn stage as `describe` has it, with its output and how it repeats.
fn steps(compiled: &Compiled, describe: &dyn Fn(&Stage) -> Value) -> Value {
    let name = |texture: usize| &compiled.textures[texture].name;
    let with_output = |stage: &Stage| {
        let mut entry = describe(stage);
        entry["output"] = name(stage.step.writes).as_str().into();
        entry
    };
    let step = |stage: &Stage| {
        let mut entry = with_output(stage);
        if let Some(repeat) = &stage.step.repeat {
            let feedback = &*stage.step.assembly.kernel.variables[repeat.feedback].name;
            let conversion = stage.conversion.as_deref().map(with_output);
            let (times, spare) = (repeat.times, name(repeat.spare));
            entry["repeat"] = json!({"times": times, "feedback": feedback, "spare": spare, "conversion": conversion});
        }
        entry
    };
    compiled.stages.iter().filter(|stage| stage.is_drawn()).map(step).collect()
}

fn uniform(Uniform { name, ty, values }: &Uniform) -> Value {
    let dtype = if ty.scalar() == Some(Scalar::Float) { Dtype::Float32 } else { Dtype::Int32 };
    // By way of text, so that a float32 keeps its short form.
    let number = |&value: &f64| {
        serde_json::to_string(&Number::new(value, dtype)).and_then(|text| text.parse::<Value>()).unwrap_or_default()
    };
    let length = if let Type::Array(_, length) = ty { Some(*length) } else { None };
    let value = values.as_ref().map(|values| Value::from_iter(values.iter().map(number)));
    json!({"name": name, "type": ty.without_array().to_string(), "arrayLength": length, "value": value})
}
