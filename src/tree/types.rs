//! GLSL's types.

use std::fmt;
use std::sync::Arc;

use super::precision::Precision;
use crate::syntax::{Numeric, Scalar};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    /// A scalar is a vector of one.
    Vector(Scalar, usize),
    Matrix {
        columns: usize,
        rows: usize,
    },
    /// The array of a storage buffer has the length 0.
    Array(Arc<Type>, usize),
    Struct(Arc<Struct>),
    Sampler(Sampler),
}

#[derive(Debug)]
pub struct Struct {
    /// Empty if it has none.
    pub name: String,
    pub fields: Vec<Field>,
    /// It tells apart the structs of one module, which may share a name.
    pub number: usize,
    components: usize,
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub precision: Option<Precision>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    pub texel: Scalar,
    /// What follows `sampler` in its name.
    pub kind: &'static str,
}

impl Struct {
    pub fn new(name: &str, fields: Vec<Field>, number: usize) -> Self {
        let components = fields.iter().map(|field| field.ty.components()).fold(0, usize::saturating_add);
        Self { name: name.to_owned(), fields, number, components }
    }

    /// How many components come before a field.
    pub fn offset_of(&self, field: usize) -> usize {
        self.fields[..field].iter().map(|field| field.ty.components()).sum()
    }
}

impl PartialEq for Struct {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Struct {}

impl std::hash::Hash for Struct {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.number.hash(state);
    }
}

impl Sampler {
    const KINDS: [&str; 7] = ["2D", "3D", "Cube", "2DArray", "2DShadow", "CubeShadow", "2DArrayShadow"];

    fn named(name: &str) -> Option<Self> {
        let (prefix, kind) = name.split_once("sampler")?;
        let texel = Scalar::ALL.into_iter().find(|scalar| scalar.prefix() == prefix)?;
        Some(Self { texel, kind: Self::KINDS.into_iter().find(|&known| known == kind)? })
    }

    pub fn is_shadow(self) -> bool {
        self.kind.ends_with("Shadow")
    }

    /// The number of sizes that `textureSize` gives.
    pub fn axes(self) -> usize {
        if self.kind == "3D" || self.kind.contains("Array") { 3 } else { 2 }
    }
}

impl Type {
    pub const FLOAT: Self = Self::Vector(Scalar::Float, 1);
    pub const INT: Self = Self::Vector(Scalar::Int, 1);
    pub const UINT: Self = Self::Vector(Scalar::Uint, 1);
    pub const BOOL: Self = Self::Vector(Scalar::Bool, 1);
    pub const VEC2: Self = Self::Vector(Scalar::Float, 2);
    pub const VEC4: Self = Self::Vector(Scalar::Float, 4);

    /// The built-in type of this name.
    pub fn named(name: &str) -> Option<Self> {
        match Numeric::named(name) {
            Some(Numeric::Vector(scalar, size)) => Some(Self::Vector(scalar, size)),
            Some(Numeric::Matrix { columns, rows }) => Some(Self::Matrix { columns, rows }),
            None if name == "void" => Some(Self::Void),
            None => Sampler::named(name).map(Self::Sampler),
        }
    }

    pub fn array(self, length: usize) -> Self {
        Self::Array(Arc::new(self), length)
    }

    /// What a number, vector or matrix, or an array of them, is made of.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Vector(scalar, _) => Some(*scalar),
            Self::Matrix { .. } => Some(Scalar::Float),
            Self::Array(element, _) => element.scalar(),
            Self::Void | Self::Struct(_) | Self::Sampler(_) => None,
        }
    }

    /// A scalar or a vector.
    pub fn is_vector(&self) -> bool {
        matches!(self, Self::Vector(..))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Vector(_, 1))
    }

    /// An array or a struct.
    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Struct(_))
    }

    /// The number of its elements, columns, components or fields.
    pub fn parts(&self) -> usize {
        match self {
            Self::Vector(_, parts) | Self::Matrix { columns: parts, .. } | Self::Array(_, parts) => *parts,
            Self::Struct(definition) => definition.fields.len(),
            Self::Void | Self::Sampler(_) => 0,
        }
    }

    pub fn part(&self, index: usize) -> Self {
        match self {
            Self::Vector(scalar, _) => Self::Vector(*scalar, 1),
            Self::Matrix { rows, .. } => Self::Vector(Scalar::Float, *rows),
            Self::Array(element, _) => (**element).clone(),
            Self::Struct(definition) => definition.fields[index].ty.clone(),
            Self::Void | Self::Sampler(_) => Self::Void,
        }
    }

    /// The type itself, or its element if it is an array.
    pub fn without_array(&self) -> &Self {
        if let Self::Array(element, _) = self { element } else { self }
    }

    /// How many scalars it holds. A sampler counts as one.
    pub fn components(&self) -> usize {
        match self {
            Self::Void => 0,
            Self::Sampler(_) => 1,
            Self::Vector(_, size) => *size,
            Self::Matrix { columns, rows } => columns * rows,
            Self::Array(element, length) => element.components().saturating_mul(*length),
            Self::Struct(definition) => definition.components,
        }
    }

    /// The type of each of those, in order: matrices go column by column.
    pub fn scalars(&self) -> Vec<Scalar> {
        match self {
            Self::Array(element, length) => element.scalars().repeat(*length),
            Self::Struct(definition) => definition.fields.iter().flat_map(|field| field.ty.scalars()).collect(),
            _ => vec![self.scalar().unwrap_or(Scalar::Int); self.components()],
        }
    }

    pub fn holds_sampler(&self) -> bool {
        match self.without_array() {
            Self::Struct(definition) => definition.fields.iter().any(|field| field.ty.holds_sampler()),
            other => matches!(other, Self::Sampler(_)),
        }
    }

    /// `float name[3]`, the form that both dialects accept.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Array(element, length) => format!("{element} {name}[{length}]"),
            _ => format!("{self} {name}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Void => f.write_str("void"),
            Self::Vector(scalar, size) => Numeric::Vector(scalar, size).fmt(f),
            Self::Matrix { columns, rows } => Numeric::Matrix { columns, rows }.fmt(f),
            Self::Array(ref element, length) => write!(f, "{element}[{length}]"),
            Self::Struct(ref definition) if definition.name.is_empty() => f.write_str("struct"),
            Self::Struct(ref definition) => f.write_str(&definition.name),
            Self::Sampler(Sampler { texel, kind }) => write!(f, "{}sampler{kind}", texel.prefix()),
        }
    }
}
