//! The way back from code that a script built to the template literals that it came from.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::source::{CodeBuilder, Source, Span, View};

/// Of the lines that follow one.
const MOST_COMPARED: usize = 200;

/// The lines of some scripts.
pub struct Templates {
    lines: Vec<Span>,
    /// The lines that each line of code could come from. The programs of a module share most of theirs.
    candidates: Mutex<HashMap<String, Vec<usize>>>,
}

impl Templates {
    pub fn of(scripts: &[Arc<Source>]) -> Self {
        let lines = scripts
            .iter()
            .flat_map(|script| (1..=script.text().lines().count()).map(|line| script.span(script.line_range(line))));
        Self { lines: lines.collect(), candidates: Mutex::default() }
    }

    /// `code` with each line traced to the line that produced it.
    pub fn locate(&self, code: Arc<Source>) -> Arc<Source> {
        if self.lines.is_empty() {
            return code;
        }
        let lines: Vec<_> = code.text().split_inclusive('\n').collect();
        let matches_at = |line: usize, template: usize| trace(lines.get(line)?, self.lines.get(template)?);
        // Lines such as `}` occur everywhere, so the place where most lines follow in a row wins.
        let run_length = |line: usize, template: usize| {
            let continues = |step: &usize| {
                lines.get(line + step).is_some_and(|l| l.trim().is_empty())
                    || matches_at(line + step, template + step).is_some()
            };
            (0..MOST_COMPARED.min(lines.len() - line)).take_while(continues).count()
        };

        let mut known = self.candidates.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut located, mut offset, mut expected) = (CodeBuilder::default(), 0, None);
        for (line, &text) in lines.iter().enumerate() {
            let best = expected.filter(|&next| matches_at(line, next).is_some()).or_else(|| {
                let search =
                    || (0..self.lines.len()).filter(|&template| matches_at(line, template).is_some()).collect();
                let candidates = known.entry(text.to_owned()).or_insert_with(search);
                let runs = Vec::from_iter(candidates.iter().map(|&template| (run_length(line, template), template)));
                let &(longest, template) = runs.iter().max()?;
                // No line is better than a wrong one.
                (runs.iter().filter(|(length, _)| *length == longest).count() == 1).then_some(template)
            });
            match best.and_then(|template| matches_at(line, template)) {
                Some(pieces) => pieces.into_iter().for_each(|(text, written)| located.push(text, written)),
                None => located.push(text, code.span(offset..offset + text.len()).in_file()),
            }
            expected = best.or(expected).map(|template| template + 1);
            offset += text.len();
        }
        located.finish(View::Decoded)
    }
}

/// Splits a line of code by where each part stands in a line of a template, if it could come from it.
fn trace<'a>(line: &'a str, template: &Span) -> Option<Vec<(&'a str, Span)>> {
    let (written, wanted) = (template.text(), line.trim());
    let indent = line.len() - line.trim_start().len();
    if wanted.is_empty() {
        return None;
    }
    let verbatim =
        written.find(wanted).filter(|_| wanted.len() > 3 || written.trim().trim_end_matches(['`', ';', ',']) == wanted);
    if let Some(at) = verbatim {
        return Some(vec![
            (&line[..indent], template.slice(at..at)),
            (&line[indent..], template.slice(at..at + wanted.len())),
        ]);
    }

    // The literal parts around each `${...}` must appear in order, the first and last at the ends.
    let opening = written.find('`').filter(|&tick| written[tick..].contains("${")).map_or(0, |tick| tick + 1);
    let closing =
        written.rfind('`').filter(|&tick| tick >= opening && written[..tick].contains("${")).unwrap_or(written.len());
    let body = written[opening..closing].trim();
    let mut at = opening + written[opening..].find(body)?;
    let end = at + body.len();
    let (mut pieces, mut rest, mut literal_bytes) = (vec![(&line[..indent], template.slice(at..at))], wanted, 0);
    let mut hole: Option<Span> = None;
    loop {
        let next_hole = written[at..end].find("${").map(|offset| at + offset);
        let literal = &written[at..next_hole.unwrap_or(end)];
        let found = match (&hole, next_hole) {
            (None, _) => rest.starts_with(literal).then_some(0)?,
            (Some(_), Some(_)) => rest.find(literal)?,
            (Some(_), None) => rest.strip_suffix(literal)?.len(),
        };
        pieces.extend(hole.map(|hole| (&rest[..found], hole)));
        pieces.push((&rest[found..found + literal.len()], template.slice(at..at + literal.len())));
        rest = &rest[found + literal.len()..];
        literal_bytes += literal.trim().len();
        let Some(start) = next_hole else { break };
        at = start + written[start..end].find('}')? + 1;
        hole = Some(template.slice(start..at));
    }
    pieces.push((&line[indent + wanted.len()..], template.slice(end..end)));
    (rest.is_empty() && literal_bytes > 3).then_some(pieces)
}
