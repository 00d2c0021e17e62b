//! Variables and their parts, to read or to write.

use super::Generator;
use super::order::{Access, Freedom};
use super::scope::{Role, Variable};
use super::types::{Scalar, Type};

/// Code that names a place, or an index of one.
pub struct Path {
    pub text: String,
    /// Names the same thing afterwards, if the only effects in `text` are `i++`.
    pub again: String,
}

impl Path {
    fn fixed(text: String) -> Self {
        Self { again: text.clone(), text }
    }
}

impl Generator {
    pub(super) fn read(&mut self, ty: &Type, depth: usize) -> Option<String> {
        let variable = self.variable(Access::Read, |found| found.leads_to(ty))?;
        self.order.record((Access::Read, variable.id));
        Some(self.path(&variable, ty, depth).text)
    }

    /// A place to write, and its variable's id. That counts as read until the caller records the write, so that a
    /// right-hand side may read it too. With a `depth` of 0, `Path::again` holds.
    pub(super) fn target(&mut self, ty: &Type, depth: usize) -> Option<(Path, usize)> {
        let variable = self.variable(Access::Write, |found| found.leads_to(ty))?;
        self.order.record((Access::Read, variable.id));
        Some((self.path(&variable, ty, depth), variable.id))
    }

    pub(super) fn variable(&mut self, access: Access, suits: impl Fn(&Type) -> bool) -> Option<Variable> {
        let candidates = self.scope.variables(|it| {
            let role_allows = match access {
                Access::Read => it.role == Role::Constant || self.order.freedom > Freedom::Constant,
                Access::Write => it.role == Role::Mutable,
            };
            role_allows && suits(&it.ty) && self.order.permits((access, it.id))
        });
        self.random.try_pick(&candidates)
    }

    fn path(&mut self, variable: &Variable, wanted: &Type, depth: usize) -> Path {
        let (mut path, mut ty) = (Path::fixed(variable.name.clone()), variable.ty.clone());
        while ty != *wanted || matches!(ty, Type::Vector(_, 2..)) && self.random.chance(20) {
            let mut parts = ty.parts();
            parts.retain(|(_, part)| part.leads_to(wanted));
            let (field, part) = self.random.try_pick(&parts).unwrap_or((String::new(), wanted.clone()));
            let step = match (&ty, wanted.components()) {
                (Type::Struct(_), _) => Path::fixed(field),
                (Type::Vector(_, size), count) if count > 1 || self.random.chance(60) => {
                    Path::fixed(self.swizzle(*size, count, false))
                }
                (Type::Vector(_, length) | Type::Matrix(length, _) | Type::Array(_, length), _) => {
                    let Path { text, again } = self.index(*length, depth);
                    Path { text: format!("[{text}]"), again: format!("[{again}]") }
                }
            };
            path.text += &step.text;
            path.again += &step.again;
            ty = part;
        }
        path
    }

    pub(super) fn swizzle(&mut self, available: usize, count: usize, may_repeat: bool) -> String {
        let mut letters: Vec<char> = self.random.pick(&["xyzw", "rgba", "stpq"]).chars().take(available).collect();
        let mut swizzle = String::from(".");
        for _ in 0..count {
            let letter = self.random.pick(&letters);
            letters.retain(|other| may_repeat || *other != letter);
            swizzle.push(letter);
        }
        swizzle
    }

    pub(super) fn index(&mut self, length: usize, depth: usize) -> Path {
        let constant = Path::fixed(self.random.below(length).to_string());
        if self.order.freedom == Freedom::Constant || self.random.chance(25) {
            return constant;
        }
        // A loop's index is the only one that WebGL 1 lets vary.
        let counters = self.scope.variables(|it| matches!(it.role, Role::Counter(trips) if trips <= length));
        if !self.is_300 || !counters.is_empty() && self.random.chance(40) {
            return self.random.try_pick(&counters).map_or(constant, |counter| Path::fixed(counter.name));
        }
        let wrap = |value: &str| match length.is_power_of_two() {
            true => format!("{value} & {}", length - 1),
            false => format!("({value} & 255) % {length}"),
        };
        if self.random.chance(35)
            && let Some(Variable { id, name, .. }) = self.variable(Access::Write, |ty| *ty == Type::INT)
        {
            self.order.record((Access::Write, id));
            return Path { text: wrap(&format!("{name}++")), again: wrap(&format!("{name} - 1")) };
        }
        Path::fixed(match self.random.below(4) {
            _ if depth == 0 => format!("(at + {}) % {length}", constant.text),
            0 => format!("{} % {length}u", self.storable(&Type::Vector(Scalar::Uint, 1), depth - 1)),
            1 => format!("clamp({}, 0, {})", self.storable(&Type::INT, depth - 1), length - 1),
            _ => wrap(&self.storable(&Type::INT, depth - 1)),
        })
    }
}
