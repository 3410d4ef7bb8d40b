//! The queue in which calls to one service wait their turn.
//!
//! The SDK backs off each call by itself. Hundreds that do so still ask more than a throttling
//! service gives, and an unlucky few run out of retries. In a queue they all slow down together.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::Instant;

/// Each takes buffers and a socket, of which a process may have as few as 256. At 100 ms a call,
/// this still allows 160 calls a second.
pub(crate) const MOST_CALLS_AT_ONCE: usize = 16;
const SHORTEST_GAP: Duration = Duration::from_millis(10);
const LONGEST_GAP: Duration = Duration::from_secs(1);
/// These two balance where one call in twenty is throttled.
const WIDENING: f64 = 1.5;
const NARROWING: f64 = 0.98;

#[derive(Debug)]
pub(crate) struct Pacer {
    slots: Semaphore,
    /// When the last call left. Its lock is the head of the queue.
    last_departure: tokio::sync::Mutex<Instant>,
    pace: Mutex<Pace>,
}

#[derive(Debug, Default)]
struct Pace {
    /// The least time between two departures. There is none until the service throttles.
    gap: Option<Duration>,
    /// Whether a call has left since the gap last grew. A burst that is refused whole counts once.
    is_tried: bool,
}

impl Pacer {
    pub fn new() -> Self {
        Self {
            slots: Semaphore::new(MOST_CALLS_AT_ONCE),
            last_departure: Instant::now().into(),
            pace: Mutex::default(),
        }
    }

    /// Makes `call` when its turn has come.
    pub async fn in_turn<F: Future>(&self, call: impl FnOnce() -> F) -> F::Output {
        let _slot = self.slots.acquire().await;
        self.await_departure().await;
        call().await
    }

    pub fn slow_down(&self) {
        let Pace { gap, is_tried } = &mut *self.pace();
        if std::mem::take(is_tried) {
            *gap = Some(gap.map_or(SHORTEST_GAP, |gap| gap.mul_f64(WIDENING).min(LONGEST_GAP)));
        }
    }

    pub fn speed_up(&self) {
        let gap = &mut self.pace().gap;
        *gap = gap.map(|gap| gap.mul_f64(NARROWING)).filter(|gap| *gap >= SHORTEST_GAP);
    }

    async fn await_departure(&self) {
        let mut last_departure = self.last_departure.lock().await;
        let gap = self.pace().gap;
        if let Some(gap) = gap {
            tokio::time::sleep_until(*last_departure + gap).await;
        }
        *last_departure = Instant::now();
        self.pace().is_tried = true;
    }

    fn pace(&self) -> MutexGuard<'_, Pace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tokio::task::JoinSet;

    use super::*;

    /// How long it takes, on the paused clock, for `calls` that are all asked for at once to end.
    async fn drain(pacer: &Arc<Pacer>, calls: usize, each: Duration) -> Duration {
        let started = Instant::now();
        let call = |pacer: Arc<Pacer>| async move { pacer.in_turn(|| tokio::time::sleep(each)).await };
        JoinSet::from_iter(std::iter::repeat_n(pacer.clone(), calls).map(call)).join_all().await;
        started.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn only_so_many_calls_are_under_way_at_once() {
        let (pacer, each) = (Arc::new(Pacer::new()), Duration::from_secs(1));
        assert_eq!(drain(&pacer, MOST_CALLS_AT_ONCE, each).await, each);
        assert_eq!(drain(&pacer, MOST_CALLS_AT_ONCE + 1, each).await, each * 2);
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_of_refusals_counts_once() {
        let pacer = Arc::new(Pacer::new());
        drain(&pacer, 20, Duration::ZERO).await;
        (0..20).for_each(|_| pacer.slow_down());
        assert_eq!(drain(&pacer, 1, Duration::ZERO).await, SHORTEST_GAP);
    }

    #[tokio::test(start_paused = true)]
    async fn throttling_spaces_the_calls_until_enough_have_passed() {
        let pacer = Arc::new(Pacer::new());
        for _ in 0..20 {
            pacer.in_turn(|| async { pacer.slow_down() }).await;
        }
        assert_eq!(drain(&pacer, 5, Duration::ZERO).await, LONGEST_GAP * 5);
        (0..250).for_each(|_| pacer.speed_up());
        assert_eq!(drain(&pacer, 5, Duration::ZERO).await, Duration::ZERO);
    }
}
