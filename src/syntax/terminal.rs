//! Tells `glsl-lang`'s grammar what part each token plays, and nothing more.
//!
//! Its own lexer knows more keywords than WebGL and refuses some numbers. Here all tokens that play
//! the same part look alike, and names, numbers and operators are read back from the real ones.

use glsl_lang::ast::SmolStr;
use glsl_lang::lexer::Token;

use super::builtins::is_keyword;
use super::expanded::{Expanded, bracket_step};
use super::lex::TokenKind;
use crate::target::Target;

/// One for each token of `code`.
pub fn terminals(code: &Expanded, target: Target) -> Vec<Token> {
    let is_compute = code.header().starts_with("#version 310");
    let mut terminals = Vec::with_capacity(code.len());
    // The structs that are in scope, each with the depth of braces at which it was declared.
    let (mut structs, mut depth) = (Vec::<(&str, usize)>::new(), 0_usize);
    for index in 0..code.len() {
        let text = code.text(index);
        let terminal = match code.kind(index) {
            Some(TokenKind::Number) => Token::IntConstant(0),
            Some(TokenKind::Word) if is_keyword(text, target) => keyword(text),
            // GLSL ES 3.00 reserves these, and extensions make them qualifiers.
            Some(TokenKind::Word) if target == Target::Webgl2 && matches!(text, "noperspective" | "sample") => {
                Token::Const
            }
            Some(TokenKind::Word) if is_compute && matches!(text, "restrict" | "readonly" | "buffer") => Token::Const,
            Some(TokenKind::Word) if terminals.last() == Some(&Token::Struct) => {
                structs.push((text, depth));
                Token::Identifier(SmolStr::default())
            }
            Some(TokenKind::Word)
                if structs.iter().any(|&(name, _)| name == text) && is_type_at(code, &terminals, depth) =>
            {
                Token::TypeName(SmolStr::default())
            }
            Some(TokenKind::Word) => Token::Identifier(SmolStr::default()),
            _ => symbol(text),
        };
        match terminal {
            Token::LeftBrace => depth += 1,
            Token::RightBrace => {
                depth = depth.saturating_sub(1);
                structs.retain(|&(_, declared_at)| declared_at <= depth);
            }
            _ => {}
        }
        terminals.push(terminal);
    }
    terminals
}

/// Whether a struct's name, which follows `before`, stands for the struct. A variable or a field may have it too.
fn is_type_at(code: &Expanded, before: &[Token], depth: usize) -> bool {
    let mut brackets = 0;
    let after_size = (before.len() + 1..code.len()).find(|&at| {
        let is_in_size = brackets > 0 || code.text(at) == "[";
        brackets += bracket_step(code.text(at));
        !is_in_size
    });
    let after = after_size.unwrap_or(code.len());
    // It may have no name after it, as a prototype's parameter or in a declaration that declares nothing.
    let starts_declaration = match before.last() {
        Some(Token::Const) => true,
        None | Some(Token::LeftParen | Token::Comma | Token::Semicolon | Token::RightBrace) => depth == 0,
        _ => false,
    };
    let stands_alone = starts_declaration && matches!(code.text(after), "," | ")" | ";");
    before.last() != Some(&Token::Dot)
        && (code.kind(after) == Some(TokenKind::Word) || code.text(after) == "(" || stands_alone)
}

fn keyword(word: &str) -> Token {
    match word {
        "true" | "false" => Token::IntConstant(0),
        "const" | "in" | "out" | "inout" | "uniform" | "attribute" | "varying" | "centroid" | "flat" | "smooth" => {
            Token::Const
        }
        "highp" | "mediump" | "lowp" => Token::HighPrecision,
        "precision" => Token::Precision,
        "invariant" => Token::Invariant,
        "layout" => Token::Layout,
        "struct" => Token::Struct,
        "void" => Token::Void,
        "if" => Token::If,
        "else" => Token::Else,
        "switch" => Token::Switch,
        "case" => Token::Case,
        "default" => Token::Default,
        "for" => Token::For,
        "while" => Token::While,
        "do" => Token::Do,
        "break" => Token::Break,
        "continue" => Token::Continue,
        "return" => Token::Return,
        "discard" => Token::Discard,
        // The remaining keywords are all types.
        _ => Token::Float,
    }
}

fn symbol(text: &str) -> Token {
    match text {
        "(" => Token::LeftParen,
        ")" => Token::RightParen,
        "[" => Token::LeftBracket,
        "]" => Token::RightBracket,
        "{" => Token::LeftBrace,
        "}" => Token::RightBrace,
        ";" => Token::Semicolon,
        "," => Token::Comma,
        "." => Token::Dot,
        "++" => Token::IncOp,
        "--" => Token::DecOp,
        "!" | "~" => Token::Bang,
        "*" | "/" | "%" => Token::Star,
        "+" | "-" => Token::Plus,
        "<<" | ">>" => Token::LeftOp,
        "<" | ">" | "<=" | ">=" => Token::LeftAngle,
        "==" | "!=" => Token::EqOp,
        "&" => Token::Ampersand,
        "^" => Token::Caret,
        "|" => Token::VerticalBar,
        "&&" => Token::AndOp,
        "^^" => Token::XorOp,
        "||" => Token::OrOp,
        "?" => Token::Question,
        ":" => Token::Colon,
        "=" => Token::Equal,
        "+=" | "-=" | "*=" | "/=" | "%=" | "<<=" | ">>=" | "&=" | "^=" | "|=" => Token::AddAssign,
        _ => Token::Error,
    }
}
