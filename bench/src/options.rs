//! The command line, and the defaults that `--quick` changes.

use std::path::PathBuf;

use clap::ValueEnum;
use globset::Glob;

use crate::allocators::Allocator;
use crate::corpus::Half;
use crate::end_to_end::Setting;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Part {
    /// What the generated code executes, from real block counts
    Quality,
    /// Edits, callee-saved registers and frame size in all of the generated code
    Footprint,
    /// Allocation time on captured functions
    Time,
    /// Peak memory on captured functions
    Memory,
    /// Wasmtime with the swap against stock Wasmtime: compiling and running
    Wasmtime,
    /// Growth of time and memory on generated shapes
    Scaling,
}

const COUNT: std::ops::RangeFrom<u64> = 1..;

fn count() -> clap::builder::RangedU64ValueParser<usize> {
    clap::builder::RangedU64ValueParser::new().range(COUNT)
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (1e-6..=1e6).contains(value))
        .ok_or("expected a number from 0.000001 to 1000000")
}

/// Compare Hoistway with regalloc2's allocators, Ion and fastalloc
#[derive(clap::Parser)]
#[command(bin_name = "cargo xtask bench")]
pub struct Options {
    /// What to measure [default: all of it]
    #[arg(value_name = "PART")]
    pub parts: Vec<Part>,
    /// Take under a minute: small programs and shapes, one target, one setting
    #[arg(long)]
    pub quick: bool,

    /// Measure the Wasm modules under this folder or Sightglass checkout, not the default programs
    #[arg(long, value_name = "DIR", help_heading = "Inputs")]
    pub suite: Vec<PathBuf>,
    /// Measure the default programs beside those of --suite
    #[arg(long, requires = "suite", help_heading = "Inputs")]
    pub with_defaults: bool,
    /// Take the functions in DIR/TARGET/PROGRAM/ instead of capturing any
    #[arg(long, value_name = "DIR", help_heading = "Inputs")]
    pub captures: Option<PathBuf>,
    /// Only the programs whose names match
    #[arg(long, short, value_name = "GLOB", value_delimiter = ',', help_heading = "Inputs")]
    pub programs: Vec<Glob>,
    /// Only one half of the programs
    #[arg(long, help_heading = "Inputs")]
    pub half: Option<Half>,
    /// Only every Nth captured function, for all parts but quality
    #[arg(long, value_name = "N", default_value = "1", value_parser = count(), help_heading = "Inputs")]
    pub sample: usize,
    /// Only the shapes whose names match
    #[arg(long, value_name = "GLOB", value_delimiter = ',', help_heading = "Inputs")]
    pub shapes: Vec<Glob>,
    /// Multiply the shapes' sizes by this
    #[arg(long, value_name = "FACTOR", value_parser = positive, help_heading = "Inputs")]
    #[arg(default_value = "1", default_value_if("quick", "true", "0.02"))]
    pub scale: f64,
    /// Where programs and captures are kept [default: bench/target/cache]
    #[arg(long, value_name = "DIR", help_heading = "Inputs")]
    pub cache: Option<PathBuf>,

