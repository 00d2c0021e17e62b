//! Finds the expressions that some invocations of a 2x2 quad may come to without the others.

use rustc_hash::FxHashSet;

use crate::check::Typed;
use crate::tree::{ExprId, ExprKind, FunctionId, Loop, Module, Stmt, StmtKind, Storage, VariableId};

/// It only ever adds to what it knows, and goes over the code until that stays the same.
#[derive(Default)]
pub struct Divergence {
    pub expressions: FxHashSet<ExprId>,
    /// Those of them that are in a loop which invocations may leave at different turns.
    pub in_uneven_loop: FxHashSet<ExprId>,
    /// These may differ between invocations.
    variables: FxHashSet<VariableId>,
    /// Their results may, even for the same arguments.
    results: FxHashSet<FunctionId>,
    called_apart: FxHashSet<FunctionId>,
}

/// The jumps that only some invocations may have taken.
#[derive(Clone, Copy, Default)]
struct Parted {
    by_return: bool,
    by_break: bool,
    by_continue: bool,
}

struct Walk<'a> {
    module: &'a Module,
    known: &'a mut Divergence,
    is_in_uneven_loop: bool,
}

impl Divergence {
    pub fn of(Typed { module, main }: &Typed) -> Self {
        let (mut known, functions) = (Self::default(), module.reached_from(*main));
        known
            .variables
            .extend(module.variables.iter().filter(|(_, it)| it.storage == Storage::Input).map(|(id, _)| id));
        let size = |known: &Self| known.variables.len() + known.results.len() + known.called_apart.len();
        loop {
            let before = size(&known);
            Walk { module, known: &mut known, is_in_uneven_loop: false }.block(&module.globals, false);
            for &function in &functions {
                let (body, is_apart) = (&module[function].body, known.called_apart.contains(&function));
                Walk { module, known: &mut known, is_in_uneven_loop: false }.block(body, false);
                if is_apart {
                    known.expressions.extend(module.expressions_in(body));
                    let called = module.expressions_in(body).into_iter().filter_map(|expr| callee(module, expr));
                    known.called_apart.extend(called);
                }
                let varies = |expr: ExprId| match module[expr].kind {
                    ExprKind::Variable(variable) => module[variable].is_global() && known.variables.contains(&variable),
                    _ => callee(module, expr).is_some_and(|callee| known.results.contains(&callee)),
                };
                if module.expressions_in(body).into_iter().any(varies) {
                    known.results.insert(function);
                }
            }
            if size(&known) == before {
                return known;
            }
        }
    }
}

fn callee(module: &Module, expr: ExprId) -> Option<FunctionId> {
    if let ExprKind::Call(function) = module[expr].kind { Some(function) } else { None }
}

impl Parted {
    fn any(self) -> bool {
        self.by_return || self.by_break || self.by_continue
    }

    fn or(self, other: Self) -> Self {
        Self {
            by_return: self.by_return || other.by_return,
            by_break: self.by_break || other.by_break,
            by_continue: self.by_continue || other.by_continue,
        }
    }
}

impl Walk<'_> {
    fn block(&mut self, block: &[Stmt], is_apart: bool) -> Parted {
        block
            .iter()
            .fold(Parted::default(), |parted, statement| parted.or(self.statement(statement, is_apart || parted.any())))
    }

    fn statement(&mut self, statement: &Stmt, is_apart: bool) -> Parted {
        if let StmtKind::Loop(repeated) = &statement.kind {
            return self.repetition(repeated, is_apart);
        }
        let varies = statement.expression().is_some_and(|expr| self.varies(expr, is_apart));
        let inner = statement
            .blocks()
            .into_iter()
            .fold(Parted::default(), |all, block| all.or(self.block(block, is_apart || varies)));
        match statement.kind {
            StmtKind::Declare(variable, _) => self.known.variables.extend(varies.then_some(variable)),
            StmtKind::Switch { .. } => return Parted { by_break: false, ..inner },
            StmtKind::Return(_) => return Parted { by_return: is_apart, ..inner },
            StmtKind::Break => return Parted { by_break: is_apart, ..inner },
            StmtKind::Continue => return Parted { by_continue: is_apart, ..inner },
            _ => {}
        }
        inner
    }

    fn repetition(&mut self, Loop { start, condition, step, body, .. }: &Loop, is_apart: bool) -> Parted {
        self.block(start, is_apart);
        let has_own_test = condition.is_some_and(|test| self.varies(test, is_apart));
        let parted = self.block(body, is_apart);
        let is_uneven = has_own_test || (!is_apart && (parted.by_break || parted.by_return));
        let outer = self.is_in_uneven_loop;
        self.is_in_uneven_loop |= is_uneven;
        if is_uneven {
            // Going through the body again would take twice as long for each loop around this one.
            let inside = self.module.expressions_in(body);
            inside.into_iter().for_each(|expr| self.note_apart(expr));
        }
        self.block(step, is_apart || is_uneven);
        self.is_in_uneven_loop = outer;
        Parted { by_return: parted.by_return || (is_uneven && body.iter().any(Stmt::returns)), ..Parted::default() }
    }

    fn note_apart(&mut self, expr: ExprId) {
        let (module, known) = (self.module, &mut *self.known);
        known.expressions.insert(expr);
        known.in_uneven_loop.extend(self.is_in_uneven_loop.then_some(expr));
        known.called_apart.extend(callee(module, expr));
        known.variables.extend(module.targets(expr).into_iter().filter_map(|target| module.root(target)));
    }

    /// Whether its value may differ between invocations.
    fn varies(&mut self, id: ExprId, is_apart: bool) -> bool {
        let (module, expr) = (self.module, &self.module[id]);
        if is_apart {
            self.note_apart(id);
        }
        let is_choice = matches!(expr.kind, ExprKind::And | ExprKind::Or | ExprKind::Ternary);
        let mut each = Vec::new();
        for &operand in expr.live_operands() {
            each.push(self.varies(operand, is_apart || (is_choice && each.first() == Some(&true))));
        }
        let known = &mut *self.known;
        let varies = each.contains(&true)
            || matches!(expr.kind, ExprKind::Variable(variable) if known.variables.contains(&variable))
            || callee(module, id).is_some_and(|function| known.results.contains(&function));
        if let Some(function) = callee(module, id) {
            let parameters = module[function].parameters.iter().zip(each);
            known.variables.extend(parameters.filter_map(|(&parameter, varies)| varies.then_some(parameter)));
        }
        known
            .variables
            .extend(module.targets(id).into_iter().filter(|_| varies).filter_map(|target| module.root(target)));
        varies
    }
}
