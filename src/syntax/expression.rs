//! Gives `glsl-lang`'s expressions their types and constant values.

use glsl_lang::ast;

use super::builtins::{binary_type, return_type};
use super::condition;
use super::lower::Lowering;
use super::tree::{Callee, Expr, ExprKind, Function, Storage};
use super::types::{Scalar, Type};

impl Lowering<'_> {
    pub fn exprs<'e>(&mut self, nodes: impl IntoIterator<Item = &'e ast::Expr>) -> Vec<Expr> {
        nodes.into_iter().map(|node| self.expr(node)).collect()
    }

    pub fn expr(&mut self, node: &ast::Expr) -> Expr {
        use ast::ExprData as Data;
        let tokens = self.tokens(node);
        let (kind, operands) = match &node.content {
            Data::FunCall(function, arguments) => return self.call(node, function, arguments),
            Data::Variable(name) => {
                let name = self.word(name);
                (ExprKind::Variable(name.to_owned(), self.symbol(name).map(|symbol| symbol.storage)), Vec::new())
            }
            Data::Unary(operator, a) => match self.word(operator) {
                step @ ("++" | "--") => (ExprKind::Assign(step.to_owned()), self.exprs([&**a])),
                operator => (ExprKind::Unary(operator.to_owned()), self.exprs([&**a])),
            },
            Data::PostInc(a) => (ExprKind::Assign("++".to_owned()), self.exprs([&**a])),
            Data::PostDec(a) => (ExprKind::Assign("--".to_owned()), self.exprs([&**a])),
            Data::Binary(operator, a, b) => (ExprKind::Binary(self.word(operator).to_owned()), self.exprs([&**a, b])),
            Data::Assignment(a, operator, b) => {
                (ExprKind::Assign(self.word(operator).to_owned()), self.exprs([&**a, b]))
            }
            Data::Ternary(test, a, b) => (ExprKind::Ternary, self.exprs([&**test, a, b])),
            Data::Bracket(base, index) => (ExprKind::Index, self.exprs([&**base, index])),
            Data::Dot(base, field) => (ExprKind::Field(self.word(field).to_owned()), self.exprs([&**base])),
            Data::Comma(a, b) => (ExprKind::Sequence, self.exprs([&**a, b])),
            _ => {
                let (ty, value) = literal(self.word(node));
                return Expr { kind: ExprKind::Literal, tokens, operands: Vec::new(), ty, is_constant: true, value };
            }
        };
        let is_constant = match &kind {
            ExprKind::Variable(_, storage) => *storage == Some(Storage::Const),
            ExprKind::Assign(_) | ExprKind::Sequence => false,
            _ => operands.iter().all(|operand| operand.is_constant),
        };
        let (ty, value) = (self.type_of(&kind, &operands), self.value_of(&kind, &operands));
        Expr { kind, tokens, operands, ty, is_constant, value }
    }

    fn call(&mut self, node: &ast::Expr, function: &ast::FunIdentifier, arguments: &[ast::Expr]) -> Expr {
        let tokens = self.tokens(node);
        let operands = self.exprs(arguments);
        let types: Vec<_> = operands.iter().map(|operand| &operand.ty).collect();
        let name = self.word(function).to_owned();
        let (callee, ty) = match &function.content {
            ast::FunIdentifierData::TypeSpecifier(specifier) => match self.ty(specifier) {
                Type::Array(element, None) => (Callee::Constructor, Type::Array(element, Some(operands.len()))),
                ty => (Callee::Constructor, ty),
            },
            ast::FunIdentifierData::Expr(callee) => match &callee.content {
                ast::ExprData::Dot(array, _) => {
                    let array = self.expr(array);
                    let (is_constant, value) = (true, array.ty.length().map(|length| length as f64));
                    let kind = ExprKind::Field("length".to_owned());
                    return Expr { kind, tokens, operands: vec![array], ty: Type::INT, is_constant, value };
                }
                _ => match self.overload(&name, &types) {
                    Some(index) => (Callee::Declared(index), self.tree.functions[index].returns.clone()),
                    None => (Callee::Other, return_type(&name, &types)),
                },
            },
        };
        let is_constant = !matches!(callee, Callee::Declared(_)) && operands.iter().all(|operand| operand.is_constant);
        let values: Option<Vec<_>> = operands.iter().map(|operand| operand.value).collect();
        let value = values.filter(|_| is_constant).and_then(|values| call_value(&name, &values));
        Expr { kind: ExprKind::Call(name, callee), tokens, operands, ty, is_constant, value }
    }

    fn overload(&self, name: &str, arguments: &[&Type]) -> Option<usize> {
        let fits = |parameter: &Type, argument: &Type| match (parameter, argument) {
            (_, Type::Unknown) => true,
            (Type::Array(a, None), Type::Array(b, _)) | (Type::Array(a, _), Type::Array(b, None)) => a == b,
            _ => parameter == argument,
        };
        self.tree.functions.iter().position(|Function { name: declared, parameters, .. }| {
            declared == name
                && parameters.len() == arguments.len()
                && parameters.iter().zip(arguments).all(|(parameter, argument)| fits(parameter, argument))
        })
    }

    fn type_of(&self, kind: &ExprKind, operands: &[Expr]) -> Type {
        match kind {
            ExprKind::Variable(name, _) => match (self.symbol(name), name.as_str()) {
                (Some(symbol), _) => symbol.ty.clone(),
                (None, "gl_FragColor" | "gl_FragCoord" | "gl_Position") => Type::VEC4,
                (None, "gl_FragData") => Type::Array(Box::new(Type::VEC4), Some(1)),
                (None, _) => Type::Unknown,
            },
            ExprKind::Binary(operator) => binary_type(operator, &operands[0].ty, &operands[1].ty),
            ExprKind::Ternary | ExprKind::Sequence => operands[1].ty.clone(),
            ExprKind::Index => operands[0].ty.element(),
            ExprKind::Field(field) => match &operands[0].ty {
                Type::Vector(scalar, _) if field.len() <= 4 => Type::Vector(*scalar, field.len()),
                Type::Named(name) => {
                    let mut fields = self.tree.structs.get(name).into_iter().flatten();
                    fields.find(|(name, _)| name == field).map_or(Type::Unknown, |(_, ty)| ty.clone())
                }
                _ => Type::Unknown,
            },
            _ => operands[0].ty.clone(),
        }
    }

    fn value_of(&self, kind: &ExprKind, operands: &[Expr]) -> Option<f64> {
        let value = |at: usize| operands[at].value;
        match kind {
            ExprKind::Variable(name, _) => self.symbol(name)?.value,
            ExprKind::Unary(operator) => match operator.as_str() {
                "+" => value(0),
                "-" => value(0).map(|a| -a),
                "!" => value(0).map(|a| 1.0 - a),
                _ => None,
            },
            ExprKind::Binary(operator) if operands[0].ty == Type::FLOAT => float_value(operator, value(0)?, value(1)?),
            ExprKind::Binary(operator) => condition::apply(operator, value(0)? as i32, value(1)? as i32).map(f64::from),
            ExprKind::Ternary => value(if value(0)? == 0.0 { 2 } else { 1 }),
            _ => None,
        }
    }
}

