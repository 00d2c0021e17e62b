//! The Rust API: making tensors, changing a case, running it and exporting it.

use std::time::Duration;

use glc::{Case, Dtype, Emit, Error, Gpu, Profile, Program, Runner, Settings, Tensor};
use serde_json::{Value, json};

use crate::support::{COPY, Folder, GLC, kernel};

const SCALE: &str = "uniform vec2 k; void main() { setOutput(k.x * getXAtOutCoords() + k.y); }";

fn case(program: &Value) -> Case {
    Program::parse("p.json", &program.to_string()).unwrap().case(None).unwrap().clone()
}

fn floats(shape: &[usize], values: &[f64]) -> Tensor {
    Tensor::from_values(shape, Dtype::Float32, values.iter().copied()).unwrap()
}

/// On the reference engine, with no worker to be found.
fn run(case: &Case) -> Result<Vec<f64>, Error> {
    let mut runner = Runner::new("/nowhere");
    runner.gpu = Gpu::Reference;
    Ok(runner.run(&case.compile(&Settings::default())?)?.values().collect())
}

/// `code: message` of the first fault.
#[track_caller]
fn fault<T>(outcome: Result<T, Error>) -> String {
    let error = outcome.err().expect("an error");
    format!("{}: {}", error.diagnostics()[0].code(), error.diagnostics()[0].message())
}

#[test]
fn a_tensor_keeps_its_shape_and_rounds_only_floats() {
    let ints = Tensor::from_values(&[2, 1], Dtype::Int32, [16_777_217, -3]).unwrap();
    assert_eq!((ints.shape(), ints.dtype()), (&[2, 1][..], Dtype::Int32));
    assert_eq!(Vec::from_iter(ints.values()), [16_777_217.0, -3.0]);
    assert_eq!(Vec::from_iter(floats(&[], &[0.1]).values()), [f64::from(0.1_f32)]);
    assert_eq!(Vec::from_iter(Tensor::from_values(&[2], Dtype::Bool, [true, false]).unwrap().values()), [1.0, 0.0]);
}

#[test]
fn a_tensor_needs_one_fitting_value_for_each_element() {
    let few = Tensor::from_values(&[2, 2], Dtype::Float32, [1, 2, 3]);
    assert_eq!(fault(few), "shape-mismatch: shape [2, 2] needs 4 values, but there are 3");
    let endless = Tensor::from_values(&[2], Dtype::Float32, std::iter::repeat(1));
    assert_eq!(fault(endless), "shape-mismatch: shape [2] needs 2 values, but there are more");
    for (dtype, value) in [(Dtype::Int32, 0.5), (Dtype::Int32, 3e9), (Dtype::Int32, f64::NAN), (Dtype::Bool, 2.0)] {
        let wanted = format!("invalid-value: {value} is not a value of `{dtype}`");
        assert_eq!(fault(Tensor::from_values(&[1], dtype, [value])), wanted);
    }
    assert!(fault(Tensor::from_values(&[1 << 20, 1 << 20], Dtype::Float32, [0])).starts_with("limit-exceeded"));
}

#[test]
fn an_input_can_be_given_or_replaced_with_another_shape() {
    let mut copy = case(&json!({"variableNames": ["x"], "outputShape": [2, 3], "userCode": COPY}));
    assert!(fault(run(&copy)).starts_with("missing-data"));
    copy.set_input("x", floats(&[3], &[1.0, 2.0, 3.0])).unwrap();
    let mut other = copy.clone();
    other.set_input("x", floats(&[2, 1], &[8.0, 9.0])).unwrap();
    assert_eq!(run(&copy).unwrap(), [1.0, 2.0, 3.0, 1.0, 2.0, 3.0]);
    assert_eq!(run(&other).unwrap(), [8.0, 8.0, 8.0, 9.0, 9.0, 9.0]);
}

#[test]
fn an_input_that_is_refused_changes_nothing() {
    let pass = json!({"name": "a", "variableNames": ["x"], "outputShape": [2, 2], "userCode": COPY, "bind": {"x": {"from": "image", "shape": [2, 2]}}});
    let mut reshaped = case(&json!({"inputs": {"image": [1, 2, 3, 4]}, "passes": [pass]}));
    let misspelt = reshaped.set_input("imag", floats(&[4], &[0.0; 4])).unwrap_err();
    assert!(misspelt.diagnostics()[0].help()[0].contains("`image`"));
    assert_eq!(fault::<()>(Err(misspelt)), "usage: the program has no input `imag`");
    let wanted = "shape-mismatch: the pass `a` needs `image` to have shape [4], not [5]";
    assert_eq!(fault(reshaped.set_input("image", floats(&[5], &[0.0; 5]))), wanted);
    assert_eq!(run(&reshaped).unwrap(), [1.0, 2.0, 3.0, 4.0]);
    reshaped.set_input("image", floats(&[4], &[7.0; 4])).unwrap();
    assert_eq!(run(&reshaped).unwrap(), [7.0; 4]);
}