    /// The allocators to compare outside Wasmtime [default: all; with --show, hoistway and ion]
    #[arg(long, short, value_name = "NAME", value_delimiter = ',', help_heading = "Method")]
    pub allocators: Vec<Allocator>,
    /// The machines to allocate for; shapes use the first [default: both]
    #[arg(long, short, value_name = "NAME", value_delimiter = ',', value_parser = TARGETS, help_heading = "Method")]
    pub targets: Vec<String>,
    /// The ways to configure Wasmtime [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Method")]
    pub settings: Vec<Setting>,
    /// Take the best of N for the time of allocating and compiling
    #[arg(long, value_name = "N", default_value = "3", value_parser = count(), help_heading = "Method")]
    pub rounds: usize,
    /// Take the best of N for the time of running
    #[arg(long, value_name = "N", value_parser = count(), help_heading = "Method")]
    #[arg(default_value = "9", default_value_if("quick", "true", "3"))]
    pub runs: usize,
    /// The time that an allocator gets for a shape
    #[arg(long, value_name = "SECONDS", value_parser = positive, help_heading = "Method")]
    #[arg(default_value = "10", default_value_if("quick", "true", "2"))]
    pub cap: f64,
    /// Check each of Hoistway's allocations in quality and footprint, as is always done on shapes
    #[arg(long, help_heading = "Method")]
    pub check: bool,
    /// Do without executed instructions and data accesses in Wasmtime
    #[arg(long, help_heading = "Method")]
    pub no_cachegrind: bool,
    /// A built stock-runner to use
    #[arg(long, value_name = "FILE", help_heading = "Method")]
    pub stock_runner: Option<PathBuf>,
    /// A built swapped-runner to use
    #[arg(long, value_name = "FILE", help_heading = "Method")]
    pub swapped_runner: Option<PathBuf>,
    /// A built swapped-exec to use, which generates the clif-* programs
    #[arg(long, value_name = "FILE", help_heading = "Method")]
    pub swapped_exec: Option<PathBuf>,

    /// List the N functions and blocks that lose most to Ion, and that cost most
    #[arg(long, value_name = "N", default_value = "5", help_heading = "Output")]
    pub top: usize,
    /// Also print the long tables: each program's counts by kind, and its figures in each setting
    #[arg(long, help_heading = "Output")]
    pub details: bool,
    /// Save all tables
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub json: Option<PathBuf>,
    /// Print how the figures differ from those of a saved run
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub compare: Option<PathBuf>,
    /// Draw allocation time against code quality for the first target, as SVG
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub plot: Option<PathBuf>,
    /// Rewrite the marked tables of a Markdown file that this run measured
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub update: Option<PathBuf>,
    /// Take the tables of a saved run instead of measuring
    #[arg(long, value_name = "FILE", conflicts_with = "parts", help_heading = "Output")]
    pub load: Option<PathBuf>,
    /// Only print this captured function, given by its path or as listed, as each allocator leaves
    /// it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["parts", "load"], help_heading = "Output")]
    pub show: Option<PathBuf>,
    /// With --show, leave out blocks that ran fewer times
    #[arg(long, value_name = "N", default_value = "0", requires = "show", help_heading = "Output")]
    pub min_count: u64,

    #[arg(long, hide = true)]
    pub trial: Option<String>,
}

const TARGETS: [&str; 2] = ["x86_64", "aarch64"];
const QUICK_PROGRAMS: &str = "{bzip2,lua,pcre2,zlib}";

impl Options {
    /// These options with a default in each list that was left empty.
    pub fn with_lists(mut self) -> Self {
        fn fill<T: Clone + PartialEq>(list: &mut Vec<T>, all: &[T], default_count: usize) {
            let is_wanted = |index, item: &T| {
                if list.is_empty() { index < default_count } else { list.contains(item) }
            };
            *list = all
                .iter()
                .enumerate()
                .filter(|&(index, item)| is_wanted(index, item))
                .map(|(_, item)| item.clone())
                .collect();
        }
        let (first_if_quick, all) = (if self.quick { 1 } else { usize::MAX }, usize::MAX);
        fill(&mut self.parts, Part::value_variants(), all);
        fill(
            &mut self.allocators,
            Allocator::value_variants(),
            if self.show.is_some() { 2 } else { all },
        );
        fill(&mut self.targets, &TARGETS.map(String::from), first_if_quick);
        fill(&mut self.settings, Setting::value_variants(), first_if_quick);
        if self.quick && self.programs.is_empty() && self.suite.is_empty() {
            self.programs.push(Glob::new(QUICK_PROGRAMS).expect("a valid pattern"));
        }
        self
    }

    pub fn wants_program(&self, name: &str) -> bool {
        matches(&self.programs, name) && self.half.is_none_or(|half| Half::of(name) == half)
    }
}

/// Whether `name` matches one of `patterns`, or there are none.
pub fn matches(patterns: &[Glob], name: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| pattern.compile_matcher().is_match(name))
}
