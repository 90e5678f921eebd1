//! One deliberately wrong allocation for each kind of fault, beside its nearest correct one.

use hoistway::{Allocation, Inst, Position};
use hoistway_check::{Error, check};
use hoistway_text::Document;

const MACHINE: &str =
    "machine p0-p3 p0f-p1f; memory p8-p9; scratch p7, none, none; slot_size 1, 2, 4";

/// Checks `body`, whose lines may be separated by `;`, after `tamper` has changed its allocation.
fn verdict(body: &str, tamper: impl FnOnce(&mut Allocation)) -> Result<(), Error> {
    let text = format!("{MACHINE}; frame 4; {body}").replace(';', "\n");
    let Document { function, machine, allocation, .. } = text.parse().expect(&text);
    let mut allocation = allocation.expect("the text has an allocation");
    tamper(&mut allocation);
    check(&function, &machine, &allocation)
}

/// Each `{right|wrong}` in `template` offers a choice. All the right ones pass, and all the wrong
/// ones fail with `message`.
#[track_caller]
fn assert_caught(template: &str, message: &str) {
    let choose = |side| -> String {
        let parts = template.split(['{', '}']);
        parts.map(|part| part.split('|').nth(side).unwrap_or(part)).collect()
    };
    assert_eq!(verdict(&choose(0), |_| {}), Ok(()));
    let error = verdict(&choose(1), |_| {}).expect_err("the fault is caught").to_string();
    assert!(error.contains(message), "{error}");
}

