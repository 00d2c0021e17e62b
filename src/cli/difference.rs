//! The pictures that show where a test failed.

use std::path::{Path, PathBuf};

use super::batch::Job;
use crate::compare::Comparison;
use crate::diagnostic::Result;
use crate::export::file_stem;
use crate::io::{self, picture::Picture};
use crate::tensor::Shape;

/// Writes them into `folder`, and says what each is. A shader's go beside its file if no folder is named.
pub fn save(job: &Job<'_>, comparison: &Comparison<'_>, folder: Option<&Path>) -> Result<Vec<String>> {
    let Ok([height, width, channels]) = Picture::size_of(comparison.result.dims()) else { return Ok(Vec::new()) };
    let is_drawn = job.case.result().drawing.is_some() && !job.case.is_call();
    let beside = job.path.parent().filter(|_| is_drawn && job.path != Path::new(io::STDIN));
    let path = |folder: &Path, kind: &str| -> PathBuf {
        folder.join(format!("{}.{}.{kind}.png", file_stem(job.case), job.settings.target))
    };
    let Some(somewhere) = folder.or(beside) else { return Ok(Vec::new()) };
    let errors = comparison.errors_by_pixel(Shape::new(vec![height, width])?, channels);
    let largest = errors.finite_range().map_or(0.0, |(_, largest)| largest);
    let heat_map = Picture::heat_map(&errors, Some([0.0, largest]))?;

    let mut notes = Vec::new();
    if let Some(path) = folder.map(|folder| path(folder, "diff")) {
        heat_map.save(&path)?;
        notes.push(format!("`{}` shows where", path.display()));
    }
    let png = comparison.expected.values.as_png();
    if is_drawn || png.is_some() {
        let range = png.map(|png| png.range());
        let (expected, actual) = (Picture::of(&comparison.wanted, range)?.0, Picture::of(comparison.result, range)?.0);
        let path = path(somewhere, "failed");
        Picture::side_by_side(&[expected, actual, heat_map]).save(&path)?;
        notes.push(format!("`{}` has the expected picture, this one and their difference", io::name_of(&path)));
    }
    Ok(notes)
}
