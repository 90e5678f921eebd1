//! Bad input gets an error or a right answer, and never a panic.

use hoistway::{Allocator, Effort};
use hoistway_adapter::dropin::Client;
use hoistway_gen::{Failure, catch_panic};
use hoistway_text::{Document, parse_all};

use crate::report::{Blame, Finding, Log};

/// Overwrites a few bytes of `text`, and sometimes cuts it short.
pub fn garble(text: String, random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = text.into_bytes();
    for _ in 0..random.usize(..4).min(bytes.len()) {
        let (to, from) = (random.usize(..bytes.len()), random.usize(..bytes.len()));
        bytes[to] = if random.bool() { bytes[from] } else { random.u8(..) };
    }
    bytes.truncate(random.usize(..=4 * bytes.len()));
    bytes
}

/// A text that parses is kept exactly by printing, and an error points into the text.
pub fn test_parser(text: &str, log: &mut Log) {
    let result = catch_panic(|| {
        for parsed in parse_all(text) {
            log.tally.count(if parsed.is_ok() { "parsed" } else { "refused" }, 1);
            match parsed {
                Ok(document) => {
                    // `Debug` shows every field, and makes a NaN equal to itself.
                    let again = document.to_string().parse::<Document>();
                    assert!(
                        again.is_ok_and(|again| again == document
                            || format!("{again:?}") == format!("{document:?}")),
                        "printing changes the document"
                    );
                }
                Err(error) => {
                    let mut lines = text.lines().flat_map(|line| line.split('\r'));
                    let line = lines.nth(error.line - 1).unwrap_or_default();
                    assert!(error.column <= line.chars().count() + 1, "{error} is out of place");
                }
            }
        }
    });
    if let Err(failure) = result {
        log.findings.push(Finding::new(Blame::Hoistway, format!("parser: {}", failure.message)));
    }
}

/// Whatever the allocator or the drop-in accepts, it allocates correctly.
pub fn test_allocators(text: &str, log: &mut Log) {
    let Ok(document) = text.parse::<Document>() else {
        log.tally.skipped += 1;
        return;
    };
    if let Err(failure) = catch_panic(|| native(&document, log)).flatten() {
        log.fail(Blame::Hoistway, "Hoistway", &document, failure);
    } else if let Ok(client) = Client::new(&document)
        && let Err(failure) = catch_panic(|| through_dropin(&client, log)).flatten()
    {
        log.fail(Blame::Hoistway, "the drop-in", &document, failure);
    }
}

fn native(document: &Document, log: &mut Log) -> Result<(), Failure> {
    let Document { function, machine, .. } = document;
    let mut allocator = Allocator::default();
    for effort in [Effort::Full, Effort::Quick] {
        match allocator.allocate(function, machine, effort) {
            Ok(allocation) => hoistway_check::check(function, machine, allocation)
                .map_err(|error| Failure::of(allocation, format!("accepted, but {error}")))?,
            Err(error) => {
                log.tally.count(&variant("refused", error), 1);
                return Ok(());
            }
        }
    }
    log.tally.count("allocated", 1);
    Ok(())
}

fn through_dropin(client: &Client, log: &mut Log) -> Result<(), Failure> {
    let options = dropin::RegallocOptions { validate_ssa: true, ..Default::default() };
    match dropin::run(client, &client.env, &options) {
        Ok(output) => super::differential::check_with_dropin(client, &output),
        Err(error) => {
            log.tally.count(&variant("drop-in refused", error), 1);
            Ok(())
        }
    }
}

/// `prefix`, and the name of an error's variant.
fn variant(prefix: &str, error: impl std::fmt::Debug) -> String {
    let text = format!("{error:?}");
    format!("{prefix} {}", text.split([' ', '(']).next().unwrap_or_default())
}
