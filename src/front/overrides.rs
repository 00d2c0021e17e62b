//! Values given on the command line. Each becomes a little source, so faults in it are underlined too.

use std::path::{Path, PathBuf};

use super::draft::{self, Draft, Layer};
use super::faults::Faults;
use super::json::{self, Node};
use super::shader::{self, ShaderDraft, ShaderLayer};
use super::tensor::{self, Content, TensorSpec};
use super::{Loader, code, host};
use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::io;
use crate::layout::Format;
use crate::program::{Case, Name, Quantity, Role, Values};
use crate::source::{Source, Spanned};
use crate::tensor::{Generator, Number, Shape};

/// The name of the sources made here.
pub const COMMAND_LINE: &str = "<command line>";

/// Names and values, as in `--input NAME=VALUE`.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub inputs: Vec<(String, String)>,
    pub uniforms: Vec<(String, String)>,
    pub defines: Vec<(String, String)>,
    pub output_shape: Option<String>,
    pub include_folders: Vec<PathBuf>,
    pub shader: ShaderOverrides,
}

/// Those that a kernel has no use for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShaderOverrides {
    /// The width and the height.
    pub size: Option<[usize; 2]>,
    pub format: Option<Format>,
    pub host: Option<String>,
    pub vertex: Option<PathBuf>,
    pub samplers: Vec<(String, String)>,
    pub call: Option<String>,
    pub time: Option<f64>,
    pub frames: Option<usize>,
    pub frame_rate: Option<f64>,
}

impl Overrides {
    /// Whether the program gives the result that its file means.
    pub fn is_empty(&self) -> bool {
        let has_values = [&self.inputs, &self.uniforms, &self.defines].iter().any(|given| !given.is_empty());
        !has_values && self.output_shape.is_none() && self.shader == ShaderOverrides::default()
    }

    /// Whether a bare shader gives a picture of 8-bit channels.
    pub(super) fn gives_bytes(&self) -> bool {
        self.shader.call.is_none() && self.shader.format.is_none_or(|format| format == Format::Rgba8)
    }

    pub(super) fn for_shaders(&self, loader: &Loader, faults: &Faults) -> ShaderDraft {
        let ShaderOverrides { format, vertex, .. } = &self.shader;
        let read = |path: &PathBuf| {
            loader.note(path);
            faults.absorb(io::read_source(path).and_then(|file| shader::code_of(&file)))
        };
        ShaderDraft { vertex: vertex.as_ref().and_then(read), format: *format, ..ShaderDraft::new(Role::Fragment) }
    }

    fn shader_layer(&self, loader: &Loader, faults: &Faults) -> ShaderLayer {
        let ShaderOverrides { host, size, samplers, call, time, frames, frame_rate, .. } = &self.shader;
        let size = size.and_then(|[width, height]| {
            let span = named(&format!("{width}x{height}")).span;
            let value = faults.absorb(shader::picture_shape(width, height).map_err(|error| error.or_at(&span)))?;
            Some(Spanned { value, span })
        });
        let sampler = |(name, words): &(String, String)| {
            Some((named(name), with_json(&sampler_object(words), name, faults, shader::sampler)?))
        };
        ShaderLayer {
            host: host.as_ref().and_then(|name| host::named(name, name.as_ref(), named(name).span, loader, faults)),
            size,
            samplers: samplers.iter().filter_map(sampler).collect(),
            call: call.as_ref().map(|call| Source::file(COMMAND_LINE, call)),
            time: *time,
            frames: *frames,
            frame_rate: *frame_rate,
        }
    }

    pub(super) fn layer(&self, draft: &Draft, loader: &Loader, faults: &Faults) -> Layer {
        let inputs = self.inputs.iter().enumerate().filter_map(|(position, (name, value))| {
            let mut spec = input(name, value, position, loader, faults)?;
            // Only the values are replaced, unless they bring a shape of their own. A flat list that fits does not.
            let replaced = draft.layer.inputs.iter().find(|(other, _)| **other == *name).map(|(_, spec)| spec);
            spec.is_raw |= replaced.is_some_and(|spec| spec.is_raw);
            let replaced = replaced.and_then(TensorSpec::own_shape);
            let fits = |shape: &&Shape| {
                spec.own_shape().is_none_or(|own| own.rank() == 1 && own.elements() == shape.elements())
            };
            spec.shape = spec.shape.clone().or(replaced.filter(fits).cloned());
            Some((named(name), spec))
        });
        let uniforms = self.uniforms.iter().filter_map(|(name, value)| {
            with_json(&number_list(value), name, faults, |node| draft::uniform_value(named(name), node))
        });
        let output_shape = self.output_shape.as_ref().and_then(|sizes| {
            with_json(&number_list(&sizes.replace('x', ",")), "--output-shape", faults, |node| {
                Some(node.spanned(tensor::shape(node)?))
            })
        });
        let defines = serde_json::Value::from_iter(self.defines.iter().cloned()).to_string();
        Layer {
            inputs: inputs.collect(),
            uniforms: uniforms.collect(),
            defines: with_json(&defines, "-D", faults, code::defines).unwrap_or_default(),
            output_shape,
            shader: self.shader_layer(loader, faults),
            ..Layer::default()
        }
    }

