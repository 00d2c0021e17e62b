//! Shapes and row-major indexing.

use std::fmt;
use std::ops::Deref;

use serde::Serialize;

use crate::diagnostic::wording::join;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::limits::{MAX_ELEMENTS, MAX_RANK};

/// The sizes of a tensor's axes, within the limits on rank and element count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Shape(Vec<usize>);

impl Shape {
    pub fn new(sizes: Vec<usize>) -> Result<Self> {
        let refuse = |message| Err(Diagnostic::error(Code::LimitExceeded, message).into());
        if sizes.len() > MAX_RANK {
            return refuse(format!("this shape has rank {}, and the limit is {MAX_RANK}", sizes.len()));
        }
        // Empty axes are passed over so that no stride can overflow either.
        let elements = sizes.iter().fold(1, |product: usize, &size| product.saturating_mul(size.max(1)));
        if elements > MAX_ELEMENTS {
            return refuse(format!("shape {} is too large: the limit is {MAX_ELEMENTS} elements", Self(sizes)));
        }
        Ok(Self(sizes))
    }

    pub fn rank(&self) -> usize {
        self.0.len()
    }

    pub fn elements(&self) -> usize {
        self.0.iter().product()
    }

    /// The shape without its axes of size 1.
    pub fn squeezed(&self) -> Self {
        Self(self.0.iter().copied().filter(|&size| size != 1).collect())
    }

    pub fn coords_of(&self, mut index: usize) -> Vec<usize> {
        let mut coords = vec![0; self.rank()];
        for (coord, &size) in coords.iter_mut().zip(&self.0).rev() {
            *coord = index % size;
            index /= size;
        }
        coords
    }

    /// The flat index of `coords`, if they name an element.
    pub fn index_of(&self, coords: &[usize]) -> Option<usize> {
        let axes = || coords.iter().zip(&self.0);
        let inside = coords.len() == self.rank() && axes().all(|(coord, size)| coord < size);
        inside.then(|| axes().fold(0, |index, (coord, size)| index * size + coord))
    }
}

impl Deref for Shape {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.0
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&bracketed(&self.0))
    }
}

/// `[1, 2]`, the way that shapes and coordinates are written everywhere.
pub fn bracketed(numbers: impl IntoIterator<Item = impl fmt::Display>) -> String {
    format!("[{}]", join(numbers, ", "))
}
