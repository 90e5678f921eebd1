//! Lets instructions read a hoisted register instead of a copy of it, so that pruning can drop the
//! copy.

use crate::draft::{Draft, Effects, GroupId, Transfer};
use crate::graph::NodeId;
use crate::job::Job;
use crate::mask::{Mask, PerReg, Reg};
use crate::stream::{Shape, Step};
use crate::{Location, Position};

/// Redirects the plain uses in `node`, and works out its effects again.
pub(super) fn redirect(
    job: &Job,
    node: NodeId,
    hoisted: Mask,
    locations: &mut [Location],
    draft: &mut Draft,
) {
    let mut copies = Copies { registers: Mask::EMPTY, originals: PerReg::default() };
    let mut effects = Effects::default();
    let mut groups = draft.nodes[node].groups.ids::<GroupId>().peekable();
    for step in job.stream.steps(node) {
        for position in [Position::Before(step.inst), Position::After(step.inst)] {
            while let Some(group) = groups.next_if(|&it| draft.groups[it].position == position) {
                draft.groups[group].before = core::mem::take(&mut effects);
                draft
                    .transfers_of(&draft.groups[group])
                    .iter()
                    .for_each(|it| copies.note(it, hoisted));
            }
            if position == Position::Before(step.inst) {
                copies.apply(job, step, locations, &mut effects);
            }
        }
    }
    draft.nodes[node].tail = effects;
}

/// The registers that hold a copy of a hoisted one.
struct Copies {
    registers: Mask,
    originals: PerReg<Reg>,
}

impl Copies {
    fn note(&mut self, transfer: &Transfer, hoisted: Mask) {
        self.registers -= transfer.to.registers();
        let original = (transfer.from.registers() & hoisted).first();
        if let Some((original, copy)) = original.zip(transfer.to.registers().first()) {
            self.registers |= copy.mask();
            self.originals[copy] = original;
        }
    }

    fn apply(&mut self, job: &Job, step: &Step, locations: &mut [Location], effects: &mut Effects) {
        let (mut read, mut written) = (Mask::EMPTY, job.clobbers(step.inst));
        for (position, mention) in job.stream.mentions[step.mentions().range()].iter().enumerate() {
            let location = &mut locations[mention.operand as usize];
            let Some(mut register) = location.register().map(Reg::of) else { continue };
            if position >= step.uses().len() {
                written |= register.mask();
                continue;
            }
            let is_free = match step.shape {
                Shape::Tied(input) => position != usize::from(input),
                shape => shape == Shape::Plain,
            };
            if is_free && self.registers.contains(register) {
                register = self.originals[register];
                *location = job.bank.location(register);
            }
            read |= register.mask();
        }
        self.registers -= written;
        effects.then(read, written);
    }
}
