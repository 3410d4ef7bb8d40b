//! Random histories of a stack with a set, whose nodes run pods. These invariants are held after every run:
//!
//! 6. Never were more groups disturbed at once than the limit allows.
//! 7. No group was disturbed before its canaries were done.
//! 8. Every call has returned.
//! 9. No group has ended under its pods, and none that stays is left cordoned.
//! 10. A workload that fails on new nodes fails the run. After a replacement, it is back on its old ones.
//!
//! The fifth holds too: a clean `up` succeeds, if need be by the way out that its refusal gives.

mod cases;
mod history;
mod turns;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

use self::history::History;
use self::world::World;
use super::Verdict;

/// The verdict, and what happened step by step.
pub fn play(seed: u64) -> (Verdict, String) {
    follow(History::drawn(seed))
}

fn follow(history: History) -> (Verdict, String) {
    let mut world = World::at(&history);
    let verdict = catch_unwind(AssertUnwindSafe(|| world.play(history.steps)));
    (verdict.unwrap_or_else(|_| Err("the engine's stand-in panicked".into())), world.transcript)
}
