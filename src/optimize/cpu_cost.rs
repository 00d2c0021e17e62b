//! A guess at the time that a trace takes on llvmpipe, which moves each float alone and computes eight at once.

use rustc_hash::FxHashSet;

use super::graph::{Id, Node};
use super::trace::{Region, RegionKind, Trace};

/// Against 1 for a float that is loaded or stored.
const OPERATION: f64 = 0.02;
/// With more floats loaded in its text, Mesa 25 takes seconds to compile a shader.
const MOST_WRITTEN_LOADS: usize = 100;
/// With fewer invocations, cores and their lanes are idle.
const ENOUGH_INVOCATIONS: usize = 128;

/// With whether it would compile quickly.
pub fn of(trace: &Trace) -> (f64, bool) {
    let mut model = Model { trace, known: FxHashSet::default(), written_loads: 0 };
    let stores = trace.stores.iter().map(|(_, floats)| floats.len()).sum::<usize>();
    let each = stores as f64 + model.block(&trace.regions, trace.stored().collect());
    (each * trace.invocations().max(ENOUGH_INVOCATIONS) as f64, model.written_loads <= MOST_WRITTEN_LOADS)
}

/// The most trips that an invocation makes in loops that could be unrolled.
pub fn unrollable_trips(trace: &Trace, regions: &[Region]) -> f64 {
    let trips = regions.iter().map(|region| match region.kind {
        RegionKind::Guard { .. } => unrollable_trips(trace, &region.inner),
        RegionKind::Loop { trips, .. } => {
            let own = if trace.graph.bits(trips).is_some() { 1.0 } else { 0.0 };
            trace.graph[trips].range.high.max(0) as f64 * (own + unrollable_trips(trace, &region.inner))
        }
    });
    trips.sum()
}

struct Model<'a> {
    trace: &'a Trace,
    known: FxHashSet<Id>,
    written_loads: usize,
}

impl Model<'_> {
    fn block(&mut self, regions: &[Region], results: Vec<Id>) -> f64 {
        let (trace, mut cost) = (self.trace, 0.0);
        for region in regions {
            cost += self.compute(trace.needed_before(region, |id| self.known.contains(&id)));
            let outer = self.known.clone();
            cost += trace.likely_trips(region) * self.block(&region.inner, region.results());
            self.known = outer;
        }
        cost + self.compute(trace.needed(results, |id| self.known.contains(&id)))
    }

    fn compute(&mut self, nodes: Vec<Id>) -> f64 {
        let entries = nodes.iter().map(|&id| &self.trace.graph[id]);
        let loads = entries.filter(|it| matches!(it.node, Node::Load(..))).map(|it| it.ty.components()).sum::<usize>();
        self.written_loads += loads;
        self.known.extend(&nodes);
        loads as f64 + OPERATION * nodes.len() as f64
    }
}
