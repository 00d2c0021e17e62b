//! Times the phases of a run.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::Runner;
use super::protocol::Request;
use super::session::Session;
use super::worker::Outcome;
use crate::compile::{Compiled, Stage};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::gl::{Draw, Id, Slot, StorageSpec};
use crate::target::Engine;

/// Times are in milliseconds.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    pub renderer: String,
    /// `timer-query` or `fence`.
    pub clock: &'static str,
    pub compile_ms: f64,
    pub link_ms: f64,
    pub upload_ms: f64,
    /// Drivers put off much of their compiling until then.
    pub first_run_ms: f64,
    pub kernel_ms: Spread,
    pub download_ms: f64,
    /// Each tensor counts once for each draw that reads or writes it.
    pub bytes: usize,
    pub gb_per_second: f64,
    /// A plain copy of a buffer as large as the output, for the compute engine.
    pub copy_gb_per_second: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    pub median: f64,
    pub min: f64,
    pub max: f64,
    pub runs: usize,
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

impl Runner {
    pub(crate) fn measure(&mut self, compiled: &Compiled, warm_ups: usize, runs: usize) -> Result<Measurement> {
        let last = compiled.stage_of(None)?;
        let drawn = || compiled.all_stages().filter(|stage| stage.is_drawn());
        let bytes_of = |texture: usize| compiled.textures[texture].layout.bytes(&compiled.settings);
        let draws_of = |stage: &Stage| stage.step.repeat.as_ref().map_or(1, |repeat| repeat.times);
        let bytes = drawn()
            .map(|stage| {
                draws_of(stage) * stage.textures_read().chain([stage.step.writes]).map(bytes_of).sum::<usize>()
            })
            .sum();

        self.with_session(compiled, last, false, &mut |session| {
            session.keeps_storage = true;
            drawn().try_for_each(|stage| session.prepare(stage).map(drop))?;
            let setup = session.worker.finish()?;
            let mut run = |session: &mut Session<'_, '_>| session.run(last, &mut |_, _, _, _| Ok(())).map(drop);
            let started = Instant::now();
            run(session).and_then(|()| session.worker.finish())?;
            let first_run = started.elapsed();
            let kernel_ms = time(session, warm_ups, runs, &mut run)?;
            let (output, layout) = (compiled.stages[last].step.writes, compiled.stages[last].output());
            let (_, read) = session.read(output, layout)?;

            let is_compute = compiled.settings.engine == Engine::Compute;
            let copy_gb_per_second =
                is_compute.then(|| copy_rate(session, output, bytes_of(output), warm_ups, runs)).transpose()?.flatten();
            let driver = &session.worker.capabilities;
            Ok(Measurement {
                renderer: driver.renderer.clone(),
                clock: if driver.timer_queries && !driver.software { "timer-query" } else { "fence" },
                compile_ms: milliseconds(setup.compile),
                link_ms: milliseconds(setup.link),
                upload_ms: milliseconds(setup.upload),
                first_run_ms: milliseconds(first_run),
                kernel_ms,
                download_ms: milliseconds(read.download),
                bytes,
                gb_per_second: bytes as f64 / kernel_ms.median / 1e6,
                copy_gb_per_second,
            })
        })
    }
}

/// The bandwidth of a shader that copies whole vectors. `glCopyBufferSubData` would flatter any
/// kernel: NVIDIA's is more than ten times slower.
fn copy_rate(
    session: &mut Session<'_, '_>,
    from: Id,
    bytes: usize,
    warm_ups: usize,
    runs: usize,
) -> Outcome<Option<f64>> {
    const GROUP: usize = 128;
    const GROUPS_IN_A_ROW: usize = 1024;
    let vectors = bytes / 16;
    if vectors == 0 {
        return Ok(None);
    }
    let (program, output) = (session.fresh_id(), session.fresh_id());
    session.worker.tell(&Request::Allocate(output, StorageSpec::Buffer { floats: 4 * vectors }))?;
    session.build(
        program,
        format!(
            "#version 310 es
         layout(local_size_x = {GROUP}) in;
         layout(std430, binding = 0) restrict writeonly buffer To {{ vec4 to[]; }};
         layout(std430, binding = 1) restrict readonly buffer From {{ vec4 from[]; }};
         void main() {{
           uint at = gl_GlobalInvocationID.y * {}u + gl_GlobalInvocationID.x;
           if (at < {vectors}u) to[at] = from[at];
         }}",
            GROUP * GROUPS_IN_A_ROW
        ),
    )?;
    let groups = [vectors.div_ceil(GROUP).min(GROUPS_IN_A_ROW), vectors.div_ceil(GROUP * GROUPS_IN_A_ROW)];
    let draw = Draw { program, output, inputs: vec![(Slot::Binding(1), from)], uniforms: Vec::new(), groups };
    let spread = time(session, warm_ups.max(1), runs, &mut |session| session.draw(&draw))?;
    Ok(Some(32.0 * vectors as f64 / spread.median / 1e6))
}

fn time(
    session: &mut Session<'_, '_>,
    warm_ups: usize,
    runs: usize,
    work: &mut dyn FnMut(&mut Session<'_, '_>) -> Outcome<()>,
) -> Outcome<Spread> {
    (0..warm_ups).try_for_each(|_| work(session))?;
    let mut times = Vec::new();
    for _ in 0..runs {
        session.worker.tell(&Request::StartTimer)?;
        work(session)?;
        times.extend(session.worker.finish()?.timed.map(milliseconds));
    }
    times.sort_by(f64::total_cmp);
    let (Some(&min), Some(&max)) = (times.first(), times.last()) else {
        return Err(Diagnostic::error(Code::GlError, "the GPU's clock was disturbed during every run").into());
    };
    Ok(Spread { median: times[(times.len() - 1) / 2].midpoint(times[times.len() / 2]), min, max, runs: times.len() })
}
