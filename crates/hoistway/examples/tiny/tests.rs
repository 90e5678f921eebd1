//! Compiles the programs, runs them, and compares what they print with their `# prints` lines.

use std::io::Write;
use std::process::Command;

use hoistway::{Class, Convention, RegisterSet};

use super::{compile, select};

const PROGRAMS: [&str; 3] = [
    include_str!("programs/primes.tiny"),
    include_str!("programs/calls.tiny"),
    include_str!("programs/pressure.tiny"),
];

#[test]
fn programs_run_on_x86_64() {
    run_all("x86_64");
}

#[test]
fn programs_run_on_aarch64() {
    run_all("aarch64");
}

#[test]
fn mistakes_are_named() {
    let deep = format!("fn main() {{ return {}", "(".repeat(1000));
    for (source, message) in [
        ("fn main() { if 1 { x = 2; } return x; }", "in `main`: inst6 reads `x`, which some path"),
        ("fn main() {\n f(1); }", "line 2: there is no `f` with 1 parameters"),
        ("fn main() {\r\n x = 1 }", "line 2: expected `;`, found `}`"),
        ("", "there is no `main`"),
        (&deep, "the nesting is deeper than 200"),
    ] {
        let error = compile(source, &crate::x86_64::X86_64, &Convention::system_v()).unwrap_err();
        assert!(format!("{error:#}").contains(message), "{error:#}");
    }
}

fn run_all(architecture: &str) {
    let is_native = std::env::consts::ARCH == architecture && cfg!(target_os = "linux");
    let compiler = if is_native { "cc".into() } else { format!("{architecture}-linux-gnu-gcc") };
    let emulator = (!is_native).then(|| format!("qemu-{architecture}"));
    let is_missing = |tool: &&String| Command::new(tool).arg("--version").output().is_err();
    if let Some(tool) = emulator.iter().chain([&compiler]).find(is_missing) {
        assert!(std::env::var_os("HOISTWAY_STRICT").is_none(), "{tool} is not installed");
        // Unlike `eprintln!`, this gets past the test harness.
        let notice = format!("LEFT OUT: the tiny programs on {architecture}, for lack of {tool}");
        return writeln!(std::io::stderr(), "{notice}").unwrap();
    }

    let (target, whole) = select(&format!("{architecture}-linux-gnu").parse().unwrap()).unwrap();
    let mut cramped = whole.clone();
    cramped.machine.allocatable =
        RegisterSet::from_iter(whole.machine.allocatable.of_class(Class::Int).take(3));
    let folder = tempfile::tempdir().unwrap();
    let (input, program) = (folder.path().join("program.s"), folder.path().join("program"));
    for (source, convention) in PROGRAMS.iter().flat_map(|it| [(it, &whole), (it, &cramped)]) {
        let assembly = compile(source, target, convention).unwrap();
        std::fs::write(&input, &assembly).unwrap();
        output(
            Command::new(&compiler)
                .arg(&input)
                .args(emulator.as_ref().map(|_| "-static"))
                .arg("-o")
                .arg(&program),
        );
        let printed = match &emulator {
            Some(emulator) => output(Command::new(emulator).arg(&program)),
            None => output(&mut Command::new(&program)),
        };
        let expected = source.lines().filter_map(|line| Some(line.split_once("# prints ")?.1));
        assert_eq!(Vec::from_iter(printed.lines()), Vec::from_iter(expected), "{assembly}");
    }
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}
