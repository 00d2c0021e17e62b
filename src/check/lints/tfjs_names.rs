//! Names that collide with those of TensorFlow.js's own prelude. Each was tried in version 4.22.
//!
//! Those that glc's prelude has too are errors, and are not here.

use super::tfjs::is_passed_as_uniform;
use crate::check::Analysis;
use crate::diagnostic::{Code, Diagnostic};
use crate::glsl::Assembly;
use crate::layout::Layout;
use crate::program::Name;
use crate::source::Span;
use crate::syntax::{Lexer, TokenKind};
use crate::target::Target;

/// The one macro there that takes no arguments, and so replaces its name everywhere.
const MACRO: &str = "HASHSCALE1";

pub fn collisions(analysis: &Analysis, assembly: &Assembly) -> Vec<Diagnostic> {
    let (kernel, target) = (&assembly.kernel, analysis.language);
    let mut globals = vec![if target == Target::Webgl1 { "isnan_custom" } else { "newRound" }.to_owned()];
    let (mut called, mut found) = (Vec::new(), Vec::new());
    let output = &assembly.output;
    called.extend((output.packed && kernel.shape_uniforms && output.shape.rank() > 0).then_some("ceil"));
    for (variable, layout) in kernel.variables.iter().zip(&assembly.inputs) {
        let is_uniform = is_passed_as_uniform(kernel, variable);
        let getter = match layout.packed {
            true => Getter::packed(layout, kernel.shape_uniforms, target),
            false => Getter::unpacked(layout, kernel.shape_uniforms, is_uniform),
        };
        if getter.locals.contains(&variable.name.as_str()) {
            let why = format!("its getter for the shape {} has a local variable of that name", variable.shape);
            found.push(rejected(&variable.name, Some(variable.name.span.clone()), &why));
        }
        called.extend(getter.calls);
        globals.extend((!is_uniform).then(|| format!("offset{}", *variable.name)));
    }

    let is_global = |name: &str| globals.iter().any(|global| global == name);
    let declared = kernel.variables.iter().map(|variable| &variable.name);
    for name in declared.chain(kernel.custom_uniforms.iter().map(|uniform| &uniform.name)) {
        let warn = |name: &Name, why| rejected(name, Some(name.span.clone()), why);
        if is_global(name) || **name == MACRO {
            found.push(warn(name, "its prelude declares that name"));
        } else if called.contains(&name.as_str()) {
            found.push(warn(name, "its helpers call the built-in function of that name"));
        }
    }
    let in_code = global_names(analysis).filter(|&token| is_global(analysis.code.text(token)));
    for token in in_code.filter(|&token| !is_new_overload(analysis, token)) {
        found.push(rejected(analysis.code.text(token), analysis.token_span(token), "its prelude declares that name"));
    }
    found.extend(use_of_macro(analysis, assembly));
    found
}

fn rejected(name: &str, span: Option<Span>, why: &str) -> Diagnostic {
    Diagnostic::warning(Code::TfjsDifference, format!("TensorFlow.js rejects the name `{name}`"))
        .at(span)
        .with_help(format!("{why}; choose another"))
}

/// The user's words outside all brackets, but for those in the initialisers of globals.
fn global_names(analysis: &Analysis) -> impl Iterator<Item = usize> {
    let (mut depth, mut is_initializer) = (0, false);
    analysis.user_tokens().filter(move |&token| {
        match analysis.code.text(token) {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            symbol @ ("=" | "," | ";") if depth == 0 => is_initializer = symbol == "=",
            _ => {}
        }
        depth == 0 && !is_initializer && analysis.code.kind(token) == Some(TokenKind::Word)
    })
}

/// The prelude's functions take one `float` or one `vec4`.
fn is_new_overload(analysis: &Analysis, token: usize) -> bool {
    let code = &analysis.code;
    let mut parameter = (token..code.len()).map(|at| code.text(at)).take_while(|&text| text != ")");
    let is_same = |arity| arity == 1 && parameter.any(|word| matches!(word, "float" | "vec4"));
    !code.text(token).starts_with("offset") && code.arity(token).map(is_same) == Some(false)
}

