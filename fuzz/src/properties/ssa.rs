//! The builder's SSA form computes what the function over variables does.

use hoistway_gen::check_ssa;
use hoistway_text::Document;

use crate::report::{Blame, Log};

pub fn test(documents: &[Document], log: &mut Log) {
    for document in documents {
        match check_ssa(document, super::seed(document)) {
            Ok(Some(parameters)) => {
                log.tally.executed += 1;
                log.tally.count("parameters placed", parameters as u64);
            }
            Ok(None) => log.tally.count("unassigned variable", 1),
            Err(failure) => {
                // An allocation would be of the SSA form, which the document is not.
                let failure = hoistway_gen::Failure::new(failure.message);
                log.fail(Blame::Hoistway, "The builder", document, failure);
            }
        }
    }
}
