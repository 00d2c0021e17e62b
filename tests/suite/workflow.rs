//! Cases, folders, sharding, watching, and the tutorial.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{COPY, Folder, GLC, Ran, kernel};

#[test]
fn shards_cover_every_case_once_and_filters_choose() {
    let cases: Value =
        (0..5).map(|n| (format!("n{n}"), json!({"defines": {"N": n}, "expected": {"fill": n}}))).collect();
    let folder = Folder::with(kernel("void main() { setOutput(float(N)); }", json!({"cases": cases})));
    folder
        .write("deep/q.jsonc", kernel(COPY, json!({"expected": [1, 2, 3]})).to_string())
        .write("package.json", "{}")
        .write("broken.json", "{");
    let names = |flags: &str| {
        Vec::from_iter(
            folder
                .glc(&format!("test . --format json {flags}"))
                .objects("status")
                .iter()
                .map(|test| test["name"].as_str().unwrap().to_owned()),
        )
    };
    let mut sharded = [names("--shard 1/3"), names("--shard 2/3"), names("--shard 3/3 --jobs 8")].concat();
    sharded.sort();
    assert_eq!(sharded, ["broken.json", "p/n0", "p/n1", "p/n2", "p/n3", "p/n4", "q"]);
    assert_eq!(names("--filter n3"), ["p/n3"]);
    folder.glc("test . --filter nothing").expect(2);
    assert_eq!(folder.glc("test . --junit r.xml").expect(1).last_line(), "6 passed, 1 failed");
    assert!(
        folder.text("r.xml").contains("tests=\"7\" ")
            && folder.text("r.xml").contains("<failure message=\"this is not valid JSON")
    );
}

#[test]
fn values_override_each_other_in_order() {
    let add = json!({"variableNames": ["x"], "outputShape": [1], "inputs": {"x": 1000}, "uniforms": {"a": 1, "b": 1, "c": 1},
        "userCode": "uniform float a, b, c; void main() { setOutput(getXAtOutCoords() + 100.0 * a + 10.0 * b + c); }"});
    let folder = Folder::with(
        json!({"inputs": {"start": 0}, "uniforms": {"b": 2, "c": 2}, "passes": [{"use": "sub/inner.json", "bind": {"x": "start"}}]}),
    );
    folder
        .write("sub/add.json", add.to_string())
        .write("sub/inner.json", json!({"passes": [{"use": "add.json", "uniforms": {"c": 3}}]}).to_string());
    assert_eq!(folder.data("p.json"), [123.0]);
    assert_eq!(folder.data("p.json --uniform c=4 --input start=5000"), [5124.0]);
    folder.glc("run p.json --uniform d=4").expect(2);
}

#[test]
fn used_files_keep_their_own_tensors_and_faults_at_the_same_offsets() {
    let scale = |by: Value| {
        let code = "void main() { setOutput(getXAtOutCoords() * getWAtOutCoords()); }";
        let pass = kernel(code, json!({"name": "scale", "variableNames": ["x", "w"], "inputs": {"w": by}}));
        json!({"passes": [pass]}).to_string()
    };
    let passes = json!([{"use": "a.json"}, {"use": "b.json", "bind": {"x": "a"}}]);
    let folder = Folder::with(json!({"inputs": {"x": [1, 1, 1]}, "passes": passes}));
    folder.write("a.json", scale(json!([2, 2, 2]))).write("b.json", scale(json!([3, 3, 3])));
    assert_eq!(folder.data("p.json"), [6.0; 3]);
    folder.write("a.json", scale(json!("x"))).write("b.json", scale(json!("x")));
    assert_eq!(folder.glc("check p.json --format json").expect(1).codes(), ["invalid-value"; 2]);
}

#[test]
#[cfg(unix)]
fn linked_folders_are_searched_once() {
    let (folder, program) = (Folder::new(), kernel(COPY, json!({"expected": [1, 2, 3]})).to_string());
    folder.write("suite/own/a.json", &program).write("elsewhere/b.json", &program);
    for (link, to) in [("again", "own"), ("more", "../elsewhere"), ("own/loop", ".."), ("up", ".."), ("gone", "none")] {
        std::os::unix::fs::symlink(to, folder.path.join("suite").join(link)).unwrap();
    }
    let ran = folder.glc("test suite ./suite/own/a.json --format json").expect(0);
    let files: Vec<_> = ran.objects("status").iter().map(|test| test["file"].clone()).collect();
    assert_eq!(files, ["suite/own/a.json", "suite/more/b.json"]);
    assert!(ran.stderr.contains("`suite/up` is not searched"));
}

