//! One backward sweep that tells the walk what lies ahead.
//!
//! - Input: a job.
//! - Output: each variable's uses in order, which mentions are a variable's last, register hints,
//!   which variables deserve a register that survives calls, and a profile of each loop.
//! - Invariant: the uses' times and [`Lookahead::ends`] are exact. All else is advice, and the walk
//!   is correct whatever it says. The quick effort only glances: it lists no uses, and a variable
//!   whose interval goes on lingers from its last use on a path to the end of that node.
//! - Cost: linear. The work at a call is bounded, and that at loop headers has a budget.

mod calls;
#[cfg(feature = "chaos")]
mod chaos;
mod glance;
mod hints;
mod loops;

use alloc::vec::Vec;
use core::hint::select_unpredictable;

use index_vec::IndexVec;

use crate::graph::{Graph, LinkId, Node, NodeId, TICKS, Time};
use crate::ids::{Span, reset};
use crate::job::Job;
use crate::liveness::{Column, Row};
use crate::mask::{Mask, Reg};
use crate::stream::{Mention, Shape, Step, Var};
use crate::{Constraint, tuning};
use calls::{Calls, Stake};
pub(crate) use hints::Claim;
use hints::{Claims, Hint};
use loops::Loops;

/// A read of a variable, by an instruction or as a branch argument.
#[derive(Clone, Copy, Default)]
pub(crate) struct Use {
    pub time: Time,
    /// What it costs if the variable has to be reloaded for this read.
    pub weight: f32,
    /// What a register that survives calls saves after this use.
    pub benefit: f32,
    /// The register that this use or a later one is fixed to, if it can be kept until then.
    pub fixed: Option<Reg>,
    pub is_argument: bool,
}

/// How far a variable lives beyond being an argument.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Fate {
    /// Along no link.
    #[default]
    Spent,
    /// Along other links only or, after a glance, along any.
    Elsewhere,
    /// Into the target, beside its parameter.
    Alongside,
}

/// The uses of a variable that the sweep has passed.
#[derive(Clone, Copy)]
struct Trail {
    uses: Span,
    /// The time of the first of them.
    next: Time,
    /// The time of the last of them at which the variable dies.
    death: Time,
    /// The summed weight of those that are branch arguments.
    passed_on: f32,
}

impl Trail {
    /// The trail before the sweep, which fills [`Lookahead::uses`] backwards from `end`.
    #[inline]
    const fn ending_at(end: u32) -> Self {
        Self { uses: Span { start: end, end }, next: Time::MAX, death: Time::MAX, passed_on: 0.0 }
    }
}

/// All that is known of a variable's future. The sweep needs it together at each use.
#[derive(Clone, Copy)]
struct Prospect {
    hint: Hint,
    stake: Stake,
    trail: Trail,
}

impl Prospect {
    /// What a glance knows of every variable.
    const BLANK: Self = Self { hint: Hint::new(0), stake: Stake::NONE, trail: Trail::ending_at(0) };
}

type Prospects = IndexVec<Var, Prospect>;

/// The node that is being swept.
struct Here<'a> {
    node: &'a Node,
    row: Row<'a>,
    mentions: &'a [Mention],
}

/// What a node asks of the registers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    /// The most variables that are live at once.
    pub pressure: u32,
    pub calls: u32,
    /// The registers that instructions other than calls fix or clobber.
    pub fixed: Mask,
}

#[derive(Default)]
pub(crate) struct Lookahead {
    /// For each mention, whether its variable is known to be dead after the instruction.
    pub ends: Vec<bool>,
    /// For each argument of each link, what becomes of its variable.
    pub fates: Vec<Fate>,
    pub uses: Vec<Use>,
    pub claims: Claims,
    pub calls: Calls,
    pub loops: Loops,
    prospects: Prospects,
    loads: IndexVec<NodeId, Load>,
    /// The variable that has each liveness column at the current node.
    owners: IndexVec<Column, Var>,
    /// The number of variables that are live at the current point.
    pressure: u32,
}

impl Lookahead {
    pub fn run(&mut self, job: &Job) {
        if !job.is_thorough() {
            return self.glance(job);
        }
        self.prepare(job);
        for node in job.graph.nodes.indices().rev() {
            job.liveness.ending_in(node).for_each(|(var, column)| self.owners[column] = var);
            self.sweep_node(job, node);
            if let Some(id) = job.graph.headed_by(node) {
                self.profile_loop(job, id);
            }
        }
        self.claims.finish();
        let peak = self.loads.iter().map(|load| load.pressure).max().unwrap_or(0);
        self.calls.finish(job, peak, &mut self.prospects);
    }

    pub fn ran_out(&self) -> bool {
        self.loops.work.ran_out
    }

    #[inline(always)]
    fn prospect(&self, var: Var) -> &Prospect {
        self.prospects.get(var).unwrap_or(&Prospect::BLANK)
    }

