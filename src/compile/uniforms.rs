//! Matches the values in `uniforms` to what `customUniforms` and the code declare.

use super::Compiled;
use crate::check::{Analysis, Typed};
use crate::diagnostic::wording::{near_miss, suggest};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::front::{CALLER, COMMAND_LINE, unknown_name};
use crate::glsl::{Assembly, Place, Uniform, own_name};
use crate::program::UniformValue;
use crate::tree::{Constant, Scalar, Storage, Type, Variable, VariableId};

/// What a variable of the tree gets from outside.
#[derive(Debug)]
pub enum Binding {
    Values(Constant),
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

/// The names of the uniforms that the user declares, once `values` are known to fit them.
pub fn declared(
    analysis: &Analysis,
    typed: &Typed,
    assembly: &Assembly,
    values: &[UniformValue],
) -> Result<Vec<String>> {
    let custom = assembly.kernel.custom_uniforms.iter().map(|uniform| (uniform.name.as_str(), &uniform.ty));
    let in_code = analysis
        .user_variables(&typed.module)
        .filter(|(_, variable)| matches!(variable.storage, Storage::Uniform | Storage::UniformBlock));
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
    assembly: &Assembly,
    values: &[UniformValue],
) -> Demands {
    let mut demands = Demands::default();
    for id in module.variables_reached_from(*main) {
        let Variable { name, ty, storage, tokens, .. } = &module[id];
        let (name, inputs) = (own_name(name), 0..assembly.inputs.len());
        let input = match *storage {
            Storage::Buffer { binding, is_read_only: true } => {
                inputs.clone().find(|&at| Place::of(&assembly.inputs, at).binding == binding)
            }
            Storage::Uniform if !analysis.wrote(tokens) => {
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
        let numbers = of_prelude.or(given).filter(|_| *storage == Storage::Uniform && !ty.holds_sampler());
        match (input, numbers) {
            (Some(at), _) if *storage != Storage::Uniform && Place::of(&assembly.inputs, at).start.is_some() => {
                demands.bindings.push((id, Binding::SharedInputs))
            }
            (Some(at), _) => demands.bindings.push((id, Binding::Input(at))),
            (None, Some(numbers)) => demands.bindings.push((id, Binding::Values(bits(ty, numbers)))),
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

fn bits(ty: &Type, numbers: &[f64]) -> Constant {
    let bits = |(scalar, &number): (Scalar, &f64)| {
        if scalar == Scalar::Float { (number as f32).to_bits() } else { number as i64 as u32 }
    };
    ty.scalars().into_iter().zip(numbers).map(bits).collect()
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
