//! The work of `hoistway reduce` and `hoistway doctor`. It is kept apart from the command so that
//! it builds and is tested without Wasmtime.

#![forbid(unsafe_code)]

pub mod doctor;
pub mod reduce;
