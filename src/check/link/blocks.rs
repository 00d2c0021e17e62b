//! Uniform blocks, which two stages share by the block's name.

use std::ops::Range;

use super::{Side, is_same_type};
use crate::diagnostic::{Code, Diagnostic};
use crate::tree::{Precision, Storage, Type, Variable};

struct Block<'a> {
    /// The token of its name.
    token: usize,
    instance: Option<&'a Variable>,
    fields: Vec<(&'a str, &'a Type, Option<Precision>)>,
    /// For each declaration of matrices in it.
    is_row_major: Vec<bool>,
}

impl<'a> Side<'a> {
    fn blocks(self) -> impl Iterator<Item = Block<'a>> {
        let code = &self.analysis.code;
        let starts = (1..code.len()).filter(|&at| code.text(at - 1) == "uniform" && code.text(at + 1) == "{");
        starts.filter(|&at| code.text(at) != "struct").map(move |token| self.block(token))
    }

    fn block(self, token: usize) -> Block<'a> {
        let code = &self.analysis.code;
        let close = (token..code.len()).find(|&at| code.text(at) == "}").unwrap_or(token);
        let members = self.variables(Storage::UniformBlock).map(|(variable, _)| variable);
        let members = Vec::from_iter(members.filter(|variable| (token..=close + 1).contains(&variable.tokens.start)));
        let instance = members.iter().copied().find(|variable| variable.tokens.start > close);
        let fields = match instance.map(|instance| instance.ty.without_array()) {
            Some(Type::Struct(block)) => {
                block.fields.iter().map(|it| (it.name.as_str(), &it.ty, it.precision)).collect()
            }
            _ => members.iter().map(|it| (it.name.as_str(), &it.ty, it.precision)).collect(),
        };

        let statement =
            |end: usize| (0..end).rfind(|&at| matches!(code.text(at), ";" | "{" | "}")).map_or(0, |at| at + 1)..end;
        let order = |words: Range<usize>| {
            words.rev().find_map(|at| code.text(at).strip_suffix("_major")).map(|order| order == "row")
        };
        let mut defaults = (1..token).rev().filter(|&at| code.text(at - 1) == "uniform" && code.text(at) == ";");
        let usual = order(statement(token)).or_else(|| defaults.find_map(|end| order(statement(end)))).unwrap_or(false);
        let declarations = (token..close).filter(|&at| code.text(at) == ";").map(statement);
        let is_matrix = |at: usize| matches!(Type::named(code.text(at)), Some(Type::Matrix { .. }));
        let is_row_major =
            declarations.filter(|words| words.clone().any(is_matrix)).map(|words| order(words).unwrap_or(usual));
        Block { token, instance, fields, is_row_major: is_row_major.collect() }
    }

    /// The names that its uniforms take at the top level, each with its block's name if it has one.
    fn global_uniforms(self) -> Vec<(&'a str, Option<&'a str>)> {
        let nameless = self.blocks().filter(|block| block.instance.is_none());
        let members = nameless.flat_map(|block| {
            block.fields.into_iter().map(move |(name, ..)| (name, Some(self.analysis.code.text(block.token))))
        });
        self.variables(Storage::Uniform).map(|(uniform, _)| (uniform.name.as_str(), None)).chain(members).collect()
    }
}

impl Block<'_> {
    fn difference(&self, other: &Self) -> Option<&'static str> {
        let length =
            |block: &Self| block.instance.map(|it| if let Type::Array(_, length) = it.ty { length } else { 0 });
        let is_alike = |minds_precision: bool| {
            let same = self.fields.iter().zip(&other.fields).all(|(a, b)| {
                a.0 == b.0
                    && is_same_type(a.1, b.1, minds_precision)
                    && (!minds_precision || a.2 == b.2 || !Precision::applies_to(a.1))
            });
            same && self.fields.len() == other.fields.len()
        };
        let differences = [
            (!is_alike(false), "other fields"),
            (!is_alike(true), "fields of another precision"),
            (length(self) != length(other), "another instance"),
            (self.is_row_major != other.is_row_major, "another order of matrices"),
        ];
        differences.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }
}

pub fn mismatches(vertex: Side<'_>, fragment: Side<'_>) -> Vec<Diagnostic> {
    let mut faults = Vec::new();
    for ours in fragment.blocks() {
        let name = fragment.analysis.code.text(ours.token);
        let theirs = vertex.blocks().find(|block| vertex.analysis.code.text(block.token) == name);
        faults.extend(theirs.and_then(|theirs| {
            let message =
                format!("the block `{name}` has {} here than in the vertex shader", ours.difference(&theirs)?);
            let fault = Diagnostic::error(Code::LinkMismatch, message).at(fragment.analysis.token_span(ours.token));
            Some(fault.with_related(vertex.analysis.token_span(theirs.token), "in the vertex shader"))
        }));
    }
    let theirs = vertex.global_uniforms();
    for (name, block) in fragment.global_uniforms() {
        if theirs.iter().any(|&(other, other_block)| other == name && other_block != block) {
            let message = format!("the uniform `{name}` is not in the same block here as in the vertex shader");
            let token = fragment.analysis.user_tokens().find(|&token| fragment.analysis.code.text(token) == name);
            faults.push(
                Diagnostic::error(Code::LinkMismatch, message)
                    .at(token.and_then(|at| fragment.analysis.token_span(at))),
            );
        }
    }
    faults
}
