//! A Node.

use eksnodes_model::cloud::kubernetes as model;
use eksnodes_model::inputs::{self, TaintEffect};
use eksnodes_model::value::TextMap;
use serde::Deserialize;

use super::{Condition, is_ready, seconds, unless_empty};

#[derive(Deserialize)]
pub(crate) struct Node {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: String,
    creation_timestamp: Option<String>,
    #[serde(default)]
    labels: TextMap,
    #[serde(default)]
    annotations: TextMap,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(rename = "providerID")]
    provider_id: String,
    unschedulable: bool,
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Taint {
    key: String,
    value: String,
    effect: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    allocatable: TextMap,
    conditions: Vec<Condition>,
    volumes_in_use: Vec<String>,
}

impl From<Node> for model::Node {
    fn from(Node { metadata, spec, status }: Node) -> Self {
        // `aws:///ZONE/INSTANCE`. A Fargate node's ends in something else.
        let instance = spec.provider_id.strip_prefix("aws://").and_then(|path| path.rsplit('/').next());
        Self {
            name: metadata.name,
            instance_id: instance.filter(|id| id.starts_with("i-")).map(String::from),
            labels: metadata.labels,
            annotations: metadata.annotations,
            taints: spec.taints.into_iter().filter_map(known).collect(),
            allocatable: model::Resources::parse(status.allocatable),
            is_ready: is_ready(&status.conditions),
            is_cordoned: spec.unschedulable,
            has_volumes_in_use: !status.volumes_in_use.is_empty(),
            creation_time: metadata.creation_timestamp.as_deref().and_then(seconds).unwrap_or_default(),
        }
    }
}

fn known(taint: Taint) -> Option<inputs::Taint> {
    let effect = TaintEffect::ALL.iter().copied().find(|effect| effect.in_kubernetes() == taint.effect)?;
    Some(inputs::Taint { key: taint.key, value: unless_empty(taint.value), effect })
}
