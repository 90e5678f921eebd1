//! Stock Wasmtime against Wasmtime with the swap: compiling each module, and running it.

use std::path::PathBuf;
use std::process::Output;

use anyhow::{Context, Result, ensure};
use enum_map::EnumMap;
use rayon::prelude::*;

use crate::allocators::Allocator::{Hoistway, Ion};
use crate::progress;
use crate::quality::{INSTRUCTIONS, count_row};
use crate::runner::Build::{self, Stock, Swapped};
use crate::runner::{Runner, target_flags};
use crate::suite::{Entry, Module};
use crate::table::{MEAN, Table, Unit, WORST};

/// A way to configure Wasmtime, the same in both builds.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Setting {
    Default,
    Epochs,
    Fuel,
    /// Hoistway's quick effort against fastalloc
    SinglePass,
    /// Compiled only
    Aarch64,
    /// Compiled only
    DebugInfo,
    /// Compiled only, with each build's own checker
    Checker,
    /// Compiled only, on all cores
    Parallel,
}

impl Setting {
    fn flags(self) -> Vec<String> {
        let target = if self == Setting::Aarch64 { "aarch64" } else { std::env::consts::ARCH };
        // The runner has a flag of the same name for each of the others.
        let own =
            (!matches!(self, Setting::Default | Setting::Aarch64)).then(|| format!("--{self}"));
        target_flags(target).iter().map(|&flag| flag.to_owned()).chain(own).collect()
    }

    fn runs(self) -> bool {
        matches!(self, Setting::Default | Setting::Epochs | Setting::Fuel | Setting::SinglePass)
    }
}

pub struct Plan<'a> {
    pub runners: EnumMap<Build, &'a Runner>,
    pub settings: &'a [Setting],
    /// How often each module is compiled, unless that takes long.
    pub rounds: usize,
    /// How often each module is run for its time.
    pub runs: usize,
    pub cachegrind: bool,
}

/// A module is not compiled again once it has taken this many seconds. Even the largest needs a
/// second round, as a busy host can slow one whole compilation by a quarter.
const LONG_ENOUGH: f64 = 40.0;

/// The checker and debug information multiply the compile time, so modules of more bytes skip them.
const LARGE_MODULE: u64 = 8 << 20;

const EXECUTED: &str = "Executed instructions";
const RELATIVE: [(&str, Unit); 6] = [
    ("Allocation speed", Unit::Speed),
    ("Compile speed", Unit::Speed),
    ("Code size", Unit::Ratio),
    (EXECUTED, Unit::Ratio),
    ("Data accesses", Unit::Ratio),
    ("Run speed", Unit::Speed),
];

/// What one build did with one module. A figure that was not measured is NaN.
#[derive(Clone)]
struct Figures {
    compile_seconds: f64,
    allocation_seconds: f64,
    code_bytes: f64,
    code_digest: String,
    instructions: f64,
    data_accesses: f64,
    /// In ascending order.
    run_seconds: Vec<f64>,
}

impl Figures {
    const UNMEASURED: Self = Self {
        compile_seconds: f64::NAN,
        allocation_seconds: f64::NAN,
        code_bytes: f64::NAN,
        code_digest: String::new(),
        instructions: f64::NAN,
        data_accesses: f64::NAN,
        run_seconds: Vec::new(),
    };

    fn best_run(&self) -> f64 {
        self.run_seconds.first().copied().unwrap_or(f64::NAN)
    }

    /// How much longer the median run took than the best.
    fn spread(&self) -> f64 {
        match &self.run_seconds[..] {
            [] | [_] => f64::NAN,
            runs => runs[runs.len() / 2] / runs[0] - 1.0,
        }
    }
}

type Pair = EnumMap<Build, Figures>;

/// The builds in turn, `rounds` times, with each going first equally often.
fn turns(rounds: usize) -> impl Iterator<Item = [Build; 2]> {
    [[Stock, Swapped], [Swapped, Stock]].into_iter().cycle().take(rounds)
}

