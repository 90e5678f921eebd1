//! The mapping in: one pass over the client's function.
//!
//! The allocator validates what it is given. Only what regalloc2's interface demands beyond that is
//! checked here, after the whole function is copied, so that a refused one can still be reported.
//! The client is never asked about a block or an instruction that it does not have.

use hoistway::{Class, Flow, Label, Machine, Operand, RegisterSet, Value, limits};

use super::target;
use crate::error::within_limit;
use crate::{Block, Failure, Function, Inst, InstRange, MachineEnv, RegClass, SpillSlot, VReg};

/// A client's function and machine, in the allocator's types.
pub(crate) struct Input {
    pub function: hoistway::Function,
    pub machine: Machine,
    pub slots_named_by_last: bool,
}

impl Default for Input {
    fn default() -> Self {
        let machine = Machine::new(RegisterSet::EMPTY);
        Self { function: Default::default(), machine, slots_named_by_last: false }
    }
}

/// What the copy has met.
#[derive(Default)]
pub(crate) struct Survey {
    /// The integer registers that some instruction clobbers.
    clobbered: u64,
    /// The first edge that leaves no place for copies.
    edge_fault: Option<Failure>,
}

impl Input {
    /// Replaces the contents with `client` and `env`.
    pub fn read(
        &mut self,
        client: &(impl Function + ?Sized),
        env: &MachineEnv,
    ) -> Result<(), Failure> {
        let survey = self.read_function(client, |operand| operand)?;
        self.slots_named_by_last = client.multi_spillslot_named_by_last_slot();
        self.machine = target::machine_with_clobbers(env, survey.clobbered);
        // Cranelift panics if asked about a class that its target lacks.
        for class in self.function.classes() {
            let size = client.spillslot_size(RegClass::ALL[class.index()]).max(1);
            self.machine.slot_size[class.index()] = size.try_into().unwrap_or(u32::MAX);
        }
        for size in self.machine.slot_size {
            within_limit("units in one spill slot", size as usize, SpillSlot::MAX)?;
        }
        target::check_classes(env)?;
        self.check_value_numbers(client.num_vregs())?;
        survey.edge_fault.map_or(Ok(()), Err)
    }

    /// Replaces the function with `client`, passing each operand through `adapt`.
    pub fn read_function(
        &mut self,
        client: &(impl Function + ?Sized),
        adapt: impl Fn(Operand) -> Operand,
    ) -> Result<Survey, Failure> {
        let function = &mut self.function;
        function.clear();
        within_limit("instructions", client.num_insts(), limits::INSTRUCTIONS)?;
        within_limit("blocks", client.num_blocks(), limits::INSTRUCTIONS)?;
        function.reserve(client.num_insts(), client.num_blocks());
        function.entry = client.entry_block().native();
        function.allow_repeated_defs = client.allow_multiple_vreg_defs();

        let mut survey = Survey::default();
        for inst in (0..client.num_insts()).map(Inst::new) {
            let flow = match (client.is_ret(inst), client.is_branch(inst)) {
                (true, _) => Flow::Return,
                (_, true) => Flow::Branch,
                _ => Flow::Next,
            };
            let clobbers = client.inst_clobbers(inst).native();
            survey.clobbered |= clobbers.mask(Class::Int);
            let operands = client.inst_operands(inst).iter().map(|operand| adapt(operand.0));
            function.push_instruction(flow, operands, clobbers);
        }
        for block in (0..client.num_blocks()).map(Block::new) {
            read_block(client, block, function, &mut survey);
        }
        for &(value, start, end, label) in client.debug_value_labels() {
            let (value, start, end) = (value.native(), start.native(), end.native());
            function.push_label(Label { label, value, start, end });
        }
        Ok(survey)
    }

    /// Checks that every value that is read or written has a number below `count`.
    pub fn check_value_numbers(&self, count: usize) -> Result<(), Failure> {
        let function = &self.function;
        if function.value_count() <= count {
            return Ok(());
        }
        let operands = function.instructions().flat_map(|inst| {
            function.operands(inst).iter().map(move |operand| (operand.value, inst))
        });
        let in_blocks = function.blocks().flat_map(|block| {
            let range = function.instruction_range(block);
            let last = hoistway::Inst::from_raw(range.end.raw().saturating_sub(1));
            let arguments = function.edges(block).flat_map(|edge| function.arguments(edge));
            let parameters = function.parameters(block).iter().map(move |&it| (it, range.start));
            parameters.chain(arguments.map(move |&it| (it, last)))
        });
        let highest =
            |(value, _): &(Value, _)| value.number() as usize + 1 == function.value_count();
        let mention = operands.chain(in_blocks).find(highest);
        mention.map_or(Ok(()), |(value, inst)| Err(Failure::ValueNumber { value, inst, count }))
    }
}

#[inline]
fn read_block(
    client: &(impl Function + ?Sized),
    block: Block,
    function: &mut hoistway::Function,
    survey: &mut Survey,
) {
    let InstRange(start, end) = client.block_insns(block);
    let parameters = client.block_params(block).iter().map(|it| it.native());
    let from = function.push_block(start.native()..end.native(), parameters);
    if client.is_block_cold(block) {
        function.set_cold(from);
    }

    let last = (start < end && end.index() <= client.num_insts()).then(|| end.prev());
    let branch = last.filter(|last| function.flow(last.native()) == Flow::Branch);
    let with_operands =
        branch.map(Inst::native).filter(|&it| !function.operand_range(it).is_empty());
    let successors = client.block_succs(block);
    for (index, &target) in successors.iter().enumerate() {
        let to = target.native();
        let arguments: &[VReg] =
            branch.map_or(&[], |it| client.branch_blockparams(block, it, index));
        function.push_edge(to, arguments.iter().map(|it| it.native()));

        let fault = if successors.len() > 1 {
            Some(Failure::CriticalEdge { from, to })
        } else {
            with_operands.map(|inst| Failure::BranchOperands { inst, to })
        };
        if fault.is_some() && is_merge(client, target) {
            survey.edge_fault = survey.edge_fault.or(fault);
        }
    }
}

#[inline]
fn is_merge(client: &(impl Function + ?Sized), block: Block) -> bool {
    block.index() < client.num_blocks()
        && client.block_preds(block).len() + usize::from(block == client.entry_block()) > 1
}
