//! The reference engine: an interpreter of the typed tree that gives the same bits on every machine.

mod allocate;
mod builder;
mod code;
mod compile;
mod emulation;
mod executable;
mod inputs;
mod lanes;
mod machine;
mod probe;
mod raster;
mod registers;

use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

pub use builder::{Builder, Cells};
pub use code::{Register, Step};
pub use emulation::{Emulation, LARGEST_HALF, Site, SiteKind};
pub use executable::{Executable, Listener};
pub use inputs::Inputs;
pub use machine::{Area, Report};
pub use probe::{Access, Here, Probe};

use super::image::Floats;
use super::{Deadline, Device, Draw, Id, Image, Outcome, Timings};
use crate::compile::Stage;

/// What it is called wherever a renderer is named.
pub const NAME: &str = "reference";

pub struct Reference<'a> {
    /// In place of the profile's own.
    pub emulation: Option<&'a Emulation>,
    pub listener: Listener<'a>,
    /// Of this texture, only these texels are computed.
    pub only: Option<(Id, Area)>,
    /// Those of all the stages that were built.
    pub sites: Vec<Site>,
    deadline: Deadline,
    /// By the texture that the stage writes.
    executables: FxHashMap<Id, Executable>,
    images: FxHashMap<Id, Arc<Image>>,
    timer: Option<Instant>,
    timings: Timings,
}

impl Reference<'_> {
    pub fn new(deadline: Deadline) -> Self {
        let (emulation, only, sites, executables, images, timer, timings) = Default::default();
        Self { emulation, listener: &|_| (), only, sites, deadline, executables, images, timer, timings }
    }
}

impl Device for Reference<'_> {
    fn build(&mut self, stage: &Stage) -> Outcome<()> {
        let started = Instant::now();
        let mut executable = Executable::emulating(stage, None, self.emulation.unwrap_or(&Emulation::of(stage)))?;
        self.sites.append(&mut executable.sites);
        self.executables.insert(stage.step.writes, executable);
        self.timings.compile += started.elapsed();
        Ok(())
    }

    fn allocate(&mut self, id: Id, content: Option<&Arc<Image>>) -> Outcome<()> {
        self.images.insert(id, content.cloned().unwrap_or_else(|| Arc::new(Image::new(Vec::new(), 1))));
        Ok(())
    }

    fn free(&mut self, id: Id) -> Outcome<()> {
        self.images.remove(&id);
        Ok(())
    }

    fn swap(&mut self, [a, b]: [Id; 2]) -> Outcome<()> {
        if let [Some(a), Some(b)] = self.images.get_disjoint_mut([&a, &b]) {
            std::mem::swap(a, b);
        }
        Ok(())
    }

    fn set_deadline(&mut self, deadline: Deadline) {
        self.deadline = deadline;
    }

    fn draw(&mut self, &Draw { stage, ref inputs, ref output, moment }: &Draw<'_>) -> Outcome<()> {
        let images = inputs.iter().map(|input| input.map(|id| Arc::clone(&self.images[&id]))).collect();
        let executable = &self.executables[&stage.step.writes];
        let memory = match self.images.remove(output).and_then(Arc::into_inner) {
            Some(Image { floats: Floats::Own(floats), .. }) => floats,
            _ => Vec::new(),
        };
        let bound = executable.bind(stage, &Inputs { images, moment }, self.deadline, self.listener)?;
        let image = match self.only.filter(|(only, _)| only == output) {
            Some((_, area)) => placed(&bound.draw(area)?, area, executable.area),
            None => bound.draw_over(memory, executable.area)?,
        };
        self.images.insert(*output, Arc::new(image));
        Ok(())
    }

    fn download(&mut self, id: Id, _: usize) -> Outcome<Arc<Image>> {
        Ok(Arc::clone(&self.images[&id]))
    }

    fn start_timer(&mut self) -> Outcome<()> {
        self.timer = Some(Instant::now());
        Ok(())
    }

    fn clock(&self) -> &'static str {
        "wall"
    }

    fn finish(&mut self) -> Outcome<Timings> {
        Ok(Timings { timed: self.timer.take().map(|started| started.elapsed()), ..std::mem::take(&mut self.timings) })
    }
}

/// An image of `whole`, which is 0 but for `part`.
fn placed(part: &Image, area: Area, whole: Area) -> Image {
    let mut floats = vec![0.0; whole.columns * whole.rows * part.channels];
    for ([column, row], texel) in area.texels().zip(part.floats.chunks(part.channels)) {
        floats[(row * whole.columns + column) * part.channels..][..part.channels].copy_from_slice(texel);
    }
    Image::new(floats, part.channels)
}
