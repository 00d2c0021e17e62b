//! What glc and JavaScript say to each other: a mark, a line of JSON, and the bytes of the typed arrays that it lists.
//! The other end is `js/src/parcel.js`.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::diagnostic::{Code, Diagnostic};
use crate::limits::{MAX_ELEMENTS, MAX_MESSAGE_BYTES};
use crate::tensor::{Dtype, Tensor};

/// Other lines are passed over, so a module may print what it likes.
const MARK: &str = "\x1eglc";

/// A typed array from JavaScript.
pub enum Numbers {
    Single(Vec<f32>),
    Double(Vec<f64>),
}

pub struct Parcel<T> {
    pub message: T,
    pub arrays: Vec<Numbers>,
}

#[derive(Deserialize)]
struct Header<T> {
    message: T,
    arrays: Vec<Listed>,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Listed {
    Float32Array { length: usize },
    Float64Array { length: usize },
}

pub struct Channel {
    input: BufReader<Box<dyn Read + Send>>,
    output: BufWriter<Box<dyn Write + Send>>,
}

impl Channel {
    pub fn new(input: impl Read + Send + 'static, output: impl Write + Send + 'static) -> Self {
        Self { input: BufReader::new(Box::new(input)), output: BufWriter::new(Box::new(output)) }
    }

    pub fn send(&mut self, message: &Value, arrays: &[&Tensor]) -> io::Result<()> {
        let listed =
            arrays.iter().map(|array| json!({"type": class_of(array.dtype()), "length": array.dims().elements()}));
        writeln!(self.output, "\n{MARK}{{\"message\":{message},\"arrays\":{}}}", Value::from_iter(listed))?;
        arrays.iter().try_for_each(|array| self.output.write_all(array.bytes()))?;
        self.output.flush()
    }

    /// Fails with `UnexpectedEof` once the other end has gone. After a [`refusal`], the next parcel can be received.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Parcel<T>> {
        let line = self.marked_line()?;
        let Header { message, arrays } = serde_json::from_slice(&line[MARK.len()..])?;
        let arrays = arrays.into_iter().map(|listed| match listed {
            Listed::Float32Array { length } => self.numbers(length).map(Numbers::Single),
            Listed::Float64Array { length } => self.numbers(length).map(Numbers::Double),
        });
        Ok(Parcel { message, arrays: arrays.collect::<io::Result<_>>()? })
    }

    fn marked_line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        while !line.starts_with(MARK.as_bytes()) {
            line.clear();
            if (&mut self.input).take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        if line.len() as u64 == MAX_MESSAGE_BYTES {
            let why = format!("JavaScript gave more than the limit of {} MiB as text", MAX_MESSAGE_BYTES >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
        }
        Ok(line)
    }

    fn numbers<T: bytemuck::Pod>(&mut self, length: usize) -> io::Result<Vec<T>> {
        if length > MAX_ELEMENTS {
            let why = format!("an array has {length} values, and the limit is {MAX_ELEMENTS}");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
        }
        let mut numbers = bytemuck::zeroed_vec(length);
        self.input.read_exact(bytemuck::cast_slice_mut(&mut numbers)).map(|()| numbers)
    }
}

/// What to tell the user, if a parcel was not received because it is past a limit.
pub fn refusal(error: &io::Error) -> Option<Diagnostic> {
    (error.kind() == io::ErrorKind::FileTooLarge).then(|| {
        Diagnostic::error(Code::LimitExceeded, error.to_string())
            .with_help("give large tensors as flat arrays, which travel as bytes")
    })
}

fn class_of(dtype: Dtype) -> &'static str {
    match dtype {
        Dtype::Float32 => "Float32Array",
        Dtype::Int32 => "Int32Array",
        Dtype::Bool => "Uint8Array",
        Dtype::Uint32 => "Uint32Array",
    }
}
