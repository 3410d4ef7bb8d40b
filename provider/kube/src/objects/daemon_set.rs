//! A DaemonSet, read as the pod that it would make.

use eksnodes_model::cloud::kubernetes as model;
use eksnodes_model::value::TextMap;
use serde::Deserialize;

use super::spec::Spec;

#[derive(Deserialize)]
pub(crate) struct DaemonSet {
    metadata: Metadata,
    #[serde(default)]
    spec: WithTemplate,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    namespace: String,
    name: String,
    labels: TextMap,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WithTemplate {
    template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    metadata: Metadata,
    spec: Spec,
}

impl From<DaemonSet> for model::Pod {
    fn from(DaemonSet { metadata, spec: WithTemplate { template } }: DaemonSet) -> Self {
        Self {
            needs: template.spec.into_needs(&metadata.namespace),
            namespace: metadata.namespace,
            labels: template.metadata.labels,
            controller: Some(("DaemonSet".into(), metadata.name)),
            ..Self::default()
        }
    }
}
