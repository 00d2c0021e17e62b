//! The names of GLSL's scalars, vectors and matrices.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scalar {
    Float,
    Int,
    Uint,
    Bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numeric {
    /// A scalar is a vector of one.
    Vector(Scalar, usize),
    Matrix {
        columns: usize,
        rows: usize,
    },
}

impl Scalar {
    pub const ALL: [Self; 4] = [Self::Float, Self::Int, Self::Uint, Self::Bool];

    fn name(self) -> &'static str {
        ["float", "int", "uint", "bool"][self as usize]
    }

    /// What stands before `vec` and `sampler`.
    pub fn prefix(self) -> &'static str {
        ["", "i", "u", "b"][self as usize]
    }
}

impl Numeric {
    pub fn named(name: &str) -> Option<Self> {
        let size = |digit: u8| usize::from(digit - b'0');
        match *name.as_bytes() {
            [ref prefix @ .., b'v', b'e', b'c', length @ b'2'..=b'4'] => {
                let scalar = Scalar::ALL.into_iter().find(|scalar| scalar.prefix().as_bytes() == prefix)?;
                Some(Self::Vector(scalar, size(length)))
            }
            [b'm', b'a', b't', side @ b'2'..=b'4'] => Some(Self::Matrix { columns: size(side), rows: size(side) }),
            [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4'] => {
                Some(Self::Matrix { columns: size(columns), rows: size(rows) })
            }
            _ => Scalar::ALL.into_iter().find(|scalar| scalar.name() == name).map(|scalar| Self::Vector(scalar, 1)),
        }
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Vector(scalar, 1) => f.write_str(scalar.name()),
            Self::Vector(scalar, length) => write!(f, "{}vec{length}", scalar.prefix()),
            Self::Matrix { columns, rows } if columns == rows => write!(f, "mat{columns}"),
            Self::Matrix { columns, rows } => write!(f, "mat{columns}x{rows}"),
        }
    }
}
