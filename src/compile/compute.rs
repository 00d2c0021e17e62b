//! What the compute engine needs to know about a kernel's code.

use crate::check::{Analysis, Typed};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::glsl::{Assembly, Dispatch};
use crate::syntax::Lexer;
use crate::tree::{ExprKind, Module, Operation, Predefined, Storage, Type};

const FRAGMENT_ONLY: [Predefined; 4] =
    [Predefined::FragData, Predefined::FragDepth, Predefined::FrontFacing, Predefined::PointCoord];

/// Refuses what has a meaning only in a fragment shader.
pub fn check(analysis: &Analysis, module: &Module) -> Result<()> {
    let refuse = |span, what: &str, help: &str| {
        Diagnostic::error(Code::UnsupportedConstruct, format!("{what} has no meaning in a compute shader"))
            .at(span)
            .with_help(help)
    };
    let (use_getter, use_fragment) =
        ("inputs are buffers there: read them through their getters", "use `--engine fragment`");
    let mut faults = Vec::new();
    for (id, expr) in analysis.user_expressions(module) {
        let span = || analysis.span(expr.tokens.clone());
        faults.extend(match (&expr.kind, module.root(id).map(|root| &module[root])) {
            (_, Some(variable)) if matches!(expr.ty, Type::Sampler(_)) => {
                Some(refuse(span(), &format!("sampling `{}` directly", variable.name), use_getter))
            }
            (ExprKind::Apply(Operation::Builtin(builtin)), _) if builtin.is_derivative() && expr.value.is_none() => {
                Some(refuse(
                    span(),
                    &format!("the derivative `{}`", builtin.name()),
                    "subtract neighbouring elements instead",
                ))
            }
            (ExprKind::Variable(_), Some(variable))
                if variable.predefined.is_some_and(|known| FRAGMENT_ONLY.contains(&known)) =>
            {
                Some(refuse(span(), &format!("`{}`", variable.name), use_fragment))
            }
            _ => None,
        });
    }
    let discards = analysis.user_tokens().filter(|&token| analysis.code.text(token) == "discard");
    faults.extend(
        discards.map(|token| refuse(analysis.token_span(token), "`discard`", "call `setOutput` with zero and return")),
    );
    // There it stands for an expression.
    let is_invariant_place =
        |&token: &usize| [token, token + 1].map(|at| analysis.code.text(at)) == ["invariant", "gl_FragCoord"];
    let invariants = analysis.user_tokens().filter(is_invariant_place);
    faults.extend(invariants.map(|token| refuse(analysis.token_span(token), "`invariant gl_FragCoord`", "remove it")));
    let code = &analysis.shader.code;
    let versions = Lexer::new(code.text()).filter(|token| token.text == "__VERSION__");
    faults.extend(versions.map(|token| refuse(Some(code.span(token.range())), "WebGL's `__VERSION__`", use_fragment)));
    Error::unless_only_warnings(faults).map(drop)
}

/// The numbers here were tuned on Hopper GPUs with the programs in `benches/engines`.
pub fn dispatch(analysis: &Analysis, Typed { module, main }: &Typed, assembly: &Assembly) -> Dispatch {
    const INVOCATIONS: usize = 128;
    /// With fewer texels, a large GPU needs an invocation for each to be busy.
    const PLENTY_OF_TEXELS: usize = 1 << 20;
    /// With fewer, small workgroups spread the work over more of its processors.
    const FEW_TEXELS: usize = 1 << 14;
    /// Statements. Heavier code gains nothing from being written out several times.
    const LIGHT_WORK: f64 = 400.0;
    let (kernel, output) = (&assembly.kernel, &assembly.output);
    if kernel.shape_uniforms {
        return Dispatch { workgroup: [32, INVOCATIONS / 32], rows_each: 1, is_vectorized: false };
    }
    // A global is set up once for each invocation, so it would carry over from one texel to the next.
    let has_state = analysis.user_variables(module).any(|(_, variable)| variable.storage == Storage::Private);
    let is_light = module.cost(*main) <= LIGHT_WORK;
    let is_full = output.texels() == output.width() * output.height();
    let shares = is_light && is_full && !has_state && output.texels() >= PLENTY_OF_TEXELS;

    let calls_getter = |token| kernel.variables.iter().any(|variable| variable.getter() == analysis.code.text(token));
    let is_vectorized =
        shares && !output.packed && output.width().is_multiple_of(4) && !analysis.user_tokens().any(calls_getter);
    if is_vectorized && output.width() >= 4 * INVOCATIONS {
        return Dispatch { workgroup: [INVOCATIONS, 1], rows_each: 1, is_vectorized };
    }
    let most_rows = if shares { 8 / output.lanes() } else { 1 };
    let rows_each = most_rows.min(1 << output.height().max(1).trailing_zeros());
    let invocations = if output.texels() <= FEW_TEXELS { 8 } else { INVOCATIONS };
    let bands = (output.height() / rows_each).next_power_of_two();
    let columns = output.width().next_power_of_two().min(invocations / bands.min(4));
    Dispatch { workgroup: [columns, (invocations / columns).min(bands)], rows_each, is_vectorized: false }
}
