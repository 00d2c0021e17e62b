//! The `glc` command. Each subcommand has a file of its own.

mod agreement;
mod args;
mod batch;
mod bench;
mod bless;
mod build;
mod check;
mod console;
mod difference;
mod discover;
mod info;
mod inspect;
mod manual;
mod matrix;
mod new;
mod notice;
mod run;
mod save_profile;
mod serve;
mod test;
mod tune;
mod values;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ColorChoice, Parser, Subcommand};

use crate::device::browser::{self, Browsers};
use crate::device::egl;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::limits::STACK_BYTES;
use crate::target::Optimization;
use crate::{Engine, Gpu, Runner, Settings, io};
use args::{Format, Shared};
use console::Console;

/// Build, check, run and test WebGL shaders and compute kernels without a browser.
#[derive(Parser)]
#[command(name = "glc", version, max_term_width = 110, help_template = OVERVIEW, after_help = EXIT_STATUSES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
}

/// The shared flags are left to each command's help, where they would not bury the commands.
const OVERVIEW: &str = "{about}

{usage-heading} {usage}

  glc new blur && glc run blur.json          start a TensorFlow.js kernel, and print its result
  glc run plasma.frag -o plasma.png          draw a shader, such as one for Shadertoy
  glc check blur.json plasma.frag --watch    get a browser's verdict at each save
  glc test plasma.frag --bless               record a result, to which `glc test` then holds it
  glc test plasma.frag --profile phone       find the line that breaks it on a phone

Commands:
{subcommands}

`glc COMMAND --help` has the flags, and `glc --version` the release.{after-help}";

const EXIT_STATUSES: &str = "Exit status: 0 fine; 1 the program is at fault; 2 wrong usage, or a file that cannot be \
                             read or written; 3 it could not be run faithfully.";

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Check(check::Args),
    Test(test::Args),
    Build(build::Args),
    New(new::Args),
    Explain(manual::Explain),
    Bench(bench::Args),
    Tune(tune::Args),
    Inspect(inspect::Args),
    Info(info::Args),
    /// Print the JSON Schema of program files, for editors
    #[command(after_help = "Example:\n  glc schema > glc.schema.json")]
    Schema,
    Completions(manual::Completions),
    Man(manual::Man),
}

/// What a command works with. The runners outlive a round of `--watch` or a call of the API, which keeps their contexts warm.
struct Shell<'a> {
    shared: &'a Shared,
    console: &'a mut Console,
    runners: &'a mut Vec<Runner>,
    /// The files and folders that this round depended on.
    watched: Vec<PathBuf>,
}

impl Shell<'_> {
    /// The target is left for the caller to set.
    fn settings(&mut self) -> Result<Settings> {
        self.watched.extend(self.shared.profile_file().map(PathBuf::from));
        let (engine, optimization) = (self.shared.engine[0].into(), self.shared.optimization());
        Ok(Settings { engine, optimization, profile: self.shared.profile()?, ..Settings::default() })
    }

    /// Unwarned, a user would take a passing test or a time for the block's.
    fn warn_of_idle_block(&mut self, help: &str) {
        if matches!(self.shared.optimization(), Some(Optimization::With(_))) {
            self.console.report([&Diagnostic::warning(Code::Usage, "`--block` does nothing here").with_help(help)]);
        }
    }

    /// A runner starts no process until it is used.
    fn ensure_runners(&mut self, count: usize) -> Result<()> {
        while self.runners.len() < count {
            let executable = std::env::current_exe().map_err(|error| io::cannot("find", "glc".as_ref(), error))?;
            let (mut runner, is_human) = (Runner::new(&executable), self.console.is_human());
            let announce = move |notice: browser::Notice<'_>| notice::announce(notice, is_human);
            let own = || Arc::new(Browsers::new(executable, self.shared.listen.clone(), announce));
            runner.browsers = self.runners.first().map_or_else(own, |first| Arc::clone(&first.browsers));
            self.runners.push(runner);
        }
        for runner in self.runners.iter_mut() {
            (runner.gpu, runner.timeout, runner.readback) =
                (self.shared.devices().remove(0), self.shared.timeout(), self.shared.readback.into());
            runner.cross_check = !self.shared.no_cross_check;
        }
        Ok(())
    }
}

