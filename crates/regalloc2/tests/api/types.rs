//! The encodings and printed forms that clients depend on.

use regalloc2::RegClass::{Float, Int, Vector};
use regalloc2::checker::CheckerErrors;
use regalloc2::*;

#[test]
fn register_encodings() {
    const LAST: PReg = PReg::new(63, Vector);
    assert_eq!((LAST.index(), LAST.hw_enc(), LAST.class()), (191, 63, Vector));
    assert_eq!(PReg::from_index(67), PReg::new(3, Float));
    assert_eq!(PReg::default().as_valid(), None);
    assert_eq!(VReg::new(7, Float).bits(), 29);
    assert!(VReg::new(7, Vector) < VReg::new(8, Int));
    // Cranelift marks spill slots with the top bit, over any low bits.
    assert_eq!(VReg::from_bits(0x8000_0007).vreg(), 0x2000_0001);
    assert_eq!(Allocation::stack(SpillSlot::new(5)).bits(), 0x4000_0005);
    assert_eq!(Allocation::reg(LAST).bits(), 0x2000_00bf);
    assert_eq!(ProgPoint::after(Inst::new(4)).next(), ProgPoint::before(Inst::new(5)));
    assert!(ProgPoint::invalid().inst().is_invalid());
}

#[test]
fn printed_forms() {
    let (vreg, preg) = (VReg::new(7, Float), PReg::new(3, Float));
    let slot = Allocation::stack(SpillSlot::new(2));
    assert_eq!(format!("{vreg} {preg} {slot} {}", Allocation::none()), "v7 p3f stack2 none");
    assert_eq!(
        Operand::reg_fixed_def_at_start(vreg, preg).to_string(),
        "Def@Early: v7f fixed(p3f)"
    );
    assert_eq!(RegAllocError::BB(Block::new(1)).to_string(), "BB(Block(1))");
}

#[test]
fn every_operand_keeps_its_parts() {
    use OperandConstraint::*;
    for class in [Int, Float, Vector] {
        let vreg = VReg::new(VReg::MAX - 1, class);
        let fixed = (0..64).map(|number| FixedReg(PReg::new(number, class)));
        let numbered = (0..32).map(Reuse).chain((0..7).map(|power| Limit(1 << power)));
        for constraint in fixed.chain(numbered).chain([Any, Reg, Stack]) {
            for kind in [OperandKind::Def, OperandKind::Use] {
                for pos in [OperandPos::Early, OperandPos::Late] {
                    let made = Operand::new(vreg, constraint, kind, pos);
                    let parts = (made.vreg(), made.constraint(), made.kind(), made.pos());
                    assert_eq!(parts, (vreg, constraint, kind, pos));
                    assert_eq!(Operand::from_bits(made.bits()), made);
                    assert_eq!(made.as_fixed_nonallocatable(), None);
                }
            }
        }
        let preg = PReg::new(4, class);
        assert_eq!(Operand::fixed_nonallocatable(preg).as_fixed_nonallocatable(), Some(preg));
    }
}

#[test]
fn register_sets() {
    const SET: PRegSet = PRegSet::empty().with(PReg::new(1, Float)).with(PReg::new(63, Int));
    // The emitter of stack switches takes its temporaries from the low end.
    assert_eq!(SET.into_iter().map(PReg::index).collect::<Vec<_>>(), [63, 65]);
    assert_eq!(SET.max_preg(), Some(PReg::new(1, Float)));
    assert!(SET.is_empty(Vector) && !SET.is_empty(Int));
    assert_eq!(((SET & SET.invert()).len(), (SET | SET.invert()).len()), (0, 256));
    let mut low = PRegSet::empty();
    low.add_up_to(PReg::new(2, Float));
    low.remove(PReg::new(0, Int));
    assert_eq!(low, (1..66).map(PReg::from_index).collect());
}

#[test]
fn shared_types_cross_threads() {
    fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(Ctx, MachineEnv, CheckerErrors, RegAllocError)>();
}
