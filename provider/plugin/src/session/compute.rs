//! Keeping long computation off the one thread that also has to hear Cancel.

use eksnodes_model::resolve::{Prior, Resolver};

/// `work(resolver)`, on a thread of its own if the inputs are large enough for that to matter.
pub async fn compute<T: Send + 'static>(
    resolver: &Resolver<'_>,
    work: impl FnOnce(&Resolver) -> T + Send + 'static,
) -> T {
    if !resolver.draft.is_large() {
        return work(resolver);
    }
    let (draft, facts) = (resolver.draft.clone(), resolver.facts.clone());
    let (retained, prior): (_, for<'a> fn(&'a _) -> Prior<'a>) = match resolver.prior {
        Prior::New => (Default::default(), |_| Prior::New),
        Prior::Unseen => (Default::default(), |_| Prior::Unseen),
        Prior::Updating(retained) => (retained.clone(), |retained| Prior::Updating(retained)),
        Prior::Replacing(retained) => (retained.clone(), |retained| Prior::Replacing(retained)),
    };
    let task = tokio::task::spawn_blocking(move || {
        work(&Resolver { draft: &draft, facts: &facts, prior: prior(&retained) })
    });
    match task.await.map_err(|crash| crash.try_into_panic()) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => std::future::pending().await,
    }
}
