//! The one way to wait and to try again.
//!
//! A [`Pace`] and a [`Status`] are told the time, and never read it. [`retry`] takes it from Tokio, so a test
//! that pauses that clock can sit through hours at once.

mod pace;
mod status;

use std::time::Duration;

use tokio::time::{Instant, sleep};

pub use self::pace::{Pace, Patience};
pub use self::status::Status;

/// What follows from the outcome of one attempt.
pub enum Next {
    Stop,
    /// Another attempt, after at least this pause.
    Again(Duration),
}

impl From<bool> for Next {
    fn from(again: bool) -> Self {
        if again { Self::Again(Duration::ZERO) } else { Self::Stop }
    }
}

/// Makes attempts for as long as `again` asks for another and the `pace` allows it, and gives the last outcome.
///
/// An attempt is boxed, so that a wait holds no room for it while it pauses.
pub async fn retry<T, F: Future<Output = T>, N: Into<Next>>(
    pace: Pace,
    mut attempt: impl FnMut() -> F,
    mut again: impl FnMut(&T) -> N,
) -> T {
    let mut attempts = pace.attempts();
    loop {
        let outcome = Box::pin(attempt()).await;
        let Next::Again(least) = again(&outcome).into() else { return outcome };
        let Some(pause) = attempts.next_pause(least) else { return outcome };
        drop(outcome);
        sleep(pause).await;
    }
}

/// The count behind [`retry`], for a loop whose attempts need more than a closure can borrow.
pub struct Attempts {
    pace: Pace,
    started: Instant,
    made: u32,
}

impl Pace {
    pub fn attempts(self) -> Attempts {
        Attempts { pace: self, started: Instant::now(), made: 0 }
    }
}

impl Attempts {
    pub fn made(&self) -> u32 {
        self.made
    }

    /// Ends an attempt, and pauses for at `least` so long. Says whether another is allowed.
    pub async fn pause(&mut self, least: Duration) -> bool {
        let Some(pause) = self.next_pause(least) else { return false };
        sleep(pause).await;
        true
    }

    fn next_pause(&mut self, least: Duration) -> Option<Duration> {
        self.made += 1;
        self.pace.pause(self.made, self.started.elapsed(), least)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// The calls that following an operation takes, and how late its end is noticed.
    async fn follow(operation: Duration, latency: Duration) -> (u32, Duration) {
        let (end, calls) = (Instant::now() + operation, Cell::new(0));
        let call = || async {
            let has_ended = Instant::now() >= end;
            calls.set(calls.get() + 1);
            sleep(latency).await;
            has_ended
        };
        // A report counts the nodes, which is a call too.
        tokio::select! {
            _ = retry(Pace::POLLING, call, |has_ended| !has_ended) => {}
            _ = retry(Pace::REPORTING, call, |_| true) => {}
        }
        (calls.get(), end.elapsed())
    }

    #[tokio::test(start_paused = true)]
    async fn a_half_hour_roll_takes_under_200_calls_and_is_noticed_within_15_seconds() {
        for latency in [0, 100, 400].map(Duration::from_millis) {
            // The end may fall anywhere between two polls.
            for roll in (0..150).map(|step| Duration::from_mins(30) + Duration::from_millis(100) * step) {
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

    /// The seconds at which attempts are made, if each asks for another after at least `least` seconds.
    async fn attempts(pace: Pace, least: u64) -> Vec<f32> {
        let (started, mut times) = (Instant::now(), Vec::new());
        let attempt = || {
            times.push(started.elapsed().as_secs_f32());
            std::future::ready(())
        };
        retry(pace, attempt, |()| Next::Again(Duration::from_secs(least))).await;
        times
    }

    #[tokio::test(start_paused = true)]
    async fn patience_ends_with_a_last_attempt_and_obeys_a_server_within_reason() {
        let steady = Pace::every(Duration::from_secs(2)).within(Duration::from_secs(5));
        assert_eq!(attempts(steady, 0).await, [0.0, 2.0, 4.0, 5.0]);
        assert_eq!(attempts(steady, 4).await, [0.0, 4.0, 8.0]);
        assert_eq!(attempts(steady, 3600).await, [0.0]);
        assert_eq!(attempts(Pace::CONFIRMING, 0).await, [0.0, 0.2, 1.0]);
    }
}
