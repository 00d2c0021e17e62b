//! What a program file means once its defaults, cases and bindings are resolved.

mod drawing;
mod host;

use std::ops::Deref;
use std::sync::Arc;

pub use drawing::{Attribute, Clock, DEFAULT_SIZE, Drawing, Mesh, Moment, Role, Sampler, has_version};
pub use host::{Host, Quantity, SamplerChoices, Wrapper};

use crate::diagnostic::wording::{count, suggest};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::io::picture::Png;
use crate::layout::Format;
use crate::source::{Source, Span, Spanned};
use crate::target::{Optimization, Profile, Target};
use crate::tensor::{Dtype, Generator, Shape, Tensor};
use crate::tree::{Scalar, Type};

pub type Name = Spanned<String>;

/// A program file: one kernel, one shader or a pipeline, with its inputs and expected results.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) name: String,
    pub(crate) targets: Vec<Target>,
    /// What `--matrix` tries, where the file says so or only some targets can take its language.
    pub(crate) matrix_targets: Vec<Target>,
    pub(crate) matrix_profiles: Option<Vec<Profile>>,
    /// The file's own values, if they are complete without a case.
    pub(crate) base: Option<Case>,
    pub(crate) is_base_a_case: bool,
    pub(crate) named_cases: Vec<Case>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Program {
    /// The `name` key, or else the file's stem.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The targets that it is meant for.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// What is doubtful in the file. Warnings about the code come from [`Case::compile`].
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Its named cases, after the file's own values if those have an `expected` or stand alone.
    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.base.iter().filter(|_| self.is_base_a_case).chain(&self.named_cases)
    }

    /// The case of this name, or with `None` the file's own values.
    pub fn case(&self, name: Option<&str>) -> Result<&Case> {
        let found = match name {
            Some(_) => self.named_cases.iter().find(|case| case.name() == name),
            None => self.base.as_ref(),
        };
        found.ok_or_else(|| {
            let message = match name {
                Some(name) => format!("`{}` has no case `{name}`", self.name),
                None => format!("`{}` is complete only with one of its cases: choose one with `--case`", self.name),
            };
            let help = suggest(name.unwrap_or(""), self.named_cases.iter().filter_map(Case::name));
            Diagnostic::error(Code::Usage, message).with_helps(help).into()
        })
    }
}

/// One complete variant of a program.
#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) program_name: String,
    pub(crate) name: Option<String>,
    /// The JSON object that holds, or would hold, its own `expected`.
    pub(crate) object: Span,
    pub(crate) inputs: Vec<Input>,
    /// Never empty. The last gives the result.
    pub(crate) passes: Vec<Pass>,
    pub(crate) is_pipeline: bool,
    /// Its program is one of several that a module exports.
    pub(crate) is_variant: bool,
    pub(crate) expected: Option<Expected>,
}

impl Case {
    /// Its name in `cases`; `None` for the file's own values.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The program's name and the case's.
    pub(crate) fn title(&self) -> String {
        self.name.as_ref().map_or_else(|| self.program_name.clone(), |case| format!("{}/{case}", self.program_name))
    }

    pub(crate) fn file(&self) -> String {
        self.object.in_file().source().name().to_owned()
    }

    pub(crate) fn result(&self) -> &Kernel {
        &self.passes[self.passes.len() - 1].kernel
    }

    pub(crate) fn drawings(&self) -> impl Iterator<Item = &Drawing> {
        self.passes.iter().filter_map(|pass| pass.kernel.drawing.as_ref())
    }

    pub(crate) fn clock(&self) -> Clock {
        self.drawings().next().map(|drawing| drawing.clock).unwrap_or_default()
    }

    /// Its result is the value of an expression, whose shape only compiling tells.
    pub(crate) fn is_call(&self) -> bool {
        self.drawings().any(|drawing| drawing.call.is_some())
    }

    /// Its result is a picture of 8-bit channels.
    pub(crate) fn draws_bytes(&self) -> bool {
        !self.is_call() && self.result().drawing.as_ref().is_some_and(|drawing| drawing.format == Format::Rgba8)
    }

