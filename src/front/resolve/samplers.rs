//! Gives each sampler of a shader its picture: an input, an earlier pass, or a pass's last frame.

use super::{Placed, Provider, Resolver, Visible, find};
use crate::diagnostic::wording::{near_miss, suggest};
use crate::diagnostic::{Code, Diagnostic};
use crate::front::draft::{Draft, Layer};
use crate::front::faults::unknown_name;
use crate::front::shader::picture_shape;
use crate::io::picture::Picture;
use crate::layout::{Filter, Format, Pixels, Sampling};
use crate::program::{Drawing, Kernel, Name, Origin, Pass, Repeat, Sampler, SamplerChoices, Variable};
use crate::source::Source;
use crate::target::Target;
use crate::tensor::{Dtype, Shape};

/// A sampler that reads its own pass or a later one, which has yet to be resolved.
pub struct Awaited {
    reader: usize,
    position: usize,
    /// The full name of the pass.
    pass: String,
}

/// A sampler of the code, with what the program says of it.
struct Declared<'n, 'a> {
    name: &'n Name,
    position: usize,
    visible: Option<Visible<'a>>,
    choices: SamplerChoices,
    /// It is the pass's `feedback`.
    is_fed: bool,
}

impl<'a> Resolver<'a> {
    /// Adds a variable to `pass` for each of the samplers with these `names`.
    pub(super) fn bind_samplers(
        &mut self,
        pass: &mut Pass,
        names: &[Name],
        draft: &Draft,
        placed: &Placed<'_, 'a>,
    ) -> Option<()> {
        let (drawing, code, output) =
            (pass.kernel.drawing.as_ref()?, pass.kernel.code.likely(), &pass.kernel.output_shape);
        let feedback = match &draft.feedback {
            Some(name) => Some(self.sampler_index(name, names)?),
            None => None,
        };
        draft.bindings.iter().try_for_each(|binding| self.sampler_index(&binding.variable, names).map(drop))?;
        self.declared_samplers.extend(names.iter().map(|name| name.value.clone()));
        for (position, name) in names.iter().enumerate() {
            let layers = placed.layers.iter().chain(self.request.overrides);
            let given = layers.flat_map(|layer| &layer.shader.samplers).filter(|(other, _)| **other == **name);
            let mut choices = given.fold(SamplerChoices::default(), |earlier, (_, later)| later.or(earlier));
            let (visible, is_fed) = (find(placed.scope, name).cloned(), feedback == Some(position));
            choices.format = is_fed.then_some(drawing.format).or(choices.format);
            let declared = |visible| Declared { name, position, visible, choices, is_fed };
            let visible = visible.filter(|visible| !(is_fed && matches!(visible.source, Provider::Later(_))));
            let mut bound = None;
            if !is_fed || visible.is_some() {
                bound = Some(self.sampler(declared(visible), drawing, &code, output)?);
            }
            if let Some(feedback) = draft.feedback.as_ref().filter(|_| is_fed) {
                bound.iter().try_for_each(|(variable, _)| self.check_feedback(feedback, &variable.shape, output))?;
                if bound.is_none() || drawing.clock.frames > 1 {
                    pass.seed = bound.map(|(_, origin)| (position, origin));
                    let own = self.later(name, placed.name.clone());
                    bound = Some(self.sampler(declared(Some(own)), drawing, &code, output)?);
                }
            }
            let (variable, origin) = bound?;
            pass.kernel.variables.push(variable);
            pass.origins.push(origin);
        }
        pass.repeat = draft.times.zip(feedback).map(|(times, feedback)| Repeat { times, feedback });
        Some(())
    }

    fn sampler_index(&self, name: &Name, samplers: &[Name]) -> Option<usize> {
        samplers.iter().position(|sampler| **sampler == **name).or_else(|| {
            let help = suggest(name, samplers.iter().map(|sampler| sampler.as_str()));
            let message = format!("this shader has no `sampler2D` named `{}`", **name);
            self.absent(Diagnostic::error(Code::UnknownName, message).at(name.span.clone()).with_helps(help))
        })
    }

