//! The walk's result: copies in parallel groups, with slots still named by their variables.

use alloc::vec::Vec;
use core::hint::select_unpredictable;

use index_vec::IndexVec;

use crate::graph::{LinkId, NodeId};
use crate::ids::{Maybe, Span, id, push_if};
use crate::mask::{Mask, Reg};
use crate::stream::Var;
use crate::{Position, Reason, Register};

id!(pub(crate) GroupId, "group{}");

/// An end of a copy. One numbering lets tables stand in for branches on the kind: the registers
/// come first, then [`Place::NOWHERE`] and each variable's slot. Inboxes lie far beyond.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place(u32);

impl Place {
    /// Where a recomputable variable comes from, and where a needless store goes.
    pub const NOWHERE: Self = Self(Register::PER_CLASS as u32);
    /// The index of the first variable's slot.
    pub const SLOTS: usize = Register::PER_CLASS + 1;
    const INBOXES: u32 = 1 << 31;

    #[inline]
    pub fn register(register: Reg) -> Self {
        Self(register.index() as u32)
    }

    #[inline]
    pub fn slot(var: Var) -> Self {
        Self(Self::SLOTS as u32 + var.raw())
    }

    /// The slot in which this parameter of a pad arrives.
    pub fn inbox(parameter: Var) -> Self {
        Self(Self::INBOXES + parameter.raw())
    }

    /// The first of `holders` or, if there is none, the slot of `var`.
    #[inline(always)]
    pub fn of(var: Var, holders: Mask) -> Self {
        let register = Self(holders.0.trailing_zeros());
        select_unpredictable(holders.is_empty(), Self::slot(var), register)
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn registers(self) -> Mask {
        Mask(u64::from(self.0 < Self::NOWHERE.0).wrapping_shl(self.0))
    }

    /// The variable whose slot this is.
    #[inline]
    pub fn owner(self) -> Option<Var> {
        (Self::SLOTS as u32..Self::INBOXES)
            .contains(&self.0)
            .then(|| Var::new(self.index() - Self::SLOTS))
    }

    /// The parameter whose inbox this is.
    pub fn recipient(self) -> Option<Var> {
        self.0.checked_sub(Self::INBOXES).map(Var::from_raw)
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
        Self { var, from, to, reason, is_stored: from == Place::slot(var), is_cancelled: false }
    }

    /// Whether it writes the variable's own slot, which no other copy of its group then reads.
    #[inline]
    pub fn is_own_store(&self) -> bool {
        self.to == Place::slot(self.var)
    }

    /// A store of `var` in its own slot.
    #[inline]
    pub fn store(var: Var, from: Reg, reason: Reason) -> Self {
        Self::new(var, Place::register(from), Place::slot(var), reason)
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
    /// Whether the group opens its node, ahead of the stores of parameters.
    pub is_top: bool,
    /// The instructions since the node's previous group.
    pub before: Effects,
    /// The registers that something may read later. Pruning leaves only those that it does read.
    pub live_after: Mask,
}

impl Group {
    /// Whether `transfer`, one of this group's, is still needed.
    #[inline]
    pub fn performs(&self, transfer: &Transfer) -> bool {
        !transfer.is_cancelled & (transfer.to.registers() - self.live_after).is_empty()
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct NodeDraft {
    pub groups: Span,
    /// The registers that hold a variable as the node starts, even if nothing reads them.
    pub held: Mask,
    /// The instructions after the last group.
    pub tail: Effects,
}

#[derive(Default)]
pub(crate) struct Draft {
    pub transfers: Vec<Transfer>,
    /// The number of transfers that belong to a group.
    grouped: usize,
    /// Until hoisting: the index and the frequency of each transfer that was made to write a slot.
    pub stores: Vec<(u32, f32)>,
    pub groups: IndexVec<GroupId, Group>,
    /// The groups that open their nodes.
    pub tops: Vec<GroupId>,
    /// The links whose groups need a block of their own.
    pub detours: Vec<LinkId>,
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
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    transfers: usize,
    stores: usize,
    tops: usize,
    pub detours: usize,
    pub groups: usize,
    slot_operands: usize,
}

impl Draft {
    /// Adds a transfer that may write a slot, and that executes with this `frequency`.
    #[inline(always)]
    pub fn push(&mut self, transfer: Transfer, frequency: f32) {
        let store = (self.transfers.len() as u32, frequency);
        push_if(&mut self.stores, store, transfer.to.registers().is_empty());
        self.transfers.push(transfer);
    }

    /// Lets `group` open its node.
    pub fn put_on_top(&mut self, group: GroupId) {
        self.groups[group].is_top = true;
        self.tops.push(group);
    }

    /// Makes a group of the transfers that belong to none yet, if there are any.
    #[inline]
    pub fn close_group(
        &mut self,
        position: Position,
        frequency: f32,
        before: Effects,
    ) -> Maybe<GroupId> {
        let transfers = Span::new(self.grouped, self.transfers.len());
        self.grouped = self.transfers.len();
        if transfers.is_empty() {
            return Maybe::NONE;
        }
        Maybe::some(self.groups.push(Group {
            transfers,
            position,
            frequency,
            is_top: false,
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
            stores: self.stores.len(),
            tops: self.tops.len(),
            detours: self.detours.len(),
            groups: self.groups.len(),
            slot_operands: self.slot_operands.len(),
        }
    }

    pub fn rewind(&mut self, mark: Mark) {
        self.transfers.truncate(mark.transfers);
        self.grouped = mark.transfers;
        self.stores.truncate(mark.stores);
        self.tops.truncate(mark.tops);
        self.detours.truncate(mark.detours);
        self.groups.truncate(mark.groups);
        self.slot_operands.truncate(mark.slot_operands);
    }
}
