//! The strict checker of `hoistway-check`, behind upstream's interface.
//!
//! It reads the client's function and the final output through their public interfaces. None of the
//! mapping's code is used, on purpose: a fault there must not cancel itself out here.

use alloc::boxed::Box;
use core::fmt;
use core::ops::Range;

use hoistway::{
    Access, Class, Constraint, Label, LabelRange, Location, Machine, Position, Register,
    RegisterSet, Slot, Subset, Timing, Value,
};
use hoistway_check::{Transfer, View};

use crate::{
    Allocation, Block, Edit, Function, Inst, InstPosition, InstRange, MachineEnv, Operand,
    OperandConstraint, OperandKind, OperandPos, Output, PReg, PRegSet, ProgPoint, RegClass, VReg,
};

/// A fault in an [`Output`].
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CheckerError {
    /// [`Checker::prepare`] was never called.
    #[error("the checker was given no output")]
    Unprepared,
    /// The locations are not laid out as clients read them, from this instruction on.
    #[error("the locations from inst{} on are not one for each operand, in order", .0.0)]
    Layout(Inst),
    /// An operand, an edit or a label range at this instruction has no location.
    #[error("a location at inst{} is neither a register nor a slot", .0.0)]
    MissingAllocation(Inst),
    /// The allocation is wrong.
    #[error(transparent)]
    Strict(#[from] hoistway_check::Error),
}

/// The verdict on a wrong [`Output`]: the first fault that the checker met.
#[derive(Clone, thiserror::Error)]
#[error(transparent)]
pub struct CheckerErrors(Box<CheckerError>);

impl CheckerErrors {
    /// The fault.
    pub fn first(&self) -> &CheckerError {
        &self.0
    }
}

/// Prints the message, as Cranelift shows only this form.
impl fmt::Debug for CheckerErrors {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Checks an allocation of one function: call [`Checker::prepare`], then [`Checker::run`].
#[derive(Debug)]
pub struct Checker<'a, F: Function + ?Sized> {
    function: &'a F,
    env: &'a MachineEnv,
    verdict: Result<(), CheckerError>,
}

impl<'a, F: Function + ?Sized> Checker<'a, F> {
    /// A checker for allocations of `f` on the machine `machine_env`.
    pub fn new(f: &'a F, machine_env: &'a MachineEnv) -> Self {
        Self { function: f, env: machine_env, verdict: Err(CheckerError::Unprepared) }
    }

    /// Examines `out`.
    pub fn prepare(&mut self, out: &Output) {
        let function = self.function;
        self.verdict = check_layout(function, out).and_then(|()| {
            let client = Client { function, output: out, machine: machine(function, self.env) };
            Ok(hoistway_check::check_view(&client)?)
        });
    }

    /// The verdict on the output that was examined last.
    pub fn run(self) -> Result<(), CheckerErrors> {
        self.verdict.map_err(|error| {
            #[cfg(feature = "observer")]
            crate::observer::report_rejection(self.function, self.env, &error);
            CheckerErrors(Box::new(error))
        })
    }
}

/// Cranelift slices `allocs` by its own operand counts, while other clients use the offsets.
fn check_layout(function: &(impl Function + ?Sized), output: &Output) -> Result<(), CheckerError> {
    let count = function.num_insts();
    let mut offset = 0;
    for inst in (0..count).map(Inst::new) {
        let range = offset..offset + function.inst_operands(inst).len();
        let stated = output.inst_alloc_offsets.get(inst.index()).map(|&it| it as usize);
        let locations = output.allocs.get(range.clone()).filter(|_| stated == Some(offset));
        require_locations(inst, locations.ok_or(CheckerError::Layout(inst))?)?;
        offset = range.end;
    }
    if (output.allocs.len(), output.inst_alloc_offsets.len()) != (offset, count) {
        return Err(CheckerError::Layout(Inst::new(count)));
    }
    for &(point, Edit::Move { from, to }) in &output.edits {
        require_locations(point.inst(), &[from, to])?;
    }
    let mut ranges = output.debug_locations.iter();
    ranges.try_for_each(|&(_, start, _, location)| require_locations(start.inst(), &[location]))
}

fn require_locations(inst: Inst, locations: &[Allocation]) -> Result<(), CheckerError> {
    let real = |it: &Allocation| it.is_stack() || it.is_reg() && it.index() < Register::COUNT;
    locations.iter().all(real).then_some(()).ok_or(CheckerError::MissingAllocation(inst))
}

/// The slot size of each class, or 1 for one that does not occur and so may not be asked about.
pub(crate) fn slot_sizes(function: &(impl Function + ?Sized)) -> [usize; 3] {
    let mut occurs = [false; 3];
    for inst in (0..function.num_insts()).map(Inst::new) {
        function.inst_operands(inst).iter().for_each(|it| occurs[it.class() as usize] = true);
    }
    RegClass::ALL.map(|it| if occurs[it as usize] { function.spillslot_size(it) } else { 1 })
}

fn machine(function: &(impl Function + ?Sized), env: &MachineEnv) -> Machine {
    let sets = env.preferred_regs_by_class.into_iter().chain(env.non_preferred_regs_by_class);
    Machine {
        memory_registers: registers(env.fixed_stack_slots.iter().copied()),
        scratch: env.scratch_by_class.map(|scratch| scratch.map(register)),
        slot_size: slot_sizes(function).map(saturate),
        ..Machine::new(registers(sets.flatten()))
    }
}

struct Client<'a, F: ?Sized> {
    function: &'a F,
    output: &'a Output,
    machine: Machine,
}

