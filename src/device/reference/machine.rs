//! Runs register code over one tile at a time.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use super::code::{Listing, Register, Step};
use super::lanes;
use super::registers::Registers;
use crate::compile::Stage;
use crate::device::{Deadline, Image};
use crate::diagnostic::{Code, Diagnostic};
use crate::tree::Tokens;

/// Reading the clock takes as long as a few steps.
const TURNS_BETWEEN_LOOKS_AT_THE_CLOCK: u32 = 64;

/// A rectangle of an output's texels.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub column: usize,
    pub row: usize,
    pub columns: usize,
    pub rows: usize,
}

impl Area {
    /// The least that starts at the corner of a texel's quad, and holds that texel.
    pub fn up_to_texel_in_quad([column, row]: [usize; 2]) -> Self {
        Self { column: column & !1, row: row & !1, columns: 1 + column % 2, rows: 1 + row % 2 }
    }

    /// The part that lies in `other` too, widened to whole squares of this `side`.
    pub fn within(self, other: Self, side: usize) -> Option<Self> {
        let overlap = |[a, a_length]: [usize; 2], [b, b_length]: [usize; 2]| {
            let (start, end) = (a.max(b), (a + a_length).min(b + b_length));
            (start < end).then(|| (start - start % side, end.next_multiple_of(side) - (start - start % side)))
        };
        let (row, rows) = overlap([self.row, self.rows], [other.row, other.rows])?;
        let (column, columns) = overlap([self.column, self.columns], [other.column, other.columns])?;
        Some(Self { column, row, columns, rows })
    }

    /// The column and row of each texel, row by row.
    pub fn texels(self) -> impl Iterator<Item = [usize; 2]> {
        (self.row..self.row + self.rows)
            .flat_map(move |row| (self.column..self.column + self.columns).map(move |column| [column, row]))
    }
}

/// What every tile of a draw shares.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub inputs: &'a [&'a Image],
    pub deadline: Instant,
    pub listener: &'a (dyn Fn(&Report<'_>) + Sync),
    /// The most trips that one tile has made, over all its loops.
    pub most_trips: &'a AtomicU64,
}

/// A [`Step::Report`] that some lane has come to.
pub struct Report<'a> {
    pub site: usize,
    machine: &'a Machine<'a>,
    when: Register,
    values: &'a [Register],
}

impl Report<'_> {
    /// Those lanes, each with its texel's column and row. A lane that only fills a quad may lie outside the output.
    pub fn lanes(&self) -> impl Iterator<Item = (usize, [usize; 2])> {
        let Machine { registers, mask, code, is_covered, .. } = self.machine;
        let lanes = (0..registers.count).filter(|&lane| mask[lane] & registers.lane(self.when, lane) != 0);
        lanes
            .filter(|&lane| is_covered.get(lane) != Some(&false))
            .map(|lane| (lane, code.position.map(|axis| registers.lane(axis, lane) as usize)))
    }

    pub fn values(&self, lane: usize) -> impl Iterator<Item = u32> {
        self.values.iter().map(move |&register| self.machine.registers.lane(register, lane))
    }
}

/// The deadline has passed.
#[derive(Default)]
pub struct Overtime {
    /// Of the loops that were running, the one that had gone round most often, and how often.
    pub in_loop: Option<(u64, Tokens)>,
}

impl Overtime {
    pub fn explain(self, stage: &Stage, deadline: Deadline) -> Diagnostic {
        let message = format!("the reference engine was still running after {} s", deadline.timeout.as_secs_f64());
        let Some((trips, tokens)) = self.in_loop else {
            return Diagnostic::error(Code::Timeout, message).with_help("raise `--timeout`");
        };
        Diagnostic::error(Code::Timeout, message)
            .at(stage.analysis.token_span(tokens.start))
            .with_label("in this loop")
            .with_help(format!("it had gone round {trips} times; if it does end, raise `--timeout`"))
    }
}

/// Whether any lane is still active.
type Flow = Result<bool, Overtime>;

type Mask = Box<[u32]>;

