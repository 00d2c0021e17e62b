//! Samplers: filters, wraps, mipmaps, flips and formats, held to the equations of OpenGL ES.

use serde_json::{Value, json};

use crate::canvas::{encode_png, fragment, picture, shader};
use crate::support::{Folder, kernel};

/// Of the texture `t`, top row first.
const GREYS: [[f64; 4]; 2] = [[1.0, 2.0, 4.0, 8.0], [16.0, 48.0, 32.0, 96.0]];
/// Outside the texture too, and never on the border of two texels.
const PLACES: [[f64; 2]; 6] =
    [[0.125, 0.25], [0.3125, 0.375], [0.96875, 0.9375], [-0.0625, 0.625], [1.40625, -0.375], [-1.6875, 2.125]];

fn sampling(size: [usize; 2], statements: &str, texture: Value, choices: Value) -> Folder {
    let more = json!({"size": size, "inputs": {"t": texture}, "samplers": {"t": choices}});
    Folder::with(shader("uniform highp sampler2D t;", statements, more))
}

fn grey(value: f64) -> [f64; 4] {
    [value, value, value, 1.0]
}

fn wrapped(wrap: &str, texel: f64, side: i32) -> usize {
    let texel = texel as i32;
    (match wrap {
        "clamp" => texel.clamp(0, side - 1),
        "repeat" => texel.rem_euclid(side),
        _ => texel.rem_euclid(2 * side).min((-1 - texel).rem_euclid(2 * side)),
    }) as usize
}

fn sample([u, v]: [f64; 2], filter: &str, wrap: &str, flip: bool) -> f64 {
    let texel = |x: f64, y: f64| {
        let row = wrapped(wrap, y, 2);
        GREYS[if flip { 1 - row } else { row }][wrapped(wrap, x, 4)]
    };
    if filter == "nearest" {
        return texel((4.0 * u).floor(), (2.0 * v).floor());
    }
    let [(x, a), (y, b)] = [4.0 * u - 0.5, 2.0 * v - 0.5].map(|along| (along.floor(), along - along.floor()));
    let row = |y: f64| (1.0 - a) * texel(x, y) + a * texel(x + 1.0, y);
    (1.0 - b) * row(y) + b * row(y + 1.0)
}

fn at_places(choices: Value) -> Folder {
    let places = PLACES.map(|[u, v]| format!("vec2({u}, {v})")).join(", ");
    sampling([6, 1], &format!("color = texture(t, vec2[]({places})[int(gl_FragCoord.x)]);"), json!(GREYS), choices)
}

#[test]
fn each_filter_with_each_wrap() {
    for filter in ["nearest", "linear"] {
        for wrap in ["clamp", "repeat", "mirror"] {
            let wanted = PLACES.map(|at| grey(sample(at, filter, wrap, true)));
            at_places(json!({"filter": filter, "wrap": wrap})).assert_draws("p.json", wanted.as_flattened(), 1e-4);
        }
    }
}

#[test]
fn the_default_is_linear_clamped_and_upright_and_a_flag_changes_only_what_it_names() {
    let wanted = |filter, wrap, flip| PLACES.map(|at| grey(sample(at, filter, wrap, flip))).concat();
    at_places(json!({})).assert_draws("p.json", &wanted("linear", "clamp", true), 1e-4);
    let folder = at_places(json!({"filter": "nearest", "wrap": "mirror"}));
    folder.assert_draws("p.json --sampler t=wrap=repeat,flip=false", &wanted("nearest", "repeat", false), 0.0);
}

#[test]
fn fetches_offsets_and_projections() {
    let code = "color = vec4(texelFetch(t, ivec2(3, 0), 0).r, textureOffset(t, vec2(0.125, 0.25), ivec2(2, 1)).r,
        textureProj(t, vec3(0.75, 0.5, 2)).r, 10 * textureSize(t, 0).x + textureSize(t, 0).y);";
    sampling([1, 1], code, json!(GREYS), json!({})).assert_draws("p.json", &[96.0, 4.0, 48.0, 42.0], 0.0);
}

