//! Helpers for one input: its storage, its getters and broadcasting.

use super::Assembly;
use super::dialect::Dialect;
use super::helper::Helper;
use super::index::{Address, Body, Division, coords_type, flatten, int_uniform, split_coords};
use super::int::Int::{self, Fixed};
use crate::diagnostic::wording::join;
use crate::layout::Layout;
use crate::program::getter_name;

/// The axes that remain where TensorFlow.js drops some, for `xShape` and the shorter getter.
pub fn kept_axes(layout: &Layout) -> Vec<usize> {
    let shape = &layout.shape;
    let is_dropped = |axis: usize| match shape.rank() {
        rank if layout.packed => rank == 3 && axis == 0,
        rank => rank > 1 && **shape != layout.tex_shape,
    };
    (0..shape.rank()).filter(|&axis| !(shape[axis] == 1 && is_dropped(axis))).collect()
}

/// WebGPU promises eight storage buffers, and the output takes one.
const MOST_INPUT_BUFFERS: usize = 7;
/// The output's binding is 0, and the inputs' lie between the two.
pub const UNIFORM_BINDING: usize = MOST_INPUT_BUFFERS + 1;

/// Where a compute shader finds an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub binding: usize,
    /// The texel at which it starts, if the inputs are so many that they share one buffer.
    pub start: Option<usize>,
}

impl Place {
    pub fn of(inputs: &[Layout], position: usize) -> Self {
        if inputs.len() <= MOST_INPUT_BUFFERS {
            return Self { binding: position + 1, start: None };
        }
        Self { binding: 1, start: Some(inputs[..position].iter().map(Layout::texels).sum()) }
    }
}

pub struct Input<'a> {
    name: &'a str,
    place: Place,
    address: Address<'a>,
    dialect: Dialect,
    shape_uniforms: bool,
    /// Its buffer is an array of `vec4`, each of four neighbours.
    is_vectorized: bool,
    /// GLSL ES 1.00 has no `clamp` for integers, and an input of that name hides it.
    has_clamp: bool,
}

impl<'a> Input<'a> {
    pub fn new(assembly: &'a Assembly, position: usize, dialect: Dialect) -> Self {
        let (name, layout) = (assembly.kernel.variables[position].name.as_str(), &assembly.inputs[position]);
        let (place, shape_uniforms) = (Place::of(&assembly.inputs, position), assembly.kernel.shape_uniforms);
        let mut address = if shape_uniforms {
            Address::uniform(layout, dialect, name, &kept_axes(layout))
        } else {
            Address::fixed(layout, dialect)
        };
        address.uniforms.extend(place.start.map(|start| int_uniform(format!("glc_{name}Start"), [start])));
        let is_vectorized = matches!(dialect, Dialect::Compute(_, dispatch) if dispatch.is_vectorized)
            && *layout == assembly.output
            && place.start.is_none();
        let is_hidden = |builtin: &str| assembly.kernel.variables.iter().any(|variable| *variable.name == builtin);
        if is_hidden("max") {
            address.division = Division::Plain;
        }
        let has_clamp = !dialect.is_essl_100() && !is_hidden("clamp");
        Self { name, place, address, dialect, shape_uniforms, is_vectorized, has_clamp }
    }

