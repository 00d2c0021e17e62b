//! A whole shader, and the ways to add to it and to look through it.

use std::ops::{Index, IndexMut};

use la_arena::Arena;
use rustc_hash::FxHashSet;

use super::builtin::Builtin;
use super::node::{
    Block, Constant, Expr, ExprId, ExprKind, Function, FunctionId, Stmt, StmtKind, Storage, Tokens, Variable,
    VariableId, walk, walk_mut,
};
use super::operator::{BinaryOp, Operation, UnaryOp};
use super::types::Type;

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Operands stand before the expressions that use them, until a pass changes one in place.
    pub expressions: Arena<Expr>,
    pub variables: Arena<Variable>,
    pub functions: Arena<Function>,
    /// The declarations of private globals, which run in this order before `main`.
    pub globals: Block,
    /// A compute shader's workgroup.
    pub workgroup: Option<[usize; 2]>,
    pub(super) structs: usize,
}

macro_rules! index_by {
    ($($id:ty => $arena:ident: $node:ty,)*) => {$(
        impl Index<$id> for Module {
            type Output = $node;

            fn index(&self, id: $id) -> &$node {
                &self.$arena[id]
            }
        }

        impl IndexMut<$id> for Module {
            fn index_mut(&mut self, id: $id) -> &mut $node {
                &mut self.$arena[id]
            }
        }
    )*};
}

index_by! {
    ExprId => expressions: Expr,
    VariableId => variables: Variable,
    FunctionId => functions: Function,
}

/// Adding expressions. Each gets its precision, and its value if it is constant.
impl Module {
    pub fn add(&mut self, kind: ExprKind, operands: Vec<ExprId>, ty: Type, tokens: Tokens) -> ExprId {
        let expr = Expr { kind, operands, ty, precision: None, value: None, tokens };
        let (precision, value) = (self.settle_precision(&expr), self.fold(&expr));
        self.expressions.alloc(Expr { precision, value, ..expr })
    }

    pub fn literal(&mut self, ty: Type, value: impl Into<Constant>) -> ExprId {
        let (kind, value) = (ExprKind::Literal, Some(value.into()));
        self.expressions.alloc(Expr { kind, operands: Vec::new(), ty, precision: None, value, tokens: 0..0 })
    }

    pub fn int(&mut self, value: usize) -> ExprId {
        self.literal(Type::INT, [value as u32])
    }

    pub fn bool(&mut self, value: bool) -> ExprId {
        self.literal(Type::BOOL, [u32::from(value)])
    }

    pub fn read(&mut self, variable: VariableId) -> ExprId {
        self.add(ExprKind::Variable(variable), Vec::new(), self[variable].ty.clone(), 0..0)
    }

    pub fn not(&mut self, operand: ExprId) -> ExprId {
        self.add(ExprKind::Apply(Operation::Unary(UnaryOp::Not)), vec![operand], Type::BOOL, 0..0)
    }

    pub fn binary(&mut self, left: ExprId, op: BinaryOp, right: ExprId) -> ExprId {
        let ty = op.result(&self[left].ty, &self[right].ty);
        self.add(ExprKind::Apply(Operation::Binary(op)), vec![left, right], ty, 0..0)
    }

    pub fn builtin(&mut self, builtin: Builtin, arguments: Vec<ExprId>) -> ExprId {
        let ty = builtin.result(&Vec::from_iter(arguments.iter().map(|&argument| &self[argument].ty)));
        self.add(ExprKind::Apply(Operation::Builtin(builtin)), arguments, ty, 0..0)
    }

    pub fn call(&mut self, function: FunctionId, arguments: Vec<ExprId>) -> ExprId {
        self.add(ExprKind::Call(function), arguments, self[function].returns.clone(), 0..0)
    }

    /// The element or field at a constant `index`.
    pub fn part(&mut self, whole: ExprId, index: usize) -> ExprId {
        let (kind, operands) = match self[whole].ty {
            Type::Struct(_) => (ExprKind::Field(index), vec![whole]),
            _ => (ExprKind::Index, vec![whole, self.int(index)]),
        };
        self.add(kind, operands, self[whole].ty.part(index), 0..0)
    }

    /// The statement `target = value`, or `target op= value`.
    pub fn assign(&mut self, target: ExprId, op: Option<BinaryOp>, value: ExprId) -> Stmt {
        StmtKind::Expr(self.add(ExprKind::Assign(op), vec![target, value], self[target].ty.clone(), 0..0)).into()
    }

    /// Declares a new local in `block`, and gives an expression that names it.
    pub fn local(&mut self, name: &str, ty: Type, initial: Option<ExprId>, block: &mut Block) -> ExprId {
        let precision = initial.and_then(|initial| self[initial].precision);
        let variable = self.variables.alloc(Variable { precision, ..Variable::new(name, ty, Storage::Local) });
        block.push(StmtKind::Declare(variable, initial).into());
        self.read(variable)
    }
}

impl Module {
    pub fn function_named(&self, name: &str) -> Option<FunctionId> {
        self.functions.iter().find_map(|(id, function)| (function.name == name).then_some(id))
    }

    /// Whether any code names a variable, even code that never runs.
    pub fn names(&self, variable: VariableId) -> bool {
        self.expressions.values().any(|expr| expr.kind == ExprKind::Variable(variable))
    }