    #[inline(always)]
    pub fn hint(&self, var: Var) -> &Hint {
        &self.prospect(var).hint
    }

    #[inline(always)]
    pub fn stake(&self, var: Var) -> &Stake {
        &self.prospect(var).stake
    }

    /// Where the uses of `var` lie in [`Lookahead::uses`].
    #[inline]
    pub fn use_span(&self, var: Var) -> Span {
        self.prospect(var).trail.uses
    }

    #[inline]
    pub fn uses_of(&self, var: Var) -> &[Use] {
        &self.uses[self.use_span(var).range()]
    }

    fn prepare(&mut self, job: &Job) {
        let mut end = 0;
        self.prospects.clear();
        self.prospects.extend(job.stream.variables.iter().map(|variable| {
            end += variable.use_count;
            let trail = Trail::ending_at(end);
            Prospect { hint: Hint::new(variable.end), stake: Stake::NONE, trail }
        }));
        // The sweep writes every entry of these, so what they held does not matter.
        self.uses.resize(end as usize, Use::default());
        self.ends.resize(job.stream.mentions.len(), false);
        self.fates.resize(job.stream.all_arguments().len(), Fate::default());
        self.loads.resize(job.graph.nodes.len(), Load::default());
        reset(&mut self.owners, job.liveness.columns(), Var::default());
        self.claims.prepare();
        self.calls.prepare();
        self.loops.prepare(job);
    }

    #[inline(never)]
    fn sweep_node(&mut self, job: &Job, id: NodeId) {
        let node = &job.graph.nodes[id];
        let here = Here { row: job.row(id), node, mentions: &job.stream.mentions };
        self.pressure = here.row.count_live_out();
        if self.pressure == 0 && !job.stream.sections[id].passes && job.stream.steps(id).is_empty()
        {
            return self.loads[id] = Load::default();
        }
        let live_out = here.row.live_out().map(|column| self.owners[column]);
        self.calls.open_node(job, id, self.pressure, live_out);
        if job.stream.sections[id].passes {
            let passing =
                node.outgoing.ids().filter(|&link| !job.stream.argument_span(link).is_empty());
            passing.for_each(|link| self.sweep_link(job, &here, link));
        }
        let mut load = Load { pressure: self.pressure, ..Load::default() };
        for step in job.stream.steps(id).iter().rev() {
            self.sweep_step(job, &here, step, &mut load);
            load.pressure = load.pressure.max(self.pressure);
            self.calls.note_pressure(self.pressure, node.frequency * tuning::CROWDED);
        }
        let is_guess = node.innermost != Graph::BODY && !job.survey.has_frequencies;
        let frequency = node.frequency.max(if is_guess { tuning::RARE_LOOP } else { 0.0 });
        self.calls.note_pressure(load.pressure, frequency * tuning::PRESSURE_SAVING);
        self.loads[id] = load;
    }

    #[inline(never)]
    fn sweep_link(&mut self, job: &Job, here: &Here, id: LinkId) {
        let link = &job.graph.links[id];
        let (target, frequency) = (job.row(link.target), job.graph.nodes[link.target].frequency);
        let indices = job.stream.argument_span(id).range();
        for ((parameter, argument), index) in job.stream.bindings(job.graph, id).zip(indices) {
            // An argument wants a register only as much as its parameter does.
            let wanted =
                job.stream.variables[parameter].weight + self.prospects[parameter].trail.passed_on;
            let weight = link.frequency * (wanted / frequency).clamp(tuning::IDLE_PARAMETER, 1.0);
            let goes_on = target.is_live_in(argument);
            if job.is_used(parameter) && !goes_on {
                let later = self.prospects[parameter].hint;
                self.prospects[argument].hint.pass(parameter, later, link.frequency);
            }
            self.prospects[argument].trail.passed_on += weight;
            self.fates[index] = match self.record_use(here, argument, here.node.exit, weight) {
                _ if goes_on => Fate::Alongside,
                true => Fate::Spent,
                false => Fate::Elsewhere,
            };
        }
    }

    #[inline(always)]
    fn sweep_step(&mut self, job: &Job, here: &Here, step: &Step, load: &mut Load) {
        let (mentions, frequency) = (here.mentions, here.node.frequency);
        if !matches!(step.shape, Shape::Plain | Shape::Tied(_)) {
            return self.sweep_constrained(job, here, step, load);
        }
        if !step.defs().is_empty() {
            self.record_def(here, step.defs().start as usize, step.time);
        }
        for index in step.uses().range() {
            self.ends[index] = self.record_use(here, mentions[index].var, step.time, frequency);
        }
        if let Shape::Tied(input) = step.shape {
            let input = step.uses().start as usize + usize::from(input);
            if self.ends[input] {
                let (input, def) = (mentions[input].var, mentions[step.defs().start as usize].var);
                self.tie(input, def, frequency);
            }
        }
    }

