//! Wraps a shader's code in its host's prelude. Code that needs nothing stays exactly as it is.

use std::cell::LazyCell;
use std::sync::Arc;

use super::catalog::Catalog;
use super::shader::{Shader, Writer};
use crate::program::{Define, Drawing, Role, has_version};
use crate::source::{CodeBuilder, Source, View};
use crate::syntax::{Lexer, line_end};
use crate::target::Target;
use crate::tree::Type;

/// `code` has `role` in the drawing, and is written in `language`.
pub fn write(code: &Arc<Source>, role: Role, drawing: &Drawing, defines: &[Define], language: Target) -> Shader {
    let wrapper = if role == Role::Vertex { &drawing.host.vertex } else { &drawing.host.fragment };
    let names = |word: &str| Lexer::new(code.text()).any(|token| token.text == word);
    let (host_head, host_rest) = wrapper.prelude().split_at(head_length(wrapper.prelude()));
    let mut prelude = Writer::default();
    defines.iter().for_each(|define| prelude.placed(&define.directive(), define.name.span.clone()));
    if role == Role::Library && wrapper.before.is_none() {
        prelude.lines("precision highp float;\nprecision highp int;");
    }
    prelude.lines(host_rest);
    // Code that declares the word itself needs no help with it.
    let tokens = LazyCell::new(|| Vec::from_iter(Lexer::without_comments(code.text()).map(|token| token.text)));
    let uses = |word: &str| {
        let first = tokens.iter().position(|&token| token == word);
        first.is_some_and(|at| at == 0 || Type::named(tokens[at - 1]).is_none())
    };
    wrapper.when_named.iter().filter(|(word, _)| uses(word)).for_each(|(_, lines)| prelude.lines(lines.text()));
    if drawing.call.is_some() && names("main") {
        prelude.lines("#define main glc_main");
    }

    // Directives that must come first are moved above the prelude, unless the host would not have moved them.
    let is_split = !prelude.is_empty() && !wrapper.has_version();
    let head = if is_split { head_length(code.text()) } else { 0 };
    let mut writer = Writer::default();
    if role == Role::Library
        && language == Target::Webgl2
        && !wrapper.has_version()
        && !has_version(&code.text()[..head])
    {
        writer.lines("#version 300 es");
    }
    let mut start = 0;
    for line in code.text()[..head].split_inclusive('\n') {
        writer.placed(line, code.span(start..start + line.trim_end().len()));
        start += line.len();
    }
    writer.lines(host_head);
    writer.append(prelude);
    let code = body(code, head, drawing.call.as_ref());
    writer.code(&code);

    let after = wrapper.after_in_buffer.as_ref().filter(|_| drawing.is_buffer).or(wrapper.after.as_ref());
    let after = after.map(|after| after.text()).or((role == Role::Library).then_some("void main() {}"));
    if let Some(after) = after.filter(|_| drawing.call.is_none()) {
        writer.gap();
        writer.lines(after);
    }
    let has_host = wrapper.before.is_some() || after.is_some() || !wrapper.when_named.is_empty();
    let mut shader = writer.finish(code, Catalog::default(), Vec::new());
    shader.host = has_host.then(|| Arc::clone(&drawing.host));
    shader
}

/// The bytes up to the end of the `#version` and `#extension` lines that a text starts with.
fn head_length(text: &str) -> usize {
    let mut end = 0;
    loop {
        let mut tokens = Lexer::without_comments(&text[end..]);
        match (tokens.next(), tokens.next()) {
            (Some(hash), Some(word)) if hash.text == "#" && matches!(word.text, "version" | "extension") => {
                end = line_end(text, end + word.start);
            }
            _ => return end,
        }
    }
}

pub const CALL_OPENING: &str = "void main() { (\n";

/// The code after its `head`. A `call` is the user's too, so it joins the code, in a `main` that evaluates it.
fn body(code: &Arc<Source>, head: usize, call: Option<&Arc<Source>>) -> Arc<Source> {
    if head == 0 && call.is_none() {
        return Arc::clone(code);
    }
    let mut body = CodeBuilder::default();
    body.push_line(code.span(head..code.text().len()));
    if let Some(call) = call {
        let end = call.text().trim_end().trim_end_matches(';').len();
        body.push(&format!("#undef main\n{CALL_OPENING}"), call.span(0..0));
        body.push_line(call.span(0..end));
        body.push("); }\n", call.span(end..end));
    }
    body.finish(View::Parts)
}
