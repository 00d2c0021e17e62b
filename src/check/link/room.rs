//! Whether a program's varyings and attributes fit.

use super::Side;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::integer_value;
use crate::target::{Settings, Target};
use crate::tree::{Predefined, Storage, Type, Variable};

/// What WebGL 2 promises, and what browsers give.
const ATTRIBUTE_LOCATIONS: usize = 16;

pub fn misplaced_attribute(vertex: Side<'_>) -> Option<Diagnostic> {
    let (code, mut owners, mut needed) = (&vertex.analysis.code, Vec::new(), 0);
    let counts = |&(_, is_used): &(&Variable, bool)| is_used || vertex.analysis.language == Target::Webgl2;
    for (attribute, _) in vertex.variables(Storage::Input).filter(counts) {
        let (name, columns) = (&attribute.name, if attribute.ty.is_vector() { 1 } else { attribute.ty.parts() });
        let mut declaration = (0..attribute.tokens.start).rev().take_while(|&at| !matches!(code.text(at), ";" | "}"));
        let location =
            declaration.find(|&at| code.text(at) == "location").and_then(|at| integer_value(code.text(at + 2)));
        let own = location.map_or(0..0, |first| first as usize..first as usize + columns);
        needed += columns;
        if let Some((_, other)) = owners.iter().find(|(location, _)| own.contains(location)) {
            let fault = Diagnostic::error(
                Code::LinkMismatch,
                format!("the attributes `{other}` and `{name}` share a location"),
            );
            return Some(fault.at(vertex.span(attribute)).with_help("a matrix takes one location for each column"));
        }
        if needed.max(own.end) > ATTRIBUTE_LOCATIONS {
            let message = format!("`{name}` does not fit in the {ATTRIBUTE_LOCATIONS} locations for attributes");
            return Some(Diagnostic::error(Code::DeviceLimit, message).at(vertex.span(attribute)));
        }
        owners.extend(own.map(|location| (location, name)));
    }
    None
}

pub fn too_many_varyings(fragment: Side<'_>, settings: &Settings) -> Option<Diagnostic> {
    // The language's own take room too.
    let inputs = fragment
        .module
        .variables
        .values()
        .filter(|it| matches!(it.predefined, Some(Predefined::FragCoord | Predefined::PointCoord)));
    let own = fragment.variables(Storage::Input).filter_map(|(input, is_used)| is_used.then_some(input));
    let used = Vec::from_iter(inputs.chain(own));
    let vectors_for =
        |inputs: &[&Variable]| vectors(inputs.iter().flat_map(|input| input.ty.leaves()).map(|leaf| leaf.ty));
    let (needed, limit) = (vectors_for(&used), settings.limits().varying_vectors);
    let first_too_many = (0..used.len()).find(|&last| vectors_for(&used[..=last]) > limit)?;
    let profile = &settings.profile.name;
    let message = format!("the varyings need {needed} vectors, but the `{profile}` profile allows {limit}");
    let fault = Diagnostic::error(Code::DeviceLimit, message).at(fragment.span(used[first_too_many]));
    Some(
        fault.with_label("the first that does not fit").with_help("pass fewer, or compute some in the fragment shader"),
    )
}

/// The rows of four columns that these take, packed as appendix A of GLSL ES 1.00 says: the widest first.
fn vectors(types: impl Iterator<Item = Type>) -> usize {
    let mut by_width: [Vec<usize>; 5] = Default::default();
    for ty in types {
        let length = if let Type::Array(_, length) = ty { length } else { 1 };
        let (width, rows) = match *ty.without_array() {
            Type::Matrix { columns: 2, rows: 2 } => (4, 2),
            Type::Matrix { columns, rows } => (rows, columns),
            ref vector => (vector.components(), 1),
        };
        by_width[width].push(rows * length);
    }
    let mut columns = [0; 4];
    for (width, mut lengths) in by_width.into_iter().enumerate().rev() {
        lengths.sort_unstable_by(|a, b| b.cmp(a));
        for length in lengths {
            let top = |first: usize| columns[first..first + width].iter().copied().max().unwrap_or(0);
            let first = (0..=4 - width).step_by(width).min_by_key(|&first| top(first)).unwrap_or(0);
            let end = top(first) + length;
            // A vec2 in the last two columns leaves the gap beside the vec3s to the floats.
            let gap = if width == 2 { top(first) - columns[first + 1] } else { 0 };
            columns[first..first + width].fill(end);
            columns[first + width - 1] -= gap;
        }
    }
    columns.into_iter().max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varyings_share_vectors_by_the_packing_rules() {
        let needed = |names: &str| vectors(names.split(' ').map(|name| Type::named(name).unwrap()));
        assert_eq!(needed("vec3 float vec2 vec2"), 2);
        assert_eq!(needed("vec3 vec3 vec2"), 3);
        assert_eq!(needed("vec3 vec3 vec2 vec2 float float"), 3);
        assert_eq!(needed("mat2 float"), 3);
        assert_eq!(vectors([Type::FLOAT.array(5), Type::FLOAT].into_iter()), 5);
    }
}
