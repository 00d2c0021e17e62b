//! Reads a tensor in any of its written forms.

use std::path::{Path, PathBuf};

use jsonc_parser::ast::Value;

use super::faults::Faults;
use super::json::{self, Node, Object};
use super::{COMMAND_LINE, Loader};
use crate::diagnostic::wording::count;
use crate::diagnostic::{Code, Diagnostic, Error};
use crate::io::picture::{PixelRange, Png};
use crate::io::{self, npy};
use crate::program::{DataFile, Values};
use crate::source::{Span, Spanned};
use crate::tensor::{Dtype, Generator, Number, Shape};

pub const CONTENT_KEYS: &[&str] = &["data", "file", "fill", "range", "random"];
pub const TENSOR_KEYS: &[&str] = &["shape", "dtype", "pixelRange"];

const DTYPES: [(&str, Dtype); 5] = [
    ("float32", Dtype::Float32),
    ("int32", Dtype::Int32),
    ("bool", Dtype::Bool),
    ("uint32", Dtype::Uint32),
    ("rgba8", Dtype::Float32),
];

/// A file and how it is read.
pub type DataKey = (PathBuf, Option<Dtype>, Option<PixelRange>);

/// Whether this is a tensor with values, sound or not.
pub fn has_values(tensor: &Value<'_>) -> bool {
    let is_given = |value: &Value<'_>| value.as_null_keyword().is_none();
    match tensor {
        Value::Object(object) => CONTENT_KEYS.iter().filter_map(|key| object.get(key)).any(|it| is_given(&it.value)),
        other => is_given(other),
    }
}

/// A tensor as written. What it leaves out is settled by [`TensorSpec::settle`].
#[derive(Clone)]
pub struct TensorSpec {
    pub span: Span,
    pub shape: Option<Shape>,
    pub dtype: Option<Dtype>,
    /// Its `dtype` is `rgba8`: a kernel gets it as the texture of a picture.
    pub is_raw: bool,
    pub content: Option<Spanned<Content>>,
}

#[derive(Clone)]
pub struct Content {
    pub values: Values,
    /// The shape of its nesting or of its file. A generator has none.
    pub shape: Option<Shape>,
}

impl Content {
    /// Floats that are loaded count as sound, so those that must be more than floats are listed.
    fn checkable(self, is_restricted: bool) -> Self {
        match &self.values {
            Values::Loaded(file) if is_restricted => Self { values: Values::Listed(file.values().collect()), ..self },
            _ => self,
        }
    }
}

impl TensorSpec {
    pub fn of(content: Spanned<Content>) -> Self {
        Self { span: content.span.clone(), shape: None, dtype: None, is_raw: false, content: Some(content) }
    }

    /// The shape that it has whatever its surroundings.
    pub fn own_shape(&self) -> Option<&Shape> {
        self.shape.as_ref().or_else(|| self.content.as_ref()?.shape.as_ref())
    }

    /// Its values, once they are known to fill `shape` and to be of `dtype`.
    pub fn settle(&self, shape: &Shape, dtype: Dtype, faults: &Faults) -> Option<Values> {
        let Spanned { value: Content { values, shape: found }, span } = self.content.as_ref()?;
        let refuse = |code, message: String| faults.report(Diagnostic::error(code, message).at(span.clone()));
        let may_reshape = self.shape.is_some() && !matches!(values, Values::Listed(_));
        match found {
            Some(found) if found.elements() != shape.elements() => {
                let (given, needed) = (count(found.elements(), "value"), shape.elements());
                let fault = Diagnostic::error(
                    Code::ShapeMismatch,
                    format!("this has {given}, but shape {shape} needs {needed}"),
                );
                let help = (found.rank() == 0).then(|| "for one value everywhere, write `{\"fill\": ...}`".to_owned());
                return faults.report(fault.at(span.clone()).with_helps(help));
            }
            // A transposed matrix has the right number of values too.
            Some(found) if found.rank() > 1 && !may_reshape && found.squeezed() != shape.squeezed() => {
                return refuse(Code::ShapeMismatch, format!("this has shape {found}, but {shape} is needed"));
            }
            _ => {}
        }
        let is_channel = |value: &f64| (0.0..=1.0).contains(value);
        let is_past_white = || match values {
            Values::Listed(values) => !values.iter().all(is_channel),
            Values::Generated(by) => !by.landmarks(shape.elements(), dtype).iter().all(is_channel),
            Values::Loaded(_) => false,
        };
        if self.is_raw && is_past_white() {
            return refuse(Code::InvalidValue, "the values of `rgba8` run from 0 to 1, as a shader reads them".into());
        }
        let stray = match values {
            Values::Listed(values) => values.iter().copied().find(|&value| !dtype.admits(value)),
            Values::Generated(by) => by.landmarks(shape.elements(), dtype).into_iter().find(|&v| !dtype.admits(v)),
            Values::Loaded(_) => None,
        };
        match stray {
            Some(value) => refuse(Code::InvalidValue, format!("this holds {value}, which is not a value of `{dtype}`")),
            None => Some(values.clone()),
        }
    }
}

