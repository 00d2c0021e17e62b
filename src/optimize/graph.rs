//! Values as a graph in which no two nodes are alike. A node's operands come before it.

use std::ops::Index;

use rustc_hash::FxHashMap;

use super::integers::Range;
use crate::tree::{self, BinaryOp, Operand, Operation, Scalar, Type, UnaryOp, VariableId};

pub type Id = usize;

/// Each is one number, but for a load or an `Apply`, which may be several.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(u32),
    /// Where the invocation's block starts along an axis, in units of its alignment.
    Start(usize),
    /// A variable of a loop or a guard. Within that it has the value at the top, and after it the last.
    Cell(usize),
    /// A component of a uniform or a constant, or of its element at an index.
    Given(VariableId, Option<Id>, usize),
    Load(VariableId, Id),
    /// A load that comes from shared memory: from one of its loop's tiles, at a place among that tile's loads.
    Staged {
        tile: usize,
        place: usize,
    },
    /// Integers with their factors, in order, and a constant. None is itself a sum.
    Sum(Vec<(Id, i32)>, i32),
    Apply(Operation, Vec<(Type, Vec<Id>)>),
    Part(Id, usize),
    Select([Id; 3]),
}

impl Node {
    pub fn operands(&self) -> Vec<Id> {
        match self {
            Self::Constant(_) | Self::Start(_) | Self::Cell(_) | Self::Staged { .. } => Vec::new(),
            Self::Given(_, index, _) => Vec::from_iter(*index),
            Self::Load(_, only) | Self::Part(only, _) => vec![*only],
            Self::Sum(terms, _) => terms.iter().map(|&(term, _)| term).collect(),
            Self::Apply(_, operands) => operands.iter().flat_map(|(_, parts)| parts).copied().collect(),
            Self::Select(all) => all.to_vec(),
        }
    }
}

pub struct Entry {
    pub node: Node,
    pub ty: Type,
    /// It holds wherever the node is computed, whatever conditions led there.
    pub range: Range,
}

#[derive(Default)]
pub struct Graph {
    entries: Vec<Entry>,
    known: FxHashMap<(Node, Type), Id>,
}

impl Index<Id> for Graph {
    type Output = Entry;

    fn index(&self, id: Id) -> &Entry {
        &self.entries[id]
    }
}

impl Graph {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn add(&mut self, node: Node, ty: Type) -> Id {
        self.add_within(node, ty, Range::ANY)
    }

    pub fn add_within(&mut self, node: Node, ty: Type, range: Range) -> Id {
        let node = if range.low == range.high { Node::Constant(range.low as u32) } else { node };
        *self.known.entry((node, ty)).or_insert_with_key(|(node, ty)| {
            self.entries.push(Entry { node: node.clone(), ty: ty.clone(), range });
            self.entries.len() - 1
        })
    }

    /// `node` must have the same value, and no operands.
    pub fn replace(&mut self, id: Id, node: Node) {
        self.entries[id].node = node;
    }

    pub fn cell(&mut self, ty: Type, range: Range) -> Id {
        self.add_within(Node::Cell(self.len()), ty, range)
    }

    pub fn constant(&mut self, scalar: Scalar, bits: u32) -> Id {
        let range = if scalar == Scalar::Int { Range::only(bits.cast_signed().into()) } else { Range::ANY };
        self.add_within(Node::Constant(bits), Type::Vector(scalar, 1), range)
    }

    pub fn bits(&self, id: Id) -> Option<u32> {
        if let Node::Constant(bits) = self[id].node { Some(bits) } else { None }
    }

    /// The numbers of a node that may have several.
    pub fn parts(&mut self, whole: Id) -> Vec<Id> {
        if self[whole].ty.is_scalar() {
            return vec![whole];
        }
        let scalars = self[whole].ty.scalars().into_iter().enumerate();
        scalars.map(|(at, scalar)| self.add(Node::Part(whole, at), Type::Vector(scalar, 1))).collect()
    }

    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        match self.bits(condition) {
            Some(0) => otherwise,
            None if then != otherwise => {
                let range = self[then].range.union(self[otherwise].range);
                self.add_within(Node::Select([condition, then, otherwise]), self[then].ty.clone(), range)
            }
            _ => then,
        }
    }

    pub fn or(&mut self, a: Id, b: Id) -> Id {
        let yes = self.constant(Scalar::Bool, 1);
        if a == b || self.bits(b) == Some(0) { a } else { self.select(a, yes, b) }
    }

    pub fn and(&mut self, a: Id, b: Id) -> Id {
        let no = self.constant(Scalar::Bool, 0);
        if a == b || self.bits(b) == Some(1) { a } else { self.select(a, b, no) }
    }

    pub fn not(&mut self, a: Id) -> Id {
        self.scalar(Operation::Unary(UnaryOp::Not), &[a], &Type::BOOL)
    }

    pub fn binary(&mut self, a: Id, op: BinaryOp, b: Id) -> Id {
        let ty = op.result(&self[a].ty, &self[b].ty);
        self.scalar(Operation::Binary(op), &[a, b], &ty)
    }

    /// An operation on single numbers.
    pub fn scalar(&mut self, operation: Operation, operands: &[Id], ty: &Type) -> Id {
        if operation == Operation::Construct && self[operands[0]].ty == *ty {
            return operands[0];
        }
        let are_all = |test: &dyn Fn(&Entry) -> bool| operands.iter().all(|&operand| test(&self[operand]));
        if are_all(&|it| it.ty == Type::INT)
            && !are_all(&|it| matches!(it.node, Node::Constant(_)))
            && let Some(simplified) = self.on_integers(operation, operands)
        {
            return simplified;
        }
        let operands = operands.iter().map(|&operand| (self[operand].ty.clone(), vec![operand])).collect();
        self.apply(operation, operands, ty)[0]
    }

    /// An operation as it stands. Constants are folded as the reference engine would compute them.
    pub fn apply(&mut self, operation: Operation, operands: Vec<(Type, Vec<Id>)>, ty: &Type) -> Vec<Id> {
        let bits = operands.iter().map(|(_, parts)| parts.iter().map(|&part| self.bits(part)).collect());
        let folded = bits.collect::<Option<Vec<Vec<u32>>>>().and_then(|bits| {
            let known = operands.iter().zip(&bits).map(|((ty, _), components)| Operand { ty, components });
            tree::evaluate(operation, &Vec::from_iter(known), ty)
        });
        if let Some(folded) = folded {
            return ty.scalars().into_iter().zip(folded).map(|(scalar, bits)| self.constant(scalar, bits)).collect();
        }
        let whole = self.add(Node::Apply(operation, operands), ty.clone());
        self.parts(whole)
    }
}
