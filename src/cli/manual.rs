//! The commands that print a part of glc's own manual.

use std::path::PathBuf;

use clap::CommandFactory;
use serde_json::json;

use super::Shell;
use crate::diagnostic::{Code, Result};
use crate::{front, io};

/// Say what a diagnostic means and how to fix it, or list the codes
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  glc explain\n  glc explain zero-divisor")]
pub struct Explain {
    /// The code in a diagnostic's brackets
    #[arg(value_parser = super::args::code)]
    code: Option<Code>,
}

impl Explain {
    pub(super) fn execute(&self, shell: &mut Shell<'_>) -> Result<()> {
        for code in self.code.as_ref().map_or(Code::ALL, std::slice::from_ref) {
            match (shell.console.is_human(), self.code) {
                (false, _) => shell.console.json(&json!({"code": code.name(), "explanation": code.explanation()})),
                (true, Some(_)) => shell.console.line(format!("{code}\n\n{}", code.explanation())),
                (true, None) => shell.console.line(code),
            }
        }
        Ok(())
    }
}

pub fn schema(shell: &mut Shell<'_>) -> Result<()> {
    shell.console.bytes(front::SCHEMA.as_bytes());
    Ok(())
}

/// Print a script that makes a shell complete glc's commands
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glc completions bash > ~/.local/share/bash-completion/completions/glc")]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub(super) fn execute<Cli: CommandFactory>(&self, shell: &mut Shell<'_>) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "glc", &mut script);
        shell.console.bytes(&script);
        Ok(())
    }
}

/// Print the man page, or write one for each command
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  glc man | man -l -\n  glc man -o ~/.local/share/man/man1")]
pub struct Man {
    /// The folder for the pages
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Man {
    pub(super) fn execute<Cli: CommandFactory>(&self, shell: &mut Shell<'_>) -> Result<()> {
        if let Some(folder) = &self.output {
            let written =
                std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
            return written.map_err(|error| io::cannot("write", folder, error));
        }
        let mut page = Vec::new();
        clap_mangen::Man::new(Cli::command())
            .render(&mut page)
            .map_err(|error| io::cannot("write", "glc.1".as_ref(), error))?;
        shell.console.bytes(&page);
        Ok(())
    }
}
