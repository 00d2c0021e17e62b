//! Rules for the names that a program file puts into GLSL.

use std::collections::HashMap;

use super::faults::Faults;
use crate::diagnostic::wording::excerpt;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::program::{CustomUniform, Name, getter_name};
use crate::syntax::is_identifier;

/// WebGL 1 allows 256 characters, and helpers add to a name.
const LONGEST_NAME: usize = 200;

pub fn check_identifier(name: &Name) -> Result<()> {
    let reserved_prefix =
        ["gl_", "GL_", "glc_", "webgl_", "_webgl_"].into_iter().find(|prefix| name.starts_with(prefix));
    let help = if !is_identifier(name) {
        "use ASCII letters, digits and `_`, and do not start with a digit".to_owned()
    } else if let Some(prefix) = reserved_prefix {
        format!("names that start with `{prefix}` are reserved")
    } else if name.contains("__") {
        "names that contain `__` are reserved".to_owned()
    } else if name.len() > LONGEST_NAME {
        format!("the limit is {LONGEST_NAME} characters")
    } else {
        return Ok(());
    };
    let message = format!("`{}` is not a usable GLSL identifier", excerpt(name));
    Err(Diagnostic::error(Code::InvalidName, message).at(name.span.clone()).with_help(help).into())
}

/// Reports variables and uniforms that would declare the same thing.
pub fn check_distinct(variables: &[Name], uniforms: &[CustomUniform], faults: &Faults) {
    let mut owners: HashMap<String, &Name> = HashMap::new();
    let of_variables = variables.iter().map(|name| {
        let getter = getter_name(name);
        (name, vec![name.value.clone(), format!("{getter}AtOutCoords"), getter])
    });
    let of_uniforms = uniforms.iter().map(|uniform| (&uniform.name, vec![uniform.name.value.clone()]));
    for (name, declared) in of_variables.chain(of_uniforms) {
        let clash = declared.into_iter().filter_map(|each| Some((owners.insert(each.clone(), name)?, each))).last();
        let Some((first, shared)) = clash else { continue };
        let message = if first.value == name.value {
            format!("`{}` is declared twice", **name)
        } else {
            format!("`{}` and `{}` would both declare `{shared}`", **first, **name)
        };
        let fault = Diagnostic::error(Code::InvalidName, message).at(name.span.clone());
        faults.add(fault.with_related(first.span.clone(), "the first").with_help("rename one of them"));
    }
}
