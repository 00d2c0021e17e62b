//! Takes one device through the stages of a compiled case.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compile::{Compiled, Stage};
use crate::device::reference::Inputs;
use crate::device::{Deadline, Device, Draw, Id, Image, Outcome};
use crate::layout::Format;
use crate::program::Origin;
use crate::tensor::Tensor;

/// Called after each draw of a pass, while what it read is still there. The number counts a repeat's draws from 0.
pub type Observer<'o, 'a> = dyn FnMut(&mut Session<'_, 'a>, &Draw<'a>, usize) -> Outcome<()> + 'o;

pub struct Session<'d, 'a> {
    pub device: &'d mut dyn Device,
    pub renderer: &'d str,
    pub compiled: &'a Compiled,
    /// The stage whose result is wanted. Those after it are not run.
    pub last: &'a Stage,
    pub deadline: Deadline,
    /// Storage is freed after its last use unless the same draws are to be made again.
    pub keeps_storage: bool,
    /// Whether inputs stay in glc's memory once they are on the device, since an observer will ask for them.
    pub keeps_inputs: bool,
    stages: &'a [Stage],
    allocated: FxHashSet<Id>,
    built: FxHashSet<Id>,
    /// Copies of what textures hold now.
    images: FxHashMap<Id, Arc<Image>>,
}

impl<'d, 'a> Session<'d, 'a> {
    pub fn new(
        device: &'d mut dyn Device,
        renderer: &'d str,
        compiled: &'a Compiled,
        last: usize,
        deadline: Deadline,
    ) -> Self {
        let (stages, last) = (&compiled.stages[..=last], &compiled.stages[last]);
        let (keeps_storage, keeps_inputs, allocated, built, images) = Default::default();
        Self {
            device,
            renderer,
            compiled,
            last,
            deadline,
            keeps_storage,
            keeps_inputs,
            stages,
            allocated,
            built,
            images,
        }
    }

    pub fn run(&mut self, observe: &mut Observer<'_, 'a>) -> Outcome<()> {
        let mut last_use = vec![0; self.compiled.textures.len()];
        for (index, stage) in self.stages.iter().enumerate() {
            let spare = stage.step.repeat.as_ref().map(|repeat| repeat.spare);
            stage.textures_read().chain([stage.step.writes]).chain(spare).for_each(|texture| last_use[texture] = index);
        }
        for (index, stage) in self.stages.iter().enumerate() {
            if stage.is_drawn() {
                self.run_stage(stage, observe)?;
            }
            let is_needless = |&texture: &Id| last_use[texture] == index && texture != self.last.step.writes;
            for texture in Vec::from_iter((0..last_use.len()).filter(|_| !self.keeps_storage).filter(is_needless)) {
                self.images.remove(&texture);
                self.device.free(texture)?;
            }
        }
        Ok(())
    }

    fn run_stage(&mut self, stage: &'a Stage, observe: &mut Observer<'_, 'a>) -> Outcome<()> {
        let mut draw = self.prepare(stage)?;
        let repeat = stage.step.repeat.as_ref();
        repeat.map_or(Ok(()), |repeat| self.allocate(repeat.spare))?;
        let conversion = stage.conversion.as_ref().map(|conversion| self.prepare(conversion)).transpose()?;
        for number in 0..stage.draws() {
            if let Some(repeat) = repeat {
                // Counting back from the end leaves the last result in the step's own texture.
                let is_swapped = conversion.is_none() && (repeat.times - 1 - number) % 2 == 1;
                let (output, previous) =
                    if is_swapped { (repeat.spare, stage.step.writes) } else { (stage.step.writes, repeat.spare) };
                draw.output = output;
                if number > 0 {
                    conversion.iter().try_for_each(|conversion| self.draw(conversion))?;
                    draw.inputs[repeat.feedback].iter_mut().for_each(|input| *input = previous);
                }
            }
            self.draw(&draw)?;
            stage.step.pass.map_or(Ok(()), |_| observe(self, &draw, number))?;
        }
        Ok(())
    }

    /// Builds a stage and makes its storage, unless that is done.
    pub fn prepare(&mut self, stage: &'a Stage) -> Outcome<Draw<'a>> {
        if self.built.insert(stage.step.writes) {
            self.device.build(stage)?;
        }
        stage.textures_read().chain([stage.step.writes]).try_for_each(|texture| self.allocate(texture))?;
        let inputs = stage.step.reads.iter().zip(&stage.is_read).map(|(&texture, is_read)| is_read.then_some(texture));
        Ok(Draw { stage, inputs: inputs.collect(), output: stage.step.writes })
    }

    fn draw(&mut self, draw: &Draw<'_>) -> Outcome<()> {
        self.images.remove(&draw.output);
        self.device.draw(draw)
    }

    fn allocate(&mut self, id: Id) -> Outcome<()> {
        if !self.allocated.insert(id) {
            return Ok(());
        }
        let Compiled { textures, settings, case, .. } = self.compiled;
        let input = if let Origin::Input(input) = textures[id].origin { Some(&case.inputs[input]) } else { None };
        let tensor = input.and_then(|input| Some(input.values.as_ref()?.tensor(&input.shape, input.dtype)));
        let content = tensor.map(|tensor| Arc::new(Image::of(tensor, &textures[id].layout, settings)));
        self.device.allocate(id, content.as_ref())?;
        self.images.extend(content.filter(|_| self.keeps_inputs).map(|image| (id, image)));
        Ok(())
    }

    /// What a texture holds now.
    pub fn image(&mut self, id: Id) -> Outcome<Arc<Image>> {
        if let Some(known) = self.images.get(&id) {
            return Ok(Arc::clone(known));
        }
        let layout = &self.compiled.textures[id].layout;
        // A later pass may sample the channels that hold no element.
        let is_result = id == self.last.step.writes && self.last.step.repeat.is_none();
        let channels = if is_result { layout.lanes() } else { Format::of(layout, &self.compiled.settings).channels() };
        let image = self.device.download(id, channels)?;
        Ok(Arc::clone(self.images.entry(id).or_insert(image)))
    }

    pub fn inputs_of(&mut self, draw: &Draw<'_>) -> Outcome<Inputs> {
        draw.inputs.iter().map(|input| input.map(|id| self.image(id)).transpose()).collect::<Outcome<_>>().map(Inputs)
    }

    /// It ends the run.
    pub fn result(&mut self) -> Outcome<Tensor> {
        let (id, layout, dtype) =
            (self.last.step.writes, self.last.output(), self.last.step.assembly.kernel.output_dtype);
        let image = if self.last.is_drawn() { self.image(id)? } else { Arc::new(Image::new(Vec::new(), 1)) };
        self.images.clear();
        self.device.free(id)?;
        Ok(Tensor::from_floats(
            layout.shape.clone(),
            dtype,
            layout.unpack(Arc::unwrap_or_clone(image).into_slots(layout)),
        ))
    }
}
