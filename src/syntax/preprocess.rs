//! Expands macros and conditionals, within the limits on growth and nesting.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::condition;
use super::expanded::{Expanded, bracket_step};
use super::lex::{self, Lexer, TokenKind};
use super::line::Numbering;
use super::splice::Spliced;
use crate::limits::{MAX_EXPANDED_TOKENS, MAX_NESTING};
use crate::target::Target;

/// A limit that the code went past, and where.
#[derive(Debug, PartialEq)]
pub enum Overrun {
    Growth(Range<usize>),
    Nesting(Range<usize>),
}

impl Expanded {
    pub fn new(text: &str, target: Target) -> Result<Self, Overrun> {
        let Some(spliced) = Spliced::new(text) else {
            return Preprocessor::new(text, Numbering::new(text, None), target).run();
        };
        let numbering = Numbering::new(text, Some(&spliced));
        let mut code = Preprocessor::new(&spliced.text, numbering, target).run().map_err(|overrun| match overrun {
            Overrun::Growth(at) => Overrun::Growth(spliced.original(&at)),
            Overrun::Nesting(at) => Overrun::Nesting(spliced.original(&at)),
        })?;
        code.relocate(|range| spliced.original(range));
        Ok(code)
    }
}

#[derive(Clone)]
struct Token<'a> {
    kind: TokenKind,
    text: &'a str,
    written: Range<usize>,
    call: Option<Range<usize>>,
    /// It named a macro inside that macro's own expansion, so it never expands.
    is_final: bool,
}

impl<'a> Token<'a> {
    fn new(kind: TokenKind, text: &'a str, written: Range<usize>) -> Self {
        Self { kind, text, written, call: None, is_final: false }
    }

    /// Its own offset, or its macro call's if it comes from that macro's body.
    fn used_at(&self) -> usize {
        self.call.as_ref().filter(|call| !call.contains(&self.written.start)).unwrap_or(&self.written).start
    }
}

struct Macro<'a> {
    parameters: Option<Vec<&'a str>>,
    body: Vec<Token<'a>>,
}

enum Pending<'a> {
    Token(Token<'a>),
    EndOfMacro,
}

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Active,
    Awaiting,
    Finished,
}

struct Preprocessor<'a> {
    source: &'a str,
    numbering: Numbering<'a>,
    version: &'static str,
    macros: FxHashMap<&'a str, Rc<Macro<'a>>>,
    branches: Vec<Branch>,
    unexpanded: Vec<Token<'a>>,
    expanding: Vec<&'a str>,
    budget: usize,
    open_brackets: usize,
    output: Expanded,
}

impl<'a> Preprocessor<'a> {
    fn new(source: &'a str, numbering: Numbering<'a>, target: Target) -> Self {
        Self {
            source,
            numbering,
            version: if target == Target::Webgl1 { "100" } else { "300" },
            macros: FxHashMap::default(),
            branches: Vec::new(),
            unexpanded: Vec::new(),
            expanding: Vec::new(),
            budget: MAX_EXPANDED_TOKENS,
            open_brackets: 0,
            output: Expanded::sized_for(source),
        }
    }

    fn run(mut self) -> Result<Expanded, Overrun> {
        let mut tokens = Lexer::without_comments(self.source).peekable();
        let own = |token: lex::Token<'a>| Token::new(token.kind, token.text, token.range());
        while let Some(token) = tokens.next() {
            let is_active = self.branches.last().is_none_or(|&branch| branch == Branch::Active);
            if token.opens_line && token.text == "#" {
                let line = std::iter::from_fn(|| tokens.next_if(|next| !next.opens_line));
                self.directive(&line.map(own).collect::<Vec<_>>(), is_active)?;
            } else if is_active && self.unexpanded.is_empty() && !self.macros.contains_key(token.text) {
                self.emit(own(token))?;
            } else if is_active {
                self.unexpanded.push(own(token));
            }
        }
        self.flush().map(|()| self.output)
    }

