//! Observers. They are global, so these tests have a process of their own and take turns in it.

mod common;

use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use common::{Inexpressible, client, verdict};
use hoistway_text::Document;
use regalloc2::observer::{Call, Capture, Observer, register};
use regalloc2::{Allocation, Edit, Inst, Output, PReg, ProgPoint, RegAllocError};

static TURN: Mutex<()> = Mutex::new(());

const GOOD: &str = "machine p0-p1; values 7; block0:; op def v6:p0; return v6:p1";

fn run(text: &str) -> Result<Output, RegAllocError> {
    let client = client(text);
    regalloc2::run(&client, &client.env, &Default::default())
}

/// Keeps the input and the outcome of all that it sees.
#[derive(Default)]
struct Log(Mutex<Vec<(Document, String)>>);

impl Observer for Log {
    fn observe(&self, call: &mut Call<'_>) {
        let outcome = match &call.result {
            Ok(success) => format!("{:?}", success.allocation.edits[0].kind()),
            Err(failure) => failure.to_string(),
        };
        self.0.lock().unwrap().push((call.document(), outcome));
    }

    fn rejected(&self, document: &Document, error: &dyn Display) {
        self.0.lock().unwrap().push((document.clone(), error.to_string()));
    }
}

#[test]
fn sees_each_input_unchanged_with_its_outcome() {
    let _turn = TURN.lock();
    let bad = "machine p0 p0f; slot_size 1, 2, 1; values 1; slots_named_by_last; entry block1
               label 3 inst0..inst9 v5
               block1 cold predecessors(block7):; branch def v8f -> block0, block1
               block0:; return";
    let log = Arc::new(Log::default());
    let registration = register(log.clone());
    run(GOOD).unwrap();
    run(bad).unwrap_err();
    verdict(&client(GOOD), &Output::default()).unwrap_err();
    drop(registration);
    run(GOOD).unwrap();

    let seen = log.0.lock().unwrap();
    let expected = [(GOOD, "Move"), (bad, "inst0 mentions v8f"), (GOOD, "from inst0 on")];
    assert_eq!(seen.len(), expected.len());
    for ((document, outcome), (text, message)) in seen.iter().zip(expected) {
        assert_eq!(*document, common::document(text));
        assert!(outcome.contains(message), "{outcome}");
    }
}

#[test]
fn may_add_edits() {
    let _turn = TURN.lock();
    let _registration = register(Arc::new(|call: &mut Call<'_>| {
        let marker = Allocation::reg(PReg::from_index(1));
        let edit = (ProgPoint::before(Inst::new(1)), Edit::Move { from: marker, to: marker });
        call.result.as_mut().unwrap().output.edits.push(edit);
    }));
    assert_eq!(run(GOOD).unwrap().edits.len(), 2);
}

#[test]
fn clobbered_integer_registers_cost_nothing() {
    let _turn = TURN.lock();
    let log = Arc::new(Log::default());
    let _registration = register(log.clone());
    run("machine aarch64; block0:; op def v0:p0; return v0:p1 clobbers(p19 p8f)").unwrap();
    let costs = log.0.lock().unwrap()[0].0.machine.first_use_cost;
    assert_eq!([19, 20, 64 + 8].map(|register| costs[register]), [0, 1, 1]);
}

#[test]
fn captures_from_many_threads() {
    let _turn = TURN.lock();
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("functions");
    let capture = Arc::new(Capture::new(&folder).unwrap());
    let _registration = register(capture.clone());
    let text = |number| format!("machine p0; values 20; block0:; return def v{number}");
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..20).for_each(|number| drop(run(&text(number)).unwrap())));
        }
    });
    assert_eq!(capture.finish().unwrap(), 20);
    let read = |entry: std::io::Result<fs::DirEntry>| fs::read_to_string(entry?.path());
    let files: Vec<_> = fs::read_dir(&folder).unwrap().map(|it| read(it).unwrap()).collect();
    assert!((0..20).all(|number| files.contains(&common::document(&text(number)).to_string())));

    drop(parent);
    run(GOOD).unwrap();
    assert!(capture.finish().unwrap_err().to_string().contains("functions"));
}
