//! Says where labelled variables are, for debug information. Runs only if there are labels.
//!
//! - Input: a resolved draft.
//! - Output: [`LabelRange`]s, which [`tidy`] puts in order once all classes are done.
//! - Invariant: a register is reported only while it is known to be intact, which pruned copies and
//!   temporaries make narrower than the walk's state. It may outlast the last use.
//!   A slot is reported only once it is written.
//! - Cost: a replay of the walk, plus the labelled variables in slots at each node, on a budget.

use alloc::vec::Vec;

use index_vec::IndexVec;

use crate::budget::Allowance;
use crate::draft::{Draft, Group};
use crate::graph::{LinkId, NodeId, Site};
use crate::ids::reset;
use crate::job::Job;
use crate::lookahead::Lookahead;
use crate::mask::{Mask, Reg};
use crate::output::Output;
use crate::resolve::Resolver;
use crate::stream::{Step, Var};
use crate::walk::{Registers, Walk};
use crate::{Block, Inst, LabelRange, Location, Position};

/// A run of instructions over which a variable stays in one place.
#[derive(Clone, Copy)]
struct Stay {
    var: Var,
    start: Inst,
    end: Inst,
    location: Location,
}

#[derive(Clone, Copy, Default)]
struct Track {
    is_labelled: bool,
    is_followed: bool,
    /// Whether its last use is yet to come. After that its slot may be another's.
    is_alive: bool,
    /// Its latest stay, and whether that goes on.
    latest: Option<(usize, bool)>,
}

#[derive(Default)]
pub(crate) struct Labels {
    tracks: IndexVec<Var, Track>,
    stays: Vec<Stay>,
    registers: Registers,
    /// The registers that really hold what the walk says.
    intact: Mask,
    /// The labelled variables with slots whose intervals reach the current node.
    in_memory: Vec<Var>,
    /// The variables that have been alive since the last border.
    followed: Vec<Var>,
    /// The variables whose places may have changed.
    touched: Vec<Var>,
    pub work: Allowance,
}

/// The finished phases that the replay reads.
pub(crate) struct Record<'a> {
    pub job: &'a Job<'a>,
    pub ahead: &'a Lookahead,
    pub walk: &'a Walk,
    pub draft: &'a Draft,
    pub resolver: &'a Resolver,
}

struct Replay<'a> {
    record: &'a Record<'a>,
    own: &'a mut Labels,
    output: &'a Output,
}

impl Labels {
    pub fn trace(&mut self, record: &Record, output: &mut Output) {
        let (function, stream) = (record.job.function, record.job.stream);
        let class = record.job.bank.class;
        let labels = function.labels().iter().filter(|label| label.value.class() == class);
        let labels = labels.filter_map(|label| Some((label, stream.find(label.value)?)));
        let labels = labels.filter(|&(_, var)| !record.resolver.is_missing_somewhere(var));
        reset(&mut self.tracks, stream.variables.len(), Track::default());
        labels.clone().for_each(|(_, var)| self.tracks[var].is_labelled = true);
        self.registers.prepare(stream.variables.len());
        self.stays.clear();
        self.in_memory.clear();
        self.work = Allowance::new(record.job.budget.label_visits);
        Replay { record, own: self, output }.run();

        self.stays.retain(|stay| stay.start < stay.end);
        self.stays.sort_unstable_by_key(|stay| (stay.var, stay.start));
        for (label, var) in labels {
            let first =
                self.stays.partition_point(|stay| (stay.var, stay.end) <= (var, label.start));
            let stays =
                self.stays[first..].iter().take_while(|it| it.var == var && it.start < label.end);
            output.allocation.label_ranges.extend(stays.map(|stay| LabelRange {
                label: label.label,
                start: stay.start.max(label.start),
                end: stay.end.min(label.end),
                location: stay.location,
            }));
        }
    }
}

impl<'a> Replay<'a> {
    fn run(&mut self) {
        let Record { job, resolver, .. } = *self.record;
        let mut unseen = job.stream.variables.iter_enumerated().peekable();
        for node in job.graph.nodes.indices() {
            while let Some((var, _)) = unseen.next_if(|(_, variable)| variable.node <= node) {
                if self.own.tracks[var].is_labelled && resolver.slot(var).is_some() {
                    self.own.in_memory.push(var);
                }
            }
            self.own.in_memory.retain(|&var| job.stream.variables[var].last_node >= node);
            self.replay_node(node);
            job.graph.nodes[node].outgoing.ids().for_each(|link| self.replay_link(link));
        }
    }

