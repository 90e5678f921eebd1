//! The text format for functions, machines and allocations, described in `docs/text-format.md`.
//!
//! ```
//! let text = "
//!     machine p0-p1
//!     block0:
//!       op def v0
//!       return v0:p1
//! ";
//! let document: hoistway_text::Document = text.parse()?;
//! assert_eq!(document.function.instructions().len(), 2);
//! assert_eq!(document.to_string().parse(), Ok(document));
//! # Ok::<(), hoistway_text::ParseError>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod machines;
mod parse;
mod print;
mod scan;

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use hoistway::{Allocation, Block, Function, Machine, Reason};

pub use parse::parse_all;
pub use scan::ParseError;

/// The version of the format that is written. Every earlier one can be read.
pub const VERSION: u32 = 1;

/// A function with its machine, and optionally its allocation. `Display` and `FromStr` convert it
/// to and from text without loss, even if the function is malformed.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// A name for reports.
    pub name: Option<String>,
    /// The machine to allocate for.
    pub machine: Machine,
    /// The function.
    pub function: Function,
    /// The predecessor lists that a regalloc2 client declared, where the edges imply another.
    pub predecessors: BTreeMap<Block, Vec<Block>>,
    /// The number of virtual registers that a regalloc2 client declared.
    pub value_count: Option<usize>,
    /// Whether a regalloc2 client names a wide slot by its last unit. Slots in
    /// [`Document::allocation`] are named by their first regardless.
    pub slots_named_by_last: bool,
    /// How often each block executed in a measured run, by block number, or nothing. Counts score
    /// an allocation, so the allocator never sees them.
    pub counts: Vec<u64>,
    /// An allocation of the function.
    pub allocation: Option<Allocation>,
}

impl Document {
    /// A document with nothing but `machine` and `function`.
    pub fn new(machine: Machine, function: Function) -> Self {
        Self {
            name: None,
            machine,
            function,
            predecessors: BTreeMap::new(),
            value_count: None,
            slots_named_by_last: false,
            counts: Vec::new(),
            allocation: None,
        }
    }

    /// Each block's predecessors: the declared list, or else the source of each edge that enters
    /// the block, in ascending order.
    pub fn predecessor_lists(&self) -> Vec<Vec<Block>> {
        let function = &self.function;
        let mut lists = vec![Vec::new(); function.blocks().len()];
        for block in function.blocks() {
            for edge in function.edges(block) {
                if let Some(list) = lists.get_mut(function.target(edge).index()) {
                    list.push(block);
                }
            }
        }
        for (block, declared) in &self.predecessors {
            if let Some(list) = lists.get_mut(block.index()) {
                list.clone_from(declared);
            }
        }
        lists
    }

    /// Takes one predecessor list for each block, and records those that the edges do not imply.
    pub fn declare_predecessors(&mut self, lists: impl IntoIterator<Item = Vec<Block>>) {
        self.predecessors.clear();
        let implied = self.predecessor_lists();
        let declared = self.function.blocks().zip(lists);
        self.predecessors =
            declared.filter(|(block, list)| *list != implied[block.index()]).collect();
    }
}

/// The word for each reason. An edit without one has the first.
const REASONS: [(&str, Reason); 10] = [
    ("operand", Reason::Operand),
    ("reuse", Reason::Reuse),
    ("displaced", Reason::Displaced),
    ("pressure", Reason::Pressure),
    ("definition", Reason::Definition),
    ("parameter", Reason::Parameter),
    ("merge", Reason::Merge),
    ("loop_entry", Reason::LoopEntry),
    ("back_edge", Reason::BackEdge),
    ("temporary", Reason::Temporary),
];
