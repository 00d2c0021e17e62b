//! Valid code that goes wrong on phones, as far as that shows with no run.

use super::divergence::Divergence;
use crate::check::{Analysis, ShaderKind, Typed};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::TokenKind;
use crate::target::Arithmetic;
use crate::tensor::Number;
use crate::tree::{Builtin, Expr, ExprKind, Lookup, Module, Operation, Precision, Scalar, Storage, Type};

/// What is known of the textures. Each is asked with a sampler's name, or with `None` if it could be any of them.
pub struct Textures<'a> {
    pub may_have_mipmaps: &'a dyn Fn(Option<&str>) -> bool,
    pub holds_floats: &'a dyn Fn(Option<&str>) -> bool,
}

pub fn run(
    analysis: &Analysis,
    typed: &Typed,
    kind: ShaderKind,
    arithmetic: Arithmetic,
    textures: &Textures<'_>,
) -> Vec<Diagnostic> {
    let module = &typed.module;
    let divergence = if kind == ShaderKind::Fragment { Divergence::of(typed) } else { Divergence::default() };
    let mut found = Vec::from_iter(analysis.user_tokens().filter_map(|token| array_type(analysis, token)));
    for (id, expr) in analysis.live_expressions(module) {
        let constants = expr.live_operands().iter().map(|&operand| &module[operand]);
        found.extend(constants.filter_map(|constant| out_of_range(analysis, constant, arithmetic)));
        let ExprKind::Apply(Operation::Builtin(builtin)) = expr.kind else { continue };
        let sampler = sampler_name(module, expr);
        if divergence.expressions.contains(&id) && expr.value.is_none() {
            let (has_mipmaps, is_in_loop) =
                ((textures.may_have_mipmaps)(sampler), divergence.in_uneven_loop.contains(&id));
            found.extend(
                divergent(builtin, has_mipmaps, is_in_loop).map(|it| it.at(analysis.span(expr.tokens.clone()))),
            );
        }
        if matches!(builtin, Builtin::Lookup(_))
            && expr.precision == Some(Precision::Low)
            && arithmetic.half_floats
            && (textures.holds_floats)(sampler)
        {
            let warning = Diagnostic::warning(Code::LowpSampler, "this reads floats through a `lowp` sampler");
            let help = "a lookup has its sampler's precision, and the default is `lowp`: declare it `highp sampler2D`";
            found.push(warning.at(analysis.span(expr.tokens.clone())).with_help(help));
        }
    }
    for function in analysis.user_functions(module).map(|function| &function.body).chain([&module.globals]) {
        crate::tree::walk(function, &mut |statement| {
            found.extend(statement.expression().and_then(|whole| out_of_range(analysis, &module[whole], arithmetic)));
        });
    }
    found
}

fn sampler_name<'a>(module: &'a Module, lookup: &Expr) -> Option<&'a str> {
    let variable = &module[module.root(*lookup.operands.first()?)?];
    (variable.storage == Storage::Uniform).then_some(variable.name.as_str())
}

fn out_of_range(analysis: &Analysis, constant: &Expr, arithmetic: Arithmetic) -> Option<Diagnostic> {
    let precision = constant.precision.filter(|&precision| precision < Precision::High)?.word();
    let (scalar, bits) =
        constant.ty.scalar().zip(constant.value.as_ref().filter(|_| analysis.wrote(&constant.tokens)))?;
    let (value, becomes) = bits.iter().find_map(|&bits| match scalar {
        Scalar::Float if arithmetic.half_floats => {
            let (float, half) = (f32::from_bits(bits), half::f16::from_f32(f32::from_bits(bits)));
            let is_lost =
                if arithmetic.flush_to_zero { !half.is_normal() } else { half.is_infinite() || half.to_f32() == 0.0 };
            let becomes = if half.is_infinite() { half.to_f32() } else { 0.0 };
            (float.is_finite() && float != 0.0 && is_lost).then_some((Number::Float(float), Number::Float(becomes)))
        }
        Scalar::Int | Scalar::Uint if arithmetic.short_ints => {
            let [int, short] = match scalar {
                Scalar::Int => [bits.cast_signed().into(), (bits as i16).into()],
                _ => [bits.into(), (bits as u16).into()],
            };
            (int != short).then_some((Number::Int(int), Number::Int(short)))
        }
        _ => None,
    })?;
    let warning =
        Diagnostic::warning(Code::PrecisionRange, format!("{value} is `{precision}` here, so it may become {becomes}"));
    let help = "a constant takes the precision of what it is used with: make that `highp`, or choose another value";
    Some(warning.at(analysis.span(constant.tokens.clone())).with_help(help))
}

fn divergent(builtin: Builtin, has_mipmaps: bool, is_in_loop: bool) -> Option<Diagnostic> {
    let (message, help) = match builtin {
        _ if builtin.is_derivative() => (
            format!("`{}` is undefined here, since a neighbouring pixel may take another path", builtin.name()),
            "take the derivative before the branch, loop or `return` that parts them",
        ),
        Builtin::Lookup(Lookup { has_level: false, has_gradients: false, .. }) if is_in_loop => (
            "this lookup needs derivatives, in a loop that neighbouring pixels may leave at different turns".to_owned(),
            "Direct3D must unroll such a loop, and refuses a long one: use `textureLod` or `textureGrad`",
        ),
        Builtin::Lookup(Lookup { has_level: false, has_gradients: false, .. }) if has_mipmaps => (
            "this lookup's mipmap is undefined, since a neighbouring pixel may take another path".to_owned(),
            "look it up before the branch, or use `textureLod` or `textureGrad`",
        ),
        _ => return None,
    };
    Some(Diagnostic::warning(Code::DivergentDerivative, message).with_help(help))
}

/// `vec2[2] name`, with no precision before it.
fn array_type(analysis: &Analysis, token: usize) -> Option<Diagnostic> {
    let code = &analysis.code;
    let ty = (code.text(token + 1) == "[").then(|| Type::named(code.text(token)))?.filter(Precision::applies_to)?;
    let close = (token..code.len()).find(|&at| code.text(at) == "]")?;
    let is_bare = Precision::named(code.text(token.wrapping_sub(1))).is_none();
    (is_bare && code.kind(close + 1) == Some(TokenKind::Word)).then(|| {
        let message = format!("Mali's compiler refuses an array type of `{ty}` that has no precision of its own");
        Diagnostic::warning(Code::ArrayTypePrecision, message)
            .at(analysis.span(token..close + 1))
            .with_help("put `highp` before it, or the size after the name")
    })
}
