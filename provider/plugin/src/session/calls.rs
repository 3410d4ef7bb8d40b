//! Noticing that the engine has shown us all that it has to show for now. It says nothing when a program has ended.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

#[derive(Default)]
pub struct Calls(watch::Sender<Count>);

#[derive(Default)]
struct Count {
    begun: usize,
    /// Those that are under way, and not waiting for a lull.
    busy: isize,
}

/// Changes the number of busy calls for as long as it lives.
struct Shift<'a>(&'a Calls, isize);

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|count| count.busy -= self.1);
    }
}

impl Calls {
    fn shift(&self, by: isize) -> Shift<'_> {
        self.0.send_modify(|count| count.busy += by);
        Shift(self, by)
    }

    /// Counts a call for as long as the result lives, which in a deployment is until the call's edit is known.
    pub fn begin(&self) -> impl Drop {
        self.0.send_modify(|count| count.begun += 1);
        self.shift(1)
    }

    /// Within a call that is counted: stops counting it for as long as the result lives.
    pub fn rest(&self) -> impl Drop {
        self.shift(-1)
    }

    /// Waits until the calls have ended or rest, and none has begun for this `length` of time.
    pub async fn lull(&self, length: Duration) {
        let mut count = self.0.subscribe();
        while let Ok(begun) = count.wait_for(|count| count.busy <= 0).await.map(|count| count.begun)
            && timeout(length, count.wait_for(|count| count.begun > begun)).await.is_ok()
        {}
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_lull_comes_after_the_last_call_and_for_all_who_wait_at_once() {
        let (calls, start, seconds) = (Calls::default(), Instant::now(), Duration::from_secs);
        let waiting = async || {
            let (_call, _resting) = (calls.begin(), calls.rest());
            calls.lull(seconds(2)).await;
            start.elapsed()
        };
        let others = async {
            sleep(seconds(1)).await;
            let _call = calls.begin();
            sleep(seconds(10)).await;
        };
        assert_eq!(tokio::join!(waiting(), waiting(), others), (seconds(13), seconds(13), ()));
    }
}
