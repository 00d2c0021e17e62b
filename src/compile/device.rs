//! Holds a compiled case to its profile's limits.

use super::{Compiled, Stage};
use crate::diagnostic::{Code, Diagnostic};
use crate::layout::Wrap;
use crate::plan::Texture;
use crate::program::{Input, Origin, Values};
use crate::target::{Engine, Settings, Target};
use crate::tensor::{Dtype, Number};

pub fn check(compiled: &Compiled) -> Vec<Diagnostic> {
    let settings = &compiled.settings;
    let mut found = Vec::new();
    let mut checked = Vec::new();
    for (_, texture) in compiled.used_textures() {
        found.extend(texture_size(texture, settings).filter(|_| settings.engine == Engine::Fragment));
        if texture.layout.pixels.is_none() && !checked.contains(&texture.origin) {
            checked.push(texture.origin);
            found.extend(index_range(texture, settings));
            if let Origin::Input(input) = texture.origin {
                found.extend(not_representable(&compiled.case.inputs[input], settings.stores_halves()));
            }
        }
    }
    if settings.engine == Engine::Fragment {
        found.extend(compiled.stages.iter().filter_map(|stage| samplers(stage, settings)));
        found.extend(compiled.stages.iter().filter(|_| settings.target == Target::Webgl1).flat_map(odd_sides));
    }
    found
}

fn texture_size(texture: &Texture, settings: &Settings) -> Option<Diagnostic> {
    let Texture { name, layout, span, .. } = texture;
    let (width, height, limit) = (layout.width(), layout.height(), settings.profile.max_texture_size);
    (width.max(height) > limit).then(|| {
        let profile = &settings.profile.name;
        let message = format!(
            "`{name}` of shape {} needs a texture of {width}x{height}, \
             but the `{profile}` profile allows {limit}x{limit}",
            layout.shape
        );
        let help = if layout.pixels.is_some() {
            "make the picture smaller"
        } else if layout.packed {
            "split the tensor"
        } else {
            "split the tensor, or pack it: a packed texel holds four values"
        };
        Diagnostic::error(Code::DeviceLimit, message).at(span.clone()).with_help(help)
    })
}

fn samplers(stage: &Stage, settings: &Settings) -> Option<Diagnostic> {
    let limit = settings.limits().samplers;
    let first_too_many = &stage.step.assembly.kernel.variables[stage.variables_read().nth(limit)?];
    let (needed, profile) = (stage.variables_read().count(), &settings.profile.name);
    let message = format!("the kernel reads {needed} inputs, but the `{profile}` profile has {limit} samplers");
    let error = Diagnostic::error(Code::DeviceLimit, message).at(first_too_many.name.span.clone());
    Some(
        error
            .with_label("the first that has none")
            .with_help("stack some inputs into one tensor, or split the kernel into passes"),
    )
}

/// WebGL 1 gives black for such a texture.
fn odd_sides(stage: &Stage) -> impl Iterator<Item = Diagnostic> {
    stage.variables_read().filter_map(|position| {
        let (sampling, layout) = (stage.sampling(position), &stage.step.assembly.inputs[position]);
        let (name, width, height) =
            (&stage.step.assembly.kernel.variables[position].name, layout.width(), layout.height());
        let is_fine = (sampling.wrap == Wrap::Clamp && !sampling.mipmaps) || (width * height).is_power_of_two();
        let message =
            format!("`{}` is {width}x{height}, but WebGL 1 needs powers of two to wrap or to have mipmaps", **name);
        let fault = Diagnostic::error(Code::Webgl1Restriction, message).at(name.span.clone());
        (!is_fine).then(|| fault.with_help("resize the picture, clamp it with no mipmaps, or use `--target webgl2`"))
    })
}

fn index_range(texture: &Texture, settings: &Settings) -> Option<Diagnostic> {
    let (last, limit) = (texture.layout.shape.elements().checked_sub(1)?, settings.limits().max_int);
    (last > limit).then(|| {
        let (name, profile) = (&texture.name, &settings.profile.name);
        let message = format!(
            "flat indices into `{name}` reach {last}, but the `{profile}` profile's ints are exact only up to {limit}"
        );
        Diagnostic::warning(Code::IndexRange, message)
            .at(texture.span.clone())
            .with_help("such a device may address the wrong elements; split the tensor")
    })
}

fn not_representable(input: &Input, is_half: bool) -> Vec<Diagnostic> {
    let values: Box<dyn Iterator<Item = f64>> = match &input.values {
        Some(Values::Listed(values)) => Box::new(values.iter().copied()),
        Some(Values::Generated(generator)) => {
            Box::new(generator.landmarks(input.shape.elements(), input.dtype).into_iter())
        }
        // Every float32 fits a float32 texture.
        Some(Values::Loaded(tensor)) if is_half || tensor.dtype() != Dtype::Float32 => Box::new(tensor.values()),
        _ => return Vec::new(),
    };
    let (storage, exact_up_to, range) = match is_half {
        true => ("half floats", 2048.0, "5.96e-8 to 65504"),
        false => ("float32", 16_777_216.0, "1.4e-45 to 3.4e38"),
    };
    let stored = |value: f64| if is_half { half::f16::from_f64(value).to_f64() } else { f64::from(value as f32) };
    let (mut out_of_range, mut inexact, mut past_exact) = (None, None, None);
    for value in values.filter(|value| value.is_finite() && *value != 0.0) {
        if stored(value) == 0.0 || stored(value).is_infinite() {
            out_of_range.get_or_insert(value);
        } else if input.is_integer && value.abs() > exact_up_to {
            if stored(value) == value {
                past_exact.get_or_insert(value)
            } else {
                inexact.get_or_insert(value)
            };
        }
    }

    let name = &*input.name;
    let becomes = |value: f64| Number::Float(stored(value) as f32);
    let too_large = out_of_range.map(|value| {
        format!(
            "`{name}` holds {value:?}, which becomes {}: the magnitudes of {storage} run from about {range}",
            becomes(value)
        )
    });
    let too_long = inexact.or(past_exact.filter(|_| input.dtype == Dtype::Int32)).map(|value| {
        let change = if stored(value) == value { String::new() } else { format!(", which becomes {}", stored(value)) };
        format!(
            "`{name}` holds the integer {value}{change}: in {storage}, integers are all exact only up to {exact_up_to}"
        )
    });
    let warn = |message| Diagnostic::warning(Code::NotRepresentable, message).at(input.name.span.clone());
    too_large.into_iter().chain(too_long).map(warn).collect()
}
