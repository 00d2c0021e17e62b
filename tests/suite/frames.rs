//! Frames, feedback, and pipelines that have shaders.

use serde_json::{Value, json};

use crate::canvas::{DEVICES, decode_png, fragment, picture, shader};
use crate::support::Folder;

/// A pass of Shadertoy's, with `c` for the colour and `LAST(channel)` for that channel's texel here.
fn toy(name: &str, statements: &str, mut more: Value) -> Value {
    let last = "#define LAST(channel) texelFetch(channel, ivec2(at), 0)";
    more["fragmentCode"] = format!("{last}\nvoid mainImage(out vec4 c, vec2 at) {{ {statements} }}").into();
    more["name"] = name.into();
    more
}

fn pipeline(passes: Value) -> Folder {
    Folder::with(json!({"size": [1, 1], "passes": passes}))
}

#[test]
fn the_clock_advances_with_each_frame_and_the_last_is_the_result() {
    let more = json!({"size": [1, 1], "outputFormat": "rgba32f", "time": 2, "frames": 4, "frameRate": 8});
    let folder = Folder::with(toy("clock", "c = vec4(iTime, iFrame, iTimeDelta, 0);", more));
    folder.assert_draws("p.json", &[2.375, 3.0, 0.125, 1.0], 0.0);
    folder.assert_draws("p.json --frames 2 --frame-rate 2", &[2.5, 1.0, 0.5, 1.0], 0.0);
}

#[test]
fn an_animated_png_has_every_frame_and_a_transition_runs_from_end_to_end() {
    let folder = Folder::new();
    folder.write("a.glsl", "vec4 transition(vec2 uv) { return vec4(progress, 1.0 - progress, 0, 1); }");
    let frames = Vec::from_iter((0..4).map(|frame| [85 * frame, 255 - 85 * frame, 0, 255].repeat(2)));
    for gpu in DEVICES {
        folder.glc(&format!("run a.glsl --size 2x1 --frames 4 --frame-rate 25 -o a.png --gpu {gpu}")).expect(0);
        assert_eq!(decode_png(&folder.read("a.png")), ([2, 1], frames.clone()));
    }
    let reader = png::Decoder::new(std::io::Cursor::new(folder.read("a.png"))).read_info().unwrap();
    let control = reader.info().frame_control.unwrap();
    assert_eq!(u32::from(control.delay_den), 25 * u32::from(control.delay_num));
}

#[test]
fn feedback_reads_the_last_frame_the_right_way_up_and_starts_at_zero() {
    let code = "color = 2.0 * texelFetch(last, ivec2(gl_FragCoord.xy), 0) + vec4(gl_FragCoord.xy, 1, 0);";
    let folder =
        Folder::with(shader("uniform highp sampler2D last;", code, json!({"size": [2, 3], "feedback": "last"})));
    for (frames, sum) in [(1, 1.0), (2, 3.0), (5, 31.0)] {
        let wanted = picture([2, 3], |x, y| [sum * x, sum * y, sum, 0.0]);
        folder.assert_draws(&format!("p.json --frames {frames}"), &wanted, 0.0);
    }
}

#[test]
fn feedback_starts_from_an_input_or_an_earlier_pass_only_in_the_first_frame() {
    let doubled = |more| shader("uniform highp sampler2D last;", "color = 2.0 * texture(last, vec2(0.5));", more);
    let from_input = Folder::with(doubled(json!({"feedback": "last", "inputs": {"last": [[[1, 2, 3, 4]]]}})));
    let first = shader("", "color = vec4(1, 2, 3, 4);", json!({"name": "last"}));
    let from_pass = pipeline(json!([first, doubled(json!({"name": "doubled", "feedback": "last"}))]));
    for folder in [from_input, from_pass] {
        folder.assert_draws("p.json", &[2.0, 4.0, 6.0, 8.0], 0.0);
        folder.assert_draws("p.json --frames 3", &[8.0, 16.0, 24.0, 32.0], 0.0);
        let built = folder.glc("build p.json --emit manifest --frames 3 --time 2 --frame-rate 8").expect(0);
        let manifest: Value = built.stdout.parse().unwrap();
        assert_eq!(manifest["steps"].as_array().unwrap().last().unwrap()["samplers"][0]["inFirstFrame"], "last");
        assert_eq!(
            ["time", "frames", "frameRate"].map(|key| manifest["clock"][key].as_f64().unwrap()),
            [2.0, 3.0, 8.0]
        );
    }
}

#[test]
fn an_earlier_pass_is_read_in_this_frame_and_a_later_one_in_the_last() {
    let folder = pipeline(json!([
        toy("a", "c = LAST(iChannel0) + LAST(iChannel1) + 1.0;", json!({"bind": {"iChannel0": "a", "iChannel1": "b"}})),
        toy("b", "c = 10.0 * LAST(iChannel0);", json!({"bind": {"iChannel0": "a"}})),
        toy(
            "image",
            "c = vec4(LAST(iChannel0).a, LAST(iChannel1).a, iFrame, 0);",
            json!({"bind": {"iChannel0": "a", "iChannel1": "b"}, "outputFormat": "rgba32f"})
        ),
    ]));
    let a = (0..3).fold(0.0, |a, _| a + 10.0 * a + 1.0);
    folder.assert_draws("p.json --frames 3", &[a, 10.0 * a, 2.0, 1.0], 0.0);
    folder.assert_draws("p.json --frames 3 --pass a", &[a; 4], 0.0);
}

