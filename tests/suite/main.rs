//! Tests of the `glc` binary and of the library's public API. On Linux they need Mesa.

mod arithmetic;
mod blame;
mod bless;
mod browsers;
mod built_ins;
mod calls;
mod canvas;
mod cases;
mod data_files;
#[cfg(target_os = "linux")]
mod device_choice;
mod devices;
mod diagnostics;
mod examples;
mod format_1;
mod frames;
mod generated;
mod generator;
mod hosts;
mod includes;
mod indexing;
mod library;
mod linking;
mod modules;
mod optimizer;
mod pictures;
mod portability;
mod reports;
#[cfg(target_os = "linux")]
mod robustness;
mod sampling;
mod sanitizer;
mod semantics;
mod shaders;
mod support;
mod tfjs;
mod vertices;
mod workflow;
