//! What the names mean at the point being written.

use std::rc::Rc;

use super::declarations::Function;
use super::types::Type;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Mutable,
    ReadOnly,
    Constant,
    /// A loop's index, from 0 to below this.
    Counter(usize),
}

#[derive(Clone)]
pub struct Variable {
    /// Its position among the symbols, so those of globals never change.
    pub id: usize,
    pub name: String,
    pub ty: Type,
    pub role: Role,
}

pub enum Symbol {
    Variable(Variable),
    Function(Rc<Function>),
    Struct(Type),
}

#[derive(Default)]
pub struct Scope {
    /// Outermost first, with those that are shadowed.
    pub symbols: Vec<(String, Symbol)>,
    /// Where the innermost block's symbols start.
    pub start: usize,
    serial: usize,
}

impl Scope {
    pub fn next_serial(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }

    pub fn fresh_name(&mut self, prefix: &str) -> String {
        format!("{prefix}{}", self.next_serial())
    }

    /// The names that the innermost block may still shadow.
    pub fn outer_names(&self) -> Vec<String> {
        let (outer, inner) = self.symbols.split_at(self.start);
        outer.iter().map(|(name, _)| name.clone()).filter(|name| inner.iter().all(|(own, _)| own != name)).collect()
    }

    pub fn add_variable(&mut self, name: &str, ty: &Type, role: Role) {
        let variable = Variable { id: self.symbols.len(), name: name.into(), ty: ty.clone(), role };
        self.symbols.push((name.into(), Symbol::Variable(variable)));
    }

    fn visible(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().enumerate().filter_map(|(position, (name, symbol))| {
            // A function only overloads its namesakes.
            let hides = |(later, meaning): &(String, Symbol)| later == name && !matches!(meaning, Symbol::Function(_));
            (!self.symbols[position + 1..].iter().any(hides)).then_some(symbol)
        })
    }

    pub fn variables(&self, keep: impl Fn(&Variable) -> bool) -> Vec<Variable> {
        let all = self.visible().filter_map(|symbol| if let Symbol::Variable(it) = symbol { Some(it) } else { None });
        all.filter(|variable| keep(variable)).cloned().collect()
    }

    pub fn functions(&self, keep: impl Fn(&Function) -> bool) -> Vec<Rc<Function>> {
        let all = self.visible().filter_map(|symbol| if let Symbol::Function(it) = symbol { Some(it) } else { None });
        all.filter(|function| keep(function)).cloned().collect()
    }

    pub fn structs(&self) -> Vec<Type> {
        self.visible()
            .filter_map(|symbol| if let Symbol::Struct(ty) = symbol { Some(ty.clone()) } else { None })
            .collect()
    }

    /// Whether a constructor can spell this type and all its parts.
    pub fn can_name(&self, ty: &Type) -> bool {
        let is_hidden = matches!(ty, Type::Struct(_)) && !self.structs().contains(ty);
        !is_hidden && ty.parts().iter().all(|(_, part)| self.can_name(part))
    }
}
