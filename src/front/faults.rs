//! What is wrong with a file, collected so that all of it can be told at once.

use std::cell::RefCell;

use crate::diagnostic::{Code, Diagnostic, Result, Severity};
use crate::program::Name;
use crate::source::Span;

/// Those of a file and of all that it refers to.
#[derive(Default)]
pub struct Faults(RefCell<Vec<Diagnostic>>);

impl Faults {
    /// More would only scroll the first ones away.
    const MOST: usize = 100;

    /// Always `None`, so that a reader can report and give up in one expression.
    pub fn report<T>(&self, fault: Diagnostic) -> Option<T> {
        let mut all = self.0.borrow_mut();
        let place = |fault: &Diagnostic| (fault.file(), fault.span.as_ref().map(Span::range));
        let has_room = all.iter().filter(|other| other.severity == fault.severity).count() < Self::MOST;
        if has_room && !all.iter().any(|other| other.message == fault.message && place(other) == place(&fault)) {
            all.push(fault);
        }
        None
    }

    pub fn add(&self, fault: Diagnostic) {
        self.report::<()>(fault);
    }

    pub fn absorb<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| error.diagnostics.into_iter().for_each(|fault| self.add(fault))).ok()
    }

    pub fn has_errors(&self) -> bool {
        self.0.borrow().iter().any(Diagnostic::is_error)
    }

    /// The faults of each file in the order of its text.
    pub fn into_sorted(self) -> Vec<Diagnostic> {
        let mut all = self.0.into_inner();
        all.sort_by_cached_key(|fault| (fault.file(), fault.span.as_ref().map(|span| span.range().start)));
        all
    }
}

/// An error if `name` is a near miss, since something that was meant is then lost; else a warning.
pub fn unknown_name(code: Code, message: String, name: &Name, meant: Option<&str>) -> Diagnostic {
    let fault = |severity| Diagnostic::new(severity, code, message).at(name.span.clone());
    match meant {
        Some(meant) => fault(Severity::Error).with_help(format!("did you mean `{meant}`?")),
        None => fault(Severity::Warning).with_label("ignored"),
    }
}
