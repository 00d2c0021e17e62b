//! A device's arithmetic in place of IEEE float32's. `docs/phones.md` says what the model covers.

use std::f32::consts::{LN_2, LOG2_E, TAU};

use rustc_hash::FxHashSet;

use super::builder::Builder;
use super::code::{Op, Register};
use crate::compile::Stage;
use crate::target::{Arithmetic, Division};
use crate::tree::Primitive::{self, *};
use crate::tree::Scalar::{self, Float, Int, Uint};
use crate::tree::{Scalars, Tokens, canonical};

const SIGN: u32 = 1 << 31;
pub const LARGEST_HALF: f32 = 65504.0;
pub const LEAST_NORMAL_HALF: f32 = 1.0 / 16384.0;
/// The low bits of a float32's fraction that a half float lacks.
const LOST_BITS: u32 = 13;

/// Which arithmetic a run has, and where.
#[derive(Clone, Default)]
pub struct Emulation {
    pub arithmetic: Arithmetic,
    /// With it, all other sites are exact.
    pub only: Option<FxHashSet<Site>>,
    /// It reports its operands, its exact result and its own, wherever those two differ.
    pub watched: Option<Site>,
}

/// A place in the user's code where a device may get another value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub pass: usize,
    pub is_vertex: bool,
    pub kind: SiteKind,
    pub tokens: Tokens,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SiteKind {
    Operation,
    /// A constant, or a value from outside the code.
    Read,
    /// A value goes to something of less precision, which is declared at these tokens.
    Store(Tokens),
}

impl Emulation {
    pub fn of(stage: &Stage) -> Self {
        Self { arithmetic: stage.settings.profile.arithmetic.unwrap_or_default(), ..Self::default() }
    }
}

/// The operations on one float that only an emulation needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// A subnormal becomes 0.
    Flush,
    Half {
        flushes: bool,
    },
    /// Its exponent keeps the range of a float32's.
    Reciprocal {
        is_half: bool,
        is_upward: bool,
    },
}

impl Rounding {
    #[inline(always)]
    pub fn evaluate(self, bits: u32) -> u32 {
        let (sign, size) = (bits & SIGN, f32::from_bits(bits & !SIGN));
        match self {
            Self::Flush => {
                if size < f32::MIN_POSITIVE {
                    sign
                } else {
                    bits
                }
            }
            Self::Half { flushes } => {
                // Adding a larger power of two pushes the lost bits out, and rounds as any sum does.
                let exponent = (size.to_bits() >> 23).clamp(127 - 14, 127 + 16);
                let larger = f32::from_bits((exponent + LOST_BITS) << 23);
                let rounded = (size + larger) - larger;
                let rounded = if flushes & (rounded < LEAST_NORMAL_HALF) { 0.0 } else { rounded };
                let rounded = if rounded > LARGEST_HALF { f32::INFINITY } else { rounded };
                canonical(f32::from_bits(sign | rounded.to_bits()))
            }
            Self::Reciprocal { is_half, is_upward } => {
                let nearest = 1.0 / size;
                // This product is exact. It is NaN for 0 and for infinity, whose reciprocals are exact too.
                let product = f64::from(nearest) * f64::from(size);
                let directed = match is_upward {
                    true => nearest.to_bits() + u32::from(product < 1.0),
                    false => nearest.to_bits() - u32::from(product > 1.0),
                };
                let lost = if is_half { (1 << LOST_BITS) - 1 } else { 0 };
                let shortened = directed.wrapping_add(if is_upward { lost } else { 0 }) & !lost;
                if size.is_nan() { canonical(size) } else { sign | shortened }
            }
        }
    }
}

/// Writes the primitives of one operation as a device would compute them.
pub struct Emulator<'b> {
    pub builder: &'b mut Builder,
    pub arithmetic: Arithmetic,
    /// The operation's precision is `mediump` or `lowp`.
    pub is_narrow: bool,
}

