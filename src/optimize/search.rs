//! Chooses a schedule without running anything.

use super::{Kernel, Obstacle, cpu_cost, fit, gpu_cost};
use crate::limits::MAX_UNROLL;
use crate::target::{Processor, Schedule};

/// The floats of a block, which must stay in registers.
const MOST_FLOATS: usize = 64;
/// A larger block must promise this share of the time, or less.
const WORTHWHILE: f64 = 0.93;

/// A CPU gains little from more, and compiles them slowly.
const MOST_TEXELS_ON_A_CPU: usize = 16;
/// There, a block must promise this share of the plain shader's time, or less.
const WORTHWHILE_ON_A_CPU: f64 = 0.7;
/// Half of what llvmpipe allows all loops together.
const MOST_TRIPS_ON_A_CPU: f64 = 30_000.0;

/// A schedule after its cost.
type Weighed = (f64, Schedule);

pub fn best(kernel: &Kernel, processor: Processor) -> Result<Schedule, Obstacle> {
    match processor {
        Processor::Gpu => Ok(for_gpu(kernel)?.1),
        Processor::Modest => for_cpu(kernel),
    }
}

pub fn candidates(kernel: &Kernel) -> Result<Vec<Schedule>, Obstacle> {
    let (seen, chosen) = for_gpu(kernel)?;
    let others = for_cpu(kernel).into_iter().chain(seen.into_iter().map(|(_, schedule)| schedule));
    Ok([chosen.clone()].into_iter().chain(others.filter(|other| *other != chosen)).collect())
}

/// All that were weighed, the cheapest first, and the one to take.
fn for_gpu(kernel: &Kernel) -> Result<(Vec<Weighed>, Schedule), Obstacle> {
    let weigh = |block, tiles| {
        let (trace, schedule) = fit::traced(kernel, &Schedule { block, workgroup: None, unroll: MAX_UNROLL, tiles })?;
        Ok::<_, Obstacle>((gpu_cost::of(&trace), schedule))
    };
    let single = weigh(vec![1; kernel.grid.len()], false)?;
    let (mut seen, top) = climb(kernel, single, most_texels(kernel), |block| weigh(block, false).ok());
    let tiled = squarish_blocks(kernel).into_iter().filter_map(|block| weigh(block, true).ok());
    seen.extend(tiled.take_while(|(_, schedule)| schedule.tiles));
    seen.sort_by(|a, b| a.0.total_cmp(&b.0));
    let chosen = if seen[0].0 < WORTHWHILE * top.0 { seen[0].1.clone() } else { top.1 };
    Ok((seen, chosen))
}

/// Only sharing loads pays there. Vectors, unrolling and tiles cost time, most of all to compile.
fn for_cpu(kernel: &Kernel) -> Result<Schedule, Obstacle> {
    let rolled = |block| fit::traced(kernel, &Schedule { block, workgroup: Some([32, 1]), unroll: 1, tiles: false });
    let (trace, single) = rolled(vec![1; kernel.grid.len()])?;
    if cpu_cost::unrollable_trips(&trace, &trace.regions) > MOST_TRIPS_ON_A_CPU {
        return Ok(Schedule { unroll: MAX_UNROLL, ..single });
    }
    let weigh = |block| {
        let (trace, schedule) = rolled(block).ok()?;
        let (cost, compiles_quickly) = cpu_cost::of(&trace);
        compiles_quickly.then_some((cost, schedule))
    };
    let (single, most) = ((cpu_cost::of(&trace).0, single), most_texels(kernel).min(MOST_TEXELS_ON_A_CPU));
    let plain = rolled(kernel.plain_block.into()).map_or(single.0, |(trace, _)| cpu_cost::of(&trace).0);
    let (cost, top) = climb(kernel, single, most, weigh).1;
    (cost < WORTHWHILE_ON_A_CPU * plain).then_some(top).ok_or("its outputs share too few loads")
}

/// Those that were weighed on the way from single outputs to ever larger blocks, and the one where that ended.
fn climb(
    kernel: &Kernel,
    mut best: Weighed,
    most_lanes: usize,
    weigh: impl Fn(Vec<usize>) -> Option<Weighed>,
) -> (Vec<Weighed>, Weighed) {
    let mut seen = vec![best.clone()];
    loop {
        for (axis, factor) in long_axes(kernel).take(3).flat_map(|axis| [(axis, 2), (axis, 4)]) {
            let mut block = best.1.block.clone();
            block[axis] = (block[axis] * factor).min(kernel.grid[axis]);
            if block.iter().product::<usize>() <= most_lanes && seen.iter().all(|(_, known)| known.block != block) {
                seen.extend(weigh(block));
            }
        }
        // Of two that gain alike, the smaller leaves room to grow along another axis.
        let lanes = |schedule: &Schedule| schedule.block.iter().product::<usize>() as f64;
        let gain = |(cost, schedule): &Weighed| (best.0 / cost).ln() / (lanes(schedule) / lanes(&best.1)).ln();
        let better =
            seen.iter().filter(|(cost, schedule)| *cost < WORTHWHILE * best.0 && lanes(schedule) > lanes(&best.1));
        match better.max_by(|a, b| gain(a).total_cmp(&gain(b))).cloned() {
            Some(next) => best = next,
            None => return (seen, best),
        }
    }
}

/// The three largest that fit, on the last two axes.
fn squarish_blocks(kernel: &Kernel) -> Vec<Vec<usize>> {
    let [across, down, ..] = Vec::from_iter(long_axes(kernel))[..] else { return Vec::new() };
    let sides = [[8, 8], [4, 8], [4, 4], [2, 4], [2, 2]].into_iter();
    let blocks = sides.filter(|[rows, columns]| rows * columns <= most_texels(kernel)).take(3).map(|sides| {
        let mut block = vec![1; kernel.grid.len()];
        [block[down], block[across]] = sides;
        block
    });
    blocks.collect()
}

fn most_texels(kernel: &Kernel) -> usize {
    MOST_FLOATS / kernel.module[kernel.texel].returns.components()
}

/// The last first.
fn long_axes(kernel: &Kernel) -> impl Iterator<Item = usize> {
    (0..kernel.grid.len()).rev().filter(|&axis| kernel.grid[axis] > 1)
}
