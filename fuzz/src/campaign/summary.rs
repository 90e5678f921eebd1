//! The progress line, and the closing summary.

use std::collections::BTreeMap;
use std::path::Path;

use hoistway_fuzz::Target;
use hoistway_fuzz::report::{Blame, Tally};
use indicatif::HumanCount;

use super::state::State;
use crate::finding_file::replay_command;

pub fn line(state: &State) -> String {
    let faults = state.findings.iter().filter(|it| it.finding.blame == Blame::Hoistway).count();
    let cases =
        |(level, tally): (u8, Tally)| format!("level {level}: {} cases; ", HumanCount(tally.cases));
    let cases: String = by_level(state).into_iter().map(cases).collect();
    format!("{cases}faults in Hoistway: {faults}")
}

fn by_level(state: &State) -> BTreeMap<u8, Tally> {
    let mut levels = BTreeMap::<u8, Tally>::new();
    for (target, progress) in state.targets.iter().filter(|it| it.1.tally.cases > 0) {
        *levels.entry(target.level()).or_default() += &progress.tally;
    }
    levels
}

pub fn print(state: &State, folder: &Path, left_out: &BTreeMap<Target, String>) {
    for (level, tally) in by_level(state) {
        println!("Level {level} exercised:");
        let used = tally.features.iter().filter(|(_, count)| **count > 0);
        let cells: Vec<String> = used
            .map(|(name, &count)| format!("{:>12} {name:<35}", HumanCount(count).to_string()))
            .collect();
        cells.chunks(2).for_each(|row| println!("{}", row.concat().trim_end()));
        println!();
    }
    println!(
        "{:<18}{:>14}{:>10}{:>20}{:>10}",
        "target", "cases", "skipped", "functions executed", "seconds"
    );
    for (target, progress) in &state.targets {
        let Tally { cases, skipped, executed, .. } = progress.tally;
        let [cases, skipped, executed] =
            [cases, skipped, executed].map(|it| HumanCount(it).to_string());
        println!("{target:<18}{cases:>14}{skipped:>10}{executed:>20}{:>10.1}", progress.seconds);
    }
    for (blame, title) in [
        (
            Blame::Upstream,
            "Upstream's faults and breaches of our stricter rules, which do not fail the campaign",
        ),
        (
            Blame::Tuning,
            "Inputs on which Hoistway is much worse than Ion, which do not fail the campaign",
        ),
        (Blame::Hoistway, "FAULTS IN HOISTWAY"),
    ] {
        let records = state.findings.iter().filter(|record| record.finding.blame == blame);
        for (index, record) in records.enumerate() {
            if index == 0 {
                println!("\n{title}:");
            }
            println!("{:>12} {}", HumanCount(record.count).to_string(), record.finding.signature);
            println!("{:>12} {}", "", replay_command(&folder.join(&record.file)));
        }
    }
    println!();
    for (target, reason) in left_out {
        println!("Left out {target}: {reason}");
    }
    println!("Seed {}; {}", state.seed, line(state));
}
