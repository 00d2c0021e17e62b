//! Times the phases of a run.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::Runner;
use super::session::Session;
use crate::compile::Compiled;
use crate::device::{Outcome, Timings, reference};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::tensor::Tensor;

/// A GPU that has been idle runs at a fraction of its clock until it has worked for a while.
const WAKING_TIME: Duration = Duration::from_millis(250);

/// Times are in milliseconds.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    pub renderer: String,
    /// `timer-query`, `fence` or, for the reference engine, `wall`.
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
    pub(crate) fn measure(
        &mut self,
        compiled: &Compiled,
        warm_ups: usize,
        runs: usize,
    ) -> Result<(Measurement, Tensor)> {
        let last = compiled.stage_of(None)?;
        let drawn = || compiled.all_stages().filter(|stage| stage.is_drawn());
        let bytes_of = |texture: usize| compiled.textures[texture].layout.bytes(&compiled.settings);
        let bytes = drawn()
            .map(|stage| stage.draws() * stage.textures_read().chain([stage.step.writes]).map(bytes_of).sum::<usize>())
            .sum();

        let (mut measured, result) = self.with_session(compiled, last, &self.gpu.clone(), &mut |session| {
            session.keeps_storage = true;
            drawn().try_for_each(|stage| session.prepare(stage).map(drop))?;
            let setup = session.device.finish()?;
            let run =
                |session: &mut Session<'_, '_>| session.run(&mut |_, _| Ok(())).and_then(|()| session.device.finish());
            let started = Instant::now();
            run(session)?;
            let first_run = started.elapsed();
            let warmth = if session.renderer == reference::NAME { Duration::ZERO } else { WAKING_TIME };
            let kernel_ms =
                time((warm_ups, warmth), runs, &mut || session.device.start_timer().and_then(|()| run(session)))?;

            let output = session.last.step.writes;
            session.last.is_drawn().then(|| session.image(output)).transpose()?;
            let read = session.device.finish()?;
            let copy_gb_per_second = match session.device.copier(output)? {
                Some((bytes, mut copy)) => {
                    Some(bytes as f64 / time((warm_ups.max(1), warmth), runs, &mut copy)?.median / 1e6)
                }
                None => None,
            };
            let measured = Measurement {
                renderer: String::new(),
                clock: session.device.clock(),
                compile_ms: milliseconds(setup.compile),
                link_ms: milliseconds(setup.link),
                upload_ms: milliseconds(setup.upload),
                first_run_ms: milliseconds(first_run),
                kernel_ms,
                download_ms: milliseconds(read.download),
                bytes,
                gb_per_second: bytes as f64 / kernel_ms.median / 1e6,
                copy_gb_per_second,
            };
            Ok((measured, session.result()?))
        })?;
        measured.renderer = self.renderer_and_reason().unwrap_or_default();
        Ok((measured, result))
    }
}

fn time(
    (warm_ups, least_warmth): (usize, Duration),
    runs: usize,
    work: &mut dyn FnMut() -> Outcome<Timings>,
) -> Outcome<Spread> {
    let started = Instant::now();
    (0..warm_ups).try_for_each(|_| work().map(drop))?;
    while warm_ups > 0 && started.elapsed() < least_warmth {
        work()?;
    }
    let mut times = Vec::new();
    for _ in 0..runs {
        times.extend(work()?.timed.map(milliseconds));
    }
    times.sort_by(f64::total_cmp);
    let (Some(&min), Some(&max)) = (times.first(), times.last()) else {
        return Err(Diagnostic::error(Code::GlError, "the GPU's clock was disturbed during every run").into());
    };
    Ok(Spread { median: times[(times.len() - 1) / 2].midpoint(times[times.len() / 2]), min, max, runs: times.len() })
}
