//! Sitting out faults that pass, and telling the user of a wait.

use std::time::Duration;

use eksnodes_model::plan::drain::Fault;
use eksnodes_model::value::Elapsed;
use tokio::time::{Instant, sleep};

use crate::backend::{Backend, Level};

/// Without a terminal, every status becomes a line of the log.
const STATUS_AT_MOST_EVERY: Duration = Duration::from_secs(1);
const STATUS_AT_LEAST_EVERY: Duration = Duration::from_secs(60);

/// Makes a call until it succeeds, fails for good, or has been failing for as long as the `patience`.
pub async fn persist<T, F>(patience: Duration, mut call: impl FnMut() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    let deadline = Instant::now() + patience;
    loop {
        match call().await {
            Err(fault) if fault.is_passing && Instant::now() < deadline => {
                let left = deadline.saturating_duration_since(Instant::now());
                if fault.retry_after > left + patience {
                    return Err(fault);
                }
                sleep(fault.pause().min(left).max(fault.retry_after)).await;
            }
            outcome => return outcome,
        }
    }
}

/// Says why we wait: at once, whenever that changes, and otherwise each minute.
#[derive(Default)]
pub(crate) struct Status {
    /// The text, when it was first shown, and when last.
    shown: Option<(String, Instant, Instant)>,
    checked: Option<Instant>,
}

impl Status {
    /// The text to show now, if any. `status` is not even worked out if it is too soon.
    pub fn news(&mut self, status: impl FnOnce() -> Option<String>) -> Option<String> {
        if self.checked.is_some_and(|time| time.elapsed() < STATUS_AT_MOST_EVERY) {
            return None;
        }
        let (text, now) = (status()?, Instant::now());
        self.checked = Some(now);
        match &mut self.shown {
            // The engine drops a status that equals the last one.
            Some((shown, first, last)) if *shown == text => {
                (now >= *last + STATUS_AT_LEAST_EVERY).then(|| {
                    *last = now;
                    format!("{text} (for {})", Elapsed(now - *first))
                })
            }
            _ => Some(self.shown.insert((text, now, now)).0.clone()),
        }
    }

    pub async fn show(&mut self, backend: &impl Backend, status: impl FnOnce() -> Option<String>) {
        if let Some(news) = self.news(status) {
            backend.tell(Level::Status, &news).await;
        }
    }
}

/// [`persist`], with each fault shown as a status.
pub(crate) async fn persist_aloud<T, F>(
    backend: &impl Backend,
    patience: Duration,
    call: impl Fn() -> F,
) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    let (status, call) = (&tokio::sync::Mutex::new(Status::default()), &call);
    persist(patience, || async move {
        let outcome = call().await;
        let fault = outcome.as_ref().err().filter(|fault| fault.is_passing);
        let text = fault.map(|fault| format!("trying again: {}", fault.message));
        status.lock().await.show(backend, || text).await;
        outcome
    })
    .await
}
