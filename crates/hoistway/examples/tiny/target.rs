//! What the compiler needs to know of an instruction set.

use hoistway::{Action, Location, Operand, RegisterSet, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Less,
    Greater,
    Equal,
    Unequal,
}

/// Each method that returns a string returns lines of assembly, separated by `;`.
pub trait Target {
    /// Defines `main`, which calls `tiny_main`, and `tiny_print`.
    fn runtime(&self) -> &'static str;
    /// The operands and clobbers of `result = left operator right`.
    fn constrain(&self, operator: Operator, values: [Value; 3]) -> ([Operand; 3], RegisterSet);
    fn binary(&self, operator: Operator, locations: [Location; 3]) -> String;
    fn constant(&self, to: Location, number: i64) -> String;
    /// A copy or a swap.
    fn edit(&self, action: Action) -> String;
    fn call(&self, label: &str) -> String;
    fn jump(&self, label: &str) -> String;
    fn branch_if_zero(&self, condition: Location, label: &str) -> String;
    /// Makes room for a frame of `bytes`, a multiple of 16.
    fn enter(&self, bytes: u32) -> String;
    fn leave(&self) -> String;
}
