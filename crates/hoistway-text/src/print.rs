//! Writes a document. Blocks come in the order of their instructions, with edits in place.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::fmt::{self, Display, Formatter};
use core::ops::Range;

use hoistway::{
    Access, Block, Class, Constraint, Edit, EditKind, Flow, Inst, Label, LabelRange, Machine,
    Operand, Position, Register, RegisterSet, Timing,
};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::{Document, REASONS, VERSION, machines};

/// What the parser would take for a separator, a comment or an escape.
const ESCAPED_IN_NAMES: &AsciiSet = &CONTROLS.add(b' ').add(b',').add(b'#').add(b'%');

impl Display for Document {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let edits = self.allocation.as_ref().map_or(&[][..], |allocation| &allocation.edits);
        let mut printer = Printer { document: self, edits, out };
        printer.settings()?;
        printer.blocks()?;
        printer.trailer()
    }
}

struct Printer<'a, 'b> {
    document: &'a Document,
    /// The edits that are not yet printed.
    edits: &'a [Edit],
    out: &'a mut Formatter<'b>,
}

impl Printer<'_, '_> {
    fn settings(&mut self) -> fmt::Result {
        let (document, function, out) = (self.document, &self.document.function, &mut *self.out);
        writeln!(out, "hoistway {VERSION}")?;
        if let Some(name) = &document.name {
            writeln!(out, "name {}", utf8_percent_encode(name, ESCAPED_IN_NAMES))?;
        }
        machine(out, &document.machine)?;
        if function.entry != Block::default() {
            writeln!(out, "entry {}", function.entry)?;
        }
        if function.allow_repeated_defs {
            writeln!(out, "repeated_defs")?;
        }
        if !function.recomputable.is_empty() {
            writeln!(out, "recomputable {}", list(&Vec::from_iter(&function.recomputable)))?;
        }
        if document.slots_named_by_last {
            writeln!(out, "slots_named_by_last")?;
        }
        if let Some(count) = document.value_count {
            writeln!(out, "values {count}")?;
        }
        for (number, &subset) in function.subsets().iter().enumerate() {
            writeln!(out, "subset {number} {}", registers(subset))?;
        }
        if let Some(allocation) = &document.allocation {
            writeln!(out, "frame {}", allocation.frame_size)?;
        }
        Ok(())
    }

    /// Prints each header followed by the instructions up to the next block's start. Only a
    /// malformed function has a block that owns other instructions than those.
    fn blocks(&mut self) -> fmt::Result {
        let function = &self.document.function;
        let end = Inst::new(function.instructions().len());
        let mut order: Vec<Block> = function.blocks().collect();
        order.sort_by_key(|&block| function.instruction_range(block).start);
        let start = |position: usize| {
            order
                .get(position)
                .map_or(end, |&block| function.instruction_range(block).start.min(end))
        };
        self.instructions(Inst::default()..start(0), None)?;
        for (position, &block) in order.iter().enumerate() {
            let following = start(position)..start(position + 1);
            self.header(block, &following)?;
            self.instructions(following, Some(block))?;
        }
        Ok(())
    }

    fn header(&mut self, block: Block, following: &Range<Inst>) -> fmt::Result {
        let (document, function, out) = (self.document, &self.document.function, &mut *self.out);
        write!(out, "\n{block}{}", optional_list(function.parameters(block)))?;
        if function.is_cold(block) {
            out.write_str(" cold")?;
        }
        if let Some(frequency) = function.frequency(block) {
            write!(out, " frequency({frequency:?})")?;
        }
        if let Some(count) = document.counts.get(block.index()) {
            write!(out, " count({count})")?;
        }
        if let Some(predecessors) = document.predecessors.get(&block) {
            write!(out, " predecessors({})", list(predecessors))?;
        }
        let range = function.instruction_range(block);
        if range != *following {
            write!(out, " instructions({}..{})", range.start, range.end)?;
        }
        out.write_str(":\n")
    }

