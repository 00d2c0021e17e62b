//! One step of a plan, with its validated shader.

use std::sync::OnceLock;

use super::drawing::{self, Varying};
use super::overloads::dead_overloads;
use super::uniforms::{self, Binding, Demands};
use super::variables::{check_broadcasts, check_declared_names};
use super::{compute, portability};
use crate::check::{self, Analysis, Rules, ShaderKind, Typed};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::glsl::{Dialect, Mentions, Place, Shader, Uniform, Variant};
use crate::layout::{Format, Layout, Sampling};
use crate::optimize::{Obstacle, Optimized};
use crate::plan::Step;
use crate::program::Pass;
use crate::syntax::TokenKind;
use crate::target::{Engine, Settings, Target};
use crate::tree::{FunctionId, Module, Predefined, VariableId};

#[derive(Debug)]
pub struct Stage {
    pub step: Step,
    pub settings: Settings,
    pub dialect: Dialect,
    pub kind: ShaderKind,
    /// The text that `module` was lowered from.
    pub analysis: Analysis,
    pub module: Module,
    pub entry: FunctionId,
    /// For each uniform and input that `entry` leads to, unless nothing gives it a value.
    pub bindings: Vec<(VariableId, Binding)>,
    /// Those others, which only running it minds. A shader's are bound all the same, to what a browser gives them.
    pub unbound: Vec<VariableId>,
    /// Those uniforms by the names that the user knows, with a struct taken apart into its fields.
    pub uniforms: Vec<Uniform>,
    /// The names that `uniforms` may give a value to.
    pub declared_uniforms: Vec<String>,
    /// For each variable, whether the shader reads it.
    pub is_read: Vec<bool>,
    /// A shader's own vertex shader, and what passes from one to the other.
    pub vertex: Option<Box<Stage>>,
    pub varyings: Vec<Varying>,
    /// The stage of the step's `repeat.conversion`.
    pub conversion: Option<Box<Stage>>,
    /// For a call, text that does what `module` does. That of `analysis` only evaluates it.
    pub call_text: Option<String>,
    pub(super) shipped: OnceLock<Shader>,
    /// For each `Processor`.
    pub(super) optimized: [OnceLock<Result<Optimized, Obstacle>>; 2],
}

impl Stage {
    pub fn new(
        step: Step,
        pass: Option<&Pass>,
        settings: &Settings,
        warnings: &mut Vec<Diagnostic>,
        seen: &mut dyn FnMut(&Shader),
    ) -> Result<Self> {
        if let Some((pass, drawing)) = pass.and_then(|pass| Some((pass, pass.kernel.drawing.as_ref()?))) {
            return drawing::stage(step, pass, drawing, settings, warnings, seen);
        }
        let (assembly, target) = (&step.assembly, settings.target);
        let mentions = Mentions::of(&assembly.kernel, target);
        let write = |variant: &Variant| {
            // A compute shader has all the keywords of WebGL 2, whatever the code was written for.
            let language = if variant.dialect.is_compute() { Target::Webgl2 } else { target };
            Analysis::new(assembly.write(&mentions, variant), language)
        };
        let mut variant = Variant { dead: assembly.uncalled_getters(&mentions), ..Variant::plain(target) };
        let mut analysis = write(&variant)?;

        if pass.is_some() {
            seen(&analysis.shader);
        }

        // The verdict is always on the plain fragment shader, which is what a browser would see.
        check_declared_names(&analysis.shader, assembly)?;
        let precise = &[Predefined::FragCoord, Predefined::FragColor, Predefined::FragData];
        let rules =
            Rules { kind: ShaderKind::Fragment, target, limits: settings.limits(), has_extensions: false, precise };
        let (mut typed, found) = check::validate(&analysis, &rules, &settings.profile, Some(assembly))?;
        warnings.extend(found.into_iter().filter(|_| pass.is_some()));

        warnings.extend(
            pass.into_iter()
                .flat_map(|pass| portability::lints(&analysis, &typed, rules.kind, pass, &settings.profile)),
        );

        let values = pass.map_or(&[][..], |pass| &pass.uniforms);
        let declared_uniforms = uniforms::declared(&analysis, &typed, assembly, values)?;
        let mut demands = uniforms::demands(&analysis, &typed, &step, values);
        let is_read = demands.is_read(assembly);
        let broadcasts = pass.map(|pass| check_broadcasts(&analysis, &typed.module, pass));
        warnings.extend(Error::unless_only_warnings(broadcasts.unwrap_or_default())?);

        if settings.engine == Engine::Compute {
            compute::check(&analysis, &typed.module)?;
            variant.dialect = Dialect::Compute(target, compute::dispatch(&analysis, &typed, assembly));
        }
        variant.clears_padding = step.clears_padding;
        if variant.clears_padding || variant.dialect.is_compute() {
            analysis = same_code(&analysis, write(&variant)?)?;
            typed = check::lower(&analysis, &rules)?;
            demands = uniforms::demands(&analysis, &typed, &step, values);
        }

        let conversion = step.repeat.as_ref().and_then(|repeat| repeat.conversion.clone());
        let conversion =
            conversion.map(|step| Self::new(*step, None, settings, warnings, seen).map(Box::new)).transpose()?;
        Ok(Self {
            declared_uniforms,
            is_read,
            conversion,
            ..Self::assemble(step, settings, variant.dialect, analysis, typed, demands)
        })
    }

