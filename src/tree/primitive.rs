//! The operations on single numbers that all others are made of, and exactly what each gives.
//!
//! `docs/reference.md` lists the choices that are made here where GLSL leaves a result open.

use super::elementary::{self, ROUNDER};
use crate::syntax::Scalar::{self, Bool, Float, Int, Uint};

/// The scalar is the type of the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Add(Scalar),
    Subtract(Scalar),
    Multiply(Scalar),
    Divide(Scalar),
    Remainder(Scalar),
    Negate(Scalar),
    Abs(Scalar),
    Min(Scalar),
    Max(Scalar),
    Less(Scalar),
    LessEqual(Scalar),
    Equal(Scalar),
    NotEqual(Scalar),
    And(Scalar),
    Or(Scalar),
    Xor(Scalar),
    Not(Scalar),
    /// The count is a `uint`.
    ShiftLeft(Scalar),
    ShiftRight(Scalar),
    /// The operands are the condition, the value if it holds, and the value if not.
    Select,
    /// From the first type to the second.
    Convert(Scalar, Scalar),
    Bitcast(Scalar, Scalar),
    /// From a float to the 16 bits of the nearest half float, and back.
    ToHalf,
    FromHalf,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Sqrt,
    InverseSqrt,
    Exp,
    Exp2,
    Log,
    Log2,
    Pow,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
}

/// The bits of a result. Processors differ in which NaN they make, so there is only one.
#[inline(always)]
pub fn canonical(value: f32) -> u32 {
    if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() }
}

/// The low 32 bits of a number's whole part. Unlike `as`, it vectorises.
#[inline(always)]
pub fn whole_part(value: f64) -> u32 {
    (value.trunc() + ROUNDER).to_bits() as u32
}

/// In 64-bit floats, which are exact for this and which vectorise.
#[inline(always)]
fn quotient(scalar: Scalar, a: u32, b: u32) -> u32 {
    let wide = |bits: u32| if scalar == Int { f64::from(bits.cast_signed()) } else { f64::from(bits) };
    whole_part(wide(a) / wide(b))
}

impl Primitive {
    /// Whether it gives its operand's bits unchanged.
    pub fn is_identity(self) -> bool {
        matches!(self, Self::Bitcast(..) | Self::Convert(Int | Uint | Bool, Int | Uint))
    }

    /// The type of its result, given that of its second operand or its only one.
    pub fn result(self, second: Scalar) -> Scalar {
        match self {
            Self::Less(_) | Self::LessEqual(_) | Self::Equal(_) | Self::NotEqual(_) => Bool,
            Self::ShiftLeft(result)
            | Self::ShiftRight(result)
            | Self::Convert(_, result)
            | Self::Bitcast(_, result) => result,
            Self::ToHalf => Uint,
            Self::FromHalf => Float,
            _ => second,
        }
    }

