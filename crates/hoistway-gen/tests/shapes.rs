//! The scaling shapes are valid, and grow in proportion to their size.

use hoistway::{Allocator, EditKind, Effort, Function};
use hoistway_gen::shapes::SHAPES;
use hoistway_text::machines;

fn weight(function: &Function) -> usize {
    let edges = function.blocks().flat_map(|block| function.edges(block));
    let arguments: usize = edges.map(|edge| 1 + function.arguments(edge).len()).sum();
    function.instructions().len() + function.all_operands().len() + arguments
}

#[test]
fn ten_times_the_size_is_ten_times_the_input() {
    for shape in SHAPES {
        let total = |size| shape.build(size, &machines::x86_64()).iter().map(weight).sum::<usize>();
        let growth = total(10_000) as f64 / total(1000) as f64;
        assert!((9.5..10.1).contains(&growth), "{} grows {growth} times", shape.name);
    }
}

#[test]
fn every_shape_can_be_allocated() {
    let mut allocator = Allocator::default();
    for machine in [machines::x86_64(), machines::aarch64()] {
        for shape in SHAPES {
            for function in [0, 3, 70].into_iter().flat_map(|size| shape.build(size, &machine)) {
                for effort in [Effort::Full, Effort::Quick] {
                    let result = allocator.allocate(&function, &machine, effort);
                    assert_eq!(result.err(), None, "{}", shape.name);
                }
            }
        }
    }
}

#[test]
fn a_tangle_keeps_most_parameters_in_registers_past_its_budget() {
    let (machine, mut allocator) = (machines::x86_64(), Allocator::default());
    let tangle = SHAPES.iter().find(|shape| shape.name == "tangle").unwrap();
    let function = &tangle.build(2000, &machine)[0];
    let edits = &allocator.allocate(function, &machine, Effort::Full).unwrap().edits;
    let spills = edits.iter().filter(|edit| edit.kind() == EditKind::Spill).count();
    assert!(spills < 2000, "{spills} spills for 8000 parameters");
    assert!(allocator.exceeded_budget());
}