macro_rules! faults {
    ($($name:ident: $template:literal => $message:literal,)*) => {
        $(#[test] fn $name() { assert_caught($template, $message) })*
    };
}

// Constraints.
faults! {
    register_in_slot: "block0:; return def v0@{p0|slot0}" => "not an allocatable register",
    stack_in_register: "block0:; return def v0:stack@{slot0|p0}" => "is not a slot",
    fixed_def: "block0:; return def v0:p1@{p1|p0}" => "not its fixed register",
    fixed_use_of_branch:
        "block0:; op def v0@p0; move p0 -> p1; branch v0:p1@{p1|p0} -> block1; block1:; return"
        => "operand 0 of inst1 has v0i in p0i, which is not its fixed register",
    reserved_operand: "block0:; return reserved p5@{p5|p0}" => "not its fixed register",
    limit: "block0:; return def v0:limit(2)@{p1|p2}" => "not below its limit",
    limit_in_slot: "block0:; return def v0:limit(2)@{p1|slot0}" => "not an allocatable register",
    subset: "subset 0 p1 p3; block0:; return def v0:subset(0)@{p3|p2}" => "outside its subset",
    reuse: "block0:; op def v0@p0; return def v1:reuse(1)@{p0|p1}, v0@p0" => "that it reuses",
    late_def_beside_reuse:
        "block0:; op def v0@p0; return def v1:reuse(1)@p0, v0@p0, def v2:p2@{p2|p3}"
        => "not its fixed register",
    operand_class: "block0:; return def v0f@{p0f|p0}" => "wrong class",
    non_allocatable: "block0:; return def v0:any@{p3|p5}" => "not an allocatable register",
    scratch_operand: "block0:; return def v0@{p3|p7}" => "not an allocatable register",
    memory_operand: "block0:; return def v0{:p8|}@p8" => "not an allocatable register",
    slot_past_frame: "block0:; return def v0:any@{slot3|slot4}" => "outside the frame",
    misaligned_slot: "block0:; return def v0f:any@{slot2|slot1}" => "misaligned",
    unreachable_constraint:
        "block0:; return; block1:; return v9:p1@{p1|p0}" => "not its fixed register",
}

// Swaps, recomputations and unsplittable edges.
faults! {
    swap_without_swaps:
        "swaps {i|f}; block0:; op def v0@p0; swap p0 p1; return v0@p1" => "class without swaps",
    swap_with_memory:
        "swaps i; block0:; op def v0:p8@p8; swap p0 {p1|p8}; return" => "not have two registers",
    swap_across_classes: "swaps i f; block0:; swap p0 {p1|p1f}; return" => "wrong class",
    swap_moves_both:
        "swaps i; block0:; op def v0@p0 def v1@p1; swap p0 p1; return v0@p1 v1@{p0|p1}"
        => "expects v1i in p1i",
    recompute_unmarked:
        "recomputable {v0|v1}; block0:; op def v0@p0; recompute v0 -> p1; return v0@p1"
        => "not recomputable",
    recompute_parameter:
        "recomputable v0 v1; block0:; op def v0@p0; jump block1(v0); block1(v1):;
        recompute {v0|v1} -> p1; return v1@p1" => "not recomputable",
    recompute_other_value:
        "recomputable v0 v1; block0:; op def v0@p0 def v1@p1; recompute {v0|v1} -> p2; return v0@p2"
        => "the recomputation of v1i in p2i before inst1 has overwritten",
    recompute_one_of_two_arguments:
        "recomputable v0; block0:; op def v0@p0 def v1@p1; branch -> block1(v0) block1({v0|v1});
        block1(v2):; recompute v0 -> p2; return v2@p2" => "has overwritten",
    unsplittable_edge:
        "block0:; op def v0@p0; branch -> {|unsplittable} block1 block1; block1:; return v0@p0;
        on edge0 move p0 -> p1" => "cannot be split",
}

// Collisions within an instruction. The defs are dead, so no later read would notice.
faults! {
    early_def_over_use:
        "block0:; op def v0@p0; return {late|early} def v1@p0, v0@p0"
        => "operand 0 of inst1 writes p0i, which operand 1 also occupies",
    def_over_late_use:
        "block0:; op def v0@p0; return def v1@p0, {early|late} v0@p0" => "also occupies",
    reuse_over_late_use:
        "block0:; op def v0@p0; move p0 -> p1; return def v1:reuse(1)@p0, v0@p0, late v0@{p1|p0}"
        => "which operand 2 also occupies",
    two_defs: "block0:; return early def v0@p0, def v1@{p1|p0}" => "also occupies",
    two_defs_in_overlapping_slots:
        "block0:; return def v0f:any@slot0, def v1:any@{slot2|slot1}" => "also occupies",
    clobbered_def: "block0:; return def v0:any@{p1|p0} clobbers(p0)" => "instruction clobbers",
    clobbered_late_use:
        "block0:; op def v0@p0; return {early|late} v0:any@p0 clobbers(p0-p3)"
        => "instruction clobbers",
    repeated_def_apart:
        "repeated_defs; block0:; op def v0@p0, def v0@{p0|p1}; return v0@p0" => "in two locations",
    repeated_def_forbidden:
        "{repeated_defs|}; block0:; return def v0@p0, def v0@p0" => "defined again",
}

// Edits.
faults! {
    slot_to_slot: "block0:; reload slot0 -> {p0|slot1}; return" => "from memory to memory",
    memory_register_to_slot:
        "block0:; op def v0:p8@p8; move p8 -> {p0|slot1}; return" => "from memory to memory",
    move_across_classes: "block0:; move p0 -> {p1|p1f}; return" => "wrong class",
    move_to_reserved:
        "block0:; op reserved p5@p5; move p0 -> {p7|p5}; return" => "not the allocator's",
    spill_past_frame: "block0:; spill p0f -> {slot2|slot4}; return" => "outside the frame",
    edit_before_arguments:
        "block0:; {|move p0 -> p1;} op def v0:p1@p1; return" => "incoming argument",
    edit_after_terminator:
        "block0:; op; return; after {inst0|inst1} move p0 -> p1" => "follows its block's end",
    needless_edge_edit:
        "block0:; jump block1 {block1|}; block1:; return; on edge0 move p0 -> p1"
        => "needs no splitting",
}

// Values.
faults! {
    overwritten:
        "block0:; op def v0@p0; op def v1@{p1|p0}; move p0 -> p2; return v0@p2"
        => "operand 0 of inst2 expects v0i in p2i, but on some path that takes v0i from p0i, \
            which holds v1i since inst1 wrote it to p0i",
    clobbered: "block0:; op def v0@p0; op clobbers({p1|p0}); return v0@p0" => "inst1 has clobbered",
    kept_in_scratch:
        "block0:; op def v0@p0; move p0 -> {p2|p7}; op; move {p2|p7} -> p1; return v0@p1"
        => "inst1 has clobbered",
    copy_of_garbage:
        "block0:; op def v0@p0; move p3 -> {p1|p0}; return v0@p0" => "p3i, which nothing has written",
    borrowed_register_not_restored:
        "block0:; op def v0@p0; spill p0 -> slot0; move p3 -> p0; {reload slot0 -> p0;|} return v0@p0"
        => "nothing has written",
    slot_partly_overwritten:
        "block0:; op def v0f@p0f; spill p0f -> slot0; spill p0 -> {slot2|slot1}; return v0f:any@slot0"
        => "overwritten in part",
    slot_under_wider_def:
        "block0:; op def v0:any@slot1; op def v1f:any@{slot2|slot0}; return v0:any@slot1"
        => "holds v1f",
    parked_in_other_class:
        "block0:; op def v0:any@slot0; reload slot0 -> {p0|p0f}; spill {p0|p0f} -> slot2
         return v0:any@slot2" => "another class",
    stored_on_one_path:
        "block0:; op def v0@p0; branch -> block1 block2
         block1:; spill p0 -> slot0; jump block3
         block2:; {spill p0 -> slot0;|} jump block3
         block3:; return v0:any@slot0" => "nothing has written",
    swap_done_in_sequence:
        "block0:; op def v0@p0, def v1@p1; jump block1(v0, v1)
         block1(v2, v3):; op v2@p0, v3@p1; branch -> block2 block3
         block2:; move p0 -> p7; move p1 -> p0; move {p7|p0} -> p1; jump block1(v3, v2)
         block3:; return" => "inst2 expects v3i in p1i",
    stale_store_of_parameter:
        "block0:; op def v0@p0; spill p0 -> slot0; jump block1(v0)
         block1(v1):; op def v2@p0, v1:any@slot0; {spill p0 -> slot0;|} jump block1(v2)"
        => "inst2 expects v1i in slot0",
    store_before_def_in_loop:
        "block0:; jump block1
         block1:; {|spill p0 -> slot0;} op def v0@p0; {spill p0 -> slot0;|} op v0:any@slot0
         jump block1" => "nothing has written",
    lost_in_inner_loop:
        "block0:; op def v0@p0; jump block1; block1:; op v0@p0; jump block2
         block2:; branch -> block3 block4; block3:; op def v1@{p1|p0}; jump block2
         block4:; jump block1" => "holds v1i",
    branch_def_stored_too_soon:
        "block0:; op; {|spill p0 -> slot0;} branch def v0:p0@p0 -> block1(v0)
         block1(v1):; {spill p0 -> slot0;|} return v1:any@slot0" => "nothing has written",
    edit_on_wrong_edge:
        "block0:; op def v0@p0, def v1@p1; branch -> block1(v0) block1(v1); block1(v2):
         return v2@p0; on {edge1|edge0} move p1 -> p0" => "expects v2i in p0i",
    undefined: "block0:; op def v0@p0; return {v0|v1}@p0" => "without a definition",
    missing_argument:
        "block0:; op def v0@p0; jump block1{(v0)|}; block1(v1):; return" => "do not match",
    missing_successor: "block0:; jump {block0|block1}" => "is no block",
}

// Label ranges.
faults! {
    label_before_store:
        "label 1 inst0..inst4 v0; block0:; op def v0@p0; op; spill p0 -> slot0; op; return
         label 1 {inst2|inst1}..inst4 @slot0" => "label 1 at inst1 expects v0i in slot0",
    label_over_gap:
        "label 1 inst0..inst4 v0; block0:; op def v0@p0; spill p0 -> slot0; op clobbers(p0); op
         reload slot0 -> p0; return; label 1 inst1..inst4 @{slot0|p0}" => "label 1 at inst2",
    label_in_sibling_block:
        "label 1 inst0..inst4 v0; block0:; op def v0@p0; branch -> block1 block2
         block1:; move p1 -> {p2|p0}; return; block2:; return; label 1 inst1..inst4 @p0"
        => "label 1 at inst2",
    label_changes_value:
        "label 1 inst1..inst2 v0; label 1 inst2..inst3 v1; block0:; op def v0@p0, def v1@p1; op
         return; label 1 inst1..{inst2|inst3} @p0" => "expects v1i in p0i",
    label_not_requested:
        "label {1|2} inst1..inst2 v0; block0:; op def v0@p0; return; label 1 inst1..inst2 @p0"
        => "has no value",
    label_reversed:
        "label 1 inst0..inst2 v0; block0:; op def v0@p0; return; label 1 inst1..{inst2|inst0} @p0"
        => "is reversed",
    label_past_end:
        "label 1 inst0..inst3 v0; block0:; op def v0@p0; return; label 1 inst1..{inst2|inst3} @p0"
        => "past the function",
    label_ranges_overlap:
        "label 1 inst0..inst3 v0; block0:; op def v0@p0; op; return
         label 1 inst1..{inst2|inst3} @p0; label 1 inst2..inst3 @p0" => "overlaps",
}

#[test]
fn missing_location() {
    let result = verdict("block0:; return def v0@p0", |allocation| allocation.locations.clear());
    assert_eq!(result, Err(Error::LocationCount { operands: 1, locations: 0 }));
}

#[test]
fn misplaced_edits() {
    let body = "block0:; move p0 -> p1; op; move p0 -> p1; return";
    let unsorted = verdict(body, |allocation| allocation.edits.reverse());
    assert!(matches!(unsorted, Err(Error::Edit { problem: "is out of order", .. })));
    let lost = verdict(body, |it| it.edits[1].position = Position::Before(Inst::new(2)));
    assert!(matches!(lost, Err(Error::Edit { problem: "is at no instruction", .. })));
}
