//! The listing: a row for each block header, instruction and edit, in the order of the code.

use std::collections::HashMap;
use std::ops::Range;

use hoistway::{Allocation, Block, Edge, Edit, Function, Inst, Position};

#[derive(Clone, Copy)]
pub(crate) enum Row<'a> {
    Block(Block),
    /// The header of an edge that has edits of its own, with the edge's source.
    Edge(Block, Edge),
    Instruction(Inst),
    Edit(&'a Edit),
}

/// A header and the rows under it, which execute in order.
pub(crate) struct Section {
    pub rows: Range<usize>,
    /// The sections that lead here. Where this is a block, each has the edge that enters it.
    pub entries: Vec<(usize, Option<Edge>)>,
}

#[derive(Default)]
pub(crate) struct Listing<'a> {
    pub rows: Vec<Row<'a>>,
    pub sections: Vec<Section>,
    /// The section at which execution starts.
    pub entry: usize,
}

impl<'a> Listing<'a> {
    /// Lists a well-formed function. An edit at a position that it lacks gets no row.
    pub fn new(function: &Function, allocation: &'a Allocation) -> Self {
        let mut edits: HashMap<Position, Vec<Row<'a>>> = HashMap::new();
        for edit in &allocation.edits {
            edits.entry(edit.position).or_default().push(Row::Edit(edit));
        }
        let mut edits_at = |position| edits.remove(&position).unwrap_or_default();
        let mut blocks: Vec<Block> = function.blocks().collect();
        blocks.sort_by_key(|&block| function.instruction_range(block).start);

        let mut listing = Self::default();
        let mut section_of = vec![0; blocks.len()];
        let mut exits = Vec::new();
        for block in blocks {
            let body = function.block_instructions(block).flat_map(|inst| {
                let [before, after] = [Position::Before(inst), Position::After(inst)];
                [edits_at(before), vec![Row::Instruction(inst)], edits_at(after)].concat()
            });
            let section = listing.push(Row::Block(block), body);
            section_of[block.index()] = section;
            for edge in function.edges(block) {
                let (mut last, copies) = (section, edits_at(Position::Edge(edge)));
                if !copies.is_empty() {
                    last = listing.push(Row::Edge(block, edge), copies);
                    listing.sections[last].entries.push((section, None));
                }
                exits.push((last, edge));
            }
        }
        for (last, edge) in exits {
            let target = section_of[function.target(edge).index()];
            listing.sections[target].entries.push((last, Some(edge)));
        }
        listing.entry = section_of[function.entry.index()];
        listing
    }

    fn push(&mut self, header: Row<'a>, body: impl IntoIterator<Item = Row<'a>>) -> usize {
        let start = self.rows.len();
        self.rows.push(header);
        self.rows.extend(body);
        self.sections.push(Section { rows: start..self.rows.len(), entries: Vec::new() });
        self.sections.len() - 1
    }
}
