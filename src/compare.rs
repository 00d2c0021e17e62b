//! Holds a result to its `expected`.

use std::sync::Arc;

use crate::compile::Compiled;
use crate::diagnostic::wording::{count, count_is};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::io::picture::{Picture, Png};
use crate::program::{Case, Expected, Tolerances, Values};
use crate::target::Profile;
use crate::tensor::{Dtype, Number, Shape, Tensor, bracketed};

/// How many of the wrong elements a report lists.
const LISTED: usize = 5;

pub struct Comparison<'a> {
    pub result: &'a Tensor,
    pub wanted: Arc<Tensor>,
    pub expected: &'a Expected,
    tolerances: Tolerances,
    /// The size of an 8-bit step.
    step: f64,
    /// How many pixels there are, and how many of them are wrong.
    pixels: [usize; 2],
    pub wrong: usize,
    first: Vec<usize>,
    /// The largest error among the wrong elements, and where it is. Infinite if either side is not finite.
    pub worst: Option<(f64, usize)>,
}

impl Compiled {
    /// As [`Case::verify`], with the tolerances for its profile.
    pub fn verify(&self, result: &Tensor) -> Result<()> {
        self.compare(result)?.mismatch().map_or(Ok(()), |mismatch| Err(mismatch.into()))
    }

    pub(crate) fn compare<'a>(&'a self, result: &'a Tensor) -> Result<Comparison<'a>> {
        self.case.compare(result, Some(&self.settings.profile))
    }
}

impl Case {
    /// Compares a result of this case with its `expected`. Having none is an error too.
    pub fn verify(&self, result: &Tensor) -> Result<()> {
        self.compare(result, None)?.mismatch().map_or(Ok(()), |mismatch| Err(mismatch.into()))
    }

    pub(crate) fn require_expected(&self) -> Result<&Expected> {
        self.expected.as_ref().ok_or_else(|| {
            Diagnostic::error(Code::MissingExpected, format!("`{}` has no `expected` to compare with", self.title()))
                .at(self.object.slice(0..1))
                .with_help(match self.result().drawing {
                    Some(_) if !self.is_call() => "record the present picture with `glc test --bless`",
                    _ => "add `\"expected\": {\"data\": [...]}`, or record the present result with `glc test --bless`",
                })
                .into()
        })
    }

    fn compare<'a>(&'a self, result: &'a Tensor, profile: Option<&Profile>) -> Result<Comparison<'a>> {
        let (expected, shape) = (self.require_expected()?, &self.result().output_shape);
        let given = expected.shape.as_ref().filter(|_| self.is_call());
        if let Some(given) = given.filter(|_| !expected.fits(result)) {
            let message = format!("`expected` has shape {given}, but the call gives shape {}", result.dims());
            return Err(Diagnostic::error(Code::ShapeMismatch, message).at(expected.span.clone()).into());
        }
        if result.dims() != &**shape && !self.is_call() {
            let message = format!("the result has shape {}, but this case's output has {}", result.dims(), **shape);
            return Err(Diagnostic::error(Code::ShapeMismatch, message).at(shape.span.clone()).into());
        }
        Ok(expected.compare_under(result, self.is_call(), profile))
    }
}

impl Expected {
    /// Whether it has a value for each of a call's.
    pub fn fits(&self, result: &Tensor) -> bool {
        self.shape.as_ref().is_none_or(|shape| shape.elements() == result.dims().elements())
    }

    /// The result must have its shape.
    pub fn compare<'a>(&'a self, result: &'a Tensor, compiled: &Compiled) -> Comparison<'a> {
        self.compare_under(result, compiled.case.is_call(), Some(&compiled.settings.profile))
    }

    fn compare_under<'a>(&'a self, result: &'a Tensor, is_call: bool, profile: Option<&Profile>) -> Comparison<'a> {
        let (expected, tolerances) = (self, self.under(profile));
        let (shape, step) = (result.dims(), expected.values.as_png().map_or(1.0 / 255.0, Png::step));
        let wanted = expected.values.tensor(shape, if is_call { expected.dtype_for(result) } else { expected.dtype });
        let channels = Picture::size_of(shape).map_or(1, |[.., channels]| channels);
        let mut comparison = Comparison {
            result,
            wanted,
            expected,
            tolerances,

            step,
            pixels: [shape.elements() / channels, 0],
            wrong: 0,
            first: Vec::new(),
            worst: None,
        };
        let mut last_wrong_pixel = None;
        for index in 0..shape.elements() {
            let Some(error) = comparison.error_at(index) else { continue };
            comparison.wrong += 1;
            comparison.pixels[1] += usize::from(last_wrong_pixel.replace(index / channels) != Some(index / channels));
            if comparison.first.len() < LISTED {
                comparison.first.push(index);
            }
            if comparison.worst.is_none_or(|(worst, _)| error > worst) {
                comparison.worst = Some((error, index));
            }
        }
        comparison
    }

