//! Which device a run gets, and the reference engine's second opinion on a driver.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{COPY, Folder, GLC, Ran, kernel, numbers};

const NO_EGL: (&str, &str) = ("__EGL_VENDOR_LIBRARY_FILENAMES", "/nowhere");

/// What a sum loses to rounding. llvmpipe takes `(a + b) - a` for `b`, and so gives 0.
const LOSS: &str = "uniform float large;\nfloat loss(float small) { return small - ((large + small) - large); }\n";

fn lossy(more: Value) -> Value {
    let mut program = kernel(&format!("{LOSS}void main() {{ setOutput(loss(getXAtOutCoords())); }}"), more);
    program["uniforms"] = json!({"large": 1 << 30});
    program
}

/// Once every call is inlined, llvmpipe compiles it for minutes.
fn slow_to_compile() -> Folder {
    let code = "float series(float a) {
          float s = 0.0;
          for (int i = 0; i < 1000; i++) { s += 1.0 / (a + float(i)); if (s > 1.0) break; }
          for (int i = 0; i < 1000; i++) { a += 1.0; s *= 0.5; if (a > 6.0) break; }
          return s + log(a);
        }
        float mid(float a) {
          if (a < 1.0) return series(a) + series(a + 1.0);
          if (a < 2.0) return series(a * 2.0);
          return series(a) - series(a + 2.0);
        }
        float top(float a) { if (a < 0.5) return mid(a) + mid(a + 1.0); return mid(a) * mid(a + 0.5) + mid(a + 2.0); }
        void main() { float x = getXAtOutCoords(); setOutput(x < 1.0 ? top(x) + top(x + 0.1) : top(x) - top(x + 0.2)); }";
    let inputs = json!({"x": {"random": {"seed": 1, "min": 0.1, "max": 3}}});
    Folder::with(kernel(code, json!({"outputShape": [40], "inputs": inputs})))
}

/// A `switch`, an `else if` chain and a run of early returns, in which each output takes its own arm to copy `x`.
fn branches(arms: usize) -> [Value; 3] {
    let each = |arm: &str| (0..arms).map(|k| arm.replace('#', &k.to_string())).collect::<String>();
    let bodies = [
        format!("switch (k) {{ {} }}", each("case #: s = getX(#); break;\n")),
        format!("{} s = -1.0;", each("if (k == #) s = getX(#); else\n")),
        each("if (k == #) return getX(#);\n"),
    ];
    let values = Vec::from_iter(1..=arms);
    bodies.map(|body| {
        let main = "void main() { setOutput(pick(getOutputCoords())); }";
        let code = format!("float pick(int k) {{ float s = 0.0; {body} return s; }}\n{main}");
        kernel(&code, json!({"outputShape": [arms], "inputs": {"x": values}, "expected": values}))
    })
}

fn glc_with(folder: &Folder, (variable, value): (&str, &str), arguments: &str) -> Ran {
    folder.command(arguments).env(variable, value).output().unwrap().into()
}

/// The values that `glc run` gives, and what it says they came from.
#[track_caller]
fn run(folder: &Folder, flags: &str) -> (Vec<f64>, String) {
    let ran = folder.glc(&format!("run p.json -o out.json {flags}")).expect(0);
    let result: Value = folder.text("out.json").parse().unwrap();
    (numbers(&result["data"]), ran.last_line().split_once(", on ").unwrap().1.to_owned())
}

/// The first word of each test's renderer.
fn renderers(ran: &Ran) -> Vec<String> {
    ran.objects("status").iter().map(|test| first_word(&test["renderer"])).collect()
}

fn first_word(text: &Value) -> String {
    text.as_str().unwrap().split(' ').next().unwrap().to_owned()
}

#[test]
fn a_store_that_softpipe_would_misplace_goes_to_the_reference_engine() {
    for store in ["float a[5]; a[k] = 5.0; setOutput(a[1]);", "mat3 m[5]; m[k][2] = vec3(5); setOutput(m[1][2].z);"] {
        let folder =
            Folder::with(kernel(&format!("void main() {{ int k = getOutputCoords(); {store} }}"), Value::Null));
        let reason = "reference, since softpipe misplaces a store whose index differs between outputs";
        assert_eq!(run(&folder, "--gpu softpipe"), (vec![0.0, 5.0, 0.0], reason.to_owned()));
        let (values, renderer) = run(&folder, "--gpu llvmpipe");
        assert!(values == [0.0, 5.0, 0.0] && renderer.starts_with("llvmpipe"), "{values:?} on {renderer}");
    }
}

