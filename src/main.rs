//! The `glc` command.

fn main() -> std::process::ExitCode {
    glc::cli::main()
}
