//! Each heuristic, pinned by the edits that it leaves in a small function.

mod common;

use common::{allocate, kinds, parse};
use hoistway::EditKind::{self, Move, Reload, Spill};
use hoistway::{Access, Location, Position};
use hoistway_text::Document;

/// A call as Cranelift's x86-64 back end describes it.
const CALL: &str = "clobbers(p0-p2, p6-p11)";

/// The kinds of the edits in each block, and the number of costly registers that are written.
fn outcome(text: &str) -> (Vec<Vec<EditKind>>, usize) {
    let text = text.replace("CALL", CALL);
    let Document { function, machine, .. } = parse(&text);
    let allocation = allocate(&text).unwrap();
    let in_block = |block| {
        let edits = allocation.edits.iter().filter(|edit| match edit.position {
            Position::Before(inst) | Position::After(inst) => {
                function.instruction_range(block).contains(&inst)
            }
            Position::Edge(_) => panic!("these functions have their edges split"),
        });
        edits.map(|edit| edit.kind()).collect()
    };
    let operands = function.all_operands().iter().zip(&allocation.locations);
    let defs = operands.filter(|(operand, _)| operand.access == Access::Def).map(|(_, &it)| it);
    let copies = allocation.edits.iter().flat_map(|edit| edit.action.destinations());
    let written: Vec<Location> = defs.chain(copies).collect();
    let costly = machine.allocatable.iter().filter(|&register| {
        machine.first_use_cost[register.index()] > 0
            && written.contains(&Location::Register(register))
    });
    (function.blocks().map(in_block).collect(), costly.count())
}

fn edits(text: &str) -> Vec<Vec<EditKind>> {
    outcome(text).0
}

#[test]
fn the_furthest_next_use_is_evicted() {
    let text = "machine p0-p2; block0:; op def v0; op def v1; op def v2; op def v3; op v3;
        op v0; op v2; op v0; return v1";
    assert_eq!(edits(text), [[Spill, Reload]]);
}

#[test]
fn a_value_is_stored_once_for_many_reloads() {
    let text = "machine p0; block0:; op def v0; op def v1; op v0; op def v2; op v0; op def v3;
        return v0";
    assert_eq!(edits(text), [[Spill, Reload, Reload, Reload]]);
}

#[test]
fn an_invariant_is_reloaded_before_its_loop() {
    let text = "machine p0-p1; block0:; op def v0; op clobbers(p0-p1); jump block1;
        block1:; op v0; branch block2, block3; block2:; jump block1; block3:; return";
    assert_eq!(edits(text), [vec![Spill, Reload], vec![], vec![], vec![]]);
}

#[test]
fn what_a_loop_does_not_use_leaves_before_it() {
    let text = "machine p0-p1; block0:; op def v0; jump block1;
        block1:; op def v1 def v2; op v1 v2; branch block2, block3;
        block2:; jump block1; block3:; return v0";
    assert_eq!(edits(text), [vec![Spill], vec![], vec![], vec![Reload]]);
}

#[test]
fn an_invariant_that_a_loop_evicts_is_stored_outside_it() {
    let text = "machine p0-p1; block0:; op def v0; jump block1;
        block1:; op def v1 def v2; op v1 v2; op v0; branch block2, block3;
        block2:; jump block1; block3:; return";
    assert_eq!(edits(text), [vec![Spill], vec![Reload], vec![], vec![]]);
}

#[test]
fn a_rare_call_in_a_loop_pays_for_itself() {
    // The call is not marked cold, as in Wasmtime's fuel checks.
    let text = "machine p0-p3; block0:; op def v0 def v1; jump block1(v0);
        block1(v2):; op v1 v2; branch block2, block3;
        block2:; op clobbers(p0-p3); jump block4; block3:; jump block4;
        block4:; op def v3:reuse(1) v2 v1; branch block5, block6;
        block5:; jump block1(v3); block6:; return v3";
    let mut expected = vec![vec![]; 7];
    expected[2] = vec![Spill, Spill, Reload, Reload];
    assert_eq!(edits(text), expected);
}

