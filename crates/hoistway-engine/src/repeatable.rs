//! A clock and random numbers that are the same in every run, so that counts and output are too.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use sha2::{Digest, Sha256};
use wasmtime_wasi::{Deterministic, HostMonotonicClock, HostWallClock, WasiCtxBuilder};

/// How far a clock moves each time that it is read, in nanoseconds.
const TICK: u64 = 1_000_000;

pub(crate) fn configure(wasi: &mut WasiCtxBuilder) {
    let noise = (0..u8::MAX).flat_map(|seed| Sha256::digest([seed])).collect();
    wasi.secure_random(Deterministic::new(noise))
        .wall_clock(Clock::default())
        .monotonic_clock(Clock::default());
}

#[derive(Default)]
struct Clock(AtomicU64);

impl HostMonotonicClock for Clock {
    fn resolution(&self) -> u64 {
        TICK
    }

    fn now(&self) -> u64 {
        self.0.fetch_add(TICK, Ordering::Relaxed) + TICK
    }
}

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(TICK)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(HostMonotonicClock::now(self))
    }
}
