//! Resolves a pass that is a shader: its host, its size, and a picture for each of its samplers.

use std::sync::Arc;

use super::{Placed, Provider, Resolver, Visible, find, last_of_each};
use crate::diagnostic::wording::{near_miss, suggest};
use crate::diagnostic::{Code, Diagnostic};
use crate::front::draft::{Draft, Layer};
use crate::front::faults::unknown_name;
use crate::front::host;
use crate::front::include::Surroundings;
use crate::front::shader::{ShaderDraft, picture_shape};
use crate::io::picture::Picture;
use crate::layout::{Filter, Format, Pixels, Sampling};
use crate::program::{
    Clock, DEFAULT_SIZE, Define, Drawing, Kernel, Name, Origin, Pass, Repeat, Role, Sampler, SamplerChoices, UserCode,
    Variable,
};
use crate::source::{Source, Spanned};
use crate::syntax::{Expanded, TokenKind, extensions};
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
    pub(super) fn drawing(&mut self, draft: &Draft, shader: &ShaderDraft, placed: Placed<'_, 'a>) -> Option<()> {
        let (overrides, given) = (self.request.overrides, self.request.shader_overrides);
        let layers = || placed.layers.iter().chain(overrides);
        let defines = last_of_each(layers().flat_map(|layer| &layer.defines), |define| &define.name);
        let (code, vertex) = (draft.code.as_ref()?, given.vertex.as_ref().or(shader.vertex.as_ref()));
        let stages = Vec::from_iter([code].into_iter().chain(vertex).map(Arc::as_ref));
        let host = given.host.clone().or_else(|| shader.host.clone()).unwrap_or_else(|| host::detect(&stages));
        let format = given.format.filter(|_| placed.is_last).or(shader.format);
        let mut drawing = Drawing {
            role: if shader.role == Role::Vertex { Role::Vertex } else { Role::Fragment },
            vertex: None,
            mesh: Arc::clone(shader.mesh.as_ref().unwrap_or(&host.mesh)),
            format: format.or(host.buffer_format.filter(|_| !placed.is_last)).unwrap_or(Format::Rgba8),
            is_buffer: !placed.is_last,
            call: layers().rev().find_map(|layer| layer.shader.call.clone()),
            clock: self.clock(),
            host,
        };
        if let Some(call) = drawing.call.as_ref().filter(|_| !self.request.draft.passes.is_empty()) {
            let fault = Diagnostic::error(Code::InvalidValue, "only a single shader has a `call`, not a pipeline");
            return self.faults.report(fault.at(call.whole()));
        }
        let mut code = self.shader_code(code, &drawing, drawing.role, &defines);
        let may_be_library = drawing.role == Role::Fragment && (shader.role == Role::Library || drawing.call.is_some());
        let lacks_main = || !host::has_main(&code.for_target(Target::Webgl2).unwrap_or(Arc::clone(&code.source)));
        if may_be_library && drawing.host.entry.is_none() && lacks_main() {
            drawing.role = Role::Library;
            code = self.shader_code(&code.source, &drawing, Role::Library, &defines);
        }
        let vertex = vertex.filter(|_| drawing.call.is_none());
        drawing.vertex = vertex.map(|vertex| self.shader_code(vertex, &drawing, Role::Vertex, &defines));

        let output_shape = self.size(draft, &placed, &drawing)?;
        let choices = |name: &str| {
            let named = layers().flat_map(|layer| &layer.shader.samplers).filter(|(other, _)| **other == name);
            named.fold(SamplerChoices::default(), |earlier, (_, later)| later.or(earlier))
        };
        let (names, mut bound) = (sampler_names(&code, &drawing, &defines), Vec::new());
        let feedback = match &draft.feedback {
            Some(name) => Some(self.sampler_index(name, &names)?),
            None => None,
        };
        draft.bindings.iter().try_for_each(|binding| self.sampler_index(&binding.variable, &names).map(drop))?;
        self.declared_samplers.extend(names.iter().map(|name| name.value.clone()));
        for (position, name) in names.iter().enumerate() {
            let (mut visible, is_fed) = (find(placed.scope, name).cloned(), feedback == Some(position));
            if is_fed && (draft.times.is_none() || visible.is_none()) {
                visible = Some(self.later(name, placed.name.clone()));
            }
            let choices =
                SamplerChoices { format: is_fed.then_some(drawing.format), ..Default::default() }.or(choices(name));
            bound.push(self.sampler(
                Declared { name, position, visible, choices, is_fed },
                &drawing,
                &code,
                &output_shape,
            )?);
        }
        let (variables, origins): (Vec<Variable>, _) = bound.into_iter().unzip();
        let repeat = match draft.times.zip(feedback).zip(draft.feedback.as_ref()) {
            Some(((times, feedback), name)) => {
                self.check_feedback(name, &variables[feedback].shape, &output_shape)?;
                Some(Repeat { times, feedback })
            }
            None => None,
        };
        let kernel = Kernel {
            variables,
            output_shape,
            output_dtype: Dtype::Float32,
            custom_uniforms: Vec::new(),
            defines,
            packed_inputs: false,
            packed_output: false,
            shape_uniforms: false,
            code,
            drawing: Some(drawing),
        };
        let uniforms = last_of_each(layers().flat_map(|layer| &layer.uniforms), |value| &value.name);
        self.passes.push(Pass { name: placed.name, kernel, origins, uniforms, repeat });
        Some(())
    }

    /// All passes share the program's.
    fn clock(&self) -> Clock {
        let layers = std::iter::once(&self.request.draft.layer).chain(self.request.overrides.iter().copied());
        layers.fold(Clock::default(), |clock, Layer { shader, .. }| Clock {
            start: shader.time.unwrap_or(clock.start),
            frames: shader.frames.unwrap_or(clock.frames),
            frames_per_second: shader.frame_rate.unwrap_or(clock.frames_per_second),
        })
    }

    /// A buffer keeps a size of its own, whatever the case or the command line gives the result.
    fn size(&self, draft: &Draft, placed: &Placed<'_, 'a>, drawing: &Drawing) -> Option<Spanned<Shape>> {
        if let Some(call) = &drawing.call {
            return Some(Spanned { value: Shape::default(), span: call.whole() });
        }
        let mut layers = placed.layers.iter().chain(self.request.overrides).rev();
        let own = draft.layer.shader.size.clone().filter(|_| !placed.is_last);
        own.or_else(|| layers.find_map(|layer| layer.shader.size.clone())).or_else(|| {
            let value = picture_shape(DEFAULT_SIZE, DEFAULT_SIZE).ok()?;
            Some(Spanned { value, span: self.request.object.slice(0..1) })
        })
    }

    fn shader_code(&self, code: &Arc<Source>, drawing: &Drawing, role: Role, defines: &[Define]) -> UserCode {
        let prelude = prelude(drawing, role, defines);
        self.request.loader.with_includes(code, |target| {
            let language = drawing.language(code, target);
            let (extensions, chunks) = (extensions::offered(language, target), drawing.host.chunks.as_deref());
            Surroundings { prelude: &prelude, language, extensions, chunks }
        })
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

fn prelude(drawing: &Drawing, role: Role, defines: &[Define]) -> String {
    let wrapper = if role == Role::Vertex { &drawing.host.vertex } else { &drawing.host.fragment };
    defines.iter().map(|define| define.directive() + "\n").chain([wrapper.prelude().to_owned()]).collect()
}

/// Each `uniform sampler2D` of the code, its vertex shader and their host, under either target.
fn sampler_names(code: &UserCode, drawing: &Drawing, defines: &[Define]) -> Vec<Name> {
    let mut names: Vec<Name> = Vec::new();
    let stages = [(code, drawing.role)].into_iter().chain(drawing.vertex.iter().map(|code| (code, Role::Vertex)));
    for ((code, role), target) in stages.flat_map(|stage| Target::ALL.map(|target| (stage, target))) {
        let (code, prelude) =
            (code.for_target(target).unwrap_or(Arc::clone(&code.source)), prelude(drawing, role, defines));
        let (text, language) = (format!("{prelude}\n{}", code.text()), drawing.language(&code, target));
        let tokens = text.contains("sampler2D").then(|| {
            Expanded::with_extensions(&text, language, extensions::offered(language, target)).unwrap_or_default()
        });
        let tokens = tokens.unwrap_or_default();
        let is_uniform = |at: usize| [1, 2].iter().any(|&back| tokens.text(at.wrapping_sub(back)) == "uniform");
        for start in (0..tokens.len()).filter(|&at| tokens.text(at) == "sampler2D" && is_uniform(at)) {
            let declaration = (start + 1..tokens.len()).take_while(|&at| tokens.text(at) != ";");
            let is_name = |&at: &usize| {
                tokens.kind(at) == Some(TokenKind::Word)
                    && matches!((tokens.text(at - 1), tokens.text(at + 1)), ("sampler2D" | ",", "," | ";"))
            };
            for at in declaration.filter(is_name) {
                let [start, end] =
                    [tokens.used(at).start, tokens.used(at).end].map(|it| it.saturating_sub(prelude.len() + 1));
                let is_new = names.iter().all(|known| **known != tokens.text(at));
                names
                    .extend(is_new.then(|| Spanned { value: tokens.text(at).to_owned(), span: code.span(start..end) }));
            }
        }
    }
    names
}