#[test]
fn branches_too_long_for_a_driver_go_to_the_reference_engine() {
    for (arms, driver, engine) in [
        (36, "softpipe", "fragment"),
        (82, "llvmpipe", "fragment"),
        (82, "llvmpipe", "compute"),
        (120, "llvmpipe", "fragment"),
    ] {
        for program in branches(arms) {
            let reason = format!("reference, since {driver} is wrong where conditions nest this deeply");
            let ran = run(&Folder::with(&program), &format!("--gpu {driver} --engine {engine}"));
            assert_eq!(ran, (numbers(&program["expected"]), reason));
        }
    }
}

#[test]
fn shorter_branches_stay_on_the_driver() {
    for (arms, flags) in [(20, "softpipe"), (36, "llvmpipe"), (36, "llvmpipe --engine compute")] {
        for program in branches(arms) {
            let ran = Folder::with(program).glc(&format!("test p.json --format json --gpu {flags}")).expect(0);
            assert!(flags.starts_with(&renderers(&ran)[0]), "{}", ran.stdout);
        }
    }
}

#[test]
fn long_branches_spoil_neither_the_next_test_nor_what_is_blessed() {
    let count = "void main() { float s; for (int i = 0; i < 100 + getOutputCoords(); i++) s += 1.0; setOutput(s); }";
    for (arms, driver) in [(36, "softpipe"), (82, "llvmpipe")] {
        let (folder, [switch, ..]) = (Folder::new(), branches(arms));
        folder.write("a.json", switch.to_string()).write("b.json", kernel(count, Value::Null).to_string());
        let ran = folder.glc(&format!("test . --bless --jobs 1 --format json --gpu {driver}")).expect(0);
        assert_eq!(renderers(&ran), ["reference", driver]);
        assert_eq!(folder.text("a.json"), switch.to_string());
        let blessed: Value = folder.text("b.json").parse().unwrap();
        assert_eq!(numbers(&blessed["expected"]["data"]), [100.0, 101.0, 102.0]);
    }
}

#[test]
fn a_loop_bounded_by_a_uniform_does_not_go_to_softpipe() {
    let code = "uniform int n; void main() { float s = 0.0; for (int k = 0; k < n; k++) s += getX(k); setOutput(s); }";
    let more = json!({"uniforms": {"n": 50000}, "inputs": {"x": {"shape": [50000], "fill": 1}}});
    let (values, renderer) = run(&Folder::with(kernel(code, more)), "--gpu auto");
    assert!(values == [50000.0; 3] && !renderer.contains("softpipe"), "{values:?} on {renderer}");
}

#[test]
fn a_kernel_that_stalls_the_compiler_gives_its_result_all_the_same() {
    let folder = slow_to_compile();
    let (wanted, _) = run(&folder, "--gpu reference");
    for gpu in ["auto", "software"] {
        let (values, renderer) = run(&folder, &format!("--gpu {gpu} --timeout 4"));
        assert!(values.len() == 40 && values.iter().zip(&wanted).all(|(a, b)| (a - b).abs() < 1e-3), "{values:?}");
        // `auto` may have found a hardware GPU.
        let has_given_up =
            renderer.starts_with("reference, since") && renderer.ends_with("too slow to compile the shader");
        assert!(has_given_up || (gpu == "auto" && !renderer.contains("pipe")), "{renderer}");
    }
}

#[test]
fn a_timeout_says_who_was_doing_what() {
    let code = "void main() {\n float s = getX(0);\n for (int i = 0; i < 9; i++) s += s;\n while (s > 0.0) s += 1.0;\n setOutput(s);\n}";
    let endless = Folder::with(kernel(code, Value::Null));
    for (folder, gpu, pattern, line) in [
        (&slow_to_compile(), "llvmpipe", r"^llvmpipe \(.*\) was still compiling after 1 s$", None),
        (&endless, "softpipe", "^softpipe was still running after 1 s$", None),
        (&endless, "reference", "^the reference engine was still running after 1 s$", Some(4)),
    ] {
        let ran = folder.glc(&format!("run p.json --timeout 1 --format json --gpu {gpu}")).expect(3);
        let found = ran.objects("severity").remove(0);
        assert!(regex::Regex::new(pattern).unwrap().is_match(found["message"].as_str().unwrap()), "{found}");
        assert_eq!((found["code"].as_str(), found["codeLine"].as_u64()), (Some("timeout"), line));
    }
}