    /// What `name` stands for if it reads the last frame of the pass of this full name.
    pub(super) fn later(&mut self, name: &Name, pass: String) -> Visible<'a> {
        self.later_passes.push(pass);
        Visible { name: name.clone(), source: Provider::Later(self.later_passes.len() - 1), reshaped: None }
    }

    fn sampler(
        &mut self,
        declared: Declared<'_, 'a>,
        drawing: &Drawing,
        code: &Source,
        output: &Shape,
    ) -> Option<(Variable, Origin)> {
        let Declared { name, position, visible, choices, is_fed } = declared;
        let reshaped = visible.as_ref().and_then(|visible| visible.reshaped.clone());
        let one_pixel = picture_shape(1, 1).ok()?;
        let (origin, shape, format) = match visible.map(|visible| visible.source) {
            Some(Provider::Pass(index)) => {
                let kernel = &self.passes[index].kernel;
                let format = kernel.drawing.as_ref().map_or(Format::Rgba32f, |drawing| drawing.format);
                (Origin::Pass(index), kernel.output_shape.value.clone(), format)
            }
            Some(Provider::Later(pass)) => {
                let pass = self.later_passes[pass].clone();
                self.awaited.push(Awaited { reader: self.passes.len(), position, pass });
                (Origin::Previous(0), output.clone(), drawing.format)
            }
            Some(Provider::Tensor(spec)) => {
                let default = reshaped.as_deref().unwrap_or(if drawing.call.is_some() { &one_pixel } else { output });
                let index = self.input(&self.name_of(spec).unwrap_or(name).clone(), Some(spec), default);
                let input = &self.inputs[index];
                let is_png = input.values.as_ref().is_none_or(|values| values.as_png().is_some());
                let has_bytes = is_png || spec.is_raw || input.dtype == Dtype::Int32;
                (
                    Origin::Input(index),
                    input.shape.value.clone(),
                    if has_bytes { Format::Rgba8 } else { Format::Rgba32f },
                )
            }
            None => (Origin::Input(self.input(name, None, &one_pixel)), one_pixel, Format::Rgba8),
        };
        let shape = self.as_picture(name, &self.reshape(&shape, reshaped.as_ref())?)?;

        // WebGL 1 can only clamp a texture whose sides are not powers of two, and it has no mipmaps for it.
        let is_old = drawing.language(code, Target::Webgl2) == Target::Webgl1;
        let is_limited = is_old && !shape[..2].iter().all(|side| side.is_power_of_two());
        let of_host = match origin {
            Origin::Input(_) if !is_fed && is_limited => {
                SamplerChoices { wrap: None, mipmaps: None, ..drawing.host.sampler }
            }
            Origin::Input(_) if !is_fed => drawing.host.sampler,
            // The host's other choices are for pictures that it loads.
            _ => SamplerChoices { filter: drawing.host.sampler.filter, ..SamplerChoices::default() },
        };
        let chosen = choices.or(of_host);
        let sampler = Sampler {
            pixels: Pixels { format: chosen.format.unwrap_or(format), is_flipped: chosen.flip.unwrap_or(true) },
            sampling: Sampling {
                filter: chosen.filter.unwrap_or(Filter::Linear),
                wrap: chosen.wrap.unwrap_or_default(),
                mipmaps: chosen.mipmaps.unwrap_or(false),
            },
        };
        let is_shape_assumed = matches!(origin, Origin::Input(input) if self.inputs[input].values.is_none());
        let is_as_drawn = chosen.flip != Some(false) && (is_fed || chosen.format.is_none());
        if (is_fed || matches!(origin, Origin::Previous(_))) && !is_as_drawn {
            let message =
                format!("`{}` reads an earlier result as it was drawn, so it has no `flip` or `format`", **name);
            return self.faults.report(Diagnostic::error(Code::InvalidValue, message).at(name.span.clone()));
        }
        Some((Variable { name: name.clone(), shape, is_shape_assumed, sampler: Some(sampler) }, origin))
    }

    /// The shape of a tensor once it has four channels.
    pub(super) fn as_picture(&self, name: &Name, shape: &Shape) -> Option<Shape> {
        let Ok([height, width, _]) = Picture::size_of(shape) else {
            let message = format!("`{}` is a texture, but its tensor of shape {shape} is not a picture", **name);
            let help = "a picture is `[height, width]`, or `[height, width, channels]` with 1 to 4 channels";
            return self
                .faults
                .report(Diagnostic::error(Code::ShapeMismatch, message).at(name.span.clone()).with_help(help));
        };
        self.faults.absorb(picture_shape(width, height).map_err(|error| error.or_at(&name.span)))
    }

    /// Once every pass is known, joins each sampler that reads a last frame to its pass.
    pub(super) fn join_awaited(&mut self) -> Option<()> {
        for Awaited { reader, position, pass } in std::mem::take(&mut self.awaited) {
            let index = self.passes.iter().position(|other| other.name == pass)?;
            let Kernel { output_shape, drawing, .. } = &self.passes[index].kernel;
            let (shape, format) = (output_shape.value.clone(), drawing.as_ref().map(|drawing| drawing.format));
            let Pass { kernel, origins, .. } = &mut self.passes[reader];
            let variable = &mut kernel.variables[position];
            let Some((sampler, format)) = variable.sampler.as_mut().zip(format) else {
                let message =
                    format!("`{pass}` comes later and is a kernel, but only a shader's last frame can be read");
                return self
                    .faults
                    .report(Diagnostic::error(Code::InvalidValue, message).at(variable.name.span.clone()));
            };
            (sampler.pixels.format, variable.shape, origins[position]) = (format, shape, Origin::Previous(index));
        }
        Some(())
    }

    pub(super) fn report_unknown_samplers(&self, layers: impl Iterator<Item = &'a Layer>) {
        let declared = self.declared_samplers.iter().map(String::as_str);
        for (name, _) in layers.flat_map(|layer| &layer.shader.samplers) {
            if !self.declared_samplers.contains(name) {
                let message = format!("no `sampler2D` is named `{}`", **name);
                self.faults.add(unknown_name(Code::UnknownName, message, name, near_miss(name, declared.clone())));
            }
        }
    }
}
