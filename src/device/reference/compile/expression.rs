//! Expressions, each of which gives a register for every component.

use super::Compiler;
use crate::device::reference::code::{Op, Register};
use crate::layout::{Format, Layout};
use crate::tree::Primitive::{self, Abs, Add, And, Divide, Less, Multiply, Or, Select, Subtract};
use crate::tree::Scalar::{Bool, Float, Int, Uint};
use crate::tree::{Builtin, Expr, ExprId, ExprKind, Lookup, Operand, Operation, Scalars, expand};

impl Compiler<'_, '_> {
    /// The registers may be a variable's own, so they must be used before the next store.
    pub(super) fn value(&mut self, id: ExprId) -> Vec<Register> {
        let Expr { kind, operands, value, .. } = &self.module[id];
        if let Some(bits) = value {
            return self.numbers(bits);
        }
        match *kind {
            ExprKind::Variable(_) | ExprKind::Field(_) | ExprKind::Swizzle(_) | ExprKind::Index => {
                let place = self.place(id);
                self.tell(|probe, here| {
                    if let Some(access) = place.access(&place.components()) {
                        probe.reading(here, id, access);
                    }
                });
                self.load(&place)
            }
            ExprKind::Apply(operation) => self.apply(id, operation),
            ExprKind::Call(function) => self.call(id, function),
            ExprKind::And | ExprKind::Or => {
                let sides = [0, 1].map(|side| self.value(operands[side])[0]);
                vec![self.builder.apply(if *kind == ExprKind::And { And(Bool) } else { Or(Bool) }, &sides)]
            }
            ExprKind::Ternary => {
                let [condition, then, otherwise] = [0, 1, 2].map(|at| self.value(operands[at]));
                then.into_iter()
                    .zip(otherwise)
                    .map(|(a, b)| self.builder.apply(Select, &[condition[0], a, b]))
                    .collect()
            }
            ExprKind::Assign(op) => {
                let values =
                    if let Some(op) = op { self.apply(id, Operation::Binary(op)) } else { self.value(operands[1]) };
                let place = self.place(operands[0]);
                let values = self.store(&place, values);
                self.tell(|probe, here| {
                    if let Some(access) = place.access(&place.components()) {
                        probe.assigned(here, id, access, &values);
                    }
                });
                values
            }
            ExprKind::Literal | ExprKind::Sequence | ExprKind::Postfix(_) => unreachable!("the code is normalized"),
        }
    }

    fn apply(&mut self, id: ExprId, operation: Operation) -> Vec<Register> {
        let (module, Expr { operands, ty, .. }) = (self.module, &self.module[id]);
        let values: Vec<_> = operands.iter().map(|&operand| self.value(operand)).collect();
        if self.is_too_large() {
            return self.zeros(ty);
        }
        self.tell(|probe, here| probe.applying(here, id, operation, &values));
        match operation {
            Operation::Builtin(Builtin::Lookup(lookup)) => self.lookup(lookup, &values),
            Operation::Builtin(Builtin::TextureSize) => {
                let (_, layout) = self.texture(values[0][0]);
                self.numbers(&[layout.width() as u32, layout.height() as u32])
            }
            Operation::Builtin(builtin) if builtin.is_derivative() => {
                values[0].iter().map(|&value| self.derivative(builtin, value)).collect()
            }
            _ => {
                let operands = operands
                    .iter()
                    .zip(&values)
                    .map(|(&operand, components)| Operand { ty: &module[operand].ty, components });
                expand(&mut self.builder, operation, &Vec::from_iter(operands), ty).expect("a kernel has no extensions")
            }
        }
    }

    /// One for the whole quad, as in Chromium.
    fn derivative(&mut self, builtin: Builtin, value: Register) -> Register {
        let builder = &mut self.builder;
        let [origin, across, up, _] = builder.corners(value);
        let slopes = [across, up].map(|neighbour| builder.apply(Subtract(Float), &[neighbour, origin]));
        match builtin {
            Builtin::DFdx => slopes[0],
            Builtin::DFdy => slopes[1],
            _ => {
                let sizes = slopes.map(|slope| builder.apply(Abs(Float), &[slope]));
                builder.apply(Add(Float), &sizes)
            }
        }
    }

    fn with_number(&mut self, primitive: Primitive, value: Register, number: usize) -> Register {
        let number = self.builder.number(number as u32);
        self.builder.apply(primitive, &[value, number])
    }

    /// Textures have one level, and are sampled with `NEAREST` and `CLAMP_TO_EDGE`. So only `texelFetch` heeds a level.
    fn lookup(&mut self, lookup: Lookup, arguments: &[Vec<Register>]) -> Vec<Register> {
        let (input, layout) = self.texture(arguments[0][0]);
        let (sides, coordinates) = ([layout.width(), layout.height()], &arguments[1]);
        let mut is_inside = self.builder.number(1);
        let [column, row] = [0, 1].map(|axis| {
            let offset = lookup.offset().and_then(|at| self.builder.bits(arguments[at][axis])).unwrap_or(0);
            let (mut coordinate, side) = (coordinates[axis], sides[axis]);
            if lookup.is_fetch {
                let texel = self.with_number(Add(Int), coordinate, offset as usize);
                let tests =
                    [self.with_number(Less(Uint), texel, side), self.with_number(Less(Uint), arguments[2][0], 1)];
                is_inside = tests.into_iter().fold(is_inside, |all, test| self.builder.apply(And(Bool), &[all, test]));
                return texel;
            }
            if lookup.is_projective {
                coordinate = self.builder.apply(Divide(Float), &[coordinate, coordinates[coordinates.len() - 1]]);
            }
            if offset != 0 {
                coordinate = self.builder.apply_with(Add(Float), coordinate, offset.cast_signed() as f32 / side as f32);
            }
            self.builder.nearest(side as u32, coordinate)
        });
        let row_start = self.with_number(Multiply(Int), row, sides[0]);
        let (texel, zero) = (self.builder.apply(Add(Int), &[row_start, column]), self.builder.number(0));
        let has_alpha = Format::of(layout, &self.stage.settings).channels() == 4;
        let channel = |channel| {
            if channel == 3 && !has_alpha {
                return self.builder.float(1.0);
            }
            let value = self.builder.compute(Op::Texel { input, channel }, &[texel]);
            self.builder.apply(Select, &[is_inside, value, zero])
        };
        (0..4).map(channel).collect()
    }
}

impl<'a> Compiler<'a, '_> {
    /// The input that a sampler stands for. Only an input can be one, and each function that takes one is inlined.
    fn texture(&self, sampler: Register) -> (u32, &'a Layout) {
        let input = self.builder.bits(sampler).expect("a sampler is a constant");
        (input, &self.stage.step.assembly.inputs[input as usize])
    }
}
