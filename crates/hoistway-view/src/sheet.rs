//! What the page's script is told about one function. Locations are named by their columns.

use std::collections::{BTreeMap, BTreeSet};

use hoistway::{Access, Allocation, Class, Edit, Location};
use hoistway_text::Document;
use serde::Serialize;

use crate::rows::{Listing, Row};
use crate::{Error, MAX_ROWS, loops, names, stays};

#[derive(Serialize)]
pub(crate) struct Sheet {
    /// The checker's message, if it rejects the allocation.
    fault: Option<String>,
    frame: u32,
    /// The number of allocatable registers of each class.
    registers: [usize; 3],
    columns: Vec<Column>,
    rows: Vec<Line>,
    /// For each row, the live values of each class.
    pressure: Vec<[i32; 3]>,
    /// For each section, its header's row, and those of the loops around it if it is reachable.
    sections: Vec<(usize, Option<Vec<usize>>)>,
    /// For each value, the column, start and end of each of its stays.
    stays: BTreeMap<String, Vec<(usize, u32, u32)>>,
    /// Each branch argument, with the parameter that it becomes.
    passes: BTreeSet<(String, String)>,
    /// The explanation of each reason that occurs.
    reasons: BTreeMap<&'static str, &'static str>,
}

#[derive(Serialize)]
struct Column {
    /// The location as the text format writes it.
    id: String,
    name: String,
    /// The index of a register's class. A slot has none.
    class: Option<usize>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Line {
    Header {
        header: String,
    },
    Instruction {
        text: String,
        uses: Vec<usize>,
        defs: Vec<usize>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        clobbers: Vec<usize>,
    },
    Edit {
        kind: &'static str,
        value: Option<String>,
        /// None for a recomputation, and two for a swap.
        from: Vec<usize>,
        to: Vec<usize>,
        reason: &'static str,
    },
}

impl Sheet {
    /// Describes a well-formed function, whose `allocation` has a location for each operand.
    pub fn new(document: &Document, allocation: &Allocation) -> Result<Self, Error> {
        let Document { function, machine, .. } = document;
        let listing = Listing::new(function, allocation);
        if listing.rows.len() > MAX_ROWS {
            return Err(Error::Rows);
        }
        let loops = loops::find(&listing);
        let found = stays::find(function, allocation, &listing, |it| loops[it].is_some())?;
        let columns = Columns::new(allocation);
        let mut stays: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for stay in &found {
            let places = stays.entry(stay.value.to_string()).or_default();
            places.push((columns.of(stay.location), stay.start, stay.end));
        }

        let header = |section: usize| listing.sections[section].rows.start;
        let sections = loops.into_iter().enumerate().map(|(section, loops)| {
            (header(section), loops.map(|loops| loops.into_iter().map(header).collect()))
        });
        let passes = function.blocks().flat_map(|block| function.edges(block)).flat_map(|edge| {
            function.arguments(edge).iter().zip(function.parameters(function.target(edge)))
        });
        let fault = hoistway_check::check(function, machine, allocation).err();
        Ok(Self {
            fault: fault.map(|fault| fault.to_string()),
            frame: allocation.frame_size,
            registers: Class::ALL.map(|class| machine.allocatable.of_class(class).count()),
            columns: columns.0.iter().map(|&location| column(document, location)).collect(),
            rows: lines(document, allocation, &listing, &columns),
            pressure: stays::pressure(&found, listing.rows.len()),
            sections: sections.collect(),
            stays,
            passes: passes.map(|(from, to)| (from.to_string(), to.to_string())).collect(),
            reasons: allocation.edits.iter().map(|edit| names::reason(edit.reason)).collect(),
        })
    }
}

/// The locations that an allocation mentions, sorted.
struct Columns(Vec<Location>);

impl Columns {
    fn new(allocation: &Allocation) -> Self {
        let mut locations: BTreeSet<_> = allocation.locations.iter().copied().collect();
        for edit in &allocation.edits {
            locations.extend(edit.action.sources().chain(edit.action.destinations()));
        }
        Self(locations.into_iter().collect())
    }

    fn find(&self, location: Location) -> Option<usize> {
        self.0.binary_search(&location).ok()
    }

    fn of(&self, location: Location) -> usize {
        self.find(location).expect("the allocation mentions the location")
    }
}

fn column(document: &Document, location: Location) -> Column {
    let class = location.register().map(|register| register.class().index());
    Column { id: location.to_string(), name: names::location(&document.machine, location), class }
}

fn lines(
    document: &Document,
    allocation: &Allocation,
    listing: &Listing<'_>,
    columns: &Columns,
) -> Vec<Line> {
    let function = &document.function;
    // The text format has a line for each block and instruction, in the listing's order.
    let printed = document.to_string();
    let mut printed = printed.lines().map(str::trim_start);
    let mut next = |start: &dyn ToString| {
        let start = start.to_string();
        printed.find(|line| line.starts_with(&start)).expect("all is printed").to_owned()
    };
    let line = |row: &Row<'_>| match *row {
        Row::Block(block) => Line::Header { header: next(&block) },
        Row::Edge(source, edge) => {
            Line::Header { header: format!("on the edge {source} -> {}:", function.target(edge)) }
        }
        Row::Instruction(inst) => {
            let accessed = |access| {
                let operands = stays::operands(function, allocation, inst);
                operands.filter(|it| it.0.access == access).map(|it| columns.of(it.1)).collect()
            };
            let clobbers = function.clobbers(inst).iter().map(Location::Register);
            Line::Instruction {
                text: next(&inst),
                uses: accessed(Access::Use),
                defs: accessed(Access::Def),
                clobbers: clobbers.filter_map(|location| columns.find(location)).collect(),
            }
        }
        Row::Edit(edit) => edit_line(edit, columns),
    };
    listing.rows.iter().map(line).collect()
}

fn edit_line(edit: &Edit, columns: &Columns) -> Line {
    Line::Edit {
        kind: names::kind(edit.kind()),
        value: edit.value.map(|value| value.to_string()),
        from: edit.action.sources().map(|it| columns.of(it)).collect(),
        to: edit.action.destinations().map(|it| columns.of(it)).collect(),
        reason: names::reason(edit.reason).0,
    }
}
