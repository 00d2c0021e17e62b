//! What a driver or a browser can do: the limits that it states, and what trying shows.

use serde::{Deserialize, Serialize};

use crate::limits::MAX_WORKGROUP;
use crate::target::Processor;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    pub renderer: String,
    pub vendor: String,
    pub version: String,
    pub software: bool,
    /// The least of the limits on textures and on viewports.
    pub max_texture_size: usize,
    pub max_samplers: usize,
    pub max_uniform_vectors: usize,
    /// OpenGL ES 3.1, or WebGPU. The four limits below are 0 without it.
    pub compute: bool,
    pub max_buffers: usize,
    pub max_buffer_bytes: usize,
    pub max_workgroups: usize,
    pub max_invocations: usize,
    pub timer_queries: bool,
    pub extensions: Vec<String>,
}

impl Capabilities {
    pub fn processor(&self) -> Processor {
        if self.software || self.max_invocations < MAX_WORKGROUP { Processor::Modest } else { Processor::Gpu }
    }
}

/// Extensions promise more than some drivers keep, so these are tried.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trials {
    pub float_rendering: bool,
    pub half_float_rendering: bool,
    pub float_download: bool,
    pub fences: bool,
}
