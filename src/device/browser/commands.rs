//! A stage as the page's commands. A browser gets the text that its user would ship.

use serde_json::{Value, json};

use crate::back::webgpu::Interface;
use crate::check::ShaderKind;
use crate::compile::{Binding, Stage};
use crate::device::uniforms::{self, Mesh, UniformBits};
use crate::device::{Draw, Id};
use crate::diagnostic::Result;
use crate::export::webgpu;
use crate::glsl::{ATTRIBUTE, CORNERS};
use crate::target::Processor;
use crate::tree::{Module, Scalar, VariableId};

fn as_written(module: &Module, variable: VariableId) -> String {
    module[variable].name.clone()
}

/// Compiles and links both of a stage's shaders.
pub fn build_program(id: Id, stage: &Stage) -> Value {
    let covering = || {
        let bits = CORNERS.map(f32::to_bits).into();
        let corners = UniformBits { name: ATTRIBUTE.to_owned(), scalar: Scalar::Float, columns: 1, rows: 2, bits };
        Mesh { attributes: vec![corners], corners: vec![0, 1, 2, 2, 1, 3] }
    };
    let Mesh { attributes, corners } = Mesh::of(stage, as_written).unwrap_or_else(covering);
    let (vertex, fragment) = (stage.vertex_text(), stage.call_text.as_deref().unwrap_or(stage.shader().text()));
    json!({"op": "build", "id": id, "vertex": vertex, "fragment": fragment, "attributes": attributes, "indices": corners})
}

/// For a shader whose other half is unknown.
pub fn compile_alone(id: Id, stage: &Stage) -> Value {
    let if_it_is = |kind| (stage.kind == kind).then(|| stage.shader().text());
    let (vertex, fragment) = (if_it_is(ShaderKind::Vertex), if_it_is(ShaderKind::Fragment));
    json!({"op": "build", "id": id, "vertex": vertex, "fragment": fragment, "attributes": [], "indices": []})
}

pub fn draw(Draw { stage, inputs, output, moment }: &Draw<'_>) -> Value {
    let (mut samplers, mut values) = (Vec::new(), Vec::new());
    for part @ Stage { module, bindings, .. } in stage.parts() {
        let leaves =
            |variable, bits: &[u32]| uniforms::leaves(as_written(module, variable), &module[variable].ty, "", bits);
        for &(variable, ref binding) in bindings {
            match *binding {
                Binding::Values(ref bits) => values.extend(leaves(variable, bits)),
                Binding::Input(position) => {
                    let (name, sampling) = (as_written(module, variable), stage.sampling(position));
                    let sampler = json!({"name": name, "texture": inputs[position], "sampling": sampling});
                    samplers.extend((!samplers.contains(&sampler)).then_some(sampler));
                }
                _ => {}
            }
        }
        values.extend(part.changing_values(*moment).flat_map(|(variable, bits)| leaves(variable, &bits)));
    }
    json!({"op": "draw", "program": stage.step.writes, "output": output, "samplers": samplers, "uniforms": values})
}

pub fn build_pipeline(id: Id, stage: &Stage) -> Result<(Value, Interface)> {
    let shader = webgpu::shader(stage)?;
    let wgsl = shader.wgsl().map_err(|why| webgpu::refusal(stage, why))?;
    Ok((json!({"op": "build", "id": id, "wgsl": wgsl}), shader.interface()))
}

pub fn dispatch(Draw { stage, inputs, output, .. }: &Draw<'_>, interface: &Interface) -> Value {
    let bindings = webgpu::input_bindings(stage, Some(interface)).into_iter().map(|(binding, parts)| {
        let parts = parts.into_iter().map(|(position, offset)| json!({"buffer": inputs[position], "offset": offset}));
        json!({"binding": binding, "parts": Value::from_iter(parts)})
    });
    let block = interface
        .uniforms
        .as_ref()
        .map(|block| json!({"binding": block.binding, "words": block_words(stage, &block.offsets, block.bytes)}));
    let (program, bindings) = (stage.step.writes, Value::from_iter(bindings));
    json!({"op": "draw", "program": program, "output": output, "bindings": bindings, "uniforms": block, "groups": stage.groups(Processor::Gpu)})
}

/// Each element of an array and each column of a matrix starts four words after the last.
fn block_words(stage: &Stage, offsets: &[usize], bytes: usize) -> Vec<u32> {
    let mut words = vec![0; bytes / size_of::<u32>()];
    let reached = stage.module.variables_reached_from(stage.entry).into_iter();
    let leaves = reached.flat_map(|variable| match stage.binding_of(variable) {
        Some(Binding::Values(bits)) => uniforms::leaves(String::new(), &stage.module[variable].ty, "", bits),
        _ => Vec::new(),
    });
    for (UniformBits { rows, bits, .. }, offset) in leaves.zip(offsets) {
        for (place, column) in words[offset / size_of::<u32>()..].chunks_mut(4).zip(bits.chunks(rows)) {
            place[..rows].copy_from_slice(column);
        }
    }
    words
}