#[test]
fn a_repeated_pass_counts_its_draws_while_time_goes_by_frames() {
    let code = "c = vec4(LAST(iChannel0).r + 1.0, iFrame, iTime, 0);";
    let folder =
        pipeline(json!([toy("sum", code, json!({"repeat": 3, "feedback": "iChannel0", "outputFormat": "rgba32f"}))]));
    folder.assert_draws("p.json", &[3.0, 2.0, 0.0, 1.0], 0.0);
    folder.assert_draws("p.json --frames 2 --frame-rate 4", &[6.0, 5.0, 0.25, 1.0], 0.0);
}

#[test]
fn a_repeated_pass_starts_from_the_input_of_its_feedbacks_name() {
    let more = json!({"name": "doubled", "repeat": 3, "feedback": "x", "size": [1, 2]});
    let pass = shader("uniform highp sampler2D x; in vec2 uv;", "color = 2.0 * texture(x, uv);", more);
    let folder = Folder::with(json!({"inputs": {"x": [[1], [5]]}, "passes": [pass]}));
    folder.assert_draws("p.json", &[8.0, 8.0, 8.0, 8.0, 40.0, 40.0, 40.0, 8.0], 0.0);
}

#[test]
fn a_pass_keeps_its_own_size_and_is_stored_in_eight_bits_by_default() {
    let folder = Folder::with(json!({"passes": [
        {"name": "small", "use": "small.frag", "size": [2, 1]},
        {"name": "large", "use": "large.frag", "outputFormat": "rgba32f"},
    ]}));
    folder.write("small.frag", fragment("", "color = vec4(floor(gl_FragCoord.x) * 7.0, 0.25, 0, 1);"));
    folder.write("large.frag", fragment("uniform sampler2D small; in vec2 uv;", "color = texture(small, uv);"));
    let wanted = [0.0, 0.25, 0.75, 1.0].map(|red| [red, 64.0 / 255.0, 0.0, 1.0]);
    // A driver may filter bytes in bytes.
    folder.assert_draws("p.json --size 4x1", wanted.as_flattened(), 1.0 / 255.0);
    folder.assert_draws("p.json --size 4x1 --pass small", &[wanted[0], wanted[3]].concat(), 1e-7);
}

#[test]
fn kernels_and_shaders_hand_on_their_rows_in_order() {
    let draw = "color = texture(numbers, uv) + vec4(0, 100.0 * floor(gl_FragCoord.y), 0, 0);";
    let folder = Folder::with(json!({"passes": [
        {"name": "numbers", "outputShape": [2, 3],
         "userCode": "void main() { ivec2 at = getOutputCoords(); setOutput(float(10 * at.x + at.y)); }"},
        shader("uniform highp sampler2D numbers; in vec2 uv;", draw, json!({"name": "drawn", "size": [3, 2]})),
        {"name": "green", "variableNames": ["drawn"], "outputShape": [2, 3],
         "userCode": "void main() { ivec2 at = getOutputCoords(); setOutput(getDrawn(at.x, at.y, 1)); }"},
    ]}));
    folder.assert_draws("p.json", &[100.0, 101.0, 102.0, 10.0, 11.0, 12.0], 1e-3);
}

#[test]
fn what_a_pipeline_cannot_do_is_refused() {
    let reader = |more| toy("reader", "c = LAST(iChannel0);", more);
    let later = json!({"name": "later", "outputShape": [1, 1], "userCode": "void main() { setOutput(1.0); }"});
    for (passes, code) in [
        (json!([reader(json!({"bind": {"iChannel0": "later"}})), later]), "invalid-value"),
        (json!([reader(json!({"feedback": "iChannel7"}))]), "unknown-name"),
        (
            json!([reader(json!({"feedback": "iChannel0", "samplers": {"iChannel0": {"flip": false}}}))]),
            "invalid-value",
        ),
        (json!([reader(json!({"call": "1.0"}))]), "invalid-value"),
    ] {
        assert_eq!(pipeline(passes.clone()).error("check p.json", 1)["code"], code, "{passes}");
    }
}

#[test]
fn the_sanitizer_says_in_which_frame() {
    let more = json!({"size": [1, 1], "frames": 4});
    let folder = Folder::with(toy("root", "c = vec4(sqrt(abs(float(iFrame - 2)) - 0.5));", more));
    let ran = folder.glc("run p.json --sanitize --gpu reference --format json").expect(0);
    let found = ran.objects("severity").remove(0);
    assert!(found["code"] == "undefined-math" && found["help"].to_string().contains("frame 2"), "{found}");
}
