//! Fits a schedule to a kernel, and fills in what it leaves open.

use super::team::Team;
use super::tiling::Tiling;
use super::trace::{self, Round, Trace};
use super::{Kernel, Obstacle, tiles};
use crate::target::Schedule;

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
