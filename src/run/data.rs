//! What must be there before a run starts: data for each input that is read, and a value for each uniform.

use crate::compile::{Compiled, Stage};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::program::Origin;
use crate::tree::{Storage, Variable};

/// Checks the stages up to `last`.
pub fn check(compiled: &Compiled, last: usize) -> Result<()> {
    let mut faults: Vec<Diagnostic> = Vec::new();
    for stage in compiled.stages[..=last].iter().filter(|stage| stage.is_drawn()) {
        faults.extend(stage.variables_read().filter_map(|position| missing_input(compiled, stage, position)));
        faults.extend(stage.unbound.iter().map(|&uniform| missing_uniform(stage, &stage.module[uniform])));
    }
    faults.dedup_by(|a, b| a.message == b.message);
    Error::unless_only_warnings(faults).map(drop)
}

fn missing_input(compiled: &Compiled, stage: &Stage, position: usize) -> Option<Diagnostic> {
    let variable = &stage.step.assembly.kernel.variables[position];
    let input = match compiled.textures[stage.step.reads[position]].origin {
        Origin::Input(input) => Some(&compiled.case.inputs[input]),
        Origin::Pass(_) => None,
    };
    if variable.shape.elements() == 0 {
        let message = format!("the kernel reads `{}`, which is empty: its shape is {}", *variable.name, variable.shape);
        let span = input.map_or(&variable.name.span, |input| &input.shape.span);
        return Some(Diagnostic::error(Code::EmptyInput, message).at(span.clone()));
    }
    let name = &input.filter(|input| input.values.is_none())?.name;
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
