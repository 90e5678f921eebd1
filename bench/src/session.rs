//! Measures the parts that were asked for, and prepares only the inputs that those need.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use enum_map::enum_map;
use hoistway_gen::shapes::SHAPES;
use walkdir::WalkDir;

use crate::allocators::Lineup;
use crate::corpus::{self, Corpus};
use crate::options::{self, Options, Part};
use crate::report::Report;
use crate::runner::{self, Build, Runner};
use crate::suite::{self, Module};
use crate::table::Table;
use crate::{cache, defaults, end_to_end, footprint, progress, quality, scaling, speed, tools};

pub struct Session<'a> {
    options: &'a Options,
    pub lineup: Lineup,
    cache: PathBuf,
    modules: OnceCell<Vec<Module>>,
    swapped: OnceCell<Runner>,
    /// What went wrong without stopping the run.
    pub faults: Vec<String>,
}

/// Fills `cell` on first use.
fn lazily<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl<'a> Session<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let cache = options.cache.clone().unwrap_or_else(|| tools::package().join("target/cache"));
        Ok(Self {
            options,
            lineup: Lineup { allocators: options.allocators.clone(), check: options.check },
            cache: std::path::absolute(cache)?,
            modules: OnceCell::new(),
            swapped: OnceCell::new(),
            faults: Vec::new(),
        })
    }

    /// Gives each table to `print` as soon as it is ready.
    pub fn measure(&mut self, mut print: impl FnMut(&Table) -> Result<()>) -> Result<Report> {
        let mut report = Report::new();
        let mut add = |report: &mut Report, tables: Vec<Table>| {
            let mut tables = tables.into_iter().filter(|table| !table.is_empty());
            tables.try_for_each(|table| print(&table).map(|()| report.tables.push(table)))
        };
        for target in &self.options.targets {
            let mut corpus = None;
            for &part in &self.options.parts {
                let tables = self.on_captures(part, target, &mut corpus)?;
                add(&mut report, tables.into_iter().map(|table| table.on(target)).collect())?;
            }
        }
        if self.options.parts.contains(&Part::Wasmtime) {
            let tables =
                self.in_wasmtime(report.table(&format!("counts-{}", std::env::consts::ARCH)))?;
            add(&mut report, tables)?;
        }
        if self.options.parts.contains(&Part::Scaling) {
            add(&mut report, self.on_shapes()?)?;
        }
        Ok(report)
    }

    /// `corpus` keeps the target's functions from one part to the next.
    fn on_captures(
        &self,
        part: Part,
        target: &str,
        corpus: &mut Option<Corpus>,
    ) -> Result<Vec<Table>> {
        let (options, lineup) = (self.options, &self.lineup);
        let corpus = match (part, corpus) {
            (Part::Wasmtime | Part::Scaling, _) => return Ok(Vec::new()),
            (Part::Quality, _) => &Corpus::load(&self.captures(target)?, 1, true)?,
            (_, Some(corpus)) => corpus,
            (_, corpus) => {
                corpus.insert(Corpus::load(&self.captures(target)?, options.sample, false)?)
            }
        };
        match part {
            Part::Quality => {
                if corpus.functions().next().is_none() {
                    eprintln!(
                        "note: no function for {target} has block counts, so quality is not scored"
                    );
                }
                quality::tables(corpus, lineup, options.top)
            }
            Part::Footprint => footprint::tables(corpus, lineup),
            Part::Time => speed::time_tables(corpus, lineup, options.rounds),
            _ => speed::memory_tables(corpus, lineup),
        }
    }

    fn in_wasmtime(&self, counts: Option<&Table>) -> Result<Vec<Table>> {
        let options = self.options;
        let modules = self.modules()?;
        ensure!(!modules.is_empty(), "no module matches --programs and --half");
        let stock = Runner::new(Build::Stock, options.stock_runner.as_deref())?;
        let plan = end_to_end::Plan {
            runners: enum_map! { Build::Stock => &stock, Build::Swapped => self.swapped()? },
            settings: &options.settings,
            rounds: options.rounds,
            runs: options.runs,
            cachegrind: !options.no_cachegrind,
        };
        end_to_end::tables(&plan, modules, counts)
    }

    fn on_shapes(&mut self) -> Result<Vec<Table>> {
        let options = self.options;
        let plan = scaling::Plan {
            shapes: SHAPES
                .iter()
                .filter(|shape| options::matches(&options.shapes, shape.name))
                .collect(),
            scale: options.scale,
            cap: Duration::from_secs_f64(options.cap),
            target: &options.targets[0],
        };
        let names: Vec<_> = SHAPES.iter().map(|shape| shape.name).collect();
        ensure!(!plan.shapes.is_empty(), "no shape matches; they are {}", names.join(", "));
        let tables = scaling::tables(&plan, &self.lineup, &mut self.faults)?;
        Ok(tables.into_iter().map(|table| table.on(plan.target)).collect())
    }

    fn swapped(&self) -> Result<&Runner> {
        lazily(&self.swapped, || {
            Runner::new(Build::Swapped, self.options.swapped_runner.as_deref())
        })
    }

    fn has_defaults(&self) -> bool {
        self.options.suite.is_empty() || self.options.with_defaults
    }

    fn modules(&self) -> Result<&Vec<Module>> {
        lazily(&self.modules, || {
            let wanted = |name: &str| self.options.wants_program(name);
            let mut modules = if self.has_defaults() {
                defaults::modules(&self.cache, wanted)?
            } else {
                Vec::new()
            };
            for folder in &self.options.suite {
                modules.extend(suite::discover(folder, wanted)?);
            }
            let mut named = BTreeMap::new();
            for module in modules {
                let path = module.path.clone();
                if let Some(Module { name, path: other, .. }) =
                    named.insert(module.name.clone(), module)
                {
                    bail!("{} and {} are both named {name}", other.display(), path.display());
                }
            }
            Ok(named.into_values().collect())
        })
    }

    /// The folder that holds a folder of captures for each program.
    pub fn capture_root(&self, target: &str) -> PathBuf {
        self.options.captures.clone().unwrap_or_else(|| self.cache.join("captures")).join(target)
    }

    /// Fills `folder` with generated functions, unless the generator is as it was.
    fn generate(&self, style: &str, target: &str, folder: PathBuf) -> Result<PathBuf> {
        let sources = WalkDir::new(tools::package().join("../crates/hoistway-exec/src/styles"));
        cache::ensure(&folder, &cache::stamp(sources, |_| true)?, || {
            let generator =
                tools::built(self.options.swapped_exec.as_deref(), "..", "swapped-exec")?;
            runner::capture_style(&generator, style, target, &folder)
        })?;
        Ok(folder)
    }

    /// The wanted programs' folders of captures, made now if need be.
    fn captures(&self, target: &str) -> Result<Vec<PathBuf>> {
        let root = self.capture_root(target);
        let mut folders = Vec::new();
        if self.options.captures.is_some() {
            folders = corpus::entries(&root)
                .context("--captures needs a folder for each of --targets")?;
            folders.retain(|folder| {
                folder.is_dir() && self.options.wants_program(&corpus::file_name(folder))
            });
        } else {
            for module in progress::over("capturing", self.modules()?) {
                let folder = root.join(&module.name);
                cache::ensure(&folder, &module.stamp()?, || {
                    self.swapped()?.capture(module, target, &folder)
                })
                .with_context(|| format!("cannot capture {}", module.name))?;
                folders.push(folder);
            }
            for style in runner::STYLES.into_iter().filter(|_| self.has_defaults()) {
                let name = format!("clif-{style}");
                if self.options.wants_program(&name) {
                    folders.push(self.generate(style, target, root.join(name))?);
                }
            }
        }
        ensure!(!folders.is_empty(), "no program matches --programs and --half");
        Ok(folders)
    }
}
