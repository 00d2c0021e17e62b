//! Operands of the wrong type. GLSL ES converts nothing by itself.

use super::Fault;
use crate::check::outline::{Callee, Guess, Term, TermKind};
use crate::diagnostic::{Code, Diagnostic};
use crate::glsl::coords_type;
use crate::syntax::Scalar;

pub fn advise(fault: &Fault<'_>, mut diagnostic: Diagnostic) -> Diagnostic {
    let is_about_constructor = fault.quoted == "constructor";
    if !matches!(diagnostic.code, Code::TypeMismatch | Code::NoMatchingOverload) && !is_about_constructor {
        return diagnostic;
    }
    let quoted: Vec<_> = diagnostic.message.split('`').skip(1).step_by(2).map(str::to_owned).collect();
    match quoted.as_slice() {
        [.., operator, left, right] if fault.reason.starts_with("wrong operand types") => {
            diagnostic.message = format!("`{operator}` cannot combine `{left}` with `{right}`");
        }
        [.., from, to] if fault.reason.starts_with("cannot convert from") => {
            diagnostic.message = format!("`{from}` cannot be assigned to `{to}`");
        }
        _ => {}
    }
    let Some(subject) = fault.subject else { return diagnostic };
    // In `return x` and `if (x)`, the subject itself has the wrong type.
    let is_whole = fault.token.is_some_and(|token| !subject.tokens.contains(&token)) || subject.operands.is_empty();
    let operands = if is_whole { std::slice::from_ref(subject) } else { &subject.operands };
    let hints = [coordinate_struct, output_coords, packed_getter, vector_comparison, condition, number_kind];
    let help = hints.into_iter().find_map(|hint| hint(fault, subject, operands));
    diagnostic.with_helps(help)
}

fn callee(expr: &Term) -> &str {
    if let TermKind::Call(name, _) = &expr.kind { name } else { "" }
}

fn coordinate_struct(fault: &Fault<'_>, subject: &Term, operands: &[Term]) -> Option<String> {
    let is_struct = |ty: &&Guess| matches!(ty, Guess::Named(name) if name == "ivec5" || name == "ivec6");
    let constructed = Some(&subject.ty).filter(|_| matches!(subject.kind, TermKind::Call(_, Callee::Constructor)));
    let ty = operands.iter().map(|operand| &operand.ty).chain(constructed).find(is_struct)?;
    let fields = if ty.to_string() == "ivec5" { "x y z w u" } else { "x y z w u v" };
    let is_operation = matches!(
        subject.kind,
        TermKind::Binary(_) | TermKind::Index | TermKind::Call(..) | TermKind::Field(_) | TermKind::Assign
    );
    // ANGLE puts that error on the variable, and not on its brackets.
    (is_operation || fault.reason.contains("is not of type array"))
        .then(|| format!("`{ty}` is a struct with the fields `{fields}`, not a vector: work on one field at a time"))
}

fn output_coords(fault: &Fault<'_>, subject: &Term, operands: &[Term]) -> Option<String> {
    let shape = &fault.assembly?.output.shape;
    let is_misread =
        matches!(subject.kind, TermKind::Declare(_) | TermKind::Assign | TermKind::Field(_) | TermKind::Index);
    (is_misread && operands.iter().any(|operand| callee(operand) == "getOutputCoords"))
        .then(|| format!("the output has shape {shape}, so `getOutputCoords()` is `{}`", coords_type(shape.rank())))
}

fn packed_getter(fault: &Fault<'_>, subject: &Term, operands: &[Term]) -> Option<String> {
    let kernel = &fault.assembly?.kernel;
    let is_getter =
        |name: &str| kernel.variables.iter().any(|variable| name.trim_end_matches("AtOutCoords") == variable.getter());
    let getter = operands.iter().map(callee).find(|name| is_getter(name))?;
    let is_misread = matches!(subject.kind, TermKind::Declare(_) | TermKind::Assign | TermKind::Field(_));
    (is_misread && subject.ty.scalar() != Some(Scalar::Int)).then(|| match kernel.packed_inputs {
        true => format!(
            "with `packedInputs`, `{getter}` gives a `vec4`: a 2x2 block, from which `getChannel` picks one value"
        ),
        false => format!("`{getter}` gives one `float`, or a `vec4` with `\"packedInputs\": true`"),
    })
}

