//! Runs normalized statements on symbols, for each output of a block. Those are the lanes.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Obstacle;
use super::graph::{Graph, Id};
use super::integers::Range;
use super::trace::{Carried, Region, RegionKind, Round, TOO_LARGE};
use crate::tree::{BinaryOp, ExprId, ExprKind, FunctionId, Header, Loop, Module, Stmt, StmtKind, Type, VariableId};

/// Over all attempts at all loops, in numbers that are handled.
const MOST_WORK: usize = 3_000_000;
const LARGEST_VARIABLE: usize = 64;
/// A loop of this many trips is written out.
const MOST_WRITTEN_TRIPS: usize = 8;
/// So are short loops around it, up to this many trips in all. LLVM takes half a minute over a hundred.
const MOST_NESTED_TRIPS: usize = 32;
/// A branch with more nodes for each lane is skipped where no lane takes it.
const LIGHT_BRANCH: usize = 12;

const UNCOUNTED: Obstacle = "a loop does not count an `int` in fixed steps to a fixed bound";

/// The components of each lane in turn.
pub type Value = Vec<Id>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Variable(VariableId),
    Result(FunctionId),
}

type State = BTreeMap<Slot, Rc<[Id]>>;

pub struct Executor<'a> {
    pub module: &'a Module,
    pub graph: Graph,
    pub lanes: usize,
    pub state: State,
    /// Those of the innermost region, so far.
    pub regions: Vec<Region>,
    pub vectorized: &'a FxHashSet<VariableId>,
    pub unaligned: FxHashSet<VariableId>,
    round: Round,
    /// Some lanes may be running code that they would have skipped.
    is_speculating: bool,
    work: usize,
    /// The trips of innermost loops that have been written.
    written: usize,
}

/// `for (int index = first; ...; index += step)`
struct Counted<'a> {
    index: VariableId,
    first: Value,
    step: i32,
    body: &'a [Stmt],
    bound: (ExprId, Value),
}

/// Where a loop ends: by `<`, by `<=`, or by `!=`, which must land on its bound.
#[derive(Clone, Copy, PartialEq)]
enum Stop {
    Before,
    After,
    At,
}

impl<'a> Executor<'a> {
    pub fn new(
        module: &'a Module,
        graph: Graph,
        lanes: usize,
        round: Round,
        vectorized: &'a FxHashSet<VariableId>,
    ) -> Self {
        let (state, regions, unaligned, is_speculating, work, written) = Default::default();
        Self { module, graph, lanes, state, regions, vectorized, unaligned, round, is_speculating, work, written }
    }

    pub fn spend(&mut self, numbers: usize) -> Result<(), Obstacle> {
        self.work += numbers;
        if self.work > MOST_WORK { Err(TOO_LARGE) } else { Ok(()) }
    }

    fn declare(&mut self, slot: Slot, ty: &Type, value: Option<Value>) -> Result<(), Obstacle> {
        if ty.components() > LARGEST_VARIABLE {
            return Err("it has a large array or struct");
        }
        let zeros =
            || Vec::from_iter(ty.scalars().into_iter().map(|scalar| self.graph.constant(scalar, 0))).repeat(self.lanes);
        let value = value.unwrap_or_else(zeros);
        self.state.insert(slot, value.into());
        Ok(())
    }

    /// Gives the result, and what each parameter holds at the end.
    pub fn call(&mut self, id: FunctionId, arguments: Vec<Value>) -> Result<(Value, Vec<Value>), Obstacle> {
        let (function, outer) = (&self.module[id], Vec::from_iter(self.state.keys().copied()));
        self.declare(Slot::Result(id), &function.returns, None)?;
        for (&parameter, value) in function.parameters.iter().zip(arguments) {
            self.declare(Slot::Variable(parameter), &self.module[parameter].ty, Some(value))?;
        }
        self.run(function.body.iter().rev().collect(), Slot::Result(id))?;
        let parameters = function.parameters.iter().map(|&parameter| self.state[&Slot::Variable(parameter)].to_vec());
        let outcome = (self.state[&Slot::Result(id)].to_vec(), parameters.collect());
        self.state.retain(|slot, _| outer.binary_search(slot).is_ok());
        Ok(outcome)
    }

