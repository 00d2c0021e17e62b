//! A shader together with its tokens.

use std::ops::Range;
use std::sync::OnceLock;

use super::log::Entry;
use super::outline::{Outline, Routine};
use crate::diagnostic::wording::excerpt;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::glsl::Shader;
use crate::limits::{BYTES_PER_TOKEN, MAX_EXPANDED_TOKENS, MAX_NESTING, MAX_STRUCT_PARTS};
use crate::source::Span;
use crate::syntax::{Expanded, Overrun, oversized_struct};
use crate::target::Target;
use crate::tree::{Expr, ExprId, Function, Module, Stmt, Variable, VariableId};

#[derive(Debug)]
pub struct Analysis {
    pub shader: Shader,
    /// The GLSL version that the user's code is written in.
    pub language: Target,
    pub code: Expanded,
    outline: OnceLock<Option<Outline>>,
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

        Ok(Self { shader, language, code, outline: OnceLock::new() })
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

    /// Whether the user wrote a node of the typed tree that has these tokens.
    pub fn wrote(&self, tokens: &Range<usize>) -> bool {
        !tokens.is_empty() && self.is_users(tokens.start)
    }

    /// Only faulty code needs one. `None` if it does not parse.
    pub(super) fn outline(&self) -> Option<&Outline> {
        self.outline.get_or_init(|| Outline::parse(&self.code, self.language)).as_ref()
    }

    pub(super) fn user_routines(&self) -> impl Iterator<Item = &Routine> {
        self.outline()
            .into_iter()
            .flat_map(|outline| &outline.functions)
            .filter(|routine| self.is_users(routine.name_token))
    }
}

/// The user's part of the shader's typed tree.
impl Analysis {
    pub fn user_functions<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = &'a Function> {
        module.functions.values().filter(|function| self.wrote(&function.tokens))
    }

    /// It is named `glc_main` where glc wraps it.
    pub fn user_main<'a>(&'a self, module: &'a Module) -> Option<&'a Function> {
        let named = |name| self.user_functions(module).find(|function| function.name == name && function.is_defined);
        named("main").or_else(|| named("glc_main"))
    }

    pub fn user_variables<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = (VariableId, &'a Variable)> {
        module.variables.iter().filter(|(_, variable)| self.wrote(&variable.tokens))
    }

    /// Inner ones first, with the operands of constants.
    pub fn user_expressions<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = (ExprId, &'a Expr)> {
        module.expressions.iter().filter(|(_, expr)| self.wrote(&expr.tokens))
    }

    /// As [`user_expressions`](Self::user_expressions), less the branches that a constant rules out.
    /// Templates leave many of those, and what stands in them does no harm.
    pub fn live_expressions<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = (ExprId, &'a Expr)> {
        fn add_dead(module: &Module, block: &[Stmt], dead: &mut Vec<Range<usize>>) {
            for statement in block {
                let live = module.live_blocks(statement);
                for inner in statement.blocks() {
                    if live.iter().any(|&live| std::ptr::eq(live, inner)) {
                        add_dead(module, inner, dead);
                    } else {
                        dead.extend(
                            inner.first().zip(inner.last()).map(|(first, last)| first.tokens.start..last.tokens.end),
                        );
                    }
                }
            }
        }
        let mut dead = Vec::new();
        self.user_functions(module).for_each(|function| add_dead(module, &function.body, &mut dead));
        dead.sort_by_key(|range| range.start);
        self.user_expressions(module).filter(move |(_, Expr { tokens, .. })| {
            dead[..dead.partition_point(|range| range.start <= tokens.start)]
                .last()
                .is_none_or(|range| range.end <= tokens.start)
        })
    }
}