#[test]
fn a_uniform_is_set_in_every_pass_and_held_to_its_type() {
    let pass = |name: &str, from: &str| json!({"name": name, "variableNames": ["x"], "outputShape": [2], "bind": {"x": from}, "userCode": SCALE});
    let mut twice = case(&json!({"inputs": {"x": [1, 2]}, "passes": [pass("a", "x"), pass("b", "a")]}));
    assert!(fault(run(&twice)).starts_with("missing-uniform"));
    twice.set_uniform("k", &[1.0, 2.0, 3.0]);
    assert!(fault(run(&twice)).contains("`k`"));
    twice.set_uniform("k", &[10.0, 1.0]);
    assert_eq!(run(&twice).unwrap(), [111.0, 211.0]);
}

#[test]
fn only_a_compiled_case_is_held_to_its_profiles_tolerance() {
    let copy = case(&kernel(COPY, json!({"expected": {"data": [1, 2, 3], "byProfile": {"phone": {"atol": 0.5}}}})));
    let (result, mut on_phone) = (floats(&[3], &[1.0, 2.0, 3.25]), Settings::default());
    on_phone.profile = Profile::named("phone").unwrap();
    copy.compile(&on_phone).unwrap().verify(&result).unwrap();
    assert!(fault(copy.compile(&Settings::default()).unwrap().verify(&result)).starts_with("mismatch"));
    assert!(fault(copy.verify(&result)).starts_with("mismatch"));
}

#[test]
fn exporting_gives_the_files_that_glc_build_writes() {
    let program = kernel(COPY, Value::Null);
    let folder = Folder::with(&program);
    folder.glc("build p.json -o out --emit frag,vert,manifest,js,tfjs,wgsl,spirv,webgpu").expect(0);
    let emits = [Emit::Frag, Emit::Vert, Emit::Manifest, Emit::Js, Emit::Tfjs, Emit::Wgsl, Emit::Spirv, Emit::Webgpu];
    let artifacts = case(&program).export(&Settings::default(), &emits).unwrap();
    assert_eq!(artifacts.len(), std::fs::read_dir(folder.path.join("out")).unwrap().count());
    for artifact in artifacts {
        assert!(artifact.bytes == folder.read(&format!("out/{}", artifact.name)), "{}", artifact.name);
    }
}

#[test]
fn smoothstep_is_written_out_since_wgsl_rejects_equal_edges() {
    let code =
        "void main() { float v = getXAtOutCoords(); setOutput(smoothstep(1.0, 1.0, v) + smoothstep(2.0, 0.0, v)); }";
    let wgsl = case(&kernel(code, Value::Null)).export(&Settings::default(), &[Emit::Wgsl]).unwrap().remove(0).bytes;
    assert!(!String::from_utf8(wgsl).unwrap().contains("smoothstep"));
}

#[test]
fn what_cannot_be_exported_is_refused_on_its_line() {
    let slope = case(&kernel("void main() {\n setOutput(dFdx(getXAtOutCoords()));\n}", Value::Null));
    assert_eq!(slope.export(&Settings::default(), &[Emit::Frag]).unwrap().len(), 1);
    let error = slope.export(&Settings::default(), &[Emit::Wgsl]).unwrap_err();
    let found = &error.diagnostics()[0];
    assert_eq!((found.code(), found.code_position().unwrap().line), ("unsupported-construct", 2));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn a_runner_tells_of_its_last_run_and_outlives_a_timeout() {
    let compile = |code: &str, more: Value| case(&kernel(code, more)).compile(&Settings::default()).unwrap();
    let lossy = "uniform float large; void main() { setOutput((large + getXAtOutCoords()) - large); }";
    let lossy = compile(lossy, json!({"uniforms": {"large": 1 << 30}}));
    let mut runner = Runner::new(GLC);
    assert_eq!(runner.renderer(), None);

    runner.gpu = "llvmpipe".parse().unwrap();
    assert_eq!(Vec::from_iter(runner.run(&lossy).unwrap().values()), [1.0, 2.0, 3.0]);
    assert!(runner.renderer().unwrap().starts_with("llvmpipe"));
    assert_eq!(Vec::from_iter(runner.warnings().iter().map(|warning| warning.code())), ["driver-disagrees"]);

    let patience = std::mem::replace(&mut runner.timeout, Duration::from_millis(50));
    runner.gpu = Gpu::Reference;
    let endless = compile("void main() { while (getX(0) > 0.0); setOutput(1.0); }", Value::Null);
    assert_eq!(fault(runner.run(&endless)), "timeout: the reference engine was still running after 0.05 s");

    runner.timeout = patience;
    assert_eq!(Vec::from_iter(runner.run(&lossy).unwrap().values()), [0.0; 3]);
    assert_eq!((runner.renderer(), runner.warnings().len()), (Some("reference"), 0));
}
