//! Builds `loader.c` for an architecture, and has that process run linked code.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cranelift_codegen::ir::TrapCode;

use crate::Architecture;
use crate::image::Image;

/// Where code is mapped: far from the executable, its heap and its stack on every architecture.
pub const CODE: u64 = 0x20_0000_0000;
/// Where the data of a call is mapped. It is fixed so that pointers compare equal across runs.
pub const DATA: u64 = 0x1f_0000_0000;
/// The most data that a call can have. As much again behind it is inaccessible.
pub const DATA_SIZE: u64 = 1 << 16;
/// Stands for a missing word in a [`Handler`].
pub const NONE: u64 = u64::MAX;
/// The processor time after which a call is taken to hang.
const SECONDS: u64 = 2;

const LOAD: u64 = 0;
const CALL: u64 = 1;
// Two reasons to stop that share a word with signal numbers.
const UNCAUGHT: u64 = 1000;
const TIMED_OUT: u64 = 1001;

/// Where an exception goes that reaches a call.
pub struct Handler {
    pub return_address: u64,
    pub frame_size: u64,
    /// The tag that it catches, or [`NONE`] for all.
    pub tag: u64,
    pub address: u64,
    /// The offset of its context from the stack pointer, or [`NONE`].
    pub context: u64,
}

/// A way in which a correct call can end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Returned,
    Trapped(TrapCode),
    Uncaught,
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Returned => write!(f, "returned"),
            Self::Trapped(code) => write!(f, "trapped with {code}"),
            Self::Uncaught => write!(f, "threw an uncaught exception"),
        }
    }
}

/// Runs one image at a time.
pub struct Loader {
    architecture: Architecture,
    directory: tempfile::TempDir,
    process: Process,
    traps: BTreeMap<u64, TrapCode>,
    /// Code went wrong in this process, and may have written anywhere in it.
    is_tainted: bool,
}

impl Loader {
    pub fn new(architecture: Architecture) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let source = directory.path().join("loader.c");
        let executable = directory.path().join("loader");
        std::fs::write(&source, include_str!("loader.c"))?;

        macro_rules! defines {
            ($($name:ident)*) => { [$(format!("-D{}={}UL", stringify!($name), $name)),*] };
        }
        let mut compiler = architecture.c_compiler()?;
        let mut command = architecture.command(&executable)?;
        compiler.args(defines!(CODE DATA DATA_SIZE NONE SECONDS LOAD UNCAUGHT TIMED_OUT));
        compiler.args(["-O1", "-static", "-o"]).args([&executable, &source]).arg("-lm");
        ensure!(compiler.status()?.success(), "cannot build the loader for {architecture}");

        let process = Process::start(&mut command)?;
        Ok(Self { architecture, directory, process, traps: BTreeMap::new(), is_tainted: false })
    }

    /// The addresses of the functions that code may import, by their names in CLIF.
    pub fn helpers(&self) -> &BTreeMap<String, u64> {
        &self.process.helpers
    }

    /// Replaces the code that calls run.
    pub fn load(&mut self, image: &Image) -> Result<()> {
        if self.is_tainted {
            // The executable is static, so the helpers keep their addresses.
            let executable = self.directory.path().join("loader");
            self.process = Process::start(&mut self.architecture.command(&executable)?)?;
            self.is_tainted = false;
        }
        self.traps.clone_from(&image.traps);
        self.process.send(&[LOAD, image.code.len() as u64], &image.code)?;
        self.process.send(&[image.handlers.len() as u64], &[])?;
        image.handlers.iter().try_for_each(|it| {
            self.process
                .send(&[it.return_address, it.frame_size, it.tag, it.address, it.context], &[])
        })
    }

    /// Calls the C function at `entry` with a pointer to `data`, which it may change. A crash, a
    /// hang and a signal from anywhere but a trap instruction are errors.
    pub fn call(&mut self, entry: u64, data: &mut [u8]) -> Result<Exit> {
        let exit = self.try_call(entry, data);
        self.is_tainted |= exit.is_err();
        exit
    }

    fn try_call(&mut self, entry: u64, data: &mut [u8]) -> Result<Exit> {
        self.process.send(&[CALL, entry, data.len() as u64], data)?;
        let [signal, pc] = self.process.receive(data).context("the code killed its process")?;
        match (signal, self.traps.get(&pc)) {
            (0, _) => Ok(Exit::Returned),
            (UNCAUGHT, _) => Ok(Exit::Uncaught),
            (TIMED_OUT, _) => bail!("the code still ran after {SECONDS} seconds"),
            (_, Some(&code)) => Ok(Exit::Trapped(code)),
            (_, None) => bail!("the code crashed with signal {signal} at {pc:#x}"),
        }
    }
}

struct Process {
    child: Child,
    input: BufWriter<ChildStdin>,
    output: BufReader<ChildStdout>,
    helpers: BTreeMap<String, u64>,
}

impl Process {
    fn start(command: &mut std::process::Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let input = BufWriter::with_capacity(1 << 16, child.stdin.take().expect("piped above"));
        let output = BufReader::new(child.stdout.take().expect("piped above"));
        let mut process = Self { child, input, output, helpers: BTreeMap::new() };
        for line in process.output.by_ref().lines() {
            let line = line?;
            let Some((name, address)) = line.split_once(' ') else { break };
            process.helpers.insert(name.to_string(), address.parse()?);
        }
        ensure!(!process.helpers.is_empty(), "the loader did not start: {command:?}");
        Ok(process)
    }

    fn send(&mut self, words: &[u64], bytes: &[u8]) -> Result<()> {
        words.iter().try_for_each(|word| self.input.write_all(&word.to_le_bytes()))?;
        Ok(self.input.write_all(bytes)?)
    }

    fn receive(&mut self, data: &mut [u8]) -> Result<[u64; 2]> {
        self.input.flush()?;
        let mut words = [[0; 8]; 2];
        self.output.read_exact(words.as_flattened_mut())?;
        self.output.read_exact(data)?;
        Ok(words.map(u64::from_le_bytes))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if the process is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
