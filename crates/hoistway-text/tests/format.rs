//! What the format's words mean, which spellings agree, and what errors say.

use hoistway::{Block, Class, Constraint, Edge, Inst, Operand, Position, Register, Timing, Value};
use hoistway_text::{Document, machines, parse_all};

/// Uses every word of version 1. It must open unchanged in every release.
const VERSION_1: &str = include_str!("version1.hw");

fn parse(text: &str) -> Document {
    text.parse().unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

#[test]
fn version_1_keeps_its_meaning() {
    let document = parse(VERSION_1);
    assert_eq!(document.to_string(), VERSION_1);
    assert_eq!(document.name.as_deref(), Some("wasm[0]::f #1"));
    assert_eq!(document.counts, [u64::MAX, 1, 0]);
    assert_eq!(document.predecessor_lists(), [vec![Block::new(2)], vec![], vec![Block::new(1)]]);
    let function = &document.function;
    assert_eq!(function.instruction_range(Block::new(0)), Inst::new(2)..Inst::new(3));
    assert_eq!(function.clobbers(Inst::new(0)).len(), 3);
    let operands = [
        Operand::write(Value::new(300, Class::Int)).fixed(Register::new(Class::Int, 0)),
        Operand::write(Value::new(7, Class::Float)).with(Constraint::Any).at(Timing::Early),
        Operand::reserved(Register::new(Class::Int, 4)),
    ];
    assert_eq!(function.operands(Inst::new(0)), operands);
    let edits = document.allocation.unwrap().edits;
    let positions = [
        Position::After(Inst::new(0)),
        Position::Before(Inst::new(1)),
        Position::Before(Inst::new(2)),
        Position::Edge(Edge::new(0)),
        Position::Edge(Edge::new(0)),
        Position::Edge(Edge::new(0)),
    ];
    assert!(edits.iter().map(|edit| edit.position).eq(positions));
}

#[test]
fn spacing_and_line_ends_change_nothing() {
    let variants = [
        format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n")),
        VERSION_1.replace(' ', "\t\u{a0}").replace('\n', " # note\n\n"),
        VERSION_1.replace('\n', " # note\r"),
        VERSION_1.replace(", ", ",").replace(" -> ", "->").trim_end().to_owned(),
    ];
    for variant in variants {
        assert_eq!(parse(&variant), parse(VERSION_1));
    }
}

#[test]
fn short_forms_equal_long_ones() {
    let short = "machine x86_64\nblock0\ninst9: op def v0\njump v0 block0";
    let long = "hoistway 1\nmachine p0i-p3i, p6i-p15i, p0f-p15f\npreferred p0-p2 p6-p11 p0f-p7f
        slot_size 1 2 1\ncost 2 p3 p12-p15
        block0():\ninst0: op late def v0i:reg\ninst1: branch early use v0i\n-> block0()";
    assert_eq!(parse(short), parse(long));
    assert_eq!(parse("machine aarch64").machine, machines::aarch64());
}

#[test]
fn malformed_functions_and_allocations_survive() {
    let text = "machine\nentry block9\nop v1f:p3\nblock0 instructions(inst7..inst2):\n-> block8(v1)
        block1 instructions(inst1..inst3):\nreturn -> block1\nbranch\nblock2:\nop def v1:subset(9)";
    let unsorted = "machine p0\nblock0:\nop\nafter inst5 move p0 -> p1\nbefore inst0 move p1 -> p0";
    for document in [text, unsorted].map(parse) {
        assert_eq!(parse(&document.to_string()), document);
    }
}

#[test]
fn a_file_can_hold_several_documents() {
    let text = format!("{VERSION_1}{VERSION_1}hoistway 1\nnonsense\n{VERSION_1}");
    let parsed: Vec<bool> = parse_all(&text).map(|document| document.is_ok()).collect();
    assert_eq!(parsed, [true, true, false]);
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let cases = [
        ("", "line 1, column 1: the document has no `machine` line"),
        ("hoistway 2", "line 1, column 1: the file has format version 2"),
        ("machine riscv", "line 1, column 9: expected `x86_64`, `aarch64` or registers"),
        ("machine p3-p1", "line 1, column 9: a range of registers must ascend"),
        ("machine\nmachine", "line 2, column 1: `machine` is given twice; a line `hoistway 1`"),
        ("cost 1 p0\nmachine", "line 1, column 1: `cost` must follow"),
        ("machine\n\n  op v0:p64", "line 3, column 9: expected a register,"),
        ("machine\nop v1073741824", "line 2, column 4: expected a value"),
        ("machine\nop v0:reuse(256)", "line 2, column 13: expected a whole number of at most 8"),
        (
            "machine\nblock4000000000:",
            "line 2, column 1: there is a block4000000000, but no block0",
        ),
        ("machine\nblock0:\nblock0:", "line 3, column 1: block0 is given twice"),
        ("machine\njump block0", "line 2, column 6: an edge needs a block"),
        ("machine\nop v0@p0, v1", "line 2, column 11: in an allocation every operand"),
        ("machine\ninst1: op\nlabel 0 inst0..inst1 v0", "line 2, column 1: this is inst0"),
        ("machine\nafter move p0 -> p1", "line 2, column 1: no instruction comes before"),
        ("machine\nhoistway 1", "line 2, column 1: a second document"),
    ];
    for (text, expected) in cases {
        let error = text.parse::<Document>().unwrap_err().to_string();
        assert!(error.starts_with(expected), "{text:?} gave {error:?}");
    }
}
