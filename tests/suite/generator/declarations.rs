//! Types, variables and functions, and the kernel that they make up.

use std::mem;
use std::rc::Rc;

use super::order::{Freedom, Use};
use super::scope::{Role, Symbol};
use super::types::{Scalar, Struct, Type};
use super::{Generator, checksum, list, range};

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    In,
    Const,
    Out,
    InOut,
}

impl Passing {
    pub fn writes(self) -> bool {
        matches!(self, Self::Out | Self::InOut)
    }
}

pub struct Function {
    pub name: String,
    pub parameters: Vec<(Passing, Type)>,
    pub result: Option<Type>,
    pub globals: Vec<Use>,
    pub cost: usize,
}

/// The function being written.
#[derive(Default)]
pub struct Body {
    pub is_main: bool,
    pub result: Option<Type>,
    /// Absorbing writes a global, so only functions that do not can be called on both sides of an operator.
    pub absorbs: bool,
    /// The most statements that it runs so far, with those of its callees.
    pub cost: usize,
    /// The most times that the enclosing loops run the current statement.
    pub repeats: usize,
    pub can_break: bool,
    pub can_continue: bool,
}

impl Generator {
    pub(super) fn kernel(mut self, columns: usize) -> String {
        for _ in 0..self.random.below(3) {
            self.struct_declaration();
        }
        for _ in 0..self.random.between(1, 3) {
            let ty = self.any_type();
            self.variable_declaration(&ty);
        }
        let after_main: String = (0..self.random.pick(&[0, 1, 1, 2, 2, 3])).filter_map(|_| self.function()).collect();
        self.main(columns);

        let level = format!("#define LEVEL {}", self.random.below(4));
        let macros = [&level, "#define APPLY(op, a, b) (a op b)", "#define COMBINE(a, b) APPLY(+, b, a)", range::FOLD];
        let helpers = self.helpers.iter().map(String::as_str);
        let prelude: Vec<_> = macros.into_iter().chain(["int at;", checksum::DEFINITIONS]).chain(helpers).collect();
        format!("{}\n{}{after_main}", prelude.join("\n"), self.code)
    }

    fn main(&mut self, columns: usize) {
        self.body = Body { is_main: true, absorbs: true, repeats: 1, ..Body::default() };
        self.open("void main() {", |this| {
            this.line(&format!("at = getOutputCoords().x * {columns} + getOutputCoords().y;"));
            this.variable_declaration(&Type::INT);
            this.local_declaration();
            for function in this.scope.functions(|_| true) {
                this.first_call(&function);
            }
            for _ in 0..this.random.between(2, 4) {
                if this.random.chance(30) {
                    this.local_declaration();
                }
                this.statement(2);
            }
            match this.random.below(100) {
                0 | 1 => this.long_chain(),
                levels @ 12..=15 => this.deep_nest(levels),
                _ => {}
            }
            this.absorb(0);
            this.line(&this.set_output());
        });
        self.line("}");
    }

    /// Few functions would be called if it were left to chance.
    fn first_call(&mut self, function: &Function) {
        let written = function.parameters.iter().filter(|(passing, _)| passing.writes());
        for (taken, (_, ty)) in written.enumerate() {
            if self.scope.variables(|it| it.role == Role::Mutable && it.ty.leads_to(ty)).len() <= taken {
                self.variable_declaration(ty);
            }
        }
        let Some(call) = self.call(function, 1) else { return self.statement(0) };
        let Some(ty) = &function.result else { return self.line(&format!("{call};")) };
        let name = self.scope.fresh_name("v");
        self.line(&format!("{} = {call};", ty.declare(&name)));
        self.scope.add_variable(&name, ty, Role::Mutable);
    }

