//! The numbers that lines and files go by, which `#line` changes.

use std::cell::OnceCell;

use super::splice::Spliced;

/// For each `#line`, the first line after it, and what it adds to each line's own number.
#[derive(Debug, Default)]
pub struct Shifts(Vec<(usize, i64)>);

impl Shifts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The lines that a compiler would give this number.
    pub fn lines_called(&self, number: usize) -> impl Iterator<Item = usize> {
        let ends = self.0.iter().map(|&(first, _)| first).chain([usize::MAX]);
        std::iter::once(&(0, 0)).chain(&self.0).zip(ends).filter_map(move |(&(first, shift), end)| {
            number.checked_add_signed(-shift as isize).filter(|line| (first..end).contains(line))
        })
    }
}

pub struct Numbering<'a> {
    original: &'a str,
    /// Offsets are in this, if there is one. Lines that it has joined still count.
    spliced: Option<&'a Spliced>,
    line_ends: OnceCell<Vec<usize>>,
    pub shifts: Shifts,
    pub file: i32,
}

impl<'a> Numbering<'a> {
    pub fn new(original: &'a str, spliced: Option<&'a Spliced>) -> Self {
        Self { original, spliced, line_ends: OnceCell::new(), shifts: Shifts::default(), file: 0 }
    }

    pub fn line_at(&self, offset: usize) -> i64 {
        self.own_line_at(offset) as i64 + self.shifts.0.last().map_or(0, |&(_, shift)| shift)
    }

    fn own_line_at(&self, offset: usize) -> usize {
        let offset = self.spliced.map_or(offset, |spliced| spliced.original(&(offset..offset + 1)).start);
        let ends = self.line_ends.get_or_init(|| self.original.match_indices('\n').map(|(at, _)| at).collect());
        ends.partition_point(|&end| end < offset) + 1
    }

    /// Follows the `#line` that ends at `offset`, whose numbers are those of the next line and of its file.
    pub fn restart(&mut self, offset: usize, line: i32, file: i32) {
        let first = self.own_line_at(offset) + 1;
        self.shifts.0.push((first, i64::from(line) - first as i64));
        self.file = file;
    }
}