impl Plan<'_> {
    fn measure(&self, module: &Module, setting: Setting) -> Result<Pair> {
        let (folder, flags) = (tempfile::tempdir()?, setting.flags());
        let images =
            EnumMap::from_fn(|build: Build| folder.path().join(format!("{build:?}.cwasm")));
        let mut pair = Pair::from_fn(|_| Figures::UNMEASURED);
        let mut spent = 0.0;
        for builds in turns(self.rounds) {
            for build in builds {
                let compiled = self.runners[build].compile(module, &flags, &images[build])?;
                let figures = &mut pair[build];
                figures.compile_seconds = figures.compile_seconds.min(compiled.compile_seconds);
                figures.allocation_seconds =
                    figures.allocation_seconds.min(compiled.regalloc_seconds);
                (figures.code_bytes, figures.code_digest) =
                    (compiled.code_bytes, compiled.code_sha256);
                spent += compiled.compile_seconds;
            }
            if spent > LONG_ENOUGH {
                break;
            }
        }
        if setting.runs() && module.entry != Entry::None {
            self.run(module, &flags, &images, &mut pair)?;
        }
        Ok(pair)
    }

    fn run(
        &self,
        module: &Module,
        flags: &[String],
        images: &EnumMap<Build, PathBuf>,
        pair: &mut Pair,
    ) -> Result<()> {
        let mut verifier = Verifier::new(module)?;
        for build in turns(self.runs).flatten() {
            let (seconds, output) = self.runners[build].run(module, flags, &images[build])?;
            verifier.verify(build, output)?;
            pair[build].run_seconds.push(seconds);
            pair[build].run_seconds.sort_by(f64::total_cmp);
        }
        if self.cachegrind {
            let count =
                |build: Build| (build, self.runners[build].count(module, flags, &images[build]));
            for (build, counted) in [Stock, Swapped].into_par_iter().map(count).collect::<Vec<_>>()
            {
                let (events, output) = counted?;
                verifier.verify(build, output)?;
                (pair[build].instructions, pair[build].data_accesses) =
                    (events.instructions, events.data_accesses);
            }
        }
        Ok(())
    }
}

