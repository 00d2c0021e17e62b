//! Each operator, constructor and built-in as primitives on its components, by the specification's equations.
//!
//! Constants are folded with these, the reference engine runs them, and WGSL gets them for what it lacks.

use super::builtin::Builtin;
use super::operator::{BinaryOp, Operation, UnaryOp};
use super::primitive::Primitive::{self, *};
use super::types::Type;
use crate::syntax::Scalar::{self, Bool, Float, Int, Uint};

/// Something that computes primitives, or writes code that will.
pub trait Scalars {
    type Value: Copy;

    fn constant(&mut self, scalar: Scalar, bits: u32) -> Self::Value;

    fn apply(&mut self, primitive: Primitive, operands: &[Self::Value]) -> Self::Value;

    fn float(&mut self, value: f32) -> Self::Value {
        self.constant(Float, value.to_bits())
    }

    /// `value op number`
    fn apply_with(&mut self, primitive: Primitive, value: Self::Value, number: f32) -> Self::Value {
        let number = self.float(number);
        self.apply(primitive, &[value, number])
    }
}

#[derive(Clone, Copy)]
pub struct Operand<'a, V> {
    pub ty: &'a Type,
    pub components: &'a [V],
}

impl<V: Copy> Operand<'_, V> {
    /// A scalar serves every lane.
    pub fn lane(&self, lane: usize) -> V {
        self.components[if self.components.len() == 1 { 0 } else { lane }]
    }

    pub(super) fn scalar(&self) -> Scalar {
        self.ty.scalar().unwrap_or(Float)
    }
}

/// The components of the result, which is of type `ty`. `None` if it takes more than the operands to know them.
pub fn expand<S: Scalars>(
    scalars: &mut S,
    operation: Operation,
    operands: &[Operand<'_, S::Value>],
    ty: &Type,
) -> Option<Vec<S::Value>> {
    let mut expansion = Expansion(scalars);
    expansion.whole(operation, operands, ty).or_else(|| {
        let mut lanes = Vec::with_capacity(operands.len());
        let components = (0..ty.components()).map(|lane| {
            lanes.clear();
            lanes.extend(operands.iter().map(|operand| operand.lane(lane)));
            expansion.lane(operation, operands[0].scalar(), operands[operands.len() - 1].scalar(), &lanes)
        });
        let is_sampling = matches!(operands[0].ty, Type::Sampler(_));
        if is_sampling { None } else { components.collect() }
    })
}

struct Expansion<'s, S>(&'s mut S);

