//! `glc inspect`. It validates nothing, so it helps with code that does not compile yet.

use std::path::PathBuf;

use serde::Serialize;

use super::Shell;
use super::batch::{Batch, Event, Job};
use super::values::Values;
use crate::compile::{Binding, Stage};
use crate::diagnostic::Result;
use crate::diagnostic::wording::quoted_list;
use crate::export::TensorEntry;
use crate::optimize::Optimized;
use crate::plan::{Plan, Step};
use crate::report::{printable, table};
use crate::target::Processor;
use crate::{Engine, Target};

/// Show each tensor's layout and the helpers that a kernel may call, with no GL driver
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  glc inspect matmul.json\n  glc inspect matmul.json --profile mobile --format json"
)]
pub struct Args {
    /// Program files, shaders, folders, JavaScript modules, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    values: Values,
}

#[derive(Serialize)]
struct Inspection {
    name: String,
    target: Target,
    profile: String,
    tensors: Vec<TensorEntry>,
    steps: Vec<StepEntry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StepEntry {
    /// `None` for a conversion that glc added.
    pass: Option<String>,
    reads: Vec<String>,
    writes: String,
    draws: usize,
    helpers: Vec<String>,
    /// With the compute engine, if the code compiles.
    #[serde(skip_serializing_if = "Option::is_none")]
    optimization: Option<String>,
    /// For a software renderer, if that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    software_optimization: Option<String>,
}

impl Args {
    pub(super) fn execute(&self, shell: &mut Shell<'_>) -> Result<()> {
        Batch::new(&self.paths, &self.values).run(
            shell,
            |_, job| inspect(job),
            |console, event| match event {
                Event::Unreadable(_, error) => console.report(error.diagnostics()),
                Event::Done(inspection) if console.is_human() => console.text(describe(&inspection)),
                Event::Done(inspection) => console.json(&inspection),
            },
        )
    }
}

fn inspect(Job { case, settings, .. }: &Job<'_>) -> Inspection {
    let plan = Plan::new(case, &settings.profile);
    let compiled = (settings.engine == Engine::Compute).then(|| case.compile_here(settings).ok()).flatten();
    let stage_of = |step: &Step| compiled.as_ref()?.stages.iter().find(|stage| stage.step.writes == step.writes);
    let account = |step: &Step, processor| stage_of(step).map(|stage| optimization(stage, processor));
    let entry = |step: &Step| StepEntry {
        optimization: account(step, Processor::Gpu),
        software_optimization: account(step, Processor::Modest)
            .filter(|own| Some(own) != account(step, Processor::Gpu).as_ref()),
        pass: step.pass.map(|pass| case.passes[pass].name.clone()),
        reads: step.reads.iter().map(|&texture| plan.textures[texture].name.clone()).collect(),
        writes: plan.textures[step.writes].name.clone(),
        draws: step.repeat.as_ref().map_or(1, |repeat| repeat.times),
        helpers: step
            .pass
            .filter(|_| step.assembly.kernel.drawing.is_none())
            .map(|_| step.assembly.signatures(settings.target))
            .unwrap_or_default(),
    };
    Inspection {
        name: case.title(),
        target: settings.target,
        profile: settings.profile.name.clone(),
        tensors: plan.textures.iter().map(|texture| TensorEntry::new(texture, case, settings)).collect(),
        steps: plan.steps.iter().map(entry).collect(),
    }
}

fn optimization(stage: &Stage, processor: Processor) -> String {
    let Optimized { schedule, lacks_tiles, vectorized, groups, .. } = match stage.optimized(processor) {
        Ok(optimized) => optimized,
        Err(obstacle) => return format!("not optimised, since {obstacle}"),
    };
    let name = |&buffer| match stage.binding_of(buffer) {
        Some(&Binding::Input(position)) => stage.step.assembly.kernel.variables[position].name.as_str(),
        _ => "output",
    };
    let vectors = (!vectorized.is_empty())
        .then(|| format!(", with vectors for {}", quoted_list(vectorized.iter().map(name), "and")));
    let tiles = if *lacks_tiles {
        "; no tiles, since no round of a loop has enough loads for this workgroup to share"
    } else {
        ""
    };
    format!("optimised as {schedule} in {groups:?} workgroups{}{tiles}", vectors.unwrap_or_default())
}

fn describe(Inspection { name, target, profile, tensors, steps }: &Inspection) -> String {
    let heading =
        ["tensor", "shape", "packing", "texture (width x height)", "format", "bytes"].map(str::to_owned).to_vec();
    let row = |tensor: &TensorEntry| {
        let packing = if tensor.flip.is_some() {
            "pixels"
        } else if tensor.packed {
            "packed"
        } else {
            "unpacked"
        };
        let texture = format!("{}x{}", tensor.width, tensor.height);
        vec![
            tensor.name.clone(),
            tensor.shape.to_string(),
            packing.into(),
            texture,
            tensor.format.to_string(),
            tensor.bytes.to_string(),
        ]
    };
    let rows: Vec<_> = std::iter::once(heading).chain(tensors.iter().map(row)).collect();
    let mut text = format!("{} ({target}, {})\n\n{}", printable(name), printable(profile), table::render(&rows));
    for StepEntry { pass, reads, writes, draws, helpers, optimization, software_optimization } in steps {
        let times = if *draws > 1 { format!(", {draws} times") } else { String::new() };
        let title = format!("{}: ({}) -> {writes}{times}", pass.as_deref().unwrap_or("conversion"), reads.join(", "));
        text += &format!("\n{}\n", printable(&title));
        text.extend(optimization.iter().map(|said| format!("  {}\n", printable(said))));
        text.extend(
            software_optimization.iter().map(|said| format!("  on a software renderer, {}\n", printable(said))),
        );
        text.extend(helpers.iter().map(|helper| format!("  {helper}\n")));
    }
    text
}
