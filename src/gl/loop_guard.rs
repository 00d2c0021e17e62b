//! llvmpipe shares one budget of 65,535 iterations among all loops, and then leaves them silently.
//!
//! Once the budget is spent, every later loop runs only once. So a short loop after the kernel
//! tells, and raises a flag in a buffer.

use crate::glsl::UNIFORM_BINDING;
use crate::syntax::{Lexer, replace_words};

/// Above those of a compute shader's own buffers.
pub const BINDING: usize = UNIFORM_BINDING;
/// A uniform that is set to [`TRIPS`], so that the compiler cannot unroll the loop.
pub const TRIPS_UNIFORM: &str = "glc_trips";
pub const TRIPS: i32 = 3;

/// The guarded form of a translated shader, if it has a loop.
pub fn guard(text: &str) -> Option<String> {
    Lexer::new(text).find(|token| matches!(token.text, "for" | "while"))?;
    let body = replace_words(text.split_once('\n')?.1, |word| match word {
        "main" => Some("glc_kernel"),
        "discard" => Some("glc_checkBudget(); discard"),
        _ => None,
    });
    Some(format!(
        "#version 310 es
layout(std430, binding = {BINDING}) buffer glc_Guard {{ highp float glc_spent; }};
uniform highp int {TRIPS_UNIFORM};
void glc_checkBudget() {{
  highp int glc_made = 0;
  for (highp int glc_i = 0; glc_i < {TRIPS_UNIFORM}; glc_i++) glc_made += 1 + glc_i;
  if (glc_made != {}) glc_spent = 1.0;
}}
{body}
void main() {{
  glc_kernel();
  glc_checkBudget();
}}
",
        TRIPS * (TRIPS + 1) / 2
    ))
}
