//! The campaign's `wasmtime` target, for `cargo fuzz`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hoistway_fuzz::Target::Wasmtime.assert_holds(bytes));
