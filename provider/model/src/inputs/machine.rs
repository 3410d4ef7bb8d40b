//! The instances' disks and processors, and the ways into them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::words::words;

/// SSH access to the nodes, or RDP on Windows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RemoteAccess {
    /// The name of an EC2 key pair. Without a launch template, EKS also opens the port, to the
    /// whole internet unless `sourceSecurityGroupIds` is set. With one, no port is opened.
    pub ec2_ssh_key: Option<String>,
    /// The security groups that may connect. If the group has a launch template, open the port in one of
    /// `securityGroupIds` instead.
    pub source_security_group_ids: Option<BTreeSet<String>>,
}

words! {
    /// A kind of EBS volume.
    VolumeType {
        /// General purpose SSD, with IOPS and throughput set apart from size.
        Gp3 = "gp3",
        /// General purpose SSD, whose speed follows its size.
        Gp2 = "gp2",
        /// Provisioned IOPS SSD.
        Io1 = "io1",
        /// Provisioned IOPS SSD of higher durability.
        Io2 = "io2",
        /// Throughput optimised HDD. It cannot boot.
        St1 = "st1",
        /// Cold HDD. It cannot boot.
        Sc1 = "sc1",
        /// Magnetic.
        Standard = "standard",
    }
}

/// The type, speed and encryption of the disk that `diskSize` sizes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    /// The kind of EBS volume.
    #[serde(rename = "type")]
    #[schemars(extend("x-default" = "gp3"))]
    pub kind: Option<VolumeType>,
    /// I/O operations per second: optional for gp3, required for io1 and io2.
    #[schemars(range(min = 100), extend("x-default" = 3000))]
    pub iops: Option<i32>,
    /// MiB per second, for gp3.
    #[schemars(range(min = 125, max = 2000), extend("x-default" = 125))]
    pub throughput: Option<i32>,
    /// Encrypts every volume of the node, Bottlerocket's root volume and `extraVolumes` included.
    #[schemars(extend("x-default" = false))]
    pub encrypted: Option<bool>,
    /// The KMS key to encrypt with, which implies `encrypted`. Its policy must let the role
    /// `AWSServiceRoleForAutoScaling` use it.
    pub kms_key_id: Option<String>,
    /// A snapshot to start the volume from, such as one with container images in it. This works only
    /// on Bottlerocket, since elsewhere pods use the root volume, which comes from the image.
    pub snapshot_id: Option<String>,
}

impl Volume {
    pub fn is_encrypted(&self) -> bool {
        self.encrypted == Some(true) || self.kms_key_id.is_some()
    }
}

/// One more EBS volume for each node, deleted with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExtraVolume {
    /// The device to attach it as, such as `/dev/xvdf`.
    pub device_name: String,
    /// The size in GiB.
    #[schemars(range(min = 1, max = 65536))]
    pub size: i32,
    /// The kind of EBS volume.
    #[serde(rename = "type")]
    #[schemars(extend("x-default" = "gp3"))]
    pub kind: Option<VolumeType>,
    /// I/O operations per second: optional for gp3, required for io1 and io2.
    #[schemars(range(min = 100), extend("x-default" = 3000))]
    pub iops: Option<i32>,
    /// MiB per second, for gp3.
    #[schemars(range(min = 125, max = 2000), extend("x-default" = 125))]
    pub throughput: Option<i32>,
    /// Encrypts this volume. It is encrypted anyway if `volume` is.
    #[schemars(extend("x-default" = false))]
    pub encrypted: Option<bool>,
    /// The KMS key to encrypt with, which implies `encrypted`. Defaults to that of `volume`.
    pub kms_key_id: Option<String>,
    /// A snapshot to start the volume from. `size` must be at least the snapshot's.
    pub snapshot_id: Option<String>,
}

impl ExtraVolume {
    /// Its own settings, apart from name and size.
    pub fn volume(&self) -> Volume {
        let Self { kind, iops, throughput, encrypted, kms_key_id, snapshot_id, device_name: _, size: _ } =
            self.clone();
        Volume { kind, iops, throughput, encrypted, kms_key_id, snapshot_id }
    }
}

words! {
    /// Whether instance metadata needs a session token.
    HttpTokens {
        /// IMDSv2 only.
        Required = "required",
        /// IMDSv1 as well.
        Optional = "optional",
    }
}

words! {
    /// Whether the instance metadata service answers.
    HttpEndpoint {
        /// It answers.
        Enabled = "enabled",
        /// It does not. EKS's own images cannot join a cluster without it.
        Disabled = "disabled",
    }
}

/// Access to the instance metadata service.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MetadataOptions {
    /// Whether a session token is needed. By default the image decides; AL2023 needs one.
    pub http_tokens: Option<HttpTokens>,
    /// How many network hops a session token may travel. With 1, and with tokens required, pods off the host
    /// network cannot use the node's IAM role. Defaults to 1 on EKS's AL2023 images, as without a launch
    /// template, and to 2 on other systems and with `amiId`.
    #[schemars(range(min = 1, max = 64))]
    pub http_put_response_hop_limit: Option<i32>,
    /// Whether the service answers.
    #[schemars(extend("x-default" = "enabled"))]
    pub http_endpoint: Option<HttpEndpoint>,
}

/// How much of each instance's processor is switched on. The price stays the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CpuOptions {
    /// The number of cores. Defaults to all of them.
    #[schemars(range(min = 1, max = 4096))]
    pub core_count: Option<i32>,
    /// 1 turns simultaneous multithreading off. Defaults to the instance type's own number.
    #[schemars(range(min = 1, max = 2))]
    pub threads_per_core: Option<i32>,
}
