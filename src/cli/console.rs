//! The two output streams, and the exit status that follows from what was reported.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};

use super::args::{Format, Shared};
use crate::Tensor;
use crate::diagnostic::{Code, Diagnostic};
use crate::front::is_module;
use crate::report::{defused, github, human, json, sarif};

/// What a call of the JavaScript API gets in place of the two streams.
#[derive(Default)]
pub struct Reply {
    pub results: Vec<Value>,
    pub diagnostics: Vec<Value>,
    pub tensors: Vec<Tensor>,
}

#[derive(Default)]
pub struct Console {
    pub format: Format,
    /// Diagnostics are the result, as in `check`, so in a form for machines they go to standard output.
    diagnostics_are_results: bool,
    pub allowed: Vec<Code>,
    reply: Option<Reply>,
    for_sarif: Vec<Diagnostic>,
    /// What has been said of the present file, whose cases and targets mostly share their faults.
    said: HashSet<String>,
    progress: Option<ProgressBar>,
    stdout_is_closed: bool,
    pub errors: usize,
    pub warnings: usize,
    status: u8,
}

impl Console {
    pub fn new(shared: &Shared, diagnostics_are_results: bool) -> Self {
        Self { format: shared.format, diagnostics_are_results, allowed: shared.allow.clone(), ..Self::default() }
    }

    pub fn replying() -> Self {
        // The caller's channel has the stream.
        Self { format: Format::Json, reply: Some(Reply::default()), stdout_is_closed: true, ..Self::default() }
    }

    /// With the exit status.
    pub fn into_reply(self) -> (u8, Reply) {
        (self.status, self.reply.unwrap_or_default())
    }

    pub fn is_human(&self) -> bool {
        self.format == Format::Human
    }

    pub fn report<'d>(&mut self, diagnostics: impl IntoIterator<Item = &'d Diagnostic>) {
        for diagnostic in diagnostics {
            if diagnostic.is_error() {
                self.fail(diagnostic.code.exit_status());
            } else if self.allowed.contains(&diagnostic.code) {
                continue;
            }
            if !self.said.insert(self.identity(diagnostic)) {
                continue;
            }
            *(if diagnostic.is_error() { &mut self.errors } else { &mut self.warnings }) += 1;
            if let Some(reply) = &mut self.reply {
                let mut value = json::diagnostic(diagnostic);
                value["text"] = anstream::adapter::strip_str(&defused(&human::render(diagnostic))).to_string().into();
                reply.diagnostics.push(value);
                continue;
            }
            match self.format {
                Format::Human => self.note(format_args!("{}\n", human::render(diagnostic))),
                Format::Json if self.diagnostics_are_results => self.json(&json::diagnostic(diagnostic)),
                Format::Json => self.note_json(diagnostic),
                Format::Github => self.line(github::render(diagnostic)),
                Format::Sarif => self.for_sarif.push(diagnostic.clone()),
            }
        }
    }

    /// Annotations show only a place and a message, so those that share both are the same, whatever led to them.
    fn annotates(&self) -> bool {
        matches!(self.format, Format::Github | Format::Sarif)
    }

    fn identity(&self, diagnostic: &Diagnostic) -> String {
        if self.annotates() {
            return diagnostic.to_string();
        }
        // People need to hear of a warning once. A machine gets it for each target.
        let target = diagnostic.target.filter(|_| diagnostic.is_error() || self.format == Format::Json);
        // One line of a template is in all the programs that are made from it.
        let is_in_module = diagnostic.file().is_some_and(|file| is_module(file.as_ref()));
        if is_in_module && diagnostic.position().and(diagnostic.code_position()).is_some() {
            return format!("{diagnostic}{target:?}");
        }
        let case = diagnostic.case.as_ref().filter(|_| diagnostic.is_error());
        format!("{diagnostic}{:?}{target:?}{case:?}", diagnostic.code_position())
    }

    pub fn next_file(&mut self) {
        if !self.annotates() {
            self.said.clear();
        }
    }

    pub fn fail(&mut self, status: u8) {
        self.status = self.status.max(status);
    }

    /// A line on standard error, where nothing can be done about a failure.
    pub fn note(&self, text: impl Display) {
        let _ = self.without_progress(|| anstream::stderr().write_all(defused(&format!("{text}\n")).as_bytes()));
    }

    fn note_json(&self, diagnostic: &Diagnostic) {
        let _ = json::write_line(&json::diagnostic(diagnostic), &mut BufWriter::new(io::stderr()));
    }

    /// Text on standard output. Its styles are stripped unless colour is on.
    pub fn text(&mut self, text: impl Display) {
        self.write(|_| anstream::stdout().write_all(defused(&text.to_string()).as_bytes()));
    }

    pub fn line(&mut self, text: impl Display) {
        self.text(format_args!("{text}\n"));
    }

    pub fn json(&mut self, value: &impl Serialize) {
        match &mut self.reply {
            Some(reply) => reply.results.push(json!(value)),
            None => self.write(|out| json::write_line(value, out)),
        }
    }

    /// A result, for a machine.
    pub fn tensor(&mut self, tensor: Tensor) {
        let Some(reply) = &mut self.reply else { return self.json(&tensor) };
        reply.results.push(json!({"shape": tensor.shape(), "dtype": tensor.dtype(), "array": reply.tensors.len()}));
        reply.tensors.push(tensor);
    }

    /// Bytes on standard output, exactly as they are.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.write(|out| out.write_all(bytes));
    }

    fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        if self.stdout_is_closed {
            return;
        }
        let mut out = BufWriter::new(io::stdout());
        let Err(error) = self.without_progress(|| write(&mut out).and_then(|()| out.flush())) else { return };
        self.stdout_is_closed = true;
        // A reader that has seen enough is no fault, and the work goes on so that the status is true.
        if error.kind() != io::ErrorKind::BrokenPipe {
            self.fail(Code::Io.exit_status());
            let fault = Diagnostic::error(Code::Io, format!("cannot write to standard output: {error}"));
            if self.is_human() { self.note(human::render(&fault)) } else { self.note_json(&fault) }
        }
    }

    fn without_progress<T>(&self, work: impl FnOnce() -> T) -> T {
        match &self.progress {
            Some(bar) => bar.suspend(work),
            None => work(),
        }
    }

    /// Shows a bar, if a person is watching.
    pub fn show_progress(&mut self, done: usize, total: usize) {
        if self.progress.is_none() && self.is_human() && total > 1 && io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{bar:40} {pos}/{len} {elapsed}")
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            self.progress = Some(ProgressBar::new(total as u64).with_style(style));
        }
        self.progress.iter().for_each(|bar| bar.set_position(done as u64));
        self.progress.take_if(|_| done == total).iter().for_each(ProgressBar::finish_and_clear);
    }

    /// Gives the exit status.
    pub fn finish(mut self) -> u8 {
        if self.format == Format::Sarif {
            self.json(&sarif::log(&self.for_sarif));
        }
        self.status
    }
}
