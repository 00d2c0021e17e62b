//! From files to [`Program`]s, with a place for everything and all faults at once.

mod changes;
mod code;
mod draft;
mod faults;
pub mod json;
mod module;
mod names;
mod overrides;
mod profile;
mod resolve;
mod template;
mod tensor;

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use changes::CALLER;
pub use faults::unknown_name;
pub use module::is_module;
pub use overrides::{COMMAND_LINE, Overrides};
pub use tensor::{CONTENT_KEYS, TENSOR_KEYS, has_values};

use crate::diagnostic::wording::join;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::io::{self, picture::PixelRange};
use crate::program::{DataFile, Program};
use crate::source::{Source, Span};
use crate::target::Target;
use draft::{Draft, Layer};
use faults::Faults;
use json::Node;
use resolve::Resolution;

pub const SCHEMA: &str = include_str!("schema.json");

impl Program {
    /// Reads a program file, and the files that it names.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Loader::default().program(path.as_ref(), &io::read_source(path.as_ref())?)
    }

    /// Reads a program from `json` as if that were the content of the file at `path`.
    pub fn parse(path: impl AsRef<Path>, json: &str) -> Result<Self> {
        let source = Source::file(path.as_ref().display().to_string(), json.trim_start_matches('\u{feff}'));
        Loader::default().program(path.as_ref(), &source)
    }
}

/// Reads programs, and remembers each file that it needed.
pub struct Loader {
    pub overrides: Overrides,
    /// For pictures that give none.
    pub pixel_range: Option<PixelRange>,
    /// Off where `expected` is unused or about to be replaced. A faulty one then counts as absent.
    pub reads_expected: bool,
    files: RefCell<Vec<PathBuf>>,
    /// A file that many cases or passes name is held once.
    data_files: RefCell<Vec<(tensor::DataKey, DataFile)>>,
    /// The files being read, outermost first. Paths are relative to the last.
    open: RefCell<Vec<PathBuf>>,
    passes: Cell<usize>,
    /// The JavaScript that the program being read came from.
    script: RefCell<Option<Arc<Source>>>,
}

impl Default for Loader {
    fn default() -> Self {
        Self::new(Overrides::default(), None, true)
    }
}

impl Loader {
    pub fn new(overrides: Overrides, pixel_range: Option<PixelRange>, reads_expected: bool) -> Self {
        let (files, data_files, open, passes, script) = Default::default();
        Self { overrides, pixel_range, reads_expected, files, data_files, open, passes, script }
    }

    /// The programs in a file: one, or as many as a JavaScript module exports.
    pub fn load(&self, path: &Path) -> Vec<Result<Program>> {
        self.note(path);
        match io::read_source(path) {
            Ok(source) if is_module(path) => module::load(path, source, self),
            Ok(source) => vec![self.program(path, &source)],
            Err(error) => vec![Err(error)],
        }
    }

    /// As [`load`](Self::load), but JSON that makes no claim to be a program gives nothing.
    pub fn load_if_program(&self, path: &Path) -> Option<Result<Program>> {
        let attempt = || {
            let source = self.source(path)?;
            let value = json::parse(&source)?;
            let has = |key: &&str| value.as_object().is_some_and(|object| object.get(key).is_some());
            draft::BODY_KEYS.iter().any(has).then(|| self.interpret(path, &source, &value)).transpose()
        };
        attempt().transpose()
    }

    /// Every file that was read or looked for.
    pub fn into_files(self) -> Vec<PathBuf> {
        self.files.into_inner()
    }

    fn program(&self, path: &Path, source: &Arc<Source>) -> Result<Program> {
        self.interpret(path, source, &json::parse(source)?)
    }

    fn interpret(&self, path: &Path, source: &Arc<Source>, value: &jsonc_parser::ast::Value<'_>) -> Result<Program> {
        let faults = Faults::default();
        let root = Node { value, key: "", source, faults: &faults };
        self.passes.set(0);
        let draft = self.within(path, root.span(), &faults, || draft::program(root, self));
        let program = draft.map(|draft| self.resolve(&draft, path, root));
        let diagnostics = faults.into_sorted().into_iter().map(|fault| fault.in_file(source.name())).collect();
        let warnings = Error::unless_only_warnings(diagnostics)?;
        let program = program.filter(|program| program.cases().next().is_some());
        let program = program
            .ok_or_else(|| Diagnostic::error(Code::MissingKey, "this is no complete program").at(source.span(0..1)))?;
        self.overrides.check_used(program.base.iter().chain(&program.named_cases))?;
        Ok(Program { warnings, ..program })
    }