    /// Prints instructions, and the edges of `block` on the last of them.
    fn instructions(&mut self, range: Range<Inst>, block: Option<Block>) -> fmt::Result {
        for inst in (range.start.index()..range.end.index()).map(Inst::new) {
            self.edits_at(Position::Before(inst), "")?;
            self.instruction(inst)?;
            self.end_line(block.filter(|_| inst + 1 == range.end))?;
            self.edits_at(Position::After(inst), "after ")?;
        }
        if range.is_empty() && block.is_some() {
            self.end_line(block)?;
        }
        Ok(())
    }

    fn instruction(&mut self, inst: Inst) -> fmt::Result {
        let (function, out) = (&self.document.function, &mut *self.out);
        let word = match function.flow(inst) {
            Flow::Next => "op",
            Flow::Branch => "branch",
            Flow::Return => "return",
        };
        write!(out, "  {inst}: {word}")?;
        let locations = self.document.allocation.as_ref().map_or(&[][..], |a| &a.locations);
        let range = function.operand_range(inst);
        for index in range.clone() {
            out.write_str(if index == range.start { " " } else { ", " })?;
            operand(out, function.all_operands()[index])?;
            if let Some(location) = locations.get(index) {
                write!(out, "@{location}")?;
            }
        }
        if !function.clobbers(inst).is_empty() {
            write!(out, " clobbers({})", registers(function.clobbers(inst)))?;
        }
        Ok(())
    }

    fn end_line(&mut self, source: Option<Block>) -> fmt::Result {
        let function = &self.document.function;
        let edges = source.into_iter().flat_map(|block| function.edges(block));
        for (index, edge) in edges.enumerate() {
            let separator = if index == 0 { " -> " } else { ", " };
            let arguments = optional_list(function.arguments(edge));
            let mark = if function.unsplittable.contains(&edge) { "unsplittable " } else { "" };
            write!(self.out, "{separator}{mark}{}{arguments}", function.target(edge))?;
        }
        self.out.write_str("\n")
    }

    fn edits_at(&mut self, position: Position, prefix: &str) -> fmt::Result {
        while let Some(first) = self.edits.first().filter(|first| first.position == position) {
            writeln!(self.out, "      {prefix}{}", edit(first))?;
            self.edits = &self.edits[1..];
        }
        Ok(())
    }

    /// Prints labels, and the edits that had no place: those on edges, and any that are unsorted.
    fn trailer(&mut self) -> fmt::Result {
        let out = &mut *self.out;
        out.write_str("\n")?;
        for rest in self.edits {
            match rest.position {
                Position::Before(inst) => writeln!(out, "before {inst} {}", edit(rest))?,
                Position::After(inst) => writeln!(out, "after {inst} {}", edit(rest))?,
                Position::Edge(edge) => writeln!(out, "on {edge} {}", edit(rest))?,
            }
        }
        for Label { label, value, start, end } in self.document.function.labels() {
            writeln!(out, "label {label} {start}..{end} {value}")?;
        }
        let ranges = self.document.allocation.iter().flat_map(|found| &found.label_ranges);
        for LabelRange { label, start, end, location } in ranges {
            writeln!(out, "label {label} {start}..{end} @{location}")?;
        }
        Ok(())
    }
}

