//! A function in regalloc2's types, and the conversions of its results.

use std::ops::Range;

use hoistway::{Access, Class, Constraint, Flow, Location, Position, Register, RegisterSet};
use hoistway::{Slot, Timing, Value};
use hoistway_text::Document;

use super::api::{
    Allocation, Block, Edit, Function, Inst, InstPosition, InstRange, MachineEnv, Operand,
    OperandConstraint, OperandKind, OperandPos, Output, PReg, PRegSet, ProgPoint, RegClass,
    SpillSlot, VReg,
};
use crate::Inexpressible;

type Result<T> = std::result::Result<T, Inexpressible>;

const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Float, RegClass::Vector];

/// Lists of items, stored end to end.
struct Lists<T> {
    items: Vec<T>,
    bounds: Vec<u32>,
}

impl<T> Lists<T> {
    fn new() -> Self {
        Self { items: Vec::new(), bounds: vec![0] }
    }

    fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.bounds.push(self.items.len() as u32);
    }

    #[inline]
    fn range(&self, index: usize) -> Range<usize> {
        self.bounds[index] as usize..self.bounds[index + 1] as usize
    }

    #[inline]
    fn get(&self, index: usize) -> &[T] {
        &self.items[self.range(index)]
    }
}

/// A document in flat arrays, so that each of the [`Function`] methods is a lookup.
pub struct Client {
    /// The document's machine. First-use costs have no place in it.
    pub env: MachineEnv,
    entry: Block,
    blocks: Vec<(InstRange, bool)>,
    successors: Lists<Block>,
    predecessors: Lists<Block>,
    parameters: Lists<VReg>,
    arguments: Lists<VReg>,
    /// By instruction, its flow and the index of its clobbers.
    instructions: Vec<(Flow, u32)>,
    operands: Lists<Operand>,
    clobbers: Vec<PRegSet>,
    labels: Vec<(VReg, Inst, Inst, u32)>,
    value_count: usize,
    slot_size: [u32; 3],
    slots_named_by_last: bool,
    allow_repeated_defs: bool,
}

impl Client {
    /// Converts `document`, even a malformed one. Frequencies have no place, and are left out.
    pub fn new(document: &Document) -> Result<Self> {
        let function = &document.function;
        let inst = |inst: hoistway::Inst| Inst::new(inst.index());
        let labels = function.labels().iter();
        let mut client = Self {
            env: environment(&document.machine),
            entry: block(function.entry),
            blocks: Vec::new(),
            successors: Lists::new(),
            predecessors: Lists::new(),
            parameters: Lists::new(),
            arguments: Lists::new(),
            instructions: Vec::new(),
            operands: Lists::new(),
            clobbers: vec![PRegSet::empty()],
            labels: labels.map(|l| (vreg(l.value), inst(l.start), inst(l.end), l.label)).collect(),
            value_count: 0,
            slot_size: document.machine.slot_size,
            slots_named_by_last: document.slots_named_by_last,
            allow_repeated_defs: function.allow_repeated_defs,
        };
        for (each, predecessors) in function.blocks().zip(document.predecessor_lists()) {
            let range = function.instruction_range(each);
            if range.start > range.end {
                return Err(Inexpressible("a reversed range of instructions"));
            }
            let range = InstRange::new(inst(range.start), inst(range.end));
            client.blocks.push((range, function.is_cold(each)));
            client.predecessors.push(predecessors.into_iter().map(block));
            client.parameters.push(function.parameters(each).iter().copied().map(vreg));
            client.successors.push(function.edges(each).map(|edge| block(function.target(edge))));
            for edge in function.edges(each) {
                client.arguments.push(function.arguments(edge).iter().copied().map(vreg));
            }
        }
        client.add_instructions(function)?;
        client.value_count = document.value_count.unwrap_or_else(|| client.count_values());
        Ok(client)
    }

    fn add_instructions(&mut self, function: &hoistway::Function) -> Result<()> {
        let operands = function.all_operands().iter().copied().map(operand);
        self.operands.items = operands.collect::<Result<_>>()?;
        for inst in function.instructions() {
            self.operands.bounds.push(function.operand_range(inst).end as u32);
            let mut clobbers = 0;
            if !function.clobbers(inst).is_empty() {
                clobbers = self.clobbers.len() as u32;
                self.clobbers.push(preg_set(function.clobbers(inst)));
            }
            self.instructions.push((function.flow(inst), clobbers));
        }
        Ok(())
    }

