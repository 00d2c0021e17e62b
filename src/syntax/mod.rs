//! Reads GLSL for hints, lints and instrumentation. Code that fails to parse here may still be valid.
//!
//! Macros are expanded here, not in `glsl-lang`, so that growth has a budget and every token
//! keeps the place where it was written.

mod builtins;
mod ceiling;
mod condition;
mod edit;
mod expanded;
mod expression;
mod lex;
mod line;
mod lower;
mod macros;
mod parse;
mod preprocess;
mod splice;
mod structs;
mod terminal;
mod tree;
mod types;

pub use builtins::{builtin_functions, is_builtin_function, is_keyword, is_newer_word};
pub use condition::integer as integer_value;
pub use edit::Edits;
pub use expanded::Expanded;
pub use lex::{Lexer, Token, TokenKind, is_identifier, replace_words};
pub use macros::Overrun;
pub use structs::oversized_struct;
pub use terminal::struct_names;
pub use tree::{Callee, Expr, ExprKind, Function, Global, Stmt, StmtKind, Storage, Tree, Trips};
pub use types::{Scalar, Type};