    /// The same, for many runs: what is generated or decoded for each is made once.
    pub(crate) fn with_inputs_made(&self) -> Self {
        let mut case = self.clone();
        for Input { shape, dtype, values, .. } in &mut case.inputs {
            *values = values.take().map(|values| Values::Loaded(DataFile::Npy(values.tensor(shape, *dtype))));
        }
        case
    }

    /// The same with the includes that are active for `target`.
    pub(crate) fn for_target(&self, target: Target) -> Result<Self> {
        let mut case = self.clone();
        for Kernel { code, drawing, .. } in case.passes.iter_mut().map(|pass| &mut pass.kernel) {
            for code in drawing.iter_mut().flat_map(|drawing| &mut drawing.vertex).chain([code]) {
                code.source = code.for_target(target)?;
            }
        }
        Ok(case)
    }
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: Name,
    /// Placed at the tensor, or at the variable's name if it has none.
    pub shape: Spanned<Shape>,
    /// Nothing gave it a shape, so it took the output's.
    pub is_shape_assumed: bool,
    pub dtype: Dtype,
    pub values: Option<Values>,
    /// Its author means whole numbers, whatever the `dtype`.
    pub is_integer: bool,
}

#[derive(Clone, Debug)]
pub enum Values {
    /// As written, before any rounding to float32.
    Listed(Arc<[f64]>),
    Generated(Generator),
    Loaded(DataFile),
}

#[derive(Clone, Debug)]
pub enum DataFile {
    Npy(Arc<Tensor>),
    Png(Arc<Png>),
}

impl DataFile {
    pub fn shape(&self) -> &Shape {
        match self {
            Self::Npy(tensor) => tensor.dims(),
            Self::Png(png) => &png.shape,
        }
    }

    pub fn dtype(&self) -> Dtype {
        match self {
            Self::Npy(tensor) => tensor.dtype(),
            Self::Png(png) => png.dtype,
        }
    }

    pub fn values(&self) -> Box<dyn Iterator<Item = f64> + '_> {
        match self {
            Self::Npy(tensor) => Box::new(tensor.values()),
            Self::Png(png) => Box::new(png.values()),
        }
    }
}

impl Values {
    /// A tensor with these values. One from a file keeps its own shape, which has as many elements.
    pub fn tensor(&self, shape: &Shape, dtype: Dtype) -> Arc<Tensor> {
        let indices = 0..shape.elements();
        match self {
            Self::Listed(values) => Arc::new(Tensor::new(shape.clone(), dtype, values.iter().copied())),
            Self::Generated(by) => Arc::new(Tensor::new(shape.clone(), dtype, indices.map(|at| by.value(at, dtype)))),
            Self::Loaded(DataFile::Npy(tensor)) => Arc::clone(tensor),
            Self::Loaded(DataFile::Png(png)) => Arc::new(Tensor::new(png.shape.clone(), png.dtype, png.values())),
        }
    }

