//! Storage buffers of floats.

use glow::HasContext;

use super::context::{Context, gl_error, not_created};
use super::large_pages::Memory;
use super::{Failure, Result, STRIP_FLOATS};

const READ: u32 = glow::COPY_READ_BUFFER;
const WRITE: u32 = glow::COPY_WRITE_BUFFER;
/// Each copy for a download waits for the GPU, so there are few.
const FLOATS_IN_A_COPY: usize = 16 * STRIP_FLOATS;

pub struct Buffer<'gl> {
    gl: &'gl Context,
    name: glow::Buffer,
    pub floats: usize,
    /// The host cannot reach such memory, so data passes through another buffer.
    borrowed: Option<Memory<'gl>>,
}

impl<'gl> Buffer<'gl> {
    pub fn new(gl: &'gl Context, floats: usize) -> Result<Self> {
        if let Some(pages) = &gl.unwrapped.large_pages {
            gl.check("allocating storage")?;
            let mut buffer = Self::bound(gl, floats)?;
            buffer.borrowed = pages.attach(WRITE, 4 * floats);
            if gl.check("borrowing memory").is_ok() && buffer.borrowed.is_some() {
                return Ok(buffer);
            }
        }
        Self::ordinary(gl, floats, glow::STATIC_DRAW)
    }

    pub fn zeroed(gl: &'gl Context, floats: usize) -> Result<Self> {
        let buffer = Self::new(gl, floats)?;
        buffer.write(floats, &mut |strip| strip.fill(0.0)).map(|()| buffer)
    }

    /// It has no memory yet.
    fn bound(gl: &'gl Context, floats: usize) -> Result<Self> {
        i32::try_from(4 * floats).map_err(|_| gl_error(glow::OUT_OF_MEMORY, "allocating a buffer"))?;
        // SAFETY: these calls take no pointer.
        unsafe {
            let name = gl.create_buffer().map_err(not_created)?;
            gl.bind_buffer(WRITE, Some(name));
            Ok(Self { gl, name, floats, borrowed: None })
        }
    }

    fn ordinary(gl: &'gl Context, floats: usize, usage: u32) -> Result<Self> {
        let buffer = Self::bound(gl, floats)?;
        // SAFETY: it takes no pointer.
        unsafe { gl.buffer_data_size(WRITE, 4 * floats as i32, usage) };
        gl.check("allocating storage").map(|()| buffer)
    }

    /// Writes its first `floats`, which `fill` gives strip by strip.
    pub fn write(&self, floats: usize, fill: &mut dyn FnMut(&mut [f32])) -> Result<()> {
        let (gl, mut strip) = (self.gl, Vec::new());
        let relay = self.borrowed.as_ref().map(|_| Self::ordinary(gl, STRIP_FLOATS, glow::STATIC_DRAW)).transpose()?;
        for start in (0..floats).step_by(STRIP_FLOATS) {
            strip.resize(STRIP_FLOATS.min(floats - start), 0.0);
            fill(&mut strip);
            let (target, at) = relay.as_ref().map_or((self, start), |relay| (relay, 0));
            // SAFETY: GL reads exactly the slice.
            unsafe {
                gl.bind_buffer(WRITE, Some(target.name));
                gl.buffer_sub_data_u8_slice(WRITE, 4 * at as i32, bytemuck::cast_slice(&strip));
            }
            relay.iter().for_each(|relay| self.copy(start, relay, 0, strip.len()));
        }
        gl.check("uploading a tensor")
    }

    /// Hands `take` its first `floats`, in one or more strips.
    pub fn read(&self, floats: usize, take: &mut dyn FnMut(&[f32])) -> Result<()> {
        let (gl, floats) = (self.gl, floats.min(self.floats));
        // SAFETY: it takes no pointer.
        unsafe { gl.memory_barrier(glow::BUFFER_UPDATE_BARRIER_BIT) };
        if self.borrowed.is_none() {
            return self.map(floats, take);
        }
        let relay = Self::ordinary(gl, FLOATS_IN_A_COPY, glow::STREAM_READ)?;
        (0..floats).step_by(relay.floats).try_for_each(|start| {
            let count = relay.floats.min(floats - start);
            relay.copy(0, self, start, count);
            relay.map(count, take)
        })
    }

    fn map(&self, floats: usize, take: &mut dyn FnMut(&[f32])) -> Result<()> {
        let gl = self.gl;
        // SAFETY: a mapping that is not null holds the bytes asked for, aligned for any type, until it is unmapped.
        unsafe {
            gl.bind_buffer(READ, Some(self.name));
            let mapping = gl.map_buffer_range(READ, 0, 4 * floats as i32, glow::MAP_READ_BIT);
            if !mapping.is_null() {
                take(std::slice::from_raw_parts(mapping.cast::<f32>(), floats));
                if !gl.unwrapped.unmap_buffer(READ) {
                    return Err(Failure::Gl { name: "a damaged buffer".into(), doing: "reading a result".into() });
                }
            }
        }
        gl.check("reading a result")
    }

    /// Its floats from `start` on become those of `source` from `source_start` on.
    pub fn copy(&self, start: usize, source: &Self, source_start: usize, floats: usize) {
        let [to, from, bytes] = [start, source_start, floats].map(|floats| 4 * floats as i32);
        // SAFETY: these calls take no pointer, and GL checks the range.
        unsafe {
            self.gl.bind_buffer(READ, Some(source.name));
            self.gl.bind_buffer(WRITE, Some(self.name));
            self.gl.copy_buffer_sub_data(READ, WRITE, from, to, bytes);
        }
    }

    pub fn bind(&self, binding: usize) {
        // SAFETY: it takes no pointer.
        unsafe { self.gl.bind_buffer_base(glow::SHADER_STORAGE_BUFFER, binding as u32, Some(self.name)) };
    }

    /// Makes it what an indirect dispatch reads.
    pub fn bind_as_group_counts(&self) {
        // SAFETY: it takes no pointer.
        unsafe { self.gl.bind_buffer(glow::DISPATCH_INDIRECT_BUFFER, Some(self.name)) };
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: it is deleted once, here.
        unsafe { self.gl.delete_buffer(self.name) };
    }
}