#[test]
fn tests_take_the_reference_engine_and_runs_a_driver() {
    let folder = Folder::with(kernel(COPY, json!({"expected": [1, 2, 3]})));
    assert_eq!(folder.glc("test p.json").expect(0).stdout, "ran on reference\n1 passed, 0 failed\n");
    let (_, renderer) = run(&folder, "--gpu auto");
    assert!(!renderer.contains("reference") && !renderer.contains("softpipe"), "{renderer}");
}

#[test]
fn with_no_egl_the_examples_pass_and_a_run_says_why_it_has_no_driver() {
    let programs = Folder::at("programs");
    let tested = glc_with(&programs, NO_EGL, "test .").expect(0);
    assert!(tested.stdout.starts_with("ran on reference\n") && tested.stderr.is_empty(), "{}", tested.stdout);
    let ran = glc_with(&programs, NO_EGL, "run matmul.json").expect(0);
    assert!(ran.last_line().contains(", on reference, since there is no usable GL driver"), "{}", ran.stdout);
    assert_eq!(
        glc_with(&programs, NO_EGL, "run matmul.json --gpu software --format json").expect(3).codes(),
        ["no-driver"]
    );
}

#[test]
fn glc_gpu_sets_the_default_and_the_flag_overrides_it() {
    let folder = Folder::with(kernel(COPY, json!({"expected": [1, 2, 3]})));
    for (flags, wanted) in [("", "softpipe"), (" --gpu llvmpipe", "llvmpipe"), (" --gpu auto", "reference")] {
        let ran = glc_with(&folder, ("GLC_GPU", "softpipe"), &format!("test p.json --format json{flags}"));
        assert_eq!(renderers(&ran.expect(0)), [wanted]);
    }
    assert!(glc_with(&folder, ("GLC_GPU", "reference"), "run p.json").last_line().ends_with(", on reference"));
}

#[test]
fn several_devices_give_one_table() {
    let (folder, [switch, ..]) = (Folder::new(), branches(82));
    folder.write("copy.json", kernel(COPY, json!({"expected": [1, 2, 3]})).to_string());
    folder.write("loss.json", lossy(json!({"expected": [1, 2, 3]})).to_string());
    folder.write("switch.json", switch.to_string());
    let table = "\
test             reference  llvmpipe
copy (webgl2)    passed     passed
loss (webgl2)    passed     failed
switch (webgl2)  passed     passed (on reference)
";
    let ran = folder.glc("test . --gpu reference,llvmpipe").expect(1);
    assert!(ran.stdout.contains(table) && ran.last_line() == "2 passed, 1 failed", "{}", ran.stdout);

    let tests = folder.glc("test . --gpu reference,llvmpipe --format json").expect(1).objects("gpus");
    let cell = |cell: &Value| ["gpu", "status", "renderer"].map(|key| first_word(&cell[key])).join(" ");
    let rows = Vec::from_iter(tests.iter().map(|test| [0, 1].map(|column| cell(&test["gpus"][column]))));
    let wanted = ["llvmpipe passed llvmpipe", "llvmpipe failed llvmpipe", "llvmpipe passed reference"];
    assert_eq!(rows, wanted.map(|second| ["reference passed reference", second]));
    assert!(tests[1]["command"].as_str().unwrap().ends_with(" --gpu llvmpipe"), "{}", tests[1]);
    folder.glc("test . --gpu reference,llvmpipe --bless").expect(2);
}

