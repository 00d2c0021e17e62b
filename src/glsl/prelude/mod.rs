//! The helpers that are the same for every shape. Their GLSL is in the files beside this one.

use std::sync::{LazyLock, OnceLock};

use super::dialect::Dialect;
use super::helper::{Helper, SHIMS};
use super::index::FIELDS;
use crate::tree::Type;

const PRIVATE: [&str; 2] = ["glc_clamp", "glc_rescale"];

/// What kernels with packed inputs get besides.
pub static PACKED: LazyLock<Vec<Helper>> = LazyLock::new(|| functions(include_str!("packed.glsl")));

pub struct Prelude {
    pub declarations: Vec<Helper>,
    /// They may ask for the output's texel, so they stand after its helper.
    pub functions: Vec<Helper>,
    /// These stand before the samplers, since an input may be named `texture`.
    pub sampling: Vec<Helper>,
}

impl Prelude {
    pub fn of(dialect: Dialect) -> &'static Self {
        static PRELUDES: [OnceLock<Prelude>; 3] = [const { OnceLock::new() }; 3];
        let (kind, varying) = match dialect {
            Dialect::Compute(..) => (0, ""),
            _ if dialect.is_essl_100() => (1, "varying "),
            _ => (2, "in "),
        };
        PRELUDES[kind].get_or_init(|| Self {
            declarations: declarations(varying),
            functions: [shims(dialect), functions(include_str!("common.glsl"))].concat(),
            sampling: if dialect.is_compute() { Vec::new() } else { sampling(dialect.texture_function()) },
        })
    }
}

/// The functions of a file, which blank lines separate.
fn functions(file: &str) -> Vec<Helper> {
    let publish = |helper: Helper| if PRIVATE.contains(&helper.name.as_str()) { helper } else { helper.offered() };
    file.trim().split("\n\n").map(Helper::function).map(publish).collect()
}

fn declarations(varying: &str) -> Vec<Helper> {
    let coords = |rank: usize| {
        let fields = FIELDS[..rank].join(", ");
        Helper::declaration(format!("ivec{rank}"), format!("struct ivec{rank} {{ int {fields}; }};"))
    };
    let offered = [
        Helper::declaration("resultUV", format!("{varying}vec2 resultUV;")),
        Helper::declaration("halfCR", "const vec2 halfCR = vec2(0.5);"),
        // As constants, they would be folded away on the assumption that floats are finite.
        Helper::uniform("NAN", Type::FLOAT, vec![f64::NAN]),
        Helper::uniform("INFINITY", Type::FLOAT, vec![f64::INFINITY]),
    ];
    offered.into_iter().map(Helper::offered).chain([coords(5), coords(6)]).collect()
}

fn shims(dialect: Dialect) -> Vec<Helper> {
    // As in TensorFlow.js, what is a macro leaves its name free for a variable.
    let (file, macros) = match dialect.is_essl_100() {
        true => (include_str!("essl100.glsl"), &["isnan"][..]),
        false => (include_str!("essl300.glsl"), &SHIMS[..]),
    };
    let define = |&shim: &&str| Helper::declaration(shim, format!("#define {shim}(glc_v) glc_{shim}(glc_v)"));
    functions(file).into_iter().chain(macros.iter().map(define)).collect()
}

fn sampling(texture: &str) -> Vec<Helper> {
    let function =
        |signature: &str, result: String| Helper::function(format!("{signature} {{\n  return {result};\n}}"));
    vec![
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
