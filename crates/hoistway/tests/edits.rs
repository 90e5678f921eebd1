//! The edits for swaps, recomputable values, and edges that can or cannot be split.

mod common;

use common::{allocate, kinds};
use hoistway::{Edge, EditKind, Inst, Position};

#[test]
fn a_cycle_of_three_takes_two_swaps_only_where_there_are_swaps() {
    let body = "block0:; op def v0:p0 def v1:p1 def v2:p2; return v0:p1 v1:p2 v2:p0";
    let with = allocate(&format!("machine p0-p2; swaps i; {body}")).unwrap();
    assert_eq!((kinds(&with), with.frame_size), (vec![EditKind::Swap; 2], 0));
    let without = allocate(&format!("machine p0-p3; swaps f; {body}")).unwrap();
    assert_eq!(kinds(&without), [EditKind::Move; 4]);
}

#[test]
fn a_recomputable_value_is_never_stored() {
    let text = "machine p0-p1; recomputable v0; block0:; op def v0; op clobbers(p0-p1); return v0";
    let allocation = allocate(text).unwrap();
    assert_eq!((kinds(&allocation), allocation.frame_size), (vec![EditKind::Recompute], 0));
}

#[test]
fn an_operand_in_memory_still_gets_its_store() {
    let text =
        "machine p0; recomputable v0; block0:; op def v0; op clobbers(p0); op v0:stack; return v0";
    assert_eq!(kinds(&allocate(text).unwrap()), [EditKind::Spill, EditKind::Recompute]);
}

#[test]
fn an_operand_that_may_be_in_memory_is_recomputed_in_a_free_register() {
    let text = "machine p0; recomputable v0; block0:; op def v0; op clobbers(p0); return v0:any";
    assert_eq!(kinds(&allocate(text).unwrap()), [EditKind::Recompute]);
}

#[test]
fn a_copy_does_not_push_another_input_into_memory() {
    let text = "machine p0-p2; block0:; op def v0:p0 def v1:p1; op def v2:reuse(1) v1 v0:any;
        return v1 v2";
    assert_eq!(kinds(&allocate(text).unwrap()), [EditKind::Move]);
}

#[test]
fn a_recomputable_value_is_evicted_first() {
    // By distance alone, v1 would go.
    let text = "machine p0-p1; recomputable v0; block0:; op def v0 def v1; op def v2; op v2;
        op; op; op; op v0; return v1";
    assert_eq!(kinds(&allocate(text).unwrap()), [EditKind::Recompute]);
}

#[test]
fn a_recomputation_is_hoisted_out_of_a_loop_with_a_free_register() {
    let position = |body: &str| {
        let allocation = allocate(&format!(
            "machine p0-p1; recomputable v0; block0:; op def v0; op clobbers(p0-p1); jump block1;
            block1:; {body}; op v0; branch -> block1, block2; block2:; return"
        ));
        Vec::from_iter(allocation.unwrap().edits.iter().map(|edit| (edit.kind(), edit.position)))
    };
    let before = |inst| [(EditKind::Recompute, Position::Before(Inst::new(inst)))];
    assert_eq!(position("op def v1"), before(2));
    assert_eq!(position("op def v1 def v2"), before(4));
}

#[test]
fn only_edges_with_copies_need_a_block() {
    let text = "machine p0-p1; block0:; op def v0:p0 def v1:p1;
        branch v0 -> block1(v0), block1(v0), block1(v1); block1(v2):; return v2:p0";
    let allocation = allocate(text).unwrap();
    let split = Vec::from_iter(allocation.split_edges());
    assert!(split == [Edge::new(2)] || split == [Edge::new(0), Edge::new(1)], "{split:?}");
    assert_eq!(allocation.edits_at(Position::Edge(split[0])).len(), 1);
}

#[test]
fn arguments_for_a_shared_pad_are_stored_before_each_call() {
    let text = "machine p0-p3; block0:; op def v0 def v1;
        branch clobbers(p0) -> block1, unsplittable block3(v0);
        block1:; branch clobbers(p0) -> block2, unsplittable block3(v1);
        block2:; return v0; block3(v2):; op def v3:p0; return v2 v3";
    let allocation = allocate(text).unwrap();
    let at =
        |inst| allocation.edits_at(Position::Before(Inst::new(inst))).iter().map(|it| it.kind());
    assert!([1, 2].into_iter().all(|call| at(call).eq([EditKind::Spill])), "{allocation:?}");
    assert_eq!((allocation.edits.len(), allocation.frame_size), (3, 1));
}

#[test]
fn an_unsplittable_back_edge_spares_the_value_that_the_exit_needs() {
    let text = "machine p0-p1; block0:; op def v0; jump block1(v0); block1(v1):; op def v2 v1;
        branch -> unsplittable block1(v2), block2; block2:; return v1:stack";
    let allocation = allocate(text).unwrap();
    assert_eq!((allocation.split_edges().count(), allocation.frame_size), (0, 2));
}

#[test]
fn the_top_of_a_pad_in_a_loop_spares_what_the_unwinder_left() {
    let text = "machine p0-p1; block0:; op def v0; jump block1(v0); block1(v1):; op def v2:p0;
        branch v1 -> unsplittable block1(v2), block2; block2:; return v1";
    let allocation = allocate(text).unwrap();
    let top = allocation.edits_at(Position::Before(Inst::new(2))).iter();
    let written = top.flat_map(|edit| edit.action.destinations()).filter_map(|it| it.register());
    assert_eq!(Vec::from_iter(written.map(|register| register.number())), [1]);
}

#[test]
fn impossible_edges_say_why() {
    for (branch, pad, message) in [
        (
            "def v2 -> unsplittable block1(v2) block1(v0)",
            "",
            "inst1 defines v2i too late for block1",
        ),
        ("def v2 -> unsplittable block1(v0) block1(v0)", "v2", "inst1 defines v2i too late"),
        ("-> unsplittable block1(v0) unsplittable block1(v1)", "", "passes different arguments"),
    ] {
        let text = format!(
            "machine p0-p2; block0:; op def v0 def v1; branch {branch}; block1(v3):; return v3 {pad}"
        );
        let error = allocate(&text).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn inexact_liveness_never_refuses_a_pad() {
    // So many values live across so many blocks that liveness is past its budget. The first call's
    // result then seems live in the pad, which it dominates and which precedes its use.
    let (values, calls) = (5000, 300);
    let list = |word: &str| String::from_iter((0..values).map(|it| format!(" {word} v{it}:any")));
    let (end, pad, exit) = (calls + 1, calls + 2, calls + 3);
    let mut text = format!("machine p0-p3; block0:; op {}; jump block1;", list("def"));
    for block in 1..=calls {
        let (result, next) = (values + block, block + 1);
        text +=
            &format!("block{block}:; branch def v{result} -> block{next} unsplittable block{pad};");
    }
    text += &format!("block{end}:; op; jump block{exit}; block{pad}:; return; block{exit}:;");
    let allocation = allocate(&format!("{text} return v{} {}", values + 1, list(""))).unwrap();
    assert_eq!(allocation.split_edges().count(), 0);
}
