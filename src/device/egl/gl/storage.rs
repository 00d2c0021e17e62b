//! Textures and buffers. Data moves in strips, so no second copy of a large tensor is made.

use std::cell::{Cell, OnceCell};

use glow::{HasContext, PixelPackData, PixelUnpackData};

use super::context::{Context, enum_name, gl_error, not_created};
use super::{Extent, Failure, Result, StorageSpec};
use crate::layout::Format;

const STRIP_FLOATS: usize = 1 << 18;

pub struct Storage<'gl> {
    gl: &'gl Context,
    object: Object,
    /// It has not been written since its mipmaps were made.
    has_mipmaps: Cell<bool>,
}

enum Object {
    Texture {
        texture: glow::Texture,
        width: usize,
        height: usize,
        format: Format,
        framebuffer: OnceCell<glow::Framebuffer>,
    },
    Buffer {
        buffer: glow::Buffer,
        floats: usize,
    },
}

fn internal_format(format: Format) -> u32 {
    match format {
        Format::R32f => glow::R32F,
        Format::Rgba32f => glow::RGBA32F,
        Format::R16f => glow::R16F,
        Format::Rgba16f => glow::RGBA16F,
        Format::Rgba8 => glow::RGBA8,
    }
}

fn layout_of(channels: usize) -> u32 {
    if channels == 1 { glow::RED } else { glow::RGBA }
}

impl<'gl> Storage<'gl> {
    pub fn new(gl: &'gl Context, spec: StorageSpec) -> Result<Self> {
        // SAFETY: these calls take no pointer.
        let object = unsafe {
            match spec {
                StorageSpec::Texture { width, height, format, levels } => {
                    let texture = gl.create_texture().map_err(not_created)?;
                    gl.bind_texture(glow::TEXTURE_2D, Some(texture));
                    gl.tex_storage_2d(
                        glow::TEXTURE_2D,
                        levels as i32,
                        internal_format(format),
                        width as i32,
                        height as i32,
                    );
                    Object::Texture { texture, width, height, format, framebuffer: OnceCell::new() }
                }
                StorageSpec::Buffer { floats } => {
                    let bytes =
                        i32::try_from(4 * floats).map_err(|_| gl_error(glow::OUT_OF_MEMORY, "allocating a buffer"))?;
                    let buffer = gl.create_buffer().map_err(not_created)?;
                    gl.bind_buffer(glow::COPY_WRITE_BUFFER, Some(buffer));
                    gl.buffer_data_size(glow::COPY_WRITE_BUFFER, bytes, glow::STATIC_DRAW);
                    Object::Buffer { buffer, floats }
                }
            }
        };
        let storage = Self { gl, object, has_mipmaps: Cell::new(false) };
        gl.check("allocating storage").map(|()| storage)
    }

    /// A buffer.
    pub fn zeroed(gl: &'gl Context, floats: usize) -> Result<Self> {
        let buffer = Self::new(gl, StorageSpec::Buffer { floats })?;
        buffer.write(Extent { texels: floats, lanes: 1 }, &mut |strip| strip.fill(0.0)).map(|()| buffer)
    }

