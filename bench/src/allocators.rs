//! The allocators under comparison, each called as Cranelift calls it.

use anyhow::{Context, Result};
use hoistway::{Allocation, Effort, Machine};
use hoistway_adapter::{dropin, upstream};
use hoistway_text::Document;
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    enum_map::Enum,
    strum::Display,
)]
pub enum Allocator {
    /// The drop-in with Wasmtime's default setting
    Hoistway,
    /// regalloc2 with Wasmtime's default setting
    Ion,
    /// The drop-in with Wasmtime's single-pass setting
    #[strum(serialize = "quick")]
    Quick,
    /// regalloc2 with Wasmtime's single-pass setting
    #[strum(serialize = "fastalloc")]
    Fastalloc,
}

use Allocator::{Fastalloc, Hoistway, Quick};

impl Allocator {
    pub const AGAINST_ION: [Self; 3] = [Hoistway, Quick, Fastalloc];

    pub fn is_ours(self) -> bool {
        matches!(self, Hoistway | Quick)
    }

    /// The name of the column with this allocator's `figure`. Hoistway's go without saying.
    pub fn column(self, figure: &str) -> String {
        if self == Hoistway { figure.into() } else { format!("{self}: {}", figure.to_lowercase()) }
    }
}

/// A function in the types of each interface that will be called.
pub struct Input {
    dropin: Option<dropin::Client>,
    upstream: Option<upstream::Client>,
}

impl Input {
    pub fn new(document: &Document, allocators: &[Allocator]) -> Result<Self> {
        let needs = |ours| allocators.iter().any(|allocator| allocator.is_ours() == ours);
        Ok(Self {
            dropin: needs(true).then(|| dropin::Client::new(document)).transpose()?,
            upstream: needs(false).then(|| upstream::Client::new(document)).transpose()?,
        })
    }
}

/// A reusable context for each allocator.
#[derive(Default)]
pub struct Contexts {
    dropin: [dropin::api::Ctx; 2],
    upstream: [upstream::api::Ctx; 2],
}

/// Evaluates `$body` with the interface, the function and the context that belong to an allocator.
/// The two interfaces have the same items, in distinct types.
macro_rules! with_interface {
    ($contexts:ident, $allocator:ident, $input:ident, |$api:ident, $client:ident, $context:ident| $body:expr) => {{
        const UNPREPARED: &str = "the input was made for this allocator";
        let tier = usize::from(matches!($allocator, Quick | Fastalloc));
        if $allocator.is_ours() {
            #[allow(unused_imports)]
            use dropin::api as $api;
            let ($client, $context) =
                ($input.dropin.as_ref().expect(UNPREPARED), &mut $contexts.dropin[tier]);
            $body
        } else {
            #[allow(unused_imports)]
            use upstream::api as $api;
            let ($client, $context) =
                ($input.upstream.as_ref().expect(UNPREPARED), &mut $contexts.upstream[tier]);
            $body
        }
    }};
}

impl Contexts {
    /// Allocates, with any mapping in and out, and leaves the output in the context.
    pub fn run(&mut self, allocator: Allocator, input: &Input) -> Result<()> {
        with_interface!(self, allocator, input, |api, client, context| {
            let algorithm = match allocator {
                Quick | Fastalloc => api::Algorithm::Fastalloc,
                _ => api::Algorithm::Ion,
            };
            let options = api::RegallocOptions { algorithm, ..Default::default() };
            let result = api::run_with_ctx(client, &client.env, &options, context);
            result.map(drop).with_context(|| format!("{allocator} refused the function"))
        })
    }

    /// The output of the last [`Contexts::run`], which must have been on `input`.
    pub fn result(&mut self, allocator: Allocator, input: &Input) -> Result<Allocation> {
        with_interface!(self, allocator, input, |api, client, context| Ok(
            client.allocation(&context.output)?
        ))
    }
}

/// The allocators that take part in a run.
pub struct Lineup {
    pub allocators: Vec<Allocator>,
    /// Whether to check Hoistway's results.
    pub check: bool,
}

impl Lineup {
    pub fn allocate(&self, document: &Document) -> Result<Vec<(Allocator, Allocation)>> {
        let (input, mut contexts) = (Input::new(document, &self.allocators)?, Contexts::default());
        let allocate = |&allocator: &Allocator| {
            contexts.run(allocator, &input)?;
            let allocation = contexts.result(allocator, &input)?;
            if self.check && allocator.is_ours() {
                check(document, &allocation).with_context(|| format!("checking {allocator}"))?;
            }
            Ok((allocator, allocation))
        };
        self.allocators.iter().map(allocate).collect()
    }
}

pub fn check(document: &Document, allocation: &Allocation) -> Result<()> {
    hoistway_check::check(&document.function, &document.machine, allocation)
        .context("wrong allocation")
}

/// What regalloc2's output does not say of Hoistway's result.
pub struct Explained {
    /// With the value and the reason of each edit.
    pub allocation: Allocation,
    pub exceeded_budget: bool,
}

pub fn explain(document: &Document) -> Result<Explained> {
    let derived = dropin::api::native::machine(&dropin::Client::new(document)?.env)?;
    let machine = Machine { slot_size: document.machine.slot_size, ..derived };
    let mut allocator = hoistway::Allocator::default();
    let allocation = allocator.allocate(&document.function, &machine, Effort::Full)?.clone();
    Ok(Explained { allocation, exceeded_budget: allocator.exceeded_budget() })
}
