//! A browser gets a shader with no guard, so the reference engine counts whether llvmpipe beneath it had trips enough.

use super::session::Session;
use crate::device::mesa::{LOOP_BUDGET, SPENT_BUDGET};
use crate::device::reference::Executable;
use crate::device::{Draw, Outcome, Stop};

pub fn check(session: &mut Session<'_, '_>, draw: &Draw<'_>) -> Outcome<()> {
    if !session.device.may_cut_loops(draw.stage) {
        return Ok(());
    }
    let (executable, inputs) = (Executable::new(draw.stage, None)?, session.inputs_of(draw)?);
    let bound = executable.bind(draw.stage, &inputs, session.deadline, &|_| ())?;
    bound.draw(executable.area)?;
    if bound.most_trips() > LOOP_BUDGET { Err(Stop::Unfit(SPENT_BUDGET.to_owned())) } else { Ok(()) }
}
