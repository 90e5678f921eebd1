//! Builds documents from text, line by line and in linear time. Only the syntax is checked, so that
//! a malformed function can be stored and handed to an allocator.

use alloc::format;
use alloc::vec::Vec;
use core::iter::{self, Peekable};
use core::ops::Range;
use core::str::FromStr;

use hoistway::{
    Access, Action, Allocation, Block, Class, Constraint, Edge, Edit, Flow, Function, Inst, Label,
    LabelRange, Machine, Operand, Position, RegisterSet, Subset, Timing, Value,
};
use percent_encoding::percent_decode_str;

use crate::scan::{self, Result, Scanner};
use crate::{Document, ParseError, REASONS, VERSION, machines};

impl FromStr for Document {
    type Err = ParseError;

    /// Parses a text that holds exactly one document.
    fn from_str(text: &str) -> Result<Self> {
        let mut lines = lines(text);
        let document = parse_document(&mut lines)?;
        match lines.next() {
            Some(line) => Err(line.error("a second document starts here, but one was expected")),
            None => Ok(document),
        }
    }
}

/// Parses documents that follow one another in `text`, and stops after the first error.
pub fn parse_all(text: &str) -> impl Iterator<Item = Result<Document>> {
    let mut lines = lines(text);
    let mut failed = false;
    iter::from_fn(move || {
        lines.peek().filter(|_| !failed)?;
        Some(parse_document(&mut lines).inspect_err(|_| failed = true))
    })
}

fn lines(text: &str) -> Peekable<impl Iterator<Item = Scanner<'_>>> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let scanners = lines.enumerate().map(|(index, line)| Scanner::new(index + 1, line));
    scanners.filter(|line| !line.is_done()).peekable()
}

fn parse_document<'a>(lines: &mut Peekable<impl Iterator<Item = Scanner<'a>>>) -> Result<Document> {
    let start = lines.peek().copied().unwrap_or(Scanner::new(1, ""));
    if let Some(mut line) = lines.next_if(|line| line.word() == "hoistway") {
        line.keyword("hoistway");
        let version: u32 = line.number()?;
        if !(1..=VERSION).contains(&version) {
            return Err(start.error(format!(
                "the file has format version {version}, but this release reads 1 to {VERSION}"
            )));
        }
        line.finish()?;
    }
    let mut parser = Parser::new();
    while let Some(mut line) = lines.next_if(|line| line.word() != "hoistway") {
        parser.line(&mut line)?;
        line.finish()?;
    }
    parser.finish(start)
}

/// A block as written. Blocks may come in any order, so they join the function at the end.
struct Header<'a> {
    line: Scanner<'a>,
    block: Block,
    /// The instructions that follow the header.
    following: Range<Inst>,
    declared: Option<Range<Inst>>,
    parameters: Range<usize>,
    edges: Range<usize>,
    cold: bool,
    frequency: Option<f32>,
    count: Option<u64>,
}

struct Parser<'a> {
    document: Document,
    allocation: Allocation,
    headers: Vec<Header<'a>>,
    /// Whether each edge is unsplittable, its target and its arguments.
    edges: Vec<(bool, Block, Range<usize>)>,
    /// Parameters and arguments.
    values: Vec<Value>,
    operands: Vec<Operand>,
    /// The settings seen so far, of those that may stand only once.
    settings: Vec<&'a str>,
    /// The first operand without a location.
    unlocated: Option<Scanner<'a>>,
    /// The first instruction whose written number is not its position, and that position.
    misnumbered: Option<(Scanner<'a>, Inst)>,
    refers_to_numbers: bool,
}

impl<'a> Parser<'a> {
    fn new() -> Self {
        Self {
            document: Document::new(Machine::new(RegisterSet::EMPTY), Function::default()),
            allocation: Allocation::default(),
            headers: Vec::new(),
            edges: Vec::new(),
            values: Vec::new(),
            operands: Vec::new(),
            settings: Vec::new(),
            unlocated: None,
            misnumbered: None,
            refers_to_numbers: false,
        }
    }

    fn next_inst(&self) -> Inst {
        Inst::new(self.document.function.instructions().len())
    }

