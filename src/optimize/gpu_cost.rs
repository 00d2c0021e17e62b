//! A guess at the time that a trace takes on a GPU, in cycles of one of its processors for each 32 invocations.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Id, Node};
use super::trace::{Region, Trace};
use crate::tree::{BinaryOp, Builtin, Operation, Type};

/// Neighbouring invocations that run together.
const WARP: f64 = 32.0;
/// Of the cache. A second load from the same one costs less.
const FLOATS_IN_A_LINE: i32 = 32;
const OPERATION: f64 = 0.2;
/// For starting an invocation and finding its block.
const OVERHEAD: f64 = 4.0;
/// For each float of the output: the wait for memory, which no schedule shortens.
const MEMORY: f64 = 16.0;
/// With more floats at once, too few invocations fit a processor to hide their waits.
const REGISTERS: f64 = 112.0;
/// For each float that is read from shared memory.
const STAGED: f64 = 0.4;
/// For each float that is loaded and stored there.
const FILLING: f64 = 3.0;
/// For the two of a round.
const BARRIERS: f64 = 8.0;
/// With fewer invocations, a large GPU is partly idle.
const ENOUGH_INVOCATIONS: f64 = 60_000.0;

pub fn of(trace: &Trace) -> f64 {
    let mut model = Model { trace, slopes: slopes(trace), known: FxHashSet::default(), most_held: 0 };
    let stores = trace
        .stores
        .iter()
        .map(|(index, floats)| model.access(*index, floats.len()) + MEMORY * floats.len() as f64)
        .sum::<f64>();
    let each = OVERHEAD + stores + model.block(&trace.regions, trace.stored().collect());
    each * (trace.invocations() as f64).max(ENOUGH_INVOCATIONS) * (model.most_held as f64 / REGISTERS).max(1.0).powi(3)
}

/// How much each node changes from one invocation to the next.
fn slopes(Trace { graph, tilings, .. }: &Trace) -> Vec<f64> {
    let fastest = tilings.iter().rposition(|tiling| tiling.blocks > 1);
    let mut slopes = Vec::<f64>::with_capacity(graph.len());
    for node in (0..graph.len()).map(|id| &graph[id].node) {
        let steepest = node.operands().into_iter().map(|operand| slopes[operand].abs()).fold(0.0, f64::max);
        slopes.push(match node {
            &Node::Start(axis) if Some(axis) == fastest => (tilings[axis].block / tilings[axis].alignment) as f64,
            Node::Sum(terms, _) => terms.iter().map(|&(term, factor)| slopes[term] * f64::from(factor)).sum(),
            Node::Apply(Operation::Binary(BinaryOp::Divide), both) => {
                steepest / graph.bits(both[1].1[0]).map_or(1.0, |bits| f64::from(bits.max(1)))
            }
            Node::Apply(
                Operation::Builtin(Builtin::Min | Builtin::Max) | Operation::Binary(BinaryOp::Remainder),
                _,
            )
            | Node::Select(_) => steepest,
            Node::Staged { .. } => WARP,
            _ if steepest > 0.0 => WARP,
            _ => 0.0,
        });
    }
    slopes
}

struct Model<'a> {
    trace: &'a Trace,
    slopes: Vec<f64>,
    known: FxHashSet<Id>,
    most_held: usize,
}

impl Model<'_> {
    /// In step with the lines of the cache that a warp touches.
    fn access(&self, index: Id, floats: usize) -> f64 {
        (self.slopes[index].abs() * floats as f64).clamp(floats as f64, 2.0 * WARP)
    }

    fn compute(&mut self, nodes: Vec<Id>) -> f64 {
        let graph = &self.trace.graph;
        let mut lines = FxHashSet::default();
        let cost = nodes.iter().map(|&id| match graph[id].node {
            Node::Load(buffer, index) => {
                let ((terms, offset), floats) = (graph.terms(index), graph[id].ty.components());
                let is_new = lines.insert((buffer, terms, offset.div_euclid(FLOATS_IN_A_LINE / floats as i32)));
                (self.access(index, floats) * if is_new { 1.0 } else { 0.5 }).max(floats as f64)
            }
            Node::Staged { .. } => STAGED * graph[id].ty.components() as f64,
            Node::Constant(_) | Node::Cell(_) | Node::Part(..) | Node::Given(_, None, _) => 0.0,
            _ => OPERATION * graph[id].ty.components() as f64,
        });
        let cost = cost.sum();
        self.known.extend(nodes);
        cost
    }

    fn block(&mut self, regions: &[Region], results: Vec<Id>) -> f64 {
        let (trace, mut cost) = (self.trace, 0.0);
        for region in regions {
            cost += self.compute(trace.needed_before(region, |id| self.known.contains(&id)));
            let outer = self.known.clone();
            let body = self.block(&region.inner, region.results());
            cost += trace.likely_trips(region) * (2.0 * OPERATION + self.filling(region) + body);
            self.known = outer;
        }
        let floats = results.iter().filter(|&&id| trace.graph[id].ty == Type::FLOAT).count();
        let nodes = trace.needed(results, |id| self.known.contains(&id));
        self.most_held = self.most_held.max(floats + self.most_loaded(&nodes));
        cost + self.compute(nodes)
    }

    fn filling(&self, region: &Region) -> f64 {
        let Some(team) = self.trace.team.filter(|_| !region.tiles.is_empty()) else { return 0.0 };
        let quads = region.tiles.iter().map(|tile| tile.quads() / team.size[tile.side]).sum::<usize>();
        BARRIERS + FILLING * 4.0 * quads as f64
    }

    /// The most floats that have been loaded and are still to be used.
    fn most_loaded(&self, nodes: &[Id]) -> usize {
        let graph = &self.trace.graph;
        let whole = |id: Id| if let Node::Part(whole, _) = graph[id].node { whole } else { id };
        let uses =
            nodes.iter().flat_map(|&user| graph[user].node.operands().into_iter().map(move |used| (whole(used), user)));
        let (last_use, mut changes) = (FxHashMap::from_iter(uses), Vec::new());
        for &load in nodes.iter().filter(|&&id| matches!(graph[id].node, Node::Load(..) | Node::Staged { .. })) {
            let floats = graph[load].ty.components().cast_signed();
            changes.extend(last_use.get(&load).into_iter().flat_map(|&end| [(load, floats), (end, -floats)]));
        }
        changes.sort_unstable();
        let held = changes.into_iter().scan(0, |held, (_, change)| {
            *held += change;
            Some(*held)
        });
        held.max().unwrap_or(0).cast_unsigned()
    }
}
