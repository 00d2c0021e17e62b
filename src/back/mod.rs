//! Writes a typed tree in another language. Each writer takes normalized code.

pub mod essl;
pub mod webgpu;
