//! What each host puts around a shader, and hosts of the user's own.

use serde_json::json;

use crate::canvas::{encode_png, picture, place};
use crate::support::Folder;

const FLOATS: &str = "a.glsl --output-format rgba32f";

fn with_code(code: &str) -> Folder {
    let folder = Folder::new();
    folder.write("a.glsl", code);
    folder
}

fn toy(statements: &str) -> Folder {
    with_code(&format!("void mainImage(out vec4 c, in vec2 at) {{\n{statements}\n}}"))
}

#[test]
fn shadertoy_sets_its_uniforms_and_makes_the_picture_opaque() {
    let folder = toy("c = vec4(at / iResolution.xy, iTime + iTimeDelta + iMouse.x, 0.25);");
    let wanted = |blue| picture([4, 2], |x, y| [x / 4.0, y / 2.0, blue, 1.0]);
    folder.assert_draws(&format!("{FLOATS} --size 4x2 --time -3 --frame-rate 4"), &wanted(-2.75), 1e-6);
    folder.assert_draws(
        &format!("{FLOATS} --size 4x2 -u iTime=1 -u iTimeDelta=2 -u iMouse=4,0,0,0"),
        &wanted(7.0),
        1e-6,
    );
}

#[test]
fn shadertoys_channels_repeat_and_have_mipmaps_and_sizes() {
    let code = "c.r = textureLod(iChannel1, vec2(1.375, 0.5), 0.0).r; c.g = textureLod(iChannel1, at, 2.0).r;
        c.b += iChannelResolution[1].x;";
    toy(code).assert_draws(&format!("{FLOATS} --size 1x1 -i iChannel1=[[1,2,4,9]]"), &[2.0, 4.0, 4.0, 1.0], 1e-6);
}

#[test]
fn an_error_is_on_the_users_line_and_knows_the_hosts_names() {
    let found = toy("c = vec4(iResoluton, 1);").error("check a.glsl", 1);
    assert_eq!(place(&found), "undeclared-name at a.glsl:2");
    assert!(found["help"].to_string().contains("`iResolution`"), "{found}");
    let clash = with_code("\nuniform float iTime;\nvoid mainImage(out vec4 c, vec2 at) { c = vec4(iTime); }");
    assert_eq!(place(&clash.error("check a.glsl", 1)), "redefinition at a.glsl:2");
}

#[test]
fn a_whole_shader_gets_no_prelude_whatever_names_it_uses() {
    let code = "precision highp float;\nuniform float iTime;\nuniform mat4 viewMatrix;
void mainImage(out vec4 c, vec2 at) { c = viewMatrix[0] + iTime; }
void main() { mainImage(gl_FragColor, gl_FragCoord.xy); }\n";
    assert_eq!(with_code(code).glc("build a.glsl").expect(0).stdout, code);
}

#[test]
fn what_is_built_runs_as_a_plain_shader() {
    let folder = toy("c = vec4(at, iResolution.x, 0);");
    folder.glc("build a.glsl -o out").expect(0);
    let run = "out/a.webgl2.frag --size 2x1 --output-format rgba32f -u iResolution=9,9,1 -A unused-uniform";
    folder.assert_draws(run, &picture([2, 1], |x, y| [x, y, 9.0, 1.0]), 0.0);
    folder.glc("check --link out/a.webgl2.vert out/a.webgl2.frag").expect(0);
}

#[test]
fn a_transition_mixes_its_pictures_and_crops_them_to_cover() {
    let folder = with_code("vec4 transition(vec2 uv) { return mix(getFromColor(uv), getToColor(uv), progress); }");
    let greys = |greys: &[u8]| Vec::from_iter(greys.iter().flat_map(|&grey| [grey; 4]));
    folder.write("from.png", encode_png([2, 1], &greys(&[40, 80])));
    folder.write("to.png", encode_png([4, 1], &greys(&[255, 120, 240, 255])));
    for (time, wanted) in [(0.0, [40, 80]), (0.25, [60, 120]), (7.0, [120, 240])] {
        let wanted = Vec::from_iter(greys(&wanted).into_iter().map(|byte| f64::from(byte) / 255.0));
        folder.assert_draws(&format!("a.glsl --size 2x1 -i from=from.png -i to=to.png --time {time}"), &wanted, 1e-6);
    }
}

