//! The drop-in against upstream regalloc2, on valid functions.
//!
//! Our output must pass our checker, upstream's checker and the abstract machine. Ion's output goes
//! through our checker and the machine, which tests the checker, and sets the bar for time and code.

use std::time::{Duration, Instant};

use dropin::{Algorithm, Ctx};
use hoistway::{
    Access, Allocation, Constraint, Flow, Function, Location, Operand, Position, RegisterSet,
};
use hoistway_adapter::{dropin::Client, upstream::Client as UpstreamClient};
use hoistway_gen::{Failure, catch_panic};
use hoistway_text::Document;

use super::execute::{Executed, execute, execute_thoroughly};
use crate::report::{Blame, Finding, Log};

/// A difference from Ion counts only beyond this many executed copies, or this much time.
const SLACK_COPIES: u64 = 20;
const SLACK_TIME: Duration = Duration::from_micros(100);

/// Each factor is a finding of its own, so that a mild case does not hide a severe one.
const FACTORS: [(u32, &str); 3] = [(16, "sixteen"), (8, "eight"), (4, "four")];

/// A result that has passed.
struct Right {
    allocation: Allocation,
    executed: Executed,
    time: Duration,
}

struct Subject<'a> {
    document: &'a Document,
    ours: Client,
    theirs: UpstreamClient,
    /// Whether upstream's allocator and checker can take the function.
    suits_upstream: bool,
}

pub fn test(documents: &[Document], log: &mut Log) {
    let mut context = Ctx::default();
    for (index, document) in documents.iter().enumerate() {
        let (Ok(ours), Ok(theirs)) = (Client::new(document), UpstreamClient::new(document)) else {
            log.tally.skipped += 1;
            return;
        };
        let suits_upstream = is_in_forward_order(&document.function);
        let subject = Subject { document, ours, theirs, suits_upstream };
        log.tally.count("reused context", (index > 0).into());
        for &algorithm in super::settings_for(document, &[Algorithm::Ion, Algorithm::Fastalloc]) {
            let ours = match subject.run_ours(&mut context, algorithm, index > 0, log) {
                Ok(ours) => ours,
                Err(failure) => return log.fail(Blame::Hoistway, "the drop-in", document, failure),
            };
            log.tally.executed += 1;
            log.tally.count("given to upstream's checker", suits_upstream.into());
            if suits_upstream && matches!(algorithm, Algorithm::Ion) {
                log.tally.count("given to Ion", 1);
                match subject.run_ion(log) {
                    Ok(ion) => subject.compare(&ours, &ion, log),
                    Err((blame, failure)) => log.fail(blame, "Ion", document, failure),
                }
            }
        }
    }
}

/// Runs our checker as Cranelift does, on the client's function and the final output.
pub fn check_with_dropin(client: &Client, output: &dropin::Output) -> Result<(), Failure> {
    let mut checker = dropin::checker::Checker::new(client, &client.env);
    checker.prepare(output);
    checker.run().map_err(|errors| Failure::new(format!("{errors:?}")))
}

/// Whether blocks and instructions are numbered alike, and each block but the entry follows one of
/// its predecessors. On other functions upstream's checker rejects right results, and Ion may hang.
fn is_in_forward_order(function: &Function) -> bool {
    let mut reached = vec![false; function.blocks().len()];
    reached[function.entry.index()] = true;
    function.blocks().is_sorted_by_key(|block| function.instruction_range(block).start)
        && function.blocks().all(|block| {
            let is_reached = reached[block.index()];
            function.edges(block).for_each(|edge| reached[function.target(edge).index()] = true);
            is_reached
        })
}

/// Whether a document has none of the forms for which our checker's rules are stricter than Ion's
/// habits: it keeps values in any fixed register, and aligns only to powers of two.
fn is_plain(Document { function, machine, .. }: &Document) -> bool {
    let is_plain = |operand: &Operand| match operand.constraint {
        Constraint::Fixed(register) => {
            machine.allocatable.contains(register) || operand.is_reserved()
        }
        Constraint::Limit(_) => false,
        _ => true,
    };
    !function.allow_repeated_defs
        && machine.memory_registers.is_empty()
        && machine.slot_size.iter().all(|size| size.is_power_of_two())
        && function.all_operands().iter().all(is_plain)
}

/// Whether an edit follows the end of its block, where no client emits it.
fn drops_an_edit(function: &Function, allocation: &Allocation) -> bool {
    let is_dropped = |at| matches!(at, Position::After(inst) if function.flow(inst) != Flow::Next);
    allocation.edits.iter().any(|edit| is_dropped(edit.position))
}

fn refusal(error: impl std::fmt::Debug) -> Failure {
    Failure::new(format!("refused a valid function: {error:?}"))
}

