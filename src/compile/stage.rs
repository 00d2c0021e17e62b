//! One step of a plan, with its validated shader.

use rustc_hash::FxHashSet;

use super::{compute, uniforms};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::glsl::{Assembly, Dialect, Mentions, Overload, Place, Shader, Uniform, Variant};
use crate::layout::Layout;
use crate::plan::Step;
use crate::program::{Origin, Pass};
use crate::syntax::{Callee, ExprKind, Type};
use crate::target::{Engine, Settings};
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
            let language = if variant.dialect.is_compute() { crate::Target::Webgl2 } else { target };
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

/// The overloads that came with a name the code uses, but that it never calls.
fn dead_overloads(analysis: &Analysis) -> Vec<Overload> {
    let Some(tree) = &analysis.tree else { return Vec::new() };
    let mut is_live: Vec<_> = tree.functions.iter().map(|function| analysis.is_users(function.name_token)).collect();
    // Where a name is declared again or a call is unclear, ANGLE must see all that the prelude has.
    let mut unclear: FxHashSet<_> = analysis.user_functions().map(|function| function.name.as_str()).collect();
    for call in tree.expressions() {
        match &call.kind {
            ExprKind::Call(_, Callee::Declared(_))
                if call.operands.iter().all(|operand| operand.ty != Type::Unknown) => {}
            ExprKind::Call(name, _) | ExprKind::Variable(name, None) | ExprKind::Declare(name) => {
                unclear.extend([name.as_str()])
            }
            _ => {}
        }
    }
    // Helpers call only those above them, so one pass upwards finds all.
    for index in (0..tree.functions.len()).rev() {
        if is_live[index] || unclear.contains(tree.functions[index].name.as_str()) {
            is_live[index] = true;
            tree.calls_from(index).for_each(|(callee, _)| is_live[callee] = true);
        }
    }
    let live_names: FxHashSet<_> =
        tree.functions.iter().zip(&is_live).filter(|(_, live)| **live).map(|(f, _)| &f.name).collect();
    let dead =
        tree.functions.iter().zip(&is_live).filter(|(function, live)| !**live && live_names.contains(&function.name));
    dead.map(|(function, _)| (function.name.clone(), function.parameters.iter().map(Type::to_string).collect()))
        .collect()
}

/// A variable or uniform that takes a helper's name would break code that the user never wrote.
fn check_declared_names(shader: &Shader, assembly: &Assembly) -> Result<()> {
    let kernel = &assembly.kernel;
    let helpers_named =
        |name: &str| shader.catalog.iter().filter(|helper| helper.name == name && !helper.is_macro()).count();
    let is_taken = |variable: &&crate::program::Variable| {
        // These are the built-ins that a getter calls.
        helpers_named(&variable.name) > 1
            || variable.getter() == "getOutputCoords"
            || matches!(variable.name.as_str(), "main" | "clamp")
    };
    let variables = kernel.variables.iter().filter(is_taken).map(|variable| &variable.name);
    let uniforms = kernel
        .custom_uniforms
        .iter()
        .map(|uniform| &uniform.name)
        .filter(|name| helpers_named(name) > 0 || name.value == "main");
    let faults = variables.chain(uniforms).map(|name| {
        Diagnostic::error(Code::Redefinition, format!("the name `{}` clashes with the prelude", **name))
            .at(name.span.clone())
            .with_help("choose another name; `glc inspect` lists the prelude's")
    });
    Error::unless_only_warnings(faults.collect()).map(drop)
}

/// `getXAtOutCoords()` reads past the end of an axis that is shorter than the output's and not 1.
fn check_broadcasts(analysis: &Analysis, pass: &Pass) -> Vec<Diagnostic> {
    let output = &pass.kernel.output_shape;
    let is_short = |(&size, &wanted): (&usize, &usize)| size > 1 && size < wanted;
    let short = pass
        .kernel
        .variables
        .iter()
        .zip(&pass.origins)
        .filter(|(variable, _)| variable.shape.iter().rev().zip(output.iter().rev()).any(is_short));
    short
        .filter_map(|(variable, origin)| {
            let getter = variable.getter() + "AtOutCoords";
            let call = analysis
                .live_expressions()
                .into_iter()
                .find(|expr| matches!(&expr.kind, ExprKind::Call(name, _) if *name == getter))?;
            let message = format!(
                "`{}` has shape {}, which does not broadcast to the output's {}",
                *variable.name, variable.shape, **output
            );
            // TensorFlow.js lets a single kernel do it. Between passes it is a slip in the pipeline.
            let found = if matches!(origin, Origin::Pass(_)) { Diagnostic::error } else { Diagnostic::warning };
            Some(
                found(Code::ShapeMismatch, message)
                    .at(analysis.span(call.tokens.clone()))
                    .with_related(output.span.clone(), "the output's shape"),
            )
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_in_generated_code_is_glcs_and_not_the_users() {
        let (assembly, settings) = (crate::plan::byte_encoder().assembly, Settings::default());
        let mut shader =
            assembly.write(&Mentions::of(&assembly.kernel, settings.target), &Variant::plain(settings.target));
        shader.source = crate::source::Source::file("<shader>", shader.text().replacen("255u", "25.u", 1));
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
