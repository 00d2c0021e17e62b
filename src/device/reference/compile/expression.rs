//! Expressions, each of which gives a register for every component.

use super::Compiler;
use crate::device::reference::code::Register;
use crate::tree::Primitive::{Abs, Add, And, Or, Select, Subtract};
use crate::tree::Scalar::{Bool, Float};
use crate::tree::{Builtin, Expr, ExprId, ExprKind, Operand, Operation, Scalars, Type, expand};

impl Compiler<'_, '_> {
    /// The registers may be a variable's own, so they must be used before the next store.
    pub(super) fn value(&mut self, id: ExprId) -> Vec<Register> {
        let Expr { kind, operands, value, .. } = &self.module[id];
        if let Some(bits) = value {
            let values = self.numbers(bits);
            return self.arrived(id, values);
        }
        match *kind {
            ExprKind::Variable(_) | ExprKind::Field(_) | ExprKind::Swizzle(_) | ExprKind::Index => {
                let place = self.place(id);
                self.tell(|probe, here| {
                    if let Some(access) = place.access(&place.components()) {
                        probe.reading(here, id, access);
                    }
                });
                let values = self.load(&place);
                if self.is_from_outside(id) { self.arrived(id, values) } else { values }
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
                let (module, target) = (self.module, &self.module[operands[0]]);
                let from =
                    module[operands[1]].precision.filter(|_| op.is_none_or(|op| !op.is_shift())).or(target.precision);
                let declared = module.root(operands[0]).map_or(0..0, |root| module[root].tokens.clone());
                let values =
                    self.narrowed(&module[id].tokens, (&target.ty, target.precision, &declared), (values, from));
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
        if let (Operation::Construct, Type::Struct(definition)) = (operation, ty) {
            let fields = definition.fields.iter().zip(operands).zip(values).flat_map(|((field, &operand), values)| {
                let given = &module[operand];
                self.narrowed(&given.tokens, (&field.ty, field.precision, &(0..0)), (values, given.precision))
            });
            return fields.collect();
        }
        match operation {
            Operation::Builtin(Builtin::Lookup(lookup)) => {
                let colour = self.lookup(lookup, &values);
                self.arrived(id, colour)
            }
            Operation::Builtin(Builtin::TextureSize) => self.texture_size(&values),
            Operation::Builtin(builtin) if builtin.is_derivative() => {
                let slopes = values[0].iter().map(|&value| self.derivative(builtin, value)).collect();
                self.arrived(id, slopes)
            }
            _ => {
                let operands = operands
                    .iter()
                    .zip(&values)
                    .map(|(&operand, components)| Operand { ty: &module[operand].ty, components });
                let operands = Vec::from_iter(operands);
                self.operation(id, &values, |emulator| {
                    expand(emulator, operation, &operands, ty)
                        .expect("what has no meaning here is refused before a run")
                })
            }
        }
    }

    /// One for the whole quad, as in Chromium.
    pub(super) fn derivative(&mut self, builtin: Builtin, value: Register) -> Register {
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
}
