//! The form of a stage that a driver gets: its tree with WebGL's promises spelt out and the guards added, as GLSL ES 3.

use super::gl::{BUDGET_BINDING, ProgramKind, ProgramSource, Slot};
use crate::back::essl;
use crate::check::ShaderKind;
use crate::compile::{Binding, Stage};
use crate::device::capabilities::Capabilities;
use crate::device::mesa::{self, Mesa};
use crate::device::uniforms::{self, Mesh, UniformBits};
use crate::glsl::Place;
use crate::layout::{Filter, Format};
use crate::passes::{self, Lazy};
use crate::program::Moment;
use crate::tree::{Module, Storage, Type, Variable, VariableId};

pub struct DriverShader {
    pub source: ProgramSource,
    pub uniforms: Vec<UniformBits>,
    /// Where each variable that is read goes, by its position.
    pub slots: Vec<(usize, Slot)>,
    /// Why this driver would run it wrongly, if it is known to.
    pub fault: Option<String>,
}

impl DriverShader {
    pub fn new(stage: &Stage, driver: &Capabilities) -> Self {
        let mut own = Self::of_part(stage, driver);
        own.fault = own.fault.or_else(|| unfiltered_floats(stage, driver)).or_else(|| unfit_pair(stage, driver));
        let Some((vertex, mesh)) = stage.vertex.as_ref().zip(Mesh::of(stage, essl::name_of)) else { return own };
        let Self { source, uniforms, slots, fault } = Self::of_part(vertex, driver);
        // GL ES links only shaders of one version, and a guard raises the fragment shader's.
        let versioned =
            |text: String| if own.source.is_guarded { text.replacen("#version 300", "#version 310", 1) } else { text };
        let vertex = Some((versioned(source.text), mesh));
        let others = Vec::from_iter(
            slots.into_iter().filter(|(position, _)| own.slots.iter().all(|(known, _)| known != position)),
        );
        Self {
            source: ProgramSource { vertex, skips_texels: true, ..own.source },
            uniforms: [own.uniforms, uniforms].concat(),
            slots: [own.slots, others].concat(),
            fault: own.fault.or(fault),
        }
    }

    fn of_part(stage: &Stage, driver: &Capabilities) -> Self {
        let (module, mut entry) = stage.for_device(driver.processor());
        let (mut module, is_vertex) = (module.clone(), stage.kind == ShaderKind::Vertex);
        if is_vertex {
            passes::write_varyings(&mut module, stage.varyings.iter().map(|varying| varying.name.as_str()));
            rename_struct_uniforms(stage, &mut module);
        } else {
            if !stage.dialect.is_compute() {
                passes::ensure_colour_output(&mut module, entry);
            }
            passes::keep_endless_loops(&mut module);
        }
        passes::atan_at_origin(&mut module);
        if stage.format().is_half() && !is_vertex {
            entry = passes::round_to_halves(&mut module, entry);
        }
        passes::normalize(&mut module, entry, Lazy::None);
        // A CPU gains nothing from it, but llvmpipe counts the trips of loops.
        let wants_unrolling = !driver.software || mesa::may_spend_budget(&module, entry);
        if stage.dialect.is_compute() && stage.optimized(driver.processor()).is_err() && wants_unrolling {
            passes::unroll_long_loops(&mut module);
        }
        passes::clamp_indices(&mut module);
        passes::store_whole_vectors(&mut module);
        passes::spell_out_zeros(&mut module);
        let zero = module.variables.alloc(Variable::new("glc_zero", Type::INT, Storage::Uniform));
        if driver.version.contains("Mesa") {
            passes::hide_loop_limits(&mut module, zero);
        }
        passes::hide_fixed_indices(&mut module, entry, &long_buffers(stage), zero);
        let mesa = Mesa::of(driver);
        let is_unguarded = mesa == Some(Mesa::Llvmpipe) && !driver.compute && module.has_loop(entry);
        let unguarded = || {
            is_unguarded.then(|| "llvmpipe may cut loops short, which only OpenGL ES 3.1 would let glc notice".into())
        };
        let fault = mesa.and_then(|mesa| mesa.known_fault(&module, entry)).or_else(unguarded);
        let guard = (mesa == Some(Mesa::Llvmpipe) && driver.compute && !is_vertex)
            .then(|| passes::detect_spent_budget(&mut module, entry, BUDGET_BINDING))
            .flatten();

        let given = stage.bindings.iter().filter_map(|(variable, binding)| match binding {
            Binding::Values(bits) => Some((*variable, &**bits)),
            _ => None,
        });
        let trips = guard.map(|(_, trips)| (trips, &[passes::BUDGET_TRIPS][..]));
        let own = trips.into_iter().chain(module.names(zero).then_some((zero, &[0][..])));
        let uniforms = given.chain(own).flat_map(|(variable, bits)| leaves(&module, variable, bits)).collect();
        let source = ProgramSource {
            text: essl::write(&module, guard.map_or(entry, |(guarded, _)| guarded)),
            kind: ProgramKind::of(stage),
            varying: format!("{}{}", essl::PREFIX, stage.coordinates().unwrap_or("glc_uv")),
            vertex: None,
            is_guarded: guard.is_some(),
            skips_texels: module.may_discard(entry),
        };
        Self { source, uniforms, slots: slots(stage, &module), fault }
    }
}

