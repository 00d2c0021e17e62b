//! `glc info --save-profile`: a device as a profile file.

use std::path::Path;

use serde_json::{Value, json};

use crate::device::browser::Description;
use crate::diagnostic::Result;
use crate::limits::MAX_TEXTURE_SIZE;
use crate::target::{Arithmetic, ShaderLimits};
use crate::{Profile, Runner, Settings, Target, io};

/// TensorFlow.js uses no more, whatever the driver has.
pub const MOST_SAMPLERS: usize = 16;

/// `base` with what one of the device's targets tells of it.
pub fn narrowed(mut base: Profile, target: Target, device: &Description) -> Profile {
    let Description { capabilities: limits, trials, max_varying_vectors, max_int, .. } = device;
    let limits_of_target = ShaderLimits {
        samplers: limits.max_samplers.clamp(1, MOST_SAMPLERS),
        uniform_vectors: limits.max_uniform_vectors.clamp(1, 1 << 16),
        varying_vectors: (*max_varying_vectors).clamp(1, 1024),
        max_int: (*max_int).clamp(1, i32::MAX as usize),
    };
    *(if target == Target::Webgl2 { &mut base.webgl2 } else { &mut base.webgl1 }) = limits_of_target;
    base.max_texture_size = base.max_texture_size.min(limits.max_texture_size.clamp(1, MAX_TEXTURE_SIZE));
    base.half_float |= !trials.float_rendering;
    base
}

/// Probes the runner's device under `settings`, whose profile has its limits.
pub fn save(runner: &mut Runner, settings: &Settings, path: &Path) -> Result<()> {
    let (arithmetic, Profile { max_texture_size, half_float, webgl1, webgl2, .. }) =
        (runner.probe_arithmetic(settings)?, &settings.profile);
    let mut profile = json!({
        "formatVersion": 1,
        "description": runner.renderer(),
        "maxTextureSize": max_texture_size,
        "halfFloat": half_float,
        "webgl2": limits(webgl2),
        "webgl1": limits(webgl1),
    });
    // With this key, even if it changes nothing, a profile runs only on the reference engine.
    if arithmetic != Arithmetic::default() {
        profile["arithmetic"] = json!(arithmetic);
    }
    io::write_bytes(path, format!("{profile:#}\n").as_bytes())
}

fn limits(ShaderLimits { samplers, uniform_vectors, varying_vectors, max_int }: &ShaderLimits) -> Value {
    json!({"maxSamplers": samplers, "maxUniformVectors": uniform_vectors, "maxVaryingVectors": varying_vectors, "maxInt": max_int})
}