/// A variable of the macro's name, or another value for it.
fn use_of_macro(analysis: &Analysis, assembly: &Assembly) -> Option<Diagnostic> {
    const VALUE: &str = "443.8975";
    let why = format!("its prelude defines that name as {VALUE}");
    if let Some(define) = assembly.kernel.defines.iter().find(|define| *define.name == MACRO && *define.value != VALUE)
    {
        return Some(rejected(MACRO, Some(define.name.span.clone()), &why));
    }
    let source = &analysis.shader.code;
    if !source.text().contains(MACRO) {
        return None;
    }
    let tokens: Vec<_> = Lexer::without_comments(source.text()).collect();
    let first = tokens.windows(3).find(|near| near[1].text == MACRO)?;
    let is_harmless = match first[0].text {
        "define" => first[2].text == VALUE,
        word => {
            matches!(word, "undef" | "ifdef" | "ifndef") || assembly.kernel.defines.iter().any(|d| *d.name == MACRO)
        }
    };
    (!is_harmless).then(|| rejected(MACRO, Some(source.span(first[1].range())), &why))
}

/// What matters of the getter that TensorFlow.js writes for an input.
struct Getter {
    /// The variables that are in scope where it names the input.
    locals: Vec<&'static str>,
    /// The built-in functions that it calls.
    calls: Vec<&'static str>,
}

impl Getter {
    fn unpacked(layout: &Layout, shape_uniforms: bool, is_uniform: bool) -> Self {
        let is_row = matches!(layout.shape[..], [1, _]) && *layout.shape == layout.tex_shape && !is_uniform;
        let sizes = if is_row || layout.shape.rank() == 1 { layout.shape.clone() } else { layout.shape.squeezed() };
        let (rank, columns) = (sizes.rank(), layout.tex_shape[1]);
        let mut locals = match rank {
            1 => vec!["index"],
            _ => ["row", "col", "depth", "depth2", "depth3", "depth4"][..rank].to_vec(),
        };
        let mut calls = Vec::new();
        match rank {
            _ if sizes.elements() == 1 => {}
            1 if is_uniform => locals.push("i"),
            _ if is_uniform => (locals, calls) = ([locals, vec!["index", "i"]].concat(), vec!["dot"]),
            1 => locals.push("uv"),
            2 if *sizes == layout.tex_shape => locals.push("uv"),
            2 => locals.extend(["index", "uv"]),
            _ => {
                // An upload folds the leading axes into rows, whatever the rank.
                let by_last = columns == sizes[rank - 1] || rank > 4;
                let by_first = columns == sizes.elements() / sizes[0].max(1);
                if by_last || by_first {
                    locals.extend(["texR", "texC", "uv"]);
                    calls.push("dot");
                } else {
                    locals.extend(["index", "uv"]);
                }
                let strides: &[_] = match (rank, by_first) {
                    _ if by_last || !shape_uniforms || layout.shape.rank() > 4 => &[],
                    (3, true) => &["stride1"],
                    (3, false) => &["stride0", "stride1"],
                    (_, true) => &["stride1", "stride2"],
                    (_, false) => &["stride0", "stride1", "stride2"],
                };
                locals.extend(strides);
            }
        }
        Self { locals, calls }
    }

    fn packed(layout: &Layout, shape_uniforms: bool, target: Target) -> Self {
        let sizes = match &layout.shape[..] {
            [1, rest @ ..] if rest.len() == 2 => rest,
            all => all,
        };
        let mut locals = match sizes.len() {
            0 => vec![],
            1 => vec!["index", "uv"],
            2 => vec!["row", "col", "uv"],
            3 => vec!["b", "row", "col", "uv"],
            rank => [&["b", "row", "col", "index", "texR", "texC", "uv"], &["b2", "b3", "b4"][..rank - 3]].concat(),
        };
        let mut calls = vec![if target == Target::Webgl1 { "texture2D" } else { "texture" }];
        if shape_uniforms && !sizes.is_empty() && *sizes != layout.tex_shape {
            locals.extend(["packedTexShape", "valuesPerRow", "texelsInBatch"].into_iter().take(sizes.len()));
            calls.push("ceil");
        }
        Self { locals, calls }
    }
}