    pub fn as_png(&self) -> Option<&Png> {
        if let Self::Loaded(DataFile::Png(png)) = self { Some(png) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Expected {
    pub values: Values,
    /// That of its nesting or its file.
    pub shape: Option<Shape>,
    pub dtype: Dtype,
    pub tolerances: Tolerances,
    /// By a profile's name, what differs from those. The last counts.
    pub by_profile: Vec<(String, Tolerances)>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerances {
    pub atol: Option<f64>,
    pub rtol: Option<f64>,
    /// If a result is held to 8-bit steps, how many a channel may be off by.
    pub pixel_steps: Option<f64>,
    /// The share of pixels that may fail.
    pub pixel_share: Option<f64>,
}

impl Expected {
    pub fn under(&self, profile: Option<&Profile>) -> Tolerances {
        let own = self.by_profile.iter().filter(|(name, _)| profile.is_some_and(|profile| profile.name == *name));
        own.fold(self.tolerances, |earlier, (_, later)| later.or(earlier))
    }
}

impl Tolerances {
    pub fn or(self, other: Self) -> Self {
        Self {
            atol: self.atol.or(other.atol),
            rtol: self.rtol.or(other.rtol),
            pixel_steps: self.pixel_steps.or(other.pixel_steps),
            pixel_share: self.pixel_share.or(other.pixel_share),
        }
    }

    /// `atol` and `rtol`, for a result of this type.
    pub fn for_values_of(self, dtype: Dtype) -> [f64; 2] {
        let [atol, rtol] = if dtype == Dtype::Float32 { [1e-4, 1e-3] } else { [0.0, 0.0] };
        [self.atol.unwrap_or(atol), self.rtol.unwrap_or(rtol)]
    }
}

#[derive(Clone, Debug)]
pub struct Pass {
    pub name: String,
    pub kernel: Kernel,
    /// One for each of the kernel's variables.
    pub origins: Vec<Origin>,
    pub uniforms: Vec<UniformValue>,
    pub repeat: Option<Repeat>,
    /// The position of a variable that reads the pass's last frame, and what it reads in the first.
    pub seed: Option<(usize, Origin)>,
}

/// Where a variable's tensor comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Input(usize),
    Pass(usize),
    /// What a pass gave in the frame before. In the first frame that is 0.
    Previous(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Repeat {
    pub times: usize,
    /// The index of the variable that reads the previous result.
    pub feedback: usize,
}

/// All that decides the text of one pass's shader, apart from the target and the layouts.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub variables: Vec<Variable>,
    pub output_shape: Spanned<Shape>,
    pub output_dtype: Dtype,
    pub custom_uniforms: Vec<CustomUniform>,
    pub defines: Vec<Define>,
    pub packed_inputs: bool,
    pub packed_output: bool,
    pub shape_uniforms: bool,
    pub optimization: Option<Optimization>,
    pub code: UserCode,
    /// With it, the code gets its host's prelude in place of TensorFlow.js's.
    pub drawing: Option<Drawing>,
}

#[derive(Clone, Debug)]
pub struct UserCode {
    pub source: Arc<Source>,
    /// The same with its includes, for each of [`Target::ALL`], since `#if` may choose other files.
    pub included: Option<Arc<[Result<Arc<Source>>; 2]>>,
}

impl UserCode {
    /// With its includes if they can be found, for a look at it before there is a target.
    pub fn likely(&self) -> Arc<Source> {
        Target::ALL.into_iter().find_map(|target| self.for_target(target).ok()).unwrap_or(Arc::clone(&self.source))
    }

    pub fn for_target(&self, target: Target) -> Result<Arc<Source>> {
        self.included.as_ref().map_or_else(|| Ok(Arc::clone(&self.source)), |each| each[target as usize].clone())
    }
}

impl Deref for UserCode {
    type Target = Source;

    fn deref(&self) -> &Source {
        &self.source
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub shape: Shape,
    pub is_shape_assumed: bool,
    /// With it, the shape is `[height, width, 4]`.
    pub sampler: Option<Sampler>,
}

impl Variable {
    pub fn getter(&self) -> String {
        getter_name(&self.name)
    }
}

/// `getX` for `x`.
pub fn getter_name(variable: &str) -> String {
    let (first, rest) = variable.split_at(variable.ceil_char_boundary(1));
    format!("get{}{rest}", first.to_uppercase())
}

#[derive(Clone, Debug)]
pub struct CustomUniform {
    pub name: Name,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Define {
    pub name: Name,
    pub value: Spanned<String>,
}

impl Define {
    pub fn directive(&self) -> String {
        format!("#define {} {}", *self.name, *self.value).trim_end().to_owned()
    }
}

#[derive(Clone, Debug)]
pub struct UniformValue {
    pub name: Name,
    pub values: Spanned<Vec<f64>>,
}

impl UniformValue {
    /// Why these are not the values of a uniform of type `ty`.
    pub fn fault(&self, ty: &Type) -> Option<Diagnostic> {
        let (name, given, wanted) = (&*self.name, self.values.len(), ty.components());
        let admits = |&(&value, scalar): &(&f64, Scalar)| match scalar {
            Scalar::Int => Dtype::Int32.admits(value),
            Scalar::Uint => f64::from(value as u32) == value,
            Scalar::Bool => Dtype::Bool.admits(value),
            Scalar::Float => true,
        };
        let message = if given == wanted {
            format!(
                "`{name}` is `{ty}`, which cannot hold {}",
                self.values.iter().zip(ty.scalars()).find(|part| !admits(part))?.0
            )
        } else {
            format!("`{name}` is `{ty}`, which takes {}, but it was given {given}", count(wanted, "number"))
        };
        Some(Diagnostic::error(Code::InvalidValue, message).at(self.values.span.clone()))
    }
}
