//! What a node does on its way into the cluster.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::TextMap;
use crate::value::words::words;

/// What the kubelet keeps back from pods. Each key that is left out keeps the image's own value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Kubelet {
    /// What is set aside for the kubelet and the container runtime, such as `{"memory": "1Gi"}`. The
    /// keys are `cpu`, `memory`, `ephemeral-storage` and `pid`.
    pub kube_reserved: Option<TextMap>,
    /// What is set aside for the rest of the operating system, with the same keys.
    pub system_reserved: Option<TextMap>,
    /// The kubelet evicts pods when less than this is left, such as `{"memory.available": "500Mi"}`.
    /// A value is a quantity or a percentage.
    pub eviction_hard: Option<TextMap>,
}

words! {
    /// What to do with the NVMe disks that some instance types come with. Their contents end with the instance.
    InstanceStore {
        /// Stripe them into one volume.
        Raid0 = "RAID0",
    }
}

/// Something that each node runs at every boot: a script, a container or a systemd unit. The fields that kops
/// also has mean the same here.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    /// The name of its systemd unit; `.service` is added unless it has a unit's suffix. Defaults
    /// to `eksnodes-hook-N`, counting the hooks that apply from 0.
    pub name: Option<String>,
    /// The values of `groupRole` that it applies to. Without any, it applies to every group.
    pub roles: Option<BTreeSet<String>>,
    /// Runs nothing. On Amazon Linux it also stops and disables the image's own unit of this name.
    #[schemars(extend("x-default" = false))]
    pub disabled: Option<bool>,
    /// Runs it before the kubelet, and keeps the node out of the cluster if it fails.
    #[schemars(extend("x-default" = false))]
    pub essential: Option<bool>,
    /// Units that start only after it. With `kubelet.service` here, it finishes before the node joins.
    pub before: Option<BTreeSet<String>>,
    /// Units that it needs, and starts after.
    pub requires: Option<BTreeSet<String>>,
    /// A script to run as root: bash unless it starts with `#!`, and PowerShell on Windows.
    pub script: Option<String>,
    /// The body of a systemd unit's `[Service]` section.
    pub manifest: Option<String>,
    /// Takes `manifest` as the whole unit. It cannot be combined with `before` or `requires`.
    #[schemars(extend("x-default" = false))]
    pub use_raw_manifest: Option<bool>,
    /// A privileged container to run on the host's network, with the host's files at `/rootfs`.
    pub exec_container: Option<ExecContainer>,
}

/// A container that a hook runs, on containerd.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExecContainer {
    /// The image. One in a private ECR repository is pulled with the node's role.
    pub image: String,
    /// The program and its arguments, in place of the image's entry point. On Bottlerocket it needs
    /// release 1.47.0 or later.
    pub command: Option<Vec<String>>,
    /// Environment variables.
    pub environment: Option<TextMap>,
}

/// A file that is written at the first boot, before any hook runs.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileAsset {
    /// Its absolute path. Missing folders are made.
    pub path: String,
    /// What it holds. Text that starts with `#!` is given Unix line endings; the rest is exact.
    pub content: Option<String>,
    /// Its permissions in octal. Windows does not support them.
    #[schemars(extend("x-default" = "0440"))]
    pub mode: Option<String>,
    /// Whether `content` is base64, to be decoded.
    #[schemars(extend("x-default" = false))]
    pub is_base64: Option<bool>,
    /// The values of `groupRole` that it applies to. Without any, it applies to every group.
    pub roles: Option<BTreeSet<String>>,
}

/// An HTTP proxy for the bootstrap, containerd, the kubelet and hooks. Pods need their own settings.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EgressProxy {
    /// Its URL, such as `http://proxy.example.com:3128`.
    pub url: String,
    /// Hosts, `.domains` and CIDRs to reach directly, such as VPC endpoints. Loopback, instance
    /// metadata, the VPC, the cluster's services and its private endpoint are added.
    pub no_proxy: Option<BTreeSet<String>>,
}

/// One more part of an AL2023 node's MIME user data.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeadmOptions {
    /// The part's text.
    pub content: String,
    /// Its type: `application/node.eks.aws` for a NodeConfig, `text/x-shellscript`, or another that
    /// cloud-init knows.
    pub content_type: String,
}