/// Holds every run to the module's expected output or, where there is none, to the first run's.
struct Verifier([(&'static str, Option<Vec<u8>>); 2]);

impl Verifier {
    fn new(module: &Module) -> Result<Self> {
        Ok(Self([("stdout", module.expected("stdout")?), ("stderr", module.expected("stderr")?)]))
    }

    fn verify(&mut self, build: Build, output: Output) -> Result<()> {
        for ((stream, expected), found) in self.0.iter_mut().zip([output.stdout, output.stderr]) {
            let expected = expected.get_or_insert_with(|| found.clone());
            // Line ends depend on how the expected file was checked out.
            let (expected, found) =
                (String::from_utf8_lossy(expected), String::from_utf8_lossy(&found));
            ensure!(
                expected.lines().eq(found.lines()),
                "the {build:?} build's {stream} is wrong; expected:\n{expected:.500}\nfound:\n{found:.500}"
            );
        }
        Ok(())
    }
}

/// `counts` is the table of predicted counts for the host, if this run has one.
pub fn tables(plan: &Plan<'_>, modules: &[Module], counts: Option<&Table>) -> Result<Vec<Table>> {
    let mut tables = Vec::new();
    let mut overview = Table::new("settings", "Setting", "With the swap, against stock Wasmtime");
    let mut with_default: Option<Vec<(&str, Pair)>> = None;
    for &setting in plan.settings {
        let mut pairs = Vec::new();
        for module in progress::over("compiling and running", modules) {
            let is_slow = matches!(setting, Setting::Checker | Setting::DebugInfo);
            if is_slow && fs_err::metadata(&module.path)?.len() > LARGE_MODULE {
                eprintln!("note: {} is too large for the {setting} setting", module.name);
                continue;
            }
            let pair = plan.measure(module, setting);
            let context = || format!("failed on {} with the {setting} setting", module.name);
            pairs.push((module.name.as_str(), pair.with_context(context)?));
        }
        ensure!(
            pairs.is_empty()
                || pairs
                    .iter()
                    .any(|(_, pair)| pair[Stock].code_digest != pair[Swapped].code_digest),
            "both builds generated the same code for every module, so they hold the same allocator"
        );
        let mut table = programs(setting, &pairs);
        if let (Setting::SinglePass, Some(default)) = (setting, &with_default) {
            for ((name, quick), (_, full)) in pairs.iter().zip(default) {
                table.row(name).set(
                    AGAINST_ION,
                    Unit::Ratio,
                    quick[Swapped].instructions / full[Stock].instructions,
                );
            }
        }
        let table = table.with_halves().summarised();
        for (column, unit) in RELATIVE.into_iter().chain([(AGAINST_ION, Unit::Ratio)]) {
            overview.row(setting).set(column, unit, table.get(MEAN, column));
            overview.row(format_args!("{setting}, worst")).set(
                column,
                unit,
                table.get(WORST, column),
            );
        }
        tables.push(if setting == Setting::Default { table } else { table.detailed() });
        if setting == Setting::Default {
            tables.extend(counts.map(|counts| cross_check(&pairs, counts)));
            with_default = Some(pairs);
        }
    }
    tables.extend((plan.settings.len() > 1).then_some(overview));
    Ok(tables)
}

const AGAINST_ION: &str = "Instructions / Ion's";

fn programs(setting: Setting, pairs: &[(&str, Pair)]) -> Table {
    let title = format!("With the swap, against stock Wasmtime, in the {setting} setting");
    let mut table = Table::new(&format!("wasmtime-{setting}"), "Program", &title);
    for (name, pair) in pairs {
        let (stock, swapped) = (&pair[Stock], &pair[Swapped]);
        let mut row = table.row(name);
        row.set("Stock: compile", Unit::Seconds, stock.compile_seconds);
        row.set(
            "Stock: in allocator",
            Unit::Share,
            stock.allocation_seconds / stock.compile_seconds,
        );
        let values = [
            stock.allocation_seconds / swapped.allocation_seconds,
            stock.compile_seconds / swapped.compile_seconds,
            swapped.code_bytes / stock.code_bytes,
            swapped.instructions / stock.instructions,
            swapped.data_accesses / stock.data_accesses,
            stock.best_run() / swapped.best_run(),
        ];
        for ((column, unit), value) in RELATIVE.into_iter().zip(values) {
            row.set(column, unit, value);
        }
        row.set("Spread", Unit::Percent, stock.spread().max(swapped.spread()));
    }
    table
}

/// Sets what the block counts predict beside what cachegrind saw, which includes the runner.
fn cross_check(pairs: &[(&str, Pair)], counts: &Table) -> Table {
    let title = "Executed instructions, predicted from block counts and measured by cachegrind";
    let mut table = Table::new("cross-check", "Program", title);
    for (name, pair) in pairs {
        let [ion, ours] =
            [Ion, Hoistway].map(|each| counts.get(&count_row(name, each), INSTRUCTIONS));
        let (stock, swapped) = (pair[Stock].instructions, pair[Swapped].instructions);
        if (ion + stock).is_finite() {
            let mut row = table.row(name);
            row.set("Ion: predicted", Unit::Count, ion).set("Ion: measured", Unit::Count, stock);
            row.set("Saved: predicted", Unit::Count, ion - ours).set(
                "Saved: measured",
                Unit::Count,
                stock - swapped,
            );
            row.set(
                "Error / Ion's measured",
                Unit::Percent,
                ((ion - ours) - (stock - swapped)) / stock,
            );
        }
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    fn output(stdout: &str, stderr: &str) -> Output {
        Output { status: Default::default(), stdout: stdout.into(), stderr: stderr.into() }
    }

    #[test]
    fn output_must_match_the_expected_file_or_else_the_first_run() {
        let mut verifier = Verifier([("stdout", Some("42\r\n".into())), ("stderr", None)]);
        verifier.verify(Stock, output("42\n", "first")).unwrap();
        verifier.verify(Swapped, output("42\n", "first")).unwrap();
        assert!(verifier.verify(Swapped, output("43\n", "first")).is_err());
        assert!(verifier.verify(Swapped, output("42\n", "second")).is_err());
    }
}
