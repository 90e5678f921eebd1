//! Follows up the uses of variables outside the nodes that define them.

use super::{Stream, Var};
use crate::graph::{Graph, LoopId, NodeId};
use crate::{Access, Error, Function, Operand};

impl Stream {
    /// Checks that the definition dominates each import, and stretches the variable's interval over
    /// the outermost loop that has the use but not the definition.
    pub(super) fn settle_imports(
        &mut self,
        function: &Function,
        graph: &Graph,
    ) -> Result<(), Error> {
        self.open_loops.clear();
        let mut unopened = graph.loops.iter_enumerated().peekable();
        for &(var, node) in &self.imports {
            let variable = &mut self.variables[var];
            if !graph.dominates(variable.node, node) {
                return Err(self.undefined(function, graph, var, node));
            }
            let around_def = |id: &LoopId| graph.loops[*id].header <= variable.node;
            if around_def(&graph.nodes[node].innermost) {
                continue;
            }
            let open = &mut self.open_loops;
            let started = core::iter::from_fn(|| unopened.next_if(|(_, it)| it.header <= node));
            while open.pop_if(|top| graph.loops[*top].last < node).is_some() {}
            open.extend(started.filter(|(_, it)| it.last >= node).map(|(id, _)| id));
            let last = graph.loops[open[open.partition_point(around_def)]].last;
            variable.last_node = variable.last_node.max(last);
            if variable.end < graph.nodes[last].exit {
                (variable.end, variable.finale) = (graph.nodes[last].exit, u32::MAX);
            }
        }
        Ok(())
    }

    /// The variables that `node` reads without defining them.
    pub fn imports_of(&self, node: NodeId) -> impl Iterator<Item = Var> {
        let later = &self.imports[self.imports.partition_point(|import| import.1 < node)..];
        later.iter().take_while(move |import| import.1 == node).map(|import| import.0)
    }

    /// The fault of the first use of `var` in `node`.
    #[cold]
    fn undefined(&self, function: &Function, graph: &Graph, var: Var, node: NodeId) -> Error {
        let (value, block) = (self.variables[var].value, graph.nodes[node].block);
        let reads = |operand: &Operand| operand.value == value && operand.access == Access::Use;
        let reader =
            function.block_instructions(block).find(|&it| function.operands(it).iter().any(reads));
        Error::Undefined { value, inst: reader.unwrap_or(function.terminator(block)) }
    }
}
