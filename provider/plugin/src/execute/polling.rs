//! Asking until there is an answer: quickly at first, and then ever more slowly.
//!
//! Calls are boxed, so that a group holds no room for them while it pauses.

use std::time::Duration;

use eksnodes_model::value::Elapsed;
use tokio::time::Instant;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(14);
/// Without a terminal, every status becomes a line of the log.
const REPORT_AT_MOST_EVERY: Duration = Duration::from_secs(1);
const REPORT_AT_LEAST_EVERY: Duration = Duration::from_secs(45);
/// An hour's wait should outlive a spell of bad network.
const MOST_FAILED_POLLS: u32 = 10;

/// Makes a call again after each of the `pauses`, for as long as it fails in a way that `may_pass`.
pub(super) async fn retried<T, E, F>(
    pauses: &[Duration],
    may_pass: impl Fn(&E) -> bool,
    call: impl Fn() -> F,
) -> Result<T, E>
where
    F: Future<Output = Result<T, E>>,
{
    let mut pauses = pauses.iter();
    loop {
        match (Box::pin(call()).await, pauses.next()) {
            (Err(error), Some(pause)) if may_pass(&error) => tokio::time::sleep(*pause).await,
            (outcome, _) => return outcome,
        }
    }
}

/// Sits out a few errors that `may_pass`, and calls `report` whenever the user is due to hear of the wait.
pub(super) async fn until_answered<T, E, A, R>(
    mut ask: impl FnMut() -> A,
    may_pass: impl Fn(&E) -> bool,
    report: impl Fn(Elapsed) -> R,
) -> Result<T, E>
where
    A: Future<Output = Result<Option<T>, E>>,
    R: Future<Output = ()>,
{
    let (started, mut next_report, mut failures) = (Instant::now(), REPORT_AT_MOST_EVERY, 0);
    loop {
        match Box::pin(ask()).await {
            Ok(Some(answer)) => return Ok(answer),
            Ok(None) => failures = 0,
            Err(error) if may_pass(&error) && failures < MOST_FAILED_POLLS => failures += 1,
            Err(error) => return Err(error),
        }
        let waited = started.elapsed();
        // It runs from now, so that a report does not put off the next poll.
        let pause = tokio::time::sleep((waited / 2).clamp(FIRST_PAUSE, LONGEST_PAUSE));
        if waited >= next_report {
            next_report = waited + (waited / 2).clamp(REPORT_AT_MOST_EVERY, REPORT_AT_LEAST_EVERY);
            Box::pin(report(Elapsed(waited))).await;
        }
        pause.await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// The calls that following an operation takes, and how late its end is noticed.
    async fn follow(operation: Duration, latency: Duration) -> (u32, Duration) {
        let (end, calls) = (Instant::now() + operation, Cell::new(0));
        let call = || {
            calls.set(calls.get() + 1);
            tokio::time::sleep(latency)
        };
        let ask = || async {
            let has_ended = Instant::now() >= end;
            call().await;
            Ok(has_ended.then_some(()))
        };
        // A report counts the nodes, which is a call too.
        until_answered(ask, |()| false, |_| call()).await.unwrap();
        (calls.get(), end.elapsed())
    }

    #[tokio::test(start_paused = true)]
    async fn a_half_hour_roll_takes_under_200_calls_and_is_noticed_within_15_seconds() {
        for latency in [0, 100, 400].map(Duration::from_millis) {
            // The end may fall anywhere between two polls.
            for roll in (0..150).map(|step| Duration::from_secs(30 * 60) + Duration::from_millis(100) * step)
            {
                let (calls, delay) = follow(roll, latency).await;
                assert!(
                    calls < 200 && delay < Duration::from_secs(15),
                    "{roll:?}: {calls} calls, {delay:?} late"
                );
            }
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_short_operation_is_noticed_within_half_its_length() {
        for operation in [100, 1000, 10_000].map(Duration::from_millis) {
            let (_, delay) = follow(operation, Duration::ZERO).await;
            assert!(delay <= operation / 2, "{operation:?}: {delay:?} late");
        }
    }
}
