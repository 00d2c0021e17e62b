//! Puts off Ctrl-C and its like while a write would be left half done.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use signal_hook::{consts, flag, low_level};

struct Gate {
    writers: Mutex<usize>,
    is_open: Arc<AtomicBool>,
    /// The last signal that came, or 0.
    pending: Arc<AtomicUsize>,
}

static GATE: LazyLock<Gate> = LazyLock::new(|| {
    let gate = Gate { writers: Mutex::new(0), is_open: Arc::new(true.into()), pending: Arc::default() };
    // A handler would undo `nohup`, and the shell's shielding of a background job.
    for signal in SIGNALS.into_iter().filter(|&signal| !is_ignored(signal)) {
        // Only signals that cannot be caught are refused.
        let _ = flag::register_usize(signal, Arc::clone(&gate.pending), signal as usize);
        let _ = flag::register_conditional_default(signal, Arc::clone(&gate.is_open));
    }
    gate
});

#[cfg(unix)]
const SIGNALS: [i32; 3] = [consts::SIGHUP, consts::SIGINT, consts::SIGTERM];
#[cfg(windows)]
const SIGNALS: [i32; 3] = [consts::SIGBREAK, consts::SIGINT, consts::SIGTERM];

#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only writes the present one there.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Windows sends no Ctrl-C at all to a process that is to ignore it.
#[cfg(windows)]
fn is_ignored(_: i32) -> bool {
    false
}

/// A signal that comes during `work` ends the process once no thread is in here.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let count = |change: isize| {
        let mut writers = GATE.writers.lock().unwrap_or_else(PoisonError::into_inner);
        *writers = writers.saturating_add_signed(change);
        GATE.is_open.store(*writers == 0, SeqCst);
        if let (0, signal @ 1..) = (*writers, GATE.pending.load(SeqCst)) {
            let _ = low_level::emulate_default_handler(signal as i32);
        }
    };
    count(1);
    let result = work();
    count(-1);
    result
}

/// Kills this process once the other end of its standard input closes, without the exit handlers, in which a driver
/// may hang. On Windows, Node.js's children end with it anyway.
pub fn end_with_input() {
    #[cfg(unix)]
    std::thread::spawn(|| {
        use rustix::event::{PollFd, PollFlags, poll};
        use rustix::process::{Signal, getpid, kill_process};
        while poll(&mut [PollFd::new(&std::io::stdin(), PollFlags::empty())], None).is_err() {}
        kill_process(getpid(), Signal::KILL)
    });
}
