//! Gives `glsl-lang`'s expressions their types, and simple integers their values.

use glsl_lang::ast;

use super::lower::Lowering;
use super::{Callee, Guess, Routine, Term, TermKind};
use crate::syntax::{Scalar, integer_result, integer_value};

impl Lowering<'_> {
    pub fn exprs<'e>(&mut self, nodes: impl IntoIterator<Item = &'e ast::Expr>) -> Vec<Term> {
        nodes.into_iter().map(|node| self.expr(node)).collect()
    }

    pub fn expr(&mut self, node: &ast::Expr) -> Term {
        use ast::ExprData as Data;
        let tokens = self.tokens(node);
        let (kind, operands) = match &node.content {
            Data::FunCall(function, arguments) => return self.call(node, function, arguments),
            Data::Variable(name) => (TermKind::Variable(self.word(name).to_owned()), Vec::new()),
            Data::Unary(operator, a) if matches!(self.word(operator), "++" | "--") => {
                (TermKind::Assign, self.exprs([&**a]))
            }
            Data::Unary(_, a) => (TermKind::Unary, self.exprs([&**a])),
            Data::PostInc(a) | Data::PostDec(a) => (TermKind::Assign, self.exprs([&**a])),
            Data::Binary(operator, a, b) => (TermKind::Binary(self.word(operator).to_owned()), self.exprs([&**a, b])),
            Data::Assignment(a, _, b) => (TermKind::Assign, self.exprs([&**a, b])),
            Data::Ternary(test, a, b) => (TermKind::Ternary, self.exprs([&**test, a, b])),
            Data::Bracket(base, index) => (TermKind::Index, self.exprs([&**base, index])),
            Data::Dot(base, field) => (TermKind::Field(self.word(field).to_owned()), self.exprs([&**base])),
            Data::Comma(a, b) => (TermKind::Sequence, self.exprs([&**a, b])),
            _ => {
                let (ty, value) = literal(self.word(node));
                return Term { kind: TermKind::Literal, tokens, operands: Vec::new(), ty, value };
            }
        };
        let (ty, value) = (self.type_of(&kind, &operands), self.value_of(&kind, &operands));
        Term { kind, tokens, operands, ty, value }
    }

    fn call(&mut self, node: &ast::Expr, function: &ast::FunIdentifier, arguments: &[ast::Expr]) -> Term {
        let tokens = self.tokens(node);
        let operands = self.exprs(arguments);
        let types: Vec<_> = operands.iter().map(|operand| &operand.ty).collect();
        let name = self.word(function).to_owned();
        let (callee, ty) = match &function.content {
            ast::FunIdentifierData::TypeSpecifier(specifier) => match self.ty(specifier) {
                Guess::Array(element, None) => (Callee::Constructor, Guess::Array(element, Some(operands.len()))),
                ty => (Callee::Constructor, ty),
            },
            ast::FunIdentifierData::Expr(callee) => match &callee.content {
                ast::ExprData::Dot(array, _) => {
                    let array = self.expr(array);
                    let value = array.ty.length().map(|length| length as i32);
                    let kind = TermKind::Field("length".to_owned());
                    return Term { kind, tokens, operands: vec![array], ty: Guess::INT, value };
                }
                _ => match self.overload(&name, &types) {
                    Some(index) => (Callee::Declared(index), self.tree.functions[index].returns.clone()),
                    None => (Callee::Other, Guess::of_builtin(&name, &types)),
                },
            },
        };
        Term { kind: TermKind::Call(name, callee), tokens, operands, ty, value: None }
    }

    fn overload(&self, name: &str, arguments: &[&Guess]) -> Option<usize> {
        let fits = |parameter: &Guess, argument: &Guess| match (parameter, argument) {
            (_, Guess::Unknown) => true,
            (Guess::Array(a, None), Guess::Array(b, _)) | (Guess::Array(a, _), Guess::Array(b, None)) => a == b,
            _ => parameter == argument,
        };
        self.tree.functions.iter().position(|Routine { name: declared, parameters, .. }| {
            declared == name
                && parameters.len() == arguments.len()
                && parameters.iter().zip(arguments).all(|(parameter, argument)| fits(parameter, argument))
        })
    }

    fn type_of(&self, kind: &TermKind, operands: &[Term]) -> Guess {
        match kind {
            TermKind::Variable(name) => match (self.symbol(name), name.as_str()) {
                (Some(symbol), _) => symbol.ty.clone(),
                (None, "gl_FragColor" | "gl_FragCoord" | "gl_Position") => Guess::VEC4,
                (None, "gl_FragData") => Guess::Array(Box::new(Guess::VEC4), Some(1)),
                (None, _) => Guess::Unknown,
            },
            TermKind::Binary(operator) => Guess::of_binary(operator, &operands[0].ty, &operands[1].ty),
            TermKind::Ternary | TermKind::Sequence => operands[1].ty.clone(),
            TermKind::Index => operands[0].ty.element(),
            TermKind::Field(field) => match &operands[0].ty {
                Guess::Vector(scalar, _) if field.len() <= 4 => Guess::Vector(*scalar, field.len()),
                Guess::Named(name) => {
                    let mut fields = self.tree.structs.get(name).into_iter().flatten();
                    fields.find(|(name, _)| name == field).map_or(Guess::Unknown, |(_, ty)| ty.clone())
                }
                _ => Guess::Unknown,
            },
            _ => operands[0].ty.clone(),
        }
    }

    fn value_of(&self, kind: &TermKind, operands: &[Term]) -> Option<i32> {
        match kind {
            TermKind::Variable(name) => self.symbol(name)?.value,
            TermKind::Binary(operator) => integer_result(operator, operands[0].value?, operands[1].value?),
            _ => None,
        }
    }
}

