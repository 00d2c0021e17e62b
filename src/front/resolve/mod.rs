//! Makes one [`Case`] of a draft and the layers over it: merges values and binds variables.

mod drawing;
mod expected;
mod samplers;

use std::sync::Arc;

use super::Loader;
use super::draft::{Binding, Draft, Layer};
use super::faults::{Faults, unknown_name};
use super::include::Surroundings;
use super::shader::ShaderDraft;
use super::tensor::TensorSpec;
use crate::diagnostic::wording::{near_miss, suggest};
use crate::diagnostic::{Code, Diagnostic};
use crate::layout::{Format, Pixels, Sampling};
use crate::program::{Case, Input, Kernel, Name, Origin, Pass, Repeat, Sampler, Values, Variable};
use crate::source::{Span, Spanned};
use crate::tensor::{Dtype, Shape};
use samplers::Awaited;

pub struct Resolution<'a> {
    pub program_name: &'a str,
    pub draft: &'a Draft,
    pub case_name: Option<&'a str>,
    pub object: Span,
    /// The case's values and then the command line's. Each overrides all before it.
    pub overrides: &'a [&'a Layer],
    /// What the command line says of every shader.
    pub shader_overrides: &'a ShaderDraft,
    pub loader: &'a Loader,
    /// Faults were found while reading, so what is absent now may only have been dropped.
    pub is_damaged: bool,
}

/// What a name stands for where a pass reads it.
#[derive(Clone)]
struct Visible<'a> {
    name: Name,
    source: Provider<'a>,
    reshaped: Option<Spanned<Shape>>,
}

#[derive(Clone, Copy)]
enum Provider<'a> {
    Tensor(&'a TensorSpec),
    Pass(usize),
    /// One of the resolver's `later_passes`.
    Later(usize),
}

/// A pass with all that surrounds it.
struct Placed<'s, 'a> {
    name: String,
    scope: &'s [Visible<'a>],
    layers: &'s [&'a Layer],
    output_shape: Option<&'s Spanned<Shape>>,
    /// It gives the program's result.
    is_last: bool,
}

struct Resolver<'a> {
    request: &'a Resolution<'a>,
    faults: &'a Faults,
    inputs: Vec<Input>,
    passes: Vec<Pass>,
    later_passes: Vec<String>,
    awaited: Vec<Awaited>,
    declared_samplers: Vec<String>,
}

pub fn case(request: &Resolution<'_>, faults: &Faults) -> Option<Case> {
    let Resolution { draft, overrides, .. } = *request;
    let layers = || std::iter::once(&draft.layer).chain(overrides.iter().copied());
    let (inputs, passes, later_passes, awaited, declared_samplers) = Default::default();
    let mut resolver = Resolver { request, faults, inputs, passes, later_passes, awaited, declared_samplers };
    let scope: Vec<_> = layers().flat_map(tensors_of).collect();
    let output_shape = layers().filter_map(|layer| layer.output_shape.as_ref()).next_back();
    let is_pipeline = !draft.passes.is_empty();
    let name = if is_pipeline { String::new() } else { request.program_name.to_owned() };
    let placed = Placed { name, scope: &scope, layers: &[&draft.layer], output_shape, is_last: true };
    let is_whole = resolver.pass(draft, placed).and_then(|()| resolver.join_awaited());
    if is_whole.is_some() && !request.is_damaged {
        resolver.report_unknown_samplers(layers().chain(draft.passes.iter().map(|pass| &pass.layer)));
    }
    let Resolver { inputs, mut passes, .. } = resolver;
    if is_whole.is_none() {
        // A tensor that gives its own shape can be judged whatever else is wrong.
        for (_, tensor) in layers().flat_map(|layer| &layer.inputs) {
            tensor.shape.iter().for_each(|shape| drop(tensor.settle(shape, tensor.dtype.unwrap_or_default(), faults)));
        }
        return None;
    }
    if !request.is_damaged {
        report_unread(&scope, &inputs, faults);
    }

    if !is_pipeline && draft.shader.is_none() && draft.output_dtype.is_none() && !request.is_damaged {
        inputs.first().and_then(inherited_dtype).into_iter().for_each(|warning| faults.add(warning));
    }

    let result = &mut passes.last_mut()?.kernel;
    result.output_dtype = draft.output_dtype.unwrap_or(result.output_dtype);
    let (program_name, name) = (request.program_name.to_owned(), request.case_name.map(str::to_owned));
    let object = request.object.clone();
    let case = Case { program_name, name, object, inputs, passes, is_pipeline, is_variant: false, expected: None };
    Some(Case { expected: expected::of_layers(&Vec::from_iter(layers()), &case, request, faults), ..case })
}

