//! Surveys one draw for faults, and words what it finds.

use std::collections::BTreeMap;

use super::checks::{Check, Checks, Site};
use super::probe::{Focus, Probe};
use crate::compile::Stage;
use crate::diagnostic::wording::{count_is, join};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::exec::{Outcome, Session};
use crate::gl::Draw;
use crate::layout::Layout;
use crate::syntax::{Type, is_identifier};
use crate::tensor::{Number, bracketed};

/// `max` hides one of these and `min` the other. They fit an `int`, and their fourth power a float.
const POISONS: [f64; 2] = [1e9, -1e9];

/// Some outputs: how many, and the flat index of the first.
#[derive(Clone, Copy)]
pub struct Outputs {
    pub count: usize,
    pub first: usize,
}

impl Outputs {
    /// The elements that lie in `slots`. Padding is no output.
    pub fn in_slots(layout: &Layout, slots: impl Iterator<Item = usize>) -> Option<Self> {
        slots.filter_map(|slot| layout.index_in(slot)).map(|first| Self { count: 1, first }).reduce(Self::and)
    }

    fn and(self, other: Self) -> Self {
        Self { count: self.count + other.count, first: self.first.min(other.first) }
    }
}

/// How much a read out of range matters.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Changes,
    ChangesUnderNan,
    None,
}

struct Finding {
    site: usize,
    outputs: Outputs,
    effect: Effect,
}

/// The checks of one stage, and what they have found over all its draws.
pub struct Surveyor<'a> {
    stage: &'a Stage,
    checks: Checks,
    pub probe: Probe,
    /// By the first and last token of their place.
    found: BTreeMap<(usize, usize), Diagnostic>,
}

impl<'a> Surveyor<'a> {
    pub fn new(stage: &'a Stage, session: &mut Session<'_, '_>) -> Outcome<Self> {
        let (checks, text) = Checks::instrument(stage)?;
        let probe = Probe::build(session, text)?;
        Ok(Self { stage, checks, probe, found: BTreeMap::new() })
    }

    pub fn into_diagnostics(self) -> impl Iterator<Item = Diagnostic> {
        self.found.into_values().chain(self.checks.gaps)
    }

    fn site(&self, number: usize) -> &Site {
        &self.checks.sites[number - 1]
    }

    /// `when` says which draw this is, where there are several.
    pub fn survey(&mut self, session: &mut Session<'_, '_>, draw: &Draw, when: Option<&str>) -> Outcome<()> {
        let layout = self.stage.output();
        let mut findings: BTreeMap<_, Finding> = BTreeMap::new();
        let (mut from, mut unpoisoned) = (1, None);
        // Each survey shows all the texels of one site: the least that faults anywhere.
        while let firsts = self.probe.survey(session, draw, layout, from)?
            && let Some(number) = firsts.iter().map(|&site| site as usize).filter(|&site| site >= from).min()
        {
            from = number + 1;
            let site = self.site(number);
            let place = (site.tokens.start, site.tokens.end);
            let is_read = matches!(site.check, Check::Read(_));
            if self.found.get(&place).is_some_and(|known| known.is_error() || !is_read) {
                continue;
            }
            let lanes = site.lane.map_or(0..layout.lanes(), |lane| lane..lane + 1);
            let texels = (0..firsts.len()).filter(|&texel| firsts[texel] as usize == number);
            let slots: Vec<_> =
                texels.flat_map(|texel| lanes.clone().map(move |lane| texel * layout.lanes() + lane)).collect();
            let Some(outputs) = Outputs::in_slots(layout, slots.iter().copied()) else { continue };
            let (effect, changed) = if is_read {
                self.effect(session, draw, number, &slots, &mut unpoisoned)?
            } else {
                (Effect::Changes, None)
            };
            let new = Finding { site: number, outputs: changed.unwrap_or(outputs), effect };
            // The lanes of one vector are sites of their own, but one finding.
            let finding = match findings.remove(&place) {
                Some(old) => {
                    let outputs = if site.lane.is_some() { old.outputs.and(new.outputs) } else { old.outputs };
                    Finding { outputs, ..if outputs.first == old.outputs.first { old } else { new } }
                }
                None => new,
            };
            findings.insert(place, finding);
        }

        for (place, finding) in findings {
            let texel = layout.slot_of(finding.outputs.first) / layout.lanes();
            let logged = &self.site(finding.site).logged;
            let mut log = self.probe.log(
                session,
                draw,
                layout,
                texel,
                Focus { site: finding.site, ..Focus::default() },
                2 * logged.len(),
            )?;
            let diagnostic = self
                .describe(&finding, &log.numbers(logged.iter().copied()).unwrap_or_default())
                .with_helps(when.map(str::to_owned));
            if diagnostic.is_error() || !self.found.contains_key(&place) {
                self.found.insert(place, diagnostic);
            }
        }
        Ok(())
    }

