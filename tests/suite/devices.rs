//! Profiles, read-back, and drivers that fall short.

use std::process::Command;

use glc::{Program, Readback, Runner, Settings, Target};
use serde_json::{Value, json};

use crate::support::{COPY, Folder, GLC, ROOT, Ran, assert_snapshot, kernel};

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn byte_read_back_keeps_every_bit_but_those_of_subnormals_in_webgl1() {
    let mut state = 0x2545_f491_u32;
    let random = std::iter::repeat_with(|| {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        f32::from_bits(state)
    });
    let powers = (-126..=127).map(|exponent| 2_f32.powi(exponent));
    let values: Vec<_> =
        random.take(100_000).chain(powers).chain([0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::MAX]).collect();
    let write = |&value: &f32| {
        if value.is_finite() { json!(f64::from(value)) } else { json!(value.to_string().replace("inf", "Infinity")) }
    };
    let data = json!({"dtype": "float32", "data": Value::from_iter(values.iter().map(write))});
    let program = kernel(COPY, json!({"outputShape": [values.len()], "inputs": {"x": data}}));
    let program = Program::parse("p.json", &program.to_string()).unwrap();
    for target in [Target::Webgl2, Target::Webgl1] {
        let (mut settings, mut runner) = (Settings::default(), Runner::new(GLC));
        (settings.target, runner.readback, runner.gpu) = (target, Readback::Bytes, "llvmpipe".parse().unwrap());
        let result = runner.run(&program.case(None).unwrap().compile(&settings).unwrap()).unwrap();
        for (&sent, got) in values.iter().zip(result.values().map(|value| value as f32)) {
            let wanted = if target == Target::Webgl1 && sent.abs() < f32::MIN_POSITIVE { 0.0 } else { sent };
            assert!(
                got.to_bits() == wanted.to_bits() || (got.is_nan() && sent.is_nan()),
                "{target}: {sent:e} became {got:e}"
            );
        }
    }
}