impl Subject<'_> {
    fn run_ours(
        &self,
        context: &mut Ctx,
        algorithm: Algorithm,
        has_history: bool,
        log: &Log,
    ) -> Result<Right, Failure> {
        let (allocation, time) = self.allocate(context, algorithm)?;
        let executed = self.judge(&allocation, &context.output, log)?;
        if has_history {
            let fresh = &mut Ctx::default();
            if self.allocate(fresh, algorithm)?.0 != allocation
                || fresh.output.debug_locations != context.output.debug_locations
                || fresh.output.inst_alloc_offsets != context.output.inst_alloc_offsets
            {
                return Err(Failure::of(&allocation, "a reused context gives another allocation"));
            }
        }
        Ok(Right { allocation, executed, time })
    }

    fn allocate(
        &self,
        context: &mut Ctx,
        algorithm: Algorithm,
    ) -> Result<(Allocation, Duration), Failure> {
        let validate_ssa = super::seed(self.document) & 1 == 0;
        let options = dropin::RegallocOptions { algorithm, validate_ssa, ..Default::default() };
        let start = Instant::now();
        catch_panic(|| {
            dropin::run_with_ctx(&self.ours, &self.ours.env, &options, context).map(drop)
        })?
        .map_err(refusal)?;
        let time = start.elapsed();
        Ok((self.ours.allocation(&context.output).map_err(Failure::new)?, time))
    }

    fn judge(
        &self,
        allocation: &Allocation,
        output: &dropin::Output,
        log: &Log,
    ) -> Result<Executed, Failure> {
        catch_panic(|| check_with_dropin(&self.ours, output))?
            .map_err(|failure| Failure::of(allocation, failure.message))?;
        let executed = execute(self.document, allocation)?;
        if self.suits_upstream {
            self.check_with_upstream(allocation, log)?;
        }
        Ok(executed)
    }

    fn check_with_upstream(&self, allocation: &Allocation, log: &Log) -> Result<(), Failure> {
        let output = self.theirs.output(allocation).map_err(Failure::new)?;
        let verdict = log.upstream(|| {
            let mut checker = upstream::checker::Checker::new(&self.theirs, &self.theirs.env);
            checker.prepare(&output);
            checker.run()
        });
        verdict?.map_err(|errors| {
            Failure::of(allocation, format!("upstream's checker rejects the result\n{errors:?}"))
        })
    }

    fn allocate_with_ion(&self, log: &Log) -> Result<(Allocation, Duration), Failure> {
        log.upstream(|| {
            let start = Instant::now();
            let output = upstream::run(&self.theirs, &self.theirs.env, &Default::default());
            let time = start.elapsed();
            Ok((self.theirs.allocation(&output.map_err(refusal)?).map_err(Failure::new)?, time))
        })?
    }

    fn run_ion(&self, log: &Log) -> Result<Right, (Blame, Failure)> {
        let Document { function, machine, .. } = self.document;
        let theirs = |failure| (Blame::Upstream, failure);
        let (allocation, time) = self.allocate_with_ion(log).map_err(theirs)?;
        let verdict = catch_panic(|| hoistway_check::check(function, machine, &allocation))
            .map_err(|failure| (Blame::Hoistway, failure))?;
        let (blame, message) = match (verdict, execute(self.document, &allocation)) {
            (Ok(()), Ok(executed)) => return Ok(Right { allocation, executed, time }),
            (Err(_), Err(failure)) => return Err(theirs(failure)),
            (Ok(()), Err(failure)) => (
                Blame::Hoistway,
                format!("our checker accepts a wrong result: {}", failure.message),
            ),
            (Err(error), Ok(_)) => {
                self.check_with_upstream(&allocation, log).map_err(theirs)?;
                // Both of those can miss a real fault: one path is few, and upstream's checker skips
                // late uses beside a reuse.
                if is_plain(self.document) {
                    execute_thoroughly(self.document, &allocation).map_err(theirs)?;
                }
                let is_ours = is_plain(self.document) && !drops_an_edit(function, &allocation);
                let blame = if is_ours { Blame::Hoistway } else { Blame::Upstream };
                (blame, format!("only our checker rejects the result: {error}"))
            }
        };
        Err((blame, Failure::of(&allocation, message)))
    }

    /// Reports where `ours` is much worse than `ion`.
    fn compare(&self, ours: &Right, ion: &Right, log: &mut Log) {
        log.tally.count("Ion was right", 1);
        let too_slow = |time: Duration, factor: u32| time > ion.time * factor + SLACK_TIME;
        // Other processes can only slow a run down, so the best of a few is the fair figure.
        let mut time = ours.time;
        for _ in 0..4 {
            if too_slow(time, FACTORS[FACTORS.len() - 1].0)
                && let Ok((_, again)) = self.allocate(&mut Ctx::default(), Algorithm::Ion)
            {
                time = time.min(again);
            }
        }
        let mut report = |message| log.findings.push(Finding::new(Blame::Tuning, message));
        if let Some((_, factor)) = FACTORS.iter().find(|factor| too_slow(time, factor.0)) {
            report(format!("over {factor} times Ion's time: {time:?} against {:?}", ion.time));
        }
        let (ours, ion) = (self.copies(ours), self.copies(ion));
        let too_many = |factor: u32| ours > ion * u64::from(factor) + SLACK_COPIES;
        if let Some((_, factor)) = FACTORS.iter().find(|factor| too_many(factor.0)) {
            report(format!("over {factor} times Ion's copies: {ours} against {ion}"));
        }
    }

    /// The executed edits, plus the saves and restores of callee-saved registers.
    fn copies(&self, Right { allocation, executed, .. }: &Right) -> u64 {
        let function = &self.document.function;
        let located = function.all_operands().iter().zip(&allocation.locations);
        let defs = located.filter(|(operand, _)| operand.access == Access::Def).map(|it| *it.1);
        let written =
            defs.chain(allocation.edits.iter().flat_map(|edit| edit.action.destinations()));
        let written: RegisterSet = written.filter_map(Location::register).collect();
        let machine = dropin::native::machine(&self.ours.env).expect("the drop-in has accepted it");
        let saves = written.iter().map(|it| u64::from(machine.first_use_cost[it.index()]));
        executed.edits + saves.sum::<u64>() * executed.calls
    }
}
