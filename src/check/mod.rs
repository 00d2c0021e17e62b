//! The browser's verdict on a shader, told in the user's terms and on the user's line.

#[cfg(test)]
mod against_angle;
mod analysis;
mod angle;
mod driver;
mod endless;
mod hints;
mod host;
mod link;
mod lints;
mod locate;
mod log;
mod newer;
mod outline;

pub use analysis::Analysis;
pub use angle::{Rules, ShaderKind};
pub use driver::map_log;
pub use link::{Side, link};
pub use lints::{Textures, drop_allowed, portability};

use crate::diagnostic::{Code, Diagnostic, Error, Result, Severity};
use crate::glsl::Assembly;
use crate::limits::MAX_CONSTANT_NUMBERS;
use crate::syntax::extensions;
use crate::target::{Profile, ShaderLimits};
use crate::tree::{Environment, FunctionId, Module, Unlowered};
use log::Entry;

pub const PLEASE_REPORT: &str = "this is a bug in glc, not in your program; please report it with the program file";

/// The typed tree of a shader.
#[derive(Debug)]
pub struct Typed {
    pub module: Module,
    pub main: FunctionId,
}

/// Gives the tree and the warnings of a shader that a browser would accept.
///
/// `assembly` is the kernel that it was written from, unless it is a shader of its own.
pub fn validate(
    analysis: &Analysis,
    rules: &Rules,
    profile: &Profile,
    assembly: Option<&Assembly>,
) -> Result<(Typed, Vec<Diagnostic>)> {
    let verdict = angle::compile(analysis.shader.text(), rules);
    let (mut entries, _) = log::parse(&verdict.log);
    // The `zero-divisor` lint covers these, and knows that `1.0 / 0.0` is meant.
    entries.retain(|entry| !(entry.severity == Severity::Warning && entry.reason.contains("during constant folding")));
    entries.iter_mut().for_each(|entry| newer::refuse_late_disable(analysis, entry));
    let mut diagnostics = Vec::new();
    if let Some(at) = entries.iter().position(|entry| entry.reason == "too many uniforms") {
        entries.remove(at);
        diagnostics.push(too_many_uniforms(analysis, rules, profile));
    }
    diagnostics.extend(explain(analysis, entries, rules, assembly));
    if verdict.is_valid {
        diagnostics.extend(newer::misplaced_words(analysis));
    } else if diagnostics.iter().all(is_warning) {
        diagnostics.push(Diagnostic::error(Code::InvalidGlsl, "the shader does not compile").with_help(verdict.log));
    }
    if !diagnostics.iter().all(is_warning) {
        return Err(Error { diagnostics: drop_allowed(analysis, diagnostics, is_warning) });
    }
    let typed = lower(analysis, rules)?;
    diagnostics.extend(newer::errors(analysis, &typed.module, rules.kind));
    diagnostics.extend(lints::run(analysis, &typed, rules.kind, assembly));
    Ok((typed, Error::unless_only_warnings(drop_allowed(analysis, diagnostics, is_warning))?))
}

fn is_warning(diagnostic: &Diagnostic) -> bool {
    !diagnostic.is_error()
}

/// The user's code in it must be valid.
pub fn lower(analysis: &Analysis, rules: &Rules) -> Result<Typed> {
    let limit = |name: &str| angle::limit(name, rules);
    let environment = Environment {
        language: analysis.language,
        is_fragment: rules.kind == ShaderKind::Fragment,
        limit: &limit,
        precise: rules.precise,
    };
    let module = Module::lower(&analysis.code, &environment);
    let typed = module.and_then(|module| {
        Ok(Typed { main: module.function_named("main").ok_or(Unlowered::NotUnderstood(0..0))?, module })
    });
    typed.map_err(|why| match why {
        Unlowered::Constants(tokens) => {
            let message =
                format!("constant expressions hold more than the limit of {MAX_CONSTANT_NUMBERS} numbers in all");
            Diagnostic::error(Code::LimitExceeded, message).at(analysis.span(tokens)).into()
        }
        Unlowered::NotUnderstood(tokens) => Diagnostic::error(Code::Internal, "glc cannot work out what this means")
            .at(analysis.span(tokens))
            .with_help(PLEASE_REPORT)
            .into(),
    })
}

