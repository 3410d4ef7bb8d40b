//! Lowering a group's size by draining and ending instances of our own choice.

use std::collections::BTreeSet;

use eksnodes_kube::Kube;
use eksnodes_model::cloud::kubernetes::PodScope;
use eksnodes_model::cloud::{Instance, Size};
use eksnodes_model::inputs::ScalingConfig;
use eksnodes_model::plan::drain::{Departure, shrink};

use super::{DRAINING, pods_in};
use crate::execute::Executor;
use crate::failure::Failure;

/// An autoscaler takes a minute to notice the hold, and may add nodes until then.
const MOST_PASSES: usize = 5;

impl Executor<'_> {
    /// Drains and ends the nodes that `wish` leaves no room for. Where that cannot be done and need not
    /// be, the plan that follows lowers the size through EKS.
    pub(in crate::execute) async fn shrink(&mut self, wish: ScalingConfig) -> Result<(), Failure> {
        let Some(target) = shrink::target(wish, &self.sighting.observed) else { return Ok(()) };
        let Some(access) = self.operation.access_for_draining(&self.sighting.id.cluster).await? else {
            return Ok(());
        };
        for pass in 0.. {
            let instances = self.instances_left();
            let Some(whole) =
                Departure::of(&self.sighting, None).filter(|_| shrink::surplus(&instances, target) > 0)
            else {
                self.run([shrink::tell_eks(target)]).await?;
                break;
            };
            if pass == MOST_PASSES {
                let report = "\n  Something keeps adding nodes to the group. Stop it from scaling the group.";
                self.stall(report, "EKS removes the rest, with their pods").await?;
                break;
            }
            let clock = self.operation.clock;
            let ended = async {
                let chosen = self.choose(&access.api, &instances, target).await?;
                self.drain(access.clone(), Departure { instances: Some(chosen.clone()), ..whole }).await?;
                self.observe().await?;
                self.run(shrink::end(&self.sighting.observed, target, &chosen)).await
            };
            match clock.race_as_one(DRAINING, ended).await {
                Err(failure)
                    if failure.is_of_ending_an_instance() || matches!(failure, Failure::Kubernetes(_)) =>
                {
                    self.lose_access(failure).await?;
                    break;
                }
                outcome => outcome?,
            }
            self.observe().await?;
        }
        self.lift_marks().await;
        self.settle(true).await
    }

    /// A read that lags may still show those that have been ended.
    fn instances_left(&self) -> Vec<Instance> {
        let all = self.sighting.observed.auto_scaling_group.iter().flat_map(|live| &live.instances);
        all.filter(|instance| !self.drain.ended.contains(&instance.id)).cloned().collect()
    }

    async fn choose(
        &self,
        api: &Kube,
        instances: &[Instance],
        target: Size,
    ) -> Result<BTreeSet<String>, Failure> {
        let (nodes, budgets) = tokio::try_join!(self.nodes(api), api.budgets())?;
        let ours = nodes.iter().filter(|node| node.is_in(&self.sighting.id.name));
        let pods = pods_in(api, ours.map(|node| PodScope::Node(&node.name)).collect()).await?;
        Ok(shrink::choose(instances, target, &nodes, &pods, &budgets))
    }
}
