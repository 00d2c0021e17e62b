//! The common elementary functions, in 64-bit arithmetic with no branch and no table, so that loops over them vectorise.
//!
//! They use only operations that IEEE 754 defines exactly, and so give the same bits on every processor.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Adding this rounds a number to an integer, and leaves that in the low bits.
pub const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;

/// The polynomial with these coefficients, from the constant one up.
#[inline(always)]
fn polynomial<const TERMS: usize>(x: f64, coefficients: [f64; TERMS]) -> f64 {
    coefficients.into_iter().rev().reduce(|sum, coefficient| sum * x + coefficient).unwrap_or(0.0)
}

#[inline(always)]
fn wide_exp2(x: f64) -> f64 {
    const SERIES: [f64; 9] = [1., 1., 1. / 2., 1. / 6., 1. / 24., 1. / 120., 1. / 720., 1. / 5040., 1. / 40320.];
    // Beyond this, a float32 is 0 or infinite.
    let x = x.clamp(-200.0, 200.0);
    let whole = x + ROUNDER;
    let power = f64::from_bits(whole.to_bits().wrapping_add(1023) << 52);
    power * polynomial((x - (whole - ROUNDER)) * LN_2, SERIES)
}

#[inline(always)]
fn wide_log2(x: f64) -> f64 {
    const SERIES: [f64; 7] = [2., 2. / 3., 2. / 5., 2. / 7., 2. / 9., 2. / 11., 2. / 13.];
    // The mantissa is to lie between the square roots of 1/2 and 2.
    let biased = x.to_bits().wrapping_add(1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52));
    let exponent = f64::from_bits(ROUNDER.to_bits() | biased) - (ROUNDER + 1023.0);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let logarithm = exponent + LOG2_E * ratio * polynomial(ratio * ratio, SERIES);
    let special = if x == 0.0 { f64::NEG_INFINITY } else { x };
    let special = if x < 0.0 { f64::NAN } else { special };
    if (x > 0.0) & (x < f64::INFINITY) { logarithm } else { special }
}

#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    wide_exp2(x.into()) as f32
}

#[inline(always)]
pub fn exp(x: f32) -> f32 {
    wide_exp2(f64::from(x) * LOG2_E) as f32
}

#[inline(always)]
pub fn log2(x: f32) -> f32 {
    wide_log2(x.into()) as f32
}

#[inline(always)]
pub fn log(x: f32) -> f32 {
    (wide_log2(x.into()) * LN_2) as f32
}

/// A negative base gives NaN as on GPUs, but for an even power, which compilers turn into products.
#[inline(always)]
pub fn pow(x: f32, y: f32) -> f32 {
    let base = if (y * 0.5).floor() == y * 0.5 { x.abs() } else { x };
    let power = wide_exp2(f64::from(y) * wide_log2(base.into())) as f32;
    if y == 0.0 { 1.0 } else { power }
}

#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let grown = wide_exp2(f64::from(x) * (2.0 * LOG2_E));
    // There the subtraction would cancel, and the function is `x` to a float32.
    if x.abs() < 1e-4 { x } else { ((grown - 1.0) / (grown + 1.0)) as f32 }
}

/// Whether two terms of pi reduce `x` exactly enough. NaN counts as near, since it needs no reducing.
#[inline(always)]
pub fn is_near_zero(x: f32) -> bool {
    (x.abs() < 1e6) | x.is_nan()
}

/// The sine of `x - turns * pi`, which lies within a right angle of 0, negated if the low bit of `parity` is set.
#[inline(always)]
fn reduced_sine(x: f64, turns: f64, parity: f64) -> f32 {
    // The first has so few bits that its multiples are exact.
    const PI: [f64; 2] = [3.141_592_653_468_251_2, 1.215_420_101_301_238_4e-10];
    const SERIES: [f64; 7] = [1., -1. / 6., 1. / 120., -1. / 5040., 1. / 362880., -1. / 39916800., 1. / 6227020800.];
    let angle = (x - turns * PI[0]) - turns * PI[1];
    f64::from_bits((angle * polynomial(angle * angle, SERIES)).to_bits() ^ (parity.to_bits() << 63)) as f32
}

#[inline(always)]
pub fn sin_near_zero(x: f32) -> f32 {
    let turns = f64::from(x) * FRAC_1_PI + ROUNDER;
    reduced_sine(x.into(), turns - ROUNDER, turns)
}

#[inline(always)]
pub fn cos_near_zero(x: f32) -> f32 {
    let turns = (f64::from(x) * FRAC_1_PI + 0.5) + ROUNDER;
    reduced_sine(x.into(), (turns - ROUNDER) - 0.5, turns)
}

pub fn sin(x: f32) -> f32 {
    if is_near_zero(x) { sin_near_zero(x) } else { libm::sin(x.into()) as f32 }
}

pub fn cos(x: f32) -> f32 {
    if is_near_zero(x) { cos_near_zero(x) } else { libm::cos(x.into()) as f32 }
}