fn explain(analysis: &Analysis, entries: Vec<Entry>, rules: &Rules, assembly: Option<&Assembly>) -> Vec<Diagnostic> {
    if entries.is_empty() {
        return Vec::new();
    }
    let findings = locate::findings(analysis, entries, rules);
    let is_generated = |finding: &&locate::Finding<'_>| {
        finding.range.clone().is_some_and(|range| analysis.shader.origin(range).is_none())
    };
    let (generated, users): (Vec<_>, Vec<_>) = findings.iter().partition(is_generated);
    let mut diagnostics: Vec<_> =
        users.into_iter().map(|finding| hints::diagnose(analysis, assembly, finding)).collect();
    // A fault of the user's, such as a reserved name, can break the helpers too.
    if !diagnostics.iter().any(Diagnostic::is_error) {
        let first = generated.into_iter().find(|finding| finding.entry.severity == Severity::Error);
        diagnostics.extend(first.into_iter().flat_map(|finding| match &analysis.shader.host {
            Some(host) => {
                unfinished(analysis, finding, rules).unwrap_or_else(|| vec![host::blame(analysis, host, finding)])
            }
            None => vec![second_output(analysis, &finding.entry)
                .unwrap_or_else(|| bug_in_glc(analysis, &finding.entry, finding.range.clone()))],
        }));
    }
    diagnostics
}

/// What the code leaves open takes in the host's text after it. So it is judged again without that.
fn unfinished(analysis: &Analysis, finding: &locate::Finding<'_>, rules: &Rules) -> Option<Vec<Diagnostic>> {
    let is_after = finding.range.as_ref()?.start >= analysis.shader.code_range.end;
    let is_syntax = |entry: &Entry| entry.reason.contains("syntax error") || entry.reason.contains("end of file");
    let shader = (is_after && is_syntax(&finding.entry)).then(|| analysis.shader.without_epilogue())?;
    let offered = extensions::offered(analysis.language, rules.target);
    let shorter = Analysis::with_extensions(shader, analysis.language, offered).ok()?;
    let (entries, _) = log::parse(&angle::compile(shorter.shader.text(), rules).log);
    entries.iter().any(is_syntax).then(|| explain(&shorter, entries, rules, None))
}

/// If the user's own output has a location, ANGLE blames the prelude's for having none.
fn second_output(analysis: &Analysis, entry: &Entry) -> Option<Diagnostic> {
    let location = analysis.user_tokens().find(|&token| analysis.code.text(token) == "location");
    let location = location.filter(|_| entry.reason.contains("specify all locations"))?;
    let fault = Diagnostic::error(Code::InvalidGlsl, "a kernel cannot declare an output of its own");
    Some(fault.at(analysis.token_span(location)).with_help("write the result with `setOutput`"))
}

fn bug_in_glc(analysis: &Analysis, entry: &Entry, range: Option<std::ops::Range<usize>>) -> Diagnostic {
    let message = format!("code that glc generated does not compile: {} {}", entry.quoted, entry.reason);
    Diagnostic::error(Code::Internal, message)
        .with_related(range.map(|range| analysis.shader.source.span(range)), "generated")
        .with_help(PLEASE_REPORT)
}

fn too_many_uniforms(analysis: &Analysis, rules: &Rules, profile: &Profile) -> Diagnostic {
    // Uniforms share vectors by WebGL's packing rules, so ANGLE is asked what would be enough.
    let fits = |uniform_vectors| {
        let rules = Rules { limits: ShaderLimits { uniform_vectors, ..rules.limits }, ..*rules };
        !angle::compile(analysis.shader.text(), &rules).log.contains("too many uniforms")
    };
    const MOST_TRIED: usize = 1 << 16;
    let limit = rules.limits.uniform_vectors;
    let (mut too_few, mut enough) = (limit, MOST_TRIED + 1);
    while enough > too_few + 1 {
        let middle = too_few.midpoint(enough);
        if fits(middle) { enough = middle } else { too_few = middle }
    }
    let needed = if enough > MOST_TRIED { format!("more than {MOST_TRIED}") } else { enough.to_string() };
    let uniforms = analysis.outline().into_iter().flat_map(|outline| &outline.uniforms);
    let largest = uniforms.filter_map(|&(token, components)| Some((components, analysis.token_span(token)?)));
    let message = format!("the uniforms need {needed} vectors, but the `{}` profile allows {limit}", profile.name);
    Diagnostic::error(Code::DeviceLimit, message)
        .at(largest.max_by_key(|(components, _)| *components).map(|(_, span)| span))
        .with_label("the largest of them")
        .with_help("each element of an array takes a vector's row: use `vec4` elements, or pass the values as an input")
}
