//! Bad input gets one of upstream's errors, and the context says where and why.

use regalloc2::{Ctx, RegAllocError, run_with_ctx, ssa};

use crate::common::{Client, both_algorithms, client};

#[track_caller]
fn assert_refused(bad: &Client, error: &str, cause: &str) {
    let good = client("machine p0; block0:; return def v0");
    let mut ctx = Ctx::default();
    for options in both_algorithms() {
        let found = run_with_ctx(bad, &bad.env, &options, &mut ctx).unwrap_err().to_string();
        let message = ctx.failure().unwrap().to_string();
        assert!(found.starts_with(error) && message.contains(cause), "{found}: {message}");
        assert!(ctx.output.allocs.is_empty());

        assert_eq!(run_with_ctx(&good, &good.env, &options, &mut ctx).unwrap().allocs.len(), 1);
        assert_eq!(ctx.failure(), None);
    }
}

macro_rules! refused {
    ($($name:ident: $text:literal => $error:literal $cause:literal,)*) => {$(
        #[test]
        fn $name() {
            assert_refused(&client(concat!("machine p0-p2;", $text)), $error, $cause);
        }
    )*};
}

refused! {
    no_blocks: "" => "BB(Block(0))" "block0",
    missing_entry: "entry block4; block0:; return" => "BB(Block(4))" "block4",
    empty_block: "block0:; block1:; return" => "BB(Block(0))" "no instructions",
    block_past_the_end: "block0 instructions(inst0..inst9):; jump block0" => "BB(Block(0))" "block0",
    stray_instruction: "block0 instructions(inst0..inst1):; return; return" => "BB" "inst1",
    no_terminator: "block0:; op" => "BB(Block(0))" "does not end",
    early_terminator: "block0:; return; return" => "BB(Block(0))" "before its end",
    missing_successor: "block0:; branch -> block7, block8" => "BB(Block(0))" "does not exist",
    return_with_successor: "block0:; return -> block1; block1:; return" => "BB(Block(0))" "successors",
    entry_parameters: "block0(v0):; return" => "EntryLivein" "parameters",
    too_few_arguments: "block0:; jump block1; block1(v0):; return" => "Branch(Inst(0))" "block1",
    argument_of_another_class:
        "block0:; op def v0; jump block1(v0); block1(v1f):; return" => "Branch(Inst(1))" "block1",

    critical_edge:
        "block0:; branch -> block1, block2; block1:; jump block2; block2:; return"
        => "CritEdge(Block(0), Block(2))" "critical",
    critical_edge_into_the_entry:
        "block0:; branch -> block0, block1; block1:; return" => "CritEdge(Block(0), Block(0))" "critical",
    critical_edge_concealed_by_the_predecessor_list:
        "block0:; op def v0:p0, def v1:p1; branch -> block1(v0), block1(v1)
         block1(v2) predecessors(block0):; return v2" => "CritEdge(Block(0), Block(1))" "critical",
    operands_on_a_jump_to_a_merge:
        "block0:; op def v0; jump block1; block1:; jump v0 -> block1"
        => "DisallowedBranchArg(Inst(2))" "inst2 has operands",

    undefined: "block0:; return v3" => "SSA(VReg(vreg = 3, class = Int), Inst(0))" "inst0 uses v3i",
    invalid_vreg: "block0:; return v1073741823" => "SSA" "inst0",
    use_before_def: "block0:; op v0; return def v0" => "SSA" "inst0 uses v0i",
    def_on_one_path:
        "block0:; branch -> block1, block2; block1:; op def v0; jump block3; block2:; jump block3
         block3:; return v0" => "SSA" "uses v0i",
    two_defs: "block0:; op def v0; return def v0" => "SSA" "again at inst1",
    repeated_def_without_leave: "block0:; return def v0, def v0" => "SSA" "again at inst0",
    def_of_a_parameter:
        "block0:; op def v0; jump block1(v0); block1(v1):; return def v1" => "SSA" "v1i is defined again",
    class_changes: "block0:; op def v0; return v0f:any" => "SSA" "v0f",
    operand_number_too_high: "values 3; block0:; op; return def v3" => "SSA" "inst1 mentions v3i",
    parameter_number_too_high:
        "values 1; block0:; op def v0; jump block1(v0); block1(v9):; return" => "SSA" "inst2 mentions v9i",

    too_many_registers:
        "block0:; op; return def v0, def v1, def v2, def v3" => "TooManyLiveRegs" "inst1",
    two_values_in_one_register:
        "block0:; op def v0, def v1; return v0:p0, v1:p0" => "TooManyLiveRegs" "inst1",
    def_in_a_clobbered_register:
        "block0:; op def v0; op def v1:p0, v0:p1 clobbers(p0-p2); return v1" => "TooManyLiveRegs" "inst1",
    late_use_with_all_clobbered:
        "block0:; op def v0; return late v0 clobbers(p0-p2)" => "TooManyLiveRegs" "inst1",
    class_without_registers: "block0:; return def v0f" => "TooManyLiveRegs" "inst0",
    reuse_of_nothing: "block0:; return def v0:reuse(5)" => "TooManyLiveRegs" "operand 0 of inst0",
    reuse_of_a_def: "block0:; return def v0:reuse(1), def v1" => "TooManyLiveRegs" "of inst0",
    reuse_on_a_use: "block0:; op def v0; return v0:reuse(1), v0" => "TooManyLiveRegs" "of inst1",
    allocatable_reserved_operand: "block0:; return reserved p0" => "TooManyLiveRegs" "of inst0",

    allocatable_scratch: "scratch p1, none, none; block0:; return" => "TooManyLiveRegs" "p1i",
    allocatable_stack_slot: "memory p2; block0:; return" => "TooManyLiveRegs" "p2i",
    enormous_slot:
        "slot_size 20000000, 1, 1; block0:; return def v0" => "TooManyOperands" "one spill slot",
}

#[test]
fn register_listed_under_another_class() {
    let mut client = client("machine p0 p3f; block0:; return");
    client.env.preferred_regs_by_class.swap(0, 1);
    assert_refused(&client, "TooManyLiveRegs", "p3f is listed under another class");
}

#[test]
fn frame_too_large_to_name() {
    let defs = crate::common::repeat("def v#:stack", 0..33);
    let client = client(&format!("machine p0; slot_size 8388608, 1, 1; block0:; return {defs}"));
    assert_refused(&client, "TooManyOperands", "units of spill slots");
}

#[test]
fn validation_alone_ignores_constraints() {
    let validate = |body| {
        ssa::validate_ssa(&client(&format!("machine p0; block0:; {body}")), &Default::default())
    };
    assert!(validate("op def v0:p1, def v1:p1, reserved p0; return v0f").is_err());
    assert!(validate("op def v0:p1, def v1:p1, reserved p0; return v0").is_ok());
    assert!(matches!(validate("op def v0; return def v0"), Err(RegAllocError::SSA(..))));
    assert!(matches!(validate("op"), Err(RegAllocError::BB(_))));
}
