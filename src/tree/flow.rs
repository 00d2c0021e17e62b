//! Where control can go, and how often a loop goes round.

use rustc_hash::FxHashMap;

use super::module::Module;
use super::node::{ExprId, ExprKind, FunctionId, Loop, Stmt, StmtKind, VariableId};
use super::operator::{BinaryOp, Operation};
use super::types::Type;

/// Of `for (int index = first; index < bound; index += stride)` and its like, whose body leaves the index alone.
pub struct Header {
    pub index: VariableId,
    pub first: ExprId,
    pub comparison: BinaryOp,
    pub bound: ExprId,
    pub stride: i64,
}

/// Whether control may reach the end of `block`.
pub fn may_complete(module: &Module, block: &[Stmt]) -> bool {
    block.iter().all(|statement| match &statement.kind {
        StmtKind::Return(_) | StmtKind::Discard | StmtKind::Break | StmtKind::Continue => false,
        StmtKind::Expr(_) | StmtKind::Declare(..) | StmtKind::Barrier => true,
        StmtKind::Block(inner) => may_complete(module, inner),
        StmtKind::If { .. } => module.live_blocks(statement).into_iter().any(|branch| may_complete(module, branch)),
        StmtKind::Loop(repeated @ Loop { body, tests_first, .. }) => {
            let reaches_test = || *tests_first || may_complete(module, body) || body.iter().any(Stmt::continues);
            body.iter().any(Stmt::breaks) || (!module.is_always_true(repeated) && reaches_test())
        }
        StmtKind::Switch { cases, .. } => {
            cases.iter().all(|case| case.label.is_some())
                || cases.iter().flat_map(|case| &case.body).any(Stmt::breaks)
                || cases.last().is_none_or(|last| may_complete(module, &last.body))
        }
    })
}

impl Stmt {
    fn has_inside(&self, test: fn(&Self) -> bool) -> bool {
        self.blocks().into_iter().flatten().any(test)
    }

    /// Whether it is or holds a `break` that leaves it.
    pub fn breaks(&self) -> bool {
        match self.kind {
            StmtKind::Loop(_) | StmtKind::Switch { .. } => false,
            _ => matches!(self.kind, StmtKind::Break) || self.has_inside(Self::breaks),
        }
    }

    /// Whether it is or holds a `continue` that leaves it.
    pub fn continues(&self) -> bool {
        matches!(self.kind, StmtKind::Continue)
            || (!matches!(self.kind, StmtKind::Loop(_)) && self.has_inside(Self::continues))
    }

    /// Whether it or any statement in it is of such a kind.
    pub fn holds(&self, test: &impl Fn(&StmtKind) -> bool) -> bool {
        test(&self.kind) || self.blocks().into_iter().flatten().any(|inner| inner.holds(test))
    }

    pub fn returns(&self) -> bool {
        self.holds(&|kind| matches!(kind, StmtKind::Return(_)))
    }

    pub fn discards(&self) -> bool {
        self.holds(&|kind| matches!(kind, StmtKind::Discard))
    }
}

impl Module {
    /// The blocks in a statement, less the branch that a constant rules out.
    pub fn live_blocks<'s>(&self, statement: &'s Stmt) -> Vec<&'s Vec<Stmt>> {
        match &statement.kind {
            StmtKind::If { condition, then, otherwise } if self[*condition].value.is_some() => {
                vec![if self[*condition].bits() == Some(1) { then } else { otherwise }]
            }
            _ => statement.blocks(),
        }
    }

    pub fn is_always_true(&self, repeated: &Loop) -> bool {
        repeated.condition.is_none_or(|condition| self[condition].bits() == Some(1))
    }

    pub fn header(&self, repeated: &Loop) -> Option<Header> {
        let ([start], [step], Some(test)) = (&repeated.start[..], &repeated.step[..], repeated.condition) else {
            return None;
        };
        let (&StmtKind::Declare(index, Some(first)), &StmtKind::Expr(step)) = (&start.kind, &step.kind) else {
            return None;
        };
        let against_index = |expr: ExprId| match self[expr].operands[..] {
            [left, right] if self[left].kind == ExprKind::Variable(index) => Some(right),
            _ => None,
        };
        let (bound, by) = (against_index(test)?, self.whole_number(against_index(step)?)?);
        let stride = match self[step].kind {
            ExprKind::Assign(Some(BinaryOp::Add)) | ExprKind::Postfix(BinaryOp::Add) => by,
            ExprKind::Assign(Some(BinaryOp::Subtract)) | ExprKind::Postfix(BinaryOp::Subtract) => -by,
            _ => return None,
        };
        let ExprKind::Apply(Operation::Binary(comparison)) = self[test].kind else { return None };
        let is_left_alone = || !self.written_in(&repeated.body).any(|written| written == index);
        (self[index].ty == Type::INT && is_left_alone()).then_some(Header { index, first, comparison, bound, stride })
    }

    fn whole_number(&self, expr: ExprId) -> Option<i64> {
        self[expr].bits().map(|bits| bits.cast_signed().into())
    }

    /// How often a loop with a [`Header`] of constants goes round, unless the body leaves it.
    pub fn trips(&self, repeated: &Loop) -> Option<usize> {
        let Header { first, comparison, bound, stride, .. } = self.header(repeated)?;
        let first = self.whole_number(first)?;
        let distance = match (comparison, stride.signum(), self.whole_number(bound)? - first) {
            (BinaryOp::Less, 1, ahead) => ahead,
            (BinaryOp::LessEqual, 1, ahead) => ahead + 1,
            (BinaryOp::Greater, -1, ahead) => -ahead,
            (BinaryOp::GreaterEqual, -1, ahead) => 1 - ahead,
            _ => return None,
        };
        let trips = distance.max(0).cast_unsigned().div_ceil(stride.unsigned_abs());
        let never_wraps = i32::try_from(first + trips.cast_signed() * stride).is_ok();
        never_wraps.then_some(trips as usize)
    }

    /// A rough count of the statements that one run of `entry` executes.
    pub fn cost(&self, entry: FunctionId) -> f64 {
        let mut costs = FxHashMap::default();
        for function in self.reached_from(entry) {
            costs.insert(function, 1.0 + self.cost_of(&self[function].body, &costs));
        }
        costs[&entry]
    }

    fn cost_of(&self, block: &[Stmt], functions: &FxHashMap<FunctionId, f64>) -> f64 {
        const GUESSED_TRIPS: f64 = 100.0;
        let cost_of = |statement: &Stmt| {
            let mut cost = 1.0 + statement.blocks().iter().map(|inner| self.cost_of(inner, functions)).sum::<f64>();
            let mut add_call = |expr: ExprId| {
                if let ExprKind::Call(callee) = self[expr].kind {
                    cost += functions[&callee];
                }
            };
            statement.expression().into_iter().for_each(|root| self.visit(root, &mut add_call));
            match &statement.kind {
                StmtKind::Loop(repeated) => cost * self.trips(repeated).map_or(GUESSED_TRIPS, |trips| trips as f64),
                _ => cost,
            }
        };
        block.iter().map(cost_of).sum()
    }
}
