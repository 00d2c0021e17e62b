//! `glc run`

use std::path::{Path, PathBuf};

use super::args::Targets;
use super::console::Console;
use super::values::Values;
use super::{Shell, agreement, difference};
use crate::diagnostic::wording::{count_is, quoted_list};
use crate::diagnostic::{Code, Diagnostic, Error, Result};
use crate::io::picture::{Picture, PixelRange};
use crate::io::{self, npy};
use crate::limits::MAX_ANIMATED_PIXELS;
use crate::report::{printable, tensor, trace};
use crate::{Case, Gpu, Program, Settings, Target, Tensor};

/// Run a program and print or save its result
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glc run add.json
  glc run scale.json --input x=random --uniform factor=2
  glc run blur.json --input image=photo.png -o blurred.png
  glc run plasma.frag --size 640x360 --time 2 -o plasma.png
  glc run color.glsl --call 'rgb2hsv(vec3(1.0, 0.0, 0.0))'
  glc run gather.json --sanitize
  glc run matmul.json --trace 1,2")]
pub struct Args {
    /// A program file, a shader, a JavaScript module, or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Save the result as .npy, .png or .json
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Make the .png a heat map, with NaN magenta, Infinity red and -Infinity cyan
    #[arg(long, requires = "output")]
    heatmap: bool,
    /// Stop after this pass of a pipeline, and give its result
    #[arg(long, value_name = "NAME")]
    pass: Option<String>,
    /// Look for reads out of range, unwritten outputs and undefined arithmetic
    #[arg(long)]
    sanitize: bool,
    /// List each step that computes the output element at these coordinates
    #[arg(long, value_name = "COORDS", value_parser = coords)]
    trace: Option<Coords>,
    /// The most events that a trace lists
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    trace_limit: u32,
    #[command(flatten)]
    values: Values,
}

#[derive(Clone)]
struct Coords(Vec<usize>);

fn coords(text: &str) -> Result<Coords, &'static str> {
    let parts = text.trim_matches(['[', ']']).split_terminator(',').map(|part| part.trim().parse());
    parts.collect::<Result<_, _>>().map(Coords).map_err(|_| "give whole numbers from 0 up, such as 1,2")
}

impl Args {
    pub(super) fn execute(&self, shell: &mut Shell<'_>) -> Result<()> {
        if let Some(path) = &self.output {
            if path.canonicalize().is_ok_and(|output| self.path.canonicalize().is_ok_and(|program| program == output)) {
                return Err(Diagnostic::error(Code::Usage, "`-o` would overwrite the program with its result").into());
            }
            let allowed: &[&str] = if self.heatmap { &["png"] } else { &["npy", "png", "json"] };
            if !allowed.contains(&io::extension(path).as_str()) {
                let endings = quoted_list(allowed.iter().map(|ending| format!(".{ending}")), "or");
                return Err(
                    Diagnostic::error(Code::Usage, format!("`{}` does not end in {endings}", path.display())).into()
                );
            }
        }
        let overrides = self.values.overrides();
        let loader = shell.shared.loader(overrides.clone(), overrides.is_empty());
        let programs = loader.load(&self.path);
        shell.watched.extend(loader.into_files());
        let settings = shell.settings()?;
        shell.ensure_runners(1)?;

        // A module's variants are chosen by name, as cases are.
        let is_named = |program: &Result<Program>| {
            program.as_ref().is_ok_and(|program| Some(program.name()) == self.values.case.as_deref())
        };
        let chosen = programs.iter().position(is_named).filter(|_| programs.len() > 1);
        let programs = chosen.map_or(&programs[..], |index| &programs[index..=index]);
        if programs.len() > 1 && self.output.is_some() {
            return Err(Diagnostic::error(
                Code::Usage,
                "the module exports several programs: choose one for `-o` with `--case NAME`",
            )
            .into());
        }
        for program in programs {
            let outcome = program.as_ref().map_err(Error::clone).and_then(|program| {
                shell.console.report(program.warnings());
                let case = program.case(self.values.case.as_deref().filter(|_| chosen.is_none()))?;
                shell.shared.targets(&program.targets()[..1]).iter().try_for_each(|&target| {
                    self.run(case, &Settings { target, ..settings.clone() }, shell)
                        .map_err(|error| mention_cases(error, program, case))
                })
            });
            shell.console.report(outcome.err().iter().flat_map(Error::diagnostics));
        }
        Ok(())
    }

