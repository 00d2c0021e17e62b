//! Compiles, links and sets up one program.

use std::time::Instant;

use glow::HasContext;

use super::context::{Context, not_created};
use super::geometry::Geometry;
use super::{Failure, ProgramKind, ProgramSource, Result, Timings, UniformBits};
use crate::glsl::{self, ATTRIBUTE};
use crate::target::Target;
use crate::tree::Scalar;

pub struct Linked<'gl> {
    gl: &'gl Context,
    program: glow::Program,
    /// Each active uniform. An array goes by its bare name.
    pub uniforms: Vec<(String, Option<glow::UniformLocation>)>,
    pub is_compute: bool,
    pub skips_texels: bool,
    geometry: Option<Geometry<'gl>>,
}

/// The same corners and `resultUV` as the vertex shader that `glc build` emits, with no buffer.
fn vertex_shader(fragment: &str, name: &str) -> String {
    // GL ES links only shaders of one version.
    let version = fragment.lines().find(|line| line.starts_with("#version")).unwrap_or("#version 100");
    if version.contains("100") {
        return glsl::vertex_shader(Target::Webgl1, name);
    }
    format!(
        "{version}\nout vec2 {name};\nvoid main() {{\n  vec2 {ATTRIBUTE} = vec2(gl_VertexID & 1, gl_VertexID >> 1);\n  \
         {name} = {ATTRIBUTE};\n  gl_Position = vec4(2.0 * {ATTRIBUTE} - 1.0, 0.0, 1.0);\n}}\n"
    )
}

fn compile(gl: &Context, kind: u32, text: &str) -> Result<glow::Shader> {
    // SAFETY: glow passes the string with its length, and sizes the buffer for the log.
    unsafe {
        let shader = gl.create_shader(kind).map_err(not_created)?;
        gl.shader_source(shader, text);
        gl.compile_shader(shader);
        if gl.get_shader_compile_status(shader) {
            return Ok(shader);
        }
        let log = gl.get_shader_info_log(shader);
        gl.delete_shader(shader);
        Err(Failure::Rejected(log))
    }
}

impl<'gl> Linked<'gl> {
    pub fn new(gl: &'gl Context, source: &ProgramSource, timings: &mut Timings) -> Result<Self> {
        let text = &source.text;
        let vertex = (source.kind == ProgramKind::Fragment && source.vertex.is_none())
            .then(|| vertex_shader(text, &source.varying));
        let kind = match source.kind {
            ProgramKind::Fragment | ProgramKind::LoneFragment => glow::FRAGMENT_SHADER,
            ProgramKind::Compute => glow::COMPUTE_SHADER,
            ProgramKind::LoneVertex => glow::VERTEX_SHADER,
        };

        // SAFETY: glow sizes the buffers for logs and names.
        unsafe {
            let mut this = Self {
                gl,
                program: gl.create_program().map_err(not_created)?,
                uniforms: Vec::new(),
                is_compute: source.kind == ProgramKind::Compute,
                skips_texels: source.skips_texels,
                geometry: None,
            };
            let started = Instant::now();
            if let Some(vertex) = vertex {
                let mut known = gl.vertex_shaders.borrow_mut();
                let shader = match known.get(&vertex) {
                    Some(&shader) => shader,
                    None => compile(gl, glow::VERTEX_SHADER, &vertex)?,
                };
                known.insert(vertex, shader);
                gl.attach_shader(this.program, shader);
            }
            for (kind, text) in source.vertex.iter().map(|(text, _)| (glow::VERTEX_SHADER, text)).chain([(kind, text)])
            {
                let shader = compile(gl, kind, text)?;
                gl.attach_shader(this.program, shader);
                // It lives on until its program is deleted.
                gl.delete_shader(shader);
            }
            if matches!(source.kind, ProgramKind::LoneFragment | ProgramKind::LoneVertex) {
                return Ok(this);
            }
            let compiled = Instant::now();
            gl.link_program(this.program);
            if !gl.get_program_link_status(this.program) {
                return Err(Failure::Rejected(gl.get_program_info_log(this.program)));
            }
            this.geometry =
                source.vertex.as_ref().map(|(_, mesh)| Geometry::new(gl, this.program, mesh)).transpose()?;
            timings.compile += compiled - started;
            timings.link += compiled.elapsed();
            let active = (0..gl.get_active_uniforms(this.program))
                .filter_map(|index| gl.get_active_uniform(this.program, index))
                .filter(|uniform| !uniform.name.starts_with("gl_"));
            this.uniforms = active
                .map(|uniform| {
                    (
                        uniform.name.trim_end_matches("[0]").to_owned(),
                        gl.get_uniform_location(this.program, &uniform.name),
                    )
                })
                .collect();
            gl.check("building a program").map(|()| this)
        }
    }

