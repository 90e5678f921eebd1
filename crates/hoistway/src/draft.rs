//! The walk's result: copies in parallel groups, with slots still named by their variables.

use alloc::vec::Vec;

use index_vec::IndexVec;

use crate::graph::{LinkId, NodeId};
use crate::ids::{Maybe, Span, id};
use crate::mask::{Mask, Reg};
use crate::stream::Var;
use crate::{Position, Reason};

id!(pub(crate) GroupId, "group{}");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Register(Reg),
    /// The slot of this variable.
    Slot(Var),
    /// The slot in which this parameter of a pad arrives.
    Inbox(Var),
    /// Where a recomputable variable comes from, and where a needless store goes.
    Nowhere,
}

impl Place {
    #[inline]
    pub fn registers(self) -> Mask {
        match self {
            Place::Register(register) => register.mask(),
            _ => Mask::EMPTY,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    /// The variable that is read.
    pub var: Var,
    pub from: Place,
    pub to: Place,
    pub reason: Reason,
    /// Whether the slot of `var` already holds it.
    pub is_stored: bool,
    /// Whether a later phase found the copy needless.
    pub is_cancelled: bool,
}

impl Transfer {
    #[inline]
    pub fn new(var: Var, from: Place, to: Place, reason: Reason) -> Self {
        Self { var, from, to, reason, is_stored: from == Place::Slot(var), is_cancelled: false }
    }

    /// A store of `var` in its own slot.
    #[inline]
    pub fn store(var: Var, from: Reg, reason: Reason) -> Self {
        Self::new(var, Place::Register(from), Place::Slot(var), reason)
    }
}

/// What a run of instructions does to the registers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Effects {
    /// Those that it reads before it writes them.
    pub reads: Mask,
    pub writes: Mask,
}

impl Effects {
    /// Appends an instruction.
    #[inline]
    pub fn then(&mut self, reads: Mask, writes: Mask) {
        self.reads |= reads - self.writes;
        self.writes |= writes;
    }

    /// The registers that are live before the run, given those live after it.
    #[inline]
    pub fn live_before(self, live: Mask) -> Mask {
        (live - self.writes) | self.reads
    }
}

/// Copies that all read before any of them writes.
#[derive(Clone, Copy)]
pub(crate) struct Group {
    pub transfers: Span,
    pub position: Position,
    pub frequency: f32,
    /// The instructions since the node's previous group.
    pub before: Effects,
    /// The registers that something reads later. Known after pruning.
    pub live_after: Mask,
}

impl Group {
    /// Whether `transfer`, one of this group's, is still needed.
    #[inline]
    pub fn performs(&self, transfer: &Transfer) -> bool {
        !transfer.is_cancelled && (transfer.to.registers() - self.live_after).is_empty()
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct NodeDraft {
    pub groups: Span,
    /// The instructions after the last group.
    pub tail: Effects,
}

#[derive(Default)]
pub(crate) struct Draft {
    pub transfers: Vec<Transfer>,
    pub groups: IndexVec<GroupId, Group>,
    pub nodes: IndexVec<NodeId, NodeDraft>,
    pub links: IndexVec<LinkId, Maybe<GroupId>>,
    /// The operands that are in their variable's slot.
    pub slot_operands: Vec<(u32, Var)>,
    /// The register of each variable right after its definition, if a store could go there.
    pub births: IndexVec<Var, Option<Reg>>,
    /// The registers that are free of cost, or that the walk may have written.
    pub usable: Mask,
}

/// A length of the draft's lists, to which they can be cut back.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    transfers: usize,
    pub groups: usize,
    slot_operands: usize,
}

impl Draft {
    /// Makes a group of the transfers that belong to none yet, if there are any.
    #[inline]
    pub fn close_group(
        &mut self,
        position: Position,
        frequency: f32,
        before: Effects,
    ) -> Maybe<GroupId> {
        let start = self.groups.last().map_or(0, |group| group.transfers.end as usize);
        let transfers = Span::new(start, self.transfers.len());
        if transfers.is_empty() {
            return Maybe::NONE;
        }
        Maybe::some(self.groups.push(Group {
            transfers,
            position,
            frequency,
            before,
            live_after: Mask::ALL,
        }))
    }

    #[inline]
    pub fn transfers_of(&self, group: &Group) -> &[Transfer] {
        &self.transfers[group.transfers.range()]
    }

    pub fn mark(&self) -> Mark {
        Mark {
            transfers: self.transfers.len(),
            groups: self.groups.len(),
            slot_operands: self.slot_operands.len(),
        }
    }

    pub fn rewind(&mut self, mark: Mark) {
        self.transfers.truncate(mark.transfers);
        self.groups.truncate(mark.groups);
        self.slot_operands.truncate(mark.slot_operands);
    }
}
