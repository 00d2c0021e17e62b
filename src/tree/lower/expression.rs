//! Expressions.

use glsl_lang::ast::{self, ExprData as Data};

use super::{Lowering, Result, Symbol, Unlowered};
use crate::limits::MAX_CONSTANT_NUMBERS;
use crate::syntax::{Scalar, integer_value};
use crate::tree::{BinaryOp, Builtin, ExprId, ExprKind, Operation, Precision, Type, UnaryOp, VariableId, predefined};

impl Lowering<'_> {
    pub(super) fn initializer(&mut self, initializer: &ast::Initializer) -> Result<ExprId> {
        match &initializer.content {
            ast::InitializerData::Simple(value) => self.expr(value),
            ast::InitializerData::List(_) => self.require(None, initializer),
        }
    }

    /// The bits of a constant integer expression.
    pub(super) fn integer(&mut self, node: &ast::Expr) -> Result<u32> {
        let expr = self.expr(node)?;
        self.require(self.module[expr].bits(), node)
    }

    pub(super) fn expr(&mut self, node: &ast::Expr) -> Result<ExprId> {
        // ANGLE bounds the depth of expressions only after folding, so a chain of constants may be of any length.
        let mut chain = Vec::new();
        let mut first = node;
        while let Data::Binary(_, left, _) | Data::Comma(left, _) | Data::Dot(left, _) = &first.content {
            chain.push(std::mem::replace(&mut first, left));
        }
        let first = self.operand(first)?;
        chain.into_iter().rev().try_fold(first, |left, link| self.continued(left, link))
    }

    /// A link of such a chain, whose left side is `left`.
    fn continued(&mut self, left: ExprId, node: &ast::Expr) -> Result<ExprId> {
        let (symbol, right) = match &node.content {
            Data::Dot(_, field) => return self.selection(left, self.word(field), node),
            Data::Binary(operator, _, right) => (self.word(operator), self.expr(right)?),
            Data::Comma(_, right) => (",", self.expr(right)?),
            _ => return self.require(None, node),
        };
        let (kind, ty) = match symbol {
            "," => (ExprKind::Sequence, self.module[right].ty.clone()),
            "&&" => (ExprKind::And, Type::BOOL),
            "||" => (ExprKind::Or, Type::BOOL),
            _ => {
                let op = self.require(BinaryOp::written(symbol), node)?;
                (ExprKind::Apply(Operation::Binary(op)), op.result(&self.module[left].ty, &self.module[right].ty))
            }
        };
        self.add(kind, vec![left, right], ty, node)
    }

    fn operand(&mut self, node: &ast::Expr) -> Result<ExprId> {
        let (kind, operands) = match &node.content {
            Data::FunCall(function, arguments) => return self.call(node, function, arguments),
            Data::Variable(name) => {
                let variable = self.variable_named(name)?;
                return self.add(ExprKind::Variable(variable), Vec::new(), self.module[variable].ty.clone(), node);
            }
            Data::Unary(operator, operand) => match self.word(operator) {
                "++" => (ExprKind::Assign(Some(BinaryOp::Add)), self.with_one(operand)?),
                "--" => (ExprKind::Assign(Some(BinaryOp::Subtract)), self.with_one(operand)?),
                symbol => {
                    let op = self.require(UnaryOp::written(symbol), node)?;
                    (ExprKind::Apply(Operation::Unary(op)), self.exprs([&**operand])?)
                }
            },
            Data::PostInc(operand) => (ExprKind::Postfix(BinaryOp::Add), self.with_one(operand)?),
            Data::PostDec(operand) => (ExprKind::Postfix(BinaryOp::Subtract), self.with_one(operand)?),
            Data::Assignment(target, operator, value) => {
                let op = self.word(operator).strip_suffix('=').and_then(BinaryOp::written);
                (ExprKind::Assign(op), self.exprs([&**target, value])?)
            }
            Data::Ternary(condition, then, otherwise) => {
                (ExprKind::Ternary, self.exprs([&**condition, then, otherwise])?)
            }
            Data::Bracket(base, index) => (ExprKind::Index, self.exprs([&**base, index])?),
            _ => {
                let (scalar, bits) = self.require(literal(self.word(node)), node)?;
                let literal = self.module.literal(Type::Vector(scalar, 1), [bits]);
                self.module[literal].tokens = self.place(node);
                return Ok(literal);
            }
        };
        let ty = match kind {
            ExprKind::Index => self.module[operands[0]].ty.part(0),
            ExprKind::Ternary => self.module[operands[1]].ty.clone(),
            _ => self.module[operands[0]].ty.clone(),
        };
        self.add(kind, operands, ty, node)
    }

    fn exprs<'e>(&mut self, nodes: impl IntoIterator<Item = &'e ast::Expr>) -> Result<Vec<ExprId>> {
        nodes.into_iter().map(|node| self.expr(node)).collect()
    }

    /// The operands of `++` and `--`.
    fn with_one(&mut self, operand: &ast::Expr) -> Result<Vec<ExprId>> {
        let target = self.expr(operand)?;
        let scalar = self.require(self.module[target].ty.scalar(), operand)?;
        let one = if scalar == Scalar::Float { 1.0_f32.to_bits() } else { 1 };
        Ok(vec![target, self.module.literal(Type::Vector(scalar, 1), [one])])
    }

    fn add(&mut self, kind: ExprKind, operands: Vec<ExprId>, ty: Type, node: &ast::Expr) -> Result<ExprId> {
        // A variable shares its value, and all else is a copy.
        if operands.first().is_some_and(|&first| self.module[first].value.is_some()) {
            self.constant_numbers = self.constant_numbers.saturating_add(ty.components());
            if self.constant_numbers > MAX_CONSTANT_NUMBERS {
                return Err(Unlowered::Constants(self.tokens(node)));
            }
        }
        Ok(self.module.add(kind, operands, ty, self.place(node)))
    }

    fn variable_named(&mut self, name: &ast::Identifier) -> Result<VariableId> {
        let word = self.word(name);
        if let Some(&Symbol::Variable(variable)) = self.symbol(word) {
            return Ok(variable);
        }
        let predefined = predefined::variable(word, self.environment.language, self.environment.limit);
        let mut variable = self.require(predefined, name)?;
        if variable.predefined.is_some_and(|known| self.environment.precise.contains(&known)) {
            variable.precision = Some(Precision::High);
        }
        let variable = self.module.variables.alloc(variable);
        self.scopes[0].symbols.insert(word, Symbol::Variable(variable));
        Ok(variable)
    }

    /// A field or a swizzle.
    fn selection(&mut self, whole: ExprId, name: &str, node: &ast::Expr) -> Result<ExprId> {
        let lane = |letter| ["xyzw", "rgba", "stpq"].into_iter().find_map(|letters| letters.find(letter));
        let selected = match &self.module[whole].ty {
            Type::Struct(owner) => (owner.fields.iter().position(|field| field.name == name))
                .map(|field| (ExprKind::Field(field), owner.fields[field].ty.clone())),
            &Type::Vector(scalar, _) => (name.chars().map(lane).collect::<Option<_>>())
                .map(|lanes| (ExprKind::Swizzle(lanes), Type::Vector(scalar, name.len()))),
            _ => None,
        };
        let (kind, ty) = self.require(selected, node)?;
        self.add(kind, vec![whole], ty, node)
    }

    fn call(&mut self, node: &ast::Expr, function: &ast::FunIdentifier, arguments: &[ast::Expr]) -> Result<ExprId> {
        let constructed = match &function.content {
            ast::FunIdentifierData::TypeSpecifier(specifier) => self.ty(specifier).ok(),
            ast::FunIdentifierData::Expr(callee) => match &callee.content {
                Data::Dot(array, _) => return self.length(array, node),
                _ => None,
            },
        };
        let (name, operands) = (self.word(function), self.exprs(arguments)?);
        let types: Vec<_> = operands.iter().map(|&operand| &self.module[operand].ty).collect();
        let (kind, ty) = match (constructed, self.overload(name, &types)) {
            (Some(Type::Array(element, _)), _) => {
                (ExprKind::Apply(Operation::Construct), Type::Array(element, types.len()))
            }
            (Some(ty), _) => (ExprKind::Apply(Operation::Construct), ty),
            (None, Some(function)) => (ExprKind::Call(function), self.module[function].returns.clone()),
            (None, None) => {
                let builtin = self.require(Builtin::named(name).filter(|_| !types.is_empty()), node)?;
                (ExprKind::Apply(Operation::Builtin(builtin)), builtin.result(&types))
            }
        };
        self.add(kind, operands, ty, node)
    }

    /// `array.length()` is a constant, after whatever effects `array` has.
    fn length(&mut self, array: &ast::Expr, node: &ast::Expr) -> Result<ExprId> {
        let array = self.expr(array)?;
        let length = self.module.int(self.module[array].ty.parts());
        self.module[length].precision = Some(Precision::High);
        self.add(ExprKind::Sequence, vec![array, length], Type::INT, node)
    }
}

fn literal(text: &str) -> Option<(Scalar, u32)> {
    let is_hex = matches!(text.as_bytes(), [b'0', b'x' | b'X', ..]);
    match text {
        "true" | "false" => Some((Scalar::Bool, (text == "true").into())),
        _ if !is_hex && text.contains(['.', 'e', 'E']) => {
            text.trim_end_matches(['f', 'F']).parse().ok().map(|value: f32| (Scalar::Float, value.to_bits()))
        }
        _ => {
            let scalar = if text.ends_with(['u', 'U']) { Scalar::Uint } else { Scalar::Int };
            // GLSL ES 1.00 only warns of a number that is too large, and ANGLE sets all its bits.
            Some((scalar, integer_value(text).map_or(u32::MAX, i32::cast_unsigned)))
        }
    }
}
