//! A tensor as NumPy prints one.

use crate::tensor::{Number, Tensor};

/// NumPy's own numbers.
const MOST_IN_FULL: usize = 1000;
const EDGE_ITEMS: usize = 3;
const LINE_WIDTH: usize = 100;

pub fn values(tensor: &Tensor) -> String {
    if tensor.dims().elements() == 0 {
        return "[]".to_owned();
    }
    let mut printer = Printer { tensor, is_elided: tensor.dims().elements() > MOST_IN_FULL, width: 0 };
    printer.width = printer.widest(0, 0);
    printer.block(0, 0)
}

/// The shape, the type and the range of the values.
pub fn summary(tensor: &Tensor) -> String {
    let mut parts = vec![format!("shape {}", tensor.dims()), tensor.dtype().to_string()];
    let number = |value| Number::new(value, tensor.dtype());
    parts.extend(tensor.finite_range().map(|(low, high)| format!("min {}, max {}", number(low), number(high))));
    let (nans, infinities) = tensor.values().fold((0, 0), |(nans, infinities), value| {
        (nans + usize::from(value.is_nan()), infinities + usize::from(value.is_infinite()))
    });
    parts.extend((nans > 0).then(|| format!("{nans} NaN")));
    parts.extend((infinities > 0).then(|| format!("{infinities} infinite")));
    parts.join(", ")
}

struct Printer<'a> {
    tensor: &'a Tensor,
    is_elided: bool,
    width: usize,
}

impl Printer<'_> {
    /// The flat indices, among its siblings, of each part that is shown along `axis`; `None` for the gap.
    fn parts(&self, axis: usize, index: usize) -> Vec<Option<usize>> {
        let size = self.tensor.shape()[axis];
        let shown = |range: std::ops::Range<usize>| range.map(move |coord| Some(index * size + coord));
        if self.is_elided && size > 2 * EDGE_ITEMS {
            shown(0..EDGE_ITEMS).chain([None]).chain(shown(size - EDGE_ITEMS..size)).collect()
        } else {
            shown(0..size).collect()
        }
    }

    fn widest(&self, axis: usize, index: usize) -> usize {
        if axis == self.tensor.shape().len() {
            return self.tensor.number(index).to_string().len();
        }
        self.parts(axis, index).into_iter().flatten().map(|part| self.widest(axis + 1, part)).max().unwrap_or(0)
    }

    fn block(&self, axis: usize, index: usize) -> String {
        let rank = self.tensor.shape().len();
        if axis == rank {
            return format!("{:>1$}", self.tensor.number(index), self.width);
        }
        let parts: Vec<_> = self
            .parts(axis, index)
            .into_iter()
            .map(|part| part.map_or("...".to_owned(), |part| self.block(axis + 1, part)))
            .collect();
        let line_break = format!(",{}{}", "\n".repeat((rank - axis - 1).max(1)), " ".repeat(axis + 1));
        let per_line = if axis + 1 == rank { ((LINE_WIDTH - rank) / (self.width + 2)).max(1) } else { 1 };
        format!("[{}]", parts.chunks(per_line).map(|line| line.join(", ")).collect::<Vec<_>>().join(&line_break))
    }
}
