//! The one index writer. Rank is data: it loops over axes whose sizes are constants or uniforms.

use std::ops::Range;

use super::dialect::Dialect;
use super::helper::Helper;
use super::int::Int::{self, Fixed};
use crate::diagnostic::wording::join;
use crate::layout::Layout;
use crate::tree::{Scalar, Type};

/// The components of a tensor's coordinates, by axis.
pub const FIELDS: [&str; 6] = ["x", "y", "z", "w", "u", "v"];

#[derive(Clone, Copy, PartialEq)]
pub enum Division {
    Plain,
    /// Where the divisor is a power of two. A compiler cannot do this itself, since an `int` may be negative.
    /// It calls `max`.
    ByShifts,
}

/// The statements of a function that is being written.
#[derive(Default)]
pub struct Body(Vec<String>);

impl Body {
    pub fn push(&mut self, statement: String) {
        self.0.push(statement);
    }

    /// Gives `value` a name, unless it is as short as one.
    pub fn bind(&mut self, name: &str, value: Int) -> Int {
        if value.is_atom() {
            return value;
        }
        self.push(format!("int {name} = {value};"));
        Int::atom(name)
    }

    /// The quotient, which is given `name`, and the remainder.
    fn divide(&mut self, name: &str, dividend: Int, divisor: Int, division: Division) -> [Int; 2] {
        if let Some(bits) = divisor.log2().filter(|_| division == Division::ByShifts) {
            let [quotient, remainder] = dividend.split_bits(bits);
            return [self.bind(name, quotient), remainder];
        }
        let quotient = self.bind(name, dividend.clone() / divisor.clone());
        [quotient.clone(), dividend - quotient * divisor]
    }

    pub fn into_function(mut self, signature: &str, result: impl std::fmt::Display) -> Helper {
        self.push(format!("return {result};"));
        Helper::function(format!("{signature} {{\n  {}\n}}", self.0.join("\n  ")))
    }
}

/// The type that holds the coordinates of a tensor of this rank.
pub fn coords_type(rank: usize) -> String {
    if rank <= 1 { "int".to_owned() } else { format!("ivec{rank}") }
}

pub fn join_coords(coords: &[Int]) -> String {
    match coords {
        [] => "0".to_owned(),
        [only] => only.to_string(),
        _ => format!("{}({})", coords_type(coords.len()), join(coords, ", ")),
    }
}

/// The components of `variable`, whose type is [`coords_type`].
pub fn split_coords(variable: &str, rank: usize) -> Vec<Int> {
    let component = |field| Int::atom(if rank == 1 { variable.to_owned() } else { format!("{variable}.{field}") });
    FIELDS[..rank].iter().map(component).collect()
}

/// The row-major index of `coords`. An axis of size 1 ignores its coordinate.
pub fn flatten(coords: &[Int], sizes: &[Int]) -> Int {
    let long_axes = (0..sizes.len()).filter(|&axis| sizes[axis] != Fixed(1));
    long_axes.fold(Fixed(0), |sum, axis| sum + coords[axis].clone() * Int::product(&sizes[axis + 1..]))
}

/// The coordinates of a row-major `index`. They are named by axis, from `first_axis` on.
fn unflatten(body: &mut Body, mut index: Int, sizes: &[Int], first_axis: usize, division: Division) -> Vec<Int> {
    let mut coords = Vec::new();
    for (at, size) in sizes.iter().enumerate() {
        let (axis, stride) = (first_axis + at, Int::product(&sizes[at + 1..]));
        coords.push(if *size == Fixed(1) {
            Fixed(0)
        } else if stride == Fixed(1) {
            index.clone()
        } else {
            let rest = body.bind(&format!("glc_rest{axis}"), index);
            let stride = body.bind(&format!("glc_stride{axis}"), stride);
            let [coord, remainder] = body.divide(&format!("glc_c{axis}"), rest, stride, division);
            index = remainder;
            coord
        });
    }
    coords
}

/// A layout as a shader knows it.
pub struct Address<'a> {
    pub layout: &'a Layout,
    /// In elements.
    pub sizes: Vec<Int>,
    /// In texels.
    pub grid: Vec<Int>,
    pub width: Int,
    pub height: Int,
    /// How many leading axes make up a texture's rows, if the rest are exactly its columns.
    row_axes: Option<usize>,
    pub division: Division,
    /// The shape uniforms that it is described by.
    pub uniforms: Vec<Helper>,
}

impl<'a> Address<'a> {
    /// Sizes are written as numbers.
    pub fn fixed(layout: &'a Layout, dialect: Dialect) -> Self {
        // An empty tensor is never drawn or read, but its shader must not divide by zero.
        let fixed = |sizes: &[usize]| sizes.iter().map(|&size| Fixed(size.max(1))).collect::<Vec<_>>();
        let (grid, width) = (fixed(&layout.grid()), Fixed(layout.width().max(1)));
        let row_axes = (0..=grid.len()).find(|&axes| Int::product(&grid[axes..]) == width);
        let height = Fixed(layout.height().max(1));
        let division = if dialect.is_essl_100() { Division::Plain } else { Division::ByShifts };
        Self { layout, sizes: fixed(&layout.shape), grid, width, height, row_axes, division, uniforms: Vec::new() }
    }