#[test]
fn a_transitions_parameters_have_their_defaults_in_comments() {
    let folder = with_code(
        "uniform float a; // = -0.5; prose
        uniform vec2 b;// =vec2(2.0)
        uniform ivec2 c /* = ivec2(3, 4) */;
        uniform bool d; // = true
        vec4 transition(vec2 uv) { return vec4(2.0 * a, b.x + b.y, 10 * c.x + c.y, d ? ratio : 0.0); }",
    );
    folder.assert_draws(&format!("{FLOATS} --size 1x2"), &[-1.0, 4.0, 34.0, 0.5].repeat(2), 0.0);
    folder.assert_draws(&format!("{FLOATS} --size 1x1 -u a=3"), &[6.0, 4.0, 34.0, 1.0], 0.0);
}

#[test]
fn glslviewer_fills_the_uniforms_that_are_declared() {
    let folder = with_code(
        "precision highp float; uniform vec2 u_resolution, u_mouse, u_tex0Resolution; uniform float u_time;
        uniform sampler2D u_tex0;
        void main() {
          gl_FragColor = vec4(u_resolution.y, u_time, u_tex0Resolution.x, texture2D(u_tex0, vec2(1.125, 0.5)).r);
        }",
    );
    let run = format!("{FLOATS} --size 1x2 --time 3");
    folder.assert_draws(&format!("{run} -i u_tex0=[[5,6,7,8]]"), &[2.0, 3.0, 4.0, 5.0].repeat(2), 0.0);
    // WebGL 1 cannot repeat three texels, so they are clamped.
    folder.assert_draws(&format!("{run} -i u_tex0=[[5,6,7]]"), &[2.0, 3.0, 3.0, 7.0].repeat(2), 0.0);
    let plain = folder.glc(&format!("run {run} -i u_tex0=[[5,6,7,8]] --host plain --format json")).expect(0);
    assert_eq!(plain.data(), [0.0, 0.0, 0.0, 8.0].repeat(2));
}

#[test]
fn three_takes_chunks_from_the_users_package() {
    let folder = with_code("#include <tint>\nvarying vec2 vUv;\nvoid main() { gl_FragColor = vec4(vUv, tint(), 1); }");
    assert_eq!(place(&folder.error("check a.glsl", 1)), "missing-include at a.glsl:1");
    let chunk = "node_modules/three/src/renderers/shaders/ShaderChunk/tint.glsl.js";
    folder.write(chunk, "export default /* glsl */`\nfloat tint() { return cameraPosition.z + 2.0; }\n`;");
    folder.assert_draws(&format!("{FLOATS} --size 2x2"), &picture([2, 2], |x, y| [x / 2.0, y / 2.0, 3.0, 1.0]), 1e-6);
}

#[test]
fn threes_vertex_shader_gets_a_plane_that_fills_the_view() {
    let folder = with_code("varying vec3 given; void main() { gl_FragColor = vec4(given, 1); }");
    let vertex = "varying vec3 given; void main() {
        given = vec3(uv, (normalMatrix * normal).z);
        gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
    }";
    let wanted = picture([4, 2], |x, y| [x / 4.0, y / 2.0, 1.0, 1.0]);
    folder.write("a.vert", vertex).assert_draws(&format!("{FLOATS} --size 4x2 --vertex a.vert"), &wanted, 1e-6);
}

#[test]
fn a_host_of_ones_own_is_a_file_or_an_object() {
    let host = json!({
        "entry": "shade",
        "fragment": {
            "before": ["#version 300 es", "precision highp float;", "uniform vec4 facts;", "out vec4 result;"],
            "whenNamed": {"twice": "float twice(float v) { return 2.0 * v; }"},
            "after": "void main() { result = shade(); }",
        },
        "uniforms": {"facts": ["aspect", "time", "frameRate", 7]},
    });
    let folder = with_code("vec4 shade() { return facts * twice(1.0); }");
    let wanted = [4.0, 10.0, 60.0, 14.0].repeat(2);
    folder.write("own.json", host.to_string());
    folder.assert_draws(&format!("{FLOATS} --size 2x1 --time 5 --host own.json"), &wanted, 0.0);
    let program = json!({"fragmentCodeFile": "a.glsl", "host": host, "size": [2, 1], "time": 5});
    folder.write("p.json", program.to_string()).assert_draws("p.json --output-format rgba32f", &wanted, 0.0);
    folder.write("a.glsl", "vec4 shade() { return facts; }");
    assert!(!folder.glc("build p.json").expect(0).stdout.contains("twice"));
}

