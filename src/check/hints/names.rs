//! Names that are unknown, reserved, taken, or declared but never defined.

use super::Fault;
use crate::diagnostic::wording::{near_miss, quoted_list};
use crate::diagnostic::{Code, Diagnostic};
use crate::glsl::{Assembly, Helper};
use crate::syntax::{TokenKind, builtin_functions};
use crate::target::Target;

pub fn advise(fault: &Fault<'_>, mut diagnostic: Diagnostic) -> Diagnostic {
    let name = fault.quoted;
    match diagnostic.code {
        Code::UndeclaredName => {
            diagnostic.message = format!("`{name}` is not declared");
            diagnostic.with_helps(for_unknown(fault, name))
        }
        Code::ReservedWord if !fault.reason.contains("macro") => {
            diagnostic.message = format!("`{name}` is reserved in GLSL");
            let why = if name.contains("__") { "names with `__` in them are reserved; " } else { "" };
            diagnostic.with_help(format!("{why}choose another name"))
        }
        Code::SyntaxError
            if diagnostic.span.as_ref().is_some_and(|span| !span.is_in_code()) && fault.assembly.is_some() =>
        {
            diagnostic.message = format!("`{name}` is a keyword of GLSL, so it is not a usable identifier");
            Diagnostic {
                code: Code::ReservedWord,
                related: Vec::new(),
                help: vec!["choose another name".to_owned()],
                ..diagnostic
            }
        }
        Code::Redefinition => redefinition(fault, diagnostic),
        Code::Recursion => {
            diagnostic.message = format!("this call of `{}` is recursive, and GLSL has no recursion", fault.near(0));
            let chain = fault
                .reason
                .split_once("chain:")
                .map(|(_, chain)| format!("the calls are {}", chain.replace(')', "").trim()));
            diagnostic.with_helps(chain).with_help("write it as a loop")
        }
        Code::UndefinedFunction if fault.reason.starts_with("Missing main") => {
            let functions: Vec<_> = fault.analysis.user_routines().collect();
            let meant =
                functions.iter().find(|function| near_miss(&function.name, ["main"]).is_some()).or(functions.last());
            let token = meant.map(|function| function.name_token).or(fault.analysis.user_tokens().next());
            let span = token
                .and_then(|token| fault.analysis.token_span(token))
                .unwrap_or(fault.analysis.shader.code.span(0..0));
            diagnostic.message = "there is no `main` function".to_owned();
            diagnostic.at(span).with_help("the code starts at `void main() { ... }`")
        }
        Code::UndefinedFunction => {
            let name = fault.near(0);
            diagnostic.message = format!("`{name}` is declared but never defined");
            let prototype =
                fault.analysis.user_routines().find(|function| function.name == name && function.body.is_none());
            let span = prototype.and_then(|prototype| fault.analysis.token_span(prototype.name_token));
            diagnostic.with_related(span, "declared here").with_help("give it a body, with the same parameter types")
        }
        _ => diagnostic,
    }
}