    /// Sizes are read from `{stem}Shape`, which lists `listed_axes`, and from `{stem}TexShape`.
    pub fn uniform(layout: &'a Layout, dialect: Dialect, stem: &str, listed_axes: &[usize]) -> Self {
        let Self { mut sizes, mut uniforms, division, .. } = Self::fixed(layout, dialect);
        if (1..=4).contains(&listed_axes.len()) {
            let name = format!("{stem}Shape");
            for (&axis, size) in listed_axes.iter().zip(split_coords(&name, listed_axes.len())) {
                sizes[axis] = if layout.shape[axis] == 1 { Fixed(1) } else { size };
            }
            uniforms.push(int_uniform(name, listed_axes.iter().map(|&axis| layout.shape[axis])).offered());
        }
        uniforms.push(int_uniform(format!("{stem}TexShape"), layout.tex_shape).offered());
        let in_texels = |size: Int, is_halved: bool| if is_halved { size.halved() } else { size };
        let grid = sizes.iter().enumerate().map(|(axis, size)| in_texels(size.clone(), layout.halves_axis(axis)));
        let side = |field| in_texels(Int::atom(format!("{stem}TexShape.{field}")), layout.packed);
        Self {
            layout,
            grid: grid.collect(),
            sizes,
            width: side("y"),
            height: side("x"),
            row_axes: None,
            division,
            uniforms,
        }
    }

    /// The place in the grid of the texel that holds the element at `coords`.
    pub fn cell_of(&self, coords: Vec<Int>) -> Vec<Int> {
        coords.into_iter().enumerate().map(|(axis, coord)| coord / self.step(axis)).collect()
    }

    fn step(&self, axis: usize) -> Int {
        Fixed(if self.layout.halves_axis(axis) { 2 } else { 1 })
    }

    /// Whether each axis is one of the texture's own, so that sampling clamps it.
    pub fn is_direct(&self) -> bool {
        let is_one_axis =
            |sizes: &[Int], side: &Int| Int::product(sizes) == *side && (sizes.contains(side) || *side == Fixed(1));
        self.row_axes.is_some_and(|axes| {
            is_one_axis(&self.grid[..axes], &self.height) && is_one_axis(&self.grid[axes..], &self.width)
        })
    }

    /// The column and row of a place in the grid, each with the length of its side.
    ///
    /// A side that is one packed axis is measured in elements, as `coords` are, so the sampler does the halving.
    pub fn texel_of(&self, body: &mut Body, cell: &[Int], coords: &[Int]) -> [[Int; 2]; 2] {
        if let Some(row_axes) = self.row_axes {
            let side = |axes: Range<usize>, length: &Int| {
                let long_axes: Vec<_> = axes.clone().filter(|&axis| self.grid[axis] != Fixed(1)).collect();
                match long_axes[..] {
                    [axis] if self.layout.halves_axis(axis) => [coords[axis].clone(), length.clone() * Fixed(2)],
                    _ => [flatten(&cell[axes.clone()], &self.grid[axes]), length.clone()],
                }
            };
            return [side(row_axes..cell.len(), &self.width), side(0..row_axes, &self.height)];
        }
        let mut index = flatten(cell, &self.grid);
        if self.division == Division::ByShifts && self.width.log2().is_some() {
            // Division takes every negative index to the first texel, and so must this.
            body.push(format!("int glc_index = max({index}, 0);"));
            index = Int::atom("glc_index");
        }
        let (index, width) = (body.bind("glc_index", index), body.bind("glc_width", self.width.clone()));
        let [row, column] = body.divide("glc_row", index, width, self.division);
        [[column, self.width.clone()], [row, self.height.clone()]]
    }

    /// The coordinates of the first element in a texel.
    pub fn coords_at(&self, body: &mut Body, [column, row]: [Int; 2]) -> Vec<Int> {
        let mut coords_of =
            |index, axes: Range<usize>| unflatten(body, index, &self.grid[axes.clone()], axes.start, self.division);
        let cell = match self.row_axes {
            Some(axes) => [coords_of(row, 0..axes), coords_of(column, axes..self.grid.len())].concat(),
            None => coords_of(row * self.width.clone() + column, 0..self.grid.len()),
        };
        cell.into_iter().enumerate().map(|(axis, coord)| self.step(axis) * coord).collect()
    }

    /// The texture's size, as a `vec2`.
    pub fn texture_size(&self) -> String {
        format!("vec2({}, {})", self.width, self.height)
    }

    /// `glc_{stem}Coords` and `glc_{stem}Index`, which convert between flat indices and coordinates.
    pub fn conversions(&self, stem: &str) -> [Helper; 2] {
        let rank = self.sizes.len();
        let mut body = Body::default();
        let coords = unflatten(&mut body, Int::atom("glc_index"), &self.sizes, 0, Division::Plain);
        let index = flatten(&split_coords("glc_coords", rank), &self.sizes);
        [
            body.into_function(&format!("{} glc_{stem}Coords(int glc_index)", coords_type(rank)), join_coords(&coords)),
            Body::default().into_function(&format!("int glc_{stem}Index({} glc_coords)", coords_type(rank)), index),
        ]
        .map(Helper::offered)
    }
}

pub fn int_uniform(name: String, values: impl IntoIterator<Item = usize>) -> Helper {
    let values: Vec<_> = values.into_iter().map(|value| value as f64).collect();
    Helper::uniform(name, Type::Vector(Scalar::Int, values.len()), values)
}
