//! Kernels that glc writes itself.

use crate::diagnostic::wording::join;
use crate::glsl::{Assembly, FIELDS, coords_type};
use crate::layout::{Layout, widened};
use crate::program::{Kernel, UserCode, Variable};
use crate::source::{Source, Spanned};
use crate::target::Profile;
use crate::tensor::{Dtype, Shape};

const BYTE_ENCODER: &str = "uniform int lane;

void main() {
  vec4 texel = glc_sample(source, resultUV);
  setOutput(glc_encodeFloat(lane == 0 ? texel.x : lane == 1 ? texel.y : lane == 2 ? texel.z : texel.w));
}
";

pub fn byte_encoder() -> Assembly {
    // It samples where it writes, so its text is the same for every shape.
    let any = Layout::new(Shape::default(), true, &Profile::default());
    assemble(BYTE_ENCODER, &any, &any)
}

pub fn conversion(source: &Layout, target: &Layout) -> Assembly {
    assemble(&conversion_code(source, target), source, target)
}

/// Its one variable is named `source`.
fn assemble(code: &str, source: &Layout, target: &Layout) -> Assembly {
    let code = Source::file("<glc>", code);
    let name = Spanned { value: "source".to_owned(), span: code.span(0..0) };
    let kernel = Kernel {
        optimization: None,
        variables: vec![Variable { name, shape: source.shape.clone(), is_shape_assumed: false, sampler: None }],
        output_shape: Spanned { value: target.shape.clone(), span: code.span(0..0) },
        output_dtype: Dtype::Float32,
        custom_uniforms: Vec::new(),
        defines: Vec::new(),
        packed_inputs: source.packed,
        packed_output: target.packed,
        shape_uniforms: false,
        code: UserCode { source: code, included: None },
        drawing: None,
    };
    Assembly { kernel, inputs: vec![source.clone()], output: target.clone() }
}

fn conversion_code(source: &Layout, target: &Layout) -> String {
    let element = if source.pixels.is_some() { channel_of_pixel(source) } else { element_of_tensor(source) };
    let main = if target.pixels.is_some() { write_pixel(source, target) } else { write_tensor(target) };
    format!("float element(int index) {{\n  {element}\n}}\n\nvoid main() {{\n  {main}\n}}\n")
}

fn coords(shape: &Shape) -> Vec<String> {
    match shape.rank() {
        1 => vec!["c".to_owned()],
        rank => FIELDS[..rank].iter().map(|field| format!("c.{field}")).collect(),
    }
}

fn element_of_tensor(source: &Layout) -> String {
    let read = coords(&source.shape);
    let block = format!("getSource({})", read.join(", "));
    let element = match read.as_slice() {
        _ if !source.packed => block,
        [] => format!("{block}.x"),
        [column] => format!("getChannel({block}, {column})"),
        [.., row, column] => format!("getChannel({block}, vec2(imod({row}, 2), imod({column}, 2)))"),
    };
    format!("{} c = glc_sourceCoords(index);\n  return {element};", coords_type(source.shape.rank()))
}

/// A picture's row in its texture, or the other way round.
fn turned(picture: &Layout, row: &str) -> String {
    if picture.is_flipped() { format!("({} - {row})", picture.height() - 1) } else { row.to_owned() }
}

fn channel_of_pixel(source: &Layout) -> String {
    let (width, height) = (source.width(), source.height());
    let row = turned(source, &format!("index / {}", 4 * width));
    format!(
        "vec4 pixel = glc_fetch(source, imod(index / 4, {width}), {row}, vec2({width}, {height}));\n  \
         int lane = imod(index, 4);\n  return lane == 0 ? pixel.x : lane == 1 ? pixel.y : lane == 2 ? pixel.z : pixel.w;"
    )
}

fn write_pixel(source: &Layout, target: &Layout) -> String {
    let channels = source.shape.elements() / target.texels();
    let reads = Vec::from_iter((0..channels).map(|channel| format!("element(index + {channel})")));
    format!(
        "ivec2 texel = glc_outputTexel();\n  int index = ({} * {} + texel.x) * {channels};\n  setOutput(vec4({}));",
        turned(target, "texel.y"),
        target.width(),
        widened(&Vec::from_iter(reads.iter().map(String::as_str)), "1.0").join(", ")
    )
}

fn write_tensor(target: &Layout) -> String {
    let written = coords(&target.shape);
    let has_next = |from_end: usize| {
        let axis = target.shape.rank().checked_sub(from_end + 1)?;
        Some(format!("{} + 1 < {}", written[axis], target.shape[axis]))
    };
    let columns = target.shape.last().copied().unwrap_or(1);
    let lane = |tests: &[Option<String>], offset: usize| match tests.iter().cloned().collect::<Option<Vec<_>>>() {
        Some(tests) => format!("{} ? element(index + {offset}) : 0.0", join(tests, " && ")),
        None => "0.0".to_owned(),
    };
    let value = if target.packed {
        let others =
            [lane(&[has_next(0)], 1), lane(&[has_next(1)], columns), lane(&[has_next(1), has_next(0)], columns + 1)];
        format!("vec4(\n    element(index),\n    {})", others.join(",\n    "))
    } else {
        "element(index)".to_owned()
    };
    format!(
        "{} c = getOutputCoords();\n  int index = glc_outIndex(c);\n  setOutput({value});",
        coords_type(target.shape.rank())
    )
}
