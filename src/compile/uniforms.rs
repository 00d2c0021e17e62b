//! Matches the values in `uniforms` to what `customUniforms` and the code declare.

use super::{Compiled, Stage, hosted_uniforms};
use crate::check::{Analysis, Typed};
use crate::diagnostic::wording::{near_miss, suggest};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::front::{CALLER, COMMAND_LINE, unknown_name};
use crate::glsl::{Assembly, Place, Uniform, own_name};
use crate::plan::Step;
use crate::program::{Moment, Quantity, UniformValue};
use crate::tensor::Number;
use crate::tree::{Constant, Scalar, Storage, Type, Variable, VariableId};

/// What a variable of the tree gets from outside.
#[derive(Debug)]
pub enum Binding {
    Values(Constant),
    /// A uniform that follows the clock, with a quantity for each component.
    Changing(Vec<Quantity>),
    /// Four components for each vertex.
    Attribute(Constant),
    /// The texture or buffer of the kernel's variable at this position.
    Input(usize),
    /// The buffer that many inputs share.
    SharedInputs,
}

/// All that a shader takes from outside.
#[derive(Default)]
pub struct Demands {
    pub bindings: Vec<(VariableId, Binding)>,
    pub unbound: Vec<VariableId>,
    pub uniforms: Vec<Uniform>,
}

impl Demands {
    /// For each variable, whether the shader reads it.
    pub fn is_read(&self, assembly: &Assembly) -> Vec<bool> {
        let reads = |position| {
            self.bindings.iter().any(|(_, binding)| matches!(*binding, Binding::Input(read) if read == position))
        };
        (0..assembly.inputs.len()).map(reads).collect()
    }
}

impl Stage {
    /// The value of each uniform that follows the clock, in the order of `bindings`.
    pub fn changing_values(&self, moment: Moment) -> impl Iterator<Item = (VariableId, Constant)> {
        self.bindings.iter().filter_map(move |(id, binding)| {
            let Binding::Changing(quantities) = binding else { return None };
            Some((*id, bits(&self.module[*id].ty, &numbers_at(quantities, &self.step, moment))))
        })
    }
}

fn numbers_at(quantities: &[Quantity], step: &Step, moment: Moment) -> Vec<f64> {
    let clock = step.assembly.kernel.drawing.as_ref().map(|drawing| drawing.clock).unwrap_or_default();
    quantities.iter().map(|quantity| quantity.value(&clock, moment, &|_| [0, 0])).collect()
}

/// The names of the uniforms that the user or a host declares, once `values` are known to fit them.
pub fn declared(
    analysis: &Analysis,
    typed: &Typed,
    assembly: &Assembly,
    values: &[UniformValue],
) -> Result<Vec<String>> {
    let custom = assembly.kernel.custom_uniforms.iter().map(|uniform| (uniform.name.as_str(), &uniform.ty));
    let is_settable = |variable: &Variable| {
        let is_uniform = matches!(variable.storage, Storage::Uniform | Storage::UniformBlock);
        is_uniform && (analysis.wrote(&variable.tokens) || assembly.kernel.drawing.is_some())
    };
    let in_code = typed.module.variables.iter().filter(|(_, variable)| is_settable(variable));
    let declared: Vec<_> = custom.chain(in_code.map(|(_, uniform)| (uniform.name.as_str(), &uniform.ty))).collect();
    // A sampler has no numbers. It is refused if it is read.
    let fault =
        |&(name, ty): &(&str, &Type)| values.iter().find(|value| *value.name == name && !ty.holds_sampler())?.fault(ty);
    Error::unless_only_warnings(declared.iter().filter_map(fault).collect())?;
    Ok(declared.into_iter().map(|(name, _)| name.to_owned()).collect())
}

