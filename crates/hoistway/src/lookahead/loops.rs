//! Sums up each loop for the plan of its header: who uses registers in it, and what disturbs them.

use alloc::vec::Vec;

use index_vec::IndexVec;

use super::{Load, Lookahead};
use crate::budget::Allowance;
use crate::graph::LoopId;
use crate::ids::{Ranked, Span, reset};
use crate::job::Job;
use crate::mask::Mask;
use crate::stream::Var;
use crate::{Register, tuning};

/// A parameter of a header, or a variable from outside that its loop uses. It weighs the summed
/// frequency of its uses, each counted at most once an iteration.
pub(crate) type Candidate = Ranked<Var>;

#[derive(Clone, Copy, Default)]
pub(crate) struct Profile {
    candidates: Span,
    crowding: Span,
    /// The frequency of calls. An inner loop counts at most once each time it is entered.
    pub calls: f32,
    /// The registers that frequent instructions other than calls fix or clobber.
    pub fixed: Mask,
    /// The highest pressure on frequent paths.
    pressure: u32,
}

#[derive(Default)]
pub(crate) struct Loops {
    pub profiles: IndexVec<LoopId, Profile>,
    pub(super) candidates: Vec<Candidate>,
    crowding: Vec<f32>,
    /// What remains of the budget for looking at variables and their uses.
    pub(super) work: Allowance,
}

impl Loops {
    pub(super) fn prepare(&mut self, job: &Job) {
        reset(&mut self.profiles, job.graph.loops.len(), Profile::default());
        self.candidates.clear();
        self.crowding.clear();
        self.work = Allowance::new(job.budget.loop_uses);
    }

    /// The heaviest candidates of a loop, heaviest first.
    pub fn candidates(&self, id: LoopId) -> &[Candidate] {
        &self.candidates[self.profiles[id].candidates.range()]
    }

    /// How often the loop needs more than `spare` registers beyond those live at its header.
    pub fn overflow(&self, id: LoopId, spare: u32) -> f32 {
        let crowding = &self.crowding[self.profiles[id].crowding.range()];
        crowding.get(spare as usize).copied().unwrap_or(0.0)
    }
}

impl Lookahead {
    /// Profiles a loop whose nodes the sweep has just passed.
    pub(super) fn profile_loop(&mut self, job: &Job, id: LoopId) {
        let mut profile = self.measure_loads(job, id);
        let header = job.graph.loops[id].header;
        let first = self.loops.candidates.len();
        let parameters = job.stream.sections[header].parameters.ids();
        parameters.for_each(|var| self.weigh(job, id, var, profile.calls));
        for column in job.row(header).live_in() {
            if !self.loops.work.spend(1) {
                break;
            }
            self.weigh(job, id, self.owners[column], profile.calls);
        }
        let candidates = &mut self.loops.candidates;
        candidates[first..].sort_unstable();
        candidates.truncate(first + 2 * job.bank.allocatable.len() as usize);
        profile.candidates = Span::new(first, candidates.len());
        self.loops.profiles[id] = profile;
    }

    /// Visits the loop's own nodes, and each inner loop as if it were one node.
    fn measure_loads(&mut self, job: &Job, id: LoopId) -> Profile {
        let (graph, own) = (job.graph, job.graph.loops[id]);
        let (iterations, standing) = (graph.nodes[own.header].frequency, self.pressure);
        let mut profile = Profile::default();
        let mut crowding = [0.0; Register::PER_CLASS];
        let (mut most, mut node) = (0, own.header);
        while node <= own.last {
            let Load { mut pressure, calls, mut fixed } = self.loads[node];
            let (mut frequency, inner) = (graph.nodes[node].frequency, graph.nodes[node].innermost);
            if inner == id {
                profile.calls += calls as f32 * frequency;
            } else {
                let summary = self.loops.profiles[inner];
                (pressure, fixed) = (summary.pressure, summary.fixed);
                frequency = graph.loops[inner].entries;
                profile.calls += summary.calls.min(frequency);
                node = graph.loops[inner].last;
            }
            if frequency >= iterations * tuning::FREQUENT {
                profile.fixed |= fixed;
                profile.pressure = profile.pressure.max(pressure);
            }
            let excess = (pressure.saturating_sub(standing) as usize).min(crowding.len());
            crowding[..excess].iter_mut().for_each(|overflow| *overflow += frequency);
            most = most.max(excess);
            node += 1;
        }
        let first = self.loops.crowding.len();
        self.loops.crowding.extend_from_slice(&crowding[..most]);
        Profile { crowding: Span::new(first, first + most), ..profile }
    }

    /// Makes `var` a candidate if the loop uses it.
    fn weigh(&mut self, job: &Job, id: LoopId, var: Var, calls: f32) {
        let (start, end) = job.graph.extent(id);
        let iterations = job.graph.nodes[job.graph.loops[id].header].frequency;
        let (uses, work) = (&self.uses[self.use_span(var).range()], &mut self.loops.work);
        // Only its own header looks at a parameter, so that needs no budget.
        let is_parameter = job.stream.variables[var].defined >= start;
        let uses = uses.iter().take_while(|it| it.time <= end && (is_parameter || work.spend(1)));
        let mut weight = uses.fold(0.0, |weight, next| weight + next.weight.min(iterations));
        if !job.graph.has_natural_loops && !is_parameter {
            weight = weight.min(iterations * tuning::TANGLED);
        }
        if weight > 0.0 {
            self.loops.candidates.push(Candidate::new(weight, var));
            self.prospects[var].stake.note_loop(calls.min(weight));
        }
    }
}