/// Prints a machine as its differences from a named or a plain one.
fn machine(out: &mut Formatter<'_>, machine: &Machine) -> fmt::Result {
    let mut named = machines::NAMED.iter().map(|(name, machine)| (name, machine()));
    let base = match named.find(|(_, named)| named.allocatable == machine.allocatable) {
        Some((name, named)) => writeln!(out, "machine {name}").map(|()| named)?,
        None => {
            writeln!(out, "machine {}", registers(machine.allocatable))?;
            Machine::new(machine.allocatable)
        }
    };
    if machine.preferred != base.preferred {
        writeln!(out, "preferred {}", registers(machine.preferred))?;
    }
    if machine.memory_registers != base.memory_registers {
        writeln!(out, "memory {}", registers(machine.memory_registers))?;
    }
    if machine.scratch != base.scratch {
        let name = |scratch: Option<Register>| {
            fmt::from_fn(move |out| match scratch {
                Some(register) => register.fmt(out),
                None => out.write_str("none"),
            })
        };
        writeln!(out, "scratch {}", list(&machine.scratch.map(name)))?;
    }
    if machine.slot_size != base.slot_size {
        writeln!(out, "slot_size {}", list(&machine.slot_size))?;
    }
    if machine.swaps != base.swaps {
        let classes = Class::ALL.into_iter().filter(|class| machine.swaps[class.index()]);
        writeln!(out, "swaps {}", list(&Vec::from_iter(classes.map(Class::letter))))?;
    }
    let cost = |register: Register| machine.first_use_cost[register.index()];
    let every_register = RegisterSet::from_masks([u64::MAX; 3]).iter();
    let changed = every_register.filter(|&each| cost(each) != base.first_use_cost[each.index()]);
    for level in changed.clone().map(cost).collect::<BTreeSet<u8>>() {
        let set = changed.clone().filter(|&register| cost(register) == level).collect();
        writeln!(out, "cost {level} {}", registers(set))?;
    }
    Ok(())
}

fn operand(out: &mut Formatter<'_>, operand: Operand) -> fmt::Result {
    if let Constraint::Fixed(register) = operand.constraint
        && operand == Operand::reserved(register)
    {
        return write!(out, "reserved {register}");
    }
    out.write_str(match (operand.access, operand.timing) {
        (Access::Use, Timing::Early) => "",
        (Access::Use, Timing::Late) => "late ",
        (Access::Def, Timing::Early) => "early def ",
        (Access::Def, Timing::Late) => "def ",
    })?;
    operand.value.fmt(out)?;
    match operand.constraint {
        Constraint::Register => Ok(()),
        Constraint::Any => out.write_str(":any"),
        Constraint::Stack => out.write_str(":stack"),
        Constraint::Fixed(register) => write!(out, ":{register}"),
        Constraint::Limit(limit) => write!(out, ":limit({limit})"),
        Constraint::Subset(subset) => write!(out, ":subset({})", subset.0),
        Constraint::Reuse(index) => write!(out, ":reuse({index})"),
    }
}

fn edit(edit: &Edit) -> impl Display {
    fmt::from_fn(move |out| {
        edit.action.fmt(out)?;
        if let Some(value) = edit.value.filter(|_| edit.kind() != EditKind::Recompute) {
            write!(out, " {value}")?;
        }
        let mut words = REASONS.iter().filter(|(_, reason)| *reason == edit.reason);
        words.try_for_each(|(word, _)| write!(out, " {word}"))
    })
}

/// Prints a set with its runs of neighbours as ranges.
fn registers(set: RegisterSet) -> impl Display {
    fmt::from_fn(move |out| {
        let mut members = set.iter().peekable();
        while let Some(first) = members.next() {
            let mut last = first;
            while let Some(next) = members
                .next_if(|next| next.class() == last.class() && next.number() == last.number() + 1)
            {
                last = next;
            }
            if first == last {
                first.fmt(out)?
            } else {
                write!(out, "{first}-{last}")?
            }
            if members.peek().is_some() {
                out.write_str(", ")?;
            }
        }
        Ok(())
    })
}

fn list(items: &[impl Display]) -> impl Display {
    fmt::from_fn(move |out| {
        let separator = |index| if index == 0 { "" } else { ", " };
        items.iter().enumerate().try_for_each(|(i, item)| write!(out, "{}{item}", separator(i)))
    })
}

fn optional_list(items: &[impl Display]) -> impl Display {
    fmt::from_fn(
        move |out| if items.is_empty() { Ok(()) } else { write!(out, "({})", list(items)) },
    )
}