#[test]
fn half_floats_are_stored_to_the_nearest_on_every_renderer() {
    // The floats at and beside the points halfway between two halves.
    let halves = (0..0x7c00).map(|bits| half::f16::from_bits(bits).to_f32());
    let halfway = halves.clone().zip(halves.skip(1).chain([65536.0])).step_by(97).chain([(65504.0, 65536.0)]);
    let values = halfway.map(|(a, b)| a.midpoint(b)).flat_map(|tie| [tie.next_down(), tie, -tie, tie.next_up()]);
    let values: Vec<_> = values.chain([9e4, -1e30]).collect();
    let list = Vec::from_iter(values.iter().map(|value| format!("{}u", value.to_bits()))).join(", ");
    let code = format!("void main() {{ setOutput(uintBitsToFloat(uint[]({list})[getOutputCoords()])); }}");
    let folder = Folder::with(json!({"outputShape": [values.len()], "userCode": code}));
    for flags in ["--gpu llvmpipe", "--gpu softpipe --readback bytes"] {
        for (&value, stored) in values.iter().zip(folder.data(&format!("p.json --profile half-float {flags}"))) {
            assert_eq!(stored as f32, half::f16::from_f32(value).to_f32(), "{value:e} with {flags}");
        }
    }
    let square = Folder::with(kernel("void main() { setOutput(getXAtOutCoords() * 30000.0); }", Value::Null));
    assert_eq!(square.data("p.json --profile half-float --target webgl1"), [30000.0, 60000.0, f64::INFINITY]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn a_loop_that_llvmpipe_cannot_guard_goes_to_the_reference_engine() {
    let mut command = Folder::at("tests/programs").command("test long_sum.json --gpu llvmpipe");
    let ran = Ran::from(command.env("MESA_GLES_VERSION_OVERRIDE", "3.0").output().unwrap()).expect(0);
    assert!(ran.stdout.contains("ran on reference, since llvmpipe may cut loops short"), "{}", ran.stdout);
}

/// It is not among `tests/programs`, since SwiftShader misfolds it in WebGL too, where the code runs as it is written.
#[test]
fn wgsl_compares_integer_vectors_by_components() {
    let code = "void main() { ivec2 v = ivec2(getXAtOutCoords()); setOutput(float(lessThan(v, ivec2(7, 9)).y)); }";
    let wgsl = Folder::with(kernel(code, Value::Null)).glc("build p.json --target webgl2 --emit wgsl").expect(0).stdout;
    assert!(wgsl.contains(".y < 9i"), "{wgsl}");
}

#[test]
fn a_profile_file_sets_limits_and_squares_narrow_textures() {
    let folder = Folder::with(kernel(COPY, json!({"outputShape": [3000], "inputs": {"x": {"shape": [3000]}}})));
    folder.write("mali.json", r#"{"extends": "mobile", "squareNarrowTextures": true, "webgl1": {"maxInt": 2000}}"#);
    let size = |profile: &str| {
        let tensor = &folder
            .glc(&format!("inspect p.json --format json --profile {profile}"))
            .expect(0)
            .objects("tensors")[0]["tensors"][0];
        [&tensor["width"], &tensor["height"]].map(|side| side.as_u64().unwrap())
    };
    assert_eq!((size("mobile"), size("mali.json")), ([3000, 1], [55, 55]));
    assert_eq!(folder.glc("check p.json --format json --profile mali.json --target all").codes(), ["index-range"; 2]);
    folder.write("slip.json", r#"{"maxTextures": 8}"#).glc("check p.json --profile slip.json").expect(1);
}

#[test]
fn the_matrix_tells_the_causes_apart() {
    let folder = Folder::new();
    let edge = "void main() { setOutput(getX(getOutputCoords() + 1)); }";
    let exact = json!({"inputs": {"x": [1, 2, 2049]}, "expected": {"data": [1, 2, 2049], "rtol": 0}});
    let table = json!({"customUniforms": [{"name": "t", "type": "vec4", "arrayIndex": 20}], "uniforms": {"t": vec![1; 80]}, "expected": [1, 1, 1]});
    folder.write("layout.json", kernel(edge, json!({"expected": [2, 3, 3]})).to_string());
    folder.write("precision.json", kernel(COPY, exact).to_string());
    folder.write("limit.json", kernel("void main() { setOutput(t[19].x); }", table).to_string());
    folder.write(
        "modulo.json",
        kernel("void main() { setOutput(float(getOutputCoords() % 2)); }", json!({"expected": [0, 1, 0]})).to_string(),
    );
    assert_snapshot("output/matrix", &folder.glc("test . --matrix --gpu softpipe").expect(1).stdout);
    for gpu in ["reference", "llvmpipe"] {
        Folder::at("programs").glc(&format!("test shape_uniforms.json --matrix --gpu {gpu}")).expect(0);
    }
}

/// Runs glc beside a kernel that copies, on a driver that lacks one thing.
fn weak_driver() -> impl Fn(&str, &str) -> Ran {
    let folder = Folder::with(kernel(COPY, json!({"inputs": {"x": [0.5, -2, 300]}})));
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o", "weak.so", &format!("{ROOT}/tests/suite/weak_driver.c"), "-ldl"]);
    assert!(compiler.current_dir(&folder.path).status().unwrap().success());
    let vendor = json!({"file_format_version": "1.0.0", "ICD": {"library_path": folder.path.join("weak.so")}});
    folder.write("vendor.json", vendor.to_string());
    move |lack, arguments| {
        let mut command = folder.command(&format!("{arguments} --gpu software --format json"));
        command.env("__EGL_VENDOR_LIBRARY_FILENAMES", "vendor.json").env("DRIVER_LACKS", lack).output().unwrap().into()
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn info_reports_what_trying_shows() {
    let (glc, trials) = (weak_driver(), ["floatRendering", "halfFloatRendering", "floatDownload", "fences"]);
    for lack in ["nothing", "floatRendering", "floatDownload", "fences"] {
        let info = glc(lack, "info").expect(0).objects("renderer").remove(0);
        assert_eq!(trials.map(|trial| &info[trial]), trials.map(|trial| trial != lack), "without {lack}");
        assert_eq!(info["profiles"] == json!(["half-float"]), lack == "floatRendering", "{}", info["profiles"]);
        assert_eq!((&info["maxSamplers"], &info["targets"]), (&json!(16), &json!(["webgl2", "webgl1"])));
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn a_driver_that_falls_short_is_worked_around_or_refused() {
    let glc = weak_driver();
    assert_eq!(glc("floatDownload", "run p.json").expect(0).data(), [0.5, -2.0, 300.0]);
    assert_eq!(glc("floatRendering", "run p.json").expect(3).codes(), ["missing-extension"]);
    assert_eq!(glc("floatRendering", "run p.json --profile half-float").expect(0).data(), [0.5, -2.0, 300.0]);
}

#[test]
fn building_and_checking_need_no_driver() {
    for arguments in ["build", "check", "inspect"] {
        let mut command = Folder::at("programs").command(&format!("{arguments} blur.json"));
        Ran::from(command.env("__EGL_VENDOR_LIBRARY_FILENAMES", "/nowhere").output().unwrap()).expect(0);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn bench_times_each_phase_of_each_engine() {
    let ran =
        Folder::at("programs").glc("bench matmul.json --engine fragment,compute --runs 3 --format json").expect(0);
    let columns = ran.objects("kernelMs");
    assert_eq!(columns.iter().map(|column| &column["engine"]).collect::<Vec<_>>(), ["fragment", "compute"]);
    for column in columns {
        assert_eq!((&column["bytes"], &column["kernelMs"]["runs"]), (&json!(4 * (15 + 15 + 9)), &json!(3)));
        assert!(
            ["compileMs", "linkMs", "uploadMs", "downloadMs", "gbPerSecond"]
                .iter()
                .all(|key| column[key].as_f64().unwrap() > 0.0)
        );
    }
}
