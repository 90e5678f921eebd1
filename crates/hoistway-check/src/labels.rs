//! Label ranges: their form, and what they claim about the contents of locations.
//!
//! A range claims that its location holds the variable's value at each of its instructions. The
//! claim at one instruction implies the claim at the one before, unless a block starts or the
//! location is written between them, so few instructions need to be listed.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

use hoistway::{Access, Inst, Label, LabelRange, Location, Position, Value};

use crate::definitions::Definitions;
use crate::edits::Edits;
use crate::graph::Graph;
use crate::places::{Places, require};
use crate::{Error, Reader, View};

/// What must hold as each listed instruction starts, sorted by instruction.
pub(crate) struct Claims(Vec<(Inst, Reader)>);

impl Claims {
    pub fn new(
        view: &impl View,
        graph: &Graph,
        places: &Places<'_>,
        definitions: &Definitions,
        edits: &Edits,
    ) -> Result<Self, Error> {
        let mut claims = Vec::new();
        if view.label_ranges().next().is_none() {
            return Ok(Self(claims));
        }
        let runs = runs(view.labels().filter(|label| definitions.get(label.value).is_some()));
        let writes = writes(view, edits);
        let mut previous = None;
        for range in view.label_ranges() {
            let fault = |problem| Error::LabelRange { range, problem };
            let LabelRange { label, mut start, end, location } = range;
            check_form(view, range, previous.replace((label, end))).map_err(fault)?;
            while start < end {
                let run = runs
                    .get(runs.partition_point(|run| (run.label, run.span.end) <= (label, start)));
                let run = run.filter(|run| run.label == label && run.span.start <= start);
                let run = run.ok_or(fault("covers an instruction at which it has no value"))?;
                let last = run.span.end.min(end) - 1;
                if let Some(value) = run.value {
                    places.admit(location, value.class()).map_err(fault)?;
                    let ends = within(&graph.terminators, start..last).iter().copied();
                    let written = within(&writes, (location, start)..(location, last));
                    let points = ends.chain(written.iter().map(|write| write.1)).chain([last]);
                    claims.extend(
                        points.map(|inst| (inst, Reader::Label { inst, label, value, location })),
                    );
                }
                start = last + 1;
            }
        }
        claims.sort_by_key(|claim| claim.0);
        Ok(Self(claims))
    }

    pub fn at(&self, inst: Inst) -> impl Iterator<Item = Reader> {
        let rest = &self.0[self.0.partition_point(|claim| claim.0 < inst)..];
        rest.iter().take_while(move |claim| claim.0 == inst).map(|claim| claim.1)
    }
}

fn check_form(
    view: &impl View,
    range: LabelRange,
    previous_end: Option<(u32, Inst)>,
) -> Result<(), &'static str> {
    require(range.start <= range.end, "is reversed")?;
    require(range.end <= view.instruction_count(), "ends past the function")?;
    let in_order = previous_end <= Some((range.label, range.start));
    require(in_order, "is out of order, or overlaps the one before")
}

fn within<T: Ord>(sorted: &[T], range: Range<T>) -> &[T] {
    let place = |bound| sorted.partition_point(|item| item < bound);
    &sorted[place(&range.start)..place(&range.end)]
}

/// Each location that a def or an edit writes, with the last instruction to start before it does.
fn writes(view: &impl View, edits: &Edits) -> Vec<(Location, Inst)> {
    let mut writes = Vec::new();
    for inst in (0..view.instruction_count()).map(Inst::new) {
        let defs = view.operands(inst).filter(|(operand, _)| operand.access == Access::Def);
        writes.extend(defs.map(|(_, location)| (location, inst)));
    }
    for (edit, _) in &edits.0 {
        let inst = match edit.position {
            Position::Before(inst) if inst > 0 => inst - 1,
            Position::After(inst) => inst,
            _ => continue,
        };
        writes.extend(edit.action.destinations().map(|to| (to, inst)));
    }
    writes.sort_unstable();
    writes
}

/// Instructions over which the requests for a label do not change.
struct Run {
    label: u32,
    span: Range<Inst>,
    /// `None` where the function gives the label several values at once, so that no answer is
    /// wrong.
    value: Option<Value>,
}

/// Cuts the requests into disjoint runs, sorted by label and instruction.
fn runs(labels: impl Iterator<Item = Label>) -> Vec<Run> {
    let mut events: Vec<(u32, Inst, i32, Value)> = labels
        .filter(|it| it.start < it.end)
        .flat_map(|it| [(it.label, it.start, 1, it.value), (it.label, it.end, -1, it.value)])
        .collect();
    events.sort_unstable();
    let mut runs = Vec::new();
    let mut open = BTreeMap::new();
    for &[(label, start, change, value), (_, end, ..)] in events.array_windows() {
        let count = open.entry(value).or_insert(0);
        *count += change;
        if *count == 0 {
            open.remove(&value);
        }
        if start < end && !open.is_empty() {
            let value = open.keys().next().copied().filter(|_| open.len() == 1);
            runs.push(Run { label, span: start..end, value });
        }
    }
    runs
}
