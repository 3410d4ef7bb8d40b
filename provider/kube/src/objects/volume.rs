//! A PersistentVolume. It names its claim, which saves listing those.

use eksnodes_model::cloud::kubernetes as model;
use serde::Deserialize;

use super::NodeSelector;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Volume {
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    claim_ref: Option<Claim>,
    node_affinity: Affinity,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Claim {
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Affinity {
    required: NodeSelector,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: String,
}

impl From<Volume> for model::Volume {
    fn from(Volume { spec, status }: Volume) -> Self {
        // One that has outlived its claim still names it, and a new claim may have that name.
        let claim = spec.claim_ref.filter(|_| !matches!(&*status.phase, "Released" | "Failed"));
        Self {
            claim: claim.map(|it| (it.namespace, it.name)),
            node_affinity: spec.node_affinity.required.into(),
        }
    }
}
