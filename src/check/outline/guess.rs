//! The type that an expression in faulty code seems to have.

use std::fmt;

use crate::syntax::{Numeric, Scalar};
use crate::tree::{BinaryOp, Builtin, Type};

pub const PLACE_MARK: char = '@';

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Guess {
    /// A scalar is a vector of one.
    Vector(Scalar, usize),
    Matrix {
        columns: usize,
        rows: usize,
    },
    Array(Box<Guess>, Option<usize>),
    /// A struct, a sampler or `void`. A struct that is local or nameless has its place after [`PLACE_MARK`].
    Named(String),
    Unknown,
}

impl Guess {
    pub const FLOAT: Self = Self::Vector(Scalar::Float, 1);
    pub const INT: Self = Self::Vector(Scalar::Int, 1);
    pub const BOOL: Self = Self::Vector(Scalar::Bool, 1);
    pub const VEC4: Self = Self::Vector(Scalar::Float, 4);

    pub fn from_name(name: &str) -> Self {
        match Numeric::named(name) {
            Some(Numeric::Vector(scalar, size)) => Self::Vector(scalar, size),
            Some(Numeric::Matrix { columns, rows }) => Self::Matrix { columns, rows },
            None => Self::Named(name.to_owned()),
        }
    }

    fn built_in(&self) -> Option<Type> {
        Type::named(&self.to_string())
    }

    /// What a built-in function would give, if these arguments fitted it.
    pub fn of_builtin(name: &str, arguments: &[&Self]) -> Self {
        let known: Option<Vec<_>> = arguments.iter().map(|argument| argument.built_in()).collect();
        let result = Builtin::named(name).zip(known.filter(|known| !known.is_empty()));
        result.map_or(Self::Unknown, |(builtin, known)| {
            Self::from_name(&builtin.result(&Vec::from_iter(&known)).to_string())
        })
    }

    pub fn of_binary(symbol: &str, left: &Self, right: &Self) -> Self {
        match (BinaryOp::written(symbol), left.built_in().zip(right.built_in())) {
            (None, _) => Self::BOOL,
            (Some(op), _) if op.is_comparison() => Self::BOOL,
            // Of two scalars that differ, ANGLE goes on with the left.
            (Some(op), Some((a, b))) if !b.is_scalar() => Self::from_name(&op.result(&a, &b).to_string()),
            _ => left.clone(),
        }
    }

    /// What a number, vector or matrix, or an array of them, is made of.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Array(element, _) => element.scalar(),
            _ => self.built_in()?.scalar(),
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

    /// How many scalars it holds.
    pub fn components(&self) -> Option<usize> {
        match self {
            Self::Vector(_, length) => Some(*length),
            _ => self.length()?.checked_mul(self.element().components()?),
        }
    }
}

impl fmt::Display for Guess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Vector(scalar, size) => Numeric::Vector(scalar, size).fmt(f),
            Self::Matrix { columns, rows } => Numeric::Matrix { columns, rows }.fmt(f),
            Self::Array(ref element, Some(length)) => write!(f, "{element}[{length}]"),
            Self::Array(ref element, None) => write!(f, "{element}[]"),
            Self::Named(ref name) => f.write_str(name.split(PLACE_MARK).next().unwrap_or(name)),
            Self::Unknown => f.write_str("?"),
        }
    }
}