    /// Runs `pending` from its end, until the function or the loop's trip is over.
    fn run(&mut self, mut pending: Vec<&'a Stmt>, result: Slot) -> Result<(), Obstacle> {
        while let Some(statement) = pending.pop() {
            self.spend(1)?;
            let value = statement.expression().filter(|_| !matches!(statement.kind, StmtKind::Loop(_)));
            let value = value.map(|expr| self.evaluate(expr)).transpose()?;
            match &statement.kind {
                StmtKind::Expr(_) => {}
                &StmtKind::Declare(variable, _) => {
                    self.declare(Slot::Variable(variable), &self.module[variable].ty, value)?
                }
                StmtKind::Block(block) => pending.extend(block.iter().rev()),
                StmtKind::If { then, otherwise, .. } => {
                    // What follows a jump belongs to the branches.
                    let rest = if statement.continues() || statement.returns() {
                        std::mem::take(&mut pending)
                    } else {
                        Vec::new()
                    };
                    let sides = [then, otherwise].map(|side| rest.iter().copied().chain(side.iter().rev()).collect());
                    self.fork(&value.unwrap_or_default(), sides, result)?;
                }
                StmtKind::Loop(repeated) => self.repeat(repeated, result)?,
                StmtKind::Return(_) | StmtKind::Continue => {
                    self.state.extend(value.map(|value| (result, value.into())));
                    break;
                }
                StmtKind::Switch { .. } | StmtKind::Break | StmtKind::Discard => return Err("it has a `switch`"),
                StmtKind::Barrier => unreachable!("only the optimiser writes barriers"),
            }
        }
        Ok(())
    }

