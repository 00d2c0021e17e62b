//! Settles what a case's result is held to.

use super::Resolution;
use crate::diagnostic::wording::count;
use crate::diagnostic::{Code, Diagnostic};
use crate::front::draft::{ExpectedSpec, Layer};
use crate::front::faults::Faults;
use crate::program::{Case, Expected, Tolerances};
use crate::tensor::{Dtype, Shape};

pub fn of_layers(layers: &[&Layer], case: &Case, request: &Resolution<'_>, faults: &Faults) -> Option<Expected> {
    let overlooked = Faults::default();
    let is_whole = !faults.has_errors();
    // Blessing replaces stored values, but no `reference`.
    let faults = if request.loader.reads_expected || request.loader.asks_reference() { faults } else { &overlooked };
    let supplied = match layers.iter().rfind(|layer| layer.has_expected_values) {
        // Faulty values do not let the file's own show through.
        Some(layer) => layer.expected.as_ref().map(|_| None)?,
        None if is_whole => Some(ExpectedSpec::of(faults.absorb(request.loader.expected_by_script(case)?)?)),
        None => return None,
    };
    let specs = Vec::from_iter(layers.iter().filter_map(|layer| layer.expected.as_ref()).chain(&supplied));
    expected(&specs, case, faults)
}

/// The values of the last layer that has some, with each tolerance from the last that gives it.
fn expected(specs: &[&ExpectedSpec], case: &Case, faults: &Faults) -> Option<Expected> {
    let (tensor, result) = (&specs.iter().rfind(|spec| spec.tensor.content.is_some())?.tensor, case.result());
    let output = &result.output_shape;
    // A call's shape is not known yet.
    let shape = tensor.own_shape().filter(|_| case.is_call()).unwrap_or(output);
    if let Some(given) = tensor.shape.as_ref().filter(|&given| given != shape) {
        let message = format!("`expected` has shape {given}, but the output has shape {shape}");
        let fault = Diagnostic::error(Code::ShapeMismatch, message).at(tensor.span.clone());
        return faults.report(fault.with_related(output.span.clone(), "the output's shape"));
    }
    let is_png = tensor.content.as_ref().is_some_and(|content| content.values.as_png().is_some());
    if let Some(found) = tensor.own_shape().filter(|&found| is_png && result.drawing.is_some() && found != shape) {
        let describe = |shape: &Shape| format!("{}x{} with {}", shape[1], shape[0], count(shape[2], "channel"));
        let message = format!("the expected picture is {}, but this one is {}", describe(found), describe(shape));
        return faults.report(
            Diagnostic::error(Code::ShapeMismatch, message)
                .at(tensor.span.clone())
                .with_help("record it again with `--bless`"),
        );
    }
    let dtype = tensor.dtype.unwrap_or(result.output_dtype);
    // A `bool` result is any byte, so any integer may be expected of it.
    let dtype = if dtype == Dtype::Bool { Dtype::Int32 } else { dtype };
    let values = tensor.settle(shape, dtype, faults)?;
    let mut tolerances = specs.iter().fold(Tolerances::default(), |earlier, later| later.tolerances.or(earlier));
    // Devices round to 8 bits either way. Other results are only allowed for having been rounded when they were saved.
    let usual_steps = if case.draws_bytes() { Some(1.0) } else { values.as_png().map(|_| 0.0) };
    tolerances.pixel_steps =
        tolerances.pixel_steps.or(usual_steps.filter(|_| tolerances.atol.or(tolerances.rtol).is_none()));
    let by_profile = specs.iter().flat_map(|spec| spec.by_profile.clone()).collect();
    Some(Expected {
        values,
        shape: tensor.own_shape().cloned(),
        dtype,
        tolerances,
        by_profile,
        span: tensor.span.clone(),
    })
}
