//! The files that `glc build` makes of a case. The same input always gives the same bytes.

mod javascript;
mod manifest;
mod tfjs;
mod webgpu;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

pub use manifest::TensorEntry;

use crate::compile::{Compiled, Stage};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::program::Case;
use crate::target::{Engine, Settings};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Emit {
    /// The fragment shader, or with `--engine compute` the compute shader
    Frag,
    /// The vertex shader
    Vert,
    /// All that it takes to run the shaders elsewhere, as JSON
    Manifest,
    /// An ES module that runs the program on a WebGL context, and its types
    Js,
    /// An ES module with a TensorFlow.js GPGPUProgram
    Tfjs,
    /// A WebGPU compute shader
    Wgsl,
    /// A Vulkan compute shader
    Spirv,
}

impl Emit {
    pub fn is_webgpu(self) -> bool {
        matches!(self, Self::Wgsl | Self::Spirv)
    }
}

pub struct Artifact {
    /// A file name with no folder.
    pub name: String,
    pub bytes: Vec<u8>,
}

/// The artifacts that `emits` name, and the warnings about the case.
pub fn build(case: &Case, settings: &Settings, emits: &[Emit]) -> Result<(Vec<Artifact>, Vec<Diagnostic>)> {
    let has = |emit| emits.contains(&emit);
    let has_webgpu = emits.iter().any(|emit| emit.is_webgpu());
    let has_glsl = has(Emit::Frag) || has(Emit::Vert) || (has(Emit::Manifest) && !has_webgpu);
    let compile = |engine, is_needed: bool| {
        let is_needed = is_needed || (has_glsl && settings.engine == engine);
        is_needed.then(|| case.compile_here(&Settings { engine, ..settings.clone() }, &mut |_| ())).transpose()
    };
    let fragment = compile(Engine::Fragment, has(Emit::Js) || has(Emit::Tfjs))?;
    let compute = compile(Engine::Compute, has_webgpu)?;
    let glsl = if settings.engine == Engine::Compute { &compute } else { &fragment };

    let stem = format!("{}.{}", file_stem(case), settings.target);
    let mut artifacts = Vec::new();
    let mut add = |name: String, bytes: Vec<u8>| artifacts.push(Artifact { name, bytes });
    if let Some(compiled) = glsl.as_ref().filter(|_| has(Emit::Frag)) {
        let extension = if settings.engine == Engine::Compute { "comp" } else { "frag" };
        compiled
            .all_stages()
            .zip(compiled.shaders())
            .for_each(|(stage, text)| add(shader_file(compiled, stage, extension), text.into()));
    }
    let mut interfaces = Vec::new();
    if let Some(compiled) = compute.as_ref().filter(|_| has_webgpu) {
        for stage in compiled.all_stages() {
            let label = |error: crate::Error| error.map(|fault| compiled.label(fault));
            let module = webgpu::Module::new(stage).map_err(label)?;
            if has(Emit::Wgsl) {
                add(shader_file(compiled, stage, "wgsl"), module.wgsl().map_err(label)?.into());
            }
            if has(Emit::Spirv) {
                add(shader_file(compiled, stage, "spv"), module.spirv().map_err(label)?);
            }
            interfaces.push((stage.step.writes, module.interface()));
        }
    }
    if let Some(compiled) = &fragment {
        if has(Emit::Vert) {
            add(format!("{stem}.vert"), compiled.vertex_shader().into());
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
        }
    }
    let Some(any) = fragment.as_ref().or(compute.as_ref()) else {
        return Err(Diagnostic::error(Code::Usage, "there is nothing to emit").into());
    };
    if has(Emit::Manifest) {
        let mut manifest = manifest::header(any);
        fragment.iter().for_each(|compiled| manifest::add_fragment(&mut manifest, compiled, &format!("{stem}.vert")));
        compute.iter().for_each(|compiled| manifest::add_compute(&mut manifest, compiled, emits, &interfaces));
        add(format!("{stem}.manifest.json"), (manifest::pretty(&manifest) + "\n").into());
    }
    Ok((artifacts, any.warnings.clone()))
}

/// `text` as part of a file name that stays in its folder, on any system. No two texts give the same.
pub fn escape_file_name(text: &str) -> String {
    const UNSAFE: &AsciiSet = &CONTROLS
        .add(b'/')
        .add(b'\\')
        .add(b'%')
        .add(b':')
        .add(b'*')
        .add(b'?')
        .add(b'"')
        .add(b'<')
        .add(b'>')
        .add(b'|')
        .add(b'#');
    let escape = |c: char| {
        if c.is_ascii() || c.is_control() {
            utf8_percent_encode(&c.to_string(), UNSAFE).to_string()
        } else {
            c.to_string()
        }
    };
    let escaped: String = text.chars().map(escape).collect();
    escaped.strip_prefix('.').map_or(escaped.clone(), |rest| format!("%2E{rest}"))
}

/// `NAME`, or `NAME.CASE`.
pub fn file_stem(case: &Case) -> String {
    let parts: Vec<_> =
        std::iter::once(&case.program_name).chain(&case.name).map(|part| escape_file_name(part)).collect();
    parts.join(".")
}

/// In a pipeline, a shader is named for the tensor that it writes.
fn shader_file(compiled: &Compiled, stage: &Stage, extension: &str) -> String {
    let written = escape_file_name(&compiled.textures[stage.step.writes].name);
    let step = if compiled.case.is_pipeline { format!(".{written}") } else { String::new() };
    format!("{}{step}.{}.{extension}", file_stem(&compiled.case), compiled.settings.target)
}
