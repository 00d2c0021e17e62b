#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| glc::fuzz::includes(bytes));
