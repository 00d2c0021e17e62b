//! `glc run` on several devices: where each differs from the first.

use serde::Serialize;
use serde_json::json;

use super::console::Console;
use crate::diagnostic::wording::count;
use crate::report::table;
use crate::run::as_expected;
use crate::tensor::bracketed;
use crate::{Compiled, Gpu, Runner, Tensor};

#[derive(Serialize)]
pub struct Row {
    gpu: String,
    renderer: Option<String>,
    /// How many values are beyond the tolerance. `None` if it gave no result.
    different: Option<usize>,
    #[serde(skip)]
    verdict: String,
}

/// `first` is the result that the runner has just got from the first of `devices`.
pub fn of(
    runner: &mut Runner,
    compiled: &Compiled,
    last: usize,
    devices: &[Gpu],
    first: &Tensor,
    console: &mut Console,
) -> Vec<Row> {
    let expected = as_expected(compiled, last, first.clone());
    let row = |runner: &Runner, gpu: &Gpu, different, verdict| Row {
        gpu: gpu.to_string(),
        renderer: runner.renderer_and_reason(),
        different,
        verdict,
    };
    let mut rows = vec![row(runner, &devices[0], Some(0), "gave the result above".to_owned())];
    for gpu in &devices[1..] {
        let (different, verdict) = match runner.run_until(compiled, last, gpu) {
            Ok(result) => {
                let comparison = expected.compare(&result, compiled);
                let worst = comparison.worst.filter(|_| comparison.mismatch().is_some()).map(|(_, at)| {
                    let (place, values) = (bracketed(result.dims().coords_of(at)), count(comparison.wrong, "value"));
                    format!("differs in {values}: {place} is {}, not {}", result.number(at), first.number(at))
                });
                (Some(comparison.wrong), worst.unwrap_or_else(|| "agrees".to_owned()))
            }
            Err(error) => {
                console.report(error.diagnostics());
                (None, "gave no result".to_owned())
            }
        };
        runner.show(gpu, &compiled.case.title(), different.is_some(), &verdict);
        rows.push(row(runner, gpu, different, verdict));
    }
    rows
}

pub fn print(rows: &[Row], console: &mut Console) {
    if !console.is_human() {
        return console.json(&json!({"gpus": rows}));
    }
    let cells =
        rows.iter().map(|row| vec![row.gpu.clone(), row.verdict.clone(), row.renderer.clone().unwrap_or_default()]);
    console.text(table::render(&Vec::from_iter(cells)));
}
