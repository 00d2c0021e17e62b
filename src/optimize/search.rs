//! Chooses a schedule without running anything.

use super::trace::{self, Tiling};
use super::{Kernel, Obstacle, cost};
use crate::limits::MAX_UNROLL;
use crate::target::Schedule;

/// The floats of a block, which must stay in registers.
const MOST_FLOATS: usize = 64;
/// A larger block must promise this share of the time, or less.
const WORTHWHILE: f64 = 0.93;
/// With fewer, small workgroups spread the work over more processors.
const FEW_INVOCATIONS: usize = 1 << 14;

/// A schedule with a block for each of the kernel's axes, none longer than its axis. Its own are for the last ones.
pub fn fitted(kernel: &Kernel, schedule: &Schedule) -> Schedule {
    let given = schedule.block.iter().rev().copied().chain(std::iter::repeat(1));
    let mut block = Vec::from_iter(kernel.grid.iter().rev().zip(given).map(|(&size, block)| block.min(size)));
    block.reverse();
    let usual = with_block(kernel, block);
    Schedule { workgroup: schedule.workgroup.or(usual.workgroup), unroll: schedule.unroll, ..usual }
}

fn with_block(kernel: &Kernel, block: Vec<usize>) -> Schedule {
    let counts = kernel.grid.iter().zip(&block).map(|(&size, &block)| Tiling::of(size, block).blocks);
    let counts = Vec::from_iter(counts.filter(|&count| count > 1));
    let workgroup = match counts[..] {
        _ if counts.iter().product::<usize>() <= FEW_INVOCATIONS => [16, 1],
        // A square of blocks shares its loads in the cache, as a block does in registers.
        [.., down, across] if down >= 8 && across >= 16 => [16, 8],
        _ => [128, 1],
    };
    Schedule { block, workgroup: Some(workgroup), unroll: MAX_UNROLL }
}

/// Those that were weighed on the way from single outputs to ever larger blocks, and the one where that ended.
fn climb(kernel: &Kernel) -> Result<(Vec<(f64, Schedule)>, Schedule), Obstacle> {
    let weigh = |block| {
        let schedule = with_block(kernel, block);
        trace::of(kernel, &schedule).map(|trace| (cost::of(&trace), schedule))
    };
    let most_lanes = MOST_FLOATS / kernel.module[kernel.texel].returns.components();
    let axes = Vec::from_iter((0..kernel.grid.len()).filter(|&axis| kernel.grid[axis] > 1).rev().take(3));
    let mut best = weigh(vec![1; kernel.grid.len()])?;
    let mut seen = vec![best.clone()];
    loop {
        for (&axis, factor) in axes.iter().flat_map(|axis| [(axis, 2), (axis, 4)]) {
            let mut block = best.1.block.clone();
            block[axis] = (block[axis] * factor).min(kernel.grid[axis]);
            if block.iter().product::<usize>() <= most_lanes && seen.iter().all(|(_, known)| known.block != block) {
                seen.extend(weigh(block));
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
    seen.sort_by(|a, b| a.0.total_cmp(&b.0));
    let chosen = if seen[0].0 < WORTHWHILE * best.0 { seen[0].1.clone() } else { best.1 };
    Ok((seen, chosen))
}

pub fn best(kernel: &Kernel) -> Result<Schedule, Obstacle> {
    Ok(climb(kernel)?.1)
}

pub fn candidates(kernel: &Kernel) -> Result<Vec<Schedule>, Obstacle> {
    let (seen, chosen) = climb(kernel)?;
    let others = seen.into_iter().map(|(_, schedule)| schedule).filter(|other| *other != chosen);
    Ok([chosen.clone()].into_iter().chain(others).collect())
}