    fn run(&self, case: &Case, settings: &Settings, shell: &mut Shell<'_>) -> Result<()> {
        let (console, runner) = (&mut *shell.console, &mut shell.runners[0]);
        let compiled = case.compile_here(settings)?;
        console.report(compiled.warnings());
        let last = compiled.stage_of(self.pass.as_deref())?;
        let (frames, range) = (case.clock().frames, shell.shared.pixel_range);
        let png = self.output.as_ref().filter(|path| io::extension(path) == "png");
        let size = png.map(|_| Picture::size_of(&compiled.stages[last].output().shape)).transpose()?;
        let is_animated = png.is_some() && frames > 1;
        if let Some([height, width, _]) =
            size.filter(|[height, width, _]| is_animated && frames * height * width > MAX_ANIMATED_PIXELS)
        {
            let message =
                format!("{frames} frames of {width}x{height} have more than the limit of {MAX_ANIMATED_PIXELS} pixels");
            return Err(Diagnostic::error(Code::LimitExceeded, message).into());
        }

        let devices = shell.shared.devices();
        devices.iter().try_for_each(|gpu| gpu.for_profile(&settings.profile).map(drop))?;
        let mut findings = Vec::new();
        if self.sanitize {
            let blame = runner.blame(&compiled, last, None)?;
            let is_endless = blame.as_ref().is_some_and(|blame| blame.result.is_none());
            let folder = self.output.as_ref().and_then(|path| path.parent()).filter(|_| case.draws_bytes());
            findings
                .extend(blame.into_iter().flat_map(|blame| difference::of_blame(&self.path, &compiled, blame, folder)));
            if is_endless {
                return Err(Error { diagnostics: findings });
            }
            findings.extend(runner.sanitize(&compiled, last)?);
        }
        let is_sound = !findings.iter().any(Diagnostic::is_error);
        console.report(&findings);
        let (result, mut pictures) = match is_animated {
            true => runner.animate(&compiled, last, |frame| self.picture(frame, range))?,
            false => (runner.run_until(&compiled, last, &runner.gpu.clone())?, Vec::new()),
        };
        console.report(runner.warnings());
        let renderer =
            runner.renderer_and_reason().map(|name| format!(", on {}", printable(&name))).unwrap_or_default();

        if let [Gpu::Browser(_), ..] = devices[..] {
            runner.show(&devices[0], &case.title(), true, &tensor::summary(&result));
        }
        let others = (devices.len() > 1).then(|| agreement::of(runner, &compiled, last, &devices, &result, console));

        if let Some(Coords(coords)) = &self.trace {
            let found = runner.trace(&compiled, last, coords, self.trace_limit as usize)?;

            if console.is_human() { console.text(trace::text(&found)) } else { console.json(&trace::json(&found)) }
        }
        let is_one_of_both = shell.shared.target == Some(Targets::All);
        if let Some(path) = self.output.as_ref().filter(|_| is_sound) {
            let replaces = is_one_of_both && settings.target != Target::ALL[0];
            let message = format!("`{}` keeps only the result for {}", path.display(), settings.target);
            console.report(replaces.then_some(&Diagnostic::warning(Code::Usage, message)));
            if png.is_some() {
                pictures.extend((!is_animated).then(|| self.picture(&result, range)).transpose()?);
                save_pictures(pictures, case.clock().frames_per_second, path, console)?;
            } else {
                save_numbers(&result, path)?;
            }
        }

        if !console.is_human() {
            console.tensor(result);
        } else {
            if self.output.is_none() && self.trace.is_none() {
                console.line(tensor::values(&result));
            }
            let variant = if case.is_variant { format!("{}: ", printable(&case.title())) } else { String::new() };
            let target = if is_one_of_both { format!(", for {}", settings.target) } else { String::new() };
            console.line(format!("{variant}{}{target}{renderer}", tensor::summary(&result)));
        }
        others.inspect(|rows| agreement::print(rows, console));
        Ok(())
    }

    /// With the number of values that were clamped.
    fn picture(&self, result: &Tensor, range: Option<PixelRange>) -> Result<(Picture, usize)> {
        if self.heatmap { Ok((Picture::heat_map(result, range)?, 0)) } else { Picture::of(result, range) }
    }
}

fn save_numbers(result: &Tensor, path: &Path) -> Result<()> {
    io::write_atomically(path, |file| match io::extension(path).as_str() {
        "npy" => npy::write(result, file),
        _ => serde_json::to_writer(&mut *file, result).map_err(Into::into).and_then(|()| writeln!(file)),
    })
}

fn save_pictures(
    frames: Vec<(Picture, usize)>,
    frames_per_second: f64,
    path: &Path,
    console: &mut Console,
) -> Result<()> {
    let (frames, clamped): (Vec<_>, Vec<_>) = frames.into_iter().unzip();
    let clamped = clamped.into_iter().sum();
    let warning = Diagnostic::warning(
        Code::NotRepresentable,
        format!("{} outside the picture's range", count_is(clamped, "value")),
    )
    .in_file(path.display().to_string())
    .with_help("they are clamped, and NaN is black; set `--pixel-range LOW,HIGH`, or use `--heatmap`");
    console.report((clamped > 0).then_some(&warning));
    Picture::save_frames(&frames, frames_per_second, path)
}

/// What the file's own values lack, one of its cases may have.
fn mention_cases(error: Error, program: &Program, case: &Case) -> Error {
    let names: Vec<_> = program.cases().filter_map(Case::name).take(12).collect();
    let help = format!("or choose a case with `--case`: {}", quoted_list(&names, "or"));
    error.map(|fault| {
        let applies = case.name().is_none()
            && !names.is_empty()
            && (matches!(fault.code, Code::MissingData | Code::MissingUniform | Code::UndeclaredName)
                || (fault.code == Code::Usage && fault.span.is_some()));
        fault.with_helps(applies.then(|| help.clone()))
    })
}
