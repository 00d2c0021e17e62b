//! Tells what went wrong on a driver, in the user's terms.

use std::time::Duration;

use super::gl::{Failure, ProgramKind, ProgramSource};
use super::protocol::Request;
use super::shader::DriverShader;
use super::worker::{Halt, Worker};
use crate::check::{self, ShaderKind};
use crate::compile::Stage;
use crate::device::Deadline;
use crate::diagnostic::wording::join;
use crate::diagnostic::{Code, Diagnostic, Error, Result};

impl Worker {
    /// Compiles and links the text that a run would. A shader is compiled as it stands, and linked only if it is a pair.
    pub fn check_stage(&mut self, stage: &Stage, deadline: Deadline) -> Result<()> {
        if stage.drawing().is_some() {
            stage.parts().try_for_each(|part| self.check_as_written(part, deadline))?;
            if stage.vertex.is_none() || !stage.obstacles().is_empty() {
                return Ok(());
            }
        }
        let log = self.log_in_time(DriverShader::new(stage, &self.capabilities).source, deadline)?;
        log.map_or(Ok(()), |log| Err(self.explain_rejection(stage, &log)))
    }

    fn check_as_written(&mut self, stage: &Stage, deadline: Deadline) -> Result<()> {
        let log = self.log_in_time(as_written(stage), deadline)?;
        log.map_or(Ok(()), |log| Err(check::map_log(&stage.analysis, &log, &self.capabilities.renderer)))
    }

    fn log_in_time(&mut self, source: ProgramSource, deadline: Deadline) -> Result<Option<String>> {
        self.set_deadline(deadline.at);
        self.log_of(source).map_err(|why| halt(why, &self.capabilities.renderer, "compiling", deadline.timeout).into())
    }

    /// The driver's log, if it refuses `source`.
    fn log_of(&mut self, source: ProgramSource) -> Result<Option<String>, Halt> {
        match self.reset().and_then(|()| self.tell(&Request::Build(0, source))).and_then(|()| self.finish()) {
            Err(Halt::Failed(Failure::Rejected(log))) => Ok(Some(log)),
            other => other.map(|_| None),
        }
    }

    /// The driver saw glc's rewriting, whose lines are not the user's. So it is shown the original too.
    pub(super) fn explain_rejection(&mut self, stage: &Stage, log: &str) -> Error {
        let (original_log, renderer) = (self.log_of(as_written(stage)), &self.capabilities.renderer);
        match original_log {
            Ok(Some(log)) => check::map_log(&stage.analysis, &log, renderer),
            _ => Diagnostic::error(Code::DriverRejected, format!("{renderer} rejects the shader as glc rewrites it"))
                .with_help(format!("its log says:\n{}", log.trim()))
                .into(),
        }
    }
}

fn as_written(stage: &Stage) -> ProgramSource {
    let kind = match (stage.drawing(), stage.kind) {
        (None, _) => ProgramKind::of(stage),
        (_, ShaderKind::Vertex) => ProgramKind::LoneVertex,
        (_, ShaderKind::Fragment) => ProgramKind::LoneFragment,
    };
    ProgramSource::as_written(stage.analysis.shader.text().to_owned(), kind)
}

/// `doing` is what `renderer` was at.
pub fn halt(halt: Halt, renderer: &str, doing: &str, timeout: Duration) -> Diagnostic {
    match halt {
        Halt::TimedOut => {
            let help = match doing {
                "running" => "look for a loop that never ends, or raise `--timeout`; `--gpu reference` names the loop",
                _ => "that is the driver's fault; raise `--timeout`, or use `--gpu reference`",
            };
            Diagnostic::error(Code::Timeout, format!("{renderer} was still {doing} after {} s", timeout.as_secs_f64()))
                .with_help(help)
        }
        Halt::Crashed(how) => {
            Diagnostic::error(Code::DriverCrash, format!("the process that runs the GL driver died ({how})"))
                .with_help("it may have run out of memory; `--gpu` can choose another driver")
        }
        Halt::CannotStart(why) => Diagnostic::error(Code::DriverCrash, why),
        Halt::Failed(failure) => explain_failure(&failure),
    }
}

fn explain_failure(failure: &Failure) -> Diagnostic {
    let error = |code| Diagnostic::error(code, failure.to_string());
    let without_driver = "`--gpu reference` needs no driver, nor do `build` and `check`";
    match failure {
        Failure::NoDriver(_) => error(Code::NoDriver)
            .with_help("install Mesa's EGL: `apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri` on Debian or Ubuntu")
            .with_help("Fedora has it in `mesa-libEGL` and `mesa-dri-drivers`, and Arch in `mesa`")
            .with_help(without_driver),
        Failure::NotLinux => error(Code::NoDriver).with_help(without_driver),
        Failure::NoOpenGlEs => error(Code::NoDriver)
            .with_help("some builds of Mesa leave it out, such as conda-forge's: use your system's own")
            .with_help(without_driver),
        Failure::NoSoftpipe => {
            error(Code::NoDriver).with_help("some builds leave it out, such as Fedora's: use `--gpu llvmpipe`")
        }
        Failure::NoSuchGpu { found, .. } => {
            let numbered = found.iter().enumerate().map(|(number, name)| format!("{number}: {name}"));
            error(Code::NoDriver).with_help(format!("there is {}", join(numbered, "; ")))
        }
        Failure::LoopBudget => error(Code::DriverLimit),
        Failure::Rejected(log) => error(Code::DriverRejected).with_help(log.clone()),
        Failure::Invalid(_) | Failure::Framebuffer { .. } | Failure::Gl { .. } => error(Code::GlError),
    }
}
