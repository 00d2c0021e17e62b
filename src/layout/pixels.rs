//! Tensors of shape `[height, width, 4]` that are stored as pictures, and the ways to sample them.

use serde::{Deserialize, Serialize};

use super::{Format, Layout};
use crate::tensor::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pixels {
    pub format: Format,
    /// The tensor's first row is the texture's last, so the picture stands upright in GL's coordinates.
    pub is_flipped: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sampling {
    pub filter: Filter,
    pub wrap: Wrap,
    pub mipmaps: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wrap {
    #[default]
    Clamp,
    Repeat,
    Mirror,
}

impl Layout {
    /// `shape` is `[height, width, 4]`.
    pub fn of_pixels(shape: Shape, pixels: Pixels) -> Self {
        Self { tex_shape: [shape[0], shape[1]], shape, packed: false, clamps: true, pixels: Some(pixels) }
    }

    /// All elements in one row of texels.
    pub fn in_a_row(shape: Shape) -> Self {
        Self { tex_shape: [1, shape.elements()], shape, packed: false, clamps: false, pixels: None }
    }

    /// A matrix with the same texels, for a kernel's helpers to address. It holds all channels if it is `packed`, and
    /// else the red ones.
    pub fn as_matrix(&self, packed: bool) -> Self {
        let sides = self.tex_shape.map(|side| if packed { 2 * side } else { side });
        let shape = Shape::new(sides.into()).expect("it has no more elements than the picture");
        Self { shape, packed, tex_shape: sides, clamps: !packed, pixels: None }
    }

    /// The width and height of each mipmap, from the texture itself down to one texel.
    pub fn mipmaps(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let halve = |sides: &[usize; 2]| (*sides != [1, 1]).then(|| sides.map(|side| (side / 2).max(1)));
        std::iter::successors(Some([self.width(), self.height()]), halve)
    }

    pub fn is_flipped(&self) -> bool {
        self.pixels.is_some_and(|pixels| pixels.is_flipped)
    }

    /// The place of a value once the rows are in reverse order.
    pub(super) fn mirrored(&self, index: usize) -> usize {
        let row = 4 * self.width();
        (self.height() - 1 - index / row) * row + index % row
    }

    pub(super) fn reverse_rows(&self, mut values: Vec<f32>) -> Vec<f32> {
        let mut rows = values.chunks_mut(4 * self.width());
        while let (Some(top), Some(bottom)) = (rows.next(), rows.next_back()) {
            top.swap_with_slice(bottom);
        }
        values
    }
}

/// The RGBA of a pixel that has one to four channels: grey, grey and alpha, RGB or RGBA.
pub fn widened<T: Copy>(channels: &[T], opaque: T) -> [T; 4] {
    match *channels {
        [grey] => [grey, grey, grey, opaque],
        [grey, alpha] => [grey, grey, grey, alpha],
        [red, green, blue] => [red, green, blue, opaque],
        _ => std::array::from_fn(|channel| channels[channel]),
    }
}
