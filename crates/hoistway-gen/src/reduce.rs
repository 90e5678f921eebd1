//! Shrinks a failing document. Each step only removes or loosens something, so a valid function
//! stays valid, and an instruction that could be satisfied still can.

use std::collections::BTreeSet;
use std::ops::Range;

use hoistway::{Access, Constraint, Flow, Machine, Operand, RegisterSet, Timing, Value};
use hoistway_text::Document;

use crate::draft::{Draft, DraftInst};

/// Simplifies the candidates of one kind that a [`Window`] selects.
type Step = fn(&mut Draft, &mut Machine, &mut Window);

const STEPS: [Step; 11] = [
    remove_edges,
    remove_unreachable_blocks,
    remove_instructions,
    remove_operands,
    remove_parameters,
    define_parameters_in_place,
    join_blocks,
    loosen_instructions,
    remove_hints,
    remove_unused_subsets,
    simplify_machine,
];

/// Returns the smallest variant of `document` that it finds for which `fails` holds.
///
/// `fails` should hold for `document`, and should test for that one failure. A document whose
/// blocks do not tile its instructions, or that declares predecessors, is returned as it is.
pub fn reduce(document: &Document, mut fails: impl FnMut(&Document) -> bool) -> Document {
    reduce_while(document, |candidate| Some(fails(candidate)))
}

/// Like [`reduce`], but returns the best variant so far as soon as `fails` gives `None`.
pub fn reduce_while(
    document: &Document,
    mut fails: impl FnMut(&Document) -> Option<bool>,
) -> Document {
    let mut best = document.clone();
    let draft = Draft::from_function(&document.function);
    let Some(mut draft) = draft.filter(|_| document.predecessors.is_empty()) else { return best };
    let mut progress = true;
    while std::mem::take(&mut progress) {
        for step in STEPS {
            let mut range = 0..1;
            loop {
                let (mut smaller, mut machine) = (draft.clone(), best.machine.clone());
                let mut window = Window { range: range.clone(), seen: 0 };
                step(&mut smaller, &mut machine, &mut window);
                if window.seen <= range.start {
                    break;
                }
                let candidate = Document {
                    name: document.name.clone(),
                    value_count: document.value_count,
                    slots_named_by_last: document.slots_named_by_last,
                    ..Document::new(machine, smaller.to_function())
                };
                let Some(still_fails) = fails(&candidate) else { return best };
                // The window widens while steps succeed, so large inputs shrink in few tests.
                if still_fails {
                    (best, draft, progress) = (candidate, smaller, true);
                    range.end = window.seen.min(range.end + range.len());
                } else if range.len() > 1 {
                    range.end -= range.len() / 2;
                } else {
                    range = range.end..range.end + 1;
                }
            }
        }
    }
    let plain = Document::new(best.machine.clone(), best.function.clone());
    if fails(&plain) == Some(true) { plain } else { best }
}

/// Counts a step's candidates, and selects a run of them.
struct Window {
    range: Range<usize>,
    seen: usize,
}

impl Window {
    fn selects(&mut self) -> bool {
        self.seen += 1;
        self.range.contains(&(self.seen - 1))
    }

    /// Offers to replace `field` with `plain`, unless it is that already.
    fn reset<T: PartialEq>(&mut self, field: &mut T, plain: T) {
        if *field != plain && self.selects() {
            *field = plain;
        }
    }
}

fn instructions(draft: &mut Draft) -> impl Iterator<Item = &mut DraftInst> {
    draft.blocks.iter_mut().flat_map(|block| &mut block.instructions)
}

fn defs(inst: &DraftInst) -> impl Iterator<Item = Value> {
    let defs = inst.operands.iter().filter(|operand| operand.access == Access::Def);
    defs.map(|operand| operand.value)
}

fn remove_edges(draft: &mut Draft, _: &mut Machine, window: &mut Window) {
    let before = reachable(draft);
    for block in &mut draft.blocks {
        block.edges.retain(|_| !window.selects());
    }
    let after = reachable(draft);
    retain_blocks(draft, |block| after[block] || !before[block]);
}

fn remove_unreachable_blocks(draft: &mut Draft, _: &mut Machine, window: &mut Window) {
    let reached = reachable(draft);
    retain_blocks(draft, |block| reached[block] || !window.selects());
}

fn reachable(draft: &Draft) -> Vec<bool> {
    let mut reached = vec![false; draft.blocks.len()];
    let mut pending = vec![draft.entry];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut reached[block], true) {
            pending.extend(draft.blocks[block].edges.iter().map(|edge| edge.target));
        }
    }
    reached
}

