//! Writes a trace as a typed tree. Its variables keep their ids, so that the plain shader's bindings hold for it.

mod place;
mod shared;

use rustc_hash::FxHashMap;

use super::graph::{Id, Node};
use super::trace::{Carried, Region, RegionKind, Trace};
use super::{Kernel, Obstacle, Optimized};
use crate::target::Schedule;
use crate::tree::{
    BinaryOp, Block, ExprId, ExprKind, Function, Loop, Module, Operation, Scalar, StmtKind, Type, VariableId,
};
use shared::SharedMemory;

pub fn module(kernel: &Kernel, trace: &Trace, schedule: Schedule) -> Result<Optimized, Obstacle> {
    let workgroup = schedule.workgroup.unwrap_or([1, 1]);
    let mut module = kernel.module.clone();
    (module.expressions, module.functions, module.globals) = Default::default();
    module.workgroup = Some(workgroup);
    let stored = Type::Vector(Scalar::Float, trace.stores[0].1.len());
    let mut vectorized = Vec::from_iter(trace.vectorized.iter().copied());
    vectorized.iter().for_each(|&buffer| module[buffer].ty = Type::VEC4.array(0));
    vectorized.extend((stored != kernel.module[kernel.texel].returns).then_some(trace.output));
    vectorized.sort();
    module[trace.output].ty = stored.clone().array(0);

    let mut writer = Writer { module, trace, starts: Vec::new(), known: FxHashMap::default(), shared: None };
    let mut body = Block::new();
    let groups = writer.find_block(workgroup, &mut body)?;
    writer.block(&trace.regions, trace.stored().collect(), &mut body);
    for (index, floats) in &trace.stores {
        let (target, value) = (writer.at(trace.output, *index), writer.joined(&stored, floats));
        body.push(writer.module.assign(target, None, value));
    }
    let (name, parameters) = ("main".to_owned(), Vec::new());
    let main =
        Function { name, parameters, returns: Type::Void, precision: None, body, is_defined: true, tokens: 0..0 };
    let entry = writer.module.functions.alloc(main);
    Ok(Optimized { module: writer.module, entry, groups, schedule, lacks_tiles: false, vectorized })
}

struct Writer<'a> {
    module: Module,
    trace: &'a Trace,
    /// For each axis, unless it has only one block.
    starts: Vec<Option<VariableId>>,
    /// The variables that hold nodes in the open scopes.
    known: FxHashMap<Id, VariableId>,
    shared: Option<SharedMemory<'a>>,
}

impl<'a> Writer<'a> {
    fn declare(&mut self, value: ExprId, block: &mut Block) -> VariableId {
        let local = self.kept(value, block);
        self.module.root(local).expect("a local is a variable")
    }

    /// What reads a new variable of that value.
    fn kept(&mut self, value: ExprId, block: &mut Block) -> ExprId {
        self.module.local("v", self.module[value].ty.clone(), Some(value), block)
    }

    /// The regions, and then all that `results` need.
    fn block(&mut self, regions: &'a [Region], results: Vec<Id>, block: &mut Block) {
        for region in regions {
            self.compute(self.trace.needed_before(region, |id| self.known.contains_key(&id)), block);
            self.region(region, block);
        }
        self.compute(self.trace.needed(results, |id| self.known.contains_key(&id)), block);
    }

    fn region(&mut self, region: &'a Region, block: &mut Block) {
        for &Carried { cell, first, .. } in &region.carried {
            let first = self.read(first);
            let variable = self.declare(first, block);
            self.known.insert(cell, variable);
        }
        let (control, outer, mut start, mut body) =
            (self.read(region.control()), self.known.clone(), Block::new(), Block::new());
        if let RegionKind::Loop { counter, .. } = region.kind {
            let zero = self.module.int(0);
            let variable = self.declare(zero, &mut start);
            self.known.insert(counter, variable);
        }
        let duties = self.duties(&region.tiles, block);
        self.fill(&region.tiles, duties, &mut body);
        self.block(&region.inner, region.results(), &mut body);
        let mut assignments = Block::new();
        for &Carried { cell, next, .. } in &region.carried {
            let (target, mut value) = (self.read(cell), self.read(next));
            // Another cell may have been given its next value by then.
            if region.carried.iter().any(|other| other.cell == next) {
                value = self.kept(value, &mut body);
            }
            assignments.push(self.module.assign(target, None, value));
        }
        body.append(&mut assignments);
        let statement = match region.kind {
            RegionKind::Guard { .. } => StmtKind::If { condition: control, then: body, otherwise: Block::new() },
            RegionKind::Loop { counter, .. } => {
                let (tested, stepped, one) = (self.read(counter), self.read(counter), self.module.int(1));
                let condition = Some(self.module.binary(tested, BinaryOp::Less, control));
                let step = vec![self.module.assign(stepped, Some(BinaryOp::Add), one)];
                StmtKind::Loop(Loop { start, condition, step, body, tests_first: true })
            }
        };
        block.push(statement.into());
        self.known = outer;
    }

