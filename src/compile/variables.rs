//! Faults of a kernel's variables that only its shader shows.

use crate::check::Analysis;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::glsl::{Assembly, Shader};
use crate::program::{Origin, Pass, Variable};
use crate::tensor::bracketed;
use crate::tree::{ExprKind, Module};

/// A variable or uniform that takes a helper's name would break code that the user never wrote.
pub fn check_declared_names(shader: &Shader, assembly: &Assembly) -> Result<()> {
    let kernel = &assembly.kernel;
    let helpers_named =
        |name: &str| shader.catalog.iter().filter(|helper| helper.name == name && !helper.is_macro()).count();
    let is_taken = |variable: &&Variable| {
        helpers_named(&variable.name) > 1 || variable.getter() == "getOutputCoords" || *variable.name == "main"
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
pub fn check_broadcasts(analysis: &Analysis, module: &Module, pass: &Pass) -> Vec<Diagnostic> {
    let output = &pass.kernel.output_shape;
    let is_short = |(&size, &wanted): (&usize, &usize)| size > 1 && size < wanted;
    let is_too_short = |variable: &Variable| variable.shape.iter().rev().zip(output.iter().rev()).any(is_short);
    // Only its start is read, again for each row.
    let is_flat = |Variable { shape, .. }: &Variable| {
        shape.rank() == 1 && shape.elements() == output.elements() && output.last().is_some_and(|&last| last < shape[0])
    };
    let variables = pass.kernel.variables.iter().zip(&pass.origins);
    variables
        .filter(|(variable, _)| match variable.sampler {
            Some(_) => !output.ends_with(&variable.shape[..2]),
            None => is_too_short(variable) || is_flat(variable),
        })
        .filter_map(|(variable, origin)| {
            let getter = variable.getter() + "AtOutCoords";
            let mut expressions = analysis.live_expressions(module).map(|(_, expr)| expr);
            let call = expressions
                .find(|expr| matches!(expr.kind, ExprKind::Call(function) if module[function].name == getter))?;
            if variable.sampler.is_some() {
                let message = format!(
                    "`{getter}` reads a matrix {}, which does not broadcast to the output's {}",
                    bracketed(&variable.shape[..2]),
                    **output
                );
                let help = "a picture's getters give its red channel: read its pixels with `texelFetch` or `texture`";
                return Some(
                    Diagnostic::error(Code::ShapeMismatch, message)
                        .at(analysis.span(call.tokens.clone()))
                        .with_help(help),
                );
            }
            let message = format!(
                "`{}` has shape {}, which does not broadcast to the output's {}",
                *variable.name, variable.shape, **output
            );
            // TensorFlow.js lets a single kernel do it. Between passes it is a slip in the pipeline.
            let is_slip = matches!(origin, Origin::Pass(_)) && is_too_short(variable);
            let found = if is_slip { Diagnostic::error } else { Diagnostic::warning };
            Some(
                found(Code::ShapeMismatch, message)
                    .at(analysis.span(call.tokens.clone()))
                    .with_related(output.span.clone(), "the output's shape")
                    .with_helps(is_flat(variable).then(|| format!("give it the `shape` {}", **output))),
            )
        })
        .collect()
}
