//! What a draw reads, in the form in which the register code reads it.

use std::sync::Arc;

use crate::compile::{Binding, Stage};
use crate::device::Image;
use crate::layout::{Format, Layout};
use crate::program::Moment;

/// The content of each variable that a stage reads, and which of its draws this is.
#[derive(Clone)]
pub struct Inputs {
    pub images: Vec<Option<Arc<Image>>>,
    pub moment: Moment,
}

/// The images after those of the variables, counted from there.
pub enum Extra {
    /// The buffer that a compute shader's inputs share, or a vertex shader's attributes.
    Buffer,
    /// The uniforms that follow the clock.
    Changing,
}

impl Extra {
    pub fn of(self, stage: &Stage) -> usize {
        stage.step.reads.len() + self as usize
    }
}

impl Inputs {
    /// One image for each variable, with its mipmaps after it if it has them.
    pub(super) fn textures(&self, stage: &Stage) -> Vec<Arc<Image>> {
        let each =
            self.images.iter().zip(&stage.step.assembly.inputs).enumerate().map(|(position, (image, layout))| {
                match image {
                    Some(image) if stage.sampling(position).mipmaps => {
                        Arc::new(with_mipmaps(image, layout, Format::of(layout, &stage.settings)))
                    }
                    Some(image) => Arc::clone(image),
                    None => Arc::new(Image::new(Vec::new(), 1)),
                }
            });
        each.collect()
    }

    pub(super) fn extras(&self, stage: &Stage) -> [Arc<Image>; 2] {
        let mut buffer =
            vec![0.0; if stage.dialect.is_compute() { stage.shared_bytes() / size_of::<f32>() } else { 0 }];
        for (position, (input, layout)) in self.images.iter().zip(&stage.step.assembly.inputs).enumerate() {
            if let Some((input, start)) = input.as_ref().zip(stage.place(position).start).filter(|_| !buffer.is_empty())
            {
                let floats = layout.slots();
                buffer[start * layout.lanes()..][..floats].copy_from_slice(&input.floats[..floats]);
            }
        }
        for (_, binding) in &stage.bindings {
            if let Binding::Attribute(bits) = binding {
                buffer.extend_from_slice(bytemuck::cast_slice(bits));
            }
        }
        let changing = stage.changing_values(self.moment).flat_map(|(_, bits)| bytemuck::cast_slice(&bits).to_vec());
        [buffer, changing.collect()].map(|floats| Arc::new(Image::new(floats, 1)))
    }
}

/// Each texel of a level is a linear sample of the level before, which for even sides is the mean of four.
fn with_mipmaps(image: &Image, layout: &Layout, format: Format) -> Image {
    let (mut floats, mut start) = (image.floats.to_vec(), 0);
    for (from, to) in layout.mipmaps().zip(layout.mipmaps().skip(1)) {
        let neighbours = |texel: usize, axis: usize| {
            let place = (texel as f64 + 0.5) * from[axis] as f64 / to[axis] as f64 - 0.5;
            let first = place as usize;
            [(first, 1.0 - place.fract()), ((first + 1).min(from[axis] - 1), place.fract())]
        };
        let next = floats.len();
        for (row, column) in (0..to[1]).flat_map(|row| (0..to[0]).map(move |column| (row, column))) {
            let (rows, columns) = (neighbours(row, 1), neighbours(column, 0));
            for channel in 0..4 {
                let terms =
                    rows.iter().flat_map(|&(y, down)| columns.map(|(x, across)| (y * from[0] + x, down * across)));
                let terms = terms.filter(|&(_, weight)| weight > 0.0);
                let mean: f64 =
                    terms.map(|(texel, weight)| weight * f64::from(floats[start + 4 * texel + channel])).sum();
                floats.push(format.stored(mean as f32));
            }
        }
        start = next;
    }
    Image::new(floats, 4)
}
