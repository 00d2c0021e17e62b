//! A compiled stage, and how the texels of a draw are shared among tiles and threads.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use super::code::Listing;
use super::compile::compile;
use super::emulation::{Emulation, Site};
use super::inputs::Inputs;
use super::lanes;
use super::machine::{Area, Machine, Overtime, Report, Task};
use super::probe::Probe;
use super::raster::{Triangle, Triangles};
use crate::check::ShaderKind;
use crate::compile::Stage;
use crate::device::{Deadline, Image};
use crate::diagnostic::Result;
use crate::limits::STACK_BYTES;

/// With fewer, choosing each step costs as much as doing it. With more, the registers leave the second cache.
const MOST_LANES: usize = 2048;
/// A row of this many texels is a tile of its own.
const LONG_ROW: usize = 192;
/// For the registers of one thread. A shader with large arrays gets smaller tiles.
const MOST_REGISTER_BYTES: usize = 16 << 20;
/// Work that ends sooner is not worth starting threads for.
const TIME_ALONE: Duration = Duration::from_micros(300);

pub struct Executable {
    listing: Listing,
    /// The whole output.
    pub area: Area,
    /// How many of its texels are computed, in row-major order.
    texels: usize,
    vertex: Option<Box<Executable>>,
    /// Those of its emulation, in the order in which they were compiled.
    pub sites: Vec<Site>,
}

/// An executable with all that one draw reads. Any part of the output can be computed from it.
pub struct Bound<'a> {
    executable: &'a Executable,
    stage: &'a Stage,
    images: Vec<Arc<Image>>,
    triangles: Option<Triangles>,
    pub deadline: Deadline,
    /// It hears the reports of a probe, or of a watched site.
    listener: Listener<'a>,
    most_trips: AtomicU64,
}

