//! Values given on the command line. Each becomes a little source, so faults in it are underlined too.

use std::path::Path;

use super::Loader;
use super::draft::{self, Draft, Layer};
use super::faults::Faults;
use super::json::{self, Node};
use super::tensor::{self, Content, TensorSpec};
use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::program::{Case, Name, Values};
use crate::source::{Source, Spanned};
use crate::tensor::{Generator, Number, Shape};

/// The name of the sources made here.
pub const COMMAND_LINE: &str = "<command line>";

/// Names and values, as in `--input NAME=VALUE`.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub inputs: Vec<(String, String)>,
    pub uniforms: Vec<(String, String)>,
    pub output_shape: Option<String>,
}

impl Overrides {
    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty() && self.uniforms.is_empty() && self.output_shape.is_none()
    }

    pub(super) fn layer(&self, draft: &Draft, loader: &Loader, faults: &Faults) -> Layer {
        let inputs = self.inputs.iter().enumerate().filter_map(|(position, (name, value))| {
            let mut spec = input(name, value, position, loader, faults)?;
            // Only the values are replaced, unless they bring a shape of their own. A flat list that fits does not.
            let replaced =
                draft.layer.inputs.iter().find(|(other, _)| **other == *name).and_then(|(_, spec)| spec.own_shape());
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
            with_json(&number_list(sizes), "--output-shape", faults, |node| Some(node.spanned(tensor::shape(node)?)))
        });
        Layer { inputs: inputs.collect(), uniforms: uniforms.collect(), output_shape, ..Layer::default() }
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
}

fn named(name: &str) -> Name {
    Spanned { value: name.to_owned(), span: Source::file(COMMAND_LINE, name).whole() }
}

fn input(name: &str, value: &str, position: usize, loader: &Loader, faults: &Faults) -> Option<TensorSpec> {
    let span = Source::file(COMMAND_LINE, value).whole();
    if value == "random" {
        // Each gets its own seed, or two random inputs would be equal.
        let values = Values::Generated(Generator::Random { seed: position as u64, min: 0.0, max: 1.0 });
        let content = Spanned { value: Content { values, shape: None }, span: span.clone() };
        return Some(TensorSpec { span, shape: None, dtype: None, content: Some(content) });
    }
    let is_number = |word: &str| word.trim().parse::<f64>().is_ok();
    let read = |json: &str| with_json(json, name, faults, |node| tensor::read(node, loader));
    if value.starts_with(['[', '{']) {
        read(value)
    } else if is_number(value) {
        read(&json_number(value))
    } else if value.split(',').all(is_number) {
        read(&number_list(value))
    } else {
        tensor::from_file(Path::new(value), span, None, None, loader, faults)
    }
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
