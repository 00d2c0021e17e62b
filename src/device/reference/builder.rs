//! Writes register code. It folds constants, computes nothing twice, and moves what it can out of loops.

use rustc_hash::FxHashMap;

use super::code::{ALL_CONSTRUCTS, Op, Register, Step, Table};
use crate::tree::{Primitive, Scalar, Scalars};

/// What is known of a register's value.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Constant(u32),
    /// It is written once, in the block at this depth.
    Fixed(usize),
    Changing,
}

/// Registers that stores may change.
#[derive(Clone, Copy)]
pub struct Cells {
    pub table: Table,
    /// How many constructs were open where they were declared. `None` for a global.
    depth: Option<usize>,
}

#[derive(Default)]
struct OpenBlock {
    steps: Vec<Step>,
    computed: FxHashMap<(Op, [Register; 3]), Register>,
    is_loop: bool,
}

#[derive(Default)]
pub struct Builder {
    pub contents: Vec<Content>,
    /// Those that outlive the routine that writes them.
    pub lasting: Vec<Table>,
    pub routines: Vec<Vec<Step>>,
    /// Of the present routine, outermost first. Each but the first is in a construct.
    blocks: Vec<OpenBlock>,
    constants: FxHashMap<u32, Register>,
    /// How the registers that are written once were computed, if their operands are too.
    origins: FxHashMap<Register, (Op, [Register; 3])>,
    steps: usize,
}

impl Builder {
    /// The number of steps and registers so far.
    pub fn size(&self) -> usize {
        self.steps + self.contents.len()
    }

    /// How many constructs of the present routine are open.
    pub fn depth(&self) -> usize {
        self.blocks.len() - 1
    }

    pub fn reserve(&mut self, contents: impl IntoIterator<Item = Content>) -> Table {
        let first = self.contents.len();
        self.contents.extend(contents);
        Table { first: first as Register, length: (self.contents.len() - first) as u32 }
    }

    /// Registers that keep their value from one routine to another.
    pub fn reserve_lasting(&mut self, length: usize, content: Content) -> Table {
        let table = self.reserve(vec![content; length]);
        self.lasting.push(table);
        table
    }

    fn fresh(&mut self, depth: usize) -> Register {
        self.reserve([Content::Fixed(depth)]).first
    }

    pub fn number(&mut self, bits: u32) -> Register {
        let register =
            self.constants.get(&bits).copied().unwrap_or_else(|| self.reserve([Content::Constant(bits)]).first);
        *self.constants.entry(bits).or_insert(register)
    }

    pub fn bits(&self, register: Register) -> Option<u32> {
        if let Content::Constant(bits) = self.contents[register as usize] { Some(bits) } else { None }
    }

    pub fn is_changing(&self, register: Register) -> bool {
        self.contents[register as usize] == Content::Changing
    }

    pub fn push(&mut self, step: Step) {
        self.push_at(self.depth(), step);
    }

    fn push_at(&mut self, depth: usize, step: Step) {
        self.steps += 1;
        self.blocks[depth].steps.push(step);
    }

    /// The steps that `write` adds, as the block of a construct.
    pub fn block<T>(
        owner: &mut T,
        builder: fn(&mut T) -> &mut Self,
        is_loop: bool,
        write: impl FnOnce(&mut T),
    ) -> Vec<Step> {
        builder(owner).blocks.push(OpenBlock { is_loop, ..OpenBlock::default() });
        write(owner);
        builder(owner).blocks.pop().unwrap_or_default().steps
    }

    /// Makes a routine of the steps that `write` adds, and gives its number.
    pub fn routine<T>(owner: &mut T, builder: fn(&mut T) -> &mut Self, write: impl FnOnce(&mut T)) -> usize {
        let callers = std::mem::take(&mut builder(owner).blocks);
        let steps = Self::block(owner, builder, false, write);
        let this = builder(owner);
        this.blocks = callers;
        this.routines.push(steps);
        this.routines.len() - 1
    }

    pub fn compute(&mut self, op: Op, operands: &[Register]) -> Register {
        let from = [0, 1, 2].map(|at| *operands.get(at).unwrap_or(&operands[0]));
        let depth_of = |register: Register| match self.contents[register as usize] {
            Content::Constant(_) => Some(0),
            Content::Fixed(depth) => Some(depth),
            Content::Changing => None,
        };
        let Some(ready) = from.into_iter().try_fold(0, |deepest, register| Some(deepest.max(depth_of(register)?)))
        else {
            let to = self.fresh(self.depth());
            self.push(Step::Compute { op, to, from });
            return to;
        };
        if let Some(&known) = self.blocks.iter().skip(ready).find_map(|block| block.computed.get(&(op, from))) {
            return known;
        }
        let depth = (ready..self.depth()).find(|&depth| self.blocks[depth + 1].is_loop).unwrap_or(self.depth());
        let to = self.fresh(depth);
        self.push_at(depth, Step::Compute { op, to, from });
        self.blocks[depth].computed.insert((op, from), to);
        self.origins.insert(to, (op, from));
        to
    }

