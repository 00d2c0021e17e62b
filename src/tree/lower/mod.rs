//! Makes the typed tree from `glsl-lang`'s syntax. It takes the code to be valid, so ANGLE must have accepted it.

mod declaration;
mod expression;
mod statement;

use glsl_lang::ast;
use rustc_hash::FxHashMap;

use super::module::Module;
use super::node::{FunctionId, Tokens, VariableId};
use super::precision::Precision;
use super::predefined::Predefined;
use super::types::Type;
use crate::syntax::{Declaration, Expanded, Scalar, declarations};
use crate::target::Target;

/// What the meaning of code depends on, besides its tokens.
pub struct Environment<'a> {
    pub language: Target,
    pub is_fragment: bool,
    /// The value of a constant such as `gl_MaxDrawBuffers`.
    pub limit: &'a dyn Fn(&str) -> Option<i32>,
    /// These are `highp`, whatever the language says.
    pub precise: &'a [Predefined],
}

/// Why there is no tree.
#[derive(Debug)]
pub enum Unlowered {
    /// The constants up to here hold more than `MAX_CONSTANT_NUMBERS`.
    Constants(Tokens),
    NotUnderstood(Tokens),
}

type Result<T> = std::result::Result<T, Unlowered>;

impl Module {
    pub fn lower(code: &Expanded, environment: &Environment<'_>) -> Result<Self> {
        let mut module = Self::default();
        Lowering::new(&mut module, code, environment, true).run()?;
        Ok(module)
    }

    /// Adds functions of glc's own, in GLSL ES 3.00, and gives the last of them. They see none of the module's names.
    pub fn link(&mut self, glsl: &str) -> FunctionId {
        let environment = Environment { language: Target::Webgl2, is_fragment: false, limit: &|_| None, precise: &[] };
        let code = Expanded::of_glc(glsl);
        Lowering::new(self, &code, &environment, false).run().expect("glc's own functions are valid");
        self.functions.iter().next_back().expect("there is a function").0
    }
}

#[derive(Clone)]
enum Symbol {
    Variable(VariableId),
    Struct(Type),
}

#[derive(Default)]
struct Scope<'a> {
    symbols: FxHashMap<&'a str, Symbol>,
    /// For `float`, `int` and each type of sampler. The last one counts.
    precisions: Vec<(Type, Precision)>,
}

struct Lowering<'a> {
    module: &'a mut Module,
    code: &'a Expanded,
    environment: &'a Environment<'a>,
    /// Whether `code` is the shader's, which is what the places of nodes refer to.
    gives_places: bool,
    /// The first token of the present function or global declaration.
    start: usize,
    /// Outermost first.
    scopes: Vec<Scope<'a>>,
    overloads: FxHashMap<&'a str, Vec<FunctionId>>,
    /// That of the present function's result.
    result_precision: Option<Precision>,
    constant_numbers: usize,
}

impl<'a> Lowering<'a> {
    fn new(module: &'a mut Module, code: &'a Expanded, environment: &'a Environment<'a>, gives_places: bool) -> Self {
        let samplers = ["sampler2D", "samplerCube"].into_iter().filter_map(Type::named).map(|ty| (ty, Precision::Low));
        let numbers = match environment.is_fragment {
            true => &[(Type::INT, Precision::Medium)][..],
            false => &[(Type::INT, Precision::High), (Type::FLOAT, Precision::High)],
        };
        let scopes = vec![Scope { precisions: samplers.chain(numbers.iter().cloned()).collect(), ..Scope::default() }];
        let (start, overloads, result_precision, constant_numbers) = Default::default();
        Self { module, code, environment, gives_places, start, scopes, overloads, result_precision, constant_numbers }
    }

    fn run(mut self) -> Result<()> {
        let parsed = declarations(self.code, self.environment.language).map_err(Unlowered::NotUnderstood)?;
        for Declaration { start, syntax } in parsed {
            self.start = start;
            for external in &syntax.0 {
                match &external.content {
                    ast::ExternalDeclarationData::FunctionDefinition(definition) => self.definition(definition)?,
                    ast::ExternalDeclarationData::Declaration(declaration) => {
                        let statements = self.declaration(declaration)?;
                        self.module.globals.extend(statements);
                    }
                    ast::ExternalDeclarationData::Preprocessor(_) => {}
                }
            }
        }
        Ok(())
    }

    fn tokens<T: ast::NodeContent>(&self, node: &ast::Node<T>) -> Tokens {
        let within = node.span.map_or(0..0, |span| Tokens::from(span.range()));
        self.start + within.start..self.start + within.end
    }

    fn place<T: ast::NodeContent>(&self, node: &ast::Node<T>) -> Tokens {
        if self.gives_places { self.tokens(node) } else { 0..0 }
    }

    /// The real text of the node's first token.
    fn word<T: ast::NodeContent>(&self, node: &ast::Node<T>) -> &'a str {
        self.code.text(self.tokens(node).start)
    }

    fn require<T, N: ast::NodeContent>(&self, found: Option<T>, at: &ast::Node<N>) -> Result<T> {
        found.ok_or_else(|| Unlowered::NotUnderstood(self.tokens(at)))
    }

    fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.scopes.iter().rev().find_map(|scope| scope.symbols.get(name))
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("the global scope is never left")
    }

    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(Scope::default());
        let result = lower(self);
        self.scopes.pop();
        result
    }

    fn default_precision(&self, ty: &Type) -> Option<Precision> {
        let key = match ty.scalar() {
            Some(Scalar::Float) => &Type::FLOAT,
            Some(Scalar::Int | Scalar::Uint) => &Type::INT,
            _ => ty.without_array(),
        };
        let mut stated = self.scopes.iter().flat_map(|scope| &scope.precisions);
        stated.rfind(|(ty, _)| ty == key).map(|&(_, precision)| precision)
    }
}
