//! Matches a mesh to the attributes that a vertex shader declares.

use std::sync::Arc;

use super::stage::Stage;
use super::uniforms::{Binding, bits};
use crate::diagnostic::wording::near_miss;
use crate::diagnostic::{Code, Diagnostic};
use crate::front::unknown_name;
use crate::program::Drawing;
use crate::tree::{Scalar, Storage, Type, VariableId};

/// What WebGL gives an attribute that has no array.
const UNSET: [f64; 4] = [0.0, 0.0, 0.0, 1.0];
/// The corners of a triangle that covers the picture, in units of its sides.
const COVERING: [[f64; 2]; 3] = [[0.0, 0.0], [2.0, 0.0], [0.0, 2.0]];

/// Whether a name is one that people give to texture coordinates.
pub fn names_coordinates(name: &str) -> bool {
    let letters: String = name.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
    let name = letters.trim_end_matches("inate").trim_end_matches("inates").trim_end_matches('s');
    let is_short = ["st", "coord"].iter().any(|word| ["", "v", "a"].contains(&name.strip_suffix(word).unwrap_or("?")));
    is_short || ["uv", "texcoord", "texturecoord"].iter().any(|word| name.ends_with(word))
}

/// Gives the warnings about the mesh.
pub fn bind(vertex: &mut Stage, Drawing { mesh, host, .. }: &Drawing) -> Vec<Diagnostic> {
    let used = Vec::from_iter(vertex.own_variables(Storage::Input));
    let name_of = |&id: &VariableId| vertex.module[id].name.to_lowercase();
    let others = || used.iter().filter(|id| !names_coordinates(&name_of(id)));
    let position = others().find(|id| name_of(id).contains("pos")).or(others().next()).or(used.first()).copied();
    let is_default = mesh.attributes.is_empty() && mesh.indices.is_none();
    for &id in &used {
        let variable = &vertex.module[id];
        let corners =
            |offset: f64, scale: f64| COVERING.map(|[x, y]| [offset + scale * x, offset + scale * y, 0.0, 1.0]);
        let values = match mesh.attributes.iter().find(|attribute| *attribute.name == variable.name) {
            Some(attribute) => attribute.values.clone(),
            None if is_default && Some(id) == position => corners(-1.0, 2.0).into(),
            None if is_default && names_coordinates(&variable.name) => corners(0.0, 1.0).into(),
            None => {
                vertex.unbound.push(id);
                vec![UNSET; mesh.vertices()]
            }
        };
        let all = Type::Vector(variable.ty.scalar().unwrap_or(Scalar::Float), 4).array(values.len());
        vertex.bindings.push((id, Binding::Attribute(bits(&all, values.as_flattened()))));
    }

    let declared = vertex.module.variables.values().filter(|variable| variable.storage == Storage::Input);
    let declared = Vec::from_iter(declared.map(|variable| variable.name.as_str()));
    let given = mesh.attributes.iter().map(|attribute| &attribute.name).filter(|_| !Arc::ptr_eq(mesh, &host.mesh));
    let unknown = given.filter(|name| !declared.contains(&name.as_str())).map(|name| {
        let message = format!("the vertex shader has no attribute `{}`", **name);
        unknown_name(Code::UnknownName, message, name, near_miss(name, declared.iter().copied()))
    });
    unknown.collect()
}
