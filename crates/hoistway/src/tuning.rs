//! Every constant that steers a choice or bounds some work.

/// Keeps a frequency positive, finite and within what `f32` sums can bear.
#[inline]
pub fn bounded(frequency: f32) -> f32 {
    if frequency > 1e-9 { frequency.min(1e12) } else { 1e-9 }
}

pub const ITERATIONS: f32 = 5.0;
pub const LOOP_EXIT: f32 = 0.6;
pub const COLD: f32 = 0.001;
pub const CALL_THEN_EXIT: f32 = 0.1;
pub const CALLING_ARM: f32 = 0.25;
pub const FREQUENT: f32 = 0.15;
pub const LIKELY: f32 = 0.6;
pub const RIVAL: f32 = 0.5;
pub const MOVE: f32 = 0.75;
pub const JUMP: f32 = 0.6;
pub const STORE: f32 = 1.0;
pub const FIRST_USE: f32 = 1.3;
pub const PRESSURE_SAVING: f32 = 1.0;
pub const IDLE_PARAMETER: f32 = 0.02;
pub const BEYOND_LOOP: f32 = 1e9;
pub const EARLY_MOVE: f32 = 0.5;
pub const EARLY_STORE: f32 = 0.9;
pub const EDGE_RELOAD: f32 = 1.7;
pub const SURVIVOR_IN_LOOP: f32 = 1.0;
pub const ADMISSION: f32 = 1.0;
pub const ATTEMPTS: u32 = 2;
pub const SINK_DEPTH: usize = 4;
pub const CLAIMS: usize = 4;
pub const USES_AHEAD: usize = 4;
pub const CROSSINGS: u32 = 64;
pub const NUMBERS_PER_MENTION: usize = 16;
pub const LIVENESS_WORDS: usize = 2;
pub const LIVENESS_SWEEPS: usize = 32;
pub const SHORT_INTERVAL: usize = 256;
pub const LOOP_WORK: usize = 32;
pub const LABEL_WORK: usize = 256;
pub const WEB_WORK: usize = 64;
pub const PRUNING_SWEEPS: usize = 16;
pub const MATCHING_STEPS: usize = 1 << 22;
pub const MATCHING_DEPTH: usize = 256;
pub const BACK_JUMP: f32 = 1.5;
pub const SKIPPING_ARM: f32 = 1.3;
pub const NONZERO_ARM: f32 = 1.5;
pub const CROWDED: f32 = 0.07;
pub const SIZE: f32 = 0.05;
pub const SLOT_PROBES: usize = 16;
