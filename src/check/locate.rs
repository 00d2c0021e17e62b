//! Finds the token behind each of ANGLE's messages, which have at best a line, and drops cascades.

use std::ops::Range;

use super::analysis::Analysis;
use super::angle::{self, Rules};
use super::log::{self, Entry};
use crate::check::outline::{Outline, Term, TermKind};
use crate::diagnostic::Severity;
use crate::syntax::Lexer;

/// More would only scroll the first ones away.
const MOST_FINDINGS: usize = 50;

#[derive(Debug)]
pub struct Finding<'a> {
    pub entry: Entry,
    pub token: Option<usize>,
    /// Bytes of the shader to underline.
    pub range: Option<Range<usize>>,
    /// The smallest expression around the token, or the one that its statement is about.
    pub subject: Option<&'a Term>,
}

pub fn findings<'a>(analysis: &'a Analysis, mut entries: Vec<Entry>, rules: &Rules) -> Vec<Finding<'a>> {
    // It only ever comes with a fuller message.
    entries.retain(|entry| entry.reason != "dimension mismatch");
    entries.sort_by_key(|entry| entry.severity != Severity::Error);
    entries.truncate(4 * MOST_FINDINGS);
    let mut by_token = one_token_per_line(analysis, rules);
    let mut kept: Vec<Finding<'a>> = Vec::new();
    let mut faulty_tokens = Vec::new();
    for entry in entries {
        let twin = by_token.iter().position(|(other, _)| other.quoted == entry.quoted && other.reason == entry.reason);
        let token = twin.and_then(|twin| by_token.remove(twin).1).map(|token| refine(analysis, token, &entry));
        let token = token.or_else(|| unlocated(analysis, &entry));
        let subject = token.and_then(|token| subject(analysis, token));
        let finding = Finding { range: range(analysis, token, &entry), entry, token, subject };
        let is_cascade = token
            .is_some_and(|token| faulty_tokens.iter().any(|earlier| scope(analysis, token, subject).contains(earlier)))
            || (finding.entry.reason == "undeclared identifier"
                && faulty_tokens.iter().any(|&earlier| was_refused(analysis, earlier, &finding.entry.quoted)))
            || kept.last().is_some_and(|last| last.range.is_some() && last.range == finding.range)
            || (finding.entry.reason == "syntax error"
                && kept.iter().any(|earlier| earlier.token.is_none() && earlier.entry.severity == Severity::Error));
        if finding.entry.severity == Severity::Error {
            faulty_tokens.extend(token);
        }
        if !is_cascade && kept.len() < MOST_FINDINGS {
            kept.push(finding);
        }
    }
    kept
}

/// Whether the error at `token` was in a declaration of `name`, which is then unknown wherever it is used.
fn was_refused(analysis: &Analysis, token: usize, name: &str) -> bool {
    let code = &analysis.code;
    let statement = (0..=token).rev().take_while(|&at| !matches!(code.text(at), ";" | "{" | "}"));
    statement.filter(|&at| code.text(at) == name).any(|at| code.declares(at, analysis.language))
}

/// Compiles the code again with each token on a line of its own, so that a line names a token.
fn one_token_per_line(analysis: &Analysis, rules: &Rules) -> Vec<(Entry, Option<usize>)> {
    let code = &analysis.code;
    let (entries, _) = log::parse(&angle::compile(&code.one_token_per_line(), rules).log);
    entries
        .into_iter()
        .map(|entry| (entry.line.and_then(|line| code.token_on_line(line)), entry))
        .map(|(token, entry)| (entry, token))
        .collect()
}

fn line_at(analysis: &Analysis, offset: usize) -> usize {
    analysis.shader.source.position(offset).line
}

