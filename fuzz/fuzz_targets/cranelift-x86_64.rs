//! The campaign's `cranelift-x86_64` target, for `cargo fuzz`.
#![no_main]

libfuzzer_sys::fuzz_target!(
    |bytes: &[u8]| hoistway_fuzz::Target::CraneliftX86_64.assert_holds(bytes)
);
