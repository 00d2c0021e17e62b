//! PNG pictures as tensors of shape `[height, width, channels]`, and tensors as heat maps.

use std::io::Cursor;
use std::path::Path;

use png::{BitDepth, ColorType};

use super::{cannot, damaged, refuse_large_compact, refuse_stream, write_atomically};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::layout::widened;
use crate::tensor::{Dtype, Shape, Tensor};

/// The values that stand for no light and for full light.
pub type PixelRange = [f64; 2];

/// Deflate cannot do better, so a header that promises more pixels than this allows is lying.
const BEST_COMPRESSION: u64 = 1032;

/// As `tf.browser.toPixels` has it.
fn default_range(dtype: Dtype) -> PixelRange {
    if dtype == Dtype::Int32 { [0.0, 255.0] } else { [0.0, 1.0] }
}

/// A sound PNG file. It stays compressed until its values are needed, since they can be 30,000 times as large.
#[derive(Debug)]
pub struct Png {
    bytes: Vec<u8>,
    pub shape: Shape,
    pub dtype: Dtype,
    range: PixelRange,
    /// The sample that stands for full light.
    full: f64,
}

impl Png {
    pub fn read(path: &Path, dtype: Dtype, range: Option<PixelRange>) -> Result<Self> {
        refuse_stream(path)?;
        let bytes = std::fs::read(path).map_err(|error| cannot("read", path, error))?;
        let invalid = |error: png::DecodingError| match error {
            png::DecodingError::IoError(_) => damaged(path, "the PNG file is cut short"),
            other => damaged(path, format_args!("it is not a valid PNG file ({other})")),
        };
        let mut reader = decoder(&bytes).map_err(invalid)?;
        let (width, height) = reader.info().size();
        let shape = Shape::new(vec![height as usize, width as usize, reader.output_color_type().0.samples()])?;
        if reader.info().raw_bytes() as u64 / BEST_COMPRESSION > bytes.len() as u64 {
            return Err(damaged(
                path,
                format_args!("it is too short for the {width}x{height} pixels that its header promises"),
            ));
        }
        refuse_large_compact(path, &shape, "a picture")?;
        if reader.info().palette.as_ref().is_some_and(|palette| palette.len() % 3 != 0 || palette.len() > 3 * 256) {
            return Err(damaged(path, "its palette is not a list of up to 256 colours"));
        }
        if reader.info().frame_control.is_some_and(|frame| (frame.width, frame.height) != (width, height)) {
            return Err(damaged(path, "its first frame does not fill it"));
        }
        while reader.next_row().map_err(invalid)?.is_some() {}
        let full = if reader.output_color_type().1 == BitDepth::Sixteen { 65535.0 } else { 255.0 };
        // Grey samples of fewer than 8 bits have been stretched to a byte.
        let is_grey = reader.info().color_type == ColorType::Grayscale;
        let largest_sample = if is_grey { f64::from((1 << reader.info().bit_depth as u8) - 1) } else { full };
        let range = range.unwrap_or(if dtype == Dtype::Int32 { [0.0, largest_sample] } else { default_range(dtype) });
        drop(reader);
        Ok(Self { bytes, shape, dtype, range, full })
    }

    pub fn range(&self) -> PixelRange {
        self.range
    }

    /// The difference between the values of one sample and the next.
    pub fn step(&self) -> f64 {
        (self.range[1] - self.range[0]).abs() / self.full
    }

    pub fn values(&self) -> impl Iterator<Item = f64> + use<> {
        const SOUND: &str = "`read` has decoded the same bytes";
        let (mut reader, dtype) = (decoder(&self.bytes).expect(SOUND), self.dtype);
        let sample_bytes = if reader.output_color_type().1 == BitDepth::Sixteen { 2 } else { 1 };
        let mut bytes = vec![0; self.shape.elements() * sample_bytes];
        reader.next_frame(&mut bytes).expect(SOUND);

        let ([low, high], full) = (self.range, self.full);
        (0..self.shape.elements()).map(move |index| {
            let sample = &bytes[index * sample_bytes..][..sample_bytes];
            let level = sample.iter().fold(0.0, |level, &byte| 256.0 * level + f64::from(byte));
            let value = low + (high - low) * level / full;
            if dtype == Dtype::Float32 { f64::from(value as f32) } else { value.round() }
        })
    }
}

fn decoder(bytes: &[u8]) -> Result<png::Reader<Cursor<&[u8]>>, png::DecodingError> {
    // By default it passes over some damage, and gives other samples or fewer channels.
    let mut options = png::DecodeOptions::default();
    options.set_ignore_adler32(false);
    options.set_skip_ancillary_crc_failures(false);
    let mut decoder = png::Decoder::new_with_options(Cursor::new(bytes), options);
    decoder.set_transformations(png::Transformations::EXPAND);
    decoder.read_info()
}

/// Eight-bit pixels, row by row.
pub struct Picture {
    width: usize,
    height: usize,
    color: ColorType,
    bytes: Vec<u8>,
}