    /// Writes the floats that `fill` gives, strip by strip. The rest of a texture becomes 0.
    ///
    /// Here and in [`read`](Self::read), the four bytes of an `Rgba8` texel are one float.
    pub fn write(&self, extent: Extent, fill: &mut dyn FnMut(&mut [f32])) -> Result<()> {
        let gl = self.gl;
        let mut strip = Vec::new();
        match self.object {
            Object::Buffer { buffer, .. } => {
                for start in (0..extent.floats()).step_by(STRIP_FLOATS) {
                    strip.resize(STRIP_FLOATS.min(extent.floats() - start), 0.0);
                    fill(&mut strip);
                    // SAFETY: GL reads exactly the slice.
                    unsafe {
                        gl.bind_buffer(glow::COPY_WRITE_BUFFER, Some(buffer));
                        gl.buffer_sub_data_u8_slice(
                            glow::COPY_WRITE_BUFFER,
                            4 * start as i32,
                            bytemuck::cast_slice(&strip),
                        );
                    }
                }
            }
            Object::Texture { texture, width, height, format, .. } => {
                let (ty, floats_per_texel) =
                    if format == Format::Rgba8 { (glow::UNSIGNED_BYTE, 1) } else { (glow::FLOAT, format.channels()) };
                for (row, rows) in strips(width, height) {
                    strip.resize(extent.texels.saturating_sub(row * width).min(rows * width) * extent.lanes, 0.0);
                    fill(&mut strip);
                    if floats_per_texel > extent.lanes {
                        strip = strip.iter().flat_map(|&value| [value, 0.0, 0.0, 0.0]).collect();
                    }
                    strip.resize(rows * width * floats_per_texel, 0.0);
                    let pixels = PixelUnpackData::Slice(Some(bytemuck::cast_slice(&strip)));
                    // SAFETY: the strip has just been given the size of these rows. Rows of floats need no alignment.
                    unsafe {
                        gl.bind_texture(glow::TEXTURE_2D, Some(texture));
                        let layout = layout_of(format.channels());
                        gl.tex_sub_image_2d(
                            glow::TEXTURE_2D,
                            0,
                            0,
                            row as i32,
                            width as i32,
                            rows as i32,
                            layout,
                            ty,
                            pixels,
                        );
                    }
                }
            }
        }
        gl.check("uploading a tensor")
    }

    /// Hands `take` the floats of `extent`, strip by strip.
    pub fn read(&self, extent: Extent, take: &mut dyn FnMut(&[f32])) -> Result<()> {
        let gl = self.gl;
        match self.object {
            // SAFETY: a mapping that is not null holds the bytes asked for, aligned for any type, until it is unmapped.
            Object::Buffer { buffer, floats } => unsafe {
                let floats = floats.min(extent.floats());
                gl.memory_barrier(glow::BUFFER_UPDATE_BARRIER_BIT);
                gl.bind_buffer(glow::COPY_READ_BUFFER, Some(buffer));
                let mapping = gl.map_buffer_range(glow::COPY_READ_BUFFER, 0, 4 * floats as i32, glow::MAP_READ_BIT);
                if !mapping.is_null() {
                    take(std::slice::from_raw_parts(mapping.cast::<f32>(), floats));
                    if !gl.unwrapped.unmap_buffer(glow::COPY_READ_BUFFER) {
                        return Err(Failure::Gl { name: "a damaged buffer".into(), doing: "reading a result".into() });
                    }
                }
            },
            Object::Texture { width, format, .. } => {
                self.bind_as_target()?;
                let (channels, ty, floats_per_texel) = match format {
                    Format::Rgba8 => (4, glow::UNSIGNED_BYTE, 1),
                    _ if extent.lanes == 1 && self.reads_one_channel() => (1, glow::FLOAT, 1),
                    _ => (4, glow::FLOAT, 4),
                };
                let mut strip = Vec::new();
                for (row, rows) in strips(width, extent.texels.div_ceil(width)) {
                    strip.resize(rows * width * floats_per_texel, 0.0_f32);
                    let pixels = PixelPackData::Slice(Some(bytemuck::cast_slice_mut(&mut strip)));
                    // SAFETY: the strip has just been given the size of these rows, whose texels are whole words.
                    unsafe {
                        gl.read_pixels(0, row as i32, width as i32, rows as i32, layout_of(channels), ty, pixels)
                    };
                    if floats_per_texel > extent.lanes {
                        strip = strip.iter().step_by(4).copied().collect();
                    }
                    take(&strip[..(extent.texels - row * width).min(rows * width) * extent.lanes]);
                }
            }
        }
        gl.check("reading a result")
    }

    /// Only RGBA is promised. One more format is the driver's choice.
    fn reads_one_channel(&self) -> bool {
        // SAFETY: each query writes one value.
        let choice = [glow::IMPLEMENTATION_COLOR_READ_FORMAT, glow::IMPLEMENTATION_COLOR_READ_TYPE]
            .map(|name| unsafe { self.gl.get_parameter_i32(name) } as u32);
        choice == [glow::RED, glow::FLOAT]
    }

