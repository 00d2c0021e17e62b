//! Takes effects out of expressions, and so settles their order for every back end.
//!
//! Arguments are evaluated from left to right. GLSL leaves an operator's order open; as in browsers, a variable on its
//! left is read after the right side has run.

use crate::tree::{
    BinaryOp, Block, Builtin, Case, Direction, Effects, Expr, ExprId, ExprKind, FunctionId, Loop, Module, Operation,
    Scalar, Stmt, StmtKind, Storage, Tokens, Type,
};

/// Which of `&&`, `||` and `?:` must skip an operand by a branch, although that operand has no effect.
#[derive(Clone, Copy, PartialEq)]
pub enum Lazy {
    None,
    /// Those that would skip a call, and choices between values that are neither scalars nor vectors.
    Costly,
    All,
}

pub(super) fn merge_swizzles(module: &mut Module) {
    module.rewrite_expressions(|module, expr| {
        let Some(inner) = module[expr].operands.first().map(|&inner| module[inner].clone()) else { return };
        let ExprKind::Swizzle(lanes) = inner.kind else { return };
        match &mut module[expr].kind {
            ExprKind::Swizzle(outer) => outer.iter_mut().for_each(|lane| *lane = lanes[*lane]),
            ExprKind::Index => {
                let numbers = Vec::from_iter(lanes.iter().map(|&lane| lane as u32));
                let table = module.literal(Type::Vector(Scalar::Int, lanes.len()), numbers);
                module[table].tokens = inner.tokens;
                let Expr { operands, tokens, .. } = module[expr].clone();
                module[expr].operands[1] = module.add(ExprKind::Index, vec![table, operands[1]], Type::INT, tokens);
            }
            _ => return,
        }
        module[expr].operands[0] = inner.operands[0];
    });
}

pub(super) fn run(module: &mut Module, entry: FunctionId, lazy: Lazy) {
    let effects = Effects::of(module, entry);
    for function in module.reached_from(entry) {
        let body = std::mem::take(&mut module[function].body);
        let mut sequencer = Sequencer { module, effects: &effects, lazy, output: Block::new() };
        sequencer.module[function].body = sequencer.block(body);
    }
}

struct Sequencer<'a> {
    module: &'a mut Module,
    effects: &'a Effects,
    lazy: Lazy,
    /// The block that is being written.
    output: Block,
}