impl<S: Scalars<Value = V>, V: Copy> Expansion<'_, S> {
    /// The operations in which a component of the result depends on other components of the operands.
    fn whole(&mut self, operation: Operation, operands: &[Operand<'_, V>], ty: &Type) -> Option<Vec<V>> {
        use Builtin as B;
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        let (a, b) = (first.components, operands.get(1).map_or(&[][..], |second| second.components));
        let builtin = match operation {
            Operation::Construct => return Some(self.construct(operands, ty)),
            Operation::Binary(op) if op.is_matrix_product(first.ty, last.ty) => return Some(self.product(first, last)),
            Operation::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual)) => {
                let (test, join): (fn(_) -> _, _) =
                    if op == BinaryOp::Equal { (Equal, And(Bool)) } else { (NotEqual, Or(Bool)) };
                let pairs = first.ty.scalars().into_iter().zip(a.iter().zip(b));
                let tests: Vec<_> = pairs.map(|(scalar, (&a, &b))| self.0.apply(test(scalar), &[a, b])).collect();
                return Some(vec![self.all(join, &tests)]);
            }
            Operation::Builtin(builtin) => builtin,
            Operation::Unary(_) | Operation::Binary(_) => return None,
        };
        let size = first.ty.parts();
        Some(match builtin {
            B::Any => vec![self.all(Or(Bool), a)],
            B::All => vec![self.all(And(Bool), a)],
            B::Dot => vec![self.dot(a, b)],
            B::Length => vec![self.length(a)],
            B::Distance => {
                let difference = self.pairwise(Subtract(Float), a, b);
                vec![self.length(&difference)]
            }
            B::Normalize => {
                let length = self.length(a);
                self.each_with(Divide(Float), a, length)
            }
            B::Cross => {
                let minor = |[i, j]: [usize; 2]| self.determinant(&[a[i], a[j], b[i], b[j]], 2);
                [[1, 2], [2, 0], [0, 1]].map(minor).into()
            }
            B::FaceForward => {
                let facing = self.dot(last.components, b);
                let is_toward = self.0.apply_with(Less(Float), facing, 0.0);
                let turn = |&n: &V| {
                    let opposite = self.0.apply(Negate(Float), &[n]);
                    self.0.apply(Select, &[is_toward, n, opposite])
                };
                a.iter().map(turn).collect()
            }
            B::Reflect => {
                let along = self.dot(b, a);
                let twice = self.0.apply_with(Multiply(Float), along, 2.0);
                let change = self.each_with(Multiply(Float), b, twice);
                self.pairwise(Subtract(Float), a, &change)
            }
            B::Refract => self.refract(a, b, last.components[0]),
            B::OuterProduct => b.iter().flat_map(|&factor| self.each_with(Multiply(Float), a, factor)).collect(),
            B::Transpose => (0..a.len()).map(|at| a[at % size * (a.len() / size) + at / size]).collect(),
            B::Determinant => vec![self.determinant(a, size)],
            B::Inverse => {
                let cofactors: Vec<_> = (0..a.len()).map(|at| self.cofactor(a, size, at % size, at / size)).collect();
                let determinant = self.determinant(a, size);
                self.each_with(Divide(Float), &cofactors, determinant)
            }
            B::PackSnorm | B::PackUnorm | B::PackHalf => {
                let ([low, high], sixteen) = ([a[0], a[1]].map(|v| self.pack(builtin, v)), self.0.constant(Uint, 16));
                let high = self.0.apply(ShiftLeft(Uint), &[high, sixteen]);
                vec![self.0.apply(Or(Uint), &[low, high])]
            }
            B::UnpackSnorm | B::UnpackUnorm | B::UnpackHalf => {
                let sixteen = self.0.constant(Uint, 16);
                let low = self.0.apply(ShiftLeft(Uint), &[a[0], sixteen]);
                [low, a[0]].map(|word| self.unpack_high(builtin, word)).into()
            }
            _ => return None,
        })
    }

    /// One component of any other operation. The scalars are those of the first and the last operand.
    fn lane(&mut self, operation: Operation, scalar: Scalar, last: Scalar, values: &[V]) -> Option<V> {
        use {super::builtin::Builtin as B, BinaryOp as Op, Operation::*};
        if let Some(primitive) = operation.primitive(scalar, values.len()) {
            return Some(self.0.apply(primitive, values));
        }
        let (x, y, z) = (values[0], values[1.min(values.len() - 1)], values[values.len() - 1]);
        Some(match operation {
            Unary(UnaryOp::Plus) => x,
            Binary(Op::Greater) | Builtin(B::GreaterThan) => self.0.apply(Less(scalar), &[y, x]),
            Binary(Op::GreaterEqual) | Builtin(B::GreaterThanEqual) => self.0.apply(LessEqual(scalar), &[y, x]),
            Binary(op @ (Op::ShiftLeft | Op::ShiftRight)) => {
                let count = self.convert(y, last, Uint);
                self.0.apply(if op == Op::ShiftLeft { ShiftLeft(scalar) } else { ShiftRight(scalar) }, &[x, count])
            }
            Builtin(B::Radians) => self.0.apply_with(Multiply(Float), x, (std::f64::consts::PI / 180.0) as f32),
            Builtin(B::Degrees) => self.0.apply_with(Multiply(Float), x, (180.0 / std::f64::consts::PI) as f32),
            Builtin(B::Sign) => {
                let zero = self.0.constant(scalar, 0);
                let sides = [[zero, x], [x, zero]].map(|pair| {
                    let is_there = self.0.apply(Less(scalar), &pair);
                    self.convert(is_there, Bool, scalar)
                });
                self.0.apply(Subtract(scalar), &sides)
            }
            Builtin(B::Fract) => {
                let whole = self.0.apply(Floor, &[x]);
                self.0.apply(Subtract(Float), &[x, whole])
            }
            Builtin(B::Mod) => {
                let quotient = self.0.apply(Divide(Float), &[x, y]);
                let whole = self.0.apply(Floor, &[quotient]);
                let multiple = self.0.apply(Multiply(Float), &[y, whole]);
                self.0.apply(Subtract(Float), &[x, multiple])
            }
            Builtin(B::Clamp) => self.clamp(scalar, x, [y, z]),
            Builtin(B::Mix) if last == Bool => self.0.apply(Select, &[z, y, x]),
            Builtin(B::Mix) => {
                let rest = self.subtract_from(1.0, z);
                self.dot(&[x, y], &[rest, z])
            }
            Builtin(B::Step) => {
                let (is_below, zero, one) = (self.0.apply(Less(Float), &[y, x]), self.0.float(0.0), self.0.float(1.0));
                self.0.apply(Select, &[is_below, zero, one])
            }
            Builtin(B::SmoothStep) => {
                let (spans, ends) =
                    (self.each_with(Subtract(Float), &[z, y], x), [0.0, 1.0].map(|end| self.0.float(end)));
                let fraction = self.0.apply(Divide(Float), &spans);
                let t = self.clamp(Float, fraction, ends);
                let twice = self.0.apply_with(Multiply(Float), t, 2.0);
                let falling = self.subtract_from(3.0, twice);
                self.all(Multiply(Float), &[t, t, falling])
            }
            // By bits, since WGSL may assume that floats are finite.
            Builtin(builtin @ (B::IsNan | B::IsInf)) => {
                let (bits, size) = (self.0.apply(Bitcast(Float, Uint), &[x]), self.0.constant(Uint, 0x7fff_ffff));
                let (size, infinity) = (self.0.apply(And(Uint), &[bits, size]), self.0.constant(Uint, 0x7f80_0000));
                self.0.apply(if builtin == B::IsNan { Less(Uint) } else { Equal(Uint) }, &[infinity, size])
            }
            _ => return None,
        })
    }

    fn construct(&mut self, operands: &[Operand<'_, V>], ty: &Type) -> Vec<V> {
        let given = operands.iter().flat_map(|operand| operand.components.iter().map(|&part| (part, operand.scalar())));
        if ty.is_aggregate() {
            return given.map(|(part, _)| part).collect();
        }
        let to = ty.scalar().unwrap_or(Float);
        let is_resizing = matches!((ty, operands[0].ty), (Type::Matrix { .. }, Type::Matrix { .. }));
        let wanted = if is_resizing { usize::MAX } else { ty.components() };
        let given: Vec<_> = given.take(wanted).map(|(part, from)| self.convert(part, from, to)).collect();
        match (ty, operands) {
            (&Type::Matrix { columns, rows }, [only]) if is_resizing || only.ty.is_scalar() => {
                let known = [only.ty.parts(), only.ty.part(0).parts()];
                let entry = |(column, row): (usize, usize)| match is_resizing {
                    true if column < known[0] && row < known[1] => given[column * known[1] + row],
                    false if column == row => given[0],
                    _ => self.0.float(if column == row { 1.0 } else { 0.0 }),
                };
                (0..columns * rows).map(|at| (at / rows, at % rows)).map(entry).collect()
            }
            _ => given.into_iter().cycle().take(ty.components()).collect(),
        }
    }

    fn convert(&mut self, value: V, from: Scalar, to: Scalar) -> V {
        if from == to { value } else { self.0.apply(Convert(from, to), &[value]) }
    }

    /// A vector is a row on the left, and a column on the right.
    fn product(&mut self, left: Operand<'_, V>, right: Operand<'_, V>) -> Vec<V> {
        let inner = left.ty.parts();
        let rows = left.components.len() / inner;
        let row = |row: usize| Vec::from_iter(left.components.iter().copied().skip(row).step_by(rows));
        let entries = right.components.chunks(inner).flat_map(|column| (0..rows).map(move |at| (row(at), column)));
        entries.map(|(row, column)| self.dot(&row, column)).collect()
    }

    fn determinant(&mut self, matrix: &[V], size: usize) -> V {
        if size == 1 {
            return matrix[0];
        }
        let cofactors: Vec<_> = (0..size).map(|row| self.cofactor(matrix, size, 0, row)).collect();
        self.dot(&matrix[..size], &cofactors)
    }

    fn cofactor(&mut self, matrix: &[V], size: usize, column: usize, row: usize) -> V {
        let others = (0..matrix.len()).filter(|at| at / size != column && at % size != row);
        let minor = self.determinant(&Vec::from_iter(others.map(|at| matrix[at])), size - 1);
        if (column + row).is_multiple_of(2) { minor } else { self.0.apply(Negate(Float), &[minor]) }
    }

    fn refract(&mut self, incident: &[V], normal: &[V], eta: V) -> Vec<V> {
        let cosine = self.dot(normal, incident);
        let squared = self.0.apply(Multiply(Float), &[cosine, cosine]);
        let sine_squared = self.subtract_from(1.0, squared);
        let bent = self.all(Multiply(Float), &[eta, eta, sine_squared]);
        let k = self.subtract_from(1.0, bent);
        let terms = [self.0.apply(Multiply(Float), &[eta, cosine]), self.0.apply(Sqrt, &[k])];
        let along = self.0.apply(Add(Float), &terms);
        let (kept, change) =
            (self.each_with(Multiply(Float), incident, eta), self.each_with(Multiply(Float), normal, along));
        let (is_reflected, zero) = (self.0.apply_with(Less(Float), k, 0.0), self.0.float(0.0));
        let refracted = self.pairwise(Subtract(Float), &kept, &change);
        refracted.into_iter().map(|part| self.0.apply(Select, &[is_reflected, zero, part])).collect()
    }

    /// The 16 bits that stand for a float.
    fn pack(&mut self, builtin: Builtin, value: V) -> V {
        let (least, scale) = match builtin {
            Builtin::PackHalf => return self.0.apply(ToHalf, &[value]),
            Builtin::PackSnorm => (-1.0, 32767.0),
            _ => (0.0, 65535.0),
        };
        let ends = [least, 1.0].map(|end| self.0.float(end));
        let clamped = self.clamp(Float, value, ends);
        let scaled = self.0.apply_with(Multiply(Float), clamped, scale);
        let steps = [RoundEven, Convert(Float, Int), Convert(Int, Uint)];
        let whole = steps.into_iter().fold(scaled, |value, step| self.0.apply(step, &[value]));
        let low_bits = self.0.constant(Uint, 0xffff);
        self.0.apply(And(Uint), &[whole, low_bits])
    }

    /// The float that the high 16 bits of `word` stand for.
    fn unpack_high(&mut self, builtin: Builtin, word: V) -> V {
        let (scalar, scale) = if builtin == Builtin::UnpackSnorm { (Int, 32767.0) } else { (Uint, 65535.0) };
        let (word, sixteen) = (self.convert(word, Uint, scalar), self.0.constant(Uint, 16));
        let bits = self.0.apply(ShiftRight(scalar), &[word, sixteen]);
        if builtin == Builtin::UnpackHalf {
            return self.0.apply(FromHalf, &[bits]);
        }
        let number = self.convert(bits, scalar, Float);
        let fraction = self.0.apply_with(Divide(Float), number, scale);
        self.0.apply_with(Max(Float), fraction, -1.0)
    }

    fn clamp(&mut self, scalar: Scalar, value: V, [low, high]: [V; 2]) -> V {
        let raised = self.0.apply(Max(scalar), &[value, low]);
        self.0.apply(Min(scalar), &[raised, high])
    }

    fn subtract_from(&mut self, number: f32, value: V) -> V {
        let number = self.0.float(number);
        self.0.apply(Subtract(Float), &[number, value])
    }

    fn length(&mut self, vector: &[V]) -> V {
        if let [only] = vector {
            return self.0.apply(Abs(Float), &[*only]);
        }
        let squared = self.dot(vector, vector);
        self.0.apply(Sqrt, &[squared])
    }

    fn dot(&mut self, a: &[V], b: &[V]) -> V {
        let products = self.pairwise(Multiply(Float), a, b);
        self.all(Add(Float), &products)
    }

    fn pairwise(&mut self, primitive: Primitive, a: &[V], b: &[V]) -> Vec<V> {
        a.iter().zip(b).map(|(&a, &b)| self.0.apply(primitive, &[a, b])).collect()
    }

    fn each_with(&mut self, primitive: Primitive, values: &[V], other: V) -> Vec<V> {
        values.iter().map(|&value| self.0.apply(primitive, &[value, other])).collect()
    }

    /// Joins the values from the left.
    fn all(&mut self, primitive: Primitive, values: &[V]) -> V {
        values[1..].iter().fold(values[0], |joined, &value| self.0.apply(primitive, &[joined, value]))
    }
}

