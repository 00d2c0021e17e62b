//! The objects of one run, and the draws among them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

use glow::HasContext;

use super::buffer::Buffer;
use super::context::{Context, gl_error};
use super::program::{Linked, set_uniform};
use super::sampler::Sampler;
use super::storage::Storage;
use super::timer::Timer;
use super::{
    BUDGET_BINDING, Extent, Failure, Id, Launch, ProgramSource, Result, Slot, StorageSpec, Timings, UniformBits,
};
use crate::layout::Sampling;

/// Drivers queue draws without bound, each with its own copy of the state.
const MOST_QUEUED_DRAWS: usize = 8;

pub struct Objects<'gl> {
    gl: &'gl Context,
    storages: HashMap<Id, Storage<'gl>>,
    programs: HashMap<Id, Linked<'gl>>,
    samplers: HashMap<Sampling, Sampler<'gl>>,
    loop_flag: Option<Buffer<'gl>>,
    timer: Option<Timer>,
    timings: Timings,
    draws: usize,
}

fn find<T>(objects: &HashMap<Id, T>, id: Id) -> Result<&T> {
    objects.get(&id).ok_or_else(|| Failure::Invalid(format!("there is no object {id}")))
}

impl<'gl> Objects<'gl> {
    pub fn new(gl: &'gl Context) -> Self {
        // SAFETY: it takes no pointer.
        unsafe { gl.disable(glow::DITHER) };
        let (storages, programs, samplers, timings) = Default::default();
        Self { gl, storages, programs, samplers, loop_flag: None, timer: None, timings, draws: 0 }
    }

    pub fn allocate(&mut self, id: Id, spec: StorageSpec) -> Result<()> {
        self.storages.insert(id, Storage::new(self.gl, spec)?);
        Ok(())
    }

    pub fn free(&mut self, id: Id) {
        self.storages.remove(&id);
    }

    pub fn swap(&mut self, [a, b]: [Id; 2]) {
        if let [Some(a), Some(b)] = self.storages.get_disjoint_mut([&a, &b]) {
            std::mem::swap(a, b);
        }
    }

    /// The time that `fill` takes does not count as the upload's.
    pub fn upload(&mut self, id: Id, extent: Extent, fill: &mut dyn FnMut(&mut [f32])) -> Result<()> {
        let (started, mut waited) = (Instant::now(), Duration::ZERO);
        find(&self.storages, id)?.write(extent, &mut |strip| waited += timed(|| fill(strip)))?;
        self.timings.upload += started.elapsed().saturating_sub(waited);
        Ok(())
    }

    /// The time that `take` takes does not count as the download's.
    pub fn download(&mut self, id: Id, extent: Extent, take: &mut dyn FnMut(&[f32])) -> Result<()> {
        let (started, mut waited) = (Instant::now(), Duration::ZERO);
        find(&self.storages, id)?.read(extent, &mut |strip| waited += timed(|| take(strip)))?;
        self.timings.download += started.elapsed().saturating_sub(waited);
        Ok(())
    }

    pub fn build(&mut self, id: Id, source: &ProgramSource) -> Result<()> {
        let program = Linked::new(self.gl, source, &mut self.timings)?;
        if source.is_guarded && self.loop_flag.is_none() {
            let flag = Buffer::zeroed(self.gl, 1)?;
            flag.bind(BUDGET_BINDING);
            self.loop_flag = Some(flag);
        }
        self.programs.insert(id, program);
        Ok(())
    }

    /// Binds all that a launch uses. What it gives must be kept until that has been made.
    fn set_up(&mut self, draw: &Launch) -> Result<Option<Buffer<'gl>>> {
        let (gl, program, mut units) = (self.gl, find(&self.programs, draw.program)?, Vec::new());
        let shared = self.gather(draw)?;