fn tensors_of(layer: &Layer) -> impl Iterator<Item = Visible<'_>> {
    layer.inputs.iter().map(|(name, spec)| Visible {
        name: name.clone(),
        source: Provider::Tensor(spec),
        reshaped: None,
    })
}

fn find<'s, 'a>(scope: &'s [Visible<'a>], name: &str) -> Option<&'s Visible<'a>> {
    scope.iter().rfind(|visible| *visible.name == name)
}

fn names<'s>(scope: &'s [Visible<'_>]) -> impl Iterator<Item = &'s str> + Clone {
    scope.iter().map(|visible| visible.name.as_str())
}

/// The last of each name, in the order in which the names first appear.
fn last_of_each<'t, T: Clone + 't>(all: impl Iterator<Item = &'t T>, name: fn(&T) -> &str) -> Vec<T> {
    let mut kept: Vec<T> = Vec::new();
    for item in all {
        match kept.iter_mut().find(|earlier| name(earlier) == name(item)) {
            Some(earlier) => *earlier = item.clone(),
            None => kept.push(item.clone()),
        }
    }
    kept
}

impl<'a> Resolver<'a> {
    /// Reports a fault that reading would not have caused by dropping something.
    fn absent<T>(&self, fault: Diagnostic) -> Option<T> {
        if self.request.is_damaged { None } else { self.faults.report(fault) }
    }

    fn pass(&mut self, draft: &'a Draft, placed: Placed<'_, 'a>) -> Option<()> {
        match &draft.shader {
            Some(shader) => self.drawing(draft, shader, placed),
            None if draft.passes.is_empty() => self.kernel(draft, placed),
            None => self.pipeline(draft, placed),
        }
    }

    fn pipeline(&mut self, draft: &'a Draft, placed: Placed<'_, 'a>) -> Option<()> {
        let (Placed { layers, output_shape, .. }, mut scope) = (&placed, placed.scope.to_vec());
        let prefix = if placed.name.is_empty() { String::new() } else { format!("{}/", placed.name) };
        for (position, pass) in draft.passes.iter().enumerate() {
            let name = pass.name.as_ref()?;
            if let Some(input) = find(&scope, name).filter(|_| prefix.is_empty()) {
                let message = format!("`{}` names both an input and a pass", **name);
                let fault = Diagnostic::error(Code::InvalidName, message).at(name.span.clone());
                return self.faults.report(fault.with_related(input.name.span.clone(), "the input"));
            }
            // A shader may read the last frame of its own pass, and of those after it.
            let later = draft.passes[position..]
                .iter()
                .filter_map(|later| later.name.as_ref())
                .filter(|_| pass.shader.is_some());
            let later = Vec::from_iter(later.map(|name| self.later(name, format!("{prefix}{}", **name))));
            let own_scope = self.bind(pass, &[later, scope.clone()].concat())?;
            let own_layers = [&[&pass.defaults], *layers, &[&pass.layer]].concat();
            let is_last = position + 1 == draft.passes.len();
            let own_shape = output_shape
                .filter(|_| is_last)
                .or(pass.layer.output_shape.as_ref())
                .or(pass.defaults.output_shape.as_ref());
            let full_name = format!("{prefix}{}", **name);
            let (scope_inside, is_last) = (&own_scope, is_last && placed.is_last);
            self.pass(
                pass,
                Placed {
                    name: full_name.clone(),
                    scope: scope_inside,
                    layers: &own_layers,
                    output_shape: own_shape,
                    is_last,
                },
            )?;
            self.passes.last_mut()?.name = full_name;
            scope.push(Visible { name: name.clone(), source: Provider::Pass(self.passes.len() - 1), reshaped: None });
        }
        Some(())
    }

    /// The scope inside a pass: the one around it, the pass's own tensors, and its bindings.
    fn bind(&self, pass: &'a Draft, outer: &[Visible<'a>]) -> Option<Vec<Visible<'a>>> {
        let mut scope = outer.to_vec();
        let is_overridden = |own: &Visible<'_>| {
            self.request.overrides.iter().flat_map(|layer| &layer.inputs).any(|(name, _)| **name == *own.name)
        };
        scope.extend(tensors_of(&pass.layer).filter(|own| !is_overridden(own)));
        let mut bound = Vec::new();
        for Binding { variable, from, shape } in &pass.bindings {
            if pass.passes.is_empty() && pass.shader.is_none() {
                self.variable_index(pass, variable)?;
            }
            let source = find(&scope, from).or_else(|| self.unknown_source(from, &scope))?;
            let reshaped = shape.clone().or_else(|| source.reshaped.clone());
            bound.push(Visible { name: variable.clone(), source: source.source, reshaped });
        }
        scope.extend(bound);
        Some(scope)
    }

    fn variable_index(&self, draft: &Draft, name: &Name) -> Option<usize> {
        draft.variable_names.iter().position(|variable| **variable == **name).or_else(|| {
            let help = suggest(name, draft.variable_names.iter().map(|variable| variable.as_str()));
            let message = format!("`{}` is not one of this pass's `variableNames`", **name);
            self.absent(Diagnostic::error(Code::UnknownName, message).at(name.span.clone()).with_helps(help))
        })
    }

    fn unknown_source<T>(&self, name: &Name, scope: &[Visible<'_>]) -> Option<T> {
        let message = format!("no input or earlier pass is named `{}`", **name);
        let fault = Diagnostic::error(Code::UnknownName, message).at(name.span.clone());
        let how = "a variable reads the input or earlier pass of its own name, unless the pass's `bind` names another";
        self.absent(fault.with_helps(suggest(name, names(scope))).with_help(how))
    }

    fn kernel(
        &mut self,
        draft: &Draft,
        Placed { name, scope, layers, output_shape, .. }: Placed<'_, 'a>,
    ) -> Option<()> {
        let layers = || layers.iter().chain(self.request.overrides);
        let uniforms = last_of_each(layers().flat_map(|layer| &layer.uniforms), |value| &value.name);
        let defines = last_of_each(layers().flat_map(|layer| &layer.defines), |define| &define.name);
        for declared in &draft.custom_uniforms {
            let value = uniforms.iter().find(|value| *value.name == *declared.name);
            value.and_then(|value| value.fault(&declared.ty)).into_iter().for_each(|fault| self.faults.add(fault));
        }

        let output_shape = output_shape.cloned().or_else(|| {
            let fault = Diagnostic::error(Code::MissingKey, "`outputShape` is missing");
            self.absent(fault.at(self.request.object.slice(0..1)))
        })?;
        let bound: Vec<_> = draft.variable_names.iter().map(|name| self.variable(name, scope, &output_shape)).collect();
        let (variables, origins): (Vec<Variable>, _) = bound.into_iter().collect::<Option<_>>()?;
        let repeat = match draft.times.zip(draft.feedback.as_ref()) {
            Some((times, name)) => {
                let feedback = self.variable_index(draft, name)?;
                self.check_feedback(name, &variables[feedback].shape, &output_shape)?;
                Some(Repeat { times, feedback })
            }
            None => None,
        };
        let prelude: String = defines.iter().map(|define| define.directive() + "\n").collect();
        let surroundings = |language| Surroundings { prelude: &prelude, language, extensions: &[], chunks: None };
        let code = self.request.loader.with_includes(draft.code.as_ref()?, surroundings);
        let kernel = Kernel {
            variables,
            output_shape,
            output_dtype: draft.output_dtype.unwrap_or_default(),
            custom_uniforms: draft.custom_uniforms.clone(),
            defines,
            packed_inputs: draft.packed_inputs,
            packed_output: draft.packed_output,
            shape_uniforms: draft.shape_uniforms,
            optimization: layers().filter_map(|layer| layer.optimization.clone()).next_back(),
            code,
            drawing: None,
        };
        self.passes.push(Pass { name, kernel, origins, uniforms, repeat, seed: None });
        Some(())
    }

    fn check_feedback(&self, name: &Name, shape: &Shape, output: &Spanned<Shape>) -> Option<()> {
        if *shape == **output {
            return Some(());
        }
        let message = format!("`{}` has shape {shape}, so it cannot take back a result of shape {}", **name, **output);
        let fault = Diagnostic::error(Code::ShapeMismatch, message).at(name.span.clone());
        self.faults.report(fault.with_related(output.span.clone(), "the result's shape"))
    }

    fn variable(&mut self, name: &Name, scope: &[Visible<'a>], output_shape: &Shape) -> Option<(Variable, Origin)> {
        let visible = find(scope, name);
        let reshaped = visible.and_then(|visible| visible.reshaped.as_ref());
        let origin = match visible.map(|visible| visible.source) {
            Some(Provider::Pass(index)) => Origin::Pass(index),
            Some(Provider::Tensor(spec)) => {
                let own_name = self.name_of(spec).unwrap_or(name).clone();
                Origin::Input(self.input(&own_name, Some(spec), reshaped.map_or(output_shape, |shape| shape)))
            }
            // What the first pass reads can only be an input, which may be given later by `--input`.
            None if self.passes.is_empty() || self.inputs.iter().any(|input| *input.name == **name) => {
                Origin::Input(self.input(name, None, output_shape))
            }
            _ => return self.unknown_source(name, scope),
        };
        let (shape, is_shape_assumed) = match origin {
            Origin::Input(index) => (&self.inputs[index].shape.value, self.inputs[index].is_shape_assumed),
            Origin::Pass(index) | Origin::Previous(index) => (&self.passes[index].kernel.output_shape.value, false),
        };
        let (shape, is_shape_assumed) = (self.reshape(shape, reshaped)?, is_shape_assumed && reshaped.is_none());
        let variable = Variable { name: name.clone(), shape, is_shape_assumed, sampler: None };
        if !visible.is_some_and(|visible| matches!(visible.source, Provider::Tensor(spec) if spec.is_raw)) {
            return Some((variable, origin));
        }
        // As TensorFlow.js uploads a picture.
        let sampler =
            Sampler { pixels: Pixels { format: Format::Rgba8, is_flipped: false }, sampling: Sampling::default() };
        Some((Variable { shape: self.as_picture(name, &variable.shape)?, sampler: Some(sampler), ..variable }, origin))
    }

    fn reshape(&self, shape: &Shape, reshaped: Option<&Spanned<Shape>>) -> Option<Shape> {
        if let Some(wanted) = reshaped.filter(|wanted| wanted.elements() != shape.elements()) {
            let (from, to) = (shape.elements(), wanted.elements());
            let message = format!("cannot reshape {shape}, with {from} elements, to {}, with {to}", **wanted);
            return self.faults.report(Diagnostic::error(Code::ShapeMismatch, message).at(wanted.span.clone()));
        }
        Some(reshaped.map_or(shape, |shape| shape).clone())
    }

    /// The name of one of the program's own tensors, which a binding may have hidden.
    fn name_of(&self, spec: &TensorSpec) -> Option<&'a Name> {
        let layers = std::iter::once(&self.request.draft.layer).chain(self.request.overrides.iter().copied());
        layers.flat_map(|layer| &layer.inputs).find(|(_, other)| std::ptr::eq(other, spec)).map(|(name, _)| name)
    }

    fn input(&mut self, name: &Name, spec: Option<&TensorSpec>, default_shape: &Shape) -> usize {
        let span = spec.map_or(&name.span, |spec| &spec.span).clone();
        let is_here = |other: &Span| Arc::ptr_eq(other.source(), span.source()) && other.range() == span.range();
        let is_same = |input: &Input| *input.name == **name && (spec.is_none() || is_here(&input.shape.span));
        if let Some(index) = self.inputs.iter().position(is_same) {
            return index;
        }
        let own_shape = spec.and_then(TensorSpec::own_shape);
        let shape = own_shape.unwrap_or(default_shape).clone();
        let dtype = spec.and_then(|spec| spec.dtype);
        let values = spec.and_then(|spec| spec.settle(&shape, dtype.unwrap_or_default(), self.faults));
        let is_integer = match (dtype, &values) {
            (None, Some(Values::Listed(values))) => {
                values.iter().all(|&value| Dtype::Int32.admits(value) || Dtype::Uint32.admits(value))
            }
            _ => matches!(dtype, Some(Dtype::Int32 | Dtype::Uint32)),
        };
        self.inputs.push(Input {
            name: name.clone(),
            shape: Spanned { value: shape, span },
            is_shape_assumed: own_shape.is_none(),
            dtype: dtype.unwrap_or_default(),
            values,
            is_integer,
        });
        self.inputs.len() - 1
    }
}

/// Given no `outputDtype`, TensorFlow.js's `compileAndRun` takes that of the first input.
fn inherited_dtype(first: &Input) -> Option<Diagnostic> {
    let (name, dtype) = (&*first.name, first.dtype.name());
    (first.dtype != Dtype::Float32).then(|| {
        let message = format!("the output is `float32`, but TensorFlow.js would make it `{dtype}`, as `{name}` is");
        Diagnostic::warning(Code::TfjsDifference, message)
            .at(first.shape.span.clone())
            .with_help("set `outputDtype`, and pass the same to `compileAndRun`")
    })
}

fn report_unread(given: &[Visible<'_>], inputs: &[Input], faults: &Faults) {
    let wanted = inputs.iter().map(|input| input.name.as_str());
    for Visible { name, .. } in given.iter().filter(|given| !wanted.clone().any(|wanted| wanted == *given.name)) {
        let message = format!("no variable reads the input `{}`", **name);
        let meant = near_miss(name, wanted.clone());
        let fault = unknown_name(Code::UnknownName, message, name, meant);
        faults.add(fault.with_helps(suggest(name, wanted.clone()).filter(|_| meant.is_none())));
    }
}
