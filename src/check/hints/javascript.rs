//! JavaScript that leaked into the code through a template string.

use super::Fault;
use crate::diagnostic::{Code, Diagnostic};

pub fn advise(fault: &Fault<'_>, diagnostic: Diagnostic) -> Diagnostic {
    if !matches!(diagnostic.code, Code::UndeclaredName | Code::SyntaxError) {
        return diagnostic;
    }
    let printed =
        |what: &str| format!("this is how JavaScript prints {what}, so a template string probably put it here");
    let has_prelude = fault.assembly.is_some();
    let is_object = (-1..=1).any(|at| fault.near(at) == "object" && fault.near(at - 1) == "[")
        || (fault.near(0), fault.near(1)) == ("[", "object");
    let help = match (fault.near(-1), fault.near(0)) {
        _ if is_object => {
            vec![printed("an object (`[object Object]`)"), "put one of its fields in the template instead".to_owned()]
        }
        (_, "Infinity") => {
            vec![printed("infinity"), if has_prelude { "write `INFINITY`" } else { "pass it as a uniform" }.to_owned()]
        }
        (_, "NaN") => vec![
            printed("NaN"),
            if has_prelude { "write `NAN`, if it is meant" } else { "pass it as a uniform, if it is meant" }.to_owned(),
        ],
        (_, "undefined" | "null") => {
            vec![printed("a missing value"), "check the expression in that `${...}`".to_owned()]
        }
        (_, "$") => vec![
            "`${...}` is filled in only inside a JavaScript template, between backticks; in JSON, use `defines`"
                .to_owned(),
        ],
        (_, "Math") => vec!["`Math` is JavaScript's; GLSL's functions stand alone, as in `sqrt(x)`".to_owned()],
        ("let" | "var" | "function", _) | (_, "let" | "var" | "function") => {
            vec!["that is JavaScript; a GLSL declaration starts with its type, as in `float v = 1.0;`".to_owned()]
        }
        ("==" | "!=", "=") => vec!["that is JavaScript; GLSL has `==` and `!=`".to_owned()],
        _ => return diagnostic,
    };
    Diagnostic { help, ..diagnostic }
}
