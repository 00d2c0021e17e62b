//! Drawing a picture, saving it, and holding it to an earlier one.

use serde_json::{Value, json};

use crate::canvas::{DEVICES, HEAD, decode_png, encode_png, fragment, picture, place, shader};
use crate::support::{COPY, Folder, kernel};

fn with_shader(declarations: &str, statements: &str) -> Folder {
    let folder = Folder::new();
    folder.write("a.frag", fragment(declarations, statements));
    folder
}

#[test]
fn the_top_row_comes_first_in_a_tensor_and_in_a_file() {
    let folder = with_shader("", "color = vec4(floor(gl_FragCoord.xy), 7, 255) / 255.0;");
    let bytes = picture([3, 2], |x, y| [x.floor(), y.floor(), 7.0, 255.0]);
    folder.assert_draws("a.frag --size 3x2", &Vec::from_iter(bytes.iter().map(|byte| byte / 255.0)), 1e-7);
    for gpu in DEVICES {
        let ran = folder.glc(&format!("run a.frag --size 3x2 -o a.png --gpu {gpu} --format json")).expect(0);
        assert_eq!(ran.objects("shape")[0]["shape"], json!([2, 3, 4]));
        assert_eq!(decode_png(&folder.read("a.png")), ([3, 2], vec![bytes.iter().map(|&byte| byte as u8).collect()]));
    }
}

#[test]
fn each_format_stores_what_it_can() {
    let folder = with_shader("uniform vec4 given;", "color = given;");
    let run = "a.frag --size 1x1 -u given=0.25,-3,2049.25,0.1";
    folder.assert_draws(&run.replace("0.1", "0.11"), &[64.0 / 255.0, 0.0, 1.0, 28.0 / 255.0], 1e-7);
    folder.assert_draws(&format!("{run} --output-format rgba16f"), &[0.25, -3.0, 2050.0, 1638.0 / 16384.0], 1e-8);
    folder.assert_draws(&format!("{run} --output-format rgba32f"), &[0.25, -3.0, 2049.25, 0.1], 1e-8);
}

#[test]
fn a_picture_is_512_pixels_square_by_default_and_endings_take_any_case() {
    let folder = Folder::new();
    for name in ["a.FRAG", "a.fs", "a.Glsl"] {
        folder.write(name, "void main() { gl_FragColor = vec4(1); }");
        let manifest: Value = folder.glc(&format!("build {name} --emit manifest")).expect(0).stdout.parse().unwrap();
        assert_eq!(manifest["textures"][0]["shape"], json!([512, 512, 4]));
    }
}

#[test]
fn one_varying_spans_the_picture_and_discarded_pixels_are_clear() {
    let folder = Folder::new();
    let code = "varying highp vec2 vUv; void main() { if (vUv.x > 0.75) discard; gl_FragColor = vec4(vUv, LEVEL, 1); }";
    folder.write("a.frag", code);
    let wanted = picture([4, 2], |x, y| if x > 3.0 { [0.0; 4] } else { [x / 4.0, y / 2.0, 5.0, 1.0] });
    for target in ["webgl1", "webgl2"] {
        let arguments = format!("a.frag --size 4x2 --output-format rgba32f -D LEVEL=5 --target {target}");
        folder.assert_draws(&arguments, &wanted, 1e-6);
    }
}

#[test]
fn that_varying_is_known_by_the_end_of_its_name() {
    let named =
        |name: &str| Folder::with(shader(&format!("in vec2 {name};"), &format!("color = {name}.xyxy;"), Value::Null));
    for name in ["v_uv0", "vTexCoord", "vTextureCoord", "st", "coord"] {
        assert_eq!(named(name).data("p.json --gpu reference"), [0.5; 4], "{name}");
    }
    for name in ["vertex", "worldCoord", "uvScale", "texelSize"] {
        assert_eq!(named(name).error("run p.json", 1)["code"], "unsupported-construct", "{name}");
    }
}

#[test]
fn derivatives_grow_to_the_right_and_upwards() {
    let code = "float v = dot(gl_FragCoord.xy, vec2(2, -3)); color = vec4(dFdx(v), dFdy(v), fwidth(v), 1);";
    let folder = Folder::with(shader("", code, json!({"size": [3, 3]})));
    folder.assert_draws("p.json", &[2.0, -3.0, 5.0, 1.0].repeat(9), 0.0);
}

