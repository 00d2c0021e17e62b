//! Moving values between row-major order and 2x2 blocks.

use std::borrow::Cow;

use super::Layout;
use crate::tensor::Shape;

impl Layout {
    /// Where the element at flat `index` is stored, counted in values: `texel * lanes + lane`.
    pub fn slot_of(&self, index: usize) -> usize {
        if !self.packed {
            return if self.is_flipped() { self.mirrored(index) } else { index };
        }
        let [rows, columns] = matrix_of(&self.shape);
        let (matrix, row, column) = (index / (rows * columns), index / columns % rows, index % columns);
        let block = (matrix * rows.div_ceil(2) + row / 2) * columns.div_ceil(2) + column / 2;
        4 * block + 2 * (row % 2) + column % 2
    }

    /// The flat index of the element in `slot`, or `None` for padding.
    pub fn index_in(&self, slot: usize) -> Option<usize> {
        if !self.packed {
            return Some(self.slot_of(slot));
        }
        let [rows, columns] = matrix_of(&self.shape);
        let (block, lane) = (slot / 4, slot % 4);
        let (block_row, block_column) = (block / columns.div_ceil(2), block % columns.div_ceil(2));
        let matrix = block_row / rows.div_ceil(2);
        let (row, column) = (2 * (block_row % rows.div_ceil(2)) + lane / 2, 2 * block_column + lane % 2);
        (row < rows && column < columns).then_some((matrix * rows + row) * columns + column)
    }

    /// Row-major values in storage order, with zeros for padding.
    pub fn pack<'a>(&self, values: &'a [f32]) -> Cow<'a, [f32]> {
        if !self.packed {
            return if self.is_flipped() { self.reverse_rows(values.to_vec()).into() } else { values.into() };
        }
        let mut stored = vec![0.0; 4 * self.texels()];
        self.for_each_slot(|index, slot| stored[slot] = values[index]);
        Cow::Owned(stored)
    }

    /// The inverse of [`pack`](Self::pack).
    pub fn unpack(&self, stored: Vec<f32>) -> Vec<f32> {
        if !self.packed {
            return if self.is_flipped() { self.reverse_rows(stored) } else { stored };
        }
        let mut values = vec![0.0; self.shape.elements()];
        self.for_each_slot(|index, slot| values[index] = stored[slot]);
        values
    }

    /// Divides once for each row, not for each element.
    fn for_each_slot(&self, mut visit: impl FnMut(usize, usize)) {
        let [_, columns] = matrix_of(&self.shape);
        for row_start in (0..self.shape.elements()).step_by(columns.max(1)) {
            let first_slot = self.slot_of(row_start);
            for column in 0..columns {
                visit(row_start + column, first_slot + 4 * (column / 2) + column % 2);
            }
        }
    }
}

/// The sizes of the last two axes; a vector is one row.
fn matrix_of(shape: &Shape) -> [usize; 2] {
    let mut from_end = shape.iter().rev().copied();
    let columns = from_end.next().unwrap_or(1);
    [from_end.next().unwrap_or(1), columns]
}

/// Whether two packed shapes with equally many elements store each of them in the same slot.
pub fn same_blocks(a: &Shape, b: &Shape) -> bool {
    let ([rows_a, columns_a], [rows_b, columns_b]) = (matrix_of(a), matrix_of(b));
    // Pairs along an axis are the same pairs if both sizes are even, since none is cut by an edge.
    let pair_alike = |a: usize, b: usize| a == b || (a.is_multiple_of(2) && b.is_multiple_of(2));
    if a.elements() == 0 {
        true
    } else if rows_a == 1 && rows_b == 1 {
        pair_alike(columns_a, columns_b)
    } else {
        columns_a == columns_b && pair_alike(rows_a, rows_b)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::layout::strategies::{seeded, shapes};
    use crate::target::Profile;

    fn packed(shape: &Shape) -> Layout {
        Layout::new(shape.clone(), true, &Profile::default())
    }

    fn numbered(shape: &Shape) -> Vec<f32> {
        (1..=shape.elements()).map(|number| number as f32).collect()
    }

    #[test]
    fn blocks_are_row_by_row_and_padded_with_zeros() {
        let stored = |sizes: &[usize]| {
            let shape = Shape::new(sizes.to_vec()).unwrap();
            packed(&shape).pack(&numbered(&shape)).iter().map(|&value| value as u8).collect::<Vec<_>>()
        };
        assert_eq!(stored(&[3]), [1, 2, 0, 0, 3, 0, 0, 0]);
        assert_eq!(stored(&[3, 3]), [1, 2, 4, 5, 3, 0, 6, 0, 7, 8, 0, 0, 9, 0, 0, 0]);
    }

    /// Every shape of rank 0 to 3 with this many elements.
    fn factorings(elements: usize) -> Vec<Shape> {
        let divisors = |n: usize| (1..=n).filter(move |d| n.is_multiple_of(*d));
        let mut all = vec![vec![elements]];
        all.extend((elements == 1).then(Vec::new));
        for a in divisors(elements) {
            all.push(vec![a, elements / a]);
            all.extend(divisors(elements / a).map(|b| vec![a, b, elements / a / b]));
        }
        all.into_iter().map(|sizes| Shape::new(sizes).unwrap()).collect()
    }

    #[test]
    fn a_reshape_is_free_exactly_when_the_stored_values_are_the_same() {
        for shapes in (1..=60).map(factorings) {
            let values = numbered(&shapes[0]);
            let stored: Vec<_> = shapes.iter().map(|shape| (shape, packed(shape).pack(&values))).collect();
            for (a, stored_a) in &stored {
                for (b, stored_b) in &stored {
                    assert_eq!(same_blocks(a, b), stored_a == stored_b, "{a} to {b}");
                }
            }
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn packing_round_trips_and_slots_name_their_elements(shape in shapes()) {
            let (layout, values) = (packed(&shape), numbered(&shape));
            let stored = layout.pack(&values).into_owned();
            for (slot, &value) in stored.iter().enumerate() {
                prop_assert_eq!(layout.index_in(slot).map_or(0.0, |index| values[index]), value);
            }
            prop_assert_eq!(layout.unpack(stored), values);
        }
    }
}
