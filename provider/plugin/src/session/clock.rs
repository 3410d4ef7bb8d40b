//! Deadlines and cancellation.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;

/// The time that one call of the engine has. The engine itself enforces no timeout.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    cancellation: &'a CancellationToken,
    started: Instant,
    allowed: Duration,
}

impl<'a> Clock<'a> {
    pub(super) fn start(cancellation: &'a CancellationToken, allowed: Duration) -> Self {
        Self { cancellation, started: Instant::now(), allowed }
    }

    /// Whether it is still in order to start something.
    pub fn check(&self, phase: &'static str) -> Result<(), Failure> {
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
    pub async fn race<T>(&self, phase: &'static str, work: impl Future<Output = T>) -> Result<T, Failure> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_deadline_and_cancel_both_end_a_wait() {
        let cancellation = CancellationToken::new();
        let clock = Clock::start(&cancellation, Duration::from_secs(90));
        let timed_out = clock.race("waiting", std::future::pending::<()>()).await.unwrap_err();
        assert!(timed_out.to_string().starts_with("timed out after 1m30s while waiting"));
        cancellation.cancel();
        assert!(matches!(clock.check("waiting"), Err(Failure::Cancelled(_))));
    }
}