#[test]
fn what_is_not_set_is_black_with_a_warning_that_names_the_flag() {
    let declarations = "uniform float level; uniform sampler2D photo;";
    let folder = Folder::with(shader(declarations, "color = texture(photo, vec2(0.5)) + level;", Value::Null));
    for gpu in DEVICES {
        let ran = folder.glc(&format!("run p.json --gpu {gpu} --format json")).expect(0);
        assert_eq!(ran.data(), [0.0, 0.0, 0.0, 1.0]);
        assert_eq!(ran.codes().len(), 2, "{}", ran.stderr);
        assert!(ran.stderr.contains("--uniform level=") && ran.stderr.contains("--input photo="), "{}", ran.stderr);
    }
}

#[test]
fn a_picture_past_the_limits_is_refused() {
    let folder = with_shader("", "color = vec4(1);");
    folder.write("p.json", shader("", "color = vec4(1);", json!({"size": [100_000, 100_000]})).to_string());
    folder.glc("check a.frag --size 8192x8192").expect(0);
    for (arguments, code) in [
        ("a.frag --size 8193x8192", "limit-exceeded"),
        ("a.frag --size 4294967296x4294967296", "limit-exceeded"),
        ("p.json", "limit-exceeded"),
        ("a.frag --size 16385x1", "device-limit"),
        ("a.frag --size 1x4097 --profile mobile", "device-limit"),
        ("a.frag --size 512x512 --frames 1025 -o a.png", "limit-exceeded"),
    ] {
        assert_eq!(folder.error(&format!("run {arguments}"), 1)["code"], code, "{arguments}");
    }
    folder.glc("run a.frag --size 0x4").expect(2);
}

#[test]
fn what_cannot_be_run_is_still_checked() {
    for (declarations, statements) in [
        ("uniform samplerCube sky;", "color = texture(sky, vec3(1));"),
        ("uniform highp sampler3D fog;", "color = texture(fog, vec3(1));"),
        ("uniform sampler2D pair[2];", "color = texture(pair[1], vec2(1));"),
        ("uniform Block { vec4 tint; };", "color = tint;"),
        ("in vec3 normal;", "color = vec4(normal, 1);"),
        ("", "color = vec4(1); gl_FragDepth = 0.5;"),
    ] {
        let folder = with_shader(declarations, statements);
        folder.glc("check a.frag").expect(0);
        let line = if declarations.is_empty() { 6 } else { 5 };
        assert_eq!(place(&folder.error("run a.frag --size 1x1", 1)), format!("unsupported-construct at a.frag:{line}"));
    }
    let folder = Folder::new();
    let outputs = "layout(location = 0) out vec4 color; layout(location = 1) out vec4 other;";
    folder.write("a.frag", HEAD.replace("out vec4 color;", outputs) + "void main() { color = other = vec4(1); }");
    folder.glc("check a.frag").expect(0);
    assert_eq!(folder.error("run a.frag", 1)["code"], "unsupported-construct");
}

#[test]
fn only_shaders_and_manifests_are_built_of_a_shader() {
    let folder = with_shader("", "color = vec4(1);");
    assert_eq!(folder.glc("build a.frag").expect(0).stdout, folder.text("a.frag"));
    for flags in ["--emit js", "--emit tfjs", "--emit wgsl", "--emit webgpu", "--engine compute"] {
        assert_eq!(folder.error(&format!("build a.frag {flags}"), 1)["code"], "unsupported-construct", "{flags}");
    }
}

#[test]
fn a_folders_shaders_are_checked_only_when_asked() {
    let folder = Folder::with(kernel(COPY, Value::Null));
    folder.write("deep/a.frag", "void main() {\n  oops;\n}");
    assert_eq!(folder.glc("check .").expect(0).last_line(), "1 checked: 0 errors, 0 warnings");
    assert_eq!(place(&folder.error("check . --shaders", 1)), "undeclared-name at deep/a.frag:2");
}

