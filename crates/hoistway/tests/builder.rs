//! The builder's errors and results, and the ready conventions.

use hoistway::{
    Allocator, Block, Builder, Class, Convention, Effort, Location, Operand, Register, RegisterSet,
    Value,
};

/// The message with which a function with one variable, `x`, is refused.
fn refusal(fill: impl FnOnce(&mut Builder, Value)) -> String {
    let mut builder = Builder::new();
    let x = builder.variable("x", Class::Int);
    fill(&mut builder, x);
    let machine = Convention::system_v().machine;
    let result = builder.finish().and_then(|program| {
        program.allocate(&mut Allocator::default(), &machine, Effort::Full).map(drop)
    });
    result.unwrap_err().to_string()
}

#[test]
fn an_unassigned_variable_is_named() {
    let message = refusal(|builder, x| {
        let (arm, join) = (builder.block(), builder.block());
        builder.branch([], [arm, join]);
        builder.start(arm);
        builder.instruction([Operand::write(x)]);
        builder.jump(join);
        builder.start(join);
        builder.exit([Operand::read(x)]);
    });
    assert_eq!(message, "inst3 reads `x`, which some path to it does not assign");
}

#[test]
fn a_result_that_a_shared_pad_reads_is_named() {
    let message = refusal(|builder, x| {
        let [second, done, pad] = [(); 3].map(|()| builder.block());
        for normal in [second, done] {
            builder.invoke([Operand::write(x)], RegisterSet::EMPTY, normal, [pad]);
            builder.start(normal);
        }
        builder.exit([]);
        builder.start(pad);
        builder.exit([Operand::read(x)]);
    });
    assert!(message.contains("assigns `x` too late for block3"), "{message}");
}

#[test]
fn misuse_is_an_error() {
    type Misuse = fn(&mut Builder, Value);
    let cases: [(Misuse, &str); 6] = [
        (|_, _| {}, "block0 has no instructions"),
        (|it, x| _ = it.instruction([Operand::write(x)]), "block0 does not end in a branch"),
        (|it, _| _ = it.jump(Block::new(7)), "branches to a block that does not exist"),
        (|it, x| _ = it.exit([Operand::write(x); 2]), "assigns the same variable"),
        (|it, _| _ = it.exit([Operand::read(Value::new(0, Class::Float))]), "is no variable"),
        (|it, _| _ = (it.exit([]), it.start(Builder::ENTRY), it.exit([])), "belongs to no block"),
    ];
    for (misuse, expected) in cases {
        let message = refusal(misuse);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_deep_nest_gets_one_parameter_for_each_counter_and_needs_no_stack() {
    const DEPTH: usize = 20_000;
    let mut builder = Builder::new();
    let mut open = Vec::new();
    for _ in 0..DEPTH {
        let (counter, header) = (builder.variable("i", Class::Int), builder.block());
        builder.instruction([Operand::write(counter)]);
        builder.jump(header);
        builder.start(header);
        open.push((counter, header));
    }
    // With the tests at the bottom, the frontiers together are quadratic in size.
    for (counter, header) in open.into_iter().rev() {
        let exit = builder.block();
        builder.instruction([Operand::write(counter), Operand::read(counter)]);
        builder.branch([], [header, exit]);
        builder.start(exit);
    }
    builder.exit([]);
    let program = builder.finish().unwrap();
    let function = program.function();
    assert_eq!(function.blocks().flat_map(|block| function.parameters(block)).count(), DEPTH);
}

#[test]
fn frequencies_decide_which_arm_pays_for_a_copy() {
    for (left, right) in [(99.0, 1.0), (1.0, 99.0)] {
        let mut builder = Builder::new();
        let x = builder.variable("x", Class::Int);
        let [first, second, join] = [(); 3].map(|()| builder.block());
        builder.branch([], [first, second]);
        for (block, number, frequency) in [(first, 1, left), (second, 2, right)] {
            builder.start(block);
            builder.set_frequency(block, frequency);
            builder.instruction([Operand::write(x).fixed(Register::new(Class::Int, number))]);
            builder.jump(join);
        }
        builder.start(join);
        let exit = builder.exit([Operand::read(x)]);
        [Builder::ENTRY, join].into_iter().for_each(|block| builder.set_frequency(block, 100.0));
        let (program, machine) = (builder.finish().unwrap(), Convention::system_v().machine);
        let placement =
            program.allocate(&mut Allocator::default(), &machine, Effort::Full).unwrap();
        let hot = Register::new(Class::Int, if left > right { 1 } else { 2 });
        assert_eq!(placement.locations(exit), [Location::Register(hot)]);
        assert_eq!(Vec::from_iter(placement.edits().iter().map(|edit| edit.value)), [Some(x)]);
    }
}

#[test]
fn triples_choose_their_conventions() {
    for (triple, expected) in [
        ("x86_64-unknown-linux-gnu", Some(Convention::system_v())),
        ("x86_64-apple-darwin", Some(Convention::system_v())),
        ("x86_64-unknown-none", Some(Convention::system_v())),
        ("x86_64-pc-windows-gnu", Some(Convention::windows_x64())),
        ("x86_64-unknown-uefi", Some(Convention::windows_x64())),
        ("aarch64-pc-windows-msvc", Some(Convention::aarch64())),
        ("i686-unknown-linux-gnu", None),
    ] {
        assert_eq!(Convention::for_triple(&triple.parse().unwrap()), expected, "{triple}");
    }
}

/// Stored documents name two of these machines, so they must never change.
#[test]
fn conventions_have_the_registers_of_their_abis() {
    for (convention, allocatable, callee_saved, preferred) in [
        (Convention::system_v(), [0xffcf, 0xffff, 0], [0xf008, 0, 0], [0x0fc7, 0xff, 0]),
        (Convention::windows_x64(), [0xffcf, 0xffff, 0], [0xf0c8, 0xffc0, 0], [0x0f07, 0x3f, 0]),
        (
            Convention::aarch64(),
            [0x1ff8_ffff, 0xffff_ffff, 0],
            [0x1ff8_0000, 0xff00, 0],
            [0xffff, 0xffff_00ff, 0],
        ),
    ] {
        let Convention { machine, call_clobbers, .. } = &convention;
        let sets = [machine.allocatable, convention.callee_saved, machine.preferred];
        assert_eq!(sets, [allocatable, callee_saved, preferred].map(RegisterSet::from_masks));
        assert_eq!(*call_clobbers | convention.callee_saved, machine.allocatable);
        assert_eq!(machine.slot_size, [1, 2, 1]);
        let passing = Class::ALL.map(|it| [convention.arguments(it), convention.results(it)]);
        assert!(passing.into_iter().flatten().flatten().all(|&it| call_clobbers.contains(it)));
    }
}
