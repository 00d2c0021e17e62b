//! The lints of a profile with an `arithmetic`, and the rows that a program asks of the matrix.

use serde_json::{Value, json};

use crate::canvas::shader;
use crate::support::{COPY, Folder, Ran, kernel};

fn warnings(declarations: &str, statements: &str, more: &Value, flags: &str) -> Vec<String> {
    let folder = Folder::with(shader(declarations, statements, more.clone()));
    folder.write("ints.json", r#"{"arithmetic": {"shortInts": true}}"#);
    folder.glc(&format!("check p.json --format json -A unused-uniform {flags}")).expect(0).codes()
}

/// Of each pair of statements, only the first gets the warning.
#[track_caller]
fn assert_tells_apart(code: &str, declarations: &str, more: Value, pairs: &[[&str; 2]]) {
    for [wrong, right] in pairs {
        assert_eq!(warnings(declarations, wrong, &more, "--profile phone"), [code], "{wrong}");
        assert_eq!(warnings(declarations, right, &more, "--profile phone"), [""; 0], "{right}");
    }
    assert_eq!(warnings(declarations, pairs[0][0], &more, "--profile mobile"), [""; 0]);
}

#[test]
fn a_constant_must_fit_the_precision_that_it_takes() {
    let declarations = "uniform mediump float m; uniform float h; uniform mediump int n; uniform mediump uint u;";
    let pairs = [
        ["color = vec4(m * 65520.0);", "color = vec4(m * 65504.0);"],
        ["color = vec4(m + 6e-5);", "color = vec4(m + 6.2e-5);"],
        ["color = vec4(m + 1e-9);", "color = vec4(h + 1e-9);"],
        ["mediump float far = 1e6; color = vec4(far);", "float far = 1e6; color = vec4(far);"],
        ["color = vec4(n + 32768);", "color = vec4(n + 32767);"],
        ["color = vec4(u & 65536u);", "color = vec4(u & 65535u);"],
    ];
    assert_tells_apart("precision-range", declarations, Value::Null, &pairs);
    let with_short_ints = |statements| warnings(declarations, statements, &Value::Null, "--profile ints.json").len();
    assert_eq!([pairs[0][0], pairs[4][0]].map(with_short_ints), [0, 1]);
}

#[test]
fn a_derivative_needs_every_pixel_of_its_quad() {
    let declarations = "in vec2 uv; uniform float k; float slope() { return dFdx(uv.y); }";
    let pairs = [
        ["if (uv.x > 0.5) color.r = dFdx(uv.y);", "if (k > 0.5) color.r = dFdx(uv.y);"],
        ["if (uv.x > 0.5) return; color.r = fwidth(uv.y);", "color.r = fwidth(uv.y); if (uv.x > 0.5) return;"],
        ["color.r = uv.x > 0.5 ? dFdy(uv.y) : 0.0;", "color.r = dFdy(uv.x > 0.5 ? uv.y : 0.0);"],
        ["if (uv.x > 0.5) color.r = slope();", "if (uv.x > 0.5) color.g = 1.0; color.r = slope();"],
        [
            "bool b = false; if (uv.x > 0.5) b = true; if (b) color.r = dFdx(uv.y);",
            "bool b = false; if (k > 0.5) b = true; if (b) color.r = dFdx(uv.y);",
        ],
    ];
    assert_tells_apart("divergent-derivative", declarations, Value::Null, &pairs);
}

#[test]
fn a_lookup_needs_them_if_it_has_mipmaps_or_its_loop_ends_unevenly() {
    let declarations = "in vec2 uv; uniform highp sampler2D levels, single;";
    let more = json!({"inputs": {"levels": [[1, 2]], "single": [[1, 2]]}, "samplers": {"levels": {"mipmaps": true}}});
    let branch = "if (uv.x > 0.5) color = texture(levels, uv);";
    let uneven = "for (int i = 0; i < 99; i++) { color += texture(single, uv); if (uv.x > float(i)) break; }";
    let pairs = [
        [branch, "if (uv.x > 0.5) color = texture(single, uv);"],
        [branch, "if (uv.x > 0.5) color = textureLod(levels, uv, 0.0);"],
        [uneven, "for (int i = 0; i < 99; i++) { color += texture(single, uv); if (i > 9) break; }"],
    ];
    assert_tells_apart("divergent-derivative", declarations, more, &pairs);
}

#[test]
fn only_floats_are_too_wide_for_a_lowp_sampler() {
    let declarations = "uniform sampler2D floats, bytes; uniform highp sampler2D wide;";
    let more =
        json!({"inputs": {"floats": [[1]], "bytes": [[1]], "wide": [[1]]}, "samplers": {"bytes": {"format": "rgba8"}}});
    let pairs = [
        ["color = texture(floats, vec2(0));", "color = texture(bytes, vec2(0));"],
        ["color = texelFetch(floats, ivec2(0), 0);", "color = texelFetch(wide, ivec2(0), 0);"],
    ];
    assert_tells_apart("lowp-sampler", declarations, more, &pairs);
}

#[test]
fn an_array_type_needs_a_precision_of_its_own() {
    let pairs = [
        ["vec4[2] a; color = a[0];", "highp vec4[2] a; color = a[0];"],
        ["int[2] a; color = vec4(a[0]);", "bool[2] a; color = vec4(a[0]);"],
        ["float[1] a = float[1](1.0); color.r = a[0];", "float a[1] = float[1](1.0); color.r = a[0];"],
    ];
    assert_tells_apart("array-type-precision", "", Value::Null, &pairs);
}

#[test]
fn a_comment_or_a_flag_silences_a_lint() {
    let statements = "vec4[2] a; color = a[0];";
    let commented = format!("{statements} /* glc-allow: array-type-precision */");
    assert_eq!(warnings("", &commented, &Value::Null, "--profile phone"), [""; 0]);
    assert_eq!(warnings("", statements, &Value::Null, "--profile phone -A array-type-precision"), [""; 0]);
}

fn matrix(folder: &Folder, flags: &str) -> Ran {
    folder.glc(format!("test p.json --matrix --format json {flags}").trim_end())
}

/// `TARGET PROFILE OUTCOME` of each row's first cell.
fn rows(ran: &Ran) -> Vec<String> {
    let row = |row: &Value| {
        [&row["target"], &row["profile"], &row["cells"][0]["outcome"]].map(|word| word.as_str().unwrap()).join(" ")
    };
    ran.objects("matrix")[0]["matrix"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_failure_in_the_phone_row_says_how_to_leave_it_out() {
    let code = "void main() { setOutput(floor(getXAtOutCoords() / 3.0)); }";
    let mut program = kernel(code, json!({"targets": ["webgl2"], "expected": [0, 0, 1]}));
    // The other rows run on the driver.
    let ran = matrix(&Folder::with(&program), "--gpu softpipe").expect(1);
    let others = ["desktop", "mobile", "half-float", "minimum"].map(|profile| format!("webgl2 {profile} ok"));
    assert_eq!(rows(&ran), [&others[..], &["webgl2 phone device-arithmetic".to_owned()]].concat());
    assert_eq!(ran.codes(), ["device-arithmetic"]);

    let found = ran.objects("severity").remove(0);
    let help = found["help"].as_array().unwrap().last().unwrap().as_str().unwrap();
    program["matrixProfiles"] =
        help.split_once("\"matrixProfiles\": ").unwrap().1.trim_end_matches('`').parse().unwrap();
    assert_eq!(rows(&matrix(&Folder::with(&program), "").expect(0)), others);
}

#[test]
fn the_matrix_tries_both_targets_unless_the_program_or_the_flag_names_one() {
    let code = "void main() { setOutput(float(getOutputCoords() % 2)); }";
    let with = |targets: Value| {
        Folder::with(kernel(code, json!({"targets": targets, "matrixProfiles": ["mobile"], "expected": [0, 1, 0]})))
    };
    let both = matrix(&with(Value::Null), "").expect(1);
    assert_eq!(rows(&both), ["webgl2 mobile ok", "webgl1 mobile does-not-compile"]);
    assert!(both.stderr.contains(r#"\"targets\": [\"webgl2\"]"#), "{}", both.stderr);
    assert_eq!(rows(&matrix(&with(json!(["webgl2"])), "").expect(0)), ["webgl2 mobile ok"]);
    assert_eq!(rows(&matrix(&with(Value::Null), "--target webgl2").expect(0)), ["webgl2 mobile ok"]);
}

#[test]
fn each_row_has_its_profiles_tolerance_and_a_profile_may_be_a_file() {
    // As a half float, 2049 is 2048.
    let code = "void main() { mediump float m = getXAtOutCoords(); setOutput(m); }";
    let outcomes = |by_profile: Value| {
        let expected = json!({"data": [1, 2, 2049], "rtol": 0, "byProfile": by_profile});
        let profiles = ["half-float", "devices/own.json"];
        let more = json!({"inputs": {"x": [1, 2, 2049]}, "targets": ["webgl1"], "matrixProfiles": profiles, "expected": expected});
        rows(&matrix(Folder::with(kernel(code, more)).write("devices/own.json", r#"{"extends": "phone"}"#), ""))
    };
    assert_eq!(outcomes(json!({"half-float": {"atol": 1}})), ["webgl1 half-float ok", "webgl1 own device-arithmetic"]);
    assert_eq!(outcomes(json!({"own": {"atol": 1}})), ["webgl1 half-float loses-precision", "webgl1 own ok"]);
}

#[test]
fn a_profile_that_does_not_exist_is_an_error() {
    let folder = Folder::with(kernel(COPY, json!({"matrixProfiles": ["fone"], "expected": [1, 2, 3]})));
    assert_eq!(folder.error("test p.json --matrix", 1)["code"], "invalid-value");
}
