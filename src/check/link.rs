//! What a browser finds only when it links a vertex shader with a fragment shader.

use super::analysis::Analysis;
use crate::diagnostic::{Code, Diagnostic};
use crate::source::Span;
use crate::syntax::TokenKind;
use crate::target::{Settings, Target};
use crate::tree::{Module, Precision, Storage, Type, Variable};

/// One valid shader.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub analysis: &'a Analysis,
    pub module: &'a Module,
}

impl<'a> Side<'a> {
    /// Its own variables of a kind, each with whether any code names it, even code that never runs.
    fn variables(self, storage: Storage) -> impl Iterator<Item = (&'a Variable, bool)> {
        let own = move |variable: &Variable| variable.storage == storage && variable.predefined.is_none();
        let variables = self.module.variables.iter().filter(move |(_, variable)| own(variable));
        variables.map(move |(id, variable)| (variable, self.module.names(id)))
    }

    fn find(self, storage: Storage, name: &str) -> Option<(&'a Variable, bool)> {
        self.variables(storage).find(|(variable, _)| variable.name == name)
    }

    fn span(self, variable: &Variable) -> Option<Span> {
        self.analysis.token_span(variable.tokens.start)
    }

    /// The place where `name` is made invariant.
    fn invariance(self, name: &str) -> Option<usize> {
        let code = &self.analysis.code;
        let declares = |start: &usize| {
            let mut words = (start + 1..code.len()).take_while(|&at| code.text(at) != ";");
            words.any(|at| code.kind(at) == Some(TokenKind::Word) && code.text(at) == name)
        };
        (0..code.len()).filter(|&at| code.text(at) == "invariant").find(declares)
    }

    fn is_invariant(self, name: &str) -> bool {
        self.invariance(name).is_some() || self.analysis.code.header().contains("#pragma STDGL invariant ( all )")
    }
}

pub fn link(vertex: Side<'_>, fragment: Side<'_>, settings: &Settings) -> Vec<Diagnostic> {
    if vertex.analysis.language != fragment.analysis.language {
        let version = |side: Side<'_>| if side.analysis.language == Target::Webgl2 { "3.00" } else { "1.00" };
        let message = format!("this is GLSL ES {}, but its vertex shader is {}", version(fragment), version(vertex));
        let fault = Diagnostic::error(Code::LinkMismatch, message).at(fragment.analysis.shader.code.span(0..1));
        let fault = fault.with_related(vertex.analysis.shader.code.span(0..1), "the vertex shader");
        return vec![fault.with_help("both start with `#version 300 es`, or neither")];
    }
    let mut faults = Vec::new();
    let mut differ = |ours: &Variable, theirs: &Variable, (message, help): (String, &str)| {
        let places = [fragment.span(ours), vertex.span(theirs)];
        let fault = Diagnostic::error(Code::LinkMismatch, message).with_help(help);
        faults.push(match places {
            [None, theirs] => fault.at(theirs),
            [ours, theirs] => fault.at(ours).with_related(theirs, "in the vertex shader"),
        });
    };
    for (input, _) in fragment.variables(Storage::Input) {
        let Some((output, _)) = vertex.find(Storage::Output, &input.name) else { continue };
        varying_difference(vertex, output, fragment, input).into_iter().for_each(|found| differ(input, output, found));
    }
    for storage in [Storage::Uniform, Storage::UniformBlock] {
        for (ours, is_used) in fragment.variables(storage) {
            if let Some((theirs, is_used_too)) = vertex.find(storage, &ours.name) {
                let minds_precision = (is_used && is_used_too) || storage == Storage::UniformBlock;
                uniform_difference(ours, theirs, minds_precision).into_iter().for_each(|it| differ(ours, theirs, it));
            } else if let Some((attribute, _)) = vertex.find(Storage::Input, &ours.name) {
                let message = format!("`{}` is a uniform here, but an attribute of the vertex shader", ours.name);
                differ(ours, attribute, (message, "rename one of them"));
            }
        }
    }
    faults.extend(missing_varyings(vertex, fragment));
    faults.extend(invariant_built_ins(vertex, fragment));
    faults.extend(too_many_varyings(fragment, settings));
    faults
}

