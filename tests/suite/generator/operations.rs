//! The operators and exact built-ins, as templates.
//!
//! `$` and a letter is an operand, `@` and a letter is the name of a type, and `#` is `u` if the result is unsigned.
//! `Generator::placeholder` has the letters.

use super::Generator;
use super::order::Freedom;
use super::range::{Expression, Range};
use super::types::Scalar::{Bool, Float, Int, Uint};
use super::types::Type::{self, Matrix, Vector};

/// What an operation does to the range of its operands.
#[derive(Clone, Copy, PartialEq)]
pub enum Growth {
    Resets,
    Keeps,
    Adds,
    Multiplies,
}

fn templates(ty: &Type, is_300: bool) -> Vec<(Growth, &'static str)> {
    use Growth::{Adds, Keeps, Multiplies, Resets};
    let mut found = Vec::new();
    let mut add = |applies: bool, growth, templates: &[&'static str]| {
        found.extend(templates.iter().filter(|_| applies).map(|template| (growth, *template)));
    };
    if ty.scalar().is_some_and(|scalar| scalar != Bool) {
        add(true, Keeps, &["(- $T)"]);
        add(true, Adds, &["($T + $S)", "($S + $T)", "($T - $S)", "($S - $T)", "APPLY(-, $T, $S)", "COMBINE($T, $S)"]);
        add(true, Multiplies, &["($T * $E)", "($E * $T)"]);
    }
    match *ty {
        Vector(Float, size) => {
            add(true, Keeps, &["abs($T)", "floor($T)", "ceil($T)", "fract($T)", "mod($T, 4.0)", "mod($T, @T(-2.0))"]);
            add(true, Keeps, &["min($T, $S)", "max($T, $S)", "clamp($T, -3.0, 5.5)"]);
            add(true, Resets, &["sign($T)", "step($S, $T)", "@T($B)"]);
            add(true, Multiplies, &["($T * $T)", "($T / 4.0)", "mix($T, $T, 0.25)", "mix($T, $T, @T($B))"]);
            add(size == 1, Multiplies, &["dot($f, $f)", "dot($f, $f)"]);
            add(size > 1, Multiplies, &["($L * $f)", "($f * $R)"]);
            add(size == 3, Multiplies, &["cross($T, $T)"]);
            add(!is_300, Keeps, &["@T($I)"]);
            add(is_300, Keeps, &["trunc($T)", "mix($T, $T, $B)"]);
            add(is_300, Resets, &["@T($I >> 27)", "@T($U % 13u)", "intBitsToFloat($I & 0x80700000 | 0x40000000)"]);
        }
        Vector(Int, _) if !is_300 => {
            add(true, Keeps, &["@T($F)", "@T($F)", "@T($B)", "(@T(abs($F)) / 3)"]);
            add(true, Multiplies, &["($T * $T)", "(@T(abs($F)) / (int(abs($1)) + 1))"]);
        }
        Vector(scalar @ (Int | Uint), _) => {
            add(true, Keeps, &["($T * $T)", "($T & $S)", "($S | $T)", "($T ^ $S)", "(~ $T)", "@T($B)"]);
            add(true, Keeps, &["($T << ($I & 31))", "($T >> ($U % 32u))", "($T >> ($E & 7#))"]);
            add(true, Keeps, &["min($T, $S)", "max($T, $S)", "clamp($T, 2#, 90#)"]);
            add(true, Keeps, &["(($T & 4095#) / (($S & 7#) + 1#))", "(($T & 4095#) % (($S & 7#) + 1#))"]);
            add(true, Keeps, &["(($S & 4095#) % (($T & 7#) + 1#))"]);
            // Adding 1 keeps the sign of a zero out of the bits.
            add(scalar == Int, Keeps, &["abs($T)", "sign($T)", "@T($F)", "@T($U)", "floatBitsToInt(abs($F) + 1.0)"]);
            add(
                scalar == Uint,
                Keeps,
                &["($T / ($S | 1u))", "@T(abs($F))", "@T($I)", "floatBitsToUint(abs($F) + 1.0)"],
            );
        }
        Vector(Bool, 1) => {
            add(true, Resets, &["($F < $F)", "($F >= $F)", "($I > $I)", "($I <= $I)", "($I != $I)", "($F > $F)"]);
            add(true, Resets, &["(! $T)", "($T ^^ $T)", "any($b)", "all($b)", "($b == $b)", "bool($F)"]);
            add(is_300, Resets, &["($U < $U)", "bool($I & 1)"]);
        }
        Vector(Bool, _) => {
            add(true, Resets, &["lessThan($F, $F)", "lessThanEqual($I, $I)", "greaterThanEqual($F, $F)", "not($T)"]);
            add(true, Resets, &["greaterThan($I, $I)", "equal($T, $T)", "notEqual($F, $F)", "@T($I)", "@T($F)"]);
            add(is_300, Resets, &["lessThan($U, $U)"]);
        }
        Matrix(..) => {
            add(true, Keeps, &["@T($M)"]);
            add(true, Multiplies, &["($L * $R)", "($L * $R)", "matrixCompMult($T, $T)", "($T / 2.0)"]);
            add(is_300, Keeps, &["transpose($X)"]);
            add(is_300, Multiplies, &["outerProduct($F, $W)"]);
        }
        Type::Array(..) | Type::Struct(_) => {}
    }
    found
}

