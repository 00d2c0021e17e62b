//! `zero-divisor` and `self-comparison`.

use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::{Callee, Expr, ExprKind, Scalar, Type};
use crate::validate::Analysis;

pub fn zero_divisor(analysis: &Analysis, expr: &Expr) -> Option<Diagnostic> {
    let (ExprKind::Binary(name) | ExprKind::Assign(name) | ExprKind::Call(name, _)) = &expr.kind else { return None };
    let [dividend, divisor, ..] = expr.operands.as_slice() else { return None };
    let divides = matches!(name.as_str(), "/" | "%" | "/=" | "%=" | "mod" | "imod" | "idiv");
    // `1.0 / 0.0` and `0.0 / 0.0` are how many kernels write infinity and NaN.
    let is_idiom = divisor.ty == Type::FLOAT && dividend.is_constant && divisor.kind == ExprKind::Literal;
    if !divides || divisor.value != Some(0.0) || is_idiom {
        return None;
    }
    let help = match divisor.ty {
        Type::FLOAT => "the result is an infinity or NaN, and some devices give neither",
        _ => "the result differs between devices; dividing integers rounds down, so `3 / 4` is 0",
    };
    let message = format!("division by `{}`, which is always zero", analysis.quote(divisor.tokens.clone()));
    Some(Diagnostic::warning(Code::ZeroDivisor, message).at(analysis.span(divisor.tokens.clone())).with_help(help))
}

pub fn self_comparison(analysis: &Analysis, expr: &Expr) -> Option<Diagnostic> {
    let (ExprKind::Binary(name) | ExprKind::Call(name, Callee::Other)) = &expr.kind else { return None };
    let [left, right] = expr.operands.as_slice() else { return None };
    let compares = matches!(name.as_str(), "==" | "!=" | "<" | ">" | "<=" | ">=" | "equal" | "notEqual");
    if !compares
        || left.is_constant
        || analysis.code.joined(left.tokens.clone()) != analysis.code.joined(right.tokens.clone())
    {
        return None;
    }
    let may_differ = left.any(&|part| match part.kind {
        ExprKind::Call(_, Callee::Declared(function)) => {
            analysis.tree.as_ref().is_some_and(|tree| analysis.is_users(tree.functions[function].name_token))
        }
        _ => matches!(part.kind, ExprKind::Assign(_)),
    });
    let text = analysis.quote(left.tokens.clone());
    let help = match left.ty.scalar() {
        Some(Scalar::Float) => {
            format!("compilers assume that there is no NaN and fold this away: test with `isnan({text})`")
        }
        _ => "its result never changes; was another operand meant?".to_owned(),
    };
    let warning = Diagnostic::warning(Code::SelfComparison, format!("`{text}` is compared with itself"));
    (!may_differ).then(|| warning.at(analysis.span(expr.tokens.clone())).with_help(help))
}