/// Help for a variable or function that nothing declares.
pub fn for_unknown(fault: &Fault<'_>, name: &str) -> Option<String> {
    let analysis = fault.analysis;
    let is_webgl2 = analysis.language == Target::Webgl2;
    let is_shape_uniform = |assembly: &Assembly| {
        let stem = ["TexShape", "ShapeStrides", "Shape"].iter().find_map(|suffix| name.strip_suffix(suffix));
        stem.is_some_and(|stem| {
            stem == "out" || assembly.kernel.variables.iter().any(|variable| *variable.name == stem)
        })
    };
    match (name, fault.assembly) {
        ("gl_FragColor" | "gl_FragData", Some(_)) | ("outputColor", Some(_)) => {
            let (here, there) = if is_webgl2 { ("outputColor", "1") } else { ("gl_FragColor", "2") };
            return Some(format!("that is WebGL {there}'s name for `{here}`; `setOutput(...)` works on both targets"));
        }
        ("gl_FragColor" | "gl_FragData", None) if is_webgl2 => {
            return Some("in GLSL ES 3.00, declare `out vec4 color;` and assign to that".to_owned());
        }
        ("texture2D" | "textureCube", _) if is_webgl2 => {
            let portable = if fault.assembly.is_some() { "; `sampleTexture(x, uv)` works on both targets" } else { "" };
            return Some(format!("WebGL 2 calls it `texture`{portable}"));
        }
        (_, Some(assembly)) if is_shape_uniform(assembly) => {
            return Some(match assembly.kernel.shape_uniforms {
                true => "shape uniforms exist for ranks 1 to 4, and `outShapeStrides` for ranks 2 to 4".to_owned(),
                false => "shape uniforms need `\"enableShapeUniforms\": true`".to_owned(),
            });
        }
        _ => {}
    }
    let code = &analysis.code;
    let earlier = (0..fault.token.unwrap_or(0)).rev().filter(|&token| {
        analysis.token_span(token).is_some()
            || (analysis.shader.host.is_some() && !code.text(token).starts_with("glc_"))
    });
    let own =
        earlier.filter(|&token| code.kind(token) == Some(TokenKind::Word) && code.declares(token, analysis.language));
    let helpers = analysis.shader.catalog.iter().filter_map(Helper::public_name);
    let builtins = builtin_functions(analysis.language).filter(|_| fault.near(1) == "(");
    let own: Vec<_> = own.take(1000).map(|token| code.text(token)).collect();
    if own.contains(&name) {
        return Some(format!("the `{name}` declared earlier is out of scope here"));
    }
    near_miss(name, own.into_iter().chain(helpers).chain(builtins)).map(|meant| format!("did you mean `{meant}`?"))
}

fn redefinition(fault: &Fault<'_>, mut diagnostic: Diagnostic) -> Diagnostic {
    let analysis = fault.analysis;
    let code = &analysis.code;
    if fault.reason.contains("predefined macro") {
        diagnostic.message = format!("`{}` is a predefined macro, and cannot be changed or removed", fault.quoted);
        return diagnostic;
    }
    // A function's message is placed at its closing bracket, and may quote a type.
    let function = analysis.user_routines().find(|function| {
        fault.token.is_some_and(|token| {
            function.tokens.contains(&token) && function.body.as_ref().is_none_or(|body| token <= body.tokens.start)
        }) && fault.reason.contains("function")
    });
    let name = function.map_or(fault.quoted, |function| &function.name);
    let name = name
        .strip_prefix("glc_")
        .filter(|shim| !analysis.shader.code.text().contains(name) && !shim.is_empty())
        .unwrap_or(name);
    let is_global = function.is_some()
        || fault.reason.contains("struct")
        || fault.reason.contains("macro")
        || !analysis.user_routines().any(|function| fault.token.is_some_and(|token| function.tokens.contains(&token)));
    let signatures = analysis.shader.catalog.signatures(name);
    let is_in_prelude = !signatures.is_empty() || analysis.shader.catalog.iter().any(|helper| helper.name == name);
    if is_global && is_in_prelude {
        diagnostic.message = format!("`{name}` is already defined by the prelude");
        let has = (!signatures.is_empty()).then(|| format!("the prelude has {}", quoted_list(&signatures, "and")));
        return diagnostic
            .with_helps(has)
            .with_help("rename yours, or remove it and use the prelude's, as in TensorFlow.js");
    }
    if fault.reason.contains("built-in") {
        diagnostic.message = format!("`{name}` is a built-in function, and cannot be defined again");
        return diagnostic.with_help("choose another name");
    }
    let own_token = function.map(|function| function.name_token).or(fault.token);
    let first = (0..own_token.unwrap_or(0)).rfind(|&token| {
        code.text(token) == name
            && (code.declares(token, analysis.language) || code.text(token.wrapping_sub(1)) == "void")
    });
    if let Some(host) =
        analysis.shader.host.as_ref().filter(|_| first.is_some_and(|first| analysis.token_span(first).is_none()))
    {
        diagnostic.message = format!("`{name}` is already declared by the host `{}`", host.name);
        return diagnostic.with_help("remove yours, or rename it");
    }
    if !fault.reason.contains("in all of its declarations") {
        diagnostic.message = format!("`{name}` is defined twice");
    }
    diagnostic.with_related(first.and_then(|first| analysis.token_span(first)), "first declared here")
}
