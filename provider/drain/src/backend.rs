//! All that a drain asks of the world.

use std::time::Duration;

use eksnodes_model::change::forecast::{Disturbance, Forecast};
use eksnodes_model::cloud::kubernetes::{
    Budget, BudgetScope, Eviction, Node, NodePatch, NodeScope, Pod, PodRef, PodScope, Replicas, Workload,
};
use eksnodes_model::cloud::{AutoScalingGroup, Size};
use eksnodes_model::plan::drain::{Fault, Neighbours, hold};

/// How a message is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    /// Until the next one takes its place.
    Status,
    Info,
    Warning,
    /// A warning that the user need hear only once for each cluster.
    ClusterWarning,
}

/// A call that is under way.
pub trait Call<T>: Future<Output = Result<T, Fault>> + Send {}

impl<T, F: Future<Output = Result<T, Fault>> + Send> Call<T> for F {}

/// One cluster, as the drain of one of its groups sees it. Each call is one attempt.
pub trait Backend: Clone + Send + Sync {
    /// Since the epoch.
    fn now(&self) -> Duration;
    fn tell(&self, level: Level, message: &str) -> impl Future<Output = ()> + Send;

    /// Makes sure that Kubernetes lets us drain. A fault says why not, and the fix, in whole sentences.
    fn connect(&self) -> impl Call<()>;
    fn nodes(&self, scope: NodeScope<'_>) -> impl Call<Vec<Node>>;
    fn pods(&self, scope: PodScope<'_>) -> impl Call<Vec<Pod>>;
    fn budgets(&self, scope: BudgetScope<'_>) -> impl Call<Vec<Budget>>;
    fn replicas(&self, workload: &Workload) -> impl Call<Replicas>;
    fn patch(&self, patch: &NodePatch) -> impl Call<()>;
    fn evict(&self, pod: &PodRef) -> impl Call<Eviction>;

    /// From the cluster as it is now, and from the run's other edits that are under way.
    fn forecast(&self, disturbance: &Disturbance) -> impl Call<Forecast>;
    fn neighbours(&self) -> impl Call<Neighbours>;
    /// That of the node group with this name.
    fn auto_scaling_group(&self, group: &str) -> impl Call<Option<AutoScalingGroup>>;
    fn write(&self, to: &AutoScalingGroup, write: &hold::Write) -> impl Call<()>;
    /// Tells EKS these sizes of the group, and waits until it has applied them.
    fn resize(&self, size: Size) -> impl Call<()>;
    /// Terminates the instance, and lowers its group's size by one.
    fn end_instance(&self, id: &str) -> impl Call<()>;
}