impl<F: Function + ?Sized> View for Client<'_, F> {
    fn machine(&self) -> &Machine {
        &self.machine
    }

    fn names_slots_by_last_unit(&self) -> bool {
        self.function.multi_spillslot_named_by_last_slot()
    }

    fn allows_repeated_defs(&self) -> bool {
        self.function.allow_multiple_vreg_defs()
    }

    fn entry(&self) -> hoistway::Block {
        self.function.entry_block().index().into()
    }

    fn block_count(&self) -> usize {
        self.function.num_blocks()
    }

    fn instruction_count(&self) -> usize {
        self.function.num_insts()
    }

    fn instructions(&self, block: hoistway::Block) -> Range<hoistway::Inst> {
        let InstRange(start, end) = self.function.block_insns(Block(block.raw()));
        start.index().into()..end.index().into()
    }

    fn parameters(&self, block: hoistway::Block) -> impl Iterator<Item = Value> {
        self.function.block_params(Block(block.raw())).iter().copied().map(value)
    }

    fn successors(&self, block: hoistway::Block) -> impl Iterator<Item = hoistway::Block> {
        self.function.block_succs(Block(block.raw())).iter().map(|target| target.index().into())
    }

    fn arguments(&self, block: hoistway::Block, successor: usize) -> impl Iterator<Item = Value> {
        let block = Block(block.raw());
        let branch = self.function.block_insns(block).last();
        self.function.branch_blockparams(block, branch, successor).iter().copied().map(value)
    }

    #[inline]
    fn operands(
        &self,
        inst: hoistway::Inst,
    ) -> impl Iterator<Item = (hoistway::Operand, Location)> {
        let operands = self.function.inst_operands(Inst(inst.raw())).iter().copied();
        let locations = self.output.inst_allocs(Inst(inst.raw())).iter().copied();
        operands.map(operand).zip(locations.map(location))
    }

    #[inline]
    fn clobbers(&self, inst: hoistway::Inst) -> RegisterSet {
        match self.function.inst_clobbers(Inst(inst.raw())) {
            none if none == PRegSet::empty() => RegisterSet::EMPTY,
            clobbers => registers(clobbers.into_iter()),
        }
    }

    fn subset(&self, _: Subset) -> RegisterSet {
        RegisterSet::EMPTY
    }

    fn labels(&self) -> impl Iterator<Item = Label> {
        self.function.debug_value_labels().iter().map(|&(vreg, start, end, label)| Label {
            label,
            value: value(vreg),
            start: start.index().into(),
            end: end.index().into(),
        })
    }

    fn frame_size(&self) -> u32 {
        saturate(self.output.num_spillslots)
    }

    fn edits(&self) -> impl Iterator<Item = Transfer> {
        self.output.edits.iter().map(|&(point, Edit::Move { from, to })| {
            let position = match point.pos() {
                InstPosition::Before => Position::Before(point.inst().index().into()),
                InstPosition::After => Position::After(point.inst().index().into()),
            };
            Transfer {
                position,
                action: hoistway::Action::Copy { from: location(from), to: location(to) },
            }
        })
    }

    fn label_ranges(&self) -> impl Iterator<Item = LabelRange> {
        // Clients round each point up to the start of an instruction.
        let round = |point: ProgPoint| hoistway::Inst::from_raw(point.to_index().div_ceil(2));
        self.output.debug_locations.iter().map(move |&(label, start, end, place)| LabelRange {
            label,
            start: round(start),
            end: round(end),
            location: location(place),
        })
    }
}

fn saturate(number: usize) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

#[inline]
fn register(preg: PReg) -> Register {
    Register::new(Class::ALL[preg.class() as usize], preg.hw_enc() as u8)
}

/// An inverted set also has indices beyond the last class.
fn registers(pregs: impl Iterator<Item = PReg>) -> RegisterSet {
    pregs.filter(|preg| preg.index() < Register::COUNT).map(register).collect()
}

#[inline]
fn value(vreg: VReg) -> Value {
    Value::new(vreg.vreg() as u32, Class::ALL[vreg.class() as usize])
}

#[inline]
fn location(allocation: Allocation) -> Location {
    match allocation.as_reg() {
        Some(preg) => Location::Register(register(preg)),
        None => Location::Slot(Slot::new(allocation.index())),
    }
}

#[inline]
fn operand(operand: Operand) -> hoistway::Operand {
    hoistway::Operand {
        value: value(operand.vreg()),
        constraint: match operand.constraint() {
            OperandConstraint::Any => Constraint::Any,
            OperandConstraint::Reg => Constraint::Register,
            OperandConstraint::Stack => Constraint::Stack,
            OperandConstraint::FixedReg(preg) => Constraint::Fixed(register(preg)),
            OperandConstraint::Reuse(input) => Constraint::Reuse(input as u8),
            OperandConstraint::Limit(limit) => Constraint::Limit(limit as u8),
        },
        access: match operand.kind() {
            OperandKind::Def => Access::Def,
            OperandKind::Use => Access::Use,
        },
        timing: match operand.pos() {
            OperandPos::Early => Timing::Early,
            OperandPos::Late => Timing::Late,
        },
    }
}