/// The whole program.
pub fn main() -> ExitCode {
    match std::env::args_os().nth(1).as_ref().and_then(|argument| argument.to_str()) {
        Some(egl::WORKER_ARGUMENT) => return u8::from(egl::serve().is_err()).into(),
        Some(browser::KEEPER_ARGUMENT) => {
            return u8::from(browser::keep().inspect_err(|error| eprintln!("{error}")).is_err()).into();
        }
        Some(serve::ARGUMENT) => {
            return on_large_stack(|| serve::serve().inspect_err(|error| eprintln!("{error}")).is_err().into());
        }
        _ => {}
    }
    let cli = Cli::parse();
    match cli.shared.color {
        ColorChoice::Auto => {}
        ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
    on_large_stack(move || {
        let mut runners = Vec::new();
        if cli.shared.watch && cli.check_usage().is_ok() {
            watch::repeat(&cli.shared, || cli.round(&mut runners))
        } else {
            cli.round(&mut runners).0
        }
    })
}

fn on_large_stack(work: impl FnOnce() -> u8 + Send + 'static) -> ExitCode {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(Code::Internal.exit_status()).into()
}

impl Cli {
    /// Does the command once. Gives its exit status and the paths that it depended on.
    fn round(&self, runners: &mut Vec<Runner>) -> (u8, Vec<PathBuf>) {
        let mut console = Console::new(&self.shared, matches!(self.command, Command::Check(_)));
        let watched = self.execute(runners, &mut console);
        (console.finish(), watched)
    }

    fn execute(&self, runners: &mut Vec<Runner>, console: &mut Console) -> Vec<PathBuf> {
        let mut shell = Shell { shared: &self.shared, console, runners, watched: Vec::new() };
        let has_compute = self.shared.engine.iter().any(|&engine| Engine::from(engine) == Engine::Compute);
        match self.command {
            Command::Run(_) | Command::Test(_) | Command::Bench(_) | Command::Inspect(_) if !has_compute => {
                shell.warn_of_idle_block("add `--engine compute`");
            }
            Command::Tune(_) => shell.warn_of_idle_block("`tune` picks its own blocks, and `--blocks` says how many"),
            _ => {}
        }
        let outcome = self.check_usage().and_then(|()| match &self.command {
            Command::Build(args) => args.execute(&mut shell),
            Command::Check(args) => args.execute(&mut shell),
            Command::Run(args) => args.execute(&mut shell),
            Command::Test(args) => args.execute(&mut shell),
            Command::Bench(args) => args.execute(&mut shell),
            Command::Tune(args) => args.execute(&mut shell),
            Command::Inspect(args) => args.execute(&mut shell),
            Command::Info(args) => args.execute(&mut shell),
            Command::New(args) => args.execute(&mut shell),
            Command::Explain(args) => args.execute(&mut shell),
            Command::Schema => manual::schema(&mut shell),
            Command::Completions(args) => args.execute::<Self>(&mut shell),
            Command::Man(args) => args.execute::<Self>(&mut shell),
        });
        if let Err(error) = outcome {
            shell.console.report(error.diagnostics());
        }
        shell.watched
    }

    fn check_usage(&self) -> Result<()> {
        let (Self { command, shared }, devices) = (self, self.shared.devices());
        let message =
            if matches!(shared.format, Format::Github | Format::Sarif) && !matches!(command, Command::Check(_)) {
                "only `check` has the formats `github` and `sarif`"
            } else if shared.engine.len() > 1 && !matches!(command, Command::Bench(_)) {
                "only `bench` takes more than one engine"
            } else if devices.len() > 1 && !matches!(command, Command::Test(_) | Command::Run(_) | Command::Check(_)) {
                "only `test`, `run` and `check` take more than one device"
            } else if shared.listen.is_some() && !devices.contains(&Gpu::Browser("remote".to_owned())) {
                "`--listen` is for `--browser remote`"
            } else if shared.watch
                && !matches!(command, Command::Build(_) | Command::Check(_) | Command::Run(_) | Command::Test(_))
            {
                "only `build`, `check`, `run` and `test` can watch"
            } else {
                return Ok(());
            };
        Err(Diagnostic::error(Code::Usage, message).into())
    }
}
