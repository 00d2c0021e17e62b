//! The two output streams, and the exit status that follows from what was reported.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::args::{Format, Shared};
use crate::diagnostic::{Code, Diagnostic};
use crate::report::{defused, github, human, json, sarif};

pub struct Console {
    pub format: Format,
    /// Diagnostics are the result, as in `check`, so in a form for machines they go to standard output.
    diagnostics_are_results: bool,
    allowed: Vec<Code>,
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
        Self {
            format: shared.format,
            diagnostics_are_results,
            allowed: shared.allow.clone(),
            for_sarif: Vec::new(),
            said: HashSet::new(),
            progress: None,
            stdout_is_closed: false,
            errors: 0,
            warnings: 0,
            status: 0,
        }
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
        self.write(|out| json::write_line(value, out));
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
