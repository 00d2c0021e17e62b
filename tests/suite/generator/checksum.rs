//! Gathers variables into the global `sum` as they go out of scope.

use super::order::Access;
use super::scope::Role;
use super::types::{Scalar, Type};
use super::{Generator, list};

/// `sum` is a whole number below 2^16. Its multiplier is odd, so a difference never shifts out of it.
pub const DEFINITIONS: &str = "float sum;
void absorb(vec4 v) { sum = mod(sum * 5.0 + dot(v, vec4(4.0, 12.0, 28.0, 44.0)), 65536.0); }";

/// The variable id of `sum`, which is in no scope so that nothing else touches it.
pub const SUM: usize = usize::MAX;

impl Generator {
    /// Absorbs the variables whose ids start at `first`.
    pub(super) fn absorb(&mut self, first: usize) {
        let mut vectors = Vec::new();
        for variable in self.scope.variables(|it| self.body.absorbs && it.id >= first && it.role == Role::Mutable) {
            self.flatten(variable.name, &variable.ty, &mut vectors);
        }
        let mut calls = Vec::new();
        let mut vectors = vectors.into_iter().peekable();
        while vectors.peek().is_some() {
            let (mut arguments, mut room) = (Vec::new(), 4);
            while let Some((text, size)) = vectors.next_if(|(_, size)| *size <= room) {
                arguments.push(text);
                room -= size;
            }
            arguments.extend(vec!["0".into(); room]);
            calls.push(format!("absorb(vec4({}));", list(arguments)));
        }
        for calls in calls.chunks(6) {
            self.order.record((Access::Write, SUM));
            self.body.cost += self.body.repeats;
            self.line(&calls.join(" "));
        }
    }

    fn flatten(&self, place: String, ty: &Type, vectors: &mut Vec<(String, usize)>) {
        match *ty {
            // The remainder by a prime depends on all 32 bits.
            Type::Vector(Scalar::Int | Scalar::Uint, size) if self.is_300 => {
                vectors.push((format!("{}({place}) % 8191u", Type::Vector(Scalar::Uint, size)), size));
            }
            Type::Vector(_, size) => vectors.push((place, size)),
            _ => ty.parts().iter().for_each(|(suffix, part)| self.flatten(format!("{place}{suffix}"), part, vectors)),
        }
    }

    /// `at` is below 64, so no two outputs are equal. They are whole numbers, which every printer spells alike.
    pub(super) fn set_output(&self) -> String {
        let lanes = if self.packed_output { " + vec4(0.0, 1.0, 2.0, 3.0)" } else { "" };
        format!("setOutput(sum * 256.0 + float(at * 4){lanes});")
    }
}