#[test]
fn a_failed_test_prints_a_command_that_fails_in_the_same_way() {
    let folder = Folder::new();
    let cases = json!({"fine": {"expected": [1, 2, 3]}, "it's off": {"inputs": {"x": [1, 2, 2049]}, "expected": {"data": [1, 2, 2049], "rtol": 0}}});
    folder.write("a b.json", kernel(COPY, json!({"cases": cases})).to_string());
    let first = glc_with(&folder, ("GLC_GPU", "softpipe"), "test . --profile half-float --target webgl1").expect(1);
    assert_eq!(first.last_line(), "1 passed, 1 failed");
    let printed = first.stdout.lines().map(str::trim).find(|line| line.starts_with("glc test ")).unwrap();

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", printed]).current_dir(&folder.path).env("PATH", Path::new(GLC).parent().unwrap());
    let again = Ran::from(shell.env_remove("CLICOLOR_FORCE").output().unwrap()).expect(1);
    assert!(again.stdout.ends_with("ran on softpipe\n0 passed, 1 failed\n"), "{printed}\n{}", again.stdout);
    assert_eq!(again.stderr, first.stderr);
}

#[test]
fn a_result_recorded_from_a_driver_passes_with_a_warning_until_it_is_blessed() {
    let folder = Folder::with(lossy(json!({"expected": [0, 0, 0]})));
    let ran = folder.glc("test p.json --format json").expect(0);
    assert_eq!(ran.codes(), ["driver-disagrees"]);
    assert!(ran.stderr.contains("but not on the reference engine") && renderers(&ran) != ["reference"]);
    assert_eq!(folder.glc("test p.json --format json --gpu reference").expect(1).codes(), ["mismatch"]);
    assert_eq!(glc_with(&folder, NO_EGL, "test p.json --format json").expect(1).codes(), ["mismatch"]);
    folder.glc("test p.json --bless").expect(0);
    assert_eq!(folder.glc("test p.json --gpu reference").expect(0).stderr, "");
}

#[test]
fn a_test_that_no_device_passes_fails_on_the_reference_engine() {
    let ran = Folder::with(lossy(json!({"expected": [7, 7, 7]}))).glc("test p.json --format json").expect(1);
    assert_eq!(ran.codes(), ["mismatch"]);
    assert_eq!(renderers(&ran), ["reference"]);
}

/// The message of the one warning without the renderer's version, and its first help.
#[track_caller]
fn disagreement(program: Value, flags: &str) -> [String; 2] {
    let ran = Folder::with(program).glc(&format!("run p.json --format json --gpu llvmpipe {flags}")).expect(0);
    assert_eq!(ran.codes(), ["driver-disagrees"]);
    let (found, version) = (ran.objects("severity").remove(0), regex::Regex::new(r" \(.*\)").unwrap());
    [&found["message"], &found["help"][0]].map(|text| version.replace(text.as_str().unwrap(), "").into_owned())
}

#[test]
fn a_driver_that_disagrees_is_warned_of_unless_the_check_is_off() {
    let program = lossy(json!({"inputs": {"x": [0, 2, 3]}}));
    for engine in ["fragment", "compute"] {
        let wanted = [
            "output [1] is 0 on llvmpipe, but 2 on the reference engine",
            "of 3 values compared, 2 beyond atol 0.0001, rtol 0.001",
        ];
        assert_eq!(disagreement(program.clone(), &format!("--engine {engine}")), wanted);
    }
    let unchecked = Folder::with(program).glc("run p.json --gpu llvmpipe --no-cross-check --format json").expect(0);
    assert_eq!((unchecked.data(), unchecked.codes()), (vec![0.0; 3], vec![]));
}

#[test]
fn a_difference_within_the_tolerance_is_no_disagreement() {
    let folder = Folder::with(lossy(json!({"expected": {"data": [1, 2, 3], "atol": 4}})));
    assert_eq!(folder.glc("test p.json --gpu llvmpipe").expect(0).stderr, "");
}

#[test]
fn a_large_output_is_sampled_up_to_its_last_row() {
    let code = format!("{LOSS}void main() {{ setOutput(loss(float(getOutputCoords().x == 127))); }}");
    let program = json!({"outputShape": [128, 128], "userCode": code, "uniforms": {"large": 1 << 30}});
    let wanted = [
        "output [127, 0] is 0 on llvmpipe, but 1 on the reference engine",
        "of 1024 values compared, 128 beyond atol 0.0001, rtol 0.001",
    ];
    assert_eq!(disagreement(program, "--engine fragment"), wanted);
}

