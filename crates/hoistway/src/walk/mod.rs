//! The one forward walk that both spills and assigns.
//!
//! - Input: a job and its lookahead.
//! - Output: a register for each operand that gets one, and a [`Draft`] of the copies.
//! - Invariant: at every point a live variable is in a register or in its slot. A variable that
//!   loses its last register is stored there, unless its slot holds it on every path.
//! - Cost: O(k) for each instruction and for each link, plus O(k) for each argument. An innermost
//!   loop is walked a bounded number of times.
//!
//! Eviction follows Braun and Hack (CC 2009), and the choice of registers Braun, Mallon and Hack
//! (CC 2010). As the walk emits locations and not code, neither needs the SSA form repaired.

mod attempts;
mod choice;
mod clearing;
mod constants;
mod constrained;
mod eviction;
mod haste;
mod header;
mod links;
mod merge;
mod plain;
mod seating;
mod state;
mod survivors;

use alloc::vec::Vec;

use index_vec::IndexVec;

use crate::draft::{Draft, Effects, Mark, NodeDraft, Place, Transfer};
use crate::graph::{Graph, Link, LinkId, NodeId, Time};
use crate::ids::{Maybe, Span, reset};
use crate::job::Job;
use crate::lookahead::{Claim, Lookahead};
use crate::mask::{Mask, PerReg, Reg};
use crate::matching::Requests;
use crate::stream::{Mention, Shape, Var};
use crate::{Error, Location, Position, Reason};
use attempts::Attempts;
use merge::Wish;
pub(crate) use state::Registers;
use state::{Album, Delivery, Snapshot};

/// What the walk remembers of a variable, beyond where it is.
#[derive(Clone, Copy)]
struct Memory {
    /// The index of a use near the current time.
    cursor: u32,
    /// The register that it last had, or that is planned for it.
    home: Option<Reg>,
    /// Whether it will probably be stored at its definition, so that more stores cost nothing.
    stored_at_def: bool,
    /// A loop's header has settled `home` until this time.
    settled_until: Time,
}

/// The tables that nearly every step reads.
#[derive(Default)]
struct Tables {
    registers: Registers,
    memories: IndexVec<Var, Memory>,
    album: Album,
    entries: IndexVec<NodeId, Snapshot>,
    /// The states in which nodes end, with the variables that outlive them or linger.
    exits: IndexVec<NodeId, Snapshot>,
    /// For each argument of each link.
    deliveries: Vec<Delivery>,
}

/// The buffers of the rarer steps.
#[derive(Default)]
struct Scratch {
    requests: Requests,
    /// The variable that the current instruction's parallel copy brings to each register it fills.
    incoming: PerReg<Var>,
    /// When each reserved register is due to be filled for the next iteration, if that is known.
    due: PerReg<Time>,
    wishes: Vec<Wish>,
}

/// The buffers of the walk.
#[derive(Default)]
pub(crate) struct Walk {
    tables: Tables,
    scratch: Scratch,
}

struct Walker<'a> {
    job: Job<'a>,
    ahead: &'a Lookahead,
    /// These and the draft are moved in for the walk, which saves an indirection on every access.
    own: Tables,
    scratch: &'a mut Scratch,
    draft: Draft,
    mentions: &'a [Mention],
    ends: &'a [bool],
    locations: &'a mut [Location],
    /// The registers to choose from, unless a constraint forces another.
    usable: Mask,
    /// The registers that the innermost loop's header expects to find filled.
    reserved: Mask,
    now: Time,
    /// When the current node ends.
    exit: Time,
    frequency: f32,
    /// The first and the last tick of the innermost loop.
    extent: (Time, Time),
    /// The instructions of the current node since its last group of copies.
    effects: Effects,
    /// The claims that were still ahead when they were last needed.
    claims: &'a [Claim],
    /// A time at which the next call was looked for, and the answer.
    horizon: (Time, Time),
    /// The node whose exit state the registers still have.
    resumes: Option<NodeId>,
    attempts: Attempts<'a>,
}

