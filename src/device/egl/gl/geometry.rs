//! The triangles of a program that has a vertex shader of its own.

use glow::HasContext;

use super::context::{Context, not_created};
use super::{Failure, Mesh, Result};
use crate::tree::Scalar;

pub struct Geometry<'gl> {
    gl: &'gl Context,
    array: glow::VertexArray,
    corners: usize,
}

impl<'gl> Geometry<'gl> {
    pub fn new(gl: &'gl Context, program: glow::Program, Mesh { attributes, corners }: &Mesh) -> Result<Self> {
        let vertices = corners.iter().max().map_or(0, |&last| last as usize + 1);
        if attributes.iter().any(|attribute| attribute.bits.len() < 4 * vertices) {
            return Err(Failure::Invalid("an index lies past the last vertex".to_owned()));
        }
        // SAFETY: GL copies exactly each slice, and the offsets into the buffers are 0.
        unsafe {
            let this = Self { gl, array: gl.create_vertex_array().map_err(not_created)?, corners: corners.len() };
            gl.bind_vertex_array(Some(this.array));
            let mut buffers = Vec::new();
            let mut fill = |target, words: &[u32]| {
                buffers.push(gl.create_buffer().map_err(not_created)?);
                gl.bind_buffer(target, buffers.last().copied());
                gl.buffer_data_u8_slice(target, bytemuck::cast_slice(words), glow::STATIC_DRAW);
                Ok(())
            };
            fill(glow::ELEMENT_ARRAY_BUFFER, corners)?;
            for attribute in attributes {
                let Some(location) = gl.get_attrib_location(program, &attribute.name) else { continue };
                fill(glow::ARRAY_BUFFER, &attribute.bits)?;
                gl.enable_vertex_attrib_array(location);
                match attribute.scalar {
                    Scalar::Int => gl.vertex_attrib_pointer_i32(location, 4, glow::INT, 0, 0),
                    Scalar::Uint => gl.vertex_attrib_pointer_i32(location, 4, glow::UNSIGNED_INT, 0, 0),
                    _ => gl.vertex_attrib_pointer_f32(location, 4, glow::FLOAT, false, 0, 0),
                }
            }
            gl.bind_vertex_array(None);
            // They live on until their array is deleted.
            buffers.into_iter().for_each(|buffer| gl.delete_buffer(buffer));
            gl.check("uploading a mesh").map(|()| this)
        }
    }

    pub fn draw(&self) {
        // SAFETY: the indices are in a buffer, and `new` has held each to every attribute's length.
        unsafe {
            self.gl.bind_vertex_array(Some(self.array));
            self.gl.draw_elements(glow::TRIANGLES, self.corners as i32, glow::UNSIGNED_INT, 0);
            self.gl.bind_vertex_array(None);
        }
    }
}

impl Drop for Geometry<'_> {
    fn drop(&mut self) {
        // SAFETY: it is deleted once, here.
        unsafe { self.gl.delete_vertex_array(self.array) };
    }
}