    fn resolve(&self, draft: &Draft, path: &Path, root: Node<'_>) -> Program {
        let name = draft.name.as_ref().map_or_else(|| default_name(path), |name| name.value.clone());
        let command_line = self.overrides.layer(draft, self, root.faults);
        let (is_damaged, reads_expected) = (root.faults.has_errors(), self.reads_expected);
        let resolve = |case_name, object, overrides: &[&Layer], faults: &Faults| {
            let request =
                Resolution { program_name: &name, draft, case_name, object, overrides, is_damaged, reads_expected };
            resolve::case(&request, faults)
        };
        let named = draft.cases.iter();
        let named_cases = named.filter_map(|(name, object, layer)| {
            resolve(Some(name), object.clone(), &[layer, &command_line], root.faults)
        });
        let named_cases = named_cases.collect();

        // Where cases share the file's values, those alone need not make a program.
        let has_shape = draft.layer.output_shape.is_some() || !draft.passes.is_empty();
        let is_base_a_case = draft.cases.is_empty() || (draft.layer.has_expected_values && has_shape);
        let overlooked = Faults::default();
        let base = resolve(None, root.span(), &[&command_line], if is_base_a_case { root.faults } else { &overlooked });
        let base = base.filter(|_| !overlooked.has_errors());
        let targets = draft.targets.clone().unwrap_or_else(|| vec![Target::default()]);
        Program { name, targets, base, is_base_a_case, named_cases, warnings: Vec::new() }
    }

    /// Code that a script built has its places in that script.
    fn traced_to_script(&self, code: Arc<Source>) -> Arc<Source> {
        self.script.borrow().as_ref().map(|script| template::locate(&code, script)).unwrap_or(code)
    }

    fn note(&self, path: &Path) {
        self.files.borrow_mut().push(path.to_owned());
    }

    /// A file that the command line did not name, so nobody is known to be feeding it.
    fn source(&self, path: &Path) -> Result<Arc<Source>> {
        self.note(path);
        io::refuse_stream(path)?;
        io::read_source(path)
    }

    /// The path that this string names, seen from the file that it is in.
    fn path_in(&self, node: Node<'_>) -> Option<PathBuf> {
        let open = self.open.borrow();
        let holder = open.last().map_or(Path::new(""), PathBuf::as_path);
        // Files written on Windows come with its separator.
        let written = node.string()?.replace('\\', "/");
        let beside = |file: &Path| file.parent().unwrap_or(Path::new("")).join(&written);
        let path = beside(holder);
        // What is not beside a link may be beside the file that it leads to.
        let real = (holder.is_symlink() && !path.exists()).then(|| holder.canonicalize().ok()).flatten();
        Some(real.map(|real| beside(&real)).filter(|other| other.exists()).unwrap_or(path))
    }

    /// Runs `read` with `path` as the current file, unless that file is already being read.
    fn within<T>(&self, path: &Path, from: Span, faults: &Faults, read: impl FnOnce() -> Option<T>) -> Option<T> {
        const DEEPEST: usize = 32;
        let open = self.open.borrow().clone();
        let is_same = |other: &PathBuf| {
            other.canonicalize().is_ok_and(|other| path.canonicalize().is_ok_and(|path| path == other))
        };
        if let Some(first) = open.iter().position(is_same) {
            let chain = join(open[first..].iter().map(|file| io::name_of(file)).chain([io::name_of(path)]), " -> ");
            return faults.report(
                Diagnostic::error(Code::UseCycle, format!("these files use each other in a cycle: {chain}")).at(from),
            );
        }
        if open.len() >= DEEPEST {
            let message = format!("files use each other more than the limit of {DEEPEST} deep");
            return faults.report(Diagnostic::error(Code::LimitExceeded, message).at(from));
        }
        self.open.borrow_mut().push(path.to_owned());
        let result = read();
        self.open.borrow_mut().pop();
        result
    }

    fn count_pass(&self) -> usize {
        self.passes.set(self.passes.get() + 1);
        self.passes.get()
    }
}

fn default_name(path: &Path) -> String {
    if path == Path::new(io::STDIN) { "stdin".to_owned() } else { draft::stem(path) }
}

#[cfg(test)]
mod tests {
    use super::draft::*;
    use super::tensor::{CONTENT_KEYS, TENSOR_KEYS};

    #[test]
    fn the_schema_describes_exactly_the_keys_that_are_read() {
        let schema: serde_json::Value = serde_json::from_str(super::SCHEMA).unwrap();
        let assert_keys = |pointer: &str, groups: &[&[&str]]| {
            let mut described: Vec<_> = schema.pointer(pointer).unwrap().as_object().unwrap().keys().collect();
            let mut read = groups.concat();
            described.sort();
            read.sort();
            assert_eq!(described, read, "{pointer}");
        };
        assert_keys("/properties", &[FILE_KEYS, &["expected"]]);
        assert_keys("/$defs/kernel/properties", &[LABEL_KEYS, BODY_KEYS, KERNEL_KEYS]);
        assert_keys("/$defs/values/properties", &[&LAYER_KEYS[..4]]);
        assert_keys("/$defs/pass/properties", &[PASS_KEYS]);
        assert_keys("/$defs/tensorObject/properties", &[CONTENT_KEYS, TENSOR_KEYS]);
    }
}
