//! The files that `glc build` makes of a case. The same input always gives the same bytes.

mod compute_module;
mod emit;
mod file_name;
mod javascript;
mod manifest;
mod pretty;
mod tfjs;
pub mod webgpu;

use std::collections::HashMap;

pub use emit::Emit;
pub use file_name::{escape_file_name, file_stem};
pub use manifest::TensorEntry;

use crate::check::ShaderKind;
use crate::compile::with_large_stack;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::program::Case;
use crate::target::{Engine, Optimization, Settings};
use file_name::shader_file;
use pretty::pretty;

/// One built file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Artifact {
    /// A file name with no folder.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

impl Case {
    /// The files that `glc build --emit` makes of it. [`Case::compile`] gives the warnings.
    pub fn export(&self, settings: &Settings, emits: &[Emit]) -> Result<Vec<Artifact>> {
        with_large_stack(|| build(self, settings, emits)).map(|(artifacts, _)| artifacts)
    }
}

/// A `.comp` file has the code as it was written, and shares the manifest's dispatch with the others.
pub fn optimizes(emits: &[Emit], engine: Engine) -> bool {
    let has_comp = engine == Engine::Compute && (emits.contains(&Emit::Frag) || emits.contains(&Emit::Vert));
    emits.iter().any(|emit| emit.is_webgpu()) && !has_comp
}

/// The artifacts that `emits` name, and the warnings about the case.
pub fn build(case: &Case, settings: &Settings, emits: &[Emit]) -> Result<(Vec<Artifact>, Vec<Diagnostic>)> {
    let has = |emit| emits.contains(&emit);
    let has_webgpu = emits.iter().any(|emit| emit.is_webgpu());
    let has_glsl = has(Emit::Frag) || has(Emit::Vert) || (has(Emit::Manifest) && !has_webgpu);
    let optimization =
        if optimizes(emits, settings.engine) { settings.optimization.clone() } else { Some(Optimization::Off) };
    let compile = |engine, is_needed: bool| {
        let (is_needed, optimization) = (is_needed || (has_glsl && settings.engine == engine), optimization.clone());
        is_needed.then(|| case.compile_here(&Settings { engine, optimization, ..settings.clone() })).transpose()
    };
    let fragment = compile(Engine::Fragment, has(Emit::Js) || has(Emit::Tfjs))?;
    let compute = compile(Engine::Compute, has_webgpu)?;
    // A call is only a test of its functions.
    if case.is_call() {
        return Ok((Vec::new(), fragment.map(|compiled| compiled.warnings).unwrap_or_default()));
    }
    let pictures = fragment
        .iter()
        .flat_map(|compiled| compiled.all_stages())
        .find(|stage| stage.drawing().is_some() || stage.step.assembly.has_pixels());
    if let Some(stage) = pictures.filter(|stage| has(Emit::Js) || (has(Emit::Tfjs) && stage.drawing().is_some())) {
        let fault =
            Diagnostic::error(Code::UnsupportedConstruct, "JavaScript modules hold kernels over tensors, not pictures");
        let fault = fault
            .at(stage.step.assembly.kernel.output_shape.span.clone())
            .with_help("emit `frag`, `vert` and `manifest`");
        return Err(fault.into());
    }
    let glsl = if settings.engine == Engine::Compute { &compute } else { &fragment };

    let stem = format!("{}.{}", file_stem(case), settings.target);
    let mut artifacts = Vec::new();
    let mut add =
        |name: String, bytes: Vec<u8>| artifacts.push(Artifact { bytes: with_plain_line_ends(&name, bytes), name });
    if let Some(compiled) = glsl.as_ref().filter(|_| has(Emit::Frag)) {
        let extension = if settings.engine == Engine::Compute { "comp" } else { "frag" };
        for stage in compiled.all_stages() {
            let extension = if stage.kind == ShaderKind::Vertex { "vert" } else { extension };
            add(shader_file(compiled, stage, extension), stage.shader().text().into());
        }
    }
    let mut interfaces = Vec::new();
    if let Some(compiled) = compute.as_ref().filter(|_| has_webgpu) {
        let mut sources = HashMap::new();
        for stage in compiled.all_stages() {
            let label = |error: Error| error.map(|fault| compiled.label(fault));
            let module = webgpu::shader(stage).map_err(label)?;
            let refuse = |why| label(webgpu::refusal(stage, why));
            if has(Emit::Wgsl) {
                add(shader_file(compiled, stage, "wgsl"), module.wgsl().map_err(refuse)?.into());
            }
            if has(Emit::Spirv) {
                add(shader_file(compiled, stage, "spv"), module.spirv().map_err(refuse)?);
            }
            if has(Emit::Webgpu) {
                sources.insert(shader_file(compiled, stage, "wgsl"), module.wgsl().map_err(refuse)?);
            }
            interfaces.push((stage.step.writes, module.interface()));
        }
        if has(Emit::Webgpu) {
            add(format!("{stem}.webgpu.mjs"), compute_module::module(compiled, &interfaces, &sources).into());
            add(format!("{stem}.webgpu.d.mts"), compute_module::declarations(compiled).into());
        }
    }
    if let Some(compiled) = &fragment {
        if has(Emit::Vert) {
            let (shaders, kernels): (Vec<_>, Vec<_>) =
                compiled.all_stages().partition(|stage| stage.drawing().is_some());
            kernels.first().into_iter().for_each(|any| add(format!("{stem}.vert"), any.vertex_text().into()));
            for stage in shaders.into_iter().filter(|stage| stage.kind == ShaderKind::Fragment) {
                add(shader_file(compiled, stage, "vert"), stage.vertex_text().into());
            }
        }
        if has(Emit::Js) {
            add(format!("{stem}.mjs"), javascript::module(compiled).into());
            add(format!("{stem}.d.mts"), javascript::declarations(compiled).into());
        }
        if has(Emit::Tfjs) {
            add(
                format!("{stem}.tfjs.mjs"),
                tfjs::module(compiled).map_err(|error| error.map(|fault| compiled.label(fault)))?.into(),
            );
            add(format!("{stem}.tfjs.d.mts"), tfjs::declarations(compiled).into());
        }
    }
    let Some(any) = fragment.as_ref().or(compute.as_ref()) else {
        return Err(Diagnostic::error(Code::Usage, "there is nothing to emit").into());
    };
    if has(Emit::Manifest) {
        let mut manifest = manifest::header(any);
        fragment.iter().for_each(|compiled| manifest::add_fragment(&mut manifest, compiled, &format!("{stem}.vert")));
        compute.iter().for_each(|compiled| manifest::add_compute(&mut manifest, compiled, emits, &interfaces));
        add(format!("{stem}.manifest.json"), (pretty(&manifest) + "\n").into());
    }
    let limits = compute.iter().filter(|_| has_webgpu).flat_map(webgpu::exceeded_limits);
    Ok((artifacts, any.warnings.iter().cloned().chain(limits).collect()))
}

/// Git may check text out with CRLF, which must change neither what is built nor whether that is up to date.
pub fn with_plain_line_ends(name: &str, bytes: Vec<u8>) -> Vec<u8> {
    match str::from_utf8(&bytes) {
        Ok(text) if !name.ends_with(".spv") && text.contains('\r') => text.replace("\r\n", "\n").into(),
        _ => bytes,
    }
}
