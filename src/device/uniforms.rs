//! Uniforms and attributes as GL takes them.

use serde::{Deserialize, Serialize};

use crate::compile::{Binding, Stage};
use crate::tree::{Module, Scalar, Type, VariableId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UniformBits {
    pub name: String,
    pub scalar: Scalar,
    /// Of each element. A vector has one column.
    pub columns: usize,
    pub rows: usize,
    pub bits: Vec<u32>,
}

impl UniformBits {
    pub fn int(name: String, value: u32) -> Self {
        Self { name, scalar: Scalar::Int, columns: 1, rows: 1, bits: vec![value] }
    }
}

/// A uniform with each struct taken apart. The names of its fields start with `prefix`.
pub fn leaves(name: String, ty: &Type, prefix: &str, bits: &[u32]) -> Vec<UniformBits> {
    let leaves = ty.leaves().into_iter().filter_map(|leaf| {
        let (columns, rows) = match *leaf.ty.without_array() {
            Type::Matrix { columns, rows } => (columns, rows),
            ref vector => (1, vector.parts()),
        };
        let name = name.clone() + &ty.spell(&leaf.path, prefix);
        Some(UniformBits { name, scalar: leaf.ty.scalar()?, columns, rows, bits: bits[leaf.components].to_vec() })
    });
    leaves.collect()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mesh {
    /// Each has `rows` components for each vertex.
    pub attributes: Vec<UniformBits>,
    pub corners: Vec<u32>,
}

impl Mesh {
    /// What the stage's own vertex shader is given, if it has one.
    pub fn of(stage: &Stage, name_of: fn(&Module, VariableId) -> String) -> Option<Self> {
        let (vertex, drawing) = stage.vertex.as_ref().zip(stage.drawing())?;
        let attributes = vertex.bindings.iter().filter_map(|(variable, binding)| {
            let Binding::Attribute(bits) = binding else { return None };
            let (name, scalar) = (name_of(&vertex.module, *variable), vertex.module[*variable].ty.scalar()?);
            Some(UniformBits { name, scalar, columns: 1, rows: 4, bits: bits.to_vec() })
        });
        Some(Self { attributes: attributes.collect(), corners: drawing.mesh.corners() })
    }
}
