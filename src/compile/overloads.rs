//! Finds the helpers that a shader can do without, once its calls have types.

use rustc_hash::FxHashSet;

use crate::check::Analysis;
use crate::glsl::Overload;
use crate::tree::{ExprKind, Function, Module};

/// The overloads that came with a name the code uses, but that it never calls.
pub fn dead_overloads(analysis: &Analysis, module: &Module) -> Vec<Overload> {
    let is_helper =
        |function: &Function| function.is_defined && function.tokens.end <= analysis.user_tokens().next().unwrap_or(0);
    let helpers: Vec<_> = module.functions.iter().filter(|(_, function)| is_helper(function)).collect();
    let mut called = FxHashSet::default();
    // Helpers call only those above them, so one pass upwards finds all.
    for expr in module.expressions.values().rev() {
        if let ExprKind::Call(callee) = expr.kind {
            let caller = helpers.iter().find(|(_, helper)| helper.tokens.contains(&expr.tokens.start));
            let is_live = caller.is_none_or(|(id, helper)| called.contains(id) || helper.name == "main");
            called.extend(is_live.then_some(callee));
        }
    }
    let live_names: FxHashSet<_> = called.iter().map(|&function| &module[function].name).collect();
    let dead = helpers.iter().filter(|(id, helper)| !called.contains(id) && live_names.contains(&helper.name));
    let types =
        |helper: &Function| helper.parameters.iter().map(|&parameter| module[parameter].ty.to_string()).collect();
    dead.map(|(_, helper)| (helper.name.clone(), types(helper))).collect()
}
