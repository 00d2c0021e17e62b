//! Statements.

use glsl_lang::ast;

use super::{Lowering, Result};
use crate::tree::{Block, Case, ExprId, ExprKind, Loop, Stmt, StmtKind, Type};

impl Lowering<'_> {
    pub(super) fn block<'s>(&mut self, statements: impl IntoIterator<Item = &'s ast::Statement>) -> Result<Block> {
        self.scoped(|this| {
            let mut block = Block::new();
            statements.into_iter().try_for_each(|statement| this.statement(statement, &mut block)).map(|()| block)
        })
    }

    /// The branch of an `if` or the body of a loop, whose braces add nothing.
    fn branch(&mut self, statement: &ast::Statement) -> Result<Block> {
        match &statement.content {
            ast::StatementData::Compound(compound) => self.block(&compound.statement_list),
            _ => self.block([statement]),
        }
    }

    fn statement(&mut self, statement: &ast::Statement, block: &mut Block) -> Result<()> {
        use ast::StatementData as Data;
        let kind = match &statement.content {
            Data::Declaration(declaration) => {
                return self.declaration(declaration).map(|declared| block.extend(declared));
            }
            Data::Expression(expression) => {
                return self.effect(expression.content.0.as_ref()).map(|run| block.extend(run));
            }
            Data::CaseLabel(_) => return self.require(None, statement),
            Data::Compound(compound) => StmtKind::Block(self.block(&compound.statement_list)?),
            Data::Iteration(iteration) => StmtKind::Loop(self.scoped(|this| this.iteration(iteration))?),
            Data::Switch(switch) => StmtKind::Switch {
                selector: self.expr(&switch.head)?,
                cases: self.scoped(|this| this.cases(&switch.body))?,
            },
            Data::Selection(selection) => {
                let condition = self.expr(&selection.cond)?;
                let (then, otherwise) = match &selection.rest.content {
                    ast::SelectionRestStatementData::Statement(then) => (self.branch(then)?, Block::new()),
                    ast::SelectionRestStatementData::Else(then, otherwise) => {
                        (self.branch(then)?, self.branch(otherwise)?)
                    }
                };
                StmtKind::If { condition, then, otherwise }
            }
            Data::Jump(jump) => match &jump.content {
                ast::JumpStatementData::Return(value) => {
                    let value = value.as_deref().map(|value| self.expr(value)).transpose()?;
                    value.inspect(|&value| self.module.consume_at(value, self.result_precision));
                    StmtKind::Return(value)
                }
                ast::JumpStatementData::Discard => StmtKind::Discard,
                ast::JumpStatementData::Break => StmtKind::Break,
                ast::JumpStatementData::Continue => StmtKind::Continue,
            },
        };
        block.push(Stmt { kind, tokens: self.place(statement) });
        Ok(())
    }

    /// The statement that evaluates `expression`, if there is one.
    fn effect(&mut self, expression: Option<&ast::Expr>) -> Result<Block> {
        let statement = |node| Ok(Stmt { kind: StmtKind::Expr(self.expr(node)?), tokens: self.place(node) });
        expression.into_iter().map(statement).collect()
    }

    fn cases(&mut self, statements: &[ast::Statement]) -> Result<Vec<Case>> {
        let mut cases: Vec<Case> = Vec::new();
        for statement in statements {
            let ast::StatementData::CaseLabel(label) = &statement.content else {
                let case = self.require(cases.last_mut(), statement)?;
                self.statement(statement, &mut case.body)?;
                continue;
            };
            let label = match &label.content {
                ast::CaseLabelData::Case(label) => Some(self.integer(label)?),
                ast::CaseLabelData::Def => None,
            };
            cases.push(Case { label, body: Block::new() });
        }
        Ok(cases)
    }

    fn iteration(&mut self, iteration: &ast::IterationStatement) -> Result<Loop> {
        use ast::IterationStatementData as Data;
        let (mut start, condition, step, body) = match &iteration.content {
            Data::DoWhile(body, test) => {
                let (body, condition) = (self.branch(body)?, Some(self.expr(test)?));
                return Ok(Loop { start: Block::new(), condition, step: Block::new(), body, tests_first: false });
            }
            Data::While(test, body) => (Block::new(), Some(test), None, body),
            Data::For(start, rest, body) => {
                let start = match &start.content {
                    ast::ForInitStatementData::Expression(expression) => self.effect(expression.as_ref())?,
                    ast::ForInitStatementData::Declaration(declaration) => self.declaration(declaration)?,
                };
                (start, rest.condition.as_ref(), rest.post_expr.as_deref(), body)
            }
        };
        let condition = condition.map(|test| self.condition(test, &mut start)).transpose()?;
        Ok(Loop { start, condition, step: self.effect(step)?, body: self.branch(body)?, tests_first: true })
    }

    /// A variable that the condition declares is declared in `start`, and assigned at each test.
    fn condition(&mut self, condition: &ast::Condition, start: &mut Block) -> Result<ExprId> {
        match &condition.content {
            ast::ConditionData::Expr(test) => self.expr(test),
            ast::ConditionData::Assignment(_, name, value) => {
                let (value, variable) = (self.initializer(value)?, self.condition_variable(name));
                start.push(StmtKind::Declare(variable, None).into());
                let target = self.module.add(ExprKind::Variable(variable), Vec::new(), Type::BOOL, self.place(name));
                Ok(self.module.add(ExprKind::Assign(None), vec![target, value], Type::BOOL, self.place(condition)))
            }
        }
    }
}
