//! The campaign's `checker` target, for `cargo fuzz`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hoistway_fuzz::Target::Checker.assert_holds(bytes));
