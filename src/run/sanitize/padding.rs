//! The lanes of a packed tensor that hold no element. TensorFlow.js hands them from one kernel to the next.

use std::sync::Arc;

use super::{Outputs, POISONS, Replay};
use crate::compile::Stage;
use crate::device::Image;
use crate::device::reference::{Executable, Inputs};
use crate::diagnostic::wording::{count, count_is, quoted_list};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::layout::Layout;
use crate::tensor::{Number, bracketed};

fn padding_slots(layout: &Layout) -> impl Iterator<Item = usize> + Clone {
    let slots = if layout.has_padding() { layout.slots() } else { 0 };
    (0..slots).filter(|&slot| layout.index_in(slot).is_none())
}

/// Whether the kernel leaves anything but 0 there.
pub fn dirty(stage: &Stage, result: &Image) -> Option<Diagnostic> {
    let layout = stage.output();
    let dirty = padding_slots(layout).filter(|&slot| result.slot(slot, layout) != 0.0);
    let slot = dirty.clone().next()?;
    let block = bracketed(layout.shape.coords_of(layout.index_in(slot - slot % 4)?));
    let (value, lane) = (Number::Float(result.slot(slot, layout)), &"xyzw"[slot % 4..=slot % 4]);
    let message = format!(
        "the block at {block} has {value} in lane `{lane}`, which is padding; {} in all",
        count(dirty.count(), "such lane")
    );
    let help =
        "in TensorFlow.js, a later dot product over this block would take it in; write 0 to the lanes past the edge";
    Some(Diagnostic::warning(Code::DirtyPadding, message).at(stage.last_output()).with_help(help))
}

/// Whether the kernel's result changes with what its inputs hold there. They change together, since in a product the
/// zeros of one hide the other's values.
pub(super) fn needed(replay: &Replay<'_>, executable: &Executable, result: &Image) -> Result<Option<Diagnostic>> {
    let (stage, assembly) = (replay.stage, &replay.stage.step.assembly);
    let padded: Vec<_> = stage.variables_read().filter(|&position| assembly.inputs[position].has_padding()).collect();
    let poisoned = |&poison: &f32| {
        let mut inputs = replay.inputs.images.clone();
        for &position in &padded {
            let mut floats = inputs[position].as_ref().map(|input| input.floats.to_vec()).unwrap_or_default();
            padding_slots(&assembly.inputs[position]).for_each(|slot| floats[slot] = poison);
            inputs[position] = Some(Arc::new(Image::new(floats, assembly.inputs[position].lanes())));
        }
        Replay { inputs: Inputs { images: inputs, ..replay.inputs }, ..*replay }.draw(executable, &|_| ())
    };
    let others = POISONS.iter().filter(|_| !padded.is_empty()).map(poisoned).collect::<Result<Vec<_>>>()?;
    let Some(outputs) = others.first().and_then(|_| Outputs::changed(stage.output(), result, &others)) else {
        return Ok(None);
    };

    let reads_padded =
        |&(call, _): &(_, _)| stage.read_by(&stage.module, call).is_some_and(|read| padded.contains(&read.position));
    let first_read = stage.analysis.user_expressions(&stage.module).find(reads_padded);
    let message = format!(
        "output {} depends on the padding of {}; {} affected",
        bracketed(stage.output().shape.coords_of(outputs.first)),
        quoted_list(padded.iter().map(|&position| &*assembly.kernel.variables[position].name), "or"),
        count_is(outputs.count, "output")
    );
    let help =
        "glc puts 0 there, but in TensorFlow.js an earlier kernel may leave anything; mask the lanes past the edge";
    let place = first_read.and_then(|(_, call)| stage.analysis.span(call.tokens.clone()));
    Ok(Some(Diagnostic::warning(Code::DirtyPadding, message).at(place).with_help(help)))
}