#[test]
fn epoch_checks_leave_nested_counting_loops_clean() {
    let text = "machine x86_64; block0:; op def v0:p7; op def v1 v0; op def v2; jump block1(v2);
        block1(v3):; op v1; branch block2, block3;
        block2:; op v0:p7 CALL; jump block4; block3:; jump block4;
        block4:; op def v4; jump block5(v4);
        block5(v5):; op v1; branch block6, block7;
        block6:; op v0:p7 CALL; jump block8; block7:; jump block8;
        block8:; op def v6:reuse(1) v5; branch block9, block10; block9:; jump block5(v6);
        block10:; op def v7:reuse(1) v3; branch block11, block12; block11:; jump block1(v7);
        block12:; return";
    let edits = edits(text);
    assert_eq!([1, 3, 4, 5, 7, 8, 9, 10, 11].map(|block| edits[block].len()), [0; 9]);
}

#[test]
fn what_only_a_cold_call_needs_loses_its_register_first() {
    let text = "machine p0-p2; block0:; op def v0; op def v1; op def v2; jump block1;
        block1:; op def v3 v0 v1; op v3; branch block2, block3;
        block2:; op v2:p0 clobbers(p0-p2); jump block4; block3:; jump block4;
        block4:; jump block1";
    let edits = edits(text);
    assert_eq!([1, 3, 4].map(|block| edits[block].len()), [0; 3]);
}

#[test]
fn unrolled_code_costs_no_more_than_the_order_with_the_fewest_reloads() {
    // Five vectors are read in turn through four registers. That order misses at every fourth
    // read, and stores all five.
    let defs: String = (0..5).map(|value| format!("op def v{value}f;")).collect();
    let reads: String = (0..40).map(|read| format!("op v{}f;", read % 5)).collect();
    let edits = edits(&format!("machine p0f-p3f; block0:; {defs} {reads} return")).concat();
    assert!(edits.len() <= 40 / 4 + 5, "{edits:?}");
}

#[test]
fn an_interpreter_keeps_its_state_in_registers_though_a_handler_calls() {
    let state = "v10 v11 v12 v13 v14 v15 v16 v17";
    let defs = state.replace('v', "def v");
    let mut text = format!("machine x86_64; block0:; op def v0 {defs}; jump block1(v0);");
    text += "block1(v1):; op def v2 v1; branch v2 -> block2, block3, block4, block5, block6;";
    for (block, value) in [(2, "v3"), (3, "v4"), (4, "v5")] {
        text += &format!(
            "block{block}:; op {state}; op def {value}:reuse(1) v1; jump block1({value});"
        );
    }
    text += "block5:; op CALL; jump block1(v1); block6:; return";
    assert_eq!(edits(&text)[1..5], [[]; 4]);
}

#[test]
fn a_back_edge_stays_empty_though_the_old_value_is_still_needed() {
    let text = "machine p0-p3; block0:; op def v0; jump block1(v0);
        block1(v1):; op def v2 v1; op v1 v2; branch block2, block3;
        block2:; jump block1(v2); block3:; return";
    assert_eq!(edits(text), [vec![], vec![Move], vec![], vec![]]);
}

#[test]
fn a_back_edge_stays_empty_though_the_exit_needs_the_old_value() {
    let text = "machine p0-p3; block0:; op def v0; jump block1(v0);
        block1(v1):; op def v2 v1; op v2; branch block2, block3;
        block2:; jump block1(v2); block3:; return v1";
    assert_eq!(edits(text), [vec![], vec![Move], vec![], vec![]]);
}

