//! One compiled case on one worker.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::explain;
use super::gl::{Extent, Failure, Launch, ProgramKind, ProgramSource, Slot, StorageSpec};
use super::protocol::Request;
use super::shader::{DriverShader, changing_uniforms};
use super::worker::{Halt, Worker};
use crate::back::essl;
use crate::compile::{Compiled, Stage};
use crate::device::uniforms::UniformBits;
use crate::device::{Copier, Deadline, Device, Draw, Id, Image, Outcome, Stop, Timings};
use crate::layout::Format;
use crate::plan::Step;
use crate::target::{Engine, Settings};

/// How results come back from the GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Readback {
    /// As floats if the driver can, and else as bytes.
    #[default]
    Auto,
    /// As floats.
    Float,
    /// A shader turns each float into four bytes first.
    Bytes,
}

struct Built {
    launch: Launch,
    /// The variable that each of the launch's inputs is.
    positions: Vec<usize>,
    /// Drivers put off much of their compiling until the first draw.
    has_drawn: bool,
}

/// A stage's program has the id of the texture that it writes.
pub struct Driver<'a> {
    worker: &'a mut Worker,
    compiled: &'a Compiled,
    reads_bytes: bool,
    deadline: Deadline,
    /// After compiling one shader for this long, the driver counts as unfit.
    patience: Option<Duration>,
    built: FxHashMap<Id, Built>,
    encoder: Option<Launch>,
    /// The last that is in use. Those past the plan's are for glc's own work.
    last_id: Id,
    timings: Timings,
}

impl<'a> Driver<'a> {
    pub fn new(
        worker: &'a mut Worker,
        compiled: &'a Compiled,
        readback: Readback,
        deadline: Deadline,
        patience: Option<Duration>,
    ) -> Self {
        let wants_bytes = readback == Readback::Bytes || (readback == Readback::Auto && !worker.trials.float_download);
        let reads_bytes = wants_bytes && compiled.settings.engine == Engine::Fragment;
        worker.set_deadline(deadline.at);
        let (built, encoder, timings) = Default::default();
        Self {
            worker,
            compiled,
            reads_bytes,
            deadline,
            patience,
            built,
            encoder,
            last_id: compiled.textures.len(),
            timings,
        }
    }

    fn ask<T>(&mut self, doing: &str, exchange: impl FnOnce(&mut Worker) -> Result<T, Halt>) -> Outcome<T> {
        exchange(self.worker).map_err(|halt| match halt {
            Halt::Failed(failure @ Failure::LoopBudget) => Stop::Unfit(failure.to_string()),
            other => explain::halt(other, &self.worker.capabilities.renderer, doing, self.deadline.timeout).into(),
        })
    }

    fn tell(&mut self, request: &Request) -> Outcome<()> {
        self.ask("running", |worker| worker.tell(request))
    }

    fn wait(&mut self) -> Outcome<()> {
        let timings = self.ask("running", Worker::finish)?;
        self.timings += timings;
        Ok(())
    }

    /// Has the driver do nothing but `request`, so that a timeout is known to be its compiler's.
    fn compile(&mut self, stage: &Stage, request: &Request) -> Outcome<()> {
        self.wait()?;
        let limit = self.patience.map(|patience| Instant::now() + patience).filter(|&limit| limit < self.deadline.at);
        self.worker.set_deadline(limit.unwrap_or(self.deadline.at));
        let outcome = self.worker.tell(request).and_then(|()| self.worker.finish());
        self.worker.set_deadline(self.deadline.at);
        match outcome {
            Err(Halt::TimedOut) if limit.is_some() => {
                Err(Stop::Unfit(format!("{} was too slow to compile the shader", self.worker.capabilities.renderer)))
            }
            Err(Halt::Failed(Failure::Rejected(log))) => Err(self.worker.explain_rejection(stage, &log).into()),
            other => self.ask("compiling", |_| other).map(|timings| self.timings += timings),
        }
    }

