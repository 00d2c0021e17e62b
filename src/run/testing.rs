//! Which device a test runs on.

use super::{Blame, Runner};
use crate::compile::Compiled;
use crate::device::Gpu;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::target::Profile;
use crate::tensor::Tensor;

impl Gpu {
    /// Tests take the reference engine unless they are told otherwise, so that every machine gets the same result.
    pub(crate) fn for_tests(&self) -> &Self {
        if *self == Self::Auto { &Self::Reference } else { self }
    }

    /// No driver has a profile's arithmetic.
    pub(crate) fn for_profile(&self, profile: &Profile) -> Result<&Self> {
        match self {
            _ if profile.arithmetic.is_none() => Ok(self),
            Self::Auto | Self::Reference => Ok(&Self::Reference),
            _ => {
                let message =
                    format!("the profile `{}` has its own arithmetic, so it cannot run on `{self}`", profile.name);
                Err(Diagnostic::error(Code::Usage, message)
                    .with_help("leave out `--gpu` and `--browser`, or pass `--gpu reference`")
                    .into())
            }
        }
    }
}

impl Runner {
    /// What its profile's arithmetic does to a test that would pass without it.
    pub(crate) fn blame_in_test(&mut self, compiled: &Compiled, gpu: &Gpu) -> Result<Option<Blame>> {
        let (profile, last) = (&compiled.settings.profile, compiled.stage_of(None)?);
        let Some(expected) = compiled.case.expected.as_ref().filter(|_| profile.arithmetic.is_some()) else {
            return Ok(None);
        };
        gpu.for_profile(profile)?;
        self.blame(compiled, last, Some(expected))
    }

    /// The result to hold to the case's `expected`.
    ///
    /// That may have been recorded from a driver. So under `auto`, where the reference engine does not match it, a
    /// local driver's result counts if it does.
    pub(crate) fn result_to_test(&mut self, compiled: &Compiled, gpu: &Gpu) -> Result<Tensor> {
        let last = compiled.stage_of(None)?;
        let outcome = self.run_until(compiled, last, gpu.for_tests());
        let (objection, drivers) = match &outcome {
            _ if *gpu != Gpu::Auto || compiled.settings.profile.arithmetic.is_some() => return outcome,
            Ok(result) => match compiled.verify(result) {
                Err(mismatch) if mismatch.has(Code::Mismatch) => (mismatch, &["hardware", "llvmpipe", "softpipe"][..]),
                _ => return outcome,
            },
            // softpipe is far slower still.
            Err(error) if error.has(Code::Timeout) || error.has(Code::DriverLimit) => {
                (error.clone(), &["hardware", "llvmpipe"][..])
            }
            Err(_) => return outcome,
        };
        for driver in drivers.iter().map(|name| Gpu::named(name)) {
            let result = self.on_driver(compiled, last, &driver, &mut |session| {
                session.run(&mut |_, _| Ok(())).and_then(|()| session.result())
            });
            if let Some(result) = result.ok().filter(|result| compiled.verify(result).is_ok()) {
                let (renderer, objection) = (self.renderer().unwrap_or_default(), &objection.diagnostics[0]);
                let warning = Diagnostic::warning(Code::DriverDisagrees, format!("the test passes on {renderer}, but not on the reference engine"))
                    .at(objection.span.clone())
                    .with_helps([format!("there, {}", objection.message)].into_iter().chain(objection.help.first().cloned()))
                    .with_help("other machines may fail it: widen its tolerance, record it again with `--bless`, or name a `--gpu`");
                self.warnings.push(compiled.label(warning));
                return Ok(result);
            }
        }
        self.turn_to_reference();
        outcome
    }
}
