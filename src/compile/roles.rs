//! Which parts of a stage's tree are glc's helpers, and what they do for the kernel.

use super::Stage;
use crate::glsl::kept_axes;
use crate::source::Span;
use crate::tree::{ExprId, ExprKind, Function, Module, Predefined, Storage, Variable};

/// A call of a getter.
pub struct Read {
    /// That of its variable.
    pub position: usize,
    /// The axis that each argument is on. `None` for `AtOutCoords`.
    pub axes: Option<Vec<usize>>,
}

/// `module` is the stage's own, or a rewriting of it.
impl Stage {
    pub fn is_helper(&self, function: &Function) -> bool {
        !self.analysis.wrote(&function.tokens)
    }

    pub fn user_main(&self) -> Option<&Function> {
        self.analysis.user_main(&self.module)
    }

    pub fn is_output(&self, variable: &Variable) -> bool {
        if self.drawing().is_some() {
            return variable.storage == Storage::Output;
        }
        let is_named = variable.name == self.dialect.output() && !self.analysis.wrote(&variable.tokens);
        is_named || variable.predefined == Some(Predefined::FragData)
    }

    pub fn read_by(&self, module: &Module, call: ExprId) -> Option<Read> {
        let ExprKind::Call(function) = module[call].kind else { return None };
        let (name, assembly) =
            (Some(&module[function]).filter(|callee| self.is_helper(callee))?.name.as_str(), &self.step.assembly);
        let stem = name.strip_suffix("AtOutCoords");
        let position =
            assembly.kernel.variables.iter().position(|variable| variable.getter() == stem.unwrap_or(name))?;
        let (layout, arity) = (&assembly.inputs[position], module[call].operands.len());
        layout.pixels.is_none().then_some(())?;
        let axes = if arity == layout.shape.rank() { (0..arity).collect() } else { kept_axes(layout) };
        Some(Read { position, axes: stem.is_none().then_some(axes) })
    }

    /// The last place where the user's code writes the output.
    pub fn last_output(&self) -> Option<Span> {
        let analysis = &self.analysis;
        let outputs =
            self.module.variables.values().filter(|variable| self.is_output(variable)).map(|it| it.name.as_str());
        let entry = self.drawing().map_or(Some("setOutput"), |drawing| drawing.host.entry.as_deref());
        let names = Vec::from_iter(outputs.chain(entry));
        let writes = |&token: &usize| names.contains(&analysis.code.text(token));
        analysis.user_tokens().rfind(writes).and_then(|token| analysis.token_span(token))
    }
}
