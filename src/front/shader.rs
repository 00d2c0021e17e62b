//! Reads the keys that only a shader has, and makes a program of a bare shader file.
//!
//! They are known only in an object that has fragment code and no kernel, so a kernel's file means what it did.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::draft::{Draft, ExpectedSpec, Layer};
use super::faults::Faults;
use super::json::{Node, Object};
use super::{Loader, code, host, tensor};
use crate::diagnostic::wording::count;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::io;
use crate::layout::{Filter, Format, Wrap};
use crate::limits::{MAX_CODE_BYTES, MAX_COMPACT_ELEMENTS, MAX_FRAMES, MAX_NAMES, MAX_VERTICES};
use crate::program::{Attribute, Host, Mesh, Name, Role, SamplerChoices};
use crate::source::{CodeBuilder, Source, Spanned, View};
use crate::syntax::Lexer;
use crate::tensor::Shape;

pub const BODY_KEYS: &[&str] = &["fragmentCode", "fragmentCodeFile"];
pub const KEYS: &[&str] = &["vertexCode", "vertexCodeFile", "attributes", "indices", "outputFormat"];
/// A pipeline that has a shader takes these too, and so do the cases of both.
pub const LAYER_KEYS: &[&str] = &["host", "size", "samplers", "call", "time", "frames", "frameRate"];

#[derive(Clone)]
pub struct ShaderDraft {
    /// [`Role::Library`] is only a leave to be one, should it have no `main`.
    pub role: Role,
    pub vertex: Option<Arc<Source>>,
    pub mesh: Option<Arc<Mesh>>,
    pub format: Option<Format>,
}

/// The values of a shader that a case or the command line can override.
#[derive(Default)]
pub struct ShaderLayer {
    pub host: Option<Arc<Host>>,
    /// As `[height, width, 4]`.
    pub size: Option<Spanned<Shape>>,
    pub samplers: Vec<(Name, SamplerChoices)>,
    pub call: Option<Arc<Source>>,
    pub time: Option<f64>,
    pub frames: Option<usize>,
    pub frame_rate: Option<f64>,
}

impl ShaderDraft {
    pub fn new(role: Role) -> Self {
        Self { role, vertex: None, mesh: None, format: None }
    }

    /// Takes the keys of `object`, over whatever it already holds.
    pub fn read(&mut self, object: &Object<'_>, loader: &Loader) {
        self.vertex = object.one_of(&KEYS[..2]).and_then(|node| code::read(node, loader)).or(self.vertex.take());
        self.mesh = mesh(object).or(self.mesh.take());

        self.format = object.get("outputFormat").and_then(format).or(self.format);
    }
}

impl ShaderLayer {
    pub fn read(object: &Object<'_>, loader: &Loader) -> Self {
        let samplers = object.get("samplers").and_then(|node| node.entries(MAX_NAMES)).into_iter().flatten();
        let is_rate = |rate: &f64| (0.01..=1000.0).contains(rate);
        let rate =
            |node: Node<'_>| node.as_number().filter(is_rate).or_else(|| node.refuse("a number from 0.01 to 1000"));
        Self {
            host: object.get("host").and_then(|node| host::from_key(node, loader)),
            size: object.get("size").and_then(size),
            samplers: samplers.filter_map(|(name, node)| Some((name, sampler(node)?))).collect(),
            call: object.get("call").and_then(code::inline),
            time: object.get("time").and_then(Node::number),
            frames: object.get("frames").and_then(|node| node.whole(1..=MAX_FRAMES)),
            frame_rate: object.get("frameRate").and_then(rate),
        }
    }
}

fn size(node: Node<'_>) -> Option<Spanned<Shape>> {
    let sides = node.as_items().filter(|sides| sides.len() == 2).or_else(|| node.refuse("`[width, height]`"))?;
    let sides = sides.map(|side| side.whole(1..=usize::MAX)).collect::<Option<Vec<_>>>()?;
    let shape = picture_shape(sides[0], sides[1]).map_err(|error| error.or_at(&node.span()));
    node.faults.absorb(shape).map(|shape| node.spanned(shape))
}

pub fn picture_shape(width: usize, height: usize) -> Result<Shape> {
    if width.saturating_mul(height) > MAX_COMPACT_ELEMENTS / 4 {
        let side = (MAX_COMPACT_ELEMENTS / 4).isqrt();
        let message = format!("a picture of {width}x{height} has more pixels than the limit, {side}x{side}");
        return Err(Diagnostic::error(Code::LimitExceeded, message).into());
    }
    Shape::new(vec![height, width, 4])
}

pub fn format(node: Node<'_>) -> Option<Format> {
    node.choice(&Format::OF_PICTURES, Format::name)
}

