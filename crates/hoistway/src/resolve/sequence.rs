//! Orders a parallel copy, in time linear in its size.
//!
//! A copy may run once nothing else waits to read its destination. What then remains is cycles,
//! each rotated by swaps or broken through a spare register or a temporary slot. Memory reaches
//! memory through a spare register or, if there is none, one that is borrowed and restored.

use alloc::vec::Vec;

use super::slots::Slots;
use crate::bank::Bank;
use crate::draft::{Draft, Group, Place};
use crate::job::Job;
use crate::mask::{Mask, Reg};
use crate::output::Output;
use crate::{Action, Edit, Error, Location, Position, Reason, Value};

/// A register, the source of recomputed values or a slot, in one numbering. It differs from that
/// of [`Place`] only in slots, which variables may share.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Cell(u32);

impl Cell {
    /// The source of recomputed values. Like memory, it reaches memory only through a register.
    const NOWHERE: Self = Self(Place::NOWHERE.index() as u32);

    #[inline]
    fn of_register(register: Reg) -> Self {
        Self(register.index() as u32)
    }

    /// The slot with this number within the class.
    #[inline]
    fn of_slot(slot: u32) -> Self {
        Self(Self::NOWHERE.0 + 1 + slot)
    }

    #[inline(always)]
    fn of_place(place: Place, slots: &Slots) -> Self {
        match (place.owner(), place.recipient()) {
            (Some(var), _) => Self::of_slot(slots.of(var)),
            (_, Some(parameter)) => Self::of_slot(slots.inbox(parameter)),
            _ => Self(place.index() as u32),
        }
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    fn registers(self) -> Mask {
        Mask(1u64.wrapping_shl(self.0)).only_if(self.0 < Self::NOWHERE.0)
    }

    /// The cell as a location. It must not be [`Cell::NOWHERE`].
    #[inline(always)]
    fn location(self, bank: &Bank, output: &Output) -> Location {
        let slot = || output.slot(self.0 - Self::of_slot(0).0);
        self.registers().first().map_or_else(slot, |register| bank.location(register))
    }
}

#[derive(Clone, Copy)]
struct Task {
    from: Cell,
    to: Cell,
    value: Option<Value>,
    reason: Reason,
}

/// The pending copies that involve a cell. Between groups there are none.
#[derive(Clone, Copy, Default)]
struct Traffic {
    readers: u32,
    writer: Option<u32>,
}

/// The slots for breaking a cycle and for saving a borrowed register.
const TEMPORARIES: usize = 2;

#[derive(Default)]
pub(super) struct Sequencer {
    /// The number of temporary slots in use. They follow the others.
    pub temporaries: u32,
    first_temporary: u32,
    cycle_slot: Option<u32>,
    borrow_slot: Option<u32>,
    tasks: Vec<Task>,
    traffic: Vec<Traffic>,
    /// Copies that can run: to memory, and to registers. The former go first, as until a register
    /// is filled it can carry them.
    ready: [Vec<u32>; 2],
}

/// The state while one group is emitted.
struct Emitter<'a> {
    job: &'a Job<'a>,
    own: &'a mut Sequencer,
    output: &'a mut Output,
    position: Position,
    usable: Mask,
    /// The registers that are yet to be read, or that hold their final contents.
    busy: Mask,
    /// The registers that hold their final contents.
    finished: Mask,
    borrowed: Option<Reg>,
}

impl Sequencer {
    pub fn prepare(&mut self, slots: u32) {
        (self.temporaries, self.first_temporary) = (0, slots);
        (self.cycle_slot, self.borrow_slot) = (None, None);
        self.ready.iter_mut().for_each(Vec::clear);
        self.traffic.clear();
        self.traffic.resize(Cell::of_slot(slots).index() + TEMPORARIES, Traffic::default());
    }

    #[inline(never)]
    pub fn run(
        &mut self,
        job: &Job,
        slots: &Slots,
        draft: &Draft,
        group: &Group,
        output: &mut Output,
    ) -> Result<(), Error> {
        self.tasks.clear();
        let (mut reads, mut writes) = (Mask::EMPTY, Mask::EMPTY);
        for transfer in draft.transfers_of(group).iter().filter(|it| group.performs(it)) {
            let [from, to] = [transfer.from, transfer.to].map(|place| Cell::of_place(place, slots));
            if from != to {
                let value = Some(job.stream.variables[transfer.var].value);
                self.tasks.push(Task { from, to, value, reason: transfer.reason });
                (reads, writes) = (reads | from.registers(), writes | to.registers());
            }
        }
        let finished = group.live_after - writes;
        let (position, usable, busy) = (group.position, draft.usable, finished | reads);
        Emitter { job, own: self, output, position, usable, busy, finished, borrowed: None }.order()
    }

    fn temporary(slot: &mut Option<u32>, first: u32, count: &mut u32) -> Cell {
        Cell::of_slot(*slot.get_or_insert_with(|| {
            *count += 1;
            first + *count - 1
        }))
    }
}

