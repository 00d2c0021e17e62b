//! A tolerant tree, for hints on code that ANGLE has refused. What it cannot work out, it leaves unknown.

mod expression;
mod guess;
mod lower;

use std::collections::HashMap;
use std::ops::Range;

pub use guess::Guess;

/// Nodes are placed by ranges of token indices.
#[derive(Debug, Default)]
pub struct Outline {
    /// Prototypes and definitions, in order.
    pub functions: Vec<Routine>,
    /// Each is a [`TermKind::Declare`].
    globals: Vec<Term>,
    /// The token and the number of components of each uniform.
    pub uniforms: Vec<(usize, usize)>,
    pub structs: HashMap<String, Vec<(String, Guess)>>,
}

#[derive(Debug)]
pub struct Routine {
    pub name: String,
    pub name_token: usize,
    pub tokens: Range<usize>,
    pub returns: Guess,
    pub parameters: Vec<Guess>,
    pub body: Option<Clause>,
}

/// A statement.
#[derive(Debug)]
pub struct Clause {
    /// A keyword stands before its terms, as in `if` and `return`.
    pub has_keyword: bool,
    pub tokens: Range<usize>,
    pub terms: Vec<Term>,
    pub children: Vec<Clause>,
}

/// An expression.
#[derive(Debug)]
pub struct Term {
    pub kind: TermKind,
    pub tokens: Range<usize>,
    pub operands: Vec<Term>,
    pub ty: Guess,
    /// The value of a constant `int`, where it was simple to find.
    value: Option<i32>,
}

#[derive(Debug, PartialEq)]
pub enum TermKind {
    Literal,
    Variable(String),
    /// One variable of a declaration. The operand is its initialiser.
    Declare(String),
    Unary,
    Binary(String),
    /// `=` and its compound forms, or `++` and `--` with one operand.
    Assign,
    Ternary,
    Index,
    Field(String),
    Call(String, Callee),
    Sequence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// An index into [`Outline::functions`]: the first declaration that fits.
    Declared(usize),
    Constructor,
    /// A built-in, or a call that fits nothing.
    Other,
}

impl Term {
    fn add_to<'a>(&'a self, all: &mut Vec<&'a Self>) {
        all.push(self);
        self.operands.iter().for_each(|operand| operand.add_to(all));
    }
}

impl Clause {
    fn add_to<'a>(&'a self, all: &mut Vec<&'a Self>) {
        all.push(self);
        self.children.iter().for_each(|child| child.add_to(all));
    }
}

fn clauses_in(functions: &[Routine]) -> Vec<&Clause> {
    let mut all = Vec::new();
    functions.iter().flat_map(|function| &function.body).for_each(|body| body.add_to(&mut all));
    all
}

fn terms_in<'a>(globals: &'a [Term], functions: &'a [Routine]) -> Vec<&'a Term> {
    let mut all = Vec::new();
    let roots = clauses_in(functions).into_iter().flat_map(|clause| &clause.terms);
    globals.iter().chain(roots).for_each(|root| root.add_to(&mut all));
    all
}

impl Outline {
    /// Outer ones first.
    pub fn terms(&self) -> Vec<&Term> {
        terms_in(&self.globals, &self.functions)
    }

    /// Outer ones first.
    pub fn clauses(&self) -> Vec<&Clause> {
        clauses_in(&self.functions)
    }

    /// The index of the definition that belongs to the declaration at `index`.
    pub fn definition(&self, index: usize) -> Option<usize> {
        let declared = &self.functions[index];
        let defines = |f: &Routine| f.body.is_some() && f.name == declared.name && f.parameters == declared.parameters;
        self.functions[index..].iter().position(defines).map(|offset| index + offset)
    }

    /// The calls of declared functions within the function at `index`.
    pub fn calls_from(&self, index: usize) -> impl Iterator<Item = (usize, &Term)> {
        terms_in(&[], &self.functions[index..=index]).into_iter().filter_map(|term| match term.kind {
            TermKind::Call(_, Callee::Declared(callee)) => Some((callee, term)),
            _ => None,
        })
    }
}
