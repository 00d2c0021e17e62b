//! Variables and their parts. An index that is out of range takes the nearest element, as in a browser.

use super::{Compiler, Home};
use crate::device::reference::builder::Content;
use crate::device::reference::code::{Op, Register, Step, Table};
use crate::device::reference::probe::Access;
use crate::tree::{ExprId, ExprKind, Primitive, Scalar, Scalars, Type, VariableId};

pub struct Place {
    home: Home,
    variable: Option<VariableId>,
    /// Its components are `count` from `first` on, or else these `lanes` from there.
    first: usize,
    count: usize,
    lanes: Option<Vec<usize>>,
    /// What indices add to each at run time, and the most that this can be.
    offset: Option<(Register, usize)>,
}

impl Place {
    pub fn components(&self) -> Vec<usize> {
        let lanes = self.lanes.clone().unwrap_or_else(|| (0..self.count).collect());
        lanes.into_iter().map(|lane| self.first + lane).collect()
    }

    pub fn access<'a>(&self, components: &'a [usize]) -> Option<Access<'a>> {
        Some(Access { variable: self.variable?, components: self.offset.is_none().then_some(components) })
    }
}

impl Compiler<'_, '_> {
    fn place_of(home: Home, variable: Option<VariableId>, ty: &Type) -> Place {
        Place { home, variable, first: 0, count: ty.components(), lanes: None, offset: None }
    }

    pub(super) fn whole(&mut self, variable: VariableId) -> Vec<Register> {
        self.load(&Self::place_of(self.homes[&variable].clone(), None, &self.module[variable].ty))
    }

    pub(super) fn place(&mut self, id: ExprId) -> Place {
        let (module, expr) = (self.module, &self.module[id]);
        if let ExprKind::Variable(variable) = expr.kind {
            return Self::place_of(self.homes[&variable].clone(), Some(variable), &expr.ty);
        }
        if !expr.is_part() || expr.value.is_some() {
            return Self::place_of(Home::Values(self.value(id).into()), None, &expr.ty);
        }
        let mut place = Place { count: expr.ty.components(), ..self.place(expr.operands[0]) };
        match (&expr.kind, &module[expr.operands[0]].ty) {
            (&ExprKind::Field(field), Type::Struct(owner)) => place.first += owner.offset_of(field),
            (ExprKind::Swizzle(lanes), _) => place.lanes = Some(lanes.clone()),
            (_, whole) => {
                let index = self.value(expr.operands[1])[0];
                self.tell(|probe, here| probe.indexing(here, id, index));
                self.index(&mut place, index, whole.parts().checked_sub(1));
            }
        }
        place
    }

    /// A buffer has no `last` element.
    fn index(&mut self, place: &mut Place, index: Register, last: Option<usize>) {
        let builder = &mut self.builder;
        let bounds =
            last.into_iter().flat_map(|last| [(Primitive::Max(Scalar::Int), 0), (Primitive::Min(Scalar::Int), last)]);
        let offset =
            bounds.chain([(Primitive::Multiply(Scalar::Int), place.count)]).fold(index, |value, (step, number)| {
                let number = builder.number(number as u32);
                builder.apply(step, &[value, number])
            });
        if let Some(known) = builder.bits(offset).filter(|_| last.is_some()) {
            return place.first += known as usize;
        }
        let (before, most) = place.offset.unwrap_or_else(|| (builder.number(0), 0));
        let offset = builder.apply(Primitive::Add(Scalar::Int), &[before, offset]);
        place.offset = Some((builder.snapshot(offset), most + last.unwrap_or(0) * place.count));
    }

    pub(super) fn load(&mut self, place: &Place) -> Vec<Register> {
        let components = place.components().into_iter();
        let whole = match (&place.home, place.offset) {
            (Home::Values(values), None) => return components.map(|at| values[at]).collect(),
            (Home::Cells(cells), None) => return components.map(|at| cells.table.first + at as u32).collect(),
            (&Home::Buffer(input), offset) => {
                let load = |at: usize| {
                    let mut index = self.builder.number(at as u32);
                    offset.inspect(|&(offset, _)| {
                        index = self.builder.apply(Primitive::Add(Scalar::Int), &[offset, index])
                    });
                    self.builder.compute(Op::Float { input: input as u32 }, &[index])
                };
                return components.map(load).collect();
            }
            (Home::Cells(cells), _) => cells.table,
            (Home::Values(values), _) => self.in_a_row(values),
        };
        let gather = |at| {
            let (table, offset) = reach(whole, at, place);
            self.builder.written_by(|to| Step::Gather { to, table, offset })
        };
        components.map(gather).collect()
    }

    /// The same values in registers that follow each other.
    fn in_a_row(&mut self, values: &[Register]) -> Table {
        let table = Table { first: values[0], length: values.len() as u32 };
        if table.registers().eq(values.iter().copied()) {
            return table;
        }
        match values.iter().map(|&value| self.builder.bits(value)).collect::<Option<Vec<_>>>() {
            Some(constants) => self.builder.reserve(constants.into_iter().map(Content::Constant)),
            None => self.builder.local(values).table,
        }
    }

    pub(super) fn store(&mut self, place: &Place, mut values: Vec<Register>) -> Vec<Register> {
        let Home::Cells(cells) = place.home else { return values };
        // As in `v = v.yx`, one store must not change what the next one reads.
        for value in values.iter_mut().filter(|value| cells.table.registers().contains(value)) {
            *value = self.builder.copy(*value);
        }
        for (at, &from) in place.components().into_iter().zip(&values) {
            if place.offset.is_some() {
                let (table, offset) = reach(cells.table, at, place);
                self.builder.push(Step::Scatter { from, table, offset });
            } else {
                self.builder.store(cells, at, from);
            }
        }
        values
    }
}

/// The registers of `whole` that the component `at` of an indexed place may be in, and its offset among them.
fn reach(whole: Table, at: usize, place: &Place) -> (Table, Register) {
    let (offset, most) = place.offset.unwrap_or_default();
    (Table { first: whole.first + at as u32, length: most as u32 + 1 }, offset)
}
