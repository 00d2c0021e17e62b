//! EGL's devices, and a context on one that needs no window.

use glutin::api::egl;
use glutin::config::{Api, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{ContextApi, ContextAttributesBuilder, Robustness, Version};
use glutin::display::GlDisplay;

use super::unwrapped::Unwrapped;
use super::{Failure, Result};

/// It is not `Send`, which keeps a context on the thread where it is current.
pub type Current = egl::context::PossiblyCurrentContext;

pub struct Device(egl::device::Device);

impl Device {
    pub fn all() -> Result<Vec<Self>> {
        let devices = egl::device::Device::query_devices().map_err(|error| match error.error_kind() {
            glutin::error::ErrorKind::NotFound => Failure::NoDriver("libEGL was not found".into()),
            _ => Failure::NoDriver("EGL lists no device".into()),
        });
        Ok(devices?.map(Self).collect())
    }

    pub fn is_software(&self) -> bool {
        self.0.extensions().contains("EGL_MESA_device_software")
    }

    pub fn open(&self) -> Result<(glow::Context, Unwrapped, Current)> {
        let template = ConfigTemplateBuilder::new().with_api(Api::GLES3).with_surface_type(ConfigSurfaceTypes::empty());
        let template = template.with_alpha_size(0).with_depth_size(0).with_stencil_size(0).build();
        let attributes = |robustness| {
            let es3 = ContextAttributesBuilder::new().with_context_api(ContextApi::Gles(Some(Version::new(3, 0))));
            es3.with_robustness(robustness).build(None)
        };
        // Only a robust context reports that the GPU was reset, which would otherwise be a silent wrong result.
        let robustness = if self.is_software() { Robustness::NotRobust } else { Robustness::RobustLoseContextOnReset };
        let no_driver = |error: glutin::error::Error| Failure::NoDriver(error.to_string());
        // SAFETY: glutin asks that native handles be valid, and none is passed. The loader's
        // functions belong to the context, which is current by the time that they are loaded.
        unsafe {
            let display = egl::display::Display::with_device(&self.0, None).map_err(no_driver)?;
            let config = display
                .find_configs(template)
                .ok()
                .and_then(|mut configs| configs.next())
                .ok_or(Failure::NoOpenGlEs)?;
            let current = (display.create_context(&config, &attributes(robustness)))
                .or_else(|_| display.create_context(&config, &attributes(Robustness::NotRobust)))
                .map_err(|_| Failure::NoOpenGlEs)?
                .make_current_surfaceless()
                .map_err(no_driver)?;
            let gl = glow::Context::from_loader_function_cstr(|name| display.get_proc_address(name));
            let unwrapped = Unwrapped::load(&gl, |name| display.get_proc_address(name));
            Ok((gl, unwrapped, current))
        }
    }
}
