//! From a case to validated shaders. It needs no GL driver.

mod attributes;
mod call;
mod compute;
mod device;
mod drawing;
mod hosted_uniforms;
mod optimized;
mod overloads;
mod portability;
mod roles;
mod runnable;
mod stage;
mod uniforms;
mod variables;

pub use stage::Stage;
pub use uniforms::{Binding, number_of, root_name};

use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::glsl::Shader;
use crate::limits::STACK_BYTES;
use crate::plan::{Plan, Texture};
use crate::program::{Case, Origin};
use crate::target::{Engine, Settings};

/// A case whose shaders a browser would accept. Only [`Case::compile`] makes one.
#[derive(Debug)]
pub struct Compiled {
    pub(crate) case: Case,
    pub(crate) settings: Settings,
    pub(crate) textures: Vec<Texture>,
    /// Never empty.
    pub(crate) stages: Vec<Stage>,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// For the library's entry points, whose callers' threads may have small stacks.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| Diagnostic::error(Code::Internal, format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Case {
    /// Assembles and validates the shaders.
    pub fn compile(&self, settings: &Settings) -> Result<Compiled> {
        with_large_stack(|| self.compile_here(settings))
    }

    /// For a thread that has [`STACK_BYTES`].
    pub(crate) fn compile_here(&self, settings: &Settings) -> Result<Compiled> {
        self.compile_showing(settings, &mut |_| ())
    }

    /// As [`compile_here`](Self::compile_here). `seen` gets each pass's shader, valid or not.
    pub(crate) fn compile_showing(&self, settings: &Settings, seen: &mut dyn FnMut(&Shader)) -> Result<Compiled> {
        let label = |fault: Diagnostic| self.label(fault, settings);
        let mut case = self.for_target(settings.target).map_err(|error| error.map(label))?;
        let mut settings = settings.clone();
        // A call's value is not stored anywhere.
        settings.profile.half_float &= !case.is_call();
        let (Plan { mut textures, steps }, settings) = (Plan::new(&case, &settings.profile), &settings);
        if let Some(step) =
            steps.iter().find(|step| step.assembly.has_pixels() || step.assembly.kernel.drawing.is_some())
            && settings.engine == Engine::Compute
        {
            let fault =
                Diagnostic::error(Code::UnsupportedConstruct, "a compute shader has no textures to draw or sample");
            return Err(label(
                fault.at(step.assembly.kernel.output_shape.span.clone()).with_help("use `--engine fragment`"),
            )
            .into());
        }
        let (mut stages, mut diagnostics) = (Vec::new(), Vec::new());
        for step in steps {
            let pass = step.pass.map(|index| &case.passes[index]);
            match Stage::new(step, pass, settings, &mut diagnostics, seen) {
                Ok(stage) => stages.push(stage),
                Err(error) => diagnostics.extend(error.diagnostics),
            }
        }
        if let Some(call) = stages.last().filter(|stage| stage.is_call()) {
            textures[call.step.writes].layout = call.output().clone();
            case.passes[0].kernel = call.step.assembly.kernel.clone();
        }
        let mut compiled = Compiled { case, settings: settings.clone(), textures, stages, warnings: Vec::new() };
        if !diagnostics.iter().any(Diagnostic::is_error) {
            diagnostics.extend(uniforms::undeclared_values(&compiled));
            diagnostics.extend(device::check(&compiled));
        }
        compiled.warnings =
            Error::unless_only_warnings(diagnostics.into_iter().map(|found| compiled.label(found)).collect())?;
        Ok(compiled)
    }

    /// Says which target, file and case a diagnostic is about.
    fn label(&self, mut diagnostic: Diagnostic, settings: &Settings) -> Diagnostic {
        diagnostic.target = Some(settings.target);
        diagnostic.case = (self.name.is_some() || self.is_variant).then(|| self.title());
        diagnostic.in_file(self.file())
    }
}

impl Compiled {
    /// What is doubtful in the code or will not survive on the device.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The shader of each draw in order: one, unless it is a pipeline.
    pub fn shaders(&self) -> impl Iterator<Item = &str> {
        self.all_stages().map(|stage| stage.shader().text())
    }

    /// The vertex shader of the last draw. All kernels have the same.
    pub fn vertex_shader(&self) -> String {
        self.stages[self.stages.len() - 1].vertex_text()
    }

    /// The stages, and the conversions within those that repeat.
    pub(crate) fn all_stages(&self) -> impl Iterator<Item = &Stage> + Clone {
        self.stages.iter().flat_map(|stage| std::iter::once(stage).chain(stage.conversion.as_deref()))
    }

    /// The stage of the pass of this name, or of the last pass.
    pub(crate) fn stage_of(&self, pass: Option<&str>) -> Result<usize> {
        let names = self.case.passes.iter().map(|pass| pass.name.as_str());
        let index =
            pass.map_or(Some(self.case.passes.len() - 1), |wanted| names.clone().position(|name| name == wanted));
        index.and_then(|index| self.stages.iter().position(|stage| stage.step.pass == Some(index))).ok_or_else(|| {
            let wanted = pass.unwrap_or_default();
            let help = suggest(wanted, names);
            Diagnostic::error(Code::Usage, format!("there is no pass `{wanted}`")).with_helps(help).into()
        })
    }

    /// Those that run for the result of the stage `last`. A frame may read any pass of the one before.
    pub(crate) fn stages_for(&self, last: usize) -> &[Stage] {
        if self.case.clock().frames > 1 { &self.stages } else { &self.stages[..=last] }
    }

    /// For each pass whose last frame is read, its texture and the one that keeps that frame.
    pub(crate) fn pairs_of_frames(&self) -> impl Iterator<Item = [usize; 2]> {
        self.used_textures().filter_map(|(kept, texture)| {
            let Origin::Previous(pass) = texture.origin else { return None };
            Some([self.stages.iter().find(|stage| stage.step.pass == Some(pass))?.step.writes, kept])
        })
    }

    /// Whether some draw samples the mipmaps of this texture, or of one that it may trade contents with.
    pub(crate) fn has_mipmaps(&self, texture: usize) -> bool {
        let content = |texture: usize| match self.textures[texture].origin {
            Origin::Previous(pass) => Origin::Pass(pass),
            origin => origin,
        };
        self.stages.iter().any(|stage| {
            let feedback = stage.step.repeat.as_ref().map(|repeat| (repeat.feedback, stage.step.writes));
            let mut reads = stage.step.reads.iter().copied().enumerate().chain(feedback).chain(stage.step.seed);
            reads.any(|(position, read)| stage.sampling(position).mipmaps && content(read) == content(texture))
        })
    }

    /// The textures that some draw reads or writes, with their indices.
    pub(crate) fn used_textures(&self) -> impl Iterator<Item = (usize, &Texture)> {
        self.textures.iter().enumerate().filter(|(index, texture)| {
            matches!(texture.origin, Origin::Pass(_))
                || self.stages.iter().any(|stage| stage.textures_read().any(|read| read == *index))
        })
    }

    pub(crate) fn label(&self, diagnostic: Diagnostic) -> Diagnostic {
        self.case.label(diagnostic, &self.settings)
    }
}
