//! The campaign as a user runs it. Shell scripts stand in for the runners of levels 2 and 3.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::Mutex;

use clap::ValueEnum;
use hoistway_fuzz::Target;
use tempfile::TempDir;

const AGREES: &str = r#"echo '{"outcome":"1","functions":2,"features":["loops"]}'"#;
const DIFFERS: &str = r#"echo '{"outcome":"2","functions":2,"features":[]}'"#;

/// A script that is open for writing while another thread starts a process cannot be executed.
static SPAWNING: Mutex<()> = Mutex::new(());

struct Campaign(TempDir);

impl Campaign {
    fn new() -> Self {
        let campaign = Self(TempDir::with_prefix("a campaign's ").unwrap());
        campaign.runner("stock", "echo hello regalloc2", AGREES);
        campaign.runner("swapped", "echo hello hoistway", AGREES);
        campaign
    }

    /// Writes a runner that does `action` for programs that start with the byte 0x0?.
    fn runner(&self, name: &str, greeting: &str, action: &str) {
        let script = format!(
            "#!/bin/sh\n[ $1 = show ] && echo shown && exit\n{greeting}\n\
             while read program; do case $program in 0*) {action};; *) {AGREES};; esac; done"
        );
        let _guard = SPAWNING.lock().unwrap();
        fs::write(self.0.path().join(name), script).unwrap();
        fs::set_permissions(self.0.path().join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    fn start(&self, arguments: &str) -> std::process::Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hoistway-fuzz"));
        command.args(arguments.split(' ')).args(["--stock", "./stock", "--swapped", "./swapped"]);
        command.current_dir(&self.0).stdout(Stdio::piped()).stderr(Stdio::piped());
        let _guard = SPAWNING.lock().unwrap();
        command.spawn().unwrap()
    }

    /// Runs the program, and returns all that it printed.
    fn run(&self, arguments: &str, status: i32) -> String {
        let Output { status: actual, stdout, stderr } =
            self.start(arguments).wait_with_output().unwrap();
        let text = String::from_utf8([stdout, stderr].concat()).unwrap();
        assert_eq!(actual.code(), Some(status), "{text}");
        text
    }

    fn state(&self) -> serde_json::Value {
        let bytes = fs::read(self.0.path().join("out/campaign.json")).unwrap_or(b"null".into());
        serde_json::from_slice(&bytes).unwrap()
    }

    /// The only finding's file, relative to the working folder.
    fn finding(&self) -> PathBuf {
        let state = self.state();
        assert_eq!(state["findings"].as_array().unwrap().len(), 1, "{state}");
        PathBuf::from("out").join(state["findings"][0]["file"].as_str().unwrap())
    }
}

#[test]
fn level_1_passes_and_exercises_every_feature() {
    let summary = Campaign::new().run("--dir out --level 1 --cases 3000", 0);
    let targets = Target::value_variants().iter().filter(|target| target.level() == 1);
    let closing = format!("level 1: {},000 cases; faults in Hoistway: 0", 3 * targets.count());
    assert!(summary.contains(&closing), "{summary}");
    for (name, _) in hoistway_gen::Features::all().iter_names() {
        assert!(summary.contains(&format!(" {}", name.to_lowercase())), "{name}");
    }
}

#[test]
fn a_fault_is_saved_once_reduced_replayed_and_closed() {
    for (action, message) in [(DIFFERS, "differ in results"), ("kill -KILL $$", "process died")] {
        let campaign = Campaign::new();
        campaign.runner("swapped", "echo hello hoistway", action);
        let arguments = "--dir out --target wasmtime --cases 100";
        assert!(campaign.run(arguments, 1).contains("level 3: 100 cases; faults in Hoistway: 1"));
        assert!(campaign.state()["findings"][0]["count"].as_u64() > Some(1));
        let saved = fs::read_to_string(campaign.0.path().join(campaign.finding())).unwrap();
        assert_eq!(saved.lines().last().unwrap().len(), 2, "one byte is enough: {saved}");

        let replay = format!("replay {}", campaign.finding().display());
        assert!(saved.contains(&format!("cargo xtask fuzz {replay}")));
        assert!(campaign.run(&replay, 1).contains(message));
        campaign.run(arguments, 1);

        campaign.runner("swapped", "echo hello hoistway", AGREES);
        campaign.run(&replay, 0);
        assert!(campaign.run(arguments, 0).contains("No longer fails"));
    }
}

#[test]
fn a_fault_of_upstreams_is_reported_as_such() {
    let campaign = Campaign::new();
    campaign.runner("stock", "echo hello regalloc2", r#"echo '{"failure":"panicked"}'"#);
    assert!(campaign.run("--dir out --target wasmtime --cases 100", 0).contains("stock: panicked"));
    assert!(campaign.finding().starts_with("out/upstream"));
}

#[test]
fn a_runner_with_the_wrong_allocator_is_refused() {
    let campaign = Campaign::new();
    campaign.runner("swapped", "echo hello regalloc2", AGREES);
    assert!(
        campaign.run("--dir out --level 3 --cases 1", 2).contains("should allocate with hoistway")
    );
}

#[test]
fn a_missing_tool_is_named() {
    let campaign = Campaign::new();
    let greeting = "[ $2 = cranelift-aarch64 ] && echo no QEMU >&2 && exit 3; echo hello regalloc2";
    campaign.runner("stock", greeting, AGREES);
    let summary = campaign.run("--dir out --level 2 --cases 5", 0);
    assert!(summary.contains("Left out cranelift-aarch64: no QEMU"), "{summary}");
    assert!(campaign.run("--dir out --target cranelift-aarch64 --cases 5", 2).contains("no QEMU"));
}

#[test]
fn an_interrupted_campaign_resumes_with_exactly_the_missing_cases() {
    let tally = |campaign: &Campaign| campaign.state()["targets"]["parser"]["tally"].clone();
    let (interrupted, whole) = (Campaign::new(), Campaign::new());
    let child = interrupted.start("--dir out --target parser --jobs 2");
    while tally(&interrupted)["cases"].as_u64() <= Some(0) {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert!(interrupted.run("--dir out --level 1", 2).contains("another campaign is running"));
    Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    assert!(child.wait_with_output().unwrap().status.success());

    let cases = tally(&interrupted)["cases"].as_u64().unwrap() + 2000;
    for campaign in [&interrupted, &whole] {
        campaign.run(&format!("--dir out --target parser --cases {cases}"), 0);
    }
    assert_eq!(tally(&interrupted), tally(&whole));
}

#[test]
fn replay_takes_a_plain_document_and_explains_a_bad_one() {
    let campaign = Campaign::new();
    let write = |text| fs::write(campaign.0.path().join("f.hw"), text).unwrap();
    write("\u{feff}machine p0\r\nblock0:\r\nop def v0\r\nreturn v0\r\n");
    assert!(campaign.run("replay f.hw", 0).contains("passes the native target"));
    write("machine p0\nblock0:\nreturn v0\n");
    assert!(campaign.run("replay f.hw", 1).contains("not defined"));
    write("# hoistway-fuzz 1 allocator\nmachine p0\nnonsense\n");
    assert!(campaign.run("replay f.hw", 2).contains("line 3, column 1"));
    write("# hoistway-fuzz 2 allocator\n");
    assert!(campaign.run("replay f.hw", 2).contains("format version 2"));
}

#[test]
fn a_fault_that_needs_random_advice_stays_fixed() {
    let campaign = Campaign::new();
    let fault = include_str!("faults/label-missing-in-pad.hw");
    fs::write(campaign.0.path().join("fault.hw"), fault).unwrap();
    assert!(campaign.run("replay fault.hw", 0).contains("passes the native target"));
}
