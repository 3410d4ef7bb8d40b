//! A cluster's nodes, pods and budgets, listed once for all the groups that ask.

use std::sync::Arc;
use std::time::Duration;

use eksnodes_model::change::forecast::Census;
use eksnodes_model::cloud::kubernetes::PodScope;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Lookups;

/// The last listing of a cluster, and when it ended.
pub(super) type LastCensus = Arc<Mutex<Option<(Instant, Result<Arc<Census>, String>)>>>;

impl Lookups {
    /// No older than `max_age`. The error says in whole sentences why there is none, and the fix.
    pub async fn census(&self, cluster: &str, max_age: Duration) -> Result<Arc<Census>, String> {
        let (asked, access) = (Instant::now(), self.kubernetes(cluster).await?);
        let last = self.memos.censuses.get(cluster.into(), async { Ok(LastCensus::default()) }).await;
        let last = last.unwrap_or_default();
        let mut last = last.lock().await;
        if let Some((_, census)) = last.as_ref().filter(|(taken, _)| asked.duration_since(*taken) <= max_age)
        {
            return census.clone();
        }
        // Two of them need not be in memory at once.
        *last = None;
        let api = &access.api;
        let lists =
            Box::pin(async { tokio::try_join!(api.nodes(), api.pods(PodScope::Cluster), api.budgets()) });
        let census = match lists.await {
            Ok((nodes, pods, budgets)) => Ok(Arc::new(Census::new(nodes, pods, budgets))),
            Err(error) => Err(format!(
                "Its nodes, pods and budgets cannot be listed: {}. Check the cluster's health, and run again.",
                error.to_string().trim_end_matches('.')
            )),
        };
        *last = Some((Instant::now(), census.clone()));
        census
    }
}
