//! The `glc` command.

// On Linux it replaces `malloc` too, which ANGLE calls for every node of its trees.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    glc::cli::main()
}
