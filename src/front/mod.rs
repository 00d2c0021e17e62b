//! From files to [`Program`]s, with a place for everything and all faults at once.

mod changes;
mod code;
mod draft;
mod faults;
mod host;
mod include;
pub mod json;
mod lookalike;
mod module;
mod names;
mod node;
mod overrides;
mod profile;
mod resolve;
mod schedule;
mod script;
mod shader;
mod template;
mod tensor;

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use changes::CALLER;
pub use faults::unknown_name;
pub use module::{is_marked_module, is_module, results_path};
pub use overrides::{COMMAND_LINE, Overrides, ShaderOverrides};
pub use script::{Exported, Script};
pub use shader::{role_in, role_of, snapshot_path};
pub use tensor::{CONTENT_KEYS, TENSOR_KEYS, has_values};

use crate::diagnostic::wording::join;
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::io::{self, picture::PixelRange};
use crate::program::{Case, DataFile, Host, Program, Role, UserCode};
use crate::source::{Source, Span};
use crate::syntax::Expanded;
use crate::target::Target;
use draft::{Draft, Layer};
use faults::Faults;
use include::Surroundings;
use json::Node;
use resolve::Resolution;

pub const SCHEMA: &str = include_str!("schema.json");

impl Program {
    /// Reads a program file or a shader, and the files that it names.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Loader::default().program(path.as_ref(), &io::read_source(path.as_ref())?)
    }

    /// Reads a program from `json`, or a shader from its code, as if that were the content of the file at `path`.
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
    /// Whether `expected` may also come from beside a shader or a module, or from a program's `reference`.
    pub finds_snapshots: bool,
    /// The caller of the JavaScript API, whose program takes the place of standard input.
    pub caller: Option<Arc<Script>>,
    files: RefCell<Vec<PathBuf>>,
    /// A file that many cases or passes name is held once.
    data_files: RefCell<Vec<(tensor::DataKey, DataFile)>>,
    /// The files being read, outermost first. Paths are relative to the last.
    open: RefCell<Vec<PathBuf>>,
    passes: Cell<usize>,
    /// The JavaScript that the program being read came from, and which of its programs that is.
    script: RefCell<Option<(Arc<Script>, usize)>>,
}

impl Default for Loader {
    fn default() -> Self {
        Self::new(Overrides::default(), None, true)
    }
}

impl Loader {
    pub fn new(overrides: Overrides, pixel_range: Option<PixelRange>, reads_expected: bool) -> Self {
        let (finds_snapshots, caller, files, data_files, open, passes, script) = Default::default();
        Self {
            overrides,
            pixel_range,
            reads_expected,
            finds_snapshots,
            caller,
            files,
            data_files,
            open,
            passes,
            script,
        }
    }

    /// The programs in a file: one, or as many as a JavaScript module exports.
    pub fn load(&self, path: &Path) -> Vec<Result<Program>> {
        if let Some(caller) = self.caller.as_ref().filter(|_| path == Path::new(io::STDIN)) {
            return vec![self.scripted(caller, 0, path, &Source::file(io::STDIN_NAME, &caller.programs[0].text))];
        }
        self.note(path);
        match io::read_source(path) {
            Ok(source) if is_module(path) => module::load(path, &source, self),
            Ok(source) => vec![self.program(path, &source)],
            Err(error) => vec![Err(error)],
        }
    }

    /// As [`load`](Self::load), but JSON that makes no claim to be a program gives none, and perhaps a warning.
    pub fn load_if_program(&self, path: &Path, warnings: &mut Vec<Diagnostic>) -> Option<Result<Program>> {
        let mut attempt = || {
            let source = self.source(path)?;
            if role_of(path).is_some() {
                return self.bare_shader(path, &source).map(Some);
            }
            let value = json::parse(&source)?;
            if lookalike::is_program(&value) {
                return self.interpret(path, &source, &value, true).map(Some);
            }
            warnings.extend(lookalike::doubt(&value, &source));
            Ok(None)
        };
        attempt().transpose()
    }

    /// Every file that was read or looked for.
    pub fn into_files(self) -> Vec<PathBuf> {
        self.files.into_inner()
    }

    fn program(&self, path: &Path, source: &Arc<Source>) -> Result<Program> {
        if role_of(path).is_some() {
            return self.bare_shader(path, source);
        }
        self.interpret(path, source, &json::parse(source)?, false)
    }

