//! Kubernetes and AWS, as a drain calls them.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use eksnodes_drain::{Backend, Level};
use eksnodes_kube::Kube;
use eksnodes_model::change::forecast::{Disturbance, Forecast};
use eksnodes_model::cloud::kubernetes::{
    Budget, BudgetScope, Eviction, Node, NodePatch, NodeScope, Pod, PodRef, PodScope, Replicas, Workload,
};
use eksnodes_model::cloud::{AutoScalingGroup, ConfigChange, Size};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::plan::drain::{Fault, Neighbours, hold};
use eksnodes_model::state::{LiveGroup, TemplateOwner};

use super::Executor;
use crate::failure::{Trying, kube_fault};
use crate::lookups::confirmed;
use crate::session::Operation;

#[derive(Clone)]
pub struct Cloud<'a> {
    operation: Operation<'a>,
    id: GroupId,
}

impl<'a> Cloud<'a> {
    pub(super) fn new(operation: Operation<'a>, id: GroupId) -> Self {
        Self { operation, id }
    }

    async fn kube(&self) -> Result<Arc<Kube>, Fault> {
        Ok(self.operation.lookups.kubernetes(&self.id.cluster).await?.api)
    }
}

impl Backend for Cloud<'_> {
    fn now(&self) -> Duration {
        SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }

    async fn tell(&self, level: Level, message: &str) {
        let log = self.operation.log;
        match level {
            Level::Status => log.status(message).await,
            Level::Info => log.info(message).await,
            Level::Warning => log.warn(message).await,
            Level::ClusterWarning => self.operation.warn_of_cluster(message).await,
        }
    }

    async fn connect(&self) -> Result<(), Fault> {
        self.operation.lookups.right_to_drain(&self.id.cluster).await
    }

    async fn nodes(&self, scope: NodeScope<'_>) -> Result<Vec<Node>, Fault> {
        self.kube().await?.nodes(scope).await.map_err(kube_fault)
    }

    async fn pods(&self, scope: PodScope<'_>) -> Result<Vec<Pod>, Fault> {
        self.kube().await?.pods(scope).await.map_err(kube_fault)
    }

    async fn budgets(&self, scope: BudgetScope<'_>) -> Result<Vec<Budget>, Fault> {
        self.kube().await?.budgets(scope).await.map_err(kube_fault)
    }

    async fn replicas(&self, workload: &Workload) -> Result<Replicas, Fault> {
        self.kube().await?.replicas(workload).await.map_err(kube_fault)
    }

    async fn patch(&self, patch: &NodePatch) -> Result<(), Fault> {
        self.kube().await?.patch_node(patch).await.map_err(kube_fault)
    }

    async fn evict(&self, pod: &PodRef) -> Result<Eviction, Fault> {
        self.kube().await?.evict(pod).await.map_err(kube_fault)
    }

    async fn forecast(&self, disturbance: &Disturbance) -> Result<Forecast, Fault> {
        Box::pin(self.operation.forecast(disturbance)).await
    }

    /// Read afresh, since this very run may be deleting the other groups.
    async fn neighbours(&self) -> Result<Neighbours, Fault> {
        const STEP: &str = "look at the cluster's other groups";
        let (lookups, GroupId { cluster, name: own }) = (self.operation.lookups, &self.id);
        let has_auto_mode =
            lookups.cluster_afresh(cluster).await.trying(STEP)?.is_some_and(|it| it.has_auto_mode);
        let names = lookups.aws.group_names(cluster).await.trying(STEP)?.into_iter();
        let ids = Vec::from_iter(names.filter(|name| name != own).map(|name| GroupId::new(cluster, &name)));
        let described =
            futures::future::try_join_all(Vec::from_iter(ids.iter().map(|id| lookups.aws.group(id))));
        let others = described.await.trying(STEP)?.into_iter().flatten();
        let groups =
            others.filter(|group| !group.status.is_beyond_repair()).map(|group| group.name).collect();
        Ok(Neighbours { has_auto_mode, groups })
    }

    async fn auto_scaling_group(&self, group: &str) -> Result<Option<AutoScalingGroup>, Fault> {
        let (lookups, id) = (self.operation.lookups, GroupId::new(&self.id.cluster, group));
        let Some(name) = lookups.auto_scaling_group_name(&id).await.trying("read the group")? else {
            return Ok(None);
        };
        let live = confirmed(|| lookups.aws.auto_scaling_group(&name), Option::is_some).await;
        Ok(live.trying("read the Auto Scaling group")?)
    }

    async fn write(&self, to: &AutoScalingGroup, write: &hold::Write) -> Result<(), Fault> {
        let written = self.operation.lookups.aws.write_hold(&to.name, write).await;
        Ok(written.trying("change the Auto Scaling group")?)
    }

    async fn resize(&self, size: Size) -> Result<(), Fault> {
        let mut executor = Executor::new(self.operation, LiveGroup::at(self.id.clone(), TemplateOwner::User));
        Ok(Box::pin(executor.configure(&ConfigChange::resizing(size))).await?)
    }

    async fn end_instance(&self, id: &str) -> Result<(), Fault> {
        Ok(self.operation.lookups.aws.end_instance(id).await.trying("end a drained instance")?)
    }
}