    pub fn activate(&self) {
        // SAFETY: it takes no pointer.
        unsafe { self.gl.use_program(Some(self.program)) };
    }

    /// It must be active.
    pub fn draw(&self) {
        match &self.geometry {
            Some(geometry) => geometry.draw(),
            // SAFETY: glc's own vertex shader reads no attribute array.
            None => unsafe { self.gl.draw_arrays(glow::TRIANGLE_STRIP, 0, 4) },
        }
    }

    /// Asks the driver whether it could run with what is bound now.
    pub fn validate(&self) -> Result<()> {
        // SAFETY: glow sizes the buffer for the log.
        unsafe {
            self.gl.validate_program(self.program);
            match self.gl.get_program_validate_status(self.program) {
                true => Ok(()),
                false => Err(Failure::Invalid(self.gl.get_program_info_log(self.program))),
            }
        }
    }
}

impl Drop for Linked<'_> {
    fn drop(&mut self) {
        // SAFETY: it is deleted once, here.
        unsafe { self.gl.delete_program(self.program) };
    }
}

/// Sets a uniform of the active program.
pub fn set_uniform(gl: &Context, at: Option<&glow::UniformLocation>, uniform: &UniformBits) {
    let uints = &uniform.bits[..];
    let (floats, ints): (&[f32], &[i32]) = (bytemuck::cast_slice(uints), bytemuck::cast_slice(uints));
    // SAFETY: glow takes the number of elements from the length of the slice, rounding down.
    unsafe {
        match (uniform.scalar, uniform.columns, uniform.rows) {
            (Scalar::Float, 1, 1) => gl.uniform_1_f32_slice(at, floats),
            (Scalar::Float, 1, 2) => gl.uniform_2_f32_slice(at, floats),
            (Scalar::Float, 1, 3) => gl.uniform_3_f32_slice(at, floats),
            (Scalar::Float, 1, _) => gl.uniform_4_f32_slice(at, floats),
            (Scalar::Uint, 1, 1) => gl.uniform_1_u32_slice(at, uints),
            (Scalar::Uint, 1, 2) => gl.uniform_2_u32_slice(at, uints),
            (Scalar::Uint, 1, 3) => gl.uniform_3_u32_slice(at, uints),
            (Scalar::Uint, 1, _) => gl.uniform_4_u32_slice(at, uints),
            (_, 1, 2) => gl.uniform_2_i32_slice(at, ints),
            (_, 1, 3) => gl.uniform_3_i32_slice(at, ints),
            (_, 1, 4) => gl.uniform_4_i32_slice(at, ints),
            (_, 2, 2) => gl.uniform_matrix_2_f32_slice(at, false, floats),
            (_, 2, 3) => gl.uniform_matrix_2x3_f32_slice(at, false, floats),
            (_, 2, _) => gl.uniform_matrix_2x4_f32_slice(at, false, floats),
            (_, 3, 2) => gl.uniform_matrix_3x2_f32_slice(at, false, floats),
            (_, 3, 3) => gl.uniform_matrix_3_f32_slice(at, false, floats),
            (_, 3, _) => gl.uniform_matrix_3x4_f32_slice(at, false, floats),
            (_, 4, 2) => gl.uniform_matrix_4x2_f32_slice(at, false, floats),
            (_, 4, 3) => gl.uniform_matrix_4x3_f32_slice(at, false, floats),
            (_, 2.., _) => gl.uniform_matrix_4_f32_slice(at, false, floats),
            _ => gl.uniform_1_i32_slice(at, ints),
        }
    }
}
