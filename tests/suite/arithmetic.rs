//! A profile's `arithmetic`: each of its keys, and the rules of precision that say where it applies.

use half::f16;
use serde_json::{Value, json};

use crate::canvas::shader;
use crate::support::{COPY, Folder, kernel};

fn half(value: f32) -> f32 {
    f16::from_f32(value).to_f32()
}

fn floats(folder: &Folder, flags: &str) -> Vec<f32> {
    folder.data(&format!("p.json {flags}")).into_iter().map(|value| value as f32).collect()
}

/// A kernel that runs `statements` for each of `values`, which it has as the `highp` float `v`.
fn mapping(declarations: &str, statements: &str, values: &[f32]) -> Folder {
    let code = format!("{declarations}\nvoid main() {{ highp float v = getXAtOutCoords(); {statements} }}");
    Folder::with(kernel(&code, json!({"outputShape": [values.len()], "inputs": {"x": values}})))
}

/// Under a profile that has only this `arithmetic`.
fn with_only(folder: &Folder, arithmetic: Value) -> Vec<f32> {
    floats(folder.write("own.json", json!({"arithmetic": arithmetic}).to_string()), "--profile own.json")
}

#[test]
fn each_key_changes_only_its_own_part() {
    const KEYS: [&str; 5] = ["halfFloats", "shortInts", "flushToZero", "division", "composedFunctions"];
    let statements = "int i = getOutputCoords(); mediump float m = v; mediump int n = int(v); bool differs;
        if (i == 0) differs = m + 1.0 == m;
        if (i == 1) differs = n * n < 0;
        if (i == 2) differs = v * v == 0.0;
        if (i == 3) differs = v / v < 1.0;
        if (i == 4) differs = isnan(tanh(v));
        setOutput(float(differs));";
    let folder = mapping("", statements, &[4096.0, 200.0, 1e-20, 3.0, 100.0]);
    let setting = |key, is_on: bool| match key {
        "division" => json!({key: if is_on { "reciprocal" } else { "exact" }}),
        _ => json!({key: is_on}),
    };
    for key in KEYS {
        assert_eq!(with_only(&folder, setting(key, true)), KEYS.map(|other| f32::from(other == key)), "{key}");
        folder.write("rest.json", json!({"extends": "phone", "arithmetic": setting(key, false)}).to_string());
        assert_eq!(floats(&folder, "--profile rest.json"), KEYS.map(|other| f32::from(other != key)), "all but {key}");
    }
    assert_eq!(floats(&folder, "--profile phone"), [1.0; 5]);
    assert_eq!(floats(&folder, "--profile phone --engine compute"), [1.0; 5]);
    assert_eq!(floats(&folder, "--profile mobile --gpu reference"), [0.0; 5]);
}

#[test]
fn half_floats_are_rounded_to_the_nearest_after_each_operation() {
    let values = [0.1, -1.7, 33.3, 255.9, 300.0, 1e-3];
    let folder = mapping("", "mediump float m = v; setOutput(m * m + m * 0.3);", &values);
    let wanted = values.map(half).map(|m| half(half(m * m) + half(m * half(0.3))));
    assert_eq!(wanted[4], f32::INFINITY);
    assert_eq!(with_only(&folder, json!({"halfFloats": true})), wanted);
}

#[test]
fn a_subnormal_half_float_is_kept_unless_it_is_flushed() {
    let values = [3e-5, 7e-5];
    let folder = mapping("", "lowp float m = v; setOutput(m);", &values);
    assert_eq!(with_only(&folder, json!({"halfFloats": true})), values.map(half));
    assert_eq!(with_only(&folder, json!({"halfFloats": true, "flushToZero": true})), [0.0, half(values[1])]);
}

#[test]
fn short_ints_wrap() {
    let values = [181.0, 182.0, 256.0, 300.0];
    let squares = |ty: &str| {
        let statements = format!("mediump {ty} n = {ty}(v); highp {ty} square = n * n; setOutput(float(square));");
        with_only(&mapping("", &statements, &values), json!({"shortInts": true}))
    };
    assert_eq!(squares("int"), values.map(|v| f32::from((v as i16).wrapping_mul(v as i16))));
    assert_eq!(squares("uint"), values.map(|v| f32::from((v as u16).wrapping_mul(v as u16))));
}

#[test]
fn division_multiplies_by_the_reciprocal_on_one_side_of_the_true_one() {
    let divisors = [3.0, 7.0, 8.0, 41.0, 0.1];
    let folder = mapping("", "setOutput(21.0 / v);", &divisors);
    let excess = |reciprocal: f32, v: f32| f64::from(reciprocal) * f64::from(v) - 1.0;
    let below = |v: f32| if excess(v.recip(), v) > 0.0 { v.recip().next_down() } else { v.recip() };
    let above = |v: f32| if excess(v.recip(), v) < 0.0 { v.recip().next_up() } else { v.recip() };
    assert_eq!(with_only(&folder, json!({"division": "exact"})), divisors.map(|v| 21.0 / v));
    assert_eq!(with_only(&folder, json!({"division": "reciprocal"})), divisors.map(|v| 21.0 * below(v)));
    assert_eq!(with_only(&folder, json!({"division": "reciprocal-up"})), divisors.map(|v| 21.0 * above(v)));
    assert_eq!(floats(&mapping("", "setOutput(mod(v, v));", &[3.0, 4.0]), "--profile phone"), [3.0, 0.0]);
}

