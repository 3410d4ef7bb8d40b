//! A PodDisruptionBudget.

use eksnodes_model::cloud::kubernetes as model;
use serde::Deserialize;

use super::Selector;

#[derive(Deserialize)]
pub(crate) struct Budget {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
struct Metadata {
    namespace: String,
    name: String,
    #[serde(default)]
    generation: i64,
    #[serde(default, rename = "resourceVersion")]
    revision: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    selector: Option<Selector>,
    unhealthy_pod_eviction_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: Option<i64>,
    expected_pods: i32,
    desired_healthy: i32,
    current_healthy: i32,
    disruptions_allowed: i32,
}

impl From<Budget> for model::Budget {
    fn from(Budget { metadata, spec, status }: Budget) -> Self {
        let is_current = status.observed_generation.is_some_and(|seen| seen >= metadata.generation);
        Self {
            namespace: metadata.namespace,
            name: metadata.name,
            revision: metadata.revision,
            selector: spec.selector.map(Into::into),
            status: is_current.then_some(model::BudgetStatus {
                expected_pods: status.expected_pods,
                desired_healthy: status.desired_healthy,
                current_healthy: status.current_healthy,
                disruptions_allowed: status.disruptions_allowed,
            }),
            lets_unready_pods_go: spec.unhealthy_pod_eviction_policy == "AlwaysAllow",
        }
    }
}
