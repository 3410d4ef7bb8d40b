//! Answers that are fetched once, however many ask at the same moment. An error is not kept.
//!
//! Fetches are boxed. The SDK's futures are large, and every operation under way would otherwise
//! hold room for several that it hardly ever runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use eksnodes_aws::Result;
use futures::TryFutureExt;
use tokio::sync::OnceCell;

pub struct Memo<K, V>(Mutex<BTreeMap<K, Arc<OnceCell<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord, V: Clone> Memo<K, V> {
    pub fn get(&self, key: K, fetch: impl Future<Output = Result<V>>) -> impl Future<Output = Result<V>> {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let fetch = Box::pin(fetch);
        async move { cell.get_or_try_init(|| fetch).await.cloned() }
    }

    pub fn forget(&self, key: &K) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(key);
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

/// For what AWS describes many of in one call. `None` stands for a name that it does not know.
pub struct BatchMemo<V>(tokio::sync::Mutex<BTreeMap<String, Option<V>>>);

impl<V> Default for BatchMemo<V> {
    fn default() -> Self {
        Self(tokio::sync::Mutex::default())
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
        let mut known = self.0.lock().await;
        let missing: Vec<String> = names.iter().filter(|name| !known.contains_key(*name)).cloned().collect();
        if !missing.is_empty() {
            let found = Box::pin(fetch(missing.clone())).await?;
            known.extend(missing.into_iter().map(|name| (name.clone(), found.get(&name).cloned())));
        }
        Ok(names.into_iter().map(|name| (name.clone(), known.get(&name).cloned().flatten())).collect())
    }
}
