//! One context over many random functions.

use hoistway_gen::{Features, generate, seeded_bytes};
use regalloc2::{Ctx, run, run_with_ctx};

use crate::common::{Client, both_algorithms, verdict};

fn clients() -> impl Iterator<Item = (u64, Client)> {
    (0..200).map(|seed| {
        let case = generate(&seeded_bytes(seed), Features::REGALLOC2);
        (seed, Client::new(&case.document).unwrap())
    })
}

#[test]
fn results_are_correct_and_independent_of_history() {
    let mut ctx = Ctx::default();
    for (seed, client) in clients() {
        for options in both_algorithms() {
            let fresh = run(&client, &client.env, &options).unwrap();
            assert_eq!(verdict(&client, &fresh), Ok(()), "seed {seed}");
            run_with_ctx(&client, &client.env, &options, &mut ctx).unwrap();
            assert_eq!(format!("{:?}", ctx.output), format!("{fresh:?}"), "seed {seed}");
        }
    }
}

#[test]
fn a_new_context_takes_no_memory() {
    assert_eq!(allocation_counter::measure(|| drop(Ctx::default())).count_total, 0);
}

#[test]
fn a_warm_context_takes_no_more_memory() {
    let mut ctx = Ctx::default();
    for (seed, client) in clients() {
        for options in both_algorithms() {
            let mut allocate = || {
                run_with_ctx(&client, &client.env, &options, &mut ctx).unwrap();
            };
            allocate();
            assert_eq!(allocation_counter::measure(allocate).count_total, 0, "seed {seed}");
        }
    }
}