/// The uniforms that follow the clock, as they are for one draw.
pub fn changing_uniforms(stage: &Stage, moment: Moment) -> impl Iterator<Item = UniformBits> {
    let of_part =
        move |part| Stage::changing_values(part, moment).flat_map(|(id, bits)| leaves(&part.module, id, &bits));
    stage.parts().flat_map(of_part)
}

/// Those in which a fixed index could cost a compiler more than a moment.
fn long_buffers(stage: &Stage) -> Vec<VariableId> {
    const LONG_FLOATS: usize = 1 << 16;
    let floats = |binding: &Binding| match *binding {
        Binding::Input(position) => stage.step.assembly.inputs[position].slots(),
        Binding::SharedInputs => stage.shared_bytes() / size_of::<f32>(),
        _ => 0,
    };
    let long = stage.bindings.iter().filter(|(_, binding)| stage.dialect.is_compute() && floats(binding) > LONG_FLOATS);
    long.map(|&(buffer, _)| buffer).collect()
}

/// Each stage numbers its own structs, so a driver would not link a uniform of such a type that both have.
fn rename_struct_uniforms(stage: &Stage, module: &mut Module) {
    for (uniform, _) in stage.bindings.iter().filter(|(_, binding)| matches!(binding, Binding::Values(_))) {
        if matches!(module[*uniform].ty.without_array(), Type::Struct(_)) {
            module[*uniform].name.insert_str(0, "glc_vertex_");
        }
    }
}

fn unfit_pair(stage: &Stage, driver: &Capabilities) -> Option<String> {
    let vertex = stage.vertex.as_ref()?;
    if stage.varyings.iter().any(|varying| matches!(varying.ty, Type::Struct(_))) {
        return Some("glc passes no struct between a driver's stages".to_owned());
    }
    // A vertex shader has no guard.
    let may_be_cut = Mesa::of(driver) == Some(Mesa::Llvmpipe) && mesa::may_spend_budget(&vertex.module, vertex.entry);
    may_be_cut.then(|| "llvmpipe may cut a vertex shader's loops short".to_owned())
}

/// Such a texture would be black.
fn unfiltered_floats(stage: &Stage, driver: &Capabilities) -> Option<String> {
    let needs_filter = |position: usize| {
        let (sampling, layout) = (stage.sampling(position), &stage.step.assembly.inputs[position]);
        (sampling.filter == Filter::Linear || sampling.mipmaps)
            && Format::of(layout, &stage.settings) == Format::Rgba32f
    };
    let can_filter = driver.extensions.iter().any(|name| name == "GL_OES_texture_float_linear");
    (!can_filter && stage.variables_read().any(needs_filter))
        .then(|| format!("{} cannot filter floats", driver.renderer))
}

impl ProgramKind {
    pub fn of(stage: &Stage) -> Self {
        if stage.dialect.is_compute() { Self::Compute } else { Self::Fragment }
    }
}

fn leaves(module: &Module, variable: VariableId, bits: &[u32]) -> Vec<UniformBits> {
    uniforms::leaves(essl::name_of(module, variable), &module[variable].ty, essl::PREFIX, bits)
}

fn slots(stage: &Stage, module: &Module) -> Vec<(usize, Slot)> {
    if !stage.dialect.is_compute() {
        let sampler = |(variable, binding): &(VariableId, Binding)| match *binding {
            Binding::Input(position) => {
                Some((position, Slot::Sampler(essl::name_of(module, *variable), stage.sampling(position))))
            }
            _ => None,
        };
        return stage.bindings.iter().filter_map(sampler).collect();
    }
    let buffer = |position: usize| match stage.place(position) {
        Place { binding, start: None } => Slot::Binding(binding),
        Place { binding, start: Some(texel) } => {
            Slot::Shared { binding, start: texel * stage.step.assembly.inputs[position].lanes() }
        }
    };
    stage.variables_read().map(|position| (position, buffer(position))).collect()
}
