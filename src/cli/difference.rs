//! The pictures that show where a test failed.

use std::path::{Path, PathBuf};

use crate::compare::Comparison;
use crate::compile::Compiled;
use crate::diagnostic::{Diagnostic, Result};
use crate::export::file_stem;
use crate::io::{self, picture::Picture};
use crate::run::Blame;
use crate::tensor::Shape;

fn is_drawn(Compiled { case, .. }: &Compiled) -> bool {
    case.result().drawing.is_some() && !case.is_call()
}

fn path(compiled: &Compiled, folder: &Path, kind: &str) -> PathBuf {
    folder.join(format!("{}.{}.{kind}.png", file_stem(&compiled.case), compiled.settings.target))
}

fn side_by_side_path(file: &Path, compiled: &Compiled, folder: Option<&Path>) -> Option<PathBuf> {
    let beside = file.parent().filter(|_| is_drawn(compiled) && file != Path::new(io::STDIN));
    Some(path(compiled, folder.or(beside)?, "failed"))
}

/// The picture of an earlier failure would mislead after the next run.
pub fn forget(file: &Path, compiled: &Compiled, folder: Option<&Path>) {
    side_by_side_path(file, compiled, folder).into_iter().for_each(|path| _ = std::fs::remove_file(path));
}

/// Writes them into `folder`, and says what each is. A shader's go beside its file if no folder is named.
pub fn save(
    file: &Path,
    compiled: &Compiled,
    comparison: &Comparison<'_>,
    folder: Option<&Path>,
) -> Result<Vec<String>> {
    let Ok([height, width, channels]) = Picture::size_of(comparison.result.dims()) else { return Ok(Vec::new()) };

    let Some(failed) = side_by_side_path(file, compiled, folder) else { return Ok(Vec::new()) };
    let errors = comparison.errors_by_pixel(Shape::new(vec![height, width])?, channels);
    let largest = errors.finite_range().map_or(0.0, |(_, largest)| largest);
    let heat_map = Picture::heat_map(&errors, Some([0.0, largest]))?;

    let mut notes = Vec::new();
    if let Some(path) = folder.map(|folder| path(compiled, folder, "diff")) {
        heat_map.save(&path)?;
        notes.push(format!("`{}` shows where", path.display()));
    }
    let png = comparison.expected.values.as_png();
    if is_drawn(compiled) || png.is_some() {
        let range = png.map(|png| png.range());
        let (expected, actual) = (Picture::of(&comparison.wanted, range)?.0, Picture::of(comparison.result, range)?.0);

        Picture::side_by_side(&[expected, actual, heat_map]).save(&failed)?;
        notes.push(format!("`{}` has the expected picture, this one and their difference", io::name_of(&failed)));
    }
    Ok(notes)
}

/// `fault` with a word on its pictures, and then any error in writing them.
pub fn illustrated(fault: Diagnostic, saved: Result<Vec<String>>) -> Vec<Diagnostic> {
    match saved {
        Ok(notes) => vec![fault.with_helps(notes)],
        Err(error) => [fault].into_iter().chain(error.diagnostics).collect(),
    }
}

pub fn of_blame(file: &Path, compiled: &Compiled, blame: Blame, folder: Option<&Path>) -> Vec<Diagnostic> {
    let comparison = blame.result.as_ref().map(|result| blame.expected.compare(result, compiled));
    illustrated(blame.diagnostic, comparison.map_or(Ok(Vec::new()), |it| save(file, compiled, &it, folder)))
}
