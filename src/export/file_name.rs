//! The names of the files that glc writes for a case.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::compile::{Compiled, Stage};
use crate::program::Case;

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
pub fn shader_file(compiled: &Compiled, stage: &Stage, extension: &str) -> String {
    let written = escape_file_name(&compiled.textures[stage.step.writes].name);
    let step = if compiled.case.is_pipeline { format!(".{written}") } else { String::new() };
    format!("{}{step}.{}.{extension}", file_stem(&compiled.case), compiled.settings.target)
}