/// ANGLE often places a message at a bracket or an operator, near the token that it quotes.
fn refine(analysis: &Analysis, token: usize, entry: &Entry) -> usize {
    let code = &analysis.code;
    if code.text(token) == entry.quoted || entry.reason == "syntax error" {
        return token;
    }
    let is_call_of_quoted = |expr: &&Term| {
        matches!(&expr.kind, TermKind::Call(name, _) if *name == entry.quoted) && expr.tokens.contains(&token)
    };
    let call = analysis
        .outline()
        .map(Outline::terms)
        .unwrap_or_default()
        .into_iter()
        .rfind(is_call_of_quoted)
        .map(|call| call.tokens.start);
    let nearby = (1..=3).flat_map(|distance| [token.wrapping_sub(distance), token + distance]);
    let found = call.into_iter().chain(nearby).find(|&other| code.text(other) == entry.quoted && other < code.len());
    found
        .filter(|&other| line_at(analysis, code.used(other).start) == line_at(analysis, code.used(token).start))
        .unwrap_or(token)
}

/// The call that a message about recursion or an undefined function means.
fn unlocated(analysis: &Analysis, entry: &Entry) -> Option<usize> {
    let tree = analysis.outline()?;
    let calls = |from: usize| tree.calls_from(from).map(|(callee, call)| (tree.definition(callee), call.tokens.start));
    let mut all_calls =
        (0..tree.functions.len()).flat_map(|from| calls(from).map(move |(to, token)| (from, to, token)));
    let found = if entry.reason.starts_with("Undefined function") {
        all_calls.find(|(_, to, _)| to.is_none())
    } else if entry.reason.starts_with("Recursive function") {
        all_calls.find(|&(from, to, _)| to.is_some_and(|to| leads_to(tree, to, from)))
    } else {
        None
    };
    found.map(|(.., token)| token)
}

fn leads_to(tree: &Outline, from: usize, goal: usize) -> bool {
    let mut reached = vec![from];
    let mut next = 0;
    while let Some(&function) = reached.get(next) {
        for callee in tree.calls_from(function).filter_map(|(callee, _)| tree.definition(callee)) {
            if !reached.contains(&callee) {
                reached.push(callee);
            }
        }
        next += 1;
    }
    reached.contains(&goal)
}

/// The token's bytes if they lie on the line that the browser names, and else the best on that line.
fn range(analysis: &Analysis, token: Option<usize>, entry: &Entry) -> Option<Range<usize>> {
    let used = token.map(|token| analysis.code.used(token));
    let line = analysis.line_of(entry).filter(|_| analysis.code.line_shifts.is_empty() || used.is_none());
    let Some(bytes) = line else { return used };
    let source = &analysis.shader.source;
    let text = &source.text()[bytes.clone()];
    let is_past_code = text.trim().is_empty();
    if let Some(used) = used.filter(|used| is_past_code || (used.start <= bytes.end && bytes.start < used.end)) {
        return Some(used);
    }
    if let Some(open) =
        Lexer::new(source.text()).last().filter(|_| entry.reason.contains("end of file found in comment"))
    {
        return Some(open.start..open.start + 2);
    }
    let quoted = Lexer::without_comments(text).find(|token| token.text == entry.quoted).map(|token| token.range());
    let within = quoted.unwrap_or(text.len() - text.trim_start().len()..text.trim_end().len());
    Some(bytes.start + within.start..bytes.start + within.end.max(within.start))
}

fn subject(analysis: &Analysis, token: usize) -> Option<&Term> {
    let tree = analysis.outline()?;
    tree.terms().into_iter().rfind(|expr| expr.tokens.contains(&token)).or_else(|| {
        let statement = tree.clauses().into_iter().rfind(|statement| statement.tokens.contains(&token))?;
        statement.terms.first().filter(|_| statement.has_keyword)
    })
}

/// The tokens in which an earlier error would explain one at `token`.
fn scope(analysis: &Analysis, token: usize, subject: Option<&Term>) -> Range<usize> {
    let start = match (subject, analysis.outline()) {
        (Some(subject), _) => return subject.tokens.start.min(token)..subject.tokens.end.max(token + 1),
        (None, Some(_)) => token,
        (None, None) => {
            (0..token).rfind(|&at| matches!(analysis.code.text(at), ";" | "{" | "}")).map_or(0, |end| end + 1)
        }
    };
    let end = (token..analysis.code.len())
        .find(|&at| analysis.outline().is_some() || matches!(analysis.code.text(at), ";" | "{" | "}"));
    start..end.map_or(analysis.code.len(), |end| end + 1)
}