    #[inline(never)]
    fn sweep_constrained(&mut self, job: &Job, here: &Here, step: &Step, load: &mut Load) {
        if step.shape == Shape::Clobbers && self.pressure == 0 {
            return;
        }
        let (mentions, frequency, time) = (here.mentions, here.node.frequency, step.time);
        let operands = job.function.all_operands();
        let fixed = |index: usize| match operands[mentions[index].operand as usize].constraint {
            Constraint::Fixed(register) => Some(Reg::of(register)),
            _ => None,
        };
        let registers = |span: Span| span.range().filter_map(fixed).collect::<Mask>();
        let (inputs, outputs) = (registers(step.uses()), registers(step.defs()));
        let clobbers = job.clobbers(step.inst);
        let (claimed, is_call) = (inputs | outputs | clobbers, job.bank.is_call(clobbers));
        for index in step.defs().range() {
            self.record_def(here, index, time);
            if fixed(index).is_some() {
                self.prospects[mentions[index].var].stake.note_fixed_def(frequency);
            }
        }
        if is_call {
            load.calls += 1;
            self.calls.cross(job, step, claimed, &mut self.prospects);
        } else {
            load.fixed |= claimed;
        }
        for index in step.uses().range() {
            let Mention { var, operand } = mentions[index];
            let weight = match operands[operand as usize].constraint {
                // A reload for a fixed use mostly replaces a move.
                Constraint::Fixed(register) => {
                    self.prospects[var].hint.fix(Reg::of(register), time, frequency);
                    frequency * (1.0 - tuning::MOVE)
                }
                Constraint::Any | Constraint::Stack => tuning::bounded(0.0),
                _ => frequency,
            };
            self.ends[index] = self.record_use(here, var, time, weight);
        }
        if step.shape == Shape::Constrained {
            self.tie_constrained(job, here, step);
        }
        self.claims.contested |= inputs;
        let registers = if is_call { inputs } else { claimed };
        let ends_block = time + TICKS == here.node.exit;
        self.claims.add(Claim { time, frequency, registers, is_call }, is_call || ends_block);
    }

    /// Ties each def that reuses a dying input, unless that is fixed.
    fn tie_constrained(&mut self, job: &Job, here: &Here, step: &Step) {
        let (mentions, first) = (here.mentions, job.function.operand_range(step.inst).start);
        let operands = job.function.all_operands();
        for def in &mentions[step.defs().range()] {
            let Constraint::Reuse(input) = operands[def.operand as usize].constraint else {
                continue;
            };
            let wanted = first + usize::from(input);
            // Uses are in the order of their operands, so a reused one is among the first few.
            let mut uses = step.uses().range().take(usize::from(input) + 1);
            if let Some(input) = uses.find(|&it| mentions[it].operand as usize == wanted)
                && self.ends[input]
                && !matches!(operands[wanted].constraint, Constraint::Fixed(_))
            {
                self.tie(mentions[input].var, def.var, here.node.frequency);
            }
        }
    }

    /// Lets `input`, whose use was just recorded, inherit the hints of the def that replaces it.
    #[inline]
    fn tie(&mut self, input: Var, def: Var, frequency: f32) {
        let later = self.prospects[def].hint;
        let Prospect { hint, trail, .. } = &mut self.prospects[input];
        hint.tie(def, later, frequency);
        self.uses[trail.uses.start as usize].fixed = self.claims.attainable(hint);
    }

    /// Notes the def that is the mention with this index.
    #[inline(always)]
    fn record_def(&mut self, here: &Here, index: usize, time: Time) {
        let var = here.mentions[index].var;
        let is_unused = self.prospects[var].trail.next == Time::MAX;
        self.ends[index] = is_unused;
        self.pressure = self.pressure.saturating_sub(u32::from(!is_unused));
        self.claims.define(&mut self.prospects, var, time, here.node.frequency);
    }

    /// Returns whether `var` dies at this use.
    #[inline(always)]
    fn record_use(&mut self, here: &Here, var: Var, time: Time, weight: f32) -> bool {
        let Prospect { hint, stake, trail } = &mut self.prospects[var];
        let is_last = (trail.next > here.node.exit) & !here.row.outlives(var);
        trail.death = select_unpredictable(is_last, time, trail.death);
        trail.next = time;
        trail.uses.start -= 1;
        let (benefit, fixed) = (stake.note_use(weight), self.claims.attainable(hint));
        let is_argument = time == here.node.exit;
        self.uses[trail.uses.start as usize] = Use { time, weight, benefit, fixed, is_argument };
        self.pressure += u32::from(is_last);
        self.calls.note_use(var, is_last);
        trail.death == time
    }
}
