//! `glc test --matrix`: one case on every kind of device, and why it fails where it does.

use std::fmt;

use serde::Serialize;
use serde_json::json;

use super::args::Shared;
use super::batch::Job;
use crate::diagnostic::{Code, Diagnostic, Error, Result, Severity};
use crate::report::table;
use crate::run::Blame;
use crate::target::Squaring;
use crate::tensor::{Number, bracketed};
use crate::{Gpu, Profile, Runner, Settings, Target};

/// Whether shape uniforms are on, and whether every texture is near-square.
const COLUMNS: [(&str, bool, bool); 4] =
    [("plain", false, false), ("shape uniforms", true, false), ("near-square", false, true), ("both", true, true)];

#[derive(Serialize)]
pub struct Row {
    #[serde(skip)]
    test: String,
    target: Target,
    profile: String,
    cells: Vec<Cell>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cell {
    shape_uniforms: bool,
    near_square: bool,
    outcome: Status,
    /// The largest error, where the result does not match.
    error: Option<Number>,
    #[serde(skip)]
    cause: Vec<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Status {
    Ok,
    /// The code reads shape uniforms, so it has no form without them; or it is a shader, which has only one form.
    NotApplicable,
    DoesNotCompile,
    ExceedsLimit,
    LosesPrecision,
    DeviceArithmetic,
    DependsOnLayout,
    WrongResult,
    CannotRun,
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.outcome {
            Status::Ok => "ok",
            Status::NotApplicable => "n/a",
            Status::DoesNotCompile => "does not compile there",
            Status::ExceedsLimit => "exceeds a limit",
            Status::LosesPrecision => "loses precision",
            Status::DeviceArithmetic => "needs exact arithmetic",
            Status::DependsOnLayout => "depends on the layout",
            Status::WrongResult => "wrong result",
            Status::CannotRun => "cannot run",
        })?;
        self.error
            .filter(|_| self.outcome != Status::DependsOnLayout)
            .map_or(Ok(()), |error| write!(f, " (by {error})"))
    }
}

/// The program's or else the built-in ones, and the one in `--profile`'s file.
fn profiles(job: &Job<'_>, shared: &Shared) -> Vec<Profile> {
    let built_in = || Profile::NAMES.into_iter().filter_map(Profile::named).collect();
    let own =
        job.program.matrix_profiles.clone().unwrap_or_else(built_in).into_iter().map(|profile| shared.resized(profile));
    own.chain(shared.profile_file().map(|_| job.settings.profile.clone())).collect()
}

/// Fails with one example of each way in which the case does.
pub fn run(runner: &mut Runner, job: &Job<'_>, shared: &Shared, rows: &mut Vec<Row>) -> Result<()> {
    job.case.require_expected()?;
    let has_own_uniforms = job.case.passes.iter().any(|pass| pass.kernel.shape_uniforms);
    let profiles = &profiles(job, shared);
    for &target in shared.targets(&job.program.matrix_targets) {
        let mut attempt = |profile: &Profile, uniforms, square| {
            try_cell(
                runner,
                job,
                Settings { target, profile: profile.clone(), ..job.settings.clone() },
                uniforms,
                square,
            )
        };
        let is_right_at_best = attempt(&Profile::default(), has_own_uniforms, false).outcome == Status::Ok;
        for profile in profiles {
            let mut cells = COLUMNS.map(|(_, uniforms, square)| attempt(profile, uniforms, square));
            let compiles_with_uniforms = cells[1].outcome != Status::DoesNotCompile;
            for cell in &mut cells {
                let full_floats = Profile { half_float: false, ..profile.clone() };
                cell.outcome = match cell.outcome {
                    Status::DoesNotCompile if has_own_uniforms && compiles_with_uniforms => Status::NotApplicable,
                    Status::WrongResult
                        if profile.half_float
                            && attempt(&full_floats, cell.shape_uniforms, cell.near_square).outcome == Status::Ok =>
                    {
                        Status::LosesPrecision
                    }
                    Status::WrongResult if is_right_at_best => Status::DependsOnLayout,
                    other => other,
                };
            }
            rows.push(Row { test: job.case.title(), target, profile: profile.name.clone(), cells: cells.into() });
        }
    }

    let (mut shown, mut diagnostics) = (vec![Status::Ok, Status::NotApplicable], Vec::new());
    for (row, (cell, (column, ..))) in
        rows.iter().flat_map(|row| row.cells.iter().zip(COLUMNS).map(move |cell| (row, cell)))
    {
        if !shown.contains(&cell.outcome) {
            shown.push(cell.outcome);
            let place = format!("{cell}: first with the profile `{}`, in the column \"{column}\"", row.profile);
            let helps = [place].into_iter().chain(way_out(row, cell, rows));
            diagnostics.extend(cell.cause.iter().cloned().map(|fault| fault.with_helps(helps.clone())));
        }
    }
    Error::unless_only_warnings(diagnostics).map(drop)
}