    fn count_values(&self) -> usize {
        let operands = self.operands.items.iter().map(|operand| operand.vreg());
        let labelled = self.labels.iter().map(|label| label.0);
        let values = operands.chain(labelled).chain(self.parameters.items.iter().copied());
        values.map(VReg::vreg).filter(|&number| number < VReg::MAX).max().map_or(0, |last| last + 1)
    }

    /// Converts the locations, edits and frame of `output`. Its edits have neither a value nor a
    /// true reason, and its debug locations are left out.
    pub fn allocation(&self, output: &Output) -> Result<hoistway::Allocation> {
        if output.allocs.len() != self.operands.items.len() {
            return Err(Inexpressible("an output without one allocation for each operand"));
        }
        let located = output.allocs.iter().zip(&self.operands.items);
        let locations = located.map(|(&place, operand)| self.location(place, operand.class()));
        let edits = output.edits.iter().map(|&(point, Edit::Move { from, to })| {
            let inst = hoistway::Inst::new(point.inst().index());
            let position = match point.pos() {
                InstPosition::Before => Position::Before(inst),
                InstPosition::After => Position::After(inst),
            };
            let class = edit_class(from.as_reg().or(to.as_reg()))?;
            let (from, to) = (self.location(from, class)?, self.location(to, class)?);
            Ok(hoistway::Edit {
                position,
                action: hoistway::Action::Copy { from, to },
                value: None,
                reason: hoistway::Reason::Operand,
            })
        });
        Ok(hoistway::Allocation {
            locations: locations.collect::<Result<_>>()?,
            edits: edits.collect::<Result<_>>()?,
            frame_size: output.num_spillslots as u32,
            label_ranges: Vec::new(),
        })
    }

    /// The inverse of [`Client::allocation`].
    pub fn output(&self, allocation: &hoistway::Allocation) -> Result<Output> {
        let located = allocation.locations.iter().zip(&self.operands.items);
        let edits = allocation.edits.iter().map(|edit| {
            let point = match edit.position {
                Position::Before(inst) => ProgPoint::before(Inst::new(inst.index())),
                Position::After(inst) => ProgPoint::after(Inst::new(inst.index())),
                Position::Edge(_) => return Err(Inexpressible("an edit on an edge")),
            };
            let hoistway::Action::Copy { from, to } = edit.action else {
                return Err(Inexpressible("an edit that is no copy"));
            };
            let register = |location| self.place(location, RegClass::Int).as_reg();
            let class = edit_class(register(from).or(register(to)))?;
            let (from, to) = (self.place(from, class), self.place(to, class));
            Ok((point, Edit::Move { from, to }))
        });
        Ok(Output {
            num_spillslots: allocation.frame_size as usize,
            edits: edits.collect::<Result<_>>()?,
            allocs: located.map(|(&at, operand)| self.place(at, operand.class())).collect(),
            inst_alloc_offsets: self.operands.bounds[..self.instructions.len()].to_vec(),
            ..Output::default()
        })
    }

    /// How far the name of a slot of `class` lies above its lowest unit.
    fn name_offset(&self, class: RegClass) -> usize {
        if self.slots_named_by_last { self.spillslot_size(class).max(1) - 1 } else { 0 }
    }

    fn location(&self, place: Allocation, class: RegClass) -> Result<Location> {
        if let Some(preg) = place.as_reg() {
            let class = Class::ALL[preg.class() as usize];
            return Ok(Location::Register(Register::new(class, preg.hw_enc() as u8)));
        }
        let name = place.as_stack().ok_or(Inexpressible("an empty allocation"))?.index();
        let lowest = name.checked_sub(self.name_offset(class));
        Ok(Location::Slot(Slot::new(lowest.ok_or(Inexpressible("a slot below the frame"))?)))
    }

    fn place(&self, location: Location, class: RegClass) -> Allocation {
        match location {
            Location::Register(register) => Allocation::reg(preg(register)),
            Location::Slot(slot) => {
                Allocation::stack(SpillSlot::new(slot.index() + self.name_offset(class)))
            }
        }
    }
}

