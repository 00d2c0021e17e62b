//! The process behind the JavaScript API. Each call is a command line, and its tensors travel as bytes.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use clap::{CommandFactory, FromArgMatches};
use serde::Deserialize;
use serde_json::json;

use super::Cli;
use super::args::Format;
use super::console::{Console, Reply};
use crate::Runner;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::front::{Exported, Script};
use crate::io::parcel::{self, Channel, Parcel};

pub const ARGUMENT: &str = "__serve";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Call {
    args: Vec<String>,
    cwd: PathBuf,
    /// What the path `-` stands for.
    #[serde(default)]
    program: String,
    #[serde(default)]
    has_reference: bool,
    /// The files in which its code may have been written.
    #[serde(default)]
    scripts: Vec<PathBuf>,
}

struct Server {
    channel: Arc<Mutex<Channel>>,
    grammar: clap::Command,
    runners: Vec<Runner>,
}

/// Serves standard input until it closes.
pub fn serve() -> io::Result<()> {
    crate::io::end_with_input();
    let channel = Arc::new(Mutex::new(Channel::new(io::stdin(), io::stdout())));
    let mut server = Server { channel: Arc::clone(&channel), grammar: Cli::command(), runners: Vec::new() };
    let lock = || channel.lock().unwrap_or_else(PoisonError::into_inner);
    loop {
        let call = match lock().receive() {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            Err(error) => Err(parcel::refusal(&error).ok_or(error)?.into()),
            Ok(call) => Ok(call),
        };
        let mut console = Console::replying();
        let outcome = call.and_then(|call| server.answer(call, &mut console));
        console.report(outcome.err().iter().flat_map(|error| error.diagnostics()));
        let (status, Reply { results, diagnostics, tensors }) = console.into_reply();
        let reply = json!({"status": status, "results": results, "diagnostics": diagnostics});
        lock().send(&reply, &Vec::from_iter(&tensors))?;
    }
}

impl Server {
    fn answer(&mut self, Parcel { message: call, arrays }: Parcel<Call>, console: &mut Console) -> Result<()> {
        let misuse = |error: clap::Error| {
            let text = error.to_string();
            Diagnostic::error(Code::Usage, text.lines().next().unwrap_or_default().trim_start_matches("error: "))
        };
        std::env::set_current_dir(&call.cwd).map_err(|error| crate::io::cannot("enter", &call.cwd, error))?;
        let matches = self.grammar.try_get_matches_from_mut(["glc".to_owned()].into_iter().chain(call.args));
        let mut cli = matches.and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches)).map_err(misuse)?;

        let program = Exported { text: call.program, has_reference: call.has_reference };
        let files = Vec::from_iter(call.scripts.iter().map(|file| crate::io::seen_from_here(file)));
        cli.shared.caller = Some(Arc::new(Script::new(vec![program], arrays, &files, Arc::clone(&self.channel))?));
        (cli.shared.format, cli.shared.watch) = (Format::Json, false);
        console.allowed.clone_from(&cli.shared.allow);
        cli.execute(&mut self.runners, console);
        Ok(())
    }
}
