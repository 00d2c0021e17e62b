//! The texture formats in which browsers keep tensors.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Layout;
use crate::target::{Engine, Settings, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Format {
    R32f,
    Rgba32f,
    R16f,
    Rgba16f,
    /// The four bytes of one float, for drivers that cannot read floats back.
    Rgba8,
}

impl Format {
    pub fn of(layout: &Layout, settings: &Settings) -> Self {
        // WebGL 1 cannot draw into a texture of one channel.
        let has_four = layout.packed || (settings.target == Target::Webgl1 && settings.engine == Engine::Fragment);
        match (has_four, settings.stores_halves()) {
            (false, false) => Self::R32f,
            (true, false) => Self::Rgba32f,
            (false, true) => Self::R16f,
            (true, true) => Self::Rgba16f,
        }
    }

    pub fn channels(self) -> usize {
        if matches!(self, Self::R32f | Self::R16f) { 1 } else { 4 }
    }

    pub fn is_half(self) -> bool {
        matches!(self, Self::R16f | Self::Rgba16f)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_uppercase())
    }
}

impl Layout {
    /// The size of its texture or buffer.
    pub fn bytes(&self, settings: &Settings) -> usize {
        let format = Format::of(self, settings);
        let texels = if settings.engine == Engine::Compute { self.texels() } else { self.width() * self.height() };
        texels * format.channels() * if format.is_half() { 2 } else { 4 }
    }
}
