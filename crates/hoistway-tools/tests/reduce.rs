//! `reduce` with shell scripts as the command.

#![cfg(unix)]

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hoistway_text::Document;
use hoistway_tools::reduce::{Options, Reduced, reduce};
use tempfile::TempDir;

const INPUT: &str = "
    machine p0-p2
    block0:
      op def v0, def v1
      op def v7, v1
      jump block1
    block1 predecessors(block0, block0):
      return v0, v7
";

fn setup(script: &str) -> (TempDir, Options) {
    let folder = tempfile::tempdir().unwrap();
    // In the script, `$0` is the folder and `$1` the candidate.
    let command = vec!["sh".into(), "-c".into(), script.into(), folder.path().into()];
    let options = Options { command, output: folder.path().join("out.hw"), ..Options::default() };
    (folder, options)
}

fn run(options: &Options) -> Result<Reduced, String> {
    reduce(&INPUT.parse().unwrap(), options, &AtomicBool::new(false), |_| ())
        .map_err(|error| format!("{error:#}"))
}

fn saved(options: &Options) -> Document {
    fs::read_to_string(&options.output).unwrap().parse().unwrap()
}

#[track_caller]
fn assert_only_v7_is_left(options: &Options) {
    let reduced = run(options).unwrap();
    let operands = reduced.document.function.all_operands();
    assert_eq!(operands.iter().map(|it| it.value.number()).collect::<Vec<_>>(), [7]);
    assert_eq!(reduced.document.function.blocks().len(), 1);
    assert_eq!(saved(options), reduced.document);
    assert!(!reduced.is_empty());
}

#[test]
fn keeps_the_same_failure() {
    assert_only_v7_is_left(&setup("! grep -q v7i $1").1);
    assert_only_v7_is_left(&setup("grep -q v7i $1 && exit 3; exit 4").1);
    assert_only_v7_is_left(&setup("grep -q v7i $1 && kill -9 $$; exit 1").1);
    assert_only_v7_is_left(&setup("grep -q v7i $1; found=$?; rm $1; test $found != 0").1);
    let (_folder, options) = setup("cat $1 >&2; exit 1");
    assert_only_v7_is_left(&Options { matching: Some("v7i".into()), ..options });
}

#[test]
fn a_hang_is_another_failure_and_is_ended_with_its_children() {
    let script = "grep -q v7i $1 && exit 1; test -e $0/pipe && exit 0
                  mkfifo $0/pipe; sleep 600 3<>$0/pipe & wait";
    let (folder, options) = setup(script);
    assert_only_v7_is_left(&options);
    // This reaches the end only once no process has the pipe open for writing.
    let pipe = folder.path().join("pipe");
    let writer = fs::File::options().read(true).write(true).open(&pipe).unwrap();
    let reader = fs::File::open(&pipe).unwrap();
    drop(writer);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "");
}

#[test]
fn reduces_a_hang_when_given_a_timeout() {
    let (_folder, options) = setup("sleep 600");
    let reduced = run(&Options { timeout: Some(Duration::from_millis(20)), ..options }).unwrap();
    assert_eq!(reduced.failure, "no end within the time limit");
    assert!(reduced.is_empty());
}

#[test]
fn refuses_without_a_failure_to_keep() {
    let refusal = |options: Options, words| {
        let error = run(&options).unwrap_err();
        assert!(error.contains(words) && !options.output.exists(), "{error}");
    };
    refusal(setup("true").1, "the command succeeds");
    refusal(setup("! grep -q predecessors $1").1, "does not fail again");
    refusal(Options { matching: Some("oops".into()), ..setup("false").1 }, "--matching");
    refusal(Options { command: vec!["./absent".into()], ..setup("").1 }, "cannot run ./absent");
}

#[test]
fn never_writes_over_a_file() {
    let (_folder, options) = setup("false");
    fs::write(&options.output, INPUT).unwrap();
    assert!(run(&options).unwrap_err().contains("exists"));
    assert_eq!(fs::read_to_string(&options.output).unwrap(), INPUT);
}

#[test]
fn an_interruption_leaves_the_smallest_so_far() {
    let (_folder, options) = setup("! grep -q v7i $1");
    let (stop, mut seen) = (AtomicBool::new(false), Vec::new());
    let result = reduce(&INPUT.parse().unwrap(), &options, &stop, |smaller| {
        seen.push(smaller.clone());
        stop.store(true, Ordering::Relaxed);
    });
    assert!(format!("{:#}", result.unwrap_err()).ends_with("out.hw: interrupted"));
    assert_eq!(seen, [saved(&options)]);
}