    pub(super) fn assemble(
        step: Step,
        settings: &Settings,
        dialect: Dialect,
        analysis: Analysis,
        typed: Typed,
        demands: Demands,
    ) -> Self {
        let is_read = demands.is_read(&step.assembly);
        let (Typed { module, main: entry }, Demands { bindings, unbound, uniforms }) = (typed, demands);
        let (declared_uniforms, vertex, varyings, conversion, call_text, shipped, optimized) = Default::default();
        let (settings, kind) = (settings.clone(), ShaderKind::Fragment);
        Self {
            step,
            settings,
            dialect,
            kind,
            analysis,
            module,
            entry,
            bindings,
            unbound,
            uniforms,
            declared_uniforms,
            is_read,
            vertex,
            varyings,
            conversion,
            call_text,
            shipped,
            optimized,
        }
    }

    /// The shader as users get it: their code as they wrote it, with only the helpers that it calls.
    pub fn shader(&self) -> &Shader {
        if self.drawing().is_some() {
            return &self.analysis.shader;
        }
        self.shipped.get_or_init(|| {
            let (assembly, mentions) =
                (&self.step.assembly, Mentions::of(&self.step.assembly.kernel, self.settings.target));
            let dead = [assembly.uncalled_getters(&mentions), dead_overloads(&self.analysis, &self.module)].concat();
            assembly
                .write(&mentions, &Variant { dialect: self.dialect, clears_padding: self.step.clears_padding, dead })
        })
    }

    pub fn binding_of(&self, variable: VariableId) -> Option<&Binding> {
        self.bindings.iter().find_map(|(bound, binding)| (*bound == variable).then_some(binding))
    }

    /// How the variable at `position` is sampled.
    pub fn sampling(&self, position: usize) -> Sampling {
        self.step.assembly.kernel.variables[position].sampler.map(|sampler| sampler.sampling).unwrap_or_default()
    }

    pub fn format(&self) -> Format {
        Format::of(self.output(), &self.settings)
    }

    pub fn draws(&self) -> usize {
        self.step.repeat.as_ref().map_or(1, |repeat| repeat.times)
    }

    pub fn output(&self) -> &Layout {
        &self.step.assembly.output
    }

    /// Where a compute shader finds the variable at `position`.
    pub fn place(&self, position: usize) -> Place {
        Place::of(&self.step.assembly.inputs, position)
    }

    /// The size of the buffer that a compute shader's inputs share, or 0.
    pub fn shared_bytes(&self) -> usize {
        let end_of = |position: usize| {
            let layout = &self.step.assembly.inputs[position];
            Some(size_of::<f32>() * layout.lanes() * (self.place(position).start? + layout.texels()))
        };
        self.variables_read().filter_map(end_of).max().unwrap_or(0)
    }

    /// An empty output needs no draw.
    pub fn is_drawn(&self) -> bool {
        self.output().shape.elements() > 0
    }

    /// The positions of the variables that the shader reads.
    pub fn variables_read(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.is_read.len()).filter(|&position| self.is_read[position])
    }

    pub fn textures_read(&self) -> impl Iterator<Item = usize> {
        let seed = self.step.seed.filter(|&(position, _)| self.is_read[position]).map(|(_, texture)| texture);
        self.variables_read().map(|position| self.step.reads[position]).chain(seed)
    }
}

/// `wrapped`, if the user's part of it is the code that was `judged`. Its own macros could make an `#if` choose otherwise.
fn same_code(judged: &Analysis, wrapped: Analysis) -> Result<Analysis> {
    let places = |analysis: &Analysis| {
        // A shim that is a macro takes the brackets of its call.
        let tokens = analysis.user_tokens().filter(|&token| analysis.code.kind(token) != Some(TokenKind::Symbol));
        let mut starts: Vec<_> =
            tokens.map(|token| analysis.code.used(token).start - analysis.shader.code_range.start).collect();
        starts.sort_unstable();
        starts.dedup();
        starts
    };
    let (before, after) = (places(judged), places(&wrapped));
    let first_change = (0..before.len().max(after.len())).find(|&at| before.get(at) != after.get(at));
    let Some(start) = first_change.and_then(|at| before.get(at).into_iter().chain(after.get(at)).min()) else {
        return Ok(wrapped);
    };
    let message = "this code depends on a macro that differs once glc wraps the kernel in a `main` of its own";
    Err(Diagnostic::error(Code::UnsupportedConstruct, message).at(judged.shader.code.span(*start..start + 1)).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    use crate::source::Source;

    #[test]
    fn a_fault_in_generated_code_is_glcs_and_not_the_users() {
        let (assembly, settings) = (Step::byte_encoder().assembly, Settings::default());
        let mut shader =
            assembly.write(&Mentions::of(&assembly.kernel, settings.target), &Variant::plain(settings.target));
        shader.source = Source::file("<shader>", shader.text().replacen("255u", "25.u", 1));
        let rules = Rules {
            kind: ShaderKind::Fragment,
            target: settings.target,
            limits: settings.limits(),
            has_extensions: false,
            precise: &[],
        };
        let analysis = Analysis::new(shader, settings.target).unwrap();
        let error = check::validate(&analysis, &rules, &settings.profile, Some(&assembly)).unwrap_err();
        assert!(matches!(error.diagnostics(), [only] if only.code == Code::Internal && only.span.is_none()), "{error}");
    }
}
