//! Random histories. Those of odd seeds have [a set](sets). The others have one group, with five invariants held
//! against AWS after every step:
//!
//! 1. No healthy group has gone, unless its successor is active or the program asked for that.
//! 2. Nothing beyond `maxDisruption` has happened.
//! 3. Nothing of a twin stack's has been touched or copied.
//! 4. No secret is in the clear.
//! 5. After one clean `up`, AWS matches the program, and whatever is left over has been named.
//!
//! A seed gives the same history every time. Which of two concurrent calls a fault strikes may vary.

mod convergence;
mod found;
mod history;
mod mishap;
mod refusals;
mod safety;
mod sets;
mod world;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::{env, thread};

use self::history::History;
use self::world::World;

/// What does not hold, in a sentence.
type Verdict = Result<(), String>;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise()) }
}

/// The verdict, and what happened step by step.
fn play(seed: u64) -> (Verdict, String) {
    if seed % 2 == 1 {
        return sets::play(seed);
    }
    let history = History::drawn(seed);
    let mut world = World::at(&history.start);
    let verdict = catch_unwind(AssertUnwindSafe(|| world.play(history.steps)));
    (verdict.unwrap_or_else(|_| Err("the engine's stand-in panicked".into())), world.transcript)
}

fn search(seeds: Range<u64>, threads: usize) {
    let (queue, failed) = (Mutex::new(seeds.clone()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    let work = || {
        while let Some(seed) = next() {
            match play(seed) {
                (Err(broken), transcript) => {
                    println!("\nSeed {seed} broke invariant {broken}\n{transcript}");
                    failed.lock().unwrap().push(seed);
                }
                (Ok(()), transcript) if seeds.end - seeds.start == 1 => println!("{transcript}"),
                (Ok(()), _) if (seed + 1) % 100 == 0 => println!("Seed {seed} holds."),
                (Ok(()), _) => {}
            }
        }
    };
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    let mut failed = failed.into_inner().unwrap();
    failed.sort_unstable();
    println!("{} histories were played, and {} broke an invariant", seeds.end - seeds.start, failed.len());
    assert!(
        failed.is_empty(),
        "Of the seeds {seeds:?}, {failed:?} fail. Replay one with `make test-search SEARCH=lifecycle SEED=n`."
    );
}

#[test]
fn a_few_dozen_histories_hold() {
    search(0..48, 6);
}

/// Its destroy takes turns, after an upgrade that was killed. The groups that wait must still take pods.
#[test]
fn a_destroy_in_turns_reaches_the_last_nodes() {
    search(95..96, 6);
}

#[test]
#[ignore = "takes many minutes: make test-search"]
fn thousands_of_histories_hold() {
    let number = |name| env::var(name).ok().filter(|text| !text.is_empty()).map(|text| text.parse().unwrap());
    let (seed, histories): (Option<u64>, _) = (number("EKSNODES_SEED"), number("EKSNODES_HISTORIES"));
    let (first, count) = (seed.unwrap_or(0), histories.unwrap_or(if seed.is_some() { 1 } else { 2000 }));
    // A history spends most of its time waiting.
    search(first..first + count, 10 * thread::available_parallelism().unwrap().get());
}
