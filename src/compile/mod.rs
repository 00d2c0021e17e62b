//! From a case to validated shaders. It needs no GL driver.

mod compute;
mod device;
mod overloads;
mod plain;
mod roles;
mod stage;
mod uniforms;
mod variables;

pub use plain::{PlainShader, is_plain_shader};
pub use stage::Stage;
pub use uniforms::{Binding, root_name};

use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::glsl::{Shader, vertex_shader};
use crate::limits::STACK_BYTES;
use crate::plan::{Plan, Texture};
use crate::program::{Case, Origin};
use crate::target::Settings;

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
        let Plan { textures, steps } = Plan::new(self, &settings.profile);
        let (mut stages, mut diagnostics) = (Vec::new(), Vec::new());
        for step in steps {
            let pass = step.pass.map(|index| &self.passes[index]);
            match Stage::new(step, pass, settings, &mut diagnostics, seen) {
                Ok(stage) => stages.push(stage),
                Err(error) => diagnostics.extend(error.diagnostics),
            }
        }
        let mut compiled =
            Compiled { case: self.clone(), settings: settings.clone(), textures, stages, warnings: Vec::new() };
        if !diagnostics.iter().any(Diagnostic::is_error) {
            diagnostics.extend(uniforms::undeclared_values(&compiled));
            diagnostics.extend(device::check(&compiled));
        }
        compiled.warnings =
            Error::unless_only_warnings(diagnostics.into_iter().map(|found| compiled.label(found)).collect())?;
        Ok(compiled)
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

    /// The vertex shader that goes with every fragment shader.
    pub fn vertex_shader(&self) -> String {
        vertex_shader(self.settings.target)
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

    /// The textures that some draw reads or writes, with their indices.
    pub(crate) fn used_textures(&self) -> impl Iterator<Item = (usize, &Texture)> {
        self.textures.iter().enumerate().filter(|(index, texture)| {
            matches!(texture.origin, Origin::Pass(_))
                || self.stages.iter().any(|stage| stage.textures_read().any(|read| read == *index))
        })
    }

    /// Says which target, file and case a diagnostic is about.
    pub(crate) fn label(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.target = Some(self.settings.target);
        diagnostic.case = (self.case.name.is_some() || self.case.is_variant).then(|| self.case.title());
        diagnostic.in_file(self.case.file())
    }
}
