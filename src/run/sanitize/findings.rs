//! Surveys draws for the faults that the checks report, and words them.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::checks::{Check, Checks, Site};
use super::{Outputs, POISONS, Replay};
use crate::compile::{Stage, number_of};
use crate::device::Image;
use crate::device::reference::{Executable, Report};
use crate::diagnostic::wording::{count_is, join};
use crate::diagnostic::{Code, Diagnostic, Result, Severity};
use crate::syntax::is_identifier;
use crate::tensor::{Number, bracketed};
use crate::tree::{Domain, Type};

/// The first and the last token of a site. The lanes of a vector and the copies of an inlined function share one.
type Key = (usize, usize);

/// How much a read out of range matters.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Changes,
    ChangesUnderNan,
    None,
}

/// The faults at one place in one draw.
struct Faults {
    /// For each slot of the output.
    is_affected: Vec<bool>,
    /// The least element that is affected, with the site and the values of its first fault.
    first: (usize, usize, Vec<u32>),
}

/// The checks of one stage, and what they have found over all its draws.
pub struct Surveyor<'a> {
    pub stage: &'a Stage,
    pub executable: Executable,
    sites: Vec<Site>,
    found: BTreeMap<Key, Diagnostic>,
}

impl<'a> Surveyor<'a> {
    pub fn new(stage: &'a Stage) -> Result<Self> {
        let mut checks = Checks::new(stage, None);
        let unchecked = |fault: Diagnostic| Diagnostic {
            code: Code::NotChecked,
            message: format!("with the sanitizer's checks, {}", fault.message),
            ..fault
        };
        let executable = Executable::new(stage, Some(&mut checks)).map_err(|error| error.map(unchecked))?;
        Ok(Self { stage, executable, sites: checks.sites, found: BTreeMap::new() })
    }

    pub fn into_diagnostics(self) -> impl Iterator<Item = Diagnostic> {
        self.found.into_values()
    }

    /// Gives the draw's result, with its padding as the kernel left it.
    pub(super) fn survey(&mut self, replay: &Replay<'_>, dated: &dyn Fn(Diagnostic) -> Diagnostic) -> Result<Image> {
        let (result, faults) = self.faults(replay, None)?;
        for (key, Faults { is_affected, mut first }) in faults {
            let is_read = matches!(self.sites[first.1].check, Check::Read(_));
            let is_known = self.found.get(&key).is_some_and(|known| known.is_error() || !is_read);
            let Some(mut outputs) = Outputs::among(self.stage.output(), |slot| is_affected[slot]).filter(|_| !is_known)
            else {
                continue;
            };
            let (effect, changed) = if is_read { self.effect(replay, key, &result)? } else { (Effect::Changes, None) };
            outputs = changed.unwrap_or(outputs);
            if outputs.first != first.0 {
                first = self.faults(replay, Some(outputs.first))?.1.remove(&key).map_or(first, |faults| faults.first);
            }
            let diagnostic = dated(self.describe(&self.sites[first.1], &first.2, outputs, effect));
            if diagnostic.is_error() || !self.found.contains_key(&key) {
                self.found.insert(key, diagnostic);
            }
        }
        Ok(result)
    }