    /// Makes it what the next draw or dispatch writes.
    pub fn bind_as_target(&self) -> Result<()> {
        let gl = self.gl;
        let Object::Texture { texture, width, height, format, framebuffer } = &self.object else {
            self.bind(0);
            return Ok(());
        };
        self.has_mipmaps.set(false);
        // SAFETY: these calls take no pointer.
        let status = unsafe {
            if framebuffer.get().is_none() {
                let new = gl.create_framebuffer().map_err(not_created)?;
                gl.bind_framebuffer(glow::FRAMEBUFFER, Some(*framebuffer.get_or_init(|| new)));
                gl.framebuffer_texture_2d(
                    glow::FRAMEBUFFER,
                    glow::COLOR_ATTACHMENT0,
                    glow::TEXTURE_2D,
                    Some(*texture),
                    0,
                );
            }
            gl.bind_framebuffer(glow::FRAMEBUFFER, framebuffer.get().copied());
            gl.viewport(0, 0, *width as i32, *height as i32);
            gl.check_framebuffer_status(glow::FRAMEBUFFER)
        };
        if status == glow::FRAMEBUFFER_COMPLETE {
            Ok(())
        } else {
            Err(Failure::Framebuffer { format: *format, status: enum_name(status) })
        }
    }

    /// Binds it to a texture unit or a buffer binding.
    pub fn bind(&self, unit: usize) {
        // SAFETY: these calls take no pointer.
        unsafe {
            match self.object {
                Object::Buffer { buffer, .. } => {
                    self.gl.bind_buffer_base(glow::SHADER_STORAGE_BUFFER, unit as u32, Some(buffer))
                }
                Object::Texture { texture, .. } => {
                    self.gl.active_texture(glow::TEXTURE0 + unit as u32);
                    self.gl.bind_texture(glow::TEXTURE_2D, Some(texture));
                }
            }
        }
    }

    /// It must be the texture that was bound last.
    pub fn make_mipmaps(&self) {
        if !self.has_mipmaps.replace(true) {
            // SAFETY: it takes no pointer.
            unsafe { self.gl.generate_mipmap(glow::TEXTURE_2D) };
        }
    }

    /// Makes a buffer what an indirect dispatch reads.
    pub fn bind_as_group_counts(&self) {
        if let Object::Buffer { buffer, .. } = self.object {
            // SAFETY: it takes no pointer.
            unsafe { self.gl.bind_buffer(glow::DISPATCH_INDIRECT_BUFFER, Some(buffer)) };
        }
    }

    /// The size of a buffer.
    pub fn floats(&self) -> usize {
        if let Object::Buffer { floats, .. } = self.object { floats } else { 0 }
    }

    /// Copies all of another buffer into this one, from the float `start` on.
    pub fn copy_from(&self, source: &Self, start: usize) -> Result<()> {
        if let (Object::Buffer { buffer: to, .. }, Object::Buffer { buffer: from, floats }) =
            (&self.object, &source.object)
        {
            // SAFETY: these calls take no pointer, and GL checks the range.
            unsafe {
                self.gl.bind_buffer(glow::COPY_READ_BUFFER, Some(*from));
                self.gl.bind_buffer(glow::COPY_WRITE_BUFFER, Some(*to));
                self.gl.copy_buffer_sub_data(
                    glow::COPY_READ_BUFFER,
                    glow::COPY_WRITE_BUFFER,
                    0,
                    4 * start as i32,
                    4 * *floats as i32,
                );
            }
        }
        self.gl.check("copying a buffer")
    }
}

/// The first row and the number of rows of each strip.
fn strips(width: usize, height: usize) -> impl Iterator<Item = (usize, usize)> {
    let rows = (STRIP_FLOATS / 4 / width).max(1);
    (0..height).step_by(rows).map(move |row| (row, rows.min(height - row)))
}

impl Drop for Storage<'_> {
    fn drop(&mut self) {
        // SAFETY: each object is deleted once, here.
        unsafe {
            match &self.object {
                Object::Buffer { buffer, .. } => self.gl.delete_buffer(*buffer),
                Object::Texture { texture, framebuffer, .. } => {
                    framebuffer.get().inspect(|&&framebuffer| self.gl.delete_framebuffer(framebuffer));
                    self.gl.delete_texture(*texture);
                }
            }
        }
    }
}
