//! Puts off Ctrl-C and its like while a write would be left half done.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

struct Gate {
    writers: Mutex<usize>,
    is_open: Arc<AtomicBool>,
    /// The last signal that came, or 0.
    pending: Arc<AtomicUsize>,
}

static GATE: LazyLock<Gate> = LazyLock::new(|| {
    let gate = Gate { writers: Mutex::new(0), is_open: Arc::new(true.into()), pending: Arc::default() };
    // A handler would undo `nohup`, and the shell's shielding of a background job.
    let ignored = ignored_signals().unwrap_or(0);
    for signal in [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|signal| ignored & (1 << (signal - 1)) == 0) {
        // Only signals that cannot be caught are refused.
        let _ = flag::register_usize(signal, Arc::clone(&gate.pending), signal as usize);
        let _ = flag::register_conditional_default(signal, Arc::clone(&gate.is_open));
    }
    gate
});

/// One bit for each signal. Asking `sigaction` would take `unsafe`.
fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16).ok()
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
