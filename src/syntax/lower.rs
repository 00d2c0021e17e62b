//! Turns `glsl-lang`'s declarations and statements into a [`Tree`], following scopes.

use std::ops::Range;

use glsl_lang::ast;
use rustc_hash::FxHashMap;

use super::expanded::Expanded;
use super::parse::{Declaration, declarations};
use super::tree::{Expr, ExprKind, Function, Global, Stmt, StmtKind, Storage, Tree, Trips};
use super::types::{PLACE_MARK, Type};
use crate::target::Target;

impl Tree {
    /// `None` if the code does not parse.
    pub fn parse(code: &Expanded, target: Target) -> Option<Self> {
        let mut lowering = Lowering { code, start: 0, scopes: vec![FxHashMap::default()], tree: Self::default() };
        for Declaration { start, syntax } in declarations(code, target)? {
            lowering.start = start;
            syntax.0.iter().for_each(|declaration| lowering.external(declaration));
        }
        Some(lowering.tree)
    }
}

#[derive(Clone)]
pub(super) struct Symbol {
    pub ty: Type,
    pub storage: Storage,
    pub value: Option<f64>,
}

pub(super) struct Lowering<'a> {
    pub code: &'a Expanded,
    /// The first token of the present function or global declaration.
    start: usize,
    scopes: Vec<FxHashMap<&'a str, Symbol>>,
    pub tree: Tree,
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
                for declaration in self.declaration(declaration) {
                    let name = declaration.root_variable().unwrap_or_default().to_owned();
                    let storage = self.symbol(&name).map_or(Storage::Global, |symbol| symbol.storage);
                    self.tree.globals.push(Global { name, storage, declaration });
                }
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
            let (parameters, outputs) = this.parameters(prototype);
            let index = this.tree.functions.len();
            this.tree.functions.push(Function { name, name_token, tokens, returns, parameters, outputs, body: None });
            this.tree.functions[index].body = body.map(|body| this.block(body));
        });
    }

    /// Their types, and the positions of those that are written to.
    fn parameters(&mut self, prototype: &ast::FunctionPrototype) -> (Vec<Type>, Vec<usize>) {
        let (mut parameters, mut outputs) = (Vec::new(), Vec::new());
        for parameter in &prototype.parameters {
            let (qualifier, ty) = match &parameter.content {
                ast::FunctionParameterDeclarationData::Unnamed(qualifier, ty) => (qualifier, self.ty(ty)),
                ast::FunctionParameterDeclarationData::Named(qualifier, named) => {
                    let element = self.ty(&named.ty);
                    let ty = self.array_of(element, named.ident.array_spec.as_ref());
                    let symbol = Symbol { ty: ty.clone(), storage: Storage::Local, value: None };
                    self.bind(self.word(&named.ident.ident), symbol);
                    (qualifier, ty)
                }
            };
            if self.qualifiers(qualifier.as_ref()).any(|word| matches!(word, "out" | "inout")) {
                outputs.push(parameters.len());
            }
            parameters.extend(Some(ty).filter(|ty| !ty.is_void()));
        }
        (parameters, outputs)
    }

    fn qualifiers(&self, qualifier: Option<&ast::TypeQualifier>) -> impl Iterator<Item = &'a str> + use<'a> {
        let code = self.code;
        qualifier.map_or(0..0, |qualifier| self.tokens(qualifier)).map(move |index| code.text(index))
    }

    pub fn ty(&mut self, specifier: &ast::TypeSpecifier) -> Type {
        let element = match &specifier.ty.content {
            ast::TypeSpecifierNonArrayData::Struct(definition) => {
                let name = definition.name.as_ref().map(|name| self.word(name));
                let key = match name.filter(|_| self.scopes.len() == 1) {
                    Some(name) => name.to_owned(),
                    None => format!("{}{PLACE_MARK}{}", name.unwrap_or("struct"), self.tokens(specifier).start),
                };
                let fields = self.fields(&definition.fields).into_iter().map(|(field, ty)| (field.to_owned(), ty));
                self.tree.structs.insert(key.clone(), fields.collect());
                let ty = Type::Named(key);
                name.inspect(|name| self.bind(name, Symbol { ty: ty.clone(), storage: Storage::Local, value: None }));
                ty
            }
            ast::TypeSpecifierNonArrayData::TypeName(name) => {
                self.symbol(self.word(name)).map_or(Type::Unknown, |symbol| symbol.ty.clone())
            }
            _ => Type::from_name(self.word(&specifier.ty)),
        };
        self.array_of(element, specifier.array_specifier.as_ref())
    }

    fn fields(&mut self, specifiers: &[ast::StructFieldSpecifier]) -> Vec<(&'a str, Type)> {
        let mut fields = Vec::new();
        for specifier in specifiers {
            let ty = self.ty(&specifier.ty);
            for field in &specifier.identifiers {
                fields.push((self.word(&field.ident), self.array_of(ty.clone(), field.array_spec.as_ref())));
            }
        }
        fields
    }

    fn array_of(&mut self, element: Type, specifier: Option<&ast::ArraySpecifier>) -> Type {
        let Some(dimension) = specifier.and_then(|specifier| specifier.dimensions.first()) else { return element };
        let length = match &dimension.content {
            ast::ArraySpecifierDimensionData::ExplicitlySized(size) => self.expr(size).value,
            ast::ArraySpecifierDimensionData::Unsized => None,
        };
        Type::Array(Box::new(element), length.map(|length| length as usize))
    }

    fn declaration(&mut self, declaration: &ast::Declaration) -> Vec<Expr> {
        let list = match &declaration.content {
            ast::DeclarationData::InitDeclaratorList(list) => list,
            ast::DeclarationData::FunctionPrototype(prototype) => {
                self.function(prototype, self.tokens(declaration), None);
                return Vec::new();
            }
            ast::DeclarationData::Block(block) if block.identifier.is_none() => {
                for (name, ty) in self.fields(&block.fields) {
                    self.bind(name, Symbol { ty, storage: Storage::Interface, value: None });
                }
                return Vec::new();
            }
            _ => return Vec::new(),
        };
        let head = &list.head;
        let ty = self.ty(&head.ty.ty);
        let storage = self.qualifiers(head.ty.qualifier.as_ref()).find_map(|word| match word {
            "const" => Some(Storage::Const),
            "uniform" => Some(Storage::Uniform),
            "in" | "out" | "attribute" | "varying" => Some(Storage::Interface),
            _ => None,
        });
        let storage = storage.unwrap_or(if self.scopes.len() == 1 { Storage::Global } else { Storage::Local });
        let first = head.name.as_ref().map(|name| (name, &head.array_specifier, &head.initializer));
        let others = list.tail.iter().map(|next| (&next.ident.ident, &next.ident.array_spec, &next.initializer));
        first
            .into_iter()
            .chain(others)
            .map(|(name, array, initializer)| {
                let ty = self.array_of(ty.clone(), array.as_ref());
                self.variable(name, ty, storage, initializer.as_ref())
            })
            .collect()
    }

    fn variable(
        &mut self,
        name: &ast::Identifier,
        ty: Type,
        storage: Storage,
        init: Option<&ast::Initializer>,
    ) -> Expr {
        let mut tokens = self.tokens(name);
        tokens.end = init.map_or(tokens.end, |init| self.tokens(init).end);
        let initial = init.and_then(|init| match &init.content {
            ast::InitializerData::Simple(value) => Some(self.expr(value)),
            ast::InitializerData::List(_) => None,
        });
        let ty = match (ty, &initial) {
            (Type::Array(_, None), Some(initial)) => initial.ty.clone(),
            (ty, _) => ty,
        };
        let is_constant = storage == Storage::Const;
        let value = initial.as_ref().and_then(|initial| initial.value).filter(|_| is_constant);
        let name = self.word(name);
        self.bind(name, Symbol { ty: ty.clone(), storage, value });
        let operands = initial.into_iter().collect();
        Expr { kind: ExprKind::Declare(name.to_owned()), tokens, operands, ty, is_constant, value }
    }

    fn block(&mut self, block: &ast::CompoundStatement) -> Stmt {
        let children = self.statements(&block.statement_list);
        Stmt { kind: StmtKind::Block, tokens: self.tokens(block), expressions: Vec::new(), children }
    }

    fn statements<'s>(&mut self, statements: impl IntoIterator<Item = &'s ast::Statement>) -> Vec<Stmt> {
        self.scoped(|this| statements.into_iter().map(|statement| this.statement(statement)).collect())
    }

    fn statement(&mut self, statement: &ast::Statement) -> Stmt {
        use ast::StatementData as Data;
        let tokens = self.tokens(statement);
        let (kind, expressions, children) = match &statement.content {
            Data::Compound(block) => return self.block(block),
            Data::Iteration(iteration) => return self.scoped(|this| this.iteration(iteration, tokens)),
            Data::Declaration(declaration) => (StmtKind::Plain, self.declaration(declaration), Vec::new()),
            Data::Expression(expression) => (StmtKind::Plain, self.exprs(&expression.content.0), Vec::new()),
            Data::Switch(switch) => (StmtKind::Switch, self.exprs([&*switch.head]), self.statements(&switch.body)),
            Data::Selection(selection) => {
                let branches = match &selection.rest.content {
                    ast::SelectionRestStatementData::Statement(then) => vec![&**then],
                    ast::SelectionRestStatementData::Else(then, otherwise) => vec![&**then, &**otherwise],
                };
                (StmtKind::If, self.exprs([&*selection.cond]), self.statements(branches))
            }
            Data::CaseLabel(label) => {
                let is_default = matches!(label.content, ast::CaseLabelData::Def);
                (StmtKind::Case { is_default }, Vec::new(), Vec::new())
            }
            Data::Jump(jump) => match &jump.content {
                ast::JumpStatementData::Return(value) => (StmtKind::Return, self.exprs(value.as_deref()), Vec::new()),
                ast::JumpStatementData::Discard => (StmtKind::Discard, Vec::new(), Vec::new()),
                ast::JumpStatementData::Break => (StmtKind::Break, Vec::new(), Vec::new()),
                ast::JumpStatementData::Continue => (StmtKind::Continue, Vec::new(), Vec::new()),
            },
        };
        Stmt { kind, tokens, expressions, children }
    }

    fn iteration(&mut self, iteration: &ast::IterationStatement, tokens: Range<usize>) -> Stmt {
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
        let trips = match &test {
            Some(test) if test.value != Some(1.0) => {
                counted_trips(start.first(), test, step.as_ref()).map_or(Trips::Unknown, Trips::AtMost)
            }
            _ => Trips::Endless,
        };
        let runs_at_least_once = matches!(iteration.content, Data::DoWhile(..));
        let expressions = start.into_iter().chain(test).chain(step).collect();
        Stmt {
            kind: StmtKind::Loop { trips, runs_at_least_once },
            tokens,
            expressions,
            children: self.statements([&**body]),
        }
    }

    fn condition(&mut self, condition: &ast::Condition) -> Expr {
        match &condition.content {
            ast::ConditionData::Expr(test) => self.expr(test),
            ast::ConditionData::Assignment(_, name, value) => {
                self.variable(name, Type::BOOL, Storage::Local, Some(value))
            }
        }
    }
}

/// About how often `for (int i = A; i < B; i += C)` and its like go round.
fn counted_trips(start: Option<&Expr>, test: &Expr, step: Option<&Expr>) -> Option<f64> {
    let first = start?.operands.last()?.value?;
    let bound = test.operands.get(1)?.value?;
    let stride = step?.operands.get(1).map_or(Some(1.0), |stride| stride.value)?;
    Some(((bound - first) / stride).abs().ceil().max(1.0)).filter(|trips| trips.is_finite())
}
