//! Programs that JavaScript holds, in a module or in a caller of the API.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::template::Templates;
use super::tensor::{Content, TensorSpec};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::io;
use crate::io::parcel::{Channel, Numbers, Parcel};
use crate::limits::MAX_CODE_BYTES;
use crate::program::{Case, DataFile, UniformValue, Values};
use crate::source::{Source, Span, Spanned};
use crate::tensor::{Dtype, Number, Shape, Tensor};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exported {
    /// That of a program file, in which `"#N"` stands for the script's `N`-th array.
    pub text: String,
    pub has_reference: bool,
}

/// What JavaScript threw.
#[derive(Deserialize)]
pub struct Thrown {
    pub error: String,
    pub stack: String,
}

pub struct Script {
    pub programs: Vec<Exported>,
    pub(super) templates: Templates,
    /// The results that were blessed for it, by the titles of their cases.
    pub(super) blessed: HashMap<String, TensorSpec>,
    sources: Vec<Arc<Source>>,
    arrays: Vec<Content>,
    channel: Arc<Mutex<Channel>>,
}

impl Script {
    /// `files` are those in which the programs' code may have been written, the likeliest first.
    pub fn new(
        programs: Vec<Exported>,
        arrays: Vec<Numbers>,
        files: &[PathBuf],
        channel: Arc<Mutex<Channel>>,
    ) -> Result<Self> {
        // A larger one is a bundle or a table of data.
        let is_written =
            |path: &&PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_CODE_BYTES as u64);
        let sources = Vec::from_iter(files.iter().filter(is_written).filter_map(|path| io::read_source(path).ok()));
        let arrays = arrays.into_iter().map(content_of).collect::<Result<_>>()?;
        Ok(Self { programs, templates: Templates::of(&sources), blessed: HashMap::new(), sources, arrays, channel })
    }

    /// The array that `"#N"` stands for.
    pub(super) fn array(&self, name: &str) -> Option<&Content> {
        self.arrays.get(name.strip_prefix('#')?.parse::<usize>().ok()?)
    }

    /// What a case of the `program`-th should give, where it has no values of its own for that.
    pub(super) fn expected(&self, program: usize, case: &Case) -> Option<Result<TensorSpec>> {
        let computed = self.programs[program].has_reference.then(|| self.ask_reference(program, case).transpose());
        computed.flatten().or_else(|| self.blessed.get(&case.title()).cloned().map(Ok))
    }

    /// `None` if only other cases have one.
    fn ask_reference(&self, program: usize, case: &Case) -> Result<Option<TensorSpec>> {
        let (mut inputs, mut tensors) = (Map::new(), Vec::new());
        for input in &case.inputs {
            let values = input.values.as_ref().ok_or_else(|| {
                Diagnostic::error(Code::MissingData, format!("the input `{}` has no data", *input.name))
                    .at(input.shape.span.clone())
                    .with_help("give it some in `inputs`, such as `{shape: [4], random: {seed: 1}}`")
            })?;
            inputs.insert(input.name.value.clone(), json!({"shape": *input.shape, "array": tensors.len()}));
            tensors.push(values.tensor(&input.shape, input.dtype));
        }
        let uniforms = Map::from_iter(case.passes.iter().flat_map(|pass| &pass.uniforms).map(uniform_entry));
        let question = json!({"program": program, "case": case.name, "inputs": inputs, "uniforms": uniforms});

        let mut channel = self.channel.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = channel.send(&question, &Vec::from_iter(tensors.iter().map(|tensor| &**tensor)));
        let place = self.place_of_reference().unwrap_or_else(|| case.object.slice(0..1));
        let failed = |why: &str| Diagnostic::error(Code::ModuleFailed, format!("`reference` failed: {why}"));
        let Parcel { message, mut arrays } = answer
            .and_then(|()| channel.receive::<Value>())
            .map_err(|_| failed("Node.js ended, or ran out of time, before it gave a result").at(place.clone()))?;
        match (arrays.pop(), Thrown::deserialize(message)) {
            (Some(result), _) => Ok(Some(TensorSpec::of(Spanned { value: content_of(result)?, span: place }))),
            (None, Ok(Thrown { error, stack })) => {
                Err(failed(&error).at(self.place_in_stack(&stack).unwrap_or(place)).into())
            }
            (None, Err(_)) => Ok(None),
        }
    }

    /// Only if there is no doubt.
    fn place_of_reference(&self) -> Option<Span> {
        const KEY: &str = "reference";
        let mut places = self.sources.iter().flat_map(|source| {
            let is_key = |&(at, _): &(usize, &str)| source.text()[at + KEY.len()..].starts_with([':', '(']);
            source.text().match_indices(KEY).filter(is_key).map(|(at, _)| source.span(at..at + KEY.len()))
        });
        places.next().filter(|_| places.next().is_none())
    }

    /// The first `file:line:column` of a stack trace that lies in one of its files.
    pub(super) fn place_in_stack(&self, stack: &str) -> Option<Span> {
        stack.lines().find_map(|frame| self.sources.iter().find_map(|source| place_in_frame(frame, source)))
    }
}

fn place_in_frame(frame: &str, source: &Arc<Source>) -> Option<Span> {
    let path = std::fs::canonicalize(source.name()).ok()?;
    // A frame has a path or a URL.
    let frame = percent_encoding::percent_decode_str(frame).decode_utf8_lossy().replace('\\', "/");
    let ending = Vec::from_iter(path.iter().rev().take(2).map(|part| part.to_string_lossy()));
    let (_, after) = frame.split_once(&format!("{}/{}", ending.get(1)?.trim_end_matches('/'), ending[0]))?;
    let mut numbers = after.split(':').skip(1).map(|number| number.trim_end_matches(')').parse::<usize>());
    let line = source.span(source.line_range(numbers.next()?.ok()?));
    let column = numbers.next().and_then(Result::ok).unwrap_or(1);
    let start = line.text().char_indices().nth(column.saturating_sub(1)).map_or(0, |(at, _)| at);
    Some(line.slice(start..start + 1))
}

fn content_of(numbers: Numbers) -> Result<Content> {
    Ok(match numbers {
        Numbers::Single(floats) => {
            let shape = Shape::new(vec![floats.len()])?;
            let tensor = Tensor::from_floats(shape.clone(), Dtype::Float32, floats);
            Content { values: Values::Loaded(DataFile::Npy(tensor.into())), shape: Some(shape) }
        }
        Numbers::Double(values) => {
            Content { shape: Some(Shape::new(vec![values.len()])?), values: Values::Listed(values.into()) }
        }
    })
}

fn uniform_entry(uniform: &UniformValue) -> (String, Value) {
    let number = |&value: &f64| if value.is_finite() { json!(value) } else { json!(Number::Float(value as f32)) };
    (uniform.name.value.clone(), uniform.values.iter().map(number).collect())
}
