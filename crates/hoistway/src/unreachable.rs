//! Gives the operands of unreachable blocks locations that fit their constraints, so that the
//! client can still encode those instructions. They never run, so nothing is copied for them.

use alloc::vec::Vec;

use crate::bank::Bank;
use crate::graph::Graph;
use crate::matching::Requests;
use crate::output::Output;
use crate::stream::{Mention, Var};
use crate::{Access, Error, Function, Inst, Machine};

#[derive(Default)]
pub(crate) struct Unreachable {
    requests: Requests,
    mentions: Vec<Mention>,
}

impl Unreachable {
    pub fn place(
        &mut self,
        function: &Function,
        machine: &Machine,
        graph: &Graph,
        bank: &Bank,
        output: &mut Output,
    ) -> Result<(), Error> {
        if graph.reaches_all() {
            return Ok(());
        }
        output.open_area(machine, bank.class);
        let blocks = function.blocks().filter(|&block| !graph.reaches(block));
        let mut slots = 0;
        for inst in blocks.flat_map(|block| function.block_instructions(block)) {
            slots = slots.max(self.place_operands(function, bank, inst, output)?);
        }
        output.close_area(slots)
    }

    /// Returns the number of slots that the instruction takes.
    fn place_operands(
        &mut self,
        function: &Function,
        bank: &Bank,
        inst: Inst,
        output: &mut Output,
    ) -> Result<u32, Error> {
        self.mentions.clear();
        for access in [Access::Use, Access::Def] {
            for (operand, index) in function.operands(inst).iter().zip(function.operand_range(inst))
            {
                if operand.access == access
                    && operand.value.class() == bank.class
                    && !operand.is_reserved()
                {
                    let var = Var::from_raw(operand.value.number());
                    self.mentions.push(Mention { var, operand: index as u32 });
                }
            }
        }
        let requests = &mut self.requests;
        requests.collect(function, bank, inst, &self.mentions, &mut output.allocation.locations)?;
        for index in 0..requests.list.len() {
            match requests.open(&requests.list[index]).first() {
                _ if requests.list[index].takes_slot => {}
                Some(register) => requests.assign(index, register),
                None => requests.force(inst, index)?,
            }
        }
        let mut slots = 0;
        for &(mention, index) in &requests.operands {
            let register = requests.list[index].register;
            slots = slots.max(register.map_or(index as u32 + 1, |_| 0));
            let location =
                register.map_or(output.slot(index as u32), |register| bank.location(register));
            output.allocation.locations[mention.operand as usize] = location;
        }
        Ok(slots)
    }
}
