//! What the compute engine needs to know about a kernel's code.

use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::glsl::{Assembly, Dispatch};
use crate::syntax::{Callee, ExprKind, Lexer, Storage, Type};
use crate::validate::Analysis;

/// Refuses what has a meaning only in a fragment shader.
pub fn check(analysis: &Analysis) -> Result<()> {
    let refuse = |span, what: &str, help: &str| {
        Diagnostic::error(Code::UnsupportedConstruct, format!("{what} has no meaning in a compute shader"))
            .at(span)
            .with_help(help)
    };
    let (use_getter, use_fragment) =
        ("inputs are buffers there: read them through their getters", "use `--engine fragment`");
    let mut faults = Vec::new();
    for expr in analysis.user_expressions() {
        let span = || analysis.span(expr.tokens.clone());
        faults.extend(match &expr.kind {
            ExprKind::Variable(name, _) if matches!(&expr.ty, Type::Named(ty) if ty.contains("sampler")) => {
                Some(refuse(span(), &format!("sampling `{name}` directly"), use_getter))
            }
            ExprKind::Call(name, Callee::Other) if matches!(name.as_str(), "dFdx" | "dFdy" | "fwidth") => {
                Some(refuse(span(), &format!("the derivative `{name}`"), "subtract neighbouring elements instead"))
            }
            ExprKind::Variable(name, None)
                if ["gl_FragData", "gl_FragDepth", "gl_FrontFacing", "gl_PointCoord"].contains(&name.as_str()) =>
            {
                Some(refuse(span(), &format!("`{name}`"), use_fragment))
            }
            _ => None,
        });
    }
    let discards = analysis.user_tokens().filter(|&token| analysis.code.text(token) == "discard");
    faults.extend(
        discards.map(|token| refuse(analysis.token_span(token), "`discard`", "call `setOutput` with zero and return")),
    );
    let code = &analysis.shader.code;
    let versions = Lexer::new(code.text()).filter(|token| token.text == "__VERSION__");
    faults.extend(versions.map(|token| refuse(Some(code.span(token.range())), "WebGL's `__VERSION__`", use_fragment)));
    Error::unless_only_warnings(faults).map(drop)
}

pub fn dispatch(analysis: &Analysis, assembly: &Assembly) -> Dispatch {
    const INVOCATIONS: usize = 128;
    /// With fewer texels, a large GPU needs an invocation for each to be busy.
    const PLENTY_OF_TEXELS: usize = 1 << 20;
    let output = &assembly.output;
    if assembly.kernel.shape_uniforms {
        return Dispatch { workgroup: [32, INVOCATIONS / 32], rows_each: 1 };
    }
    if let Ok(tuning) = std::env::var("GLC_TUNE") {
        let n: Vec<usize> = tuning.split(',').map(|n| n.parse().unwrap()).collect();
        return Dispatch { workgroup: [n[0], n[1]], rows_each: n[2] };
    }
    // A global is set up once for each invocation, so it would carry over from one texel to the next.
    let has_state = analysis.tree.is_none() || analysis.user_globals().any(|global| global.storage == Storage::Global);
    let rows_each = if has_state || output.texels() < PLENTY_OF_TEXELS { 1 } else { 4 };
    let rows = output.height().div_ceil(rows_each).next_power_of_two().min(4);
    let columns = output.width().next_power_of_two().min(INVOCATIONS / rows);
    Dispatch { workgroup: [columns, (INVOCATIONS / columns).min(output.height().next_power_of_two())], rows_each }
}