pub fn read(node: Node<'_>, loader: &Loader) -> Option<TensorSpec> {
    match node.value {
        Value::Object(_) => from_object(&node.object(&[CONTENT_KEYS, TENSOR_KEYS])?, loader),
        _ => Some(TensorSpec::of(node.spanned(listed(node, loader)?))),
    }
}

pub fn from_object(object: &Object<'_>, loader: &Loader) -> Option<TensorSpec> {
    let shape = object.get("shape").map(shape);
    let named = object.get("dtype").and_then(|node| node.choice(&DTYPES, |(name, _)| name));
    let (mut dtype, is_raw) = (named.map(|(_, dtype)| dtype), named.is_some_and(|(name, _)| name == "rgba8"));
    let content = object.one_of(CONTENT_KEYS).map(|node| {
        let generated = |generator| Content { values: Values::Generated(generator), shape: None };
        Some(node.spanned(match node.key {
            "data" => listed(node, loader)?.checkable(is_raw || dtype.is_some_and(|it| it != Dtype::Float32)),
            "fill" => generated(Generator::Fill(element(node)?)),
            "range" => generated(range(node)?),
            "random" => generated(random(node, dtype)?),
            _ => {
                let range = object.get("pixelRange").and_then(pixel_range);
                let file = from_file(&loader.path_in(node)?, node.span(), dtype, range, loader, node.faults)?;
                dtype = dtype.or(file.dtype);
                Content { shape: file.own_shape().cloned(), values: file.content?.value.values }
            }
        }))
    });
    // A part that is present but faulty makes the whole unusable.
    let (shape, content) = (shape.map_or(Some(None), |s| s.map(Some))?, content.map_or(Some(None), |c| c.map(Some))?);
    Some(TensorSpec { span: object.node.span(), shape, dtype, is_raw, content })
}

pub fn shape(node: Node<'_>) -> Option<Shape> {
    let items = node.as_items().or_else(|| node.refuse("an array of sizes, such as `[2, 3]`"))?;
    let sizes: Vec<_> = items.map(|size| size.whole(0..=usize::MAX)).collect();
    node.faults.absorb(Shape::new(sizes.into_iter().collect::<Option<_>>()?).map_err(|error| error.or_at(&node.span())))
}

/// A number, nested arrays of them, or a script's typed array.
fn listed(node: Node<'_>, loader: &Loader) -> Option<Content> {
    if let Some(array) = loader.attached(node) {
        return Some(array);
    }
    let (values, shape) = numbers(node)?;
    Some(Content { values: Values::Listed(values.into()), shape: Some(shape) })
}

pub fn numbers(node: Node<'_>) -> Option<(Vec<f64>, Shape)> {
    let firsts = std::iter::successors(Some(node), |outer| outer.as_items()?.next());
    let sizes = firsts.filter_map(|level| Some(level.as_items()?.len())).collect();
    let shape = node.faults.absorb(Shape::new(sizes).map_err(|error| error.or_at(&node.span())))?;
    let mut values = Vec::new();
    flatten(node, &shape, &mut values)?;
    Some((values, shape))
}

fn flatten(node: Node<'_>, sizes: &[usize], values: &mut Vec<f64>) -> Option<()> {
    let describe = |length: Option<usize>| length.map_or("a number".into(), |n| format!("a row of {n}"));
    match (node.as_items(), sizes) {
        (None, []) => element(node).map(|value| values.push(value)),
        (Some(mut items), [size, inner @ ..]) if items.len() == *size => {
            items.try_for_each(|item| flatten(item, inner, values))
        }
        (items, _) => {
            let (found, wanted) = (describe(items.map(|items| items.len())), describe(sizes.first().copied()));
            let message = format!("the rows are ragged: this is {found}, where the first is {wanted}");
            node.faults.report(node.error(Code::ShapeMismatch, message))
        }
    }
}

