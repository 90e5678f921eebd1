//! Faults in an `Output`: those that only this form can have, and one in each part that is read.

use regalloc2::checker::Checker;
use regalloc2::{Allocation, Edit, Inst, Output, PReg, ProgPoint, SpillSlot};

use crate::common::{Client, document, verdict};

const ALLOCATED: &str = "
    machine p0-p1 p0f; slot_size 1, 2, 1; slots_named_by_last; frame 2
    label 1 inst1..inst4 v0f
    block0:
      op def v0f@p0f, def v1:p0@p0
      after spill p0f -> slot0
      op def v2:reuse(1)@p0, v1@p0 clobbers(p1 p0f)
      jump block1(v2)
    block1(v3):
      return v3:limit(1)@p0, v0f:stack@slot0";

fn allocated() -> (Client, Output) {
    let document = document(ALLOCATED);
    let client = Client::new(&document).unwrap();
    let mut output = client.output(&document.allocation.unwrap()).unwrap();
    output.debug_locations.push((1, before(1), before(4), slot(1)));
    (client, output)
}

fn before(inst: usize) -> ProgPoint {
    ProgPoint::before(Inst::new(inst))
}

fn slot(index: usize) -> Allocation {
    Allocation::stack(SpillSlot::new(index))
}

fn register(index: usize) -> Allocation {
    Allocation::reg(PReg::from_index(index))
}

#[test]
fn each_fault_is_caught() {
    type Tamper = fn(&mut Output);
    let faults: [(Tamper, &str); 14] = [
        (|it| it.allocs[2] = Allocation::none(), "at inst1 is neither"),
        (|it| it.allocs[2] = register(200), "at inst1 is neither"),
        (|it| it.allocs.push(register(0)), "from inst4 on"),
        (|it| it.allocs.truncate(5), "from inst3 on"),
        (|it| it.inst_alloc_offsets[1] = 3, "from inst1 on"),
        (|it| it.allocs[2] = register(1), "that it reuses"),
        (|it| it.allocs[4] = register(1), "below its limit"),
        (|it| it.allocs[5] = slot(0), "outside the frame"),
        (|it| it.num_spillslots = 1, "outside the frame"),
        (|it| it.edits[0].0 = before(2), "expects v0f in slot1"),
        (|it| it.edits[0].0 = before(2).next(), "follows its block's end"),
        (|it| it.edits[0].1 = Edit::Move { from: slot(0), to: Allocation::none() }, "is neither"),
        (|it| it.debug_locations[0].3 = register(64), "inst1 has clobbered"),
        (|it| it.debug_locations[0].2 = before(5), "past the function"),
    ];
    let (client, output) = allocated();
    assert_eq!(verdict(&client, &output), Ok(()));
    for (tamper, message) in faults {
        let mut wrong = output.clone();
        tamper(&mut wrong);
        let error = verdict(&client, &wrong).expect_err(message);
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn nothing_passes_unexamined() {
    let (client, _) = allocated();
    assert!(Checker::new(&client, &client.env).run().is_err());
}
