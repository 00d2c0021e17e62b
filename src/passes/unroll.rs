//! Writes out the bodies of long, counted loops.
//!
//! A driver waits for each load in a loop's body before it starts on the next few, but it starts many at once if they
//! stand in a row. The order of the arithmetic stays.

use crate::tree::{Module, StmtKind};

const MOST_COPIES: usize = 64;
const LEAST_TRIPS: usize = 256;
const MOST_BODY_EXPRESSIONS: usize = 40;

/// The code must be normalized.
pub fn unroll_long_loops(module: &mut Module) {
    module.rewrite_statements(|module, statement| {
        let StmtKind::Loop(repeated) = &mut statement.kind else { return };
        let Some(trips) = module.trips(repeated).filter(|&trips| trips >= LEAST_TRIPS) else { return };
        let is_straight = !repeated
            .body
            .iter()
            .any(|inner| inner.holds(&|kind| matches!(kind, StmtKind::Loop(_) | StmtKind::Continue)));
        if is_straight && module.expressions_in(&repeated.body).len() <= MOST_BODY_EXPRESSIONS {
            // The count is a multiple of the copies, so the test is needed only between rounds.
            let copies = MOST_COPIES.min(1 << trips.trailing_zeros());
            let round = [StmtKind::Block(std::mem::take(&mut repeated.body)).into(), repeated.step[0].clone()];
            repeated.body = round.into_iter().cycle().take(2 * copies - 1).collect();
        }
    });
}
