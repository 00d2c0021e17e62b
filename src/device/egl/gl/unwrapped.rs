//! The calls that `glow` lacks, and `glUnmapBuffer`, whose answer it drops.

use std::ffi::{CStr, c_void};
use std::mem::transmute;

use glow::HasContext;

use super::large_pages::LargePages;

type GetGraphicsResetStatus = unsafe extern "system" fn() -> u32;
type UnmapBuffer = unsafe extern "system" fn(target: u32) -> u8;

pub struct Unwrapped {
    reset_status: Option<GetGraphicsResetStatus>,
    unmap_buffer: Option<UnmapBuffer>,
    pub large_pages: Option<LargePages>,
}

impl Unwrapped {
    /// # Safety
    /// `address` must give null or the function of that name, for a context that stays current.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub unsafe fn load(gl: &glow::Context, address: impl Fn(&CStr) -> *const c_void) -> Self {
        // EGL may give an address for a function that the context does not have.
        let names = [
            ("GL_KHR_robustness", c"glGetGraphicsResetStatusKHR"),
            ("GL_EXT_robustness", c"glGetGraphicsResetStatusEXT"),
        ];
        let name = names.into_iter().find(|(extension, _)| gl.supported_extensions().contains(*extension));
        // SAFETY: these are the signatures in Khronos's headers, and null is `None`.
        unsafe {
            Self {
                reset_status: name
                    .and_then(|(_, name)| transmute::<*const c_void, Option<GetGraphicsResetStatus>>(address(name))),
                unmap_buffer: transmute::<*const c_void, Option<UnmapBuffer>>(address(c"glUnmapBuffer")),
                large_pages: LargePages::load(gl, address),
            }
        }
    }

    /// Some drivers raise no error after a reset of the GPU until they are asked this.
    pub fn was_reset(&self) -> bool {
        // SAFETY: it takes no pointer.
        self.reset_status.is_some_and(|status| unsafe { status() } != glow::NO_ERROR)
    }

    /// Whether the buffer's content stayed whole while it was mapped.
    ///
    /// # Safety
    /// Nothing may refer to the mapping afterwards.
    pub unsafe fn unmap_buffer(&self, target: u32) -> bool {
        // SAFETY: it takes no pointer, and the caller has let go of the mapping.
        self.unmap_buffer.is_some_and(|unmap| unsafe { unmap(target) } != 0)
    }
}