    /// Draws again with other values for what `site` reads out of range, and gives the outputs that change.
    fn effect(
        &self,
        session: &mut Session<'_, '_>,
        draw: &Draw,
        site: usize,
        slots: &[usize],
        unpoisoned: &mut Option<Vec<f32>>,
    ) -> Outcome<(Effect, Option<Outputs>)> {
        let layout = self.stage.output();
        let mut values = |focus| self.probe.values(session, draw, layout, focus);
        let plain = match unpoisoned {
            Some(plain) => plain,
            None => unpoisoned.insert(values(Focus::default())?),
        };
        let differs =
            |other: &[f32], slot: usize| other[slot] != plain[slot] && !(other[slot].is_nan() && plain[slot].is_nan());
        for (effect, poisons) in [(Effect::Changes, &POISONS[..]), (Effect::ChangesUnderNan, &[f64::NAN])] {
            let runs = poisons
                .iter()
                .map(|&poison| values(Focus { site, poison, below: 0.0 }))
                .collect::<Outcome<Vec<_>>>()?;
            let changed = Outputs::in_slots(
                layout,
                slots.iter().copied().filter(|&slot| runs.iter().any(|run| differs(run, slot))),
            );
            if changed.is_some() {
                return Ok((effect, changed));
            }
        }
        Ok((Effect::None, None))
    }

    fn describe(&self, finding: &Finding, values: &[Number]) -> Diagnostic {
        let (analysis, site) = (&self.stage.analysis, self.site(finding.site));
        let output = format!("output {}", bracketed(self.stage.output().shape.coords_of(finding.outputs.first)));
        let (severity, code, what, help) = match &site.check {
            Check::Read(position) => {
                let variable = &self.stage.step.assembly.kernel.variables[*position];
                let what = format!(
                    "{output} read `{0}{1}`, but `{0}` has shape {2}",
                    *variable.name,
                    bracketed(values),
                    variable.shape
                );
                let (severity, help) = match finding.effect {
                    Effect::Changes if self.stage.step.assembly.inputs[*position].clamps => (
                        Severity::Error,
                        "the value reaches the result; this layout gives the nearest element, but a larger tensor's \
                         would not, so clamp the coordinate yourself",
                    ),
                    Effect::Changes => (
                        Severity::Error,
                        "the value reaches the result, and differs between devices; test or clamp the coordinate first",
                    ),
                    Effect::ChangesUnderNan => {
                        (Severity::Warning, "the result would change only if the value there were NaN")
                    }
                    Effect::None => (Severity::Warning, "the value does not reach the result, with these inputs"),
                };
                (severity, Code::OutOfRangeRead, what, help)
            }
            Check::Index { base, ty } => {
                let parts = if matches!(ty, Type::Array(..)) {
                    "elements"
                } else if matches!(ty, Type::Matrix { .. }) {
                    "columns"
                } else {
                    "components"
                };
                let (name, length) = (analysis.quote(base.clone()), ty.length().unwrap_or(0));
                let what = format!("{output} used `{name}{}`, but `{name}` has {length} {parts}", bracketed(values));
                (
                    Severity::Error,
                    Code::OutOfRangeIndex,
                    what,
                    "browsers clamp the index, so another element is used without a word",
                )
            }
            Check::Domain { name, undefined_for } => {
                let operation = match is_identifier(name) {
                    true => format!("{name}({})", join(values, ", ")),
                    false => join(values, &format!(" {name} ")),
                };
                let what = format!("{output} computed `{operation}`, which is undefined for {undefined_for}");
                (
                    Severity::Warning,
                    Code::UndefinedMath,
                    what,
                    "whatever this driver gives, another may give something else",
                )
            }
            Check::Division => (
                Severity::Warning,
                Code::UndefinedMath,
                format!("{output} divided an integer by zero"),
                "the result differs between devices",
            ),
            Check::Unwritten => (
                Severity::Error,
                Code::UnwrittenOutput,
                format!("{output} was never written"),
                "call `setOutput` on every path, with 0.0 if that is what is meant",
            ),
        };
        let message = format!("{what}; {} affected", count_is(finding.outputs.count, "output"));
        Diagnostic::new(severity, code, message).at(analysis.span(site.tokens.clone())).with_help(help)
    }
}
