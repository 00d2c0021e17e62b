//! The helpers that are the same for every shape. Their GLSL is in the files beside this one.

use std::sync::LazyLock;

use super::dialect::Dialect;
use super::helper::Helper;
use super::index::FIELDS;
use crate::syntax::Type;

/// The built-ins of GLSL ES 3.00 that kernels get another version of, through a macro.
pub const SHIMS: [&str; 3] = ["isnan", "isinf", "round"];
const PRIVATE: [&str; 2] = ["glc_clamp", "glc_rescale"];

static COMMON: LazyLock<Vec<Helper>> = LazyLock::new(|| functions(include_str!("common.glsl")));
static PACKED: LazyLock<Vec<Helper>> = LazyLock::new(|| functions(include_str!("packed.glsl")));
static ESSL_100: LazyLock<Vec<Helper>> = LazyLock::new(|| functions(include_str!("essl100.glsl")));
static ESSL_300: LazyLock<Vec<Helper>> = LazyLock::new(|| functions(include_str!("essl300.glsl")));

/// The functions of a file, which blank lines separate.
fn functions(file: &str) -> Vec<Helper> {
    let publish = |helper: Helper| match SHIMS.iter().find(|shim| helper.name.strip_prefix("glc_") == Some(shim)) {
        Some(shim) => helper.offered_as(shim),
        None if PRIVATE.contains(&helper.name.as_str()) => helper,
        None => helper.offered(),
    };
    file.trim().split("\n\n").map(Helper::function).map(publish).collect()
}

pub fn declarations(dialect: Dialect) -> Vec<Helper> {
    let qualifier = match dialect {
        Dialect::Compute(..) => "",
        _ if dialect.is_essl_100() => "varying ",
        _ => "in ",
    };
    let coords = |rank: usize| {
        let fields = FIELDS[..rank].join(", ");
        Helper::declaration(format!("ivec{rank}"), format!("struct ivec{rank} {{ int {fields}; }};"))
    };
    let offered = [
        Helper::declaration("resultUV", format!("{qualifier}vec2 resultUV;")),
        Helper::declaration("halfCR", "const vec2 halfCR = vec2(0.5);"),
        // As constants, they would be folded away on the assumption that floats are finite.
        Helper::uniform("NAN", Type::FLOAT, vec![f64::NAN]),
        Helper::uniform("INFINITY", Type::FLOAT, vec![f64::INFINITY]),
    ];
    offered.into_iter().map(Helper::offered).chain([coords(5), coords(6)]).collect()
}

pub fn library(dialect: Dialect, packed_inputs: bool) -> Vec<Helper> {
    let mut helpers = if dialect.is_essl_100() { ESSL_100.clone() } else { ESSL_300.clone() };
    if !dialect.is_essl_100() {
        helpers.extend(SHIMS.map(|shim| Helper::declaration(shim, format!("#define {shim}(glc_v) glc_{shim}(glc_v)"))));
    }
    helpers.extend(COMMON.iter().chain(PACKED.iter().filter(|_| packed_inputs)).cloned());
    if !dialect.is_compute() {
        helpers.extend(sampling(dialect.texture_function()));
    }
    helpers
}

/// These stand before the samplers, since an input may be named `texture`.
fn sampling(texture: &str) -> [Helper; 3] {
    let function =
        |signature: &str, result: String| Helper::function(format!("{signature} {{\n  return {result};\n}}"));
    [
        function(
            "float sampleTexture(sampler2D glc_sampler, vec2 glc_uv)",
            format!("{texture}(glc_sampler, glc_uv).r"),
        )
        .offered(),
        function("vec4 glc_sample(sampler2D glc_sampler, vec2 glc_uv)", format!("{texture}(glc_sampler, glc_uv)")),
        function(
            "vec4 glc_fetch(sampler2D glc_sampler, int glc_column, int glc_row, vec2 glc_size)",
            format!("{texture}(glc_sampler, (vec2(glc_column, glc_row) + 0.5) / glc_size)"),
        ),
    ]
}