    fn replay_node(&mut self, node: NodeId) {
        let Record { job, draft, .. } = *self.record;
        let instructions = job.function.instruction_range(job.graph.nodes[node].block);
        let parameters = job.stream.sections[node].parameters;
        self.start_like(node, instructions.start);
        parameters.ids().filter(|&var| job.is_used(var)).for_each(|var| self.revive(var));
        self.update(instructions.start);
        let mut steps = job.stream.steps(node).iter().peekable();
        let mut groups = draft.groups.raw[draft.nodes[node].groups.range()].iter().peekable();
        let mut links = job.graph.nodes[node].outgoing.ids();
        let early_link = links.find_map(|link| self.group_before_branch(link));
        // Only copies that spare every other successor can be followed through the branch.
        let is_shared = job.graph.nodes[node].outgoing.len() > 1 && job.extras.is_empty();
        let branch = instructions.end - 1;
        let last = (early_link.is_some() && is_shared).then_some(branch);
        while let Some(inst) = steps.peek().map(|step| step.inst).or(last) {
            while let Some(group) = groups.next_if(|it| it.position == Position::Before(inst)) {
                self.replay_group(group);
            }
            early_link.filter(|_| Some(inst) == last).inspect(|group| self.replay_group(group));
            self.update(inst);
            if inst == branch {
                break;
            }
            steps.next().inspect(|step| self.replay_step(step));
            while let Some(group) = groups.next_if(|it| it.position == Position::After(inst)) {
                self.replay_group(group);
            }
            self.update(inst + 1);
        }
        self.stop(if early_link.is_some() && !is_shared { branch } else { instructions.end });
    }