fn vector_comparison(_: &Fault<'_>, subject: &Term, operands: &[Term]) -> Option<String> {
    let TermKind::Binary(operator) = &subject.kind else { return None };
    let function = match operator.as_str() {
        "<" => "lessThan",
        "<=" => "lessThanEqual",
        ">" => "greaterThan",
        ">=" => "greaterThanEqual",
        "%" if operands[0].ty.scalar() == Some(Scalar::Float) => return Some("for floats, use `mod(a, b)`".to_owned()),
        _ => return None,
    };
    matches!(operands[0].ty, Guess::Vector(_, 2..)).then(|| format!("vectors are compared with `{function}(a, b)`"))
}

fn condition(fault: &Fault<'_>, _: &Term, operands: &[Term]) -> Option<String> {
    let test = operands.first().filter(|_| fault.reason.contains("boolean expression"))?;
    Some(match test.ty {
        Guess::Vector(Scalar::Bool, 2..) => "reduce the vector with `any(...)` or `all(...)`".to_owned(),
        _ => "a number is no condition: compare it with zero".to_owned(),
    })
}

/// An `int` where a `float` is needed, or the other way round.
fn number_kind(fault: &Fault<'_>, subject: &Term, operands: &[Term]) -> Option<String> {
    let analysis = fault.analysis;
    let (wrong, wanted) = misfit(fault, subject, operands)?;
    let text = analysis.quote(wrong.tokens.clone());
    let converted = Guess::Vector(wanted, wrong.ty.length()?);
    let expanded = analysis.code.joined(wrong.tokens.clone()).replace(' ', "");
    Some(if wanted == Scalar::Float && expanded.parse::<i32>().is_ok() {
        let in_template = if fault.assembly.is_some() { ", or in a template `float(${value})`" } else { "" };
        format!("`{expanded}` is an `int`: write `{expanded}.0`{in_template}")
    } else if matches!(callee(wrong), "round" | "glc_round") && fault.assembly.is_some() {
        format!("here, as in TensorFlow.js, `round` returns `{}`: write `{converted}({text})`", wrong.ty)
    } else {
        format!("`{text}` is `{}`, and GLSL never converts by itself: write `{converted}({text})`", wrong.ty)
    })
}

/// The operand that is of the wrong kind of number, and the kind that it should be.
fn misfit<'a>(fault: &Fault<'_>, subject: &Term, operands: &'a [Term]) -> Option<(&'a Term, Scalar)> {
    let of_kind = |scalar| operands.iter().find(|operand| operand.ty.scalar() == Some(scalar));
    let against = |operand: &'a Term, wanted: Option<Scalar>| match (operand.ty.scalar()?, wanted?) {
        (Scalar::Bool, _) | (_, Scalar::Bool) => None,
        (given, wanted) => (given != wanted).then_some((operand, wanted)),
    };
    let tree = fault.analysis.outline()?;
    if fault.quoted == "return" {
        let function = tree.functions.iter().find(|function| function.tokens.contains(&subject.tokens.start))?;
        return against(operands.first()?, function.returns.scalar());
    }
    match &subject.kind {
        TermKind::Declare(_) | TermKind::Assign => against(operands.last()?, subject.ty.scalar()),
        TermKind::Index => against(operands.last()?, Some(Scalar::Int)),
        TermKind::Call(name, _) => {
            let declared = tree
                .functions
                .iter()
                .find(|function| function.name == *name && function.parameters.len() == operands.len());
            match declared {
                Some(declared) => operands
                    .iter()
                    .zip(&declared.parameters)
                    .find_map(|(given, wanted)| against(given, wanted.scalar())),
                None if tree.functions.iter().any(|function| function.name == *name) => None,
                None => Some((of_kind(Scalar::Int)?, Scalar::Float)),
            }
        }
        _ => of_kind(Scalar::Float).and(of_kind(Scalar::Int)).map(|int| (int, Scalar::Float)),
    }
}
