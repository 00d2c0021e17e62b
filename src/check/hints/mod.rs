//! Turns ANGLE's messages into diagnostics that say how to fix the code.

mod calls;
mod javascript;
mod names;
mod syntax;
mod types;
mod webgl1;

use super::analysis::Analysis;
use super::locate::Finding;
use crate::check::outline::{Guess, Term};
use crate::diagnostic::wording::excerpt;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::glsl::Assembly;

/// The start or a part of ANGLE's reason, and the code that it gets. The first match counts.
const CODES: &[(&str, Code)] = &[
    ("undeclared identifier", Code::UndeclaredName),
    ("no matching overloaded function", Code::NoMatchingOverload),
    ("syntax error", Code::SyntaxError),
    ("invalid character", Code::SyntaxError),
    ("unexpected end of file", Code::SyntaxError),
    ("reserved", Code::ReservedWord),
    ("redefin", Code::Redefinition),
    ("already has a body", Code::Redefinition),
    ("redeclared", Code::Redefinition),
    ("in all of its declarations", Code::Redefinition),
    ("Recursive function", Code::Recursion),
    ("Undefined function", Code::UndefinedFunction),
    ("Missing main", Code::UndefinedFunction),
    ("cannot convert", Code::TypeMismatch),
    ("wrong operand type", Code::TypeMismatch),
    ("not matching type", Code::TypeMismatch),
    ("expression expected", Code::TypeMismatch),
    ("integer expression required", Code::TypeMismatch),
    ("is not of type array", Code::TypeMismatch),
    ("field selection", Code::TypeMismatch),
    ("only defined for scalars", Code::TypeMismatch),
    ("no such field", Code::TypeMismatch),
];

/// Help that needs no look at the code.
const REMEDIES: &[(&str, &str)] = &[
    ("can't modify a uniform", "uniforms are read-only: copy it into a variable first"),
    ("assigning non-constant", "a `const` must be known when the shader is compiled: leave `const` out"),
    ("global variable initializers", "declare it here, and assign to it at the start of `main`"),
    ("array size must be a constant", "use a number, a `const int`, or one of `defines`"),
    ("does not return a value", "add a `return`, or make the function `void`"),
    ("main function cannot", "write `void main()`"),
    ("exceeds implementation-defined limit", "keep large tables in an input, which is a texture"),
    (
        "No precision specified",
        "start the shader with `precision highp float;`, or name a `--host` that does, such as `three`",
    ),
    ("Expression too complex", "browsers allow 256 levels: split it into several statements"),
];

/// What a hint may look at.
struct Fault<'a> {
    analysis: &'a Analysis,
    assembly: Option<&'a Assembly>,
    token: Option<usize>,
    subject: Option<&'a Term>,
    quoted: &'a str,
    reason: &'a str,
}

impl Fault<'_> {
    /// The token at `offset` from the faulty one, or "".
    fn near(&self, offset: isize) -> &str {
        self.token.map_or("", |token| self.analysis.code.text(token.wrapping_add_signed(offset)))
    }
}

pub fn diagnose(analysis: &Analysis, assembly: Option<&Assembly>, finding: &Finding<'_>) -> Diagnostic {
    let Finding { entry, token, range, subject } = finding;
    let fault =
        Fault { analysis, assembly, token: *token, subject: *subject, quoted: &entry.quoted, reason: &entry.reason };
    let code = match entry.severity {
        Severity::Warning => Code::CompilerWarning,
        Severity::Error => {
            CODES.iter().find(|(words, _)| entry.reason.contains(words)).map_or(Code::InvalidGlsl, |(_, code)| *code)
        }
    };
    let span = range.clone().and_then(|range| analysis.shader.origin(range));
    let help = REMEDIES.iter().find(|(words, _)| entry.reason.contains(words)).map(|(_, help)| (*help).to_owned());
    let mut diagnostic =
        Diagnostic::new(entry.severity, code, plain_message(fault.quoted, fault.reason)).at(span).with_helps(help);
    if let Some(token) = token.filter(|&token| analysis.code.written(token) != analysis.code.used(token)) {
        diagnostic = diagnostic.with_related(analysis.shader.origin(analysis.code.written(token)), "in this macro");
    }
    // Each sees the work of those before it, so the most particular come last.
    let hints = [syntax::advise, names::advise, calls::advise, types::advise, webgl1::advise, javascript::advise];
    hints.into_iter().fold(diagnostic, |diagnostic, advise| advise(&fault, diagnostic))
}

/// ANGLE's own words, without its qualifiers and with types as GLSL spells them.
pub fn plain_message(quoted: &str, original: &str) -> String {
    let mut reason = String::new();
    for (at, part) in original.split('\'').enumerate() {
        let is_quoted = at % 2 == 1 && original.matches('\'').count().is_multiple_of(2);
        reason += &if is_quoted {
            format!("`{}`", type_name(part))
        } else {
            format!("{}{part}", if at % 2 == 1 { "'" } else { "" })
        };
    }
    let mut reason = reason.trim_end_matches([':', '.', ' ']).to_owned();
    if reason.chars().nth(1).is_some_and(char::is_lowercase) && reason.is_char_boundary(1) {
        reason[..1].make_ascii_lowercase();
    }
    if quoted.is_empty() || quoted == "assign" { reason } else { format!("`{}`: {reason}", excerpt(quoted)) }
}

/// `const highp 4-component vector of float` is `vec4`.
fn type_name(description: &str) -> String {
    let is_qualifier =
        |word: &&str| ["const", "uniform", "in", "out", "inout", "varying", "highp", "mediump", "lowp"].contains(word);
    let words: Vec<_> = description.split(' ').filter(|word| !is_qualifier(word)).collect();
    match words.as_slice() {
        [] => description.to_owned(),
        [size, "vector", "of", scalar] if size.ends_with("-component") => {
            let prefix = if *scalar == "float" { "" } else { scalar.get(..1).unwrap_or_default() };
            format!("{prefix}vec{}", size.trim_end_matches("-component"))
        }
        [size, "matrix", "of", "float"] => Guess::from_name(&format!("mat{}", size.replace('X', "x"))).to_string(),
        _ => words.join(" "),
    }
}