    /// `line` is what follows the `#`.
    fn directive(&mut self, line: &[Token<'a>], is_active: bool) -> Result<(), Overrun> {
        let [name, rest @ ..] = line else { return Ok(()) };
        match name.text {
            "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif" => self.conditional(name, rest, is_active)?,
            _ if !is_active => {}
            "define" | "undef" => {
                self.flush()?;
                self.define(name.text, rest);
            }
            "version" | "extension" | "pragma" => {
                let words: Vec<_> = line.iter().map(|token| token.text).collect();
                self.output.header += &format!("#{}\n", words.join(" "));
            }
            "line" => {
                self.flush()?;
                let numbers = self.spelt_out(rest.to_vec())?;
                self.numbering.restart(name.written.start, numbers.iter().map(|number| condition::integer(number)));
                self.output.renumbers_lines = true;
            }
            _ => {}
        }
        Ok(())
    }

    fn conditional(&mut self, directive: &Token<'a>, rest: &[Token<'a>], is_active: bool) -> Result<(), Overrun> {
        let is_open = match directive.text {
            "if" | "ifdef" | "ifndef" => is_active,
            _ => self.branches.pop() == Some(Branch::Awaiting),
        };
        let is_defined = rest.first().is_some_and(|name| self.is_defined(name.text));
        let holds = match directive.text {
            "endif" => return Ok(()),
            _ if !is_open => false,
            "ifdef" => is_defined,
            "ifndef" => !is_defined,
            "else" => true,
            _ => self.holds(rest)?,
        };
        self.branches.push(match (is_open, holds) {
            (false, _) => Branch::Finished,
            (true, true) => Branch::Active,
            (true, false) => Branch::Awaiting,
        });
        if self.branches.len() > MAX_NESTING { Err(Overrun::Nesting(directive.written.clone())) } else { Ok(()) }
    }

