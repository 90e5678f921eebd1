//! Shapes on which other allocators have been reported to panic or miscompile.

use crate::allocates;
use crate::common::repeat;

allocates! {
    /// regalloc2 issue 53.
    use_and_def_fixed_to_one_register_while_the_input_lives_on:
        "machine p0-p2; block0:; op def v0, def v1; op v0:p0, v1, def v2:p0, def v3:p2
         op v0, v2; return v3",
    /// regalloc2 pull request 74.
    fixed_use_in_a_clobbered_register_that_lives_on:
        "machine p0-p1; block0:; op def v0; op v0:p0 clobbers(p0); return v0:p0",
    /// regalloc2 pull request 85.
    call_result_that_is_split_again_and_again: format!(
        "machine p0-p2; block0:; op def v0; op v0:p0, def v1:p0 clobbers(p1-p2); {} return v0, v1",
        repeat("op v1:p1 clobbers(p0-p2); op v1:p2;", 0..8)
    ),
    /// regalloc2 pull request 220.
    call_that_mentions_related_values_many_times:
        "machine p0-p2; block0:; op def v0; op def v1:reuse(1), v0
         op v1:p0, v1, v0:p1, late v1:any, v0:any clobbers(p0-p2); return v0, v1",
    /// Wasmtime issue 10741, and regalloc2 issue 217.
    call_with_a_thousand_results: format!(
        "machine x86_64; block0:; op def v1000:p0 {} clobbers(p1-p2 p6-p11); {} return v1000",
        repeat("def v#:any", 0..1000),
        repeat("op v#;", 0..1000)
    ),
    /// regalloc2 pull request 249.
    wide_limit_must_leave_room_for_narrow_ones:
        "machine p0-p7; block0:; op def v0:p0, def v1:p5, def v2:p6
         return v0:limit(8), v1:limit(2), v1:limit(2), v2:limit(2)",
    /// Wasmtime pull request 6726.
    classes_with_equal_slot_sizes:
        "machine p0 p0f; block0:; op def v0; op clobbers(p0); op v0, def v1f; op clobbers(p0f)
         jump block1(v1f); block1(v2f):; op def v3:stack, v2f:stack; return v2f, v3",
    /// regalloc2 pull request 149.
    cycle_of_slots_with_a_scratch_register:
        "machine p0; scratch p1, none, none; block0:; op def v0:stack, def v1:stack, def v2:stack, def v3
         jump block1(v0, v1, v2)
         block1(v4, v5, v6):; op v4:stack, v5:stack, v6:stack, v3; jump block1(v5, v6, v4)",
    /// regalloc2 pull request 111.
    parallel_copy_with_a_cycle_a_chain_and_a_fan:
        "machine p0-p4; block0:; op def v0:p0, def v1:p1, def v2:p2, def v3:p3
         return v1:p0, v0:p1, v1:p2, v2:p3, v3:p4, v0:stack",
    /// Wasmtime issue 8180.
    several_stack_uses_of_one_value:
        "machine p0-p1; block0:; op def v0:p0; op v0:stack, late v0:stack, v0:p1; op v0:stack; return v0",
    /// Wasmtime issue 11544.
    throwing_call_through_a_register_that_clobbers_all:
        "machine x86_64; block0:; op def v0:p7, def v1
         branch v1, v0:p7, def v2:p0, def v3:p2 clobbers(p1 p3-p15 p0f-p15f) -> block1, block2
         block1:; jump block3(v0); block2:; jump block3(v1); block3(v4):; return v4:p0",
    /// Wasmtime issue 11545.
    call_that_defines_its_own_branch_arguments:
        "machine p0-p2; block0:; op def v0
         branch late v0:any, def v1:p0, def v2:p1 clobbers(p2) -> block1(v1, v2), block2(v1)
         block1(v3, v4):; return v3:p1, v4:p0; block2(v5):; return v5:p2, v0:p0",
    /// Wasmtime issue 9980: copies belong before the whole branch or in its successors.
    two_way_branch_into_merges:
        "machine p0f-p1f; block0:; op def v0f:p0f, def v1f:p1f; branch v0f, v1f -> block1, block2
         block1:; jump block3(v0f, v1f); block2:; jump block3(v1f, v0f)
         block3(v2f, v3f):; return v2f:p0f, v3f:p1f",
    /// regalloc2 issue 191.
    branch_with_a_fixed_use_and_a_def:
        "machine p0-p1; block0:; op def v0:p0; branch v0:p1, def v1:p0 -> block1, block2
         block1:; return v1:p1; block2:; return v0:p0",
    /// Wasmtime pull request 3645.
    wide_and_narrow_slots_side_by_side:
        "machine x86_64; block0:; op def v0f, def v1, def v2f, def v3
         op clobbers(p0-p15 p0f-p15f); return v0f, v1, v2f, v3",
    operand_forms_that_cranelift_never_emits:
        "machine p0-p1; memory p8-p9; repeated_defs; block0:; op def v0:p8, def v1:p9, def v2:p5
         op reserved p4, def v3, def v3, v2; return v0:p9, v1:p8, v2:p5, v3:stack",
}
