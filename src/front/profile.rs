//! Reads a device profile from a JSON file.

use std::path::Path;

use super::Loader;
use super::draft::stem;
use super::faults::Faults;
use super::json::{self, Node, Object};
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::io;
use crate::limits::MAX_TEXTURE_SIZE;
use crate::target::{Arithmetic, Division, Profile, ShaderLimits, Squaring};

const LIMIT_KEYS: &[&str] = &["maxSamplers", "maxUniformVectors", "maxVaryingVectors", "maxInt"];
const PROFILE_KEYS: &[&str] = &[
    "formatVersion",
    "name",
    "description",
    "extends",
    "maxTextureSize",
    "halfFloat",
    "arithmetic",
    "squareNarrowTextures",
    "webgl1",
    "webgl2",
];

impl Profile {
    /// Reads a profile file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let source = io::read_source(path.as_ref())?;
        let value = json::parse(&source)?;
        let faults = Faults::default();
        let profile = read(Node { value: &value, key: "--profile", source: &source, faults: &faults }, path.as_ref());
        let diagnostics = faults.into_sorted();
        // A limit that was passed over would give a false verdict, so an unknown key is an error here.
        profile.filter(|_| diagnostics.is_empty()).ok_or_else(|| {
            Error { diagnostics }.map(|fault| Diagnostic { severity: Severity::Error, label: None, ..fault })
        })
    }
}

fn read(root: Node<'_>, path: &Path) -> Option<Profile> {
    json::check_format_version(root)?;
    let object = root.object(&[PROFILE_KEYS, LIMIT_KEYS])?;
    let base = object.get("extends").and_then(|node| node.choice(&Profile::NAMES, |name| name));
    let base = base.and_then(Profile::named).unwrap_or_default();
    let flag = |key| object.get(key).and_then(Node::boolean);
    let limits_for = |target, inherited| {
        let shared = limits(&object, inherited);
        object.get(target).and_then(|node| node.object(&[LIMIT_KEYS])).map_or(shared, |own| limits(&own, shared))
    };
    let size = object.get("maxTextureSize").and_then(|node| node.whole(1..=MAX_TEXTURE_SIZE));
    Some(Profile {
        name: object.get("name").and_then(Node::string).map_or_else(|| stem(path), str::to_owned),
        max_texture_size: size.unwrap_or(base.max_texture_size),
        squaring: if flag("squareNarrowTextures") == Some(true) { Squaring::Narrow } else { base.squaring },
        half_float: flag("halfFloat").unwrap_or(base.half_float),
        arithmetic: object
            .get("arithmetic")
            .and_then(|node| arithmetic(node, base.arithmetic.unwrap_or_default()))
            .or(base.arithmetic),
        webgl1: limits_for("webgl1", base.webgl1),
        webgl2: limits_for("webgl2", base.webgl2),
    })
}

fn arithmetic(node: Node<'_>, inherited: Arithmetic) -> Option<Arithmetic> {
    const DIVISIONS: [(&str, Division); 3] =
        [("exact", Division::Exact), ("reciprocal", Division::Reciprocal), ("reciprocal-up", Division::ReciprocalUp)];
    let object = node.object(&[&["halfFloats", "shortInts", "flushToZero", "division", "composedFunctions"]])?;
    let flag = |key, inherited| object.get(key).and_then(Node::boolean).unwrap_or(inherited);
    let division = object.get("division").and_then(|node| node.choice(&DIVISIONS, |(name, _)| name));
    Some(Arithmetic {
        half_floats: flag("halfFloats", inherited.half_floats),
        short_ints: flag("shortInts", inherited.short_ints),
        flush_to_zero: flag("flushToZero", inherited.flush_to_zero),
        division: division.map_or(inherited.division, |(_, division)| division),
        composed_functions: flag("composedFunctions", inherited.composed_functions),
    })
}

/// An item of `matrixProfiles`: a built-in profile's name, or a file.
pub fn from_key(node: Node<'_>, loader: &Loader) -> Option<Profile> {
    let path = loader.path_in(node)?;
    if io::extension(&path).is_empty() {
        return node.choice(&Profile::NAMES, |name| name).and_then(Profile::named);
    }
    loader.note(&path);
    node.faults
        .absorb(io::refuse_stream(&path).and_then(|()| Profile::open(&path)).map_err(|error| error.or_at(&node.span())))
}

fn limits(object: &Object<'_>, inherited: ShaderLimits) -> ShaderLimits {
    let limit = |key, most, inherited| object.get(key).and_then(|node| node.whole(1..=most)).unwrap_or(inherited);
    ShaderLimits {
        samplers: limit("maxSamplers", 1024, inherited.samplers),
        uniform_vectors: limit("maxUniformVectors", 1 << 16, inherited.uniform_vectors),
        varying_vectors: limit("maxVaryingVectors", 1024, inherited.varying_vectors),
        max_int: limit("maxInt", i32::MAX as usize, inherited.max_int),
    }
}