    /// The texel that `coordinate` falls in, along a side of this many.
    pub fn nearest(&mut self, side: u32, coordinate: Register) -> Register {
        let Some(texel) = self.centre_of(side, coordinate) else {
            return self.compute(Op::Nearest(side), &[coordinate]);
        };
        let [first, last] = [0, side - 1].map(|end| self.number(end));
        let texel = self.apply(Primitive::Max(Scalar::Int), &[texel, first]);
        self.apply(Primitive::Min(Scalar::Int), &[texel, last])
    }

    /// `i`, if `coordinate` is `(float(i) + 0.5) / side`, as in every getter. Rounding cannot move that to another texel.
    fn centre_of(&self, side: u32, coordinate: Register) -> Option<Register> {
        let operand = |result: Register, primitive: Primitive, second: Option<f32>| {
            let &(op, [a, b, _]) = self.origins.get(&result)?;
            (op == Op::Primitive(primitive) && self.bits(b) == second.map(f32::to_bits)).then_some(a)
        };
        let centre = operand(coordinate, Primitive::Divide(Scalar::Float), Some(side as f32))?;
        let corner = operand(centre, Primitive::Add(Scalar::Float), Some(0.5))?;
        operand(corner, Primitive::Convert(Scalar::Int, Scalar::Float), None).filter(|_| (1..=1 << 21).contains(&side))
    }

    /// The register's present value, which later stores leave alone.
    pub fn snapshot(&mut self, from: Register) -> Register {
        if self.is_changing(from) { self.copy(from) } else { from }
    }

    pub fn copy(&mut self, from: Register) -> Register {
        self.written_by(|to| Step::Store { to, from, shielded: 0, is_last_use: false })
    }

    /// A new register, which the given step writes here.
    pub fn written_by(&mut self, step: impl FnOnce(Register) -> Step) -> Register {
        let to = self.fresh(self.depth());
        self.push(step(to));
        to
    }

    /// A local variable, which starts with these values in every lane.
    pub fn local(&mut self, values: &[Register]) -> Cells {
        let table = self.reserve(vec![Content::Changing; values.len()]);
        self.overwrite(table, values);
        Cells { table, depth: Some(self.depth()) }
    }

    pub fn global(&mut self, values: &[Register]) -> Cells {
        let table = self.reserve_lasting(values.len(), Content::Changing);
        self.overwrite(table, values);
        Cells { table, depth: None }
    }

    /// Stores in every lane.
    pub fn overwrite(&mut self, table: Table, values: &[Register]) {
        table
            .registers()
            .zip(values)
            .for_each(|(to, &from)| self.push(Step::Store { to, from, shielded: 0, is_last_use: false }));
    }

    /// Stores in the active lanes of the cell `index`.
    pub fn store(&mut self, cells: Cells, index: usize, from: Register) {
        let shielded = cells.depth.map_or(ALL_CONSTRUCTS, |declared| self.depth().saturating_sub(declared) as u32);
        let to = cells.table.first + index as u32;
        if to != from {
            self.push(Step::Store { to, from, shielded, is_last_use: false });
        }
    }

    /// The active lanes in which `when` holds leave all constructs but the outermost `depth`.
    pub fn leave(&mut self, when: Register, depth: usize) {
        if self.bits(when) != Some(0) {
            self.push(Step::Leave { when, constructs: (self.depth() - depth) as u32 });
        }
    }

    pub fn report(&mut self, site: usize, when: Register, values: Vec<Register>) {
        if self.bits(when) != Some(0) {
            self.push(Step::Report { site, when, values });
        }
    }

    /// The value of `register` in each corner of the lane's quad.
    pub fn corners(&mut self, register: Register) -> [Register; 4] {
        [0, 1, 2, 3].map(|corner| self.compute(Op::Corner(corner), &[register]))
    }
}

impl Cells {
    /// For a routine's parameter or result, which its callers set up.
    pub fn outermost(table: Table) -> Self {
        Self { table, depth: Some(0) }
    }

    /// For a loop's own variable, which the lanes that leave the loop never see again.
    pub fn inside_next_construct(self) -> Self {
        Self { depth: self.depth.map(|depth| depth + 1), ..self }
    }
}

impl Scalars for Builder {
    type Value = Register;

    fn constant(&mut self, _: Scalar, bits: u32) -> Register {
        self.number(bits)
    }

    fn apply(&mut self, primitive: Primitive, operands: &[Register]) -> Register {
        let known = [0, 1, 2].map(|at| self.bits(*operands.get(at).unwrap_or(&operands[0])));
        match (primitive, known) {
            _ if primitive.is_identity() => operands[0],
            (_, [Some(a), Some(b), Some(c)]) => self.number(primitive.evaluate(a, b, c)),
            (Primitive::Select, [Some(condition), ..]) => operands[if condition == 0 { 2 } else { 1 }],
            (Primitive::Add(Scalar::Int), [_, Some(0), _]) | (Primitive::Multiply(Scalar::Int), [_, Some(1), _]) => {
                operands[0]
            }
            (Primitive::Add(Scalar::Int), [Some(0), ..]) => operands[1],
            (Primitive::Multiply(Scalar::Int), [_, Some(factor), _]) if factor.is_power_of_two() => {
                let bits = self.number(factor.trailing_zeros());
                self.compute(Op::Primitive(Primitive::ShiftLeft(Scalar::Int)), &[operands[0], bits])
            }
            _ => self.compute(Op::Primitive(primitive), operands),
        }
    }
}