impl Function for Client {
    #[inline]
    fn num_insts(&self) -> usize {
        self.instructions.len()
    }

    #[inline]
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    fn entry_block(&self) -> Block {
        self.entry
    }

    #[inline]
    fn block_insns(&self, block: Block) -> InstRange {
        self.blocks[block.index()].0
    }

    #[inline]
    fn block_succs(&self, block: Block) -> &[Block] {
        self.successors.get(block.index())
    }

    #[inline]
    fn block_preds(&self, block: Block) -> &[Block] {
        self.predecessors.get(block.index())
    }

    #[inline]
    fn block_params(&self, block: Block) -> &[VReg] {
        self.parameters.get(block.index())
    }

    #[inline]
    fn is_ret(&self, inst: Inst) -> bool {
        self.instructions[inst.index()].0 == Flow::Return
    }

    #[inline]
    fn is_branch(&self, inst: Inst) -> bool {
        self.instructions[inst.index()].0 == Flow::Branch
    }

    #[inline]
    fn branch_blockparams(&self, block: Block, _: Inst, successor: usize) -> &[VReg] {
        self.arguments.get(self.successors.range(block.index()).start + successor)
    }

    #[inline]
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        self.operands.get(inst.index())
    }

    #[inline]
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.clobbers[self.instructions[inst.index()].1 as usize]
    }

    #[inline]
    fn num_vregs(&self) -> usize {
        self.value_count
    }

    #[inline]
    fn debug_value_labels(&self) -> &[(VReg, Inst, Inst, u32)] {
        &self.labels
    }

    #[inline]
    fn spillslot_size(&self, class: RegClass) -> usize {
        self.slot_size[class as usize] as usize
    }

    #[inline]
    fn multi_spillslot_named_by_last_slot(&self) -> bool {
        self.slots_named_by_last
    }

    #[inline]
    fn allow_multiple_vreg_defs(&self) -> bool {
        self.allow_repeated_defs
    }

    #[inline]
    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].1
    }
}

fn environment(machine: &hoistway::Machine) -> MachineEnv {
    let by_class =
        |set: RegisterSet| Class::ALL.map(|class| preg_set(set.of_class(class).collect()));
    MachineEnv {
        preferred_regs_by_class: by_class(machine.allocatable & machine.preferred),
        non_preferred_regs_by_class: by_class(machine.allocatable - machine.preferred),
        scratch_by_class: machine.scratch.map(|scratch| scratch.map(preg)),
        fixed_stack_slots: machine.memory_registers.iter().map(preg).collect(),
    }
}

fn operand(operand: hoistway::Operand) -> Result<Operand> {
    let constraint = match operand.constraint {
        Constraint::Register => OperandConstraint::Reg,
        Constraint::Any => OperandConstraint::Any,
        Constraint::Stack => OperandConstraint::Stack,
        Constraint::Fixed(register) if register.class() == operand.value.class() => {
            OperandConstraint::FixedReg(preg(register))
        }
        Constraint::Limit(limit) if limit.is_power_of_two() && limit <= 64 => {
            OperandConstraint::Limit(limit.into())
        }
        Constraint::Reuse(input) if input < 32 => OperandConstraint::Reuse(input.into()),
        _ => return Err(Inexpressible("a constraint that regalloc2 has no encoding for")),
    };
    let kind = if operand.access == Access::Def { OperandKind::Def } else { OperandKind::Use };
    let timing = if operand.timing == Timing::Late { OperandPos::Late } else { OperandPos::Early };
    Ok(Operand::new(vreg(operand.value), constraint, kind, timing))
}

fn edit_class(register: Option<PReg>) -> Result<RegClass> {
    register.map(PReg::class).ok_or(Inexpressible("an edit without a register"))
}

fn block(block: hoistway::Block) -> Block {
    Block::new(block.index())
}

fn vreg(value: Value) -> VReg {
    VReg::new(value.number() as usize, CLASSES[value.class().index()])
}

fn preg(register: Register) -> PReg {
    PReg::new(register.number().into(), CLASSES[register.class().index()])
}

fn preg_set(set: RegisterSet) -> PRegSet {
    set.iter().map(preg).fold(PRegSet::empty(), PRegSet::with)
}
