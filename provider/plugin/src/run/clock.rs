//! Deadlines and cancellation.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;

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
    async fn the_deadline_and_cancel_both_end_a_wait() {
        let cancellation = CancellationToken::new();
        let clock = Clock::start(cancellation.clone(), Duration::from_secs(90));
        let timed_out = clock.race("waiting", std::future::pending::<()>()).await.unwrap_err();
        assert!(timed_out.to_string().starts_with("timed out after 1m30s while waiting"));
        cancellation.cancel();
        assert!(matches!(clock.check("waiting"), Err(Failure::Cancelled(_))));
    }
}
