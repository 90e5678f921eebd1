//! Turns an instruction's operands into requests for registers, and finds one for each.
//!
//! A register serves one value in each half of an instruction. A request names the value that it
//! needs there in either half, so two requests can share a register unless they name different
//! values for the same half. That one rule covers timing, reuse and repeated operands.
//!
//! The walk assigns requests greedily. Where that leaves one without a register,
//! [`Requests::force`] moves others out of its way along augmenting paths.

use alloc::vec::Vec;

use crate::bank::Bank;
use crate::mask::{Mask, PerReg, Reg};
use crate::stream::{Mention, Var};
use crate::{Access, Constraint, Error, Function, Inst, Location, Operand, Timing, tuning};

#[derive(Clone, Copy, Default)]
pub(crate) struct Request {
    /// The registers that would do. Empty if only a slot will.
    pub allowed: Mask,
    /// Whether a slot will do. Such requests get what registers the others leave.
    pub takes_slot: bool,
    /// The value that the register must hold when the instruction starts.
    pub input: Option<Var>,
    /// The value that the instruction leaves in the register.
    pub output: Option<Var>,
    early: Option<Var>,
    late: Option<Var>,
    pub register: Option<Reg>,
    /// The index of one of its operands, for error messages.
    index: u32,
}

impl Request {
    /// Whether the register is needed in the second half.
    pub fn is_late(&self) -> bool {
        self.late.is_some()
    }

    /// Whether the register is needed in the first half.
    pub fn is_early(&self) -> bool {
        self.early.is_some()
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let differ = |a: Option<Var>, b: Option<Var>| a.zip(b).is_some_and(|(a, b)| a != b);
        differ(self.early, other.early) || differ(self.late, other.late)
    }

    /// The registers that those of `others` hold with which this request cannot share.
    fn held_by<'a>(&self, others: impl Iterator<Item = &'a Self>) -> Mask {
        let rivals = others.filter(|other| other.conflicts_with(self));
        rivals.filter_map(|rival| rival.register).collect()
    }

    /// Narrows this request so that its register serves `other` too.
    fn absorb(&mut self, other: &Self) {
        self.allowed &= other.allowed;
        self.takes_slot &= other.takes_slot;
        self.input = self.input.or(other.input);
        self.output = self.output.or(other.output);
        // An early def may be written before any operand is read, so it shares with no other use.
        let early_def = other.early.filter(|_| other.early == other.output);
        self.early = early_def.or(self.early).or(other.early);
        self.late = self.late.or(other.late);
    }
}

/// The values that the registers are promised to in one half of the instruction.
#[derive(Default)]
pub(crate) struct Half {
    pub taken: Mask,
    pub values: PerReg<Var>,
}

impl Half {
    /// The registers that are promised to `var`.
    #[inline]
    pub fn serving(&self, var: Var) -> Mask {
        self.taken.matching(|register| self.values[register] == var)
    }

    /// Those of `registers` that are promised to another than `var`.
    #[inline]
    fn closed_to(&self, var: Option<Var>, registers: Mask) -> Mask {
        var.map_or(Mask::EMPTY, |var| {
            (self.taken & registers).matching(|it| self.values[it] != var)
        })
    }

    #[inline]
    fn promise(&mut self, register: Reg, var: Option<Var>) {
        if let Some(var) = var {
            self.taken |= register.mask();
            self.values[register] = var;
        }
    }
}

#[derive(Default)]
pub(crate) struct Requests {
    pub list: Vec<Request>,
    /// Each operand, with the index of the request that serves it.
    pub operands: Vec<(Mention, usize)>,
    pub early: Half,
    pub late: Half,
    /// Whether some request can do with a slot.
    pub has_optional: bool,
    /// The registers that defs write.
    pub written: Mask,
    /// Each defined variable with its request, sorted. First defs come in this order anyway.
    outputs: Vec<(Var, usize)>,
    search: Search,
}

/// The state of a search for an augmenting path.
#[derive(Default)]
struct Search {
    /// The requests that have taken over a register on the way here, and must keep it.
    path: Vec<usize>,
    /// The changes so far, to undo them: a request and its earlier register.
    trail: Vec<(usize, Option<Reg>)>,
    /// The registers that have been contested, for each combination of halves.
    tried: [Mask; 4],
    backtracks: bool,
    steps_left: usize,
}