/// The texel in the lower left corner of each mipmap of an 8x8 texture is the mean of 1, 4, 16 and 64 of these.
fn squares() -> (Value, [f64; 4]) {
    let value = |x: usize, y: usize| (x * x + 3 * y) as f64;
    let rows = Vec::from_iter((0..8).rev().map(|y| Vec::from_iter((0..8).map(|x| value(x, y)))));
    let mean = |side: usize| (0..side * side).map(|at| value(at % side, at / side)).sum::<f64>() / (side * side) as f64;
    (json!(rows), [1, 2, 4, 8].map(mean))
}

#[test]
fn a_mipmap_is_the_mean_of_the_one_before_and_linear_blends_two() {
    let (texture, means) = squares();
    let code = "color = textureLod(t, vec2(0), 0.75 * floor(gl_FragCoord.x) - 0.625);";
    let level = |x: f64| (0.75 * x.floor() - 0.625).clamp(0.0, 3.0);
    let blended = picture([7, 1], |x, _| {
        let (below, above) = (means[level(x) as usize], means[level(x).ceil() as usize]);
        grey(below + level(x).fract() * (above - below))
    });
    let folder = sampling([7, 1], code, texture, json!({"mipmaps": true}));
    folder.assert_draws("p.json", &blended, 1e-4);
    let nearest = picture([7, 1], |x, _| grey(means[level(x).round() as usize]));
    folder.assert_draws("p.json --sampler t=filter=nearest", &nearest, 1e-4);
    folder.assert_draws("p.json --sampler t=mipmaps=false", &grey(means[0]).repeat(7), 0.0);
}

#[test]
fn the_level_follows_derivatives_gradients_and_bias() {
    let (texture, means) = squares();
    // Each sample is beyond the lower left corner, where it is clamped.
    let code = "vec2 at = gl_FragCoord.xy / 4.0 - 1.0;
        color = vec4(texture(t, at).r, texture(t, at, 1.0).r, texture(t, at / 4.0).r,
            textureGrad(t, vec2(0), vec2(0.125, 0), vec2(0, 1)).r);";
    let wanted = [means[1], means[2], means[0], means[3]].repeat(4);
    sampling([2, 2], code, texture, json!({"mipmaps": true})).assert_draws("p.json", &wanted, 1e-4);
}

#[test]
fn a_tensor_is_widened_to_four_channels_and_stored_in_its_format() {
    for (texture, format, wanted) in [
        (json!([[[0.3, 7]]]), Value::Null, [0.3, 0.3, 0.3, 7.0]),
        (json!([[[0.3, -2, 2049.25]]]), Value::Null, [0.3, -2.0, 2049.25, 1.0]),
        (json!([[[0.25, -2, 2049.25]]]), json!("rgba16f"), [0.25, -2.0, 2050.0, 1.0]),
        (json!([[[0.25, -2, 2049.25]]]), json!("rgba8"), [64.0 / 255.0, 0.0, 1.0, 1.0]),
        (json!({"data": [[[51, 0, 255, 102]]], "dtype": "int32"}), Value::Null, [0.2, 0.0, 1.0, 0.4]),
    ] {
        let folder = sampling([1, 1], "color = texture(t, vec2(0.5));", texture, json!({"format": format}));
        folder.assert_draws("p.json", &wanted, 1e-6);
    }
    let folder = sampling([1, 1], "color = texture(t, vec2(0.5));", json!([1, 2, 3]), json!({}));
    assert_eq!(folder.error("run p.json", 1)["code"], "shape-mismatch");
}

