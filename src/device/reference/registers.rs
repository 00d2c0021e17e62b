//! The registers of one thread. A value that is the same in every lane is kept, and computed, only once.

use super::code::{Op, Register, Table};
use super::lanes;
use crate::device::Image;
use crate::tree::Primitive::{self, Divide, Remainder};
use crate::tree::Scalar::Int;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Uniform,
    /// Uniform, and written out in the lanes too.
    Spread,
    Varying,
}

struct Slot {
    form: Form,
    uniform: u32,
    /// Empty until it is first needed.
    lanes: Box<[u32]>,
}

pub struct Registers {
    slots: Vec<Slot>,
    /// The lanes of the largest tile.
    capacity: usize,
    /// The lanes of the present tile, and of each of its rows.
    pub count: usize,
    pub columns: usize,
}

impl Registers {
    pub fn new(initial: &[u32], capacity: usize) -> Self {
        let slots = initial.iter().map(|&uniform| Slot { form: Form::Uniform, uniform, lanes: Box::default() });
        Self { slots: slots.collect(), capacity, count: capacity, columns: capacity }
    }

    pub fn uniform(&self, register: Register) -> Option<u32> {
        let slot = &self.slots[register as usize];
        (slot.form != Form::Varying).then_some(slot.uniform)
    }

    pub fn lane(&self, register: Register, lane: usize) -> u32 {
        self.uniform(register).unwrap_or_else(|| self.slots[register as usize].lanes[lane])
    }

    pub fn set_uniform(&mut self, register: Register, value: u32) {
        if self.uniform(register) != Some(value) {
            let slot = &mut self.slots[register as usize];
            (slot.form, slot.uniform) = (Form::Uniform, value);
        }
    }

    #[inline(always)]
    pub fn lanes(&mut self, register: Register) -> &[u32] {
        if self.slots[register as usize].form == Form::Uniform {
            self.write_out(register);
        }
        self.spread(register)
    }

    fn write_out(&mut self, register: Register) {
        let mut lanes = self.take(register);
        lanes::fill(&mut lanes, self.slots[register as usize].uniform);
        (self.slots[register as usize].lanes, self.slots[register as usize].form) = (lanes, Form::Spread);
    }

    /// The lanes of a register that has them.
    #[inline(always)]
    pub fn spread(&self, register: Register) -> &[u32] {
        &self.slots[register as usize].lanes[..self.count]
    }

    #[inline(always)]
    fn take(&mut self, register: Register) -> Box<[u32]> {
        let lanes = std::mem::take(&mut self.slots[register as usize].lanes);
        if lanes.is_empty() { vec![0; self.capacity].into() } else { lanes }
    }

    /// Lets `write` set the lanes of a register, while it reads the others.
    #[inline(always)]
    pub fn write(&mut self, register: Register, write: impl FnOnce(&Self, &mut [u32])) {
        let mut lanes = self.take(register);
        write(self, &mut lanes[..self.count]);
        let slot = &mut self.slots[register as usize];
        (slot.lanes, slot.form) = (lanes, Form::Varying);
    }

    #[inline]
    pub fn compute(&mut self, op: Op, to: Register, [a, b, c]: [Register; 3], inputs: &[&Image]) {
        match (op, self.uniform(a)) {
            (Op::Primitive(primitive), _) => self.apply(primitive, to, [a, b, c]),
            (Op::Round(rounding), Some(a)) => self.set_uniform(to, rounding.evaluate(a)),
            (Op::Round(rounding), None) => self.write(to, |this, to| lanes::round(rounding, to, this.spread(a))),
            (Op::Nearest(size), Some(a)) => self.set_uniform(to, lanes::nearest_texel(size, a)),
            (Op::Nearest(size), None) => self.write(to, |this, to| lanes::nearest_texels(size, to, this.spread(a))),
            (Op::Texel { input, channel }, _) => {
                let (image, channel) = (inputs[input as usize], channel as usize);
                let floats = image.floats.get(channel..).filter(|_| channel < image.channels);
                self.read(to, floats.unwrap_or_default(), image.channels, a)
            }
            (Op::Float { input }, _) => self.read(to, &inputs[input as usize].floats, 1, a),
            (Op::Corner(_), Some(a)) => self.set_uniform(to, a),
            (Op::Corner(corner), None) => self.write(to, |this, to| {
                for (row, to) in to.chunks_mut(this.columns).enumerate() {
                    let from = &this.spread(a)[((row & !1) + corner as usize / 2) * this.columns..];
                    to.iter_mut().enumerate().for_each(|(column, to)| *to = from[(column & !1) + corner as usize % 2]);
                }
            }),
        }
    }

    #[inline(always)]
    fn apply(&mut self, primitive: Primitive, to: Register, [a, b, c]: [Register; 3]) {
        match (primitive, self.uniform(a), self.uniform(b), self.uniform(c)) {
            (_, Some(a), Some(b), Some(c)) => self.set_uniform(to, primitive.evaluate(a, b, c)),
            (Divide(Int) | Remainder(Int), None, Some(divisor @ 1..0x8000_0000), _) => {
                self.write(to, |this, to| lanes::divide(to, this.spread(a), divisor, primitive == Remainder(Int)))
            }
            _ => {
                self.lanes(a);
                self.lanes(b);
                self.lanes(c);
                self.write(to, |this, to| lanes::apply(primitive, to, this.spread(a), this.spread(b), this.spread(c)))
            }
        }
    }

    #[inline(always)]
    fn read(&mut self, to: Register, floats: &[f32], stride: usize, index: Register) {
        let floats = bytemuck::cast_slice(floats);
        match self.uniform(index) {
            Some(index) => self.set_uniform(to, lanes::read(floats, stride, index)),
            None => self.write(to, |this, to| lanes::gather(floats, stride, to, this.spread(index))),
        }
    }

    /// Copies every lane. If nothing will read `from` again, the two may trade places instead.
    pub fn copy(&mut self, to: Register, from: Register, may_swap: bool) {
        match self.uniform(from) {
            Some(value) => self.set_uniform(to, value),
            None if may_swap => self.slots.swap(to as usize, from as usize),
            None => self.write(to, |this, to| to.copy_from_slice(this.spread(from))),
        }
    }

    pub fn blend(&mut self, mask: &[u32], to: Register, from: Register) {
        if to != from && (self.uniform(to).is_none() || self.uniform(to) != self.uniform(from)) {
            self.lanes(to);
            self.lanes(from);
            self.write(to, |this, to| lanes::blend(mask, to, this.spread(from)));
        }
    }

    /// Offsets must lie within the table, in inactive lanes too.
    pub fn gather(&mut self, to: Register, table: Table, offset: Register) {
        match self.uniform(offset) {
            Some(offset) => self.copy(to, table.first + offset, false),
            None => self.write(to, |this, to| {
                for (lane, (to, &offset)) in to.iter_mut().zip(this.spread(offset)).enumerate() {
                    *to = this.lane(table.first + offset, lane);
                }
            }),
        }
    }

    pub fn scatter(&mut self, mask: &[u32], from: Register, table: Table, offset: Register) {
        if let Some(offset) = self.uniform(offset) {
            return self.blend(mask, table.first + offset, from);
        }
        for lane in (0..self.count).filter(|&lane| mask[lane] != 0) {
            let (to, value) = (table.first + self.lane(offset, lane), self.lane(from, lane));
            self.lanes(to);
            self.write(to, |_, lanes| lanes[lane] = value);
        }
    }
}
