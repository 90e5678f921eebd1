//! Builds SSA form from variables.
//!
//! - Input: a function without parameters, whose values are variables, and its graph.
//! - Output: a [`Program`] with the same instructions, operands, blocks and edges.
//! - Method: one pass resolves the reads that follow an assignment in their own block. Then, for
//!   one variable at a time, its iterated dominance frontier gives the places where it may need a
//!   parameter, and each remaining read looks up the nearest assignment or such place above it. A
//!   parameter is made only when a lookup arrives at it, so exactly the live ones exist.
//! - Cost: O(log n) for each operand, each argument and each member of those frontiers. Nothing
//!   depends on how far a variable lives.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use index_vec::{IndexVec, index_vec};

use super::frontiers::{Frontiers, Rank, descend, rank};
use super::{Program, ProgramError};
use crate::graph::Graph;
use crate::{Access, Block, Edge, Error, Function, Inst, Operand, Value};

/// The top or the end of a node.
type Point = (Rank, bool);
const TOP: bool = false;
const END: bool = true;

/// A read of a variable that its own block has not assigned.
struct Import {
    node: Rank,
    inst: Inst,
    operand: usize,
}

/// Where a variable gets a value: its last in a node, or a parameter, once that is needed.
#[derive(Clone, Copy)]
struct Site {
    point: Point,
    value: Option<Value>,
}

#[derive(Default)]
struct History {
    /// The nearest common dominator of the assignments.
    root: Rank,
    sites: Vec<Site>,
    imports: Vec<Import>,
}

struct Renamer<'a> {
    code: &'a Function,
    graph: &'a Graph,
    frontiers: Frontiers,
    /// By value number, its variable. The first values are the variables themselves, which
    /// unreachable blocks keep.
    origins: Vec<Value>,
    operands: Vec<Operand>,
    parameters: IndexVec<Block, Vec<Value>>,
    arguments: IndexVec<Edge, Vec<Value>>,
    /// The last variable whose frontier had each node.
    visitors: IndexVec<Rank, Option<Value>>,
}

pub(super) fn construct(
    code: &Function,
    graph: &Graph,
    variables: Vec<Value>,
    names: Vec<String>,
) -> Result<Program, ProgramError> {
    let mut renamer = Renamer {
        code,
        graph,
        frontiers: Frontiers::new(graph),
        origins: variables,
        operands: code.all_operands().to_vec(),
        parameters: index_vec![Vec::new(); code.blocks().len()],
        arguments: index_vec![Vec::new(); code.edge_count()],
        visitors: index_vec![None; graph.nodes.len()],
    };
    let histories = renamer.rename_locally()?;
    let imported = histories.into_iter().enumerate().filter(|(_, it)| !it.imports.is_empty());
    let mut imported = Vec::from_iter(imported);
    imported.sort_by_key(|(_, history)| history.root);
    for (number, History { root, mut sites, imports }) in imported {
        let variable = renamer.origins[number];
        renamer.add_frontier(variable, root, &mut sites);
        let mut scopes = Scopes::new(variable, sites, &renamer.frontiers);
        for Import { node, inst, operand } in imports {
            let unassigned = || ProgramError::Unassigned { name: names[number].clone(), inst };
            let value = renamer.resolve(&mut scopes, node)?.ok_or_else(unassigned)?;
            renamer.operands[operand].value = value;
        }
    }
    Ok(Program::new(renamer.function(), renamer.origins, names))
}

