//! `device-arithmetic`: the operation that makes a result wrong under a profile's arithmetic.

use serde_json::{Value, json};

use crate::canvas::{decode_png, fragment, place, shader};
use crate::support::{Folder, kernel};

const TEST: &str = "test p.json --profile phone";
/// 1 for any `x`. Half floats are 4 apart from 4096 on, so there it is 0.
const STEP: &str = "void main() {
    mediump float t = getXAtOutCoords();
    mediump float u = t + 1.0;
    setOutput(u - t);
}";

fn step(expected: Value) -> Folder {
    Folder::with(kernel(STEP, json!({"inputs": {"x": [1, 4096, 2]}, "expected": expected})))
}

#[track_caller]
fn assert_says(found: &Value, line: u32, parts: &[&str]) {
    assert!(found["code"] == "device-arithmetic" && found["codeLine"] == line, "{found}");
    let said = format!("{} {}", found["message"], found["help"]);
    assert!(parts.iter().all(|part| said.contains(part)), "{found}");
}

#[test]
fn it_gives_the_operation_both_results_the_output_and_the_declaration() {
    let folder = step(json!([1, 1, 1]));
    let parts = ["`t + 1.0` is 4096", "in place of 4097", "output [1] is 0", "1 of 3 values", "declare `t` `highp`"];
    for flags in ["--target webgl2", "--target webgl1", "--engine compute"] {
        assert_says(&folder.error(&format!("{TEST} {flags}"), 1), 3, &parts);
    }
    folder.write("p.json", folder.text("p.json").replace("mediump", "highp"));
    assert_eq!(folder.glc(TEST).expect(0).stderr, "");
}

#[test]
fn a_test_that_fails_in_float32_too_is_a_plain_mismatch() {
    assert_eq!(step(json!([1, 7, 1])).glc(&format!("{TEST} --format json")).expect(1).codes(), ["mismatch"]);
}

#[test]
fn each_part_of_the_arithmetic_has_its_own_fix() {
    for (statement, x, expected, fix) in [
        ("setOutput(floor(v / 3.0));", 3.0, 1.0, "add 0.5"),
        ("setOutput(ceil(v / 7.0));", 21.0, 3.0, "subtract it before `ceil`"),
        ("setOutput(tanh(v));", 100.0, 1.0, "clamp the argument"),
        ("setOutput(pow(v, 2.0));", -3.0, 9.0, "multiply for whole powers"),
        ("setOutput(sin(v));", 1e9, 1e9_f64.sin(), "keep that small"),
        ("setOutput(sign(v * v));", 1e-20, 1.0, "may become 0"),
        ("mediump int n = int(v); setOutput(float(n * n > 0));", 200.0, 1.0, "integers have 16 bits"),
    ] {
        let code = format!("void main() {{ float v = getXAtOutCoords();\n{statement} }}");
        let more = json!({"outputShape": [1], "inputs": {"x": [x]}, "expected": [expected]});
        assert_says(&Folder::with(kernel(&code, more)).error(TEST, 1), 2, &[fix]);
    }
}

#[test]
fn errors_that_fail_only_together_are_both_named() {
    // Each store loses 1 of 2049, and the tolerance allows for one of them.
    let code = "void main() { float v = getXAtOutCoords(), sum = 0.0;
        mediump float a = v;
        mediump float harmless = v - 1.0;
        mediump float b = v;
        sum += a; sum += harmless; sum += b; setOutput(sum); }";
    let expected = json!({"data": [2049 + 2048 + 2049], "atol": 1.5, "rtol": 0});
    let more = json!({"outputShape": [1], "inputs": {"x": [2049]}, "expected": expected, "userCodeFile": "a.glsl"});
    let mut program = kernel("", more);
    program["userCode"] = Value::Null;
    let found = Folder::with(program).write("a.glsl", code).error(TEST, 1);
    let places = [&found].into_iter().chain(found["related"].as_array().unwrap());
    let mut lines = Vec::from_iter(places.map(|place| place["line"].as_u64().unwrap()));
    lines.sort_unstable();
    lines.dedup();
    assert_eq!(lines, [2, 4], "{found}");
}

