//! Keeps floats exact, and the integers of GLSL ES 1.00 small.

use super::types::{Scalar, Type};
use super::{Generator, list};

/// Takes any float or vector into `Range::Stored`.
pub const FOLD: &str = "#define FOLD(v) (mod(floor((v) * 4.0), 128.0) / 4.0 - 16.0)";

/// A bound on every component of a value. Even the widest needs only 18 bits, and only the eight decimal digits with
/// which ANGLE prints a constant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Range {
    /// Quarters of magnitude up to 16. Every variable, argument and result holds these.
    Stored,
    /// Quarters up to 32.
    Factor,
    /// Sixteenths up to 4,096, which holds a sum of four products of factors.
    Term,
    /// Sixteenths up to 8,192.
    Sum,
}

impl Range {
    pub fn doubled(self) -> Self {
        match self {
            Self::Stored => Self::Factor,
            Self::Factor => Self::Term,
            Self::Term | Self::Sum => Self::Sum,
        }
    }
}

pub struct Expression {
    /// Bracketed where needed, so that it can be any operand.
    pub text: String,
    pub range: Range,
}

impl Expression {
    pub fn stored(text: String) -> Self {
        Self { text, range: Range::Stored }
    }
}

impl Generator {
    /// The integers of GLSL ES 3.00 wrap, so they need no range.
    pub(super) fn has_range(&self, ty: &Type) -> bool {
        ty.scalar() == Some(Scalar::Float) || (ty.scalar() == Some(Scalar::Int) && !self.is_300)
    }

    pub(super) fn within(&mut self, limit: Range, ty: &Type, depth: usize) -> Expression {
        let value = self.expression(ty, depth);
        match self.has_range(ty) {
            true if value.range <= limit => value,
            true => Expression::stored(self.fold(ty, &value.text)),
            false => Expression::stored(value.text),
        }
    }

    pub(super) fn storable(&mut self, ty: &Type, depth: usize) -> String {
        self.within(Range::Stored, ty, depth).text
    }

    pub(super) fn fold(&mut self, ty: &Type, value: &str) -> String {
        match ty {
            Type::Vector(Scalar::Int, size) => format!("{ty}(FOLD({}({value})))", Type::Vector(Scalar::Float, *size)),
            Type::Matrix(columns, _) => {
                let columns = list((0..*columns).map(|column| format!("FOLD(m[{column}])")));
                self.helpers.insert(format!("{ty} fold({ty} m) {{ return {ty}({columns}); }}"));
                format!("fold({value})")
            }
            _ => format!("FOLD({value})"),
        }
    }
}
