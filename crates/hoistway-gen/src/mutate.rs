//! Damaged documents: text that may not parse, and functions that are probably malformed.

use crate::dice::Dice;
use crate::{Features, generate};

/// Words to put in the wrong place.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "op", "branch", "return", "def", "early", "late", "v0", "v1f", "v2:p0", "def v3:p0", "v1:p1f",
    "v1073741823", "v1073741823:p0", "reserved p0", "def v90:reuse(0)", "def v91:reuse(31)",
    "early def v92:reuse(1)", "v0:reuse(0)", "v0:limit(0)", "v0:limit(1)", "v0:subset(7)",
    "def v93v", "clobbers(p0-p63)", "block0", "block1", "block2(v0)", "block4294967295", "(v0)",
    "instructions(inst0..inst1)", "instructions(inst3..inst1)", "predecessors()",
    "instructions(inst1..inst4294967295)", "predecessors(block0 block9)", "p0", "p0f", "(", "@", "é",
    "unsplittable", "cold", "count(7)", "frequency(-0.5)",
];

/// Lines to put anywhere.
#[rustfmt::skip]
const LINES: &[&str] = &[
    "op", "branch", "return", "-> block0", "-> block1(v0)", "entry block1", "entry block999",
    "values 2", "repeated_defs", "memory p0", "scratch p0", "scratch p9f", "preferred p0-p63",
    "slot_size 4294967295 2147483648 1000000", "label 1 inst9..inst2 v0", "frame 0",
    "label 1 inst0..inst4294967295 v1073741823", "after move p0 -> slot0", "hoistway 1",
    "recomputable v0 v1f v2 v1073741823", "swaps i f v", "swap p0 p1f", "recompute v0 -> p0",
    "name a%20b", "slots_named_by_last", "cost 9 p0-p1", "on edge0 move p0 -> p1 merge",
];

/// The text of a valid document with a few words, numbers or lines changed.
pub fn generate_damaged(bytes: &[u8]) -> String {
    let (choices, rest) = bytes.split_at(bytes.len().min(64));
    let dice = &mut Dice::new(choices, Features::empty());
    let allowed = if dice.one_in(2) { Features::all() } else { Features::REGALLOC2 };
    let text = generate(rest, allowed).document.to_string();
    // Without instruction numbers, lines can come and go.
    let words = |line: &str| {
        line.split_whitespace()
            .skip_while(|word| word.starts_with("inst"))
            .map(String::from)
            .collect()
    };
    let mut lines: Vec<Vec<String>> =
        text.lines().filter(|line| !line.is_empty()).map(words).collect();
    for _ in 0..=dice.below(3) {
        let (line, other) = (dice.below(lines.len()), dice.below(lines.len()));
        match dice.below(8) {
            0 => lines[line].clear(),
            1 => lines.swap(line, other),
            2 => lines.insert(line, lines[other].clone()),
            3 => lines.insert(line.max(2), vec![dice.pick(LINES).into()]),
            _ => damage_word(dice, &mut lines[line]),
        }
    }
    lines.iter().map(|words| words.join(" ") + "\n").collect()
}

fn damage_word(dice: &mut Dice, words: &mut Vec<String>) {
    if words.is_empty() {
        return;
    }
    let index = dice.below(words.len());
    match dice.below(6) {
        0 => drop(words.remove(index)),
        1 => words.insert(index + 1, dice.pick(WORDS).into()),
        2 => {
            words[index] = words[index].trim_end_matches(':').into();
            words.insert(index + 1, dice.pick(WORDS).into());
        }
        3 => words[index] = words[index].replacen(['i', 'f'], dice.pick(&["f", "i", "v"]), 1),
        _ => {
            let digits: Vec<_> = words[index].match_indices(|c: char| c.is_ascii_digit()).collect();
            if !digits.is_empty() {
                let at = dice.pick(&digits).0;
                words[index].replace_range(at..=at, &dice.below(10).to_string());
            }
        }
    }
}