    fn holds(&mut self, mut rest: &[Token<'a>]) -> Result<bool, Overrun> {
        let mut tokens = Vec::new();
        while let [first, after @ ..] = rest {
            let (name, after) = match after {
                [open, name, _, after @ ..] if first.text == "defined" && open.text == "(" => (Some(name), after),
                [name, after @ ..] if first.text == "defined" => (Some(name), after),
                _ => (None, after),
            };
            let text = name.map_or(first.text, |name| if self.is_defined(name.text) { "1" } else { "0" });
            tokens.push(Token { text, ..first.clone() });
            rest = after;
        }
        let words = self.spelt_out(tokens)?;
        Ok(condition::evaluate(words.iter().map(String::as_str)).is_some_and(|value| value != 0))
    }

    /// The words that the rest of a directive expands to.
    fn spelt_out(&mut self, tokens: Vec<Token<'a>>) -> Result<Vec<String>, Overrun> {
        let tokens = self.expand(tokens, 0)?;
        Ok(tokens.iter().map(|token| self.predefined(token).unwrap_or_else(|| token.text.to_owned())).collect())
    }

    /// The number that a predefined macro stands for at its place.
    fn predefined(&self, token: &Token<'a>) -> Option<String> {
        Some(match token.text {
            "GL_ES" | "GL_FRAGMENT_PRECISION_HIGH" => "1".to_owned(),
            "__VERSION__" => self.version.to_owned(),
            "__FILE__" => self.numbering.file.to_string(),
            "__LINE__" => self.numbering.line_at(token.used_at()).to_string(),
            _ => return None,
        })
    }

    fn is_defined(&self, name: &str) -> bool {
        self.macros.contains_key(name) || self.predefined(&Token::new(TokenKind::Word, name, 0..0)).is_some()
    }

    fn define(&mut self, directive: &str, line: &[Token<'a>]) {
        let [name, rest @ ..] = line else { return };
        if directive == "undef" {
            self.macros.remove(name.text);
            return;
        }
        let has_parameters = self.source[name.written.end..].starts_with('(');
        let close = rest.iter().position(|token| token.text == ")").filter(|_| has_parameters);
        let parameters = close.map(|close| rest[..close].iter().skip(1).step_by(2).map(|token| token.text).collect());
        let body = rest[close.map_or(0, |close| close + 1)..].to_vec();
        self.macros.insert(name.text, Rc::new(Macro { parameters, body }));
    }

    fn flush(&mut self) -> Result<(), Overrun> {
        let unexpanded = std::mem::take(&mut self.unexpanded);
        self.expand(unexpanded, 0)?.into_iter().try_for_each(|token| self.emit(token))
    }

    fn emit(&mut self, token: Token<'a>) -> Result<(), Overrun> {
        let (number, Token { kind, text, written, call, .. }) = (self.predefined(&token), token);
        let (kind, text) = number.as_deref().map_or((kind, text), |number| (TokenKind::Number, number));
        self.open_brackets = self.open_brackets.saturating_add_signed(bracket_step(text));
        if self.open_brackets > MAX_NESTING {
            return Err(Overrun::Nesting(call.unwrap_or(written)));
        }
        self.output.push(kind, text, written, call);
        Ok(())
    }

    fn expand(&mut self, tokens: Vec<Token<'a>>, depth: usize) -> Result<Vec<Token<'a>>, Overrun> {
        let mut output = Vec::with_capacity(tokens.len());
        let mut stack: Vec<_> = tokens.into_iter().rev().map(Pending::Token).collect();
        while let Some(mut token) = self.next(&mut stack) {
            let Some(found) = self.macros.get(token.text).cloned() else {
                output.push(token);
                continue;
            };
            token.is_final |= self.expanding.contains(&token.text);
            if token.is_final || (found.parameters.is_some() && !starts_with_parenthesis(&stack)) {
                output.push(token);
                continue;
            }
            let (arguments, end) =
                if found.parameters.is_some() { self.arguments(&mut stack) } else { (Vec::new(), 0) };
            let call = token.call.unwrap_or(token.written.start..end.max(token.written.end));
            if depth + self.expanding.len() >= MAX_NESTING {
                return Err(Overrun::Nesting(call));
            }
            let replacement = self.substitute(&found, arguments, &call, depth)?;
            self.expanding.push(token.text);
            stack.push(Pending::EndOfMacro);
            stack.extend(replacement.into_iter().rev().map(Pending::Token));
        }
        Ok(output)
    }

    fn next(&mut self, stack: &mut Vec<Pending<'a>>) -> Option<Token<'a>> {
        loop {
            match stack.pop()? {
                Pending::Token(token) => return Some(token),
                Pending::EndOfMacro => self.expanding.pop(),
            };
        }
    }

    /// The arguments of a call, and the offset at which it ends.
    fn arguments(&mut self, stack: &mut Vec<Pending<'a>>) -> (Vec<Vec<Token<'a>>>, usize) {
        let (mut arguments, mut depth, mut end) = (Vec::<Vec<_>>::new(), 0, 0);
        while let Some(token) = self.next(stack) {
            end = token.written.end;
            depth += isize::from(token.text == "(") - isize::from(token.text == ")");
            match (token.text, depth, arguments.last_mut()) {
                (_, 0, _) => break,
                (_, _, None) | (",", 1, _) => arguments.push(Vec::new()),
                (_, _, Some(argument)) => argument.push(token),
            }
        }
        (arguments, end)
    }

    fn substitute(
        &mut self,
        found: &Macro<'a>,
        arguments: Vec<Vec<Token<'a>>>,
        call: &Range<usize>,
        depth: usize,
    ) -> Result<Vec<Token<'a>>, Overrun> {
        let mut expanded = Vec::new();
        for argument in arguments {
            self.spend(argument.len(), call)?;
            expanded.push(self.expand(argument, depth + 1)?);
        }
        let mut replacement = Vec::new();
        for token in &found.body {
            let parameter = found.parameters.iter().flatten().position(|&parameter| parameter == token.text);
            let tokens = parameter.and_then(|at| expanded.get(at)).map_or(std::slice::from_ref(token), Vec::as_slice);
            self.spend(tokens.len(), call)?;
            replacement.extend(tokens.iter().map(|token| {
                // A macro called within an argument keeps its own, narrower, place.
                let inner = token.call.clone().filter(|inner| call.contains(&inner.start));
                Token { call: inner.or_else(|| Some(call.clone())), ..token.clone() }
            }));
        }
        Ok(replacement)
    }

    fn spend(&mut self, tokens: usize, call: &Range<usize>) -> Result<(), Overrun> {
        self.budget = self.budget.checked_sub(tokens.max(1)).ok_or_else(|| Overrun::Growth(call.clone()))?;
        Ok(())
    }
}

fn starts_with_parenthesis(stack: &[Pending<'_>]) -> bool {
    let next = stack.iter().rev().find_map(|pending| match pending {
        Pending::Token(token) => Some(token.text),
        Pending::EndOfMacro => None,
    });
    next == Some("(")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(text: &str) -> String {
        let expanded = Expanded::new(text, Target::Webgl2).unwrap();
        expanded.joined(0..expanded.len()).to_owned()
    }

    #[test]
    fn macros_expand_as_in_c() {
        assert_eq!(expand("#define F(a, b) b + a\n#define G F\nG((1, 2), F(3, 4))"), "4 + 3 + ( 1 , 2 )");
        assert_eq!(expand("#define A B\n#define B A\n#define F (x)\nA F"), "A ( x )");
        assert_eq!(expand("#define F(x) x\nF + F()\n#undef F\nF(1)"), "F + F ( 1 )");
    }

    #[test]
    fn conditionals_choose_one_branch() {
        let text = "#define N 3\n#if N * 2 < 6\na\n#if 1\nb\n#else\nc\n#endif\n\
                    #elif defined(GL_ES) && !defined M && __VERSION__ == 300\nd\n#else\ne\n#endif";
        assert_eq!(expand(text), "d");
    }

    #[test]
    fn tokens_are_used_where_an_argument_or_its_call_stands() {
        let text = "#define TWICE(a) a * 2\nTWICE(v)";
        let expanded = Expanded::new(text, Target::Webgl2).unwrap();
        assert_eq!([0, 2].map(|index| &text[expanded.used(index)]), ["v", "TWICE(v)"]);
        assert_eq!(&text[expanded.written(2)], "2");
    }

    #[test]
    fn a_backslash_joins_lines_even_inside_a_token() {
        let text = "#define F\\\n(a) a +\\\r\n= 1\nF(ab\\\ncd)\\\n;";
        assert_eq!(expand(text), "abcd += 1 ;");
        let expanded = Expanded::new(text, Target::Webgl2).unwrap();
        assert_eq!([0, 2, 3].map(|index| &text[expanded.used(index)]), ["ab\\\ncd", "F(ab\\\ncd)", ";"]);
    }

    #[test]
    fn predefined_macros_follow_line_directives() {
        let text =
            "#define L __LINE__\nL a\\\nb __LINE__\n#line 500 7\n__FILE__\n#if L == 501 && defined __LINE__\nL\n#endif";
        assert_eq!(expand(text), "2 ab 3 7 502");
        assert_eq!(expand("#if (-8 >> 1) > 0\nunsigned\n#endif"), "unsigned");
    }

    #[test]
    fn growth_through_arguments_is_refused() {
        let text = format!("#define D(x) x x\n{}1{}", "D(".repeat(40), ")".repeat(40));
        assert!(matches!(Expanded::new(&text, Target::Webgl2), Err(Overrun::Growth(_))));
    }
}
