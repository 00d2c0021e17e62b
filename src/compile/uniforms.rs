//! Matches the values in `uniforms` to what `customUniforms` and the code declare.

use super::Compiled;
use crate::diagnostic::wording::{near_miss, suggest};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::front::{COMMAND_LINE, unknown_name};
use crate::glsl::Uniform;
use crate::program::{Kernel, UniformValue};
use crate::syntax::{Storage, Tree, Type};
use crate::validate::Analysis;

/// Far more than any profile has room for.
const MOST_LEAVES: usize = 1 << 16;

/// The uniforms that the user declares, a struct's taken apart into its fields; and their names as declared.
pub fn of_kernel(analysis: &Analysis, kernel: &Kernel, values: &[UniformValue]) -> Result<(Vec<Uniform>, Vec<String>)> {
    let custom = kernel.custom_uniforms.iter().map(|uniform| (uniform.name.as_str(), &uniform.ty));
    let in_code = analysis.user_globals().filter(|global| global.storage == Storage::Uniform);
    let (mut uniforms, mut names, mut faults) = (Vec::new(), Vec::new(), Vec::new());
    for (name, ty) in custom.chain(in_code.map(|global| (global.name.as_str(), &global.declaration.ty))) {
        let mut leaves = Vec::new();
        collect_leaves(name.to_owned(), ty, analysis.tree.as_ref(), &mut leaves);
        let value = values.iter().find(|value| *value.name == name);
        let total = leaves.iter().filter_map(|leaf| leaf.ty.components()).sum();
        let whole =
            if ty.components().is_some() { ty.clone() } else { Type::Array(Box::new(Type::FLOAT), Some(total)) };
        // A sampler has no numbers. It is refused if it is read.
        if let Some(value) = value.filter(|_| total > 0) {
            faults.extend(value.fault(&whole));
            let mut numbers = value.values.iter().copied();
            for leaf in &mut leaves {
                leaf.values = leaf.ty.components().map(|count| numbers.by_ref().take(count).collect());
            }
        }
        uniforms.extend(leaves);
        names.push(name.to_owned());
    }
    Error::unless_only_warnings(faults).map(|_| (uniforms, names))
}

fn collect_leaves(name: String, ty: &Type, tree: Option<&Tree>, leaves: &mut Vec<Uniform>) {
    match (ty, tree.and_then(|tree| tree.fields_of(ty.without_array()))) {
        _ if leaves.len() >= MOST_LEAVES => {}
        (Type::Array(element, length), Some(_)) => {
            (0..length.unwrap_or(0).min(MOST_LEAVES))
                .for_each(|index| collect_leaves(format!("{name}[{index}]"), element, tree, leaves));
        }
        (_, Some(fields)) => {
            fields.iter().for_each(|(field, ty)| collect_leaves(format!("{name}.{field}"), ty, tree, leaves))
        }
        (_, None) => leaves.push(Uniform { name, ty: ty.clone(), values: None }),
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
            if name.span.source().name() == COMMAND_LINE {
                return Diagnostic::error(Code::Usage, message).with_helps(suggest(name, declared.clone()));
            }
            unknown_name(Code::UnknownName, message, name, near_miss(name, declared.clone()))
        })
        .collect()
}
