//! The argument and the result of `getDrainForecast`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::change::forecast::{Block, Blocker, Fit, Forecast};
use crate::cloud::kubernetes::Workload;
use crate::inputs::Finding;
use crate::value::{Object, json};

/// Tells you what would happen to the pods if a node group were removed: the pods that move, the disruption
/// budgets that block, and whether each workload has room elsewhere. Pulumi's preview of a removal does not show
/// this.
///
/// It only reads. It fails if the group does not exist, or if it has nodes and the cluster's Kubernetes API
/// cannot be used. The result changes with the cluster, so do not use it as an input.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DrainForecastQuery {
    /// The name of the EKS cluster.
    pub cluster_name: String,
    /// The group's name in EKS, as its output `nodeGroupName` gives it.
    pub node_group_name: String,
}

/// What removing a node group would meet.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DrainForecast {
    /// The whole forecast in one line.
    summary: String,
    /// The risks that a preview would warn of, the worst first.
    findings: Vec<ForecastFinding>,
    /// About how many nodes an autoscaler must add for the workloads whose verdict is `NeedsNodes`.
    added_nodes: i32,
    /// The names of the group's nodes in Kubernetes.
    nodes: Vec<String>,
    /// The workloads with pods to evict. DaemonSets are not among them.
    workloads: Vec<MovingWorkload>,
    /// The disruption budgets that refuse to let some of those pods go.
    blocking_budgets: Vec<BlockingBudget>,
    /// The workloads that will have no room, even if every other group grows to its maximum.
    stranded_workloads: Vec<StrandedWorkload>,
}

/// A risk that the forecast has found.
#[derive(Serialize, JsonSchema)]
struct ForecastFinding {
    /// Its name in `drain.failPreviewOn`: `Stranded`, `Blocked`, `Downtime` or `Unavailable`.
    kind: String,
    /// What was found.
    message: String,
}

/// A workload with pods on the group.
#[derive(Serialize, JsonSchema)]
struct MovingWorkload {
    /// Its namespace.
    namespace: String,
    /// Its name.
    name: String,
    /// Such as `Deployment`, or `Pod` for one with no controller.
    kind: String,
    /// How many of its pods are on the group.
    pods: i32,
    /// `Fits`, `NeedsNodes` or `Stranded`. There is none for a job, or for a pod with no controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<String>,
}

/// A workload that will have no room.
#[derive(Serialize, JsonSchema)]
struct StrandedWorkload {
    /// Its namespace.
    namespace: String,
    /// Its name.
    name: String,
    /// Such as `Deployment`.
    kind: String,
    /// How many of its pods are looking for room that there is too little of.
    pods: i32,
    /// Such as `it selects kubernetes.io/arch=amd64`.
    reason: String,
}

/// A PodDisruptionBudget that blocks a drain.
#[derive(Serialize, JsonSchema)]
struct BlockingBudget {
    /// Its namespace.
    namespace: String,
    /// Its name.
    name: String,
    /// Why it blocks. `Never` means that it allows no eviction until the budget or the number of replicas
    /// changes. `ForNow` means that it waits for other pods to be Ready. `Overlap` means that it shares a pod
    /// with another budget.
    reason: String,
    /// The pods that it holds back, as `NAMESPACE/NAME`.
    pods: Vec<String>,
}

impl DrainForecast {
    pub fn result(forecast: Forecast) -> Object {
        let number = |pods: usize| i32::try_from(pods).unwrap_or(i32::MAX);
        let moving = |(workload, pods): (&Workload, &usize)| {
            let verdict = forecast.fits.workloads.get(workload).map(|(_, fit)| Fit::name(fit).into());
            let Workload { namespace, name, kind } = workload.clone();
            MovingWorkload { namespace, name, kind, pods: number(*pods), verdict }
        };
        let stranded = |(workload, pods, reason): (&Workload, usize, &str)| {
            let Workload { namespace, name, kind } = workload.clone();
            StrandedWorkload { namespace, name, kind, pods: number(pods), reason: reason.into() }
        };
        let risks = forecast.risks().into_iter().filter_map(|risk| Some((risk.finding?, risk.text)));
        let gaps = forecast.gaps.iter().map(|gap| (Finding::Unavailable, gap.clone()));
        let findings =
            risks.chain(gaps).map(|(kind, message)| ForecastFinding { kind: kind.to_string(), message });
        let blocking = |((namespace, name), Blocker { block, pods, .. })| {
            let reason = match block {
                Block::Overlap => "Overlap",
                Block::Never => "Never",
                Block::ForNow => "ForNow",
            };
            BlockingBudget { namespace, name, reason: reason.into(), pods: Vec::from_iter(pods) }
        };
        json::to_object(&Self {
            summary: forecast.summary(),
            findings: findings.collect(),
            added_nodes: number(forecast.fits.added_nodes),
            workloads: forecast.moving.iter().map(moving).collect(),
            stranded_workloads: forecast.fits.stranded().map(stranded).collect(),
            nodes: forecast.nodes,
            blocking_budgets: forecast.blockers.0.into_iter().map(blocking).collect(),
        })
    }
}