impl Requests {
    /// Collects the requests of `mentions`, which are the uses and then the defs of `inst` in the
    /// bank's class. Reserved operands get their `locations` at once.
    pub fn collect(
        &mut self,
        function: &Function,
        bank: &Bank,
        inst: Inst,
        mentions: &[Mention],
        locations: &mut [Location],
    ) -> Result<(), Error> {
        self.list.clear();
        self.operands.clear();
        self.outputs.clear();
        self.has_optional = false;
        self.withdraw_promises();
        let clobbers = Mask(function.clobbers(inst).mask(bank.class));
        let (first, operands) = (function.operand_range(inst).start, function.operands(inst));
        for &mention in mentions {
            let index = mention.operand as usize - first;
            let fault = |problem| Error::Operand { inst, index, problem };
            let mut request =
                translate(function, bank, operands[index], mention.var, index).map_err(fault)?;
            if request.is_late() {
                request.allowed -= clobbers;
            }
            let reused = match operands[index].constraint {
                Constraint::Reuse(input) => Some(first + usize::from(input)),
                _ => None,
            };
            let shared = self.add(request, reused).map_err(fault)?;
            self.operands.push((mention, shared));
            self.has_optional |= request.takes_slot;
        }
        if mentions.len() < operands.len() {
            Self::place_reserved(function, bank, inst, locations)?;
        }
        Ok(())
    }

    fn place_reserved(
        function: &Function,
        bank: &Bank,
        inst: Inst,
        locations: &mut [Location],
    ) -> Result<(), Error> {
        let (first, operands) = (function.operand_range(inst).start, function.operands(inst));
        for (index, operand) in operands.iter().enumerate() {
            if let Constraint::Fixed(register) = operand.constraint
                && operand.is_reserved()
                && operand.value.class() == bank.class
            {
                if register.class() != bank.class || bank.allocatable.contains(Reg::of(register)) {
                    let problem = "has no value, yet names an allocatable or foreign register";
                    return Err(Error::Operand { inst, index, problem });
                }
                locations[first + index] = Location::Register(register);
            }
        }
        Ok(())
    }

