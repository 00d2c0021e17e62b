//! Gathers loose uniforms into one block, since WGSL and Vulkan have no other kind.

use crate::compile::{Stage, root_name};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::glsl::{self, UNIFORM_BINDING};
use crate::syntax::{Scalar, Type};
use crate::validate::PREFIX;

/// The declarations, and the statements that `main` must start with.
///
/// A block's arrays have 16 bytes to an element and it has no `bool`, so such uniforms are copied into globals.
pub fn declare(stage: &Stage) -> Result<(String, String)> {
    let (mut members, mut globals, mut copies) = (String::new(), String::new(), String::new());
    for uniform in &stage.uniforms {
        let name = format!("{PREFIX}{}", glsl::name_in(stage.dialect, &uniform.name));
        let (element, length) =
            (uniform.ty.without_array(), if let Type::Array(_, length) = uniform.ty { length } else { None });
        let is_field = root_name(&uniform.name) != uniform.name;
        match *element {
            Type::Vector(scalar, size) if !is_field && (scalar == Scalar::Bool || (length.is_some() && size < 3)) => {
                let stored = Type::Vector(if scalar == Scalar::Bool { Scalar::Int } else { scalar }, 4);
                let padded = format!("glc_padded_{}", uniform.name.trim_start_matches('_'));
                let (count, lanes) = (length.unwrap_or(1), &"xyzw"[..size]);
                let target = if length.is_some() { format!("{name}[glc_i]") } else { name.clone() };
                members += &format!("  {stored} {padded}[{count}];\n");
                globals += &format!("{};\n", uniform.ty.declare(&name));
                copies += &format!(
                    "for (int glc_i = 0; glc_i < {count}; glc_i++) {target} = {element}({padded}[glc_i].{lanes});\n"
                );
            }
            Type::Vector(..) | Type::Matrix { rows: 3.., .. } if !is_field => {
                members += &format!("  {};\n", uniform.ty.declare(&name))
            }
            _ => {
                let root = root_name(&uniform.name);
                let declared = stage.analysis.user_globals().find(|global| global.name == root);
                let message = format!(
                    "the uniform `{root}` cannot be exported: WGSL lays out structs and two-row matrices in its own way"
                );
                let fault =
                    Diagnostic::error(Code::UnsupportedConstruct, message).with_help("pass its parts as vectors");
                return Err(fault
                    .at(declared.and_then(|global| stage.analysis.token_span(global.declaration.tokens.start)))
                    .into());
            }
        }
    }

    let block = format!("layout(std140, binding = {UNIFORM_BINDING}) uniform glc_Uniforms {{\n{members}}};\n{globals}");
    Ok((if members.is_empty() { String::new() } else { block }, copies))
}
