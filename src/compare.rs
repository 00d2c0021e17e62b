//! Holds a result to its `expected`.

use std::sync::Arc;

use crate::diagnostic::wording::count;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::program::{Case, Expected};
use crate::tensor::{Dtype, Number, Shape, Tensor, bracketed};

/// How many of the wrong elements a report lists.
const LISTED: usize = 5;

pub struct Comparison<'a> {
    result: &'a Tensor,
    wanted: Arc<Tensor>,
    expected: &'a Expected,
    pub wrong: usize,
    first: Vec<usize>,
    /// The largest error among the wrong elements, and where it is. Infinite if either side is not finite.
    pub worst: Option<(f64, usize)>,
}

impl Case {
    /// Compares a result of this case with its `expected`. Having none is an error too.
    pub fn verify(&self, result: &Tensor) -> Result<()> {
        self.compare(result)?.mismatch().map_or(Ok(()), |mismatch| Err(mismatch.into()))
    }

    pub(crate) fn require_expected(&self) -> Result<&Expected> {
        self.expected.as_ref().ok_or_else(|| {
            Diagnostic::error(Code::MissingExpected, format!("`{}` has no `expected` to compare with", self.title()))
                .at(self.object.slice(0..1))
                .with_help(
                    "add `\"expected\": {\"data\": [...]}`, or record the present result with `glc test --bless`",
                )
                .into()
        })
    }

    pub(crate) fn compare<'a>(&'a self, result: &'a Tensor) -> Result<Comparison<'a>> {
        let (expected, shape) = (self.require_expected()?, &self.result().output_shape);
        if result.dims() != &**shape {
            let message = format!("the result has shape {}, but this case's output has {}", result.dims(), **shape);
            return Err(Diagnostic::error(Code::ShapeMismatch, message).at(shape.span.clone()).into());
        }
        let wanted = expected.values.tensor(shape, expected.dtype);
        let mut comparison = Comparison { result, wanted, expected, wrong: 0, first: Vec::new(), worst: None };
        for index in 0..shape.elements() {
            let Some(error) = comparison.error_at(index) else { continue };
            comparison.wrong += 1;
            if comparison.first.len() < LISTED {
                comparison.first.push(index);
            }
            if comparison.worst.is_none_or(|(worst, _)| error > worst) {
                comparison.worst = Some((error, index));
            }
        }
        Ok(comparison)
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
    fn error_at(&self, index: usize) -> Option<f64> {
        error(self.result.value(index), self.wanted.value(index), self.expected.atol, self.expected.rtol)
    }

    pub fn mismatch(&self) -> Option<Diagnostic> {
        let (error, worst) = self.worst?;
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
        let Expected { atol, rtol, span, .. } = self.expected;
        let size =
            if error.is_finite() { format!("is {}", Number::Float(error as f32)) } else { "is not finite".to_owned() };
        let more = (self.wrong > self.first.len()).then(|| format!("and {} more", self.wrong - self.first.len()));
        let listed: Vec<_> = self.first.iter().map(|&index| describe(index)).chain(more).collect();
        let diagnostic = Diagnostic::error(Code::Mismatch, message)
            .at(span.slice(0..1))
            .with_help(format!("the worst error {size}: {} (atol {atol}, rtol {rtol})", describe(worst)));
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