    /// Adds `request`, or merges it with those that must get the same location. Returns its index.
    #[inline(always)]
    fn add(&mut self, request: Request, reused: Option<usize>) -> Result<usize, &'static str> {
        let tied = reused.map(|operand| self.reusable(operand, &request)).transpose()?;
        let fresh = tied.unwrap_or(self.list.len());
        let earlier = request.output.and_then(|output| self.note_output(output, fresh));
        if let Some((earlier, tied)) = earlier.zip(tied).filter(|(a, b)| a != b) {
            self.redirect(earlier, tied)?;
        }
        let Some(index) = tied.or(earlier) else {
            self.list.push(request);
            return Ok(fresh);
        };
        self.list[index].absorb(&request);
        Ok(index)
    }

    /// Notes that request `index` defines `var`, unless an earlier one does, which it returns.
    fn note_output(&mut self, var: Var, index: usize) -> Option<usize> {
        match self.outputs.binary_search_by_key(&var, |&(output, _)| output) {
            Ok(found) => return Some(self.outputs[found].1),
            Err(gap) => self.outputs.insert(gap, (var, index)),
        }
        None
    }

    /// The request of the input at `operand`, whose register `def` reuses.
    fn reusable(&self, operand: usize, def: &Request) -> Result<usize, &'static str> {
        let mention = self.operands.iter().find(|(mention, _)| mention.operand as usize == operand);
        let is_free = |input: &Request| input.late.is_none() || input.output == def.output;
        let index = mention.map(|&(_, index)| index);
        index
            .filter(|&index| self.list[index].input.is_some() && is_free(&self.list[index]))
            .ok_or("must reuse an early use of its class, which no other def reuses")
    }

    /// Lets request `to` serve the operands of request `from`, which then asks for nothing.
    fn redirect(&mut self, from: usize, to: usize) -> Result<(), &'static str> {
        let old = self.list[from];
        if old.input.is_some() && old.input != self.list[to].input {
            return Err("defines a value that already reuses another input");
        }
        self.list[to].absorb(&old);
        self.list[from] = Request { takes_slot: true, ..Request::default() };
        let operands = self.operands.iter_mut().map(|(_, request)| request);
        let outputs = self.outputs.iter_mut().map(|(_, request)| request);
        operands.chain(outputs).filter(|request| **request == from).for_each(|it| *it = to);
        Ok(())
    }

    /// The registers that `request` could take without moving another.
    #[inline]
    pub fn open(&self, request: &Request) -> Mask {
        let allowed = request.allowed;
        allowed
            - self.early.closed_to(request.early, allowed)
            - self.late.closed_to(request.late, allowed)
    }

    #[inline]
    pub fn assign(&mut self, index: usize, register: Reg) {
        let request = &mut self.list[index];
        request.register = Some(register);
        self.early.promise(register, request.early);
        self.late.promise(register, request.late);
        self.written |= request.output.map_or(Mask::EMPTY, |_| register.mask());
    }

    fn withdraw_promises(&mut self) {
        [self.early.taken, self.late.taken, self.written] = [Mask::EMPTY; 3];
    }

    /// Gives request `index` a register by moving other requests.
    ///
    /// The first search tries each register once, which is exact for a bipartite matching. Requests
    /// that span both halves make the problem NP-hard, so a second one backtracks within a budget.
    pub fn force(&mut self, inst: Inst, index: usize) -> Result<(), Error> {
        for backtracks in [false, true] {
            self.search.trail.clear();
            self.search.tried = [Mask::EMPTY; 4];
            self.search.backtracks = backtracks;
            self.search.steps_left = tuning::MATCHING_STEPS;
            if self.augment(index) {
                self.withdraw_promises();
                for index in 0..self.list.len() {
                    if let Some(register) = self.list[index].register {
                        self.assign(index, register);
                    }
                }
                return Ok(());
            }
        }
        Err(Error::Unsatisfiable { inst, index: self.list[index].index as usize })
    }

    /// Seats request `index` without unseating those on the path.
    fn augment(&mut self, index: usize) -> bool {
        let request = self.list[index];
        if let Some(register) = (request.allowed - request.held_by(self.list.iter())).first() {
            self.reseat(index, Some(register));
            return true;
        }
        if self.search.path.len() >= tuning::MATCHING_DEPTH {
            return false;
        }
        let locked = request.held_by(self.search.path.iter().map(|&other| &self.list[other]));
        let halves = usize::from(request.is_early()) * 2 + usize::from(request.is_late());
        self.search.path.push(index);
        let seated = (request.allowed - locked).any(|register| {
            let search = &mut self.search;
            let is_new = search.backtracks || !search.tried[halves].contains(register);
            if !is_new || search.steps_left < self.list.len() {
                return false;
            }
            search.steps_left -= self.list.len();
            search.tried[halves] |= register.mask();
            self.take_over(index, register)
        });
        self.search.path.pop();
        seated
    }

    /// Seats request `index` in `register` and its rivals elsewhere, or changes nothing.
    fn take_over(&mut self, index: usize, register: Reg) -> bool {
        let mark = self.search.trail.len();
        for rival in 0..self.list.len() {
            let other = &self.list[rival];
            if other.register == Some(register) && other.conflicts_with(&self.list[index]) {
                self.reseat(rival, None);
            }
        }
        let mut rivals = mark..self.search.trail.len();
        self.reseat(index, Some(register));
        if rivals.all(|entry| self.augment(self.search.trail[entry].0)) {
            return true;
        }
        for (changed, earlier) in self.search.trail.drain(mark..).rev() {
            self.list[changed].register = earlier;
        }
        false
    }

    fn reseat(&mut self, index: usize, register: Option<Reg>) {
        let earlier = core::mem::replace(&mut self.list[index].register, register);
        self.search.trail.push((index, earlier));
    }
}

/// The request of one operand on its own.
#[inline(always)]
fn translate(
    function: &Function,
    bank: &Bank,
    operand: Operand,
    var: Var,
    index: usize,
) -> Result<Request, &'static str> {
    let is_def = operand.access == Access::Def;
    let allowed = match operand.constraint {
        Constraint::Register | Constraint::Any => bank.allocatable,
        Constraint::Stack => Mask::EMPTY,
        Constraint::Fixed(register) if register.class() != bank.class => {
            return Err("is fixed to a register of another class");
        }
        Constraint::Fixed(register) if bank.scratch.contains(Reg::of(register)) => {
            return Err("is fixed to the scratch register");
        }
        Constraint::Fixed(register) => Reg::of(register).mask(),
        Constraint::Limit(limit) => bank.allocatable & Mask::below(limit),
        Constraint::Subset(subset) => {
            let registers = function.subsets().get(usize::from(subset.0));
            bank.allocatable & Mask(registers.ok_or("names an unknown subset")?.mask(bank.class))
        }
        Constraint::Reuse(_) if is_def => Mask::ALL - bank.memory,
        Constraint::Reuse(_) => return Err("is a use, yet reuses a register"),
    };
    Ok(Request {
        allowed,
        takes_slot: matches!(operand.constraint, Constraint::Any | Constraint::Stack),
        input: (!is_def).then_some(var),
        output: is_def.then_some(var),
        early: (!is_def || operand.timing == Timing::Early).then_some(var),
        late: (is_def || operand.timing == Timing::Late).then_some(var),
        register: None,
        index: index as u32,
    })
}
