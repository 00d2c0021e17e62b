//! Reads the keys of a program file, checking each on its own. `resolve` relates them.

use std::path::Path;
use std::sync::Arc;

use super::faults::Faults;
use super::json::{self, Node, Object};
use super::names::{check_distinct, check_identifier};
use super::shader::{self, ShaderDraft, ShaderLayer};
use super::tensor::{self, CONTENT_KEYS, TENSOR_KEYS, TensorSpec};
use super::{Loader, code, profile};
use crate::diagnostic::wording::near_miss;
use crate::diagnostic::{Code, Diagnostic};
use crate::limits::{MAX_CASES, MAX_ELEMENTS, MAX_NAMES, MAX_PASSES, MAX_REPEATS};
use crate::program::{CustomUniform, Define, Name, Role, Tolerances, UniformValue};
use crate::source::{Source, Span, Spanned};
use crate::target::{Optimization, Profile, Target};
use crate::tensor::{Dtype, Shape};
use crate::tree::Type;

pub const VALUE_KEYS: &[&str] = &["defines", "inputs", "uniforms"];
pub const LABEL_KEYS: &[&str] = &["name", "description"];
pub const FILE_KEYS: &[&str] = &["$schema", "formatVersion", "targets", "cases"];
pub const PASS_KEYS: &[&str] = &["use", "bind", "repeat", "feedback"];
pub const BODY_KEYS: &[&str] = &["userCode", "userCodeFile", "passes"];
pub const KERNEL_KEYS: &[&str] = &[
    "variableNames",
    "outputDtype",
    "customUniforms",
    "packedInputs",
    "packedOutput",
    "enableShapeUniforms",
    "outPackingScheme",
    "outTexUsage",
];
/// Keys that came after the first release, so that a near miss of one must not be an error.
const NEWER_KEYS: &[&str] = &["matrixProfiles"];
const NEWER_VALUE_KEYS: &[&str] = &["schedule"];
const NEWER_EXPECTED_KEYS: &[&str] = &["pixelSteps", "pixelShare", "byProfile"];
const UNIFORM_TYPES: [&str; 8] = ["float", "vec2", "vec3", "vec4", "int", "ivec2", "ivec3", "ivec4"];

/// A program or a pass. What was absent or faulty is left at its default.
#[derive(Default)]
pub struct Draft {
    pub name: Option<Name>,
    pub targets: Option<Vec<Target>>,
    pub matrix_profiles: Option<Vec<Profile>>,
    pub variable_names: Vec<Name>,
    pub output_dtype: Option<Dtype>,
    pub custom_uniforms: Vec<CustomUniform>,
    pub packed_inputs: bool,
    pub packed_output: bool,
    pub shape_uniforms: bool,
    pub code: Option<Arc<Source>>,
    pub shader: Option<ShaderDraft>,
    pub passes: Vec<Draft>,
    /// The values of the file that this pass uses.
    pub defaults: Layer,
    pub layer: Layer,
    pub cases: Vec<(Name, Span, Layer)>,
    pub bindings: Vec<Binding>,
    pub times: Option<usize>,
    pub feedback: Option<Name>,
}

/// The values that a case or the command line can override.
#[derive(Default)]
pub struct Layer {
    pub output_shape: Option<Spanned<Shape>>,
    pub optimization: Option<Optimization>,
    pub defines: Vec<Define>,
    pub inputs: Vec<(Name, TensorSpec)>,
    pub uniforms: Vec<UniformValue>,
    pub shader: ShaderLayer,
    pub expected: Option<ExpectedSpec>,
    /// It has an `expected`, sound or not, that is more than tolerances.
    pub has_expected_values: bool,
}

pub struct ExpectedSpec {
    pub tensor: TensorSpec,
    pub tolerances: Tolerances,
    pub by_profile: Vec<(String, Tolerances)>,
}