pub type Listener<'a> = &'a (dyn Fn(&Report<'_>) + Sync);

impl Bound<'_> {
    /// The texels of `area`, whose first column and row must be even.
    pub fn draw(&self, area: Area) -> Result<Image> {
        self.draw_over(Vec::new(), area)
    }

    /// Over all loops, no output or vertex that has been drawn has made more.
    pub fn most_trips(&self) -> u64 {
        self.most_trips.load(Ordering::Relaxed)
    }

    /// `memory` is used again, which saves clearing it.
    pub fn draw_over(&self, memory: Vec<f32>, area: Area) -> Result<Image> {
        let inputs = Vec::from_iter(self.images.iter().map(Arc::as_ref));
        let task =
            Task { inputs: &inputs, deadline: self.deadline.at, listener: self.listener, most_trips: &self.most_trips };
        let computed = self.executable.compute(area, task, self.triangles.as_ref(), memory);
        computed.map_err(|overtime| overtime.explain(self.stage, self.deadline).into())
    }
}

impl Executable {
    /// With the arithmetic of the stage's profile.
    pub fn new(stage: &Stage, probe: Option<&mut (dyn Probe + '_)>) -> Result<Self> {
        Self::emulating(stage, probe, &Emulation::of(stage))
    }

    pub fn emulating(stage: &Stage, probe: Option<&mut (dyn Probe + '_)>, emulation: &Emulation) -> Result<Self> {
        let output = stage.output();
        let [columns, rows] = match stage.drawing().filter(|_| stage.kind == ShaderKind::Vertex) {
            Some(drawing) => [drawing.mesh.vertices(), 1],
            None => [output.width(), output.height()],
        };
        let texels = if stage.dialect.is_compute() { output.texels() } else { usize::MAX };
        let vertex =
            stage.vertex.as_ref().map(|vertex| Self::emulating(vertex, None, emulation).map(Box::new)).transpose()?;
        let (listing, own_sites) = compile(stage, probe, emulation)?;
        let sites = vertex.iter().flat_map(|vertex| vertex.sites.clone()).chain(own_sites).collect();
        Ok(Self { listing, sites, area: Area { column: 0, row: 0, columns, rows }, texels, vertex })
    }

    /// Runs the vertex shader, if there is one.
    pub fn bind<'a>(
        &'a self,
        stage: &'a Stage,
        inputs: &Inputs,
        deadline: Deadline,
        listener: Listener<'a>,
    ) -> Result<Bound<'a>> {
        let textures = inputs.textures(stage);
        let bound = |executable, stage, triangles| {
            let images = textures.iter().cloned().chain(inputs.extras(stage)).collect();
            Bound { executable, stage, images, triangles, deadline, listener, most_trips: 0.into() }
        };
        let (Some(executable), Some(vertex), Some(drawing)) = (&self.vertex, &stage.vertex, stage.drawing()) else {
            return Ok(bound(self, stage, None));
        };
        let of_vertices = bound(executable, vertex, None);
        let vertices = of_vertices.draw(executable.area)?;
        let is_flat =
            stage.varyings.iter().flat_map(|varying| vec![varying.is_flat; varying.ty.components()]).collect();
        let triangles = Triangles::new(vertices, &drawing.mesh.corners(), is_flat, self.area);
        Ok(Bound { most_trips: of_vertices.most_trips, ..bound(self, stage, Some(triangles)) })
    }

    /// The columns and rows of a tile. A part of one row is best, since then all that follows from the row is uniform.
    fn tile_size(&self, area: Area) -> [usize; 2] {
        let side = if self.listing.uses_quads { 2 } else { 1 };
        let lanes = (MOST_REGISTER_BYTES / size_of::<u32>() / self.listing.initial.len()).clamp(4, MOST_LANES);
        let columns = area.columns.div_ceil(area.columns.div_ceil(lanes / side)).next_multiple_of(side);
        let rows = if columns < LONG_ROW { lanes / columns } else { 1 };
        [columns, rows.clamp(1, area.rows).next_multiple_of(side)]
    }

    /// The texels of `area`. They do not depend on the number of threads.
    fn compute(
        &self,
        area: Area,
        task: Task<'_>,
        triangles: Option<&Triangles>,
        mut floats: Vec<f32>,
    ) -> Result<Image, Overtime> {
        let (channels, [columns, rows]) = (self.listing.outputs.len(), self.tile_size(area));
        if floats.len() != area.columns * area.rows * channels {
            floats = vec![0.0; area.columns * area.rows * channels];
        }
        // Each piece is a rectangle whose floats follow each other: a part of one row, or whole rows.
        let piece_columns = if rows == 1 { columns } else { area.columns };
        let pieces = floats.chunks_mut(rows * area.columns * channels).zip((area.row..).step_by(rows)).flat_map(
            |(band, row)| {
                let rows = band.len() / channels / area.columns;
                let pieces =
                    band.chunks_mut(rows * piece_columns * channels).zip((area.column..).step_by(piece_columns));
                pieces.map(move |(piece, column)| {
                    (Area { column, row, columns: piece.len() / channels / rows, rows }, piece)
                })
            },
        );
        let pieces = Mutex::new(pieces.peekable());
        let work = |until: Option<Instant>| {
            let mut machine = Machine::new(&self.listing, task, columns * rows);
            while let Some((piece, floats)) = pieces.lock().ok().and_then(|mut pieces| pieces.next()) {
                match triangles {
                    Some(triangles) => self.cover_piece(&mut machine, triangles, piece, columns, floats)?,
                    None => self.compute_piece(&mut machine, piece, columns, floats)?,
                }
                if until.is_some_and(|until| Instant::now() > until) {
                    break;
                }
            }
            Ok(())
        };
        work(Some(Instant::now() + TIME_ALONE))?;
        if pieces.lock().is_ok_and(|mut pieces| pieces.peek().is_some()) {
            on_every_core(|| work(None))?;
        }
        Ok(Image::new(floats, channels))
    }

    fn compute_piece(
        &self,
        machine: &mut Machine<'_>,
        piece: Area,
        most_columns: usize,
        floats: &mut [f32],
    ) -> Result<(), Overtime> {
        let (outputs, side) = (&self.listing.outputs, if self.listing.uses_quads { 2 } else { 1 });
        for start in (0..piece.columns).step_by(most_columns) {
            let stored = most_columns.min(piece.columns - start);
            let (columns, rows) = (stored.next_multiple_of(side), piece.rows.next_multiple_of(side));
            let tile = Area { column: piece.column + start, row: piece.row, columns, rows };
            let in_row = |row: usize| self.texels.saturating_sub(row * self.area.columns + tile.column).min(columns);
            machine.start_tile(tile);
            machine.run_first((tile.row..tile.row + rows).map(in_row).sum())?;
            outputs.iter().for_each(|&output| _ = machine.registers.lanes(output));
            for (row, floats) in floats.chunks_mut(piece.columns * outputs.len()).enumerate() {
                let to = bytemuck::cast_slice_mut(&mut floats[start * outputs.len()..][..stored * outputs.len()]);
                let channel = |output| &machine.registers.spread(output)[row * columns..][..stored];
                match outputs[..] {
                    [r, g, b, a] => {
                        lanes::interleave(to.as_chunks_mut().0, channel(r), channel(g), channel(b), channel(a))
                    }
                    [only] => to.copy_from_slice(channel(only)),
                    _ => to
                        .iter_mut()
                        .enumerate()
                        .for_each(|(at, to)| *to = channel(outputs[at % outputs.len()])[at / outputs.len()]),
                }
            }
        }
        Ok(())
    }

    /// Draws each triangle over those before it.
    fn cover_piece(
        &self,
        machine: &mut Machine<'_>,
        triangles: &Triangles,
        piece: Area,
        most_columns: usize,
        floats: &mut [f32],
    ) -> Result<(), Overtime> {
        let Listing { outputs, is_discarded, uses_quads, .. } = &self.listing;
        floats.fill(0.0);
        for start in (0..piece.columns).step_by(most_columns) {
            let part = Area { column: piece.column + start, columns: most_columns.min(piece.columns - start), ..piece };
            for triangle in &triangles.list {
                let Some(bounds) = triangle.bounds.within(part, 1) else { continue };
                machine.turn()?;
                let Some(tile) = triangle.reach(bounds).within(part, if *uses_quads { 2 } else { 1 }) else { continue };
                if !self.run_triangle(machine, triangles, triangle, tile, part)? {
                    continue;
                }
                let registers = &machine.registers;
                let is_kept = |lane: usize| machine.is_covered[lane] && registers.lane(*is_discarded, lane) == 0;
                for (lane, [column, row]) in tile.texels().enumerate().filter(|&(lane, _)| is_kept(lane)) {
                    let texel =
                        &mut floats[((row - piece.row) * piece.columns + column - piece.column) * outputs.len()..];
                    texel
                        .iter_mut()
                        .zip(outputs)
                        .for_each(|(to, &output)| *to = f32::from_bits(registers.lane(output, lane)));
                }
            }
        }
        Ok(())
    }

    /// Tells whether the triangle covers any pixel of the tile that lies in `part`.
    fn run_triangle(
        &self,
        machine: &mut Machine<'_>,
        triangles: &Triangles,
        triangle: &Triangle,
        tile: Area,
        part: Area,
    ) -> Result<bool, Overtime> {
        let weights;
        (weights, machine.is_covered) = tile
            .texels()
            .map(|[column, row]| {
                let (weights, is_inside) = triangle.weights(column, row);
                (weights, is_inside && column < part.column + part.columns && row < part.row + part.rows)
            })
            .unzip::<_, _, Vec<_>, _>();
        if !machine.is_covered.contains(&true) {
            return Ok(false);
        }
        machine.start_tile(tile);
        for (index, &register) in self.listing.interpolated.iter().enumerate() {
            machine.registers.write(register, |_, lanes| {
                lanes
                    .iter_mut()
                    .zip(&weights)
                    .for_each(|(lane, &weights)| *lane = triangles.value(triangle, index, weights))
            });
        }
        machine.run_covered().map(|()| true)
    }
}

fn on_every_core(work: impl Fn() -> Result<(), Overtime> + Sync) -> Result<(), Overtime> {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    std::thread::scope(|scope| {
        // If a thread cannot be started, the others do its share.
        let start = |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, &work).ok();
        let (others, own): (Vec<_>, _) = ((1..*CORES).filter_map(start).collect(), work());
        others
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .fold(own, Result::and)
    })
}
