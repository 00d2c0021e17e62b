//! Programs that a JavaScript or TypeScript module exports.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::faults::Faults;
use super::json::{self, Node};
use super::node::NodeJs;
use super::script::{Exported, Script, Thrown};
use super::tensor::{self, TensorSpec};
use super::{Loader, draft};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::io::{self, parcel::Parcel};
use crate::program::Program;
use crate::source::Source;

pub fn is_module(path: &Path) -> bool {
    matches!(io::extension(path).as_str(), "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx")
}

/// Its name says that it is meant for glc, as that of `blur.glc.ts` does.
pub fn is_marked_module(path: &Path) -> bool {
    is_module(path) && io::extension(&path.with_extension("")) == "glc"
}

/// The file that holds a module's blessed results.
pub fn results_path(module: &Path) -> PathBuf {
    module.with_added_extension("expected.json")
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    #[serde(default)]
    is_array: bool,
    #[serde(default)]
    programs: Vec<Exported>,
    #[serde(flatten)]
    thrown: Option<Thrown>,
    help: Option<String>,
    /// Those that it loaded.
    files: Vec<PathBuf>,
}

pub fn load(path: &Path, module: &Arc<Source>, loader: &Loader) -> Vec<Result<Program>> {
    programs(path, module, loader).unwrap_or_else(|error| vec![Err(error.map(|fault| fault.in_file(module.name())))])
}

fn programs(path: &Path, module: &Arc<Source>, loader: &Loader) -> Result<Vec<Result<Program>>> {
    let (node, Parcel { message, arrays }) = NodeJs::evaluate(path)?;
    let Report { is_array, programs, thrown, help, files } = message;
    files.iter().for_each(|file| loader.note(file));
    let real = path.canonicalize().unwrap_or_default();
    let others = files.iter().filter(|file| file.canonicalize().is_ok_and(|file| file != real));
    let files = Vec::from_iter([path.to_owned()].into_iter().chain(others.map(|file| io::seen_from_here(file))));
    let mut script = Script::new(programs, arrays, &files, Arc::clone(&node.channel))?;

    let failed = |message: String| Diagnostic::error(Code::ModuleFailed, message);
    if let Some(Thrown { error, stack }) = thrown {
        return Err(failed(format!("the module failed: {error}"))
            .at(script.place_in_stack(&stack))
            .with_helps(help)
            .into());
    }
    if script.programs.is_empty() {
        return Err(failed("the module exports an empty array".into()).into());
    }
    if loader.finds_snapshots {
        script.blessed = blessed(&results_path(path), loader)?;
    }

    let script = Arc::new(script);
    let variants = script.programs.iter().enumerate().map(|(index, Exported { text, .. })| {
        let suffix = if is_array { format!("-{index}") } else { String::new() };
        let stem = format!("{}{suffix}", draft::stem(path).trim_end_matches(".glc"));
        let name_variant = |fault| Diagnostic { case: is_array.then(|| stem.clone()), ..fault };
        let (path, source) = (path.with_file_name(format!("{stem}.json")), Source::generated(module, text));
        node.restart_clock();
        let mut program = loader.scripted(&script, index, &path, &source).map_err(|error| error.map(name_variant))?;
        program.base.iter_mut().chain(&mut program.named_cases).for_each(|case| case.is_variant = is_array);
        Ok(program)
    });
    Ok(variants.collect())
}

fn blessed(path: &Path, loader: &Loader) -> Result<HashMap<String, TensorSpec>> {
    loader.note(path);
    if !path.exists() {
        return Ok(HashMap::new());
    }
    let (source, faults) = (loader.source(path)?, Faults::default());
    let root = Node { value: &json::parse(&source)?, key: "a file of results", source: &source, faults: &faults };
    let results = loader.within(path, root.span(), &faults, || {
        let entries = root.entries(usize::MAX)?.into_iter();
        Some(entries.filter_map(|(title, node)| Some((title.value, tensor::read(node, loader)?))).collect())
    });
    if loader.reads_expected {
        Error::unless_only_warnings(faults.into_sorted())?;
    }
    Ok(results.unwrap_or_default())
}
