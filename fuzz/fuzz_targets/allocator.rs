//! The campaign's `allocator` target, for `cargo fuzz`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hoistway_fuzz::Target::Allocator.assert_holds(bytes));
