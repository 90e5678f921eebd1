//! The layout of the memory that a program works on.

use super::MAX_FUNCTIONS;
use crate::choices::noise;

/// One byte per function, which it sets when it is entered.
pub const ENTERED: i32 = 0;
/// A byte that every exception handler sets.
pub const CAUGHT: i32 = 7;
/// How many functions have been entered so far.
pub const CALLS: i32 = 8;
/// The offset in the log at which the next record goes.
pub const CURSOR: i32 = 12;
/// Random bits, to load and store.
pub const INTEGERS: i32 = 16;
/// Floats of modest size, as random bits would soon turn every result into a NaN.
pub const FLOATS: i32 = INTEGERS + AREA_SIZE;
pub const AREA_SIZE: i32 = 512;
/// A ring into which functions record their variables, so that a wrong value is seen even if
/// no result depends on it.
pub const LOG: i32 = FLOATS + AREA_SIZE;
pub const LOG_SIZE: i32 = 8192;
/// A record starts inside the ring, and may run past its end by this much.
pub const MAX_RECORD: i32 = 2048;

/// The memory before a run.
pub fn initial(seed: u64) -> Vec<u8> {
    // Each half is an f32 between 0.5 and 2 in magnitude, and the whole a small f64.
    const FREE_BITS: u64 = 0x80ff_ffff_80ff_ffff;
    const EXPONENTS: u64 = 0x3f00_0000_3f00_0000;

    let mut noise = noise(seed);
    let mut data = vec![0; INTEGERS as usize];
    data.extend((0..AREA_SIZE / 8).flat_map(|_| noise().to_le_bytes()));
    data.extend((0..AREA_SIZE / 8).flat_map(|_| (noise() & FREE_BITS | EXPONENTS).to_le_bytes()));
    data.resize((LOG + LOG_SIZE + MAX_RECORD) as usize, 0);
    data
}

/// The functions that ran.
pub fn entered(data: &[u8]) -> impl Iterator<Item = usize> {
    (0..MAX_FUNCTIONS).filter(|index| data[ENTERED as usize + index] != 0)
}

pub fn has_caught(data: &[u8]) -> bool {
    data[CAUGHT as usize] != 0
}
