//! Follows directives, and hands the code between them to the macros.

use super::ceiling::Ceiling;
use super::condition;
use super::expanded::{Expanded, bracket_step};
use super::lex::{self, Lexer, TokenKind};
use super::line::Numbering;
use super::macros::{Macros, Overrun, Token};
use super::splice::Spliced;
use crate::limits::MAX_NESTING;
use crate::target::Target;

impl Expanded {
    pub fn new(text: &str, target: Target) -> Result<Self, Overrun> {
        Self::with_extensions(text, target, &[])
    }

    /// For code that glc wrote itself.
    pub fn of_glc(text: &str) -> Self {
        Self::new(text, Target::Webgl2).expect("it is far within the limits")
    }

    /// Each of `extensions` is a macro that stands for 1.
    pub fn with_extensions(text: &str, target: Target, extensions: &[&str]) -> Result<Self, Overrun> {
        let Some(spliced) = Spliced::new(text) else {
            return Preprocessor::new(text, Numbering::new(text, None), target, extensions).run();
        };
        let numbering = Numbering::new(text, Some(&spliced));
        let mut code =
            Preprocessor::new(&spliced.text, numbering, target, extensions).run().map_err(|overrun| match overrun {
                Overrun::Growth(at) => Overrun::Growth(spliced.original(&at)),
                Overrun::Nesting(at) => Overrun::Nesting(spliced.original(&at)),
            })?;
        code.relocate(|range| spliced.original(range));
        Ok(code)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Active,
    Awaiting,
    Finished,
}

pub(super) struct Preprocessor<'a> {
    pub source: &'a str,
    numbering: Numbering<'a>,
    version: &'static str,
    extensions: &'a [&'a str],
    macros: Macros<'a>,
    branches: Vec<Branch>,
    unexpanded: Vec<Token<'a>>,
    open_brackets: usize,
    output: Expanded,
}

