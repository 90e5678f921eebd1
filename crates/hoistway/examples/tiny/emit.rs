//! Writes an allocated function: its frame, its instructions, and the edits between them.

use anyhow::{Result, ensure};
use hoistway::{Action, Block, Convention, Edit, Location, Placement, Slot};

use crate::lower::{Code, Operation};
use crate::target::Target;

/// What one AArch64 load can reach.
const MOST_SLOTS: u32 = 4096;

pub fn function(
    code: &Code,
    placement: &Placement,
    target: &dyn Target,
    convention: &Convention,
) -> Result<String> {
    // The callee-saved registers lie above the spill slots.
    let saved = placement.written_registers() & convention.callee_saved;
    let slots = placement.frame_size() + saved.len() as u32;
    ensure!(slots <= MOST_SLOTS, "`{}` needs more than {MOST_SLOTS} slots", code.name);
    let homes = (placement.frame_size()..).map(|unit| Location::Slot(Slot::from_raw(unit)));
    let saved = saved.iter().map(Location::Register).zip(homes).collect();

    let text = format!("\ntiny_{}:\n", code.name);
    let mut emitter = Emitter { code, placement, target, saved, text, detours: Vec::new() };
    emitter.write(&target.enter((8 * slots).next_multiple_of(16)));
    for (from, to) in emitter.saved.clone() {
        emitter.write(&target.edit(Action::Copy { from, to }));
    }
    (0..code.blocks.len()).for_each(|index| emitter.block(index));
    for (label, edits, onward) in std::mem::take(&mut emitter.detours) {
        emitter.text += &format!("{label}:\n");
        emitter.follow(edits, onward, None);
    }
    Ok(emitter.text)
}

struct Emitter<'a> {
    code: &'a Code<'a>,
    placement: &'a Placement<'a>,
    target: &'a dyn Target,
    /// Each saved register, with its slot.
    saved: Vec<(Location, Location)>,
    text: String,
    /// The blocks that exist to hold an edge's edits: a label, the edits, and where to go on.
    detours: Vec<(String, &'a [Edit], Block)>,
}

impl Emitter<'_> {
    fn block(&mut self, index: usize) {
        let (placement, target) = (self.placement, self.target);
        let (block, instructions) = &self.code.blocks[index];
        let next = self.code.blocks.get(index + 1).map(|next| next.0);
        let successors = Vec::from_iter(placement.successors(*block));
        self.text += &format!("{}:\n", self.label(*block));
        for (inst, operation) in instructions {
            self.edits(placement.before(*inst));
            let at = placement.locations(*inst);
            match *operation {
                Operation::Nothing | Operation::Jump => {}
                Operation::Constant(number) => self.write(&target.constant(at[0], number)),
                Operation::Binary(operator) => {
                    self.write(&target.binary(operator, [at[0], at[1], at[2]]))
                }
                Operation::Call(name) => self.write(&target.call(&format!("tiny_{name}"))),
                Operation::Branch => {
                    let (otherwise, edits) = successors[1];
                    let mut label = self.label(otherwise);
                    if !edits.is_empty() {
                        label = format!("{}.edge", self.label(*block));
                        self.detours.push((label.clone(), edits, otherwise));
                    }
                    self.write(&target.branch_if_zero(at[0], &label));
                }
                Operation::Return => {
                    for (to, from) in self.saved.clone() {
                        self.write(&target.edit(Action::Copy { from, to }));
                    }
                    self.write(&target.leave());
                }
            }
            self.edits(placement.after(*inst));
        }
        if let Some(&(onward, edits)) = successors.first() {
            self.follow(edits, onward, next);
        }
    }

    /// Takes an edge to `onward`, from just above the block `next`.
    fn follow(&mut self, edits: &[Edit], onward: Block, next: Option<Block>) {
        self.edits(edits);
        if next != Some(onward) {
            self.write(&self.target.jump(&self.label(onward)));
        }
    }

    fn edits(&mut self, edits: &[Edit]) {
        for edit in edits {
            self.write(&match edit.action {
                Action::Recompute { value, to } => {
                    self.target.constant(Location::Register(to), self.code.constants[&value])
                }
                action => self.target.edit(action),
            });
        }
    }

    fn label(&self, block: Block) -> String {
        format!(".L{}.{block}", self.code.name)
    }

    fn write(&mut self, lines: &str) {
        self.text.extend(lines.split(';').flat_map(|line| ["    ", line.trim(), "\n"]));
    }
}