    fn fresh_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    fn build_as(&mut self, program: Id, stage: &Stage) -> Outcome<Built> {
        let DriverShader { source, uniforms, slots, fault } = DriverShader::new(stage, &self.worker.capabilities);
        fault.map_or(Ok(()), |why| Err(Stop::Unfit(why)))?;
        self.compile(stage, &Request::Build(program, source))?;
        let (positions, inputs) = slots.into_iter().map(|(position, slot)| (position, (slot, 0))).unzip();
        Ok(Built {
            launch: Launch {
                program,
                output: 0,
                inputs,
                uniforms,
                groups: stage.groups(self.worker.capabilities.processor()),
            },
            positions,
            has_drawn: false,
        })
    }

    /// The draw that turns one lane of each texel into four bytes. That lane is its last uniform.
    fn encoder(&mut self) -> Outcome<Launch> {
        if let Some(launch) = &self.encoder {
            return Ok(launch.clone());
        }
        // It writes bytes, whatever the profile stores.
        let settings = Settings { target: self.compiled.settings.target, ..Settings::default() };
        let stage = Stage::new(Step::byte_encoder(), None, &settings, &mut Vec::new(), &mut |_| ())?;
        let program = self.fresh_id();
        let mut launch = self.build_as(program, &stage)?.launch;
        launch.uniforms.push(UniformBits::int(format!("{}lane", essl::PREFIX), 0));
        Ok(self.encoder.insert(launch).clone())
    }

    fn read(&mut self, id: Id, extent: Extent) -> Outcome<Vec<f32>> {
        self.wait()?;
        let (floats, timings) = self.ask("running", |worker| worker.download(id, extent))?;
        self.timings += timings;
        Ok(floats)
    }

    fn read_as_bytes(&mut self, id: Id, extent: Extent) -> Outcome<Vec<f32>> {
        let (layout, bytes) = (&self.compiled.textures[id].layout, self.fresh_id());
        let spec =
            StorageSpec::Texture { width: layout.width(), height: layout.height(), format: Format::Rgba8, levels: 1 };
        self.tell(&Request::Allocate(bytes, spec))?;
        let mut floats = vec![0.0; extent.floats()];
        for lane in 0..extent.lanes {
            let mut launch = Launch { output: bytes, ..self.encoder()? };
            launch.inputs[0].1 = id;
            launch.uniforms.last_mut().into_iter().for_each(|chosen| chosen.bits = vec![lane as u32]);
            self.tell(&Request::Draw(launch))?;
            let values = self.read(bytes, Extent { lanes: 1, ..extent })?;
            floats[lane..].iter_mut().step_by(extent.lanes).zip(values).for_each(|(slot, value)| *slot = value);
        }
        self.free(bytes).map(|()| floats)
    }
}

