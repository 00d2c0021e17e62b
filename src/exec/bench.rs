//! Times the phases of a run.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::Runner;
use super::protocol::Request;
use super::session::Session;
use super::worker::Outcome;
use crate::compile::Compiled;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::gl::StorageSpec;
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
    /// The driver's own copy of a buffer as large as the output, for the compute engine.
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
        let draws_of = |stage: &crate::compile::Stage| stage.step.repeat.as_ref().map_or(1, |repeat| repeat.times);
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

            let mut copy_gb_per_second = None;
            if compiled.settings.engine == Engine::Compute && layout.texels() > 0 {
                let to = session.fresh_id();
                session.worker.tell(&Request::Allocate(to, StorageSpec::Buffer { floats: bytes_of(output) / 4 }))?;
                let copy = time(session, warm_ups, runs, &mut |session| {
                    session.worker.tell(&Request::Copy { from: output, to })
                })?;
                copy_gb_per_second = Some(2.0 * bytes_of(output) as f64 / copy.median / 1e6);
            }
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