impl Operation {
    /// The one primitive that it applies to each component of its `arity` operands, which are made of `scalar`.
    pub fn primitive(self, scalar: Scalar, arity: usize) -> Option<Primitive> {
        use {BinaryOp as Op, Builtin as B};
        Some(match self {
            Self::Unary(UnaryOp::Negate) => Negate(scalar),
            Self::Unary(UnaryOp::Not | UnaryOp::Complement) | Self::Builtin(B::Not) => Not(scalar),
            Self::Binary(Op::Add) => Add(scalar),
            Self::Binary(Op::Subtract) => Subtract(scalar),
            Self::Binary(Op::Multiply) | Self::Builtin(B::MatrixCompMult) => Multiply(scalar),
            Self::Binary(Op::Divide) => Divide(scalar),
            Self::Binary(Op::Remainder) => Remainder(scalar),
            Self::Binary(Op::BitAnd) => And(scalar),
            Self::Binary(Op::BitOr) => Or(scalar),
            Self::Binary(Op::BitXor) => Xor(scalar),
            Self::Binary(Op::Less) | Self::Builtin(B::LessThan) => Less(scalar),
            Self::Binary(Op::LessEqual) | Self::Builtin(B::LessThanEqual) => LessEqual(scalar),
            Self::Binary(Op::Xor) | Self::Builtin(B::NotEqual) => NotEqual(scalar),
            Self::Builtin(builtin) => match builtin {
                B::Equal => Equal(scalar),
                B::Abs => Abs(scalar),
                B::Min => Min(scalar),
                B::Max => Max(scalar),
                B::FloatBitsToInt => Bitcast(Float, Int),
                B::FloatBitsToUint => Bitcast(Float, Uint),
                B::IntBitsToFloat | B::UintBitsToFloat => Bitcast(scalar, Float),
                B::Floor => Floor,
                B::Ceil => Ceil,
                B::Trunc => Trunc,
                B::Round | B::RoundEven => RoundEven,
                B::Sqrt => Sqrt,
                B::InverseSqrt => InverseSqrt,
                B::Exp => Exp,
                B::Exp2 => Exp2,
                B::Log => Log,
                B::Log2 => Log2,
                B::Pow => Pow,
                B::Sin => Sin,
                B::Cos => Cos,
                B::Tan => Tan,
                B::Asin => Asin,
                B::Acos => Acos,
                B::Atan if arity == 2 => Atan2,
                B::Atan => Atan,
                B::Sinh => Sinh,
                B::Cosh => Cosh,
                B::Tanh => Tanh,
                B::Asinh => Asinh,
                B::Acosh => Acosh,
                B::Atanh => Atanh,
                _ => return None,
            },
            _ => return None,
        })
    }
}
