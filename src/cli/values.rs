//! The flags that replace what a program file says.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::front::{Overrides, ShaderOverrides};
use crate::layout::Format;
use crate::limits::MAX_FRAMES;

#[derive(Args, Clone, Default)]
pub struct Values {
    /// An input or a sampler's picture: a .npy, .png or .json file, `random`, numbers, or a tensor in JSON
    #[arg(long = "input", short, value_name = "NAME=SPEC", value_parser = assignment)]
    inputs: Vec<(String, String)>,
    /// A uniform's numbers, separated by commas
    #[arg(long = "uniform", short, value_name = "NAME=VALUES", value_parser = assignment)]
    uniforms: Vec<(String, String)>,
    /// A macro, which is 1 if no value is given
    #[arg(long = "define", short = 'D', value_name = "NAME[=VALUE]", value_parser = definition)]
    defines: Vec<(String, String)>,
    /// Another folder in which to look for what `#include` names
    #[arg(long = "include", short = 'I', value_name = "DIR")]
    include_folders: Vec<PathBuf>,
    /// A kernel's output shape, such as 48,64
    #[arg(long, value_name = "SIZES")]
    output_shape: Option<String>,
    /// Use only the case of this name
    #[arg(long, value_name = "NAME")]
    pub case: Option<String>,
    #[command(flatten)]
    pub shader: ShaderValues,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Shader options")]
pub struct ShaderValues {
    /// The picture's size [default: 512x512]
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = size)]
    size: Option<[usize; 2]>,
    /// How the picture is stored [default: rgba8, as in a canvas]
    #[arg(long, value_name = "FORMAT", value_parser = format())]
    output_format: Option<Format>,
    /// plain, shadertoy, gl-transitions, glslviewer, three, or a JSON file [default: found from the code]
    #[arg(long)]
    host: Option<String>,
    /// The vertex shader
    #[arg(long, value_name = "FILE")]
    pub vertex: Option<PathBuf>,
    /// How a picture is sampled, such as photo=nearest,repeat,mipmaps,flip=false
    #[arg(long = "sampler", value_name = "NAME=CHOICES", value_parser = assignment)]
    samplers: Vec<(String, String)>,
    /// Give the value of this expression in place of a picture
    #[arg(long, value_name = "GLSL", allow_hyphen_values = true)]
    call: Option<String>,
    /// The host's clock at the first frame [default: 0]
    #[arg(long, value_name = "SECONDS", value_parser = time, allow_hyphen_values = true)]
    time: Option<f64>,
    /// How many frames to draw; a .png of several is animated [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_FRAMES as i64))]
    frames: Option<u32>,
    /// Frames in each second of the host's clock [default: 30]
    #[arg(long, value_name = "N", value_parser = frame_rate)]
    frame_rate: Option<f64>,
}

impl Values {
    pub fn overrides(&self) -> Overrides {
        let Self { inputs, uniforms, defines, include_folders, output_shape, shader, .. } = self.clone();
        let ShaderValues { size, output_format: format, host, vertex, samplers, call, time, frames, frame_rate } =
            shader;
        let frames = frames.map(|frames| frames as usize);
        let shader = ShaderOverrides { size, format, host, vertex, samplers, call, time, frames, frame_rate };
        Overrides { inputs, uniforms, defines, output_shape, include_folders, shader }
    }

    pub fn without_size(&self) -> Self {
        Self { shader: ShaderValues { size: None, ..self.shader.clone() }, ..self.clone() }
    }

    /// The same flags again, but for `--case`.
    pub fn words(&self) -> Vec<String> {
        let ShaderValues { size, output_format, host, vertex, samplers, call, time, frames, frame_rate } = &self.shader;
        let pairs =
            [("input", &self.inputs), ("uniform", &self.uniforms), ("define", &self.defines), ("sampler", samplers)];
        let pairs = pairs
            .into_iter()
            .flat_map(|(flag, all)| all.iter().map(move |(name, value)| (flag, Some(format!("{name}={value}")))));
        let folders = self.include_folders.iter().map(|folder| ("include", Some(folder.display().to_string())));
        let single = [
            ("output-shape", self.output_shape.clone()),
            ("size", size.map(|[width, height]| format!("{width}x{height}"))),
            ("output-format", output_format.map(|format| format.name().to_owned())),
            ("host", host.clone()),
            ("vertex", vertex.as_ref().map(|path| path.display().to_string())),
            ("call", call.clone()),
            ("time", time.map(|time| time.to_string())),
            ("frames", frames.map(|frames| frames.to_string())),
            ("frame-rate", frame_rate.map(|rate| rate.to_string())),
        ];
        pairs
            .chain(folders)
            .chain(single)
            .filter_map(|(flag, value)| Some([format!("--{flag}"), value?]))
            .flatten()
            .collect()
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, value)| !name.is_empty() && !value.is_empty());
    pair.map(|(name, value)| (name.trim().to_owned(), value.to_owned())).ok_or("write it as NAME=VALUE")
}

fn definition(text: &str) -> Result<(String, String), std::convert::Infallible> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    Ok((name.trim().to_owned(), value.to_owned()))
}

fn size(text: &str) -> Result<[usize; 2], &'static str> {
    let (width, height) = text.split_once(['x', 'X', '×', ',']).unwrap_or((text, text));
    let side = |text: &str| text.trim().parse().ok().filter(|&side| side > 0);
    side(width).zip(side(height)).map(Into::into).ok_or("give the width and the height in pixels, such as 640x360")
}

fn format() -> impl TypedValueParser<Value = Format> {
    let named =
        |name: String| Format::OF_PICTURES.into_iter().find(|format| format.name() == name).ok_or("no such format");
    PossibleValuesParser::new(Format::OF_PICTURES.map(Format::name)).try_map(named)
}

fn time(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|time: &f64| time.is_finite()).ok_or("give a number of seconds")
}

fn frame_rate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate| (0.01..=1000.0).contains(rate)).ok_or("give a number from 0.01 to 1000")
}
