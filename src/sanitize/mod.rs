//! The sanitizer and the tracer. Both run instrumented copies of a kernel beside the real one, on the
//! same driver and the same inputs. The result that users get is always the real one's.

mod checks;
mod domains;
mod findings;
mod probe;
mod trace;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

pub use trace::{Event, EventKind};

use crate::compile::{Compiled, Stage};
use crate::diagnostic::wording::{count, count_is};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::exec::{Outcome, Runner, Session};
use crate::gl::Draw;
use crate::program::Origin;
use crate::source::Span;
use crate::target::Engine;
use crate::tensor::{Number, Tensor, bracketed};
use findings::{Outputs, Surveyor};
use trace::{Filter, Tracer};

pub struct Trace {
    pub coords: Vec<usize>,
    pub events: Vec<Event>,
    /// The number of events that there were, listed or not.
    pub total: usize,
    pub warnings: Vec<Diagnostic>,
}

/// Where a pass's first NaN or infinity came from.
enum Provenance {
    Here(Diagnostic),
    Pass(usize),
    /// An input held it, or the code asks for it by name.
    Intended,
}

/// What is known of one pass so far.
struct Inquiry<'a> {
    surveyor: Surveyor<'a>,
    tracer: Option<Tracer<'a>>,
    non_finite: Option<Provenance>,
    padding: Option<Diagnostic>,
}

impl Runner {
    /// Runs the stages up to `last`, and gives the result with what was found.
    pub(crate) fn sanitize(&mut self, compiled: &Compiled, last: usize) -> Result<(Tensor, Vec<Diagnostic>)> {
        require_fragment(compiled)?;
        self.with_session(compiled, last, true, &mut |session| {
            let mut inquiries: HashMap<usize, Inquiry<'_>> = HashMap::new();
            let storage = session.run(last, &mut |session, stage, draw, number| {
                let Some(pass) = stage.step.pass else { return Ok(()) };
                let inquiry = match inquiries.entry(pass) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(Inquiry {
                        surveyor: Surveyor::new(stage, session)?,
                        tracer: None,
                        non_finite: None,
                        padding: None,
                    }),
                };
                let repeat =
                    stage.step.repeat.as_ref().map(|repeat| format!(", at repeat {} of {}", number + 1, repeat.times));
                let when = compiled.case.is_pipeline.then(|| {
                    format!("this was in the pass `{}`{}", compiled.case.passes[pass].name, repeat.unwrap_or_default())
                });
                inquiry.examine(session, stage, draw, when.as_deref())
            })?;
            let result = session.tensor(storage, last)?;

            let has_non_finite = !result.values().all(f64::is_finite);
            let (mut suspect, mut origin) = (compiled.stages[last].step.pass.filter(|_| has_non_finite), None);
            while let Some(provenance) = suspect.take().and_then(|pass| inquiries.get_mut(&pass)?.non_finite.take()) {
                match provenance {
                    Provenance::Here(diagnostic) => origin = Some(diagnostic),
                    Provenance::Pass(earlier) => suspect = Some(earlier),
                    Provenance::Intended => {}
                }
            }
            let mut inquiries: Vec<_> = inquiries.into_iter().collect();
            inquiries.sort_by_key(|(pass, _)| *pass);
            let found = inquiries
                .into_iter()
                .flat_map(|(_, inquiry)| inquiry.surveyor.into_diagnostics().chain(inquiry.padding));
            Ok((result, found.chain(origin).map(|finding| compiled.label(finding)).collect()))
        })
    }

    /// The events behind one element of the stage `last`, in its last draw.
    pub(crate) fn trace(&mut self, compiled: &Compiled, last: usize, coords: &[usize], limit: usize) -> Result<Trace> {
        require_fragment(compiled)?;
        let traced = &compiled.stages[last];
        let shape = &traced.output().shape;
        let index = shape.index_of(coords).or((shape.rank() == 0 && coords == [0]).then_some(0)).ok_or_else(|| {
            Diagnostic::error(
                Code::Usage,
                format!("there is no element {} to trace: the output has shape {shape}", bracketed(coords)),
            )
        })?;
        let last_draw = traced.step.repeat.as_ref().map_or(0, |repeat| repeat.times - 1);
        self.with_session(compiled, last, true, &mut |session| {
            let mut trace = Trace { coords: coords.to_vec(), events: Vec::new(), total: 0, warnings: Vec::new() };
            session.run(last, &mut |session, stage, draw, number| {
                if stage.step.writes == traced.step.writes && number == last_draw {
                    let tracer = Tracer::new(stage, session)?;
                    (trace.events, trace.total) = tracer.events(session, draw, index, Filter::All, limit)?;
                    let warn = |span| {
                        compiled.label(
                            Diagnostic::warning(
                                Code::NotChecked,
                                "this assignment is not traced: its type cannot be logged",
                            )
                            .at(span),
                        )
                    };
                    trace.warnings = tracer.untraced.into_iter().map(warn).collect();
                }
                Ok(())
            })?;
            Ok(trace)
        })
    }
}

