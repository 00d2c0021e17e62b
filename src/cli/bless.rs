//! `glc test --bless`: writes results into program files, and changes nothing else in them.

mod edit;
mod module;
mod names;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jsonc_parser::ast::{Object, Value};

use super::batch::Job;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::front::{self, CONTENT_KEYS, TENSOR_KEYS, json};
use crate::io::picture::Picture;
use crate::io::{self, npy};
use crate::source::Source;
use crate::tensor::bracketed;
use crate::{Case, Dtype, Tensor};
use edit::{Properties, bytes_of, given, set_expected};
use names::Names;

/// Larger results go into a `.npy` file beside the program.
const MOST_INLINE: usize = 256;

pub struct Snapshot {
    pub path: PathBuf,
    case: Option<String>,
    title: String,
    /// The file as it was when the case ran.
    source: Arc<Source>,
    result: Tensor,
    /// It goes into a PNG file.
    is_picture: bool,
}

/// The name of a case, or `None` for the file's own values, and the object for its `expected`.
type Holder<'a> = (Option<&'a str>, &'a Object<'a>);

impl Snapshot {
    pub fn new(job: &Job<'_>, result: Tensor) -> Result<Self> {
        if front::is_module(job.path) {
            module::check(job)?;
        }
        // NumPy's bool has no room for the other bytes that a `bool` result can be.
        let result = if result.dtype() == Dtype::Bool {
            Tensor::new(result.dims().clone(), Dtype::Int32, result.values())
        } else {
            result
        };
        let source = Arc::clone(job.case.object.source());
        Ok(Self {
            path: job.path.to_owned(),
            case: job.case.name.clone(),
            title: job.case.title(),
            source,
            result,
            is_picture: job.case.draws_bytes(),
        })
    }

    fn is_inline(&self) -> bool {
        self.result.dims().elements() <= MOST_INLINE && !self.is_picture
    }

    fn extension(&self) -> &'static str {
        if self.is_picture { "png" } else { "npy" }
    }

    fn save(&self, path: &Path) -> Result<()> {
        match self.is_picture {
            true => Picture::of(&self.result, None)?.0.save(path),
            false => io::write_atomically(path, |file| npy::write(&self.result, file)),
        }
    }

    fn data(&self) -> String {
        let number = |index| serde_json::to_string(&self.result.number(index)).unwrap_or_default();
        bracketed((0..self.result.dims().elements()).map(number))
    }
}

pub fn check_path(path: &Path) -> Result<()> {
    if path != Path::new(io::STDIN) && io::refuse_stream(path).is_ok() {
        return Ok(());
    }
    Err(Diagnostic::error(
        Code::Usage,
        format!("`--bless` can write only to JSON files and beside shaders and modules, not to `{}`", path.display()),
    )
    .into())
}

/// Records results that all belong to one file, beside any that another run has recorded meanwhile.
pub fn record(snapshots: &[Snapshot]) -> Result<()> {
    let Some(first @ Snapshot { path, source: tested, .. }) = snapshots.first() else { return Ok(()) };
    if front::role_of(path).is_some() {
        return first.save(&front::snapshot_path(path, first.is_picture));
    }
    if front::is_module(path) {
        return module::record(path, snapshots);
    }
    let real = path.canonicalize().map_err(|error| io::cannot("write", path, error))?;
    // Not the file, which is replaced, and whose neighbours compete for names.
    let _lock = io::lock_folder(real.parent().unwrap_or(&real))?;
    let source = io::read_source(path)?;
    let (root, text) = (json::parse(&source)?, source.text());
    let changed = || io::cannot("write", path, "it changed while its tests ran");
    if text != tested.text() && program_of(&root, text) != program_of(&json::parse(tested)?, tested.text()) {
        return Err(changed());
    }

    let holders = holders(&root);
    let is_blessed = |case: Option<&str>| snapshots.iter().any(|snapshot| snapshot.case.as_deref() == case);
    let mut names = Names::new(&real, &root);
    let (mut edits, mut files) = (Vec::new(), Vec::new());
    // A case that inherited the file's old values, and has no new ones, keeps them as its own.
    if let Some(old) = root.as_object().and_then(values_of).filter(|_| is_blessed(None)) {
        let unset = TENSOR_KEYS.iter().map(|&key| (key, "null".to_owned())).collect();
        for (_, heir) in holders.iter().filter(|(case, holder)| !is_blessed(*case) && values_of(holder).is_none()) {
            edits.extend(set_expected(heir, &properties_of(old, text), &unset, text));
            names.count(old);
        }
    }
    for snapshot @ Snapshot { case, result, .. } in snapshots {
        let (_, holder) = holders.iter().find(|(name, _)| *name == case.as_deref()).ok_or_else(changed)?;
        let content = if snapshot.is_inline() {
            ("data", snapshot.data())
        } else {
            // A file beside a link would hide the one beside the program.
            let real_one = |program: &Path, name: &str| program.with_file_name(name).canonicalize().ok();
            let is_seen = |name: &String| real_one(path, name).is_none_or(|seen| Some(seen) == real_one(&real, name));
            let name =
                names.free(case.as_deref(), values_of(holder), snapshot.extension()).find(is_seen).unwrap_or_default();
            files.push((real.with_file_name(&name), snapshot));
            ("file", serde_json::Value::from(name).to_string())
        };
        let form = vec![("shape", result.dims().to_string()), ("dtype", format!("\"{}\"", result.dtype()))];
        edits.extend(set_expected(holder, &vec![content], &form, text));
    }

    io::uninterrupted(|| {
        files.iter().try_for_each(|(path, snapshot)| snapshot.save(path))?;
        rewrite(path, edits, text)
    })
}