    /// A flag that the program has no use for must not be passed over.
    pub(super) fn check_kind(&self, draft: &Draft) -> Result<()> {
        let (message, help) = if !draft.draws() && self.shader != ShaderOverrides::default() {
            ("this program has no shader, but flags for shaders were given", "a kernel's size is its `--output-shape`")
        } else if draft.shader.is_some() && self.output_shape.is_some() {
            ("a shader has no `--output-shape`", "give its `--size`, such as 640x360")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(Code::Usage, message).with_help(help).into())
    }

    /// A misspelt `--input` must not quietly run the file's own data.
    pub(super) fn check_used<'c>(&self, cases: impl Iterator<Item = &'c Case> + Clone) -> Result<()> {
        let known = cases.flat_map(|case| &case.inputs).map(|input| input.name.as_str());
        match self.inputs.iter().find(|(name, _)| !known.clone().any(|known| known == name)) {
            Some((name, _)) => Err(Diagnostic::error(Code::Usage, format!("the program has no input `{name}`"))
                .with_helps(suggest(name, known))
                .into()),
            None => Ok(()),
        }
    }

    pub(super) fn unused_time<'c>(&self, cases: impl Iterator<Item = &'c Case>) -> Option<Diagnostic> {
        let drawings = cases.flat_map(|case| &case.passes).filter_map(|pass| pass.kernel.drawing.as_ref());
        let hosts = Vec::from_iter(drawings.map(|drawing| &drawing.host));
        let mut given = hosts.iter().flat_map(|host| &host.uniforms).flat_map(|(_, quantities)| quantities);
        if self.shader.time.is_none() || given.any(|it| matches!(it, Quantity::Time | Quantity::Progress)) {
            return None;
        }
        let message = format!("`--time` does nothing, since the host `{}` has no clock", hosts.first()?.name);
        Some(Diagnostic::warning(Code::Usage, message).with_help("set the shader's own uniform with `--uniform`"))
    }
}

fn named(name: &str) -> Name {
    Spanned { value: name.to_owned(), span: Source::file(COMMAND_LINE, name).whole() }
}

fn input(name: &str, value: &str, position: usize, loader: &Loader, faults: &Faults) -> Option<TensorSpec> {
    let span = Source::file(COMMAND_LINE, value).whole();
    if value == "random" {
        // Each gets its own seed, or two random inputs would be equal.
        let values = Values::Generated(Generator::Random { seed: position as u64, min: 0.0, max: 1.0 });
        return Some(TensorSpec::of(Spanned { value: Content { values, shape: None }, span }));
    }
    let is_number = |word: &str| word.trim().parse::<f64>().is_ok();
    let read = |json: &str| with_json(json, name, faults, |node| tensor::read(node, loader));
    if value.starts_with(['[', '{']) || (value.starts_with('"') && loader.caller.is_some()) {
        read(value)
    } else if is_number(value) {
        read(&json_number(value))
    } else if value.split(',').all(is_number) {
        read(&number_list(value))
    } else {
        tensor::from_file(Path::new(value), span, None, None, loader, faults)
    }
}

/// `nearest,mipmaps,flip=false` as a JSON object.
fn sampler_object(text: &str) -> String {
    let property = |pair: &str| {
        let (key, value) = pair.split_once('=').unwrap_or(match pair.trim() {
            "nearest" | "linear" => ("filter", pair),
            "clamp" | "repeat" | "mirror" => ("wrap", pair),
            format if format.starts_with("rgba") => ("format", pair),
            _ => (pair, "true"),
        });
        format!("{}: {}", serde_json::Value::from(key.trim()), json_number(value.trim()))
    };
    format!("{{{}}}", text.split_terminator(',').map(property).collect::<Vec<_>>().join(", "))
}

/// `1,.5,NaN` as a JSON array.
fn number_list(text: &str) -> String {
    if text.starts_with('[') {
        return text.to_owned();
    }
    format!("[{}]", text.split_terminator(',').map(json_number).collect::<Vec<_>>().join(", "))
}

fn json_number(word: &str) -> String {
    match word.trim().parse::<f64>() {
        Ok(number) if number.is_finite() => format!("{number:?}"),
        Ok(number) => format!("\"{}\"", Number::Float(number as f32)),
        Err(_) if matches!(word, "true" | "false") => word.to_owned(),
        Err(_) => serde_json::Value::from(word).to_string(),
    }
}

fn with_json<T>(text: &str, key: &str, faults: &Faults, read: impl FnOnce(Node<'_>) -> Option<T>) -> Option<T> {
    let source = Source::file(COMMAND_LINE, text);
    let value = faults.absorb(json::parse(&source))?;
    read(Node { value: &value, key, source: &source, faults })
}
