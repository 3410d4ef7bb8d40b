//! Lowering a group's size by draining and ending instances of our own choice.
//!
//! Once a pod has moved, any failure here is final in every mode. The pods have gathered on the nodes that we
//! meant to spare, and AWS might end just those.

use std::collections::BTreeSet;

use eksnodes_model::cloud::AutoScalingGroup;
use eksnodes_model::cloud::kubernetes::{BudgetScope, NodeScope};
use eksnodes_model::inputs::DRAIN_VARIABLE;
use eksnodes_model::plan::drain::policy::{self, Trouble};
use eksnodes_model::plan::drain::shrink::Shrink;
use eksnodes_model::plan::drain::{Extent, Fault, Members, hold};

use crate::backend::Backend;
use crate::drain::{Drainer, Stop};

/// An autoscaler takes a minute to notice the hold, and may add nodes until then.
const MOST_PASSES: usize = 5;

fn unfinished(cause: &str) -> Stop {
    Stop(format!(
        "the shrink did not finish: {cause}\nNo node was ended with pods on it. To let AWS choose the nodes and \
         end them with their pods instead, run again with {DRAIN_VARIABLE}=Off in the environment."
    ))
}

impl<'a, B: Backend + 'a> Drainer<'a, B> {
    pub(crate) async fn shrink(&mut self, mut shrink: Shrink) -> Result<(), Stop> {
        if !policy::calls_kubernetes(self.settings.mode()) {
            return Ok(());
        }
        let is_connected = self.connect().await?;
        for _ in 0..MOST_PASSES {
            let live = self.live_instances().await?;
            if shrink.surplus(&live.instances) == 0 || !(is_connected || hold::is_noted(&live)) {
                return Ok(());
            } else if !is_connected {
                return Err(unfinished(
                    "an earlier run has moved pods for it, and only Kubernetes knows where to.",
                ));
            } else if let Some(refusal) = shrink.refusal(&live.instances) {
                return Err(Stop(refusal));
            }
            let chosen = match self.patiently(|| self.choose(shrink, &live)).await {
                Ok(chosen) => chosen,
                Err(fault) => return Err(Stop(Trouble::Stalled.error(&fault.message))),
            };
            self.begin(Some(&live), Extent::Chosen(chosen.clone()), shrink.batch).await?;
            self.await_workloads().await?;
            self.end(&mut shrink, &chosen).await.map_err(|fault| unfinished(&fault.message))?;
        }
        match shrink.surplus(&self.live_instances().await?.instances) {
            0 => Ok(()),
            _ => {
                Err(unfinished("something keeps adding nodes to the group. Stop it from scaling the group."))
            }
        }
    }

    async fn live_instances(&self) -> Result<AutoScalingGroup, Fault> {
        self.patiently(|| self.look_at_instances()).await
    }

    async fn look_at_instances(&self) -> Result<AutoScalingGroup, Fault> {
        let live = self.backend.auto_scaling_group(&self.id.name).await?;
        let mut live = live.ok_or(Fault::passing("Auto Scaling does not list the group."))?;
        live.instances.retain(|instance| !self.ended.contains(&instance.id));
        Ok(live)
    }

    async fn choose(&self, shrink: Shrink, live: &AutoScalingGroup) -> Result<BTreeSet<String>, Fault> {
        let (mut nodes, members) =
            (self.backend.nodes(NodeScope::Cluster).await?, Members::of(&self.id.name, Some(live)));
        nodes.retain(|node| members.has(node));
        let budgets = self.backend.budgets(BudgetScope::Cluster).await?.into_iter().collect();
        Ok(shrink.choose(&live.instances, &nodes, &self.pods_on(&nodes).await?, &budgets))
    }

    async fn end(&mut self, shrink: &mut Shrink, drained: &BTreeSet<String>) -> Result<(), Fault> {
        let make_room = || async {
            let Some(room) = shrink.room(&self.look_at_instances().await?) else { return Ok(None) };
            self.backend.resize(room).await.map(|()| Some(room))
        };
        shrink.size = self.patiently(make_room).await?.unwrap_or(shrink.size);
        for id in shrink.ending(&self.live_instances().await?.instances, drained) {
            self.patiently(|| self.end_instance(&id)).await?;
            self.ended.insert(id);
        }
        Ok(())
    }

    /// Each call lowers the size, so none is made for an instance that an unanswered one has already ended.
    async fn end_instance(&self, id: &str) -> Result<(), Fault> {
        if self.look_at_instances().await?.instances.iter().all(|instance| instance.id != id) {
            return Ok(());
        }
        let (backend, id) = (self.backend.clone(), id.to_owned());
        self.aws_writes.call(async move { backend.end_instance(&id).await }).await
    }
}
