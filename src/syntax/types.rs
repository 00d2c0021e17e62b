//! GLSL's types.

use std::fmt;

use serde::{Deserialize, Serialize};

pub const PLACE_MARK: char = '@';

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scalar {
    Float,
    Int,
    Uint,
    Bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Type {
    /// A scalar is a vector of one.
    Vector(Scalar, usize),
    Matrix {
        columns: usize,
        rows: usize,
    },
    Array(Box<Type>, Option<usize>),
    /// A struct, a sampler or `void`. A struct that is local or nameless has its place after [`PLACE_MARK`].
    Named(String),
    Unknown,
}

impl Scalar {
    const ALL: [Self; 4] = [Self::Float, Self::Int, Self::Uint, Self::Bool];

    /// The scalar type's name, and the stem of its vectors' names.
    fn names(self) -> [&'static str; 2] {
        match self {
            Self::Float => ["float", "vec"],
            Self::Int => ["int", "ivec"],
            Self::Uint => ["uint", "uvec"],
            Self::Bool => ["bool", "bvec"],
        }
    }
}

impl Type {
    pub const FLOAT: Self = Self::Vector(Scalar::Float, 1);
    pub const INT: Self = Self::Vector(Scalar::Int, 1);
    pub const BOOL: Self = Self::Vector(Scalar::Bool, 1);
    pub const VEC4: Self = Self::Vector(Scalar::Float, 4);

    pub fn from_name(name: &str) -> Self {
        Self::numeric(name).unwrap_or_else(|| Self::Named(name.to_owned()))
    }

    /// The scalar, vector or matrix type of this name.
    pub fn numeric(name: &str) -> Option<Self> {
        let size = |digit: &str| digit.parse().ok().filter(|size| digit.len() == 1 && (2..=4).contains(size));
        let vector = Scalar::ALL.into_iter().find_map(|scalar| {
            let [single, stem] = scalar.names();
            let length = if name == single { Some(1) } else { name.strip_prefix(stem).and_then(size) };
            length.map(|length| Self::Vector(scalar, length))
        });
        let matrix = || {
            let sizes = name.strip_prefix("mat")?;
            let (columns, rows) = sizes.split_once('x').unwrap_or((sizes, sizes));
            Some(Self::Matrix { columns: size(columns)?, rows: size(rows)? })
        };
        vector.or_else(matrix)
    }

    /// What a number, vector or matrix, or an array of them, is made of.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Vector(scalar, _) => Some(*scalar),
            Self::Matrix { .. } => Some(Scalar::Float),
            Self::Array(element, _) => element.scalar(),
            Self::Named(_) | Self::Unknown => None,
        }
    }

    /// How many indices `[]` accepts.
    pub fn length(&self) -> Option<usize> {
        match *self {
            Self::Vector(_, length) | Self::Matrix { columns: length, .. } => Some(length),
            Self::Array(_, length) => length,
            Self::Named(_) | Self::Unknown => None,
        }
    }

    /// What `[]` gives.
    pub fn element(&self) -> Self {
        match self {
            Self::Vector(scalar, _) => Self::Vector(*scalar, 1),
            Self::Matrix { rows, .. } => Self::Vector(Scalar::Float, *rows),
            Self::Array(element, _) => (**element).clone(),
            Self::Named(_) | Self::Unknown => Self::Unknown,
        }
    }

    /// The type itself, or its element if it is an array.
    pub fn without_array(&self) -> &Self {
        if let Self::Array(element, _) = self { element } else { self }
    }

    /// How many scalars it holds.
    pub fn components(&self) -> Option<usize> {
        match self {
            Self::Vector(_, length) => Some(*length),
            _ => self.length()?.checked_mul(self.element().components()?),
        }
    }

    pub fn is_void(&self) -> bool {
        matches!(self, Self::Named(name) if name == "void")
    }

    pub fn is_sampler(&self) -> bool {
        let is_kind = |kind: &str| ["2D", "3D", "Cube"].iter().any(|start| kind.starts_with(start));
        matches!(self, Self::Named(name) if name.trim_start_matches(['i', 'u']).strip_prefix("sampler").is_some_and(is_kind))
    }

    /// `float name[3]`, the form that both dialects accept.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Array(element, Some(length)) => format!("{element} {name}[{length}]"),
            _ => format!("{self} {name}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vector(scalar, 1) => f.write_str(scalar.names()[0]),
            Self::Vector(scalar, length) => write!(f, "{}{length}", scalar.names()[1]),
            Self::Matrix { columns, rows } if columns == rows => write!(f, "mat{columns}"),
            Self::Matrix { columns, rows } => write!(f, "mat{columns}x{rows}"),
            Self::Array(element, Some(length)) => write!(f, "{element}[{length}]"),
            Self::Array(element, None) => write!(f, "{element}[]"),
            Self::Named(name) => f.write_str(name.split(PLACE_MARK).next().unwrap_or(name)),
            Self::Unknown => f.write_str("?"),
        }
    }
}
