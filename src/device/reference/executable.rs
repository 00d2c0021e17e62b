//! A compiled stage, and how the texels of a draw are shared among tiles and threads.

use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use super::code::Listing;
use super::compile::compile;
use super::lanes;
use super::machine::{Area, Machine, Overtime, Task};
use super::probe::Probe;
use crate::compile::Stage;
use crate::device::Image;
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
}

impl Executable {
    pub fn new(stage: &Stage, probe: Option<&mut (dyn Probe + '_)>) -> Result<Self> {
        let output = stage.output();
        let area = Area { column: 0, row: 0, columns: output.width(), rows: output.height() };
        let texels = if stage.dialect.is_compute() { output.texels() } else { usize::MAX };
        Ok(Self { listing: compile(stage, probe)?, area, texels })
    }

    /// The columns and rows of a tile. A part of one row is best, since then all that follows from the row is uniform.
    fn tile_size(&self, area: Area) -> [usize; 2] {
        let side = if self.listing.uses_quads { 2 } else { 1 };
        let lanes = (MOST_REGISTER_BYTES / size_of::<u32>() / self.listing.initial.len()).clamp(4, MOST_LANES);
        let columns = area.columns.div_ceil(area.columns.div_ceil(lanes / side)).next_multiple_of(side);
        let rows = if columns < LONG_ROW { lanes / columns } else { 1 };
        [columns, rows.clamp(1, area.rows).next_multiple_of(side)]
    }

    /// The texels of `area`, whose first column and row must be even. They do not depend on the number of threads.
    ///
    /// `floats` is memory to use again, which saves clearing it.
    pub fn compute(&self, area: Area, task: Task<'_>, mut floats: Vec<f32>) -> Result<Image, Overtime> {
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
                self.compute_piece(&mut machine, piece, columns, floats)?;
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
            machine.run_tile(tile, (tile.row..tile.row + rows).map(in_row).sum())?;
            outputs.iter().for_each(|&output| _ = machine.registers.lanes(output));
            for (row, floats) in floats.chunks_mut(piece.columns * outputs.len()).enumerate() {
                let to = bytemuck::cast_slice_mut(&mut floats[start * outputs.len()..][..stored * outputs.len()]);
                let channel = |output| &machine.registers.spread(output)[row * columns..][..stored];
                match outputs[..] {
                    [r, g, b, a] => {
                        lanes::interleave(to.as_chunks_mut().0, channel(r), channel(g), channel(b), channel(a))
                    }
                    _ => to.copy_from_slice(channel(outputs[0])),
                }
            }
        }
        Ok(())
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
