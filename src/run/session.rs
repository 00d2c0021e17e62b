//! Takes one device through the stages of a compiled case.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compile::{Compiled, Stage};
use crate::device::reference::Inputs;
use crate::device::{Deadline, Device, Draw, Id, Image, Outcome};
use crate::layout::Format;
use crate::program::{Moment, Origin};
use crate::tensor::Tensor;

/// Called after each draw of a pass, while what it read is still there.
pub type Observer<'o, 'a> = dyn FnMut(&mut Session<'_, 'a>, &Draw<'a>) -> Outcome<()> + 'o;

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
    frame: usize,
    allocated: FxHashSet<Id>,
    built: FxHashSet<Id>,
    /// Copies of what textures hold now.
    pub images: FxHashMap<Id, Arc<Image>>,
}

impl<'d, 'a> Session<'d, 'a> {
    pub fn new(
        device: &'d mut dyn Device,
        renderer: &'d str,
        compiled: &'a Compiled,
        last: usize,
        deadline: Deadline,
    ) -> Self {
        let (stages, last) = (compiled.stages_for(last), &compiled.stages[last]);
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
            frame: 0,
            allocated,
            built,
            images,
        }
    }

    /// Draws the last frame, and those before it if it reads them.
    pub fn run(&mut self, observe: &mut Observer<'_, 'a>) -> Outcome<()> {
        let last = self.compiled.case.clock().frames - 1;
        let first = if self.compiled.pairs_of_frames().next().is_some() { 0 } else { last };
        (first..=last).try_for_each(|frame| self.run_frame(frame, observe))
    }

    /// Whether this is the last draw of its pass.
    pub fn is_final(&self, draw: &Draw<'_>) -> bool {
        draw.moment.draws + 1 == self.compiled.case.clock().frames * draw.stage.draws()
    }

    pub fn run_frame(&mut self, frame: usize, observe: &mut Observer<'_, 'a>) -> Outcome<()> {
        self.frame = frame;
        if frame > 0 {
            self.deadline = Deadline::after(self.deadline.timeout);
            self.device.set_deadline(self.deadline);
            for pair in self.compiled.pairs_of_frames() {
                pair.iter().for_each(|texture| _ = self.images.remove(texture));
                self.device.swap(pair)?;
            }
        }
        let keeps_storage = self.keeps_storage || self.compiled.case.clock().frames > 1;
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
            for texture in Vec::from_iter((0..last_use.len()).filter(|_| !keeps_storage).filter(is_needless)) {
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
        if let Some((position, seed)) = stage.step.seed.filter(|_| self.frame == 0) {
            draw.inputs[position].iter_mut().for_each(|input| *input = seed);
        }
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
            draw.moment = Moment { frame: self.frame, draws: self.frame * stage.draws() + number };
            self.draw(&draw)?;
            stage.step.pass.map_or(Ok(()), |_| observe(self, &draw))?;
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
        Ok(Draw { stage, inputs: inputs.collect(), output: stage.step.writes, moment: Moment::default() })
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
        let layout = &textures[id].layout;
        let content = match textures[id].origin {
            _ if self.images.contains_key(&id) => self.images.get(&id).cloned(),
            Origin::Input(input) => {
                let input = &case.inputs[input];
                let tensor = input.values.as_ref().map(|values| values.tensor(&input.shape, input.dtype));
                // What a browser gives a sampler that has no texture.
                let black = || Image::filled(layout, [0.0, 0.0, 0.0, 1.0]);
                Some(Arc::new(tensor.map_or_else(black, |tensor| Image::of(tensor, layout, settings))))
            }
            Origin::Previous(_) => Some(Arc::new(Image::filled(layout, [0.0; 4]))),
            Origin::Pass(_) => None,
        };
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
        let images =
            draw.inputs.iter().map(|input| input.map(|id| self.image(id)).transpose()).collect::<Outcome<_>>()?;
        Ok(Inputs { images, moment: draw.moment })
    }

    /// The result of the frame that was drawn last.
    pub fn frame(&mut self) -> Outcome<Tensor> {
        self.image(self.last.step.writes).map(|image| self.tensor(image))
    }

    /// It ends the run.
    pub fn result(&mut self) -> Outcome<Tensor> {
        let id = self.last.step.writes;
        let image = if self.last.is_drawn() { self.image(id)? } else { Arc::new(Image::new(Vec::new(), 1)) };
        self.images.clear();
        self.device.free(id)?;
        Ok(self.tensor(image))
    }

    fn tensor(&self, image: Arc<Image>) -> Tensor {
        let layout = self.last.output();
        self.last.result_from(layout.unpack(Arc::unwrap_or_clone(image).into_slots(layout)))
    }
}
