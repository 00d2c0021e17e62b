//! Runs the stages of a compiled case on one worker.

use super::protocol::Request;
use super::worker::{Outcome, Worker};
use crate::compile::{Compiled, Stage};
use crate::gl::{Draw, Extent, Id, ProgramKind, ProgramSource, Slot, StorageSpec, Timings, UniformValue};
use crate::glsl::{self, Place, Uniform};
use crate::layout::{Format, Layout};
use crate::plan::Step;
use crate::program::Origin;
use crate::syntax::{Type, replace_words};
use crate::target::{Engine, Settings};
use crate::tensor::Tensor;
use crate::validate::{self, PREFIX};

/// Called after each draw, while what it read is still there. The number counts a repeat's draws from 0.
pub type Observer<'o, 'a> = dyn FnMut(&mut Session<'_, 'a>, &'a Stage, &Draw, usize) -> Outcome<()> + 'o;

/// A texture's id is its index in the plan. A stage's program has the id of the texture that it writes.
pub struct Session<'w, 'a> {
    pub worker: &'w mut Worker,
    pub compiled: &'a Compiled,
    reads_bytes: bool,
    is_allocated: Vec<bool>,
    is_built: Vec<bool>,
    next_id: Id,
    encoder: Option<Draw>,
    /// Storage is freed after its last use unless the same draws are to be made again.
    pub keeps_storage: bool,
}

impl<'w, 'a> Session<'w, 'a> {
    pub fn new(worker: &'w mut Worker, compiled: &'a Compiled, reads_bytes: bool) -> Self {
        let none = vec![false; compiled.textures.len()];
        let next_id = none.len();
        Self {
            worker,
            compiled,
            reads_bytes,
            is_allocated: none.clone(),
            is_built: none,
            next_id,
            encoder: None,
            keeps_storage: false,
        }
    }

    /// Runs the stages up to `last`, and gives the storage that then holds its result.
    pub fn run(&mut self, last: usize, observe: &mut Observer<'_, 'a>) -> Outcome<Id> {
        let stages = &self.compiled.stages[..=last];
        let mut last_use = vec![0; self.compiled.textures.len()];
        for (index, stage) in stages.iter().enumerate() {
            let spare = stage.step.repeat.as_ref().map(|repeat| repeat.spare);
            stage.textures_read().chain([stage.step.writes]).chain(spare).for_each(|texture| last_use[texture] = index);
        }
        for (index, stage) in stages.iter().enumerate() {
            if stage.is_drawn() {
                self.run_stage(stage, observe)?;
            }
            if index < last && !self.keeps_storage {
                for texture in (0..last_use.len()).filter(|&texture| last_use[texture] == index) {
                    self.worker.tell(&Request::Free(texture))?;
                }
            }
        }
        Ok(stages[last].step.writes)
    }

    fn run_stage(&mut self, stage: &'a Stage, observe: &mut Observer<'_, 'a>) -> Outcome<()> {
        let mut draw = self.prepare(stage)?;
        let Some(repeat) = &stage.step.repeat else {
            self.draw(&draw)?;
            return observe(self, stage, &draw, 0);
        };
        self.allocate(repeat.spare)?;
        let conversion = stage.conversion.as_ref().map(|conversion| self.prepare(conversion)).transpose()?;
        let fed_back = stage.variables_read().position(|position| position == repeat.feedback);
        for number in 0..repeat.times {
            // Counting back from the end leaves the last result in the step's own texture.
            let is_swapped = conversion.is_none() && (repeat.times - 1 - number) % 2 == 1;
            let (output, previous) =
                if is_swapped { (repeat.spare, stage.step.writes) } else { (stage.step.writes, repeat.spare) };
            draw.output = output;
            if number > 0 {
                conversion.iter().try_for_each(|conversion| self.draw(conversion))?;
                fed_back.inspect(|&input| draw.inputs[input].1 = previous);
            }
            self.draw(&draw)?;
            observe(self, stage, &draw, number)?;
        }
        Ok(())
    }

    /// Builds a stage's program and makes its storage, unless that is done.
    pub fn prepare(&mut self, stage: &Stage) -> Outcome<Draw> {
        let program = stage.step.writes;
        if !std::mem::replace(&mut self.is_built[program], true) {
            self.build(program, validate::translate(&stage.analysis, &stage.rules, &self.compiled.settings)?)?;
        }
        stage.textures_read().chain([stage.step.writes]).try_for_each(|texture| self.allocate(texture))?;
        Ok(draw_of(stage, program, stage.step.writes))
    }

    pub fn build(&mut self, id: Id, text: String) -> Outcome<()> {
        let source = ProgramSource { text, kind: kind_for(self.compiled.settings.engine) };
        self.worker.tell(&Request::Build { id, source, as_written: false })
    }

    pub fn draw(&mut self, draw: &Draw) -> Outcome<()> {
        self.worker.tell(&Request::Draw(draw.clone()))
    }

    fn allocate(&mut self, id: Id) -> Outcome<()> {
        if std::mem::replace(&mut self.is_allocated[id], true) {
            return Ok(());
        }
        let Compiled { textures, settings, case, .. } = self.compiled;
        let layout = &textures[id].layout;
        let spec = match settings.engine {
            Engine::Compute => StorageSpec::Buffer { floats: extent_of(layout).floats() },
            Engine::Fragment => StorageSpec::Texture {
                width: layout.width(),
                height: layout.height(),
                format: Format::of(layout, settings),
            },
        };
        self.worker.tell(&Request::Allocate(id, spec))?;
        let Origin::Input(input) = textures[id].origin else { return Ok(()) };
        let input = &case.inputs[input];
        let tensor = input.values.as_ref().map(|values| values.tensor(&input.shape, input.dtype));
        tensor.map_or(Ok(()), |tensor| self.worker.upload(id, extent_of(layout), &layout.pack(&tensor.floats())))
    }

    /// An id that nothing in the plan has.
    pub fn fresh_id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id
    }

    /// A texture outside the plan, which the caller frees.
    pub fn scratch(&mut self, width: usize, height: usize, format: Format) -> Outcome<Id> {
        let id = self.fresh_id();
        self.worker.tell(&Request::Allocate(id, StorageSpec::Texture { width, height, format }))?;
        Ok(id)
    }

    /// The values in `storage`, which has this layout, in storage order.
    pub fn read(&mut self, storage: Id, layout: &Layout) -> Outcome<(Vec<f32>, Timings)> {
        let extent = extent_of(layout);
        if extent.texels == 0 {
            return Ok((Vec::new(), self.worker.finish()?));
        }
        if !self.reads_bytes || self.compiled.settings.engine == Engine::Compute {
            return self.worker.download(storage, extent);
        }
        let bytes = self.scratch(layout.width(), layout.height(), Format::Rgba8)?;
        let (mut stored, mut timings) = (vec![0.0; extent.floats()], Timings::default());
        for lane in 0..extent.lanes {
            let mut draw = Draw { output: bytes, ..self.encoder()? };
            draw.inputs[0].1 = storage;
            draw.uniforms.push(UniformValue {
                name: format!("{PREFIX}lane"),
                ty: Type::INT,
                values: vec![lane as f64],
            });
            self.draw(&draw)?;
            let (floats, spent) = self.worker.download(bytes, Extent { lanes: 1, ..extent })?;
            stored[lane..].iter_mut().step_by(extent.lanes).zip(floats).for_each(|(slot, value)| *slot = value);
            timings.download += spent.download;
        }
        self.worker.tell(&Request::Free(bytes))?;
        Ok((stored, timings))
    }

    fn encoder(&mut self) -> Outcome<Draw> {
        if let Some(draw) = &self.encoder {
            return Ok(draw.clone());
        }
        // It writes bytes, whatever the profile stores.
        let settings = Settings { target: self.compiled.settings.target, ..Settings::default() };
        let stage = Stage::new(Step::byte_encoder(), None, &settings, &mut Vec::new(), &mut |_| ())?;
        let program = self.fresh_id();
        self.build(program, validate::translate(&stage.analysis, &stage.rules, &settings)?)?;
        Ok(self.encoder.insert(draw_of(&stage, program, 0)).clone())
    }

    /// The result of the stage `index`, which is in `storage`.
    pub fn tensor(&mut self, storage: Id, index: usize) -> Outcome<Tensor> {
        let stage = &self.compiled.stages[index];
        let (layout, dtype) = (stage.output(), stage.step.assembly.kernel.output_dtype);
        let (stored, _) = self.read(storage, layout)?;
        Ok(Tensor::from_floats(layout.shape.clone(), dtype, layout.unpack(stored)))
    }
}