fn retain_blocks(draft: &mut Draft, mut keep: impl FnMut(usize) -> bool) {
    let (kept, gone): (Vec<usize>, Vec<usize>) = (0..draft.blocks.len()).partition(|&b| keep(b));
    let mut values = BTreeSet::new();
    for block in gone.iter().map(|&block| &draft.blocks[block]) {
        values.extend(block.instructions.iter().flat_map(defs));
        values.extend(&block.parameters);
    }
    draft.select_blocks(&kept);
    remove_values(draft, values);
    let dead_ends = draft.blocks.iter_mut().filter(|block| block.edges.is_empty());
    for last in dead_ends.filter_map(|block| block.instructions.last_mut()) {
        if last.flow == Flow::Branch {
            last.flow = Flow::Return;
        }
    }
}

fn remove_instructions(draft: &mut Draft, _: &mut Machine, window: &mut Window) {
    let mut values = BTreeSet::new();
    for block in &mut draft.blocks {
        let last = block.instructions.len() - 1;
        let gone = block.instructions.extract_if(..last, |_| window.selects());
        gone.for_each(|inst| values.extend(defs(&inst)));
    }
    remove_values(draft, values);
}

fn remove_operands(draft: &mut Draft, _: &mut Machine, window: &mut Window) {
    let mut values = BTreeSet::new();
    for inst in instructions(draft) {
        let before: Vec<Value> = defs(inst).collect();
        retain_operands(inst, |_| !window.selects());
        values.extend(before.into_iter().filter(|&value| defs(inst).all(|kept| kept != value)));
    }
    remove_values(draft, values);
}

fn remove_parameters(draft: &mut Draft, _: &mut Machine, window: &mut Window) {
    let values = select_parameters(draft, window);
    remove_values(draft, values);
}

fn define_parameters_in_place(draft: &mut Draft, _: &mut Machine, window: &mut Window) {
    let values = select_parameters(draft, window);
    for block in &mut draft.blocks {
        let chosen = block.parameters.iter().filter(|value| values.contains(value));
        let defs = chosen.map(|&value| DraftInst::new(Flow::Next, vec![Operand::write(value)]));
        block.instructions.splice(..0, defs);
    }
    detach_parameters(draft, &values);
}

fn select_parameters(draft: &Draft, window: &mut Window) -> BTreeSet<Value> {
    let parameters = draft.blocks.iter().flat_map(|block| &block.parameters);
    parameters.copied().filter(|_| window.selects()).collect()
}

/// Takes `values` out of their parameter lists, with the arguments that they receive.
fn detach_parameters(draft: &mut Draft, values: &BTreeSet<Value>) {
    let lists: Vec<Vec<Value>> =
        draft.blocks.iter().map(|block| block.parameters.clone()).collect();
    for block in &mut draft.blocks {
        block.parameters.retain(|value| !values.contains(value));
        for edge in &mut block.edges {
            let mut parameters = lists[edge.target].iter();
            edge.arguments
                .retain(|_| parameters.next().is_none_or(|value| !values.contains(value)));
        }
    }
}

/// Removes every mention of `values`, and of the parameters that they flow into.
fn remove_values(draft: &mut Draft, mut values: BTreeSet<Value>) {
    let mut count = 0;
    while values.len() > std::mem::replace(&mut count, values.len()) {
        for edge in draft.blocks.iter().flat_map(|block| &block.edges) {
            for (argument, &parameter) in
                edge.arguments.iter().zip(&draft.blocks[edge.target].parameters)
            {
                if values.contains(argument) {
                    values.insert(parameter);
                }
            }
        }
    }
    detach_parameters(draft, &values);
    for inst in instructions(draft) {
        retain_operands(inst, |operand| !values.contains(&operand.value));
    }
}

fn retain_operands(inst: &mut DraftInst, keep: impl FnMut(&Operand) -> bool) {
    let kept: Vec<bool> = inst.operands.iter().map(keep).collect();
    for operand in &mut inst.operands {
        if let Constraint::Reuse(input) = operand.constraint {
            operand.constraint = match kept.get(usize::from(input)) {
                Some(true) => {
                    Constraint::Reuse(kept[..input.into()].iter().filter(|&&k| k).count() as u8)
                }
                _ => Constraint::Register,
            };
        }
    }
    let mut kept = kept.into_iter();
    inst.operands.retain(|_| kept.next() == Some(true));
}

