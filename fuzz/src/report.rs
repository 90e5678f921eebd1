//! What running cases yields: findings, and counts of what the cases exercised.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use hoistway_gen::Failure;
use hoistway_text::Document;
use serde::{Deserialize, Serialize};

/// Whose finding it is. Only the first kind fails a campaign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Blame {
    /// A fault in Hoistway, its drop-in or its checker.
    Hoistway,
    /// A fault in regalloc2, or in stock Cranelift or Wasmtime.
    Upstream,
    /// No fault, but Hoistway's code or time is much worse than Ion's.
    Tuning,
}

impl Blame {
    /// The folder that holds findings of this kind.
    pub fn folder(self) -> &'static str {
        match self {
            Blame::Hoistway => "faults",
            Blame::Upstream => "upstream",
            Blame::Tuning => "tuning",
        }
    }
}

/// A property that did not hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Whose it is.
    pub blame: Blame,
    /// What findings of one cause tend to share.
    pub signature: String,
    /// What happened.
    pub message: String,
}

impl Finding {
    /// A finding whose kind the first line of `message` gives.
    pub fn new(blame: Blame, message: String) -> Self {
        Self { blame, signature: Failure::new(&message).signature(), message }
    }

    /// Whether the two are taken to have one cause.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.blame, &self.signature) == (other.blame, &other.signature)
    }
}

/// Counts of cases.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    /// The cases that ran.
    pub cases: u64,
    /// Those that could not be judged.
    pub skipped: u64,
    /// The functions that were executed, on the abstract machine or on a real one.
    pub executed: u64,
    /// By feature or outcome, how often it occurred.
    pub features: BTreeMap<String, u64>,
}

impl Tally {
    /// Adds `count` occurrences of `feature`.
    pub fn count(&mut self, feature: &str, count: u64) {
        match self.features.get_mut(feature) {
            Some(total) => *total += count,
            None => drop(self.features.insert(feature.into(), count)),
        }
    }
}

impl AddAssign<&Tally> for Tally {
    fn add_assign(&mut self, other: &Tally) {
        self.cases += other.cases;
        self.skipped += other.skipped;
        self.executed += other.executed;
        other.features.iter().for_each(|(feature, &count)| self.count(feature, count));
    }
}

/// Collects what properties observe.
pub struct Log<'a> {
    /// The findings so far.
    pub findings: Vec<Finding>,
    /// The counts so far.
    pub tally: Tally,
    /// Whether a finding's message also shows the wrong allocation.
    pub verbose: bool,
    /// Told whose code runs next, so that a crash or a hang can be blamed on it.
    pub on_enter: &'a dyn Fn(Blame),
}

impl Default for Log<'_> {
    fn default() -> Self {
        Self { findings: Vec::new(), tally: Tally::default(), verbose: false, on_enter: &|_| () }
    }
}

impl Log<'_> {
    /// Records that `who` failed on `document`.
    pub(crate) fn fail(&mut self, blame: Blame, who: &str, document: &Document, failure: Failure) {
        let mut message = format!("{who}: {}", failure.message);
        if let Some(allocation) = failure.allocation.filter(|_| self.verbose) {
            message +=
                &format!("\n\n{}", Document { allocation: Some(*allocation), ..document.clone() });
        }
        self.findings.push(Finding::new(blame, message));
    }

    /// Runs upstream's code.
    pub(crate) fn upstream<T>(&self, action: impl FnOnce() -> T) -> Result<T, Failure> {
        (self.on_enter)(Blame::Upstream);
        let result = hoistway_gen::catch_panic(action);
        (self.on_enter)(Blame::Hoistway);
        result
    }
}
