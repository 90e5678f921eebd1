//! The driver: the list of phases.

use crate::bank::Bank;
use crate::budget::Budget;
use crate::draft::Draft;
use crate::extras::Extras;
use crate::graph::Graph;
use crate::job::Job;
use crate::labels::{self, Labels, Record};
use crate::liveness::Liveness;
use crate::lookahead::Lookahead;
use crate::output::Output;
use crate::resolve::Resolver;
use crate::stream::Stream;
use crate::survey::Survey;
use crate::unreachable::Unreachable;
use crate::walk::Walk;
use crate::{Allocation, Error, Function, Machine};

/// How much analysis to spend on a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// The best code.
    #[default]
    Full,
    /// The same walk with no look ahead: sooner done, with more copies. It ignores cold blocks and
    /// makes little use of frequencies.
    Quick,
}

/// The allocator and its reusable buffers.
///
/// A new one holds no memory, and one that has seen a function as large takes no more. What it
/// allocated before never affects a result.
#[derive(Default)]
pub struct Allocator {
    survey: Survey,
    graph: Graph,
    stream: Stream,
    extras: Extras,
    liveness: Liveness,
    lookahead: Lookahead,
    walk: Walk,
    draft: Draft,
    resolver: Resolver,
    labels: Labels,
    unreachable: Unreachable,
    output: Output,
    ran_out: bool,
    #[cfg(feature = "chaos")]
    chaos: Option<u64>,
}

impl Allocator {
    /// Allocates `function` for `machine`.
    ///
    /// # Errors
    /// If the function or the machine is malformed, if an instruction's operands cannot all be
    /// satisfied, or if the function is past one of the [`limits`](crate::limits).
    pub fn allocate(
        &mut self,
        function: &Function,
        machine: &Machine,
        effort: Effort,
    ) -> Result<&Allocation, Error> {
        self.ran_out = false;
        self.survey.run(function, machine)?;
        self.graph.build(function, &self.survey, effort);
        self.stream.prepare();
        self.output.prepare(function);
        for class in function.classes() {
            self.allocate_class(function, machine, Bank::new(machine, class), effort)?;
        }
        self.output.sort_edits();
        labels::tidy(&mut self.output.allocation.label_ranges);
        Ok(&self.output.allocation)
    }

    /// Whether an analysis of the last function went past its work budget. That keeps the time
    /// linear and the result right, but may cost copies, slots or debug locations.
    pub fn exceeded_budget(&self) -> bool {
        self.ran_out
    }

    /// For tests: with a seed, replaces all hints and plans by noise and cuts the work budgets. The
    /// result stays correct.
    #[cfg(feature = "chaos")]
    pub fn set_chaos(&mut self, seed: Option<u64>) {
        self.chaos = seed;
    }

    fn allocate_class(
        &mut self,
        function: &Function,
        machine: &Machine,
        bank: Bank,
        effort: Effort,
    ) -> Result<(), Error> {
        let Self {
            survey, graph, stream, liveness, lookahead, walk, draft, resolver, output, ..
        } = self;
        stream.scan(function, graph, &bank)?;
        let budget = Budget::new(function, graph);
        #[cfg(feature = "chaos")]
        let budget = self.chaos.map_or(budget, |seed| budget.starved(seed));
        liveness.compute(graph, stream, budget.columns);
        self.extras.find(function, graph, stream);
        let extras = &self.extras;
        let job = Job {
            function,
            machine,
            survey,
            graph,
            stream,
            extras,
            liveness,
            bank,
            budget,
            effort,
        };
        lookahead.run(&job);
        #[cfg(feature = "chaos")]
        if let Some(seed) = self.chaos {
            lookahead.scramble(&job, seed);
        }
        walk.run(&job, lookahead, draft, &mut output.allocation.locations)?;
        resolver.run(&job, lookahead, draft, output)?;
        self.ran_out |= !liveness.is_exact || lookahead.ran_out() || resolver.ran_out;
        if !function.labels().is_empty() {
            self.labels
                .trace(&Record { job: &job, ahead: lookahead, walk, draft, resolver }, output);
            self.ran_out |= self.labels.work.ran_out;
        }
        self.unreachable.place(function, machine, graph, &bank, output)
    }
}
