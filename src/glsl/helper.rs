//! One declaration of the prelude. A shader gets only those that its code leads to.

use std::collections::HashSet;

use crate::diagnostic::wording::join;
use crate::syntax::{Lexer, TokenKind, Type};

#[derive(Clone, Debug)]
pub struct Helper {
    pub name: String,
    pub text: String,
    /// How it is listed for users. `None` for glc's private helpers.
    pub signature: Option<String>,
    /// Its parameter types, if it is a function.
    pub parameters: Option<Vec<String>>,
    /// The value that the host gives it, if it is a uniform.
    pub uniform: Option<Uniform>,
}

#[derive(Clone, Debug)]
pub struct Uniform {
    pub name: String,
    pub ty: Type,
    /// `None` if the program gives none, which only running it minds.
    pub values: Option<Vec<f64>>,
}

impl Helper {
    pub fn declaration(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), signature: None, parameters: None, uniform: None }
    }

    /// The name and parameters are read from `text`, which may start with comment lines.
    pub fn function(text: impl Into<String>) -> Self {
        let text = text.into();
        let head: Vec<_> =
            Lexer::without_comments(&text).map(|token| token.text).take_while(|&text| text != ")").collect();
        let parameter_type = |words: &[&str]| words.iter().rev().nth(1).map(|&ty| ty.to_owned());
        let parameters = head[3..].split(|&word| word == ",").filter_map(parameter_type).collect();
        let name = head[1].to_owned();
        Self { parameters: Some(parameters), ..Self::declaration(name, text) }
    }

    pub fn uniform(name: impl Into<String>, ty: Type, values: Vec<f64>) -> Self {
        let name = name.into();
        let text = format!("uniform {};", ty.declare(&name));
        Self {
            uniform: Some(Uniform { name: name.clone(), ty, values: Some(values) }),
            ..Self::declaration(name, text)
        }
        .offered()
    }

    /// Marks it as part of what kernels may rely on.
    pub fn offered(self) -> Self {
        let name = self.name.clone();
        self.offered_as(&name)
    }

    /// As [`offered`](Self::offered), for a function that kernels reach through the macro `name`.
    pub fn offered_as(self, name: &str) -> Self {
        let code = self.text.lines().find(|line| !line.starts_with("//")).unwrap_or_default();
        let signature = match &self.parameters {
            Some(types) => format!("{} {name}({})", code.split(' ').next().unwrap_or_default(), join(types, ", ")),
            None => code.split([';', '=']).next().unwrap_or_default().trim().to_owned(),
        };
        Self { signature: Some(signature), ..self }
    }

    /// What tells it from other overloads of its name.
    pub fn overload(&self) -> Option<Overload> {
        Some((self.name.clone(), self.parameters.clone()?))
    }

    pub fn is_macro(&self) -> bool {
        self.text.starts_with("#define")
    }
}

/// A function's name and parameter types.
pub type Overload = (String, Vec<String>);

/// The helpers that `names` lead to, in order. Each helper may use only those before it.
pub fn needed<'h>(helpers: &'h [Helper], mut names: HashSet<&'h str>, dead: &HashSet<Overload>) -> Vec<&'h Helper> {
    let mut kept = Vec::new();
    for helper in helpers.iter().rev() {
        if names.contains(helper.name.as_str()) && helper.overload().is_none_or(|overload| !dead.contains(&overload)) {
            names.extend(words(&helper.text));
            kept.push(helper);
        }
    }
    kept.reverse();
    kept
}

/// The words of `text` that could name a helper.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    Lexer::new(text).filter(|token| token.kind == TokenKind::Word).map(|token| token.text)
}
