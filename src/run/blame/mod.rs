//! Finds the operations that make a result wrong under a device's arithmetic, by running with only some of them so.

mod explain;
mod search;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Runner;
use super::session::Session;
use crate::compare::Comparison;
use crate::compile::{Compiled, Stage};
use crate::device::reference::{self, Area, Emulation, Listener, Reference, Report, Site};
use crate::device::{Deadline, Id, Image, Stop};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::program::{Expected, Origin};
use crate::target::Arithmetic;
use crate::tensor::Tensor;

/// Once a run has been endless, so is a trial that takes this many times as long as an exact one, and the least.
const PATIENCE: u32 = 20;
const LEAST_PATIENCE: Duration = Duration::from_millis(300);

/// A failure that the device's arithmetic causes.
pub struct Blame {
    pub diagnostic: Diagnostic,
    /// What the device gave, if it came to an end.
    pub result: Option<Tensor>,
    pub expected: Expected,
}

/// Runs one compiled case again and again.
struct Trials<'a> {
    compiled: &'a Compiled,
    last: usize,
    timeout: Duration,
    /// They are made only once.
    inputs: FxHashMap<Id, Arc<Image>>,
}

impl Runner {
    /// `None` unless the stage `last` gives what is expected with exact arithmetic, and not with its profile's.
    ///
    /// With no `expected`, the exact result stands for it.
    pub(crate) fn blame(
        &mut self,
        compiled: &Compiled,
        last: usize,
        expected: Option<&Expected>,
    ) -> Result<Option<Blame>> {
        let Some(arithmetic) = compiled.settings.profile.arithmetic else { return Ok(None) };
        self.turn_to_reference();
        let mut trials = Trials { compiled, last, timeout: self.timeout, inputs: FxHashMap::default() };
        let blame = super::data::check(compiled, last).and_then(|_| trials.blame(arithmetic, expected));
        blame.map_err(|error| error.map(|fault| compiled.label(fault)))
    }
}

impl<'a> Trials<'a> {
    fn stage(&self) -> &'a Stage {
        &self.compiled.stages[self.last]
    }

    fn blame(&mut self, arithmetic: Arithmetic, expected: Option<&Expected>) -> Result<Option<Blame>> {
        let (compiled, last) = (self.compiled, self.last);
        let expected = match expected {
            Some(expected) => expected.clone(),
            None => super::cross_check::as_expected(compiled, last, self.exact()?),
        };
        let passes = |result: &Tensor| expected.fits(result) && expected.compare(result, compiled).mismatch().is_none();
        for arithmetic in arithmetic.variants() {
            let (result, suspects) = self.survey(arithmetic)?;
            if result.as_ref().is_some_and(passes) {
                continue;
            }
            let (started, exact) = (Instant::now(), self.exact()?);
            if !passes(&exact) {
                break;
            }
            if result.is_none() {
                self.timeout = self.timeout.min(LEAST_PATIENCE.max(PATIENCE * started.elapsed()));
            }
            let comparison = result.as_ref().map(|result| expected.compare(result, compiled));
            let found = Inquiry { trials: self, arithmetic, comparison, exact: &exact }.conclude(&suspects)?;
            return Ok(found.map(|found| Blame { diagnostic: compiled.label(found), result, expected }));
        }
        Ok(None)
    }

    fn exact(&mut self) -> Result<Tensor> {
        self.run(&Emulation::default(), None, &|_| ()).map(|(result, _)| result)
    }

    /// The result, and the sites that the code has. Of the last draw, only `area` is computed.
    fn run(
        &mut self,
        emulation: &Emulation,
        area: Option<Area>,
        listener: Listener<'_>,
    ) -> Result<(Tensor, Vec<Site>)> {
        let deadline = Deadline::after(self.timeout);
        let mut device = Reference::new(deadline);
        (device.emulation, device.listener) = (Some(emulation), listener);
        device.only = area.map(|area| (self.stage().step.writes, area));
        let mut session = Session::new(&mut device, reference::NAME, self.compiled, self.last, deadline);
        (session.keeps_inputs, session.keeps_storage, session.images) = (true, true, self.inputs.clone());
        session.run(&mut |_, _| Ok(())).map_err(Stop::into_error)?;
        let is_input = |id: &Id| matches!(self.compiled.textures[*id].origin, Origin::Input(_));
        self.inputs =
            session.images.iter().filter(|(id, _)| is_input(id)).map(|(id, image)| (*id, Arc::clone(image))).collect();
        let result = session.result().map_err(Stop::into_error)?;
        Ok((result, device.sites))
    }

    /// With every site emulated: the result if there is one in time, and the sites in the order of their first use.
    fn survey(&mut self, arithmetic: Arithmetic) -> Result<(Option<Tensor>, Vec<Site>)> {
        let (result, mut sites) =
            match unless_endless(self.run(&Emulation { arithmetic, ..Emulation::default() }, None, &|_| ()))? {
                Some((result, sites)) => (Some(result), sites),
                None => (
                    None,
                    self.run(
                        &Emulation { arithmetic, only: Some(FxHashSet::default()), watched: None },
                        None,
                        &|_| (),
                    )?
                    .1,
                ),
            };
        let mut seen = FxHashSet::default();
        sites.retain(|site| seen.insert(site.clone()));
        Ok((result, sites))
    }
}

