//! JUnit XML, which CI services read.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{defused, human, printable};
use crate::diagnostic::Diagnostic;

pub struct Junit(TestSuite);

impl Junit {
    pub fn named(suite: &str) -> Self {
        Self(TestSuite::new(suite))
    }

    /// The test passed unless one of `diagnostics` is an error.
    pub fn add(&mut self, file: &str, name: &str, time: Duration, diagnostics: &[Diagnostic]) {
        let status =
            diagnostics.iter().find(|diagnostic| diagnostic.is_error()).map_or(TestCaseStatus::success(), |first| {
                let kind = if first.code.exit_status() == 1 { NonSuccessKind::Failure } else { NonSuccessKind::Error };
                let text: Vec<_> = diagnostics
                    .iter()
                    .map(|each| anstream::adapter::strip_str(&human::render(each)).to_string())
                    .collect();
                let mut status = TestCaseStatus::non_success(kind);
                status
                    .set_message(&*printable(&first.message))
                    .set_type(first.code())
                    .set_description(defused(&text.join("\n\n")));
                status
            });
        let mut case = TestCase::new(&*printable(name), status);
        case.set_classname(&*printable(file)).set_time(time);
        self.0.add_test_case(case);
    }

    pub fn write(self, file: &mut dyn std::io::Write) -> std::io::Result<()> {
        let mut report = Report::new("glc");
        report.add_test_suite(self.0);
        report.serialize(file).map_err(std::io::Error::other)
    }
}
