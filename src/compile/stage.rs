//! One step of a plan, with its validated shader.

use super::overloads::dead_overloads;
use super::variables::{check_broadcasts, check_declared_names};
use super::{compute, uniforms};
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::glsl::{Dialect, Mentions, Place, Shader, Uniform, Variant};
use crate::layout::Layout;
use crate::plan::Step;
use crate::program::Pass;
use crate::target::{Engine, Settings, Target};
use crate::validate::{self, Analysis, Rules};

#[derive(Debug)]
pub struct Stage {
    pub step: Step,
    pub analysis: Analysis,
    pub dialect: Dialect,
    pub rules: Rules,
    /// Those that the shader reads, by the names that the user knows.
    pub uniforms: Vec<Uniform>,
    /// The names that `uniforms` may give a value to.
    pub declared_uniforms: Vec<String>,
    /// For each variable, whether the shader reads it.
    pub is_read: Vec<bool>,
    /// A rough count of the statements that all its invocations run.
    pub work: f64,
    /// The stage of the step's `repeat.conversion`.
    pub conversion: Option<Box<Stage>>,
}

impl Stage {
    pub fn new(
        step: Step,
        pass: Option<&Pass>,
        settings: &Settings,
        warnings: &mut Vec<Diagnostic>,
        seen: &mut dyn FnMut(&Shader),
    ) -> Result<Self> {
        let (assembly, target) = (&step.assembly, settings.target);
        let mentions = Mentions::of(&assembly.kernel, target);
        let write = |variant: &Variant| {
            // A compute shader has all the keywords of WebGL 2, whatever the code was written for.
            let language = if variant.dialect.is_compute() { Target::Webgl2 } else { target };
            Analysis::new(assembly.write(&mentions, variant), language)
        };
        let mut variant = Variant { dead: assembly.uncalled_getters(&mentions), ..Variant::plain(target) };
        let mut analysis = write(&variant)?;
        let dead = dead_overloads(&analysis);
        if !dead.is_empty() {
            variant.dead.extend(dead);
            analysis = write(&variant)?;
        }
        if pass.is_some() {
            seen(&analysis.shader);
        }

        // The verdict is always on the plain fragment shader, which is what a browser would see.
        check_declared_names(&analysis.shader, assembly)?;
        let mut rules =
            Rules { stage: validate::Stage::Fragment, target, limits: settings.limits(), has_extensions: false };
        let found = validate::validate(&analysis, &rules, &settings.profile, Some(assembly))?;
        warnings.extend(found.into_iter().filter(|_| pass.is_some()));
        let reads = analysis.reader();
        let is_read: Vec<_> = assembly.kernel.variables.iter().map(|variable| reads(&variable.name)).collect();
        let values = pass.map_or(&[][..], |pass| &pass.uniforms);
        let (mut uniforms, declared_uniforms) = uniforms::of_kernel(&analysis, &assembly.kernel, values)?;
        uniforms.retain(|uniform| reads(uniforms::root_name(&uniform.name)));
        drop(reads);
        warnings.extend(Error::unless_only_warnings(
            pass.map(|pass| check_broadcasts(&analysis, pass)).unwrap_or_default(),
        )?);
        let draws = step.repeat.as_ref().map_or(1, |repeat| repeat.times);
        let work = analysis.tree.as_ref().map_or(f64::INFINITY, |tree| tree.cost())
            * (assembly.output.texels() * draws) as f64;

        if settings.engine == Engine::Compute {
            compute::check(&analysis)?;
            variant.dialect = Dialect::Compute(target, compute::dispatch(&analysis, assembly));
            rules.stage = validate::Stage::Compute;
        }
        variant.clears_padding = step.clears_padding;
        if variant.clears_padding || variant.dialect.is_compute() {
            analysis = write(&variant)?;
            // What only the wrapper rules out must be found by `check` too.
            validate::translate(&analysis, &rules, settings)?;
        }
        uniforms.splice(0..0, analysis.shader.uniforms.iter().cloned());

        let conversion = step.repeat.as_ref().and_then(|repeat| repeat.conversion.clone());
        let conversion =
            conversion.map(|step| Self::new(*step, None, settings, warnings, seen).map(Box::new)).transpose()?;
        Ok(Self {
            step,
            analysis,
            dialect: variant.dialect,
            rules,
            uniforms,
            declared_uniforms,
            is_read,
            work,
            conversion,
        })
    }

    pub fn output(&self) -> &Layout {
        &self.step.assembly.output
    }

    /// The workgroups along each axis, for the compute engine.
    pub fn groups(&self) -> [usize; 2] {
        match self.dialect {
            Dialect::Compute(_, dispatch) => dispatch.groups(self.output().width(), self.output().height()),
            Dialect::Fragment(_) => [0, 0],
        }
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
        self.variables_read().map(|position| self.step.reads[position])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Code;
    use crate::source::Source;

    #[test]
    fn a_fault_in_generated_code_is_glcs_and_not_the_users() {
        let (assembly, settings) = (Step::byte_encoder().assembly, Settings::default());
        let mut shader =
            assembly.write(&Mentions::of(&assembly.kernel, settings.target), &Variant::plain(settings.target));
        shader.source = Source::file("<shader>", shader.text().replacen("255u", "25.u", 1));
        let rules = Rules {
            stage: validate::Stage::Fragment,
            target: settings.target,
            limits: settings.limits(),
            has_extensions: false,
        };
        let analysis = Analysis::new(shader, settings.target).unwrap();
        let error = validate::validate(&analysis, &rules, &settings.profile, Some(&assembly)).unwrap_err();
        assert!(matches!(error.diagnostics(), [only] if only.code == Code::Internal && only.span.is_none()), "{error}");
    }
}
