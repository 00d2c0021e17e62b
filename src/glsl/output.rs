//! Helpers for the output: which element an invocation computes, and how it is written.

use super::dialect::{Dialect, Dispatch};
use super::helper::Helper;
use super::index::{Address, Body, coords_type, int_uniform, join_coords, split_coords};
use super::int::Int::{self, Fixed};
use crate::diagnostic::wording::join;
use crate::layout::Layout;

pub fn address(layout: &Layout, shape_uniforms: bool) -> Address<'_> {
    if !shape_uniforms {
        return Address::fixed(layout);
    }
    let shape = &layout.shape;
    let mut address = Address::uniform(layout, "out", &Vec::from_iter(0..shape.rank()));
    if (2..=4).contains(&shape.rank()) {
        let strides = (1..shape.rank()).map(|axis| shape[axis..].iter().product());
        address.uniforms.push(int_uniform("outShapeStrides".to_owned(), strides));
    }
    address
}

/// `glc_outputTexel`, the column and row that is being computed.
pub fn position(output: &Address<'_>, dialect: Dialect) -> [Helper; 2] {
    let texel = match dialect {
        Dialect::Compute(..) => "glc_current".to_owned(),
        // `gl_FragCoord` has only medium precision there.
        _ if dialect.is_essl_100() => format!("ivec2(resultUV * {})", output.texture_size()),
        _ => "ivec2(gl_FragCoord.xy)".to_owned(),
    };
    [
        Helper::declaration("glc_current", "ivec2 glc_current;"),
        Body::default().into_function("ivec2 glc_outputTexel()", texel),
    ]
}

pub fn helpers(output: &Address<'_>, dialect: Dialect) -> Vec<Helper> {
    let (parameter, texel) = if output.layout.packed { ("vec4", "glc_v") } else { ("float", "vec4(glc_v, 0, 0, 0)") };
    let set_output = format!("void setOutput({parameter} glc_v) {{\n  {} = {texel};\n}}", dialect.output());
    let mut helpers = vec![Helper::function(set_output).offered(), output_coords(output).offered()];
    helpers.extend(output.conversions("out"));
    helpers.push(clear_padding(output, dialect));
    helpers
}

fn output_coords(output: &Address<'_>) -> Helper {
    let mut body = Body::default();
    if output.grid.iter().any(|size| *size != Fixed(1)) {
        body.push("ivec2 glc_texel = glc_outputTexel();".to_owned());
    }
    let coords = output.coords_at(&mut body, [Int::atom("glc_texel.x"), Int::atom("glc_texel.y")]);
    body.into_function(&format!("{} getOutputCoords()", coords_type(coords.len())), join_coords(&coords))
}

/// Zeroes the lanes of a packed result that hold no element, as the next pass expects of an input.
fn clear_padding(output: &Address<'_>, dialect: Dialect) -> Helper {
    let rank = output.sizes.len();
    let mut lines = vec![format!("{} glc_coords = getOutputCoords();", coords_type(rank))];
    let mut axes = split_coords("glc_coords", rank).into_iter().zip(&output.sizes).rev();
    for lanes in ["yw", "zw"] {
        let clear = format!("{}.{lanes} = vec2(0);", dialect.output());
        match axes.next() {
            None | Some((_, Fixed(1))) => lines.push(clear),
            Some((_, Fixed(size))) if size % 2 == 0 => {}
            Some((coord, size)) => lines.push(format!("if ({coord} == {}) {clear}", size.clone() - Fixed(1))),
        }
    }
    Helper::function(format!("void glc_clearPadding() {{\n  {}\n}}", lines.join("\n  ")))
}

/// The `main` of a compute shader, around a `glc_invoke` that computes one texel.
pub fn compute_entry(output: &Address<'_>, dialect: Dialect, dispatch: Dispatch, sets_uv: bool) -> Vec<Helper> {
    let Address { width, height, .. } = output;
    let (ty, lanes) = if output.layout.packed { ("vec4", "") } else { ("float", ".r") };
    let uv = if sets_uv {
        format!("  resultUV = (vec2(glc_current) + 0.5) / {};\n", output.texture_size())
    } else {
        String::new()
    };
    let index = Int::atom("glc_row") * width.clone() + Int::atom("glc_column");
    let rows: Vec<_> = (0..dispatch.rows_each).map(|step| (step, Int::atom("glc_row") + Fixed(step))).collect();
    // All texels are computed before any is stored, so that their loads can overlap.
    let computed = rows.iter().map(|(step, row)| format!("  {ty} glc_v{step} = glc_compute(glc_column, {row});\n"));
    let stored = rows.iter().map(|(step, row)| format!("  glc_store(glc_column, {row}, glc_v{step});\n"));
    let first_row = Int::atom("int(gl_GlobalInvocationID.y)") * Fixed(dispatch.rows_each);
    let (variable, texels) = (dialect.output(), Int::product(&output.grid));
    vec![
        Helper::declaration(
            "glc_outData",
            format!("layout(std430, binding = 0) restrict buffer glc_outBuffer {{ {ty} glc_outData[]; }};"),
        ),
        Helper::declaration("glc_invoke", "void glc_invoke();"),
        Helper::function(format!(
            "{ty} glc_compute(int glc_column, int glc_row) {{\n  glc_current = ivec2(glc_column, min(glc_row, {}));\n\
             {uv}  {variable} = vec4(0);\n  glc_invoke();\n  return {variable}{lanes};\n}}",
            height.clone() - Fixed(1)
        )),
        Helper::function(format!(
            "void glc_store(int glc_column, int glc_row, {ty} glc_v) {{\n  int glc_index = {index};\n  \
             if (glc_index < {texels}) glc_outData[glc_index] = glc_v;\n}}"
        )),
        Helper::function(format!(
            "void main() {{\n  int glc_column = int(gl_GlobalInvocationID.x);\n  int glc_row = {first_row};\n  \
             if (glc_column >= {width} || glc_row >= {height}) return;\n{}}}",
            join(computed.chain(stored), "")
        )),
    ]
}
