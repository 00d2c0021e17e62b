//! What code means, on the reference engine and on llvmpipe alike.

use serde_json::{Value, json};

use crate::support::{Folder, HAS_MESA, kernel};

/// Both devices give exactly `wanted`, and llvmpipe does so itself.
#[track_caller]
fn assert_gives_with(flags: &str, mut program: Value, wanted: &[f64]) {
    program["expected"] = json!({"data": wanted, "atol": 0, "rtol": 0});
    let ran = Folder::with(&program).glc(&format!("test p.json --gpu reference,llvmpipe --format json {flags}"));
    assert_eq!(ran.status, Some(0), "{flags}: {:.300}\n{}", program["userCode"].to_string(), ran.stderr);
    let renderer = ran.objects("gpus")[0]["gpus"][1]["renderer"].to_string();
    assert_eq!(renderer.contains("llvmpipe"), HAS_MESA, "{renderer}");
}

/// In `body`, `o` is the output's index from 0 to 2, and `v` is one more.
#[track_caller]
fn assert_gives(globals: &str, body: &str, wanted: [f64; 3]) {
    let code = format!("{globals}\nvoid main() {{ int o = getOutputCoords(); float v = getXAtOutCoords(); {body} }}");
    for flags in ["--engine fragment", "--engine compute"] {
        assert_gives_with(flags, kernel(&code, Value::Null), &wanted);
    }
}

#[test]
fn an_effect_in_an_index_happens_once() {
    let body = "int i = o; float a[4]; a[i++] += v; setOutput(100.0 * float(i) + 10.0 * a[o] + a[i]);";
    assert_gives("", body, [110.0, 220.0, 330.0]);
    let body = "int i = 0; mat3 m; m[i++][o]++; setOutput(10.0 * float(i) + m[0].y);";
    assert_gives("", body, [10.0, 11.0, 10.0]);
    let body = "int i = o; vec4 a; raise(a[i++]); setOutput(10.0 * float(i) + a[o]);";
    assert_gives("void raise(inout float a) { a += 5.0; }", body, [15.0, 25.0, 35.0]);
}

#[test]
fn operands_that_are_skipped_have_no_effect() {
    let body =
        "int n; bool b = o > 0 && ++n > 0; b = o > 1 || (n += 10) > 0; o == 0 ? n += 100 : n; setOutput(float(n));";
    assert_gives("", body, [110.0, 11.0, 1.0]);
}

#[test]
fn cases_fall_through_and_continue_leaves_a_switch() {
    let body = "float r; switch (o) { case 0: r += 1.0; default: r += 10.0; case 1: r += 100.0; break; case 7: r = v; } setOutput(r);";
    assert_gives("", body, [111.0, 100.0, 110.0]);
    let body = "float r; for (int i = 0; i < 3; i++) { switch (i - o) { case 0: continue; case 1: break; default: r += 10.0; } r += v; } setOutput(r);";
    assert_gives("", body, [12.0, 14.0, 26.0]);
}

#[test]
fn arguments_are_copied_in_and_out_even_if_they_alias() {
    let twice = "float f(inout float a, float b) { a += 10.0; return b; }";
    assert_gives(twice, "float old = f(v, v); setOutput(100.0 * old + v);", [111.0, 212.0, 313.0]);
    let global = "float g; float f(inout float a) { a += 10.0; float seen = g; g = -1.0; return seen; }";
    assert_gives(global, "g = v; float old = f(g); setOutput(100.0 * old + g);", [111.0, 212.0, 313.0]);
    let both = "float f(out float a, out float b) { a = 1.0; b = 2.0; return a; }";
    assert_gives(both, "float first = f(v, v); setOutput(10.0 * first + v);", [12.0; 3]);
    let index = "void f(inout int i, out float a) { i = 2; a = 5.0; }";
    assert_gives(index, "vec3 a; f(o, a[o]); setOutput(a.y + float(o));", [2.0, 7.0, 2.0]);
}

#[test]
fn a_loops_bound_is_folded_as_the_shader_would_compute_it() {
    let count = "float s; for (int i = 0; i < STEPS; i++) s += v; setOutput(s);";
    assert_gives("const float T = 2.0, DT = 0.001; const int STEPS = int(T / DT);", count, [1999.0, 3998.0, 5997.0]);
    assert_gives("const int STEPS = int(0xFFFFFFFFu / 0x1000000u);", count, [255.0, 510.0, 765.0]);
}