    fn compute(&mut self, nodes: Vec<Id>, block: &mut Block) {
        for id in nodes {
            if let Some(value) = self.operation(id, block) {
                let variable = self.declare(value, block);
                self.known.insert(id, variable);
            }
        }
    }

    /// `None` for what needs no variable of its own.
    fn operation(&mut self, id: Id, block: &mut Block) -> Option<ExprId> {
        let entry = &self.trace.graph[id];
        Some(match &entry.node {
            Node::Constant(_) | Node::Start(_) | Node::Cell(_) | Node::Part(..) => return None,
            &Node::Given(variable, index, component) => {
                let whole = if let Some(index) = index { self.at(variable, index) } else { self.module.read(variable) };
                self.component(whole, component)
            }
            &Node::Load(buffer, index) => self.at(buffer, index),
            &Node::Staged { tile, place } => self.staged(tile, place, block),
            Node::Sum(terms, constant) => self.sum(terms, *constant),
            Node::Apply(operation, operands) => {
                let operands = operands.iter().map(|(ty, parts)| self.joined(ty, parts)).collect();
                self.module.add(ExprKind::Apply(*operation), operands, entry.ty.clone(), 0..0)
            }
            Node::Select(operands) => {
                let operands = operands.map(|operand| self.read(operand)).into();
                self.module.add(ExprKind::Ternary, operands, entry.ty.clone(), 0..0)
            }
        })
    }

    /// What is taken away comes last: at an index of the form `-x + 8`, NVIDIA's driver reads 0.
    fn sum(&mut self, terms: &[(Id, i32)], constant: i32) -> ExprId {
        let (mut added, mut taken) = (Vec::new(), Vec::new());
        for &(term, factor) in terms {
            let (term, by) = (self.read(term), self.module.literal(Type::INT, [factor.unsigned_abs()]));
            let part = if factor.unsigned_abs() == 1 { term } else { self.module.binary(term, BinaryOp::Multiply, by) };
            if factor < 0 { &mut taken } else { &mut added }.push(part);
        }
        if constant != 0 || added.is_empty() {
            added.push(self.module.literal(Type::INT, [constant.cast_unsigned()]));
        }
        let sum = added[1..].iter().fold(added[0], |sum, &part| self.module.binary(sum, BinaryOp::Add, part));
        taken.into_iter().fold(sum, |sum, part| self.module.binary(sum, BinaryOp::Subtract, part))
    }

    fn read(&mut self, id: Id) -> ExprId {
        let entry = &self.trace.graph[id];
        match entry.node {
            Node::Constant(bits) => self.module.literal(entry.ty.clone(), [bits]),
            Node::Start(axis) => self.module.read(self.starts[axis].expect("the start of a single block is constant")),
            Node::Part(whole, component) => {
                let whole = self.read(whole);
                self.component(whole, component)
            }
            _ => self.module.read(self.known[&id]),
        }
    }

    fn at(&mut self, array: VariableId, index: Id) -> ExprId {
        let index = self.read(index);
        self.element(array, index)
    }

    fn element(&mut self, array: VariableId, index: ExprId) -> ExprId {
        let operands = vec![self.module.read(array), index];
        self.module.add(ExprKind::Index, operands, self.module[array].ty.part(0), 0..0)
    }

    /// The number at this place among all of a value's.
    fn component(&mut self, mut whole: ExprId, mut place: usize) -> ExprId {
        while !self.module[whole].ty.is_scalar() {
            let (ty, mut part) = (&self.module[whole].ty, 0);
            while place >= ty.part(part).components() {
                place -= ty.part(part).components();
                part += 1;
            }
            whole = self.module.part(whole, part);
        }
        whole
    }

    fn joined(&mut self, ty: &Type, parts: &[Id]) -> ExprId {
        let parts = Vec::from_iter(parts.iter().map(|&part| self.read(part)));
        if ty.is_scalar() {
            parts[0]
        } else {
            self.module.add(ExprKind::Apply(Operation::Construct), parts, ty.clone(), 0..0)
        }
    }
}
