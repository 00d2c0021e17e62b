//! A process between glc and a browser. When glc ends, however that happens, its pipe closes, and the keeper ends the
//! browser's processes and removes its folder.

use std::fs::File;
use std::io::{self, BufRead, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::find::{FOLDER, Start};

/// The argument that makes the `glc` binary a keeper.
pub const KEEPER_ARGUMENT: &str = concat!("--keeper-", env!("CARGO_PKG_VERSION"));

const POLL: Duration = Duration::from_millis(10);
/// For a browser to end of its own accord, and again for its files to be let go of.
const POLLS_OF_GRACE: usize = 200;

/// glc's end. The browser is gone once this has been dropped.
pub struct Keeper {
    process: Child,
    printed: File,
}

impl Keeper {
    pub fn start(executable: &Path, mut start: Start, url: &str) -> io::Result<Self> {
        let printed = tempfile::tempfile()?;
        let mut command = Command::new(executable);
        command.arg(KEEPER_ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(printed.try_clone()?);
        let mut keeper = Self { process: in_own_group(&mut command).spawn()?, printed };
        start.words.push(url.into());
        keeper.process.stdin.iter_mut().try_for_each(|pipe| writeln!(pipe, "{}", serde_json::json!(start)))?;
        Ok(keeper)
    }

    /// Once the browser has ended, the last lines that it printed.
    pub fn last_words(&mut self) -> Option<String> {
        self.process.try_wait().ok()??;
        let mut printed = Vec::new();
        let _ = self.printed.rewind().and_then(|()| (&self.printed).take(1 << 20).read_to_end(&mut printed));
        let printed = String::from_utf8_lossy(&printed);
        let lines = Vec::from_iter(printed.lines().filter(|line| !line.trim().is_empty()));
        Some(lines[lines.len().saturating_sub(4)..].join("\n"))
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // Waiting closes the pipe.
        let _ = self.process.wait();
    }
}

/// The keeper's own work.
pub fn keep() -> io::Result<()> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let Start { words, files, .. } = serde_json::from_str(&line)?;
    let folder = tempfile::Builder::new().prefix("glc-").tempdir()?;
    files.iter().try_for_each(|(name, content)| std::fs::write(folder.path().join(name), content))?;

    let place = folder.path().to_string_lossy();
    let mut words =
        words.into_iter().map(|word| word.to_str().map_or(word.clone(), |text| text.replace(FOLDER, &place).into()));
    let mut command = Command::new(words.next().unwrap_or_default());
    // Browsers keep caches, crash reports and sockets outside their profiles too.
    let elsewhere = ["TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];
    command.args(words).envs(elsewhere.map(|name| (name, folder.path()))).stdin(Stdio::null());
    if cfg!(target_os = "linux") {
        let authority =
            std::env::var_os("XAUTHORITY").or_else(|| Some(std::env::home_dir()?.join(".Xauthority").into()));
        command.env("HOME", folder.path()).envs(authority.map(|path| ("XAUTHORITY", path)));
    }
    let mut browser = in_own_group(&mut command).spawn()?;

    let (alive, gone) = mpsc::channel::<()>();
    std::thread::spawn(move || (io::copy(&mut io::stdin(), &mut io::sink()), drop(alive)));
    while gone.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) && browser.try_wait()?.is_none() {}
    end_all(&mut browser);
    eventually(|| std::fs::remove_dir_all(folder.path()).is_ok());
    Ok(())
}

fn eventually(mut is_done: impl FnMut() -> bool) {
    for _ in 0..POLLS_OF_GRACE {
        if is_done() {
            return;
        }
        std::thread::sleep(POLL);
    }
}

/// Ctrl-C then does not reach it.
#[cfg(unix)]
fn in_own_group(command: &mut Command) -> &mut Command {
    std::os::unix::process::CommandExt::process_group(command, 0)
}

#[cfg(windows)]
fn in_own_group(command: &mut Command) -> &mut Command {
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    std::os::windows::process::CommandExt::creation_flags(command, CREATE_NO_WINDOW)
}

#[cfg(unix)]
fn end_all(browser: &mut Child) {
    use rustix::process::{Pid, Signal, kill_process_group};
    let group = Pid::from_child(browser);
    // A virtual display removes its lock and socket only if it is asked to end.
    let _ = kill_process_group(group, Signal::TERM);
    eventually(|| !matches!(browser.try_wait(), Ok(None)));
    std::thread::sleep(5 * POLL);
    let _ = kill_process_group(group, Signal::KILL);
    let _ = browser.wait();
}

#[cfg(windows)]
fn end_all(browser: &mut Child) {
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &browser.id().to_string()]).output();
    let _ = browser.kill().and_then(|()| browser.wait());
}