    /// Those of every element, or `only` of one.
    fn faults(&self, replay: &Replay<'_>, only: Option<usize>) -> Result<(Image, BTreeMap<Key, Faults>)> {
        let (layout, faults) = (self.stage.output(), Mutex::new(BTreeMap::<Key, Faults>::new()));
        let (width, lanes, texels) = (layout.width(), layout.lanes(), layout.texels());
        let note = |report: &Report<'_>| {
            let (site, mut faults) = (&self.sites[report.site], faults.lock().unwrap_or_else(PoisonError::into_inner));
            let none =
                || Faults { is_affected: vec![false; texels * lanes], first: (usize::MAX, report.site, Vec::new()) };
            let here = faults.entry((site.tokens.start, site.tokens.end)).or_insert_with(none);
            for (lane, [column, row]) in
                report.lanes().filter(|(_, [column, row])| *column < width && row * width + column < texels)
            {
                for slot in
                    site.lane.map_or(0..lanes, |lane| lane..lane + 1).map(|lane| (row * width + column) * lanes + lane)
                {
                    let is_new = !std::mem::replace(&mut here.is_affected[slot], true);
                    let index = is_new.then(|| layout.index_in(slot)).flatten();
                    if let Some(index) =
                        index.filter(|&index| index < here.first.0 && only.is_none_or(|only| only == index))
                    {
                        here.first = (index, report.site, report.values(lane).collect());
                    }
                }
            }
        };
        let result = replay.draw(&self.executable, &note)?;
        Ok((result, faults.into_inner().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Draws again with other values for what is read out of range at one place, and gives the outputs that change.
    fn effect(&self, replay: &Replay<'_>, (start, end): Key, plain: &Image) -> Result<(Effect, Option<Outputs>)> {
        let poisoned = |&poison: &f32| {
            replay.draw(
                &Executable::new(self.stage, Some(&mut Checks::new(self.stage, Some((start..end, poison)))))?,
                &|_| (),
            )
        };
        for (effect, poisons) in [(Effect::Changes, &POISONS[..]), (Effect::ChangesUnderNan, &[f32::NAN])] {
            let changed = Outputs::changed(
                self.stage.output(),
                plain,
                &poisons.iter().map(poisoned).collect::<Result<Vec<_>>>()?,
            );
            if changed.is_some() {
                return Ok((effect, changed));
            }
        }
        Ok((Effect::None, None))
    }

    fn describe(&self, site: &Site, values: &[u32], outputs: Outputs, effect: Effect) -> Diagnostic {
        use Severity::{Error, Warning};
        let (analysis, assembly) = (&self.stage.analysis, &self.stage.step.assembly);
        let values: Vec<_> = site.reported.iter().zip(values).map(|(&scalar, &bits)| number_of(scalar, bits)).collect();
        let (severity, code, what, help) = match &site.check {
            Check::Read(position) => {
                let variable = &assembly.kernel.variables[*position];
                let what = format!(
                    "read `{0}{1}`, but `{0}` has shape {2}",
                    *variable.name,
                    bracketed(&values),
                    variable.shape
                );
                let (severity, help) = match effect {
                    Effect::Changes if assembly.inputs[*position].clamps => (
                        Error,
                        "the value reaches the result; this layout gives the nearest element, but a larger tensor's \
                         would not, so clamp the coordinate yourself",
                    ),
                    Effect::Changes => (
                        Error,
                        "the value reaches the result, and differs between devices; test or clamp the coordinate first",
                    ),
                    Effect::ChangesUnderNan => (Warning, "the result would change only if the value there were NaN"),
                    Effect::None => (Warning, "the value does not reach the result, with these inputs"),
                };
                (severity, Code::OutOfRangeRead, what, help)
            }
            Check::Fetch(position) => {
                let (name, layout) = (&*assembly.kernel.variables[*position].name, &assembly.inputs[*position]);
                let (texel, size) = (join(&values[..2], ", "), format!("{}x{}", layout.width(), layout.height()));
                let what = format!("fetched texel ({texel}) of level {}, but `{name}` is {size}", values[2]);
                (Warning, Code::OutOfRangeRead, what, "browsers give 0 there, with an alpha of 0 or 1")
            }
            Check::Index { base, ty } => {
                let parts = match ty {
                    Type::Array(..) => "elements",
                    Type::Matrix { .. } => "columns",
                    _ => "components",
                };
                let name = analysis.quote(base.clone());
                let what = format!("used `{name}{}`, but `{name}` has {} {parts}", bracketed(&values), ty.parts());
                (
                    Error,
                    Code::OutOfRangeIndex,
                    what,
                    "browsers clamp the index, so another element is used without a word",
                )
            }
            Check::Domain(_, Domain::Divisor) => (
                Warning,
                Code::UndefinedMath,
                "divided an integer by zero".to_owned(),
                "the result differs between devices",
            ),
            Check::Domain(name, domain) => {
                let what = format!(
                    "computed `{}`, which is undefined for {}",
                    operation(name, *domain, &values),
                    domain.outside()
                );
                (Warning, Code::UndefinedMath, what, "whatever one device gives, another may give something else")
            }
            Check::Derivative(name) => (
                Warning,
                Code::UndefinedMath,
                format!("computed `{name}`, which is undefined where a neighbour in its 2x2 quad took another path"),
                "take the derivative before the branch, loop or `return` that parts them",
            ),
            Check::UnwrittenParameter(name) => (
                Warning,
                Code::UnwrittenParameter,
                format!("read the `out` parameter `{name}` before it was written"),
                "the caller's value does not come in; make it `inout` if it should",
            ),
            Check::UnwrittenOutput => (
                Error,
                Code::UnwrittenOutput,
                "was never written".to_owned(),
                if self.stage.drawing().is_some() {
                    "write the colour on every path, or `discard`"
                } else {
                    "call `setOutput` on every path, with 0.0 if that is what is meant"
                },
            ),
        };
        let output = bracketed(self.stage.output().shape.coords_of(outputs.first));
        let message = format!("output {output} {what}; {} affected", count_is(outputs.count, "output"));
        Diagnostic::new(severity, code, message).at(analysis.span(site.tokens.clone())).with_help(help)
    }
}

fn operation(name: &str, domain: Domain, values: &[Number]) -> String {
    match values {
        [_, _, ..] if domain == Domain::HasLength => format!("{name}(vec{}({}))", values.len(), join(values, ", ")),
        _ if is_identifier(name) => format!("{name}({})", join(values, ", ")),
        _ => join(values, &format!(" {name} ")),
    }
}
