//! What must be there before a run starts: data, values, and a driver that is up to it.

use super::worker::Worker;
use crate::compile::{Compiled, Stage, root_name};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::program::Origin;
use crate::syntax::Type;
use crate::target::Engine;

/// Checks the stages up to `last`.
pub fn check_data(compiled: &Compiled, last: usize) -> Result<()> {
    let mut faults: Vec<Diagnostic> = Vec::new();
    for stage in compiled.stages[..=last].iter().filter(|stage| stage.is_drawn()) {
        for position in stage.variables_read() {
            let variable = &stage.step.assembly.kernel.variables[position];
            let input = match compiled.textures[stage.step.reads[position]].origin {
                Origin::Input(input) => Some(&compiled.case.inputs[input]),
                Origin::Pass(_) => None,
            };
            if variable.shape.elements() == 0 {
                let message =
                    format!("the kernel reads `{}`, which is empty: its shape is {}", *variable.name, variable.shape);
                let span = input.map_or(&variable.name.span, |input| &input.shape.span);
                faults.push(Diagnostic::error(Code::EmptyInput, message).at(span.clone()));
            } else if let Some(input) = input.filter(|input| input.values.is_none()) {
                let name = &*input.name;
                let fault =
                    Diagnostic::error(Code::MissingData, format!("the kernel reads `{name}`, which has no data"))
                        .at(input.name.span.clone())
                        .with_help(format!(
                            "add it to `inputs`, or pass `--input {name}=random` or `--input {name}=FILE.npy`"
                        ));
                faults.push(fault);
            }
        }
        for uniform in stage.uniforms.iter().filter(|uniform| uniform.values.is_none()) {
            let name = root_name(&uniform.name);
            let globals = stage.analysis.tree.iter().flat_map(|tree| &tree.globals);
            let declared = globals
                .filter(|global| global.name == name)
                .find_map(|global| stage.analysis.token_span(global.declaration.tokens.start));
            let help = match uniform.ty.without_array() {
                Type::Named(_) => {
                    "a texture is an input: list it in `variableNames` instead of declaring it".to_owned()
                }
                _ => format!("add it to `uniforms`, or pass `--uniform {name}=...`"),
            };
            faults.push(
                Diagnostic::error(Code::MissingUniform, format!("the uniform `{name}` has no value"))
                    .at(declared)
                    .with_help(help),
            );
        }
    }
    faults.dedup_by(|a, b| a.message == b.message);
    Error::unless_only_warnings(faults).map(drop)
}

/// Fails if the driver cannot run this case, and warns if it only falls short of the profile.
pub fn check_driver(compiled: &Compiled, worker: &Worker) -> Result<Option<Diagnostic>> {
    let (driver, settings) = (&worker.capabilities, &compiled.settings);
    let renderer = &driver.renderer;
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
        let groups = compiled.stages.iter().flat_map(|stage| stage.groups()).max().unwrap_or(0);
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
    let fault = match too_large {
        _ if settings.stores_halves() && !worker.probe.half_float_rendering => {
            lacks("draw into half-float textures", "EXT_color_buffer_half_float")
        }
        _ if !settings.stores_halves() && !worker.probe.float_rendering => {
            lacks("draw into float textures", "EXT_color_buffer_float").with_helps(
                worker.probe.half_float_rendering.then(|| "`--profile half-float` fits this driver".to_owned()),
            )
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
