//! One declaration of the prelude.

use crate::diagnostic::wording::join;
use crate::syntax::Lexer;
use crate::tree::Type;

/// The built-ins of GLSL ES 3.00 that kernels get another version of, through a macro.
pub const SHIMS: [&str; 3] = ["isnan", "isinf", "round"];

#[derive(Clone, Debug)]
pub struct Helper {
    pub name: String,
    pub text: String,
    is_function: bool,
    /// Kernels may rely on it.
    is_offered: bool,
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

/// A function's name and parameter types.
pub type Overload = (String, Vec<String>);

impl Helper {
    pub fn declaration(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), is_function: false, is_offered: false, uniform: None }
    }

    /// The name is read from `text`, which may start with comment lines.
    pub fn function(text: impl Into<String>) -> Self {
        let text = text.into();
        let name = Lexer::without_comments(&text).nth(1).map_or("", |token| token.text).to_owned();
        Self { is_function: true, ..Self::declaration(name, text) }
    }

    pub fn uniform(name: impl Into<String>, ty: Type, values: Vec<f64>) -> Self {
        let name = name.into();
        let text = format!("uniform {};", ty.declare(&name));
        Self {
            uniform: Some(Uniform { name: name.clone(), ty, values: Some(values) }),
            ..Self::declaration(name, text)
        }
    }

    /// Marks it as part of what kernels may rely on.
    pub fn offered(self) -> Self {
        Self { is_offered: true, ..self }
    }

    /// The name that kernels use, which for a shim is its macro's. `None` for glc's private helpers.
    pub fn public_name(&self) -> Option<&str> {
        let shim = self.name.strip_prefix("glc_").filter(|rest| SHIMS.contains(rest));
        self.is_offered.then(|| shim.unwrap_or(&self.name))
    }

    /// How it is listed for users.
    pub fn signature(&self) -> Option<String> {
        let (name, code) = (self.public_name()?, self.text.lines().find(|line| !line.starts_with("//"))?);
        Some(match self.overload() {
            Some((_, types)) => format!("{} {name}({})", code.split(' ').next()?, join(types, ", ")),
            None => code.split([';', '=']).next()?.trim().to_owned(),
        })
    }

    /// What tells a function from others of its name.
    pub fn overload(&self) -> Option<Overload> {
        let tokens = self.is_function.then(|| Lexer::without_comments(&self.text).map(|token| token.text))?;
        let list: Vec<_> = tokens.skip(3).take_while(|&text| text != ")").collect();
        let type_of = |parameter: &[&str]| parameter.iter().rev().nth(1).map(|&ty| ty.to_owned());
        Some((self.name.clone(), list.split(|&word| word == ",").filter_map(type_of).collect()))
    }

    pub fn is_macro(&self) -> bool {
        self.text.starts_with("#define")
    }
}
