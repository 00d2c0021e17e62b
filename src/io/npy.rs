//! NumPy's `.npy` files.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use npyz::{DType, NpyFile, NpyHeader, Order, TypeChar, WriterBuilder};

use super::{cannot, damaged, refuse_large_compact, refuse_stream};
use crate::diagnostic::Result;
use crate::tensor::{Dtype, Shape, Tensor};

/// Far above any real header. It bounds the time that a hostile one takes to parse.
const MAX_HEADER_BYTES: u64 = 10_000;

/// Reads the file as `dtype`, or as the nearest type to its own.
pub fn read(path: &Path, dtype: Option<Dtype>) -> Result<Tensor> {
    let unreadable = |error| cannot("read", path, error);
    refuse_stream(path)?;
    let file = File::open(path).map_err(unreadable)?;
    let length = file.metadata().map_err(unreadable)?.len();
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let mut start = Vec::new();
    reader.by_ref().take(MAX_HEADER_BYTES).read_to_end(&mut start).map_err(unreadable)?;
    refuse_overflowing_shape(&start)?;
    spell_out_native_order(&mut start);
    let mut start = io::Cursor::new(start);
    let header = NpyHeader::from_reader(&mut start).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => damaged(path, "its `.npy` header is cut short"),
        _ => damaged(
            path,
            format_args!("it has no valid `.npy` header ({})", error.to_string().lines().next().unwrap_or("")),
        ),
    })?;
    let shape = Shape::new(header.shape().iter().map(|&size| size as usize).collect())?;
    let DType::Plain(element) = header.dtype() else { return Err(damaged(path, "it holds records, not numbers")) };

    let promised = shape.elements().saturating_mul(element.num_bytes().unwrap_or(0)) as u64;
    let present = length.saturating_sub(reader.seek(SeekFrom::Start(start.position())).map_err(unreadable)?);
    if present != promised && !element.uses_pickled_array() {
        let why = format!("its header promises {promised} bytes for shape {shape}, but {present} follow");
        return Err(damaged(path, why));
    }
    if element.num_bytes().is_some_and(|bytes| bytes < size_of::<f32>()) {
        refuse_large_compact(path, &shape, "a file of 8 or 16 bits")?;
    }

    let natural = match element.type_char() {
        TypeChar::Bool => Dtype::Bool,
        TypeChar::Int | TypeChar::Uint => Dtype::Int32,
        _ => Dtype::Float32,
    };
    let data = Data { path, shape, dtype: dtype.unwrap_or(natural), file: NpyFile::with_header(header, reader) };
    match (element.type_char(), element.size_field()) {
        (TypeChar::Float, 2) => data.read::<half::f16>(f64::from),
        (TypeChar::Float, 4) => data.read::<f32>(f64::from),
        (TypeChar::Float, 8) => data.read::<f64>(f64::from),
        (TypeChar::Int, 1) => data.read::<i8>(f64::from),
        (TypeChar::Int, 2) => data.read::<i16>(f64::from),
        (TypeChar::Int, 4) => data.read::<i32>(f64::from),
        (TypeChar::Int, 8) => data.read::<i64>(|value| value as f64),
        (TypeChar::Uint, 1) => data.read::<u8>(f64::from),
        (TypeChar::Uint, 2) => data.read::<u16>(f64::from),
        (TypeChar::Uint, 4) => data.read::<u32>(f64::from),
        (TypeChar::Uint, 8) => data.read::<u64>(|value| value as f64),
        (TypeChar::Bool, _) => data.read_bools(),
        _ => Err(damaged(path, format_args!("its type `{element}` is not a float, an integer or a bool"))),
    }
}

/// `npyz` multiplies a header's sizes unchecked.
fn refuse_overflowing_shape(start: &[u8]) -> Result<()> {
    let header = String::from_utf8_lossy(start);
    let sizes = header.split_once("shape").and_then(|(_, after)| after.split(')').next()).unwrap_or_default();
    Shape::new(sizes.split(|c: char| !c.is_ascii_digit()).filter_map(|size| size.parse().ok()).collect()).map(drop)
}

/// `npyz` does not know `=`, as in `'=f4'`.
fn spell_out_native_order(start: &mut [u8]) {
    // The first 12 bytes hold the header's length, which may look like anything.
    for at in 12..start.len() {
        if matches!(start[at - 1..=at], [b'\'' | b'"', b'=']) {
            start[at] = if cfg!(target_endian = "big") { b'>' } else { b'<' };
        }
    }
}

struct Data<'a> {
    path: &'a Path,
    shape: Shape,
    dtype: Dtype,
    file: NpyFile<BufReader<File>>,
}

impl Data<'_> {
    fn read<T: npyz::Deserialize>(self, widen: fn(T) -> f64) -> Result<Tensor> {
        self.collect(|file| Ok(file.data::<T>().map_err(io::Error::other)?.map(move |value| value.map(widen))))
    }

    /// NumPy takes any byte but 0 as true, and a mask from a 1-bit picture holds 255. `npyz` refuses that.
    fn read_bools(self) -> Result<Tensor> {
        self.collect(|file| Ok(file.into_inner().bytes().map(|byte| Ok(f64::from(byte? != 0)))))
    }

    fn collect<I: Iterator<Item = io::Result<f64>>>(
        self,
        values_of: impl FnOnce(NpyFile<BufReader<File>>) -> io::Result<I>,
    ) -> Result<Tensor> {
        let Self { path, shape, dtype, file } = self;
        let is_column_major = file.order() == Order::Fortran;
        let mut fault = None;
        let values = values_of(file).map_err(|error| damaged(path, error))?.map(|value| match value {
            Ok(value) if dtype.admits(value) && (value.is_infinite() || !(value as f32).is_infinite()) => value,
            other => {
                fault.get_or_insert(other);
                0.0
            }
        });
        let tensor = Tensor::new(shape.clone(), dtype, values);
        match fault {
            Some(Err(error)) => Err(damaged(path, error)),
            Some(Ok(value)) => {
                Err(damaged(path, format_args!("it holds {value:?}, which is not a value of `{dtype}`")).map(|error| {
                    error.with_helps(
                        (dtype != Dtype::Float32).then(|| "set `\"dtype\": \"float32\"` to read it as floats".into()),
                    )
                }))
            }
            None if is_column_major => Ok(from_column_major(&tensor)),
            None => Ok(tensor),
        }
    }
}

fn from_column_major(stored: &Tensor) -> Tensor {
    let shape = stored.dims();
    let place = |mut index: usize| {
        shape.iter().rev().fold(0, |place, size| {
            let coord = index % size;
            index /= size;
            place * size + coord
        })
    };
    Tensor::new(shape.clone(), stored.dtype(), (0..shape.elements()).map(|index| stored.value(place(index))))
}

pub fn write(tensor: &Tensor, file: &mut dyn Write) -> io::Result<()> {
    fn write_as<T: npyz::AutoSerialize>(tensor: &Tensor, file: &mut dyn Write, narrow: fn(f64) -> T) -> io::Result<()> {
        let shape: Vec<_> = tensor.shape().iter().map(|&size| size as u64).collect();
        let file = io::BufWriter::with_capacity(1 << 16, file);
        let mut writer = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
        writer.extend(tensor.values().map(narrow))?;
        writer.finish()
    }
    match tensor.dtype() {
        Dtype::Float32 => write_as(tensor, file, |value| value as f32),
        Dtype::Int32 => write_as(tensor, file, |value| value as i32),
        Dtype::Bool => write_as(tensor, file, |value| value != 0.0),
        Dtype::Uint32 => write_as(tensor, file, |value| value as u32),
    }
}
