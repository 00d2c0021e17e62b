//! The `main` of a compute shader, around a `glc_invoke` that computes one texel.

use super::dialect::{Dialect, Dispatch};
use super::helper::Helper;
use super::index::Address;
use super::int::Int::{self, Fixed};
use crate::diagnostic::wording::join;

/// It gives one texel. Its arguments are the first column of the invocation, the offset from there, and the row.
pub const TEXEL_FUNCTION: &str = "glc_compute";

pub fn helpers(output: &Address<'_>, dialect: Dialect, dispatch: Dispatch, sets_uv: bool) -> Vec<Helper> {
    let stored = if output.layout.packed || dispatch.is_vectorized { "vec4" } else { "float" };
    let buffer = format!("layout(std430, binding = 0) restrict buffer glc_outBlock {{ {stored} glc_outData[]; }};");
    vec![
        Helper::declaration("glc_outData", buffer),
        Helper::declaration("glc_invoke", "void glc_invoke();"),
        compute(output, dialect, dispatch, sets_uv),
        main(output, dispatch, stored),
    ]
}

fn compute(output: &Address<'_>, dialect: Dialect, dispatch: Dispatch, sets_uv: bool) -> Helper {
    let (ty, lanes) = if output.layout.packed { ("vec4", "") } else { ("float", ".r") };
    let variable = dialect.output();
    let mut lines = vec!["glc_current = ivec2(glc_column + glc_offset, glc_row);".to_owned()];
    lines.extend(dispatch.is_vectorized.then(|| "glc_lane = glc_offset;".to_owned()));
    lines.extend(sets_uv.then(|| format!("resultUV = (vec2(glc_current) + 0.5) / {};", output.texture_size())));
    lines.extend([format!("{variable} = vec4(0);"), "glc_invoke();".to_owned(), format!("return {variable}{lanes};")]);
    Helper::function(format!(
        "{ty} {TEXEL_FUNCTION}(int glc_column, int glc_offset, int glc_row) {{\n  {}\n}}",
        lines.join("\n  ")
    ))
}

fn main(output: &Address<'_>, dispatch: Dispatch, stored: &str) -> Helper {
    let row = Int::atom("glc_row");
    let first = |axis: &str, each: usize| Int::atom(format!("int(gl_GlobalInvocationID.{axis})")) * Fixed(each);
    let row_length = output.width.clone() / Fixed(dispatch.columns_each());
    let mut lines = vec![
        format!("int glc_column = {};", first("x", dispatch.columns_each())),
        format!("int glc_row = {};", first("y", dispatch.rows_each)),
        format!("int glc_index = {};", row.clone() * row_length.clone() + first("x", 1)),
        format!(
            "if (glc_column >= {} || glc_index >= {}) return;",
            output.width,
            Int::product(&output.grid) / Fixed(dispatch.columns_each())
        ),
    ];
    // All rows are computed before any is stored, so that their loads can overlap.
    for step in 0..dispatch.rows_each {
        let texel = |offset: usize| format!("{TEXEL_FUNCTION}(glc_column, {offset}, {})", row.clone() + Fixed(step));
        let value = if dispatch.is_vectorized { format!("vec4({})", join((0..4).map(texel), ", ")) } else { texel(0) };
        lines.push(format!("{stored} glc_v{step} = {value};"));
    }
    let index = |step: usize| Int::atom("glc_index") + Fixed(step) * row_length.clone();
    lines.extend((0..dispatch.rows_each).map(|step| format!("glc_outData[{}] = glc_v{step};", index(step))));
    Helper::function(format!("void main() {{\n  {}\n}}", lines.join("\n  ")))
}