/// Gives a key to the object of a case, or of the file's own values.
pub fn set_key(path: &Path, case: &Case, key: &str, json: &str) -> Result<()> {
    let source = io::read_source(path)?;
    let root = json::parse(&source)?;
    let holder = holders(&root)
        .into_iter()
        .find(|(name, _)| *name == case.name())
        .filter(|_| source.text() == case.object.source().text());
    let (_, holder) = holder.ok_or_else(|| io::cannot("write", path, "it changed meanwhile"))?;
    rewrite(path, edit::set(holder, key, json, source.text()), source.text())
}

fn rewrite(path: &Path, edits: Vec<edit::Edit>, text: &str) -> Result<()> {
    let had_mark = std::fs::read(path).is_ok_and(|bytes| encoding_rs::Encoding::for_bom(&bytes).is_some());
    io::write_bytes(path, [if had_mark { "\u{feff}" } else { "" }, &edit::apply(edits, text)].concat().as_bytes())
}

fn holders<'a>(root: &'a Value<'a>) -> Vec<Holder<'a>> {
    let Some(root) = root.as_object() else { return Vec::new() };
    let mut holders = vec![(None, root)];
    match root.get("cases").map(|cases| &cases.value) {
        Some(Value::Object(cases)) => {
            holders.extend(
                cases.properties.iter().filter_map(|case| Some((Some(case.name.as_str()), case.value.as_object()?))),
            );
        }
        Some(Value::Array(cases)) => {
            let cases = cases.elements.iter().filter_map(Value::as_object);
            holders.extend(cases.filter_map(|case| Some((Some(&*case.get_string("name")?.value), case))));
        }
        _ => {}
    }
    holders
}

/// All that decides the results: the text of each property but `expected`, by case.
fn program_of<'a>(root: &'a Value<'a>, text: &'a str) -> Vec<(Option<&'a str>, Vec<&'a str>)> {
    let texts = |holder: &Object<'_>| {
        let properties = holder.properties.iter().filter(|it| !matches!(it.name.as_str(), "expected" | "cases"));
        properties.map(|property| &text[bytes_of(property)]).collect()
    };
    holders(root).into_iter().map(|(case, holder)| (case, texts(holder))).collect()
}

/// Its `expected`, if that is more than tolerances.
fn values_of<'a>(holder: &'a Object<'a>) -> Option<&'a Value<'a>> {
    holder.get("expected").map(|expected| &expected.value).filter(|expected| front::has_values(expected))
}

fn properties_of(tensor: &Value<'_>, text: &str) -> Properties {
    let Value::Object(object) = tensor else { return vec![("data", text[bytes_of(tensor)].to_owned())] };
    let keys = CONTENT_KEYS.iter().chain(TENSOR_KEYS);
    keys.filter_map(|&key| Some((key, text[bytes_of(&given(object, key)?.value)].to_owned()))).collect()
}
