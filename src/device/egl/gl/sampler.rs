//! Sampler objects, so that one texture can be sampled in two ways at once.

use glow::HasContext;

use super::Result;
use super::context::{Context, not_created};
use crate::layout::{Filter, Sampling, Wrap};

pub struct Sampler<'gl> {
    gl: &'gl Context,
    object: glow::Sampler,
}

impl<'gl> Sampler<'gl> {
    pub fn new(gl: &'gl Context, Sampling { filter, wrap, mipmaps }: Sampling) -> Result<Self> {
        let (within, between) = match filter {
            Filter::Nearest => (glow::NEAREST, glow::NEAREST_MIPMAP_NEAREST),
            Filter::Linear => (glow::LINEAR, glow::LINEAR_MIPMAP_LINEAR),
        };
        let wrap = match wrap {
            Wrap::Clamp => glow::CLAMP_TO_EDGE,
            Wrap::Repeat => glow::REPEAT,
            Wrap::Mirror => glow::MIRRORED_REPEAT,
        };
        let parameters = [
            (glow::TEXTURE_MIN_FILTER, if mipmaps { between } else { within }),
            (glow::TEXTURE_MAG_FILTER, within),
            (glow::TEXTURE_WRAP_S, wrap),
            (glow::TEXTURE_WRAP_T, wrap),
        ];
        // SAFETY: these calls take no pointer.
        unsafe {
            let object = gl.create_sampler().map_err(not_created)?;
            parameters.into_iter().for_each(|(name, value)| gl.sampler_parameter_i32(object, name, value as i32));
            Ok(Self { gl, object })
        }
    }

    pub fn bind(&self, unit: usize) {
        // SAFETY: it takes no pointer.
        unsafe { self.gl.bind_sampler(unit as u32, Some(self.object)) };
    }
}

impl Drop for Sampler<'_> {
    fn drop(&mut self) {
        // SAFETY: it is deleted once, here.
        unsafe { self.gl.delete_sampler(self.object) };
    }
}
