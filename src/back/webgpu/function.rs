//! Statements, variables and calls.

use naga::{Expression, Handle, Span, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

use super::declarations::{Declarations, vector_size};
use crate::tree::{
    Case, Expr, ExprId, ExprKind, FunctionId, Loop, Operation, Predefined, Scalar, Stmt, StmtKind, Type, VariableId,
};

/// An expression that nests deeper gets a name, since Chromium's parser has a limit.
const MOST_EXPRESSION_DEPTH: usize = 24;

pub type Value = Handle<Expression>;

pub struct Builder<'d, 'm> {
    pub declarations: &'d mut Declarations<'m>,
    function: naga::Function,
    /// The block that is being written.
    block: naga::Block,
    /// Of locals, and of parameters that are written to.
    pointers: FxHashMap<VariableId, Value>,
    arguments: FxHashMap<VariableId, Value>,
    depths: Vec<usize>,
}

pub fn add(declarations: &mut Declarations<'_>, id: FunctionId, is_entry: bool) {
    let (module, name) = (declarations.module, declarations.module[id].name.clone());
    let result = (module[id].returns != Type::Void)
        .then(|| naga::FunctionResult { ty: declarations.ty(&module[id].returns), binding: None });
    let function = naga::Function { name: Some(name.clone()), result, ..naga::Function::default() };
    let (block, pointers, arguments, depths) = Default::default();
    let mut builder = Builder { declarations, function, block, pointers, arguments, depths };

    let written: FxHashSet<_> = module.written_in(&module[id].body).collect();
    module[id].parameters.iter().for_each(|&parameter| builder.parameter(parameter, written.contains(&parameter)));
    let invocation =
        module.variables.iter().find(|(_, variable)| variable.predefined == Some(Predefined::GlobalInvocationId));
    if let Some((invocation, _)) = invocation.filter(|_| is_entry) {
        builder.parameter(invocation, false);
        builder.function.arguments[0].binding = Some(naga::Binding::BuiltIn(naga::BuiltIn::GlobalInvocationId));
    }
    builder.statements(&module[id].body);

    let function = naga::Function { body: builder.block, ..builder.function };
    let Some([x, y]) = module.workgroup.filter(|_| is_entry) else {
        declarations.functions.insert(id, declarations.ir.functions.append(function, Span::UNDEFINED));
        return;
    };
    declarations.ir.entry_points.push(naga::EntryPoint {
        name,
        stage: naga::ShaderStage::Compute,
        early_depth_test: None,
        workgroup_size: [x as u32, y as u32, 1],
        workgroup_size_overrides: None,
        function,
        mesh_info: None,
        task_payload: None,
        incoming_ray_payload: None,
    });
}

impl Builder<'_, '_> {
    /// Evaluates `expression`, which is made of `operands`, at this point of the block.
    pub fn emit(&mut self, expression: Expression, operands: &[Value]) -> Value {
        let is_emitted = !expression.needs_pre_emit() && !matches!(expression, Expression::CallResult(_));
        let is_pointer_step = matches!(expression, Expression::Access { .. } | Expression::AccessIndex { .. });
        let value = self.function.expressions.append(expression, Span::UNDEFINED);
        let depth = 1 + operands.iter().map(|operand| self.depths[operand.index()]).max().unwrap_or(0);
        let is_named = is_emitted && !is_pointer_step && depth > MOST_EXPRESSION_DEPTH;
        self.function.named_expressions.extend(is_named.then(|| (value, "part".to_owned())));
        self.depths.push(if is_named { 0 } else { depth });
        if is_emitted {
            self.push(Statement::Emit(naga::Range::new_from_bounds(value, value)));
        }
        value
    }

    fn push(&mut self, statement: Statement) {
        self.block.push(statement, Span::UNDEFINED);
    }

    fn local(&mut self, name: &str, ty: &Type) -> Value {
        let local = naga::LocalVariable { name: Some(name.to_owned()), ty: self.declarations.ty(ty), init: None };
        let local = self.function.local_variables.append(local, Span::UNDEFINED);
        self.emit(Expression::LocalVariable(local), &[])
    }

    fn load(&mut self, pointer: Value) -> Value {
        self.emit(Expression::Load { pointer }, &[])
    }

    /// The same value, in a form that WGSL does not evaluate while it compiles.
    pub fn hidden(&mut self, value: Value, ty: &Type) -> Value {
        let pointer = self.local("at_run_time", ty);
        self.push(Statement::Store { pointer, value });
        self.load(pointer)
    }

    fn parameter(&mut self, id: VariableId, is_written: bool) {
        let variable = &self.declarations.module[id];
        let mut ty = self.declarations.ty(&variable.ty);
        if variable.is_passed_out() {
            ty = self
                .declarations
                .insert(None, naga::TypeInner::Pointer { base: ty, space: naga::AddressSpace::Function });
        }
        let value = self.emit(Expression::FunctionArgument(self.function.arguments.len() as u32), &[]);
        self.function.arguments.push(naga::FunctionArgument { name: Some(variable.name.clone()), ty, binding: None });
        if variable.is_passed_out() {
            self.pointers.insert(id, value);
        } else if is_written {
            let pointer = self.variable_pointer(id);
            self.push(Statement::Store { pointer, value });
        } else {
            self.arguments.insert(id, value);
        }
    }

    fn captured(&mut self, write: impl FnOnce(&mut Self)) -> naga::Block {
        let outer = std::mem::take(&mut self.block);
        write(self);
        std::mem::replace(&mut self.block, outer)
    }

    fn nested(&mut self, block: &[Stmt]) -> naga::Block {
        self.captured(|this| this.statements(block))
    }

    fn statements(&mut self, block: &[Stmt]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt) {
        let module = self.declarations.module;
        let statement = match statement.kind {
            StmtKind::Block(ref inner) => return self.statements(inner),
            StmtKind::Expr(expr) => return self.effect(expr),
            StmtKind::Declare(variable, initial) => {
                let zero = Expression::ZeroValue(self.declarations.ty(&module[variable].ty));
                let value = if let Some(initial) = initial { self.value(initial) } else { self.emit(zero, &[]) };
                Statement::Store { pointer: self.variable_pointer(variable), value }
            }
            StmtKind::If { condition, ref then, ref otherwise } => Statement::If {
                condition: self.value(condition),
                accept: self.nested(then),
                reject: self.nested(otherwise),
            },
            StmtKind::Switch { selector, ref cases } => {
                Statement::Switch { selector: self.value(selector), cases: self.cases(&module[selector].ty, cases) }
            }
            StmtKind::Loop(ref repeated) => self.repetition(repeated),
            StmtKind::Return(value) => Statement::Return { value: value.map(|value| self.value(value)) },
            StmtKind::Break => Statement::Break,
            StmtKind::Continue => Statement::Continue,
            StmtKind::Discard => Statement::Kill,
            StmtKind::Barrier => Statement::ControlBarrier(naga::Barrier::WORK_GROUP),
        };
        self.push(statement);
    }

    fn cases(&mut self, ty: &Type, cases: &[Case]) -> Vec<naga::SwitchCase> {
        let default = cases.iter().all(|case| case.label.is_some()).then(|| Case { label: None, body: Vec::new() });
        let case = |(number, Case { label, body }): (usize, &Case)| naga::SwitchCase {
            value: match *label {
                Some(bits) if *ty == Type::INT => naga::SwitchValue::I32(bits.cast_signed()),
                Some(bits) => naga::SwitchValue::U32(bits),
                None => naga::SwitchValue::Default,
            },
            body: self.nested(body),
            fall_through: body.is_empty() && number + 1 < cases.len(),
        };
        cases.iter().chain(&default).enumerate().map(case).collect()
    }

    fn repetition(&mut self, Loop { start, condition, step, body, .. }: &Loop) -> Statement {
        self.statements(start);
        let body = self.captured(|this| {
            // Even a loop with no condition gets a test, since WGSL refuses one in which it sees no way out.
            let condition = if let Some(test) = *condition { this.value(test) } else { this.number(Scalar::Bool, 1) };
            let reject = naga::Block::from_vec(vec![Statement::Break]);
            this.push(Statement::If { condition, accept: naga::Block::new(), reject });
            this.statements(body);
        });
        Statement::Loop { body, continuing: self.nested(step), break_if: None }
    }

    fn effect(&mut self, expr: ExprId) {
        let module = self.declarations.module;
        let Expr { kind, operands, ty, .. } = &module[expr];
        let (value, target) = match *kind {
            ExprKind::Assign(Some(op)) => (self.apply(Operation::Binary(op), operands, ty), &module[operands[0]]),
            ExprKind::Assign(None) => (self.value(operands[1]), &module[operands[0]]),
            ExprKind::Call(function) => {
                self.call(function, operands);
                return;
            }
            _ => {
                self.value(expr);
                return;
            }
        };
        match &target.kind {
            ExprKind::Swizzle(lanes) if lanes.len() > 1 => {
                let whole = self.pointer(target.operands[0]);
                for (from, &to) in lanes.iter().enumerate() {
                    let (pointer, value) = (self.part(whole, to), self.part(value, from));
                    self.push(Statement::Store { pointer, value });
                }
            }
            _ => {
                let pointer = self.pointer(operands[0]);
                self.push(Statement::Store { pointer, value });
            }
        }
    }

    fn call(&mut self, id: FunctionId, operands: &[ExprId]) -> Option<Value> {
        let (module, function) = (self.declarations.module, self.declarations.functions[&id]);
        let argument = |(&parameter, &operand): (&VariableId, &ExprId)| {
            if module[parameter].is_passed_out() { self.pointer(operand) } else { self.value(operand) }
        };
        let arguments = module[id].parameters.iter().zip(operands).map(argument).collect();
        let result = (module[id].returns != Type::Void).then(|| self.emit(Expression::CallResult(function), &[]));
        self.push(Statement::Call { function, arguments, result });
        result
    }

    fn variable_pointer(&mut self, id: VariableId) -> Value {
        let variable = &self.declarations.module[id];
        if variable.is_global() {
            let (global, member) = self.declarations.global(id);
            let whole = self.emit(Expression::GlobalVariable(global), &[]);
            return member.map_or(whole, |member| self.part(whole, member as usize));
        }
        let pointer = self.pointers.get(&id).copied().unwrap_or_else(|| self.local(&variable.name, &variable.ty));
        *self.pointers.entry(id).or_insert(pointer)
    }

    fn pointer(&mut self, place: ExprId) -> Value {
        let expr = &self.declarations.module[place];
        if let ExprKind::Variable(variable) = expr.kind {
            return self.variable_pointer(variable);
        }
        let whole = self.pointer(expr.operands[0]);
        self.select_from(whole, expr)
    }

    pub fn part(&mut self, base: Value, index: usize) -> Value {
        self.emit(Expression::AccessIndex { base, index: index as u32 }, &[base])
    }

    /// The field, element or swizzle of `whole` that `expr` takes.
    fn select_from(&mut self, whole: Value, expr: &Expr) -> Value {
        match &expr.kind {
            &ExprKind::Field(field) => self.part(whole, field),
            ExprKind::Swizzle(lanes) if lanes.len() == 1 => self.part(whole, lanes[0]),
            ExprKind::Swizzle(lanes) => {
                let pattern =
                    std::array::from_fn(|at| naga::SwizzleComponent::XYZW[lanes.get(at).copied().unwrap_or(0)]);
                self.emit(Expression::Swizzle { size: vector_size(lanes.len()), vector: whole, pattern }, &[whole])
            }
            _ => match self.declarations.module[expr.operands[1]].bits() {
                Some(index) => self.part(whole, index as usize),
                None => {
                    let index = self.value(expr.operands[1]);
                    self.emit(Expression::Access { base: whole, index }, &[whole, index])
                }
            },
        }
    }

    pub fn value(&mut self, id: ExprId) -> Value {
        let module = self.declarations.module;
        let expr @ Expr { kind, operands, ty, value, .. } = &module[id];
        if let Some(bits) = value {
            let table = if let (&ExprKind::Variable(variable), true) = (kind, ty.is_aggregate()) {
                self.declarations.table(variable)
            } else {
                None
            };
            return if let Some(table) = table {
                self.emit(Expression::Constant(table), &[])
            } else {
                self.constant(ty, bits)
            };
        }
        let is_in_memory = |root: VariableId| module[root].value.is_none() && !self.arguments.contains_key(&root);
        let is_swizzle = matches!(kind, ExprKind::Swizzle(lanes) if lanes.len() > 1);
        if module.root(id).is_some_and(is_in_memory) && !is_swizzle {
            let pointer = self.pointer(id);
            return self.load(pointer);
        }
        match *kind {
            ExprKind::Variable(parameter) => self.arguments[&parameter],
            ExprKind::Field(_) | ExprKind::Swizzle(_) | ExprKind::Index => {
                let whole = self.value(operands[0]);
                self.select_from(whole, expr)
            }
            ExprKind::Apply(operation) => self.apply(operation, operands, ty),
            ExprKind::Call(function) => self.call(function, operands).expect("only a statement calls a void function"),
            ExprKind::And | ExprKind::Or | ExprKind::Ternary => self.choice(expr),
            ExprKind::Literal | ExprKind::Sequence | ExprKind::Assign(_) | ExprKind::Postfix(_) => {
                unreachable!("the code is normalized")
            }
        }
    }
}
