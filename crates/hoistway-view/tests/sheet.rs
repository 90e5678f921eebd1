//! What the page is told about a function.

use hoistway_gen::{Features, generate, seeded_bytes};
use hoistway_text::Document;
use hoistway_view::{Error, Page};
use serde_json::{Value, json};

const EXAMPLE: &str = include_str!("example.hw");

fn sheet(document: Document) -> Result<Value, Error> {
    let mut page = Page::default();
    page.add("", document)?;
    let html = page.to_string();
    let (_, json) = html.split_once("class=\"sheet\">").unwrap();
    Ok(serde_json::from_str(json.split_once('<').unwrap().0).unwrap())
}

#[test]
fn stays_pressure_and_loops() {
    let sheet = sheet(EXAMPLE.parse().unwrap()).unwrap();
    assert_eq!(sheet["fault"], Value::Null);
    // The columns are p0, p1, p2 and slot0. The blocks start in rows 0, 4, 7, 9, 15 and 17, and the
    // edge in row 13.
    let stays = json!({
        "v0i": [[0, 3, 5], [0, 21, 23], [3, 5, 30]],
        "v1i": [[1, 3, 8]],
        "v2i": [[1, 8, 23]],
        "v3i": [[1, 29, 30], [2, 23, 29]],
    });
    assert_eq!(sheet["stays"], stays);
    let live: Vec<_> = sheet["pressure"].as_array().unwrap().iter().map(|it| &it[0]).collect();
    assert_eq!(live, [0, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 0, 0, 0, 0]);
    let loops = json!([[0, []], [4, [4]], [7, [4, 7]], [9, [4]], [13, [4]], [15, []], [17, null]]);
    assert_eq!(sheet["sections"], loops);
}

#[test]
fn swaps_and_recomputations() {
    let sheet = sheet(include_str!("swap.hw").parse().unwrap()).unwrap();
    assert_eq!(sheet["fault"], Value::Null);
    let stays = json!({
        "v0i": [[0, 3, 5], [1, 5, 7]],
        "v1i": [[0, 5, 7], [1, 3, 5]],
        "v2i": [[0, 9, 9], [1, 11, 13]],
    });
    assert_eq!(sheet["stays"], stays);
}

#[test]
fn a_loop_with_two_entries() {
    let text = "machine p0 \n block0: \n branch block1, block2
                block1: \n jump block2 \n block2: \n jump block1";
    let sections = &sheet(text.parse().unwrap()).unwrap()["sections"];
    assert_eq!(sections[1][1].as_array().unwrap().len(), 1);
    assert_eq!(sections[1][1], sections[2][1]);
}

#[test]
fn a_wrong_allocation_is_shown_and_a_malformed_function_is_not() {
    let changed = |from, to| sheet(EXAMPLE.replace(from, to).parse().unwrap());
    for (from, to) in
        [("slot0 -> p0", "slot0 -> p1"), ("edge4", "edge40"), ("p0 -> slot0", "p0 -> slot9")]
    {
        assert!(changed(from, to).unwrap()["fault"].is_string(), "{to}");
    }
    assert!(matches!(changed("jump block2", "jump block9"), Err(Error::Function(_))));

    let mut document: Document = EXAMPLE.parse().unwrap();
    document.allocation.as_mut().unwrap().locations.pop();
    assert!(matches!(sheet(document), Err(Error::Locations)));
}

/// A stay starts where it is written, ends where it is read, and is not overwritten between.
#[test]
fn stays_agree_with_the_rows_of_random_functions() {
    let numbers = |list: &Value| -> Vec<u64> {
        list.as_array().into_iter().flatten().map(|it| it.as_u64().unwrap()).collect()
    };
    let mut checked = 0;
    for seed in 0..150 {
        let sheet = sheet(generate(&seeded_bytes(seed), Features::all()).document).unwrap();
        assert_eq!(sheet["fault"], Value::Null, "seed {seed}");
        let rows = sheet["rows"].as_array().unwrap();
        for (value, stays) in sheet["stays"].as_object().unwrap() {
            for stay in stays.as_array().unwrap() {
                let [column, start, end] = numbers(stay)[..] else { panic!("{stay}") };
                let operand =
                    |row: &Value| row["text"].as_str().is_some_and(|it| it.contains(value));
                for time in (start..=end).filter(|time| time % 2 == 1) {
                    let row = &rows[time as usize / 2];
                    let has = |list| numbers(&row[list]).contains(&column);
                    let is_right = if time == start {
                        operand(row) && has("defs") || row["kind"].is_string()
                    } else if time == end {
                        operand(row) && has("uses") || row["kind"].is_string()
                    } else {
                        !has("clobbers") && (!has("defs") || operand(row))
                    };
                    assert!(is_right, "seed {seed}: {value} {stay} at {row}");
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 10_000, "{checked}");
}
