//! The campaign's `parser` target, for `cargo fuzz`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hoistway_fuzz::Target::Parser.assert_holds(bytes));
