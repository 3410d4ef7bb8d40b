//! Answers that are fetched once, however many ask at the same moment.
//!
//! An error goes to all who were waiting, and is not kept. Otherwise each in turn would sit through
//! all the retries again.
//!
//! Fetches are boxed. The SDK's futures are large, and every operation under way would otherwise
//! hold room for several that it hardly ever runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use eksnodes_aws::Error;
use futures::TryFutureExt;
use tokio::sync::OnceCell;
use tokio::time::Instant;

type Result<T, E = Error> = std::result::Result<T, E>;
type Cells<K, V, E> = BTreeMap<K, Arc<OnceCell<Result<V, E>>>>;

pub struct Memo<K, V, E = Error>(Mutex<Cells<K, V, E>>);

impl<K, V, E> Default for Memo<K, V, E> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord, V: Clone, E: Clone> Memo<K, V, E> {
    pub fn get(
        &self,
        key: K,
        fetch: impl Future<Output = Result<V, E>>,
    ) -> impl Future<Output = Result<V, E>> {
        let mut cells = self.cells();
        let cell = cells.entry(key).or_default();
        if cell.get().is_some_and(Result::is_err) {
            *cell = Arc::default();
        }
        let (cell, fetch) = (cell.clone(), Box::pin(fetch));
        async move { cell.get_or_init(|| fetch).await.clone() }
    }

    /// A fetch that is under way is fresh enough, and stays for the next to join.
    pub fn forget(&self, key: &K) {
        let mut cells = self.cells();
        if cells.get(key).is_some_and(|cell| cell.initialized()) {
            cells.remove(key);
        }
    }

    fn cells(&self) -> MutexGuard<'_, Cells<K, V, E>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K: Clone + Ord, V: Clone> Memo<K, Option<V>> {
    /// For what this very deployment may yet make: that it is missing is not kept.
    pub fn get_if_found(
        &self,
        key: K,
        fetch: impl Future<Output = Result<Option<V>>>,
    ) -> impl Future<Output = Result<Option<V>>> {
        self.get(key.clone(), fetch).inspect_ok(move |found| {
            if found.is_none() {
                self.forget(&key);
            }
        })
    }
}

/// For what goes out of date, and is large.
pub struct RecentMemo<V, E>(Mutex<BTreeMap<String, Arc<Slot<V, E>>>>);

/// With when the fetch ended.
type Slot<V, E> = tokio::sync::Mutex<Option<(Instant, Result<Arc<V>, E>)>>;

impl<V, E> Default for RecentMemo<V, E> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<V, E: Clone> RecentMemo<V, E> {
    /// An error is only a pause. But if each of a hundred groups sat through it again, a preview would take minutes.
    const AGE_OF_AN_ERROR: Duration = Duration::from_secs(30);

    pub fn get(
        &self,
        key: &str,
        max_age: Duration,
        fetch: impl Future<Output = Result<V, E>>,
    ) -> impl Future<Output = Result<Arc<V>, E>> {
        let slot =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key.into()).or_default().clone();
        let (asked, fetch) = (Instant::now(), Box::pin(fetch));
        async move {
            let mut last = slot.lock().await;
            // Two of them need not be in memory at once.
            last.take_if(|(ended, answer)| {
                asked.duration_since(*ended)
                    > if answer.is_ok() { max_age } else { max_age.min(Self::AGE_OF_AN_ERROR) }
            });
            if let Some((_, answer)) = last.as_ref() {
                return answer.clone();
            }
            let answer = fetch.await.map(Arc::new);
            last.insert((Instant::now(), answer)).1.clone()
        }
    }
}

/// For what AWS describes many of in one call. `None` stands for a name that it does not know.
pub struct BatchMemo<V> {
    batches: tokio::sync::Mutex<Batches<V>>,
    failures: AtomicUsize,
}

struct Batches<V> {
    known: BTreeMap<String, Option<V>>,
    last_failure: Option<Error>,
}

impl<V> Default for BatchMemo<V> {
    fn default() -> Self {
        Self { batches: Batches { known: BTreeMap::new(), last_failure: None }.into(), failures: 0.into() }
    }
}

impl<V: Clone> BatchMemo<V> {
    pub async fn get<F>(
        &self,
        names: Vec<String>,
        fetch: impl FnOnce(Vec<String>) -> F,
    ) -> Result<BTreeMap<String, Option<V>>>
    where
        F: Future<Output = Result<BTreeMap<String, V>>>,
    {
        let failures_before = self.failures.load(Ordering::Relaxed);
        let Batches { known, last_failure } = &mut *self.batches.lock().await;
        let missing: Vec<String> = names.iter().filter(|name| !known.contains_key(*name)).cloned().collect();
        if !missing.is_empty() {
            if let Some(error) =
                last_failure.as_ref().filter(|_| self.failures.load(Ordering::Relaxed) > failures_before)
            {
                return Err(error.clone());
            }
            let found = Box::pin(fetch(missing.clone())).await.inspect_err(|error| {
                *last_failure = Some(error.clone());
                self.failures.fetch_add(1, Ordering::Relaxed);
            })?;
            known.extend(missing.into_iter().map(|name| (name.clone(), found.get(&name).cloned())));
        }
        Ok(names.into_iter().map(|name| (name.clone(), known.get(&name).cloned().flatten())).collect())
    }
}

/// The look-ups that only serve a check, and that IAM has denied.
#[derive(Default)]
pub struct Denials(Mutex<BTreeSet<&'static str>>);

impl Denials {
    /// What `look_up` finds, or nothing if it is denied. It is then not tried again.
    pub async fn unless_denied<T: Default>(
        &self,
        name: &'static str,
        look_up: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let denied = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if denied().contains(name) {
            return Ok(T::default());
        }
        look_up.await.or_else(|error| {
            if !error.is_denied() {
                return Err(error);
            }
            denied().insert(name);
            Ok(T::default())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failure_reaches_all_who_wait_and_no_later_caller() {
        let fetches = &AtomicUsize::new(0);
        let failing = async || {
            fetches.fetch_add(1, Ordering::Relaxed);
            tokio::task::yield_now().await;
            Err(Error::NoRegion)
        };
        let (single, batch) = (Memo::<(), BTreeMap<String, ()>>::default(), BatchMemo::<()>::default());
        let names = || vec!["a".to_owned()];
        for round in [1, 2] {
            let singles = tokio::join!(single.get((), failing()), single.get((), failing()));
            let batches = tokio::join!(batch.get(names(), |_| failing()), batch.get(names(), |_| failing()));
            assert!(matches!((singles, batches), ((Err(_), Err(_)), (Err(_), Err(_)))));
            assert_eq!(fetches.load(Ordering::Relaxed), 2 * round);
        }
    }
}