fn literal(text: &str) -> (Type, Option<f64>) {
    match (text, condition::integer(text)) {
        ("true" | "false", _) => (Type::BOOL, Some(f64::from(text == "true"))),
        (_, Some(value)) if text.ends_with(['u', 'U']) => (Type::Vector(Scalar::Uint, 1), Some(value.into())),
        (_, Some(value)) => (Type::INT, Some(value.into())),
        _ => (Type::FLOAT, text.trim_end_matches(['f', 'F']).parse().ok()),
    }
}

fn float_value(operator: &str, a: f64, b: f64) -> Option<f64> {
    Some(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        comparison => condition::apply(comparison, a.partial_cmp(&b)? as i32, 0)?.into(),
    })
}

fn call_value(function: &str, arguments: &[f64]) -> Option<f64> {
    Some(match (function, arguments) {
        ("float", &[a]) => a,
        ("int" | "uint", &[a]) => a.trunc(),
        ("bool", &[a]) => f64::from(a != 0.0),
        ("abs", &[a]) => a.abs(),
        ("floor", &[a]) => a.floor(),
        ("ceil", &[a]) => a.ceil(),
        ("min", &[a, b]) => a.min(b),
        ("max", &[a, b]) => a.max(b),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use crate::syntax::{Expanded, ExprKind, Tree};
    use crate::target::Target;

    /// The type, constant value and text of the initialiser of `probe`.
    fn probe(expression: &str) -> (String, Option<f64>, String) {
        let text = format!(
            "struct S {{ vec3 v[2]; }}; const int N = 7 / 2; uniform S buffer; ivec2 f(int a) {{ return ivec2(a); }}
             float f(float a) {{ return a; }}
             void main() {{ {{ struct S {{ int v; }}; }} mat2x3 m; float shared[N + 1]; int probe = {expression}; }}"
        );
        let code = Expanded::new(&text, Target::Webgl2).unwrap();
        let tree = Tree::parse(&code, Target::Webgl2).unwrap();
        let found = tree.expressions().into_iter().find(|expr| expr.kind == ExprKind::Declare("probe".into()));
        let value = &found.unwrap().operands[0];
        (value.ty.to_string(), value.value, text[code.extent(value.tokens.clone())].to_owned())
    }

    #[test]
    fn expressions_get_types_values_and_places() {
        for (expression, ty, value) in [
            ("(N + 1) * (0x10)", "int", Some(64.0)),
            ("-2147483648", "int", Some(2147483648.0)),
            ("shared.length()", "int", Some(4.0)),
            ("buffer.v[1].zx * 1e40", "vec2", None),
            ("m * vec2(1)", "vec3", None),
            ("f(N).x", "int", None),
            ("step(f(1.0), m[0])", "vec3", None),
            ("S[](buffer, buffer)", "S[2]", None),
            ("1.5 < 2.0", "bool", Some(1.0)),
        ] {
            assert_eq!(probe(expression), (ty.to_owned(), value, expression.to_owned()));
        }
    }
}