fn unless_endless<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.has(Code::Timeout) => Ok(None),
        other => other.map(Some),
    }
}

/// The search for what makes the worst output wrong or, with no `comparison`, the run endless.
struct Inquiry<'t, 'a> {
    trials: &'t mut Trials<'a>,
    arithmetic: Arithmetic,
    comparison: Option<Comparison<'t>>,
    exact: &'t Tensor,
}

impl Inquiry<'_, '_> {
    /// The flat index of that output.
    fn output(&self) -> Option<usize> {
        Some(self.comparison.as_ref()?.worst?.1)
    }

    /// Its texel's column and row, if no draw reads the others.
    fn texel(&self) -> Option<[usize; 2]> {
        let (stage, frames) = (self.trials.stage(), self.trials.compiled.case.clock().frames);
        let index = self.output().filter(|_| stage.draws() * frames == 1 && !stage.is_call())?;
        let texel = stage.output().slot_of(index) / stage.output().lanes();
        Some([texel % stage.output().width(), texel / stage.output().width()])
    }

    /// How wrong it is with only these sites emulated, or 0 if it passes.
    fn harm(&mut self, arithmetic: Arithmetic, sites: &[Site], watched: Option<(&Site, Listener<'_>)>) -> Result<f64> {
        let (watched, listener) = watched.unzip();
        let emulation =
            Emulation { arithmetic, only: Some(sites.iter().cloned().collect()), watched: watched.cloned() };
        let area = self.texel().map(Area::up_to_texel_in_quad);
        let Some((result, _)) = unless_endless(self.trials.run(&emulation, area, listener.unwrap_or(&|_| ())))? else {
            return Ok(f64::INFINITY);
        };
        let judged = self.comparison.as_ref().zip(self.output());
        Ok(judged.and_then(|(comparison, index)| comparison.error_of(result.value(index), index)).unwrap_or(0.0))
    }

    fn conclude(mut self, suspects: &[Site]) -> Result<Option<Diagnostic>> {
        let arithmetic = self.arithmetic;
        let mut culprits = search::culprits(suspects, &mut |sites| self.harm(arithmetic, sites, None))?;
        if culprits.is_empty() {
            return Ok(None);
        }
        // The one that is furthest from its exact result goes first.
        let mut witnessed = Vec::new();
        for site in culprits.iter().take(explain::MOST_SHOWN) {
            witnessed.push(self.witness(site, &culprits)?);
        }
        let chief = (0..witnessed.len()).rev().max_by(|&a, &b| witnessed[a].0.total_cmp(&witnessed[b].0)).unwrap_or(0);
        culprits.swap(0, chief);
        let mut cause = None;
        for (part, alone) in arithmetic.parts() {
            if cause.is_none() && self.harm(alone, &culprits, None)? > 0.0 {
                cause = Some(part);
            }
        }
        let finding = explain::Finding { culprits: &culprits, cause, numbers: &witnessed[chief].1, exact: self.exact };
        Ok(Some(finding.explain(self.trials.compiled, self.comparison.as_ref())))
    }

    /// The report of a site whose two results are furthest apart, and by what share of them.
    fn witness(&mut self, site: &Site, culprits: &[Site]) -> Result<(f64, Vec<u32>)> {
        let is_in_last = Some(site.pass) == self.trials.stage().step.pass && !site.is_vertex;
        let (texel, stage) = (self.texel().filter(|_| is_in_last), explain::stage_of(self.trials.compiled, site));
        let (results, worst) = (explain::result_type(stage, site).scalars(), Mutex::new((-1.0, Vec::new())));
        let note = |report: &Report<'_>| {
            let mut worst = worst.lock().unwrap_or_else(PoisonError::into_inner);
            for (lane, _) in report.lanes().filter(|&(_, place)| texel.is_none_or(|texel| texel == place)) {
                let numbers = Vec::from_iter(report.values(lane));
                let gap = explain::gap(&numbers, &results);
                if gap > worst.0 {
                    *worst = (gap, numbers);
                }
            }
        };
        self.harm(self.arithmetic, culprits, Some((site, &note)))?;
        Ok(worst.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}
