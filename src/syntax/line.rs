//! The values of `__LINE__` and `__FILE__`, which `#line` changes.

use std::cell::OnceCell;

use super::splice::Spliced;

pub struct Numbering<'a> {
    original: &'a str,
    /// Offsets are in this, if there is one. Lines that it has joined still count.
    spliced: Option<&'a Spliced>,
    line_ends: OnceCell<Vec<usize>>,
    /// What `#line` adds to each line's own number.
    shift: i64,
    pub file: i32,
}

impl<'a> Numbering<'a> {
    pub fn new(original: &'a str, spliced: Option<&'a Spliced>) -> Self {
        Self { original, spliced, line_ends: OnceCell::new(), shift: 0, file: 0 }
    }

    pub fn line_at(&self, offset: usize) -> i64 {
        let offset = self.spliced.map_or(offset, |spliced| spliced.original(&(offset..offset + 1)).start);
        let ends = self.line_ends.get_or_init(|| self.original.match_indices('\n').map(|(at, _)| at).collect());
        ends.partition_point(|&end| end < offset) as i64 + 1 + self.shift
    }

    /// Follows the `#line` at `offset`, whose numbers are those of the next line and of its file.
    pub fn restart(&mut self, offset: usize, mut numbers: impl Iterator<Item = Option<i32>>) {
        self.shift += numbers.next().flatten().map_or(0, |next| i64::from(next) - 1 - self.line_at(offset));
        self.file = numbers.next().flatten().unwrap_or(self.file);
    }
}
