//! Times work on the GPU: with a timer query where there is one, and else by the wall clock.

use std::time::{Duration, Instant};

use glow::HasContext;

use super::Result;
use super::context::{Context, not_created};

/// Set when a change of clock or a context switch has spoilt the timers. Reading it clears it.
const GPU_DISJOINT_EXT: u32 = 0x8fbb;
/// A query may count nanoseconds in as few as 30 bits. The wall clock is good enough for anything longer.
const LONGEST_QUERY: Duration = Duration::from_secs(1);

pub struct Timer {
    started: Instant,
    query: Option<glow::Query>,
}

impl Timer {
    pub fn start(gl: &Context) -> Result<Self> {
        // A software renderer's own clock misses the work of its other threads.
        let has_queries = gl.has("GL_EXT_disjoint_timer_query") && !gl.is_software();
        // SAFETY: the one query here writes one value.
        unsafe {
            gl.finish();
            let query = has_queries.then(|| gl.create_query()).transpose().map_err(not_created)?;
            if let Some(query) = query {
                gl.get_parameter_i32(GPU_DISJOINT_EXT);
                gl.begin_query(glow::TIME_ELAPSED, query);
            }
            Ok(Self { started: Instant::now(), query })
        }
    }

    /// `None` if the measurement cannot be trusted.
    pub fn stop(self, gl: &Context) -> Result<Option<Duration>> {
        // SAFETY: each query writes one value, and each object is deleted once.
        unsafe {
            let Some(query) = self.query else {
                let fence = gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0).map_err(not_created)?;
                while gl.client_wait_sync(fence, glow::SYNC_FLUSH_COMMANDS_BIT, i32::MAX) == glow::TIMEOUT_EXPIRED {}
                gl.delete_sync(fence);
                return Ok(Some(self.started.elapsed()));
            };
            gl.end_query(glow::TIME_ELAPSED);
            let counted = Duration::from_nanos(gl.get_query_parameter_u32(query, glow::QUERY_RESULT).into());
            let waited = self.started.elapsed();
            gl.delete_query(query);
            // A driver's counter may also have no bits at all.
            if counted.is_zero() || waited > LONGEST_QUERY {
                return Ok(Some(waited));
            }
            Ok((gl.get_parameter_i32(GPU_DISJOINT_EXT) == 0).then_some(counted))
        }
    }
}
