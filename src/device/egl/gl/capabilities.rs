//! Asks a driver what it can do, and tries some of it.

use glow::HasContext;

use super::context::Context;
use super::storage::Storage;
use super::{Extent, StorageSpec};
use crate::device::capabilities::{Capabilities, Trials};
use crate::layout::Format;

impl Capabilities {
    pub fn of(gl: &Context) -> Self {
        let compute = gl.has_compute();
        let mut extensions: Vec<_> = gl.supported_extensions().iter().cloned().collect();
        extensions.sort();
        let mut viewport = [0; 2];
        // SAFETY: each query writes one value, but for the viewport's, which writes two.
        unsafe {
            gl.get_parameter_i32_slice(glow::MAX_VIEWPORT_DIMS, &mut viewport);
            let limit = |name| gl.get_parameter_i64(name).max(0) as usize;
            let if_compute = |query: &dyn Fn() -> usize| if compute { query() } else { 0 };
            let groups = |axis| gl.get_parameter_indexed_i32(glow::MAX_COMPUTE_WORK_GROUP_COUNT, axis).max(0) as usize;
            Self {
                renderer: gl.renderer.clone(),
                vendor: gl.get_parameter_string(glow::VENDOR),
                version: gl.get_parameter_string(glow::VERSION),
                software: gl.is_software(),
                max_texture_size: limit(glow::MAX_TEXTURE_SIZE).min(viewport[0].min(viewport[1]) as usize),
                max_samplers: limit(glow::MAX_TEXTURE_IMAGE_UNITS),
                max_uniform_vectors: limit(glow::MAX_FRAGMENT_UNIFORM_VECTORS),
                compute,
                max_buffers: if_compute(&|| limit(glow::MAX_COMPUTE_SHADER_STORAGE_BLOCKS)),
                max_buffer_bytes: if_compute(&|| limit(glow::MAX_SHADER_STORAGE_BLOCK_SIZE)),
                max_workgroups: if_compute(&|| groups(0).min(groups(1))),
                max_invocations: if_compute(&|| limit(glow::MAX_COMPUTE_WORK_GROUP_INVOCATIONS)),
                timer_queries: gl.has("GL_EXT_disjoint_timer_query"),
                extensions,
            }
        }
    }
}

pub fn try_out(gl: &Context) -> Trials {
    const TEXEL: [f32; 4] = [0.5, -2.0, 300.0, 0.25];
    let cleared = |format| {
        let storage = Storage::new(gl, StorageSpec::Texture { width: 1, height: 1, format, levels: 1 }).ok()?;
        storage.bind_as_target().ok()?;
        // SAFETY: GL reads four floats, and the array has them.
        unsafe { gl.clear_buffer_f32_slice(glow::COLOR, 0, &TEXEL) };
        gl.check("probing").ok().map(|()| storage)
    };
    let (float, half) = (cleared(Format::Rgba32f), cleared(Format::Rgba16f));
    let mut read = Vec::new();
    let downloaded = float
        .as_ref()
        .or(half.as_ref())
        .map(|storage| storage.read(Extent { texels: 1, lanes: 4 }, &mut |floats| read.extend_from_slice(floats)));
    // SAFETY: the fence is deleted once, after its last use.
    let fences = unsafe {
        gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0).is_ok_and(|fence| {
            let status = gl.client_wait_sync(fence, glow::SYNC_FLUSH_COMMANDS_BIT, 1_000_000_000);
            gl.delete_sync(fence);
            matches!(status, glow::ALREADY_SIGNALED | glow::CONDITION_SATISFIED)
        })
    };
    let _ = gl.check("probing");
    Trials {
        float_rendering: float.is_some(),
        half_float_rendering: half.is_some(),
        float_download: downloaded.is_some_and(|result| result.is_ok()) && read == TEXEL,
        fences,
    }
}
