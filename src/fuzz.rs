//! What the targets in `.ci/fuzz` call. Each panics if an invariant does not hold.

use std::io::{self, Cursor};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tungstenite::Message;

use crate::check::{self, Analysis};
use crate::compile::Compiled;
use crate::device::browser::{Browsers, Notice};
use crate::diagnostic::Result;
use crate::front::{Exported, Loader, Script};
use crate::glsl::Shader;
use crate::io::parcel::{Channel, Parcel};
use crate::report::{github, human, json, sarif};
use crate::source::Source;
use crate::{Diagnostic, Emit, Gpu, Program, Runner, Settings, Target};

/// It parts one input into several files or messages.
const FORM_FEED: u8 = 12;
const MOST_TEXELS: usize = 1 << 12;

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

fn render_failure<T>(outcome: Result<T>) {
    outcome.err().iter().for_each(|error| render(error.diagnostics()));
}

fn runner_on(gpu: Gpu) -> Runner {
    let mut runner = Runner::new("unused");
    (runner.gpu, runner.timeout) = (gpu, Duration::from_millis(50));
    runner
}

/// Compiles each case, and tests those that are small on the reference engine.
fn try_out(program: Result<Program>) {
    let mut runner = runner_on(Gpu::Reference);
    render_failure(program.map(|program| {
        compile_each(&program, |compiled| {
            if compiled.textures.iter().all(|texture| texture.layout.texels() <= MOST_TEXELS) {
                render_failure(runner.run(compiled).and_then(|result| compiled.verify(&result)));
            }
        });
    }));
}

pub fn program(text: &str) {
    try_out(Program::parse("/nowhere/fuzz.json", text));
}

/// Tries a shader's program, beside files that have the parts of `bytes`.
fn among_files(names: &[&str], bytes: &[u8], host: Option<&str>) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (name, content) in names.iter().zip(bytes.split(|&byte| byte == FORM_FEED)) {
        std::fs::write(folder.path().join(name), content).expect("room for a small file");
    }
    let text = json!({"fragmentCodeFile": "main.frag", "host": host, "size": [3, 2], "frames": 2});
    try_out(Program::parse(folder.path().join("fuzz.json"), &text.to_string()));
}

pub fn includes(bytes: &[u8]) {
    among_files(&["main.frag", "a.glsl", "b.glsl"], bytes, None);
}

pub fn hosts(bytes: &[u8]) {
    among_files(&["host.json", "main.frag"], bytes, Some("host.json"));
}

/// `bytes` are all that JavaScript says: a program with its arrays, and then the results of its `reference`.
pub fn api(bytes: &[u8]) {
    let mut channel = Channel::new(Cursor::new(bytes.to_vec()), io::sink());
    let Ok(Parcel { message, arrays }) = channel.receive::<Exported>() else { return };
    try_out(Script::new(vec![message], arrays, &[], Arc::new(Mutex::new(channel))).and_then(|script| {
        let mut loader = Loader::default();
        (loader.caller, loader.finds_snapshots) = (Some(script.into()), true);
        loader.load(crate::io::STDIN.as_ref()).remove(0)
    }));
}

/// A page that answers glc's questions with the parts of `bytes`. Each is a line of JSON and floats, or a whole message.
fn act_as_page(url: &str, bytes: &[u8]) -> Option<()> {
    use tungstenite::client::IntoClientRequest;
    let (host, _) = url.strip_prefix("http://")?.split_once('/')?;
    let mut request = format!("{}socket", url.replacen("http", "ws", 1)).into_client_request().ok()?;
    request.headers_mut().insert("origin", format!("http://{host}").parse().ok()?);
    let (mut socket, _) = tungstenite::client(request, TcpStream::connect(host).ok()?).ok()?;
    for part in bytes.split(|&byte| byte == FORM_FEED) {
        while !socket.read().ok()?.into_data().windows(6).any(|word| word == b"\"ask\":") {}
        let message = match part.iter().position(|&byte| byte == b'\n') {
            Some(end) => [&(end as u32).to_le_bytes(), &part[..end], &part[end + 1..]].concat(),
            None => part.to_vec(),
        };
        socket.send(Message::binary(message)).ok()?;
    }
    Some(())
}

/// Whatever a page answers, a run and its cross-check give a result or a diagnostic.
pub fn browser(bytes: &[u8]) {
    let (mut runner, bytes) = (runner_on(Gpu::Browser("remote".to_owned())), bytes.to_vec());
    runner.browsers = Arc::new(Browsers::new("unused".into(), None, move |notice| {
        let (Notice::Listening(url), bytes) = (notice, bytes.clone()) else { return };
        let url = url.to_owned();
        std::thread::spawn(move || act_as_page(&url, &bytes));
    }));
    let text = json!({"outputShape": [2], "userCode": "void main() {\n  setOutput(1.0);\n}"}).to_string();
    let program = Program::parse("fuzz.json", &text).expect("a sound program");
    let compiled = program.case(None).and_then(|case| case.compile_here(&Settings::default())).expect("sound code");
    render_failure(runner.run(&compiled));
    render(runner.warnings());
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
    let mut runner = runner_on(Gpu::Reference);
    compile_each(&program, |compiled| {
        render_failure(compiled.case.export(&compiled.settings, &[Emit::Wgsl, Emit::Spirv]));
        render_failure(runner.sanitize(compiled, 0).map(|found| render(&found)));
        render_failure(runner.run(compiled));
    });
}
