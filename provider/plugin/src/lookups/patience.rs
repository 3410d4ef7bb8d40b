//! When to ask AWS again. Its reads lag behind its writes, and now and then leave out what exists.
//!
//! What seems to be missing is read three times over a second before that is believed. What was just made gets ten seconds
//! or more to show.

use std::time::Duration;

use eksnodes_aws::{Error, Result};
use eksnodes_wait::{Pace, retry};

/// What was made a moment ago may not show yet, or may show only now and then.
const TIME_TO_SHOW: Duration = Duration::from_secs(10);
/// An hour's wait should outlive a spell of bad network.
const MOST_FAILED_POLLS: u32 = 10;

/// Reads again, a few times, unless the answer `is_plausible`.
pub async fn confirmed<T, E, F: Future<Output = std::result::Result<T, E>>>(
    read: impl Fn() -> F,
    is_plausible: impl Fn(&T) -> bool,
) -> std::result::Result<T, E> {
    retry(Pace::CONFIRMING, read, |answer| answer.as_ref().is_ok_and(|it| !is_plausible(it))).await
}

/// For a read of something that was made a moment ago.
pub async fn once_listed<T, F: Future<Output = Result<Option<T>>>>(
    read: impl Fn() -> F,
) -> Result<Option<T>> {
    retry(Pace::POLLING.within(TIME_TO_SHOW), read, |answer| matches!(answer, Ok(None))).await
}

/// For a call that names something which was made a moment ago.
pub async fn patiently<T, F: Future<Output = Result<T>>>(call: impl Fn() -> F) -> Result<T> {
    let may_be_lag = |error: &Error| error.may_be_propagation_lag() || error.is_not_found();
    retry(Pace::PROPAGATING, call, |outcome| outcome.as_ref().is_err_and(may_be_lag)).await
}

/// Asks until there is an answer: quickly at first, and then ever more slowly.
pub async fn until_answered<T, F: Future<Output = Result<Option<T>>>>(ask: impl Fn() -> F) -> Result<T> {
    let mut failures = 0;
    let again = |outcome: &Result<Option<T>>| {
        failures = if outcome.is_err() { failures + 1 } else { 0 };
        outcome
            .as_ref()
            .map_or_else(|error| error.is_transient() && failures <= MOST_FAILED_POLLS, Option::is_none)
    };
    match retry(Pace::POLLING, ask, again).await.transpose() {
        Some(outcome) => outcome,
        // That pace never gives up.
        None => std::future::pending().await,
    }
}