const NAN_COLOR: [u8; 3] = [255, 0, 255];
const INFINITY_COLOR: [u8; 3] = [255, 0, 0];
const NEGATIVE_INFINITY_COLOR: [u8; 3] = [0, 255, 255];
/// Steadily lighter, and far from the three marks above.
const RAMP: [[f64; 3]; 4] = [[16.0, 16.0, 64.0], [32.0, 96.0, 144.0], [64.0, 176.0, 112.0], [255.0, 240.0, 96.0]];

impl Picture {
    /// The height, width and channels of the picture that a tensor of this shape is.
    pub fn size_of(shape: &Shape) -> Result<[usize; 3]> {
        let mut sizes = &shape[..];
        while let [1, rest @ ..] = sizes
            && rest.len() >= 3
        {
            sizes = rest;
        }
        match *sizes {
            [height, width] if shape.elements() > 0 => Ok([height, width, 1]),
            [height, width, channels @ 1..=4] if shape.elements() > 0 => Ok([height, width, channels]),
            _ => Err(Diagnostic::error(Code::Usage, format!("a tensor of shape {shape} is not a picture"))
                .with_help("a picture is `[height, width]`, or `[height, width, channels]` with 1 to 4 channels")
                .with_help("`.npy` and `.json` files take any shape")
                .into()),
        }
    }

    /// Also gives the number of values that lay outside the range, which are clamped.
    pub fn of(tensor: &Tensor, range: Option<PixelRange>) -> Result<(Self, usize)> {
        let [height, width, channels] = Self::size_of(tensor.dims())?;
        let color = [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba][channels - 1];
        let [low, high] = range.unwrap_or(default_range(tensor.dtype()));
        let mut clamped = 0;
        let levels = tensor.values().map(|value| 255.0 * (value - low) / (high - low) + 0.5);
        let bytes = levels
            .inspect(|level| clamped += usize::from(!(0.0..256.0).contains(level)))
            .map(|level| level as u8)
            .collect();
        Ok((Self { width, height, color, bytes }, clamped))
    }

    /// They must have one size.
    pub fn side_by_side(pictures: &[Self]) -> Self {
        let Self { width, height, .. } = pictures[0];
        let row = |row| {
            pictures.iter().flat_map(move |Self { bytes, color, .. }| {
                let pixels = bytes.chunks(color.samples()).skip(row * width).take(width);
                pixels.flat_map(|pixel| widened(pixel, u8::MAX))
            })
        };
        Self {
            width: pictures.len() * width,
            height,
            color: ColorType::Rgba,
            bytes: (0..height).flat_map(row).collect(),
        }
    }

    pub fn heat_map(tensor: &Tensor, range: Option<PixelRange>) -> Result<Self> {
        let [height, width, 1] = Self::size_of(tensor.dims())? else {
            let message = format!("a heat map needs one value for each pixel, but the shape is {}", tensor.dims());
            return Err(Diagnostic::error(Code::Usage, message).into());
        };
        let [low, high] = range.or(tensor.finite_range().map(Into::into)).unwrap_or_default();
        let bytes = tensor.values().flat_map(|value| match value {
            f64::INFINITY => INFINITY_COLOR,
            f64::NEG_INFINITY => NEGATIVE_INFINITY_COLOR,
            _ if value.is_nan() => NAN_COLOR,
            _ => ramp(if high == low { 0.0 } else { (value - low) / (high - low) }),
        });
        Ok(Self { width, height, color: ColorType::Rgb, bytes: bytes.collect() })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        Self::save_frames(std::slice::from_ref(self), 1.0, path)
    }

    /// Several make an animation that repeats. They must have one size.
    pub fn save_frames(frames: &[Self], frames_per_second: f64, path: &Path) -> Result<()> {
        write_atomically(path, |file| {
            let mut encoder = png::Encoder::new(file, frames[0].width as u32, frames[0].height as u32);
            encoder.set_color(frames[0].color);
            if frames.len() > 1 {
                encoder.set_animated(frames.len() as u32, 0)?;
                let seconds = (f64::from(u16::MAX) / frames_per_second).floor().min(100.0);
                encoder.set_frame_delay(seconds as u16, (seconds * frames_per_second).round() as u16)?;
            }
            let mut writer = encoder.write_header()?;
            frames.iter().try_for_each(|frame| writer.write_image_data(&frame.bytes))?;
            Ok(writer.finish()?)
        })
    }
}

fn ramp(fraction: f64) -> [u8; 3] {
    let along = fraction.clamp(0.0, 1.0) * (RAMP.len() - 1) as f64;
    let stop = (along as usize).min(RAMP.len() - 2);
    let (from, to, mix) = (RAMP[stop], RAMP[stop + 1], along - stop as f64);
    std::array::from_fn(|channel| (from[channel] + (to[channel] - from[channel]) * mix).round() as u8)
}
