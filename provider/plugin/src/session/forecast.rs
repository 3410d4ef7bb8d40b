//! Forecasts for the messages of an operation.

use std::sync::Arc;
use std::time::Duration;

use eksnodes_model::change::forecast::{Census, Disturbance, Ending, Forecast, Prospect};
use eksnodes_model::change::preview::{self, Outlook, Promise};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::DrainMode;
use eksnodes_model::state::Sighting;

use super::Operation;
use crate::failure::Failure;

/// Groups that are deleted together share a census.
const AGE_FOR_A_REMOVAL: Duration = Duration::from_secs(5);

impl Operation<'_> {
    pub fn may_call_kubernetes(self) -> bool {
        self.drain.mode() != DrainMode::Off
    }

    /// For where there is nothing to ask Kubernetes. The `promise` holds unless drains are off.
    pub fn blind_outlook(self, promise: Promise) -> Outlook {
        Outlook::without_forecast(if self.may_call_kubernetes() { promise } else { Promise::NoDrain })
    }

    /// Lets the forecasts of other groups count on the nodes that this one will have.
    pub fn note_prospect(self, group: GroupId, prospect: Option<Prospect>) {
        self.session
            .handoff
            .shared()
            .prospects
            .entry(group.cluster)
            .or_default()
            .insert(group.name, prospect);
    }

    /// For a preview. It fails if a drain is required, surely needed, and cannot be had.
    pub async fn outlook(self, disturbance: &Disturbance) -> Result<Outlook, Failure> {
        if !self.may_call_kubernetes() {
            return Ok(Outlook::default());
        }
        let cluster = &disturbance.group.cluster;
        self.note_prospect(disturbance.group.clone(), disturbance.prospect.clone());
        let obstacle = match self.lookups.kubernetes(cluster).await {
            Ok(access) => access.cannot_drain.clone().filter(|_| disturbance.ending != Ending::No),
            Err(reason) => Some(reason),
        };
        // What EKS and Kubernetes evict by themselves takes only the right to list.
        let census = match &obstacle {
            Some(reason) if !disturbance.rolls && disturbance.new_taints.is_empty() => Err(reason.clone()),
            _ => self.lookups.census(cluster, Duration::MAX).await,
        };
        let promise = match (obstacle.as_ref().or(census.as_ref().err()), disturbance.ending) {
            (None, _) => Promise::Drain,
            (Some(_), Ending::No) => Promise::NoDrain,
            (Some(_), Ending::Perhaps) if self.drain.mode() == DrainMode::Required => Promise::Refusal,
            (Some(reason), _) => self.go_without_a_drain(cluster, reason).await.map(|()| Promise::NoDrain)?,
        };
        let forecast = census.ok().map(|census| {
            let mut notes = self.session.handoff.shared();
            Forecast::of(disturbance, &census, notes.prospects.entry(cluster.clone()).or_default())
        });
        Ok(Outlook { promise, forecast })
    }

    /// Delete's first message, unless the group has no node or cannot be drained.
    pub async fn forecast_of_removal(self, old: &Sighting) -> Option<String> {
        let nodes = old.observed.auto_scaling_group.as_ref()?.instances.len();
        if nodes == 0 || !self.may_call_kubernetes() {
            return None;
        }
        self.lookups.kubernetes(&old.id.cluster).await.ok().filter(|access| access.cannot_drain.is_none())?;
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
