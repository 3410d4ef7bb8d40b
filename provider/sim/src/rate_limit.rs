//! A token bucket, which is how AWS limits calls.

use std::num::NonZeroU32;
use std::time::Instant;

/// It holds one second's worth of calls, and starts full.
pub(crate) struct RateLimit {
    calls_per_second: f64,
    tokens: f64,
    refilled: Instant,
}

impl RateLimit {
    pub fn new(calls_per_second: NonZeroU32, now: Instant) -> Self {
        let calls_per_second = calls_per_second.get().into();
        Self { calls_per_second, tokens: calls_per_second, refilled: now }
    }

    /// A call that is turned away costs nothing.
    pub fn admits(&mut self, now: Instant) -> bool {
        let earned = (now - self.refilled).as_secs_f64() * self.calls_per_second;
        self.tokens = (self.tokens + earned).min(self.calls_per_second);
        self.refilled = now;
        let is_admitted = self.tokens >= 1.0;
        if is_admitted {
            self.tokens -= 1.0;
        }
        is_admitted
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn calls_are_earned_steadily_and_saved_up_for_one_second() {
        let start = Instant::now();
        let mut limit = RateLimit::new(NonZeroU32::new(10).unwrap(), start);
        let admitted = [0, 50, 350, 60_000]
            .map(|millis| (0..100).filter(|_| limit.admits(start + Duration::from_millis(millis))).count());
        assert_eq!(admitted, [10, 0, 3, 10]);
    }
}
