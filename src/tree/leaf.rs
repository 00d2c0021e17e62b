//! The parts of a uniform that a host sets one by one: a struct has one for each field.

use super::types::Type;

pub struct Leaf {
    /// The element or field to take at each level.
    pub path: Vec<usize>,
    /// A number, vector, matrix or sampler, or an array of them.
    pub ty: Type,
    /// The components of the whole that it holds.
    pub components: std::ops::Range<usize>,
}

impl Type {
    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.add_leaves(&mut Vec::new(), &mut leaves);
        leaves
    }

    fn add_leaves(&self, path: &mut Vec<usize>, leaves: &mut Vec<Leaf>) {
        if !matches!(self.without_array(), Self::Struct(_)) {
            let start = leaves.last().map_or(0, |last| last.components.end);
            return leaves.push(Leaf {
                path: path.clone(),
                ty: self.clone(),
                components: start..start + self.components(),
            });
        }
        for index in 0..self.parts() {
            path.push(index);
            self.part(index).add_leaves(path, leaves);
            path.pop();
        }
    }

    /// A leaf's path as GLSL writes it, such as `[0].color`, with `prefix` before each field's name.
    pub fn spell(&self, path: &[usize], prefix: &str) -> String {
        let [index, rest @ ..] = path else { return String::new() };
        let step = match self {
            Self::Struct(owner) => format!(".{prefix}{}", owner.fields[*index].name),
            _ => format!("[{index}]"),
        };
        step + &self.part(*index).spell(rest, prefix)
    }
}
