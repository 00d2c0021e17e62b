//! Rewrites the GLSL that `naga` cannot read, or refuses it on its line.

use crate::diagnostic::wording::join;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::syntax::{Callee, Edits, Expr, ExprKind, Stmt, StmtKind, Tree, Type};
use crate::validate::Analysis;

/// Comparisons of more values than this are refused rather than written out.
const MOST_COMPARED: usize = 1024;

pub fn close(analysis: &Analysis) -> Result<Edits> {
    let refuse = |tokens, what: &str, help: &str| {
        Diagnostic::error(Code::UnsupportedConstruct, format!("{what} cannot be exported to WGSL or SPIR-V"))
            .at(analysis.span(tokens))
            .with_help(help)
    };
    let Some(tree) = &analysis.tree else {
        return Err(refuse(0..0, "code that glc cannot parse", "shorten its longest statement").into());
    };
    let (mut edits, mut faults) = (Edits::default(), Vec::new());
    for function in analysis.user_functions() {
        let Some(body) = &function.body else { continue };
        for expr in body.all_expressions().into_iter().filter(|expr| !expr.is_constant) {
            let name = format!("glc_rewritten{}to{}", expr.tokens.start, expr.tokens.end);
            match replacement(expr, tree, analysis.declares_struct(function)) {
                Ok(Some(statements)) => {
                    let second =
                        if matches!(&expr.kind, ExprKind::Call(name, _) if name == "modf") { "out " } else { "" };
                    let (a, b) = (expr.operands[0].ty.declare("glc_a"), expr.operands[1].ty.declare("glc_b"));
                    edits.insert_before(
                        function.tokens.start,
                        &format!("{} {name}({a}, {second}{b}) {{ {statements} }}\n", expr.ty),
                    );
                    call_instead(expr, &name, analysis, &mut edits);
                }
                Ok(None) => {}
                Err(what) => faults.push(refuse(expr.tokens.clone(), what, "write it out, one part at a time")),
            }
        }
        body.walk(&mut |statement| {
            let falls = close_cases(statement, &mut edits).into_iter();
            faults.extend(falls.map(|case| {
                refuse(case.tokens.clone(), "falling through into this `case`", "end the case before it with `break`")
            }));
        });
    }
    Error::unless_only_warnings(faults).map(|_| edits)
}

/// The body of a function of `glc_a` and `glc_b` that computes `expr`, if `naga` cannot.
fn replacement(expr: &Expr, tree: &Tree, has_local_struct: bool) -> Result<Option<String>, &'static str> {
    let columns = |column: &dyn Fn(usize) -> String| {
        let length = expr.ty.length().ok_or("this call")?;
        Ok(Some(format!("return {}({});", expr.ty, join((0..length).map(column), ", "))))
    };
    match &expr.kind {
        ExprKind::Call(name, Callee::Other) => match name.as_str() {
            "modf" => Ok(Some("glc_b = trunc(glc_a); return glc_a - glc_b;".to_owned())),
            "matrixCompMult" => columns(&|column| format!("glc_a[{column}] * glc_b[{column}]")),
            "outerProduct" => columns(&|column| format!("glc_a * glc_b[{column}]")),
            _ => Ok(None),
        },
        ExprKind::Binary(operator)
            if matches!(operator.as_str(), "==" | "!=") && !matches!(expr.operands[0].ty, Type::Vector(..)) =>
        {
            let parts = tree
                .scalars_of(&expr.operands[0].ty, MOST_COMPARED)
                .filter(|_| !has_local_struct)
                .ok_or("this comparison")?;
            // `&` cannot join booleans, and `&&` would nest one conditional in another for each part.
            let tests =
                parts.iter().map(|(path, _)| format!("if (glc_a{path} != glc_b{path}) return {};", operator == "!="));
            Ok(Some(format!("{} return {};", join(tests, " "), operator == "==")))
        }
        _ => Ok(None),
    }
}

fn call_instead(expr: &Expr, function: &str, analysis: &Analysis, edits: &mut Edits) {
    if matches!(expr.kind, ExprKind::Call(..)) {
        return edits.replace(expr.tokens.start, function);
    }
    edits.wrap(expr.tokens.clone(), &format!("{function}("), ")");
    let between = expr.operands[0].tokens.end..expr.operands[1].tokens.start;
    between
        .filter(|&token| matches!(analysis.code.text(token), "==" | "!="))
        .for_each(|operator| edits.replace(operator, ","));
}

/// `naga` takes a case to fall through unless its last statement is a jump. Gives the labels that are really fallen into.
fn close_cases<'s>(statement: &'s Stmt, edits: &mut Edits) -> Vec<&'s Stmt> {
    let mut fallen_into = Vec::new();
    let cases = statement.children.split_inclusive(Stmt::is_case).filter(|_| statement.kind == StmtKind::Switch);
    for (next, body) in cases.filter_map(<[Stmt]>::split_last).filter(|(next, body)| next.is_case() && !body.is_empty())
    {
        if body.iter().all(Stmt::may_complete) {
            fallen_into.push(next);
        } else {
            edits.insert_before(next.tokens.start, "break; ");
        }
    }
    fallen_into
}
