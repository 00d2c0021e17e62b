//! Where a tensor's elements lie in storage.
//!
//! Every layout is a row-major *grid* of texels, poured row by row into a texture or a buffer.
//! An unpacked texel is one element. A packed one is a 2x2 block of the last two axes. A picture's is one pixel.

mod format;
mod packing;
mod pixels;
mod texture_shape;

use crate::target::Profile;
use crate::tensor::Shape;

pub use format::Format;
use packing::same_blocks;
pub use pixels::{Filter, Pixels, Sampling, Wrap, widened};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub shape: Shape,
    pub packed: bool,
    /// Rows and columns as TensorFlow.js counts them: in elements, even when packed.
    pub tex_shape: [usize; 2],
    /// Reads out of range give the nearest element, because the axes are a texture's own.
    pub clamps: bool,
    pub pixels: Option<Pixels>,
}

impl Layout {
    pub fn new(shape: Shape, packed: bool, profile: &Profile) -> Self {
        let tex_shape = texture_shape::choose(&shape, packed, profile);
        let long_axes = tex_shape.into_iter().filter(|&size| size != 1);
        let clamps = !packed && long_axes.eq(shape.squeezed().iter().copied());
        Self { shape, packed, tex_shape, clamps, pixels: None }
    }

    /// `wanted`, but reading this layout's storage as it is. `None` if the data has to move.
    pub fn viewed_as(&self, wanted: &Self) -> Option<Self> {
        if self.pixels.or(wanted.pixels).is_some() {
            return (self == wanted).then(|| wanted.clone());
        }
        let in_place = self.packed == wanted.packed && (!self.packed || same_blocks(&self.shape, &wanted.shape));
        in_place.then(|| Self { tex_shape: self.tex_shape, ..wanted.clone() })
    }

    /// The texture's width in texels.
    pub fn width(&self) -> usize {
        self.tex_shape[1].div_ceil(self.texel_side())
    }

    /// The texture's height in texels.
    pub fn height(&self) -> usize {
        self.tex_shape[0].div_ceil(self.texel_side())
    }

    fn texel_side(&self) -> usize {
        if self.packed { 2 } else { 1 }
    }

    /// The values in each texel.
    pub fn lanes(&self) -> usize {
        if self.packed || self.pixels.is_some() { 4 } else { 1 }
    }

    /// Whether a step of one texel along `axis` passes two elements.
    pub fn halves_axis(&self, axis: usize) -> bool {
        self.packed && axis + 2 >= self.shape.rank()
    }

    /// The number of texels along each axis.
    pub fn grid(&self) -> Vec<usize> {
        if self.pixels.is_some() {
            return self.tex_shape.into();
        }
        let along = |(axis, &size): (usize, &usize)| if self.halves_axis(axis) { size.div_ceil(2) } else { size };
        self.shape.iter().enumerate().map(along).collect()
    }

    /// The texels that hold elements. A texture may have more.
    pub fn texels(&self) -> usize {
        self.grid().iter().product()
    }

    /// The values that its texels hold, padding included.
    pub fn slots(&self) -> usize {
        self.texels() * self.lanes()
    }

    /// Whether some lanes of those texels hold no element.
    pub fn has_padding(&self) -> bool {
        self.slots() != self.shape.elements()
    }
}

#[cfg(test)]
pub mod strategies {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use crate::tensor::Shape;

    pub fn seeded() -> ProptestConfig {
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
    }

    pub fn shapes() -> impl Strategy<Value = Shape> {
        prop::collection::vec(1..6_usize, 0..=6).prop_map(|sizes| Shape::new(sizes).unwrap())
    }
}
