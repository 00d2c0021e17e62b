//! `--call` and `call`: the value of an expression in place of a picture.

use serde_json::{Value, json};

use crate::canvas::{DEVICES, place};
use crate::support::Folder;

fn library(code: &str) -> Folder {
    let folder = Folder::new();
    folder.write("a.glsl", code);
    folder
}

#[test]
fn every_type_comes_back_exactly() {
    let folder = library("float scaled(float v) { return v / 4.0 * 3.0; }");
    for (call, shape, dtype, data) in [
        ("scaled(-1000.5)", json!([]), "float32", vec![-750.375]),
        ("vec3(1e30,1e-30,16777215)", json!([3]), "float32", vec![1e30, 1e-30, 16777215.0]),
        ("ivec3(2147483647,-2147483647-1,-1)", json!([3]), "int32", vec![2147483647.0, -2147483648.0, -1.0]),
        ("uvec2(0xffffffffu,16777217u)", json!([2]), "uint32", vec![4294967295.0, 16777217.0]),
        ("lessThan(vec2(1,3),vec2(2))", json!([2]), "bool", vec![1.0, 0.0]),
        ("mat2x3(1,2,3,4,5,6)", json!([2, 3]), "float32", vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
    ] {
        for gpu in DEVICES {
            let ran = folder.glc(&format!("run a.glsl --call {call} --gpu {gpu} --format json")).expect(0);
            let result = ran.objects("data").remove(0);
            assert_eq!((&result["shape"], &result["dtype"], &ran.data()), (&shape, &dtype.into(), &data), "{gpu}");
        }
    }
}

#[test]
fn a_library_takes_the_language_of_the_target_and_full_precision() {
    let folder = library("int version() { return __VERSION__; }\nfloat next(float v) { return v + 1.0; }");
    folder.assert_draws("a.glsl --call version() --target webgl1", &[100.0], 0.0);
    folder.assert_draws("a.glsl --call version() --target webgl2", &[300.0], 0.0);
    folder.assert_draws("a.glsl --call next(70000.5) --profile half-float", &[70001.5], 0.0);
    folder.glc("check a.glsl --target all --deny-warnings").expect(0);
    assert_eq!(folder.error("run a.glsl", 2)["code"], "usage");
}

#[test]
fn a_call_reads_uniforms_samplers_and_macros() {
    let folder =
        library("uniform float gain; uniform sampler2D t; float at(float u) { return texture(t, vec2(u)).r; }");
    folder.assert_draws("a.glsl --call gain*at(0.5)+BIAS -u gain=3 -i t=[[2,6]] -D BIAS=0.5", &[12.5], 0.0);
}

#[test]
fn the_functions_of_a_whole_shader_can_be_called() {
    let plain = "precision highp float; float f(float v) { return v * v; }
        void main() { gl_FragColor = vec4(f(gl_FragCoord.x)); }";
    library(plain).assert_draws("a.glsl --call f(3.0)", &[9.0], 0.0);
    let toy = "float f() { return 2.0 * iTime; } void mainImage(out vec4 c, vec2 at) { c = vec4(f()); }";
    library(toy).assert_draws("a.glsl --call f() --time 4", &[8.0], 0.0);
}

#[test]
fn what_has_no_value_is_refused() {
    let folder = library(
        "struct S { float v; };
        void nothing() {}
        float here() { return gl_FragCoord.x; }
        float gone() { discard; return 1.0; }",
    );
    for (call, wanted) in [
        ("S(1.0)", "unsupported-construct at <command line>:1"),
        ("nothing()", "unsupported-construct at <command line>:1"),
        ("here()", "unsupported-construct at a.glsl:3"),
        ("gone()", "unsupported-construct at a.glsl:4"),
        ("heer()", "undeclared-name at <command line>:1"),
        ("here(1)", "no-matching-overload at <command line>:1"),
    ] {
        assert_eq!(place(&folder.error(&format!("run a.glsl --call {call}"), 1)), wanted, "{call}");
    }
}

#[test]
fn each_case_has_its_call_and_integers_must_match_exactly() {
    let folder = library("int twice(int n) { return 2 * n; }");
    let cases = json!({
        "right": {"call": "twice(1000000001)", "expected": 2000000002},
        "off_by_one": {"call": "twice(1000000001)", "expected": 2000000003},
        "close": {"call": "vec2(twice(1), 0.33333)", "expected": [2, 0.3333]},
        "short": {"call": "ivec3(twice(1))", "expected": [2, 2]},
    });
    folder.write("p.json", json!({"fragmentCodeFile": "a.glsl", "cases": cases}).to_string());
    for gpu in DEVICES {
        let ran = folder.glc(&format!("test p.json --gpu {gpu} --format json")).expect(1);
        let failed = ran.objects("status").into_iter().filter(|test| test["status"] != "passed");
        let mut failed = Vec::from_iter(failed.map(|test| test["name"].as_str().unwrap().to_owned()));
        failed.sort();
        assert_eq!(failed, ["p/off_by_one", "p/short"]);
        assert_eq!(ran.objects("passed")[0]["passed"], 2);
    }
}

#[test]
fn a_call_is_blessed_as_numbers() {
    let folder = library("uvec2 both(uint n) { return uvec2(n, ~n); }");
    folder.write("p.json", json!({"fragmentCodeFile": "a.glsl", "call": "both(1u)"}).to_string());
    folder.glc("test p.json --bless").expect(0);
    assert_eq!(folder.text("p.json").parse::<Value>().unwrap()["expected"]["data"], json!([1, u32::MAX - 1]));
    folder.glc("test p.json --gpu reference,llvmpipe").expect(0);
}

#[test]
fn a_call_from_the_command_line_is_not_blessed() {
    let folder = library("uvec2 both(uint n) { return uvec2(n, ~n); }");
    assert_eq!(folder.error("test a.glsl --call both(1u) --bless", 2)["code"], "usage");
    assert!(!folder.path.join("a.glsl.expected.npy").exists());
}

#[test]
fn a_call_sees_the_size_of_the_picture() {
    let folder = library("void mainImage(out vec4 c, vec2 at) { c = vec4(1); }");
    folder.assert_draws("a.glsl --call iResolution.xy --size 640x360", &[640.0, 360.0], 0.0);
}

#[test]
fn nothing_is_built_of_a_call() {
    let folder = library("void main() { gl_FragColor = vec4(1); }");
    let program = json!({"fragmentCodeFile": "a.glsl", "cases": {"drawn": {}, "called": {"call": "1.0"}}});
    let built = folder.write("p.json", program.to_string()).glc("build p.json --emit frag --format json").expect(0);
    assert_eq!(Vec::from_iter(built.objects("file").iter().map(|it| it["file"].clone())), ["p.drawn.webgl1.frag"]);
}
