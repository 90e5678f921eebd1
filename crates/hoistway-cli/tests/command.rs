//! Runs the programs as a user does.

use std::fs;
use std::path::Path;
use std::process::Command;

use hoistway_text::Document;
use serde_json::Value;
use tempfile::TempDir;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/primes.wat");

/// A folder to run commands in.
struct Folder(TempDir);

struct Ended {
    status: i32,
    output: String,
    errors: String,
}

impl Folder {
    /// A folder with these files, and the bundled example as `primes.wat`.
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = TempDir::new().unwrap();
        fs::copy(EXAMPLE, folder.path().join("primes.wat")).unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Folder(folder)
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn start(&self, program: &str, arguments: &str) -> Ended {
        let mut command = Command::new(program);
        let ended = command.args(arguments.split(' ')).current_dir(self.path()).output().unwrap();
        Ended {
            status: ended.status.code().unwrap(),
            output: String::from_utf8(ended.stdout).unwrap(),
            errors: String::from_utf8(ended.stderr).unwrap(),
        }
    }

    fn hoistway(&self, arguments: &str) -> Ended {
        self.start(env!("CARGO_BIN_EXE_hoistway"), arguments)
    }

    fn runner(&self, arguments: &str) -> Ended {
        self.start(env!("CARGO_BIN_EXE_swapped-runner"), arguments)
    }

    fn json(&self, file: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path().join(file)).unwrap()).unwrap()
    }
}

impl Ended {
    #[track_caller]
    fn output(self) -> String {
        assert_eq!(self.status, 0, "{}", self.errors);
        self.output
    }

    #[track_caller]
    fn fails_with(&self, message: &str) {
        assert_eq!(self.status, 1, "{}", self.errors);
        assert!(self.errors.contains(message), "{}", self.errors);
        assert!(!self.errors.contains("panicked"), "{}", self.errors);
    }
}

#[test]
fn the_example_runs_under_every_setting() {
    let folder = Folder::with(&[]);
    for setting in ["", " --single-pass", " --fuel --epochs", " --debug-info"] {
        let output = folder.hoistway(&format!("run --check{setting} primes.wat")).output();
        assert_eq!(output, "664579 primes below ten million\n");
    }
}

#[test]
fn invoke_passes_and_prints_numbers() {
    let module = "\u{feff}(module\r\n(func (export \"turn\") (param i32 i64 f32 f64)\r\n\
        (result f64 f32 i64 i32) local.get 3 local.get 2 local.get 1 local.get 0))";
    let folder = Folder::with(&[("turn.wat", module)]);
    let output = folder.hoistway("run --invoke turn turn.wat -1 18446744073709551614 0.5 -1e3");
    assert_eq!(output.output(), "-1000\n0.5\n-2\n-1\n");
    assert_eq!(folder.hoistway("run primes.wat --invoke count 100").output(), "25\n");
}

