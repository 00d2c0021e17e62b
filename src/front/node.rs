//! The Node.js process that holds a module.

use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::io::parcel::{self, Channel, Parcel};

/// For the module, and again for the references of each program.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The first is the one to run.
const SCRIPTS: [(&str, &str); 6] = [
    ("embedded/evaluate.js", include_str!("../../js/embedded/evaluate.js")),
    ("embedded/load.js", include_str!("../../js/embedded/load.js")),
    ("src/parcel.js", include_str!("../../js/src/parcel.js")),
    ("src/reference.js", include_str!("../../js/src/reference.js")),
    ("src/serialize.js", include_str!("../../js/src/serialize.js")),
    ("package.json", r#"{"type": "module"}"#),
];

/// The process ends when this is dropped.
pub struct NodeJs {
    pub channel: Arc<Mutex<Channel>>,
    watchdog: Option<(Sender<()>, JoinHandle<bool>)>,
}

impl NodeJs {
    /// With the first thing that it says, once the module has been evaluated.
    pub fn evaluate<T: DeserializeOwned>(module: &Path) -> Result<(Self, Parcel<T>)> {
        let mut printed = tempfile::tempfile().map_err(cannot_run)?;
        let (mut child, _scripts) = start(module, &printed).map_err(cannot_run)?;
        let pipes = child.stdout.take().zip(child.stdin.take());
        let (input, output) = pipes.ok_or_else(|| cannot_run(io::ErrorKind::BrokenPipe.into()))?;
        let (watchdog, mut channel) = (Some(watch(child)), Channel::new(input, output));
        let report = channel.receive();
        let mut node = Self { channel: Arc::new(channel.into()), watchdog };
        match report {
            Ok(report) => return Ok((node, report)),
            Err(error) => parcel::refusal(&error).map_or(Ok(()), Err)?,
        }
        if node.end() {
            let message = format!("the module was still running after {} s", TIME_LIMIT.as_secs());
            return Err(Diagnostic::error(Code::Timeout, message).into());
        }
        let mut last_words = String::new();
        let _ = printed.rewind().and_then(|()| printed.take(2000).read_to_string(&mut last_words));
        let help = Some(last_words.trim().to_owned()).filter(|words| !words.is_empty());
        Err(Diagnostic::error(Code::ModuleFailed, "Node.js ended before the module gave its export")
            .with_helps(help)
            .into())
    }

    pub fn restart_clock(&self) {
        self.watchdog.iter().for_each(|(restarts, _)| _ = restarts.send(()));
    }

    /// Whether its time had run out.
    fn end(&mut self) -> bool {
        self.watchdog.take().map(|(_, thread)| thread).is_some_and(|thread| thread.join().unwrap_or_default())
    }
}

impl Drop for NodeJs {
    fn drop(&mut self) {
        self.end();
    }
}

fn start(module: &Path, printed: &std::fs::File) -> io::Result<(Child, TempDir)> {
    let scripts = tempfile::tempdir()?;
    for (name, text) in SCRIPTS {
        let path = scripts.path().join(name);
        path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, text))?;
    }
    let node = Command::new(std::env::var_os("GLC_NODE").unwrap_or_else(|| "node".into()))
        .args([scripts.path().join(SCRIPTS[0].0), std::path::absolute(module)?])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(printed.try_clone()?)
        .spawn()?;
    Ok((node, scripts))
}

/// Kills the process when the sender is dropped or has been silent for too long, and says if it was the latter.
fn watch(mut child: Child) -> (Sender<()>, JoinHandle<bool>) {
    let (sender, restarts) = mpsc::channel();
    let thread = std::thread::spawn(move || {
        let ending = std::iter::repeat_with(|| restarts.recv_timeout(TIME_LIMIT)).find_map(Result::err);
        let _ = child.kill().and_then(|()| child.wait());
        ending == Some(RecvTimeoutError::Timeout)
    });
    (sender, thread)
}

fn cannot_run(error: io::Error) -> Error {
    let help = "JavaScript modules need Node.js 20 or newer as `node` on the PATH, or named by `GLC_NODE`";
    Diagnostic::error(Code::Io, format!("cannot run Node.js: {error}")).with_help(help).into()
}
