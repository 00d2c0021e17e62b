//! The nodes of the tree.

use std::ops::Range;
use std::sync::Arc;

use la_arena::Idx;

use super::operator::{BinaryOp, Operation};
use super::precision::Precision;
use super::predefined::Predefined;
use super::types::Type;

pub type ExprId = Idx<Expr>;
pub type VariableId = Idx<Variable>;
pub type FunctionId = Idx<Function>;

/// A node's place, as indices of the shader's tokens. It is empty for what a pass has added.
pub type Tokens = Range<usize>;

/// The bits of each component, in the order of [`Type::scalars`]. A `bool` is 0 or 1.
pub type Constant = Arc<[u32]>;

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub precision: Option<Precision>,
    pub storage: Storage,
    /// That of a `const`.
    pub value: Option<Constant>,
    pub predefined: Option<Predefined>,
    /// A varying that is not interpolated.
    pub is_flat: bool,
    /// Its name in the declaration.
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Const,
    Local,
    Parameter(Direction),
    /// A global of the shader's own.
    Private,
    /// A global that the invocations of a workgroup share. Only the optimiser makes one.
    Shared,
    Uniform,
    /// A uniform block, or a member of one that has no name.
    UniformBlock,
    Input,
    Output,
    Buffer {
        binding: usize,
        is_read_only: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
    InOut,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<VariableId>,
    pub returns: Type,
    pub precision: Option<Precision>,
    pub body: Block,
    /// Otherwise there is only a prototype.
    pub is_defined: bool,
    /// From its name to its end.
    pub tokens: Tokens,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub operands: Vec<ExprId>,
    pub ty: Type,
    /// `None` for what has none, such as a `bool`, and where neither operands nor consumer give one.
    pub precision: Option<Precision>,
    /// If it is constant. Its operands then need no evaluation.
    pub value: Option<Constant>,
    pub tokens: Tokens,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExprKind {
    Literal,
    Variable(VariableId),
    Field(usize),
    Swizzle(Vec<usize>),
    /// The operands are the base and the index.
    Index,
    Apply(Operation),
    Call(FunctionId),
    /// `&&` and `||` evaluate their right side only if it decides.
    And,
    Or,
    Ternary,
    /// The comma operator.
    Sequence,
    /// `=`, or one of its compound forms. `++x` is `x += 1`.
    Assign(Option<BinaryOp>),
    /// `x++` and `x--`: as `x += 1`, but it gives the value from before.
    Postfix(BinaryOp),
}

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub tokens: Tokens,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Expr(ExprId),
    /// With no initialiser the variable becomes zero, as in a browser.
    Declare(VariableId, Option<ExprId>),
    Block(Block),
    If {
        condition: ExprId,
        then: Block,
        otherwise: Block,
    },
    Switch {
        selector: ExprId,
        cases: Vec<Case>,
    },
    Loop(Loop),
    Return(Option<ExprId>),
    Break,
    Continue,
    Discard,
    /// Waits for the whole workgroup, and for its stores to shared memory.
    Barrier,
}

/// One label of a `switch`, and what follows it up to the next.
#[derive(Clone, Debug)]
pub struct Case {
    /// `None` for `default`.
    pub label: Option<u32>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub start: Block,
    pub condition: Option<ExprId>,
    pub step: Block,
    pub body: Block,
    /// All but a `do` loop.
    pub tests_first: bool,
}

impl Variable {
    pub fn new(name: &str, ty: Type, storage: Storage) -> Self {
        Self {
            name: name.to_owned(),
            ty,
            precision: None,
            storage,
            value: None,
            predefined: None,
            is_flat: false,
            tokens: 0..0,
        }
    }

    /// Whether it outlives the function that uses it.
    pub fn is_global(&self) -> bool {
        !matches!(self.storage, Storage::Local | Storage::Parameter(_))
    }

    /// An `out` or `inout` parameter.
    pub fn is_passed_out(&self) -> bool {
        matches!(self.storage, Storage::Parameter(Direction::Out | Direction::InOut))
    }
}

impl Expr {
    /// The bits of a constant scalar.
    pub fn bits(&self) -> Option<u32> {
        self.value.as_deref().filter(|_| self.ty.is_scalar()).map(|bits| bits[0])
    }

    /// The operands that running it evaluates.
    pub fn live_operands(&self) -> &[ExprId] {
        if self.value.is_some() { &[] } else { &self.operands }
    }

    /// A field, swizzle or index, whose first operand is the whole.
    pub fn is_part(&self) -> bool {
        matches!(self.kind, ExprKind::Field(_) | ExprKind::Swizzle(_) | ExprKind::Index)
    }
}

impl From<StmtKind> for Stmt {
    fn from(kind: StmtKind) -> Self {
        Self { kind, tokens: 0..0 }
    }
}

impl Stmt {
    /// Its own expression, apart from those of the statements in it.
    pub fn expression(&self) -> Option<ExprId> {
        match self.kind {
            StmtKind::Expr(expr) | StmtKind::If { condition: expr, .. } | StmtKind::Switch { selector: expr, .. } => {
                Some(expr)
            }
            StmtKind::Declare(_, expr) | StmtKind::Return(expr) | StmtKind::Loop(Loop { condition: expr, .. }) => expr,
            StmtKind::Block(_) | StmtKind::Break | StmtKind::Continue | StmtKind::Discard | StmtKind::Barrier => None,
        }
    }

    pub fn blocks(&self) -> Vec<&Block> {
        match &self.kind {
            StmtKind::Block(block) => vec![block],
            StmtKind::If { then, otherwise, .. } => vec![then, otherwise],
            StmtKind::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
            StmtKind::Loop(Loop { start, body, step, .. }) => vec![start, body, step],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match &mut self.kind {
            StmtKind::Block(block) => vec![block],
            StmtKind::If { then, otherwise, .. } => vec![then, otherwise],
            StmtKind::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
            StmtKind::Loop(Loop { start, body, step, .. }) => vec![start, body, step],
            _ => Vec::new(),
        }
    }
}

/// Visits each statement, and then those in it.
pub fn walk<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for statement in block {
        visit(statement);
        statement.blocks().into_iter().for_each(|inner| walk(inner, visit));
    }
}

/// Visits each statement after those in it, so what `visit` puts in its place is not visited again.
pub fn walk_mut(block: &mut Block, visit: &mut impl FnMut(&mut Stmt)) {
    for statement in block {
        statement.blocks_mut().into_iter().for_each(|inner| walk_mut(inner, visit));
        visit(statement);
    }
}
