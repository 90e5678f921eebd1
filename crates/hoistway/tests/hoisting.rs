//! What the pass after assignment hoists out of a loop, and what it must leave there.
//!
//! Each loop clobbers `p0`, the one register that costs nothing, in a way that is no call. The
//! header's plan sees no need to pay for `p1`, so it leaves the pass all there is to do.

mod common;

use common::{allocate, parse};
use hoistway::EditKind::{self, Move, Reload, Spill};
use hoistway::Position;

const MACHINE: &str = "machine p0-p3; cost 1 p1; cost 200 p2-p3";

/// The edits in a loop that runs `body`. `v0` is in its slot as `entry` leaves for the loop.
fn in_loop(entry: &str, body: &str) -> Vec<EditKind> {
    from_block1(&format!(
        "block0:; op def v0; op clobbers(p0-p3); {entry}; block1:; op clobbers(p0); {body};
        branch block2, block3; block2:; jump block1; block3:; return"
    ))
}

/// The edits of `blocks` at the instructions of `block1` and later ones.
fn from_block1(blocks: &str) -> Vec<EditKind> {
    let text = format!("{MACHINE}; {blocks}");
    let allocation = allocate(&text).unwrap();
    let start = parse(&text).function.instruction_range(1.into()).start;
    let inside = allocation.edits.iter().filter(|edit| match edit.position {
        Position::Before(inst) | Position::After(inst) => inst >= start,
        Position::Edge(_) => false,
    });
    inside.map(|edit| edit.kind()).collect()
}

const JUMP: &str = "jump block1";

#[test]
fn an_idle_register_takes_the_invariant() {
    assert_eq!(in_loop(JUMP, "op v0"), []);
}

#[test]
fn a_use_that_needs_its_own_register_keeps_a_move() {
    assert_eq!(in_loop(JUMP, "op v0:p0"), [Move]);
    assert_eq!(in_loop(JUMP, "op def v1:reuse(1) v0"), [Move]);
}

#[test]
fn a_slot_that_the_loop_stores_is_refused() {
    assert_eq!(in_loop(JUMP, "op def v1:stack; op v1"), [Reload]);
    // The loop is so rare that `v0` is stored in it, and not at its definition.
    let text = "block0 frequency(100):; op def v0; branch block4, block3;
        block1 frequency(20):; op clobbers(p0); op v0; branch block2, block3;
        block2 frequency(19):; jump block1; block3 frequency(100):; return;
        block4 frequency(1):; jump block1";
    assert_eq!(from_block1(text), [Spill, Reload]);
}

#[test]
fn a_register_that_the_loop_writes_or_clobbers_is_refused() {
    assert_eq!(in_loop(JUMP, "op v0; op def v1:p1"), [Reload]);
    assert_eq!(in_loop(JUMP, "op v0; op clobbers(p1)"), [Reload]);
}

#[test]
fn a_register_that_the_preheaders_terminator_uses_is_refused() {
    assert_eq!(in_loop("jump clobbers(p1) -> block1", "op v0"), [Reload]);
    assert_eq!(in_loop("branch def v1:p1 -> block1", "op v0 v1"), [Reload]);
}

#[test]
fn a_register_that_the_terminator_reads_is_filled_after_it() {
    // The checker would reject a load that ran before the branch.
    assert_eq!(in_loop("op def v1:p1; branch v1:p1 -> block1", "op v0"), []);
}

#[test]
fn a_landing_pad_is_refused() {
    // The loop may not run at all, so it takes two reloads to pay for `p1`.
    let body = "op v0; op clobbers(p0); op v0";
    assert_eq!(in_loop("branch -> block1, block3", body), []);
    assert_eq!(in_loop("branch -> unsplittable block1, block3", body), [Reload, Reload]);
}
