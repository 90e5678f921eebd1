//! What Cranelift and Wasmtime feed an allocator, and what they silently assume of its output.

use hoistway::{Class, RegisterSet};
use hoistway_text::machines;
use regalloc2::{Block, Edit, Function, Inst, InstOrEdit, InstPosition, ProgPoint};

use crate::allocates;
use crate::common::{allocate, client, repeat};

const X64: &str = "machine x86_64; repeated_defs; block0:;";
const CLOBBER_ALL: &str = "p0-p15 p0f-p15f";

allocates! {
    reuse_of_a_later_operand:
        "machine aarch64; block0:; op def v0:p0, def v1:p1; op v1:p24, def v2:reuse(3), v1, v0
         return v0:p0, v1:p1, v2:p2",
    reused_input_that_is_also_a_late_use:
        "machine p0-p1; block0:; op def v0; op def v1:reuse(1), v0, late v0; return v1, v0",
    one_value_as_callee_and_two_arguments:
        format!("{X64} op def v0:p7; op v0, v0:p7, v0:p6 clobbers({CLOBBER_ALL}); return v0:p0"),
    free_use_avoids_the_fixed_ones:
        "machine p0-p2; block0:; op def v0:p0, def v1:p1, def v2:p2; return v0, v1:p0, v2:p1",
    dead_temporaries_are_real_writes:
        "machine p0-p4; block0:; op def v0, def v1
         op early def v2, early def v3, def v4, late v0, v1 clobbers(p0); return v0, v1, v4",
    late_fixed_use_beside_fixed_defs:
        format!("{X64} op def v0:p3, def v1:p0; op late v1:p3, early def v2, def v3:p0, v0:p0
                 return v0, v1, v3"),
    early_fixed_def:
        "machine p0-p2; block0:; op def v0:p0, def v1:p1; op v0, v1, early def v2:p0; return v2, v0",
    clobbers_of_non_allocatable_registers:
        "machine aarch64; block0:; op def v0:p0; op clobbers(p0-p18 p0f-p31f); return v0:p0",
    sparse_numbers:
        "machine p0-p1; block0:; op def v900000, def v192; return v192:p0, v900000:p1",
    arguments_on_a_multiway_branch:
        "machine p0-p1; block0:; op def v0, def v1
         branch v0, early def v2 -> block1(v1, v1), block2(v0, v1)
         block1(v3, v4):; return v3:p1, v4:p0; block2(v5, v6):; return v6:p0",
    irreducible_loop:
        "machine p0-p1; block0:; op def v0, def v1; branch -> block1, block2
         block1:; jump block3(v0); block2:; jump block4(v1)
         block3(v2):; op v2:p1, v0:p0; jump block4(v2)
         block4(v3):; op def v4:reuse(1), v3, v1; jump block3(v4)",
    tail_call_with_a_dead_fixed_def:
        format!("{X64} op def v0:p11, def v1:p0; return v0, v1:p7, early def v2:p11"),
    /// The moves for the one successor must follow the call.
    throwing_call_with_one_successor:
        format!("{X64} op def v0:p7; branch def v1:p0 clobbers(p1-p15) -> block1(v1)
                 block1(v2):; op clobbers({CLOBBER_ALL}); return v2:p1, v0:p0"),
    slots_and_registers_in_one_cycle_without_scratch:
        "machine p0-p1; block0:; op def v0:stack, def v1:stack, def v2, def v3
         jump block1(v0, v1, v2, v3)
         block1(v4, v5, v6, v7):; op v4:stack, v5:stack, v6, v7; jump block1(v5, v4, v7, v6)",
}

#[test]
fn stack_results_and_the_exception_context_are_in_slots() {
    let text = format!(
        "{X64} op def v0:p7, def v1:p6
         branch v0:p7, late v0:any, def v2:any, def v3:p0 clobbers(p1-p15) -> block1(v3), block2(v2)
         block1(v4):; return v4:p0, v1:p1
         block2(v5):; return v5:p0"
    );
    for output in allocate(&text) {
        let call = Inst::new(1);
        assert!(output.inst_allocs(call)[1..3].iter().all(|location| location.is_stack()));
        assert!(output.edits.iter().all(|edit| edit.0 != ProgPoint::after(call)));
    }
}

#[test]
fn nothing_precedes_the_incoming_arguments() {
    let text =
        format!("{X64} op def v0:p7, def v1:p6; op clobbers({CLOBBER_ALL}); return v1:p7, v0:p6");
    for output in allocate(&text) {
        assert!(output.edits[0].0 > ProgPoint::before(Inst::new(0)));
    }
}

#[test]
fn blocks_in_any_order_yield_every_edit_once() {
    let text = "machine p0-p1; entry block1
                block2(v1):; op v1:p1; return v1:p0
                block1:; op def v0:p0; op clobbers(p0-p1); jump block0
                block0:; op v0:p1; jump block2(v0)";
    let client = client(text);
    for output in allocate(text) {
        assert_eq!(output.inst_alloc_offsets, [0, 1, 2, 3, 3, 3, 4]);
        let mut steps = Vec::new();
        for block in [2, 1, 0] {
            steps.extend(output.block_insts_and_edits(&client, Block::new(block)));
        }
        let mut expected: Vec<_> =
            output.edits.iter().map(|(point, edit)| (*point, InstOrEdit::Edit(edit))).collect();
        for inst in (0..client.num_insts()).map(Inst::new) {
            let place = expected.partition_point(|step| step.0 <= ProgPoint::before(inst));
            expected.insert(place, (ProgPoint::before(inst), InstOrEdit::Inst(inst)));
        }
        let expected: Vec<_> = expected.into_iter().map(|step| step.1).collect();
        assert_eq!(format!("{steps:?}"), format!("{expected:?}"));
        assert_eq!(output.stats.edits_count, steps.len() - 7);
    }
}

#[test]
fn emission_is_given_no_self_moves() {
    let text = "machine p0-p1; block0:; op def v0:p0; jump block1(v0); block1(v1):; return v1:p0";
    for output in allocate(text) {
        assert_eq!((output.edits.len(), output.num_spillslots), (0, 0));
    }
}

#[test]
fn slot_sizes_of_absent_classes_are_never_asked_for() {
    // The size would be refused if it were read. On x86-64, reading it panics.
    allocate("machine p0-p1; slot_size 1, 2, 4000000000; block0:; return def v0:stack");
}

#[test]
fn wide_slots_go_by_their_first_or_last_unit() {
    let body = "label 1 inst1..inst3 v0f; block0:; op def v0f; op clobbers(p0f); return v0f";
    for (naming, name) in [("", 0), ("slots_named_by_last", 3)] {
        for output in allocate(&format!("machine p0f; slot_size 1, 4, 1; {naming}; {body}")) {
            let Edit::Move { to: slot, .. } = output.edits[0].1;
            assert_eq!((slot.as_stack().unwrap().index(), output.num_spillslots), (name, 4));
        }
        let text = format!(
            "machine p0f; slot_size 1, 4, 1; {naming}; {}",
            body.replace("def v0f", "def v0f:stack")
        );
        for output in allocate(&text) {
            assert_eq!(output.debug_locations[0].3.as_stack().unwrap().index(), name);
        }
    }
}

#[test]
fn labels_ignore_liveness_and_may_name_nothing() {
    let text = "machine p0-p1; values 2
                label 4 inst0..inst4 v0; label 5 inst0..inst4 v1; label 6 inst0..inst4 v1073741823
                block0:; op def v0:p1; op; op v0:p1; return";
    for output in allocate(text) {
        let [(label, start, end, location)] = output.debug_locations[..] else {
            panic!("{:?}", output.debug_locations)
        };
        assert_eq!((label, start), (4, ProgPoint::before(Inst::new(1))));
        assert!(end.pos() == InstPosition::Before && (3..=4).contains(&end.inst().index()));
        assert_eq!(location.to_string(), "p1i");
    }
}

#[test]
fn a_call_with_more_operands_than_upstream_allows() {
    let text = format!("{X64} op def v0; return {}", repeat("v0:any", 0..70_000));
    assert!(allocate(&text).iter().all(|output| output.allocs.len() == 70_001));
}

/// The registers that cost a save under the machine that `settings` describe.
fn callee_saved(settings: &str) -> RegisterSet {
    let machine = regalloc2::native::machine(&client(settings).env).unwrap();
    machine.allocatable.iter().filter(|it| machine.first_use_cost[it.index()] == 2).collect()
}

#[test]
fn callee_saved_registers_are_recognised() {
    for (name, known) in [("x86_64", machines::x86_64()), ("aarch64", machines::aarch64())] {
        let derived = regalloc2::native::machine(&client(&format!("machine {name}")).env).unwrap();
        assert_eq!(derived.first_use_cost, known.first_use_cost);
    }
    let pinned = callee_saved("machine p0-p3 p6-p14 p0f-p15f; preferred p0-p2 p6-p11 p0f-p7f");
    assert_eq!(format!("{pinned:?}"), "{p3i, p12i, p13i, p14i}");
    let riscv = callee_saved(
        "machine p5-p7 p9-p29 p0f-p31f p0v-p31v; preferred p10-p15 p10f-p15f p8v-p15v",
    );
    assert_eq!(Class::ALL.map(|class| riscv.mask(class)), [0x0ffc_0200, 0x0ffc_0300, 0]);
    assert_eq!(format!("{:?}", callee_saved("machine p0-p2; preferred p1")), "{p0i, p2i}");
}
