//! Rewrites of loops, for what drivers do to them.

use super::analysis::Analysis;
use super::angle::Stage;
use crate::syntax::{Callee, Edits, Expr, ExprKind, Stmt, StmtKind, Storage, Trips, Type};

const MOST_COPIES: usize = 64;
const LEAST_TRIPS: usize = 256;
const MOST_BODY_TOKENS: usize = 64;

/// A driver drops a loop whose work is never used, even an endless one, and would then give a result
/// where there is none. So a loop that may not end gets an effect that it can never reach.
pub fn keep_endless(analysis: &Analysis, stage: Stage, edits: &mut Edits) {
    let effect = if stage == Stage::Compute { "glc_outData[0] *= 2.0;" } else { "discard;" };
    for function in analysis.user_functions() {
        function.body.iter().for_each(|body| {
            body.walk(&mut |statement| {
                let StmtKind::Loop { trips, .. } = statement.kind else { return };
                if trips == Trips::Endless || analysis.code.text(statement.tokens.start) != "for" {
                    let turns = format!("glc_turns{}", statement.tokens.start);
                    edits.insert_before(analysis.start_of(function), &format!("highp float {turns};\n"));
                    edits.enclose(
                        statement.children[0].tokens.clone(),
                        &format!("{{ if (++{turns} < 0.0) {effect} {{"),
                        "} }",
                    );
                }
            })
        });
    }
}

/// Writes out the bodies of long, counted loops. A driver waits for each load in a loop's body before it
/// starts on the next few, but it starts many at once if they stand in a row. The order of the arithmetic stays.
pub fn unroll_long(analysis: &Analysis, edits: &mut Edits) {
    let statements = analysis.tree.iter().flat_map(|tree| tree.statements());
    for statement in statements.filter(|statement| analysis.is_users(statement.tokens.start)) {
        let Some((trips, step)) = exact_trips(analysis, statement).filter(|(trips, _)| *trips >= LEAST_TRIPS) else {
            continue;
        };
        let body = &statement.children[0];
        // The count is a multiple of the copies, so the test is needed only between rounds.
        let copies = MOST_COPIES.min(1 << trips.trailing_zeros());
        if body.tokens.len() <= MOST_BODY_TOKENS {
            let copy = format!(
                "{{ {} }} {};\n",
                analysis.code.joined(body.tokens.clone()),
                analysis.code.joined(step.tokens.clone())
            );
            edits.wrap(body.tokens.clone(), &format!("{{ {} {{", copy.repeat(copies - 1)), "} }");
        }
    }
}

/// The count and the step of `for (int i = A; i < B; i++)`, if it has no inner loop and nothing else moves `i`.
fn exact_trips<'s>(analysis: &Analysis, statement: &'s Stmt) -> Option<(usize, &'s Expr)> {
    let (StmtKind::Loop { .. }, [start, test, step], [body]) =
        (statement.kind, statement.expressions.as_slice(), statement.children.as_slice())
    else {
        return None;
    };
    let ExprKind::Declare(index) = &start.kind else { return None };
    let is_index = |expr: &Expr| expr.kind == ExprKind::Variable(index.clone(), Some(Storage::Local));
    let stride = match (&step.kind, step.operands.as_slice()) {
        (ExprKind::Assign(operator), [target]) if operator == "++" && is_index(target) => 1.0,
        (ExprKind::Assign(operator), [target, stride]) if operator == "+=" && is_index(target) => stride.value?,
        _ => return None,
    };
    let is_counted = start.ty == Type::INT
        && test.kind == ExprKind::Binary("<".into())
        && is_index(&test.operands[0])
        && stride > 0.0;
    let moves_index = |expr: &&Expr| match &expr.kind {
        ExprKind::Assign(_) => is_index(&expr.operands[0]),
        ExprKind::Call(_, Callee::Declared(function)) => {
            analysis.tree.as_ref().is_none_or(|tree| !tree.functions[*function].outputs.is_empty())
        }
        ExprKind::Call(name, _) => name == "modf",
        _ => false,
    };
    let has_jump_or_loop =
        body.tokens.clone().any(|token| matches!(analysis.code.text(token), "continue" | "for" | "while"));
    if !is_counted || has_jump_or_loop || body.all_expressions().iter().any(moves_index) {
        return None;
    }
    let distance = test.operands[1].value? - start.operands.first()?.value?;
    Some(((distance / stride).ceil() as usize, step))
}
