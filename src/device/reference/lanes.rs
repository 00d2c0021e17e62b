//! The loops over a tile's lanes. Each is compiled for several instruction sets, and the best is picked at run time.
//!
//! A mask has 1 in the active lanes, and 0 in the others.

use std::array::from_fn;

use multiversion::multiversion;

use super::emulation::Rounding;
use crate::tree::Scalar::{Bool, Float, Int, Uint};
use crate::tree::{Primitive, canonical, cos_near_zero, is_near_zero, sin_near_zero, whole_part};

/// Neighbouring lanes mostly read neighbouring texels, which are copied this many at a time.
const RUN: usize = 32;

macro_rules! vectorized {
    ($($function:item)*) => {$(
        #[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2", "x86_64+sse4.2"))]
        $function
    )*};
}

/// One loop for each listed primitive, in which it is a constant that the compiler sees through.
macro_rules! specialized {
    ($primitive:ident, $to:ident, $a:ident, $b:ident, $c:ident: $($name:ident $(($($scalar:ident),*))?)*) => {
        match $primitive {
            $(Primitive::$name $(($($scalar),*))? => {
                for (to, ((&a, &b), &c)) in $to.iter_mut().zip($a.iter().zip($b).zip($c)) {
                    *to = Primitive::$name $(($($scalar),*))?.evaluate(a, b, c);
                }
            })*
            _ => one_by_one($primitive, $to, [$a, $b, $c]),
        }
    };
}

fn one_by_one(primitive: Primitive, to: &mut [u32], [a, b, c]: [&[u32]; 3]) {
    to.iter_mut().enumerate().for_each(|(lane, to)| *to = primitive.evaluate(a[lane], b[lane], c[lane]));
}

