//! What is found only between a vertex shader and a fragment shader.

use serde_json::json;

use crate::canvas::place;
use crate::support::Folder;

/// Each stage has its declarations on line 2, and names `used`.
fn pair(version: u32, vertex: &str, fragment: &str, used: [&str; 2]) -> Folder {
    let (head, output, name) = match version {
        100 => ("#version 100", "", "gl_FragColor"),
        _ => ("#version 300 es", "out vec4 color;", "color"),
    };
    let folder = Folder::new();
    folder.write("a.vert", format!("{head}\n{vertex}\nvoid main() {{ gl_Position = vec4({}); }}", used[0]));
    let main = format!("{output} void main() {{ {name} = vec4({}); }}", used[1]);
    folder.write("a.frag", format!("{head}\nprecision mediump float; {fragment}\n{main}"));
    folder
}

const LINK: &str = "check --link a.vert a.frag";

#[test]
fn each_mismatch_is_found_and_its_nearest_fix_passes() {
    for (version, vertex, wrong, right, used) in [
        (
            100,
            "varying float v;",
            "varying float w; const float v = 1.0; float f() { return w; }",
            "varying float v;",
            "v",
        ),
        (100, "varying vec2 v;", "varying vec3 v;", "varying lowp vec2 v;", "v.x"),
        (100, "varying float v[2];", "varying float v[3];", "varying float v[2];", "v[0]"),
        (100, "invariant varying float v;", "varying float v;", "invariant varying float v;", "v"),
        (300, "flat out float v;", "in float v;", "flat in float v;", "v"),
        (100, "uniform float u;", "uniform float u;", "uniform highp float u;", "u"),
        (300, "uniform int u;", "uniform highp uint u;", "uniform highp int u;", "u"),
        (
            300,
            "struct S { bool a, b; }; uniform S u;",
            "struct S { bool a, c; }; uniform S u;",
            "struct S { bool a, b; }; uniform S u;",
            "u.a",
        ),
    ] {
        let folder = pair(version, vertex, wrong, [used; 2]);
        folder.glc("check a.vert a.frag").expect(0);
        assert_eq!(place(&folder.error(LINK, 1)), "link-mismatch at a.frag:2", "{wrong}");
        pair(version, vertex, right, [used; 2]).glc(LINK).expect(0);
    }
}

#[test]
fn what_a_stage_does_not_use_is_not_held_against_it() {
    pair(100, "", "varying float v;", ["1", "1"]).glc(LINK).expect(0);
    pair(100, "varying vec2 v;", "varying vec3 v;", ["v.x", "1"]).glc(LINK).expect(0);
    pair(100, "attribute float u;", "uniform float u;", ["u", "u"]).glc(LINK).expect(0);
    pair(100, "varying float v;", "", ["v", "1"]).glc(LINK).expect(0);
    pair(100, "uniform float u;", "uniform float u;", ["1", "u"]).glc(LINK).expect(0);
    assert_eq!(pair(100, "uniform vec2 u;", "uniform float u;", ["1", "u"]).error(LINK, 1)["code"], "link-mismatch");
}

#[test]
fn a_samplers_precision_may_differ() {
    let used = ["texture2D(t, vec2(0))"; 2];
    pair(100, "uniform highp sampler2D t;", "uniform lowp sampler2D t;", used).glc(LINK).expect(0);
}

#[test]
fn blocks_are_matched_by_their_own_names_and_not_their_instances() {
    let link = |fragment| pair(300, "uniform A { highp float k; } a;", fragment, ["a.k", "1"]);
    link("uniform A { highp float k; } b;").glc(LINK).expect(0);
    link("uniform B { highp vec2 k; } a;").glc(LINK).expect(0);
    for wrong in ["uniform A { highp vec2 k; } b;", "uniform A { float k; } a;"] {
        assert_eq!(place(&link(wrong).error(LINK, 1)), "link-mismatch at a.frag:2", "{wrong}");
    }
}

#[test]
fn each_column_of_an_attribute_takes_one_of_sixteen_locations() {
    let link = |location: u32| {
        let vertex = format!("layout(location = 0) in mat2 m; layout(location = {location}) in vec4 p;");
        pair(300, &vertex, "", ["m[0].x + p", "1"])
    };
    assert_eq!(place(&link(1).error(LINK, 1)), "link-mismatch at a.vert:2");
    link(2).glc(LINK).expect(0);
    let five = pair(300, "in mat4 a, b, c, d; in vec4 p;", "", ["a * b * c * d * p", "1"]);
    assert_eq!(place(&five.error(LINK, 1)), "device-limit at a.vert:2");
}

#[test]
fn both_stages_have_one_version() {
    let folder = pair(300, "", "", ["1"; 2]);
    folder.write("a.vert", "void main() { gl_Position = vec4(1); }");
    assert_eq!(place(&folder.error(&format!("{LINK} --target webgl2"), 1)), "link-mismatch at a.frag:1");
}

#[test]
fn each_profile_has_its_number_of_varyings() {
    for (profile, most) in [("desktop", 30), ("mobile", 15), ("minimum", 8), ("own.json", 3)] {
        let link = |vectors: usize| {
            let declaration = format!("varying vec4 v[{vectors}];");
            let folder = pair(100, &declaration, &declaration, ["v[0]"; 2]);
            folder.write("own.json", r#"{"maxVaryingVectors": 3}"#);
            folder.glc(&format!("{LINK} --profile {profile} --format json"))
        };
        link(most).expect(0);
        assert_eq!(link(most + 1).expect(1).codes(), ["device-limit"], "{profile}");
    }
}

#[test]
fn a_program_with_both_stages_is_always_linked() {
    let folder = pair(100, "varying vec2 v;", "varying vec3 v;", ["v.x"; 2]);
    folder.write("p.json", json!({"vertexCodeFile": "a.vert", "fragmentCodeFile": "a.frag"}).to_string());
    for command in ["check p.json", "build p.json", "run a.frag --vertex a.vert"] {
        let found = folder.error(command, 1);
        assert_eq!(place(&found), "link-mismatch at a.frag:2", "{command}");
        assert_eq!(found["related"][0]["file"], "a.vert");
    }
}

#[test]
fn several_vertex_shaders_are_paired_by_name() {
    let folder = pair(100, "varying vec2 v;", "varying vec2 v;", ["v.x"; 2]);
    for ending in ["vert", "frag"] {
        folder.write(&format!("b.{ending}"), folder.text(&format!("a.{ending}")).replace("vec2", "vec3"));
    }
    assert_eq!(folder.glc("check --link .").expect(0).last_line(), "2 checked: 0 errors, 0 warnings");
    assert_eq!(place(&folder.error("check --link a.vert a.frag b.frag", 1)), "link-mismatch at b.frag:2");
    folder.write("c.frag", folder.text("a.frag"));
    assert_eq!(folder.error("check --link .", 2)["code"], "usage");
    assert_eq!(folder.error("check --link a.frag", 2)["code"], "usage");
}
