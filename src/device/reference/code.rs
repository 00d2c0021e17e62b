//! The register code that the engine runs. A register holds one 32-bit number for each lane of a tile.
//!
//! Operations compute every lane, whether it is active or not. Only stores, reports and control flow heed the mask.
//! Each `If`, `Scope` and `Loop` is a *construct*, at whose end the lanes that left it early become active again.

use super::emulation::Rounding;
use crate::tree::{Primitive, Tokens};

pub type Register = u32;

/// As a number of constructs: all that are open, in this routine and in its callers.
pub const ALL_CONSTRUCTS: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Primitive(Primitive),
    Round(Rounding),
    /// The texel that a coordinate falls in, along a side of this many.
    Nearest(u32),
    /// A channel of an input's texel.
    Texel {
        input: u32,
        channel: u32,
    },
    /// The float at an offset into an input.
    Float {
        input: u32,
    },
    /// The value in this corner of the lane's 2x2 quad: 1 is across, and 2 is up.
    Corner(u32),
}

/// The registers from `first` on, as an array.
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub first: Register,
    pub length: u32,
}

#[derive(Debug)]
pub enum Step {
    /// Operands that it does not take repeat the first.
    Compute {
        op: Op,
        to: Register,
        from: [Register; 3],
    },
    /// Lanes that wait at the innermost `shielded` constructs keep their value. No others can see `to` again.
    Store {
        to: Register,
        from: Register,
        shielded: u32,
        is_last_use: bool,
    },
    Gather {
        to: Register,
        table: Table,
        offset: Register,
    },
    Scatter {
        from: Register,
        table: Table,
        offset: Register,
    },
    /// 1 in the active lanes, and 0 in the others.
    Activity {
        to: Register,
    },
    If {
        condition: Register,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    Scope(Vec<Step>),
    /// Repeats until every lane has left.
    Loop {
        body: Vec<Step>,
        tokens: Tokens,
    },
    /// The lanes in which `when` is not 0 leave the innermost `constructs`.
    Leave {
        when: Register,
        constructs: u32,
    },
    Call(usize),
    /// Tells the listener of the active lanes in which `when` is not 0.
    Report {
        site: usize,
        when: Register,
        values: Vec<Register>,
    },
}

#[derive(Default)]
pub struct Listing {
    /// The last is the entry. Each calls only those before it.
    pub routines: Vec<Vec<Step>>,
    /// What each register holds at the start.
    pub initial: Vec<u32>,
    /// The column and row of each lane's texel.
    pub position: [Register; 2],
    /// What the rasterizer sets, if the stage has a vertex shader.
    pub interpolated: Vec<Register>,
    pub is_discarded: Register,
    /// The channels of the result.
    pub outputs: Vec<Register>,
    pub uses_quads: bool,
}

impl Table {
    pub fn registers(self) -> std::ops::Range<Register> {
        self.first..self.first + self.length
    }
}

impl Step {
    /// The single register that it writes, and those that it reads.
    pub fn registers(&mut self) -> (Option<&mut Register>, Vec<&mut Register>) {
        match self {
            Self::Compute { to, from, .. } => (Some(to), from.iter_mut().collect()),
            Self::Store { to, from, .. } | Self::Gather { to, offset: from, .. } => (Some(to), vec![from]),
            Self::Activity { to } => (Some(to), Vec::new()),
            Self::Scatter { from, offset, .. } => (None, vec![from, offset]),
            Self::If { condition: when, .. } | Self::Leave { when, .. } => (None, vec![when]),
            Self::Report { when, values, .. } => (None, values.iter_mut().chain([when]).collect()),
            Self::Scope(_) | Self::Loop { .. } | Self::Call(_) => (None, Vec::new()),
        }
    }

    pub fn table(&mut self) -> Option<&mut Table> {
        if let Self::Gather { table, .. } | Self::Scatter { table, .. } = self { Some(table) } else { None }
    }

    pub fn blocks(&mut self) -> Vec<&mut Vec<Self>> {
        match self {
            Self::If { then, otherwise, .. } => vec![then, otherwise],
            Self::Scope(body) | Self::Loop { body, .. } => vec![body],
            _ => Vec::new(),
        }
    }
}

/// Visits each step, and then those in it.
pub fn walk(steps: &mut [Step], visit: &mut impl FnMut(&mut Step)) {
    for step in steps {
        visit(step);
        step.blocks().into_iter().for_each(|inner| walk(inner, visit));
    }
}
