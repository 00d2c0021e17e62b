//! The reference engine: an interpreter of the typed tree that gives the same bits on every machine.

mod allocate;
mod builder;
mod code;
mod compile;
mod executable;
mod lanes;
mod machine;
mod probe;
mod registers;

use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

pub use builder::{Builder, Cells};
pub use code::{Register, Step};
pub use executable::Executable;
pub use machine::{Area, Report};
use machine::{Overtime, Task};
pub use probe::{Access, Here, Probe};

use super::image::Floats;
use super::{Deadline, Device, Draw, Id, Image, Outcome, Timings};
use crate::compile::Stage;
use crate::diagnostic::{Code, Diagnostic, Result};

/// What it is called wherever a renderer is named.
pub const NAME: &str = "reference";

impl Overtime {
    fn explain(self, stage: &Stage, deadline: Deadline) -> Diagnostic {
        let message = format!("the reference engine was still running after {} s", deadline.timeout.as_secs_f64());
        let Some((trips, tokens)) = self.in_loop else {
            return Diagnostic::error(Code::Timeout, message).with_help("raise `--timeout`");
        };
        Diagnostic::error(Code::Timeout, message)
            .at(stage.analysis.token_span(tokens.start))
            .with_label("in this loop")
            .with_help(format!("it had gone round {trips} times; if it does end, raise `--timeout`"))
    }
}

/// The content of each variable that a stage reads.
#[derive(Clone)]
pub struct Inputs(pub Vec<Option<Arc<Image>>>);

impl Executable {
    /// The texels of `area`. `listener` hears the reports of a probe.
    pub fn draw(
        &self,
        stage: &Stage,
        inputs: &Inputs,
        area: Area,
        deadline: Deadline,
        listener: &(dyn Fn(&Report<'_>) + Sync),
    ) -> Result<Image> {
        self.draw_over(Vec::new(), stage, inputs, area, deadline, listener)
    }

    fn draw_over(
        &self,
        memory: Vec<f32>,
        stage: &Stage,
        Inputs(inputs): &Inputs,
        area: Area,
        deadline: Deadline,
        listener: &(dyn Fn(&Report<'_>) + Sync),
    ) -> Result<Image> {
        let (unread, mut shared) = (Image::new(Vec::new(), 1), vec![0.0; stage.shared_bytes() / size_of::<f32>()]);
        for (position, (input, layout)) in inputs.iter().zip(&stage.step.assembly.inputs).enumerate() {
            if let Some((input, start)) = input.as_ref().zip(stage.place(position).start).filter(|_| !shared.is_empty())
            {
                let floats = layout.texels() * layout.lanes();
                shared[start * layout.lanes()..][..floats].copy_from_slice(&input.floats[..floats]);
            }
        }
        let shared = Image::new(shared, 1);
        let inputs: Vec<_> = inputs.iter().map(|input| input.as_deref().unwrap_or(&unread)).chain([&shared]).collect();
        let task = Task { inputs: &inputs, deadline: deadline.at, listener };
        self.compute(area, task, memory).map_err(|overtime| overtime.explain(stage, deadline).into())
    }
}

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

    fn draw(&mut self, Draw { stage, inputs, output }: &Draw<'_>) -> Outcome<()> {
        let inputs = Inputs(inputs.iter().map(|input| input.map(|id| Arc::clone(&self.images[&id]))).collect());
        let executable = &self.executables[&stage.step.writes];
        let memory = match self.images.remove(output).and_then(Arc::into_inner) {
            Some(Image { floats: Floats::Own(floats), .. }) => floats,
            _ => Vec::new(),
        };
        let image = executable.draw_over(memory, stage, &inputs, executable.area, self.deadline, &|_| ())?;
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
