//! The campaign's `cranelift-aarch64` target, for `cargo fuzz`.
#![no_main]

libfuzzer_sys::fuzz_target!(
    |bytes: &[u8]| hoistway_fuzz::Target::CraneliftAarch64.assert_holds(bytes)
);
