//! The operations that compute a value from values, and the types that they give.

use super::builtin::Builtin;
use super::types::Type;
use crate::syntax::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Builtin(Builtin),
    Construct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Plus,
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Xor,
}

impl UnaryOp {
    const SYMBOLS: [(Self, &str); 4] =
        [(Self::Plus, "+"), (Self::Negate, "-"), (Self::Not, "!"), (Self::Complement, "~")];

    pub fn written(symbol: &str) -> Option<Self> {
        Self::SYMBOLS.into_iter().find_map(|(op, known)| (known == symbol).then_some(op))
    }

    pub fn symbol(self) -> &'static str {
        Self::SYMBOLS[self as usize].1
    }
}

impl BinaryOp {
    const SYMBOLS: [(Self, &str); 17] = [
        (Self::Add, "+"),
        (Self::Subtract, "-"),
        (Self::Multiply, "*"),
        (Self::Divide, "/"),
        (Self::Remainder, "%"),
        (Self::ShiftLeft, "<<"),
        (Self::ShiftRight, ">>"),
        (Self::BitAnd, "&"),
        (Self::BitOr, "|"),
        (Self::BitXor, "^"),
        (Self::Equal, "=="),
        (Self::NotEqual, "!="),
        (Self::Less, "<"),
        (Self::LessEqual, "<="),
        (Self::Greater, ">"),
        (Self::GreaterEqual, ">="),
        (Self::Xor, "^^"),
    ];

    pub fn written(symbol: &str) -> Option<Self> {
        Self::SYMBOLS.into_iter().find_map(|(op, known)| (known == symbol).then_some(op))
    }

    pub fn symbol(self) -> &'static str {
        Self::SYMBOLS[self as usize].1
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual | Self::Less | Self::LessEqual | Self::Greater | Self::GreaterEqual)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }

    /// Whether it is a product of linear algebra for these operands, and so does not work component by component.
    pub fn is_matrix_product(self, left: &Type, right: &Type) -> bool {
        self == Self::Multiply && !(left.is_scalar() || right.is_scalar() || (left.is_vector() && right.is_vector()))
    }

    pub fn result(self, left: &Type, right: &Type) -> Type {
        match (left, right) {
            _ if self.is_comparison() => Type::BOOL,
            _ if !self.is_matrix_product(left, right) => {
                if left.is_scalar() && !self.is_shift() { right } else { left }.clone()
            }
            (&Type::Matrix { rows, .. }, &Type::Matrix { columns, .. }) => Type::Matrix { columns, rows },
            (Type::Matrix { .. }, _) => left.part(0),
            _ => Type::Vector(Scalar::Float, right.parts()),
        }
    }
}