    fn line(&mut self, line: &mut Scanner<'a>) -> Result<()> {
        match line.word() {
            "op" | "branch" | "jump" | "return" => self.instruction(line),
            "move" | "spill" | "reload" | "swap" | "recompute" | "before" | "after" | "on" => {
                self.edit(line)
            }
            "label" => self.label(line),
            "" if line.mark("->") => self.edges(line),
            word if scan::id("inst", word).is_some() => {
                let start = *line;
                if line.inst()? != self.next_inst() && self.misnumbered.is_none() {
                    self.misnumbered = Some((start, self.next_inst()));
                }
                line.expect(":")?;
                self.instruction(line)
            }
            word if word.starts_with("block") => self.header(line),
            _ => self.setting(line),
        }
    }

    fn setting(&mut self, line: &mut Scanner<'a>) -> Result<()> {
        let (start, word) = (*line, line.word());
        line.keyword(word);
        let document = &mut self.document;
        match word {
            "name" => {
                let name = percent_decode_str(line.remainder()).decode_utf8();
                document.name =
                    Some(name.map_err(|_| start.error("the name is not UTF-8"))?.into());
            }
            "machine" => {
                let named = line.take(|word| machines::NAMED.iter().find(|named| named.0 == word));
                document.machine = match named {
                    Some((_, machine)) => machine(),
                    None if line.is_done() || line.word().starts_with('p') => {
                        Machine::new(line.registers()?)
                    }
                    None => return Err(line.expected("`x86_64`, `aarch64` or registers")),
                };
            }
            "preferred" | "memory" | "scratch" | "slot_size" | "cost" | "swaps" => {
                if !self.settings.contains(&"machine") {
                    return Err(start.error(format!("`{word}` must follow the `machine` line")));
                }
                adjust_machine(&mut document.machine, word, line)?;
            }
            "entry" => document.function.entry = line.block()?,
            "repeated_defs" => document.function.allow_repeated_defs = true,
            "recomputable" => line.each(|line| {
                document.function.recomputable.insert(line.value()?);
                Ok(())
            })?,
            "slots_named_by_last" => document.slots_named_by_last = true,
            "values" => document.value_count = Some(line.number()?),
            "frame" => self.allocation.frame_size = line.number()?,
            "subset" => {
                let (next, number) = (document.function.subsets().len(), line.number()?);
                let added = document.function.add_subset(line.registers()?);
                if usize::from(number) != next || added != Some(Subset(number)) {
                    return Err(start.error("subsets must differ, and be numbered 0, 1, 2 and on"));
                }
            }
            _ => return Err(start.expected("a setting, a block, an instruction or an edit")),
        }
        if self.settings.contains(&word) {
            let advice = format!("a line `hoistway {VERSION}` starts another document");
            return Err(start.error(format!("`{word}` is given twice; {advice}")));
        }
        if !matches!(word, "cost" | "subset" | "recomputable") {
            self.settings.push(word);
        }
        Ok(())
    }

    fn label(&mut self, line: &mut Scanner<'a>) -> Result<()> {
        self.refers_to_numbers = true;
        line.keyword("label");
        let label = line.number()?;
        let Range { start, end } = line.inst_range()?;
        if line.mark("@") {
            let location = line.location()?;
            self.allocation.label_ranges.push(LabelRange { label, start, end, location });
        } else {
            self.document.function.push_label(Label { label, value: line.value()?, start, end });
        }
        Ok(())
    }

    fn header(&mut self, line: &mut Scanner<'a>) -> Result<()> {
        let mut header = Header {
            line: *line,
            block: line.block()?,
            following: self.next_inst()..self.next_inst(),
            declared: None,
            parameters: self.value_list(line)?,
            edges: self.edges.len()..self.edges.len(),
            cold: false,
            frequency: None,
            count: None,
        };
        while !line.mark(":") && !line.is_done() {
            if line.keyword("cold") {
                header.cold = true;
            } else if line.keyword("frequency") {
                header.frequency = Some(line.parenthesized(Scanner::real)?);
            } else if line.keyword("count") {
                header.count = Some(line.parenthesized(Scanner::number)?);
            } else if line.keyword("instructions") {
                self.refers_to_numbers = true;
                header.declared = Some(line.parenthesized(Scanner::inst_range)?);
            } else if line.keyword("predecessors") {
                let list = self.document.predecessors.entry(header.block).or_default();
                line.parenthesized(|line| line.each(|line| line.block().map(|b| list.push(b))))?;
            } else {
                return Err(line.expected("`:` or an attribute of the block"));
            }
        }
        self.headers.push(header);
        Ok(())
    }

