//! Where each value is, for as long as something will read it there.
//!
//! Each read is traced backwards to the write that it sees: through edits to their sources, and
//! through block parameters to their arguments. A location is traced through a block once for each
//! value, so the time is in proportion to the result.

use std::collections::{HashMap, HashSet};

use hoistway::{Access, Allocation, Function, Location, Operand, Value};

use crate::rows::{Listing, Row};
use crate::{Error, MAX_CROSSINGS};

/// A value's time in one location. Times count half rows: row `r` starts at `2r`, and reads and
/// writes at `2r + 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stay {
    pub value: Value,
    pub location: Location,
    pub start: u32,
    pub end: u32,
}

/// A value that must be in a location at a time, which lies in that section.
struct Need {
    value: Value,
    location: Location,
    section: usize,
    time: u32,
}

/// A row that writes a location, with the location that it copies.
type Write = (usize, Option<Location>);

/// The stays in the `reachable` sections, sorted.
pub(crate) fn find(
    function: &Function,
    allocation: &Allocation,
    listing: &Listing<'_>,
    reachable: impl Fn(usize) -> bool,
) -> Result<Vec<Stay>, Error> {
    let mut tracer = Tracer::default();
    for (section, rows) in listing.sections.iter().map(|it| it.rows.clone()).enumerate() {
        for row in rows.filter(|_| reachable(section)) {
            tracer.note(function, allocation, listing.rows[row], section, row);
        }
    }
    let (mut live_ins, mut crossings) = (HashSet::new(), 0);
    while let Some(Need { value, location, section, time }) = tracer.needs.pop() {
        let header = listing.sections[section].rows.start;
        let write = tracer.last_write(location, time).filter(|&(row, _)| row > header);
        let start = write.map_or(top(header), |(row, _)| middle(row));
        tracer.stays.push(Stay { value, location, start, end: time });
        if let Some((_, source)) = write {
            tracer.needs.extend(source.map(|location| Need {
                value,
                location,
                section,
                time: start,
            }));
        } else if live_ins.insert((value, location, section as u32)) {
            crossings += listing.sections[section].entries.len();
            let parameter = tracer.parameters.get(&value).filter(|it| it.0 == section);
            for &(section, edge) in &listing.sections[section].entries {
                let argument = parameter.zip(edge).map(|(it, edge)| function.arguments(edge)[it.1]);
                let (value, time) =
                    (argument.unwrap_or(value), top(listing.sections[section].rows.end));
                if reachable(section) {
                    tracer.needs.push(Need { value, location, section, time });
                }
            }
        }
        if crossings > MAX_CROSSINGS {
            return Err(Error::Crossings);
        }
    }
    Ok(joined(tracer.stays))
}

#[derive(Default)]
struct Tracer {
    /// Each location's writes, in order.
    writes: HashMap<Location, Vec<Write>>,
    /// Each parameter's section and index.
    parameters: HashMap<Value, (usize, usize)>,
    needs: Vec<Need>,
    stays: Vec<Stay>,
}

impl Tracer {
    /// Records what a row reads and writes.
    fn note(
        &mut self,
        function: &Function,
        allocation: &Allocation,
        content: Row<'_>,
        section: usize,
        row: usize,
    ) {
        let time = middle(row);
        match content {
            Row::Block(block) => {
                let parameters = function.parameters(block).iter().enumerate();
                self.parameters.extend(parameters.map(|(index, &it)| (it, (section, index))));
            }
            Row::Edge(..) => {}
            Row::Edit(edit) => {
                let mut sources = edit.action.sources();
                for location in edit.action.destinations() {
                    self.writes.entry(location).or_default().push((row, sources.next()));
                }
            }
            Row::Instruction(inst) => {
                for (Operand { value, access, .. }, location) in
                    operands(function, allocation, inst)
                {
                    if access == Access::Use {
                        self.needs.push(Need { value, location, section, time });
                    } else {
                        self.writes.entry(location).or_default().push((row, None));
                        self.stays.push(Stay { value, location, start: time, end: time });
                    }
                }
            }
        }
    }

    fn last_write(&self, location: Location, time: u32) -> Option<Write> {
        let writes = self.writes.get(&location)?;
        writes[..writes.partition_point(|&(row, _)| middle(row) < time)].last().copied()
    }
}

/// The operands of `inst` that carry a value, with their locations.
pub(crate) fn operands(
    function: &Function,
    allocation: &Allocation,
    inst: hoistway::Inst,
) -> impl Iterator<Item = (Operand, Location)> {
    let locations = allocation.locations[function.operand_range(inst)].iter().copied();
    function.operands(inst).iter().copied().zip(locations).filter(|it| !it.0.is_reserved())
}

/// For each row, the number of values of each class that are live after it.
pub(crate) fn pressure(stays: &[Stay], rows: usize) -> Vec<[i32; 3]> {
    // As if each value had one location, so that its copies count once.
    let location = Location::Slot(hoistway::Slot::default());
    let mut pressure = vec![[0; 3]; rows + 1];
    for stay in joined(stays.iter().map(|&stay| Stay { location, ..stay }).collect()) {
        pressure[stay.start as usize / 2][stay.value.class().index()] += 1;
        pressure[stay.end as usize / 2][stay.value.class().index()] -= 1;
    }
    for row in 1..rows {
        pressure[row] =
            std::array::from_fn(|class| pressure[row - 1][class] + pressure[row][class]);
    }
    pressure.truncate(rows);
    pressure
}

/// Sorts `stays`, and joins those of one value and location that touch.
fn joined(mut stays: Vec<Stay>) -> Vec<Stay> {
    stays.sort_unstable();
    stays.dedup_by(|next, kept| {
        let is_alike = (next.value, next.location) == (kept.value, kept.location);
        let touches = is_alike && next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    stays
}

fn top(row: usize) -> u32 {
    2 * row as u32
}

fn middle(row: usize) -> u32 {
    top(row) + 1
}
