//! A snapshot of each kind of diagnostic, as people and machines get it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{COPY, Folder, Ran, assert_snapshot, kernel};

/// No file causes these. `robustness` kills a worker, and a unit test of `compile` breaks the prelude.
const NOT_PROVOKED: [&str; 2] = ["driver-crash", "internal"];

/// Sections of `==== NAME: ARGUMENTS`, in which `$A=B` sets a variable. Each has files as `---- NAME`,
/// or the GLSL of a [`kernel`], perhaps after a comment with more keys for it.
const SCENARIOS: &str = include_str!("diagnostics.txt");

fn run_scenario(text: &str) -> (String, Ran) {
    let (head, body) = text.split_once('\n').unwrap();
    let (name, arguments) = head.split_once(": ").unwrap();
    let folder = Folder::new();
    let body = format!("\n{body}");
    let mut parts = body.split("\n---- ");
    let code = parts.next().unwrap().trim();
    let (more, code) = code.strip_prefix("// ").and_then(|rest| rest.split_once('\n')).unwrap_or(("{}", code));
    let mut program = kernel("", more.parse().unwrap());
    (program["userCode"], program["userCodeFile"]) = (Value::Null, "p.glsl".into());
    folder.write("p.glsl", code).write("p.json", program.to_string().replace(",\"", ",\n\""));
    parts.map(|file| file.split_once('\n').unwrap()).for_each(|(name, content)| _ = folder.write(name, content));
    let (variables, arguments): (Vec<_>, Vec<_>) = arguments.split(' ').partition(|word| word.starts_with('$'));
    let mut command = folder.command(&arguments.join(" "));
    command.envs(variables.iter().map(|variable| variable[1..].split_once('=').unwrap()));
    (name.to_owned(), command.output().unwrap().into())
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn each_code_has_a_snapshot() {
    let mut seen = BTreeSet::from(NOT_PROVOKED.map(str::to_owned));
    let titles = regex::Regex::new(r"(?m)^(?:error|warning)\[([a-z0-9-]+)\]").unwrap();
    for (name, ran) in SCENARIOS.split("==== ").skip(1).map(run_scenario) {
        seen.extend(titles.captures_iter(&ran.stderr).map(|title| title[1].to_owned()));
        assert_snapshot(
            &format!("diagnostics/{name}"),
            &format!("{}{}exit status {}", ran.stderr, ran.stdout, ran.status.unwrap()),
        );
    }
    let all: BTreeSet<_> = Folder::new().glc("explain").expect(0).stdout.lines().map(str::to_owned).collect();
    assert_eq!(all.difference(&seen).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn places_are_right_in_every_way_of_writing_code() {
    let place = |folder: &Folder| {
        let found = folder.glc("check p.json --format json").expect(1).objects("severity").remove(0);
        (
            found["file"].as_str().unwrap().to_owned(),
            ["line", "column", "codeLine", "codeColumn"].map(|key| found[key].as_u64().unwrap()),
        )
    };
    let escaped = "\u{feff}{\"outputShape\": [1],\r\n\"userCode\": \"/*\\ud83d\\ude00*/\\r\\nvoid main() {\\t/*é\\u00e9*/ oops; }\"}";
    assert_eq!(place(&Folder::with(escaped)), ("p.json".into(), [2, 61, 2, 22]));
    let lines = "{\"outputShape\": [1], \"userCode\": [\n  \"#line 40\",\n  \"void main() { oops; }\"\n]}";
    assert_eq!(place(&Folder::with(lines)), ("p.json".into(), [3, 18, 2, 15]));
    // An error of the preprocessor has only a line number, which here also fits the prelude and two other lines.
    let code = ["#line 3", "float a;", "#line 3", "#oops", "#line 3", "void main() {}"];
    let renumbered = Folder::with(json!({"outputShape": [1], "userCode": code}));
    assert_eq!(place(&renumbered).1[2..], [4, 2]);
    let joined = Folder::with(json!({"outputShape": [1], "userCodeFile": ["a.glsl", "sub dir\\b.glsl"]}));
    joined.write("a.glsl", "// one\r// two").write("sub dir/b.glsl", "\u{feff}void main() {\r\n\toops;\r\n}");
    assert_eq!(place(&joined), ("sub dir/b.glsl".into(), [2, 2, 4, 2]));
}

#[test]
fn colour_follows_the_flag_and_the_environment() {
    let folder = Folder::with(kernel("void main() { oops; }", Value::Null));
    let has_colour = |flags: &str, variables: &[(&str, &str)]| {
        folder
            .command(&format!("check p.json{flags}"))
            .env_remove("NO_COLOR")
            .envs(variables.iter().copied())
            .output()
            .unwrap()
            .stderr
            .contains(&0x1b)
    };
    assert!(!has_colour("", &[]) && has_colour(" --color always", &[]) && has_colour("", &[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour("", &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn names_stay_text_wherever_they_are_written() {
    let name = "../<a>&\u{1b}[31m\n::error";
    let folder = Folder::with(kernel(COPY, json!({"name": name, "expected": [0, 0, 0], "\u{1b}]0;x\u{7}": 1})));
    let ran = folder.glc("test p.json --color always --junit report.xml").expect(1);
    assert!(ran.stdout.contains(r"../<a>&\u{1b}[31m\n::error") && !(ran.stderr + &ran.stdout).contains(['\u{7}']));
    assert!(folder.text("report.xml").contains("../&lt;a&gt;&amp;") && !folder.text("report.xml").contains('\u{1b}'));
    folder.glc("build p.json -o out --emit frag").expect(0);
    assert!(folder.text("out/%2E.%2F%3Ca%3E&%1B[31m%0A%3A%3Aerror.webgl2.frag").contains("void main"));
}

#[test]
fn input_past_a_limit_is_refused_and_odd_input_does_not_crash() {
    let sum = |terms: usize| format!("void main() {{ setOutput({}1.0); }}", "getX(0) + ".repeat(terms));
    let nested = format!("void main() {{ setOutput({}1.0{}); }}", "(".repeat(50_000), ")".repeat(50_000));
    let chain = format!("void main() {{ {} setOutput(1.0); }}", "if (getX(0) > 1.0) return; else ".repeat(5000));
    for (code, wanted) in [
        (nested, "limit-exceeded"),
        ("#if 1\n".repeat(9000), "limit-exceeded"),
        (" ".repeat(2 << 20), "limit-exceeded"),
        (sum(3000), "invalid-glsl"),
        (chain, "invalid-glsl"),
        ("\0".into(), "syntax-error"),
    ] {
        assert_eq!(
            Folder::with(kernel(&code, Value::Null)).glc("check p.json --format json").expect(1).codes()[0],
            wanted
        );
    }
    assert_eq!(Folder::with("[".repeat(100_000)).glc("check p.json --format json").expect(1).codes(), ["invalid-json"]);
    #[cfg(unix)]
    assert_eq!(Folder::new().glc("check /dev/zero --format json").expect(1).codes(), ["limit-exceeded"]);
}

#[test]
fn a_name_that_holds_a_translators_prefix_is_reported_whole() {
    let code = "uniform Params { float gain_up; };\nvoid main() { setOutput(gain_up * getXAtOutCoords()); }";
    for gpu in ["reference", "llvmpipe"] {
        let ran =
            Folder::with(kernel(code, Value::Null)).glc(&format!("run p.json --format json --gpu {gpu}")).expect(1);
        assert!(ran.objects("severity")[0]["message"].as_str().unwrap().contains("gain_up`"), "{}", ran.stderr);
    }
}

#[test]
fn only_a_buffer_past_webgpus_default_limit_is_warned_of() {
    let codes = |rows: usize, emit: &str| {
        let program = json!({"outputShape": [rows, 8192], "userCode": "void main() { setOutput(1.0); }"});
        Folder::with(program).glc(&format!("build p.json -o . --format json --emit {emit}")).expect(0).codes()
    };
    assert_eq!(codes(4096, "wgsl"), [""; 0]);
    assert_eq!(codes(4097, "wgsl"), ["device-limit"]);
    assert_eq!(codes(4097, "frag"), [""; 0]);
}
