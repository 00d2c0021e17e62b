//! What the targets in `.ci/fuzz` call. Each panics if an invariant does not hold.

use std::time::Duration;

use serde_json::json;

use crate::check::{self, Analysis};
use crate::compile::Compiled;

use crate::glsl::Shader;
use crate::report::{github, human, json, sarif};
use crate::source::Source;

use crate::{Diagnostic, Emit, Gpu, Program, Runner, Settings, Target};

fn render(diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics {
        assert_ne!(diagnostic.code(), "internal", "{diagnostic}");
        let text = human::render(diagnostic);
        let plain = anstream::adapter::strip_str(&text).to_string();
        assert!(!plain.contains(|c: char| c.is_ascii_control() && c != '\n'), "{plain:?}");
        assert!(!(json::diagnostic(diagnostic).to_string() + &github::render(diagnostic)).contains('\n'));
    }
    sarif::log(diagnostics);
}

fn compile_each(program: &Program, mut then: impl FnMut(&Compiled)) {
    for (case, target) in program.cases().flat_map(|case| Target::ALL.map(|target| (case, target))) {
        match case.compile_here(&Settings { target, ..Settings::default() }) {
            Ok(compiled) => {
                render(compiled.warnings());
                then(&compiled);
            }
            Err(error) => render(error.diagnostics()),
        }
    }
}

pub fn program(text: &str) {
    match Program::parse("/nowhere/fuzz.json", text) {
        Ok(program) => compile_each(&program, |_| ()),
        Err(error) => render(error.diagnostics()),
    }
}

/// `literal` is the inside of a JSON string. Each character of the code must map back to what spells it.
pub fn source_map(literal: &str) {
    let Ok(program) = Program::parse("fuzz.json", &format!(r#"{{"outputShape": [1], "userCode": "{literal}"}}"#))
    else {
        return;
    };
    for case in program.cases().filter(|_| serde_json::from_str::<String>(&format!("\"{literal}\"")).is_ok()) {
        let code = &case.result().code.source;
        for (at, character) in code.text().char_indices() {
            let written = code.span(at..at + character.len_utf8()).in_file();
            let decoded: String = serde_json::from_str(&format!("\"{}\"", written.text())).expect("a whole escape");
            assert!(decoded == character.to_string() || (decoded == "\r" && character == '\n'));
        }
    }
}

pub fn driver_log(log: &str) {
    let shader = Shader::plain(Source::file("fuzz.frag", "// é\nvoid main() {\n\tfloat a = b;\r\n}"));
    let error = check::map_log(&Analysis::new(shader, Target::Webgl2).expect("within limits"), log, "it");
    assert!(!error.diagnostics().is_empty());
    render(error.diagnostics());
}

/// Whatever a browser accepts must lower, and its tree must then export and run.
pub fn lowering(code: &str) {
    let inputs = json!({"x": {"fill": 1}, "a": {"random": {}}, "b": {"fill": 0}});
    let text = json!({"variableNames": ["x", "a", "b"], "outputShape": [3, 3], "userCode": code, "inputs": inputs});
    let Ok(program) = Program::parse("fuzz.json", &text.to_string()) else { return };
    let mut runner = Runner::new("unused");
    (runner.gpu, runner.timeout) = (Gpu::Reference, Duration::from_millis(50));
    compile_each(&program, |compiled| {
        let exported = compiled.case.export(&compiled.settings, &[Emit::Wgsl, Emit::Spirv]).map(drop);
        let sanitized = runner.sanitize(compiled, 0).map(|found| render(&found));
        for error in [exported, sanitized, runner.run(compiled).map(drop)].into_iter().filter_map(Result::err) {
            render(error.diagnostics());
        }
    });
}
