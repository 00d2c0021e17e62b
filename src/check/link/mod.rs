//! What a browser finds only when it links a vertex shader with a fragment shader.

mod blocks;
mod room;

use super::analysis::Analysis;
use crate::diagnostic::wording::near_miss;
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

    /// Whether running it may come to a variable of this name.
    fn reaches(self, name: &str) -> bool {
        let reached = self.module.function_named("main").map(|main| self.module.variables_reached_from(main));
        reached.into_iter().flatten().any(|variable| self.module[variable].name == name)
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

    /// Browsers heed the pragma only in a vertex shader.
    fn gives_invariant(self, name: &str) -> bool {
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
    for (input, _) in fragment.variables(Storage::Input).filter(|&(_, is_used)| is_used) {
        let Some((output, _)) = vertex.find(Storage::Output, &input.name) else { continue };
        varying_difference(vertex, output, fragment, input).into_iter().for_each(|found| differ(input, output, found));
    }
    for (ours, is_used) in fragment.variables(Storage::Uniform) {
        let Some((theirs, is_used_too)) = vertex.find(Storage::Uniform, &ours.name) else { continue };
        uniform_difference(ours, theirs, is_used && is_used_too)
            .into_iter()
            .for_each(|found| differ(ours, theirs, found));
    }
    faults.extend(blocks::mismatches(vertex, fragment));
    faults.extend(missing_varyings(vertex, fragment));
    faults.extend(invariant_built_ins(vertex, fragment));
    faults.extend(room::misplaced_attribute(vertex));
    faults.extend(room::too_many_varyings(fragment, settings));
    faults
}

fn missing_varyings<'a>(vertex: Side<'a>, fragment: Side<'a>) -> impl Iterator<Item = Diagnostic> + 'a {
    let missing = fragment.variables(Storage::Input);
    let missing =
        missing.filter(move |&(input, is_used)| is_used && vertex.find(Storage::Output, &input.name).is_none());
    missing.map(move |(input, _)| {
        let given = Vec::from_iter(vertex.variables(Storage::Output).map(|(output, _)| output.name.as_str()));
        let meant = near_miss(&input.name, given);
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
    } else if fragment.analysis.language == Target::Webgl1
        && fragment.invariance(name).is_some() != vertex.gives_invariant(name)
    {
        only_here("invariant", fragment.invariance(name).is_some())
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
    let message = if ours.precision != theirs.precision && has_precision(&ours.ty) {
        let (here, there) = (word(ours.precision), word(theirs.precision));
        format!("the uniform `{name}` has the precision `{here}` here, but `{there}` in the vertex shader")
    } else if !is_same_type(&ours.ty, &theirs.ty, true) {
        format!("a field of the uniform `{name}` has another precision here than in the vertex shader")
    } else {
        return None;
    };
    minds_precision.then_some((message, "state one precision in both; a vertex shader's default is `highp`"))
}

/// A sampler's is not compared.
fn has_precision(ty: &Type) -> bool {
    Precision::applies_to(ty) && !ty.holds_sampler()
}

/// Of types from two shaders, whose structs are the same if they are written alike.
fn is_same_type(a: &Type, b: &Type, minds_precision: bool) -> bool {
    match (a, b) {
        (Type::Array(a, a_length), Type::Array(b, b_length)) => {
            a_length == b_length && is_same_type(a, b, minds_precision)
        }
        (Type::Struct(a), Type::Struct(b)) => {
            let fields = a.fields.iter().zip(&b.fields).all(|(a, b)| {
                let is_as_precise = !minds_precision || a.precision == b.precision || !has_precision(&a.ty);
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
            let is_met = vertex.gives_invariant(output) && (output == "gl_Position" || vertex.reaches(output));
            let token = fragment.invariance(input).filter(|_| fragment.reaches(input) && !is_met)?;
            let message =
                format!("`{input}` can be invariant only if the vertex shader's `{output}` is, and is written");
            Some(Diagnostic::error(Code::LinkMismatch, message).at(fragment.analysis.token_span(token)))
        },
    )
}
