//! What users stored with the first release, and code that they wrote against its library, must keep working.

use std::time::Duration;

use glc::{Dtype, Engine, Gpu, Position, Profile, Program, Readback, Runner, Settings, Severity, Target};
use serde_json::Value;

use crate::support::{Folder, GLC, HAS_MESA};

const STORED: &str = "tests/format-1";

#[test]
fn stored_programs_give_their_stored_results() {
    for flags in ["--gpu auto", "--gpu softpipe", "--engine compute", "--profile mali.json"] {
        let ran = Folder::at(STORED).glc(&format!("test programs awkward {flags}")).expect(0);
        assert_eq!((ran.last_line(), ran.stderr.as_str()), ("68 passed, 0 failed", ""), "{flags}");
    }
    Folder::at(STORED).glc("test programs awkward --sanitize").expect(0);
    Folder::at(STORED).glc("check programs awkward --deny-warnings").expect(0);
    assert_eq!(Folder::at(STORED).glc("test kernels.mjs").expect(0).last_line(), "3 passed, 0 failed");
}

/// A reader of `old` finds all that it looks for in `new`. Numbers, such as a workgroup's size, may differ.
fn is_readable_as(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| is_readable_as(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| is_readable_as(new, old))
        }
        (Value::Number(_), Value::Number(_)) => true,
        _ => new == old,
    }
}

#[test]
fn manifests_have_all_that_they_had() {
    let folder = Folder::at(STORED);
    for (name, flags) in [("life", "--engine compute"), ("softmax", "--profile half-float")] {
        let built = folder.glc(&format!("build programs/{name}.json --target webgl2 --emit manifest {flags}"));
        let (new, old) = (built.expect(0).stdout, folder.text(&format!("manifests/{name}.webgl2.manifest.json")));
        assert!(is_readable_as(&new.parse().unwrap(), &old.parse().unwrap()), "{new}");
    }
}

const DOUBLE: &str = r#"{
    "variableNames": ["x"],
    "outputShape": [3],
    "userCode": "void main() { setOutput(2.0 * getXAtOutCoords()); }",
    "inputs": {"x": [1, 2, 3]}
}"#;

#[test]
fn the_examples_of_the_library_run() -> Result<(), glc::Error> {
    let program = Program::parse("double.json", DOUBLE)?;
    let compiled = program.case(None)?.compile(&Settings::default())?;
    assert!(compiled.shaders().all(|shader| shader.starts_with("#version 300 es")));
    let result = Runner::new(GLC).run(&compiled)?;
    assert!(result.values().eq([2.0, 4.0, 6.0]));
    Ok(())
}

#[test]
fn the_rest_of_the_library_keeps_its_types() -> Result<(), glc::Error> {
    let stored = Folder::at(STORED).path;
    let program = Program::open(stored.join("programs/argmax.json"))?;
    assert_eq!((program.name(), program.targets()), ("argmax", &[Target::Webgl2, Target::Webgl1][..]));
    let (case, mut settings, mut runner) = (program.cases().next().unwrap(), Settings::default(), Runner::new(GLC));
    assert_eq!((case.name(), program.warnings().len(), Profile::named("mobile").is_some()), (None, 0, true));
    (settings.target, settings.engine) = (Target::Webgl1, Engine::Fragment);
    settings.profile = Profile::open(stored.join("mali.json"))?;
    runner.gpu = if HAS_MESA { Gpu::Software } else { Gpu::Auto };
    (runner.timeout, runner.readback) = (Duration::from_secs(60), Readback::Bytes);
    let compiled = case.compile(&settings)?;
    let result = runner.run(&compiled)?;
    compiled.verify(&result)?;
    assert_eq!((result.shape(), result.dtype(), result.values().len()), (&[3][..], Dtype::Int32, 3));
    assert!(compiled.vertex_shader().contains("gl_Position") && runner.renderer().is_some());

    let faulty = Program::parse("double.json", &DOUBLE.replace("2.0", "2"))?;
    let error = faulty.case(None)?.compile(&settings).unwrap_err();
    let [fault] = error.diagnostics() else { panic!("{error}") };
    assert_eq!((fault.severity(), fault.code()), (Severity::Error, "type-mismatch"));
    assert!(fault.message().contains("`*`") && fault.help()[0].contains("2.0"));
    let lines = [fault.position(), fault.code_position()].map(|at| at.map(|Position { line, .. }| line));
    assert_eq!((fault.file().as_deref(), lines), (Some("double.json"), [Some(4), Some(1)]));
    Ok(())
}
