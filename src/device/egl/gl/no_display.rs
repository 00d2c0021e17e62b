//! Takes the place of `display.rs` on systems that have no EGL.

use super::unwrapped::Unwrapped;
use super::{Failure, Result};

pub enum Current {}

pub enum Device {}

impl Device {
    pub fn all() -> Result<Vec<Self>> {
        Err(Failure::NotLinux)
    }

    pub fn is_software(&self) -> bool {
        match *self {}
    }

    pub fn open(&self) -> Result<(glow::Context, Unwrapped, Current)> {
        match *self {}
    }
}
