//! What the quick effort does without looking ahead.

mod common;

use common::allocate_with;
use hoistway::EditKind::{self, Reload, Spill};
use hoistway::{Effort, Reason};

fn edits(text: &str) -> Vec<(EditKind, Reason)> {
    let allocation = allocate_with(Effort::Quick, text).unwrap();
    allocation.edits.iter().map(|edit| (edit.kind(), edit.reason)).collect()
}

#[test]
fn a_value_is_stored_once_at_its_definition() {
    let text = "machine p0; block0:; op def v0; branch block1, block2;
        block1:; op clobbers(p0); return v0; block2:; op clobbers(p0); return v0";
    let reload = (Reload, Reason::Operand);
    assert_eq!(edits(text), [(Spill, Reason::Definition), reload, reload]);
}

#[test]
fn a_value_that_a_branch_defines_is_stored_where_it_is_lost() {
    let text = "machine p0; block0:; branch def v0 -> block1; block1:; op clobbers(p0); return v0";
    assert_eq!(edits(text), [(Spill, Reason::Displaced), (Reload, Reason::Operand)]);
}

#[test]
fn a_counter_stays_in_its_register() {
    let text = "machine p0-p2; block0:; op def v0:p1; jump block1(v0);
        block1(v1):; op def v2, v1; branch block2, block3; block2:; jump block1(v2); block3:; return";
    assert_eq!(edits(text), []);
}

#[test]
fn the_busiest_value_keeps_its_register_though_it_lives_longest() {
    let text = "machine p0-p1; block0:; op def v0; op def v1; op def v2; op v0 v2; op v0; op v0;
        op v0 v1; return v0";
    assert_eq!(edits(text), [(Spill, Reason::Definition), (Reload, Reason::Operand)]);
}

#[test]
fn a_label_leaves_a_register_that_is_not_allocatable() {
    let text = "machine p1; label 0 inst1..inst4 v0; block0:; op def v0:p0; op reserved p0; op;
        return v0";
    let ranges = allocate_with(Effort::Quick, text).unwrap().label_ranges;
    let last = ranges.last().unwrap();
    assert_eq!(format!("{}..{} {}", last.start, last.end, last.location), "inst2..inst4 p1i");
}
