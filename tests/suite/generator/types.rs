//! GLSL's types.

use std::fmt;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Bool,
    Int,
    Uint,
    Float,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    /// A scalar is a vector of size 1.
    Vector(Scalar, usize),
    /// Columns, then rows.
    Matrix(usize, usize),
    Array(Rc<Type>, usize),
    Struct(Rc<Struct>),
}

#[derive(PartialEq)]
pub struct Struct {
    /// Tells apart structs that share a name, or have none.
    pub id: usize,
    pub name: String,
    pub fields: Vec<Type>,
}

impl Type {
    pub const BOOL: Self = Self::Vector(Scalar::Bool, 1);
    pub const INT: Self = Self::Vector(Scalar::Int, 1);
    pub const FLOAT: Self = Self::Vector(Scalar::Float, 1);

    /// The type of the components, unless this is an array or a struct.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Vector(scalar, _) => Some(*scalar),
            Self::Matrix(..) => Some(Scalar::Float),
            Self::Array(..) | Self::Struct(_) => None,
        }
    }

    /// The columns, elements or fields, each with the suffix that selects it.
    pub fn parts(&self) -> Vec<(String, Self)> {
        let indexed = |count, part: &Self| (0..count).map(|index| (format!("[{index}]"), part.clone())).collect();
        match self {
            Self::Vector(..) => Vec::new(),
            Self::Matrix(columns, rows) => indexed(*columns, &Self::Vector(Scalar::Float, *rows)),
            Self::Array(element, length) => indexed(*length, element),
            Self::Struct(it) => {
                it.fields.iter().zip('a'..).map(|(ty, name)| (format!(".{name}"), ty.clone())).collect()
            }
        }
    }

    pub fn components(&self) -> usize {
        match self {
            Self::Vector(_, size) => *size,
            _ => self.parts().iter().map(|(_, part)| part.components()).sum(),
        }
    }

    pub fn has_array(&self) -> bool {
        matches!(self, Self::Array(..)) || self.parts().iter().any(|(_, part)| part.has_array())
    }

    /// Whether indices, fields and a swizzle with no repeats lead from this type to `wanted`.
    pub fn leads_to(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (Self::Vector(scalar, size), Self::Vector(other, fewer)) => scalar == other && fewer <= size,
            _ => self == wanted || self.parts().iter().any(|(_, part)| part.leads_to(wanted)),
        }
    }

    /// An array's length follows the name, which is the only form in GLSL ES 1.00.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Array(element, length) => format!("{element} {name}[{length}]"),
            _ => format!("{self} {name}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Vector(scalar, 1) => out.write_str(["bool", "int", "uint", "float"][*scalar as usize]),
            Self::Vector(scalar, size) => write!(out, "{}vec{size}", ["b", "i", "u", ""][*scalar as usize]),
            Self::Matrix(columns, rows) if columns == rows => write!(out, "mat{columns}"),
            Self::Matrix(columns, rows) => write!(out, "mat{columns}x{rows}"),
            Self::Array(element, length) => write!(out, "{element}[{length}]"),
            Self::Struct(it) => out.write_str(&it.name),
        }
    }
}