#[test]
fn composed_functions_are_within_the_default_tolerance_for_ordinary_arguments() {
    let values = [0.01, 0.5, 1.0, 2.5, 9.0];
    type Exact = fn(f64) -> f64;
    let functions: [(&str, Exact); 9] = [
        ("pow(v, 2.2)", |v| v.powf(2.2)),
        ("exp(v)", f64::exp),
        ("log(v)", f64::ln),
        ("sin(v)", f64::sin),
        ("cos(v)", f64::cos),
        ("tan(v)", f64::tan),
        ("sinh(v)", f64::sinh),
        ("cosh(v)", f64::cosh),
        ("tanh(v)", f64::tanh),
    ];
    for (call, function) in functions {
        let got = mapping("", &format!("setOutput({call});"), &values).data("p.json --profile phone");
        let wanted = values.map(|v| function(v.into()));
        let is_close = |i: usize| (got[i] - wanted[i]).abs() <= 1e-4 + 1e-3 * wanted[i].abs();
        assert!((0..values.len()).all(is_close), "{call}: {got:?}, not {wanted:?}");
    }
}

#[test]
fn composed_functions_fail_where_their_parts_do() {
    let at = |call: &str, v: f32| {
        with_only(&mapping("", &format!("setOutput({call});"), &[v]), json!({"composedFunctions": true}))[0]
    };
    assert!(at("pow(v, 2.0)", -3.0).is_nan());
    // As a float32, so many turns have no fraction left.
    assert_eq!([at("sin(v)", 1e9), at("cos(v)", 1e9)], [0.0, 1.0]);
}

#[test]
fn precision_follows_the_rules_of_the_language_on_both_targets() {
    let v = 1000.3;
    for (declarations, statements, wanted) in [
        ("", "setOutput(v + 0.1);", v + 0.1),
        ("", "mediump float m = v; setOutput(m + v);", half(v) + v),
        ("", "mediump float m = v; highp float sum = m + 0.1; setOutput(sum);", half(half(v) + half(0.1))),
        ("", "mediump float m = 0.0; m += v; setOutput(m);", half(v)),
        ("precision mediump float;", "float m = v; setOutput(m * 3.0);", half(half(v) * 3.0)),
        ("precision mediump float;", "setOutput(getXAtOutCoords());", v),
        ("float f(mediump float a) { return a; }", "setOutput(f(v));", half(v)),
        ("mediump float f(float a) { return a; }", "setOutput(f(v));", half(v)),
        ("void f(float a, out float b) { b = a; }", "mediump float m; f(v, m); setOutput(m);", half(v)),
        ("void f(inout float b) { b += 0.3; }", "mediump float m = 1000.0; f(m); setOutput(m);", half(1000.3)),
        ("void f(inout mediump float b) {}", "float h = v; f(h); setOutput(h);", half(v)),
        ("struct S { mediump float m; float h; };", "S s = S(v, v); setOutput(s.h - s.m);", v - half(v)),
        ("", "mediump vec2 p = vec2(v); setOutput(length(p));", f32::INFINITY),
        ("", "setOutput(gl_FragCoord.x + 4096.0);", 4096.5),
    ] {
        let folder = mapping(declarations, statements, &[v]);
        for target in ["webgl2", "webgl1"] {
            let got = floats(&folder, &format!("--profile phone --target {target}"));
            assert_eq!(got, [wanted], "{declarations} {statements} in {target}");
        }
    }
}

#[test]
fn a_shaders_uniforms_and_lookups_have_their_declared_precision() {
    let declarations = "uniform mediump float m; uniform float h; uniform sampler2D low; uniform highp sampler2D high;";
    let statements = "float l = texture(low, vec2(0)).r; color = vec4(m, h, l, texture(high, vec2(0)).r);";
    let more = json!({"uniforms": {"m": 0.1, "h": 0.1}, "inputs": {"low": [[0.1]], "high": [[0.1]]}});
    let folder = Folder::with(shader(declarations, statements, more));
    assert_eq!(floats(&folder, "--profile phone"), [half(0.1), 0.1, half(0.1), 0.1]);
}

#[test]
fn a_vertex_shader_computes_as_the_device_does() {
    let vertex = "#version 300 es\nin vec4 position; uniform float k; flat out vec2 sums;
        void main() { gl_Position = position; mediump float m = k; sums.x = m + 1.0; sums.y = k + 1.0; }";
    let more = json!({"vertexCode": vertex, "uniforms": {"k": 4096}});
    let folder = Folder::with(shader("flat in vec2 sums;", "color = sums.xyxy;", more));
    assert_eq!(floats(&folder, "--profile phone"), [half(4097.0), 4097.0].repeat(2));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn no_driver_may_be_named_with_it() {
    let folder = Folder::with(kernel(COPY, json!({"expected": [1, 2, 3]})));
    folder.write("own.json", r#"{"arithmetic": {"flushToZero": true}}"#);
    for arguments in [
        "run p.json --profile phone --gpu llvmpipe",
        "run p.json --profile own.json --gpu software",
        "test p.json --profile phone --gpu softpipe",
        "test p.json --profile phone --gpu reference,llvmpipe",
        "bench p.json --profile phone --gpu llvmpipe",
    ] {
        assert_eq!(folder.error(arguments, 2)["code"], "usage", "{arguments}");
    }
    assert!(folder.glc("run p.json --profile phone").expect(0).last_line().ends_with(", on reference"));
}

#[test]
fn a_slip_in_a_profiles_arithmetic_is_an_error() {
    let folder = Folder::with(kernel(COPY, Value::Null));
    for (arithmetic, code) in [
        (json!({"fused": true}), "unknown-key"),
        (json!({"division": "fast"}), "invalid-value"),
        (json!({"halfFloats": 1}), "invalid-value"),
    ] {
        folder.write("own.json", json!({"arithmetic": arithmetic}).to_string());
        assert_eq!(folder.error("check p.json --profile own.json", 1)["code"], code, "{arithmetic}");
    }
}