/// How to say that a program is not meant for a row, or not to its usual tolerance.
fn way_out(failed: &Row, cell: &Cell, rows: &[Row]) -> Option<String> {
    let (profile, others) =
        (&failed.profile, rows.iter().filter(|row| row.target == failed.target && row.profile != failed.profile));
    let leave_out =
        format!("leave the row out with `\"matrixProfiles\": {}`", bracketed(others.map(|row| json!(row.profile))));
    let other_target =
        rows.iter().find(|row| row.target != failed.target && row.cells.iter().any(|cell| cell.outcome == Status::Ok));
    match cell.outcome {
        Status::DoesNotCompile => {
            other_target.map(|row| format!("if it is only for {0}, say so with `\"targets\": [\"{0}\"]`", row.target))
        }
        Status::LosesPrecision | Status::DeviceArithmetic => Some(format!(
            "if that is good enough, give `expected` a `\"byProfile\": {{{}: {{\"atol\": ...}}}}`, or {leave_out}",
            json!(profile)
        )),
        Status::ExceedsLimit => Some(format!("if it is not meant for such devices, {leave_out}")),
        _ => None,
    }
}

fn try_cell(
    runner: &mut Runner,
    job: &Job<'_>,
    mut settings: Settings,
    shape_uniforms: bool,
    near_square: bool,
) -> Cell {
    let cell = |outcome, error, cause: Vec<Diagnostic>| Cell {
        shape_uniforms,
        near_square,
        outcome,
        error,
        cause: cause.into_iter().filter(Diagnostic::is_error).collect(),
    };
    if (shape_uniforms || near_square) && job.case.drawings().count() == job.case.passes.len() {
        return cell(Status::NotApplicable, None, Vec::new());
    }
    let mut case = job.case.clone();
    case.passes
        .iter_mut()
        .filter(|pass| pass.kernel.drawing.is_none())
        .for_each(|pass| pass.kernel.shape_uniforms = shape_uniforms);
    if near_square {
        settings.profile.squaring = Squaring::All;
    }
    let compiled = match case.compile_here(&settings) {
        Ok(compiled) => compiled,
        Err(error) if error.has(Code::DeviceLimit) => return cell(Status::ExceedsLimit, None, error.diagnostics),
        Err(error) => return cell(Status::DoesNotCompile, None, error.diagnostics),
    };
    // The local driver has wider ints than such a device, so a run would prove nothing.
    if let Some(warning) = compiled.warnings().iter().find(|warning| warning.code == Code::IndexRange) {
        return cell(Status::ExceedsLimit, None, vec![Diagnostic { severity: Severity::Error, ..warning.clone() }]);
    }
    let gpu = if settings.profile.arithmetic.is_some() { Gpu::Reference } else { runner.gpu.clone() };
    if let Ok(Some(Blame { diagnostic, result, expected })) = runner.blame_in_test(&compiled, &gpu) {
        let worst = result.and_then(|result| expected.compare(&result, &compiled).worst);
        return cell(Status::DeviceArithmetic, worst.map(|(error, _)| Number::Float(error as f32)), vec![diagnostic]);
    }
    let compared = runner
        .result_to_test(&compiled, &gpu)
        .and_then(|result| compiled.compare(&result).map(|found| found.worst.zip(found.mismatch())));
    match compared {
        Ok(None) => cell(Status::Ok, None, Vec::new()),
        Ok(Some(((error, _), mismatch))) => {
            cell(Status::WrongResult, Some(Number::Float(error as f32)), vec![compiled.label(mismatch)])
        }
        Err(error) => cell(Status::CannotRun, None, error.diagnostics),
    }
}

pub fn table(rows: &[Row]) -> String {
    let heading =
        ["test", "target", "profile"].into_iter().chain(COLUMNS.map(|(name, ..)| name)).map(str::to_owned).collect();
    let line = |row: &Row| {
        [row.test.clone(), row.target.to_string(), row.profile.clone()]
            .into_iter()
            .chain(row.cells.iter().map(Cell::to_string))
            .collect()
    };
    table::render(&std::iter::once(heading).chain(rows.iter().map(line)).collect::<Vec<_>>())
}