    /// The `index`-th program of a script, whose text is `source`.
    fn scripted(&self, script: &Arc<Script>, index: usize, path: &Path, source: &Arc<Source>) -> Result<Program> {
        self.script.replace(Some((Arc::clone(script), index)));
        let program = self.program(path, source);
        self.script.take();
        // An object may keep fields of its own, so a key that resembles none of glc's is no slip.
        let matters = |found: &Diagnostic| found.code != Code::UnknownKey || !found.help.is_empty();
        let mut program =
            program.map_err(|error| Error { diagnostics: error.diagnostics.into_iter().filter(matters).collect() })?;
        program.warnings.retain(matters);
        Ok(program)
    }

    fn bare_shader(&self, path: &Path, source: &Arc<Source>) -> Result<Program> {
        let (faults, overlooked) = (Faults::default(), Faults::default());
        let mut draft = shader::bare(path, source, &faults);
        if let Some(draft) = draft.as_mut().filter(|_| self.finds_snapshots) {
            let faults = if self.reads_expected { &faults } else { &overlooked };
            draft.layer = shader::snapshot(path, source, self, faults).unwrap_or_default();
        }
        draft.iter().try_for_each(|draft| self.overrides.check_kind(draft))?;
        self.finish(draft, path, source.span(0..0), faults)
    }

    /// Flags for another kind of program are let pass if this one `is_found` in a folder.
    fn interpret(
        &self,
        path: &Path,
        source: &Arc<Source>,
        value: &jsonc_parser::ast::Value<'_>,
        is_found: bool,
    ) -> Result<Program> {
        let faults = Faults::default();
        let root = Node { value, key: "", source, faults: &faults };
        self.passes.set(0);
        let (draft, object) = (self.within(path, root.span(), &faults, || draft::program(root, self)), root.span());
        draft
            .iter()
            .filter(|_| !is_found && !faults.has_errors())
            .try_for_each(|draft| self.overrides.check_kind(draft))?;
        self.finish(draft, path, object, faults)
    }

    fn finish(&self, draft: Option<Draft>, path: &Path, object: Span, faults: Faults) -> Result<Program> {
        let (source, program) = (object.source(), draft.map(|draft| self.resolve(&draft, path, &object, &faults)));
        let diagnostics = faults.into_sorted().into_iter().map(|fault| fault.in_file(source.name())).collect();
        let mut warnings = Error::unless_only_warnings(diagnostics)?;
        let program = program.filter(|program| program.cases().next().is_some());
        let program = program
            .ok_or_else(|| Diagnostic::error(Code::MissingKey, "this is no complete program").at(source.span(0..1)))?;
        self.overrides.check_used(program.base.iter().chain(&program.named_cases))?;
        warnings.extend(self.overrides.unused_time(program.cases()).map(|fault| fault.in_file(source.name())));
        Ok(Program { warnings, ..program })
    }

    fn resolve(&self, draft: &Draft, path: &Path, root: &Span, faults: &Faults) -> Program {
        let name = draft.name.as_ref().map_or_else(|| default_name(path), |name| name.value.clone());
        let command_line = self.overrides.layer(draft, self, faults);
        let shader_overrides = &self.overrides.for_shaders(self, faults);
        let (is_damaged, loader) = (faults.has_errors(), self);
        let resolve = |case_name, object, overrides: &[&Layer], faults: &Faults| {
            let request = Resolution {
                program_name: &name,
                draft,
                case_name,
                object,
                overrides,
                shader_overrides,
                loader,
                is_damaged,
            };
            resolve::case(&request, faults)
        };
        let named = draft.cases.iter();
        let named_cases = named
            .filter_map(|(name, object, layer)| resolve(Some(name), object.clone(), &[layer, &command_line], faults));
        let named_cases: Vec<_> = named_cases.collect();

        // Where cases share the file's values, those alone need not make a program.
        let has_shape = draft.layer.output_shape.is_some() || !draft.passes.is_empty() || draft.shader.is_some();
        let is_base_a_case = draft.cases.is_empty() || (draft.layer.has_expected_values && has_shape);
        let overlooked = Faults::default();
        let base = resolve(None, root.clone(), &[&command_line], if is_base_a_case { faults } else { &overlooked });
        let base = base.filter(|_| !overlooked.has_errors());
        let usual = || named_cases.first().or(base.as_ref()).map(usual_target).unwrap_or_default();
        let targets = draft.targets.clone().unwrap_or_else(|| vec![usual()]);
        let is_new = |case: &Case| {
            case.passes.iter().any(|pass| {
                pass.kernel
                    .drawing
                    .as_ref()
                    .is_some_and(|it| it.language(&pass.kernel.code.likely(), Target::Webgl1) == Target::Webgl2)
            })
        };
        let possible = if named_cases.iter().chain(&base).any(is_new) { &Target::ALL[..1] } else { &Target::ALL };
        let (matrix_targets, matrix_profiles) =
            (draft.targets.clone().unwrap_or(possible.into()), draft.matrix_profiles.clone());
        Program {
            name,
            targets,
            matrix_targets,
            matrix_profiles,
            base,
            is_base_a_case,
            named_cases,
            warnings: Vec::new(),
        }
    }

