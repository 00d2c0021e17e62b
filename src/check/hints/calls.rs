//! Calls that fit no function: getters, `setOutput`, and the rest.

use super::{Fault, names};
use crate::check::outline::{Guess, Term, TermKind};
use crate::diagnostic::wording::{count, join, quoted_list};
use crate::diagnostic::{Code, Diagnostic};
use crate::glsl::Assembly;
use crate::program::Variable;
use crate::syntax::is_builtin_function;

pub fn advise(fault: &Fault<'_>, mut diagnostic: Diagnostic) -> Diagnostic {
    if diagnostic.code != Code::NoMatchingOverload {
        return diagnostic;
    }
    let analysis = fault.analysis;
    let written = diagnostic.span.as_ref().map(|span| span.text().to_owned()).unwrap_or_default();
    let name = fault.quoted.strip_prefix("glc_").filter(|shim| written.starts_with(shim)).unwrap_or(fault.quoted);
    let call = fault.subject.filter(|call| matches!(&call.kind, TermKind::Call(called, _) if called == fault.quoted));
    let arguments = call.map(|call| call.operands.as_slice());
    let mut signatures = analysis.shader.catalog.signatures(name);
    let own = analysis.user_routines().filter(|function| function.name == name);
    let (earlier, later): (Vec<_>, Vec<_>) = own.partition(|function| Some(function.name_token) < fault.token);
    signatures.extend(earlier.iter().map(|f| format!("{} {name}({})", f.returns, join(&f.parameters, ", "))));
    signatures.dedup();

    if signatures.is_empty() && !is_builtin_function(name, analysis.language) {
        diagnostic.code = Code::UndeclaredName;
        diagnostic.message = format!("there is no function `{name}`");
        if let Some(later) = later.first() {
            let help = "a function must be declared above its first call";
            return diagnostic
                .with_related(analysis.token_span(later.name_token), "it is declared only here")
                .with_help(help);
        }
        let help = fault.assembly.and_then(|assembly| why_absent(assembly, name));
        return diagnostic
            .with_helps(help.or_else(|| names::for_unknown(fault, name)).or_else(|| getters(fault.assembly?, name)));
    }

    diagnostic.message =
        match arguments.filter(|arguments| arguments.iter().all(|argument| argument.ty != Guess::Unknown)) {
            Some(arguments) => {
                format!("no `{name}` takes `({})`", join(arguments.iter().map(|argument| &argument.ty), ", "))
            }
            None => format!("no `{name}` takes these arguments"),
        };
    let variable =
        fault.assembly.and_then(|assembly| assembly.kernel.variables.iter().find(|variable| variable.getter() == name));
    match (variable, fault.assembly, arguments) {
        (Some(variable), ..) => getter(variable, &signatures, arguments, diagnostic),
        (_, Some(assembly), Some([value])) if name == "setOutput" && value.ty.scalar() == Guess::FLOAT.scalar() => {
            diagnostic.with_help(output_packing(assembly, &value.ty))
        }
        _ if signatures.is_empty() => diagnostic,
        _ => diagnostic.with_help(format!("there is {}", quoted_list(signatures, "and"))),
    }
}

fn getter(
    variable: &Variable,
    signatures: &[String],
    arguments: Option<&[Term]>,
    mut diagnostic: Diagnostic,
) -> Diagnostic {
    let (name, getter, rank) = (&*variable.name, variable.getter(), variable.shape.rank());
    if let Some(given) = arguments.map(<[Term]>::len).filter(|&given| given != rank) {
        let verb = if given == 1 { "was" } else { "were" };
        diagnostic.message = format!("`{getter}` takes {}, but {given} {verb} given", count(rank, "coordinate"));
    }
    let diagnostic = diagnostic.with_help(format!(
        "`{name}` has shape {}, so its getter is {}",
        variable.shape,
        quoted_list(signatures, "or")
    ));
    let is_vector = |argument: &Term| matches!(argument.ty, Guess::Vector(_, 2..) | Guess::Named(_));
    let apart = arguments.is_some_and(|arguments| arguments.iter().any(is_vector));
    diagnostic
        .with_helps(apart.then(|| "pass each coordinate on its own, as in `c.x, c.y`".to_owned()))
        .with_helps(assumed(variable))
}

pub fn assumed(variable: &Variable) -> Option<String> {
    let name = &*variable.name;
    variable.is_shape_assumed.then(|| {
        format!(
            "that shape was only assumed from `outputShape`: give the real one as \
                 `\"inputs\": {{\"{name}\": {{\"shape\": [...]}}}}`"
        )
    })
}

fn output_packing(assembly: &Assembly, given: &Guess) -> String {
    match (assembly.kernel.packed_output, assembly.kernel.packed_inputs) {
        (true, _) => "with `packedOutput`, `setOutput` takes a `vec4`: a 2x2 block of elements".to_owned(),
        (false, true) if *given == Guess::VEC4 => {
            "with `packedInputs` the getters give a `vec4`: set `\"packedOutput\": true` too, \
             or pick one value with `getChannel`"
                .to_owned()
        }
        (false, _) => "`setOutput` takes one `float`, or a `vec4` with `\"packedOutput\": true`".to_owned(),
    }
}

/// Why a helper that other programs have is missing from this one.
fn why_absent(assembly: &Assembly, name: &str) -> Option<String> {
    if name == "getChannel" {
        return Some("`getChannel` exists only with `\"packedInputs\": true`".to_owned());
    }
    let variable = assembly
        .kernel
        .variables
        .iter()
        .find(|variable| name.strip_suffix("AtOutCoords") == Some(&variable.getter()))?;
    let (input, shape, output) = (&*variable.name, &variable.shape, &assembly.output.shape);
    Some(format!(
        "`{input}` has shape {shape}, of a higher rank than the output's {output}: read it with `{}(...)`",
        variable.getter()
    ))
}

fn getters(assembly: &Assembly, name: &str) -> Option<String> {
    let variables = &assembly.kernel.variables;
    name.starts_with("get").then(|| match variables.as_slice() {
        [] => "`variableNames` is empty, so there are no getters".to_owned(),
        _ => format!(
            "each of `variableNames` has a getter: {}",
            quoted_list(variables.iter().map(Variable::getter), "and")
        ),
    })
}
