//! The targets: for each, how bytes become an input, and which property the input must have.

use std::fmt;
use std::sync::Mutex;

use anyhow::Result;
use hoistway_gen::{Case, Features, generate, generate_copies, generate_damaged, seeded_bytes};
use hoistway_text::Document;
use serde::{Deserialize, Serialize};

use crate::properties::{checker, damaged, differential, native, ssa};
use crate::report::{Blame, Log};
use crate::runners::{Programs, Runners};

/// Something to fuzz.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// The drop-in against upstream regalloc2.
    Allocator,
    /// The `hoistway` crate, with random frequencies, hints and loop plans.
    Native,
    /// Parallel copies on a loop's back edge.
    Copies,
    /// SSA construction, against an interpreter.
    Ssa,
    /// The checker against the abstract machine, on damaged allocations.
    Checker,
    /// Malformed functions.
    Malformed,
    /// The text format's parser.
    Parser,
    /// Stock against swapped Cranelift, executed on x86-64.
    #[serde(rename = "cranelift-x86_64")]
    #[value(name = "cranelift-x86_64")]
    CraneliftX86_64,
    /// Stock against swapped Cranelift, executed on AArch64.
    CraneliftAarch64,
    /// Stock against swapped Wasmtime.
    Wasmtime,
}

/// What a target is tested on.
#[derive(Clone)]
pub enum Input {
    /// Valid functions, allocated in this order with one context.
    Documents(Vec<Document>),
    /// Any text.
    Text(String),
    /// Bytes from which the runners generate a program.
    Program(Vec<u8>),
}

impl fmt::Display for Input {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Input::Documents(documents) => documents.iter().try_for_each(|it| it.fmt(out)),
            Input::Text(text) => out.write_str(text),
            Input::Program(bytes) => writeln!(out, "{}", hex::encode(bytes)),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = clap::ValueEnum::to_possible_value(self).expect("no target is hidden");
        out.pad(value.get_name())
    }
}

impl Target {
    /// 1 for the allocator alone, 2 for Cranelift, 3 for Wasmtime.
    pub fn level(self) -> u8 {
        match self {
            Target::CraneliftX86_64 | Target::CraneliftAarch64 => 2,
            Target::Wasmtime => 3,
            _ => 1,
        }
    }

    /// The input that `seed` stands for, and the generator's features that it has.
    pub fn seeded(self, seed: u64) -> (Input, Features) {
        let mut bytes = seeded_bytes(seed);
        let mut random = fastrand::Rng::with_seed(!seed);
        if self.level() > 1 {
            bytes.truncate(random.usize(1024..4096));
        } else if self == Target::Parser {
            bytes = damaged::garble(generate_damaged(&bytes), &mut random);
        }
        self.decode(&bytes)
    }

    fn decode(self, bytes: &[u8]) -> (Input, Features) {
        let selector = bytes.last().copied().unwrap_or(0);
        let generate = |bytes: &[u8]| match self {
            Target::Copies => generate_copies(bytes),
            Target::Allocator if selector & 1 == 0 => generate(bytes, Features::CRANELIFT),
            Target::Allocator => generate(bytes, Features::REGALLOC2),
            _ => generate(bytes, Features::all()),
        };
        let input = match self {
            Target::Parser => Input::Text(String::from_utf8_lossy(bytes).into()),
            Target::Malformed => Input::Text(generate_damaged(bytes)),
            _ if self.level() > 1 => Input::Program(bytes.into()),
            _ => {
                let Case { document, mut features } = generate(bytes);
                let mut documents = vec![document];
                if selector >= 224 {
                    let earlier = generate(&bytes[bytes.len() / 2..]);
                    features |= earlier.features;
                    documents.insert(0, earlier.document);
                }
                // The name seeds the choices that a property makes, so a file replays them.
                for (document, tail) in documents.iter_mut().zip(bytes.rchunks(4)) {
                    document.name = Some(hex::encode(tail));
                }
                return (Input::Documents(documents), features);
            }
        };
        (input, Features::empty())
    }

    /// Reads an input as it was printed, after any lines of comment.
    pub fn read(self, text: &str) -> Result<Input> {
        let lines = text.trim_start_matches('\u{feff}').split_inclusive('\n');
        let body: String = lines.skip_while(|line| line.starts_with('#')).collect();
        Ok(match self {
            Target::Parser | Target::Malformed => Input::Text(body),
            _ if self.level() > 1 => Input::Program(hex::decode(body.trim())?),
            _ => {
                let documents = hoistway_text::parse_all(text).collect::<Result<Vec<_>, _>>()?;
                anyhow::ensure!(!documents.is_empty(), "there is no function");
                Input::Documents(documents)
            }
        })
    }

    /// Tests an input of a level-1 target in this process.
    pub fn test(self, input: &Input, log: &mut Log) {
        log.tally.cases += 1;
        match (self, input) {
            (Target::Native, Input::Documents(documents)) => native::test(documents, log),
            (Target::Ssa, Input::Documents(documents)) => ssa::test(documents, log),
            (Target::Checker, Input::Documents(documents)) => checker::test(documents, log),
            (_, Input::Documents(documents)) => differential::test(documents, log),
            (Target::Parser, Input::Text(text)) => damaged::test_parser(text, log),
            (_, Input::Text(text)) => damaged::test_allocators(text, log),
            (_, Input::Program(_)) => unreachable!("programs go to the runners"),
        }
    }

    /// The entry point for `cargo fuzz`: panics if `bytes` show a fault of ours.
    pub fn assert_holds(self, bytes: &[u8]) {
        static RUNNERS: Mutex<Option<Runners>> = Mutex::new(None);
        let mut log = Log { verbose: true, ..Log::default() };
        let input = self.decode(bytes).0;
        if let Input::Program(program) = &input {
            let start = || Runners::new(self, Programs::build().unwrap());
            RUNNERS.lock().unwrap().get_or_insert_with(start).test(program, &mut log).unwrap();
        } else {
            self.test(&input, &mut log);
        }
        if let Some(fault) = log.findings.iter().find(|finding| finding.blame == Blame::Hoistway) {
            panic!(
                "{}\n\nThe input, for `cargo xtask fuzz replay --target {self}`:\n{input}",
                fault.message
            );
        }
    }
}
