//! A workgroup whose invocations load together, and the tiles of shared memory that they fill.

use super::graph::Id;
use super::tiling::Tiling;
use crate::tree::VariableId;

/// It lies along two axes of the output. On the others, all its invocations have the same block.
#[derive(Clone, Copy)]
pub struct Team {
    /// The axis along its rows, and the one down its columns.
    pub axes: [usize; 2],
    pub size: [usize; 2],
}

impl Team {
    /// On the last two axes that have several blocks.
    pub fn of(tilings: &[Tiling], size: [usize; 2]) -> Option<Self> {
        let mut axes = (0..tilings.len()).rev().filter(|&axis| tilings[axis].blocks > 1);
        Some(Self { axes: [axes.next()?, axes.next()?], size })
    }

    /// The invocations along each of its axes, which fill whole workgroups.
    pub fn span(self, tilings: &[Tiling]) -> [usize; 2] {
        [0, 1].map(|side| tilings[self.axes[side]].blocks.next_multiple_of(self.size[side]))
    }

    pub fn groups(self, tilings: &[Tiling]) -> [usize; 2] {
        let ([across, down], outer) = (self.span(tilings), &tilings[..self.axes[1]]);
        [across / self.size[0], down / self.size[1] * outer.iter().map(|it| it.blocks).product::<usize>()]
    }
}

/// What a round of a loop loads from one buffer. Shared memory holds it in quads, which are `vec4`s.
pub struct Tile {
    pub buffer: VariableId,
    /// The indices are this plus each offset.
    pub base: Id,
    pub offsets: Vec<i32>,
    /// How many loads fill a quad.
    pub in_a_quad: usize,
    /// 0 if the invocations of a row share it, and 1 if those of a column do. Each row or column has its own copy.
    pub side: usize,
    /// Its first quad in shared memory.
    pub start: usize,
}

impl Tile {
    /// Of one copy.
    pub fn quads(&self) -> usize {
        self.offsets.len() / self.in_a_quad
    }

    pub fn end(&self, team: Team) -> usize {
        self.start + self.quads() * team.size[1 - self.side]
    }
}
