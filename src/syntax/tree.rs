//! A small typed tree of a shader. Nodes are placed by ranges of token indices.

use std::collections::HashMap;
use std::ops::Range;

use super::types::{Scalar, Type};

#[derive(Debug, Default)]
pub struct Tree {
    /// Prototypes and definitions, in order.
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    pub structs: HashMap<String, Vec<(String, Type)>>,
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub name_token: usize,
    pub tokens: Range<usize>,
    pub returns: Type,
    pub parameters: Vec<Type>,
    /// The positions of `out` and `inout` parameters.
    pub outputs: Vec<usize>,
    pub body: Option<Stmt>,
}

#[derive(Debug)]
pub struct Global {
    pub name: String,
    pub storage: Storage,
    /// An [`ExprKind::Declare`].
    pub declaration: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Const,
    Uniform,
    /// A global that the shader shares with the stage before or after it.
    Interface,
    Global,
    Local,
}

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub tokens: Range<usize>,
    pub expressions: Vec<Expr>,
    pub children: Vec<Stmt>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StmtKind {
    /// Expressions or declarations.
    Plain,
    Block,
    /// The children are the two branches; the second may be missing.
    If,
    Switch,
    Case {
        is_default: bool,
    },
    /// The expressions are those of its head, and the child is its body.
    Loop {
        trips: Trips,
        runs_at_least_once: bool,
    },
    Return,
    Discard,
    Break,
    Continue,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trips {
    AtMost(f64),
    /// Its condition is always true.
    Endless,
    Unknown,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub tokens: Range<usize>,
    pub operands: Vec<Expr>,
    pub ty: Type,
    /// Whether GLSL counts it as a constant expression.
    pub is_constant: bool,
    /// The value of a constant scalar, where it was simple to find.
    pub value: Option<f64>,
}

#[derive(Debug, PartialEq)]
pub enum ExprKind {
    Literal,
    /// `None` if nothing declares it, as with `gl_FragCoord`.
    Variable(String, Option<Storage>),
    /// One variable of a declaration. The operand is its initialiser.
    Declare(String),
    Unary(String),
    Binary(String),
    /// `=` and its compound forms, or `++` and `--` with one operand.
    Assign(String),
    Ternary,
    Index,
    Field(String),
    Call(String, Callee),
    Sequence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// An index into [`Tree::functions`]: the first declaration that fits.
    Declared(usize),
    Constructor,
    /// A built-in, or a call that fits nothing.
    Other,
}

impl Expr {
    /// Visits this expression and then everything in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.operands.iter().for_each(|operand| operand.walk(visit));
    }

    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.operands.iter().any(|operand| operand.any(test))
    }

    /// The variable that this is, or is a part of.
    pub fn root_variable(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Variable(name, _) | ExprKind::Declare(name) => Some(name),
            ExprKind::Index | ExprKind::Field(_) => self.operands[0].root_variable(),
            _ => None,
        }
    }

    pub fn is_uniform(&self, wanted: &str) -> bool {
        matches!(&self.kind, ExprKind::Variable(name, Some(Storage::Uniform)) if name == wanted)
    }
}

impl Stmt {
    /// Visits this statement and then everything in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        self.children.iter().for_each(|child| child.walk(visit));
    }

    /// Every expression in it, outer ones first.
    pub fn all_expressions(&self) -> Vec<&Expr> {
        let mut all = Vec::new();
        self.walk(&mut |statement| statement.expressions.iter().for_each(|root| root.walk(&mut |expr| all.push(expr))));
        all
    }

    /// Whether control may reach the statement after this one.
    pub fn may_complete(&self) -> bool {
        match self.kind {
            StmtKind::Return | StmtKind::Discard | StmtKind::Break | StmtKind::Continue => false,
            StmtKind::Plain | StmtKind::Case { .. } => true,
            StmtKind::Block => self.children.iter().all(Self::may_complete),
            StmtKind::If => {
                let branch = |at: usize| self.children.get(at).is_none_or(Self::may_complete);
                self.expressions[0].value.map_or(branch(0) || branch(1), |taken| branch(usize::from(taken == 0.0)))
            }
            StmtKind::Loop { trips, runs_at_least_once } => {
                let body = &self.children[0];
                let reaches_test = !runs_at_least_once || body.may_complete() || body.jumps(StmtKind::Continue);
                body.jumps(StmtKind::Break) || (trips != Trips::Endless && reaches_test)
            }
            StmtKind::Switch => {
                let mut last_case = self.children.iter().rev().take_while(|child| !child.is_case());
                !self.children.iter().any(|child| child.kind == StmtKind::Case { is_default: true })
                    || self.children.iter().any(|child| child.jumps(StmtKind::Break))
                    || last_case.all(Self::may_complete)
            }
        }
    }

    pub fn is_case(&self) -> bool {
        matches!(self.kind, StmtKind::Case { .. })
    }

    /// Whether it holds a `break` or `continue` that leaves it.
    pub fn jumps(&self, jump: StmtKind) -> bool {
        match self.kind {
            StmtKind::Loop { .. } => false,
            StmtKind::Switch if jump == StmtKind::Break => false,
            kind => kind == jump || self.children.iter().any(|child| child.jumps(jump)),
        }
    }
}