pub fn kind_for(engine: Engine) -> ProgramKind {
    if engine == Engine::Compute { ProgramKind::Compute } else { ProgramKind::Fragment }
}

fn extent_of(layout: &Layout) -> Extent {
    Extent { texels: layout.texels(), lanes: layout.lanes() }
}

fn draw_of(stage: &Stage, program: Id, output: Id) -> Draw {
    let at_driver =
        |name: &str| replace_words(name, |word| Some(format!("{PREFIX}{}", glsl::name_in(stage.dialect, word))));
    let input = |position: usize| {
        let name = &stage.step.assembly.kernel.variables[position].name;
        let slot = match stage.place(position) {
            _ if !stage.dialect.is_compute() => Slot::Sampler(at_driver(name)),
            Place { binding, start: None } => Slot::Binding(binding),
            Place { binding, start: Some(texel) } => {
                Slot::Shared { binding, start: texel * stage.step.assembly.inputs[position].lanes() }
            }
        };
        (slot, stage.step.reads[position])
    };
    let value = |Uniform { name, ty, values }: &Uniform| {
        Some(UniformValue { name: at_driver(name), ty: ty.clone(), values: values.clone()? })
    };
    let (inputs, uniforms) =
        (stage.variables_read().map(input).collect(), stage.uniforms.iter().filter_map(value).collect());
    Draw { program, output, inputs, uniforms, groups: stage.groups() }
}
