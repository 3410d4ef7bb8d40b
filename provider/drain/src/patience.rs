//! Sitting out faults that pass, and telling the user of a wait.

use std::time::Duration;

use eksnodes_model::plan::drain::Fault;
use eksnodes_wait::{Next, Pace, Status, retry};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::backend::{Backend, Level};

/// Makes a call until it succeeds, fails for good, or has been failing for as long as the `patience`.
pub async fn persist<T, F>(patience: Duration, call: impl FnMut() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    let again = |outcome: &Result<T, Fault>| match outcome {
        Err(fault) if fault.is_passing => Next::Again(fault.retry_after),
        _ => Next::Stop,
    };
    retry(Pace::every(Fault::PAUSE).within(patience), call, again).await
}

pub(crate) async fn show(backend: &impl Backend, status: &mut Status, text: impl FnOnce() -> Option<String>) {
    if let Some(news) = status.news(Instant::now(), text) {
        backend.tell(Level::Status, &news).await;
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
    let (status, call) = (&Mutex::new(Status::default()), &call);
    persist(patience, || async move {
        let outcome = call().await;
        let fault = outcome.as_ref().err().filter(|fault| fault.is_passing);
        let text = fault.map(|fault| format!("trying again: {}", fault.message));
        show(backend, &mut *status.lock().await, || text).await;
        outcome
    })
    .await
}
