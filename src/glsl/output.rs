//! Helpers for the output: which element an invocation computes, and how it is written.

use super::dialect::Dialect;
use super::helper::Helper;
use super::index::{Address, Body, coords_type, int_uniform, join_coords, split_coords};
use super::int::Int::{self, Fixed};
use crate::layout::Layout;

pub fn address(layout: &Layout, dialect: Dialect, shape_uniforms: bool) -> Address<'_> {
    if !shape_uniforms {
        return Address::fixed(layout, dialect);
    }
    let shape = &layout.shape;
    let mut address = Address::uniform(layout, dialect, "out", &Vec::from_iter(0..shape.rank()));
    if (2..=4).contains(&shape.rank()) {
        let strides = (1..shape.rank()).map(|axis| shape[axis..].iter().product());
        address.uniforms.push(int_uniform("outShapeStrides".to_owned(), strides).offered());
    }
    address
}

/// `glc_outputTexel`, the column and row that is being computed.
pub fn position(output: &Address<'_>, dialect: Dialect) -> [Helper; 3] {
    let texel = match dialect {
        Dialect::Compute(..) => "glc_current".to_owned(),
        // `gl_FragCoord` has only medium precision there.
        _ if dialect.is_essl_100() => format!("ivec2(resultUV * {})", output.texture_size()),
        _ => "ivec2(gl_FragCoord.xy)".to_owned(),
    };
    [
        Helper::declaration("glc_current", "ivec2 glc_current;"),
        // Compilers see that this is constant in each call, but not that `glc_current.x & 3` is.
        Helper::declaration("glc_lane", "int glc_lane;"),
        Body::default().into_function("ivec2 glc_outputTexel()", texel),
    ]
}

pub fn helpers(output: &Address<'_>, dialect: Dialect) -> [Helper; 2] {
    let (parameter, texel) = if output.layout.packed { ("vec4", "glc_v") } else { ("float", "vec4(glc_v, 0, 0, 0)") };
    let set_output = format!("void setOutput({parameter} glc_v) {{\n  {} = {texel};\n}}", dialect.output());
    [Helper::function(set_output).offered(), output_coords(output).offered()]
}

pub fn extras(output: &Address<'_>, dialect: Dialect) -> [Helper; 3] {
    let [coords, index] = output.conversions("out");
    [coords, index, clear_padding(output, dialect)]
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
