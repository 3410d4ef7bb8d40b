//! Deadlines and cancellation.
//!
//! Both cut off every read and write at once, and leave two seconds for taking the pending tag off. A write that is cut
//! off is treated as one whose reply was lost.

use std::pin::Pin;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;

#[derive(Default)]
pub struct Cancellation {
    token: CancellationToken,
    time: OnceLock<Instant>,
}

impl Cancellation {
    pub fn cancel(&self) {
        self.time.get_or_init(Instant::now);
        self.token.cancel();
    }

    async fn time(&self) -> Instant {
        self.token.cancelled().await;
        *self.time.get_or_init(Instant::now)
    }
}

/// The time that one call of the engine has. The engine itself enforces no timeout.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    cancellation: &'a Cancellation,
    started: Instant,
    allowed: Duration,
    grace: Duration,
}

impl<'a> Clock<'a> {
    pub(super) fn start(cancellation: &'a Cancellation, allowed: Duration) -> Self {
        Self { cancellation, started: Instant::now(), allowed, grace: Duration::ZERO }
    }

    /// One that runs on for this long after Cancel or the deadline, for tidying up.
    pub fn with_grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// One that starts now, and allows this long.
    pub fn restarted(self, allowed: Duration) -> Self {
        Self::start(self.cancellation, allowed)
    }

    pub fn allowed(&self) -> Duration {
        self.allowed
    }

    /// Whether it is still in order to start something.
    pub fn check(&self, phase: &'static str) -> Result<(), Failure> {
        if self.cancellation.time.get().is_some_and(|time| time.elapsed() >= self.grace) {
            Err(Failure::Cancelled(phase))
        } else if self.started.elapsed() >= self.allowed + self.grace {
            Err(Failure::TimedOut { phase, after: self.allowed })
        } else {
            Ok(())
        }
    }

    /// Runs `work` unless Cancel or the deadline comes first. A write that is cut off is one whose
    /// reply was lost, which every plan has to survive anyway.
    ///
    /// The work is boxed, so that an operation holds room only for the phase that it is in.
    pub fn race<T>(
        self,
        phase: &'static str,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> impl Future<Output = Result<T, Failure>> {
        self.race_boxed(phase, Box::pin(work))
    }

    /// Apart from `race`, since an `async fn` keeps room for its arguments even after it boxes them.
    async fn race_boxed<T>(
        self,
        phase: &'static str,
        work: Pin<Box<impl Future<Output = Result<T, Failure>>>>,
    ) -> Result<T, Failure> {
        let cancelled = async { sleep_until(self.cancellation.time().await + self.grace).await };
        tokio::select! {
            // The work comes first, since a race inside it knows the phase better.
            biased;
            done = work => done,
            () = self.cancellation.token.cancelled(), if self.grace.is_zero() => Err(Failure::Cancelled(phase)),
            () = cancelled => Err(Failure::Cancelled(phase)),
            () = sleep_until(self.started + self.allowed + self.grace) => {
                Err(Failure::TimedOut { phase, after: self.allowed })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_deadline_and_cancel_both_end_a_wait() {
        let cancellation = Cancellation::default();
        let clock = Clock::start(&cancellation, Duration::from_secs(90));
        let timed_out = clock.race::<()>("waiting", pending()).await.unwrap_err();
        assert!(timed_out.to_string().starts_with("timed out after 1m30s while waiting"));
        cancellation.cancel();
        assert!(matches!(clock.check("waiting"), Err(Failure::Cancelled(_))));
    }

    #[tokio::test(start_paused = true)]
    async fn the_grace_after_cancel_is_given_once() {
        let (cancellation, grace) = (Cancellation::default(), Duration::from_secs(2));
        let (clock, started) = (Clock::start(&cancellation, grace * 100).with_grace(grace), Instant::now());
        cancellation.cancel();
        assert!(clock.check("tidying up").is_ok());
        for _ in 0..3 {
            assert!(matches!(clock.race::<()>("tidying up", pending()).await, Err(Failure::Cancelled(_))));
        }
        assert_eq!(started.elapsed().as_secs(), 2);
    }
}
