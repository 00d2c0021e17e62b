//! Calls. Small functions are inlined, and the others become routines, so that code grows only in step with its source.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Compiler, Frame, Home};
use crate::compile::Stage;
use crate::device::reference::builder::{Builder, Cells, Content};
use crate::device::reference::code::{Register, Step, Table};
use crate::tree::{ExprId, ExprKind, FunctionId, Module, Stmt, StmtKind, Variable, walk};

/// In components of expressions, with all that it inlines itself.
const LARGEST_INLINED: usize = 1000;

/// Where a routine's callers put its arguments and find its result.
pub struct Subroutine {
    routine: usize,
    parameters: Vec<Table>,
    result: Table,
}

pub fn worth_inlining(stage: &Stage, module: &Module, entry: FunctionId) -> FxHashSet<FunctionId> {
    let callee = |expr: ExprId| if let ExprKind::Call(function) = module[expr].kind { Some(function) } else { None };
    let mut calls = FxHashMap::<_, usize>::default();
    module
        .expressions_reached_from(entry)
        .into_iter()
        .filter_map(callee)
        .for_each(|function| *calls.entry(function).or_default() += 1);

    let mut sizes = FxHashMap::default();
    for id in module.reached_from(entry) {
        let (function, mut size) = (&module[id], 0_usize);
        walk(&function.body, &mut |statement| {
            size +=
                if let StmtKind::Declare(variable, _) = statement.kind { module[variable].ty.components() } else { 1 };
        });
        for expr in module.expressions_in(&function.body) {
            let inner = callee(expr).and_then(|callee| sizes.get(&callee)).unwrap_or(&0);
            size = size.saturating_add(module[expr].ty.components().min(16)).saturating_add(*inner);
        }
        // Only then is it known which texture a sampler is, and which call of the user's a helper serves.
        let must = function.parameters.iter().any(|&parameter| module[parameter].ty.holds_sampler())
            || stage.is_helper(function);
        sizes.extend((must || size <= LARGEST_INLINED || calls.get(&id) == Some(&1)).then_some((id, size)));
    }
    sizes.into_keys().collect()
}

impl Compiler<'_, '_> {
    pub(super) fn call(&mut self, call: ExprId, function: FunctionId) -> Vec<Register> {
        let module = self.module;
        let passed = module[function].parameters.iter().zip(&module[call].operands).map(|(&parameter, &argument)| {
            let (Variable { ty, precision, tokens, .. }, given) = (&module[parameter], &module[argument]);
            let values = (self.value(argument), given.precision);
            self.narrowed(&given.tokens, (ty, *precision, tokens), values)
        });
        let arguments = Vec::from_iter(passed);
        if self.is_too_large() {
            return self.zeros(&module[call].ty);
        }
        let mut result = match self.inlined.contains(&function) {
            true => self.inline(function, &arguments, Some(call)),
            false => self.call_routine(function, &arguments),
        };
        // Each parameter still has the home that this call gave it.
        for (&parameter, &argument) in module[function].parameters.iter().zip(&module[call].operands) {
            if module[parameter].is_passed_out() {
                let (values, target) = ((self.whole(parameter), module[parameter].precision), &module[argument]);
                let values = self.narrowed(&target.tokens, (&target.ty, target.precision, &target.tokens), values);
                let target = self.place(argument);
                self.store(&target, values);
            }
        }
        if self.stage.is_helper(&module[function]) {
            result = self.arrived(call, result);
        }
        self.tell(|probe, here| probe.called(here, call, &arguments, &mut result));
        result
    }

    pub(super) fn inline(
        &mut self,
        function: FunctionId,
        arguments: &[Vec<Register>],
        call: Option<ExprId>,
    ) -> Vec<Register> {
        for (&parameter, values) in self.module[function].parameters.iter().zip(arguments) {
            if self.assigned.contains(&parameter) || self.effects.reach_outside(function) {
                self.declare(parameter, values);
            } else {
                self.homes.insert(parameter, Home::Values(values.as_slice().into()));
            }
        }
        let users_call = call.filter(|&call| self.stage.analysis.wrote(&self.module[call].tokens));
        self.body(
            function,
            self.frame.helper_call.or(users_call).filter(|_| self.stage.is_helper(&self.module[function])),
        )
    }

    /// Runs a function whose parameters have their homes, and gives its result.
    fn body(&mut self, function: FunctionId, helper_call: Option<ExprId>) -> Vec<Register> {
        let (outer, body) = (self.frame, self.module[function].body.as_slice());
        self.frame = Frame { function, exit: None, helper_call, ..outer };
        self.tell(|probe, here| probe.entered(here, function));
        let (before, last) = match body {
            [before @ .., last @ Stmt { kind: StmtKind::Return(_), .. }] => (before, Some(last)),
            _ => (body, None),
        };
        let result = if before.iter().any(Stmt::returns) {
            let zeros = self.zeros(&self.module[function].returns);
            let result = self.builder.local(&zeros);
            self.frame.exit = Some((self.builder.depth(), result));
            let steps = self.block(|this| this.statements(body));
            self.builder.push(Step::Scope(steps));
            result.table.registers().collect()
        } else {
            self.statements(before);
            let result = last.filter(|_| !self.is_too_large()).and_then(|last| self.given_by(last));
            result.unwrap_or_else(|| self.zeros(&self.module[function].returns))
        };
        self.frame = outer;
        result
    }

    fn call_routine(&mut self, function: FunctionId, arguments: &[Vec<Register>]) -> Vec<Register> {
        let subroutine = self.subroutines.get(&function).cloned().unwrap_or_else(|| self.subroutine(function));
        subroutine.parameters.iter().zip(arguments).for_each(|(&table, values)| self.builder.overwrite(table, values));
        self.builder.push(Step::Call(subroutine.routine));
        subroutine.result.registers().map(|register| self.builder.copy(register)).collect()
    }

    fn subroutine(&mut self, function: FunctionId) -> Rc<Subroutine> {
        let module = self.module;
        let mut reserve = |components| self.builder.reserve_lasting(components, Content::Changing);
        let parameters: Vec<_> =
            module[function].parameters.iter().map(|&id| reserve(module[id].ty.components())).collect();
        let result = reserve(module[function].returns.components());
        let homes = parameters.iter().map(|&table| Home::Cells(Cells::outermost(table)));
        self.homes.extend(module[function].parameters.iter().copied().zip(homes));
        let routine = Builder::routine(self, Self::builder, |this| {
            let values = this.body(function, None);
            this.builder.overwrite(result, &values);
        });
        let subroutine = Rc::new(Subroutine { routine, parameters, result });
        self.subroutines.insert(function, Rc::clone(&subroutine));
        subroutine
    }
}
