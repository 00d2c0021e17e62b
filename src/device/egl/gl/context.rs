//! A GL ES context with no display, on the GPU that was asked for.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Deref;

use glow::HasContext;

use super::display::{Current, Device};
use super::unwrapped::Unwrapped;
use super::{Failure, Result};
use crate::device::Gpu;

pub struct Context {
    gl: glow::Context,
    _current: Current,
    pub renderer: String,
    pub unwrapped: Unwrapped,
    /// By their text. There are only a few, and each kernel needs one.
    pub vertex_shaders: RefCell<HashMap<String, glow::Shader>>,
}

impl Deref for Context {
    type Target = glow::Context;

    fn deref(&self) -> &glow::Context {
        &self.gl
    }
}

/// Hardware first.
fn devices() -> Result<Vec<Device>> {
    let mut devices = Device::all()?;
    devices.sort_by_key(Device::is_software);
    Ok(devices)
}

/// Each device's renderer, or why it has none. No context stays current.
pub fn list_gpus() -> Result<Vec<String>> {
    let describe =
        |device| Context::on(device).map_or_else(|error| format!("unusable ({error})"), |context| context.renderer);
    Ok(devices()?.iter().map(describe).collect())
}

impl Context {
    pub fn open(gpu: &Gpu) -> Result<Self> {
        let devices = devices()?;
        let (mut why_not, mut has_any) = (Failure::NoDriver("EGL lists no device".to_owned()), false);
        for (number, device) in devices.iter().enumerate() {
            let is_candidate = match gpu {
                Gpu::Software => device.is_software(),
                Gpu::Number(wanted) => *wanted == number,
                _ => true,
            };
            match is_candidate.then(|| Self::on(device)) {
                Some(Ok(context)) => match gpu {
                    Gpu::Hardware if context.is_software() => has_any = true,
                    Gpu::Named(name) if !context.renderer.to_lowercase().contains(name) => has_any = true,
                    _ => return Ok(context),
                },
                Some(Err(error)) => why_not = error,
                None => {}
            }
        }
        if !has_any && !matches!(gpu, Gpu::Number(number) if *number >= devices.len() && !devices.is_empty()) {
            return Err(why_not);
        }
        Err(Failure::NoSuchGpu { wanted: gpu.to_string(), found: list_gpus()? })
    }

    fn on(device: &Device) -> Result<Self> {
        let (gl, unwrapped, current) = device.open()?;
        // SAFETY: it takes no pointer.
        let renderer = unsafe { gl.get_parameter_string(glow::RENDERER) };
        Ok(Self { gl, _current: current, renderer, unwrapped, vertex_shaders: RefCell::default() })
    }

    pub fn is_software(&self) -> bool {
        ["llvmpipe", "softpipe"].iter().any(|name| self.renderer.contains(name))
    }

    /// Storage buffers and compute shaders came with OpenGL ES 3.1.
    pub fn has_compute(&self) -> bool {
        (self.version().major, self.version().minor) >= (3, 1)
    }

    pub fn has(&self, extension: &str) -> bool {
        self.supported_extensions().contains(extension)
    }

    /// Fails with the first error that GL has noted, and forgets the others.
    pub fn check(&self, doing: &str) -> Result<()> {
        // SAFETY: it takes no pointer.
        let errors =
            std::iter::repeat_with(|| unsafe { self.get_error() }).take_while(|&error| error != glow::NO_ERROR);
        // A lost context may repeat itself for ever.
        let errors: Vec<_> = errors.take(16).collect();
        errors.first().map_or(Ok(()), |&error| Err(gl_error(error, doing)))
    }
}

/// The name of an error or a framebuffer status.
pub fn enum_name(value: u32) -> String {
    let name = match value {
        glow::INVALID_ENUM => "INVALID_ENUM",
        glow::INVALID_VALUE => "INVALID_VALUE",
        glow::INVALID_OPERATION => "INVALID_OPERATION",
        glow::INVALID_FRAMEBUFFER_OPERATION => "INVALID_FRAMEBUFFER_OPERATION",
        glow::OUT_OF_MEMORY => "OUT_OF_MEMORY",
        glow::CONTEXT_LOST => "CONTEXT_LOST (a lost context)",
        glow::FRAMEBUFFER_INCOMPLETE_ATTACHMENT => "FRAMEBUFFER_INCOMPLETE_ATTACHMENT",
        glow::FRAMEBUFFER_INCOMPLETE_MISSING_ATTACHMENT => "FRAMEBUFFER_INCOMPLETE_MISSING_ATTACHMENT",
        glow::FRAMEBUFFER_INCOMPLETE_DIMENSIONS => "FRAMEBUFFER_INCOMPLETE_DIMENSIONS",
        glow::FRAMEBUFFER_UNSUPPORTED => "FRAMEBUFFER_UNSUPPORTED",
        _ => return format!("error 0x{value:04x}"),
    };
    name.to_owned()
}

pub fn gl_error(error: u32, doing: &str) -> Failure {
    Failure::Gl { name: enum_name(error), doing: doing.to_owned() }
}

/// What glow says when it cannot make an object.
pub fn not_created(why: String) -> Failure {
    Failure::Gl { name: why, doing: "creating an object".to_owned() }
}
