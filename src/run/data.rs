//! What must be there before a run starts: data for each input that is read, and a value for each uniform.
//!
//! A shader that lacks one gets what a browser would give it, and a warning.

use crate::compile::{Compiled, Stage};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::program::Origin;
use crate::source::Span;
use crate::tree::{Storage, Variable};

/// Gives the warnings about the stages that lead to `last`.
pub fn check(compiled: &Compiled, last: usize) -> Result<Vec<Diagnostic>> {
    let stages = || compiled.stages_for(last).iter().filter(|stage| stage.is_drawn());
    let mut faults = Error::unless_only_warnings(stages().flat_map(Stage::obstacles).collect())?;
    for stage in stages() {
        faults.extend(stage.variables_read().filter_map(|position| missing_input(compiled, stage, position)));
        for part in stage.parts() {
            let missing = if part.drawing().is_some() { unset } else { missing_uniform };
            faults.extend(part.unbound.iter().map(|&variable| missing(part, &part.module[variable])));
        }
    }
    faults.dedup_by(|a, b| a.message == b.message);
    Error::unless_only_warnings(faults)
}

fn missing_input(compiled: &Compiled, stage: &Stage, position: usize) -> Option<Diagnostic> {
    let variable = &stage.step.assembly.kernel.variables[position];
    let input = match compiled.textures[stage.step.reads[position]].origin {
        Origin::Input(input) => Some(&compiled.case.inputs[input]),
        Origin::Pass(_) | Origin::Previous(_) => None,
    };
    if variable.shape.elements() == 0 {
        let message = format!("the kernel reads `{}`, which is empty: its shape is {}", *variable.name, variable.shape);
        let span = input.map_or(&variable.name.span, |input| &input.shape.span);
        return Some(Diagnostic::error(Code::EmptyInput, message).at(span.clone()));
    }
    let name = &input.filter(|input| input.values.is_none())?.name;
    if stage.drawing().is_some() {
        let warning =
            Diagnostic::warning(Code::MissingData, format!("the sampler `{}` has no picture, so it is black", **name));
        let help = format!("pass `--input {}=FILE.png`, or add it to `inputs`", **name);
        return Some(warning.at(first_mention(stage, name).unwrap_or(variable.name.span.clone())).with_help(help));
    }
    let help = format!("add it to `inputs`, or pass `--input {0}=random` or `--input {0}=FILE.npy`", **name);
    Some(
        Diagnostic::error(Code::MissingData, format!("the kernel reads `{}`, which has no data", **name))
            .at(name.span.clone())
            .with_help(help),
    )
}

fn missing_uniform(stage: &Stage, uniform: &Variable) -> Diagnostic {
    let name = crate::glsl::own_name(&uniform.name);
    let help = match uniform.storage {
        Storage::UniformBlock => "glc sets plain uniforms only, not uniform blocks".to_owned(),
        _ if uniform.ty.holds_sampler() => {
            "a texture is an input: list it in `variableNames` instead of declaring it".to_owned()
        }
        _ => format!("add it to `uniforms`, or pass `--uniform {name}=...`"),
    };
    Diagnostic::error(Code::MissingUniform, format!("the uniform `{name}` has no value"))
        .at(stage.analysis.token_span(uniform.tokens.start))
        .with_help(help)
}

fn unset(stage: &Stage, Variable { name, storage, ty, .. }: &Variable) -> Diagnostic {
    let warning = if *storage == Storage::Input {
        Diagnostic::warning(Code::MissingData, format!("the attribute `{name}` has no values, so it is (0, 0, 0, 1)"))
            .with_help("add it to `attributes`, in a program file")
    } else {
        let numbers = match ty.components() {
            count @ ..=4 => ["X", "Y", "Z", "W"][..count].join(","),
            _ => "...".to_owned(),
        };
        Diagnostic::warning(Code::MissingUniform, format!("the uniform `{name}` has no value, so it is 0"))
            .with_help(format!("pass `--uniform {name}={numbers}`, or add it to `uniforms`"))
    };
    warning.at(first_mention(stage, name))
}

/// Its declaration, unless that is the host's.
fn first_mention(Stage { analysis, .. }: &Stage, name: &str) -> Option<Span> {
    analysis.token_span(analysis.user_tokens().find(|&token| analysis.code.text(token) == name)?)
}
