use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

pub const GLC: &str = env!("CARGO_BIN_EXE_glc");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Elsewhere the reference engine takes the place of a driver that a command names.
pub const HAS_MESA: bool = cfg!(target_os = "linux");
pub const COPY: &str = "void main() { setOutput(getXAtOutCoords()); }";

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A kernel with one input `x` of three values, and whatever `more` adds or replaces.
pub fn kernel(code: &str, more: Value) -> Value {
    let mut program = json!({"variableNames": ["x"], "outputShape": [3], "userCode": code, "inputs": {"x": [1, 2, 3]}});
    program.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    program
}

/// A folder to run glc in.
pub struct Folder {
    pub path: PathBuf,
    _temporary: Option<tempfile::TempDir>,
}

impl Folder {
    pub fn new() -> Self {
        let temporary = tempfile::Builder::new().prefix("glc test ").tempdir().unwrap();
        Self { path: temporary.path().to_owned(), _temporary: Some(temporary) }
    }

    pub fn at(path: impl AsRef<Path>) -> Self {
        Self { path: Path::new(ROOT).join(path), _temporary: None }
    }

    /// A new folder with `program` as `p.json`.
    pub fn with(program: impl ToString) -> Self {
        let folder = Self::new();
        folder.write("p.json", program.to_string());
        folder
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path.join(name).parent().unwrap()).unwrap();
        std::fs::write(self.path.join(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path.join(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// `arguments` are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(GLC);
        let without_mesa = arguments.replace("llvmpipe", "reference").replace("softpipe", "reference");
        let arguments = if HAS_MESA { arguments } else { &without_mesa };
        command.args(arguments.split(' ')).current_dir(&self.path).env_remove("CLICOLOR_FORCE").env_remove("GLC_GPU");
        command
    }

    pub fn glc(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// The data that `glc run` gives.
    #[track_caller]
    pub fn data(&self, arguments: &str) -> Vec<f64> {
        self.glc(&format!("run {arguments} --format json")).expect(0).data()
    }
}

pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stderr, self.stdout);
        self
    }

    /// The JSON lines of both streams that have `key`.
    pub fn objects(&self, key: &str) -> Vec<Value> {
        let lines = self.stdout.lines().chain(self.stderr.lines());
        lines.filter_map(|line| line.parse::<Value>().ok()).filter(|object| object.get(key).is_some()).collect()
    }

    pub fn codes(&self) -> Vec<String> {
        self.objects("severity").iter().map(|found| found["code"].as_str().unwrap().to_owned()).collect()
    }

    pub fn data(&self) -> Vec<f64> {
        numbers(&self.objects("data").pop().expect("a result")["data"])
    }

    pub fn last_line(&self) -> &str {
        self.stdout.lines().last().unwrap_or_default()
    }
}

pub fn numbers(array: &Value) -> Vec<f64> {
    let number = |value: &Value| value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap());
    array.as_array().unwrap().iter().map(number).collect()
}

#[track_caller]
pub fn assert_snapshot(name: &str, text: &str) {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(Path::new(ROOT).join("snapshots").join(Path::new(name).parent().unwrap()));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.add_filter(r"llvmpipe \(.*?\)", "llvmpipe");
    settings.add_filter(r" \(os error \d+\)", "");
    settings.add_filter(r"gone round \d+ times", "gone round N times");
    settings.bind(|| insta::assert_snapshot!(name.rsplit('/').next().unwrap(), text));
}

/// The limit only keeps a broken test from hanging.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
#[track_caller]
pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