    fn value_list(&mut self, line: &mut Scanner<'a>) -> Result<Range<usize>> {
        let start = self.values.len();
        if line.mark("(") {
            line.each(|line| line.value().map(|value| self.values.push(value)))?;
            line.expect(")")?;
        }
        Ok(start..self.values.len())
    }

    fn instruction(&mut self, line: &mut Scanner<'a>) -> Result<()> {
        let flow = line.take(|word| match word {
            "op" => Some(Flow::Next),
            "branch" | "jump" => Some(Flow::Branch),
            "return" => Some(Flow::Return),
            _ => None,
        });
        let flow = flow.ok_or_else(|| line.expected("`op`, `branch`, `jump` or `return`"))?;
        let mut clobbers = RegisterSet::EMPTY;
        loop {
            if line.keyword("clobbers") {
                clobbers |= line.parenthesized(Scanner::registers)?;
            } else if line.is_done()
                || line.mark("->")
                || line.word().starts_with("block")
                || line.word() == "unsplittable"
            {
                break;
            } else {
                self.operand(line)?;
            }
        }
        let inst = self.document.function.push_instruction(flow, self.operands.drain(..), clobbers);
        if let Some(header) = self.headers.last_mut() {
            header.following.end = inst + 1;
        }
        self.edges(line)
    }

    fn operand(&mut self, line: &mut Scanner<'a>) -> Result<()> {
        let start = *line;
        self.operands.push(operand(line)?);
        if line.mark("@") {
            self.allocation.locations.push(line.location()?);
        } else {
            self.unlocated.get_or_insert(start);
        }
        Ok(())
    }

    fn edges(&mut self, line: &mut Scanner<'a>) -> Result<()> {
        line.each(|line| {
            let source = self.headers.last_mut();
            source.ok_or_else(|| line.error("an edge needs a block before it"))?.edges.end += 1;
            let edge = (line.keyword("unsplittable"), line.block()?, self.value_list(line)?);
            self.edges.push(edge);
            Ok(())
        })
    }

    fn edit(&mut self, line: &mut Scanner<'a>) -> Result<()> {
        let position = self.position(line)?;
        let action = action(line)?;
        let value = match action {
            Action::Recompute { value, .. } => Some(value),
            _ => line.take(scan::value),
        };
        let reason = line.take(|word| REASONS.iter().find(|reason| reason.0 == word));
        let reason = reason.unwrap_or(&REASONS[0]).1;
        self.allocation.edits.push(Edit { position, action, value, reason });
        Ok(())
    }

    fn position(&mut self, line: &mut Scanner<'a>) -> Result<Position> {
        if line.keyword("on") {
            let edge = line.take(|word| scan::id("edge", word)).map(Edge::from_raw);
            return edge
                .map(Position::Edge)
                .ok_or_else(|| line.expected("an edge such as `edge1`"));
        }
        let start = *line;
        let after = !line.keyword("before") && line.keyword("after");
        let inst = if line.word().starts_with("inst") {
            self.refers_to_numbers = true;
            line.inst()?
        } else {
            let index = self.next_inst().index().checked_sub(after.into());
            Inst::new(index.ok_or_else(|| start.error("no instruction comes before this edit"))?)
        };
        Ok(if after { Position::After(inst) } else { Position::Before(inst) })
    }

    fn finish(mut self, start: Scanner<'a>) -> Result<Document> {
        if !self.settings.contains(&"machine") {
            return Err(start.error("the document has no `machine` line"));
        }
        if let Some((line, inst)) = self.misnumbered.filter(|_| self.refers_to_numbers) {
            return Err(line.error(format!(
                "this is {inst}; numbers must be right where other lines refer to them"
            )));
        }
        self.push_blocks()?;
        if self.settings.contains(&"frame") || self.allocation != Allocation::default() {
            if let Some(operand) = self.unlocated {
                return Err(operand.error("in an allocation every operand needs an `@` location"));
            }
            self.document.allocation = Some(self.allocation);
        }
        Ok(self.document)
    }

