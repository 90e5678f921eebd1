//! Turns functions in the text format into clients of the drop-in.

#![allow(dead_code, reason = "each test program uses a part")]

#[path = "../../../../fuzz/adapter/src/client.rs"]
mod client;

pub use client::Client;
use hoistway_text::Document;
use regalloc2::checker::Checker;
use regalloc2::{self as api, Algorithm, Output, RegallocOptions};

/// Something that the API cannot say.
#[derive(Debug)]
pub struct Inexpressible(pub &'static str);

/// Parses `text`, whose lines may be separated by `;`.
pub fn document(text: &str) -> Document {
    text.replace(';', "\n").parse().unwrap_or_else(|error| panic!("{error} in {text}"))
}

pub fn client(text: &str) -> Client {
    Client::new(&document(text)).unwrap()
}

pub fn both_algorithms() -> [RegallocOptions; 2] {
    [Algorithm::Ion, Algorithm::Fastalloc]
        .map(|algorithm| RegallocOptions { algorithm, ..Default::default() })
}

pub fn verdict(client: &Client, output: &Output) -> Result<(), String> {
    let mut checker = Checker::new(client, &client.env);
    checker.prepare(output);
    checker.run().map_err(|errors| format!("{errors:?}"))
}

/// The outputs of both algorithms, which have passed the checker.
#[track_caller]
pub fn allocate(text: &str) -> [Output; 2] {
    let client = client(text);
    let outputs =
        both_algorithms().map(|options| api::run(&client, &client.env, &options).unwrap());
    for output in &outputs {
        assert_eq!(verdict(&client, output), Ok(()), "{output:?}");
    }
    outputs
}

/// `pattern` for each of `numbers`, which replaces its `#`.
pub fn repeat(pattern: &str, numbers: std::ops::Range<usize>) -> String {
    numbers.map(|number| pattern.replace('#', &number.to_string()) + " ").collect()
}