#[test]
fn a_guest_gets_its_arguments_variables_and_folders_and_sets_the_status() {
    // Exits with 100 * its variables + 10 * its arguments + the length of its folder's name.
    let module = r#"(module
        (import "wasi_snapshot_preview1" "environ_sizes_get" (func $env (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "args_sizes_get" (func $args (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_prestat_get" (func $dir (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory (export "memory") 1)
        (func (export "_start")
          (drop (call $env (i32.const 0) (i32.const 4)))
          (drop (call $args (i32.const 8) (i32.const 12)))
          (drop (call $dir (i32.const 3) (i32.const 16)))
          (i32.mul (i32.load (i32.const 0)) (i32.const 100))
          (i32.add (i32.mul (i32.load (i32.const 8)) (i32.const 10)))
          (call $exit (i32.add (i32.load (i32.const 20))))))"#;
    let folder = Folder::with(&[("guest.wat", module)]);
    assert_eq!(folder.hoistway("run guest.wat").status, 10);
    assert_eq!(folder.hoistway("run --dir . guest.wat -x --check").status, 31);
    assert_eq!(folder.hoistway("run --env A=b=c --dir .::/data guest.wat -- --check").status, 125);
}

#[test]
fn bad_input_is_named() {
    let folder = Folder::with(&[
        ("trap.wat", r#"(module (func (export "_start") unreachable))"#),
        ("typo.wat", "(module\n (fnuc))"),
        ("invalid.wat", "(module (func (result i32)))"),
        ("import.wat", r#"(module (import "host" "log" (func)))"#),
        ("empty.wasm", ""),
        ("empty.hw", "\n"),
        ("typo.hw", "machine p0-p1\nblock0:\n  retrun\n"),
        ("undefined.hw", "machine p0-p1\nblock0:\n  return v7\n"),
    ]);
    for (arguments, message) in [
        ("run missing.wasm", "cannot read missing.wasm"),
        ("run empty.wasm", "empty.wasm is not WebAssembly"),
        ("run typo.hw", "typo.hw is not WebAssembly"),
        ("run trap.wat", "`unreachable` instruction executed"),
        ("run typo.wat", "typo.wat:2:3"),
        ("run invalid.wat", "type mismatch"),
        ("run import.wat", "host::log"),
        ("run --dir nowhere primes.wat", "cannot open the folder nowhere"),
        ("run --invoke sum primes.wat", "no function `sum`"),
        ("run --invoke count primes.wat", "takes 1 argument(s), not 0"),
        ("run --invoke count primes.wat ten", "cannot pass `ten` as i32"),
        ("compile --target mips-unknown-linux-gnu primes.wat", "mips"),
        ("compile -o nowhere/out primes.wat", "cannot write nowhere/out"),
        ("compile -o ./primes.wat primes.wat", "is the module itself"),
        ("wast .", "holds no .wast file"),
        ("wast missing.wast", "cannot read missing.wast"),
        ("alloc missing.hw", "cannot read missing.hw"),
        ("alloc empty.hw", "empty.hw holds no function"),
        ("alloc typo.hw", "typo.hw:3:3"),
        ("alloc undefined.hw", "uses v7"),
        ("check undefined.hw", "has no allocation"),
    ] {
        folder.hoistway(arguments).fails_with(message);
    }
}

#[test]
fn a_function_is_read_in_the_encodings_that_editors_and_shells_write() {
    let text = "machine p0\nframe 0\nblock0:\n  return def v0@p0 # caf\u{e9}\n";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = |text: &str| text.chars().map(|letter| letter as u8).collect::<Vec<u8>>();
    let folder = Folder::with(&[]);
    for bytes in [utf16, latin1(text)] {
        fs::write(folder.path().join("saved.hw"), bytes).unwrap();
        assert_eq!(folder.hoistway("check saved.hw").output(), "1 passed, 0 failed\n");
    }
    fs::write(folder.path().join("saved.hw"), latin1(&text.replace("# caf", ""))).unwrap();
    folder.hoistway("check saved.hw").fails_with("saved.hw:4:20");
}

#[test]
fn a_closed_pipe_does_not_change_the_status() {
    let folder = Folder::with(&[("bare.hw", "machine p0\nblock0:\nreturn"), ("bad.wast", "(")]);
    for (arguments, status) in
        [("alloc bare.hw", 0), ("check bare.hw", 1), ("check missing.hw", 1), ("wast bad.wast", 1)]
    {
        let closed = || std::io::pipe().unwrap().1;
        let mut command = Command::new(env!("CARGO_BIN_EXE_hoistway"));
        command.args(arguments.split(' ')).current_dir(folder.path());
        let ended = command.stdout(closed()).stderr(closed()).status().unwrap();
        assert_eq!(ended.code(), Some(status), "{arguments}");
    }
}

#[test]
fn wast_tells_passing_scripts_from_failing_ones() {
    let script = |expected| {
        format!(
            r#"(module (func (export "one") (result i32) i32.const 1))
            (assert_return (invoke "one") (i32.const {expected}))"#
        )
    };
    let folder = Folder::with(&[("right.wast", &script(1)), ("wrong.wast", &script(2))]);
    assert_eq!(folder.hoistway("wast --check right.wast").output(), "1 passed, 0 failed\n");
    let ended = folder.hoistway("wast --check .");
    ended.fails_with("wrong.wast:2");
    assert_eq!(ended.output, "1 passed, 1 failed\n");
}

#[test]
fn compile_reports_spills_on_every_target() {
    // Forty loads, all live across a call, fit in no machine's registers.
    let loads: String = (0..40).map(|n| format!("(i64.load (i32.const {}))", n * 8)).collect();
    let sums = "i64.add ".repeat(39);
    let module =
        format!(r#"(import "" "" (func)) (memory 1) (func (result i64) {loads} call 0 {sums})"#);
    let simd = "(func (param v128) (result v128) (i32x4.add (local.get 0) (local.get 0)))";
    let folder = Folder::with(&[("wide.wat", &format!("{module} {simd}"))]);
    for target in ["x86_64", "aarch64", "riscv64", "s390x"] {
        let arguments =
            format!("compile --check --json --target {target}-unknown-linux-gnu wide.wat");
        let report: Value = serde_json::from_str(&folder.hoistway(&arguments).output()).unwrap();
        assert_eq!(report["allocator"], "hoistway");
        for figure in ["spills", "reloads", "frame_largest"] {
            assert!((8..200).contains(&report[figure].as_u64().unwrap()), "{target}: {report}");
        }
    }
}

#[test]
fn the_code_depends_on_neither_the_run_nor_the_threads() {
    // Functions of many sizes, so that each thread's buffers have a different past.
    let function = |size: usize| {
        let loads: String = (0..=size).map(|n| format!("(i64.load (i32.const {n}))")).collect();
        format!("(func (result i64) {loads} call 0 {})", "i64.xor ".repeat(size))
    };
    let functions: String = (0..200).map(|n| function(n * 37 % 61)).collect();
    let module = format!(r#"(import "" "" (func)) (memory 1) {functions}"#);
    let folder = Folder::with(&[("many.wat", &module)]);
    let image = |threads: &str| {
        folder.runner(&format!("compile many.wat -o image --report report{threads}")).output();
        fs::read(folder.path().join("image")).unwrap()
    };
    let first = image("");
    assert!(["", " --parallel", " --parallel"].into_iter().all(|threads| image(threads) == first));
}

#[test]
fn captured_functions_allocate_as_they_did_in_cranelift() {
    let folder = Folder::with(&[]);
    let report = folder.hoistway("compile --json --capture captured primes.wat").output();
    let report: Value = serde_json::from_str(&report).unwrap();
    let lines = folder.hoistway("alloc --check --json captured").output();
    let functions: Vec<Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
    let largest = functions.iter().map(|function| function["frame_largest"].as_u64()).max();
    assert_eq!(largest.unwrap(), report["frame_largest"].as_u64());

    fs::write(folder.path().join("all.hw"), folder.hoistway("alloc captured").output()).unwrap();
    let verdict = folder.hoistway("check all.hw").output();
    assert_eq!(verdict, format!("{} passed, 0 failed\n", functions.len()));
}

#[test]
fn check_rejects_a_wrong_allocation() {
    let text = "machine p0-p1\nframe 0\nblock0:\n  op def v0@p0\n  return v0@p1\n";
    let folder = Folder::with(&[("wrong.hw", text), ("right.hw", &text.replace("@p1", "@p0"))]);
    let ended = folder.hoistway("check .");
    ended.fails_with("wrong.hw");
    assert_eq!(ended.output, "1 passed, 1 failed\n");
}

#[test]
fn the_runner_runs_what_it_compiled() {
    let folder = Folder::with(&[]);
    folder.runner("compile primes.wat --fuel -o primes.cwasm --report compiled").output();
    let report = folder.json("compiled");
    assert_eq!(report["allocator"], "hoistway");
    let seconds = |name: &str| report[name].as_f64().unwrap();
    assert!(
        0.0 < seconds("regalloc_seconds")
            && seconds("regalloc_seconds") < seconds("compile_seconds")
    );

    let output = folder.runner("run primes.cwasm --fuel --report ran").output();
    assert_eq!(output, "664579 primes below ten million\n");
    folder.runner("run primes.cwasm --report ran").fails_with("fuel");
    folder.runner("compile primes.wat --report ./primes.wat").fails_with("is the module itself");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn block_counts_are_exact() {
    // The loop runs 1000 times and calls $thrower for the 250 multiples of four.
    let module = r#"(module (tag $tag) (func $thrower (throw $tag))
        (func (export "_start") (local $n i32)
          (loop $again
            (if (i32.eqz (i32.and (local.get $n) (i32.const 3)))
              (then (block $caught (try_table (catch $tag $caught) (call $thrower)))))
            (local.tee $n (i32.add (local.get $n) (i32.const 1)))
            (br_if $again (i32.ne (i32.const 1000))))))"#;
    let folder = Folder::with(&[("loop.wat", module)]);
    for (name, target) in [("host", ""), ("arm", " --target aarch64-unknown-linux-gnu")] {
        folder.runner(&format!("capture loop.wat --counts -o {name}{target}")).output();
        let counts = |number| {
            let file = folder.path().join(format!("{name}/{number:06}.hw"));
            fs::read_to_string(file).unwrap().parse::<Document>().unwrap().counts
        };
        let functions: Vec<_> = (0..3).map(counts).collect();
        assert_eq!(functions[0][0], 250);
        let start = functions.iter().find(|counts| counts.contains(&1000)).unwrap();
        assert_eq!(start[0], 1);
        assert!([250, 750, 999].iter().all(|count| start.contains(count)), "{start:?}");
        assert!(start.iter().all(|count| [0, 1, 250, 750, 999, 1000].contains(count)), "{start:?}");
    }
    folder.runner("capture loop.wat -o host").fails_with("host is not empty");
}

#[test]
fn view_reduce_and_doctor() {
    let unsatisfiable = "machine p0\nblock0:\nop def v0\nop def v1, def v2\nreturn v0";
    let folder =
        Folder::with(&[("good.hw", "machine p0\nblock0:\nreturn"), ("bad.hw", unsatisfiable)]);
    assert_eq!(folder.hoistway("view good.hw").output(), "wrote hoistway.html\n");
    assert!(fs::read_to_string(folder.path().join("hoistway.html")).unwrap().contains("good.hw"));
    folder.hoistway("view bad.hw").fails_with("nothing to show");
    folder.hoistway("view good.hw -o bad.hw").fails_with("does not end in .html");

    let mut reduce = Command::new(env!("CARGO_BIN_EXE_hoistway"));
    reduce.args(["reduce", "bad.hw", "--", env!("CARGO_BIN_EXE_hoistway"), "alloc"]);
    assert!(reduce.current_dir(folder.path()).output().unwrap().status.success());
    let reduced = fs::read_to_string(folder.path().join("bad.reduced.hw")).unwrap();
    assert!(reduced.contains("v2i") && !reduced.contains("v0i"), "{reduced}");

    folder.hoistway("doctor").fails_with("could not find `Cargo.toml`");
    let doctor = Command::new(env!("CARGO_BIN_EXE_hoistway")).arg("doctor").output().unwrap();
    assert!(doctor.status.success() && doctor.stdout.ends_with(b"The swap is in effect.\n"));
}