impl Renamer<'_> {
    fn new_value(&mut self, variable: Value) -> Result<Value, Error> {
        let (count, limit) = (self.origins.len() + 1, Value::RESERVED_NUMBER as usize);
        if count > limit {
            return Err(Error::TooLarge { what: "values", count, limit });
        }
        self.origins.push(variable);
        Ok(Value::new(count as u32 - 1, variable.class()))
    }

    /// Gives each assignment a value, and lists what is left to do for each variable, by rank.
    fn rename_locally(&mut self) -> Result<Vec<History>, Error> {
        let mut histories = Vec::new();
        histories.resize_with(self.origins.len(), History::default);
        let mut path = Vec::new();
        for node in self.frontiers.nodes.indices() {
            descend(&mut path, &self.frontiers.ends, node);
            let block = self.graph.nodes[self.frontiers.nodes[node]].block;
            for inst in self.code.block_instructions(block) {
                self.rename_instruction(&path, inst, &mut histories)?;
            }
        }
        Ok(histories)
    }

    /// `path` lists the dominators of the instruction's node, which is the last of them.
    fn rename_instruction(
        &mut self,
        path: &[Rank],
        inst: Inst,
        histories: &mut [History],
    ) -> Result<(), Error> {
        let (node, first_new) = (path[path.len() - 1], self.origins.len() as u32);
        for access in [Access::Use, Access::Def] {
            for (old, operand) in self.code.operands(inst).iter().zip(self.code.operand_range(inst))
            {
                if old.access != access || old.is_reserved() {
                    continue;
                }
                let History { root, sites, imports } = &mut histories[old.value.number() as usize];
                let local =
                    sites.last().filter(|site| site.point.0 == node).and_then(|site| site.value);
                match (access, local) {
                    (Access::Use, Some(value)) => self.operands[operand].value = value,
                    (Access::Use, None) => imports.push(Import { node, inst, operand }),
                    (Access::Def, Some(value)) if value.number() >= first_new => {
                        let problem = "assigns the same variable as an earlier one";
                        let index = operand - self.code.operand_range(inst).start;
                        return Err(Error::Operand { inst, index, problem });
                    }
                    (Access::Def, _) => {
                        self.operands[operand].value = self.new_value(old.value)?;
                        sites.pop_if(|site| site.point.0 == node);
                        let value = Some(self.operands[operand].value);
                        sites.push(Site { point: (node, END), value });
                        *root = path[path.partition_point(|&it| it <= sites[0].point.0) - 1];
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds to the assignments in `sites` the places below `root` where they may meet. At any other
    /// place, some path has not assigned the variable. Roots must come in ascending order.
    fn add_frontier(&mut self, variable: Value, root: Rank, sites: &mut Vec<Site>) {
        let mut next = 0;
        while let Some(&Site { point: (node, _), .. }) = sites.get(next) {
            while let Some(member) = self.frontiers.take(node, root) {
                if self.visitors[member].replace(variable) != Some(variable) {
                    sites.push(Site { point: (member, TOP), value: None });
                }
            }
            next += 1;
        }
        self.frontiers.restore();
    }

    /// The variable's value at the top of `node`, or `None` if some path has not assigned it.
    fn resolve(&mut self, scopes: &mut Scopes, node: Rank) -> Result<Option<Value>, Error> {
        let graph = self.graph;
        let found = self.look_up(scopes, (node, TOP))?;
        while let Some(merge) = scopes.unfilled.pop() {
            for link in graph.incoming(self.frontiers.nodes[merge]).map(|id| &graph.links[id]) {
                let Some(argument) = self.look_up(scopes, (rank(graph, link.source), END))? else {
                    return Ok(None);
                };
                self.arguments[link.edge].push(argument);
            }
        }
        Ok(found)
    }

    fn look_up(&mut self, scopes: &mut Scopes, point: Point) -> Result<Option<Value>, Error> {
        let Some(site) = scopes.nearest(point) else { return Ok(None) };
        let Site { point: (node, _), value } = &mut scopes.sites[site];
        if value.is_none() {
            let parameter = *value.insert(self.new_value(scopes.variable)?);
            self.parameters[self.graph.nodes[self.frontiers.nodes[*node]].block].push(parameter);
            scopes.unfilled.push(*node);
        }
        Ok(*value)
    }

    fn function(&self) -> Function {
        let (code, mut function) = (self.code, Function::default());
        for inst in code.instructions() {
            let operands = self.operands[code.operand_range(inst)].iter().copied();
            function.push_instruction(code.flow(inst), operands, code.clobbers(inst));
        }
        for block in code.blocks() {
            function
                .push_block(code.instruction_range(block), self.parameters[block].iter().copied());
            for (edge, target) in code.edges(block).map(|edge| (edge, code.target(edge))) {
                // An edge that is never taken needs only the right classes.
                let is_taken = self.graph.reaches(block);
                let passed =
                    if is_taken { &self.arguments[edge] } else { &self.parameters[target] };
                function.push_edge(target, passed.iter().copied());
            }
            if code.is_cold(block) {
                function.set_cold(block);
            }
            if let Some(frequency) = code.frequency(block) {
                function.set_frequency(block, frequency);
            }
        }
        for &subset in code.subsets() {
            function.add_subset(subset);
        }
        function.unsplittable.clone_from(&code.unsplittable);
        let defs = code
            .all_operands()
            .iter()
            .zip(&self.operands)
            .filter(|(old, _)| old.access == Access::Def);
        let constants = defs.filter(|(old, _)| code.recomputable.contains(&old.value));
        function.recomputable = constants.map(|(_, new)| new.value).collect();
        function
    }
}

/// Which of one variable's sites is the nearest above each point.
struct Scopes {
    variable: Value,
    sites: Vec<Site>,
    /// In ascending order, the points at which the answer changes, each with the new one.
    changes: Vec<(Point, Option<usize>)>,
    /// The nodes whose new parameter has no arguments yet.
    unfilled: Vec<Rank>,
}

impl Scopes {
    fn new(variable: Value, mut sites: Vec<Site>, frontiers: &Frontiers) -> Self {
        sites.sort_unstable_by_key(|site| site.point);
        let end = |site: usize| (frontiers.ends[sites[site].point.0], TOP);
        let (mut changes, mut open) = (vec![(Point::default(), None)], Vec::new());
        for index in 0..=sites.len() {
            let next = sites.get(index).map(|site| site.point);
            while let Some(left) = open.pop_if(|site| next.is_none_or(|next| end(*site) <= next)) {
                changes.push((end(left), open.last().copied()));
            }
            changes.extend(next.map(|point| (point, Some(index))));
            open.push(index);
        }
        Self { variable, sites, changes, unfilled: Vec::new() }
    }

    fn nearest(&self, point: Point) -> Option<usize> {
        self.changes[self.changes.partition_point(|change| change.0 <= point) - 1].1
    }
}