    /// The result for operands with these bits. Those that it does not take are ignored.
    #[inline(always)]
    pub fn evaluate(self, a: u32, b: u32, c: u32) -> u32 {
        const SIGN: u32 = 1 << 31;
        let (x, y, i, j) = (f32::from_bits(a), f32::from_bits(b), a.cast_signed(), b.cast_signed());
        let rounded = |function: fn(f64) -> f64| canonical(function(x.into()) as f32);
        let choose = |condition: bool, if_true: u32, if_false: u32| if condition { if_true } else { if_false };
        match self {
            Self::Add(Float) => canonical(x + y),
            Self::Add(_) => a.wrapping_add(b),
            Self::Subtract(Float) => canonical(x - y),
            Self::Subtract(_) => a.wrapping_sub(b),
            Self::Multiply(Float) => canonical(x * y),
            Self::Multiply(_) => a.wrapping_mul(b),
            Self::Divide(Float) => canonical(x / y),
            Self::Divide(scalar) => choose(b == 0, u32::MAX, quotient(scalar, a, b)),
            Self::Remainder(scalar) => choose(b == 0, u32::MAX, a.wrapping_sub(quotient(scalar, a, b).wrapping_mul(b))),
            Self::Negate(Float) => a ^ SIGN,
            Self::Negate(_) => a.wrapping_neg(),
            Self::Abs(Float) => a & !SIGN,
            Self::Abs(_) => i.unsigned_abs(),
            Self::Min(Float) => choose((y < x) | x.is_nan(), b, a),
            Self::Min(Int) => choose(j < i, b, a),
            Self::Min(_) => a.min(b),
            Self::Max(Float) => choose((x < y) | x.is_nan(), b, a),
            Self::Max(Int) => choose(i < j, b, a),
            Self::Max(_) => a.max(b),
            Self::Less(Float) => (x < y).into(),
            Self::Less(Int) => (i < j).into(),
            Self::Less(_) => (a < b).into(),
            Self::LessEqual(Float) => (x <= y).into(),
            Self::LessEqual(Int) => (i <= j).into(),
            Self::LessEqual(_) => (a <= b).into(),
            Self::Equal(Float) => (x == y).into(),
            Self::Equal(_) => (a == b).into(),
            Self::NotEqual(Float) => (x != y).into(),
            Self::NotEqual(_) => (a != b).into(),
            Self::And(_) => a & b,
            Self::Or(_) => a | b,
            Self::Xor(_) => a ^ b,
            Self::Not(Bool) => a ^ 1,
            Self::Not(_) => !a,
            Self::ShiftLeft(_) => a.wrapping_shl(b),
            Self::ShiftRight(Int) => i.wrapping_shr(b).cast_unsigned(),
            Self::ShiftRight(_) => a.wrapping_shr(b),
            Self::Select => choose(a != 0, b, c),
            Self::Convert(Float, Bool) => (x != 0.0).into(),
            Self::Convert(_, Bool) => (a != 0).into(),
            Self::Convert(Float, Int) => {
                choose(x.is_nan(), 0, whole_part(f64::from(x).clamp(i32::MIN.into(), i32::MAX.into())))
            }
            Self::Convert(Float, Uint) => choose(x.is_nan(), 0, whole_part(f64::from(x).clamp(0.0, u32::MAX.into()))),
            Self::Convert(Int | Bool, Float) => (i as f32).to_bits(),
            Self::Convert(Uint, Float) => (a as f32).to_bits(),
            Self::Convert(..) | Self::Bitcast(..) => a,
            Self::ToHalf => half::f16::from_f32_const(x).to_bits().into(),
            Self::FromHalf => canonical(half::f16::from_bits(a as u16).to_f32_const()),
            Self::Floor => canonical(x.floor()),
            Self::Ceil => canonical(x.ceil()),
            Self::Trunc => canonical(x.trunc()),
            Self::RoundEven => canonical(x.round_ties_even()),
            Self::Sqrt => canonical(x.sqrt()),
            Self::InverseSqrt => canonical(1.0 / x.sqrt()),
            Self::Exp => canonical(elementary::exp(x)),
            Self::Exp2 => canonical(elementary::exp2(x)),
            Self::Log => canonical(elementary::log(x)),
            Self::Log2 => canonical(elementary::log2(x)),
            Self::Pow => canonical(elementary::pow(x, y)),
            Self::Sin => canonical(elementary::sin(x)),
            Self::Cos => canonical(elementary::cos(x)),
            Self::Tanh => canonical(elementary::tanh(x)),
            Self::Atan2 if (x == 0.0) & (y == 0.0) => a,
            Self::Atan2 => canonical(libm::atan2(x.into(), y.into()) as f32),
            Self::Tan => rounded(libm::tan),
            Self::Asin => rounded(libm::asin),
            Self::Acos => rounded(libm::acos),
            Self::Atan => rounded(libm::atan),
            Self::Sinh => rounded(libm::sinh),
            Self::Cosh => rounded(libm::cosh),
            Self::Asinh => rounded(libm::asinh),
            Self::Acosh if x < 1.0 => canonical(f32::NAN),
            Self::Acosh => rounded(libm::acosh),
            Self::Atanh => rounded(libm::atanh),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Floats from all over the range, and those at and beside its landmarks.
    fn arguments() -> impl Iterator<Item = f32> + Clone {
        let spread = (0..u32::MAX).step_by(104_729).map(f32::from_bits);
        let right_angles =
            (1..640_000).step_by(317).map(|turns| (f64::from(turns) * std::f64::consts::FRAC_PI_2) as f32);
        let landmarks =
            [0.0, 1e-45, f32::MIN_POSITIVE, 1e-4, 0.5, 1.0, 88.72284, 103.9, 128.0, 149.0, 1e6, f32::INFINITY];
        let near = |x: f32| [x.next_down(), x, x.next_up()].into_iter().flat_map(|x| [x, -x]);
        spread.chain(landmarks.into_iter().chain(right_angles).flat_map(near))
    }

    /// In units of the last place of a float32.
    fn error(got: u32, exact: f64) -> f64 {
        let (got, nearest) = (f32::from_bits(got), exact as f32);
        if got.to_bits() == canonical(nearest) {
            return 0.0;
        }
        let unit = f64::from(nearest.abs().next_up()) - f64::from(nearest.abs());
        Some((f64::from(got) - exact).abs() / unit).filter(|error| error.is_finite()).unwrap_or(f64::INFINITY)
    }

    #[test]
    fn elementary_functions_are_within_two_units_of_the_systems_doubles() {
        use Primitive::*;
        let functions = [
            (Sqrt, f64::sqrt as fn(f64) -> f64),
            (InverseSqrt, |x| 1.0 / x.sqrt()),
            (Exp, f64::exp),
            (Exp2, f64::exp2),
            (Log, f64::ln),
            (Log2, f64::log2),
            (Sin, f64::sin),
            (Cos, f64::cos),
            (Tan, f64::tan),
            (Asin, f64::asin),
            (Acos, f64::acos),
            (Atan, f64::atan),
            (Sinh, f64::sinh),
            (Cosh, f64::cosh),
            (Tanh, f64::tanh),
            (Asinh, f64::asinh),
            (Acosh, f64::acosh),
            (Atanh, f64::atanh),
        ];
        for ((function, exact), x) in functions.into_iter().flat_map(|pair| arguments().map(move |x| (pair, x))) {
            let error = error(function.evaluate(x.to_bits(), 0, 0), exact(x.into()));
            assert!(error <= 2.0, "{function:?}({x:e}) is off by {error}");
        }
    }

    #[test]
    fn functions_of_two_floats_are_too() {
        let others = [-300.5, -2.0, -1e-3, 1e-30, 0.5, 1.0, 3.0, 7.25, 1e4, 3e8_f32];
        for (x, y) in arguments().flat_map(|x| others.map(|y| (x, y))) {
            let off = |function: Primitive, exact| error(function.evaluate(x.to_bits(), y.to_bits(), 0), exact);
            assert!(off(Primitive::Atan2, f64::from(x).atan2(y.into())) <= 2.0, "atan({x:e}, {y:e})");
            let is_defined = x.is_sign_positive() && !x.is_nan();
            assert!(!is_defined || off(Primitive::Pow, f64::from(x).powf(y.into())) <= 2.0, "pow({x:e}, {y:e})");
        }
    }

    #[test]
    fn integer_division_and_conversions_are_those_of_rust() {
        let edges = [0, 1, 2, 3, 7, 0x7fff_ffff, 0x8000_0000, 0x8000_0001, 0xffff_fff9, u32::MAX];
        let numbers = (0..u32::MAX).step_by(15_485_863).chain(edges);
        for (a, b) in numbers.clone().flat_map(|a| numbers.clone().map(move |b| (a, b))).filter(|&(_, b)| b != 0) {
            let (i, j) = (a.cast_signed(), b.cast_signed());
            let both =
                |scalar| [Primitive::Divide(scalar), Primitive::Remainder(scalar)].map(|op| op.evaluate(a, b, 0));
            assert_eq!(both(Int), [i.wrapping_div(j), i.wrapping_rem(j)].map(i32::cast_unsigned), "{i} and {j}");
            assert_eq!(both(Uint), [a / b, a % b], "{a} and {b}");
        }
        for x in arguments() {
            let converted = [Int, Uint].map(|to| Primitive::Convert(Float, to).evaluate(x.to_bits(), 0, 0));
            assert_eq!(converted, [(x as i32).cast_unsigned(), x as u32], "{x:e}");
        }
    }
}