#[test]
fn uint_constants_are_not_signed() {
    assert_gives("", "setOutput(clamp(v, 0.0, float(0xFFFFFFFFu)));", [1.0, 2.0, 3.0]);
    assert_gives(
        "",
        "setOutput(float(uint(o) < 0x80000000u) + float((0x80000000u >> 30) * uint(o)));",
        [1.0, 3.0, 5.0],
    );
    let divisor = "void main() { setOutput(float(uint(getXAtOutCoords()) % (0xFFFFFFFFu / 2u))); }";
    let ran = Folder::with(kernel(divisor, Value::Null)).glc("run p.json --format json").expect(0);
    assert_eq!((ran.data(), ran.codes()), (vec![1.0, 2.0, 3.0], vec![]));
}

#[test]
fn a_long_table_does_not_switch_the_guards_off() {
    let table = format!("const float table[8300] = float[8300]({});", ["-0.5"; 8300].join(", "));
    let globals = format!("{table}\nfloat f(float v) {{ if (v > 2.0) return v; }}");
    assert_gives(&globals, "setOutput(f(v) + table[8299]);", [-0.5, -0.5, 2.5]);
}

#[test]
fn discard_leaves_zero_whatever_was_written() {
    let code = "void leave(int o) { for (int i = 0; i < 2; i++) if (i == o) discard; }
        void main() { setOutput(7.0); leave(getOutputCoords()); setOutput(getXAtOutCoords()); }";
    for flags in ["--target webgl2", "--target webgl1"] {
        assert_gives_with(flags, kernel(code, Value::Null), &[0.0, 0.0, 3.0]);
    }
}

/// A kernel on a 3x5 grid, in which `x` counts up from 1 and `p` is the column and row.
fn on_a_grid(expression: &str) -> Value {
    let code = format!("void main() {{ ivec2 p = getOutputCoords().yx; setOutput(float({expression})); }}");
    kernel(&code, json!({"outputShape": [3, 5], "inputs": {"x": {"shape": [3, 5], "range": {"start": 1}}}}))
}

fn grid(value: impl Fn(i32, i32) -> i32) -> Vec<f64> {
    (0..15).map(|at| value(at % 5, at / 5).into()).collect()
}

#[test]
fn derivatives_are_differences_within_a_quad_even_at_an_odd_edge() {
    let height = "gl_FragCoord.x * gl_FragCoord.x - 3.0 * gl_FragCoord.y";
    for (name, wanted) in [
        ("dFdx", grid(|column, _| column / 2 * 4 + 2)),
        ("dFdy", grid(|_, _| -3)),
        ("fwidth", grid(|column, _| column / 2 * 4 + 5)),
    ] {
        assert_gives_with("--target webgl2", on_a_grid(&format!("{name}({height})")), &wanted);
    }
}

#[test]
fn direct_sampling_takes_the_nearest_texel_and_clamps_to_the_edge() {
    let shifted =
        |right: i32, down: i32| grid(|column, row| 1 + (column + right).clamp(0, 4) + 5 * (row + down).clamp(0, 2));
    for (expression, wanted) in [
        ("texture(x, resultUV).r", shifted(0, 0)),
        ("texture(x, resultUV + vec2(0.25, -0.4)).r", shifted(1, -1)),
        ("textureProj(x, vec3(2.0 * resultUV, 2)).r", shifted(0, 0)),
        ("textureLodOffset(x, resultUV, 3.0, ivec2(-2, 1)).r", shifted(-2, 1)),
        ("textureGrad(x, resultUV, vec2(1), vec2(1)).r", shifted(0, 0)),
        ("texelFetch(x, p, 0).r", shifted(0, 0)),
        ("texelFetchOffset(x, min(p, ivec2(3, 2)), 0, ivec2(1, 0)).r", shifted(1, 0)),
        ("dot(texture(x, resultUV).gba, vec3(100, 10, 1))", grid(|_, _| 1)),
        ("10 * textureSize(x, 0).x + textureSize(x, 0).y", grid(|_, _| 53)),
    ] {
        assert_gives_with("--target webgl2", on_a_grid(expression), &wanted);
    }
    assert_gives_with("--target webgl1", on_a_grid("texture2D(x, resultUV + vec2(0.25, -0.4)).r"), &shifted(1, -1));
}