impl<'a> Preprocessor<'a> {
    pub fn new(source: &'a str, numbering: Numbering<'a>, target: Target, extensions: &'a [&'a str]) -> Self {
        Self {
            source,
            numbering,
            version: if target == Target::Webgl1 { "100" } else { "300" },
            extensions,
            macros: Macros::default(),
            branches: Vec::new(),
            unexpanded: Vec::new(),
            open_brackets: 0,
            output: Expanded::sized_for(source),
        }
    }

    pub fn is_active(&self) -> bool {
        self.branches.last().is_none_or(|&branch| branch == Branch::Active)
    }

    pub fn depth(&self) -> usize {
        self.branches.len()
    }

    fn run(mut self) -> Result<Expanded, Overrun> {
        let mut tokens = Lexer::without_comments(self.source).peekable();
        let own = |token: lex::Token<'a>| Token::new(token.kind, token.text, token.range());
        let mut ceiling = Ceiling::default();
        while let Some(token) = tokens.next() {
            let is_active = self.is_active();
            if token.opens_line && token.text == "#" {
                let line: Vec<_> = std::iter::from_fn(|| tokens.next_if(|next| !next.opens_line)).map(own).collect();
                ceiling.see_directive(&line);
                self.directive(&line, is_active)?;
                continue;
            }
            let token = own(token);
            ceiling.see(&token);
            let is_next = self.unexpanded.is_empty() && !self.macros.is_interrupted();
            if is_active && is_next && !self.macros.contains(token.text) {
                self.emit(token)?;
            } else if is_active {
                self.unexpanded.push(token);
            }
        }
        let rest = self.macros.expand_code(std::mem::take(&mut self.unexpanded), false)?;
        self.emit_all(rest)?;
        ceiling.check()?;
        self.output.line_shifts = self.numbering.shifts;
        Ok(self.output)
    }

    /// `line` is what follows the `#`.
    pub fn directive(&mut self, line: &[Token<'a>], is_active: bool) -> Result<(), Overrun> {
        let [name, rest @ ..] = line else { return Ok(()) };
        match name.text {
            "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif" => self.conditional(name, rest, is_active)?,
            _ if !is_active => {}
            "define" | "undef" | "line" => {
                // What stands before the directive is read by the old definitions.
                let ready = self.macros.expand_code(std::mem::take(&mut self.unexpanded), true)?;
                self.emit_all(ready)?;
                match (name.text, rest) {
                    ("define", [defined, rest @ ..]) => {
                        self.macros.define(defined.text, self.source[defined.written.end..].starts_with('('), rest)
                    }
                    ("undef", [defined, ..]) => self.macros.remove(defined.text),
                    ("line", _) => self.renumber(rest)?,
                    _ => {}
                }
            }
            "version" | "extension" | "pragma" => {
                let words: Vec<_> = line.iter().map(|token| token.text).collect();
                self.output.header += &format!("#{}\n", words.join(" "));
            }
            _ => {}
        }
        Ok(())
    }

    fn renumber(&mut self, rest: &[Token<'a>]) -> Result<(), Overrun> {
        let start = rest.last().map_or(0, |last| last.written.end);
        let end = start + lex::line_length(&self.source[start..]);
        match self.values_of(rest.to_vec())?[..] {
            [line] => self.numbering.restart(end, line, self.numbering.file),
            [line, file] => self.numbering.restart(end, line, file),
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
            tokens.push(Token::new(first.kind, text, first.written.clone()));
            rest = after;
        }
        Ok(matches!(self.values_of(tokens)?[..], [value] if value != 0))
    }

    /// The values of the expressions in a directive, or none if it is faulty.
    fn values_of(&mut self, tokens: Vec<Token<'a>>) -> Result<Vec<i32>, Overrun> {
        let tokens = self.macros.expand(tokens)?;
        let words: Vec<_> =
            tokens.iter().map(|token| self.predefined(token).unwrap_or_else(|| token.text.to_owned())).collect();
        Ok(condition::evaluate(words.iter().map(String::as_str)).unwrap_or_default())
    }

    /// The number that a predefined macro stands for at its place.
    fn predefined(&self, token: &Token<'a>) -> Option<String> {
        Some(match token.text {
            "GL_ES" | "GL_FRAGMENT_PRECISION_HIGH" => "1".to_owned(),
            "__VERSION__" => self.version.to_owned(),
            "__FILE__" => self.numbering.file.to_string(),
            "__LINE__" => self.numbering.line_at(token.line_offset).to_string(),
            name if self.extensions.contains(&name) => "1".to_owned(),
            _ => return None,
        })
    }

    fn is_defined(&self, name: &str) -> bool {
        self.macros.contains(name) || self.predefined(&Token::new(TokenKind::Word, name, 0..0)).is_some()
    }

    fn emit_all(&mut self, tokens: Vec<Token<'a>>) -> Result<(), Overrun> {
        tokens.into_iter().try_for_each(|token| self.emit(token))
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
    fn a_directive_may_stand_inside_a_call() {
        let definitions = "#define F(a, b) a + b\n#define ALIAS F\n#define OPEN F(1,\n";
        for (before, after) in [("F(1,", "Z)"), ("ALIAS(1,", "Z)"), ("OPEN", "Z)"), ("F", "(1, Z)")] {
            assert_eq!(expand(&format!("{definitions}Z {before}\n#define Z 4\n{after}")), "Z 1 + 4");
        }
        assert_eq!(expand("#define G g\nG(1,\n#undef G\nG)"), "g ( 1 , G )");
    }

    #[test]
    fn a_macro_that_opens_a_call_does_not_expand_among_its_arguments() {
        let definitions = "#define ID(x) x\n#define A ID(A\n#define B ID\n#define C c ID(\n";
        assert_eq!(expand(&format!("{definitions}A) B(B) C C) C\n#define Z\nC)")), "A ID c C c C");
    }

    #[test]
    fn the_body_of_a_macro_is_on_the_line_that_closes_its_call() {
        assert_eq!(expand("#define L(x) x __LINE__\n#define M L\nL(\n__LINE__\n) M(\n)"), "4 5 6");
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
        assert_eq!(expand("a\\\n\\\nb"), "a");
        let expanded = Expanded::new(text, Target::Webgl2).unwrap();
        assert_eq!([0, 2, 3].map(|index| &text[expanded.used(index)]), ["ab\\\ncd", "F(ab\\\ncd)", ";"]);
    }

    #[test]
    fn predefined_macros_follow_line_directives() {
        let text =
            "#define L __LINE__\nL a\\\nb __LINE__\n#line 500 7\n__FILE__\n#if L == 501 && defined __LINE__\nL\n#endif";
        assert_eq!(expand(text), "2 ab 3 7 502");
        assert_eq!(expand("#line +7 * (1 + 1) (3)\n__LINE__ __FILE__\n#line 1 2 3\n__LINE__"), "14 3 16");
        assert_eq!(expand("#line 7 /* a\nb */ \\\n\n__LINE__"), "7");
        assert_eq!(expand("#if (-8 >> 1) > 0\nunsigned\n#endif"), "unsigned");
    }

    #[test]
    fn growth_is_refused_where_a_faulty_directive_could_let_it_happen() {
        let doubling = |levels| (0..levels).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect::<String>();
        for (before, after) in [("#if undefined junk", "M30"), ("#else", "#if M30"), ("", "#define M30 1\nM30")] {
            let expanded = |levels| Expanded::new(&format!("{before}\n{}{after}", doubling(levels)), Target::Webgl2);
            assert!(matches!(expanded(30), Err(Overrun::Growth(_))), "{before} {after}");
            assert!(expanded(29).is_ok(), "macros that nothing uses do not count");
        }
    }

    #[test]
    fn growth_through_arguments_is_refused() {
        let text = format!("#define D(x) x x\n{}1{}", "D(".repeat(40), ")".repeat(40));
        assert!(matches!(Expanded::new(&text, Target::Webgl2), Err(Overrun::Growth(_))));
    }
}
