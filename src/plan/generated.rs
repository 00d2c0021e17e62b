//! Kernels that glc writes itself.

use crate::diagnostic::wording::join;
use crate::glsl::{Assembly, FIELDS, coords_type};
use crate::layout::Layout;
use crate::program::{Kernel, Variable};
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
        variables: vec![Variable { name, shape: source.shape.clone(), is_shape_assumed: false }],
        output_shape: Spanned { value: target.shape.clone(), span: code.span(0..0) },
        output_dtype: Dtype::Float32,
        custom_uniforms: Vec::new(),
        defines: Vec::new(),
        packed_inputs: source.packed,
        packed_output: target.packed,
        shape_uniforms: false,
        code,
    };
    Assembly { kernel, inputs: vec![source.clone()], output: target.clone() }
}

fn conversion_code(source: &Layout, target: &Layout) -> String {
    let coords = |shape: &Shape| match shape.rank() {
        1 => vec!["c".to_owned()],
        rank => FIELDS[..rank].iter().map(|field| format!("c.{field}")).collect(),
    };
    let read = coords(&source.shape);
    let block = format!("getSource({})", read.join(", "));
    let element = match read.as_slice() {
        _ if !source.packed => block,
        [] => format!("{block}.x"),
        [column] => format!("getChannel({block}, {column})"),
        [.., row, column] => format!("getChannel({block}, vec2(imod({row}, 2), imod({column}, 2)))"),
    };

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
        "float element(int index) {{\n  {} c = glc_sourceCoords(index);\n  return {element};\n}}\n\n\
         void main() {{\n  {} c = getOutputCoords();\n  int index = glc_outIndex(c);\n  setOutput({value});\n}}\n",
        coords_type(source.shape.rank()),
        coords_type(target.shape.rank()),
    )
}