    fn with_includes<'s>(&self, code: &Arc<Source>, surroundings: impl Fn(Target) -> Surroundings<'s>) -> UserCode {
        let expand = || Arc::new(Target::ALL.map(|target| include::expand(code, &surroundings(target), self)));
        UserCode { source: Arc::clone(code), included: include::may_include(code).then(expand) }
    }

    /// Code that a script built has its places in that script.
    fn traced_to_script(&self, code: Arc<Source>) -> Arc<Source> {
        match &*self.script.borrow() {
            Some((script, _)) => script.templates.locate(code),
            None => code,
        }
    }

    /// The typed array that this node stands for.
    fn attached(&self, node: Node<'_>) -> Option<tensor::Content> {
        let own = self.script.borrow().clone().map(|(script, _)| script);
        let script = if node.source.name() == COMMAND_LINE { self.caller.clone() } else { own };
        script?.array(&node.value.as_string_lit()?.value).cloned()
    }

    fn asks_reference(&self) -> bool {
        self.finds_snapshots
            && self.script.borrow().as_ref().is_some_and(|(script, index)| script.programs[*index].has_reference)
    }

    /// What the script of a case that has no expected values has to say of them.
    fn expected_by_script(&self, case: &Case) -> Option<Result<tensor::TensorSpec>> {
        let (script, index) = self.script.borrow().clone().filter(|_| self.finds_snapshots)?;
        script.expected(index, case)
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

/// A built-in host, or the one in a file.
pub fn host_named(name: &str) -> Result<Arc<Host>> {
    let (faults, span) = (Faults::default(), Source::file(COMMAND_LINE, name).whole());
    let host = host::named(name, name.as_ref(), span, &Loader::default(), &faults).filter(|_| !faults.has_errors());
    host.ok_or_else(|| Error { diagnostics: faults.into_sorted() })
}

/// WebGL 1, if every pass is a shader that is written for it.
fn usual_target(case: &Case) -> Target {
    const ONLY_IN_100: [&str; 6] = ["attribute", "varying", "gl_FragColor", "gl_FragData", "texture2D", "textureCube"];
    let of_each = case.passes.iter().map(|pass| match (&pass.kernel.drawing, &pass.kernel.code) {
        (Some(drawing), code) if drawing.role == Role::Library => {
            let code = code.likely();
            let tokens = Expanded::new(code.text(), Target::Webgl2).unwrap_or_default();
            let is_old = (0..tokens.len()).any(|at| ONLY_IN_100.contains(&tokens.text(at)))
                && !drawing.host.fragment.has_version();
            drawing.language(&code, if is_old { Target::Webgl1 } else { Target::Webgl2 })
        }
        (Some(drawing), code) => drawing.language(&code.likely(), Target::Webgl2),
        (None, _) => Target::Webgl2,
    });
    of_each.min().unwrap_or_default()
}

fn default_name(path: &Path) -> String {
    if path == Path::new(io::STDIN) { "stdin".to_owned() } else { draft::stem(path) }
}

#[cfg(test)]
mod tests {
    use super::draft::*;
    use super::shader;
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
        assert_keys("/properties", &[FILE_KEYS, &["expected", "feedback", "matrixProfiles"]]);
        assert_keys("/$defs/shader/properties", &[shader::BODY_KEYS, shader::KEYS]);
        assert_keys("/$defs/shaderValues/properties", &[shader::LAYER_KEYS]);
        assert_keys("/$defs/kernel/properties", &[LABEL_KEYS, BODY_KEYS, KERNEL_KEYS]);
        assert_keys("/$defs/values/properties", &[VALUE_KEYS, &["outputShape", "schedule"]]);
        assert_keys("/$defs/pass/properties", &[PASS_KEYS]);
        assert_keys("/$defs/tensorObject/properties", &[CONTENT_KEYS, TENSOR_KEYS]);
    }
}
