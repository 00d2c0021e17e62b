//! The names by which a device is asked for.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Which device runs the shaders.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Gpu {
    /// A hardware GPU if there is one, else Mesa's llvmpipe, and else the reference engine.
    #[default]
    Auto,
    /// A hardware GPU.
    Hardware,
    /// Mesa's software renderer.
    Software,
    /// The device with this number in `glc info`.
    Number(usize),
    /// The first device whose renderer has this in its name, in any case.
    Named(String),
    /// glc's own engine, which needs no driver and gives the same bits on every machine.
    Reference,
    /// A browser, by a name that `--browser` takes.
    Browser(String),
}

impl Gpu {
    pub(crate) fn named(text: &str) -> Self {
        match text.to_lowercase().as_str() {
            "auto" => Self::Auto,
            "hardware" => Self::Hardware,
            "software" => Self::Software,
            "reference" => Self::Reference,
            name => name.parse().map_or_else(|_| Self::Named(name.to_owned()), Self::Number),
        }
    }
}

impl FromStr for Gpu {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self::named(text))
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Hardware => f.write_str("hardware"),
            Self::Software => f.write_str("software"),
            Self::Number(number) => number.fmt(f),
            Self::Named(name) | Self::Browser(name) => f.write_str(name),
            Self::Reference => f.write_str("reference"),
        }
    }
}
