//! A real browser as a device. glc serves it a page, which does what it is asked over a WebSocket.

mod commands;
mod device;
mod find;
mod keeper;
mod link;
mod protocol;
mod server;
mod tab;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

pub use device::InBrowser;
pub use keeper::{KEEPER_ARGUMENT, keep};
pub use protocol::{Api, Description};
pub use tab::Tab;

/// What the person at the terminal must know.
pub enum Notice<'a> {
    /// glc waits for a browser to open this address.
    Listening(&'a str),
    NoSandbox(&'a str),
}

impl fmt::Display for Notice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Listening(url) => write!(f, "open this in a browser: {url}"),
            Self::NoSandbox(name) => write!(f, "`{name}` runs without its sandbox, since glc runs as root"),
        }
    }
}

/// The browsers of one command. Each is started when it is first needed, and does one run at a time.
pub struct Browsers {
    /// The `glc` binary, which keeps watch over a browser's processes.
    executable: PathBuf,
    /// Where `remote` listens, in place of the loopback address.
    listen: Option<String>,
    announce: Box<dyn Fn(Notice<'_>) + Send + Sync>,
    tabs: Mutex<HashMap<String, Arc<Mutex<Tab>>>>,
}

impl Browsers {
    pub fn new(
        executable: PathBuf,
        listen: Option<String>,
        announce: impl Fn(Notice<'_>) + Send + Sync + 'static,
    ) -> Self {
        Self { executable, listen, announce: Box::new(announce), tabs: Mutex::default() }
    }

    /// `name` is a value of `--browser`.
    pub fn with_tab<T>(&self, name: &str, work: impl FnOnce(&mut Tab) -> T) -> T {
        let mut tabs = self.tabs.lock().unwrap_or_else(PoisonError::into_inner);
        let tab = Arc::clone(tabs.entry(name.to_owned()).or_insert_with(|| Arc::new(Tab::new(name).into())));
        drop(tabs);
        work(&mut tab.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
