//! How blocks cover one axis of the output.

/// The last block is moved back to fit, and so computes some outputs a second time.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub blocks: usize,
    pub block: usize,
    /// Every block starts at a multiple of this.
    pub alignment: usize,
    pub last_start: usize,
}

impl Tiling {
    pub fn all(grid: &[usize], block: &[usize]) -> Vec<Self> {
        grid.iter().zip(block).map(|(&size, &block)| Self::of(size, block)).collect()
    }

    fn of(size: usize, block: usize) -> Self {
        let alignment =
            (1..=block).rfind(|unit| size.is_multiple_of(*unit) && block.is_multiple_of(*unit)).unwrap_or(1);
        Self { blocks: size.div_ceil(block), block, alignment, last_start: size - block }
    }
}
