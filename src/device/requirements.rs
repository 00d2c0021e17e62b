//! Whether a driver or a browser is up to a case.

use super::capabilities::{Capabilities, Trials};
use crate::compile::{Compiled, Stage};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::layout::Format;
use crate::target::Engine;

/// Fails if the driver cannot run this case, and warns if it only falls short of the profile.
pub fn check_driver(compiled: &Compiled, driver: &Capabilities, trials: Trials) -> Result<Option<Diagnostic>> {
    let (renderer, settings) = (&driver.renderer, &compiled.settings);
    let most_inputs = compiled.stages.iter().map(|stage| stage.variables_read().count()).max().unwrap_or(0);
    let layouts = || compiled.used_textures().map(|(_, texture)| texture);
    let exceeds = |what: String, limit: usize| {
        Diagnostic::error(Code::DriverLimit, format!("{what}, but {renderer} allows {limit}"))
    };
    let lacks = |what: &str, extension: &str| {
        Diagnostic::error(Code::MissingExtension, format!("{renderer} cannot {what}: that needs {extension}"))
    };

    if settings.engine == Engine::Compute {
        // GL counts a buffer's bytes in a signed 32-bit integer here.
        let most_bytes = driver.max_buffer_bytes.min(i32::MAX as usize);
        let too_large = layouts().find(|texture| texture.layout.bytes(settings) > most_bytes);
        let groups = compiled.stages.iter().flat_map(|stage| stage.groups(driver.processor())).max().unwrap_or(0);
        let buffers = 1 + compiled
            .stages
            .iter()
            .flat_map(|stage| stage.variables_read().map(|position| stage.place(position).binding))
            .max()
            .unwrap_or(0);
        let shared_bytes = compiled.stages.iter().map(Stage::shared_bytes).max().unwrap_or(0);
        let fault = match too_large {
            _ if !driver.compute => lacks("run compute shaders", "OpenGL ES 3.1").with_help("use `--engine fragment`"),
            Some(texture) => exceeds(
                format!("`{}` needs a buffer of {} bytes", texture.name, texture.layout.bytes(settings)),
                most_bytes,
            )
            .at(texture.span.clone()),
            None if shared_bytes > most_bytes => {
                exceeds(format!("the inputs are so many that they share a buffer, of {shared_bytes} bytes"), most_bytes)
            }
            None if buffers > driver.max_buffers => {
                exceeds(format!("the kernel needs {buffers} buffers"), driver.max_buffers)
            }
            None if groups > driver.max_workgroups => {
                exceeds(format!("the kernel needs {groups} workgroups in a row"), driver.max_workgroups)
            }
            None => return Ok(None),
        };
        return Err(fault.into());
    }

    let limit = driver.max_texture_size;
    let fitting = format!("pass `--max-texture-size {limit}` to lay tensors out for this driver");
    let too_large = layouts().find(|texture| texture.layout.width().max(texture.layout.height()) > limit);
    let draws = |formats: [Format; 2]| compiled.all_stages().any(|stage| formats.contains(&stage.format()));
    let fault = match too_large {
        _ if draws([Format::R16f, Format::Rgba16f]) && !trials.half_float_rendering => {
            lacks("draw into half-float textures", "EXT_color_buffer_half_float")
        }
        _ if draws([Format::R32f, Format::Rgba32f]) && !trials.float_rendering => {
            lacks("draw into float textures", "EXT_color_buffer_float")
                .with_helps(trials.half_float_rendering.then(|| "`--profile half-float` fits this driver".to_owned()))
        }
        Some(texture) => {
            let what =
                format!("`{}` needs a texture of {}x{}", texture.name, texture.layout.width(), texture.layout.height());
            exceeds(what, limit).at(texture.span.clone()).with_help(fitting)
        }
        None if most_inputs > driver.max_samplers => {
            exceeds(format!("the kernel needs {most_inputs} texture units"), driver.max_samplers)
        }
        None => {
            let (profile, wanted) = (&settings.profile.name, settings.profile.max_texture_size);
            let message =
                format!("the `{profile}` profile has textures of {wanted} texels, but {renderer} allows {limit}");
            return Ok((wanted > limit).then(|| Diagnostic::warning(Code::DriverLimit, message).with_help(fitting)));
        }
    };
    Err(fault.into())
}