#[test]
fn a_host_extends_a_built_in_one_and_its_faults_are_reported() {
    let folder = toy("c = vec4(iTime, iBeat, iResolution.x, 0);");
    let host =
        json!({"extends": "shadertoy", "before": "uniform float iBeat;", "uniforms": {"iBeat": 120, "iTime": 9}});
    folder.write("own.json", host.to_string());
    folder.assert_draws(&format!("{FLOATS} --size 1x1 --host own.json"), &[9.0, 120.0, 1.0, 1.0], 0.0);
    folder.write("own.json", "{\n\"uniforms\": {\"iBeat\": \"tme\"}}");
    assert_eq!(place(&folder.error("check a.glsl --host own.json", 1)), "invalid-value at own.json:2");
    assert!(folder.error("check a.glsl --host shadretoy", 2)["help"].to_string().contains("`shadertoy`"));
}

#[test]
fn each_starter_is_clean_and_draws_the_same_on_both_devices() {
    for host in ["plain", "shadertoy", "gl-transitions", "glslviewer", "three"] {
        let folder = Folder::new();
        folder.glc(&format!("new --host {host}")).expect(0);
        folder.glc(&format!("check shader.glsl --host {host} --deny-warnings")).expect(0);
        let inputs = if host == "gl-transitions" { " -i from=[[0]] -i to=[[1]]" } else { "" };
        let time = if ["plain", "three"].contains(&host) { "" } else { " --time 0.5" };
        let run = format!("shader.glsl --host {host} --size 8x4{time}{inputs}");
        let drawn = folder.data(&format!("{run} --gpu reference"));
        assert!(drawn.chunks(4).any(|pixel| pixel != &drawn[..4]), "{host} draws one colour");
        folder.assert_draws(&run, &drawn, 1.5 / 255.0);
    }
}

#[test]
fn a_pipeline_or_a_case_may_name_the_host() {
    let folder = with_code("void main() { gl_FragColor = vec4(LEVEL); }");
    let host = |level: u32| json!({"before": format!("#define LEVEL {level}")});
    let pass = json!({"name": "a", "use": "a.glsl", "outputFormat": "rgba32f"});
    let program = json!({"size": [1, 1], "host": host(2), "passes": [pass], "cases": {"other": {"host": host(3)}}});
    folder.write("p.json", program.to_string()).assert_draws("p.json", &[2.0; 4], 0.0);
    folder.assert_draws("p.json --case other", &[3.0; 4], 0.0);
}

#[test]
fn only_the_pragmas_that_a_host_lists_go_without_a_warning() {
    let folder = with_code("#pragma unroll\nvoid main() { gl_FragColor = vec4(1); }");
    let codes = |pragma: &str| {
        folder.write("own.json", json!({"pragmas": [pragma]}).to_string());
        folder.glc("check a.glsl --host own.json --format json").expect(0).codes()
    };
    assert_eq!(["unroll", "inline"].map(codes), [vec![], vec!["compiler-warning"]]);
}

#[test]
fn a_flag_that_the_host_has_no_use_for_is_explained() {
    let folder = Folder::new();
    folder.write("toy.glsl", "void mainImage(out vec4 c, vec2 p) { c = vec4(iTime); }");
    folder.write("new.frag", "#version 300 es\nout highp vec4 c;\nvoid main() { c = vec4(1); }");
    for (file, says) in
        [("toy.glsl", "the host `shadertoy` needs WebGL 2"), ("new.frag", "`#version 300 es` needs WebGL 2")]
    {
        let fault =
            folder.glc(&format!("check {file} --target all --format json")).expect(1).objects("severity").remove(0);
        assert_eq!((&fault["message"], &fault["file"], &fault["line"]), (&json!(says), &json!(file), &json!(1)));
    }
    assert_eq!(folder.glc("check new.frag --time 2 --format json").expect(0).codes(), ["usage"]);
    assert_eq!(folder.glc("check toy.glsl --time 2 --format json").expect(0).codes(), [""; 0]);
}

#[test]
fn a_fault_in_any_code_of_a_host_is_the_hosts() {
    let folder = Folder::new();
    folder.write("a.frag", "void main() { gl_FragColor = vec4(1); }");
    let large = " ".repeat(600_000);
    for (when_named, code) in
        [(json!({"gl_FragColor": "int a, a;"}), "invalid-glsl"), (json!({"a": large, "b": large}), "limit-exceeded")]
    {
        folder.write("h.json", json!({"fragment": {"whenNamed": when_named}}).to_string());
        assert_eq!(folder.glc("check a.frag --host h.json --format json").expect(1).codes(), [code]);
    }
}
