//! Numbers and primitives.
//!
//! WGSL evaluates what is constant while it compiles, and refuses an infinity, NaN or undefined operation that it meets
//! there. So constants are folded here, and any that it would refuse is hidden in a variable.

use naga::{BinaryOperator as Binary, Expression, Literal, MathFunction as Math, UnaryOperator as Unary};

use super::function::{Builder, Value};
use crate::tree::{Primitive, Scalar, Scalars, Type};

#[derive(Clone, Copy)]
pub enum Component {
    Known(Scalar, u32),
    Computed(Value),
}

pub fn scalar_type(scalar: Scalar) -> naga::Scalar {
    match scalar {
        Scalar::Float => naga::Scalar::F32,
        Scalar::Int => naga::Scalar::I32,
        Scalar::Uint => naga::Scalar::U32,
        Scalar::Bool => naga::Scalar::BOOL,
    }
}

pub fn literal(scalar: Scalar, bits: u32) -> Option<Literal> {
    match scalar {
        // The shortest decimal form of the largest float lies just above it, and browsers refuse that too.
        Scalar::Float => Some(f32::from_bits(bits)).filter(|value| value.abs() < f32::MAX).map(Literal::F32),
        Scalar::Int => Some(Literal::I32(bits.cast_signed())),
        Scalar::Uint => Some(Literal::U32(bits)),
        Scalar::Bool => Some(Literal::Bool(bits != 0)),
    }
}

pub fn divides_integers(primitive: Primitive) -> bool {
    matches!(primitive, Primitive::Divide(scalar) | Primitive::Remainder(scalar) if scalar != Scalar::Float)
}

impl Scalars for Builder<'_, '_> {
    type Value = Component;

    fn constant(&mut self, scalar: Scalar, bits: u32) -> Component {
        Component::Known(scalar, bits)
    }

    fn apply(&mut self, primitive: Primitive, operands: &[Component]) -> Component {
        let known = |at: usize| match operands.get(at).unwrap_or(&operands[0]) {
            &Component::Known(scalar, bits) => Some((scalar, bits)),
            Component::Computed(_) => None,
        };
        if let [Some((_, a)), Some((second, b)), Some((_, c))] = [0, 1, 2].map(known) {
            return Component::Known(primitive.result(second), primitive.evaluate(a, b, c));
        }
        let mut values: Vec<_> = operands.iter().map(|&operand| self.value_of(operand)).collect();
        if let Some((scalar, bits)) = known(1) {
            let is_shift = matches!(primitive, Primitive::ShiftLeft(_) | Primitive::ShiftRight(_));
            if (is_shift && bits > 31) || (divides_integers(primitive) && bits == 0) {
                values[1] = self.hidden(values[1], &Type::Vector(scalar, 1));
            }
        }
        Component::Computed(self.primitive(primitive, &values))
    }
}

impl Builder<'_, '_> {
    pub fn value_of(&mut self, component: Component) -> Value {
        match component {
            Component::Known(scalar, bits) => self.number(scalar, bits),
            Component::Computed(value) => value,
        }
    }

    pub fn number(&mut self, scalar: Scalar, bits: u32) -> Value {
        if let Some(literal) = literal(scalar, bits) {
            return self.emit(Expression::Literal(literal), &[]);
        }
        let bits = self.number(Scalar::Uint, bits);
        let bits = self.hidden(bits, &Type::UINT);
        self.primitive(Primitive::Bitcast(Scalar::Uint, Scalar::Float), &[bits])
    }

    pub fn math(&mut self, fun: Math, values: &[Value]) -> Value {
        self.emit(
            Expression::Math { fun, arg: values[0], arg1: values.get(1).copied(), arg2: None, arg3: None },
            values,
        )
    }