impl Device for Driver<'_> {
    fn build(&mut self, stage: &Stage) -> Outcome<()> {
        let built = self.build_as(stage.step.writes, stage)?;
        self.built.insert(stage.step.writes, built);
        Ok(())
    }

    fn allocate(&mut self, id: Id, content: Option<&Arc<Image>>) -> Outcome<()> {
        let (layout, settings) = (&self.compiled.textures[id].layout, &self.compiled.settings);
        let (extent, format) =
            (Extent { texels: layout.texels(), lanes: layout.lanes() }, Format::of(layout, settings));
        let spec = match settings.engine {
            Engine::Compute => StorageSpec::Buffer { floats: extent.floats() },
            Engine::Fragment => StorageSpec::Texture {
                width: layout.width(),
                height: layout.height(),
                format,
                levels: if self.compiled.has_mipmaps(id) { layout.mipmaps().count() } else { 1 },
            },
        };
        self.tell(&Request::Allocate(id, spec))?;
        let Some(Image { floats, .. }) = content.map(Arc::as_ref) else { return Ok(()) };
        if format != Format::Rgba8 {
            return self.ask("running", |worker| worker.upload(id, extent, floats));
        }
        let bytes = floats.as_chunks::<4>().0.iter().map(|pixel| pixel.map(|channel| (255.0 * channel + 0.5) as u8));
        let texels = Vec::from_iter(bytes.map(f32::from_ne_bytes));
        self.ask("running", |worker| worker.upload(id, Extent { lanes: 1, ..extent }, &texels))
    }

    fn free(&mut self, id: Id) -> Outcome<()> {
        self.tell(&Request::Free(id))
    }

    fn swap(&mut self, ids: [Id; 2]) -> Outcome<()> {
        self.tell(&Request::Swap(ids))
    }

    fn set_deadline(&mut self, deadline: Deadline) {
        self.deadline = deadline;
        self.worker.set_deadline(deadline.at);
    }

    fn draw(&mut self, draw: &Draw<'_>) -> Outcome<()> {
        let built = self.built.get_mut(&draw.stage.step.writes).expect("a stage is built before it draws");
        let mut launch = Launch { output: draw.output, ..built.launch.clone() };
        launch
            .inputs
            .iter_mut()
            .zip(&built.positions)
            .for_each(|((_, id), &position)| *id = draw.inputs[position].unwrap_or_default());
        launch.uniforms.extend(changing_uniforms(draw.stage, draw.moment));
        if !std::mem::replace(&mut built.has_drawn, true) {
            self.compile(draw.stage, &Request::Rehearse(launch.clone()))?;
        }
        self.tell(&Request::Draw(launch))
    }

    fn download(&mut self, id: Id, channels: usize) -> Outcome<Arc<Image>> {
        let layout = &self.compiled.textures[id].layout;
        let is_buffer = self.compiled.settings.engine == Engine::Compute;
        let extent = Extent {
            texels: if is_buffer { layout.texels() } else { layout.width() * layout.height() },
            lanes: channels,
        };
        if Format::of(layout, &self.compiled.settings) == Format::Rgba8 {
            let texels = self.read(id, Extent { lanes: 1, ..extent })?;
            let floats = bytemuck::cast_slice::<_, u8>(&texels).iter().map(|&byte| f32::from(byte) / 255.0);
            return Ok(Arc::new(Image::new(floats.collect(), 4)));
        }
        let floats = if self.reads_bytes { self.read_as_bytes(id, extent) } else { self.read(id, extent) }?;
        Ok(Arc::new(Image::new(floats, channels)))
    }

    fn start_timer(&mut self) -> Outcome<()> {
        self.tell(&Request::StartTimer)
    }

    fn finish(&mut self) -> Outcome<Timings> {
        self.wait().map(|()| std::mem::take(&mut self.timings))
    }

    fn clock(&self) -> &'static str {
        let driver = &self.worker.capabilities;
        if driver.timer_queries && !driver.software { "timer-query" } else { "fence" }
    }

    /// With a shader that copies whole vectors. `glCopyBufferSubData` would flatter any kernel: NVIDIA's is more than
    /// ten times slower.
    fn copier(&mut self, from: Id) -> Outcome<Option<Copier<'_>>> {
        const GROUP: usize = 128;
        const GROUPS_IN_A_ROW: usize = 1024;
        let vectors = self.compiled.textures[from].layout.bytes(&self.compiled.settings) / 16;
        if vectors == 0 || self.compiled.settings.engine != Engine::Compute {
            return Ok(None);
        }
        let text = format!(
            "#version 310 es
layout(local_size_x = {GROUP}) in;
layout(std430, binding = 0) restrict writeonly buffer To {{ vec4 to[]; }};
layout(std430, binding = 1) restrict readonly buffer From {{ vec4 from[]; }};
void main() {{
  uint at = gl_GlobalInvocationID.y * {}u + gl_GlobalInvocationID.x;
  if (at < {vectors}u) to[at] = from[at];
}}",
            GROUP * GROUPS_IN_A_ROW
        );
        let (program, output) = (self.fresh_id(), self.fresh_id());
        self.tell(&Request::Allocate(output, StorageSpec::Buffer { floats: 4 * vectors }))?;
        self.tell(&Request::Build(program, ProgramSource::as_written(text, ProgramKind::Compute)))?;
        let groups = [vectors.div_ceil(GROUP).min(GROUPS_IN_A_ROW), vectors.div_ceil(GROUP * GROUPS_IN_A_ROW)];
        let copy = Request::Draw(Launch {
            program,
            output,
            inputs: vec![(Slot::Binding(1), from)],
            uniforms: Vec::new(),
            groups,
        });
        Ok(Some((
            32 * vectors,
            Box::new(move || self.start_timer().and_then(|()| self.tell(&copy)).and_then(|()| self.finish())),
        )))
    }
}