impl ExpectedSpec {
    pub fn of(tensor: TensorSpec) -> Self {
        Self { tensor, tolerances: Tolerances::default(), by_profile: Vec::new() }
    }
}

pub struct Binding {
    pub variable: Name,
    pub from: Name,
    pub shape: Option<Spanned<Shape>>,
}

pub fn program(root: Node<'_>, loader: &Loader) -> Option<Draft> {
    json::check_format_version(root)?;
    let root = Node { key: "a program", ..root };
    root.value.as_object().or_else(|| {
        root.faults.report(root.error(Code::InvalidValue, "a program is a JSON object").at(root.span().slice(0..1)))
    })?;
    let mut draft = Draft::default();
    let feedback = if is_shader(root) { &["feedback"][..] } else { &[] };
    let object = draft.read(root, &[FILE_KEYS, &["expected"], feedback], NEWER_KEYS, loader)?;
    draft.feedback = object.get("feedback").and_then(Node::name);
    draft.targets = object.get("targets").and_then(targets);
    if let Some(node) = object.get("matrixProfiles") {
        let is_empty = node.as_items().is_some_and(|items| items.len() == 0);
        draft.matrix_profiles = if is_empty {
            node.refuse("at least one profile")
        } else {
            node.list(MAX_NAMES, |item| profile::from_key(item, loader))
        };
    }
    draft.cases = object.get("cases").and_then(|node| cases(node, &draft, loader)).unwrap_or_default();
    if object.get("cases").is_none() {
        require_output_shape(&object, &draft);
    }
    Some(draft)
}

fn is_shader(node: Node<'_>) -> bool {
    let has_any = |keys: &[&'static str]| keys.iter().any(|key| node.peek(key).is_some());
    has_any(shader::BODY_KEYS) && !has_any(BODY_KEYS) && !has_any(&["use"])
}

impl Draft {
    /// Whether it is a shader, or a pipeline that has one.
    pub fn draws(&self) -> bool {
        self.shader.is_some() || self.passes.iter().any(Self::draws)
    }

    /// Those that give its values, but for `expected`.
    fn layer_keys(&self) -> Vec<&'static str> {
        let shape = self.shader.is_none().then_some("outputShape");
        VALUE_KEYS.iter().chain(shader::LAYER_KEYS.iter().filter(|_| self.draws())).copied().chain(shape).collect()
    }

    /// Takes the keys that programs and passes share, over whatever it already holds. The others are the caller's.
    fn read<'a>(
        &mut self,
        node: Node<'a>,
        own_keys: &[&[&str]],
        newer: &[&str],
        loader: &Loader,
    ) -> Option<Object<'a>> {
        // What it is decides which keys it has.
        if is_shader(node) {
            self.shader = Some(ShaderDraft::new(Role::Fragment));
        } else if let Some(listed) = node.peek("passes") {
            self.passes = passes(listed, node, loader).unwrap_or_default();
        }
        let (bodies, kind) =
            if self.shader.is_some() { (shader::BODY_KEYS, shader::KEYS) } else { (BODY_KEYS, KERNEL_KEYS) };
        let layer_keys = self.layer_keys();
        let known = [own_keys, &[LABEL_KEYS, bodies, kind, &layer_keys]].concat();
        let newer = &[newer, NEWER_VALUE_KEYS].concat();
        let object = match loader.script.borrow().is_some() {
            // A field of its own, such as `target`, may resemble one of glc's keys.
            true => node.object_with_newer(&[], &[known.concat(), newer.clone()].concat())?,
            false => node.object_with_newer(&known, newer)?,
        };
        self.name = object.get("name").and_then(Node::name).or(self.name.take());
        self.layer = layer(&object, loader);
        match &mut self.shader {
            Some(shader) => shader.read(&object, loader),
            None => self.read_kernel(&object),
        }
        match object.one_of(&[bodies, &["use"]].concat()) {
            Some(body) if !["passes", "use"].contains(&body.key) => self.code = code::read(body, loader),
            None if !bodies.iter().chain(&["use"]).any(|key| object.mentions(key)) => {
                let help = "give a kernel's `userCode` or `userCodeFile`, a shader's `fragmentCode` or \
                            `fragmentCodeFile`, or a pipeline of `passes`";
                node.faults.add(object.missing("userCode").with_help(help));
            }
            _ => {}
        }
        Some(object)
    }

    fn read_kernel(&mut self, object: &Object<'_>) {
        fn set<T>(field: &mut T, value: Option<T>) {
            if let Some(value) = value {
                *field = value;
            }
        }
        let faults = object.node.faults;
        let flag = |key| object.get(key).and_then(Node::boolean);

        set(&mut self.variable_names, object.get("variableNames").and_then(|node| node.list(MAX_NAMES, identifier)));
        set(&mut self.custom_uniforms, object.get("customUniforms").and_then(|node| node.list(MAX_NAMES, uniform)));
        set(&mut self.output_dtype, object.get("outputDtype").map(|node| node.choice(&Dtype::OF_KERNELS, Dtype::name)));
        set(&mut self.packed_inputs, flag("packedInputs"));
        set(&mut self.packed_output, flag("packedOutput"));
        set(&mut self.shape_uniforms, flag("enableShapeUniforms"));
        check_distinct(&self.variable_names, &self.custom_uniforms, faults);
        check_tfjs_internals(object);
    }
}