vectorized! {
    pub fn apply(primitive: Primitive, to: &mut [u32], a: &[u32], b: &[u32], c: &[u32]) {
        let all_near_zero = || a.iter().fold(true, |all, &a| all & is_near_zero(f32::from_bits(a)));
        if primitive == Primitive::Sin && all_near_zero() {
            return to.iter_mut().zip(a).for_each(|(to, &a)| *to = canonical(sin_near_zero(f32::from_bits(a))));
        }
        if primitive == Primitive::Cos && all_near_zero() {
            return to.iter_mut().zip(a).for_each(|(to, &a)| *to = canonical(cos_near_zero(f32::from_bits(a))));
        }
        specialized! { primitive, to, a, b, c:
            Add(Float) Add(Int) Add(Uint) Subtract(Float) Subtract(Int) Subtract(Uint)
            Multiply(Float) Multiply(Int) Multiply(Uint) Divide(Float) Divide(Int) Divide(Uint)
            Remainder(Int) Remainder(Uint) Negate(Float) Negate(Int) Abs(Float) Abs(Int)
            Min(Float) Min(Int) Min(Uint) Max(Float) Max(Int) Max(Uint)
            Less(Float) Less(Int) Less(Uint) LessEqual(Float) LessEqual(Int) LessEqual(Uint)
            Equal(Float) Equal(Int) Equal(Uint) Equal(Bool) NotEqual(Float) NotEqual(Int) NotEqual(Uint) NotEqual(Bool)
            And(Int) And(Uint) And(Bool) Or(Int) Or(Uint) Or(Bool) Xor(Int) Xor(Uint) Not(Int) Not(Uint) Not(Bool)
            ShiftLeft(Int) ShiftLeft(Uint) ShiftRight(Int) ShiftRight(Uint) Select
            Convert(Float, Int) Convert(Float, Uint) Convert(Float, Bool) Convert(Int, Bool)
            Convert(Int, Float) Convert(Uint, Float) Convert(Bool, Float)
            Floor Ceil Trunc RoundEven Sqrt InverseSqrt Exp Exp2 Log Log2 Pow Tanh
        }
    }

    pub fn round(rounding: Rounding, to: &mut [u32], from: &[u32]) {
        let lanes = to.iter_mut().zip(from);
        match rounding {
            Rounding::Flush => for (to, &from) in lanes { *to = Rounding::Flush.evaluate(from) },
            Rounding::Half { flushes } => for (to, &from) in lanes { *to = Rounding::Half { flushes }.evaluate(from) },
            Rounding::Reciprocal { is_half, is_upward } => {
                for (to, &from) in lanes { *to = Rounding::Reciprocal { is_half, is_upward }.evaluate(from) }
            }
        }
    }

    pub fn nearest_texels(size: u32, to: &mut [u32], coordinates: &[u32]) {
        to.iter_mut().zip(coordinates).for_each(|(to, &coordinate)| *to = nearest_texel(size, coordinate));
    }

    /// Divides every lane by one positive `int`, with no division.
    pub fn divide(to: &mut [u32], dividends: &[u32], divisor: u32, wants_remainder: bool) {
        let (lanes, bits, inverse) = (to.iter_mut().zip(dividends), divisor.trailing_zeros(), 1.0 / f64::from(divisor));
        let shifted = |a: u32| {
            let towards_zero = (a.cast_signed() >> 31).cast_unsigned() & (divisor - 1);
            (a.wrapping_add(towards_zero).cast_signed() >> bits).cast_unsigned()
        };
        // The half keeps the product further from a whole number than its rounding can move it.
        let scaled = |a: u32| {
            let a = f64::from(a.cast_signed());
            whole_part((a + 0.5_f64.copysign(a)) * inverse)
        };
        match (divisor.is_power_of_two(), wants_remainder) {
            (true, false) => for (to, &a) in lanes { *to = shifted(a) },
            (true, true) => for (to, &a) in lanes { *to = a.wrapping_sub(shifted(a) << bits) },
            (false, false) => for (to, &a) in lanes { *to = scaled(a) },
            (false, true) => for (to, &a) in lanes { *to = a.wrapping_sub(scaled(a).wrapping_mul(divisor)) },
        }
    }

    /// Reads `floats[stride * index]`, or 0 past the end.
    pub fn gather(floats: &[u32], stride: usize, to: &mut [u32], indices: &[u32]) {
        for (to, indices) in to.chunks_mut(RUN).zip(indices.chunks(RUN)) {
            let is_run = indices.first_chunk::<RUN>() == Some(&from_fn(|lane| indices[0].wrapping_add(lane as u32)));
            let rest = floats.get(stride * indices[0] as usize..).unwrap_or_default();
            match (stride, to.first_chunk_mut::<RUN>(), rest.first_chunk(), rest.as_chunks::<4>().0.first_chunk::<RUN>()) {
                (1, Some(to), Some(run), _) if is_run => *to = *run,
                (4, Some(to), _, Some(run)) if is_run => *to = from_fn(|lane| run[lane][0]),
                _ => to.iter_mut().zip(indices).for_each(|(to, &index)| *to = read(floats, stride, index)),
            }
        }
    }

    pub fn interleave(texels: &mut [[u32; 4]], r: &[u32], g: &[u32], b: &[u32], a: &[u32]) {
        for (texel, ((&r, &g), (&b, &a))) in texels.iter_mut().zip(r.iter().zip(g).zip(b.iter().zip(a))) {
            *texel = [r, g, b, a];
        }
    }

    pub fn count_up(to: &mut [u32], first: u32) {
        to.iter_mut().enumerate().for_each(|(lane, to)| *to = first + lane as u32);
    }

    pub fn blend(mask: &[u32], to: &mut [u32], from: &[u32]) {
        for (to, (&from, &is_active)) in to.iter_mut().zip(from.iter().zip(mask)) {
            *to ^= (*to ^ from) & is_active.wrapping_neg();
        }
    }

    /// Moves the lanes in which `condition` holds from `mask` to `taken`. Tells whether each of the two has any.
    pub fn split(mask: &mut [u32], taken: &mut [u32], condition: &[u32]) -> [bool; 2] {
        let (mut any_left, mut any_taken) = (0, 0);
        for ((left, taken), &holds) in mask.iter_mut().zip(taken).zip(condition) {
            *taken = *left & holds;
            *left ^= *taken;
            (any_left, any_taken) = (any_left | *left, any_taken | *taken);
        }
        [any_left != 0, any_taken != 0]
    }

    pub fn merge(mask: &mut [u32], more: &[u32]) {
        mask.iter_mut().zip(more).for_each(|(lane, &more)| *lane |= more);
    }

    pub fn any_in_both(mask: &[u32], condition: &[u32]) -> bool {
        mask.iter().zip(condition).fold(0, |any, (&is_active, &holds)| any | (is_active & holds)) != 0
    }

    pub fn fill(to: &mut [u32], value: u32) {
        to.iter_mut().for_each(|lane| *lane = value);
    }
}

#[inline(always)]
pub fn read(floats: &[u32], stride: usize, index: u32) -> u32 {
    floats.get(stride * index as usize).copied().unwrap_or(0)
}

/// As `NEAREST` and `CLAMP_TO_EDGE` sample. NaN gives the first texel.
#[inline(always)]
pub fn nearest_texel(size: u32, coordinate: u32) -> u32 {
    /// Adding it leaves a whole number in the low bits.
    const ROUNDER: f32 = (1 << 23) as f32;
    let (place, last) = (f32::from_bits(coordinate) * size as f32, size as f32 - 1.0);
    let place = if place > 0.0 { place } else { 0.0 };
    ((if place < last { place } else { last }).floor() + ROUNDER).to_bits() - ROUNDER.to_bits()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dividing_every_lane_by_one_number_is_exact() {
        for divisor in [1, 2, 3, 7, 10, 49, 64, 641, 65_537, 1 << 30, (1 << 30) + 1, i32::MAX] {
            let multiples = (i32::MIN..i32::MAX).step_by(9_999_991).chain([0, i32::MAX]).map(|a| a - a % divisor);
            for near in multiples {
                let dividends: [i32; 32] = from_fn(|lane| near.wrapping_add(lane as i32 - 16));
                for (wants_remainder, exact) in [(false, i32::wrapping_div as fn(_, _) -> _), (true, i32::wrapping_rem)]
                {
                    let mut got = [0; 32];
                    divide(&mut got, &dividends.map(i32::cast_unsigned), divisor as u32, wants_remainder);
                    assert_eq!(got.map(u32::cast_signed), dividends.map(|a| exact(a, divisor)), "by {divisor}");
                }
            }
        }
    }
}