/// Writes both of a stage's probes, which needs no driver.
#[cfg(fuzzing)]
pub fn instrument(stage: &Stage) -> Result<()> {
    checks::Checks::instrument(stage)?;
    trace::SiteWriter::over(stage)?.code.finish(0).map(drop)
}

fn require_fragment(compiled: &Compiled) -> Result<()> {
    if compiled.settings.engine == Engine::Fragment {
        return Ok(());
    }
    Err(Diagnostic::error(Code::Usage, "`--sanitize` and `--trace` need `--engine fragment`").into())
}

impl<'a> Inquiry<'a> {
    fn examine(
        &mut self,
        session: &mut Session<'_, '_>,
        stage: &'a Stage,
        draw: &Draw,
        when: Option<&str>,
    ) -> Outcome<()> {
        self.surveyor.survey(session, draw, when)?;
        let layout = stage.output();
        let stored = match stage.step.clears_padding {
            true => self.surveyor.probe.values(session, draw, layout, probe::Focus::default())?,
            false => session.read(draw.output, layout)?.0,
        };
        let non_finite = || (0..stored.len()).filter(|&slot| !stored[slot].is_finite());

        if self.padding.is_none() {
            let dirty: Vec<_> = non_finite().filter(|&slot| layout.index_in(slot).is_none()).collect();
            self.padding = dirty
                .first()
                .map(|&slot| dirty_padding(stage, slot, stored[slot], dirty.len()).with_helps(when.map(str::to_owned)));
        }
        if let Some(outputs) = Outputs::in_slots(layout, non_finite()).filter(|_| self.non_finite.is_none()) {
            let value = stored[layout.slot_of(outputs.first)];
            let tracer = match &mut self.tracer {
                Some(tracer) => tracer,
                None => self.tracer.insert(Tracer::new(stage, session)?),
            };
            let (events, _) = tracer.events(
                session,
                draw,
                outputs.first,
                if value.is_nan() { Filter::Nan } else { Filter::NonFinite },
                1,
            )?;
            self.non_finite = Some(provenance(session.compiled, stage, events.first(), outputs, value, when));
        }
        Ok(())
    }
}

fn provenance(
    compiled: &Compiled,
    stage: &Stage,
    event: Option<&Event>,
    outputs: Outputs,
    value: f32,
    when: Option<&str>,
) -> Provenance {
    if let Some(position) = event.and_then(|event| event.variable) {
        return match compiled.textures[stage.step.reads[position]].origin {
            Origin::Pass(pass) => Provenance::Pass(pass),
            Origin::Input(_) => Provenance::Intended,
        };
    }
    if event.is_some_and(|event| event.is_deliberate) {
        return Provenance::Intended;
    }
    let (coords, value) = (bracketed(stage.output().shape.coords_of(outputs.first)), Number::Float(value));
    let place = if event.is_some() { "it first appeared here" } else { "it was finite until it was stored" };
    let message = format!("output {coords} is {value}, and {place}; {} not finite", count_is(outputs.count, "output"));
    let span = event.map_or_else(|| last_output(stage), |event| event.span.clone());
    Provenance::Here(Diagnostic::warning(Code::UndefinedMath, message).at(span).with_helps(when.map(str::to_owned)))
}

fn dirty_padding(stage: &Stage, slot: usize, value: f32, lanes: usize) -> Diagnostic {
    let layout = stage.output();
    let block = bracketed(layout.shape.coords_of(layout.index_in(slot - slot % 4).unwrap_or(0)));
    let (value, lane) = (Number::Float(value), &"xyzw"[slot % 4..=slot % 4]);
    let message = format!(
        "the block at {block} has {value} in lane `{lane}`, which is padding; {} in all",
        count(lanes, "such lane")
    );
    Diagnostic::warning(Code::DirtyPadding, message).at(last_output(stage)).with_help(
        "in TensorFlow.js, a later dot product over this block would be NaN; write 0 to the lanes past the edge",
    )
}

fn last_output(stage: &Stage) -> Option<Span> {
    let analysis = &stage.analysis;
    let writes = |&token: &usize| ["setOutput", stage.dialect.output()].contains(&analysis.code.text(token));
    analysis.user_tokens().rfind(writes).and_then(|token| analysis.token_span(token))
}