/// Appends a block without parameters to its only predecessor. One pair is joined at a time.
fn join_blocks(draft: &mut Draft, _: &mut Machine, window: &mut Window) {
    let mut entries = vec![0; draft.blocks.len()];
    entries[draft.entry] = 1;
    draft.blocks.iter().flat_map(|block| &block.edges).for_each(|edge| entries[edge.target] += 1);
    let pair = draft.blocks.iter().enumerate().find_map(|(source, block)| {
        let [edge] = &block.edges[..] else { return None };
        let is_only =
            entries[edge.target] == 1 && edge.target != source && edge.target != draft.entry;
        (is_only && edge.arguments.is_empty() && window.selects()).then_some((source, edge.target))
    });
    let Some((source, target)) = pair else { return };
    let second = std::mem::take(&mut draft.blocks[target]);
    let first = &mut draft.blocks[source];
    first.instructions.last_mut().expect("blocks are never empty").flow = Flow::Next;
    first.instructions.extend(second.instructions);
    first.edges = second.edges;
    let kept: Vec<usize> = (0..entries.len()).filter(|&block| block != target).collect();
    draft.select_blocks(&kept);
}

fn loosen_instructions(draft: &mut Draft, machine: &mut Machine, window: &mut Window) {
    for inst in instructions(draft) {
        inst.clobbers = inst.clobbers.iter().filter(|_| !window.selects()).collect();
        for operand in inst.operands.iter_mut().filter(|operand| !operand.is_reserved()) {
            let usual = if operand.access == Access::Use { Timing::Early } else { Timing::Late };
            window.reset(&mut operand.timing, usual);
            match operand.constraint {
                Constraint::Any | Constraint::Stack => {}
                Constraint::Fixed(register) if !machine.allocatable.contains(register) => {}
                _ => window.reset(&mut operand.constraint, Constraint::Register),
            }
        }
    }
}

fn remove_hints(draft: &mut Draft, _: &mut Machine, window: &mut Window) {
    draft.labels.retain(|_| !window.selects());
    draft.recomputable.retain(|_| !window.selects());
    let in_order = (0..draft.blocks.len()).collect();
    window.reset(&mut draft.layout, in_order);
    for block in &mut draft.blocks {
        window.reset(&mut block.cold, false);
        block.frequency.take_if(|_| window.selects());
        block.edges.iter_mut().for_each(|edge| window.reset(&mut edge.unsplittable, false));
    }
    let repeats = |inst: &mut DraftInst| defs(inst).count() > BTreeSet::from_iter(defs(inst)).len();
    if !instructions(draft).any(repeats) {
        window.reset(&mut draft.allow_repeated_defs, false);
    }
}

fn remove_unused_subsets(draft: &mut Draft, _: &mut Machine, window: &mut Window) {
    for number in (0..draft.subsets.len()).rev() {
        let operands = instructions(draft).flat_map(|inst| &mut inst.operands);
        let named = operands.filter_map(|operand| match &mut operand.constraint {
            Constraint::Subset(subset) => Some(&mut subset.0),
            _ => None,
        });
        let later: Vec<&mut u8> = named.filter(|it| usize::from(**it) >= number).collect();
        if later.iter().all(|it| usize::from(**it) > number) && window.selects() {
            later.into_iter().for_each(|it| *it -= 1);
            draft.subsets.remove(number);
        }
    }
}

fn simplify_machine(draft: &mut Draft, machine: &mut Machine, window: &mut Window) {
    let operands = || draft.blocks.iter().flat_map(|b| &b.instructions).flat_map(|i| &i.operands);
    let parameters = draft.blocks.iter().flat_map(|block| &block.parameters).copied();
    let mut masks = [0; 3];
    for value in operands().map(|operand| operand.value).chain(parameters) {
        masks[value.class().index()] = u64::MAX;
    }
    let plain = Machine::new(machine.allocatable & RegisterSet::from_masks(masks));
    if plain != *machine && window.selects() {
        *machine = plain.clone();
    }
    window.reset(&mut machine.preferred, machine.allocatable);
    window.reset(&mut machine.memory_registers, plain.memory_registers);
    window.reset(&mut machine.scratch, plain.scratch);
    window.reset(&mut machine.swaps, plain.swaps);
    window.reset(&mut machine.slot_size, plain.slot_size);
    window.reset(&mut machine.first_use_cost, plain.first_use_cost);
}
