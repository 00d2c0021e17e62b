//! `glc info`

use std::path::PathBuf;

use serde_json::json;

use super::Shell;
use super::save_profile::{self, MOST_SAMPLERS};
use crate::device::browser::Api;
use crate::device::capabilities::{Capabilities, Trials};
use crate::device::egl::Worker;
use crate::diagnostic::wording::join;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::limits::MAX_TEXTURE_SIZE;
use crate::report::table;
use crate::{Gpu, Profile, Settings, Target, io};

/// Show the GPUs and what the chosen one, or a browser, can do
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glc info
  glc info --gpu software --format json
  glc info --browser remote --listen 0.0.0.0 --save-profile pixel.json")]
pub struct Args {
    /// Measure a browser's limits and arithmetic, and write them as a profile
    #[arg(long, value_name = "FILE")]
    save_profile: Option<PathBuf>,
}

impl Args {
    pub(super) fn execute(&self, shell: &mut Shell<'_>) -> Result<()> {
        shell.ensure_runners(1)?;
        let (mut settings, gpu) = (Settings::default(), shell.runners[0].gpu.clone());
        match (&gpu, &self.save_profile) {
            (Gpu::Browser(name), _) => settings = show_browser(shell, name)?,
            // What it finds there is the profile that it was given.
            (Gpu::Reference, Some(_)) => settings = shell.settings()?,
            (_, Some(_)) => {
                let fault = Diagnostic::error(Code::Usage, "`--save-profile` needs a `--browser`");
                return Err(fault
                    .with_help("glc has a driver compute at full precision, whatever a browser would do on it")
                    .into());
            }
            (_, None) => show_driver(shell, &gpu)?,
        }
        let Some(path) = &self.save_profile else { return Ok(()) };
        save_profile::save(&mut shell.runners[0], &settings, path)?;
        if shell.console.is_human() {
            shell.console.line(format!("wrote {}", io::name_of(path)));
        }
        Ok(())
    }
}

fn show_driver(shell: &mut Shell<'_>, gpu: &Gpu) -> Result<()> {
    let runner = &mut shell.runners[0];
    let (driver, trials) = runner.on_local_driver(gpu, |worker, _| Ok((worker.capabilities.clone(), worker.trials)))?;
    let gpus = Worker::list_gpus(&runner.drivers.executable)?;
    // Both dialects run on the same OpenGL ES 3 context, which must be able to hold a result.
    let targets = if trials.float_rendering || trials.half_float_rendering { &Target::ALL[..] } else { &[] };
    show(shell, &driver, trials, targets, gpus);
    Ok(())
}

/// Gives the settings that fit it.
fn show_browser(shell: &mut Shell<'_>, name: &str) -> Result<Settings> {
    let describe = |api| match shell.runners[0].describe(name, api) {
        Err(error) if !error.has(Code::NoDriver) => Err(error),
        found => Ok(found),
    };
    let (webgl2, webgl1, webgpu) = (describe(Api::Webgl2)?, describe(Api::Webgl1)?, describe(Api::Webgpu)?);
    let mut best = webgl2.clone().or(webgl1.clone())?;
    if let Ok(webgpu) = webgpu {
        (best.capabilities.compute, best.capabilities.max_buffer_bytes) = (true, webgpu.capabilities.max_buffer_bytes);
    }
    let found = Vec::from_iter(
        Target::ALL.into_iter().zip([webgl2, webgl1]).filter_map(|(target, found)| Some((target, found.ok()?))),
    );
    let targets = Vec::from_iter(found.iter().map(|(target, _)| *target));
    show(shell, &best.capabilities, best.trials, &targets, Vec::new());

    let widest = Profile { max_texture_size: MAX_TEXTURE_SIZE, ..Profile::default() };
    let profile =
        found.iter().fold(widest, |profile, (target, device)| save_profile::narrowed(profile, *target, device));
    Ok(Settings { target: targets[0], profile, ..Settings::default() })
}

fn show(shell: &mut Shell<'_>, driver: &Capabilities, trials: Trials, targets: &[Target], gpus: Vec<String>) {
    let samplers = driver.max_samplers.min(MOST_SAMPLERS);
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
        return;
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
}
