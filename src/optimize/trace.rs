//! What one invocation does: a graph, the loops and guards that its cells belong to, and its stores.

use rustc_hash::{FxHashMap, FxHashSet};

use super::execute::Executor;
use super::graph::{Graph, Id, Node};
use super::integers::Range;
use super::team::{Team, Tile};
use super::tiling::Tiling;
use super::{Kernel, Obstacle};
use crate::tree::{BinaryOp, Storage, Type, VariableId};

/// Drivers take too long to compile more.
const MOST_NODES: usize = 4000;
const GUESSED_TRIPS: f64 = 100.0;
pub const TOO_LARGE: Obstacle = "the code would grow too large";

/// A loop, or code that is skipped unless some output of the block needs it.
pub struct Region {
    pub kind: RegionKind,
    pub carried: Vec<Carried>,
    pub inner: Vec<Region>,
    /// The nodes before this one are computed outside it.
    pub first_own: Id,
    /// What each round of an innermost loop first puts into shared memory.
    pub tiles: Vec<Tile>,
}

#[derive(Clone, Copy)]
pub enum RegionKind {
    Loop { counter: Id, trips: Id },
    Guard { condition: Id },
}

#[derive(Clone, Copy)]
pub struct Carried {
    pub cell: Id,
    pub first: Id,
    pub next: Id,
}

impl Region {
    pub fn control(&self) -> Id {
        let (RegionKind::Loop { trips: control, .. } | RegionKind::Guard { condition: control }) = self.kind;
        control
    }

    /// The values of its cells after a trip.
    pub fn results(&self) -> Vec<Id> {
        self.carried.iter().map(|it| it.next).collect()
    }

    pub fn with_inner(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.inner.iter().flat_map(Self::with_inner)).collect()
    }
}

pub struct Trace {
    pub graph: Graph,
    pub regions: Vec<Region>,
    pub tilings: Vec<Tiling>,
    pub team: Option<Team>,
    pub output: VariableId,
    /// Each index into the output, with its one or four floats.
    pub stores: Vec<(Id, Vec<Id>)>,
    /// The inputs of single floats that are read as `vec4`s.
    pub vectorized: FxHashSet<VariableId>,
}

/// The most that one round of a long loop is made of.
#[derive(Clone, Copy)]
pub struct Round {
    pub trips: usize,
    /// Roughly.
    pub nodes: usize,
}

/// The block must fit the kernel.
pub fn of(kernel: &Kernel, block: &[usize], round: Round) -> Result<Trace, Obstacle> {
    let is_eligible = |&(&buffer, &floats): &(&VariableId, &usize)| {
        *kernel.module[buffer].ty.without_array() == Type::FLOAT && floats.is_multiple_of(4)
    };
    let mut vectorized = FxHashSet::from_iter(kernel.floats.iter().filter(is_eligible).map(|(&buffer, _)| buffer));
    loop {
        let (mut trace, unaligned) = attempt(kernel, block, round, &vectorized)?;
        if unaligned.is_empty() {
            return if trace.prune() > MOST_NODES { Err(TOO_LARGE) } else { Ok(trace) };
        }
        vectorized.retain(|buffer| !unaligned.contains(buffer));
    }
}

/// With those of `vectorized` that turned out to have a load that is not aligned.
fn attempt(
    kernel: &Kernel,
    block: &[usize],
    round: Round,
    vectorized: &FxHashSet<VariableId>,
) -> Result<(Trace, FxHashSet<VariableId>), Obstacle> {
    let tilings = Tiling::all(&kernel.grid, block);
    let mut graph = Graph::default();
    let mut indices = vec![graph.int(0)];
    for (axis, (tiling, &size)) in tilings.iter().zip(&kernel.grid).enumerate() {
        let start =
            graph.add_within(Node::Start(axis), Type::INT, Range::below(tiling.last_start / tiling.alignment + 1));
        let places = indices.iter().flat_map(|&outer| (0..tiling.block).map(move |offset| (outer, offset)));
        let index =
            |(outer, offset)| graph.sum(&[(outer, size as i32), (start, tiling.alignment as i32)], offset as i32);
        indices = places.map(index).collect();
    }
    let (width, each) = (graph.int(kernel.width), graph.int(kernel.plain_block[1]));
    let mut arguments = vec![Vec::new(); 3];
    for &index in &indices {
        let row = graph.binary(index, BinaryOp::Divide, width);
        let (column, offset) = (
            graph.sum(&[(index, 1), (row, -(kernel.width as i32))], 0),
            graph.binary(index, BinaryOp::Remainder, each),
        );
        let own = [graph.sum(&[(column, 1), (offset, -1)], 0), offset, row];
        arguments.iter_mut().zip(own).for_each(|(all, own)| all.push(own));
    }

    let mut executor = Executor::new(&kernel.module, graph, indices.len(), round, vectorized);
    let (values, _) = executor.call(kernel.texel, arguments)?;
    let Executor { mut graph, regions, unaligned, .. } = executor;
    let stores = stores(&mut graph, &indices, &values);
    let is_output = |storage| matches!(storage, Storage::Buffer { is_read_only: false, .. });
    let output = kernel.module.variables.iter().find(|(_, it)| is_output(it.storage)).ok_or("it has no output")?.0;
    Ok((Trace { graph, regions, tilings, team: None, output, stores, vectorized: vectorized.clone() }, unaligned))
}