#[test]
fn files_of_a_removed_case_fail_the_check_and_those_of_other_builds_do_not() {
    let program = |cases: Value| kernel(COPY, json!({"cases": cases})).to_string();
    let folder = Folder::with(program(json!({"kept": {}, "gone": {}})));
    folder.write("p.big.json", program(Value::Null)).write("out/p.notes.txt", "");
    for arguments in ["p.json", "p.big.json", "p.json --target webgl1", "p.json --emit js"] {
        folder.glc(&format!("build {arguments} -o out")).expect(0);
    }
    folder.glc("build p.json -o out --check --case kept").expect(0);
    folder.write("p.json", program(json!({"kept": {}})));
    assert_eq!(folder.glc("build p.json -o out --format json").expect(0).codes(), ["stale-output"; 3]);
    assert_eq!(folder.glc("build p.json -o out --check --format json").expect(1).codes(), ["stale-output"; 3]);
    for ending in ["frag", "vert", "manifest.json"] {
        std::fs::remove_file(folder.path.join(format!("out/p.gone.webgl2.{ending}"))).unwrap();
    }
    folder.glc("build p.json -o out --check").expect(0);
}

#[test]
fn a_packed_reshape_adds_a_step_only_when_blocks_change() {
    let steps = |to: [usize; 3]| {
        let pass = |name, shape| json!({"name": name, "variableNames": ["x"], "outputShape": shape, "packedInputs": true, "packedOutput": true, "userCode": COPY});
        let mut second = pass("b", to);
        second["bind"] = json!({"x": {"from": "a", "shape": to}});
        let inspected = Folder::with(json!({"passes": [pass("a", [1, 6, 3]), second]}))
            .glc("inspect p.json --format json")
            .expect(0);
        inspected.objects("steps")[0]["steps"].as_array().unwrap().len()
    };
    assert_eq!((steps([3, 2, 3]), steps([2, 3, 3])), (2, 3));
}

#[test]
fn no_command_overwrites_what_is_not_its_own() {
    let folder = Folder::with(kernel(COPY, Value::Null));
    assert!(
        folder
            .write("sub/p.json", folder.text("p.json"))
            .glc("build . -o out")
            .expect(1)
            .stderr
            .contains("would both write")
    );
    folder.glc("new p").expect(2);
    folder.glc("run p.json -o ./p.json").expect(2);
}

#[test]
fn watching_follows_included_files_through_errors_and_renames() {
    let folder = Folder::with(json!({"outputShape": [1], "userCodeFile": "code/k.glsl"}));
    watch_changes(&folder, "p.json", "code/k.glsl", "cannot read", |code| code);
    folder.write("p.mjs", "import userCode from './lib/k.mjs'; export default {outputShape: [1], userCode};");
    folder.write("lib/k.mjs", "export default unfinished;");
    watch_changes(&folder, "p.mjs", "lib/k.mjs", "unfinished", |code| format!("export default `{code}`;"));
    folder.write("q.json", json!({"outputShape": [1], "userCode": "#include \"lib/k.glsl\""}).to_string());
    watch_changes(&folder, "q.json", "lib/k.glsl", "cannot find", |code| code);
}

fn watch_changes(folder: &Folder, program: &str, file: &str, first_error: &str, wrap: fn(String) -> String) {
    struct Killed(std::process::Child);
    impl Drop for Killed {
        fn drop(&mut self) {
            self.0.kill().and_then(|()| self.0.wait()).unwrap();
        }
    }
    let (reader, writer) = std::io::pipe().unwrap();
    let _watcher = Killed(
        folder
            .command(&format!("run {program} --watch"))
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .spawn()
            .unwrap(),
    );
    let (sender, lines) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    let see = |wanted: &str| {
        for text in [wanted, "watching"] {
            crate::support::wait_for(text, || lines.try_iter().find(|line| line.contains(text)));
        }
    };
    see(first_error);
    for (value, wanted) in [("1.5", "[1.5]"), ("oops", "`oops` is not declared"), ("2.5", "[2.5]")] {
        let swap = format!("{file}.swap");
        folder.write(&swap, wrap(format!("void main() {{ setOutput({value}); }}")));
        std::fs::rename(folder.path.join(swap), folder.path.join(file)).unwrap();
        see(wanted);
    }
}

