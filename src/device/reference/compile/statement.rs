//! Statements.

use super::{Compiler, Home};
use crate::device::reference::builder::Builder;
use crate::device::reference::code::{ALL_CONSTRUCTS, Register, Step};
use crate::tree::{ExprId, Loop, Primitive, Scalar, Scalars, Stmt, StmtKind, Storage, Tokens, VariableId};

impl Compiler<'_, '_> {
    pub(super) fn statements(&mut self, block: &[Stmt]) {
        for statement in block {
            if !self.is_too_large() {
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        let always = self.builder.number(1);
        match statement.kind {
            StmtKind::Expr(expr) => drop(self.value(expr)),
            StmtKind::Block(ref inner) => self.statements(inner),
            StmtKind::Declare(variable, _) => {
                let values = self.given_by(statement).unwrap_or_else(|| self.zeros(&self.module[variable].ty));
                self.declare(variable, &values);
            }
            StmtKind::If { condition, ref then, ref otherwise } => self.branch(condition, then, otherwise),
            // Its cases have been merged into one.
            StmtKind::Switch { ref cases, .. } => {
                let outer = std::mem::replace(&mut self.frame.break_depth, self.builder.depth());
                let body = self.block(|this| cases.iter().for_each(|case| this.statements(&case.body)));
                self.builder.push(Step::Scope(body));
                self.frame.break_depth = outer;
            }
            StmtKind::Loop(ref repeated) => self.repetition(repeated, &statement.tokens),
            StmtKind::Return(_) => {
                let values = self.given_by(statement).unwrap_or_default();
                if let Some((depth, result)) = self.frame.exit {
                    values.iter().enumerate().for_each(|(at, &value)| self.builder.store(result, at, value));
                    self.builder.leave(always, depth);
                }
            }
            StmtKind::Break => self.builder.leave(always, self.frame.break_depth),
            StmtKind::Continue => self.builder.leave(always, self.frame.continue_depth),
            StmtKind::Barrier => unreachable!("this engine runs plain shaders, which have no barrier"),
            StmtKind::Discard => {
                self.is_discarded.inspect(|&flag| self.builder.store(flag, 0, always));
                self.builder.push(Step::Leave { when: always, constructs: ALL_CONSTRUCTS });
            }
        }
    }

    /// The value of a declaration's initialiser or of a `return`.
    pub(super) fn given_by(&mut self, statement: &Stmt) -> Option<Vec<Register>> {
        let (module, given, function) = (self.module, statement.expression()?, self.frame.function);
        let target = match statement.kind {
            StmtKind::Declare(variable, _) => {
                (&module[variable].ty, module[variable].precision, &module[variable].tokens)
            }
            _ => (&module[function].returns, module[function].precision, &module[function].tokens),
        };
        let values = (self.value(given), module[given].precision);
        let values = self.narrowed(&module[given].tokens, target, values);
        self.tell(|probe, here| probe.gave(here, statement, function, &values));
        Some(values)
    }

    pub(super) fn declare(&mut self, variable: VariableId, values: &[Register]) {
        let is_constant = values.iter().all(|&value| self.builder.bits(value).is_some());
        let is_fixed = !self.assigned.contains(&variable) && self.module[variable].storage != Storage::Output;
        let home = match self.module[variable].is_global() {
            true if !(is_fixed && is_constant) => Home::Cells(self.builder.global(values)),
            _ if is_fixed => Home::Values(values.iter().map(|&value| self.builder.snapshot(value)).collect()),
            _ => Home::Cells(self.builder.local(values)),
        };
        self.homes.insert(variable, home);
    }

    fn branch(&mut self, condition: ExprId, then: &[Stmt], otherwise: &[Stmt]) {
        let condition = self.value(condition)[0];
        match (self.builder.bits(condition), then, otherwise) {
            (Some(holds), ..) => self.statements(if holds == 0 { otherwise } else { then }),
            (_, [Stmt { kind: StmtKind::Break, .. }], []) => self.builder.leave(condition, self.frame.break_depth),
            (_, [Stmt { kind: StmtKind::Continue, .. }], []) => {
                self.builder.leave(condition, self.frame.continue_depth)
            }
            _ => {
                let [then, otherwise] = [then, otherwise].map(|side| self.block(|this| this.statements(side)));
                self.builder.push(Step::If { condition, then, otherwise });
            }
        }
    }

    fn repetition(&mut self, Loop { start, condition, step, body, .. }: &Loop, tokens: &Tokens) {
        self.statements(start);
        // So an index stays the same in every lane, even after some have left.
        for statement in start {
            if let StmtKind::Declare(variable, _) = statement.kind
                && let Some(Home::Cells(cells)) = self.homes.get_mut(&variable)
            {
                *cells = cells.inside_next_construct();
            }
        }
        let (outer, depth) = (self.frame, self.builder.depth());
        (self.frame.break_depth, self.frame.continue_depth) = (depth, depth + 1);
        let body = Builder::block(self, Self::builder, true, |this| {
            if let Some(condition) = *condition {
                let holds = this.value(condition);
                let fails = this.builder.apply(Primitive::Not(Scalar::Bool), &holds);
                this.builder.leave(fails, depth);
            }
            if body.iter().any(Stmt::continues) {
                let body = this.block(|this| this.statements(body));
                this.builder.push(Step::Scope(body));
            } else {
                this.statements(body);
            }
            this.statements(step);
        });
        self.frame = outer;
        let tokens = if self.stage.analysis.wrote(tokens) { tokens.clone() } else { 0..0 };
        self.builder.push(Step::Loop { body, tokens });
    }
}