    /// Writes either a definition, or a prototype and returns the definition.
    fn function(&mut self) -> Option<String> {
        let passings = [Passing::In, Passing::In, Passing::Const, Passing::Out, Passing::InOut, Passing::InOut];
        let mut parameters: Vec<(Passing, Type)> = Vec::new();
        for _ in 0..self.random.below(4) {
            // A repeated type lets one variable be two arguments.
            let repeated = parameters.last().filter(|_| self.random.chance(35)).map(|(_, ty)| ty.clone());
            let ty = repeated.unwrap_or_else(|| self.any_type());
            parameters.push((if self.is_first_class(&ty) { self.random.pick(&passings) } else { Passing::InOut }, ty));
        }
        let result = Some(self.any_type()).filter(|ty| self.is_first_class(ty) && self.random.chance(85));
        let name = self.function_name(&parameters);
        let names: Vec<_> = parameters.iter().map(|_| self.scope.fresh_name("p")).collect();
        let declared = list(parameters.iter().zip(&names).map(|((passing, ty), name)| {
            format!("{}{}", ["", "const in ", "out ", "inout "][*passing as usize], ty.declare(name))
        }));
        let signature = format!("{} {name}({declared})", result.as_ref().map_or("void".into(), Type::to_string));

        let absorbs = result.is_none() || self.random.chance(65);
        self.body = Body { result: result.clone(), absorbs, cost: 1, repeats: 1, ..Body::default() };
        let start = self.code.len();
        self.open(&format!("{signature} {{"), |this| this.function_body(&parameters, &names));
        self.line("}");

        let mut globals = mem::take(&mut self.order.history);
        globals.retain(|&(_, id)| id < self.scope.symbols.len() || id == checksum::SUM);
        let function = Function { name: name.clone(), parameters, result, globals, cost: self.body.cost };
        self.scope.symbols.push((name, Symbol::Function(Rc::new(function))));
        self.random.chance(30).then(|| {
            let definition = self.code.split_off(start);
            self.line(&format!("{signature};"));
            definition
        })
    }

    fn function_name(&mut self, parameters: &[(Passing, Type)]) -> String {
        let clashing =
            self.scope.functions(|it| it.parameters.iter().map(|p| &p.1).eq(parameters.iter().map(|p| &p.1)));
        match self.random.try_pick(&self.scope.functions(|_| true)) {
            Some(overloaded) if clashing.is_empty() && self.random.chance(40) => overloaded.name.clone(),
            _ => self.scope.fresh_name("f"),
        }
    }

    fn function_body(&mut self, parameters: &[(Passing, Type)], names: &[String]) {
        for ((passing, ty), name) in parameters.iter().zip(names) {
            // An `out` parameter comes into scope only once it is written.
            if *passing == Passing::Out {
                let value = self.storable(ty, 1);
                self.line(&format!("{name} = {value};"));
            }
            self.scope.add_variable(name, ty, if *passing == Passing::Const { Role::ReadOnly } else { Role::Mutable });
        }
        if self.random.chance(40) {
            self.local_declaration();
        }
        for _ in 0..self.random.between(1, 2) {
            self.statement(1);
        }
        self.absorb(self.scope.start);
        if let Some(ty) = self.body.result.clone() {
            let result = self.storable(&ty, 2);
            self.line(&format!("return {result};"));
        }
    }

    pub(super) fn local_declaration(&mut self) {
        let ty = if self.random.chance(15) { self.struct_declaration() } else { Some(self.any_type()) };
        if let Some(ty) = ty {
            self.variable_declaration(&ty);
        }
    }

    /// Only inner blocks shadow, so that the end of a function can still name its result and the globals.
    fn new_name(&mut self, prefix: &str) -> String {
        match self.random.try_pick(&self.scope.outer_names()) {
            Some(shadowed) if self.indent > 1 && self.random.chance(50) => shadowed,
            _ => self.scope.fresh_name(prefix),
        }
    }

