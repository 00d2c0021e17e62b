//! Code that `naga` would translate into something that computes otherwise, or that browsers refuse.

use std::collections::HashSet;

use crate::syntax::{Callee, Expr, ExprKind, Scalar, Storage, Tree};

/// The globals that each function writes and that it uses at all, with those of the functions that it calls.
pub struct Hazards<'t> {
    tree: &'t Tree,
    written: Vec<HashSet<&'t str>>,
    used: Vec<HashSet<&'t str>>,
}

impl<'t> Hazards<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        let none = vec![HashSet::new(); tree.functions.len()];
        let mut this = Self { tree, written: none.clone(), used: none };
        let globals: HashSet<_> = tree.globals.iter().map(|global| global.name.as_str()).collect();
        for function in tree.callees_first() {
            let (mut written, mut used) = (HashSet::new(), HashSet::new());
            for expr in tree.functions[function].body.iter().flat_map(|body| body.all_expressions()) {
                written.extend(this.writes(expr).into_iter().filter(|name| globals.contains(name)));
                used.extend(
                    expr.root_variable().filter(|_| matches!(expr.kind, ExprKind::Variable(_, Some(Storage::Global)))),
                );
                used.extend(this.callee(expr).into_iter().flat_map(|callee| this.used[callee].clone()));
            }
            (this.written[function], this.used[function]) = (written, used);
        }
        this
    }

    fn callee(&self, expr: &Expr) -> Option<usize> {
        if let ExprKind::Call(_, Callee::Declared(function)) = expr.kind {
            self.tree.definition(function)
        } else {
            None
        }
    }

    /// The variables that a call passes as `out` or `inout`.
    fn passed_out(&self, call: &'t Expr) -> Vec<&'t str> {
        let positions = self.callee(call).into_iter().flat_map(|callee| &self.tree.functions[callee].outputs);
        positions.filter_map(|&position| call.operands[position].root_variable()).collect()
    }

    /// The variables that `expr` itself writes, apart from its operands.
    fn writes(&self, expr: &'t Expr) -> Vec<&'t str> {
        let mut names = self.passed_out(expr);
        names.extend(self.callee(expr).into_iter().flat_map(|callee| &self.written[callee]));
        names.extend(
            expr.operands.first().filter(|_| matches!(expr.kind, ExprKind::Assign(_))).and_then(Expr::root_variable),
        );
        names
    }

    /// What is wrong with `expr`, and how to avoid it.
    pub fn of(&self, expr: &'t Expr) -> Option<(String, &'static str)> {
        let (ExprKind::Binary(name) | ExprKind::Assign(name) | ExprKind::Call(name, _)) = &expr.kind else {
            return None;
        };
        let passed = self.passed_out(expr);
        let is_aliased = |(at, name): &(usize, &&str)| {
            passed[..*at].contains(name) || self.callee(expr).is_some_and(|callee| self.used[callee].contains(*name))
        };
        if let Some((_, aliased)) = passed.iter().enumerate().find(is_aliased) {
            return Some((format!("a call that reaches `{aliased}` in two ways"), "pass a copy, and assign it back"));
        }
        match (name.as_str(), expr.operands.as_slice()) {
            ("clamp", [_, low, high]) if low.value.zip(high.value).is_some_and(|(low, high)| low > high) => {
                Some(("`clamp` with crossed bounds".to_owned(), "swap the bounds"))
            }
            ("/" | "%" | "/=" | "%=", [_, divisor])
                if divisor.value == Some(0.0) && divisor.ty.scalar() != Some(Scalar::Float) =>
            {
                Some(("an integer division by a constant zero".to_owned(), "leave it out with `#if`"))
            }
            // WebGL's compilers read a variable on the left after the right side has run, and `naga` before.
            (operator, [left, right])
                if !matches!(expr.kind, ExprKind::Call(..)) && !matches!(operator, "=" | "&&" | "||") =>
            {
                let (read, mut is_changed) = (left.root_variable()?, false);
                right.walk(&mut |part| is_changed |= self.writes(part).contains(&read));
                is_changed.then(|| {
                    (format!("an expression that both reads and changes `{read}`"), "split it into two statements")
                })
            }
            _ => None,
        }
    }
}