    /// The variable that an expression is, or is a part of.
    pub fn root(&self, expr: ExprId) -> Option<VariableId> {
        match self[expr].kind {
            ExprKind::Variable(variable) => Some(variable),
            _ if self[expr].is_part() => self.root(self[expr].operands[0]),
            _ => None,
        }
    }

    /// Visits an expression, and then all that running it evaluates.
    pub fn visit(&self, expr: ExprId, visit: &mut impl FnMut(ExprId)) {
        visit(expr);
        self[expr].live_operands().iter().for_each(|&operand| self.visit(operand, visit));
    }

    pub fn has_call(&self, expr: ExprId) -> bool {
        let mut has_call = false;
        self.visit(expr, &mut |part| has_call |= matches!(self[part].kind, ExprKind::Call(_)));
        has_call
    }

    /// Every expression that running `block` may evaluate, but not those of the functions that it calls.
    pub fn expressions_in(&self, block: &[Stmt]) -> Vec<ExprId> {
        let mut all = Vec::new();
        walk(block, &mut |statement| {
            statement.expression().into_iter().for_each(|root| self.visit(root, &mut |expr| all.push(expr)));
        });
        all
    }

    /// The functions that the globals and `entry` lead to, each after those that it calls.
    pub fn reached_from(&self, entry: FunctionId) -> Vec<FunctionId> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        self.add_callees(&self.globals, &mut order, &mut seen);
        self.add_callees(&self[entry].body, &mut order, &mut seen);
        order.extend(seen.insert(entry).then_some(entry));
        order
    }

    fn add_callees(&self, block: &Block, order: &mut Vec<FunctionId>, seen: &mut FxHashSet<FunctionId>) {
        for expr in self.expressions_in(block) {
            if let ExprKind::Call(callee) = self[expr].kind
                && seen.insert(callee)
            {
                self.add_callees(&self[callee].body, order, seen);
                order.push(callee);
            }
        }
    }

    /// The blocks that running `entry` may come to.
    pub fn blocks_reached_from(&self, entry: FunctionId) -> impl Iterator<Item = &Block> {
        std::iter::once(&self.globals).chain(self.reached_from(entry).into_iter().map(|id| &self[id].body))
    }

    pub fn expressions_reached_from(&self, entry: FunctionId) -> Vec<ExprId> {
        self.blocks_reached_from(entry).flat_map(|block| self.expressions_in(block)).collect()
    }

    /// The variables that running `entry` may read or write, in the order of their declarations.
    pub fn variables_reached_from(&self, entry: FunctionId) -> Vec<VariableId> {
        let named =
            |expr: ExprId| if let ExprKind::Variable(variable) = self[expr].kind { Some(variable) } else { None };
        let mut variables: Vec<_> = self.expressions_reached_from(entry).into_iter().filter_map(named).collect();
        variables.sort();
        variables.dedup();
        variables
    }

    /// The output that a fragment shader's colour goes to, if `entry` leads to a use of it.
    pub fn colour_output(&self, entry: FunctionId) -> Option<VariableId> {
        let is_colour =
            |variable: &Variable| variable.storage == Storage::Output && *variable.ty.without_array() == Type::VEC4;
        self.variables_reached_from(entry).into_iter().find(|&variable| is_colour(&self[variable]))
    }

    /// Whether an index that is not constant leads to this part of a variable. A buffer's own index does not count.
    pub fn is_indexed_at_run_time(&self, place: ExprId) -> bool {
        let expr = &self[place];
        let is_buffer = || self.root(place).is_some_and(|root| matches!(self[root].storage, Storage::Buffer { .. }));
        let is_here = expr.kind == ExprKind::Index && self[expr.operands[1]].value.is_none() && !is_buffer();
        is_here || (expr.is_part() && self.is_indexed_at_run_time(expr.operands[0]))
    }

    pub fn has_loop(&self, entry: FunctionId) -> bool {
        self.blocks_reached_from(entry)
            .flatten()
            .any(|statement| statement.holds(&|kind| matches!(kind, StmtKind::Loop(_))))
    }

    pub fn may_discard(&self, entry: FunctionId) -> bool {
        self.blocks_reached_from(entry).flatten().any(Stmt::discards)
    }

    /// Replaces the declarations of the globals, and then each function's body.
    pub fn rewrite_blocks(&mut self, mut rewrite: impl FnMut(&mut Self, Block) -> Block) {
        let globals = std::mem::take(&mut self.globals);
        self.globals = rewrite(self, globals);
        for function in Vec::from_iter(self.functions.iter().map(|(id, _)| id)) {
            let body = std::mem::take(&mut self[function].body);
            self[function].body = rewrite(self, body);
        }
    }

    /// Lets `rewrite` change every statement, inner ones first.
    pub fn rewrite_statements(&mut self, mut rewrite: impl FnMut(&mut Self, &mut Stmt)) {
        self.rewrite_blocks(|module, mut block| {
            walk_mut(&mut block, &mut |statement| rewrite(module, statement));
            block
        });
    }

    /// Lets `rewrite` change in place each expression that there is now and that is not constant.
    pub fn rewrite_expressions(&mut self, mut rewrite: impl FnMut(&mut Self, ExprId)) {
        let variable = self.expressions.iter().filter_map(|(id, expr)| expr.value.is_none().then_some(id));
        Vec::from_iter(variable).into_iter().for_each(|expr| rewrite(self, expr));
    }
}
