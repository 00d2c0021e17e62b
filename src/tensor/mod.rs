//! Logical tensors: shapes, element types and values, with no thought of textures.

mod generate;
mod number;
mod shape;

use std::borrow::Cow;
use std::fmt;

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::diagnostic::wording::count;
use crate::diagnostic::{Code, Diagnostic, Error};
pub use generate::Generator;
pub use number::Number;
pub use shape::{Shape, bracketed};

/// The type of a tensor's elements. Shaders see all of them as floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Dtype {
    /// IEEE 754 single precision.
    #[default]
    Float32,
    /// Signed 32-bit integers.
    Int32,
    /// Bytes that are normally 0 or 1.
    Bool,
    /// Unsigned 32-bit integers, which a function of a shader may give.
    Uint32,
}

impl Dtype {
    /// Those of TensorFlow.js.
    pub(crate) const OF_KERNELS: [Self; 3] = [Self::Float32, Self::Int32, Self::Bool];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Float32 => "float32",
            Self::Int32 => "int32",
            Self::Bool => "bool",
            Self::Uint32 => "uint32",
        }
    }

    /// A shader's float as TensorFlow.js reads it: by `Math.round`, and then into a typed array.
    pub(crate) fn read(self, float: f32) -> f64 {
        let wrapped = || (f64::from(float) + 0.5).floor().rem_euclid(4_294_967_296.0) as u32;
        match self {
            Self::Float32 => float.into(),
            Self::Int32 => wrapped().cast_signed().into(),
            Self::Bool => (wrapped() as u8).into(),
            Self::Uint32 => wrapped().into(),
        }
    }

    /// Whether `value` is of this type, give or take a float's rounding.
    pub(crate) fn admits(self, value: f64) -> bool {
        match self {
            Self::Float32 => true,
            Self::Int32 => f64::from(value as i32) == value,
            Self::Bool => value == 0.0 || value == 1.0,
            Self::Uint32 => f64::from(value as u32) == value,
        }
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A shape and its values, in row-major order.
///
/// It serialises as `{"shape", "dtype", "data"}`, with non-finite numbers as strings.
#[derive(Clone, Debug)]
pub struct Tensor {
    shape: Shape,
    data: Data,
}

#[derive(Clone, Debug)]
enum Data {
    Float32(Vec<f32>),
    Int32(Vec<i32>),
    Bool(Vec<u8>),
    Uint32(Vec<u32>),
}

impl Tensor {
    /// `values` must hold one value that `dtype` admits for each element.
    pub(crate) fn new(shape: Shape, dtype: Dtype, values: impl Iterator<Item = f64>) -> Self {
        let data = match dtype {
            Dtype::Float32 => Data::Float32(values.map(|value| value as f32).collect()),
            Dtype::Int32 => Data::Int32(values.map(|value| value as i32).collect()),
            Dtype::Bool => Data::Bool(values.map(|value| value as u8).collect()),
            Dtype::Uint32 => Data::Uint32(values.map(|value| value as u32).collect()),
        };
        Self { shape, data }
    }

    /// A tensor of this shape, with its values in row-major order.
    ///
    /// It fails unless there is one for each element, and `dtype` can hold each. A `float32` is rounded to the nearest.
    pub fn from_values(
        shape: &[usize],
        dtype: Dtype,
        values: impl IntoIterator<Item = impl Into<f64>>,
    ) -> Result<Self, Error> {
        let shape = Shape::new(shape.to_vec())?;
        let (mut given, mut stray) = (0, None);
        let values = values.into_iter().take(shape.elements() + 1).map(Into::into).inspect(|&value| {
            given += 1;
            stray = stray.or(Some(value).filter(|&value| !dtype.admits(value)));
        });
        let tensor = Self::new(shape.clone(), dtype, values);
        if given != shape.elements() {
            let given = if given > shape.elements() { "more".to_owned() } else { given.to_string() };
            return Err(Diagnostic::error(
                Code::ShapeMismatch,
                format!("shape {shape} needs {}, but there are {given}", count(shape.elements(), "value")),
            )
            .into());
        }
        stray.map_or(Ok(tensor), |value| {
            Err(Diagnostic::error(Code::InvalidValue, format!("{value} is not a value of `{dtype}`")).into())
        })
    }

    /// A shader's result.
    pub(crate) fn from_floats(shape: Shape, dtype: Dtype, floats: Vec<f32>) -> Self {
        match dtype {
            Dtype::Float32 => Self { shape, data: Data::Float32(floats) },
            _ => Self::new(shape, dtype, floats.into_iter().map(|float| dtype.read(float))),
        }
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn dims(&self) -> &Shape {
        &self.shape
    }

    /// The type of the elements.
    pub fn dtype(&self) -> Dtype {
        match self.data {
            Data::Float32(_) => Dtype::Float32,
            Data::Int32(_) => Dtype::Int32,
            Data::Bool(_) => Dtype::Bool,
            Data::Uint32(_) => Dtype::Uint32,
        }
    }

    /// Every value in row-major order. An `f64` holds each element type exactly.
    pub fn values(&self) -> impl ExactSizeIterator<Item = f64> + Clone + '_ {
        (0..self.shape.elements()).map(|index| self.value(index))
    }

    pub(crate) fn value(&self, index: usize) -> f64 {
        match &self.data {
            Data::Float32(values) => values[index].into(),
            Data::Int32(values) => values[index].into(),
            Data::Bool(values) => values[index].into(),
            Data::Uint32(values) => values[index].into(),
        }
    }

    pub(crate) fn number(&self, index: usize) -> Number {
        Number::new(self.value(index), self.dtype())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match &self.data {
            Data::Float32(values) => bytemuck::cast_slice(values),
            Data::Int32(values) => bytemuck::cast_slice(values),
            Data::Bool(values) => values,
            Data::Uint32(values) => bytemuck::cast_slice(values),
        }
    }

    pub(crate) fn as_floats(&self) -> Option<&[f32]> {
        if let Data::Float32(values) = &self.data { Some(values) } else { None }
    }

    /// The values as a shader gets them.
    pub(crate) fn floats(&self) -> Cow<'_, [f32]> {
        self.as_floats().map_or_else(|| self.values().map(|value| value as f32).collect(), Cow::Borrowed)
    }

    /// The least and the greatest finite value.
    pub(crate) fn finite_range(&self) -> Option<(f64, f64)> {
        let finite = self.values().filter(|value| value.is_finite());
        finite.map(|value| (value, value)).reduce(|(low, high), (value, _)| (low.min(value), high.max(value)))
    }
}

impl Serialize for Tensor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Numbers<'a>(&'a Tensor);

        impl Serialize for Numbers<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq((0..self.0.shape.elements()).map(|index| self.0.number(index)))
            }
        }

        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("shape", &self.shape)?;
        map.serialize_entry("dtype", &self.dtype())?;
        map.serialize_entry("data", &Numbers(self))?;
        map.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integer_results_round_and_wrap_as_javascript_does() {
        let floats = vec![0.5, -0.5, -1.5, 0.49999997, 2147483648.0, 257.0, f32::NAN, f32::INFINITY];
        let read = |dtype| {
            Tensor::from_floats(Shape::new(vec![8]).unwrap(), dtype, floats.clone()).values().collect::<Vec<_>>()
        };
        assert_eq!(read(Dtype::Int32), [1.0, 0.0, -1.0, 0.0, -2147483648.0, 257.0, 0.0, 0.0]);
        assert_eq!(read(Dtype::Bool), [1.0, 0.0, 255.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    }
}
