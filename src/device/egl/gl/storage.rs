//! What holds a tensor: a texture, or a buffer.

use std::cell::{Cell, OnceCell};

use glow::{HasContext, PixelPackData, PixelUnpackData};

use super::buffer::Buffer;
use super::context::{Context, enum_name, not_created};
use super::{Extent, Failure, Result, STRIP_FLOATS, StorageSpec};
use crate::layout::Format;

pub struct Storage<'gl> {
    gl: &'gl Context,
    object: Object<'gl>,
    /// It has not been written since its mipmaps were made.
    has_mipmaps: Cell<bool>,
}

enum Object<'gl> {
    Texture {
        texture: glow::Texture,
        width: usize,
        height: usize,
        format: Format,
        framebuffer: OnceCell<glow::Framebuffer>,
    },
    Buffer(Buffer<'gl>),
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
                StorageSpec::Buffer { floats } => Object::Buffer(Buffer::new(gl, floats)?),
            }
        };
        let storage = Self { gl, object, has_mipmaps: Cell::new(false) };
        gl.check("allocating storage").map(|()| storage)
    }

    pub fn as_buffer(&self) -> Result<&Buffer<'gl>> {
        match &self.object {
            Object::Buffer(buffer) => Ok(buffer),
            Object::Texture { .. } => Err(Failure::Invalid("a texture stands where a buffer should".to_owned())),
        }
    }

    /// Writes the floats that `fill` gives, strip by strip. The rest of a texture becomes 0.
    ///
    /// Here and in [`read`](Self::read), the four bytes of an `Rgba8` texel are one float.
    pub fn write(&self, extent: Extent, fill: &mut dyn FnMut(&mut [f32])) -> Result<()> {
        let gl = self.gl;
        let mut strip = Vec::new();
        match self.object {
            Object::Buffer(ref buffer) => buffer.write(extent.floats(), fill)?,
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
            Object::Buffer(ref buffer) => buffer.read(extent.floats(), take)?,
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
        match self.object {
            Object::Buffer(ref buffer) => buffer.bind(unit),
            // SAFETY: these calls take no pointer.
            Object::Texture { texture, .. } => unsafe {
                self.gl.active_texture(glow::TEXTURE0 + unit as u32);
                self.gl.bind_texture(glow::TEXTURE_2D, Some(texture));
            },
        }
    }

    /// It must be the texture that was bound last.
    pub fn make_mipmaps(&self) {
        if !self.has_mipmaps.replace(true) {
            // SAFETY: it takes no pointer.
            unsafe { self.gl.generate_mipmap(glow::TEXTURE_2D) };
        }
    }
}

/// The first row and the number of rows of each strip.
fn strips(width: usize, height: usize) -> impl Iterator<Item = (usize, usize)> {
    let rows = (STRIP_FLOATS / 4 / width).max(1);
    (0..height).step_by(rows).map(move |row| (row, rows.min(height - row)))
}

impl Drop for Storage<'_> {
    fn drop(&mut self) {
        if let Object::Texture { texture, framebuffer, .. } = &self.object {
            // SAFETY: each object is deleted once, here.
            unsafe {
                framebuffer.get().inspect(|&&framebuffer| self.gl.delete_framebuffer(framebuffer));
                self.gl.delete_texture(*texture);
            }
        }
    }
}