    /// The type of a call's `result`, unless that would change a value that is expected.
    fn dtype_for(&self, result: &Tensor) -> Dtype {
        let fits = match &self.values {
            Values::Listed(values) => values.iter().all(|&value| result.dtype().admits(value)),
            _ => false,
        };
        if fits { result.dtype() } else { self.dtype }
    }
}

/// `None` if `got` matches `wanted`.
pub fn error(got: f64, wanted: f64, atol: f64, rtol: f64) -> Option<f64> {
    if got == wanted || (got.is_nan() && wanted.is_nan()) {
        None
    } else if got.is_finite() && wanted.is_finite() {
        Some((got - wanted).abs()).filter(|&error| error > atol + rtol * wanted.abs())
    } else {
        Some(f64::INFINITY)
    }
}

impl Comparison<'_> {
    pub fn error_at(&self, index: usize) -> Option<f64> {
        self.error_of(self.result.value(index), index)
    }

    /// `None` if `value` would pass at `index`.
    pub fn error_of(&self, value: f64, index: usize) -> Option<f64> {
        let [atol, rtol] = self.tolerances.for_values_of(self.result.dtype());
        // A value of a picture stands for all that round to it.
        let allowed = self.tolerances.pixel_steps.map_or(0.0, |steps| (steps + 0.5001) * self.step);
        error(value, self.wanted.value(index), atol, rtol).filter(|&error| error > allowed)
    }

    pub fn mismatch(&self) -> Option<Diagnostic> {
        let ([pixels, wrong_pixels], share) = (self.pixels, self.tolerances.pixel_share.unwrap_or(0.0));
        let (error, worst) = self.worst.filter(|_| wrong_pixels as f64 > share * pixels as f64)?;
        let shape = self.result.dims();
        let describe = |index: usize| {
            format!(
                "{} is {}, expected {}",
                bracketed(shape.coords_of(index)),
                self.result.number(index),
                self.wanted.number(index)
            )
        };
        let verb = if self.wrong == 1 { "differs" } else { "differ" };
        let message = format!("{} of {} {verb} from `expected`", self.wrong, count(shape.elements(), "value"));
        let (span, [atol, rtol]) = (&self.expected.span, self.tolerances.for_values_of(self.result.dtype()));
        let (size, allowed) = match self.tolerances.pixel_steps {
            Some(steps) => (count((error / self.step).round() as usize, "step"), format!("pixelSteps {steps}")),
            None => (Number::Float(error as f32).to_string(), format!("atol {atol}, rtol {rtol}")),
        };
        let size = if error.is_finite() { &size } else { "not finite" };
        let in_pixels = (self.tolerances.pixel_steps.is_some() || share > 0.0)
            .then(|| format!("{} off, of {pixels} (pixelShare {share})", count_is(wrong_pixels, "pixel")));
        let more = (self.wrong > self.first.len()).then(|| format!("and {} more", self.wrong - self.first.len()));
        let listed: Vec<_> = self.first.iter().map(|&index| describe(index)).chain(more).collect();
        let diagnostic = Diagnostic::error(Code::Mismatch, message)
            .at(span.slice(0..1))
            .with_help(format!("the worst error is {size}: {} ({allowed})", describe(worst)))
            .with_helps(in_pixels);
        Some(diagnostic.with_helps((self.wrong > 1).then(|| listed.join("\n"))))
    }

    /// For each pixel of a picture of `channels`, the largest error; 0 where all match.
    pub fn errors_by_pixel(&self, shape: Shape, channels: usize) -> Tensor {
        let of_pixel = |pixel: usize| {
            (0..channels).filter_map(|channel| self.error_at(pixel * channels + channel)).fold(0.0, f64::max)
        };
        Tensor::new(shape.clone(), Dtype::Float32, (0..shape.elements()).map(of_pixel))
    }
}

#[cfg(test)]
mod tests {
    use super::error;

    #[test]
    fn the_tolerance_scales_with_the_expected_value_and_never_covers_non_finite_ones() {
        assert_eq!(error(111.0, 100.0, 1.0, 0.1), None);
        assert_eq!(error(100.0, 89.0, 1.0, 0.1), Some(11.0));
        assert_eq!(error(f64::NAN, f64::NAN, 0.0, 0.0), None);
        for (got, wanted) in [(1e38, f64::INFINITY), (f64::NEG_INFINITY, f64::INFINITY), (f64::NAN, 0.0)] {
            assert_eq!(error(got, wanted, 1e9, 1e9), Some(f64::INFINITY));
        }
    }
}
