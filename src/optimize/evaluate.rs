//! Evaluates normalized expressions on symbols.

use super::Obstacle;
use super::execute::{Executor, Slot, Value};
use super::graph::{Id, Node};
use crate::tree::{
    BinaryOp, Builtin, Expr, ExprId, ExprKind, FunctionId, Operation, Scalar, Storage, Type, VariableId,
};

/// An index that is not constant becomes a choice among at most this many.
const MOST_CHOICES: usize = 16;

impl Executor<'_> {
    pub fn evaluate(&mut self, id: ExprId) -> Result<Value, Obstacle> {
        let module = self.module;
        let Expr { kind, operands, ty, value, .. } = &module[id];
        self.spend(self.lanes.saturating_mul(ty.components()))?;
        if let Some(bits) = value {
            let constants =
                ty.scalars().into_iter().zip(bits.iter()).map(|(scalar, &bits)| self.graph.constant(scalar, bits));
            return Ok(Vec::from_iter(constants).repeat(self.lanes));
        }
        match (kind, operands.first().map(|&first| &module[first].kind)) {
            (&ExprKind::Variable(variable), _) => return self.variable(variable),
            (ExprKind::Index, Some(&ExprKind::Variable(whole))) if self.is_table(whole) => {
                let indices = self.evaluate(operands[1])?;
                return Ok(indices.into_iter().flat_map(|index| self.element(whole, index, ty)).collect());
            }
            (&ExprKind::Call(function), _) => return self.call_with(function, operands),
            (&ExprKind::Assign(op), _) => {
                let value = match op {
                    Some(op) => self.of_operands(&ExprKind::Apply(Operation::Binary(op)), operands, ty)?,
                    None => self.evaluate(operands[1])?,
                };
                return self.store(operands[0], value.clone()).map(|()| value);
            }
            _ => {}
        }
        self.of_operands(kind, operands, ty)
    }

    fn variable(&mut self, id: VariableId) -> Result<Value, Obstacle> {
        let variable = &self.module[id];
        if variable.storage == Storage::Uniform && !variable.ty.holds_sampler() {
            return Ok(self.given(id, None, &variable.ty).repeat(self.lanes));
        }
        Ok(self
            .state
            .get(&Slot::Variable(id))
            .ok_or("it reads a uniform block, or a variable of the language's")?
            .to_vec())
    }

    fn given(&mut self, variable: VariableId, index: Option<Id>, ty: &Type) -> Vec<Id> {
        let scalars = ty.scalars().into_iter().enumerate();
        scalars.map(|(at, scalar)| self.graph.add(Node::Given(variable, index, at), Type::Vector(scalar, 1))).collect()
    }

    /// An array that no code changes.
    fn is_table(&self, id: VariableId) -> bool {
        let variable = &self.module[id];
        let is_fixed =
            matches!(variable.storage, Storage::Uniform | Storage::Const | Storage::Buffer { is_read_only: true, .. });
        is_fixed && matches!(variable.ty, Type::Array(..)) && !variable.ty.holds_sampler()
    }

    fn element(&mut self, table: VariableId, index: Id, ty: &Type) -> Vec<Id> {
        if !matches!(self.module[table].storage, Storage::Buffer { .. }) {
            let index = self.within(index, self.module[table].ty.parts());
            let known = self.module[table].value.as_ref().zip(self.graph.bits(index));
            let Some((bits, at)) = known else { return self.given(table, Some(index), ty) };
            let own = ty.scalars().into_iter().zip(&bits[at as usize * ty.components()..]);
            return own.map(|(scalar, &bits)| self.graph.constant(scalar, bits)).collect();
        }
        if self.vectorized.contains(&table) {
            if let Some(value) = self.in_vector(table, index) {
                return vec![value];
            }
            self.unaligned.insert(table);
        }
        let loaded = self.graph.add(Node::Load(table, index), ty.clone());
        self.graph.parts(loaded)
    }

    /// A float of a buffer that is read four at a time, if it is known which of the four it is.
    fn in_vector(&mut self, buffer: VariableId, index: Id) -> Option<Id> {
        let graph = &mut self.graph;
        // A clamp to the ends of whole vectors becomes one of the vector, and a choice of its first or last float.
        let (raised, last) = graph.bounded(index, Builtin::Min).filter(|(_, last)| last % 4 == 3).unzip();
        let raised = raised.unwrap_or(index);
        let inner =
            graph.bounded(raised, Builtin::Max).filter(|&(_, first)| first == 0).map_or(raised, |(inner, _)| inner);
        let [whole, rest] = graph.split(inner, 4);
        let lane = graph.bits(rest).filter(|_| graph[index].range.low >= 0 && graph.never_wraps(inner))?;
        let (first, last) = (graph.int(0), graph.int(last.unwrap_or(i32::MAX) as usize / 4));
        let (clamped, is_before, is_past) = (
            graph.clamp(whole, first, last),
            graph.binary(whole, BinaryOp::Less, first),
            graph.binary(whole, BinaryOp::Greater, last),
        );
        let four = graph.add(Node::Load(buffer, clamped), Type::VEC4);
        let floats = graph.parts(four);
        let within = graph.select(is_past, floats[3], floats[lane as usize]);
        Some(graph.select(is_before, floats[0], within))
    }

    /// As WebGL clamps an index.
    fn within(&mut self, index: Id, parts: usize) -> Id {
        let signed = self.graph.scalar(Operation::Construct, &[index], &Type::INT);
        let (first, last) = (self.graph.int(0), self.graph.int(parts.saturating_sub(1)));
        self.graph.clamp(signed, first, last)
    }

    fn call_with(&mut self, function: FunctionId, operands: &[ExprId]) -> Result<Value, Obstacle> {
        let arguments = operands.iter().map(|&operand| self.evaluate(operand)).collect::<Result<_, _>>()?;
        let (module, (result, finals)) = (self.module, self.call(function, arguments)?);
        let passed = module[function].parameters.iter().zip(operands).zip(finals);
        for ((_, &operand), value) in passed.filter(|&((&parameter, _), _)| module[parameter].is_passed_out()) {
            self.store(operand, value)?;
        }
        Ok(result)
    }

    fn of_operands(&mut self, kind: &ExprKind, operands: &[ExprId], ty: &Type) -> Result<Value, Obstacle> {
        let values: Vec<_> = operands.iter().map(|&operand| self.evaluate(operand)).collect::<Result<_, _>>()?;
        let (module, mut result) = (self.module, Value::new());
        for lane in 0..self.lanes {
            let own =
                operands.iter().zip(&values).map(|(&operand, value)| (&module[operand].ty, self.in_lane(value, lane)));
            result.extend(self.in_one_lane(kind, &Vec::from_iter(own), ty)?);
        }
        Ok(result)
    }

    fn in_lane<'v>(&self, value: &'v [Id], lane: usize) -> &'v [Id] {
        &value[lane * value.len() / self.lanes..(lane + 1) * value.len() / self.lanes]
    }

    fn in_one_lane(&mut self, kind: &ExprKind, operands: &[(&Type, &[Id])], ty: &Type) -> Result<Vec<Id>, Obstacle> {
        let (size, first) = (ty.components(), operands[0].1);
        Ok(match kind {
            ExprKind::Field(_) | ExprKind::Swizzle(_) => {
                fixed_places(kind, operands[0].0).into_iter().map(|at| first[at]).collect()
            }
            ExprKind::Index => {
                let choices = self.choices(operands[1].1[0], operands[0].0.parts())?;
                let chosen = |at: usize| {
                    let last = first[choices[choices.len() - 1].1 * size + at];
                    choices
                        .iter()
                        .rfold(last, |others, &(holds, part)| self.graph.select(holds, first[part * size + at], others))
                };
                (0..size).map(chosen).collect()
            }
            ExprKind::And => vec![self.graph.and(first[0], operands[1].1[0])],
            ExprKind::Or => vec![self.graph.or(first[0], operands[1].1[0])],
            ExprKind::Ternary => {
                (0..size).map(|at| self.graph.select(first[0], operands[1].1[at], operands[2].1[at])).collect()
            }
            &ExprKind::Apply(operation) => self.operation(operation, operands, ty)?,
            _ => return Err("it has an expression that glc does not rewrite"),
        })
    }

    /// Each part that an index may pick, with the condition that it does.
    fn choices(&mut self, index: Id, parts: usize) -> Result<Vec<(Id, usize)>, Obstacle> {
        let index = self.within(index, parts);
        let possible = self.graph[index].range.low as usize..=self.graph[index].range.high as usize;
        if possible.clone().count() > MOST_CHOICES {
            return Err("a long array of its own has an index that is not constant");
        }
        let choice = |part| {
            let number = self.graph.int(part);
            (self.graph.binary(index, BinaryOp::Equal, number), part)
        };
        Ok(possible.map(choice).collect())
    }

    fn operation(&mut self, operation: Operation, operands: &[(&Type, &[Id])], ty: &Type) -> Result<Vec<Id>, Obstacle> {
        let (graph, (first_type, first)) = (&mut self.graph, operands[0]);
        let all = || operands.iter().flat_map(|(_, parts)| parts.iter().copied());
        let is_by_components = match operation {
            Operation::Construct if ty.is_aggregate() => return Ok(all().collect()),
            Operation::Construct if ty.is_vector() && all().count() > 1 => {
                return Ok(all()
                    .take(ty.components())
                    .map(|part| graph.scalar(operation, &[part], &ty.part(0)))
                    .collect());
            }
            Operation::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual)) if !first_type.is_scalar() => {
                let each = Vec::from_iter(first.iter().zip(operands[1].1).map(|(&a, &b)| graph.binary(a, op, b)));
                let join = |a, b| if op == BinaryOp::Equal { graph.and(a, b) } else { graph.or(a, b) };
                return Ok(Vec::from_iter(each.into_iter().reduce(join)));
            }
            Operation::Binary(op)
                if ty.scalar() != Some(Scalar::Float)
                    && operands[1].1.iter().any(|&by| is_refused(op, graph.bits(by))) =>
            {
                return Err("it may divide by 0, or shift too far");
            }
            Operation::Binary(op) => !op.is_matrix_product(first_type, operands[1].0),
            Operation::Construct => ty.is_vector(),
            Operation::Unary(_) => true,
            Operation::Builtin(builtin) => matches!(builtin, Builtin::Min | Builtin::Max | Builtin::Clamp),
        };
        if !is_by_components {
            return Ok(graph.apply(
                operation,
                operands.iter().map(|&(ty, parts)| (ty.clone(), parts.to_vec())).collect(),
                ty,
            ));
        }
        let component = |(at, scalar): (usize, Scalar)| {
            let own = Vec::from_iter(operands.iter().map(|(_, parts)| parts[at.min(parts.len() - 1)]));
            graph.scalar(operation, &own, &Type::Vector(scalar, 1))
        };
        Ok(ty.scalars().into_iter().enumerate().map(component).collect())
    }

    fn store(&mut self, place: ExprId, value: Value) -> Result<(), Obstacle> {
        let Expr { kind, operands, ty, .. } = &self.module[place];
        if let ExprKind::Variable(variable) = *kind {
            self.state.insert(Slot::Variable(variable), value.into());
            return Ok(());
        }
        let (whole_type, mut whole) = (&self.module[operands[0]].ty, self.evaluate(operands[0])?);
        let indices = operands.get(1).map(|&index| self.evaluate(index)).transpose()?;
        for (lane, (whole, value)) in
            whole.chunks_mut(whole_type.components()).zip(value.chunks(ty.components())).enumerate()
        {
            let Some(indices) = &indices else {
                fixed_places(kind, whole_type).into_iter().zip(value).for_each(|(at, &new)| whole[at] = new);
                continue;
            };
            for (holds, part) in self.choices(indices[lane], whole_type.parts())? {
                for (old, &new) in whole[part * value.len()..].iter_mut().zip(value) {
                    *old = self.graph.select(holds, new, *old);
                }
            }
        }
        self.store(operands[0], whole)
    }
}

/// The components of the whole that a field or a swizzle has.
fn fixed_places(kind: &ExprKind, whole: &Type) -> Vec<usize> {
    match (kind, whole) {
        (ExprKind::Swizzle(lanes), _) => lanes.clone(),
        (&ExprKind::Field(field), Type::Struct(owner)) => {
            (owner.offset_of(field)..owner.offset_of(field + 1)).collect()
        }
        _ => Vec::new(),
    }
}

/// Compilers refuse these as constants, even in code that is never run.
fn is_refused(op: BinaryOp, right: Option<u32>) -> bool {
    right.is_some_and(|bits| {
        if op.is_shift() { bits > 31 } else { bits == 0 && matches!(op, BinaryOp::Divide | BinaryOp::Remainder) }
    })
}