#[test]
fn an_input_that_is_evicted_unread_is_not_copied_first() {
    let text = "machine p0-p2; block0:; op def v0; op def v1:reuse(1) v0;
        op def v2; op def v3; op v1 v2 v3; return v0";
    assert_eq!(edits(text), [[Spill, Reload]]);
}

#[test]
fn a_callee_avoids_the_registers_of_its_arguments() {
    let text = "machine x86_64; block0:; op def v0:p7; op def v1 v0;
        op v1 v0:p0 v0:p7 CALL; return";
    assert_eq!(edits(text), [[Move]]);
}

#[test]
fn a_long_life_avoids_the_register_of_the_result() {
    let text = "machine p0-p3; block0:; op def v0; branch block1, block2;
        block1:; op def v1; jump block3(v1); block2:; op def v2; jump block3(v2);
        block3(v3):; op v0; return v3:p0";
    assert_eq!(edits(text), vec![vec![]; 4]);
}

#[test]
fn both_arms_define_a_parameter_in_one_register() {
    let text = "machine p0-p3; block0:; op def v0 def v1; branch block1, block2;
        block1:; op def v2 v0; op v1; jump block3(v2);
        block2:; op def v3 v1; jump block3(v3); block3(v4):; return v4:p3";
    assert_eq!(edits(text), [[]; 4]);
}

#[test]
fn a_two_address_chain_starts_in_the_register_of_the_argument_it_becomes() {
    let text = "machine x86_64; block0:; op def v0; op def v1; op def v2:reuse(1) v1 v0;
        op def v3:reuse(1) v2; op v3:p8 v0:p6 CALL; return";
    assert_eq!(edits(text), [[]]);
}

#[test]
fn a_chain_whose_source_crosses_calls_takes_one_copy() {
    let text = "machine x86_64; block0:; op def v0; op def v1:reuse(1) v0; op def v2:reuse(1) v1;
        op def v3:reuse(1) v2; op v3; op CALL; op v0; op CALL; op v0; op CALL; op v0; return";
    assert_eq!(outcome(text), (vec![vec![Move]], 1));
}

#[test]
fn a_value_that_is_passed_twice_is_loaded_once() {
    let text = "machine p0-p1; block0:; op def v0; op clobbers(p0-p1); return v0:p0 v0:p1";
    assert_eq!(edits(text), [[Spill, Reload, Move]]);
}

#[test]
fn a_value_that_a_call_will_displace_makes_way_for_an_argument() {
    let text =
        "machine p0-p1; block0:; op def v0:p0; op def v1; op v1:p0 clobbers(p0-p1); return v0";
    assert_eq!(edits(text), [[Spill, Reload]]);
}

#[test]
fn a_temporary_avoids_a_register_that_is_about_to_be_fixed() {
    let text = "machine p0-p2; block0:; op def v0; op def v1; op v1:p0; return v0";
    assert_eq!(edits(text), [[]]);
}

#[test]
fn a_fast_path_takes_no_callee_saved_register() {
    let text = "machine x86_64; block0:; op def v0:p7 def v1:p6; op v0; branch block1, block2;
        block1:; op def v2 v0 v1; return v2:p0;
        block2 cold:; op CALL; op v0 v1; op CALL; op def v3 v0 v1; return v3:p0";
    let (edits, costly) = outcome(text);
    assert_eq!((&edits[..2], costly), (&[vec![], vec![]][..], 0));
}

#[test]
fn a_loop_without_calls_takes_no_callee_saved_register() {
    let text = "machine x86_64; block0:; op def v0; op def v1 def v2 def v3 def v4 def v5 def v6;
        jump block1(v0); block1(v7):; op v1 v2 v3 v4 v5 v6; op def v8:reuse(1) v7;
        branch block2, block3; block2:; jump block1(v8); block3:; return";
    assert_eq!(outcome(text), (vec![vec![]; 4], 0));
}

