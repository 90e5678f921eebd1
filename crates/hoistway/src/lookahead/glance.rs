//! The quick effort's lookahead: where each variable's interval ends, and no advice.

use super::{Fate, Lookahead};
use crate::budget::Allowance;
use crate::job::Job;
use crate::mask::Mask;

impl Lookahead {
    pub(super) fn glance(&mut self, job: &Job) {
        let (stream, variables) = (job.stream, &job.stream.variables);
        self.prospects.clear();
        self.claims.prepare();
        self.loops.work = Allowance::default();
        (self.calls.survivors, self.calls.usable) = (Mask::EMPTY, job.bank.allocatable);
        self.ends.clear();
        let mentions = stream.mentions.iter().zip(0..);
        self.ends.extend(mentions.map(|(mention, index)| index >= variables[mention.var].finale));
        self.fates.clear();
        self.fates.extend(stream.all_arguments().iter().map(|&var| {
            let is_local = variables[var].last_node == variables[var].node;
            if is_local { Fate::Spent } else { Fate::Elsewhere }
        }));
    }
}