impl Walk {
    pub fn run(
        &mut self,
        job: &Job,
        ahead: &Lookahead,
        draft: &mut Draft,
        locations: &mut [Location],
    ) -> Result<(), Error> {
        self.tables.prepare(job, ahead, draft);
        let mut walker = Walker {
            job: *job,
            ahead,
            own: core::mem::take(&mut self.tables),
            scratch: &mut self.scratch,
            draft: core::mem::take(draft),
            mentions: &job.stream.mentions,
            ends: &ahead.ends,
            locations,
            usable: ahead.calls.usable,
            reserved: Mask::EMPTY,
            now: 0,
            exit: 0,
            frequency: 1.0,
            extent: job.graph.extent(Graph::BODY),
            effects: Effects::default(),
            claims: &ahead.claims.list,
            horizon: (Time::MAX, Time::MAX),
            resumes: None,
            attempts: Attempts::default(),
        };
        let result = walker.run();
        walker.draft.usable = walker.usable;
        (self.tables, *draft) = (walker.own, walker.draft);
        result
    }

    /// Sets `registers` to the state in which `node` starts. It may include dead variables.
    pub fn recall_entry(&self, node: NodeId, registers: &mut Registers) {
        self.tables.album.restore(self.tables.entries[node], registers);
    }

    /// Sets `registers` to the state in which `link` starts, likewise.
    pub fn recall_exit(&self, job: &Job, link: LinkId, registers: &mut Registers) {
        self.tables.album.restore(self.tables.exits[job.graph.links[link].source], registers);
        for (&argument, delivery) in
            job.stream.arguments(link).iter().zip(self.tables.deliveries(job, link))
        {
            for register in delivery.holders - registers.occupied {
                registers.put(register, argument, delivery.is_stored);
            }
        }
    }
}

impl Tables {
    #[inline]
    fn deliveries(&self, job: &Job, link: LinkId) -> &[Delivery] {
        &self.deliveries[job.stream.argument_span(link).range()]
    }

    fn prepare(&mut self, job: &Job, ahead: &Lookahead, draft: &mut Draft) {
        let variables = &job.stream.variables;
        self.registers.prepare(variables.len());
        self.memories.clear();
        self.memories.extend(variables.indices().map(|var| Memory {
            cursor: ahead.use_span(var).start,
            home: None,
            stored_at_def: false,
            settled_until: 0,
        }));
        self.album.clear();
        self.entries.resize(job.graph.nodes.len(), Snapshot::default());
        self.entries[0] = Snapshot::default();
        self.exits.resize(job.graph.nodes.len(), Snapshot::default());
        self.deliveries.resize(job.stream.all_arguments().len(), Delivery::default());
        draft.rewind(Mark::default());
        draft.nodes.resize(job.graph.nodes.len(), NodeDraft::default());
        reset(&mut draft.links, job.graph.links.len(), Maybe::NONE);
        reset(&mut draft.births, variables.len(), None);
    }
}

