//! One element, written the same way in messages and in JSON.

use std::fmt;

use serde::{Serialize, Serializer};

use super::Dtype;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Float(f32),
    Int(i64),
}

impl Number {
    pub fn new(value: f64, dtype: Dtype) -> Self {
        match dtype {
            Dtype::Float32 => Self::Float(value as f32),
            Dtype::Int32 | Dtype::Bool | Dtype::Uint32 => Self::Int(value as i64),
        }
    }

    /// The value that a string stands for where JSON has no number for it.
    pub fn non_finite(name: &str) -> Option<f64> {
        match name {
            "NaN" => Some(f64::NAN),
            "Infinity" => Some(f64::INFINITY),
            "-Infinity" => Some(f64::NEG_INFINITY),
            _ => None,
        }
    }
}

/// The shortest text that reads back as the same value.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match *self {
            Self::Int(value) => value.to_string(),
            Self::Float(f32::INFINITY) => "Infinity".into(),
            Self::Float(f32::NEG_INFINITY) => "-Infinity".into(),
            Self::Float(value) if value == 0.0 || (1e-4..1e9).contains(&value.abs()) => value.to_string(),
            Self::Float(value) => format!("{value:e}"),
        })
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Int(value) => serializer.serialize_i64(value),
            Self::Float(value) if value.is_finite() => serializer.serialize_f32(value),
            Self::Float(_) => serializer.collect_str(self),
        }
    }
}