fn require_output_shape(object: &Object<'_>, draft: &Draft) {
    let is_kernel = object.get("passes").is_none() && draft.passes.is_empty() && draft.shader.is_none();
    if is_kernel && draft.defaults.output_shape.is_none() && (object.get("use").is_none() || draft.code.is_some()) {
        object.require("outputShape");
    }
}

fn identifier(node: Node<'_>) -> Option<Name> {
    let name = node.name()?;
    node.faults.absorb(check_identifier(&name)).map(|()| name)
}

fn targets(node: Node<'_>) -> Option<Vec<Target>> {
    if node.as_items().is_some_and(|items| items.len() == 0) {
        return node.faults.report(node.error(Code::InvalidValue, "`targets` names no target"));
    }
    let named = node.list(MAX_NAMES, |target| target.choice(&Target::ALL, Target::name))?;
    Some(named.iter().enumerate().filter(|(at, target)| !named[..*at].contains(target)).map(|(_, t)| *t).collect())
}

fn uniform(node: Node<'_>) -> Option<CustomUniform> {
    let object = node.object(&[&["name", "type", "arrayIndex"]])?;
    let name = object.require("name").and_then(identifier);
    let ty = object.require("type").and_then(|ty| ty.choice(&UNIFORM_TYPES, |name| name)).and_then(Type::named);
    let ty = match object.get("arrayIndex").map_or(Some(0), |length| length.whole(0..=MAX_ELEMENTS))? {
        0 => ty?,
        length => ty?.array(length),
    };
    Some(CustomUniform { name: name?, ty })
}

fn check_tfjs_internals(object: &Object<'_>) {
    for (key, default) in [("outPackingScheme", 1.0), ("outTexUsage", 0.0)] {
        if let Some(node) = object.get(key).filter(|node| node.as_number() != Some(default)) {
            let help = "other values serve TensorFlow.js's own uploads and downloads, which glc does itself";
            node.faults.add(node.is_not(&format!("only its default, {default}")).with_help(help));
        }
    }
}

fn layer(object: &Object<'_>, loader: &Loader) -> Layer {
    let entries = |key| object.get(key).and_then(|node| node.entries(MAX_NAMES)).into_iter().flatten();
    let overlooked = Faults::default();
    let faults = if loader.reads_expected { object.node.faults } else { &overlooked };
    Layer {
        output_shape: object.get("outputShape").and_then(|node| Some(node.spanned(tensor::shape(node)?))),
        optimization: object.get("schedule").and_then(super::schedule::read),
        defines: object.get("defines").and_then(code::defines).unwrap_or_default(),
        inputs: entries("inputs").filter_map(|(name, node)| Some((name, tensor::read(node, loader)?))).collect(),
        uniforms: entries("uniforms").filter_map(|(name, node)| uniform_value(name, node)).collect(),
        shader: ShaderLayer::read(object, loader),
        expected: object.get("expected").and_then(|node| expected(Node { faults, ..node }, loader)),
        has_expected_values: object.get("expected").is_some_and(|node| tensor::has_values(node.value)),
    }
}

