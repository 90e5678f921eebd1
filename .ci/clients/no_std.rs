//! Compiles only if none of the libraries links `std`, whose panic handler would clash with this one.

#![no_std]

pub use {hoistway, hoistway_check, hoistway_text, regalloc2};

#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
