//! Finds the loads that a whole row or column of a workgroup makes alike, so that it can make them once, together.

use std::collections::BTreeMap;

use super::Kernel;
use super::graph::{Graph, Id, Node};
use super::team::{Team, Tile};
use super::trace::{self, Region, RegionKind, Round, Trace};
use crate::limits::MAX_WORKGROUPS;
use crate::target::Schedule;
use crate::tree::Type;

/// The 16 KiB that WebGPU and OpenGL ES 3.1 promise.
const MOST_QUADS: usize = 1024;
/// Each round has two barriers, so it should be long.
const NODES_IN_A_ROUND: usize = 4000;
const MOST_TRIPS_IN_A_ROUND: usize = 32;

/// Whether a value may differ along a workgroup's rows, and down its columns.
type Variation = [bool; 2];

/// With the longest rounds that fit. `None` if there is nothing to share.
pub fn trace(kernel: &Kernel, schedule: &Schedule) -> Option<Trace> {
    let longest = schedule.unroll.min(MOST_TRIPS_IN_A_ROUND);
    let mut unrolls = std::iter::successors(Some(longest), |&unroll| (unroll > 1).then_some(unroll / 2));
    let fitting = unrolls.find_map(|trips| {
        let mut trace = trace::of(kernel, &schedule.block, Round { trips, nodes: NODES_IN_A_ROUND }).ok()?;
        trace.team = Team::of(&trace.tilings, schedule.workgroup?);
        share(&mut trace);
        (trace.shared_quads() <= MOST_QUADS).then_some(trace)
    })?;
    let groups = fitting.team?.groups(&fitting.tilings);
    (fitting.shared_quads() > 0 && groups.iter().all(|&groups| groups <= MAX_WORKGROUPS)).then_some(fitting)
}

fn share(trace: &mut Trace) {
    let Some(team) = trace.team else { return };
    let variations = variations(trace, team);
    let mut regions = std::mem::take(&mut trace.regions);
    share_within(&mut regions, trace, team, &variations);
    trace.regions = regions;
}

/// For each node.
fn variations(trace: &Trace, team: Team) -> Vec<Variation> {
    let all = trace.regions.iter().flat_map(Region::with_inner);
    let counters = Vec::from_iter(all.filter_map(|region| fixed_counter(region, &trace.graph)));
    let mut variations = Vec::<Variation>::with_capacity(trace.graph.len());
    for id in 0..trace.graph.len() {
        variations.push(match &trace.graph[id].node {
            &Node::Start(axis) => team.axes.map(|own| own == axis),
            Node::Cell(_) => [!counters.contains(&id); 2],
            node => [0, 1].map(|side| node.operands().into_iter().any(|operand| variations[operand][side])),
        });
    }
    variations
}

/// That of a loop which every invocation goes round equally often. Only there may a barrier stand.
fn fixed_counter(region: &Region, graph: &Graph) -> Option<Id> {
    let RegionKind::Loop { counter, trips } = region.kind else { return None };
    graph.bits(trips).map(|_| counter)
}

fn share_within(regions: &mut [Region], trace: &mut Trace, team: Team, variations: &[Variation]) {
    for region in regions {
        match fixed_counter(region, &trace.graph) {
            Some(counter) if region.inner.is_empty() => share_round(region, counter, trace, team, variations),
            Some(_) => share_within(&mut region.inner, trace, team, variations),
            None => {}
        }
    }
}

fn share_round(region: &mut Region, counter: Id, trace: &mut Trace, team: Team, variations: &[Variation]) {
    let is_older = |id| id < region.first_own;
    // By their buffer and the terms of their index, and then by its constant.
    let mut families = BTreeMap::<_, BTreeMap<i32, Id>>::new();
    for id in trace.needed(region.results(), is_older) {
        if let Node::Load(buffer, index) = trace.graph[id].node {
            let (terms, offset) = trace.graph.terms(index);
            families.entry((buffer, terms)).or_default().insert(offset, id);
        }
    }
    // All tiles are filled before any is read, so none may wait for another load of the round.
    families.retain(|(_, terms), _| {
        let needs = trace.needed(terms.iter().map(|&(term, _)| term), is_older);
        needs.contains(&counter) && !needs.iter().any(|&id| matches!(trace.graph[id].node, Node::Load(..)))
    });

    let mut start = 0;
    for ((buffer, terms), loads) in families {
        let Some(&any) = loads.values().next() else { continue };
        let side = match variations[any] {
            [false, true] => 0,
            [true, false] => 1,
            _ => continue,
        };
        let in_a_quad = if trace.graph[any].ty == Type::VEC4 { 1 } else { 4 };
        let (quads, sharers) = (loads.len().div_ceil(in_a_quad), team.size[side]);
        if quads < 2 || sharers < 2 || 2 * quads < sharers {
            continue;
        }
        let mut loads = Vec::from_iter(loads);
        if in_a_quad > 1 {
            // Floats that are used together share a quad, which then holds registers only briefly.
            loads.sort_by_key(|&(_, load)| load);
        }
        // Every sharer loads equally many, so the last is repeated.
        let mut offsets = Vec::from_iter(loads.iter().map(|&(offset, _)| offset));
        offsets.resize(quads.next_multiple_of(sharers) * in_a_quad, offsets[offsets.len() - 1]);
        for (place, (_, load)) in loads.into_iter().enumerate() {
            trace.graph.replace(load, Node::Staged { tile: region.tiles.len(), place });
        }
        let tile = Tile { buffer, base: trace.graph.sum(&terms, 0), offsets, in_a_quad, side, start };
        start = tile.end(team);
        region.tiles.push(tile);
    }
}
