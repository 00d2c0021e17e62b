//! A shader together with its tokens and its tree.

use std::ops::Range;

use super::log::Entry;
use crate::diagnostic::wording::excerpt;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::glsl::Shader;
use crate::limits::{BYTES_PER_TOKEN, MAX_EXPANDED_TOKENS, MAX_NESTING, MAX_STRUCT_PARTS};
use crate::source::Span;
use crate::syntax::{Edits, Expanded, Expr, Function, Global, Overrun, Stmt, StmtKind, Tree, oversized_struct};
use crate::target::Target;

#[derive(Debug)]
pub struct Analysis {
    pub shader: Shader,
    /// The GLSL version that the user's code is written in.
    pub language: Target,
    pub code: Expanded,
    /// `None` if the code does not parse.
    pub tree: Option<Tree>,
}

impl Analysis {
    /// Refuses code that would take ANGLE too long or too much memory.
    pub fn new(shader: Shader, language: Target) -> Result<Self> {
        Self::with_extensions(shader, language, &[])
    }

    /// `extensions` are those that ANGLE will be given.
    pub fn with_extensions(shader: Shader, language: Target, extensions: &[&str]) -> Result<Self> {
        let code = Expanded::with_extensions(shader.text(), language, extensions).map_err(|overrun| {
            let (message, place) = match overrun {
                Overrun::Growth(at) => {
                    let limit = format!("{MAX_EXPANDED_TOKENS} tokens of up to {BYTES_PER_TOKEN} characters");
                    (format!("macros expand to more than the limit of {limit}"), at)
                }
                Overrun::Nesting(at) => {
                    (format!("brackets, macros or `#if`s nest more than the limit of {MAX_NESTING} deep"), at)
                }
            };
            Diagnostic::error(Code::LimitExceeded, message).at(shader.origin(place))
        })?;
        if let Some(token) = oversized_struct(&code) {
            let message = format!("structs hold more than the limit of {MAX_STRUCT_PARTS} fields and elements in all");
            let error = Diagnostic::error(Code::LimitExceeded, message)
                .at(shader.origin(code.used(token)))
                .with_help("the sizes of nested structs and arrays multiply: keep large tables in a texture");
            return Err(error.into());
        }
        let tree = Tree::parse(&code, language);
        Ok(Self { shader, language, code, tree })
    }

    /// Where the user wrote these tokens. `None` if glc wrote them.
    pub fn span(&self, tokens: Range<usize>) -> Option<Span> {
        self.shader.origin(self.code.extent(tokens))
    }

    pub fn token_span(&self, token: usize) -> Option<Span> {
        self.span(token..token + 1)
    }

    /// The bytes of the line that a compiler's message is about. With `#line`, several can have its number.
    pub fn line_of(&self, entry: &Entry) -> Option<Range<usize>> {
        let lines = self.code.line_shifts.lines_called(entry.line?).map(|line| self.shader.source.line_range(line));
        lines.max_by_key(|bytes| {
            let text = &self.shader.text()[bytes.clone()];
            (self.shader.origin(bytes.clone()).is_some(), text.contains(&entry.quoted), !text.is_empty())
        })
    }

    /// An expression as the user wrote it, on one line.
    pub fn quote(&self, tokens: Range<usize>) -> String {
        let written = self.span(tokens).map(|span| span.text().split_whitespace().collect::<Vec<_>>().join(" "));
        excerpt(&written.unwrap_or_default())
    }

    pub fn is_users(&self, token: usize) -> bool {
        token < self.code.len() && self.shader.code_range.contains(&self.code.used(token).start)
    }

    pub fn user_tokens(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.code.len()).filter(|&token| self.is_users(token))
    }

    pub fn user_functions(&self) -> impl Iterator<Item = &Function> {
        self.tree.iter().flat_map(|tree| &tree.functions).filter(|function| self.is_users(function.name_token))
    }

    /// The definition of the user's `main`, which is named `glc_main` where glc wraps it.
    pub fn user_main(&self) -> Option<&Function> {
        let defined = |name| self.user_functions().find(|function| function.name == name && function.body.is_some());
        defined("main").or_else(|| defined("glc_main"))
    }

    pub fn user_globals(&self) -> impl Iterator<Item = &Global> {
        self.tree.iter().flat_map(|tree| &tree.globals).filter(|global| self.is_users(global.declaration.tokens.start))
    }

    /// Every expression of the user's, outer ones first.
    pub fn user_expressions(&self) -> Vec<&Expr> {
        let mut all = self.tree.as_ref().map(Tree::expressions).unwrap_or_default();
        all.retain(|expr| self.is_users(expr.tokens.start));
        all
    }

    /// As [`user_expressions`](Self::user_expressions), less the branches that a constant rules out.
    /// Templates leave many of those, and what stands in them does no harm.
    pub fn live_expressions(&self) -> Vec<&Expr> {
        fn visit<'a>(statement: &'a Stmt, all: &mut Vec<&'a Expr>) {
            statement.expressions.iter().for_each(|root| root.walk(&mut |expr| all.push(expr)));
            let decided =
                statement.expressions.first().and_then(|test| test.value).filter(|_| statement.kind == StmtKind::If);
            let is_live = |branch: usize| decided.is_none_or(|test| branch == usize::from(test == 0.0));
            statement
                .children
                .iter()
                .enumerate()
                .filter(|(at, _)| is_live(*at))
                .for_each(|(_, child)| visit(child, all));
        }
        let mut all = Vec::new();
        self.user_globals().for_each(|global| global.declaration.walk(&mut |expr| all.push(expr)));
        self.user_functions().flat_map(|function| &function.body).for_each(|body| visit(body, &mut all));
        all
    }

    /// Whether anything that `main` leads to reads the uniform or sampler `name`.
    pub fn reader(&self) -> impl Fn(&str) -> bool {
        let reachable = self.tree.as_ref().map(Tree::reachable_expressions);
        move |name| match &reachable {
            Some(expressions) => expressions.iter().any(|expr| expr.is_uniform(name)),
            None => (0..self.code.len()).filter(|&token| self.code.text(token) == name).count() > 1,
        }
    }

    /// The token before which a declaration can use all the types of the function's signature.
    pub fn start_of(&self, function: &Function) -> usize {
        let struct_end = (function.tokens.start..function.name_token).rfind(|&token| self.code.text(token) == "}");
        struct_end.map_or(function.tokens.start, |end| end + 1)
    }

    /// A statement that leaves `function` with a result of zero. No two calls may have the same `number`.
    pub fn return_zero(&self, function: &Function, number: usize, edits: &mut Edits) -> String {
        if function.returns.is_void() {
            return "return;".to_owned();
        }
        // Inside the function, a variable may hide the type's name.
        let zero = format!("glc_zero{number}");
        edits.insert_before(self.start_of(function), &format!("{};\n", function.returns.declare(&zero)));
        format!("return {zero};")
    }

    /// Whether a function has a struct of its own, which code outside it cannot name.
    pub fn declares_struct(&self, function: &Function) -> bool {
        function.tokens.clone().any(|token| self.code.text(token) == "struct")
    }

    pub fn has_token(&self, words: &[&str]) -> bool {
        (0..self.code.len()).any(|token| words.contains(&self.code.text(token)))
    }
}