/// Single floats are stored four at a time if all of them can be.
fn stores(graph: &mut Graph, indices: &[Id], values: &[Id]) -> Vec<(Id, Vec<Id>)> {
    let in_fours = indices.chunks(4).zip(values.chunks(4)).map(|(indices, values)| {
        let parts = Vec::from_iter(indices.iter().map(|&index| graph.split(index, 4)));
        let is_row = (0..4).all(|at| {
            parts.get(at).is_some_and(|&[whole, rest]| whole == parts[0][0] && graph.bits(rest) == Some(at as u32))
        });
        is_row.then(|| (parts[0][0], values.to_vec()))
    });
    let singly = || {
        indices
            .iter()
            .zip(values.chunks(values.len() / indices.len()))
            .map(|(&index, own)| (index, own.to_vec()))
            .collect()
    };
    in_fours.collect::<Option<_>>().filter(|_| values.len() == indices.len()).unwrap_or_else(singly)
}

impl Trace {
    pub fn stored(&self) -> impl Iterator<Item = Id> {
        self.stores.iter().flat_map(|(index, values)| values.iter().chain([index])).copied()
    }

    /// Those that do not leave at once.
    pub fn invocations(&self) -> usize {
        match self.team {
            Some(team) => team.groups(&self.tilings).iter().chain(&team.size).product(),
            None => self.tilings.iter().map(|tiling| tiling.blocks).product(),
        }
    }

    pub fn likely_trips(&self, region: &Region) -> f64 {
        match region.kind {
            RegionKind::Loop { trips, .. } => self.graph.bits(trips).map_or(GUESSED_TRIPS, f64::from),
            RegionKind::Guard { .. } => 1.0,
        }
    }

    /// The size of the shared memory, which every loop uses anew.
    pub fn shared_quads(&self) -> usize {
        let tiles = self.regions.iter().flat_map(Region::with_inner).flat_map(|region| &region.tiles);
        self.team.and_then(|team| tiles.map(|tile| tile.end(team)).max()).unwrap_or(0)
    }

    /// Drops the cells and regions that no store depends on, and counts the operations that are left.
    fn prune(&mut self) -> usize {
        let regions = self.regions.iter().flat_map(Region::with_inner);
        let needs =
            regions.flat_map(|region| region.carried.iter().map(|it| (it.cell, [it.first, it.next, region.control()])));
        let (needs, mut waiting, mut live) =
            (FxHashMap::from_iter(needs), Vec::from_iter(self.stored()), FxHashSet::default());
        while let Some(id) = waiting.pop() {
            if live.insert(id) {
                waiting.extend(self.graph[id].node.operands().iter().chain(needs.get(&id).into_iter().flatten()));
            }
        }
        keep_live(&mut self.regions, &live);
        live.into_iter().filter(|&id| !matches!(self.graph[id].node, Node::Constant(_) | Node::Part(..))).count()
    }

    /// The nodes that `roots` need and `is_known` denies, in an order in which they can be computed.
    pub fn needed(&self, roots: impl IntoIterator<Item = Id>, is_known: impl Fn(Id) -> bool) -> Vec<Id> {
        let (mut waiting, mut found) = (Vec::from_iter(roots), std::collections::BTreeSet::new());
        while let Some(id) = waiting.pop() {
            if !is_known(id) && found.insert(id) {
                waiting.extend(self.graph[id].node.operands());
            }
        }
        found.into_iter().collect()
    }

    /// What a region needs from outside it.
    pub fn needed_before(&self, region: &Region, is_known: impl Fn(Id) -> bool) -> Vec<Id> {
        let all = region.with_inner();
        let roots =
            all.iter().flat_map(|it| it.carried.iter().flat_map(|it| [it.first, it.next]).chain([it.control()]));
        let roots = roots.chain(all.iter().flat_map(|it| &it.tiles).map(|tile| tile.base));
        let older = self.needed(roots, &is_known).into_iter().filter(|&id| id < region.first_own);
        self.needed(older.chain(region.carried.iter().map(|it| it.first)).chain([region.control()]), &is_known)
    }
}

fn keep_live(regions: &mut Vec<Region>, live: &FxHashSet<Id>) {
    regions.retain_mut(|region| {
        region.carried.retain(|carried| live.contains(&carried.cell));
        keep_live(&mut region.inner, live);
        !region.carried.is_empty()
    });
}
