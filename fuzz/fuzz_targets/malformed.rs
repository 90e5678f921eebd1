//! The campaign's `malformed` target, for `cargo fuzz`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hoistway_fuzz::Target::Malformed.assert_holds(bytes));
