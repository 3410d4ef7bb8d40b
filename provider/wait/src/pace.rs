//! How long to pause between attempts, and when to give up.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    shortest: Duration,
    /// A pause is this many times as long as the wait so far.
    growth: f32,
    longest: Duration,
    patience: Patience,
}

#[derive(Clone, Copy, Debug)]
pub enum Patience {
    Attempts(u32),
    Time(Duration),
    /// Whoever waits has a deadline of their own.
    Endless,
}

impl Pace {
    /// For an operation that may take a moment or hours.
    pub const POLLING: Self = Self::growing(Duration::from_millis(20), 0.5, Duration::from_secs(14));
    /// For telling the user how such an operation is going.
    pub const REPORTING: Self = Self::growing(Duration::from_secs(1), 1.0, Duration::from_secs(60));
    /// For a read that may have lagged, or a call that met a dropped connection: three attempts over a second.
    pub const CONFIRMING: Self = Self::growing(Duration::from_millis(200), 4.0, Duration::from_millis(800))
        .with(Patience::Attempts(3));
    /// For a call that names something which was made a moment ago, and which AWS may not see yet.
    pub const PROPAGATING: Self = Self::growing(Duration::from_millis(250), 1.0, Duration::from_secs(15))
        .within(Duration::from_secs(15));

    pub const fn growing(shortest: Duration, growth: f32, longest: Duration) -> Self {
        Self { shortest, growth, longest, patience: Patience::Endless }
    }

    pub const fn every(pause: Duration) -> Self {
        Self::growing(pause, 0.0, pause)
    }

    pub const fn with(self, patience: Patience) -> Self {
        Self { patience, ..self }
    }

    pub const fn within(self, time: Duration) -> Self {
        self.with(Patience::Time(time))
    }

    /// The pause after this many `attempts`, unless it is time to give up. A server may ask for at `least` so long.
    pub fn pause(self, attempts: u32, waited: Duration, least: Duration) -> Option<Duration> {
        let pause = waited.mul_f32(self.growth).clamp(self.shortest, self.longest);
        match self.patience {
            Patience::Attempts(most) => (attempts < most).then_some(pause.max(least)),
            Patience::Time(time) => {
                let left = time.saturating_sub(waited);
                (!left.is_zero() && least <= left + time).then_some(pause.min(left).max(least))
            }
            Patience::Endless => Some(pause.max(least)),
        }
    }
}
