//! Makes one invocation of a compute shader give a block of outputs.
//!
//! The kernel is run on symbols for all outputs of the block at once. Equal values are one node of a graph, so whatever
//! does not depend on the blocked axes is computed once. Integers are kept as sums with ranges, which removes clamps and
//! divisions, and shows which loads are neighbours. No operation on floats is changed or reordered.

mod cpu_cost;
mod emit;
mod evaluate;
mod execute;
mod fit;
mod gpu_cost;
mod graph;
mod integers;
mod loops;
mod search;
mod team;
mod tiles;
mod tiling;
mod trace;

use rustc_hash::FxHashMap;

use crate::passes::{self, Lazy};
use crate::target::{Processor, Schedule};
use crate::tree::{FunctionId, Module, VariableId};

/// What stands in the way, as a clause.
pub type Obstacle = &'static str;

/// A compute shader in its plain form.
pub struct Kernel {
    module: Module,
    /// It gives one texel, from the first column of a `plain_block`, the offset from there, and the row.
    texel: FunctionId,
    /// The rows and columns of the texture that one invocation gives.
    plain_block: [usize; 2],
    /// The output's texels along each of its axes.
    grid: Vec<usize>,
    /// Of the texture that the code believes it draws into.
    width: usize,
    /// The floats in each buffer that holds one input.
    floats: FxHashMap<VariableId, usize>,
}

#[derive(Debug)]
pub struct Optimized {
    pub module: Module,
    pub entry: FunctionId,
    pub groups: [usize; 2],
    pub schedule: Schedule,
    /// They were asked for, but no loop could use them.
    pub lacks_tiles: bool,
    /// The buffers that are read or written four floats at a time, although they hold single ones.
    pub vectorized: Vec<VariableId>,
}

impl Kernel {
    pub fn new(
        mut module: Module,
        texel: FunctionId,
        plain_block: [usize; 2],
        (grid, width): (Vec<usize>, usize),
        floats: FxHashMap<VariableId, usize>,
    ) -> Self {
        passes::normalize(&mut module, texel, Lazy::Costly);
        loops::respell(&mut module);
        Self { module, texel, plain_block, grid, width, floats }
    }

    /// With the schedule that seems best.
    pub fn optimize(&self, processor: Processor) -> Result<Optimized, Obstacle> {
        self.follow(&search::best(self, processor)?)
    }

    pub fn follow(&self, schedule: &Schedule) -> Result<Optimized, Obstacle> {
        let (trace, followed) = fit::traced(self, schedule)?;
        let lacks_tiles = schedule.tiles && !followed.tiles;
        Ok(Optimized { lacks_tiles, ..emit::module(self, &trace, followed)? })
    }

    /// Schedules that are worth timing, the likeliest first.
    pub fn candidates(&self) -> Result<Vec<Schedule>, Obstacle> {
        search::candidates(self)
    }
}