pub struct Machine<'a> {
    code: &'a Listing,
    task: Task<'a>,
    pub registers: Registers,
    /// It means nothing while no lane is active.
    mask: Mask,
    /// For each lane, whether the present triangle covers it. Empty if there is none.
    pub is_covered: Vec<bool>,
    /// For each open construct, the lanes that wait for its end.
    waiting: Vec<Option<Mask>>,
    spare_masks: Vec<Mask>,
    turns: u32,
    trips: u64,
}

impl<'a> Machine<'a> {
    pub fn new(code: &'a Listing, task: Task<'a>, lanes: usize) -> Self {
        let (registers, mask) = (Registers::new(&code.initial, lanes), vec![0; lanes].into());
        Self {
            code,
            task,
            registers,
            mask,
            is_covered: Vec::new(),
            waiting: Vec::new(),
            spare_masks: Vec::new(),
            turns: 0,
            trips: 0,
        }
    }

    pub fn start_tile(&mut self, tile: Area) {
        let (registers, [column, row]) = (&mut self.registers, self.code.position);
        (registers.count, registers.columns) = (tile.columns * tile.rows, tile.columns);
        registers.set_uniform(column, tile.column as u32);
        registers.set_uniform(row, tile.row as u32);
        if tile.columns > 1 {
            registers.write(column, |_, lanes| {
                lanes.chunks_mut(tile.columns).for_each(|lanes| lanes::count_up(lanes, tile.column as u32))
            });
        }
        if tile.rows > 1 {
            registers.write(row, |_, lanes| {
                lanes.chunks_mut(tile.columns).zip(tile.row as u32..).for_each(|(lanes, row)| lanes::fill(lanes, row))
            });
        }
    }

    /// Runs the first `active` lanes of the tile. The results are then in the registers.
    pub fn run_first(&mut self, active: usize) -> Result<(), Overtime> {
        let (running, idle) = self.mask.split_at_mut(active);
        lanes::fill(running, 1);
        idle.fill(0);
        self.run_entry()
    }

    /// Runs the lanes that are covered, and the others of their quads if derivatives need them.
    pub fn run_covered(&mut self) -> Result<(), Overtime> {
        let (columns, is_covered) = (self.registers.columns, &self.is_covered);
        self.mask.fill(0);
        for lane in (0..is_covered.len()).filter(|&lane| is_covered[lane]) {
            let first = lane - lane % columns % 2 - lane / columns % 2 * columns;
            let quad = [first, first + 1, first + columns, first + columns + 1];
            let lanes = if self.code.uses_quads { quad } else { [lane; 4] };
            lanes.into_iter().for_each(|lane| self.mask[lane] = 1);
        }
        self.run_entry()
    }

    fn run_entry(&mut self) -> Result<(), Overtime> {
        self.turn()?;
        self.run(&self.code.routines[self.code.routines.len() - 1])?;
        self.task.most_trips.fetch_max(std::mem::take(&mut self.trips), Ordering::Relaxed);
        Ok(())
    }

    /// Fails, now and then, if the deadline has passed.
    pub fn turn(&mut self) -> Result<(), Overtime> {
        self.turns = self.turns.wrapping_add(1);
        let is_late =
            self.turns.is_multiple_of(TURNS_BETWEEN_LOOKS_AT_THE_CLOCK) && Instant::now() > self.task.deadline;
        if is_late { Err(Overtime::default()) } else { Ok(()) }
    }

