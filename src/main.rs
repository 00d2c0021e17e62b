//! The `glc` command.

// It replaces `malloc` too, which ANGLE calls for every node of its trees. Other systems do not allow that.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    glc::cli::main()
}
