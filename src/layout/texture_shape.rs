//! The texture shape that TensorFlow.js gives a tensor. Kernels that sample directly depend on it.

use crate::target::{Profile, Squaring};
use crate::tensor::Shape;

/// Rows and columns, in elements. The result may exceed the profile's maximum.
pub fn choose(shape: &Shape, packed: bool, profile: &Profile) -> [usize; 2] {
    let side = if packed { 2 } else { 1 };
    let max = profile.max_texture_size * side;
    let mut sizes = shape.to_vec();
    if packed {
        if sizes.len() == 1 {
            sizes.insert(0, 1);
        }
        sizes.iter_mut().rev().take(2).for_each(|size| *size = size.next_multiple_of(2));
    }
    if sizes.len() != 2 {
        sizes.retain(|&size| size != 1);
    }

    let is_kept = |&[rows, columns]: &[usize; 2]| match profile.squaring {
        Squaring::None => true,
        Squaring::Narrow => 2 * rows.max(columns) <= max || !(1..=side).contains(&rows.min(columns)),
        Squaring::All => false,
    };
    folded(&sizes, max).filter(is_kept).unwrap_or_else(|| {
        let texels = sizes.iter().product::<usize>().div_ceil(side * side);
        near_square(texels).map(|length| length * side)
    })
}

/// The first way to share the axes between rows and columns that fits.
fn folded(sizes: &[usize], max: usize) -> Option<[usize; 2]> {
    let axes_in_rows: &[usize] = match sizes.len() {
        0 | 1 => &[0],
        2 => &[1],
        3 => &[2, 1],
        4 => &[3, 1],
        _ => &[],
    };
    axes_in_rows
        .iter()
        .map(|&split| [sizes[..split].iter().product(), sizes[split..].iter().product()])
        .find(|lengths: &[usize; 2]| lengths.iter().all(|&length| length <= max))
}

fn near_square(texels: usize) -> [usize; 2] {
    match texels.checked_sub(1) {
        Some(before_last) => {
            let rows = before_last.isqrt() + 1;
            [rows, texels.div_ceil(rows)]
        }
        None => [0, 0],
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::layout::Layout;
    use crate::layout::strategies::{seeded, shapes};

    fn profile(max_texture_size: usize, squaring: Squaring) -> Profile {
        Profile { max_texture_size, squaring, ..Profile::default() }
    }

    #[test]
    fn each_rule_of_the_format() {
        let of = |sizes: &[usize], packed, squaring| {
            choose(&Shape::new(sizes.to_vec()).unwrap(), packed, &profile(16, squaring))
        };
        assert_eq!(of(&[], false, Squaring::None), [1, 1]);
        assert_eq!(of(&[5, 1], false, Squaring::None), [5, 1]);
        assert_eq!(of(&[5, 1, 1], false, Squaring::None), [1, 5]);
        assert_eq!(of(&[2, 3, 4], false, Squaring::None), [6, 4]);
        assert_eq!(of(&[9, 3, 4], false, Squaring::None), [9, 12]);
        assert_eq!(of(&[17], false, Squaring::None), [5, 4]);
        assert_eq!(of(&[31], true, Squaring::None), [2, 32]);
        assert_eq!(of(&[8], false, Squaring::Narrow), [1, 8]);
        assert_eq!(of(&[9], false, Squaring::Narrow), [3, 3]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_texture_has_room_for_every_texel(shape in shapes(), packed: bool, max in 1..40_usize) {
            for squaring in [Squaring::None, Squaring::Narrow, Squaring::All] {
                let layout = Layout::new(shape.clone(), packed, &profile(max, squaring));
                prop_assert!(layout.width() * layout.height() >= layout.texels());
                prop_assert!(layout.texels() > max * max || layout.width().max(layout.height()) <= max);
            }
        }
    }
}
