//! The reference engine: an interpreter of the typed tree that gives the same bits on every machine.

mod allocate;
mod builder;
mod code;
mod compile;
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
pub use executable::Executable;
pub use inputs::Inputs;
pub use machine::{Area, Report};
pub use probe::{Access, Here, Probe};

use super::image::Floats;
use super::{Deadline, Device, Draw, Id, Image, Outcome, Timings};
use crate::compile::Stage;

/// What it is called wherever a renderer is named.
pub const NAME: &str = "reference";

pub struct Reference {
    deadline: Deadline,
    /// By the texture that the stage writes.
    executables: FxHashMap<Id, Executable>,
    images: FxHashMap<Id, Arc<Image>>,
    timer: Option<Instant>,
    timings: Timings,
}

impl Reference {
    pub fn new(deadline: Deadline) -> Self {
        let (executables, images, timer, timings) = Default::default();
        Self { deadline, executables, images, timer, timings }
    }
}

impl Device for Reference {
    fn build(&mut self, stage: &Stage) -> Outcome<()> {
        let started = Instant::now();
        self.executables.insert(stage.step.writes, Executable::new(stage, None)?);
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
        let image = executable.bind(stage, &Inputs { images, moment }, self.deadline)?.draw_over(
            memory,
            executable.area,
            &|_| (),
        )?;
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
