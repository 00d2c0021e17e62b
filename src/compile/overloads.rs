//! Finds the helpers that a shader can do without, once its calls have types.

use rustc_hash::FxHashSet;

use crate::glsl::Overload;
use crate::syntax::{Callee, ExprKind, Type};
use crate::validate::Analysis;

/// The overloads that came with a name the code uses, but that it never calls.
pub fn dead_overloads(analysis: &Analysis) -> Vec<Overload> {
    let Some(tree) = &analysis.tree else { return Vec::new() };
    let mut is_live: Vec<_> = tree.functions.iter().map(|function| analysis.is_users(function.name_token)).collect();
    // Where a name is declared again or a call is unclear, ANGLE must see all that the prelude has.
    let mut unclear: FxHashSet<_> = analysis.user_functions().map(|function| function.name.as_str()).collect();
    for call in tree.expressions() {
        match &call.kind {
            ExprKind::Call(_, Callee::Declared(_))
                if call.operands.iter().all(|operand| operand.ty != Type::Unknown) => {}
            ExprKind::Call(name, _) | ExprKind::Variable(name, None) | ExprKind::Declare(name) => {
                unclear.extend([name.as_str()])
            }
            _ => {}
        }
    }
    // Helpers call only those above them, so one pass upwards finds all.
    for index in (0..tree.functions.len()).rev() {
        if is_live[index] || unclear.contains(tree.functions[index].name.as_str()) {
            is_live[index] = true;
            tree.calls_from(index).for_each(|(callee, _)| is_live[callee] = true);
        }
    }
    let live_names: FxHashSet<_> =
        tree.functions.iter().zip(&is_live).filter(|(_, live)| **live).map(|(f, _)| &f.name).collect();
    let dead =
        tree.functions.iter().zip(&is_live).filter(|(function, live)| !**live && live_names.contains(&function.name));
    dead.map(|(function, _)| (function.name.clone(), function.parameters.iter().map(Type::to_string).collect()))
        .collect()
}