impl Tree {
    /// Every expression in functions and in the declarations of globals, outer ones first.
    pub fn expressions(&self) -> Vec<&Expr> {
        let mut all = Vec::new();
        self.globals.iter().for_each(|global| global.declaration.walk(&mut |expr| all.push(expr)));
        all.extend(self.bodies().flat_map(Stmt::all_expressions));
        all
    }

    pub fn statements(&self) -> Vec<&Stmt> {
        let mut all = Vec::new();
        self.bodies().for_each(|body| body.walk(&mut |statement| all.push(statement)));
        all
    }

    fn bodies(&self) -> impl Iterator<Item = &Stmt> {
        self.functions.iter().filter_map(|function| function.body.as_ref())
    }

    /// The index of the definition that belongs to the declaration at `index`.
    pub fn definition(&self, index: usize) -> Option<usize> {
        let declared = &self.functions[index];
        let defines = |f: &Function| f.body.is_some() && f.name == declared.name && f.parameters == declared.parameters;
        self.functions[index..].iter().position(defines).map(|offset| index + offset)
    }

    /// The calls of declared functions within the function at `index`.
    pub fn calls_from(&self, index: usize) -> impl Iterator<Item = (usize, &Expr)> {
        self.functions[index].body.iter().flat_map(Stmt::all_expressions).filter_map(|expr| match expr.kind {
            ExprKind::Call(_, Callee::Declared(callee)) => Some((callee, expr)),
            _ => None,
        })
    }

    /// The functions that have a body, each after those that it calls. The code must have no recursion.
    pub fn callees_first(&self) -> Vec<usize> {
        fn visit(tree: &Tree, function: usize, order: &mut Vec<usize>) {
            if let Some(defined) = tree.definition(function).filter(|defined| !order.contains(defined)) {
                tree.calls_from(defined).for_each(|(callee, _)| visit(tree, callee, order));
                order.push(defined);
            }
        }
        let mut order = Vec::new();
        (0..self.functions.len()).for_each(|function| visit(self, function, &mut order));
        order
    }

    /// The expressions in `main` and in all that it calls.
    pub fn reachable_expressions(&self) -> Vec<&Expr> {
        let mut is_reached = vec![false; self.functions.len()];
        let mut queue: Vec<_> = self.functions.iter().position(|f| f.name == "main").into_iter().collect();
        let mut all = Vec::new();
        self.globals.iter().for_each(|global| global.declaration.walk(&mut |expr| all.push(expr)));
        while let Some(declared) = queue.pop() {
            let Some(index) = self.definition(declared).filter(|&index| !is_reached[index]) else { continue };
            is_reached[index] = true;
            queue.extend(self.calls_from(index).map(|(callee, _)| callee));
            all.extend(self.functions[index].body.iter().flat_map(Stmt::all_expressions));
        }
        all
    }

    /// `None` unless `ty` is a struct.
    pub fn fields_of(&self, ty: &Type) -> Option<&[(String, Type)]> {
        if let Type::Named(name) = ty { self.structs.get(name).map(Vec::as_slice) } else { None }
    }

    /// The way to each scalar in a value of type `ty`, such as `.v[1]`. `None` if there are more than `most`.
    pub fn scalars_of(&self, ty: &Type, most: usize) -> Option<Vec<(String, Scalar)>> {
        let parts: Vec<_> = match ty {
            Type::Vector(scalar, 1) => return Some(vec![(String::new(), *scalar)]),
            Type::Named(name) => {
                self.structs.get(name)?.iter().map(|(field, ty)| (format!(".{field}"), ty.clone())).collect()
            }
            _ => (0..ty.length().filter(|&length| length <= most)?)
                .map(|index| (format!("[{index}]"), ty.element()))
                .collect(),
        };
        let mut scalars = Vec::new();
        for (step, ty) in parts {
            let inner = self.scalars_of(&ty, most.checked_sub(scalars.len() + 1)?)?;
            scalars.extend(inner.into_iter().map(|(path, scalar)| (format!("{step}{path}"), scalar)));
        }
        Some(scalars)
    }

    /// A rough count of the statements that one run of `main` executes.
    pub fn cost(&self) -> f64 {
        const GUESSED_TRIPS: f64 = 100.0;
        fn cost_of(statement: &Stmt, functions: &[f64]) -> f64 {
            let mut cost = 1.0 + statement.children.iter().map(|child| cost_of(child, functions)).sum::<f64>();
            for root in &statement.expressions {
                root.walk(&mut |expr| {
                    if let ExprKind::Call(_, Callee::Declared(callee)) = expr.kind {
                        cost += functions.get(callee).unwrap_or(&GUESSED_TRIPS);
                    }
                });
            }
            match statement.kind {
                StmtKind::Loop { trips: Trips::AtMost(trips), .. } => cost * trips,
                StmtKind::Loop { .. } => cost * GUESSED_TRIPS,
                _ => cost,
            }
        }
        let mut costs = Vec::new();
        for function in &self.functions {
            costs.push(function.body.as_ref().map_or(GUESSED_TRIPS, |body| cost_of(body, &costs)));
        }
        costs.into_iter().fold(1.0, f64::max)
    }
}
