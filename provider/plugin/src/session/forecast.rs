//! Forecasts for the messages of an operation.

use std::sync::Arc;
use std::time::Duration;

use eksnodes_model::change::forecast::{Census, Disturbance, Forecast, NodeLoss, Prospect};
use eksnodes_model::change::preview::{self, Outlook, Promise};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::plan::drain::policy::{self, Trouble, Verdict};
use eksnodes_model::state::LiveGroup;

use super::{Operation, locked};
use crate::failure::Failure;

/// Groups that are deleted together share a census.
const AGE_FOR_A_REMOVAL: Duration = Duration::from_secs(5);

impl Operation<'_> {
    pub fn may_call_kubernetes(self) -> bool {
        policy::calls_kubernetes(self.drain.mode())
    }

    /// For where there is nothing to ask Kubernetes.
    pub fn blind_outlook(self) -> Outlook {
        Outlook::without_forecast(if self.may_call_kubernetes() { Promise::Drain } else { Promise::NoDrain })
    }

    /// Lets the forecasts of other groups count on the nodes that this one will have.
    pub fn note_prospect(self, group: GroupId, prospect: Option<Prospect>) {
        locked(&self.session.prospects).entry(group.cluster).or_default().insert(group.name, prospect);
    }

    /// For a preview. It fails if a drain is required, surely needed, and cannot be had. It asks only for the right
    /// to list, since CI often previews with a weaker role than it deploys with.
    pub async fn outlook(self, disturbance: &Disturbance) -> Result<Outlook, Failure> {
        if !self.may_call_kubernetes() {
            return Ok(Outlook::default());
        }
        let cluster = &disturbance.group.cluster;
        self.note_prospect(disturbance.group.clone(), disturbance.prospect.clone());
        let census = self.lookups.census(cluster, Duration::MAX).await;
        let promise = match (&census, disturbance.node_loss) {
            (Ok(_), _) => Promise::Drain,
            (Err(reason), NodeLoss::No) => {
                self.warn_of_unchecked_pods(cluster, reason).await;
                Promise::NoDrain
            }
            (Err(reason), node_loss) => {
                let report = policy::no_access(cluster, reason);
                match self.verdict(Trouble::NoAccess) {
                    Verdict::Stop if node_loss == NodeLoss::Perhaps => Promise::Refusal,
                    Verdict::Stop => return Err(Failure::Refused(Trouble::NoAccess.error(&report))),
                    Verdict::Warn | Verdict::Ignore => {
                        self.warn_of_cluster(&Trouble::NoAccess.warning(&report)).await;
                        Promise::NoDrain
                    }
                }
            }
        };
        let forecast = census.ok().map(|census| {
            Forecast::of(
                disturbance,
                &census,
                locked(&self.session.prospects).entry(cluster.clone()).or_default(),
            )
        });
        Ok(Outlook { promise, forecast })
    }

    /// For a deployment in which a taint evicts pods, and which may have had no preview.
    pub async fn make_sure_of_a_view(self, cluster: &str) {
        if self.may_call_kubernetes()
            && let Err(reason) = self.lookups.census(cluster, Duration::MAX).await
        {
            self.warn_of_unchecked_pods(cluster, &reason).await;
        }
    }

    async fn warn_of_unchecked_pods(self, cluster: &str, reason: &str) {
        match self.verdict(Trouble::Unchecked) {
            Verdict::Stop | Verdict::Warn => self.warn_of_cluster(&policy::unchecked(cluster, reason)).await,
            Verdict::Ignore => {}
        }
    }

    /// Delete's first message, unless the group has no node or cannot be drained.
    pub async fn forecast_of_removal(self, old: &LiveGroup) -> Option<String> {
        let nodes = old.observed.auto_scaling_group.as_ref()?.instances.len();
        if nodes == 0 || !self.may_call_kubernetes() {
            return None;
        }
        self.lookups.right_to_drain(&old.id.cluster).await.ok()?;
        let census = self.census_if_any(&old.id.cluster, AGE_FOR_A_REMOVAL).await?;
        let forecast = Forecast::of(&Disturbance::removal(old.id.clone()), &census, &Default::default());
        Some(preview::removal(nodes, &forecast))
    }

    /// For what is worth saying, but not worth a warning if it cannot be said.
    pub async fn census_if_any(self, cluster: &str, max_age: Duration) -> Option<Arc<Census>> {
        if !self.may_call_kubernetes() {
            return None;
        }
        self.lookups.census(cluster, max_age).await.ok()
    }
}
