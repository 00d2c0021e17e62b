//! Holds the type and precision of each expression to ANGLE's own tree.
//!
//! `GLC_PROGRAMS` points this at another folder of programs and plain shaders.

use std::path::PathBuf;

use super::{Analysis, Rules, angle, lower};
use crate::compile::with_large_stack;
use crate::front::role_of;
use crate::tree::{Expr, ExprKind, Module, Precision, Scalar, Type};
use crate::{Program, Settings};

/// How ANGLE's description of a type ends, after its precision.
fn description(ty: &Type) -> String {
    match ty {
        Type::Vector(scalar, size @ 2..) => format!("{size}-component vector of {}", Type::Vector(*scalar, 1)),
        Type::Matrix { columns, rows } => format!("{columns}X{rows} matrix of {}", Type::Vector(Scalar::Float, 1)),
        Type::Array(element, length) => format!("array[{length}] of {}", description(element)),
        Type::Struct(_) => "structure".to_owned(),
        _ => ty.to_string(),
    }
}

/// The innermost expression around a token.
fn expression_at(module: &Module, token: usize) -> Option<&Expr> {
    module.expressions.values().filter(|expr| expr.tokens.contains(&token)).min_by_key(|expr| expr.tokens.len())
}

/// Gives the number of expressions that were compared, and adds those that differ.
fn compare(analysis: &Analysis, rules: &Rules, differences: &mut Vec<String>) -> usize {
    let (code, module) = (&analysis.code, lower(analysis, rules).unwrap().module);
    let dump = angle::dump(&code.one_token_per_line(), rules).log;
    // A line is `0:LINE: what (type)`.
    let nodes = dump.lines().filter_map(|line| {
        let (number, rest) = line.strip_prefix("0:")?.split_once(": ")?;
        let (what, ty) = rest
            .strip_suffix(')')?
            .rsplit_once(" (")
            .filter(|(_, ty)| !ty.contains("specifier") && !ty.starts_with("field "))?;
        let expr = expression_at(&module, code.token_on_line(number.parse().ok()?)?)?;
        // ANGLE has nodes of its own for the numbers of fields, and for what a constant leaves of a choice or a list.
        let is_ours = expr.value.is_none() && !ty.starts_with("const ") && !what.contains("initialize");
        // It makes one node of a swizzle's swizzle.
        let is_merged = matches!(expr.kind, ExprKind::Swizzle(_)) && code.text(expr.tokens.end) == ".";
        (is_ours && !is_merged).then_some((expr, ty))
    });
    let mut compared = 0;
    for (expr, theirs) in nodes {
        let precision = theirs.split(' ').find_map(Precision::named);
        let is_same = theirs.contains(&description(&expr.ty)) || theirs.contains("interface block");
        if !is_same || precision != expr.precision {
            let text = code.joined(expr.tokens.clone());
            differences.push(format!(
                "{}: `{text:.80}` is {:?} {}, not {theirs}",
                analysis.shader.code.name(),
                expr.precision,
                expr.ty
            ));
        }
        compared += 1;
    }
    compared
}

#[test]
fn types_and_precisions_agree() {
    let own = ["programs", "tests/programs", "tests/shaders"]
        .map(|name| PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(name));
    let folders = std::env::var_os("GLC_PROGRAMS").map_or(own.into(), |folder| vec![PathBuf::from(folder)]);
    let files = folders.iter().flat_map(|folder| std::fs::read_dir(folder).unwrap()).map(|entry| entry.unwrap().path());
    let (mut compared, mut differences) = (0, Vec::new());
    let rules =
        |kind, target| Rules { kind, target, limits: Settings::default().limits(), has_extensions: true, precise: &[] };
    let compare_all = || {
        for file in files {
            let is_shader = role_of(&file).is_some();
            if !is_shader && file.extension().is_none_or(|extension| extension != "json") {
                continue;
            }
            let program = Program::open(&file)?;
            for (case, &target) in
                program.cases().flat_map(|case| program.targets().iter().map(move |target| (case, target)))
            {
                let compiled = case.compile_here(&Settings { target, ..Settings::default() });
                // Some of the shaders are there to be refused.
                let stages =
                    if is_shader { compiled.map(|valid| valid.stages).unwrap_or_default() } else { compiled?.stages };
                for part in stages.iter().flat_map(|stage| stage.parts()) {
                    compared += compare(&part.analysis, &rules(part.kind, target), &mut differences);
                }
            }
        }
        Ok(())
    };
    with_large_stack(compare_all).unwrap();
    println!("{compared} expressions were compared");
    assert!(
        compared > 1000 && differences.is_empty(),
        "{} of {compared} differ:\n{}",
        differences.len(),
        differences.join("\n")
    );
}
