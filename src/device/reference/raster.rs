//! Which pixels a triangle covers, and what its varyings are there.
//!
//! It works in homogeneous coordinates, so a triangle that reaches behind the eye needs no cutting.

use super::machine::Area;
use crate::device::Image;
use crate::tree::canonical;

/// GPUs move each corner to this fraction of a pixel.
const SUBPIXELS: f64 = 256.0;

/// How many values come before the varyings: `gl_FragCoord.zw` and `gl_FrontFacing`.
pub const BUILT_IN_VALUES: usize = 3;

pub struct Triangles {
    pub list: Vec<Triangle>,
    /// For each vertex, `gl_Position` and then its varyings.
    vertices: Image,
    /// For each component of the varyings.
    is_flat: Vec<bool>,
}

pub struct Triangle {
    corners: [usize; 3],
    /// For each corner, the line through the other two, which is positive on its side.
    edges: [[f64; 3]; 3],
    /// From an edge's value at a pixel to its corner's weight over `w`.
    scales: [f64; 3],
    /// For each corner, `z`, and how far it is inside the near and the far plane.
    depths: [[f64; 3]; 3],
    is_front: bool,
    pub bounds: Area,
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// Swapping the operands negates it exactly, so two triangles agree on the edge that they share.
fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

impl Triangles {
    /// `corners` has three vertices for each triangle.
    pub fn new(vertices: Image, corners: &[u32], is_flat: Vec<bool>, picture: Area) -> Self {
        let position =
            |vertex: usize| std::array::from_fn(|at| vertices.floats[vertex * vertices.channels + at].into());
        let triangles = corners.as_chunks::<3>().0.iter().filter_map(|corners| {
            let corners = corners.map(|corner| corner as usize);
            Triangle::new(corners, corners.map(position), picture)
        });
        Self { list: triangles.collect(), vertices, is_flat }
    }

    /// The bits of the value `index` for a pixel with these [`weights`](Triangle::weights).
    pub fn value(&self, triangle: &Triangle, index: usize, weights: [f64; 3]) -> u32 {
        let inverse_w: f64 = weights.iter().sum();
        match index {
            0 => canonical((0.5 + 0.5 * dot(weights, triangle.depths[0])) as f32),
            1 => canonical(inverse_w as f32),
            2 => triangle.is_front.into(),
            _ => {
                let component = index - BUILT_IN_VALUES;
                let given =
                    triangle.corners.map(|at| self.vertices.floats[at * self.vertices.channels + 4 + component]);
                match self.is_flat[component] {
                    true => given[2].to_bits(),
                    false => canonical((dot(weights, given.map(f64::from)) / inverse_w) as f32),
                }
            }
        }
    }
}

impl Triangle {
    /// `None` if it covers nothing.
    fn new(corners: [usize; 3], positions: [[f64; 4]; 3], picture: Area) -> Option<Self> {
        let sides = [picture.columns as f64, picture.rows as f64];
        let points = positions.map(|[x, y, _, w]| {
            let [x, y] = [(x, sides[0]), (y, sides[1])].map(|(along, side)| 0.5 * (along + w) * side);
            let snapped = |along: f64| (along / w * SUBPIXELS).round_ties_even() / SUBPIXELS;
            if w > 0.0 { [snapped(x), snapped(y), 1.0] } else { [x, y, w] }
        });
        let edges = [0, 1, 2].map(|corner| cross(points[(corner + 1) % 3], points[(corner + 2) % 3]));
        let volume = Some(dot(points[0], edges[0])).filter(|volume| volume.is_normal())?;
        let span = |axis: usize| {
            let is_in_front = positions.iter().all(|position| position[3] > 0.0);
            let along = points.map(|point| point[axis]);
            let [low, high] = [f64::min, f64::max].map(|pick| along.into_iter().reduce(pick).unwrap_or_default());
            let [low, high] = if is_in_front { [low.floor(), high.ceil()] } else { [0.0, sides[axis]] };
            [low, high].map(|end| end.clamp(0.0, sides[axis]) as usize)
        };
        let ([left, right], [bottom, top]) = (span(0), span(1));
        Some(Self {
            corners,
            edges: edges.map(|edge| edge.map(|term| term * volume.signum())),
            scales: positions.map(|[.., w]| (if w > 0.0 { w } else { 1.0 } * volume.abs()).recip()),
            depths: [(0.0, 1.0), (1.0, 1.0), (1.0, -1.0)].map(|(a, b)| positions.map(|[_, _, z, w]| a * w + b * z)),
            is_front: volume > 0.0,
            bounds: Area { column: left, row: bottom, columns: right - left, rows: top - bottom },
        })
    }

    /// The columns of `tile` in which it may cover a pixel. A thin triangle has few of those in its bounds.
    pub fn reach(&self, tile: Area) -> Area {
        let (mut left, mut right) = (tile.column as f64, (tile.column + tile.columns) as f64);
        for [across, up, constant] in self.edges {
            let furthest = [tile.row, tile.row + tile.rows]
                .map(|row| up * row as f64 + constant)
                .into_iter()
                .fold(f64::MIN, f64::max);
            match across {
                0.0 if furthest < 0.0 => right = left,
                _ if across > 0.0 => left = left.max((-furthest / across - 1.0).floor()),
                _ if across < 0.0 => right = right.min((-furthest / across + 1.0).ceil()),
                _ => {}
            }
        }
        let column = (left as usize).min(tile.column + tile.columns);
        Area { column, columns: (right - left) as usize, ..tile }
    }

    /// Each corner's weight over `w` at the centre of a pixel, and whether the triangle covers that.
    pub fn weights(&self, column: usize, row: usize) -> ([f64; 3], bool) {
        let centre = [column as f64 + 0.5, row as f64 + 0.5, 1.0];
        let distances = self.edges.map(|edge| dot(edge, centre));
        // A centre on an edge belongs to the triangle on its right or, if it is level, above it.
        let is_inside = |at: usize| (distances[at], self.edges[at][0], self.edges[at][1]) > (0.0, 0.0, 0.0);
        let weights = [0, 1, 2].map(|at| distances[at] * self.scales[at]);
        (weights, (0..3).all(is_inside) && self.depths[1..].iter().all(|&plane| dot(weights, plane) >= 0.0))
    }
}