    /// Most also take vectors of one size.
    pub fn primitive(&mut self, primitive: Primitive, values: &[Value]) -> Value {
        use Primitive as P;
        let unary = |op| Expression::Unary { op, expr: values[0] };
        let binary = |op| Expression::Binary { op, left: values[0], right: values[1] };
        let expression = match primitive {
            P::Add(_) => binary(Binary::Add),
            P::Subtract(_) => binary(Binary::Subtract),
            P::Multiply(_) => binary(Binary::Multiply),
            P::Divide(_) => binary(Binary::Divide),
            P::Remainder(_) => binary(Binary::Modulo),
            P::Less(_) => binary(Binary::Less),
            P::LessEqual(_) => binary(Binary::LessEqual),
            P::Equal(_) => binary(Binary::Equal),
            P::NotEqual(_) => binary(Binary::NotEqual),
            P::And(_) => binary(Binary::And),
            P::Or(_) => binary(Binary::InclusiveOr),
            P::Xor(_) => binary(Binary::ExclusiveOr),
            P::ShiftLeft(_) => binary(Binary::ShiftLeft),
            P::ShiftRight(_) => binary(Binary::ShiftRight),
            P::Not(Scalar::Bool) => unary(Unary::LogicalNot),
            P::Not(_) => unary(Unary::BitwiseNot),
            // WGSL has no `-` for unsigned numbers.
            P::Negate(Scalar::Uint) => {
                let zero = self.primitive(P::Xor(Scalar::Uint), &[values[0]; 2]);
                return self.primitive(P::Subtract(Scalar::Uint), &[zero, values[0]]);
            }
            P::Negate(_) => unary(Unary::Negate),
            P::Select => Expression::Select { condition: values[0], accept: values[1], reject: values[2] },
            P::Convert(_, to) => Expression::As { expr: values[0], target: scalar_type(to) },
            P::Bitcast(_, to) => {
                Expression::Bitcast { expr: values[0], ty: self.declarations.ty(&Type::Vector(to, 1)) }
            }
            P::ToHalf => {
                let zero = self.number(Scalar::Float, 0);
                let pair = self.composed(&Type::Vector(Scalar::Float, 2), vec![values[0], zero]);
                return self.math(Math::Pack2x16float, &[pair]);
            }
            P::FromHalf => {
                let pair = self.math(Math::Unpack2x16float, values);
                return self.part(pair, 0);
            }
            P::Abs(_) => return self.math(Math::Abs, values),
            P::Min(_) => return self.math(Math::Min, values),
            P::Max(_) => return self.math(Math::Max, values),
            P::Floor => return self.math(Math::Floor, values),
            P::Ceil => return self.math(Math::Ceil, values),
            P::Trunc => return self.math(Math::Trunc, values),
            P::RoundEven => return self.math(Math::Round, values),
            P::Sqrt => return self.math(Math::Sqrt, values),
            P::InverseSqrt => return self.math(Math::InverseSqrt, values),
            P::Exp => return self.math(Math::Exp, values),
            P::Exp2 => return self.math(Math::Exp2, values),
            P::Log => return self.math(Math::Log, values),
            P::Log2 => return self.math(Math::Log2, values),
            P::Pow => return self.math(Math::Pow, values),
            P::Sin => return self.math(Math::Sin, values),
            P::Cos => return self.math(Math::Cos, values),
            P::Tan => return self.math(Math::Tan, values),
            P::Asin => return self.math(Math::Asin, values),
            P::Acos => return self.math(Math::Acos, values),
            P::Atan => return self.math(Math::Atan, values),
            P::Atan2 => return self.math(Math::Atan2, values),
            P::Sinh => return self.math(Math::Sinh, values),
            P::Cosh => return self.math(Math::Cosh, values),
            P::Tanh => return self.math(Math::Tanh, values),
            P::Asinh => return self.math(Math::Asinh, values),
            P::Acosh => return self.math(Math::Acosh, values),
            P::Atanh => return self.math(Math::Atanh, values),
        };
        self.emit(expression, values)
    }
}
