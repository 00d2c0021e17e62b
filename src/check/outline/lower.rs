//! Turns `glsl-lang`'s declarations and statements into a [`Outline`], following scopes.

use std::ops::Range;

use glsl_lang::ast;
use rustc_hash::FxHashMap;

use super::guess::PLACE_MARK;
use super::{Clause, Guess, Outline, Routine, Term, TermKind};
use crate::syntax::{Declaration, Expanded, declarations};
use crate::target::Target;

/// Longer statements or chains of `else` could nest deeply enough to overflow the stack.
const MAX_CHAIN: usize = 4096;

impl Outline {
    /// `None` if the code does not parse.
    pub fn parse(code: &Expanded, target: Target) -> Option<Self> {
        let words = Vec::from_iter((0..code.len()).map(|token| code.text(token)));
        let is_long = |statement: &[&str]| statement.iter().filter(|&&word| word != ",").count() > 4 * MAX_CHAIN;
        if words.iter().filter(|&&word| word == "else").count() > MAX_CHAIN
            || words.split(|&word| word == ";").any(is_long)
        {
            return None;
        }
        let mut lowering = Lowering { code, start: 0, scopes: vec![FxHashMap::default()], tree: Self::default() };
        for Declaration { start, syntax } in declarations(code, target).ok()? {
            lowering.start = start;
            syntax.0.iter().for_each(|declaration| lowering.external(declaration));
        }
        Some(lowering.tree)
    }
}

#[derive(Clone)]
pub(super) struct Symbol {
    pub ty: Guess,
    pub value: Option<i32>,
}

pub(super) struct Lowering<'a> {
    pub code: &'a Expanded,
    /// The first token of the present function or global declaration.
    start: usize,
    scopes: Vec<FxHashMap<&'a str, Symbol>>,
    pub tree: Outline,
}

impl<'a> Lowering<'a> {
    pub fn tokens<T: ast::NodeContent>(&self, node: &ast::Node<T>) -> Range<usize> {
        let within = node.span.map_or(0..0, |span| Range::<usize>::from(span.range()));
        self.start + within.start..self.start + within.end
    }

