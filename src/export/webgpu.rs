//! A stage as a shader for WebGPU and Vulkan, and what stands in the way.

use crate::back::webgpu::{ComputeShader, Interface, Unwritable};
use crate::check::PLEASE_REPORT;
use crate::compile::{Compiled, Stage};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::glsl::{UNIFORM_BINDING, own_name};
use crate::limits::MAX_WORKGROUPS;
use crate::target::Processor;
use crate::tree::Storage;

/// What every WebGPU device allows, unless the page asks it for more.
const DEFAULT_BUFFER_BYTES: usize = 128 << 20;

pub fn shader(stage: &Stage) -> Result<ComputeShader> {
    let module = &stage.module;
    let mut unbound = stage.unbound.iter().map(|&uniform| &module[uniform]);
    if let Some(uniform) =
        unbound.find(|uniform| uniform.storage == Storage::UniformBlock || uniform.ty.holds_sampler())
    {
        let why = if uniform.storage == Storage::UniformBlock { "is in a uniform block" } else { "holds a sampler" };
        let message = format!("`{}` cannot be exported to WGSL or SPIR-V, since it {why}", own_name(&uniform.name));
        let fault =
            Diagnostic::error(Code::UnsupportedConstruct, message).at(stage.analysis.token_span(uniform.tokens.start));
        return Err(fault.with_help("declare its numbers as plain uniforms").into());
    }
    let uniforms =
        module.variables_reached_from(stage.entry).into_iter().filter(|&id| module[id].storage == Storage::Uniform);
    // The block has the plain shader's uniforms, which the manifest lists.
    let (module, entry) = stage.for_device(Processor::Gpu);
    ComputeShader::new(module.clone(), entry, uniforms, UNIFORM_BINDING).map_err(|why| refusal(stage, why))
}

/// Each binding of inputs that `interface` uses, with the position and the offset in bytes of each variable in it.
pub fn input_bindings(stage: &Stage, interface: Option<&Interface>) -> Vec<(usize, Vec<(usize, usize)>)> {
    let binding = |position: usize| stage.place(position).binding;
    let is_bound = |&position: &usize| interface.is_none_or(|used| used.bindings.contains(&binding(position)));
    let part = |&position: &usize| {
        (position, 4 * stage.step.assembly.inputs[position].lanes() * stage.place(position).start.unwrap_or(0))
    };
    let positions = Vec::from_iter(stage.variables_read().filter(is_bound));
    let sharing = positions.chunk_by(|&a, &b| binding(a) == binding(b));
    sharing.map(|sharing| (binding(sharing[0]), sharing.iter().map(part).collect())).collect()
}

pub fn refusal(stage: &Stage, why: Unwritable) -> Error {
    match why {
        Unwritable::TooDeep(tokens) => {
            Diagnostic::error(Code::UnsupportedConstruct, "loops and branches nest more deeply here than WGSL allows")
                .at(stage.analysis.token_span(tokens.start))
                .with_help("move the inner ones into a function")
                .into()
        }
        Unwritable::Invalid(why) => {
            Diagnostic::error(Code::Internal, format!("glc made a compute shader that is not valid: {why}"))
                .with_help(PLEASE_REPORT)
                .into()
        }
    }
}

pub fn exceeded_limits(compiled: &Compiled) -> Vec<Diagnostic> {
    let tensors = compiled
        .used_textures()
        .map(|(_, texture)| (format!("`{}`", texture.name), texture.layout.bytes(&compiled.settings), &texture.span));
    let output_of = |stage: &Stage| &compiled.textures[stage.step.writes].span;
    let shared = compiled
        .all_stages()
        .map(|stage| ("the inputs' shared buffer".to_owned(), stage.shared_bytes(), output_of(stage)));
    let buffers = tensors.chain(shared).filter(|(_, bytes, _)| *bytes > DEFAULT_BUFFER_BYTES).map(|(name, bytes, span)| {
        Diagnostic::warning(Code::DeviceLimit, format!("{name} takes {bytes} bytes, but WebGPU binds {DEFAULT_BUFFER_BYTES} by default"))
            .at(span.clone())
            .with_help("ask for a higher `maxStorageBufferBindingSize` and `maxBufferSize` in `requestDevice`, or split the tensor")
    });
    let dispatches = compiled.all_stages().filter_map(|stage| {
        let groups = stage.groups(Processor::Gpu).into_iter().find(|&groups| groups > MAX_WORKGROUPS)?;
        let message =
            format!("this takes {groups} workgroups in a row, but WebGPU dispatches {MAX_WORKGROUPS} by default");
        Some(Diagnostic::warning(Code::DeviceLimit, message).at(output_of(stage).clone()).with_help("split the tensor"))
    });
    buffers.chain(dispatches).map(|warning| compiled.label(warning)).collect()
}