fn literal(text: &str) -> (Guess, Option<i32>) {
    match (text, integer_value(text)) {
        ("true" | "false", _) => (Guess::BOOL, None),
        (_, None) => (Guess::FLOAT, None),
        (_, value) if text.ends_with(['u', 'U']) => (Guess::Vector(Scalar::Uint, 1), value),
        (_, value) => (Guess::INT, value),
    }
}

#[cfg(test)]
mod tests {
    use crate::check::outline::{Outline, TermKind};
    use crate::syntax::Expanded;
    use crate::target::Target;

    /// The type, constant value and text of the initialiser of `probe`.
    fn probe(expression: &str) -> (String, Option<i32>, String) {
        let text = format!(
            "struct S {{ vec3 v[2]; }}; const int N = 7 / 2; uniform S buffer; ivec2 f(int a) {{ return ivec2(a); }}
             float f(float a) {{ return a; }}
             void main() {{ {{ struct S {{ int v; }}; }} mat2x3 m; float shared[N + 1]; int probe = {expression}; }}"
        );
        let code = Expanded::new(&text, Target::Webgl2).unwrap();
        let tree = Outline::parse(&code, Target::Webgl2).unwrap();
        let found = tree.terms().into_iter().find(|expr| expr.kind == TermKind::Declare("probe".into()));
        let value = &found.unwrap().operands[0];
        (value.ty.to_string(), value.value, text[code.extent(value.tokens.clone())].to_owned())
    }

    #[test]
    fn expressions_get_types_values_and_places() {
        for (expression, ty, value) in [
            ("(N + 1) * (0x10)", "int", Some(64)),
            ("shared.length()", "int", Some(4)),
            ("buffer.v[1].zx * 1e40", "vec2", None),
            ("m * vec2(1)", "vec3", None),
            ("f(N).x", "int", None),
            ("step(f(1.0), m[0])", "vec3", None),
            ("S[](buffer, buffer)", "S[2]", None),
            ("1.5 < 2.0", "bool", None),
        ] {
            assert_eq!(probe(expression), (ty.to_owned(), value, expression.to_owned()));
        }
    }
}