pub fn uniform_value(name: Name, node: Node<'_>) -> Option<UniformValue> {
    Some(UniformValue { name, values: node.spanned(tensor::numbers(node)?.0) })
}

fn expected(node: Node<'_>, loader: &Loader) -> Option<ExpectedSpec> {
    if node.value.as_object().is_none() {
        return tensor::read(node, loader).map(ExpectedSpec::of);
    }
    let object = node.object_with_newer(&[CONTENT_KEYS, TENSOR_KEYS, &["atol", "rtol"]], NEWER_EXPECTED_KEYS)?;
    let profiles = object.get("byProfile").and_then(|node| node.entries(MAX_NAMES)).into_iter().flatten();
    let by_profile = profiles.filter_map(|(name, node)| {
        if let Some(meant) = near_miss(&name, Profile::NAMES).filter(|_| Profile::named(&name).is_none()) {
            let warning = Diagnostic::warning(Code::UnknownName, format!("no built-in profile is named `{}`", *name));
            node.faults.add(warning.at(name.span.clone()).with_help(format!("did you mean `{meant}`?")));
        }
        Some((name.value, tolerances(&node.object(&[&["atol", "rtol"], &NEWER_EXPECTED_KEYS[..2]])?)))
    });
    let (tolerances, by_profile) = (tolerances(&object), by_profile.collect());
    Some(ExpectedSpec { tensor: tensor::from_object(&object, loader)?, tolerances, by_profile })
}

fn tolerances(object: &Object<'_>) -> Tolerances {
    let below = |key, limit: f64, wanted| {
        let node: Node<'_> = object.get(key)?;
        node.as_number().filter(|number| (0.0..limit).contains(number)).or_else(|| node.refuse(wanted))
    };
    let [atol, rtol] = ["atol", "rtol"].map(|key| below(key, f64::INFINITY, "a number from 0 up"));
    let pixel_steps = object.get("pixelSteps").and_then(|node| node.whole(0..=255)).map(|steps| steps as f64);
    Tolerances { atol, rtol, pixel_steps, pixel_share: below("pixelShare", 1.0, "a share from 0 to below 1") }
}

/// An object of cases by name, or an array of cases that each have a `name`.
fn cases(node: Node<'_>, program: &Draft, loader: &Loader) -> Option<Vec<(Name, Span, Layer)>> {
    let read = |key: Option<Name>, case: Node<'_>| {
        let object = case.object_with_newer(&[LABEL_KEYS, &program.layer_keys(), &["expected"]], NEWER_VALUE_KEYS)?;
        Some((key.or_else(|| object.require("name")?.name())?, case.span(), layer(&object, loader)))
    };
    let cases = match node.as_items() {
        Some(_) => node.list(MAX_CASES, |case| read(None, case))?,
        None => node.entries(MAX_CASES)?.into_iter().filter_map(|(name, case)| read(Some(name), case)).collect(),
    };
    check_unique(cases.iter().map(|(name, ..)| name), "cases", node);
    Some(cases)
}

fn check_unique<'n>(names: impl Iterator<Item = &'n Name>, what: &str, node: Node<'_>) {
    let mut seen = std::collections::HashMap::new();
    for name in names {
        if let Some(first) = seen.insert(&name.value, name.span.clone()) {
            let fault = node.error(Code::InvalidName, format!("two {what} are named `{}`", **name));
            node.faults.add(fault.at(name.span.clone()).with_related(first, "the first"));
        }
    }
}

