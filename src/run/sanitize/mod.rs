//! The sanitizer and the tracer. Both watch the reference engine run a kernel, through a probe.

mod checks;
mod findings;
mod padding;
mod provenance;
mod trace;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

pub use trace::{Event, EventKind, Trace};

use super::Runner;
use super::session::Session;
use crate::check;
use crate::compile::{Compiled, Stage};
use crate::device::Gpu;
use crate::device::reference::{Executable, Inputs, Listener};
use crate::device::{Deadline, Draw, Image, Outcome};
use crate::diagnostic::{Diagnostic, Result};
use crate::layout::{Format, Layout};
use crate::tree::Module;
use findings::Surveyor;
use provenance::Provenance;

/// Values that stand in for one that must not matter. `max` hides one and `min` the other. They fit an `int`, and
/// their fourth power a float.
const POISONS: [f32; 2] = [1e9, -1e9];

/// One draw of a pass, which can be made again in other ways.
struct Replay<'a> {
    stage: &'a Stage,
    inputs: Inputs,
    deadline: Deadline,
}

impl Replay<'_> {
    fn draw(&self, executable: &Executable, listener: Listener<'_>) -> Result<Image> {
        executable.bind(self.stage, &self.inputs, self.deadline, listener)?.draw(executable.area)
    }
}

/// Some outputs: how many, and the flat index of the first.
#[derive(Clone, Copy)]
struct Outputs {
    count: usize,
    first: usize,
}

impl Outputs {
    /// The elements in the slots that `is_affected`. Padding is no output.
    fn among(layout: &Layout, is_affected: impl Fn(usize) -> bool) -> Option<Self> {
        let indices = (0..layout.slots()).filter(|&slot| is_affected(slot)).filter_map(|slot| layout.index_in(slot));
        indices
            .map(|first| Self { count: 1, first })
            .reduce(|a, b| Self { count: a.count + b.count, first: a.first.min(b.first) })
    }

    /// Those that are not the same in one of `others` as in `plain`.
    fn changed(layout: &Layout, plain: &Image, others: &[Image]) -> Option<Self> {
        let differs = |[a, b]: [f32; 2]| a != b && !(a.is_nan() && b.is_nan());
        Self::among(layout, |slot| {
            others.iter().any(|other| differs([plain, other].map(|image| image.slot(slot, layout))))
        })
    }
}

/// glc zeroes the padding of a pass that a later one reads, and TensorFlow.js does not.
fn keep_padding(module: &mut Module) {
    module.function_named("glc_clearPadding").into_iter().for_each(|function| module[function].body.clear());
}

/// What is known of one pass so far.
struct Inquiry<'a> {
    surveyor: Surveyor<'a>,
    non_finite: Option<Provenance>,
    dirty_padding: Option<Diagnostic>,
    needed_padding: Option<Diagnostic>,
}

impl Runner {
    /// What is wrong in the stages up to `last`.
    pub(crate) fn sanitize<'a>(&mut self, compiled: &'a Compiled, last: usize) -> Result<Vec<Diagnostic>> {
        self.with_session(compiled, last, &Gpu::Reference, &mut |session| {
            let mut inquiries = BTreeMap::new();
            let mut examine = |session: &mut Session<'_, 'a>, draw: &Draw<'a>| {
                let inquiry = match inquiries.entry(draw.stage.step.pass) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(Inquiry::new(draw.stage)?),
                };
                inquiry.examine(session, draw)
            };
            (0..compiled.case.clock().frames).try_for_each(|frame| session.run_frame(frame, &mut examine))?;

            let has_non_finite = !session.result()?.values().all(f64::is_finite);
            // A picture of bytes hides a NaN.
            let is_hidden = |pass: &usize| {
                inquiries[&Some(*pass)].surveyor.stage.format() == Format::Rgba8
                    && inquiries[&Some(*pass)].non_finite.is_some()
            };
            let hidden = inquiries.keys().flatten().copied().find(is_hidden);
            let (mut suspect, mut origin) = (session.last.step.pass.filter(|_| has_non_finite).or(hidden), None);
            while let Some(pass) = suspect.take() {
                match inquiries.get_mut(&Some(pass)).and_then(|inquiry| inquiry.non_finite.take()) {
                    Some(Provenance::Here(diagnostic)) => origin = Some((pass, diagnostic)),
                    Some(Provenance::Pass(earlier)) => suspect = Some(earlier),
                    Some(Provenance::Intended) | None => {}
                }
            }
            let found =
                inquiries.into_iter().flat_map(|(pass, Inquiry { surveyor, dirty_padding, needed_padding, .. })| {
                    let (analysis, origin) = (&surveyor.stage.analysis, origin.take_if(|(own, _)| Some(*own) == pass));
                    let found = surveyor
                        .into_diagnostics()
                        .chain(dirty_padding)
                        .chain(needed_padding)
                        .chain(origin.map(|(_, found)| found));
                    check::drop_allowed(analysis, found.collect(), |_| true)
                });
            Ok(found.map(|finding| compiled.label(finding)).collect())
        })
    }
}

impl<'a> Inquiry<'a> {
    fn new(stage: &'a Stage) -> Result<Self> {
        Ok(Self { surveyor: Surveyor::new(stage)?, non_finite: None, dirty_padding: None, needed_padding: None })
    }

    fn examine(&mut self, session: &mut Session<'_, 'a>, draw: &Draw<'a>) -> Outcome<()> {
        let (stage, case) = (draw.stage, &session.compiled.case);
        let (number, frame) = (draw.moment.draws % stage.draws(), draw.moment.frame);
        let repeat = stage.step.repeat.as_ref().map(|repeat| format!(", at repeat {} of {}", number + 1, repeat.times));
        let pass = stage.step.pass.filter(|_| case.is_pipeline).map(|pass| &case.passes[pass].name);
        let when = pass.map(|name| format!("this was in the pass `{name}`{}", repeat.unwrap_or_default()));
        let frame = (case.clock().frames > 1).then(|| format!("this was in frame {frame}"));
        let dated = |found: Diagnostic| found.with_helps(when.clone()).with_helps(frame.clone());

        let replay = Replay { stage, inputs: session.inputs_of(draw)?, deadline: session.deadline };
        let result = self.surveyor.survey(&replay, &dated)?;
        if self.dirty_padding.is_none() {
            self.dirty_padding = padding::dirty(stage, &result).map(dated);
        }
        if self.needed_padding.is_none() {
            self.needed_padding = padding::needed(&replay, &self.surveyor.executable, &result)?.map(dated);
        }
        if self.non_finite.is_none() {
            self.non_finite = provenance::of_non_finite(session.compiled, &replay, &result, &dated)?;
        }
        Ok(())
    }
}