    /// The copies of `link`, if they execute before the branch of its source.
    fn group_before_branch(&self, link: LinkId) -> Option<&'a Group> {
        let Record { job, draft, .. } = *self.record;
        let branch = Position::Before(job.branch(job.graph.links[link].source));
        draft.links[link].get().map(|group| &draft.groups[group]).filter(|it| it.position == branch)
    }

    /// Covers the jumps along `id` that its source does not.
    fn replay_link(&mut self, id: LinkId) {
        let Record { job, draft, .. } = *self.record;
        let (function, link) = (job.function, &job.graph.links[id]);
        let (source, target) = (&job.graph.nodes[link.source], &job.graph.nodes[link.target]);
        let copies = draft.links[id].get().map(|group| draft.groups[group].position);
        let is_early = self.group_before_branch(id).is_some();
        let edge = function.edges(source.block).nth((id.raw() - source.outgoing.start) as usize);
        let onward = |&block: &Block| function.edges(block).next().map(|it| function.target(it));
        let folded = core::iter::successors(edge.map(|edge| function.target(edge)), onward);
        let folded = folded.take_while(|&block| block != target.block);
        let is_sole = copies.is_some() && job.graph.site(function, id).0 == Site::Source;
        let blocks = is_sole.then_some(source.block).into_iter().chain(folded);
        let jumps = blocks.map(|block| function.terminator(block));
        let mut is_pending = !is_early && copies.is_some();
        for jump in jumps {
            is_pending &= copies != Some(Position::Before(jump));
            if is_pending {
                self.cover_before_copies(id, jump)
            } else {
                self.cover_after_copies(id, jump)
            }
        }
    }

    /// Covers a jump at which the state is still the source's.
    fn cover_before_copies(&mut self, id: LinkId, jump: Inst) {
        let Record { job, walk, draft, resolver, .. } = *self.record;
        let link = &job.graph.links[id];
        walk.recall_exit(job, id, &mut self.own.registers);
        self.own.intact = resolver.live_before(job, draft, id);
        self.revive_live_in(link.target);
        job.stream.arguments(id).iter().for_each(|&argument| self.revive(argument));
        self.update(jump);
        self.stop(jump + 1);
    }

    /// Covers a jump at which the state is already the target's.
    fn cover_after_copies(&mut self, id: LinkId, jump: Inst) {
        let job = self.record.job;
        let link = &job.graph.links[id];
        self.start_like(link.target, jump);
        self.stop(jump + 1);
        // An argument that dies here is where its parameter is.
        for (parameter, var) in job.stream.bindings(job.graph, id) {
            let is_news = self.own.tracks[var].is_labelled && !job.is_live_in(var, link.target);
            let has_arrived = job.is_used(parameter) && !job.extras.is_pad(link.target);
            if is_news
                && has_arrived
                && let Some(location) = self.arrival(parameter)
            {
                self.own.stays.push(Stay { var, start: jump, end: jump + 1, location });
            }
        }
    }

    /// Where `parameter` is before its block's own edits.
    fn arrival(&self, parameter: Var) -> Option<Location> {
        let in_slot = self.own.registers.of(parameter).is_empty();
        self.location(parameter).filter(|it| in_slot || matches!(it, Location::Register(_)))
    }

    /// Takes up, at `inst`, the variables that are live into `node`.
    fn start_like(&mut self, node: NodeId, inst: Inst) {
        self.record.walk.recall_entry(node, &mut self.own.registers);
        self.own.intact = self.record.resolver.live_in(node);
        self.revive_live_in(node);
        self.update(inst);
    }

    fn revive_live_in(&mut self, node: NodeId) {
        let job = self.record.job;
        if !self.own.work.spend(self.own.in_memory.len()) {
            self.own.in_memory.clear();
        }
        for index in 0..self.own.in_memory.len() {
            if job.is_live_in(self.own.in_memory[index], node) {
                self.revive(self.own.in_memory[index]);
            }
        }
        for register in self.own.registers.occupied {
            if job.is_live_in(self.own.registers.holder(register), node) {
                self.revive(self.own.registers.holder(register));
            }
        }
    }

    fn revive(&mut self, var: Var) {
        if self.own.tracks[var].is_labelled {
            let track = &mut self.own.tracks[var];
            (track.is_followed, track.is_alive) = (true, true);
            self.own.followed.push(var);
            self.own.touched.push(var);
        }
    }

    /// Ends every stay before `inst`.
    fn stop(&mut self, inst: Inst) {
        while let Some(var) = self.own.followed.pop() {
            self.own.tracks[var].is_followed = false;
            self.own.touched.push(var);
        }
        self.update(inst);
    }

    fn replay_group(&mut self, group: &Group) {
        let transfers = self.record.draft.transfers_of(group);
        let (mut filled, mut stored) = (Mask::EMPTY, Mask::EMPTY);
        for transfer in transfers.iter().filter(|it| it.is_own_store()) {
            self.own.registers.clean |= self.own.registers.of(transfer.var);
        }
        let transfers = transfers.iter().filter(|it| !it.is_cancelled);
        for transfer in transfers.clone() {
            filled |= transfer.to.registers();
            if self.own.registers.is_stored(transfer.var) {
                stored |= transfer.to.registers();
            }
        }
        self.touch(filled | (self.own.intact - group.live_after));
        let registers = &self.own.registers;
        // Copies that run before a branch may overwrite an argument that nothing will read.
        for register in (filled & registers.occupied) - registers.clean {
            let var = registers.holder(register);
            let is_moved =
                transfers.clone().any(|it| it.var == var && !it.to.registers().is_empty());
            let is_lost = (registers.of(var) - filled).is_empty() && !is_moved;
            self.own.tracks[var].is_alive &=
                !is_lost || self.record.resolver.is_stored_at_definition(var);
        }
        self.own.registers.vacate(filled);
        self.own.intact = (self.own.intact | filled) & group.live_after;
        for transfer in transfers {
            self.own.touched.push(transfer.var);
            if let Some(register) = transfer.to.registers().first() {
                self.own.registers.put(register, transfer.var, stored.contains(register));
            }
        }
    }

    fn replay_step(&mut self, step: &Step) {
        let Record { job, ahead, .. } = *self.record;
        // The client may write a register that is not allocatable without saying so.
        let clobbers = job.clobbers(step.inst) | (Mask::ALL - job.bank.allocatable);
        self.touch(clobbers);
        self.own.registers.vacate(clobbers);
        for index in step.mentions().range() {
            let mention = job.stream.mentions[index];
            if step.defs().range().contains(&index) {
                self.revive(mention.var);
                if let Location::Register(register) =
                    self.output.allocation.locations[mention.operand as usize]
                {
                    let register = Reg::of(register);
                    self.touch(register.mask());
                    self.own.registers.vacate(register.mask());
                    self.own.registers.put(register, mention.var, false);
                    self.own.intact |= register.mask();
                }
            }
            if ahead.ends[index] {
                self.own.tracks[mention.var].is_alive = false;
                self.own.touched.push(mention.var);
            }
        }
    }

    fn touch(&mut self, registers: Mask) {
        let Labels { touched, registers: state, .. } = self.own;
        touched.extend((registers & state.occupied).map(|register| state.holder(register)));
    }

    fn location(&self, var: Var) -> Option<Location> {
        let Record { job, resolver, .. } = *self.record;
        let in_register = (self.own.registers.of(var) & self.own.intact).first();
        let is_stored = self.own.registers.is_stored(var) || resolver.is_stored_at_definition(var);
        let in_slot = resolver.slot(var).filter(|_| is_stored).map(|slot| self.output.slot(slot));
        in_register.map(|register| job.bank.location(register)).or(in_slot)
    }

    /// Starts and ends the stays of the touched variables, as of `inst`.
    fn update(&mut self, inst: Inst) {
        while let Some(var) = self.own.touched.pop() {
            let Track { is_followed, is_alive, .. } = self.own.tracks[var];
            let location = is_followed.then(|| self.location(var)).flatten();
            let location = location.filter(|it| is_alive || matches!(it, Location::Register(_)));
            let Labels { tracks, stays, .. } = self.own;
            if let Some((index, is_open)) = &mut tracks[var].latest {
                let stay = &mut stays[*index];
                if *is_open {
                    stay.end = inst.max(stay.start);
                }
                *is_open = stay.end == inst && Some(stay.location) == location;
                if *is_open {
                    continue;
                }
            }
            if let Some(location) = location {
                tracks[var].latest = Some((stays.len(), true));
                stays.push(Stay { var, start: inst, end: inst, location });
            }
        }
    }
}

/// Sorts `ranges`, joins those that continue each other, and cuts overlaps within a label.
pub(crate) fn tidy(ranges: &mut Vec<LabelRange>) {
    ranges.retain(|range| range.start < range.end);
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        if next.label != kept.label || next.start > kept.end {
            return false;
        }
        if next.location == kept.location && next.start >= kept.start {
            kept.end = kept.end.max(next.end);
        }
        next.start = kept.end;
        next.start >= next.end
    });
}