    fn value_type(&self) -> &'static str {
        if self.address.layout.packed { "vec4" } else { "float" }
    }

    /// The declaration of its texture or buffer. A shared buffer is declared by the first input.
    pub fn storage(&self, is_first: bool) -> Option<Helper> {
        let Self { name, address: Address { layout, .. }, place, .. } = self;
        let shape =
            if self.shape_uniforms { format!("rank {}", layout.shape.rank()) } else { layout.shape.to_string() };
        let comment = format!("{shape}{}", if layout.packed { ", packed" } else { "" });
        if !self.dialect.is_compute() {
            return Some(Helper::declaration(*name, format!("uniform sampler2D {name}; // {comment}")).offered());
        }
        let (array, comment) =
            (self.array(), if place.start.is_some() { "every input, one after another" } else { &comment });
        let block = format!(
            "buffer {array}Block {{ {} {array}[]; }}",
            if self.is_vectorized { "vec4" } else { self.value_type() }
        );
        let text = format!("layout(std430, binding = {}) restrict readonly {block}; // {comment}", place.binding);
        (place.start.is_none() || is_first).then(|| Helper::declaration(array, text))
    }

    fn array(&self) -> String {
        if self.place.start.is_some() { "glc_inputs".to_owned() } else { format!("glc_{}Data", self.name) }
    }

    pub fn helpers(&self, output: &Address<'_>) -> Vec<Helper> {
        let layout = self.address.layout;
        let (all_axes, kept_axes) = (Vec::from_iter(0..layout.shape.rank()), kept_axes(layout));
        let mut helpers = self.address.uniforms.clone();
        helpers.extend((kept_axes != all_axes).then(|| self.getter(&kept_axes)));
        helpers.push(self.getter(&all_axes));
        helpers.extend((layout.shape.rank() <= output.sizes.len()).then(|| self.at_output(output)));
        helpers
    }

    pub fn extras(&self) -> [Helper; 2] {
        self.address.conversions(self.name)
    }

    /// A getter with one parameter for each of `axes`. The other axes have size 1.
    fn getter(&self, axes: &[usize]) -> Helper {
        let parameters = join(axes.iter().map(|axis| format!("int glc_c{axis}")), ", ");
        let coords: Vec<_> = (0..self.address.sizes.len()).map(|axis| Int::atom(format!("glc_c{axis}"))).collect();
        let mut cell = self.address.cell_of(coords.clone());
        let clamp = |coord: Int, size: Int| match self.has_clamp {
            true => Int::atom(format!("clamp({coord}, 0, {})", size - Fixed(1))),
            false => Int::atom(format!("glc_clamp({coord}, {})", size - Fixed(1))),
        };
        let clamps_axes = self.clamps_axes();
        if clamps_axes {
            cell = cell.into_iter().zip(&self.address.grid).map(|(coord, size)| clamp(coord, size.clone())).collect();
        }

        let mut body = Body::default();
        let value = if self.dialect.is_compute() {
            let index = flatten(&cell, &self.address.grid);
            let stays_inside = clamps_axes || index == Fixed(0);
            self.load(&if stays_inside { index } else { clamp(index, Int::product(&self.address.grid)) })
        } else {
            let [[column, width], [row, height]] = self.address.texel_of(&mut body, &cell, &coords);
            let lanes = if self.address.layout.packed { "" } else { ".r" };
            format!("glc_fetch({}, {column}, {row}, vec2({width}, {height})){lanes}", self.name)
        };
        body.into_function(&format!("{} {}({parameters})", self.value_type(), getter_name(self.name)), value).offered()
    }

    /// Whether the getter must clamp because no texture does it.
    fn clamps_axes(&self) -> bool {
        let layout = self.address.layout;
        if self.shape_uniforms {
            // The text must serve every size, among them those that map directly.
            return !layout.packed && layout.shape.squeezed().rank() <= 2;
        }
        layout.clamps && (self.dialect.is_compute() || !self.address.is_direct())
    }

    fn load(&self, index: &Int) -> String {
        let start = match self.place.start {
            Some(_) if self.shape_uniforms => Int::atom(format!("glc_{}Start", self.name)),
            start => Fixed(start.unwrap_or(0)),
        };
        format!("{}[{}]", self.array(), start + index.clone())
    }

    fn at_output(&self, output: &Address<'_>) -> Helper {
        let (layout, out) = (self.address.layout, output.layout);
        let getter = getter_name(self.name);
        // TensorFlow.js asks no more than this of unpacked shapes.
        let is_alike = if layout.packed { layout.shape == out.shape } else { layout.shape.rank() == out.shape.rank() };
        let is_aligned =
            is_alike && !self.shape_uniforms && (layout.packed, layout.tex_shape) == (out.packed, out.tex_shape);

        let mut body = Body::default();
        let value = if self.is_vectorized {
            let row_start = Int::atom("glc_current.y") * (output.width.clone() / Fixed(4));
            format!("{}[{row_start} + (glc_current.x - glc_lane) / 4][glc_lane]", self.array())
        } else if is_aligned && self.dialect.is_compute() {
            let index = Int::atom("glc_current.y") * output.width.clone() + Int::atom("glc_current.x");
            let is_full = layout.texels() == layout.width() * layout.height();
            self.load(&if is_full { index } else { Int::atom(format!("min({index}, {})", layout.texels().max(1) - 1)) })
        } else if is_aligned {
            format!("{}({}, resultUV)", if layout.packed { "glc_sample" } else { "sampleTexture" }, self.name)
        } else {
            if layout.shape.elements() != 1 {
                body.push(format!("{} glc_coords = getOutputCoords();", coords_type(out.shape.rank())));
            }
            let trailing =
                split_coords("glc_coords", out.shape.rank()).split_off(out.shape.rank() - layout.shape.rank());
            let coords = trailing
                .into_iter()
                .zip(layout.shape.iter())
                .map(|(coord, &size)| if size == 1 { Fixed(0) } else { coord });
            format!("{getter}({})", join(coords, ", "))
        };
        let value = if layout.packed { broadcast_block(value, layout, out) } else { value };
        body.into_function(&format!("{} {getter}AtOutCoords()", self.value_type()), value).offered()
    }
}

/// Repeats a block's lanes along the axes on which the input is broadcast.
fn broadcast_block(block: String, input: &Layout, output: &Layout) -> String {
    let (input, output) = (&input.shape, &output.shape);
    let is_broadcast = |from_end: usize| {
        input.iter().rev().zip(output.iter().rev()).nth(from_end).is_some_and(|(&size, &out)| size == 1 && out > 1)
    };
    let swizzle = match (is_broadcast(1), is_broadcast(0)) {
        _ if output.elements() == 1 => return block,
        _ if input.elements() == 1 && output.rank() == 1 => return format!("vec4({block}.xx, 0, 0)"),
        _ if input.elements() == 1 => "xxxx",
        _ if input.rank() == 1 => "xyxy",
        (true, true) => "xxxx",
        (true, false) => "xyxy",
        (false, true) => "xxzz",
        (false, false) => return block,
    };
    format!("{block}.{swizzle}")
}
