//! One service's client, which a call gets only when its turn is near.
//!
//! A request that waits for the pacer holds 16 KB, and its signature lasts five minutes. So only a
//! few are built ahead, and the other calls wait here.

use aws_sdk_eks::config::http::HttpResponse;
use aws_sdk_eks::error::{ProvideErrorMetadata, SdkError};
use tokio::sync::Semaphore;

use crate::error::{During, Result};
use crate::pacer::MOST_CALLS_AT_ONCE;

/// More than the pacer lets out, so that calls which pause before a retry do not leave it idle.
const MOST_REQUESTS_AT_ONCE: usize = 2 * MOST_CALLS_AT_ONCE;

pub(crate) struct Service<C> {
    client: C,
    turns: Semaphore,
}

impl<C> Service<C> {
    pub fn new(client: C) -> Self {
        Self { client, turns: Semaphore::new(MOST_REQUESTS_AT_ONCE) }
    }

    /// `name` is the call's IAM action, which an error gives.
    pub async fn call<T, E, F>(&self, name: &'static str, send: impl FnOnce(&C) -> F) -> Result<T>
    where
        F: Future<Output = std::result::Result<T, SdkError<E, HttpResponse>>>,
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        self.in_turn(send).await.during(name)
    }

    /// For a caller that needs the SDK's own error.
    pub async fn in_turn<F: Future>(&self, send: impl FnOnce(&C) -> F) -> F::Output {
        let _turn = self.turns.acquire().await;
        // Boxed, or a call would hold room for its request while it waits.
        let sending = Box::pin(send(&self.client));
        sending.await
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::time::Duration;

    use tokio::task::JoinSet;
    use tokio::time::{sleep, timeout};

    use super::*;

    const A_WHILE: Duration = Duration::from_secs(1);

    /// Calls that are never answered. The client counts the requests that have been built.
    fn hanging(service: &Arc<Service<AtomicUsize>>, calls: usize) -> JoinSet<()> {
        let send = |built: &AtomicUsize| {
            built.fetch_add(1, Ordering::SeqCst);
            pending()
        };
        let call = |service: Arc<Service<_>>| async move { service.in_turn(send).await };
        std::iter::repeat_n(service.clone(), calls).map(call).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_builds_no_request_before_its_turn() {
        let service = Arc::new(Service::new(AtomicUsize::new(0)));
        let _calls = hanging(&service, 1000);
        sleep(A_WHILE).await;
        assert_eq!(service.client.load(Ordering::SeqCst), MOST_REQUESTS_AT_ONCE);
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_that_is_given_up_passes_its_turn_on() {
        let service = Arc::new(Service::new(AtomicUsize::new(0)));
        let mut calls = hanging(&service, MOST_REQUESTS_AT_ONCE);
        sleep(A_WHILE).await;
        let next = || timeout(A_WHILE, service.in_turn(|_| ready(())));
        assert!(next().await.is_err());
        calls.shutdown().await;
        assert!(next().await.is_ok());
    }
}
