//! Tells what went wrong on the driver, in the user's terms.

use super::Runner;
use super::protocol::Request;
use super::session::kind_for;
use super::worker::{Outcome, Stop};
use crate::compile::{PlainShader, Stage};
use crate::diagnostic::wording::join;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::gl::{Failure, ProgramKind, ProgramSource};
use crate::target::Settings;
use crate::validate::{self, Analysis, PREFIX};

impl Runner {
    /// Compiles and links the text that a run would.
    pub(crate) fn check_stage(&mut self, stage: &Stage, settings: &Settings) -> Result<()> {
        let (text, kind) = (validate::translate(&stage.analysis, &stage.rules, settings)?, kind_for(settings.engine));
        let log = self.log_of(text, kind).map_err(|stop| self.explain(stop))?;
        log.map_or(Ok(()), |log| Err(self.explain_rejection(&stage.analysis, kind, &log)))
    }

    pub(crate) fn check_plain_shader(&mut self, shader: &PlainShader) -> Result<()> {
        let kind =
            if shader.stage == validate::Stage::Vertex { ProgramKind::LoneVertex } else { ProgramKind::LoneFragment };
        let log = self.log_of(shader.analysis.shader.text().to_owned(), kind).map_err(|stop| self.explain(stop))?;
        log.map_or(Ok(()), |log| Err(validate::map_log(&shader.analysis, &log, self.renderer().unwrap_or_default())))
    }

    /// The driver's log, if it refuses `text`.
    fn log_of(&mut self, text: String, kind: ProgramKind) -> Outcome<Option<String>> {
        let mut time_left = self.timeout;
        let outcome = self.with_worker(false, &mut time_left, |worker| {
            worker.tell(&Request::Build { id: 0, source: ProgramSource { text, kind }, as_written: true })?;
            worker.finish()
        });
        match outcome {
            Err(Stop::Failed(Failure::Rejected { log, .. })) => Ok(Some(log)),
            other => other.map(|_| None),
        }
    }

    /// The driver saw ANGLE's translation, whose lines are not the user's. So it is shown the original too.
    pub(super) fn explain_rejection(&mut self, analysis: &Analysis, kind: ProgramKind, log: &str) -> Error {
        let renderer = self.last_renderer.clone().unwrap_or_default();
        match self.log_of(analysis.shader.text().to_owned(), kind) {
            Ok(Some(log)) => validate::map_log(analysis, &log, &renderer),
            _ => Diagnostic::error(Code::DriverRejected, format!("{renderer} rejects the shader as ANGLE rewrites it"))
                .with_help(format!("its log says:\n{}", log.trim()))
                .into(),
        }
    }

    pub(super) fn explain(&self, stop: Stop) -> Error {
        let diagnostic = match stop {
            Stop::Refused(error) => return error,
            Stop::TimedOut => {
                Diagnostic::error(Code::Timeout, format!("there was no result after {} s", self.timeout.as_secs_f64()))
                    .with_help("look for a loop that never ends, or raise `--timeout`")
            }
            Stop::Crashed(how) => {
                Diagnostic::error(Code::DriverCrash, format!("the process that runs the GL driver died ({how})"))
                    .with_help("it may have run out of memory; `--gpu` can choose another driver")
            }
            Stop::CannotStart(error) => Diagnostic::error(
                Code::DriverCrash,
                format!("cannot start `{}` as a worker: {error}", self.executable.display()),
            ),
            Stop::Failed(failure) => explain_failure(&failure),
        };
        diagnostic.into()
    }
}

fn explain_failure(failure: &Failure) -> Diagnostic {
    let error = |code| Diagnostic::error(code, failure.to_string());
    match failure {
        Failure::NoDriver(_) => error(Code::NoDriver)
            .with_help("install Mesa's EGL: `apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri` on Debian or Ubuntu")
            .with_help(
                "Fedora has it in `mesa-libEGL` and `mesa-dri-drivers`, and Arch in `mesa`; \
                 `build` and `check` need none",
            ),
        Failure::NoSuchGpu { found, .. } => {
            let numbered = found.iter().enumerate().map(|(number, name)| format!("{number}: {name}"));
            error(Code::NoDriver).with_help(format!("there is {}", join(numbered, "; ")))
        }
        Failure::Unbound(name) => {
            Diagnostic::error(Code::MissingUniform, Failure::Unbound(name.replace(PREFIX, "")).to_string())
                .with_help("glc sets plain uniforms only, not uniform blocks")
        }
        Failure::LoopBudget => error(Code::DriverLimit)
            .with_help("this Mesa has no softpipe to fall back on: use a hardware GPU, or shorter loops"),
        Failure::Rejected { log, .. } => error(Code::DriverRejected).with_help(log.clone()),
        Failure::Invalid(_) | Failure::Framebuffer { .. } | Failure::Gl { .. } => error(Code::GlError),
    }
}