    /// The real text of the node's first token.
    pub fn word<T: ast::NodeContent>(&self, node: &ast::Node<T>) -> &'a str {
        self.code.text(self.tokens(node).start)
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    fn bind(&mut self, name: &'a str, symbol: Symbol) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name, symbol);
        }
    }

    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(FxHashMap::default());
        let result = lower(self);
        self.scopes.pop();
        result
    }

    fn external(&mut self, external: &ast::ExternalDeclaration) {
        match &external.content {
            ast::ExternalDeclarationData::FunctionDefinition(definition) => {
                self.function(&definition.prototype, self.tokens(definition), Some(&definition.statement));
            }
            ast::ExternalDeclarationData::Declaration(declaration) => {
                let declared = self.declaration(declaration);
                self.tree.globals.extend(declared);
            }
            ast::ExternalDeclarationData::Preprocessor(_) => {}
        }
    }

    fn function(
        &mut self,
        prototype: &ast::FunctionPrototype,
        tokens: Range<usize>,
        body: Option<&ast::CompoundStatement>,
    ) {
        let (name, name_token) = (self.word(&prototype.name).to_owned(), self.tokens(&prototype.name).start);
        let returns = self.ty(&prototype.ty.ty);
        self.scoped(|this| {
            let parameters = this.parameters(prototype);
            let index = this.tree.functions.len();
            this.tree.functions.push(Routine { name, name_token, tokens, returns, parameters, body: None });
            this.tree.functions[index].body = body.map(|body| this.block(body));
        });
    }

    fn parameters(&mut self, prototype: &ast::FunctionPrototype) -> Vec<Guess> {
        let types = prototype.parameters.iter().map(|parameter| match &parameter.content {
            ast::FunctionParameterDeclarationData::Unnamed(_, ty) => self.ty(ty),
            ast::FunctionParameterDeclarationData::Named(_, named) => {
                let element = self.ty(&named.ty);
                let ty = self.array_of(element, named.ident.array_spec.as_ref());
                self.bind(self.word(&named.ident.ident), Symbol { ty: ty.clone(), value: None });
                ty
            }
        });
        types.filter(|ty| *ty != Guess::from_name("void")).collect()
    }

    fn qualifiers(&self, qualifier: Option<&ast::TypeQualifier>) -> impl Iterator<Item = &'a str> + use<'a> {
        let code = self.code;
        qualifier.map_or(0..0, |qualifier| self.tokens(qualifier)).map(move |index| code.text(index))
    }

    pub fn ty(&mut self, specifier: &ast::TypeSpecifier) -> Guess {
        let element = match &specifier.ty.content {
            ast::TypeSpecifierNonArrayData::Struct(definition) => {
                let name = definition.name.as_ref().map(|name| self.word(name));
                let key = match name.filter(|_| self.scopes.len() == 1) {
                    Some(name) => name.to_owned(),
                    None => format!("{}{PLACE_MARK}{}", name.unwrap_or("struct"), self.tokens(specifier).start),
                };
                let fields = self.fields(&definition.fields).into_iter().map(|(field, ty)| (field.to_owned(), ty));
                self.tree.structs.insert(key.clone(), fields.collect());
                let ty = Guess::Named(key);
                name.inspect(|name| self.bind(name, Symbol { ty: ty.clone(), value: None }));
                ty
            }
            ast::TypeSpecifierNonArrayData::TypeName(name) => {
                self.symbol(self.word(name)).map_or(Guess::Unknown, |symbol| symbol.ty.clone())
            }
            _ => Guess::from_name(self.word(&specifier.ty)),
        };
        self.array_of(element, specifier.array_specifier.as_ref())
    }

    fn fields(&mut self, specifiers: &[ast::StructFieldSpecifier]) -> Vec<(&'a str, Guess)> {
        let mut fields = Vec::new();
        for specifier in specifiers {
            let ty = self.ty(&specifier.ty);
            for field in &specifier.identifiers {
                fields.push((self.word(&field.ident), self.array_of(ty.clone(), field.array_spec.as_ref())));
            }
        }
        fields
    }

    fn array_of(&mut self, element: Guess, specifier: Option<&ast::ArraySpecifier>) -> Guess {
        let Some(dimension) = specifier.and_then(|specifier| specifier.dimensions.first()) else { return element };
        let length = match &dimension.content {
            ast::ArraySpecifierDimensionData::ExplicitlySized(size) => self.expr(size).value,
            ast::ArraySpecifierDimensionData::Unsized => None,
        };
        Guess::Array(Box::new(element), length.and_then(|length| length.try_into().ok()))
    }

    fn declaration(&mut self, declaration: &ast::Declaration) -> Vec<Term> {
        let list = match &declaration.content {
            ast::DeclarationData::InitDeclaratorList(list) => list,
            ast::DeclarationData::FunctionPrototype(prototype) => {
                self.function(prototype, self.tokens(declaration), None);
                return Vec::new();
            }
            ast::DeclarationData::Block(block) if block.identifier.is_none() => {
                for (name, ty) in self.fields(&block.fields) {
                    self.bind(name, Symbol { ty, value: None });
                }
                return Vec::new();
            }
            _ => return Vec::new(),
        };
        let head = &list.head;
        let ty = self.ty(&head.ty.ty);
        let has = |wanted| self.qualifiers(head.ty.qualifier.as_ref()).any(|word| word == wanted);
        let (is_const, is_uniform) = (has("const"), has("uniform"));
        let first = head.name.as_ref().map(|name| (name, &head.array_specifier, &head.initializer));
        let others = list.tail.iter().map(|next| (&next.ident.ident, &next.ident.array_spec, &next.initializer));
        first
            .into_iter()
            .chain(others)
            .map(|(name, array, initializer)| {
                let ty = self.array_of(ty.clone(), array.as_ref());
                let uniform = ty.components().filter(|_| is_uniform).map(|size| (self.tokens(name).start, size));
                self.tree.uniforms.extend(uniform);
                self.variable(name, ty, is_const, initializer.as_ref())
            })
            .collect()
    }

    fn variable(&mut self, name: &ast::Identifier, ty: Guess, is_const: bool, init: Option<&ast::Initializer>) -> Term {
        let mut tokens = self.tokens(name);
        tokens.end = init.map_or(tokens.end, |init| self.tokens(init).end);
        let initial = init.and_then(|init| match &init.content {
            ast::InitializerData::Simple(value) => Some(self.expr(value)),
            ast::InitializerData::List(_) => None,
        });
        let ty = match (ty, &initial) {
            (Guess::Array(_, None), Some(initial)) => initial.ty.clone(),
            (ty, _) => ty,
        };

        let value = initial.as_ref().and_then(|initial| initial.value).filter(|_| is_const);
        let name = self.word(name);
        self.bind(name, Symbol { ty: ty.clone(), value });
        let operands = initial.into_iter().collect();
        Term { kind: TermKind::Declare(name.to_owned()), tokens, operands, ty, value }
    }

    fn block(&mut self, block: &ast::CompoundStatement) -> Clause {
        let children = self.statements(&block.statement_list);
        Clause { has_keyword: false, tokens: self.tokens(block), terms: Vec::new(), children }
    }

    fn statements<'s>(&mut self, statements: impl IntoIterator<Item = &'s ast::Statement>) -> Vec<Clause> {
        self.scoped(|this| statements.into_iter().map(|statement| this.statement(statement)).collect())
    }

    fn statement(&mut self, statement: &ast::Statement) -> Clause {
        use ast::StatementData as Data;
        let tokens = self.tokens(statement);
        let (terms, children) = match &statement.content {
            Data::Compound(block) => return self.block(block),
            Data::Iteration(iteration) => self.scoped(|this| this.iteration(iteration)),
            Data::Declaration(declaration) => (self.declaration(declaration), Vec::new()),
            Data::Expression(expression) => (self.exprs(&expression.content.0), Vec::new()),
            Data::Switch(switch) => (self.exprs([&*switch.head]), self.statements(&switch.body)),
            Data::Selection(selection) => {
                let branches = match &selection.rest.content {
                    ast::SelectionRestStatementData::Statement(then) => vec![&**then],
                    ast::SelectionRestStatementData::Else(then, otherwise) => vec![&**then, &**otherwise],
                };
                (self.exprs([&*selection.cond]), self.statements(branches))
            }
            Data::Jump(ast::Node { content: ast::JumpStatementData::Return(value), .. }) => {
                (self.exprs(value.as_deref()), Vec::new())
            }
            Data::Jump(_) | Data::CaseLabel(_) => (Vec::new(), Vec::new()),
        };
        let has_keyword = !matches!(statement.content, Data::Declaration(_) | Data::Expression(_));
        Clause { has_keyword, tokens, terms, children }
    }

    fn iteration(&mut self, iteration: &ast::IterationStatement) -> (Vec<Term>, Vec<Clause>) {
        use ast::IterationStatementData as Data;
        let (start, test, step, body) = match &iteration.content {
            Data::While(test, body) => (Vec::new(), Some(self.condition(test)), None, body),
            Data::DoWhile(body, test) => (Vec::new(), Some(self.expr(test)), None, body),
            Data::For(start, rest, body) => {
                let start = match &start.content {
                    ast::ForInitStatementData::Expression(expression) => self.exprs(expression),
                    ast::ForInitStatementData::Declaration(declaration) => self.declaration(declaration),
                };
                let test = rest.condition.as_ref().map(|test| self.condition(test));
                (start, test, rest.post_expr.as_ref().map(|step| self.expr(step)), body)
            }
        };
        (start.into_iter().chain(test).chain(step).collect(), self.statements([&**body]))
    }

    fn condition(&mut self, condition: &ast::Condition) -> Term {
        match &condition.content {
            ast::ConditionData::Expr(test) => self.expr(test),
            ast::ConditionData::Assignment(_, name, value) => self.variable(name, Guess::BOOL, false, Some(value)),
        }
    }
}
