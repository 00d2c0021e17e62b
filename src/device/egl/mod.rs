//! A GL ES driver as a device. It runs in a worker process, so that a hang or a crash fails only one run.

mod driver;
mod explain;
mod gl;
mod protocol;
mod server;
mod shader;
#[cfg_attr(not(target_os = "linux"), path = "no_socket.rs")]
mod socket;
mod worker;

pub use driver::{Driver, Readback};
pub use protocol::WORKER_ARGUMENT;
pub use server::serve;
pub use worker::Worker;