impl Generator {
    pub(super) fn operation(&mut self, ty: &Type, depth: usize) -> Option<Expression> {
        let (growth, template) = self.random.try_pick(&templates(ty, self.is_300))?;
        // A function folds matrices, and a constant cannot call it.
        let may_need_call = matches!(ty, Matrix(..)) && growth != Growth::Keeps;
        (!may_need_call || self.order.freedom > Freedom::Constant).then(|| self.expand(template, growth, ty, depth))
    }

    pub(super) fn expand(&mut self, template: &str, growth: Growth, ty: &Type, depth: usize) -> Expression {
        let limit = if growth == Growth::Multiplies { Range::Factor } else { Range::Term };
        // GLSL ES 1.00 has only square matrices.
        let inner = match *ty {
            Vector(_, size @ 2..) | Matrix(size, _) if !self.is_300 => size,
            _ => self.random.between(2, 4),
        };
        let (mut text, mut widest) = (String::new(), Range::Stored);
        let mut characters = template.chars();
        while let Some(character) = characters.next() {
            match character {
                '@' => text += &self.placeholder(characters.next(), ty, inner).to_string(),
                '$' => {
                    let operand = self.placeholder(characters.next(), ty, inner);
                    let operand = self.within(limit, &operand, depth);
                    text += &operand.text;
                    widest = widest.max(operand.range);
                }
                '#' => text.extend((ty.scalar() == Some(Uint)).then_some('u')),
                _ => text.push(character),
            }
        }
        let range = match growth {
            Growth::Resets => Range::Stored,
            Growth::Keeps => widest,
            Growth::Adds => widest.doubled(),
            Growth::Multiplies => Range::Term,
        };
        Expression { text, range }
    }

    /// `inner` is the size that a product or a reduction consumes.
    fn placeholder(&mut self, letter: Option<char>, result: &Type, inner: usize) -> Type {
        let (scalar, columns, rows) = match *result {
            Vector(scalar, size) => (scalar, size, size),
            Matrix(columns, rows) => (Float, columns, rows),
            _ => unreachable!("arrays and structs have no templates"),
        };
        match letter.expect("a placeholder has a letter") {
            // The result's type, its element's, or either.
            'T' => result.clone(),
            'E' => Vector(scalar, 1),
            'S' => self.random.pick(&[result.clone(), Vector(scalar, 1)]),
            // Vectors as long as the result or its columns, then as its rows.
            'B' => Vector(Bool, rows),
            'I' => Vector(Int, rows),
            'U' => Vector(Uint, rows),
            'F' => Vector(Float, rows),
            'W' => Vector(Float, columns),
            // Operands that shrink to the result: `L` and `R` are the left and right of a product.
            '1' => Type::FLOAT,
            'b' => Vector(Bool, inner),
            'f' => Vector(Float, inner),
            'L' => Matrix(inner, rows),
            'R' => Matrix(columns, inner),
            // The square matrix that `*=` takes, the transpose, and any matrix.
            'Q' => Matrix(columns, columns),
            'X' => Matrix(rows, columns),
            'M' => self.matrix_type(),
            other => unreachable!("no placeholder is called {other}"),
        }
    }
}