#[test]
fn in_a_pipeline_it_is_in_the_pass_that_causes_it() {
    let pass = |name: &str, from: &str| json!({"name": name, "variableNames": ["x"], "outputShape": [2], "userCodeFile": format!("{name}.glsl"), "bind": {"x": from}});
    let passes = [pass("before", "x"), pass("step", "before"), pass("after", "step")];
    let folder = Folder::with(json!({"inputs": {"x": [1, 4096]}, "passes": passes, "expected": [1, 1]}));
    let harmless = "void main() { mediump float m = getXAtOutCoords(); setOutput(m * 2.0 - m); }";
    folder.write("before.glsl", harmless).write("step.glsl", STEP).write("after.glsl", harmless);
    let found = folder.error(TEST, 1);
    assert_eq!(place(&found), "device-arithmetic at step.glsl:3");
    assert_says(&found, 3, &["is 4096", "output [1] is 0"]);
}

#[test]
fn it_reaches_into_a_vertex_shader() {
    let more = json!({"vertexCodeFile": "a.vert", "uniforms": {"k": 300}, "expected": [90000, 90000, 90000, 90000]});
    let folder = Folder::with(shader("flat in float area;", "color = vec4(area);", more));
    let vertex = "#version 300 es\nin vec4 position; uniform mediump float k; flat out float area;
        void main() { gl_Position = position;
            area = k * k; }";
    let found = folder.write("a.vert", vertex).error(TEST, 1);
    assert_eq!(place(&found), "device-arithmetic at a.vert:4");
    assert_says(&found, 4, &["`k * k` is Infinity", "in place of 90000"]);
}

#[test]
fn for_a_picture_it_says_and_shows_where() {
    // 256 squared is past the largest half float, and only the two pixels at the top right come to it.
    let statements = "mediump float d = 128.0 * floor(gl_FragCoord.x) * floor(gl_FragCoord.y / 2.0);
        color = vec4(d * d < 60000.0 || d * d / 1024.0 < 200.0);";
    let folder = Folder::new();
    folder.write("a.frag", fragment("", statements)).glc("test a.frag --size 4x3 --bless").expect(0);
    let found = folder.error("test a.frag --profile phone", 1);
    assert_says(&found, 7, &["`d * d` is Infinity", "8 of 48 values", "rows 0 to 0", "columns 2 to 3"]);
    let (_, frames) = decode_png(&folder.read("a.webgl2.failed.png"));
    assert_eq!(frames[0][..16], [255; 16]);
}

#[test]
fn a_loop_that_ends_only_in_float32_is_blamed_on_its_step() {
    let code = "void main() { mediump float t = 2040.0; float end = getXAtOutCoords();
        while (t < end)
            t += 1.0;
        setOutput(t); }";
    let folder = Folder::with(kernel(code, json!({"outputShape": [1], "inputs": {"x": [2060]}, "expected": [2060]})));
    assert_says(&folder.error(&format!("{TEST} --timeout 1"), 1), 3, &["is 2048", "a loop does not end"]);
    assert_eq!(folder.error("run p.json --profile phone --timeout 0.2", 3)["code"], "timeout");
}

#[test]
fn the_sanitizer_needs_no_expected_and_saves_no_wrong_result() {
    let folder = step(Value::Null);
    let ran = folder.glc("run p.json --sanitize --profile phone --format json").expect(1);
    assert_says(&ran.objects("severity")[0], 3, &["output [1] is 0, in place of 1"]);
    assert_eq!(ran.data(), [1.0, 0.0, 1.0]);
    folder.glc("run p.json --sanitize --profile phone -o out.json").expect(1);
    assert!(!folder.path.join("out.json").exists());
    for quiet in ["--sanitize --profile phone -i x=1,2,3", "--sanitize --gpu reference", "--profile phone"] {
        assert_eq!(folder.glc(&format!("run p.json {quiet}")).expect(0).stderr, "", "{quiet}");
    }
}

#[test]
fn a_tolerance_for_the_profile_holds_only_there() {
    let loose = |profile: &str, data: Value| step(json!({"data": data, "byProfile": {profile: {"atol": 1}}}));
    loose("phone", json!([1, 1, 1])).glc(TEST).expect(0);
    assert_eq!(loose("mobile", json!([1, 1, 1])).error(TEST, 1)["code"], "device-arithmetic");
    assert_eq!(loose("phone", json!([1, 0.5, 1])).error("test p.json --gpu reference", 1)["code"], "mismatch");
}