    fn run(&mut self, steps: &[Step]) -> Flow {
        for step in steps {
            let is_live = match *step {
                Step::If { condition, ref then, ref otherwise } => self.branch(condition, then, otherwise)?,
                Step::Scope(ref body) => self.construct(|this| this.run(body))?,
                Step::Loop { ref body, ref tokens } => self.construct(|this| this.repeat(body, tokens))?,
                Step::Leave { when, constructs } => self.leave(when, constructs),
                Step::Call(routine) => self.turn().and_then(|()| self.run(&self.code.routines[routine]))?,
                _ => {
                    self.straight(step);
                    true
                }
            };
            if !is_live {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A step that leaves the mask as it is.
    fn straight(&mut self, step: &Step) {
        let (registers, mask) = (&mut self.registers, &self.mask);
        match *step {
            Step::Compute { op, to, from } => registers.compute(op, to, from, self.task.inputs),
            Step::Store { to, from, shielded, is_last_use } => {
                match self.waiting.iter().rev().take(shielded as usize).any(Option::is_some) {
                    true => registers.blend(mask, to, from),
                    false => registers.copy(to, from, is_last_use),
                }
            }
            Step::Gather { to, table, offset } => registers.gather(to, table, offset),
            Step::Scatter { from, table, offset } => registers.scatter(mask, from, table, offset),
            Step::Activity { to } => registers.write(to, |_, lanes| lanes.copy_from_slice(&mask[..lanes.len()])),
            Step::Report { site, when, ref values } => {
                if registers
                    .uniform(when)
                    .map_or_else(|| lanes::any_in_both(mask, registers.lanes(when)), |all| all != 0)
                {
                    (self.task.listener)(&Report { site, machine: self, when, values });
                }
            }
            Step::If { .. } | Step::Scope(_) | Step::Loop { .. } | Step::Leave { .. } | Step::Call(_) => {}
        }
    }

    fn construct(&mut self, body: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.waiting.push(None);
        let is_live = body(self)?;
        let Some(mut waiting) = self.waiting.pop().flatten() else { return Ok(is_live) };
        if is_live {
            lanes::merge(&mut self.mask, &waiting)
        } else {
            std::mem::swap(&mut self.mask, &mut waiting)
        }
        self.spare_masks.push(waiting);
        Ok(true)
    }

    fn repeat(&mut self, body: &[Step], tokens: &Tokens) -> Flow {
        for trips in 0.. {
            self.trips += 1;
            match self.turn().and_then(|()| self.run(body)) {
                Ok(true) => {}
                Ok(false) => break,
                Err(Overtime { in_loop }) => {
                    let own = (!tokens.is_empty()).then(|| (trips, tokens.clone()));
                    return Err(Overtime { in_loop: own.into_iter().chain(in_loop).max_by_key(|(trips, _)| *trips) });
                }
            }
        }
        Ok(false)
    }

    /// Takes the lanes in which `condition` holds out of the mask, if there are any. Tells whether any are left.
    fn split(&mut self, condition: Register) -> (Option<Mask>, bool) {
        let uniform = self.registers.uniform(condition);
        if uniform == Some(0) {
            return (None, true);
        }
        let mut taken = self.spare_masks.pop().unwrap_or_else(|| vec![0; self.mask.len()].into());
        if uniform.is_some() {
            return (Some(std::mem::replace(&mut self.mask, taken)), false);
        }
        let [any_left, any_taken] = lanes::split(&mut self.mask, &mut taken, self.registers.lanes(condition));
        if any_taken {
            return (Some(taken), any_left);
        }
        self.spare_masks.push(taken);
        (None, true)
    }

    fn branch(&mut self, condition: Register, then: &[Step], otherwise: &[Step]) -> Flow {
        self.construct(|this| {
            let (Some(taken), any_left) = this.split(condition) else { return this.run(otherwise) };
            let (others, own) = (std::mem::replace(&mut this.mask, taken), this.waiting.len() - 1);
            if !any_left {
                this.spare_masks.push(others);
                return this.run(then);
            }
            this.waiting[own] = Some(others);
            let is_live = this.run(then)?;
            let others = this.waiting[own].take().unwrap_or_default();
            let finished = std::mem::replace(&mut this.mask, others);
            if is_live {
                this.waiting[own] = Some(finished)
            } else {
                this.spare_masks.push(finished)
            }
            this.run(otherwise)
        })
    }

    fn leave(&mut self, when: Register, constructs: u32) -> bool {
        let (Some(leaving), any_left) = self.split(when) else { return true };
        let outermost = self.waiting.len().saturating_sub(constructs as usize);
        match &mut self.waiting[outermost] {
            Some(waiting) => {
                lanes::merge(waiting, &leaving);
                self.spare_masks.push(leaving);
            }
            none => *none = Some(leaving),
        }
        any_left
    }
}
