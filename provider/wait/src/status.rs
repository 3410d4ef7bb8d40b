//! Saying why we wait. Without a terminal, every status becomes a line of the log.

use std::time::Duration;

use eksnodes_model::value::Elapsed;
use tokio::time::Instant;

const AT_MOST_EVERY: Duration = Duration::from_secs(1);
const AT_LEAST_EVERY: Duration = Duration::from_secs(60);

/// Says it at once, whenever it changes, and otherwise each minute.
#[derive(Default)]
pub struct Status {
    /// The text, when it was first shown, and when last.
    shown: Option<(String, Instant, Instant)>,
    checked: Option<Instant>,
}

impl Status {
    /// The text to show `now`, if any. `status` is not even worked out if it is too soon.
    pub fn news(&mut self, now: Instant, status: impl FnOnce() -> Option<String>) -> Option<String> {
        if self.checked.is_some_and(|time| now < time + AT_MOST_EVERY) {
            return None;
        }
        let text = status()?;
        self.checked = Some(now);
        match &mut self.shown {
            // The engine drops a status that equals the last one.
            Some((shown, first, last)) if *shown == text => (now >= *last + AT_LEAST_EVERY).then(|| {
                *last = now;
                format!("{text} (for {})", Elapsed(now - *first))
            }),
            _ => Some(self.shown.insert((text, now, now)).0.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_says_why_at_once_on_a_change_and_each_minute() {
        let (start, mut status) = (Instant::now(), Status::default());
        let shown = (0..=200).filter_map(|second| {
            let why = if second < 70 { "a has its turn" } else { "b has its turn" };
            let news = status.news(start + Duration::from_secs(second), || Some(why.into()))?;
            Some(format!("{second}: {news}"))
        });
        assert_eq!(
            Vec::from_iter(shown),
            [
                "0: a has its turn",
                "60: a has its turn (for 1m00s)",
                "70: b has its turn",
                "130: b has its turn (for 1m00s)",
                "190: b has its turn (for 2m00s)",
            ]
        );
    }
}
