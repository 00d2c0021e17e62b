//! `--bless` leaves a suite that passes, and loses nothing.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Folder, kernel};

/// A program that gives `size` times the value of `N`.
fn constant(n: i32, size: usize, more: Value) -> String {
    let mut program = kernel("void main() { setOutput(float(N)); }", more);
    (program["defines"], program["outputShape"]) = (json!({"N": n}), json!([size]));
    program.to_string()
}

/// Changes the file's own `N`.
fn change(folder: &Folder, file: &str, n: i32) {
    let mut program: Value = folder.text(file).parse().unwrap();
    program["defines"]["N"] = n.into();
    folder.write(file, program.to_string());
}

#[track_caller]
fn bless_and_pass(folder: &Folder, path: &str) {
    folder.glc(&format!("test {path} --bless")).expect(0);
    folder.glc("test .").expect(0);
}

fn names_in(folder: &Folder) -> Vec<String> {
    let entries = fs::read_dir(&folder.path).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn blessing_changes_only_the_results() {
    let before = "\u{feff}{\r\n\t// doubles\r\n\t\"variableNames\": [\"x\"], \"outputShape\": [2], \"inputs\": {\"x\": {\"range\": {}}},\r\n\
        \t\"userCode\": \"void main() { setOutput(2.0 * getXAtOutCoords()); }\",\r\n\t\"cases\": {\r\n\
        \t\t\"right\": {\"expected\": [0.00001, 2]},\r\n\
        \t\t\"stale\": {\"expected\": {\"shape\": [3], \"data\": [7, 7, 7], /* loose */ \"atol\": 0.5}},\r\n\
        \t\t\"new\": {\r\n\t\t\t\"outputShape\": [1] // one\r\n\t\t},\r\n\
        \t\t\"a/b\": {\"outputShape\": [300],},\r\n\t},\r\n}\r\n";
    let after = before
        .replace("[3], \"data\": [7, 7, 7]", "[2], \"data\": [0.0, 2.0]")
        .replace("[1] // one", "[1], // one\r\n\t\t\t\"expected\": {\"data\": [0.0]}")
        .replace("[300],}", "[300], \"expected\": {\"file\": \"p.a%2Fb.expected.npy\"},}");
    let folder = Folder::with(before);
    assert!(folder.glc("test p.json --bless").expect(0).stdout.contains("blessed 3 results"));
    assert_eq!(folder.text("p.json"), after);
    assert_eq!(folder.glc("test .").expect(0).last_line(), "4 passed, 0 failed");
    assert!(!folder.glc("test p.json --bless").expect(0).stdout.contains("blessed"));
}

#[test]
fn a_case_keeps_the_values_that_it_inherited() {
    let heirs = json!({
        "plain": {"defines": {"N": 1}},
        "tolerant": {"defines": {"N": 1}, "expected": {"atol": 0.1, "shape": [7], "data": null}},
        "follows": {},
    });
    for (size, expected) in [(2, json!([1, 1])), (2, json!({"fill": 1, "dtype": "int32"})), (300, json!({"fill": 0}))] {
        for flags in ["", " --shard 1/4"] {
            let folder = Folder::with(constant(1, size, json!({"expected": expected})));
            bless_and_pass(&folder, "p.json");
            let mut program: Value = folder.text("p.json").parse().unwrap();
            program["cases"] = heirs.clone();
            change(folder.write("p.json", program.to_string()), "p.json", 2);
            folder.glc(&format!("test p.json --bless{flags}")).expect(0);
            // A case that did not run is held to the old values still.
            let summary = if flags.is_empty() { "4 passed, 0 failed" } else { "3 passed, 1 failed" };
            assert_eq!(folder.glc("test p.json").last_line(), summary, "{}", folder.text("p.json"));
        }
    }
}

#[test]
fn faulty_values_are_replaced_even_if_those_of_the_file_would_do() {
    let cases = json!({"lost": {"expected": {"file": "lost.npy"}}, "null": {"expected": {"data": null, "fill": 5}}});
    bless_and_pass(&Folder::with(constant(1, 2, json!({"expected": [1, 1], "cases": cases}))), "p.json");
}

#[test]
fn no_two_results_share_a_file() {
    let folder = Folder::new();
    folder.write("blur.json", constant(1, 300, json!({"cases": {"big": {}}})));
    folder.write("blur.big.json", constant(2, 300, Value::Null)).write("blur.big.jsonc", constant(3, 300, Value::Null));
    bless_and_pass(&folder, ".");
    let names = names_in(&folder);
    assert!(names.len() == 6 && names.contains(&"blur.big.expected.npy".into()), "{names:?}");
    for (n, file) in (4..).zip(["blur.json", "blur.big.json", "blur.big.jsonc"]) {
        change(&folder, file, n);
        bless_and_pass(&folder, file);
    }
    assert_eq!(names_in(&folder), names);
}

#[cfg(target_os = "linux")]
mod with_links_locks_and_signals {
    use std::fs::File;
    use std::os::unix::fs::symlink;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, Command, Stdio};

    use rustix::process::{Pid, Signal, kill_process};

    use super::*;
    use crate::support::{GLC, Ran, wait_for};

    #[test]
    fn results_are_found_again_through_links_and_under_odd_names() {
        let folder = Folder::new();
        folder.write("real/p.json", constant(1, 300, Value::Null)).write("a\\b.json", constant(1, 300, Value::Null));
        symlink("real/p.json", folder.path.join("link.json")).unwrap();
        bless_and_pass(&folder, "link.json a\\b.json");
        change(&folder, "real/p.json", 2);
        folder.write("p.expected.npy", "another's");
        bless_and_pass(&folder, ".");
        assert!(folder.path.join("link.json").is_symlink());
        assert_eq!(folder.text("p.expected.npy"), "another's");
    }

    /// Runs that have tested `p.json` and wait for the lock, which is given with them.
    fn waiting_runs<const N: usize>(folder: &Folder, flags: [&str; N]) -> ([Child; N], File) {
        let lock = File::open(&folder.path).unwrap();
        lock.lock().unwrap();
        let runs = flags.map(|flags| {
            let mut command = folder.command(&format!("test p.json --bless --format json {flags}"));
            let mut run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            std::io::Read::read_exact(run.stdout.as_mut().unwrap(), &mut [0]).unwrap();
            run
        });
        (runs, lock)
    }

    #[test]
    fn runs_at_once_keep_each_other_s_results_and_an_editor_s_changes() {
        let program = constant(1, 300, json!({"cases": {"one": {}, "two": {"defines": {"N": 2}}}}));
        let folder = Folder::with(&program);
        let (runs, lock) = waiting_runs(&folder, ["--filter one", "--filter two"]);
        assert_eq!(folder.text("p.json"), program);
        drop(lock);
        runs.into_iter().for_each(|run| _ = Ran::from(run.wait_with_output().unwrap()).expect(0));
        assert_eq!(folder.glc("test p.json").last_line(), "2 passed, 0 failed");

        change(&folder, "p.json", 3);
        let ([run], lock) = waiting_runs(&folder, ["--filter one"]);
        change(&folder, "p.json", 1);
        drop(lock);
        assert!(Ran::from(run.wait_with_output().unwrap()).expect(2).stderr.contains("changed while its tests ran"));
        folder.glc("test p.json").expect(0);
    }

    #[test]
    fn an_interrupt_waits_for_the_files_of_a_program_and_an_ignored_one_stays_ignored() {
        let cases: Value = (0..40).map(|n| (format!("n{n}"), json!({}))).collect();
        for (disposition, signal) in
            [("--default-signal=INT", Some(Signal::INT.as_raw())), ("--ignore-signal=INT", None)]
        {
            let folder = Folder::with(constant(1, 300, json!({"cases": cases})));
            // This keeps glc alive after the last write.
            let report = Folder::new();
            assert!(Command::new("mkfifo").arg(report.path.join("r.xml")).status().unwrap().success());
            let mut command = Command::new("env");
            command.args([disposition, GLC, "test", "p.json", "--bless", "--junit"]).arg(report.path.join("r.xml"));
            let mut glc = command.current_dir(&folder.path).stdout(Stdio::null()).spawn().unwrap();
            wait_for("a first file", || (names_in(&folder).len() > 1).then_some(()));
            kill_process(Pid::from_child(&glc), Signal::INT).unwrap();
            if signal.is_none() {
                let _reader = File::options().read(true).write(true).open(report.path.join("r.xml")).unwrap();
                assert!(glc.wait().unwrap().success());
            }
            assert_eq!(glc.wait().unwrap().signal(), signal);
            assert_eq!(names_in(&folder).len(), 41);
            folder.glc("test p.json").expect(0);
        }
    }
}