#[test]
fn the_sanitizer_allows_discard_but_not_a_forgotten_pixel() {
    let sanitize = |exit: &str| {
        with_shader("", &format!("if (gl_FragCoord.x > 1.0) {exit}; color = vec4(1);"))
            .glc("run a.frag --size 2x1 --sanitize --format json")
    };
    assert_eq!(sanitize("discard").expect(0).codes(), [""; 0]);
    assert_eq!(sanitize("return").expect(1).codes(), ["unwritten-output"]);
}

#[test]
fn the_sanitizer_finds_a_fetch_outside_the_picture() {
    let sanitize = |shift: &str| {
        let statements = format!("color = texelFetch(t, ivec2(gl_FragCoord.xy) + ivec2({shift}), 0);");
        let more = json!({"size": [2, 1], "inputs": {"t": [[1, 2]]}});
        Folder::with(shader("uniform highp sampler2D t;", &statements, more))
            .glc("run p.json --sanitize --gpu reference --format json")
    };
    assert_eq!(sanitize("0, 0").codes(), [""; 0]);
    let found = sanitize("1, 0").objects("severity").remove(0);
    assert!(found["code"] == "out-of-range-read" && found["message"].as_str().unwrap().contains("(2, 0)"), "{found}");
}

#[test]
fn the_sanitizer_finds_a_nan_that_eight_bits_hide() {
    let folder = with_shader("uniform float k;", "color = vec4(k / k);");
    let codes =
        |k| folder.glc(&format!("run a.frag --size 1x1 -u k={k} --sanitize --gpu reference --format json")).codes();
    assert_eq!([0, 1].map(codes), [vec!["undefined-math"], vec![]]);
}

#[test]
fn a_trace_names_a_pixel_by_its_row_from_the_top_and_its_column() {
    let folder = with_shader("", "vec2 at = gl_FragCoord.xy; color = at.xyxy;");
    let ran = folder.glc("run a.frag --size 4x3 --trace 0,1 --format json").expect(0);
    assert_eq!(ran.objects("events")[0]["events"][0]["value"].to_string().replace(' ', ""), "[1.5,2.5]");
}

#[test]
fn a_bare_shader_is_blessed_beside_itself_and_a_failure_is_shown_side_by_side() {
    let folder = with_shader("", "color = vec4(0.2, 0.4, 0.6, 1);");
    assert_eq!(folder.error("test a.frag", 1)["code"], "missing-expected");
    folder.glc("test a.frag --size 3x2 --bless").expect(0);
    assert_eq!(decode_png(&folder.read("a.frag.expected.png")), ([3, 2], vec![[51, 102, 153, 255].repeat(6)]));
    assert_eq!(folder.glc("test a.frag --gpu reference,llvmpipe").expect(0).last_line(), "1 passed, 0 failed");
    assert!(!folder.path.join("a.webgl2.failed.png").exists());

    folder.write("a.frag", fragment("", "color = vec4(0.2, 0.4, 0.8, 1);"));
    assert_eq!(folder.error("test a.frag --gpu reference", 1)["code"], "mismatch");
    let ([width, height], frames) = decode_png(&folder.read("a.webgl2.failed.png"));
    let top_row = Vec::from_iter(frames[0].chunks(4).take(width as usize));
    let starts = [[51, 102, 153, 255], [51, 102, 204, 255]].map(|colour| top_row.iter().position(|it| *it == colour));
    assert!(height == 2 && width >= 9 && starts[0] == Some(0) && starts[1] >= Some(3), "{top_row:?}");

    folder.glc("test a.frag --gpu reference --diff-dir shown").expect(1);
    assert_eq!(folder.read("shown/a.webgl2.failed.png"), folder.read("a.webgl2.failed.png"));

    folder.write("a.frag", fragment("", "color = vec4(0.2, 0.4, 0.6, 1);")).glc("test a.frag").expect(0);
    assert!(!folder.path.join("a.webgl2.failed.png").exists());
}

#[test]
fn a_program_with_no_size_takes_that_of_its_expected_picture() {
    let with = |size: Value| {
        let folder = Folder::with(shader("", "color = vec4(1);", json!({"size": size, "expected": {"file": "e.png"}})));
        folder.write("e.png", encode_png([3, 2], &[255; 24]));
        folder
    };
    with(Value::Null).assert_draws("p.json", &[1.0; 24], 0.0);
    assert_eq!(with(json!([2, 3])).error("test p.json", 1)["code"], "shape-mismatch");
}

