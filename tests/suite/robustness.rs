//! Hangs, crashes, full disks and closed pipes.

use std::fs;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{COPY, Folder, GLC, Ran, kernel, wait_for};

/// An endless test, and a sound one after it.
fn batch() -> Folder {
    let folder = Folder::new();
    folder.write(
        "a.json",
        kernel(
            "void main() { float v = getX(0); while (v > 0.0) v += 1.0; setOutput(v); }",
            json!({"expected": {"fill": 1}}),
        )
        .to_string(),
    );
    folder.write("b.json", kernel(COPY, json!({"expected": [1, 2, 3]})).to_string());
    folder
}

/// The fields of `/proc/PID/stat` after the name, unless the process is gone or a zombie.
fn status_of(pid: i32) -> Option<Vec<String>> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(stat.rsplit_once(") ")?.1.split(' ').map(str::to_owned).collect::<Vec<_>>()).filter(|fields| fields[0] != "Z")
}

/// The child of `parent` that has been computing for half a second.
fn busy_worker(parent: &Child) -> i32 {
    let is_busy = |fields: Vec<String>| fields[1] == parent.id().to_string() && fields[11].parse::<u32>().unwrap() > 50;
    let processes =
        || fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    wait_for("a busy worker", || processes().find(|&pid| status_of(pid).is_some_and(is_busy)))
}

fn start(folder: &Folder, arguments: &str) -> Child {
    // A background job of a script inherits an ignored SIGINT.
    let mut command = Command::new("env");
    command.args(["--default-signal=INT", GLC]).args(arguments.split(' ')).current_dir(&folder.path);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn kill(pid: i32, signal: Signal) {
    kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
}

#[test]
fn after_a_hang_or_a_crash_the_batch_goes_on() {
    for (flags, code) in [("--timeout 3", "timeout"), ("--timeout 600", "driver-crash")] {
        let folder = batch();
        let glc = start(&folder, &format!("test . --jobs 1 --gpu softpipe --format json {flags}"));
        let worker = (code == "driver-crash").then(|| busy_worker(&glc));
        worker.inspect(|&worker| kill(worker, Signal::KILL));
        let ran = Ran::from(glc.wait_with_output().unwrap()).expect(3);
        assert_eq!((ran.codes(), ran.last_line()), (vec![code.to_owned()], r#"{"passed":1,"failed":1,"blessed":0}"#));
    }
}

#[test]
fn no_worker_outlives_glc_and_an_interrupted_bless_changes_nothing() {
    for signal in [Signal::INT, Signal::KILL] {
        let folder = batch();
        let before = folder.text("a.json");
        let mut glc = start(&folder, "test a.json --bless --gpu softpipe --timeout 600");
        let worker = busy_worker(&glc);
        kill(glc.id() as i32, signal);
        glc.wait().unwrap();
        wait_for("the worker to end", || status_of(worker).is_none().then_some(()));
        assert_eq!(folder.text("a.json"), before);
    }
}

/// A limit on file size stops a write halfway: by a signal, or, where that is ignored, with an error as on a full disk.
#[test]
fn a_write_that_is_cut_off_damages_no_file() {
    let padded = format!("// {}\n{COPY}", "padding ".repeat(1000));
    for (arguments, file) in [("build p.json -o . --emit frag", "p.webgl2.frag"), ("test p.json --bless", "p.json")] {
        for ignores_signal in [true, false] {
            let folder = Folder::with(kernel(&padded, Value::Null));
            let before = folder.write("p.webgl2.frag", "precious").text(file);
            let script = format!(
                "{} ulimit -c 0; ulimit -f 4; exec \"$0\" {arguments}",
                if ignores_signal { "trap '' XFSZ;" } else { "" }
            );
            let mut command = Command::new("sh");
            let ran = Ran::from(
                command
                    .args(["-c", &script, GLC])
                    .env("MESA_SHADER_CACHE_DISABLE", "true")
                    .current_dir(&folder.path)
                    .output()
                    .unwrap(),
            );
            assert_eq!((ran.status, folder.text(file)), (ignores_signal.then_some(2), before));
            assert_eq!(ran.stderr.contains("cannot write"), ignores_signal);
            assert_eq!(fs::read_dir(&folder.path).unwrap().count(), 2, "no temporary file is left");
        }
    }
}

#[test]
fn only_a_pipe_that_the_command_line_names_is_read() {
    let folder = Folder::with(kernel(COPY, json!({"expected": [1, 2, 3]})));
    let pipes = ["x.json", "x.glsl", "x.npy", "x.png"];
    assert!(Command::new("mkfifo").args(pipes).current_dir(&folder.path).status().unwrap().success());
    let shell = |script: &str| {
        Ran::from(Command::new("sh").args(["-c", script, GLC]).current_dir(&folder.path).output().unwrap())
    };
    assert_eq!(shell("timeout 60 \"$0\" test .").expect(2).last_line(), "1 passed, 1 failed");
    shell("cat p.json | \"$0\" test /dev/stdin").expect(0);
    let inputs = ["x.json", "x.npy", "x.png"].map(|file| kernel(COPY, json!({"inputs": {"x": {"file": file}}})));
    let others = [json!({"outputShape": [1], "userCodeFile": "x.glsl"}), json!({"passes": [{"use": "x.json"}]})];
    for program in inputs.iter().chain(&others) {
        folder.write("p.json", program.to_string());
        assert!(shell("timeout 60 \"$0\" check p.json").expect(2).stderr.contains("it is a pipe"));
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    let folder = Folder::with(kernel(COPY, json!({"expected": [1, 2, 4]})));
    let into = |arguments: &str, stdout: Stdio| Ran::from(folder.command(arguments).stdout(stdout).output().unwrap());
    let closed = || std::io::pipe().unwrap().1.into();
    assert_eq!(into("run p.json", closed()).expect(0).stderr, "");
    into("test p.json", closed()).expect(1);
    assert!(
        into("build p.json", fs::File::create("/dev/full").unwrap().into()).expect(2).stderr.contains("No space left")
    );
}