impl Sequencer<'_> {
    /// The statements that `write` adds.
    fn captured(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.output);
        write(self);
        std::mem::replace(&mut self.output, outer)
    }

    fn block(&mut self, mut block: Block) -> Block {
        let is_jump = |statement: &Stmt| {
            matches!(statement.kind, StmtKind::Return(_) | StmtKind::Break | StmtKind::Continue | StmtKind::Discard)
        };
        block.truncate(block.iter().position(is_jump).map_or(block.len(), |jump| jump + 1));
        self.captured(|this| block.into_iter().for_each(|statement| this.statement(statement)))
    }

    fn statement(&mut self, Stmt { kind, tokens }: Stmt) {
        let kind = match kind {
            StmtKind::Expr(expr) => return self.effect(expr),
            StmtKind::Declare(variable, initial) => StmtKind::Declare(variable, initial.map(|value| self.value(value))),
            StmtKind::Return(result) => StmtKind::Return(result.map(|value| self.value(value))),
            StmtKind::Block(block) => StmtKind::Block(self.block(block)),
            StmtKind::If { condition, then, otherwise } => StmtKind::If {
                condition: self.value(condition),
                then: self.block(then),
                otherwise: self.block(otherwise),
            },
            StmtKind::Switch { selector, cases } => StmtKind::Switch {
                selector: self.value(selector),
                cases: cases.into_iter().map(|case| self.case(case)).collect(),
            },
            StmtKind::Loop(repeated) => StmtKind::Loop(self.repetition(repeated)),
            bare @ (StmtKind::Break | StmtKind::Continue | StmtKind::Discard | StmtKind::Barrier) => bare,
        };
        self.output.push(Stmt { kind, tokens });
    }

    /// Its declarations move before the `switch`, since a later case may use them.
    fn case(&mut self, Case { label, body }: Case) -> Case {
        let hoist = |statement: Stmt| {
            let StmtKind::Declare(variable, initial) = statement.kind else { return Some(statement) };
            self.output.push(StmtKind::Declare(variable, None).into());
            let target = self.module.read(variable);
            self.module[target].tokens = self.module[variable].tokens.clone();
            Some(self.assignment(target, initial?, statement.tokens))
        };
        let body = body.into_iter().filter_map(hoist).collect();
        Case { label, body: self.block(body) }
    }

    fn repetition(&mut self, Loop { start, condition, step, body, tests_first }: Loop) -> Loop {
        let (mut start, mut step, body) = (self.block(start), self.block(step), self.block(body));
        let is_listable = |statement: &Stmt| matches!(statement.kind, StmtKind::Expr(_));
        if tests_first && step.iter().all(is_listable) && !condition.is_some_and(|test| self.is_tangled(test)) {
            return Loop { start, condition, step, body, tests_first };
        }
        // The step and the test move to the top of the body, where `continue` comes to them too.
        let mut test = self.captured(|this| {
            let Some(holds) = condition.map(|test| this.value(test)) else { return };
            let fails = this.module.not(holds);
            this.branch(fails, vec![StmtKind::Break.into()], Block::new());
        });
        step.extend(if tests_first { Block::new() } else { std::mem::take(&mut test) });
        let yes = self.module.bool(true);
        let is_repeat = self.module.local("repeats", Type::BOOL, None, &mut start);
        let head = StmtKind::If { condition: is_repeat, then: step, otherwise: Block::new() };
        let body = [head.into()].into_iter().chain(test).chain(body).collect();
        Loop { start, condition: None, step: vec![self.module.assign(is_repeat, None, yes)], body, tests_first: true }
    }

    fn branch(&mut self, condition: ExprId, then: Block, otherwise: Block) {
        self.output.push(StmtKind::If { condition, then, otherwise }.into());
    }

    fn assignment(&mut self, target: ExprId, value: ExprId, tokens: Tokens) -> Stmt {
        let ty = self.module[target].ty.clone();
        StmtKind::Expr(self.module.add(ExprKind::Assign(None), vec![target, value], ty, tokens)).into()
    }

    /// Whether any of it has to become a statement.
    fn is_tangled(&self, expr: ExprId) -> bool {
        self.needs_statement(expr) || self.module[expr].live_operands().iter().any(|&part| self.is_tangled(part))
    }

    fn needs_statement(&self, expr: ExprId) -> bool {
        let Expr { kind, operands, ty, value, .. } = &self.module[expr];
        match kind {
            _ if value.is_some() => false,
            ExprKind::Sequence => true,
            ExprKind::And | ExprKind::Or | ExprKind::Ternary => {
                let is_costly = || !ty.is_vector() || operands[1..].iter().any(|&side| self.module.has_call(side));
                self.lazy == Lazy::All || (self.lazy == Lazy::Costly && is_costly())
            }
            _ => self.effects.are_in_root_of(self.module, expr),
        }
    }

    /// Evaluates an expression whose value is not used.
    fn effect(&mut self, expr: ExprId) {
        let Expr { kind, operands, value, .. } = self.module[expr].clone();
        match kind {
            _ if value.is_some() => {}
            ExprKind::Sequence => operands.into_iter().for_each(|part| self.effect(part)),
            ExprKind::Ternary => {
                let condition = self.value(operands[0]);
                let [then, otherwise] = [1, 2].map(|side| self.captured(|this| this.effect(operands[side])));
                self.branch(condition, then, otherwise);
            }
            ExprKind::Assign(_) | ExprKind::Postfix(_) => {
                let target =
                    if self.is_tangled(operands[1]) { self.place(operands[0]) } else { self.value(operands[0]) };
                self.assign(expr, target);
            }
            ExprKind::Call(function) if self.module[expr].ty == Type::Void => drop(self.call(expr, function)),
            _ => {
                let value = self.value(expr);
                self.output.push(StmtKind::Expr(value).into());
            }
        }
    }

    /// Makes an assignment, whose `target` has been evaluated, a statement.
    fn assign(&mut self, expr: ExprId, target: ExprId) {
        self.module[expr].operands = vec![target, self.value(self.module[expr].operands[1])];
        if let ExprKind::Postfix(op) = self.module[expr].kind {
            self.module[expr].kind = ExprKind::Assign(Some(op));
        }
        self.output.push(StmtKind::Expr(expr).into());
    }

    /// Runs the effects of an expression, and gives the rest of it. That must be evaluated before any further effect.
    fn value(&mut self, expr: ExprId) -> ExprId {
        if !self.is_tangled(expr) {
            return expr;
        }
        let Expr { kind, operands, .. } = self.module[expr].clone();
        let is_right_tangled = operands.iter().skip(1).any(|&operand| self.is_tangled(operand));
        self.module[expr].operands = match kind {
            ExprKind::Sequence => {
                self.effect(operands[0]);
                return self.value(operands[1]);
            }
            ExprKind::And | ExprKind::Or | ExprKind::Ternary if is_right_tangled || self.needs_statement(expr) => {
                return self.choice(expr);
            }
            ExprKind::Assign(_) => {
                let target = self.place(operands[0]);
                self.assign(expr, target);
                return self.save(target);
            }
            ExprKind::Postfix(_) => {
                let target = self.place(operands[0]);
                let before = self.save(target);
                self.assign(expr, target);
                return before;
            }
            ExprKind::Call(function) if self.needs_statement(expr) => return self.call(expr, function),
            ExprKind::Apply(Operation::Builtin(Builtin::Modf)) => return self.modf(expr),
            ExprKind::Apply(Operation::Binary(_)) | ExprKind::Index if is_right_tangled => {
                vec![self.place(operands[0]), self.value(operands[1])]
            }
            _ => {
                let last_tangled = operands.iter().rposition(|&operand| self.is_tangled(operand)).unwrap_or(0);
                let evaluate =
                    |(at, &operand)| if at < last_tangled { self.saved(operand) } else { self.value(operand) };
                operands.iter().enumerate().map(evaluate).collect()
            }
        };
        expr
    }

    /// A copy of a value with no effects, which later effects leave alone.
    fn save(&mut self, value: ExprId) -> ExprId {
        let Expr { ty, value: constant, tokens, .. } = self.module[value].clone();
        if constant.is_some() || ty.holds_sampler() {
            return value;
        }
        let copy = self.module.local("saved", ty, Some(value), &mut self.output);
        self.module[copy].tokens = tokens;
        copy
    }

    fn saved(&mut self, expr: ExprId) -> ExprId {
        let value = self.value(expr);
        self.save(value)
    }

    /// A variable, or a part of one whose indices are settled now. Anything else is saved.
    fn place(&mut self, expr: ExprId) -> ExprId {
        if self.module.root(expr).is_none() {
            return self.saved(expr);
        }
        let operands = self.module[expr].operands.clone().into_iter().enumerate();
        self.module[expr].operands =
            operands.map(|(at, part)| if at == 0 { self.place(part) } else { self.saved(part) }).collect();
        expr
    }

    fn choice(&mut self, expr: ExprId) -> ExprId {
        let Expr { kind, operands, ty, precision, tokens, .. } = self.module[expr].clone();
        let first = self.value(operands[0]);
        let result = self.module.local("chosen", ty, (kind != ExprKind::Ternary).then_some(first), &mut self.output);
        (self.module[result].precision, self.module[result].tokens) = (precision, tokens);
        let mut sides = operands[1..].iter().map(|&side| {
            self.captured(|this| {
                let value = this.value(side);
                this.output.push(this.module.assign(result, None, value));
            })
        });
        let (then, otherwise) = (sides.next().unwrap_or_default(), sides.next().unwrap_or_default());
        let condition = match kind {
            ExprKind::And => result,
            ExprKind::Or => self.module.not(result),
            _ => first,
        };
        self.branch(condition, then, otherwise);
        result
    }

    /// Arguments are copied in from left to right, and after the call copied out in the same order.
    fn call(&mut self, expr: ExprId, function: FunctionId) -> ExprId {
        let Expr { mut operands, ty, .. } = self.module[expr].clone();
        let last_tangled = operands.iter().rposition(|&operand| self.is_tangled(operand)).unwrap_or(0);
        let mut copies = Block::new();
        for (at, argument) in operands.iter_mut().enumerate() {
            *argument = match self.module[self.module[function].parameters[at]].storage {
                Storage::Parameter(direction @ (Direction::Out | Direction::InOut)) => {
                    let target = self.place(*argument);
                    let Expr { ty, precision, tokens, .. } = self.module[target].clone();
                    let initial = (direction == Direction::InOut).then_some(target);
                    let passed = self.module.local("passed", ty, initial, &mut self.output);
                    (self.module[passed].precision, self.module[passed].tokens) = (precision, tokens.clone());
                    copies.push(self.assignment(target, passed, tokens));
                    passed
                }
                _ if at < last_tangled => self.saved(*argument),
                _ => self.value(*argument),
            };
        }
        self.module[expr].operands = operands;
        let result = if ty == Type::Void { expr } else { self.save(expr) };
        self.output.extend((ty == Type::Void).then(|| StmtKind::Expr(expr).into()));
        self.output.append(&mut copies);
        result
    }

    fn modf(&mut self, expr: ExprId) -> ExprId {
        let Expr { operands, tokens, .. } = self.module[expr].clone();
        let (number, target) = (self.saved(operands[0]), self.value(operands[1]));
        let whole = self.module.builtin(Builtin::Trunc, vec![number]);
        let assignment = self.assignment(target, whole, tokens);
        self.output.push(assignment);
        self.module.binary(number, BinaryOp::Subtract, whole)
    }
}
