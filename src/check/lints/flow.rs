//! `missing-return` and `no-output`.

use crate::check::{Analysis, ShaderKind, Typed};
use crate::diagnostic::{Code, Diagnostic};
use crate::target::Target;
use crate::tree::{Module, Storage, Type, may_complete};

pub fn missing_returns<'a>(analysis: &'a Analysis, module: &'a Module) -> impl Iterator<Item = Diagnostic> {
    let giving =
        analysis.user_functions(module).filter(|function| function.is_defined && function.returns != Type::Void);
    giving.filter(|function| may_complete(module, &function.body)).map(|function| {
        Diagnostic::warning(Code::MissingReturn, format!("`{}` can end without returning a value", function.name))
            .at(analysis.token_span(function.tokens.start))
            .with_related(analysis.token_span(function.tokens.end - 1), "a path reaches this end")
            .with_help("add a last `return`: glc gives 0 there, but a device may give anything")
    })
}

pub fn no_output(analysis: &Analysis, typed: &Typed, kind: ShaderKind, is_kernel: bool) -> Option<Diagnostic> {
    let Typed { module, main } = typed;
    let mut written = module.blocks_reached_from(*main).flat_map(|block| module.written_in(block));
    let is_fine = written.any(|variable| module[variable].storage == Storage::Output)
        || (kind == ShaderKind::Fragment && !is_kernel && is_for_depth_only(analysis, typed));
    let warning = Diagnostic::warning(Code::NoOutput, "`main` never writes an output")
        .at(analysis.token_span(module[*main].tokens.start));
    (!is_fine).then(|| {
        warning.with_helps(is_kernel.then(|| "call `setOutput(...)`; without it, every element is 0".to_owned()))
    })
}

/// GLSL ES 3.00 says so by declaring no output. In 1.00, such a shader is empty or decides what to discard.
fn is_for_depth_only(analysis: &Analysis, Typed { module, main }: &Typed) -> bool {
    if analysis.language == Target::Webgl2 {
        return module.variables.values().all(|variable| variable.storage != Storage::Output);
    }
    module.may_discard(*main) || module[*main].body.is_empty()
}