pub fn sampler(node: Node<'_>) -> Option<SamplerChoices> {
    const FILTERS: [(&str, Filter); 2] = [("nearest", Filter::Nearest), ("linear", Filter::Linear)];
    const WRAPS: [(&str, Wrap); 3] = [("clamp", Wrap::Clamp), ("repeat", Wrap::Repeat), ("mirror", Wrap::Mirror)];
    let object = node.object(&[&["format", "filter", "wrap", "mipmaps", "flip"]])?;
    Some(SamplerChoices {
        format: object.get("format").and_then(format),
        filter: object.get("filter").and_then(|node| Some(node.choice(&FILTERS, |(name, _)| name)?.1)),
        wrap: object.get("wrap").and_then(|node| Some(node.choice(&WRAPS, |(name, _)| name)?.1)),
        mipmaps: object.get("mipmaps").and_then(Node::boolean),
        flip: object.get("flip").and_then(Node::boolean),
    })
}

pub fn mesh(object: &Object<'_>) -> Option<Arc<Mesh>> {
    let place = object.get("indices").or(object.get("attributes"))?;
    let given = object.get("attributes").and_then(|node| node.entries(MAX_NAMES)).into_iter().flatten();
    let attributes: Vec<_> = given.map(|(name, node)| attribute(name, node)).collect::<Option<_>>()?;
    let vertices = attributes.first().map(|first| first.values.len());
    if let Some(odd) = attributes.iter().find(|attribute| Some(attribute.values.len()) != vertices) {
        let (first, has) = (&attributes[0], count(odd.values.len(), "row"));
        let message = format!("`{}` has {has}, but `{}` has {}", *odd.name, *first.name, first.values.len());
        return place.faults.report(Diagnostic::error(Code::ShapeMismatch, message).at(odd.name.span.clone()));
    }
    let index = |node: Node<'_>| node.whole(0..=vertices.unwrap_or(MAX_VERTICES) - 1).map(|index| index as u32);
    let mesh = Mesh { indices: object.get("indices").and_then(|node| node.list(MAX_VERTICES, index)), attributes };
    let corners = mesh.corners().len();
    if (corners == 0 || !corners.is_multiple_of(3)) && !place.faults.has_errors() {
        let fault =
            place.error(Code::ShapeMismatch, format!("{} cannot make whole triangles", count(corners, "corner")));
        return place.faults.report(fault.with_help("give three vertices for each triangle, or three `indices`"));
    }
    Some(Arc::new(mesh))
}

fn attribute(name: Name, node: Node<'_>) -> Option<Attribute> {
    let (numbers, shape) = tensor::numbers(node)?;
    let components = match *shape {
        [1..=MAX_VERTICES] => 1,
        [1..=MAX_VERTICES, components @ 1..=4] => components,
        _ => return node.refuse(&format!("a row of 1 to 4 numbers for each of up to {MAX_VERTICES} vertices")),
    };
    let filled = |row: &[f64]| std::array::from_fn(|at| row.get(at).copied().unwrap_or(f64::from(at == 3)));
    Some(Attribute { name, values: numbers.chunks(components).map(filled).collect() })
}

/// What the name of a file says that it holds. `.glsl` may be anything.
pub fn role_of(path: &Path) -> Option<Role> {
    match io::extension(path).as_str() {
        "frag" | "fs" | "fsh" | "fshader" | "fragment" | "glslf" => Some(Role::Fragment),
        "vert" | "vs" | "vsh" | "vshader" | "vertex" | "glslv" => Some(Role::Vertex),
        "glsl" | "essl" => Some(Role::Library),
        _ => None,
    }
}

/// The same, with a look at the code where the name leaves it open.
pub fn role_in(path: &Path, file: &Source) -> Option<Role> {
    let names = |word| Lexer::new(file.text()).any(|token| token.text == word);
    let is_vertex = || names("gl_Position") && names("main") && !names("gl_FragColor") && !names("gl_FragCoord");
    role_of(path).map(|role| if role == Role::Library && is_vertex() { Role::Vertex } else { role })
}

pub fn code_of(file: &Arc<Source>) -> Result<Arc<Source>> {
    if file.text().len() > MAX_CODE_BYTES {
        let message = format!("the shader is larger than the limit of {} MiB", MAX_CODE_BYTES >> 20);
        return Err(Diagnostic::error(Code::LimitExceeded, message).in_file(file.name()).into());
    }
    let mut code = CodeBuilder::default();
    code.push(file.text(), file.whole());
    Ok(code.finish(View::File))
}

/// Where the result of a bare shader is blessed. It has no JSON to name a file in.
pub fn snapshot_path(shader: &Path, is_picture: bool) -> PathBuf {
    shader.with_added_extension(if is_picture { "expected.png" } else { "expected.npy" })
}

/// The program that a shader file is on its own.
pub fn bare(path: &Path, file: &Arc<Source>, faults: &Faults) -> Option<Draft> {
    let shader = ShaderDraft::new(role_in(path, file)?);
    Some(Draft { code: Some(faults.absorb(code_of(file))?), shader: Some(shader), ..Draft::default() })
}

/// The blessed result beside a bare shader.
pub fn snapshot(path: &Path, file: &Arc<Source>, loader: &Loader, faults: &Faults) -> Option<Layer> {
    let path = Some(snapshot_path(path, loader.overrides.gives_bytes())).filter(|path| path.exists())?;
    let tensor = tensor::from_file(&path, file.span(0..0), None, None, loader, faults)?;
    Some(Layer { expected: Some(ExpectedSpec::of(tensor)), has_expected_values: true, ..Layer::default() })
}
