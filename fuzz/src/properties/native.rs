//! The `hoistway` crate is correct at both efforts, whatever advice its analyses give, and whatever
//! its context allocated before.

use hoistway::{Allocator, Effort};
use hoistway_gen::{Failure, allocate_checked};
use hoistway_text::Document;

use super::execute::execute;
use crate::report::{Blame, Log};

pub fn test(documents: &[Document], log: &mut Log) {
    let mut reused = Allocator::default();
    for (index, document) in documents.iter().enumerate() {
        let chaos = Some(super::seed(document));
        let (full, quick) = (Effort::Full, Effort::Quick);
        let settings = [(full, None), (quick, None), (full, chaos), (quick, chaos)];
        for &(effort, chaos) in super::settings_for(document, &settings) {
            log.tally.count("random advice", chaos.is_some().into());
            if let Err(failure) = run(&mut reused, index > 0, document, effort, chaos) {
                let who = if chaos.is_some() { "Hoistway with random advice" } else { "Hoistway" };
                let message = format!("{}\nThe effort was {effort:?}.", failure.message);
                return log.fail(Blame::Hoistway, who, document, Failure { message, ..failure });
            }
        }
        log.tally.executed += 1;
        log.tally.count("reused context", (index > 0).into());
    }
}

fn run(
    allocator: &mut Allocator,
    has_history: bool,
    document: &Document,
    effort: Effort,
    chaos: Option<u64>,
) -> Result<(), Failure> {
    allocator.set_chaos(chaos);
    let allocation = allocate_checked(allocator, document, effort)?;
    execute(document, allocation)?;
    if has_history {
        let mut fresh = Allocator::default();
        fresh.set_chaos(chaos);
        if allocate_checked(&mut fresh, document, effort)? != allocation {
            return Err(Failure::of(allocation, "a reused context gives another allocation"));
        }
    }
    Ok(())
}