    fn push_blocks(&mut self) -> Result<()> {
        self.headers.sort_by_key(|header| header.block);
        if self.headers.iter().any(|header| header.count.is_some()) {
            self.document.counts = self.headers.iter().map(|h| h.count.unwrap_or(0)).collect();
        }
        let function = &mut self.document.function;
        for header in self.headers.drain(..) {
            let instructions = header.declared.unwrap_or(header.following);
            let parameters = self.values[header.parameters].iter().copied();
            let block = function.push_block(instructions, parameters);
            if header.block < block {
                return Err(header.line.error(format!("{} is given twice", header.block)));
            } else if header.block > block {
                return Err(header
                    .line
                    .error(format!("there is a {}, but no {block}", header.block)));
            }
            for (is_unsplittable, target, arguments) in &self.edges[header.edges] {
                let edge =
                    function.push_edge(*target, self.values[arguments.clone()].iter().copied());
                function.unsplittable.extend(is_unsplittable.then_some(edge));
            }
            if header.cold {
                function.set_cold(block);
            }
            if let Some(frequency) = header.frequency {
                function.set_frequency(block, frequency);
            }
        }
        Ok(())
    }
}

fn adjust_machine(machine: &mut Machine, setting: &str, line: &mut Scanner) -> Result<()> {
    match setting {
        "preferred" => machine.preferred = line.registers()?,
        "memory" => machine.memory_registers = line.registers()?,
        "slot_size" => machine.slot_size = [line.number()?, line.number()?, line.number()?],
        "swaps" => line.each(|line| {
            let class =
                line.take(|word| Class::ALL.into_iter().find(|it| word.chars().eq([it.letter()])));
            machine.swaps[class.ok_or_else(|| line.expected("`i`, `f` or `v`"))?.index()] = true;
            Ok(())
        })?,
        "scratch" => {
            for scratch in &mut machine.scratch {
                if !line.is_done() && !line.keyword("none") {
                    *scratch = Some(line.register()?);
                }
            }
        }
        _ => {
            let cost = line.number()?;
            machine.set_first_use_cost(line.registers()?, cost);
        }
    }
    Ok(())
}

fn action(line: &mut Scanner) -> Result<Action> {
    if line.keyword("swap") {
        Ok(Action::Swap(line.register()?, line.register()?))
    } else if line.keyword("recompute") {
        let value = line.value()?;
        line.expect("->")?;
        Ok(Action::Recompute { value, to: line.register()? })
    } else if ["move", "spill", "reload"].iter().any(|kind| line.keyword(kind)) {
        let from = line.location()?;
        line.expect("->")?;
        Ok(Action::Copy { from, to: line.location()? })
    } else {
        Err(line.expected("`move`, `spill`, `reload`, `swap` or `recompute`"))
    }
}

fn operand(line: &mut Scanner) -> Result<Operand> {
    if line.keyword("reserved") {
        return line.register().map(Operand::reserved);
    }
    let timing = line.take(|word| match word {
        "early" => Some(Timing::Early),
        "late" => Some(Timing::Late),
        _ => None,
    });
    let (access, usual) = if line.keyword("def") {
        (Access::Def, Timing::Late)
    } else {
        line.keyword("use");
        (Access::Use, Timing::Early)
    };
    let value = line.value()?;
    let constraint = if line.mark(":") { constraint(line)? } else { Constraint::Register };
    Ok(Operand { value, constraint, access, timing: timing.unwrap_or(usual) })
}

fn constraint(line: &mut Scanner) -> Result<Constraint> {
    let (start, word) = (*line, line.word());
    line.keyword(word);
    Ok(match word {
        "reg" => Constraint::Register,
        "any" => Constraint::Any,
        "stack" => Constraint::Stack,
        "limit" => Constraint::Limit(line.parenthesized(Scanner::number)?),
        "subset" => Constraint::Subset(Subset(line.parenthesized(Scanner::number)?)),
        "reuse" => Constraint::Reuse(line.parenthesized(Scanner::number)?),
        _ => Constraint::Fixed(scan::register(word).ok_or_else(|| {
            start.expected("a register, `any`, `stack`, `limit`, `subset` or `reuse`")
        })?),
    })
}