fn missing_varyings<'a>(vertex: Side<'a>, fragment: Side<'a>) -> impl Iterator<Item = Diagnostic> + 'a {
    let missing = fragment.variables(Storage::Input);
    let missing =
        missing.filter(move |&(input, is_used)| is_used && vertex.find(Storage::Output, &input.name).is_none());
    missing.map(move |(input, _)| {
        let given = Vec::from_iter(vertex.variables(Storage::Output).map(|(output, _)| output.name.as_str()));
        let meant = crate::diagnostic::wording::near_miss(&input.name, given);
        let message = format!("the vertex shader does not declare the varying `{}`", input.name);
        Diagnostic::error(Code::LinkMismatch, message)
            .at(fragment.span(input))
            .with_helps(meant.map(|meant| format!("it has `{meant}`")))
    })
}

fn varying_difference(
    vertex: Side<'_>,
    output: &Variable,
    fragment: Side<'_>,
    input: &Variable,
) -> Option<(String, &'static str)> {
    let name = &input.name;
    let only_here = |word: &str, is_here: bool| {
        let (has, lacks) = if is_here { ("here", "in the vertex shader") } else { ("in the vertex shader", "here") };
        Some((format!("the varying `{name}` is `{word}` {has}, but not {lacks}"), "declare it the same way in both"))
    };
    if !is_same_type(&input.ty, &output.ty, false) {
        let message = format!("the varying `{name}` is `{}` here, but `{}` in the vertex shader", input.ty, output.ty);
        Some((message, "declare it with the same type in both"))
    } else if input.is_flat != output.is_flat {
        only_here("flat", input.is_flat)
    } else if fragment.analysis.language == Target::Webgl1 && fragment.is_invariant(name) != vertex.is_invariant(name) {
        only_here("invariant", fragment.is_invariant(name))
    } else {
        None
    }
}

fn uniform_difference(ours: &Variable, theirs: &Variable, minds_precision: bool) -> Option<(String, &'static str)> {
    let name = &ours.name;
    if !is_same_type(&ours.ty, &theirs.ty, false) {
        let message = match ours.ty.to_string() == theirs.ty.to_string() {
            true => format!("the uniform `{name}` has other fields here than in the vertex shader"),
            false => format!("the uniform `{name}` is `{}` here, but `{}` in the vertex shader", ours.ty, theirs.ty),
        };
        return Some((message, "both stages share one value, so declare it with the same type"));
    }
    let word = |precision: Option<Precision>| precision.map_or("", Precision::word);
    let message = if ours.precision != theirs.precision && Precision::applies_to(&ours.ty) {
        let (here, there) = (word(ours.precision), word(theirs.precision));
        format!("the uniform `{name}` has the precision `{here}` here, but `{there}` in the vertex shader")
    } else if !is_same_type(&ours.ty, &theirs.ty, true) {
        format!("a field of the uniform `{name}` has another precision here than in the vertex shader")
    } else {
        return None;
    };
    minds_precision.then_some((message, "state one precision in both; a vertex shader's default is `highp`"))
}

/// Of types from two shaders, whose structs are the same if they are written alike.
fn is_same_type(a: &Type, b: &Type, minds_precision: bool) -> bool {
    match (a, b) {
        (Type::Array(a, a_length), Type::Array(b, b_length)) => {
            a_length == b_length && is_same_type(a, b, minds_precision)
        }
        (Type::Struct(a), Type::Struct(b)) => {
            let fields = a.fields.iter().zip(&b.fields).all(|(a, b)| {
                let is_as_precise = !minds_precision || a.precision == b.precision || !Precision::applies_to(&a.ty);
                a.name == b.name && is_as_precise && is_same_type(&a.ty, &b.ty, minds_precision)
            });
            a.name == b.name && a.fields.len() == b.fields.len() && fields
        }
        _ => a == b,
    }
}

fn invariant_built_ins<'a>(vertex: Side<'a>, fragment: Side<'a>) -> impl Iterator<Item = Diagnostic> + 'a {
    [("gl_FragCoord", "gl_Position"), ("gl_PointCoord", "gl_PointSize")].into_iter().filter_map(
        move |(input, output)| {
            let token = fragment.invariance(input).filter(|_| !vertex.is_invariant(output))?;
            let message = format!("`{input}` can be invariant only if the vertex shader's `{output}` is");
            Some(Diagnostic::error(Code::LinkMismatch, message).at(fragment.analysis.token_span(token)))
        },
    )
}

fn too_many_varyings(fragment: Side<'_>, settings: &Settings) -> Option<Diagnostic> {
    let used =
        Vec::from_iter(fragment.variables(Storage::Input).filter_map(|(input, is_used)| is_used.then_some(input)));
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
