//! Computes some of a driver's draw again on the reference engine, from the driver's own inputs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::session::Session;
use crate::compare;
use crate::compile::{Compiled, Stage};
use crate::device::reference::{Area, Executable};
use crate::device::{Deadline, Draw, Outcome};
use crate::diagnostic::wording::count;
use crate::diagnostic::{Code, Diagnostic};
use crate::layout::{Filter, Format};
use crate::program::{DataFile, Expected, Tolerances, Values};
use crate::tensor::{Dtype, Number, Tensor, bracketed};

/// An output of up to this many texels is checked whole.
const MOST_TEXELS_IN_FULL: usize = 4096;
const TILE_TEXELS: usize = 256;
/// Of a larger one, one tile in this many is checked, within the bounds below.
const TILES_FOR_EACH_CHECKED: usize = 64;
const CHECKED_TILES: std::ops::RangeInclusive<usize> = 4..=64;
/// The check ends after a tenth of the run's time so far, but it may always take this long.
const LEAST_TIME: Duration = Duration::from_millis(100);
/// How far drivers may differ in what they filter or store in 8 bits, in steps of that.
const COARSE_STEPS: f64 = 3.0;
/// An edge in a picture may fall on either side of a pixel's centre. So one value in this many may differ.
const VALUES_FOR_EACH_EXCUSED: usize = 50;

fn is_coarse(stage: &Stage) -> bool {
    stage.format() == Format::Rgba8
        || stage.variables_read().any(|position| stage.sampling(position).filter == Filter::Linear)
}

/// The result of the stage `last` as what another device should give, with the tolerances of the case or else these.
pub fn as_expected(Compiled { case, stages, .. }: &Compiled, last: usize, result: Tensor) -> Expected {
    let (stage, dtype) = (&stages[last], result.dtype());
    let is_picture = stage.drawing().is_some() && !stage.is_call();
    let usual = Tolerances {
        pixel_steps: (is_picture && is_coarse(stage)).then_some(COARSE_STEPS),
        pixel_share: is_picture.then_some(1.0 / VALUES_FOR_EACH_EXCUSED as f64),
        ..Tolerances::default()
    };
    let own = case.expected.as_ref().filter(|_| stage.step.pass == Some(case.passes.len() - 1));
    let (tolerances, by_profile) = own.map_or((usual, Vec::new()), |own| (own.tolerances, own.by_profile.clone()));
    let values = Values::Loaded(DataFile::Npy(Arc::new(result)));
    Expected { values, shape: None, dtype, tolerances, by_profile, span: case.object.clone() }
}

pub fn compare(session: &mut Session<'_, '_>, draw: &Draw<'_>, started: Instant) -> Outcome<Option<Diagnostic>> {
    let (stage, layout) = (draw.stage, draw.stage.output());
    let Ok(executable) = Executable::new(stage, None) else { return Ok(None) };
    let (inputs, theirs) = (session.inputs_of(draw)?, session.image(draw.output)?);
    let Ok(mut bound) = executable.bind(stage, &inputs, session.deadline, &|_| ()) else { return Ok(None) };
    bound.deadline = Deadline::after(LEAST_TIME.max(started.elapsed() / 10));

    let case = &session.compiled.case;
    let is_result = stage.step.pass == Some(case.passes.len() - 1);
    let dtype = if is_result { case.result().output_dtype } else { Dtype::Float32 };
    let expected = case.expected.as_ref().filter(|_| is_result);
    let [mut atol, rtol] =
        expected.map(|expected| expected.under(Some(&stage.settings.profile))).unwrap_or_default().for_values_of(dtype);
    if is_coarse(stage) {
        atol = atol.max(COARSE_STEPS / 255.0);
    }

    let (mut checked, mut different, mut first) = (0, 0, None);
    for area in sample(executable.area) {
        let Ok(ours) = bound.draw(area) else { break };
        let rows = (area.row..area.row + area.rows).map(|row| row * layout.width() + area.column);
        let texels = rows.flat_map(|start| start..start + area.columns).filter(|&texel| texel < layout.texels());
        let slots = texels.flat_map(|texel| texel * layout.lanes()..(texel + 1) * layout.lanes());
        for (own_slot, (slot, index)) in
            slots.enumerate().filter_map(|(own, slot)| Some((own, (slot, layout.index_in(slot)?))))
        {
            let values = [theirs.slot(slot, layout), ours.slot(own_slot, layout)].map(|value| dtype.read(value));
            checked += 1;
            if compare::error(values[0], values[1], atol, rtol).is_some() {
                different += 1;
                first.get_or_insert((index, values));
            }
        }
    }
    let is_picture = stage.drawing().is_some() && !stage.is_call();
    Ok(first.filter(|_| !is_picture || different > checked / VALUES_FOR_EACH_EXCUSED).map(|(index, values)| {
        let [theirs, ours] = values.map(|value| Number::new(value, dtype));
        let pass = stage
            .step
            .pass
            .filter(|_| case.is_pipeline)
            .map(|pass| format!(" of the pass `{}`", case.passes[pass].name));
        let (output, renderer) = (bracketed(layout.shape.coords_of(index)), session.renderer);
        let message = format!(
            "output {output}{} is {theirs} on {renderer}, but {ours} on the reference engine",
            pass.unwrap_or_default()
        );
        Diagnostic::warning(Code::DriverDisagrees, message)
            .at(stage.last_output())
            .with_help(format!("of {} compared, {different} beyond atol {atol}, rtol {rtol}", count(checked, "value")))
            .with_help("the driver may reorder arithmetic or be wrong; `--sanitize` finds what GLSL leaves undefined")
    }))
}

/// Tiles from the first to the last, which depend only on the output's size.
fn sample(whole: Area) -> Vec<Area> {
    if whole.columns * whole.rows <= MOST_TEXELS_IN_FULL {
        return vec![whole];
    }
    let columns = whole.columns.min(TILE_TEXELS / 2).next_multiple_of(2);
    let rows = TILE_TEXELS / columns / 2 * 2;
    let (across, down) = (whole.columns.div_ceil(columns), whole.rows.div_ceil(rows));
    let chosen = (across * down / TILES_FOR_EACH_CHECKED).clamp(*CHECKED_TILES.start(), *CHECKED_TILES.end());
    let tile = |number: usize| {
        let at = number * (across * down - 1) / (chosen - 1);
        let (column, row) = (at % across * columns, at / across * rows);
        Area { column, row, columns: columns.min(whole.columns - column), rows: rows.min(whole.rows - row) }
    };
    (0..chosen).map(tile).collect()
}
