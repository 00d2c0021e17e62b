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
    /// A picture as a canvas stores it. It also carries the four bytes of a float from a driver that cannot read one.
    Rgba8,
}

impl Format {
    /// Those that a picture may have.
    pub const OF_PICTURES: [Self; 3] = [Self::Rgba8, Self::Rgba16f, Self::Rgba32f];

    pub fn of(layout: &Layout, settings: &Settings) -> Self {
        if let Some(pixels) = layout.pixels {
            let is_narrowed = pixels.format == Self::Rgba32f && settings.stores_halves();
            return if is_narrowed { Self::Rgba16f } else { pixels.format };
        }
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

    pub fn name(self) -> &'static str {
        match self {
            Self::R32f => "r32f",
            Self::Rgba32f => "rgba32f",
            Self::R16f => "r16f",
            Self::Rgba16f => "rgba16f",
            Self::Rgba8 => "rgba8",
        }
    }

    /// What is read back once `value` is stored.
    pub fn stored(self, value: f32) -> f32 {
        match self {
            Self::R32f | Self::Rgba32f => value,
            Self::R16f | Self::Rgba16f => half::f16::from_f32(value).to_f32(),
            Self::Rgba8 => f32::from((255.0 * value).round_ties_even() as u8) / 255.0,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name().to_uppercase())
    }
}

impl Layout {
    /// The size of its texture or buffer.
    pub fn bytes(&self, settings: &Settings) -> usize {
        let format = Format::of(self, settings);
        let texels = if settings.engine == Engine::Compute { self.texels() } else { self.width() * self.height() };
        let channel = match format {
            Format::Rgba8 => 1,
            Format::R16f | Format::Rgba16f => 2,
            Format::R32f | Format::Rgba32f => 4,
        };
        texels * format.channels() * channel
    }
}
