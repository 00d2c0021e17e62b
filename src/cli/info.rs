//! `glc info`

use serde_json::json;

use super::Shell;
use crate::device::egl::Worker;
use crate::diagnostic::Result;
use crate::diagnostic::wording::join;
use crate::report::table;
use crate::{Profile, Target};

/// TensorFlow.js uses no more, whatever the driver has.
const MOST_SAMPLERS: usize = 16;

pub fn execute(shell: &mut Shell<'_>) -> Result<()> {
    shell.ensure_runners(1)?;
    let runner = &mut shell.runners[0];
    let (driver, trials) = runner.on_chosen_driver(|worker, _| Ok((worker.capabilities.clone(), worker.trials)))?;
    let gpus = Worker::list_gpus(&runner.drivers.executable)?;
    let samplers = driver.max_samplers.min(MOST_SAMPLERS);
    // Both dialects run on the same OpenGL ES 3 context, which must be able to hold a result.
    let targets = if trials.float_rendering || trials.half_float_rendering { &Target::ALL[..] } else { &[] };
    let fits = |profile: &Profile| {
        let renders = if profile.half_float { trials.half_float_rendering } else { trials.float_rendering };
        renders
            && profile.max_texture_size <= driver.max_texture_size
            && profile.webgl2.uniform_vectors <= driver.max_uniform_vectors
    };
    let profiles: Vec<_> =
        Profile::NAMES.into_iter().filter(|name| Profile::named(name).is_some_and(|profile| fits(&profile))).collect();

    if !shell.console.is_human() {
        shell.console.json(&json!({
            "gpus": gpus,
            "renderer": driver.renderer,
            "vendor": driver.vendor,
            "version": driver.version,
            "software": driver.software,
            "targets": targets,
            "profiles": profiles,
            "maxTextureSize": driver.max_texture_size,
            "maxSamplers": samplers,
            "maxUniformVectors": driver.max_uniform_vectors,
            "floatRendering": trials.float_rendering,
            "halfFloatRendering": trials.half_float_rendering,
            "floatDownload": trials.float_download,
            "fences": trials.fences,
            "timerQueries": driver.timer_queries,
            "compute": driver.compute,
            "maxBufferBytes": driver.max_buffer_bytes,
            "extensions": driver.extensions,
        }));
        return Ok(());
    }
    let yes_no = |has: bool| if has { "yes" } else { "no" }.to_owned();
    let facts = [
        ("renderer", driver.renderer.clone()),
        ("version", driver.version.clone()),
        ("WebGL versions", join(targets, ", ")),
        ("profiles it meets", profiles.join(", ")),
        ("max texture size", driver.max_texture_size.to_string()),
        ("samplers", samplers.to_string()),
        ("uniform vectors", driver.max_uniform_vectors.to_string()),
        ("float rendering", yes_no(trials.float_rendering)),
        ("half-float rendering", yes_no(trials.half_float_rendering)),
        ("float download", yes_no(trials.float_download)),
        ("fences", yes_no(trials.fences)),
        ("timer queries", yes_no(driver.timer_queries)),
        ("compute shaders", yes_no(driver.compute)),
    ];
    let listed = gpus.into_iter().enumerate().map(|(number, name)| vec![format!("GPU {number}"), name]);
    let extensions = (driver.extensions.chunks(2).enumerate())
        .map(|(line, names)| vec![if line == 0 { "extensions" } else { "" }.to_owned(), names.join(" ")]);
    let rows: Vec<_> =
        listed.chain(facts.map(|(name, value)| vec![name.to_owned(), value])).chain(extensions).collect();
    shell.console.text(table::render(&rows));
    Ok(())
}
