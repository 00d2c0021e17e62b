//! ANGLE's GLSL ES 3.10 as the GLSL 4.50 that `naga` reads.

use rustc_hash::FxHashSet;

use super::block;
use crate::compile::Stage;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::syntax::{Expanded, Tree, replace_words, struct_names};
use crate::target::Target;

/// Browsers refuse a NaN or an infinity that they can work out while compiling, so it takes a call to make one.
const HEADER: &str = "#version 450\nfloat glc_fromBits(uint glc_bits) { return uintBitsToFloat(glc_bits); }\n";

pub fn from_translation(stage: &Stage, translation: &str) -> Result<String> {
    let (declarations, copies) = block::declare(stage)?;
    let ordered = with_distinct_structs(translation).and_then(|text| callees_first(&text)).ok_or_else(|| {
        Diagnostic::error(Code::UnsupportedConstruct, "this code is too large to be exported to WGSL or SPIR-V")
    })?;
    let kept =
        ordered.lines().filter(|line| !["#", "precision ", "uniform "].iter().any(|start| line.starts_with(start)));
    let body = replace_words(&kept.collect::<Vec<_>>().join("\n"), |word| match word {
        "highp" | "restrict" | "readonly" => Some(""),
        // ANGLE moves `readonly` to a block's members, where `naga` does not take it.
        "buffer" => Some("readonly buffer"),
        "uintBitsToFloat" => Some("glc_fromBits"),
        _ => None,
    });
    // The output is the last buffer.
    let body =
        body.rsplit_once("readonly buffer").map_or(body.clone(), |(before, after)| format!("{before}buffer{after}"));
    Ok([HEADER, &declarations, &body.replacen("void main(){", &format!("void main(){{\n{copies}"), 1)].concat())
}

/// Renames each struct whose name a variable or a field has too. `naga` takes it for the type everywhere.
fn with_distinct_structs(text: &str) -> Option<String> {
    let code = Expanded::new(text, Target::Webgl2).ok()?;
    let types = struct_names(&code, Target::Webgl2);
    let others = (0..code.len()).filter(|token| types.binary_search(token).is_err());
    let others: FxHashSet<_> = others.map(|token| code.text(token)).collect();
    let mut text = text.to_owned();
    for &token in types.iter().rev().filter(|&&token| others.contains(code.text(token))) {
        text.insert_str(code.written(token).start, "glc_struct");
    }
    Some(text)
}

/// The same code with its functions last, each after those that it calls. `naga` panics on a forward call.
fn callees_first(text: &str) -> Option<String> {
    let code = Expanded::new(text, Target::Webgl2).ok()?;
    let tree = Tree::parse(&code, Target::Webgl2)?;
    let places: Vec<_> = tree.functions.iter().map(|function| code.extent(function.tokens.clone())).collect();
    let starts = std::iter::once(0).chain(places.iter().map(|place| place.end));
    let between =
        starts.zip(places.iter().map(|place| place.start).chain([text.len()])).map(|(start, end)| &text[start..end]);
    Some(
        between
            .chain(tree.callees_first().into_iter().flat_map(|function| [&text[places[function].clone()], "\n"]))
            .collect(),
    )
}
