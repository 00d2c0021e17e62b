//! Where a pass's first NaN or infinity came from.

use super::trace::{self, Event};
use super::{Outputs, Replay};
use crate::compile::{Binding, Compiled, Stage};
use crate::device::Image;
use crate::diagnostic::wording::count_is;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::program::Origin;
use crate::tensor::{Number, bracketed};
use crate::tree::{Expr, ExprKind, Scalar};

pub enum Provenance {
    Here(Diagnostic),
    Pass(usize),
    /// An input held it, or the code asks for it by name.
    Intended,
}

/// `None` if the result is finite.
pub(super) fn of_non_finite(
    compiled: &Compiled,
    replay: &Replay<'_>,
    result: &Image,
    dated: &dyn Fn(Diagnostic) -> Diagnostic,
) -> Result<Option<Provenance>> {
    let (stage, layout) = (replay.stage, replay.stage.output());
    let Some(outputs) = Outputs::among(layout, |slot| !result.slot(slot, layout).is_finite()) else { return Ok(None) };
    let value = result.slot(layout.slot_of(outputs.first), layout);
    let is_like = |number: &Number| matches!(*number, Number::Float(other) if other.is_nan() || (other.is_infinite() && !value.is_nan()));
    let event = trace::events(replay, outputs.first, 1, &|values| values.iter().any(is_like))?.0.pop();

    Ok(Some(match &event {
        Some(Event { variable: Some(position), .. }) => match compiled.textures[stage.step.reads[*position]].origin {
            Origin::Pass(pass) => Provenance::Pass(pass),
            Origin::Input(_) | Origin::Previous(_) => Provenance::Intended,
        },
        Some(event) if is_deliberate(stage, event) => Provenance::Intended,
        _ => {
            let (coords, value) = (bracketed(layout.shape.coords_of(outputs.first)), Number::Float(value));
            let place = if event.is_some() { "it first appeared here" } else { "it was finite until it was stored" };
            let message =
                format!("output {coords} is {value}, and {place}; {} not finite", count_is(outputs.count, "output"));
            let span = event.map_or_else(|| stage.last_output(), |event| event.span);
            Provenance::Here(dated(Diagnostic::warning(Code::UndefinedMath, message).at(span)))
        }
    }))
}

/// Whether the event's code spells out NaN or an infinity, or reads one from a uniform.
fn is_deliberate(stage: &Stage, event: &Event) -> bool {
    let is_non_finite = |Expr { kind, ty, value, .. }: &Expr| {
        let given = match *kind {
            ExprKind::Variable(variable) => stage.binding_of(variable),
            _ => None,
        };
        let bits = if let Some(Binding::Values(bits)) = given { Some(bits) } else { value.as_ref() };
        let mut numbers = bits.into_iter().flat_map(|bits| ty.scalars().into_iter().zip(bits.iter()));
        numbers.any(|(scalar, &bits)| scalar == Scalar::Float && !f32::from_bits(bits).is_finite())
    };
    stage.module.expressions.values().filter(|expr| event.tokens.contains(&expr.tokens.start)).any(is_non_finite)
}