#[test]
fn a_pass_is_checked_at_its_last_repeat_from_the_drivers_own_inputs() {
    let pass = |name: &str, from: &str, code: &str| json!({"name": name, "variableNames": ["x"], "outputShape": [3], "bind": {"x": from}, "userCode": code});
    let code = format!("{LOSS}void main() {{ float v = getXAtOutCoords(); setOutput(v + 1.0 + loss(v)); }}");
    let mut grow = pass("grow", "first", &code);
    (grow["repeat"], grow["feedback"], grow["uniforms"]) = (3.into(), "x".into(), json!({"large": 1 << 30}));
    let program =
        json!({"inputs": {"x": [1, 2, 3]}, "passes": [pass("first", "x", COPY), grow, pass("last", "grow", COPY)]});
    // From its own inputs, the reference engine would reach 15.
    let wanted = "output [0] of the pass `grow` is 4 on llvmpipe, but 7 on the reference engine";
    assert_eq!(disagreement(program, "--engine fragment")[0], wanted);
}

#[test]
fn the_reference_engine_gives_the_same_bits_on_one_core_as_on_all() {
    let code = "void main() {
          float s = getXAtOutCoords();
          for (int i = 0; i < getOutputCoords().y % 4; i++) s += sin(9.0 * s);
          setOutput(s + dFdy(s));
        }";
    let inputs = json!({"x": {"shape": [301, 303], "random": {"seed": 1}}});
    let folder = Folder::with(kernel(code, json!({"outputShape": [301, 303], "inputs": inputs})));
    folder.glc("run p.json --gpu reference -o all.npy").expect(0);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let core = &regex::Regex::new(r"Cpus_allowed_list:\s*(\d+)").unwrap().captures(&status).unwrap()[1];
    let mut pinned = Command::new("taskset");
    pinned.args(["-c", core, GLC, "run", "p.json", "--gpu", "reference", "-o", "one.npy"]).current_dir(&folder.path);
    Ran::from(pinned.output().unwrap()).expect(0);
    assert!(folder.read("one.npy") == folder.read("all.npy"));
}

#[test]
fn a_kernel_that_writes_no_output_gives_zeros() {
    for code in ["void main() {}", "void main() { vec4 outputColor; outputColor = vec4(getXAtOutCoords()); }"] {
        for flags in ["llvmpipe", "llvmpipe --target webgl1", "llvmpipe --engine compute", "softpipe", "reference"] {
            let ran = Folder::with(kernel(code, Value::Null)).glc(&format!("run p.json --format json --gpu {flags}"));
            assert_eq!((ran.codes(), ran.expect(0).data()), (vec!["no-output".to_owned()], vec![0.0; 3]), "{flags}");
        }
    }
}

#[test]
fn a_continue_that_leaves_two_switches_is_kept_from_mesa() {
    let code = "void main() {
          int i = getOutputCoords();
          float r = 0.0;
          for (int k = 0; k < 4; k++) {
            switch (k + i) { case 0: r += 1.0; default: r += 10.0; break; case 4: switch (i) { case 1: continue; } }
            r += 0.5;
          }
          setOutput(r);
        }";
    let folder = Folder::with(kernel(code, Value::Null));
    assert_eq!(folder.data("p.json --gpu llvmpipe"), [43.0, 31.5, 32.0]);
    assert!(folder.glc("run p.json --gpu llvmpipe").stdout.contains("`continue` leaves two switches"));
}

#[test]
fn the_longest_name_that_webgl_allows_reaches_a_driver() {
    let name = "n".repeat(1024);
    let code = format!("void main() {{ float {name} = getXAtOutCoords(); setOutput({name}); }}");
    assert_eq!(Folder::with(kernel(&code, Value::Null)).data("p.json --gpu llvmpipe"), [1.0, 2.0, 3.0]);
}

#[test]
fn a_long_table_has_only_the_tests_that_differ() {
    let cases =
        Value::from_iter((0..101).map(|n| (format!("n{n}"), json!({"expected": [1, 2, if n == 7 { 0 } else { 3 }]}))));
    let ran = Folder::with(kernel(COPY, json!({"cases": cases}))).glc("test p.json --gpu reference,softpipe").expect(1);
    let rows = Vec::from_iter(ran.stdout.lines().filter(|line| line.starts_with("p/")));
    assert_eq!(rows, ["p/n7 (webgl2)  failed     failed"]);
}
