//! A cluster's nodes, pods and budgets, listed once for all the groups that ask.

use std::sync::Arc;
use std::time::Duration;

use eksnodes_drain::persist;
use eksnodes_model::change::forecast::Census;
use eksnodes_model::cloud::kubernetes::{BudgetScope, NodeScope, PodScope};
use eksnodes_model::plan::drain::Fault;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Lookups;
use crate::failure::kube_fault;

/// A preview is not to be kept waiting.
const PATIENCE: Duration = Duration::from_secs(5);
/// An error is only a pause. But if each of a hundred groups sat through it again, a preview would take minutes.
const TIME_BETWEEN_ATTEMPTS: Duration = Duration::from_secs(30);

/// The last listing of a cluster, and when it ended.
pub(super) type LastCensus = Arc<Mutex<Option<(Instant, Result<Arc<Census>, String>)>>>;

impl Lookups {
    /// No older than `max_age`. The error says in whole sentences why there is none, and the fix.
    pub async fn census(&self, cluster: &str, max_age: Duration) -> Result<Arc<Census>, String> {
        let asked = Instant::now();
        let last = self.memos.censuses.get(cluster.into(), async { Ok(LastCensus::default()) }).await;
        let last = last.unwrap_or_default();
        let mut last = last.lock().await;
        if let Some((taken, census)) = last.as_ref()
            && asked.duration_since(*taken)
                <= if census.is_ok() { max_age } else { max_age.min(TIME_BETWEEN_ATTEMPTS) }
        {
            return census.clone();
        }
        // Two of them need not be in memory at once.
        *last = None;
        let census = Box::pin(persist(PATIENCE, || self.take_census(cluster))).await;
        let census = census.map(Arc::new).map_err(|fault| fault.message);
        *last = Some((Instant::now(), census.clone()));
        census
    }

    async fn take_census(&self, cluster: &str) -> Result<Census, Fault> {
        let api = self.kubernetes(cluster).await?.api;
        let lists = tokio::try_join!(
            api.nodes(NodeScope::Cluster),
            api.pods(PodScope::Cluster),
            api.budgets(BudgetScope::Cluster)
        );
        let (nodes, pods, budgets) = lists.map_err(kube_fault).map_err(|fault| Fault {
            message: format!(
                "Its nodes, pods and budgets cannot be listed: {} Check the cluster's health, and run again.",
                fault.message
            ),
            ..fault
        })?;
        Ok(Census::new(nodes, pods, budgets.into_iter().collect()))
    }
}