impl Emitter<'_> {
    fn order(&mut self) -> Result<(), Error> {
        let count = self.own.tasks.len();
        for (task, index) in self.own.tasks.iter().zip(0..) {
            self.own.traffic[task.from.index()].readers += 1;
            self.own.traffic[task.to.index()].writer = Some(index);
        }
        for index in (0..count).rev() {
            self.schedule(self.own.tasks[index].to);
        }
        self.drain()?;
        for index in 0..count {
            if self.own.traffic[self.own.tasks[index].to.index()].writer.is_some()
                && !self.rotate(index)
            {
                self.break_cycle(index)?;
                self.drain()?;
            }
        }
        self.give_back();
        Ok(())
    }

    /// Readies the copy to `cell`, if there is one and nothing waits to read the cell.
    #[inline]
    fn schedule(&mut self, cell: Cell) {
        let traffic = &mut self.own.traffic[cell.index()];
        if let Some(task) = traffic.writer.take_if(|_| traffic.readers == 0) {
            let fills_register = !self.is_memory(cell);
            self.own.ready[usize::from(fills_register)].push(task);
        }
    }

    fn drain(&mut self) -> Result<(), Error> {
        while let Some(index) = self.own.ready[0].pop().or_else(|| self.own.ready[1].pop()) {
            let task = self.own.tasks[index as usize];
            self.emit(task)?;
            self.finished |= task.to.registers();
            self.busy |= task.to.registers();
            self.finish_reading(task.from);
        }
        Ok(())
    }

    #[inline]
    fn finish_reading(&mut self, cell: Cell) {
        let traffic = &mut self.own.traffic[cell.index()];
        traffic.readers -= 1;
        if traffic.readers == 0 {
            self.busy -= cell.registers() - self.finished;
            self.schedule(cell);
        }
    }

    /// Resolves the cycle of copy `index` by swaps, if it has only registers that can be swapped.
    fn rotate(&mut self, index: usize) -> bool {
        let class = self.job.bank.class;
        let first = self.own.tasks[index];
        let before = |own: &Sequencer, task: Task| {
            let writer = own.traffic[task.from.index()].writer;
            writer.filter(|_| task.from != first.to).map(|writer| own.tasks[writer as usize])
        };
        let mut cycle = core::iter::successors(Some(first), |&task| before(self.own, task));
        if !self.job.machine.swaps[class.index()] || cycle.any(|task| self.is_memory(task.from)) {
            return false;
        }
        self.give_back();
        let mut next = Some(first);
        while let Some(task) = next {
            next = before(self.own, task);
            // Each swap hands the last copy's value on, so that it ends up in place.
            let ends = task.from.registers().first().zip(task.to.registers().first());
            if let Some((from, to)) = ends.filter(|_| next.is_some()) {
                self.record(Action::Swap(from.in_class(class), to.in_class(class)), task);
            }
            self.own.traffic[task.to.index()] = Traffic::default();
            self.finished |= task.to.registers();
        }
        true
    }

    /// Moves the source of copy `index` aside.
    fn break_cycle(&mut self, index: usize) -> Result<(), Error> {
        let task = self.own.tasks[index];
        let own = &mut *self.own;
        let spare = Self::spare(self.job, self.usable, self.busy).map(Cell::of_register);
        let aside = spare.unwrap_or_else(|| {
            Sequencer::temporary(&mut own.cycle_slot, own.first_temporary, &mut own.temporaries)
        });
        self.emit(Task { to: aside, reason: Reason::Temporary, ..task })?;
        self.busy |= aside.registers();
        self.own.tasks[index].from = aside;
        self.own.traffic[aside.index()].readers += 1;
        self.finish_reading(task.from);
        Ok(())
    }

    fn spare(job: &Job, usable: Mask, busy: Mask) -> Option<Reg> {
        let bank = &job.bank;
        ((usable - busy).prefer(bank.gratis).first()).or((bank.scratch - busy).first())
    }

    #[inline]
    fn is_memory(&self, cell: Cell) -> bool {
        (cell.registers() - self.job.bank.memory).is_empty()
    }

    #[inline]
    fn emit(&mut self, task: Task) -> Result<(), Error> {
        if !(self.is_memory(task.from) && self.is_memory(task.to)) {
            self.give_back();
            self.push(task);
            return Ok(());
        }
        let carrier = match self.borrowed.or(Self::spare(self.job, self.usable, self.busy)) {
            Some(register) => Cell::of_register(register),
            None => self.borrow()?,
        };
        self.push(Task { to: carrier, reason: Reason::Temporary, ..task });
        self.push(Task { from: carrier, ..task });
        Ok(())
    }

    fn borrow(&mut self) -> Result<Cell, Error> {
        let bank = &self.job.bank;
        let Some(register) = (bank.allocatable | bank.scratch).prefer(self.usable).first() else {
            return Err(Error::NoRegisters { class: bank.class });
        };
        self.borrowed = Some(register);
        let (from, to) = (Cell::of_register(register), self.borrow_slot());
        self.push(Task { from, to, value: None, reason: Reason::Temporary });
        Ok(from)
    }

    #[inline]
    fn give_back(&mut self) {
        if let Some(register) = self.borrowed.take() {
            let (from, to) = (self.borrow_slot(), Cell::of_register(register));
            self.push(Task { from, to, value: None, reason: Reason::Temporary });
        }
    }

    fn borrow_slot(&mut self) -> Cell {
        let own = &mut *self.own;
        Sequencer::temporary(&mut own.borrow_slot, own.first_temporary, &mut own.temporaries)
    }

    #[inline(always)]
    fn push(&mut self, task: Task) {
        let bank = &self.job.bank;
        let action = match (task.from, task.to.registers().first(), task.value) {
            (Cell::NOWHERE, Some(to), Some(value)) => {
                Action::Recompute { value, to: to.in_class(bank.class) }
            }
            _ => Action::Copy {
                from: task.from.location(bank, self.output),
                to: task.to.location(bank, self.output),
            },
        };
        self.record(action, task);
    }

    #[inline(always)]
    fn record(&mut self, action: Action, Task { value, reason, .. }: Task) {
        self.output.push(Edit { position: self.position, action, value, reason });
    }
}