pub fn demands(
    analysis: &Analysis,
    Typed { module, main }: &Typed,
    step @ Step { assembly, .. }: &Step,
    values: &[UniformValue],
) -> Demands {
    let (mut demands, drawing) = (Demands::default(), assembly.kernel.drawing.as_ref());
    let has_one_draw = step.repeat.is_none() && drawing.is_none_or(|drawing| drawing.clock.frames == 1);
    for id in module.variables_reached_from(*main) {
        let Variable { name, ty, storage, tokens, .. } = &module[id];
        let (name, inputs) = (own_name(name), 0..assembly.inputs.len());
        let input = match *storage {
            Storage::Buffer { binding, is_read_only: true } => {
                inputs.clone().find(|&at| Place::of(&assembly.inputs, at).binding == binding)
            }
            Storage::Uniform
                if !analysis.wrote(tokens) && drawing.is_none()
                    || drawing.is_some() && matches!(ty, Type::Sampler(_)) =>
            {
                inputs.clone().find(|&at| *assembly.kernel.variables[at].name == name)
            }
            Storage::Uniform | Storage::UniformBlock => None,
            _ => continue,
        };
        let of_prelude = analysis
            .shader
            .uniforms
            .iter()
            .find(|uniform| uniform.name == name)
            .and_then(|uniform| uniform.values.as_ref());
        let given = values.iter().find(|value| *value.name == name).map(|value| &*value.values);
        let takes_numbers = *storage == Storage::Uniform && !ty.holds_sampler();
        let hosted = drawing.filter(|_| takes_numbers && given.is_none()).map(|drawing| {
            hosted_uniforms::quantities(analysis, assembly, drawing, &module[id]).unwrap_or_else(|| {
                demands.unbound.push(id);
                vec![Quantity::Number(0.0); ty.components()]
            })
        });
        let at_first = hosted.as_ref().map(|quantities| numbers_at(quantities, step, Moment::default()));
        let numbers = of_prelude.or(given).or(at_first.as_ref()).filter(|_| takes_numbers);
        let changing =
            hosted.filter(|all| !has_one_draw && all.iter().any(|quantity| quantity.changing_name().is_some()));
        match (input, numbers) {
            (Some(at), _) if *storage != Storage::Uniform && Place::of(&assembly.inputs, at).start.is_some() => {
                demands.bindings.push((id, Binding::SharedInputs))
            }
            (Some(at), _) => demands.bindings.push((id, Binding::Input(at))),
            (None, Some(numbers)) => demands
                .bindings
                .push((id, changing.map_or_else(|| Binding::Values(bits(ty, numbers)), Binding::Changing))),
            (None, None) => demands.unbound.push(id),
        }
        let leaves = ty.leaves().into_iter().filter(|_| input.is_none() && *storage == Storage::Uniform);
        demands.uniforms.extend(leaves.map(|leaf| Uniform {
            name: name.to_owned() + &ty.spell(&leaf.path, ""),
            ty: leaf.ty,
            values: numbers.map(|numbers| numbers[leaf.components].to_vec()),
        }));
    }
    demands
}

pub fn bits(ty: &Type, numbers: &[f64]) -> Constant {
    let bits = |(scalar, &number): (Scalar, &f64)| match scalar {
        Scalar::Float => (number as f32).to_bits(),
        Scalar::Bool => u32::from(number != 0.0),
        Scalar::Int | Scalar::Uint => number as i64 as u32,
    };
    ty.scalars().into_iter().zip(numbers).map(bits).collect()
}

/// The inverse of [`bits`], for one component.
pub fn number_of(scalar: Scalar, bits: u32) -> Number {
    match scalar {
        Scalar::Float => Number::Float(f32::from_bits(bits)),
        Scalar::Int => Number::Int(bits.cast_signed().into()),
        Scalar::Uint | Scalar::Bool => Number::Int(bits.into()),
    }
}

/// `light` of `light[0].color`.
pub fn root_name(leaf: &str) -> &str {
    leaf.split(['.', '[']).next().unwrap_or(leaf)
}

/// Values that no pass has a uniform for.
pub fn undeclared_values(compiled: &Compiled) -> Vec<Diagnostic> {
    let declared = compiled.stages.iter().flat_map(|stage| &stage.declared_uniforms).map(String::as_str);
    let mut given: Vec<_> =
        compiled.case.passes.iter().flat_map(|pass| &pass.uniforms).map(|value| &value.name).collect();
    given.sort_by_key(|name| name.as_str());
    given.dedup_by_key(|name| name.as_str());
    given
        .into_iter()
        .filter(|name| !declared.clone().any(|declared| declared == name.as_str()))
        .map(|name| {
            let message = format!("no uniform is named `{}`", **name);
            if [COMMAND_LINE, CALLER].contains(&name.span.source().name()) {
                return Diagnostic::error(Code::Usage, message).with_helps(suggest(name, declared.clone()));
            }
            unknown_name(Code::UnknownName, message, name, near_miss(name, declared.clone()))
        })
        .collect()
}
