//! What glc and a worker say to each other over their socket.
//!
//! Most requests get no answer, so that a whole run can be sent at once. After a failure the worker
//! passes over them, and reports it to the next request that does get one.

use std::io::{self, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::gl::{Extent, Failure, Launch, ProgramSource, StorageSpec};
use crate::device::capabilities::{Capabilities, Trials};
use crate::device::{Gpu, Id, Timings};

/// The argument that makes the `glc` binary a worker. A library of another release is refused by it.
pub const WORKER_ARGUMENT: &str = concat!("--worker-", env!("CARGO_PKG_VERSION"));

/// The first message.
#[derive(Serialize, Deserialize)]
pub enum Opening {
    /// Answered by [`Greeting`].
    Context(Gpu),
    /// Answered by a `Result<Vec<String>, Failure>`, after which the worker ends.
    ListGpus,
}

pub type Greeting = Result<(Capabilities, Trials), Failure>;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Allocate(Id, StorageSpec),
    Free(Id),
    Swap([Id; 2]),
    /// The floats follow, raw.
    Upload(Id, Extent),
    Build(Id, ProgramSource),
    /// Makes the driver compile all that the draw needs, but runs no invocation.
    Rehearse(Launch),
    Draw(Launch),
    StartTimer,
    /// Forgets all objects, and any failure.
    Reset,
    /// Answered by a [`Status`].
    Finish,
    /// Answered by a [`Status`] and, if that is good, by the raw floats and a second status.
    Download(Id, Extent),
}

pub type Status = Result<Timings, Failure>;

pub fn send(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    to.write_all(&(bytes.len() as u32).to_le_bytes())?;
    to.write_all(&bytes)
}

pub fn receive<T: DeserializeOwned>(from: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let mut bytes = Vec::new();
    from.take(u32::from_le_bytes(length).into()).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
