//! AArch64: three addresses, all in registers. `x16` is not allocatable, and serves as a temporary.

use hoistway::{Action, Location, Operand, RegisterSet, Value};

use crate::target::{Operator, Target};

pub struct Aarch64;

impl Target for Aarch64 {
    fn runtime(&self) -> &'static str {
        r#"    .section .note.GNU-stack, "", %progbits
    .section .rodata
.Lformat:
    .string "%ld\n"
    .text
    .balign 4
    .globl main
main:
    b tiny_main
tiny_print:
    mov x1, x0
    adrp x0, .Lformat
    add x0, x0, :lo12:.Lformat
    b printf
"#
    }

    fn constrain(
        &self,
        _: Operator,
        [result, left, right]: [Value; 3],
    ) -> ([Operand; 3], RegisterSet) {
        ([Operand::write(result), Operand::read(left), Operand::read(right)], RegisterSet::EMPTY)
    }

    fn binary(&self, operator: Operator, locations: [Location; 3]) -> String {
        let [result, left, right] = locations.map(name);
        let plain = |mnemonic| format!("{mnemonic} {result}, {left}, {right}");
        let compare = |condition| format!("cmp {left}, {right}; cset {result}, {condition}");
        match operator {
            Operator::Add => plain("add"),
            Operator::Subtract => plain("sub"),
            Operator::Multiply => plain("mul"),
            Operator::Divide => plain("sdiv"),
            Operator::Remainder => {
                format!("sdiv x16, {left}, {right}; msub {result}, x16, {right}, {left}")
            }
            Operator::Less => compare("lt"),
            Operator::Greater => compare("gt"),
            Operator::Equal => compare("eq"),
            Operator::Unequal => compare("ne"),
        }
    }

    fn constant(&self, to: Location, number: i64) -> String {
        let (to, part) = (name(to), |shift: u32| (number >> shift) as u16);
        let upper = [16, 32, 48].into_iter().filter(|&shift| part(shift) != 0);
        let upper = upper.map(|shift| format!("; movk {to}, {}, lsl {shift}", part(shift)));
        format!("mov {to}, {}{}", part(0), String::from_iter(upper))
    }

    fn edit(&self, action: Action) -> String {
        let Action::Copy { from, to } = action else { unreachable!("the machine has no swaps") };
        match (from, to) {
            (Location::Slot(_), _) => format!("ldr {}, {}", name(to), name(from)),
            (_, Location::Slot(_)) => format!("str {}, {}", name(from), name(to)),
            _ => format!("mov {}, {}", name(to), name(from)),
        }
    }

    fn call(&self, label: &str) -> String {
        format!("bl {label}")
    }

    fn jump(&self, label: &str) -> String {
        format!("b {label}")
    }

    fn branch_if_zero(&self, condition: Location, label: &str) -> String {
        format!("cbz {}, {label}", name(condition))
    }

    fn enter(&self, bytes: u32) -> String {
        format!("stp x29, x30, [sp, -16]!; mov x29, sp; mov x16, {bytes}; sub sp, sp, x16")
    }

    fn leave(&self) -> String {
        "mov sp, x29; ldp x29, x30, [sp], 16; ret".into()
    }
}

fn name(location: Location) -> String {
    match location {
        Location::Register(register) => format!("x{}", register.number()),
        Location::Slot(slot) => format!("[sp, {}]", 8 * slot.raw()),
    }
}
