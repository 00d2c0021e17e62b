//! Times work on the GPU: with a timer query where there is one, and else until a fence is passed.

use std::time::{Duration, Instant};

use glow::HasContext;

use super::Result;
use super::context::{Context, not_created};

/// Set when a change of clock or a context switch has spoilt the timers. Reading it clears it.
const GPU_DISJOINT_EXT: u32 = 0x8fbb;

pub enum Timer {
    Query(glow::Query),
    Fence(Instant),
}

impl Timer {
    pub fn start(gl: &Context) -> Result<Self> {
        // SAFETY: the one query here writes one value.
        unsafe {
            gl.finish();
            // A software renderer's own clock misses the work of its other threads.
            if !gl.has("GL_EXT_disjoint_timer_query") || gl.is_software() {
                return Ok(Self::Fence(Instant::now()));
            }
            gl.get_parameter_i32(GPU_DISJOINT_EXT);
            let query = gl.create_query().map_err(not_created)?;
            gl.begin_query(glow::TIME_ELAPSED, query);
            Ok(Self::Query(query))
        }
    }

    /// `None` if the measurement cannot be trusted.
    pub fn stop(self, gl: &Context) -> Result<Option<Duration>> {
        // SAFETY: each query writes one value, and each object is deleted once.
        unsafe {
            match self {
                Self::Query(query) => {
                    gl.end_query(glow::TIME_ELAPSED);
                    // A result too large for 32 bits, about 4.3 s, comes back as the largest value.
                    let started = Instant::now();
                    let nanoseconds = gl.get_query_parameter_u32(query, glow::QUERY_RESULT);
                    gl.delete_query(query);
                    let time = if nanoseconds == u32::MAX {
                        started.elapsed()
                    } else {
                        Duration::from_nanos(nanoseconds.into())
                    };
                    Ok((gl.get_parameter_i32(GPU_DISJOINT_EXT) == 0).then_some(time))
                }
                Self::Fence(started) => {
                    let fence = gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0).map_err(not_created)?;
                    while gl.client_wait_sync(fence, glow::SYNC_FLUSH_COMMANDS_BIT, i32::MAX) == glow::TIMEOUT_EXPIRED {
                    }
                    gl.delete_sync(fence);
                    Ok(Some(started.elapsed()))
                }
            }
        }
    }
}
