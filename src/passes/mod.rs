//! Rewrites of the typed tree. Each keeps what the shader computes, or makes explicit what WebGL promises.

mod branches;
mod columns;
mod fixed_indices;
mod guards;
mod loop_limits;
mod sequence;
mod stores;
mod uniforms;
mod unroll;
mod webgl;

pub use branches::{flatten_deep_conditions, switches_to_conditions};
pub use fixed_indices::hide_fixed_indices;
pub use guards::{
    BUDGET_TRIPS, atan_at_origin, detect_spent_budget, keep_endless_loops, round_to_halves, store_whole_vectors,
};
pub use loop_limits::hide_loop_limits;
pub use sequence::Lazy;
pub use uniforms::pad_uniforms;
pub use unroll::unroll_long_loops;
pub use webgl::{clamp_indices, ensure_colour_output, spell_out_zeros, write_varyings};

use crate::tree::{FunctionId, Module};

/// Brings the code that `entry` leads to into the plain form that every back end takes:
///
/// - An effect is a statement of its own: an assignment, a call, or a declaration whose value is a call.
/// - An `out` or `inout` argument is a local that nothing else uses during the call.
/// - A loop tests first, and its step is a list of such statements.
/// - No swizzle is indexed or swizzled, and no `switch` jumps over a declaration.
/// - `entry` starts by declaring the globals and the outputs, and a function that has a result ends with `return`.
///
/// The operators that `lazy` names become `if`s, so the rest may evaluate all their operands.
pub fn normalize(module: &mut Module, entry: FunctionId, lazy: Lazy) {
    webgl::start_globals_in(module, entry);
    webgl::return_zero_at_ends(module);
    sequence::merge_swizzles(module);
    sequence::run(module, entry, lazy);
    // `(a, v.zy)[i]` has only now become a part of a swizzle.
    sequence::merge_swizzles(module);
}