#[test]
fn values_that_cross_a_call_in_a_loop_earn_callee_saved_registers() {
    let text = "machine x86_64; block0:; op def v0 def v1; jump block1;
        block1:; op v0 v1; op CALL; branch block2, block3; block2:; jump block1; block3:; return";
    assert_eq!(outcome(text), (vec![vec![]; 4], 2));
}

#[test]
fn a_result_that_is_only_needed_in_memory_goes_straight_there() {
    let text = "machine x86_64; block0:; op def v0:p0; op CALL; return v0:stack";
    assert_eq!(outcome(text), (vec![vec![Spill]], 0));
}

#[test]
fn the_frame_follows_the_largest_arm() {
    let mut text = String::from("machine p0-p1; block0:; branch block1, block2, block3;");
    for arm in 1..=3 {
        let values = format!("v{arm}0 v{arm}1");
        let defs = values.replace('v', "def v");
        text += &format!("block{arm}:; op {defs}; op clobbers(p0-p1); return {values};");
    }
    assert_eq!(allocate(&text).unwrap().frame_size, 2);
}

#[test]
fn a_parameter_in_memory_shares_its_arguments_slot() {
    let text = "machine p0; block0:; branch block1, block2;
        block1:; op def v0:stack; jump block3(v0); block2:; op def v1:stack; jump block3(v1);
        block3(v2):; return v2:stack";
    let allocation = allocate(text).unwrap();
    assert_eq!((kinds(&allocation), allocation.frame_size), (vec![], 1));
}

#[test]
fn given_frequencies_decide_which_arm_pays() {
    let text = |calling: f32| {
        format!(
            "machine p0; block0 frequency(1):; op def v0; branch block1, block2;
            block1 frequency({calling}):; op clobbers(p0); jump block3;
            block2 frequency({}):; jump block3; block3 frequency(1):; op v0; return",
            1.0 - calling
        )
    };
    assert_eq!(edits(&text(0.01)), [vec![], vec![Spill, Reload], vec![], vec![]]);
    assert_eq!(edits(&text(0.99)), [vec![Spill], vec![], vec![], vec![Reload]]);
}

#[test]
fn a_value_is_not_reloaded_after_each_of_several_rare_calls() {
    let arm = |n: usize| {
        let [call, skip, join] = [1, 2, 3].map(|offset| 3 * n + offset);
        format!(
            "branch block{skip}, block{call}; block{call}:; op clobbers(p0-p1); jump block{join};
            block{skip}:; jump block{join}; block{join}:"
        )
    };
    let arms = [0, 1, 2, 3, 4].map(arm).join(";");
    let text =
        format!("machine p0-p1; block0:; op def v0; op clobbers(p0-p1); op v0; {arms}; return v0");
    assert_eq!(kinds(&allocate(&text).unwrap()), [Spill, Reload, Reload]);
}

#[test]
fn a_def_whose_parameters_register_is_taken_goes_on_to_the_next() {
    // `block2` offers `p1` to `v4`, but `v3` is there. The loop wants `v4` back in `p0`.
    let text = "machine p0-p2; block0:; op def v0:p0; jump block1(v0);
        block1(v1):; op v1; op def v2:p1; branch block2, block3; block2:; jump block4(v2);
        block3:; op def v3:p1; op def v5:p0; op def v6, v5; op v3; jump block4(v6);
        block4(v4):; branch block5, block6; block5:; jump block1(v4); block6:; return";
    assert_eq!(edits(text)[3], []);
}

#[test]
fn waiting_values_leave_callee_saved_registers_to_the_arms_of_a_match() {
    let waiting: Vec<_> = (10..110).map(|number| format!("op def v{number}")).collect();
    let waiting = waiting.join(";");
    let text = format!(
        "machine x86_64; block0:; {waiting}; jump block1; block1:; op def v0, v10; op CALL; op v0;
        jump block2; block2:; {}; return",
        waiting.replace("def ", "")
    );
    assert!(!edits(&text)[1].contains(&Reload));
}
