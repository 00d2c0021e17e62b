//! Tests of the `glc` binary and of the library's public API. Those that run shaders need a GL driver.

mod bless;
mod built_ins;
mod cases;
mod data_files;
mod device_choice;
mod devices;
mod diagnostics;
mod examples;
mod generated;
mod generator;
mod indexing;
mod library;
mod modules;
mod reports;
mod robustness;
mod sanitizer;
mod semantics;
mod shaders;
mod support;
mod tfjs;
mod workflow;
