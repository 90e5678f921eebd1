//! Why a function was refused.

use crate::{Block, Class, Inst, Register, Value};

/// A fault in the input. Well-formed functions whose operands can be satisfied never get one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named in each variant's message")]
pub enum Error {
    /// The function exceeds one of the [`limits`](crate::limits).
    #[error("the function has {count} {what}; the limit is {limit}")]
    TooLarge { what: &'static str, count: usize, limit: usize },
    /// The machine gives one register two roles, or a scratch register the wrong class.
    #[error("the machine's register {register} {problem}")]
    Machine { register: Register, problem: &'static str },
    /// The entry block does not exist, or a block's instructions or edges are malformed.
    #[error("{block} {problem}")]
    Block { block: Block, problem: &'static str },
    /// An instruction lies outside every block.
    #[error("{inst} belongs to no block")]
    StrayInstruction { inst: Inst },
    /// The entry block has parameters, which nothing could set.
    #[error("the entry block has parameters")]
    EntryParameters,
    /// An edge's arguments differ from its target's parameters in number or class.
    #[error("the arguments that {inst} passes do not match the parameters of {target}")]
    Arguments { inst: Inst, target: Block },
    /// A value has a second definition. For a parameter, `inst` is the first of its block.
    #[error("{value} is defined again at {inst}")]
    Redefined { value: Value, inst: Inst },
    /// A value is used where no definition of that number and class dominates the use.
    #[error("{inst} uses {value}, which is not defined on every path to it")]
    Undefined { value: Value, inst: Inst },
    /// An operand's constraint makes no sense.
    #[error("operand {index} of {inst} {problem}")]
    Operand { inst: Inst, index: usize, problem: &'static str },
    /// The copies of an unsplittable edge must precede its branch, which defines one of the values.
    #[error(
        "{inst} defines {value} too late for {target}: the edge between them cannot be split, \
         so its copies must precede {inst}"
    )]
    DefinedTooLate { value: Value, inst: Inst, target: Block },
    /// Two unsplittable edges join the same blocks, so the copies of both would execute.
    #[error("{inst} passes different arguments to {target} over two edges that cannot be split")]
    AmbiguousEdges { inst: Inst, target: Block },
    /// A value must be copied within memory, but no register could carry it.
    #[error("the machine has no {class:?} register to copy through")]
    NoRegisters { class: Class },
    /// No choice of registers satisfies all operands and clobbers of an instruction.
    #[error("no register is left for operand {index} of {inst}")]
    Unsatisfiable { inst: Inst, index: usize },
}
