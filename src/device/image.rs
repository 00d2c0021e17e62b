//! The content of a texture or a buffer, in glc's own memory.

use std::ops::Deref;
use std::sync::Arc;

use crate::layout::{Format, Layout};
use crate::target::Settings;
use crate::tensor::Tensor;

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
        let is_half = Format::of(layout, settings).is_half();
        if tensor.as_floats().is_some() && !layout.packed && !is_half {
            return Self { floats: Floats::Shared(tensor), channels: 1 };
        }
        let mut floats = layout.pack(&tensor.floats()).into_owned();
        if is_half {
            // Drivers round either way, so the choice is made here.
            floats.iter_mut().for_each(|value| *value = half::f16::from_f32(*value).to_f32());
        }
        Self::new(floats, layout.lanes())
    }

    /// The value in a slot of `layout`.
    pub fn slot(&self, slot: usize, layout: &Layout) -> f32 {
        self.floats[slot * (self.channels / layout.lanes())]
    }

    /// The values of all slots of `layout`.
    pub fn into_slots(self, layout: &Layout) -> Vec<f32> {
        let slots = layout.texels() * layout.lanes();
        match self.floats {
            Floats::Own(mut floats) if self.channels == layout.lanes() => {
                floats.truncate(slots);
                floats
            }
            _ => (0..slots).map(|slot| self.slot(slot, layout)).collect(),
        }
    }
}
