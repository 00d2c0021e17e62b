//! The stage of a pass that is a shader: its code in its host, linked with its vertex shader.

use std::sync::Arc;

use super::stage::Stage;
use super::{attributes, call, portability, uniforms};
use crate::check::{self, Analysis, Rules, ShaderKind, Side};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::glsl::{self, Dialect, Shader};
use crate::plan::Step;
use crate::program::{Drawing, Pass, Role, has_version};
use crate::source::{Source, Span};
use crate::syntax::{Lexer, extensions};
use crate::target::{Settings, Target};
use crate::tree::{Predefined, Storage, Type, VariableId};

/// What a fragment shader reads from the stage before it.
#[derive(Clone, Debug)]
pub struct Varying {
    pub name: String,
    pub ty: Type,
    pub is_flat: bool,
}

pub fn stage(
    step: Step,
    pass: &Pass,
    drawing: &Drawing,
    settings: &Settings,
    warnings: &mut Vec<Diagnostic>,
    seen: &mut dyn FnMut(&Shader),
) -> Result<Stage> {
    let mut part = |code: &Arc<Source>, role| part(step.clone(), pass, code, role, settings, warnings, seen);
    let vertex = drawing.vertex.as_ref().map(|code| part(&code.source, Role::Vertex)).transpose();
    let (mut stage, vertex) = match (part(&pass.kernel.code.source, drawing.role), vertex) {
        (Ok(stage), Ok(vertex)) => (stage, vertex),
        (own, vertex) => {
            let errors = vertex.err().into_iter().chain(own.err());
            return Err(Error { diagnostics: errors.flat_map(|error| error.diagnostics).collect() });
        }
    };
    let varying = |id: VariableId| {
        let variable = &stage.module[id];
        Varying { name: variable.name.clone(), ty: variable.ty.clone(), is_flat: variable.is_flat }
    };
    stage.varyings = stage.own_variables(Storage::Input).map(varying).collect();
    if let Some(mut vertex) = vertex {
        let [first, second] = [&vertex, &stage].map(|stage| Side { analysis: &stage.analysis, module: &stage.module });
        warnings.extend(Error::unless_only_warnings(check::link(first, second, settings))?);
        warnings.extend(attributes::bind(&mut vertex, drawing));
        vertex.varyings.clone_from(&stage.varyings);
        stage.is_read.iter_mut().zip(&vertex.is_read).for_each(|(is_read, too)| *is_read |= too);
        stage.declared_uniforms.extend_from_slice(&vertex.declared_uniforms);
        stage.vertex = Some(Box::new(vertex));
    }
    let ignored = drawing
        .mesh
        .attributes
        .first()
        .filter(|_| drawing.vertex.is_none() && !Arc::ptr_eq(&drawing.mesh, &drawing.host.mesh));
    warnings.extend(ignored.map(|attribute| {
        Diagnostic::warning(Code::UnknownName, "there is no vertex shader to read `attributes`")
            .at(attribute.name.span.clone())
    }));
    if drawing.call.is_some() {
        call::make_result(&mut stage)?;
    }
    Ok(stage)
}

/// One of the two shaders, on its own.
fn part(
    step: Step,
    pass: &Pass,
    code: &Arc<Source>,
    role: Role,
    settings: &Settings,
    warnings: &mut Vec<Diagnostic>,
    seen: &mut dyn FnMut(&Shader),
) -> Result<Stage> {
    let (drawing, target) = (pass.kernel.drawing.as_ref().expect("the pass is a shader"), settings.target);
    let language = drawing.language(code, target);
    let shader = glsl::hosted(code, role, drawing, &pass.kernel.defines, language);
    seen(&shader);
    if (language, target) == (Target::Webgl2, Target::Webgl1) {
        return Err(needs_webgl2(code, drawing).into());
    }
    let analysis = Analysis::with_extensions(shader, language, extensions::offered(language, target))?;
    let kind = if role == Role::Vertex { ShaderKind::Vertex } else { ShaderKind::Fragment };
    let rules =
        Rules { kind, target, limits: settings.limits(), has_extensions: true, precise: &[Predefined::FragCoord] };
    let in_file = |fault: Diagnostic| fault.in_file(code.name());
    let (typed, found) =
        check::validate(&analysis, &rules, &settings.profile, None).map_err(|error| error.map(in_file))?;

    let is_excused = |warning: &Diagnostic| match warning.code {
        Code::UnusedUniform => {
            let is_others = |name: &Span| drawing.host.value_of(name.text()).is_some() || !name.includes().is_empty();
            warning.span.as_ref().is_some_and(is_others) || role == Role::Library || drawing.call.is_some()
        }
        Code::CompilerWarning => {
            drawing.host.pragmas.iter().any(|pragma| warning.message.starts_with(&format!("`{pragma}`")))
        }
        Code::NoOutput => drawing.call.is_some(),
        _ => false,
    };
    warnings.extend(found.into_iter().filter(|warning| !is_excused(warning)).map(in_file));
    warnings.extend(portability::lints(&analysis, &typed, kind, pass, &settings.profile));
    let declared_uniforms = uniforms::declared(&analysis, &typed, &step.assembly, &pass.uniforms)?;
    let demands = uniforms::demands(&analysis, &typed, &step, &pass.uniforms);
    let stage = Stage::assemble(step, settings, Dialect::Fragment(language), analysis, typed, demands);
    Ok(Stage { kind, declared_uniforms, ..stage })
}

/// ANGLE says so too, but of no line.
fn needs_webgl2(code: &Arc<Source>, drawing: &Drawing) -> Diagnostic {
    let (directive, host) = (Lexer::without_comments(code.text()).next(), &drawing.host.name);
    let fault = match directive.filter(|_| has_version(code.text())) {
        Some(directive) => {
            Diagnostic::error(Code::InvalidGlsl, "`#version 300 es` needs WebGL 2").at(code.span(directive.range()))
        }
        None => {
            Diagnostic::error(Code::Webgl1Restriction, format!("the host `{host}` needs WebGL 2")).at(code.span(0..0))
        }
    };
    fault.with_help("without `--target` and `targets`, a shader takes the target of its language")
}

impl Stage {
    pub fn drawing(&self) -> Option<&Drawing> {
        self.step.assembly.kernel.drawing.as_ref()
    }

    /// Itself, after its vertex shader if it has one.
    pub fn parts(&self) -> impl Iterator<Item = &Self> + Clone {
        self.vertex.as_deref().into_iter().chain([self])
    }

    /// The inputs or outputs that running it comes to, other than the language's own.
    pub fn own_variables(&self, storage: Storage) -> impl Iterator<Item = VariableId> {
        let reached = self.module.variables_reached_from(self.entry).into_iter();
        reached.filter(move |&id| self.module[id].storage == storage && self.module[id].predefined.is_none())
    }

    /// Without a vertex shader of the user's, the varying that goes from 0 to 1 across the picture.
    pub fn coordinates(&self) -> Option<&str> {
        let Some(_) = self.drawing() else { return Some("resultUV") };
        let is_vec2 = |varying: &&Varying| varying.ty == Type::VEC2 && !varying.is_flat;
        let found = self.varyings.iter().filter(is_vec2).find(|varying| attributes::names_coordinates(&varying.name));
        found.map(|varying| varying.name.as_str())
    }

    /// The text of its vertex shader, or of one that covers the picture.
    pub fn vertex_text(&self) -> String {
        let covering = || glsl::vertex_shader(self.dialect.target(), self.coordinates().unwrap_or("glc_uv"));
        self.vertex.as_ref().map_or_else(covering, |vertex| vertex.shader().text().to_owned())
    }
}
