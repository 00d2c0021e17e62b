//! What the tests of shaders share.

use png::{BitDepth, ColorType};
use serde_json::{Value, json};

use crate::support::Folder;

pub const DEVICES: [&str; 2] = ["reference", "llvmpipe"];
pub const HEAD: &str = "#version 300 es\nprecision highp float;\nprecision highp int;\nout vec4 color;\n";

/// A fragment shader of GLSL ES 3.00, whose output is `color`.
pub fn fragment(declarations: &str, statements: &str) -> String {
    format!("{HEAD}{declarations}\nvoid main() {{ {statements} }}\n")
}

/// A program that draws one pixel of floats, and whatever `more` adds or replaces.
pub fn shader(declarations: &str, statements: &str, more: Value) -> Value {
    let mut program =
        json!({"fragmentCode": fragment(declarations, statements), "size": [1, 1], "outputFormat": "rgba32f"});
    program.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    program
}

/// The values of a picture, top row first. `pixel` is given the centre of each, as in `gl_FragCoord`.
pub fn picture([width, height]: [usize; 2], pixel: impl Fn(f64, f64) -> [f64; 4]) -> Vec<f64> {
    let centres = (0..height).rev().flat_map(|y| (0..width).map(move |x| (x as f64 + 0.5, y as f64 + 0.5)));
    centres.flat_map(|(x, y)| pixel(x, y)).collect()
}

impl Folder {
    /// On each device, `glc run` gives these values and no diagnostic.
    #[track_caller]
    pub fn assert_draws(&self, arguments: &str, wanted: &[f64], tolerance: f64) {
        for gpu in DEVICES {
            let ran = self.glc(&format!("run {arguments} --gpu {gpu} --format json")).expect(0);
            let got = ran.data();
            let is_close = got.len() == wanted.len() && got.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= tolerance);
            assert!(is_close, "{arguments} on {gpu}\n   got {got:?}\nwanted {wanted:?}");
            assert_eq!(ran.stderr, "", "{arguments} on {gpu}");
        }
    }

    /// The first error of a command that ends with this status.
    #[track_caller]
    pub fn error(&self, arguments: &str, status: i32) -> Value {
        let found = self.glc(&format!("{arguments} --format json")).expect(status).objects("severity");
        found.into_iter().find(|found| found["severity"] == "error").expect("an error")
    }
}

/// A diagnostic as `CODE at FILE:LINE`.
pub fn place(found: &Value) -> String {
    format!("{} at {}:{}", found["code"].as_str().unwrap(), found["file"].as_str().unwrap(), found["line"])
}

pub fn encode_png([width, height]: [u32; 2], rgba: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(rgba).unwrap();
    bytes
}

/// The width and height, and the RGBA bytes of each frame.
pub fn decode_png(bytes: &[u8]) -> ([u32; 2], Vec<Vec<u8>>) {
    let mut reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    assert_eq!(reader.output_color_type(), (ColorType::Rgba, BitDepth::Eight));
    let (size, frames) = (reader.info().size(), reader.info().animation_control.map_or(1, |it| it.num_frames));
    let frame = |_| {
        let mut rgba = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut rgba).unwrap();
        rgba
    };
    (size.into(), (0..frames).map(frame).collect())
}
