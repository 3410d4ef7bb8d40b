//! Deadlines, cancellation, and the pace of polling.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(14);
/// Without a terminal, every status becomes a line of the log.
const REPORT_AT_MOST_EVERY: Duration = Duration::from_secs(1);
const REPORT_AT_LEAST_EVERY: Duration = Duration::from_secs(45);

pub(super) struct Clock {
    cancellation: CancellationToken,
    started: Instant,
    allowed: Duration,
}

impl Clock {
    pub(super) fn start(cancellation: CancellationToken, allowed: Duration) -> Self {
        Self { cancellation, started: Instant::now(), allowed }
    }

    pub(super) fn restart(&mut self, allowed: Duration) {
        *self = Self::start(self.cancellation.clone(), allowed);
    }

    /// Whether it is still in order to start something.
    pub(super) fn check(&self, phase: &'static str) -> Result<(), Failure> {
        if self.cancellation.is_cancelled() {
            Err(Failure::Cancelled(phase))
        } else if self.started.elapsed() >= self.allowed {
            Err(Failure::TimedOut { phase, after: self.allowed })
        } else {
            Ok(())
        }
    }

    /// Runs `work` unless Cancel or the deadline comes first. Only for what is safe to abandon:
    /// a write that was sent must be heard out, or its result is lost.
    pub(super) async fn race<T>(
        &self,
        phase: &'static str,
        work: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        tokio::select! {
            biased;
            () = self.cancellation.cancelled() => Err(Failure::Cancelled(phase)),
            () = tokio::time::sleep_until(self.started + self.allowed) => {
                Err(Failure::TimedOut { phase, after: self.allowed })
            }
            done = work => Ok(done),
        }
    }
}

/// Polls quickly at first, and then ever more slowly.
pub(super) struct Pace {
    started: Instant,
    next_report: Duration,
}

impl Pace {
    pub(super) fn start() -> Self {
        Self { started: Instant::now(), next_report: REPORT_AT_MOST_EVERY }
    }

    pub(super) async fn pause(&self) {
        tokio::time::sleep((self.started.elapsed() / 2).clamp(FIRST_PAUSE, LONGEST_PAUSE)).await;
    }

    /// The time waited so far, when the user is due to hear of it.
    pub(super) fn due_report(&mut self) -> Option<Elapsed> {
        let waited = self.started.elapsed();
        (waited >= self.next_report).then(|| {
            self.next_report = waited + (waited / 2).clamp(REPORT_AT_MOST_EVERY, REPORT_AT_LEAST_EVERY);
            Elapsed(waited)
        })
    }
}

/// `45s`, `4m10s`, `1h05m`.
pub struct Elapsed(pub Duration);

impl std::fmt::Display for Elapsed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.as_secs() {
            seconds @ ..60 => write!(f, "{seconds}s"),
            seconds @ ..3600 => write!(f, "{}m{:02}s", seconds / 60, seconds % 60),
            seconds => write!(f, "{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_half_hour_wait_takes_under_200_calls_and_ends_within_15_seconds() {
        let (roll, started) = (Duration::from_secs(30 * 60), Instant::now());
        let (mut pace, mut calls) = (Pace::start(), 0);
        while started.elapsed() < roll {
            // A report counts the nodes, which is a call too.
            calls += 1 + u32::from(pace.due_report().is_some());
            pace.pause().await;
        }
        assert!(calls < 200, "{calls} calls");
        assert!(started.elapsed() - roll < Duration::from_secs(15));
    }

    #[tokio::test(start_paused = true)]
    async fn the_deadline_and_cancel_both_end_a_wait() {
        let cancellation = CancellationToken::new();
        let clock = Clock::start(cancellation.clone(), Duration::from_secs(90));
        let timed_out = clock.race("waiting", std::future::pending::<()>()).await.unwrap_err();
        assert!(timed_out.to_string().starts_with("timed out after 1m30s while waiting"));
        cancellation.cancel();
        assert!(matches!(clock.check("waiting"), Err(Failure::Cancelled(_))));
    }
}
