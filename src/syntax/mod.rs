//! Reads GLSL as far as its grammar.
//!
//! Macros are expanded here, not in `glsl-lang`, so that growth has a budget and every token
//! keeps the place where it was written.

mod builtins;
mod ceiling;
mod condition;
mod directives;
mod expanded;
pub mod extensions;
mod lex;
mod line;
mod macros;
mod parse;
mod preprocess;
mod splice;
mod structs;
mod terminal;
mod types;

pub use builtins::{builtin_functions, is_builtin_function, is_keyword, is_newer_word};
pub use condition::{apply as integer_result, integer as integer_value};
pub use directives::{Cursor, Directives, Inclusion};
pub use expanded::Expanded;
pub use lex::{Lexer, TokenKind, is_identifier, line_end, replace_words};
pub use macros::Overrun;
pub use parse::{Declaration, declarations};
pub use structs::oversized_struct;
pub use types::{Numeric, Scalar};