impl Walker<'_> {
    fn run(&mut self) -> Result<(), Error> {
        let mut node = NodeId::new(0);
        while node < self.job.graph.nodes.len() {
            self.enter(node);
            self.walk_body(node)?;
            node = self.leave(node);
        }
        Ok(())
    }

    /// Sets the registers to the state in which `id` starts.
    #[inline]
    fn enter(&mut self, id: NodeId) {
        let graph = self.job.graph;
        let node = &graph.nodes[id];
        (self.now, self.exit, self.frequency) = (node.start, node.exit, node.frequency);
        self.extent = graph.extent(node.innermost);
        let sections = &self.job.stream.sections;
        let has_parameters = !sections[id].parameters.is_empty();
        if let Some(headed) = graph.headed_by(id) {
            return self.enter_loop(headed);
        } else if !has_parameters && self.job.liveness.starts_empty(id) {
            self.own.entries[id] = Snapshot::default();
            return self.own.registers.vacate(Mask::ALL);
        }
        let Some(link) = graph.incoming(id).next() else { return };
        let source = graph.links[link].source;
        let exit = self.own.exits[source];
        if node.merges || has_parameters || !(exit.occupied - self.job.bank.allocatable).is_empty()
        {
            return self.enter_merge(id);
        }
        self.own.entries[id] = exit;
        self.draft.links[link] = Maybe::NONE;
        self.resume(link);
        self.drop_dead(link);
    }

    /// Sets the registers to the state in which the source of `link` ends.
    #[inline]
    fn resume(&mut self, link: LinkId) {
        let source = self.job.graph.links[link].source;
        if self.resumes != Some(source) {
            self.own.album.restore(self.own.exits[source], &mut self.own.registers);
            self.resumes = Some(source);
        }
    }

    /// Frees the registers of the variables that are not live after `link`, whose source's state
    /// the registers have.
    #[inline]
    fn drop_dead(&mut self, link: LinkId) {
        let Link { source, target, .. } = self.job.graph.links[link];
        let may_linger = !self.job.is_thorough();
        if may_linger || !self.job.liveness.carries_all(source, target) {
            let (registers, row) = (&mut self.own.registers, self.job.row(target));
            registers.vacate(registers.occupied.matching(|it| !row.receives(registers.holder(it))));
        }
    }

    #[inline(never)]
    fn walk_body(&mut self, node: NodeId) -> Result<(), Error> {
        let (first_group, held) = (self.draft.groups.len(), self.own.registers.occupied);
        self.effects = Effects::default();
        for step in self.job.stream.steps(node) {
            self.now = step.time;
            match step.shape {
                Shape::Plain => self.plain_step(step),
                Shape::Tied(input) => self.tied_step(step, input),
                _ => self.constrained_step(step)?,
            }
        }
        let groups = Span::new(first_group, self.draft.groups.len());
        self.draft.nodes[node] = NodeDraft { groups, held, tail: self.effects };
        Ok(())
    }

    /// Saves the state in which `id` ends, and returns the node to walk next.
    #[inline]
    fn leave(&mut self, id: NodeId) -> NodeId {
        let graph = self.job.graph;
        let node = &graph.nodes[id];
        self.now = node.exit;
        self.resumes = Some(id);
        if self.job.stream.sections[id].passes {
            let spent =
                node.outgoing.ids().fold(Mask::EMPTY, |all, link| all | self.hand_over(link));
            self.own.registers.vacate(spent);
        }
        if !node.outgoing.is_empty() {
            self.own.exits[id] = self.own.album.save(&self.own.registers);
        }
        let mut innermost = node.innermost;
        while innermost != Graph::BODY && graph.loops[innermost].last == id {
            if !self.leave_loop(innermost) {
                return graph.loops[innermost].header;
            }
            innermost = graph.loops[innermost].parent;
        }
        id + 1
    }

    /// Adds to the open group a copy of `var`, from where it is now to `register`.
    #[inline]
    fn fetch(&mut self, var: Var, register: Reg, reason: Reason) {
        let from = Place::of(var, self.own.registers.of(var));
        self.draft.transfers.push(Transfer::new(var, from, Place::register(register), reason));
    }

    /// Adds to the open group a store of the live variable `var`, unless its slot holds it.
    #[inline]
    fn store(&mut self, var: Var, reason: Reason) {
        let registers = &mut self.own.registers;
        if let Some(from) = (registers.of(var) - registers.clean).first() {
            registers.clean |= registers.of(var);
            self.draft.push(Transfer::store(var, from, reason), self.frequency);
            self.own.memories[var].stored_at_def |= self.job.def_frequency(var) <= self.frequency;
        }
    }

    /// Ends the open group of copies, which execute at `position` in the current node.
    #[inline]
    fn close_group(&mut self, position: Position) {
        if self.draft.close_group(position, self.frequency, self.effects).get().is_some() {
            self.effects = Effects::default();
        }
    }

    /// Notes that `var` is defined in the free `register`. The quick effort stores whatever needs a
    /// slot at its definition, so there it counts as stored from the start.
    #[inline(always)]
    fn define(&mut self, var: Var, register: Reg) {
        self.own.registers.put(register, var, !self.job.is_thorough());
        self.draft.births[var] = Some(register);
        let memory = &mut self.own.memories[var];
        (memory.home, memory.stored_at_def) = (Some(register), false);
        // An earlier parameter has its place already, which may be in memory.
        if let Some(sink) = self.ahead.hint(var).sink.get().filter(|&sink| sink > var) {
            self.own.memories[sink].home.get_or_insert(register);
        }
    }
}
