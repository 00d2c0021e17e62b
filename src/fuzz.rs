//! What the targets in `.ci/fuzz` call. Each panics if an invariant does not hold.

use serde_json::json;

use crate::check::{self, Analysis};
use crate::compile::Compiled;
use crate::glsl::Shader;
use crate::report::{github, human, json, sarif};
use crate::source::Source;
use crate::{Diagnostic, Program, Settings, Target, sanitize};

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
        let code = &case.result().code;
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

/// Whatever a browser accepts must parse, and still be valid once it is translated or instrumented.
pub fn instrumentation(code: &str) {
    let text = json!({"variableNames": ["x", "a", "b"], "outputShape": [3, 3], "userCode": code}).to_string();
    let Ok(program) = Program::parse("fuzz.json", &text) else { return };
    compile_each(&program, |compiled| {
        // Longer code may be past the parser's limit on one statement.
        for stage in compiled.stages.iter().filter(|stage| stage.analysis.code.len() < 1 << 14) {
            let translated = validate::translate(&stage.analysis, &stage.rules, &compiled.settings);
            translated.and_then(|_| sanitize::instrument(stage)).unwrap_or_else(|error| panic!("{error}"));
        }
    });
}
