#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| glc::fuzz::lowering(text));
