//! The WebSocket to one page. A message is the length of a JSON text, that text, and floats.

use std::io::ErrorKind;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tungstenite::{Error, Message, WebSocket};

use super::protocol::{Failure, Reply};
use crate::device::timed::Timed;

/// Of a reply, apart from the floats that were asked for.
const MOST_TEXT_BYTES: usize = 1 << 20;

/// Why a page gave no answer.
#[derive(Debug)]
pub enum Halt {
    Failed(Failure),
    TimedOut,
    Closed,
    /// What it said is not what glc's page would.
    Malformed(String),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        match error {
            Error::Io(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock) => Self::TimedOut,
            Error::Capacity(_) => Self::Malformed("it is larger than what was asked for".to_owned()),
            _ => Self::Closed,
        }
    }
}

/// The page does not connect again after either.
#[derive(Clone, Copy)]
pub enum Farewell {
    Finished = 1000,
    Replaced = 4000,
}

/// Commands that are sent together.
#[derive(Default)]
pub struct Batch {
    pub commands: Vec<Value>,
    pub floats: Vec<f32>,
}

pub struct Link(WebSocket<Timed<TcpStream>>);

impl Link {
    /// The handshake must be over.
    pub fn new(stream: TcpStream) -> Self {
        let _ = stream.set_nodelay(true);
        Self(WebSocket::from_raw_socket(Timed::new(stream), Role::Server, Some(WebSocketConfig::default())))
    }

    /// A page says nothing unasked but that it is leaving.
    pub fn is_open(&self) -> bool {
        let stream = &self.0.get_ref().stream;
        let waiting = stream.set_nonblocking(true).and_then(|()| stream.peek(&mut [0]));
        stream.set_nonblocking(false).is_ok() && waiting.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    pub fn send(&mut self, batch: Batch, ask: Option<Value>, deadline: Instant) -> Result<(), Halt> {
        let mut request = json!({"commands": batch.commands});
        ask.into_iter().for_each(|ask| request["ask"] = ask);
        let mut text = request.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(size_of::<f32>()), b' ');
        let message = [&(text.len() as u32).to_le_bytes(), &text[..], bytemuck::cast_slice(&batch.floats)].concat();
        self.0.get_mut().deadline = Some(deadline);
        Ok(self.0.send(Message::binary(message))?)
    }

    /// An answer that comes with exactly this many floats.
    pub fn receive<T: DeserializeOwned>(&mut self, floats: usize) -> Result<(T, Vec<f32>), Halt> {
        let most = Some(MOST_TEXT_BYTES + size_of::<f32>() * floats);
        self.0.set_config(|config| (config.max_message_size, config.max_frame_size) = (most, most));
        let bytes = loop {
            match self.0.read()? {
                Message::Ping(_) | Message::Pong(_) => {}
                Message::Close(_) => return Err(Halt::Closed),
                other => break other.into_data(),
            }
        };
        let parts = bytes
            .split_first_chunk()
            .and_then(|(length, rest)| rest.split_at_checked(u32::from_le_bytes(*length) as usize));
        let (text, payload) = parts.ok_or_else(|| Halt::Malformed("it is cut short".to_owned()))?;
        match serde_json::from_slice(text).map_err(|_| Halt::Malformed("it is no answer to the question".to_owned()))? {
            Reply::Failure(failure) => Err(Halt::Failed(failure)),
            Reply::Answer(answer) if payload.len() == size_of::<f32>() * floats => {
                Ok((answer, bytemuck::pod_collect_to_vec(payload)))
            }
            Reply::Answer(_) => Err(Halt::Malformed(format!("it has {} bytes for {floats} floats", payload.len()))),
        }
    }

    pub fn close(mut self, farewell: Farewell) {
        self.0.get_mut().deadline = Some(Instant::now() + Duration::from_millis(200));
        let _ = self.0.close(Some(CloseFrame { code: (farewell as u16).into(), reason: "".into() }));
        // Leaving before the page answers would reset the connection, and it might miss why.
        while self.0.read().is_ok() {}
    }
}
