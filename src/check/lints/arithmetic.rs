//! `zero-divisor` and `self-comparison`.

use crate::check::Analysis;
use crate::diagnostic::{Code, Diagnostic};
use crate::tree::{BinaryOp, Builtin, Expr, ExprKind, Module, Operation, Scalar, Type};

pub fn zero_divisor(analysis: &Analysis, module: &Module, expr: &Expr) -> Option<Diagnostic> {
    let divides = match expr.kind {
        ExprKind::Apply(Operation::Binary(op)) | ExprKind::Assign(Some(op)) => {
            matches!(op, BinaryOp::Divide | BinaryOp::Remainder)
        }
        ExprKind::Call(function) => matches!(module[function].name.as_str(), "imod" | "idiv"),
        _ => expr.kind == ExprKind::Apply(Operation::Builtin(Builtin::Mod)),
    };
    let &[dividend, divisor, ..] = expr.operands.as_slice() else { return None };
    let (dividend, divisor) = (&module[dividend], &module[divisor]);
    let is_zero = |bits| if divisor.ty == Type::FLOAT { f32::from_bits(bits) == 0.0 } else { bits == 0 };
    // `1.0 / 0.0` and `0.0 / 0.0` are how many kernels write infinity and NaN.
    let is_idiom = divisor.ty == Type::FLOAT && dividend.value.is_some() && divisor.kind == ExprKind::Literal;
    if !divides || !divisor.bits().is_some_and(is_zero) || is_idiom {
        return None;
    }
    let help = match divisor.ty {
        Type::FLOAT => "the result is an infinity or NaN, and some devices give neither",
        _ => "the result differs between devices; dividing integers rounds down, so `3 / 4` is 0",
    };
    let message = format!("division by `{}`, which is always zero", analysis.quote(divisor.tokens.clone()));
    Some(Diagnostic::warning(Code::ZeroDivisor, message).at(analysis.span(divisor.tokens.clone())).with_help(help))
}

pub fn self_comparison(analysis: &Analysis, module: &Module, expr: &Expr) -> Option<Diagnostic> {
    let compares = match expr.kind {
        ExprKind::Apply(Operation::Binary(op)) => op.is_comparison(),
        _ => matches!(expr.kind, ExprKind::Apply(Operation::Builtin(Builtin::Equal | Builtin::NotEqual))),
    };
    let (true, &[first, second]) = (compares, expr.operands.as_slice()) else { return None };
    let (left, right) = (&module[first], &module[second]);
    if left.value.is_some() || analysis.code.joined(left.tokens.clone()) != analysis.code.joined(right.tokens.clone()) {
        return None;
    }
    let mut may_differ = false;
    module.visit(first, &mut |part| {
        let calls_users =
            matches!(module[part].kind, ExprKind::Call(function) if analysis.wrote(&module[function].tokens));
        may_differ |= calls_users || !module.targets(part).is_empty();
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
