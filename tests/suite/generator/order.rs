//! Keeps one operand from writing what another reads or writes, unless GLSL orders the two.

use super::Generator;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// An access, and the id of its variable.
pub type Use = (Access, usize);

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freedom {
    Constant,
    NoEffects,
    #[default]
    Effects,
}

#[derive(Default)]
pub struct Order {
    pub freedom: Freedom,
    /// The uses that may happen either before or after the code being written.
    pub unordered: Vec<Use>,
    /// Every use in this function so far.
    pub history: Vec<Use>,
}

impl Order {
    pub fn permits(&self, (access, id): Use) -> bool {
        let conflicts = |&(other, used): &Use| used == id && (access == Access::Write || other == Access::Write);
        (access == Access::Read || self.freedom == Freedom::Effects) && !self.unordered.iter().any(conflicts)
    }

    pub fn record(&mut self, used: Use) {
        self.unordered.push(used);
        self.history.push(used);
    }

    pub fn end_statement(&mut self) {
        self.unordered.clear();
    }
}

impl Generator {
    /// Writes two pieces of code of which GLSL evaluates `first` first, so that they may share variables.
    pub(super) fn in_order<A, B>(
        &mut self,
        first: impl FnOnce(&mut Self) -> A,
        second: impl FnOnce(&mut Self) -> B,
    ) -> (A, B) {
        let start = self.order.unordered.len();
        let first = first(self);
        let finished = self.order.unordered.split_off(start);
        let second = second(self);
        self.order.unordered.extend(finished);
        (first, second)
    }

    pub(super) fn limited_to<T>(&mut self, freedom: Freedom, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.order.freedom;
        self.order.freedom = outer.min(freedom);
        let written = write(self);
        self.order.freedom = outer;
        written
    }
}
