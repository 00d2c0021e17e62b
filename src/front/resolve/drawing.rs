//! Resolves a pass that is a shader: its host, its code with its includes, its size and its clock.

use std::sync::Arc;

use super::{Placed, Resolver, last_of_each};
use crate::diagnostic::{Code, Diagnostic};
use crate::front::draft::{Draft, Layer};
use crate::front::host;
use crate::front::include::Surroundings;
use crate::front::shader::{ShaderDraft, picture_shape};
use crate::layout::Format;
use crate::program::{Clock, DEFAULT_SIZE, Define, Drawing, Kernel, Name, Pass, Role, UserCode, has_version};
use crate::source::{Source, Spanned};
use crate::syntax::{Expanded, Lexer, TokenKind, extensions};
use crate::target::Target;
use crate::tensor::{Dtype, Shape};

impl<'a> Resolver<'a> {
    pub(super) fn drawing(&mut self, draft: &Draft, shader: &ShaderDraft, placed: Placed<'_, 'a>) -> Option<()> {
        let (overrides, given) = (self.request.overrides, self.request.shader_overrides);
        let layers = || placed.layers.iter().chain(overrides);
        let defines = last_of_each(layers().flat_map(|layer| &layer.defines), |define| &define.name);
        let (size, call) = (self.size(draft, &placed)?, layers().rev().find_map(|layer| layer.shader.call.clone()));
        if let Some(call) = call.as_ref().filter(|_| !self.request.draft.passes.is_empty()) {
            let fault = Diagnostic::error(Code::InvalidValue, "only a single shader has a `call`, not a pipeline");
            return self.faults.report(fault.at(call.whole()));
        }
        let mut drawing = Drawing {
            host: Arc::default(),
            role: if shader.role == Role::Vertex { Role::Vertex } else { Role::Fragment },
            vertex: None,
            mesh: Arc::default(),
            size: [size[1], size[0]],
            format: Format::Rgba8,
            is_buffer: !placed.is_last,
            call,
            clock: self.clock(draft, &placed),
        };
        let (source, vertex) = (draft.code.as_ref()?, given.vertex.as_ref().or(shader.vertex.as_ref()));
        let vertex = vertex.filter(|_| drawing.call.is_none());
        let with_includes = |code, drawing: &Drawing, role| self.shader_code(code, drawing, role, &defines);
        let mut code = with_includes(source, &drawing, drawing.role);
        drawing.host = layers().rev().find_map(|layer| layer.shader.host.clone()).unwrap_or_else(|| {
            let vertex = vertex.map(|vertex| with_includes(vertex, &drawing, Role::Vertex).likely());
            host::detect(&Vec::from_iter([&code.likely()].into_iter().chain(&vertex).map(Arc::as_ref)))
        });
        let has_calls = self.request.draft.cases.iter().any(|(.., case)| case.shader.call.is_some());
        let may_be_library =
            drawing.role == Role::Fragment && (shader.role == Role::Library || drawing.call.is_some() || has_calls);
        let is_library = may_be_library
            && drawing.host.entry.is_none()
            && !Lexer::new(code.likely().text()).any(|token| token.text == "main");
        drawing.role = if is_library { Role::Library } else { drawing.role };
        if is_library || drawing.host.fragment.before.is_some() || drawing.host.chunks.is_some() {
            code = with_includes(source, &drawing, drawing.role);
        }
        drawing.vertex = vertex.map(|vertex| with_includes(vertex, &drawing, Role::Vertex));
        drawing.mesh = Arc::clone(shader.mesh.as_ref().unwrap_or(&drawing.host.mesh));
        let format = given.format.filter(|_| placed.is_last).or(shader.format);
        drawing.format = format.or(drawing.host.buffer_format.filter(|_| !placed.is_last)).unwrap_or(Format::Rgba8);

        let names = sampler_names(&code, &drawing, &defines);
        // Only compiling tells a call's shape.
        let of_call = drawing.call.as_ref().map(|call| Spanned { value: Shape::default(), span: call.whole() });
        let kernel = Kernel {
            optimization: None,
            variables: Vec::new(),
            output_shape: of_call.unwrap_or(size),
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
        let mut pass =
            Pass { name: placed.name.clone(), kernel, origins: Vec::new(), uniforms, repeat: None, seed: None };
        self.bind_samplers(&mut pass, &names, draft, &placed)?;
        self.passes.push(pass);
        Some(())
    }

    /// All passes share the program's.
    fn clock(&self, draft: &Draft, placed: &Placed<'_, 'a>) -> Clock {
        let with = |clock: Clock, Layer { shader, .. }: &Layer| Clock {
            start: shader.time.unwrap_or(clock.start),
            frames: shader.frames.unwrap_or(clock.frames),
            frames_per_second: shader.frame_rate.unwrap_or(clock.frames_per_second),
        };
        let own = || std::iter::once(&self.request.draft.layer).chain(self.request.overrides.iter().copied());
        let clock = own().fold(Clock::default(), with);
        if placed.layers.iter().copied().chain(own()).fold(Clock::default(), with) != clock {
            let message = "the file that this pass uses has a `time`, `frames` or `frameRate`, which stay behind";
            let warning =
                Diagnostic::warning(Code::InvalidValue, message).at(draft.name.as_ref().map(|name| name.span.clone()));
            self.faults.add(warning.with_help("all passes share one clock: give those keys to the pipeline"));
        }
        clock
    }

    /// A buffer keeps a size of its own, whatever the case or the command line gives the result.
    fn size(&self, draft: &Draft, placed: &Placed<'_, 'a>) -> Option<Spanned<Shape>> {
        let layers = || placed.layers.iter().chain(self.request.overrides).rev();
        let own = draft.layer.shader.size.clone().filter(|_| !placed.is_last);
        own.or_else(|| layers().find_map(|layer| layer.shader.size.clone())).or_else(|| {
            let expected = layers().find_map(|layer| layer.expected.as_ref()?.tensor.own_shape());
            let value = match expected.map(|shape| &shape[..]) {
                Some(&[height, width, 3 | 4]) if height * width > 0 => picture_shape(width, height),
                _ => picture_shape(DEFAULT_SIZE, DEFAULT_SIZE),
            };
            Some(Spanned { value: self.faults.absorb(value)?, span: self.request.object.slice(0..1) })
        })
    }

    fn shader_code(&self, code: &Arc<Source>, drawing: &Drawing, role: Role, defines: &[Define]) -> UserCode {
        let prelude = prelude(drawing, role, defines);
        let in_language_of = |head: &Source| {
            self.request.loader.with_includes(code, |target| {
                let language = drawing.language(head, target);
                let (extensions, chunks) = (extensions::offered(language, target), drawing.host.chunks.as_deref());
                Surroundings { prelude: &prelude, language, extensions, chunks }
            })
        };
        let included = in_language_of(code);
        let whole = included.likely();
        if has_version(whole.text()) && !has_version(code.text()) { in_language_of(&whole) } else { included }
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