#[test]
fn a_png_comes_through_unchanged_with_its_alpha() {
    let bytes = Vec::from_iter((0..60u8).map(|at| at.wrapping_mul(37)));
    let folder = Folder::new();
    folder.write("a.frag", fragment("uniform sampler2D photo; in vec2 uv;", "color = texture(photo, uv);"));
    folder.write("photo.png", encode_png([5, 3], &bytes));
    let wanted = Vec::from_iter(bytes.iter().map(|&byte| f64::from(byte) / 255.0));
    folder.assert_draws("a.frag --size 5x3 -i photo=photo.png", &wanted, 1e-6);
}

#[test]
fn webgl1_wraps_only_powers_of_two() {
    let folder = Folder::new();
    folder.write("a.frag", "uniform sampler2D t; void main() { gl_FragColor = texture2D(t, vec2(1.125, 0.5)); }");
    let run = "a.frag --size 1x1 --output-format rgba32f --sampler t=wrap=repeat,filter=nearest";
    folder.assert_draws(&format!("{run} -i t=[[5,6,7,8]]"), &grey(5.0), 0.0);
    folder.assert_draws(&format!("{run} -i t=[[5,6,7]] --target webgl2"), &grey(5.0), 0.0);
    assert_eq!(folder.error(&format!("run {run} -i t=[[5,6,7]]"), 1)["code"], "webgl1-restriction");
}

#[test]
fn a_misspelt_sampler_or_choice_is_an_error() {
    let folder = Folder::new();
    folder.write("a.frag", fragment("uniform sampler2D photo;", "color = texture(photo, vec2(0));"));
    assert_eq!(folder.error("check a.frag --sampler phoot=mipmaps", 1)["code"], "unknown-name");
    assert_eq!(folder.error("check a.frag --sampler photo=wrap=tile", 1)["code"], "invalid-value");
    assert_eq!(folder.error("check a.frag -i phoot=[[1]]", 1)["code"], "unknown-name");
}

#[test]
fn a_kernel_takes_a_raw_texture_with_its_top_row_first() {
    let code = "void main() {
        ivec3 at = getOutputCoords();
        vec4 texel = texture(x, (vec2(at.yx) + 0.8) / vec2(3, 2));
        setOutput(floor(255.0 * texel[at.z] + 0.5));
    }";
    let more = json!({"outputShape": [2, 3, 4], "inputs": {"x": {"file": "x.png", "dtype": "rgba8"}}});
    let (folder, bytes) = (Folder::with(kernel(code, more)), Vec::from_iter((0..24u8).map(|at| 11 * at)));
    folder.write("x.png", encode_png([3, 2], &bytes));
    folder.assert_draws("p.json", &Vec::from_iter(bytes.into_iter().map(f64::from)), 0.0);
    assert_eq!(folder.error("run p.json --engine compute", 1)["code"], "unsupported-construct");
}

#[test]
fn the_flag_takes_a_filter_and_a_wrap_as_bare_words() {
    let [u, v] = PLACES[4];
    let statements = format!("color = textureLod(t, vec2({u}, {v}), 0.0); color.g = textureLod(t, vec2(0), 2.0).g;");
    let mut wanted = grey(sample([u, v], "nearest", "repeat", false));
    wanted[1] = GREYS.as_flattened().iter().sum::<f64>() / 8.0;
    let folder = sampling([1, 1], &statements, json!(GREYS), json!({}));
    folder.assert_draws("p.json --sampler t=nearest,repeat,mipmaps,flip=false", &wanted, 1e-5);
}

#[test]
fn the_values_of_a_raw_texture_are_from_0_to_1() {
    let with = |value: f64| {
        let x = json!({"shape": [1, 1, 4], "dtype": "rgba8", "data": [0, value, 0, 1]});
        Folder::with(kernel("void main() { setOutput(texture(x, resultUV).g); }", json!({"inputs": {"x": x}})))
    };
    with(1.0).assert_draws("p.json", &[1.0; 3], 0.0);
    for value in [255.0, -0.5] {
        assert_eq!(with(value).error("check p.json", 1)["code"], "invalid-value", "{value}");
    }
}
