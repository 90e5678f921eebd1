//! x86-64: two-address arithmetic, operands in memory, a division in fixed registers, and swaps.

use hoistway::{
    Action, Class, Constraint, Location, Operand, Register, RegisterSet, Timing, Value,
};

use crate::target::{Operator, Target};

const RAX: Register = Register::new(Class::Int, 0);
const RDX: Register = Register::new(Class::Int, 2);

pub struct X86_64;

impl Target for X86_64 {
    fn runtime(&self) -> &'static str {
        r#"    .intel_syntax noprefix
    .section .note.GNU-stack, "", @progbits
    .section .rodata
.Lformat:
    .string "%ld\n"
    .text
    .globl main
main:
    jmp tiny_main
tiny_print:
    mov rsi, rdi
    lea rdi, [rip + .Lformat]
    xor eax, eax
    jmp printf@PLT
"#
    }

    fn constrain(
        &self,
        operator: Operator,
        [result, left, right]: [Value; 3],
    ) -> ([Operand; 3], RegisterSet) {
        let (result, left, right) =
            (Operand::write(result), Operand::read(left), Operand::read(right));
        match operator {
            Operator::Add | Operator::Subtract | Operator::Multiply => (
                [result.with(Constraint::Reuse(1)), left, right.with(Constraint::Any)],
                RegisterSet::EMPTY,
            ),
            Operator::Divide | Operator::Remainder => {
                let result = result.fixed(if operator == Operator::Divide { RAX } else { RDX });
                // `cqo` writes rdx before the divisor is read.
                (
                    [result, left.fixed(RAX), right.at(Timing::Late)],
                    RegisterSet::from_iter([RAX, RDX]),
                )
            }
            _ => ([result, left, right], RegisterSet::EMPTY),
        }
    }

    fn binary(&self, operator: Operator, locations: [Location; 3]) -> String {
        let [result, left, right] = locations.map(name);
        let compare = |condition| {
            let low = low_byte(&result);
            format!("cmp {left}, {right}; set{condition} {low}; movzx {result}, {low}")
        };
        match operator {
            Operator::Add => format!("add {result}, {right}"),
            Operator::Subtract => format!("sub {result}, {right}"),
            Operator::Multiply => format!("imul {result}, {right}"),
            Operator::Divide | Operator::Remainder => format!("cqo; idiv {right}"),
            Operator::Less => compare("l"),
            Operator::Greater => compare("g"),
            Operator::Equal => compare("e"),
            Operator::Unequal => compare("ne"),
        }
    }

    fn constant(&self, to: Location, number: i64) -> String {
        format!("mov {}, {number}", name(to))
    }

    fn edit(&self, action: Action) -> String {
        match action {
            Action::Copy { from, to } => format!("mov {}, {}", name(to), name(from)),
            Action::Swap(first, second) => {
                let [first, second] = [first, second].map(Location::Register).map(name);
                format!("xchg {first}, {second}")
            }
            Action::Recompute { .. } => unreachable!("that is a constant"),
        }
    }

    fn call(&self, label: &str) -> String {
        format!("call {label}")
    }

    fn jump(&self, label: &str) -> String {
        format!("jmp {label}")
    }

    fn branch_if_zero(&self, condition: Location, label: &str) -> String {
        format!("test {0}, {0}; jz {label}", name(condition))
    }

    fn enter(&self, bytes: u32) -> String {
        format!("push rbp; mov rbp, rsp; sub rsp, {bytes}")
    }

    fn leave(&self) -> String {
        "leave; ret".into()
    }
}

fn name(location: Location) -> String {
    const LEGACY: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
    match location {
        Location::Register(register) => match LEGACY.get(usize::from(register.number())) {
            Some(&name) => name.into(),
            None => format!("r{}", register.number()),
        },
        Location::Slot(slot) => format!("qword ptr [rsp + {}]", 8 * slot.raw()),
    }
}

/// `al` for `rax`, `sil` for `rsi`, `r8b` for `r8`.
fn low_byte(register: &str) -> String {
    match register.ends_with(|last: char| last.is_ascii_digit()) {
        true => format!("{register}b"),
        false => format!("{}l", register[1..].trim_end_matches('x')),
    }
}