#[test]
fn floats_are_blessed_as_numbers_and_a_programs_picture_as_a_png() {
    let folder = with_shader("", "color = vec4(0.2, 0.4, 7, 1);");
    folder.glc("test a.frag --size 2x1 --output-format rgba32f --bless").expect(0);
    assert!(folder.read("a.frag.expected.npy").ends_with(&[7f32, 1.0].map(f32::to_le_bytes).concat()));
    folder.glc("test a.frag --output-format rgba32f").expect(0);

    folder.write("p.json", json!({"fragmentCodeFile": "a.frag", "size": [2, 1]}).to_string());
    folder.glc("test p.json --bless").expect(0);
    assert_eq!(folder.text("p.json").parse::<Value>().unwrap()["expected"]["file"], "p.expected.png");
    assert_eq!(decode_png(&folder.read("p.expected.png")).1, [[51, 102, 255, 255].repeat(2)]);
    assert_eq!(folder.error("test p.json --size 4x4 --bless", 2)["code"], "usage");
}

#[test]
fn the_tolerance_is_in_steps_and_a_share_of_pixels_may_exceed_it() {
    for (off_by, pixels, tolerances, status) in [
        (1, 10, json!({}), 0),
        (2, 1, json!({}), 1),
        (1, 1, json!({"pixelSteps": 0}), 1),
        (5, 10, json!({"pixelSteps": 5}), 0),
        (6, 1, json!({"pixelSteps": 5}), 1),
        (90, 2, json!({"pixelShare": 0.2}), 0),
        (90, 3, json!({"pixelShare": 0.2}), 1),
        (1, 1, json!({"atol": 0.001, "rtol": 0}), 1),
    ] {
        let mut expected = tolerances.clone();
        expected["file"] = "e.png".into();
        let more = json!({"size": [10, 1], "outputFormat": "rgba8", "expected": expected});
        let folder = Folder::with(shader("", "color = vec4(0.4);", more));
        let bytes = (0..10).flat_map(|pixel| [102 + if pixel < pixels { off_by } else { 0 }; 4]);
        folder.write("e.png", encode_png([10, 1], &Vec::from_iter(bytes)));
        let ran = folder.glc("test p.json --gpu reference");
        assert_eq!(ran.status, Some(status), "{pixels} off by {off_by} with {tolerances}: {}", ran.stderr);
    }
}

#[test]
fn a_kernels_own_png_passes_as_its_expected_and_the_next_step_does_not() {
    let program = |shift: f64| {
        let code = format!("void main() {{ setOutput(getXAtOutCoords() + {shift:?}); }}");
        let inputs = json!({"x": {"random": {"max": 0.9}}});
        kernel(&code, json!({"outputShape": [6, 5, 3], "inputs": inputs, "expected": {"file": "own.png"}}))
    };
    for gpu in DEVICES {
        let mut plain = program(0.0);
        plain["expected"] = Value::Null;
        let folder = Folder::with(plain);
        folder.glc(&format!("run p.json -o own.png --gpu {gpu}")).expect(0);
        folder.write("p.json", program(0.0).to_string()).glc(&format!("test p.json --gpu {gpu}")).expect(0);
        folder.write("p.json", program(1.0 / 255.0).to_string());
        assert_eq!(folder.error(&format!("test p.json --gpu {gpu}"), 1)["code"], "mismatch");
    }
}

#[test]
fn a_shaders_keys_mean_nothing_in_a_kernels_file() {
    let more = json!({"size": 3, "host": "db.example", "time": "noon", "frames": [1, 2], "call": 7, "indices": [-1]});
    let folder = Folder::with(kernel(COPY, more));
    let ran = folder.glc("run p.json --gpu reference --format json").expect(0);
    assert_eq!((ran.data(), ran.codes()), (vec![1.0, 2.0, 3.0], vec!["unknown-key".to_owned(); 6]));
    assert_eq!(folder.error("run p.json --size 2x2", 2)["code"], "usage");
    assert_eq!(with_shader("", "color = vec4(1);").error("run a.frag --output-shape 2,2", 2)["code"], "usage");
}
