//! Naming the budgets and pods that hold up a roll, which EKS does not.

use std::convert::Infallible;
use std::time::Duration;

use eksnodes_model::change::forecast::Blockers;
use eksnodes_model::cloud::HealthIssue;
use tokio::sync::watch;
use tokio::time::Instant;

use super::Executor;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A failure is not to be kept waiting for its explanation.
const TIME_TO_EXPLAIN: Duration = Duration::from_secs(10);

impl Executor<'_> {
    /// Keeps `blockers` up to date, ever less often. It runs beside the polls, and so delays none.
    pub(super) async fn watch_blockers(&self, blockers: &watch::Sender<Option<String>>) -> Infallible {
        let (started, id) = (Instant::now(), &self.sighting.id);
        loop {
            let pause = started.elapsed().clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            tokio::time::sleep(pause).await;
            if self.has_nodes() {
                let census = self.operation.census_if_any(&id.cluster, pause).await;
                blockers.send_replace(census.and_then(|census| Blockers::of_roll(&id.name, &census).told()));
            }
        }
    }

    /// What is behind a `PodEvictionFailure` among the `issues`, if Kubernetes tells.
    pub(super) async fn blockers_behind(&self, issues: &[HealthIssue]) -> Option<Blockers> {
        let (issue, id) =
            (issues.iter().find(|issue| issue.code == "PodEvictionFailure")?, &self.sighting.id);
        let census =
            tokio::time::timeout(TIME_TO_EXPLAIN, self.operation.census_if_any(&id.cluster, Duration::ZERO));
        let census = census.await.ok()??;
        Some(Blockers::of_failed_roll(&id.name, &issue.resource_ids, &census))
    }

    fn has_nodes(&self) -> bool {
        self.sighting.observed.auto_scaling_group.as_ref().is_some_and(|nodes| !nodes.instances.is_empty())
    }
}
