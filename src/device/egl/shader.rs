//! The form of a stage that a driver gets: its tree with WebGL's promises spelt out and the guards added, as GLSL ES 3.

use super::faults;
use super::gl::{BUDGET_BINDING, Capabilities, ProgramKind, ProgramSource, Slot, UniformBits};
use crate::back::essl;
use crate::compile::{Binding, Stage};
use crate::glsl::Place;
use crate::passes::{self, Lazy};
use crate::tree::{Module, Type, VariableId};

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
        let (mut module, mut entry) = (stage.module.clone(), stage.entry);
        if !stage.dialect.is_compute() {
            passes::ensure_colour_output(&mut module, entry);
        }
        passes::keep_endless_loops(&mut module);
        passes::atan_at_origin(&mut module);
        if stage.settings.stores_halves() {
            entry = passes::round_to_halves(&mut module, entry);
        }
        passes::normalize(&mut module, entry, Lazy::None);
        if stage.dialect.is_compute() {
            passes::unroll_long_loops(&mut module);
        }
        passes::clamp_indices(&mut module);
        passes::store_whole_vectors(&mut module);
        passes::spell_out_zeros(&mut module);
        let fault = faults::known_fault(&module, entry, driver);
        let guard = (driver.is_llvmpipe() && driver.compute)
            .then(|| passes::detect_spent_budget(&mut module, entry, BUDGET_BINDING))
            .flatten();

        let given = stage.bindings.iter().filter_map(|(variable, binding)| match binding {
            Binding::Values(bits) => Some((*variable, &**bits)),
            Binding::Input(_) | Binding::SharedInputs => None,
        });
        let trips = guard.map(|(_, trips)| (trips, &[passes::BUDGET_TRIPS][..]));
        let uniforms = given.chain(trips).flat_map(|(variable, bits)| leaves(&module, variable, bits)).collect();
        let source = ProgramSource {
            text: essl::write(&module, guard.map_or(entry, |(guarded, _)| guarded)),
            kind: ProgramKind::of(stage),
            varying: format!("{}resultUV", essl::PREFIX),
            is_guarded: guard.is_some(),
            skips_texels: module.may_discard(entry),
        };
        Self { source, uniforms, slots: slots(stage, &module), fault }
    }
}

impl ProgramKind {
    pub fn of(stage: &Stage) -> Self {
        if stage.dialect.is_compute() { Self::Compute } else { Self::Fragment }
    }
}

fn leaves(module: &Module, variable: VariableId, bits: &[u32]) -> Vec<UniformBits> {
    let (name, ty) = (essl::name_of(module, variable), &module[variable].ty);
    let leaves = ty.leaves().into_iter().filter_map(|leaf| {
        let (columns, rows) = match *leaf.ty.without_array() {
            Type::Matrix { columns, rows } => (columns, rows),
            ref vector => (1, vector.parts()),
        };
        let name = name.clone() + &ty.spell(&leaf.path, essl::PREFIX);
        Some(UniformBits { name, scalar: leaf.ty.scalar()?, columns, rows, bits: bits[leaf.components].to_vec() })
    });
    leaves.collect()
}

fn slots(stage: &Stage, module: &Module) -> Vec<(usize, Slot)> {
    if !stage.dialect.is_compute() {
        let sampler = |(variable, binding): &(VariableId, Binding)| match *binding {
            Binding::Input(position) => Some((position, Slot::Sampler(essl::name_of(module, *variable)))),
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