    /// Every lane runs both sides, which have no effect but on variables, and then chooses.
    fn fork(&mut self, conditions: &[Id], [then, otherwise]: [Vec<&'a Stmt>; 2], result: Slot) -> Result<(), Obstacle> {
        let is_uniform = conditions.iter().all(|&condition| condition == conditions[0]);
        if let Some(bits) = self.graph.bits(conditions[0]).filter(|_| is_uniform) {
            return self.run(if bits == 1 { then } else { otherwise }, result);
        }
        let (before, was_speculating) = (self.state.clone(), self.is_speculating);
        let negated = Vec::from_iter(conditions.iter().map(|&condition| self.graph.not(condition)));
        self.is_speculating |= !is_uniform;
        let then = self.side(conditions, then, &before, result)?;
        let otherwise = self.side(&negated, otherwise, &before, result)?;
        self.is_speculating = was_speculating;

        self.state = before;
        for (slot, value) in &mut self.state {
            let (a, b, size) = (&then[slot], &otherwise[slot], value.len() / self.lanes);
            *value = if a == b {
                Rc::clone(a)
            } else {
                (0..a.len()).map(|at| self.graph.select(conditions[at / size], a[at], b[at])).collect()
            };
        }
        self.spend(self.state.len() * self.lanes)
    }

    fn side(
        &mut self,
        conditions: &[Id],
        pending: Vec<&'a Stmt>,
        before: &State,
        result: Slot,
    ) -> Result<State, Obstacle> {
        let (first_own, outer) = (self.graph.len(), std::mem::take(&mut self.regions));
        self.state = before.clone();
        self.run(pending, result)?;
        let (inner, mut after) = (std::mem::replace(&mut self.regions, outer), std::mem::take(&mut self.state));
        if inner.is_empty() && self.graph.len() - first_own <= LIGHT_BRANCH * self.lanes {
            return Ok(after);
        }
        let mut cells = BTreeMap::new();
        for (slot, old) in before {
            let mut carry = |(&first, &next): (&Id, &Id)| match first == next {
                true => first,
                false => *cells
                    .entry((first, next))
                    .or_insert_with(|| self.graph.cell(self.graph[first].ty.clone(), Range::ANY)),
            };
            after.insert(*slot, old.iter().zip(&*after[slot]).map(&mut carry).collect());
        }
        let carried = cells.into_iter().map(|((first, next), cell)| Carried { cell, first, next }).collect();
        let distinct = std::collections::BTreeSet::from_iter(conditions.iter().copied());
        let condition = distinct.into_iter().fold(conditions[0], |any, own| self.graph.or(own, any));
        self.regions.push(Region {
            kind: RegionKind::Guard { condition },
            carried,
            inner,
            first_own,
            tiles: Vec::new(),
        });
        Ok(after)
    }

    fn repeat(&mut self, repeated: &'a Loop, result: Slot) -> Result<(), Obstacle> {
        if repeated.body.iter().any(|statement| statement.breaks() || statement.returns()) {
            return Err("a loop can end early");
        }
        let (counted, trips) = self.counted(repeated)?;
        let Some(total) = self.graph.bits(trips).map(|bits| bits.cast_signed().max(0) as usize) else {
            // It might be very long in a lane that would not have come to it.
            return if self.is_speculating {
                Err("a loop's length is open, in a branch that outputs differ on")
            } else {
                self.rounds(&counted, 0, trips, 1, result)
            };
        };
        let is_innermost = !self.has_long_loop(counted.body);
        let most_copies =
            if is_innermost && total > MOST_WRITTEN_TRIPS { self.copies(&counted, total, result)? } else { 1 };
        let mut done = 0;
        for copies in [most_copies, most_copies.min(4)] {
            let rounds = (total - done) / copies;
            if rounds > 1 && (total - done > MOST_WRITTEN_TRIPS || !is_innermost) {
                let count = self.graph.int(rounds);
                self.rounds(&counted, done, count, copies, result)?;
                done += rounds * copies;
            }
        }
        for trip in done..total {
            let (before, rest) = (self.written, total - trip - 1);
            self.trip(&counted, None, trip, result)?;
            self.written = self.written.max(before + 1);
            if rest > 1 && (self.written - before) * (total - done) > MOST_NESTED_TRIPS {
                let count = self.graph.int(rest);
                return self.rounds(&counted, trip + 1, count, 1, result);
            }
        }
        Ok(())
    }

    /// With its number of trips, which is the same in every lane and may be negative.
    fn counted(&mut self, repeated: &'a Loop) -> Result<(Counted<'a>, Id), Obstacle> {
        let Header { index, first, comparison, bound, stride } = self.module.header(repeated).ok_or(UNCOUNTED)?;
        let step = stride as i32;
        let stop = match (comparison, step.signum()) {
            (BinaryOp::Less, 1) | (BinaryOp::Greater, -1) => Stop::Before,
            (BinaryOp::LessEqual, 1) | (BinaryOp::GreaterEqual, -1) => Stop::After,
            (BinaryOp::NotEqual, 1 | -1) => Stop::At,
            _ => return Err(UNCOUNTED),
        };

        let first = self.evaluate(first)?;
        self.state.insert(Slot::Variable(index), first.as_slice().into());
        let bounds = self.evaluate(bound)?;
        let mut trips = FxHashSet::default();
        for (&first, &bound) in first.iter().zip(&bounds) {
            trips.insert(self.trips(first, bound, step, stop).ok_or(UNCOUNTED)?);
        }
        let [trips] = Vec::from_iter(trips)[..] else { return Err("a loop's length differs between outputs") };
        Ok((Counted { index, first, step, body: &repeated.body, bound: (bound, bounds) }, trips))
    }

    /// `None` if the index might wrap.
    fn trips(&mut self, first: Id, bound: Id, step: i32, stop: Stop) -> Option<Id> {
        let distance =
            if step > 0 { self.graph.difference(bound, first) } else { self.graph.difference(first, bound) }?;
        let (Range { low, high }, stride, extra) =
            (self.graph[bound].range, i64::from(step).abs(), i64::from(stop == Stop::After));
        let lands = |bits: u32| bits.cast_signed() >= 0 && i64::from(bits) % stride == 0;
        (stop != Stop::At || self.graph.bits(distance).is_some_and(lands)).then_some(())?;
        let overshoot = stride - 1 + extra;
        let fits = if step > 0 { high + overshoot <= Range::ANY.high } else { low - overshoot >= Range::ANY.low };
        (fits && self.graph[distance].range.high + extra <= Range::ANY.high).then_some(())?;
        match self.graph.bits(distance) {
            Some(bits) => Some(self.graph.int(((i64::from(bits.cast_signed()) + overshoot).max(0) / stride) as usize)),
            None => (stride == 1).then(|| self.graph.sum(&[(distance, 1)], extra as i32)),
        }
    }

    fn has_long_loop(&self, block: &[Stmt]) -> bool {
        let module = self.module;
        let is_long = |kind: &StmtKind| matches!(kind, StmtKind::Loop(it) if module.trips(it).is_none_or(|trips| trips > MOST_WRITTEN_TRIPS));
        let holds_one = |block: &[Stmt]| block.iter().any(|statement| statement.holds(&is_long));
        let calls_one = |expr: ExprId| matches!(module[expr].kind, ExprKind::Call(callee) if module.blocks_reached_from(callee).any(|it| holds_one(it)));
        holds_one(block) || module.expressions_in(block).into_iter().any(calls_one)
    }

    /// How many trips to make one round of. A trial shows how large one is.
    fn copies(&mut self, counted: &Counted<'a>, total: usize, result: Slot) -> Result<usize, Obstacle> {
        let kept = (self.state.clone(), std::mem::take(&mut self.regions), self.unaligned.clone());
        let (start, counter) = (self.graph.len(), self.graph.cell(Type::INT, Range::below(total)));
        self.trip(counted, Some((counter, 1)), 0, result)?;
        (self.state, self.regions, self.unaligned) = kept;
        // Four are enough to load vectors, and so are worth more.
        let fitting = self.round.nodes / (self.graph.len() - start);
        let copies = if fitting == 0 { 1 } else { fitting.max(4) };
        Ok(1 << copies.min(self.round.trips).min(total / 2).ilog2())
    }

    /// The trip of the number `offset`, after `counter` times so many more.
    fn trip(
        &mut self,
        counted: &Counted<'a>,
        counter: Option<(Id, usize)>,
        offset: usize,
        result: Slot,
    ) -> Result<(), Obstacle> {
        let Counted { index, first, step, body, bound: (bound, bounds) } = counted;
        let counter = counter.map(|(counter, copies)| (counter, step.wrapping_mul(copies as i32)));
        let indices = first.iter().map(|&first| {
            self.graph.sum(&Vec::from_iter(counter.into_iter().chain([(first, 1)])), step.wrapping_mul(offset as i32))
        });
        let indices = indices.collect();
        self.state.insert(Slot::Variable(*index), indices);
        let outer = Vec::from_iter(self.state.keys().copied());
        self.run(body.iter().rev().collect(), result)?;
        self.state.retain(|slot, _| outer.binary_search(slot).is_ok());
        // The next test sees the next index, on which the bound must not depend either.
        let unknown = self.graph.cell(Type::INT, Range::ANY);
        self.state.insert(Slot::Variable(*index), vec![unknown; self.lanes].into());
        let is_fixed = self.evaluate(*bound)? == *bounds;
        self.state.remove(&Slot::Variable(*index));
        if is_fixed { Ok(()) } else { Err(UNCOUNTED) }
    }

    /// A real loop. Numbers share a cell until a round shows that they part.
    fn rounds(
        &mut self,
        counted: &Counted<'a>,
        done: usize,
        trips: Id,
        copies: usize,
        result: Slot,
    ) -> Result<(), Obstacle> {
        self.state.remove(&Slot::Variable(counted.index));
        let (before, outer) = (self.state.clone(), std::mem::take(&mut self.regions));
        let flat = |state: &State| Vec::from_iter(before.keys().flat_map(|slot| state[slot].iter().copied()));
        let firsts = flat(&before);
        // For each number, the first that has had the same values so far; `None` while it has never changed.
        let mut leaders = vec![None; firsts.len()];
        loop {
            let (first_own, mut tops) = (self.graph.len(), firsts.clone());
            let counter = self.graph.cell(Type::INT, Range { low: 0, high: (self.graph[trips].range.high - 1).max(1) });
            for (at, leader) in leaders.iter().enumerate().filter_map(|(at, leader)| Some((at, (*leader)?))) {
                tops[at] = if leader == at {
                    self.graph.cell(self.graph[firsts[at]].ty.clone(), Range::ANY)
                } else {
                    tops[leader]
                };
            }
            let mut rest = tops.as_slice();
            let at_top = State::from_iter(
                before.iter().map(|(&slot, old)| (slot, rest.split_off(..old.len()).unwrap_or_default().into())),
            );
            (self.state, self.regions) = (at_top.clone(), Vec::new());
            (0..copies).try_for_each(|copy| self.trip(counted, Some((counter, copies)), done + copy, result))?;
            self.spend(firsts.len())?;

            let (nexts, mut groups) = (flat(&self.state), FxHashMap::default());
            let leader = |at: usize| {
                (leaders[at].is_some() || nexts[at] != tops[at])
                    .then(|| *groups.entry((tops[at], nexts[at])).or_insert(at))
            };
            let refined = Vec::from_iter((0..firsts.len()).map(leader));
            if refined == leaders {
                let own = (0..firsts.len()).filter(|&at| leaders[at] == Some(at));
                let carried = own.map(|at| Carried { cell: tops[at], first: firsts[at], next: nexts[at] }).collect();
                let inner = std::mem::replace(&mut self.regions, outer);
                self.regions.push(Region {
                    kind: RegionKind::Loop { counter, trips },
                    carried,
                    inner,
                    first_own,
                    tiles: Vec::new(),
                });
                self.state = at_top;
                return Ok(());
            }
            leaders = refined;
        }
    }
}