impl Emulator<'_> {
    fn round(&mut self, rounding: Rounding, value: Register) -> Register {
        match self.builder.bits(value) {
            Some(bits) => self.builder.number(rounding.evaluate(bits)),
            None => self.builder.compute(Op::Round(rounding), &[value]),
        }
    }

    fn has_halves(&self) -> bool {
        self.is_narrow && self.arithmetic.half_floats
    }

    /// The nearest value that the device has, at this precision.
    pub fn fit(&mut self, scalar: Scalar, value: Register) -> Register {
        let flushes = self.arithmetic.flush_to_zero;
        match scalar {
            Float if self.has_halves() => self.round(Rounding::Half { flushes }, value),
            Float if flushes => self.round(Rounding::Flush, value),
            Int | Uint if self.is_narrow && self.arithmetic.short_ints => {
                let sixteen = self.builder.number(16);
                [ShiftLeft(scalar), ShiftRight(scalar)]
                    .into_iter()
                    .fold(value, |value, shift| self.builder.apply(shift, &[value, sixteen]))
            }
            _ => value,
        }
    }

    /// A function that hardware makes of others.
    fn composed(&mut self, primitive: Primitive, operands: &[Register]) -> Option<Register> {
        let x = operands[0];
        Some(match primitive {
            Pow => {
                let logarithm = self.apply(Log2, &[x]);
                let exponent = self.apply(Multiply(Float), &[logarithm, operands[1]]);
                self.apply(Exp2, &[exponent])
            }
            Exp => {
                let exponent = self.apply_with(Multiply(Float), x, LOG2_E);
                self.apply(Exp2, &[exponent])
            }
            Log => {
                let logarithm = self.apply(Log2, &[x]);
                self.apply_with(Multiply(Float), logarithm, LN_2)
            }
            Sinh | Cosh | Tanh => {
                let opposite = self.apply(Negate(Float), &[x]);
                let powers = [x, opposite].map(|exponent| self.apply(Exp, &[exponent]));
                let [difference, sum] = [Subtract(Float), Add(Float)].map(|join| self.apply(join, &powers));
                match primitive {
                    Tanh => self.apply(Divide(Float), &[difference, sum]),
                    _ => self.apply_with(Multiply(Float), if primitive == Sinh { difference } else { sum }, 0.5),
                }
            }
            Sin | Cos => {
                let turns = self.apply_with(Multiply(Float), x, TAU.recip());
                let whole = self.builder.apply(RoundEven, &[turns]);
                let part = self.builder.apply(Subtract(Float), &[turns, whole]);
                let angle = self.builder.apply_with(Multiply(Float), part, TAU);
                let value = self.builder.apply(primitive, &[angle]);
                self.fit(Float, value)
            }
            Tan => {
                let sides = [Sin, Cos].map(|side| self.apply(side, &[x]));
                self.apply(Divide(Float), &sides)
            }
            _ => return None,
        })
    }
}

impl Scalars for Emulator<'_> {
    type Value = Register;

    fn constant(&mut self, scalar: Scalar, bits: u32) -> Register {
        let number = self.builder.number(bits);
        if scalar == Float { self.fit(Float, number) } else { number }
    }

    /// Integers are left whole, since built-ins on floats work with their bits. The caller fits a result that is one.
    fn apply(&mut self, primitive: Primitive, operands: &[Register]) -> Register {
        if let Some(result) = self.arithmetic.composed_functions.then(|| self.composed(primitive, operands)).flatten() {
            return result;
        }
        if primitive == Divide(Float) && self.arithmetic.division != Division::Exact {
            let (is_half, is_upward) = (self.has_halves(), self.arithmetic.division == Division::ReciprocalUp);
            let reciprocal = self.round(Rounding::Reciprocal { is_half, is_upward }, operands[1]);
            return self.apply(Multiply(Float), &[operands[0], reciprocal]);
        }
        let result = self.builder.apply(primitive, operands);
        match primitive {
            Add(Float) | Subtract(Float) | Multiply(Float) | Divide(Float) | Exp | Exp2 | Pow | Atan2 | FromHalf => {
                self.fit(Float, result)
            }
            // These give no subnormal float32.
            Convert(_, Float)
            | Sqrt
            | InverseSqrt
            | Log
            | Log2
            | Sin
            | Cos
            | Tan
            | Asin
            | Acos
            | Atan
            | Sinh
            | Cosh
            | Tanh
            | Asinh
            | Acosh
            | Atanh
                if self.has_halves() =>
            {
                self.fit(Float, result)
            }
            _ => result,
        }
    }
}

#[cfg(test)]
mod tests {
    use half::f16;

    use super::*;

    fn floats() -> impl Iterator<Item = f32> {
        let halves = (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f32());
        let ties = halves.map(|half| f32::from_bits(half.to_bits() | 1 << (LOST_BITS - 1)));
        (0..u32::MAX)
            .step_by(65_521)
            .map(f32::from_bits)
            .chain(ties.flat_map(|tie| [tie.next_down(), tie, tie.next_up()]))
    }

    #[test]
    fn rounding_to_half_floats_is_that_of_ieee_754() {
        for x in floats() {
            let half = f16::from_f32(x);
            assert_eq!(Rounding::Half { flushes: false }.evaluate(x.to_bits()), canonical(half.to_f32()), "{x:e}");
            let flushed = if half.is_normal() || !half.is_finite() { half.to_f32() } else { 0.0_f32.copysign(x) };
            assert_eq!(Rounding::Half { flushes: true }.evaluate(x.to_bits()), canonical(flushed), "{x:e}");
        }
    }

    #[test]
    fn the_two_reciprocals_are_the_neighbours_of_the_true_one() {
        for (x, is_half) in floats().filter(|x| (1e-30..1e30).contains(&x.abs())).flat_map(|x| [(x, false), (x, true)])
        {
            let [down, up] =
                [false, true].map(|is_upward| Rounding::Reciprocal { is_half, is_upward }.evaluate(x.to_bits()));
            let [below, above] = [down, up].map(|bits| f64::from(f32::from_bits(bits)) * f64::from(x));
            let step = if below == 1.0 {
                0
            } else if is_half {
                1 << LOST_BITS
            } else {
                1
            };
            assert!(below <= 1.0 && 1.0 <= above && up - down == step, "{x:e}");
        }
        let of = |x: f32| f32::from_bits(Rounding::Reciprocal { is_half: true, is_upward: true }.evaluate(x.to_bits()));
        assert_eq!([of(0.0), of(f32::NEG_INFINITY)].map(f32::to_bits), [f32::INFINITY, -0.0].map(f32::to_bits));
    }
}
