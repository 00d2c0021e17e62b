//! Code that Mesa's software renderers are known to run wrongly, with no error.

use rustc_hash::FxHashMap;

use super::capabilities::Capabilities;
use crate::tree::{ExprId, ExprKind, FunctionId, Module, Stmt, StmtKind, walk};

/// Each keeps its masks on a stack of a fixed size, 32 and 80, and goes on when that overflows.
const SOFTPIPE_DEPTH: usize = 30;
const LLVMPIPE_DEPTH: usize = 76;

/// Mesa writes out a loop of up to this many trips, and nests what follows each test that may end it.
const MOST_UNROLLED_TRIPS: usize = 32;

/// llvmpipe leaves all loops after 65,535 trips in total. It also goes once through those that no output enters.
pub const LOOP_BUDGET: u64 = 60_000;
pub const SPENT_BUDGET: &str = "llvmpipe cuts loops short after 65,535 iterations";

#[derive(Clone, Copy, PartialEq)]
pub enum Mesa {
    Llvmpipe,
    Softpipe,
}

impl Mesa {
    pub fn of(driver: &Capabilities) -> Option<Self> {
        [Self::Llvmpipe, Self::Softpipe].into_iter().find(|mesa| driver.renderer.contains(mesa.name()))
    }

    fn name(self) -> &'static str {
        if self == Self::Llvmpipe { "llvmpipe" } else { "softpipe" }
    }

    /// The code must be normalized.
    pub fn known_fault(self, module: &Module, entry: FunctionId) -> Option<String> {
        let targets = || module.expressions_reached_from(entry).into_iter().flat_map(|expr| module.targets(expr));
        let why = if depth(module, entry) > if self == Self::Llvmpipe { LLVMPIPE_DEPTH } else { SOFTPIPE_DEPTH } {
            "is wrong where conditions nest this deeply"
        } else if self == Self::Softpipe && targets().any(|target| module.is_indexed_at_run_time(target)) {
            "misplaces a store whose index differs between outputs"
        } else if module.reached_from(entry).into_iter().any(|id| continues_from_inner_switch(&module[id].body, 0)) {
            "is wrong where `continue` leaves two switches"
        } else {
            return None;
        };
        Some(format!("{} {why}", self.name()))
    }
}

/// Unless the code shows that its loops stay within [`LOOP_BUDGET`]. It has more statements than trips.
pub fn may_spend_budget(module: &Module, entry: FunctionId) -> bool {
    let mut is_unbounded = false;
    let mut look = |statement: &Stmt| {
        is_unbounded |= matches!(&statement.kind, StmtKind::Loop(repeated) if module.trips(repeated).is_none());
    };
    module.blocks_reached_from(entry).for_each(|block| walk(block, &mut look));
    is_unbounded || (module.has_loop(entry) && module.cost(entry) > LOOP_BUDGET as f64)
}

/// `switches` are open between the block and its loop.
fn continues_from_inner_switch(block: &[Stmt], switches: usize) -> bool {
    block.iter().any(|statement| {
        let switches = match statement.kind {
            StmtKind::Continue => return switches > 1,
            StmtKind::Switch { .. } => switches + 1,
            StmtKind::Loop(_) => 0,
            _ => switches,
        };
        statement.blocks().into_iter().any(|block| continues_from_inner_switch(block, switches))
    })
}

/// A bound on how deeply conditions nest once Mesa has inlined every call and turned jumps into conditions.
fn depth(module: &Module, entry: FunctionId) -> usize {
    let mut nesting = Nesting { module, functions: FxHashMap::default() };
    for function in module.reached_from(entry) {
        let depth = nesting.of_block(&module[function].body).deepest;
        nesting.functions.insert(function, depth);
    }
    nesting.functions[&entry]
}

struct Nesting<'a> {
    module: &'a Module,
    functions: FxHashMap<FunctionId, usize>,
}

#[derive(Clone, Copy, Default)]
struct Depths {
    deepest: usize,
    /// How much deeper the code after it lies, because it may jump past that.
    after: usize,
}

impl Nesting<'_> {
    fn of_block(&self, block: &[Stmt]) -> Depths {
        block.iter().map(|statement| self.of_statement(statement)).fold(Depths::default(), Self::then)
    }

    fn then(first: Depths, second: Depths) -> Depths {
        Depths {
            deepest: first.deepest.max(first.after.saturating_add(second.deepest)),
            after: first.after.saturating_add(second.after),
        }
    }

    fn of_statement(&self, statement: &Stmt) -> Depths {
        let own = statement.expression().map_or(0, |expr| self.of_expression(expr));
        let blocks: Vec<_> = statement.blocks().into_iter().map(|block| self.of_block(block)).collect();
        let inner = blocks.iter().map(|block| block.deepest).max().unwrap_or(0);
        let (deepest, after) = match &statement.kind {
            StmtKind::If { .. } => {
                let jumps = statement.breaks() || statement.continues() || statement.returns();
                (1 + inner, usize::from(jumps) + blocks[0].after.max(blocks[1].after))
            }
            // A loop that is gone through once, with a condition for each case.
            StmtKind::Switch { cases, .. } => {
                let jumps = blocks.iter().map(|block| block.after).fold(0, usize::saturating_add);
                (1 + cases.len() + jumps + inner, usize::from(statement.continues() || statement.returns()))
            }
            StmtKind::Loop(repeated) => {
                let copies = self.module.trips(repeated).filter(|&trips| trips <= MOST_UNROLLED_TRIPS).unwrap_or(1);
                (1 + inner + copies.saturating_sub(1) * blocks[1].after, usize::from(statement.returns()))
            }
            _ => (inner, blocks.first().map_or(0, |block| block.after)),
        };
        Depths { deepest: deepest.max(own), after }
    }

    fn of_expression(&self, id: ExprId) -> usize {
        let expr = &self.module[id];
        let branches = matches!(expr.kind, ExprKind::Ternary | ExprKind::And | ExprKind::Or);
        let operands = expr.live_operands().iter().enumerate();
        let operands = operands.map(|(at, &operand)| self.of_expression(operand) + usize::from(branches && at > 0));
        let callee = if let ExprKind::Call(function) = expr.kind { self.functions[&function] } else { 0 };
        operands.fold(callee, usize::max)
    }
}