    fn variable_declaration(&mut self, ty: &Type) {
        let is_global = self.indent == 0;
        let name = self.new_name(if is_global { "g" } else { "v" });
        let is_initialised = self.can_construct(ty) && self.random.chance(88);
        let is_constant = is_initialised && self.random.chance(if is_global { 25 } else { 8 });
        let mut text = format!("{}{}", if is_constant { "const " } else { "" }, ty.declare(&name));
        if is_initialised {
            let freedom = if is_global || is_constant { Freedom::Constant } else { Freedom::Effects };
            let depth = self.random.between(1, 2);
            text += &format!(" = {}", self.limited_to(freedom, |this| this.storable(ty, depth)));
        }
        self.line(&format!("{text};"));
        self.scope.add_variable(&name, ty, if is_constant { Role::Constant } else { Role::Mutable });
        if !is_global && !self.is_first_class(ty) {
            self.fill(&name, ty);
        }
    }

    /// Stands in for the array constructors that GLSL ES 1.00 lacks.
    fn fill(&mut self, place: &str, ty: &Type) {
        if self.is_first_class(ty) {
            if let Some(value) = self.limited_to(Freedom::NoEffects, |this| this.value(ty, 0)) {
                self.line(&format!("{place} = {value};"));
            }
        } else {
            for (suffix, part) in ty.parts().iter().take(2) {
                self.fill(&format!("{place}{suffix}"), part);
            }
        }
    }

    /// Returns the type, unless it has no name and so has come with its variables.
    fn struct_declaration(&mut self) -> Option<Type> {
        // WebGL lets structs nest four deep.
        let may_nest = self.scope.symbols.iter().filter(|(_, symbol)| matches!(symbol, Symbol::Struct(_))).count() < 4;
        let fields: Vec<_> = (0..self.random.between(1, 3))
            .map(|_| Some(self.any_type()).filter(|ty| may_nest && ty.components() <= 9).unwrap_or(Type::FLOAT))
            .collect();
        let members: String = fields.iter().zip('a'..).map(|(ty, name)| ty.declare(&name.to_string()) + "; ").collect();
        let name = if self.random.chance(25) { String::new() } else { self.new_name("S") };
        // Compilers disagree on whether a struct's name already hides an outer one among its own fields.
        let name = if !name.is_empty() && members.contains(&name) { self.scope.fresh_name("S") } else { name };
        let ty = Type::Struct(Rc::new(Struct { id: self.scope.next_serial(), name: name.clone(), fields }));
        if name.is_empty() {
            let names = [self.scope.fresh_name("v"), self.scope.fresh_name("v")];
            self.line(&format!("struct {{ {members}}} {};", names.join(", ")));
            names.iter().for_each(|name| self.scope.add_variable(name, &ty, Role::Mutable));
            return None;
        }
        self.line(&format!("struct {name} {{ {members}}};"));
        self.scope.symbols.push((name, Symbol::Struct(ty.clone())));
        Some(ty)
    }

    pub(super) fn matrix_type(&mut self) -> Type {
        let columns = self.random.pick(&[2, 2, 3, 3, 4]);
        Type::Matrix(columns, if self.is_300 { self.random.between(2, 4) } else { columns })
    }

    /// A type that can be named here.
    fn any_type(&mut self) -> Type {
        let scalars = [Scalar::Float, Scalar::Float, Scalar::Int, Scalar::Int, Scalar::Bool, Scalar::Uint];
        let scalar = self.random.pick(&scalars[..if self.is_300 { 6 } else { 5 }]);
        let vector = Type::Vector(scalar, self.random.pick(&[1, 1, 1, 2, 3, 4]));
        let other = match self.random.below(12) {
            // Types that are already in use let variables meet.
            0 | 1 => self.random.try_pick(&self.scope.variables(|it| it.role == Role::Mutable)).map(|it| it.ty),
            2 | 3 => self.random.try_pick(&self.scope.structs()),
            4 => Some(self.matrix_type()),
            5 | 6 => Some(self.any_type())
                .filter(|element| !matches!(element, Type::Array(..)) && element.components() <= 6)
                .map(|element| Type::Array(Rc::new(element), self.random.between(2, 4))),
            _ => None,
        };
        other.filter(|ty| self.scope.can_name(ty)).unwrap_or(vector)
    }
}