/// In its `console` blocks, a line after `$ ` is run, and each line below it must be printed.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Linux's shell")]
fn the_tutorial_works_as_written() {
    let (tutorial, folder) = (Folder::at("docs").text("tutorial.md"), Folder::new());
    let path = format!("{}:{}", std::path::Path::new(GLC).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let blocks = tutorial.split("```console").skip(1).map(|block| block.split("```").next().unwrap());
    let steps: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(steps.len() > 5);
    for mut lines in steps.into_iter().map(str::lines) {
        let command = lines.next().unwrap();
        let ran = Ran::from(
            Command::new("sh")
                .args(["-c", command])
                .current_dir(&folder.path)
                .env("PATH", &path)
                .stdin(Stdio::null())
                .output()
                .unwrap(),
        );
        let (printed, shown): (_, Vec<_>) = (ran.stderr + &ran.stdout, lines.collect());
        assert!(shown.iter().all(|line| printed.contains(line)), "{command}\n{printed}");
        assert_eq!(ran.status == Some(0), !shown.iter().any(|line| line.starts_with("error")), "{command}\n{printed}");
    }
}

#[test]
fn the_manual_commands_print_what_they_promise() {
    let folder = Folder::new();
    assert!(folder.glc("completions bash").expect(0).stdout.contains("--max-texture-size"));
    assert!(folder.glc("man").expect(0).stdout.contains(".TH glc 1"));
    assert_eq!(folder.glc("schema").expect(0).stdout.parse::<Value>().unwrap()["title"], "glc program");
    assert!(folder.glc("explain zero-divisor").expect(0).stdout.contains("integer division"));
    let overview = folder.glc("--help").expect(0).stdout;
    let commands = overview.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands = Vec::from_iter(commands.filter_map(|line| line.split_whitespace().next()));
    assert_eq!(commands[..4], ["run", "check", "test", "build"]);
    for command in commands.into_iter().filter(|&command| command != "help") {
        assert!(
            folder.glc(&format!("{command} --help")).expect(0).stdout.contains(&format!("\n  glc {command}")),
            "{command}"
        );
    }
}

#[test]
fn line_ends_change_neither_what_is_built_nor_whether_it_is_up_to_date() {
    let code = "void main() {\n  setOutput(1.0);\n}\n";
    let [plain, windows] = [code.to_owned(), code.replace('\n', "\r\n")].map(|code| {
        let folder = Folder::with(json!({"outputShape": [1], "userCodeFile": "p.glsl"}));
        folder.write("p.glsl", code).glc("build p.json -o out").expect(0);
        folder
    });
    let built = plain.text("out/p.webgl2.frag");
    assert_eq!(windows.text("out/p.webgl2.frag"), built);
    windows.write("out/p.webgl2.frag", built.replace('\n', "\r\n")).glc("build p.json -o out --check").expect(0);
}

#[test]
fn no_test_drops_out_of_a_folder_unseen() {
    let (folder, shader) = (Folder::new(), "void main() { gl_FragColor = vec4(0.5); }");
    folder.write("blessed.frag", shader).write("other.frag", shader);
    let blessed = folder.glc("test blessed.frag --size 2x2 -D UNUSED --bless").expect(0);
    assert!(blessed.stdout.contains("test with `--define UNUSED=1` too"), "{}", blessed.stdout);
    for (name, content) in [
        ("misspelt", json!({"usercode": COPY})),
        ("misnamed", json!({"fragmentShader": shader, "expected": [1]})),
        ("listed", json!([kernel(COPY, Value::Null)])),
        ("report", json!({"passed": 3, "cases": [], "inputs": {}})),
    ] {
        folder.write(&format!("{name}.json"), content.to_string());
    }
    let ran = folder.glc("test . --format json").expect(0);
    let files = |key| Vec::from_iter(ran.objects(key).iter().map(|object| object["file"].clone()));
    assert_eq!(files("status"), ["blessed.frag"]);
    assert_eq!(files("severity"), ["listed.json", "misnamed.json", "misspelt.json"]);
}