fn passes(node: Node<'_>, pipeline: Node<'_>, loader: &Loader) -> Option<Vec<Draft>> {
    for stray in KERNEL_KEYS.iter().filter(|key| **key != "outputDtype").filter_map(|key| pipeline.peek(key)) {
        let message = format!("`{}` belongs to a pass, not to the pipeline", stray.key);
        node.faults.add(stray.error(Code::InvalidValue, message));
    }
    if node.as_items().is_some_and(|items| items.len() == 0) {
        return node.faults.report(node.error(Code::InvalidValue, "`passes` has no pass"));
    }
    let passes = node.list(MAX_PASSES, |node| pass(node, loader))?;
    check_unique(passes.iter().filter_map(|pass| pass.name.as_ref()), "passes", node);
    Some(passes)
}

fn pass(node: Node<'_>, loader: &Loader) -> Option<Draft> {
    if loader.count_pass() > MAX_PASSES {
        let message = format!("the pipeline has more than the limit of {MAX_PASSES} passes");
        return node.faults.report(node.error(Code::LimitExceeded, message).at(None));
    }
    let mut draft = node.peek("use").and_then(|path| used(path, loader)).unwrap_or_default();
    let object = draft.read(node, &[PASS_KEYS], &[], loader)?;
    if object.get("use").is_none() {
        object.require("name");
    }
    for stray in ["time", "frames", "frameRate"].into_iter().filter_map(|key| object.get(key)) {
        let message = format!("`{}` belongs to the pipeline, not to a pass", stray.key);
        node.faults.add(stray.error(Code::InvalidValue, message));
    }
    require_output_shape(&object, &draft);
    let bindings = object.get("bind").and_then(|bind| bind.entries(MAX_NAMES)).into_iter().flatten();
    draft.bindings = bindings.filter_map(|(variable, node)| binding(variable, node)).collect();
    if let Some(node) = object.get("repeat").or(object.get("feedback")) {
        // A shader's feedback may also come from its last frame.
        let times = if draft.shader.is_some() { object.get("repeat") } else { object.require("repeat") };
        draft.times = times.and_then(|times| times.whole(1..=MAX_REPEATS));
        draft.feedback = object.require("feedback").and_then(Node::name);
        if !draft.passes.is_empty() {
            node.faults.add(node.error(Code::InvalidValue, "only a single kernel can be repeated, not a pipeline"));
        }
    }
    Some(draft)
}

/// The program in another file. Its inputs, cases and `expected` are its own test data, and stay behind.
fn used(node: Node<'_>, loader: &Loader) -> Option<Draft> {
    let path = loader.path_in(node)?;
    let source = node.faults.absorb(loader.source(&path).map_err(|error| error.or_at(&node.span())))?;
    let draft = match shader::role_of(&path) {
        Some(_) => {
            Draft { shader: Some(ShaderDraft::new(Role::Fragment)), ..shader::bare(&path, &source, node.faults)? }
        }
        None => {
            let value = node.faults.absorb(json::parse(&source))?;
            let root = Node { value: &value, source: &source, ..node };
            loader.within(&path, node.span(), node.faults, || program(root, loader))?
        }
    };
    let name = draft.name.as_ref().map_or_else(|| stem(&path), |name| name.value.clone());
    let defaults = Layer { inputs: Vec::new(), expected: None, ..draft.layer };
    Some(Draft { name: Some(node.spanned(name)), defaults, layer: Layer::default(), cases: Vec::new(), ..draft })
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn binding(variable: Name, node: Node<'_>) -> Option<Binding> {
    if node.value.as_object().is_none() {
        return Some(Binding { variable, from: node.name()?, shape: None });
    }
    let object = node.object(&[&["from", "shape"]])?;
    let shape = object.get("shape").and_then(|shape| Some(shape.spanned(tensor::shape(shape)?)));
    Some(Binding { variable, from: object.require("from")?.name()?, shape })
}
