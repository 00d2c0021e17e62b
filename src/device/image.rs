//! The content of a texture or a buffer, in glc's own memory.

use std::ops::Deref;
use std::sync::Arc;

use crate::layout::{Format, Layout, widened};
use crate::target::Settings;
use crate::tensor::{Dtype, Tensor};

/// Texels in row-major order. Those that `floats` is too short for are 0.
#[derive(Clone)]
pub struct Image {
    pub floats: Floats,
    /// The floats of each texel: 1 or 4.
    pub channels: usize,
}

#[derive(Clone)]
pub enum Floats {
    Own(Vec<f32>),
    /// A large input is not copied.
    Shared(Arc<Tensor>),
}

impl Deref for Floats {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        match self {
            Self::Own(floats) => floats,
            Self::Shared(tensor) => tensor.as_floats().unwrap_or_default(),
        }
    }
}

impl Image {
    pub fn new(floats: Vec<f32>, channels: usize) -> Self {
        Self { floats: Floats::Own(floats), channels }
    }

    /// An input as it is stored.
    pub fn of(tensor: Arc<Tensor>, layout: &Layout, settings: &Settings) -> Self {
        let format = Format::of(layout, settings);
        let is_exact = matches!(format, Format::R32f | Format::Rgba32f);
        if tensor.as_floats().is_some() && layout.lanes() == 1 && is_exact {
            return Self { floats: Floats::Shared(tensor), channels: 1 };
        }
        let mut floats = tensor.floats();
        if layout.pixels.is_some() {
            // Whole numbers are bytes, as for `tf.browser.toPixels`.
            let full = if tensor.dtype() == Dtype::Int32 && format == Format::Rgba8 { 255.0 } else { 1.0 };
            let pixels = floats.chunks(floats.len() / layout.texels());
            floats = pixels.flat_map(|pixel| widened(pixel, full).map(|channel| channel / full)).collect();
        }
        let mut floats = layout.pack(&floats).into_owned();
        if !is_exact {
            // Drivers round either way, so the choice is made here.
            floats.iter_mut().for_each(|value| *value = format.stored(*value));
        }
        Self::new(floats, layout.lanes())
    }

    /// A picture of one colour.
    pub fn filled(layout: &Layout, colour: [f32; 4]) -> Self {
        Self::new(colour.repeat(layout.texels()), 4)
    }

    /// The value in a slot of `layout`.
    pub fn slot(&self, slot: usize, layout: &Layout) -> f32 {
        self.floats[slot * (self.channels / layout.lanes())]
    }

    /// The values of all slots of `layout`.
    pub fn into_slots(self, layout: &Layout) -> Vec<f32> {
        let slots = layout.slots();
        match self.floats {
            Floats::Own(mut floats) if self.channels == layout.lanes() => {
                floats.truncate(slots);
                floats
            }
            _ => (0..slots).map(|slot| self.slot(slot, layout)).collect(),
        }
    }
}
