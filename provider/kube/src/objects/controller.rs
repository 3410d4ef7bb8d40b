//! A Deployment, a StatefulSet or a ReplicaSet. Its pod template, which may hold secrets, is skipped.

use eksnodes_model::cloud::kubernetes::Replicas;
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
pub(crate) struct Controller {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    deletion_timestamp: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct Spec {
    replicas: Option<usize>,
}

impl From<Controller> for Replicas {
    fn from(Controller { metadata, spec }: Controller) -> Self {
        match metadata.deletion_timestamp {
            Some(_) => Self::Deleted,
            None => spec.replicas.map_or(Self::Unknown, Self::Wanted),
        }
    }
}
