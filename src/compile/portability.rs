//! Asks for the lints of a profile that has an arithmetic of its own.

use crate::check::{self, Analysis, ShaderKind, Textures, Typed};
use crate::diagnostic::Diagnostic;
use crate::layout::Format;
use crate::program::{Pass, Variable};
use crate::target::Profile;

pub fn lints(analysis: &Analysis, typed: &Typed, kind: ShaderKind, pass: &Pass, profile: &Profile) -> Vec<Diagnostic> {
    let Some(arithmetic) = profile.arithmetic else { return Vec::new() };
    let any = |name: Option<&str>, holds: fn(&Variable) -> bool| {
        pass.kernel.variables.iter().filter(|variable| name.is_none_or(|name| *variable.name == name)).any(holds)
    };
    let textures = Textures {
        // Nothing is known of a sampler that has no picture.
        may_have_mipmaps: &|name| {
            let is_unknown = name.is_some() && !any(name, |_| true);
            is_unknown
                || any(name, |it| it.sampler.is_some_and(|sampler| sampler.sampling.mipmaps || it.is_shape_assumed))
        },
        holds_floats: &|name| any(name, |it| it.sampler.is_none_or(|sampler| sampler.pixels.format == Format::Rgba32f)),
    };
    check::drop_allowed(analysis, check::portability(analysis, typed, kind, arithmetic, &textures), |_| true)
}
