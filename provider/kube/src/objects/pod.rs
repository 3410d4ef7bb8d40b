//! A Pod.

use eksnodes_model::cloud::kubernetes as model;
use eksnodes_model::value::TextMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::spec::Spec;
use super::{Condition, is_ready, seconds, unless_empty};

#[derive(Deserialize)]
pub(crate) struct Pod {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    namespace: String,
    name: String,
    uid: String,
    #[serde(default)]
    labels: TextMap,
    #[serde(default)]
    annotations: Annotations,
    #[serde(default)]
    owner_references: Vec<Owner>,
    creation_timestamp: Option<String>,
    deletion_timestamp: Option<String>,
}

#[derive(Default, Deserialize)]
struct Annotations {
    #[serde(rename = "kubernetes.io/config.mirror")]
    mirror: Option<IgnoredAny>,
    #[serde(rename = "karpenter.sh/do-not-disrupt")]
    do_not_disrupt: Option<String>,
    #[serde(rename = "cluster-autoscaler.kubernetes.io/safe-to-evict")]
    safe_to_evict: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Owner {
    kind: String,
    name: String,
    controller: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    conditions: Vec<Condition>,
    init_container_statuses: Vec<Container>,
    container_statuses: Vec<Container>,
}

/// Its messages are skipped, since a program may write anything into them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: String,
    restart_count: u32,
    state: ContainerState,
    last_state: ContainerState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerState {
    waiting: Option<Cause>,
    terminated: Option<Cause>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Cause {
    reason: String,
    exit_code: i32,
}

impl Container {
    /// "container web: CrashLoopBackOff, last ended with Error and exit code 139"
    fn failure(&self) -> Option<String> {
        let waits =
            self.state.waiting.iter().map(|it| it.reason.clone()).filter(|it| it != "PodInitializing");
        let crash = self.state.terminated.as_ref().or(self.last_state.terminated.as_ref());
        let crash = crash.filter(|it| it.exit_code != 0 || self.state.waiting.is_some());
        let crash = crash.map(|it| format!("last ended with {} and exit code {}", it.reason, it.exit_code));
        let causes = unless_empty(Vec::from_iter(waits.chain(crash)).join(", "))?;
        Some(format!("container {}: {causes}", self.name))
    }
}

impl From<Pod> for model::Pod {
    fn from(Pod { metadata, spec, status }: Pod) -> Self {
        let Annotations { mirror, do_not_disrupt, safe_to_evict } = metadata.annotations;
        let controller = metadata.owner_references.into_iter().find(|owner| owner.controller);
        let is_unscheduled = |it: &Condition| it.r#type == "PodScheduled" && it.status == "False";
        let containers = || status.init_container_statuses.iter().chain(&status.container_statuses);
        let readiness = status.conditions.iter().find(|it| it.r#type == "Ready");
        Self {
            name: metadata.name,
            uid: metadata.uid,
            node: unless_empty(spec.node_name.clone()),
            labels: metadata.labels,
            controller: controller.map(|owner| (owner.kind, owner.name)),
            is_mirror: mirror.is_some(),
            is_finished: matches!(&*status.phase, "Succeeded" | "Failed"),
            can_finish: matches!(&*spec.restart_policy, "OnFailure" | "Never"),
            is_ready: is_ready(&status.conditions),
            readiness_time: readiness
                .and_then(|it| seconds(it.last_transition_time.as_ref()?))
                .unwrap_or_default(),
            restarts: containers().map(|it| it.restart_count).max().unwrap_or_default(),
            why_failing: containers()
                .max_by_key(|it| (it.restart_count, it.failure().is_some()))
                .and_then(Container::failure),
            is_critical: matches!(
                &*spec.priority_class_name,
                "system-cluster-critical" | "system-node-critical"
            ),
            has_empty_dir: spec.volumes.iter().any(|volume| volume.empty_dir.is_some()),
            asks_to_stay: do_not_disrupt.as_deref() == Some("true")
                || safe_to_evict.as_deref() == Some("false"),
            creation_time: metadata.creation_timestamp.as_deref().and_then(seconds).unwrap_or_default(),
            // An end that cannot be read is far off: the pod is terminating, and is waited for.
            deletion_time: metadata.deletion_timestamp.map(|time| seconds(&time).unwrap_or(u32::MAX.into())),
            why_unscheduled: status.conditions.into_iter().find(is_unscheduled).and_then(|it| it.message),
            claims: spec
                .volumes
                .iter()
                .filter_map(|it| Some(it.claim.as_ref()?.claim_name.clone()))
                .collect(),
            needs: spec.into_needs(&metadata.namespace),
            namespace: metadata.namespace,
        }
    }
}
