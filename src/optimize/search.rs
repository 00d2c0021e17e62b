//! Chooses a schedule without running anything.

use super::team::Team;
use super::tiling::Tiling;
use super::trace::{self, Round, Trace};
use super::{Kernel, Obstacle, cost, tiles};
use crate::limits::MAX_UNROLL;
use crate::target::{Processor, Schedule};

/// The floats of a block, which must stay in registers.
const MOST_FLOATS: usize = 64;
/// A larger block must promise this share of the time, or less.
const WORTHWHILE: f64 = 0.93;
/// With fewer, small workgroups spread the work over more processors.
const FEW_INVOCATIONS: usize = 1 << 14;
/// A long loop has copies of its body, up to about this many nodes.
const NODES_IN_A_ROUND: usize = 800;
const SIDE_OF_A_TEAM: usize = 16;

/// With the schedule as it was followed. That has a block for each of the kernel's axes, none longer than its axis, and
/// tiles only if there is something to share.
pub fn traced(kernel: &Kernel, schedule: &Schedule) -> Result<(Trace, Schedule), Obstacle> {
    let given = schedule.block.iter().rev().copied().chain(std::iter::repeat(1));
    let mut block = Vec::from_iter(kernel.grid.iter().rev().zip(given).map(|(&size, block)| block.min(size)));
    block.reverse();
    let tilings = Tiling::all(&kernel.grid, &block);
    let filled = |usual, tiles| Schedule {
        block: block.clone(),
        workgroup: schedule.workgroup.or(usual),
        unroll: schedule.unroll,
        tiles,
    };
    let tiled = filled(usual_team(&tilings), true);
    if let Some(trace) = schedule.tiles.then(|| tiles::trace(kernel, &tiled)).flatten() {
        return Ok((trace, tiled));
    }
    let trace = trace::of(kernel, &block, Round { trips: schedule.unroll, nodes: NODES_IN_A_ROUND })?;
    Ok((trace, filled(Some(usual_workgroup(&tilings)), false)))
}

fn usual_team(tilings: &[Tiling]) -> Option<[usize; 2]> {
    let axes = Team::of(tilings, [1, 1])?.axes;
    Some(axes.map(|axis| tilings[axis].blocks.next_power_of_two().min(SIDE_OF_A_TEAM)))
}

fn usual_workgroup(tilings: &[Tiling]) -> [usize; 2] {
    let counts = Vec::from_iter(tilings.iter().map(|tiling| tiling.blocks).filter(|&count| count > 1));
    match counts[..] {
        _ if counts.iter().product::<usize>() <= FEW_INVOCATIONS => [16, 1],
        // A square of blocks shares its loads in the cache, as a block does in registers.
        [.., down, across] if down >= 8 && across >= 16 => [16, 8],
        _ => [128, 1],
    }
}

fn weigh(kernel: &Kernel, block: Vec<usize>, tiles: bool) -> Result<(f64, Schedule), Obstacle> {
    let (trace, schedule) = traced(kernel, &Schedule { block, workgroup: None, unroll: MAX_UNROLL, tiles })?;
    Ok((cost::of(&trace), schedule))
}

fn most_texels(kernel: &Kernel) -> usize {
    MOST_FLOATS / kernel.module[kernel.texel].returns.components()
}

/// The last first.
fn long_axes(kernel: &Kernel) -> impl Iterator<Item = usize> {
    (0..kernel.grid.len()).rev().filter(|&axis| kernel.grid[axis] > 1)
}

/// Blocks on the last two axes, from the largest down, as long as they have loads to share.
fn with_tiles(kernel: &Kernel) -> Vec<(f64, Schedule)> {
    let [across, down, ..] = Vec::from_iter(long_axes(kernel))[..] else { return Vec::new() };
    let sides = [[8, 8], [4, 8], [4, 4], [2, 4], [2, 2]].into_iter();
    let weighed = sides.filter(|[rows, columns]| rows * columns <= most_texels(kernel)).take(3).map(|sides| {
        let mut block = vec![1; kernel.grid.len()];
        [block[down], block[across]] = sides;
        weigh(kernel, block, true)
    });
    weighed.flatten().take_while(|(_, schedule)| schedule.tiles).collect()
}

/// Those that were weighed on the way from single outputs to ever larger blocks, and the one where that ended.
fn climb(kernel: &Kernel) -> Result<(Vec<(f64, Schedule)>, Schedule), Obstacle> {
    let (most_lanes, axes) = (most_texels(kernel), Vec::from_iter(long_axes(kernel).take(3)));
    let mut best = weigh(kernel, vec![1; kernel.grid.len()], false)?;
    let mut seen = vec![best.clone()];
    loop {
        for (&axis, factor) in axes.iter().flat_map(|axis| [(axis, 2), (axis, 4)]) {
            let mut block = best.1.block.clone();
            block[axis] = (block[axis] * factor).min(kernel.grid[axis]);
            if block.iter().product::<usize>() <= most_lanes && seen.iter().all(|(_, known)| known.block != block) {
                seen.extend(weigh(kernel, block, false));
            }
        }
        // Of two that gain alike, the smaller leaves room to grow along another axis.
        let lanes = |schedule: &Schedule| schedule.block.iter().product::<usize>() as f64;
        let gain = |(cost, schedule): &(f64, Schedule)| (best.0 / cost).ln() / (lanes(schedule) / lanes(&best.1)).ln();
        let better =
            seen.iter().filter(|(cost, schedule)| *cost < WORTHWHILE * best.0 && lanes(schedule) > lanes(&best.1));
        match better.max_by(|a, b| gain(a).total_cmp(&gain(b))).cloned() {
            Some(next) => best = next,
            None => break,
        }
    }
    seen.extend(with_tiles(kernel));
    seen.sort_by(|a, b| a.0.total_cmp(&b.0));
    let chosen = if seen[0].0 < WORTHWHILE * best.0 { seen[0].1.clone() } else { best.1 };
    Ok((seen, chosen))
}

pub fn best(kernel: &Kernel, _processor: Processor) -> Result<Schedule, Obstacle> {
    Ok(climb(kernel)?.1)
}

pub fn candidates(kernel: &Kernel) -> Result<Vec<Schedule>, Obstacle> {
    let (seen, chosen) = climb(kernel)?;
    let others = seen.into_iter().map(|(_, schedule)| schedule).filter(|other| *other != chosen);
    Ok([chosen.clone()].into_iter().chain(others).collect())
}
