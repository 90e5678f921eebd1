//! Every constant that steers a choice or bounds some work.
//!
//! The weights were fitted to the executed edits of half of the benchmark's programs. "Costs" in
//! their comments is the rise in those edits, in points out of Ion's 100.

/// Keeps a frequency positive, finite and within what `f32` sums can bear.
#[inline]
pub fn bounded(frequency: f32) -> f32 {
    if frequency > 1e-9 { frequency.min(1e12) } else { 1e-9 }
}

// Frequencies. An arm's weight is relative to 1 for an ordinary sibling.

/// The iterations of a loop. Most loops make few: 10 costs 0.9, and 2.5 costs 0.4.
pub const ITERATIONS: f32 = 5.0;
/// An arm that leaves a loop. Exits are rescaled anyway, so 0.15 costs only 0.2.
pub const LOOP_EXIT: f32 = 0.6;
/// An arm that is marked cold or must trap.
pub const COLD: f32 = 0.001;
/// An arm that must end in a call and a bare exit, which is how a panic looks.
pub const CALL_THEN_EXIT: f32 = 0.1;
/// An arm that must call before it rejoins. 1 costs 1.6; less than this gains little and adds code.
pub const CALLING_ARM: f32 = 0.25;
/// An arm that skips ahead to a merge. 1 costs 1.7.
pub const SKIPPING_ARM: f32 = 1.3;
/// The arm on which a tested value is not zero. 0.75 costs 0.8.
pub const NONZERO_ARM: f32 = 1.5;
/// The least that a block in a loop counts for when callee-saved registers are weighed, as a long
/// run of branches makes any loop behind it look rare. None costs 0.3.
pub const RARE_LOOP: f32 = 0.03;

// Shares of another frequency.

/// Below this share of its surroundings, a path has no say. 0.5 costs 0.4.
pub const FREQUENT: f32 = 0.075;
/// From this share, a call ahead counts as certain.
pub const LIKELY: f32 = 0.6;
/// From this share, a nearer wish or obstacle overrides a farther one.
pub const RIVAL: f32 = 0.5;
/// From this share of a definition, a back edge gets its value in place. 0.7 costs 0.6.
pub const IN_PLACE: f32 = 0.3;
/// The most that an invariant weighs at a header of an irreducible graph. Such a loop is a run of
/// nodes of which one round may visit few, while its parameters are sure to be passed.
pub const TANGLED: f32 = 0.2;

// Costs, where a reload is 1.

/// A move: an instruction too, but no access to memory. 1 costs 0.4.
pub const MOVE: f32 = 0.75;
/// A store, in the choice of a victim.
pub const STORE: f32 = 1.5;
/// The jump of a block that holds only copies. It may turn out to fall through.
pub const JUMP: f32 = 0.4;
/// That jump on a back edge. The loops that matter iterate more than [`ITERATIONS`] says.
pub const BACK_JUMP: f32 = 1.5;
/// A reload on a link into a merge, which often brings a jump. 0.85 costs 0.7.
pub const EDGE_RELOAD: f32 = 1.4;
/// The code of a copy on a link, as a share of the merge's frequency. Saves 1% of edits' bytes.
pub const SIZE: f32 = 0.03;
/// The code of a store and a reload around a call, however rare. 0.05 gains 0.5 on x86-64, but adds
/// 3% to the edits in its code and 5% on aarch64, and makes some small functions' six times Ion's.
pub const CROSSING_SIZE: f32 = 0.25;
/// Scales the machine's first-use costs, which are certain where savings are guesses. 0.65 costs
/// 0.9.
pub const FIRST_USE: f32 = 1.3;
/// What one more register saves in a block that needs it.
pub const PRESSURE_SAVING: f32 = 1.0;
/// What it saves besides at each instruction that needs it. Long ciphers depend on this.
pub const CROWDED: f32 = 0.15;
/// The share of a reload that hoisting saves, as a move may have to stay.
pub const HOISTED: f32 = 0.5;
/// The least weight of an argument whose parameter is only passed on.
pub const IDLE_PARAMETER: f32 = 0.02;
/// The distance of a use after the loop, beyond any within it.
pub const BEYOND_LOOP: f32 = 1e9;

// Thresholds, as shares of the frequency of a definition.

/// From this many calls crossed, a result in a fixed register moves to safety at once.
pub const EARLY_MOVE: f32 = 1.0;
/// From this many late stores, one at the definition replaces them. 0.45 costs 0.4.
pub const EARLY_STORE: f32 = 0.9;

// How far the walk looks.

/// The walks of an innermost loop, before it may return to the best. 1 costs 1; 4 gains nothing.
pub const ATTEMPTS: u32 = 2;
/// The parameters that a hint is followed through. 1 costs 0.3.
pub const SINK_DEPTH: usize = 4;
/// The claims on registers that a definition steers clear of. None costs 1.
pub const CLAIMS: usize = 4;
/// The uses that make up a distance. 1 costs 0.2.
pub const USES_AHEAD: usize = 4;
/// The variables that compete for the seats at one call.
pub const CROSSERS: usize = 64;
/// The held slots that are tried before the frame grows. None makes frames 3% larger.
pub const SLOT_PROBES: usize = 16;

// Budgets. Past one, an analysis gives a cheaper answer that is still safe.

/// The value numbers for each operand, beyond which a search tree replaces the table.
pub const NUMBERS_PER_MENTION: usize = 16;
/// The words of the liveness matrix for each instruction.
pub const LIVENESS_WORDS: usize = 6;
/// The sweeps in which liveness must settle where loops are not known to be natural.
pub const LIVENESS_SWEEPS: usize = 32;
/// The nodes that an interval may span and still get exact liveness first.
pub const SHORT_INTERVAL: usize = 256;
/// The uses that loop headers may look at, and the work of hoisting, for each unit of size.
pub const LOOP_WORK: usize = 16;
/// The pairs of variables that may be tested for sharing a slot, likewise.
pub const WEB_WORK: usize = 16;
/// The conflicts that may be looked at to join webs, likewise.
pub const MERGING_WORK: usize = 4;
/// The labelled variables in slots that may be followed into a node, for each instruction.
pub const LABEL_WORK: usize = 256;
/// The repeated visits to each node in which register liveness must settle.
pub const PRUNING_SWEEPS: usize = 5;
/// The requests that one search for a matching may look at.
pub const MATCHING_STEPS: usize = 1 << 22;
/// The length of an augmenting path, and so the depth of the only recursion.
pub const MATCHING_DEPTH: usize = 256;
