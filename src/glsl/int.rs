//! Integer expressions that fold as they are built, so that no `* 1` or `+ 0` is ever written.

use std::fmt;
use std::ops::{Add, Div, Mul, Sub};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Int {
    Fixed(usize),
    Code(String, Tightness),
}

/// How tightly an expression holds together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tightness {
    Bitwise,
    Sum,
    Quotient,
    Product,
    Atom,
}

use Int::Fixed;

impl Int {
    /// A name, a field or a call.
    pub fn atom(code: impl Into<String>) -> Self {
        Self::Code(code.into(), Tightness::Atom)
    }

    pub fn is_atom(&self) -> bool {
        matches!(self, Fixed(_) | Self::Code(_, Tightness::Atom))
    }

    pub fn product(factors: &[Self]) -> Self {
        factors.iter().cloned().fold(Fixed(1), Mul::mul)
    }

    /// Half of it, rounded up.
    pub fn halved(self) -> Self {
        (self + Fixed(1)) / Fixed(2)
    }

    /// The exponent, if it is a fixed power of two above 1.
    pub fn log2(&self) -> Option<u32> {
        match *self {
            Fixed(value @ 2..) if value.is_power_of_two() => Some(value.ilog2()),
            _ => None,
        }
    }

    /// Its bits above the lowest `count`, and those lowest.
    pub fn split_bits(&self, count: u32) -> [Self; 2] {
        let whole = self.operand(Tightness::Atom);
        [format!("{whole} >> {count}"), format!("{whole} & {}", (1_u64 << count) - 1)]
            .map(|code| Self::Code(code, Tightness::Bitwise))
    }

    fn operand(&self, at_least: Tightness) -> String {
        match self {
            Self::Code(code, binding) if *binding < at_least => format!("({code})"),
            _ => self.to_string(),
        }
    }
}

impl Add for Int {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Fixed(a), Fixed(b)) => Fixed(a + b),
            (Fixed(0), only) | (only, Fixed(0)) => only,
            (a, b) => {
                Self::Code(format!("{} + {}", a.operand(Tightness::Sum), b.operand(Tightness::Sum)), Tightness::Sum)
            }
        }
    }
}

impl Sub for Int {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        match (self, other) {
            (Fixed(a), Fixed(b)) if a >= b => Fixed(a - b),
            (only, Fixed(0)) => only,
            (a, b) => Self::Code(
                format!("{} - {}", a.operand(Tightness::Sum), b.operand(Tightness::Quotient)),
                Tightness::Sum,
            ),
        }
    }
}

impl Mul for Int {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        match (self, other) {
            (Fixed(a), Fixed(b)) => Fixed(a * b),
            (Fixed(0), _) | (_, Fixed(0)) => Fixed(0),
            (Fixed(1), only) | (only, Fixed(1)) => only,
            (a, b) => Self::Code(
                format!("{} * {}", a.operand(Tightness::Product), b.operand(Tightness::Product)),
                Tightness::Product,
            ),
        }
    }
}

impl Div for Int {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        match (self, other) {
            (Fixed(a), Fixed(b @ 1..)) => Fixed(a / b),
            (only, Fixed(1)) | (only @ Fixed(0), _) => only,
            (a, b) => Self::Code(
                format!("{} / {}", a.operand(Tightness::Product), b.operand(Tightness::Atom)),
                Tightness::Quotient,
            ),
        }
    }
}

impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fixed(value) => value.fmt(f),
            Self::Code(code, _) => f.write_str(code),
        }
    }
}