        for (unit, (slot, id)) in draw.inputs.iter().enumerate() {
            match slot {
                Slot::Binding(binding) => find(&self.storages, *id)?.bind(*binding),
                Slot::Shared { binding, .. } => shared.iter().for_each(|shared| shared.bind(*binding)),
                Slot::Sampler(name, sampling) => {
                    let texture = find(&self.storages, *id)?;
                    texture.bind(unit);
                    if sampling.mipmaps {
                        texture.make_mipmaps();
                    }
                    match self.samplers.entry(*sampling) {
                        Entry::Occupied(known) => known.get().bind(unit),
                        Entry::Vacant(new) => new.insert(Sampler::new(gl, *sampling)?).bind(unit),
                    }
                    units.push(UniformBits::int(name.clone(), unit as u32));
                }
            }
        }
        find(&self.storages, draw.output)?.bind_as_target()?;
        program.activate();
        for (name, location) in &program.uniforms {
            // Of two with one name, the later counts.
            let value = draw.uniforms.iter().chain(&units).rfind(|value| value.name == *name);
            set_uniform(
                gl,
                location.as_ref(),
                value.ok_or_else(|| Failure::Invalid(format!("nothing gives a value to `{name}`")))?,
            );
        }
        Ok(shared)
    }

    /// llvmpipe generates a program's machine code only when it is first launched, even if that is on nothing.
    pub fn rehearse(&mut self, draw: &Launch) -> Result<()> {
        let (_shared, gl, program) = (self.set_up(draw)?, self.gl, find(&self.programs, draw.program)?);
        program.validate()?;
        // Mesa would see through a direct dispatch of no groups.
        let no_groups = program.is_compute.then(|| Buffer::zeroed(gl, 3)).transpose()?;
        // SAFETY: the dispatch reads three words of a buffer that has them.
        unsafe {
            if let Some(no_groups) = &no_groups {
                no_groups.bind_as_group_counts();
                gl.dispatch_compute_indirect(0);
            } else {
                gl.enable(glow::SCISSOR_TEST);
                gl.scissor(0, 0, 0, 0);
                program.draw();
                gl.disable(glow::SCISSOR_TEST);
            }
        }
        gl.check("drawing")
    }

    pub fn draw(&mut self, draw: &Launch) -> Result<()> {
        let (_shared, gl, program) = (self.set_up(draw)?, self.gl, find(&self.programs, draw.program)?);
        self.draws += 1;
        // SAFETY: the clear reads four floats.
        unsafe {
            if program.is_compute {
                gl.dispatch_compute(draw.groups[0] as u32, draw.groups[1] as u32, 1);
                // A later dispatch, copy or mapping must see what this one wrote.
                gl.memory_barrier(glow::SHADER_STORAGE_BARRIER_BIT | glow::BUFFER_UPDATE_BARRIER_BIT);
            } else {
                if program.skips_texels {
                    gl.clear_buffer_f32_slice(glow::COLOR, 0, &[0.0; 4]);
                }
                program.draw();
            }
            if self.timer.is_none() && self.draws.is_multiple_of(MOST_QUEUED_DRAWS) {
                gl.finish();
            }
        }
        gl.check("drawing")
    }

    /// The buffer that the draw's inputs share, if they do. GL keeps it until the draw is done.
    fn gather(&self, draw: &Launch) -> Result<Option<Buffer<'gl>>> {
        let mut parts = Vec::new();
        for (slot, id) in &draw.inputs {
            if let Slot::Shared { start, .. } = slot {
                parts.push((*start, find(&self.storages, *id)?.as_buffer()?));
            }
        }
        let Some(floats) = parts.iter().map(|(start, part)| start + part.floats).max() else { return Ok(None) };
        let shared = Buffer::new(self.gl, floats)?;
        parts.into_iter().for_each(|(start, part)| shared.copy(start, part, 0, part.floats));
        self.gl.check("copying a buffer").map(|()| Some(shared))
    }

    pub fn start_timer(&mut self) -> Result<()> {
        self.timer = Some(Timer::start(self.gl)?);
        Ok(())
    }

    /// Waits for all work, and fails if any of it was not done faithfully.
    pub fn finish(&mut self) -> Result<()> {
        if let Some(timer) = self.timer.take() {
            self.timings.timed = timer.stop(self.gl)?;
        }
        // SAFETY: it takes no pointer.
        unsafe { self.gl.finish() };
        self.gl.check("running a shader")?;
        if self.gl.unwrapped.was_reset() {
            return Err(gl_error(glow::CONTEXT_LOST, "running a shader"));
        }
        let mut is_spent = false;
        self.loop_flag.iter().try_for_each(|flag| flag.read(1, &mut |flag| is_spent = flag != [0.0]))?;
        if is_spent { Err(Failure::LoopBudget) } else { Ok(()) }
    }

    pub fn take_timings(&mut self) -> Timings {
        std::mem::take(&mut self.timings)
    }
}

fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}