fn element(node: Node<'_>) -> Option<f64> {
    let value = match node.value {
        Value::NumberLit(_) => return node.number(),
        Value::BooleanLit(literal) => Some(f64::from(literal.value)),
        Value::StringLit(literal) => Number::non_finite(&literal.value),
        _ => None,
    };
    value.or_else(|| {
        let how = "write non-finite numbers as the strings `\"NaN\"`, `\"Infinity\"` and `\"-Infinity\"`";
        let why = match node.value {
            Value::NullKeyword(_) => Some("`JSON.stringify` writes NaN and infinities as `null`"),
            Value::StringLit(text) if text.value.trim().parse::<f64>().is_err() => {
                Some("a file is named as in `{\"file\": \"photo.png\"}`")
            }
            _ => None,
        };
        node.faults.report(node.is_not("numbers").with_helps(why.map(str::to_owned)).with_help(how))
    })
}

fn range(node: Node<'_>) -> Option<Generator> {
    let object = node.object(&[&["start", "step"]])?;
    let number = |key, default| object.get(key).map_or(Some(default), Node::number);
    let (start, step) = (number("start", 0.0), number("step", 1.0));
    Some(Generator::Range { start: start?, step: step? })
}

fn random(node: Node<'_>, dtype: Option<Dtype>) -> Option<Generator> {
    const LARGEST_EXACT_SEED: usize = (1 << 53) - 1;
    let object = node.object(&[&["seed", "min", "max"]])?;
    let number = |key, default| object.get(key).map_or(Some(default), Node::number);
    let seed = object.get("seed").map_or(Some(0), |seed| seed.whole(0..=LARGEST_EXACT_SEED));
    let default_max = if dtype.is_none_or(|dtype| dtype == Dtype::Float32) { 1.0 } else { 2.0 };
    let (min, max) = number("min", 0.0).zip(number("max", default_max))?;
    if min > max {
        return node.faults.report(node.error(Code::InvalidValue, format!("`min` is {min}, above the `max` of {max}")));
    }
    Some(Generator::Random { seed: seed? as u64, min, max })
}

fn pixel_range(node: Node<'_>) -> Option<PixelRange> {
    let ends = node.list(2, Node::number)?.try_into().ok().filter(|[low, high]: &PixelRange| low != high);
    ends.or_else(|| node.refuse("the values of black and white, such as `[0, 255]`"))
}

pub fn from_file(
    path: &Path,
    span: Span,
    dtype: Option<Dtype>,
    range: Option<PixelRange>,
    loader: &Loader,
    faults: &Faults,
) -> Option<TensorSpec> {
    let place = |error: Error| error.or_at(&span);
    loader.note(path);
    let key = (path.to_owned(), dtype, range);
    let known = loader.data_files.borrow().iter().find(|(other, _)| *other == key).map(|(_, file)| file.clone());
    let is_new = known.is_none();
    let file = match (known, io::extension(path).as_str()) {
        (Some(file), _) => Ok(file),
        (_, "npy") => npy::read(path, dtype).map(|tensor| DataFile::Npy(tensor.into())),
        (_, "png") => Png::read(path, dtype.unwrap_or_default(), range.or(loader.pixel_range))
            .map(|png| DataFile::Png(png.into())),
        (_, "json" | "jsonc") => {
            let source = if span.source().name() == COMMAND_LINE { io::read_source(path) } else { loader.source(path) };
            let source = faults.absorb(source.map_err(place))?;
            let value = faults.absorb(json::parse(&source))?;
            let root = Node { value: &value, key: "data", source: &source, faults };
            let spec = loader.within(path, span.clone(), faults, || read(root, loader))?;
            if let Some(shape) = &spec.shape {
                spec.settle(shape, spec.dtype.unwrap_or_default(), faults)?;
            }
            return Some(spec);
        }
        _ => Err(io::damaged(path, "a tensor file ends in `.npy`, `.png` or `.json`")),
    };
    let file = faults.absorb(file.map_err(place))?;
    loader.data_files.borrow_mut().extend(is_new.then(|| (key, file.clone())));
    let dtype = Some(file.dtype());
    let content = Content { shape: Some(file.shape().clone()), values: Values::Loaded(file) };
    Some(TensorSpec { dtype, ..TensorSpec::of(Spanned { value: content, span }) })
}
