//! Rewrites the GLSL that `naga` cannot read, or refuses it on its line.

use super::hazards::Hazards;
use crate::diagnostic::wording::join;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::syntax::{Callee, Edits, Expr, ExprKind, Scalar, Stmt, StmtKind, Tree, Type};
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
    let hazards = Hazards::new(tree);
    for function in analysis.user_functions() {
        let Some(body) = &function.body else { continue };
        for expr in body.all_expressions().into_iter().filter(|expr| !expr.is_constant) {
            faults.extend(hazards.of(expr).map(|(what, help)| refuse(expr.tokens.clone(), &what, help)));
            let name = format!("glc_rewritten{}to{}", expr.tokens.start, expr.tokens.end);
            match replacement(expr, tree, analysis.declares_struct(function)) {
                Ok(Some(statements)) => {
                    let is_modf = matches!(&expr.kind, ExprKind::Call(name, _) if name == "modf");
                    let parameter = |(at, operand): (usize, &Expr)| {
                        format!(
                            "{}{}",
                            if is_modf && at == 1 { "out " } else { "" },
                            operand.ty.declare(&format!("glc_{at}"))
                        )
                    };
                    let parameters = join(expr.operands.iter().enumerate().map(parameter), ", ");
                    edits.insert_before(
                        function.tokens.start,
                        &format!("{} {name}({parameters}) {{ {statements} }}\n", expr.ty),
                    );
                    edits.call_instead(&analysis.code, expr, &name);
                }
                Ok(None) => {}
                Err(what) => faults.push(refuse(expr.tokens.clone(), what, "write it out, one part at a time")),
            }
        }
        body.walk(&mut |statement| {
            test_after_continue(statement, analysis, &mut edits);
            let falls = fallen_into(statement);
            faults.extend(falls.map(|case| {
                refuse(case.tokens.clone(), "falling through into this `case`", "end the case before it with `break`")
            }));
        });
    }
    let nameless = analysis
        .user_tokens()
        .filter(|&token| (analysis.code.text(token), analysis.code.text(token + 1)) == ("struct", "{"));
    faults.extend(nameless.map(|token| refuse(token..token + 1, "a struct with no name", "give it one")));
    Error::unless_only_warnings(faults).map(|_| edits)
}

/// The body of a function of `glc_0`, `glc_1` and so on that computes `expr`, if `naga` cannot.
fn replacement(expr: &Expr, tree: &Tree, has_local_struct: bool) -> Result<Option<String>, &'static str> {
    let columns = |column: &dyn Fn(usize) -> String| {
        let length = expr.ty.length().ok_or("this call")?;
        Ok(Some(format!("return {}({});", expr.ty, join((0..length).map(column), ", "))))
    };
    match &expr.kind {
        ExprKind::Call(_, Callee::Constructor) if mixes_matrix_and_vector(expr) => {
            let parts = expr.operands.iter().enumerate().flat_map(|(at, operand)| {
                let scalars = tree.scalars_of(&operand.ty, MOST_COMPARED).unwrap_or_default();
                scalars.into_iter().map(move |(path, _)| {
                    format!("{}(glc_{at}{path})", Type::Vector(expr.ty.scalar().unwrap_or(Scalar::Float), 1))
                })
            });
            Ok(Some(format!("return {}({});", expr.ty, join(parts.take(expr.ty.components().unwrap_or(0)), ", "))))
        }
        ExprKind::Call(name, Callee::Other) => match name.as_str() {
            "modf" => Ok(Some("glc_1 = trunc(glc_0); return glc_0 - glc_1;".to_owned())),
            "matrixCompMult" => columns(&|column| format!("glc_0[{column}] * glc_1[{column}]")),
            "outerProduct" => columns(&|column| format!("glc_0 * glc_1[{column}]")),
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
                parts.iter().map(|(path, _)| format!("if (glc_0{path} != glc_1{path}) return {};", operator == "!="));
            Ok(Some(format!("{} return {};", join(tests, " "), operator == "==")))
        }
        _ => Ok(None),
    }
}

/// `mat2(v)` of a `vec4`, `vec4(m)`, and their like.
fn mixes_matrix_and_vector(constructor: &Expr) -> bool {
    let mut operands = constructor.operands.iter().map(|operand| &operand.ty);
    match constructor.ty {
        Type::Matrix { .. } => operands.any(|ty| matches!(ty, Type::Vector(_, 2..))),
        Type::Vector(..) => operands.any(|ty| matches!(ty, Type::Matrix { .. })),
        _ => false,
    }
}

/// In `naga`, `continue` skips the test of a `do` loop. A `for` loop makes the test its step.
fn test_after_continue(statement: &Stmt, analysis: &Analysis, edits: &mut Edits) {
    let (StmtKind::Loop { runs_at_least_once: true, .. }, [body]) = (statement.kind, statement.children.as_slice())
    else {
        return;
    };
    if body.jumps(StmtKind::Continue) {
        let (keyword, semicolon) = (body.tokens.end, statement.tokens.end - 1);
        let test = edits.cut(&analysis.code, keyword + 1..semicolon);
        [keyword, semicolon].into_iter().for_each(|token| edits.replace(token, ""));
        edits.replace(statement.tokens.start, format!("for (bool glc_again = true; glc_again; glc_again = {test})"));
    }
}

/// The labels of a `switch` that the statements before them can run into.
fn fallen_into(statement: &Stmt) -> impl Iterator<Item = &Stmt> {
    let cases = statement.children.split_inclusive(Stmt::is_case).filter(|_| statement.kind == StmtKind::Switch);
    let falls =
        |(next, body): &(&Stmt, &[Stmt])| next.is_case() && !body.is_empty() && body.iter().all(Stmt::may_complete);
    cases.filter_map(<[Stmt]>::split_last).filter(falls).map(|(next, _)| next)
}

/// `naga` takes a case to fall through unless it ends in a plain `break`. [`close`] has refused all that really do.
pub fn end_cases(block: &mut naga::Block) {
    use naga::Statement;
    for statement in block.iter_mut() {
        match statement {
            Statement::Block(inner) | Statement::Loop { body: inner, .. } => end_cases(inner),
            Statement::If { accept, reject, .. } => [accept, reject].into_iter().for_each(end_cases),
            Statement::Switch { cases, .. } => cases.iter_mut().for_each(|case| {
                case.fall_through &= case.body.is_empty();
                end_cases(&mut case.body);
            }),
            _ => {}
        }
    }
}
