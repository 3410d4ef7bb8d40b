//! The inputs of `ManagedNodeGroup`. Doc comments here are what users read in their SDK.
//!
//! `x-default` names the value that means the same as leaving a field out. It is never written
//! into a program's inputs.

mod autoscaling;
mod bootstrap;
mod capacity;
mod draft;
mod drain;
pub mod hidden;
mod ignored;
mod kubernetes;
mod machine;
mod origins;
mod rollout;
mod template;
mod updates;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::draft::Draft;
pub use self::ignored::Ignored;
pub use self::origins::Origins;
pub use self::rollout::Place;
pub use self::{
    autoscaling::*, bootstrap::*, capacity::*, drain::*, kubernetes::*, machine::*, template::*, updates::*,
};
use crate::eks::ami::{AmiType, OperatingSystem};
use crate::value::types::{Record, Type};
use crate::value::{Object, Path, Segment, TextMap};

/// An Amazon EKS managed node group, with the launch template that its inputs call for.
///
/// The preview says whether a change is made in place, rolls the nodes or replaces the group.
/// Nodes are never disturbed unless the program asks for it.
// No `Debug`: scripts and files may hold secrets.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Inputs {
    /// The name of the EKS cluster that the nodes join. In place of pulumi-eks's `cluster`, pass
    /// `cluster.eksCluster.name`.
    #[schemars(extend("x-foreign" = {
        "name": "cluster", "value": "the cluster's name, which for an eks.Cluster is cluster.eksCluster.name"
    }))]
    pub cluster_name: String,
    /// The ARN of the IAM role that the nodes run as. In place of pulumi-eks's `nodeRole`, pass
    /// `role.arn`.
    #[schemars(extend("x-foreign" = {"name": "nodeRole", "value": "the role's ARN, as in role.arn"}))]
    pub node_role_arn: String,
    /// The subnets to launch nodes in. Defaults to the cluster's at creation; removing the input
    /// keeps the group's subnets.
    pub subnet_ids: Option<BTreeSet<String>>,
    /// A fixed name for the group. A replacement must then delete the old group first, so prefer
    /// `nodeGroupNamePrefix` or the generated name.
    pub node_group_name: Option<String>,
    /// The start of a generated name, at most 37 characters.
    pub node_group_name_prefix: Option<String>,

    /// Instance types of one architecture. On-demand groups try them in this order; for Spot the
    /// order means nothing. Defaults to `t3.medium`; removing the input keeps the group's types.
    #[schemars(length(max = 20))]
    pub instance_types: Option<Vec<String>>,
    /// A single instance type.
    #[schemars(extend("x-deprecated" = "Use instanceTypes, with a list of one."))]
    pub instance_type: Option<String>,
    /// How the instances are bought.
    #[schemars(extend("x-default" = "ON_DEMAND"))]
    pub capacity_type: Option<CapacityType>,
    /// The number of nodes, and its bounds.
    pub scaling_config: Option<ScalingConfig>,
    /// Leaves the number of nodes to an autoscaler: `scalingConfig.desiredSize` then only gives the size of a
    /// new group.
    #[schemars(extend("x-default" = false))]
    pub ignore_scaling_changes: Option<bool>,
    /// A pool of instances that are initialised ahead of need.
    pub warm_pool_config: Option<WarmPoolConfig>,

    /// The nodes' operating system; the AMI type follows from it and from the instance types.
    /// Defaults to `AL2023`; removing the input keeps the group's system.
    pub operating_system: Option<OperatingSystem>,
    /// The exact AMI type. By default it follows from `operatingSystem` and `instanceTypes`. `CUSTOM` only
    /// says that another input names the image.
    #[schemars(extend("x-unset" = "CUSTOM"))]
    pub ami_type: Option<AmiType>,
    /// Whether to use the image with NVIDIA drivers. By default, EC2's data on the instance types
    /// decides.
    pub gpu: Option<bool>,
    /// The nodes' Kubernetes version, such as `"1.33"`. Defaults to the cluster's at creation, and
    /// then stays. Pass the cluster's `version` output to follow the cluster.
    pub version: Option<String>,
    /// The image release, such as `1.33.5-20251103`. By default the group takes the newest release when it is
    /// created or its `version` changes, and then keeps that release.
    pub release_version: Option<String>,
    /// Moves to AWS's newest release whenever the program runs, and never to an older one. It cannot be
    /// combined with `releaseVersion`.
    #[schemars(extend("x-default" = false))]
    pub follow_latest_release: Option<bool>,
    /// An image of your own. Its system comes from its name or platform, or else from `operatingSystem`, and
    /// its user data is written for that system.
    pub ami_id: Option<String>,

    /// How fast nodes are replaced during a roll.
    pub update_config: Option<UpdateConfig>,
    /// Automatic repair of unhealthy nodes.
    pub node_repair_config: Option<NodeRepairConfig>,
    /// Lets a roll terminate nodes whose pods cannot be evicted. It starts no roll by itself.
    #[schemars(extend("x-default" = false))]
    pub force_update_version: Option<bool>,
    /// The most that an edit may do to the nodes. An edit that needs more fails before anything is written.
    /// Defaults to the provider's `maxDisruption`, or else `Replace`.
    pub max_disruption: Option<Disruption>,
    /// How pods are evicted before their nodes end. Fields that you leave out come from the provider's
    /// `drain`.
    pub drain: Option<Drain>,
    /// With `BlueGreen`, an edit that would roll the nodes replaces the group instead, so that the old nodes stay
    /// until the pods have done well on the new ones. It still counts as `Roll` for `maxDisruption`.
    #[schemars(extend("x-default" = "Rolling"))]
    pub roll_strategy: Option<RollStrategy>,
    /// Any text, such as a date. Change it to get new nodes when nothing else has changed.
    pub roll_trigger: Option<String>,

    /// Kubernetes labels for the nodes.
    pub labels: Option<TextMap>,
    /// Kubernetes taints for the nodes.
    #[schemars(length(max = 50), extend("uniqueItems" = true))]
    pub taints: Option<Vec<Taint>>,

    /// The size in GiB of the disk that pods use: the root volume, or Bottlerocket's data volume.
    /// Defaults to the image's, which is 20, or 50 on Windows.
    #[schemars(range(min = 1, max = 65536))]
    pub disk_size: Option<i32>,
    /// SSH access to the nodes, or RDP on Windows.
    pub remote_access: Option<RemoteAccess>,

    /// The type, speed and encryption of the disk that pods use. You must also set `diskSize`.
    pub volume: Option<Volume>,
    /// More EBS volumes for each node. They are attached, but neither formatted nor mounted.
    #[schemars(length(max = 26), extend("uniqueItems" = true))]
    pub extra_volumes: Option<Vec<ExtraVolume>>,
    /// `true` requires session tokens for instance metadata, and `false` makes them optional. Either way the
    /// hop limit becomes 2, which lets pods use the node's IAM role. To prevent that, use `metadataOptions`
    /// instead.
    #[serde(rename = "enableIMDSv2")]
    pub enable_imdsv2: Option<bool>,
    /// Access to the instance metadata service, in detail. It must agree with `enableIMDSv2`.
    pub metadata_options: Option<MetadataOptions>,
    /// Security groups for the nodes, besides the cluster's.
    pub security_group_ids: Option<BTreeSet<String>>,
    /// Whether the cluster security group is attached along with `securityGroupIds`. Without it,
    /// those must let nodes and pods reach the API server.
    #[schemars(extend("x-default" = true))]
    pub attach_cluster_security_group: Option<bool>,
    /// Sends CloudWatch metrics every minute instead of every five minutes, for a fee.
    #[schemars(extend("x-default" = false))]
    pub detailed_monitoring: Option<bool>,
    /// Turns off some of each instance's cores or threads.
    pub cpu_options: Option<CpuOptions>,
    /// Lets the instances run Nitro Enclaves.
    #[schemars(extend("x-default" = false))]
    pub enable_enclaves: Option<bool>,
    /// A Capacity Reservation to launch into, or a Capacity Block with `capacityType`
    /// `CAPACITY_BLOCK`. `instanceTypes` must be its type, and only the subnets in its zone are used.
    pub capacity_reservation_id: Option<String>,
    /// Gives each node an Elastic Fabric Adapter on every network card that takes one. The group
    /// must be in one zone. It gets a cluster placement group of its own, unless
    /// `placementGroupName` or `capacityReservationId` is set.
    #[schemars(extend("x-default" = false))]
    pub enable_efa_support: Option<bool>,
    /// The zone for a group with EFA or a placement group: only the subnets in it are used.
    pub placement_group_availability_zone: Option<String>,
    /// A placement group of your own to launch into. It is never changed or deleted.
    pub placement_group_name: Option<String>,

    /// What the kubelet keeps back from pods. On Windows the launch template must then name the image.
    pub kubelet: Option<Kubelet>,
    /// Puts container images, pods' logs and their ephemeral storage on the instance's own NVMe disks.
    /// Windows does not support it.
    pub instance_store: Option<InstanceStore>,
    /// More flags for the kubelet, split as a shell would. Bottlerocket does not support it. On AL2 and
    /// Windows the launch template must then name the image.
    pub kubelet_extra_args: Option<String>,
    /// More arguments for `bootstrap.sh` on AL2, or for `Start-EKSBootstrap.ps1` on Windows, split as
    /// a shell would. The launch template must then name the image.
    pub bootstrap_extra_args: Option<String>,
    /// The most pods on a node. On AL2 and Windows the launch template must then name the image.
    #[schemars(range(min = 1, max = 65535))]
    pub max_pods: Option<i32>,
    /// More NodeConfigs, scripts or cloud-init parts for AL2023, after the generated ones.
    #[schemars(length(max = 100))]
    pub nodeadm_extra_options: Option<Vec<NodeadmOptions>>,
    /// Bottlerocket's settings as an object, with the top-level key `settings`. They are merged with
    /// the generated ones at every depth.
    pub bottlerocket_settings: Option<Object>,
    /// Scripts, containers and systemd units to run on each node.
    #[schemars(length(max = 100))]
    pub hooks: Option<Vec<Hook>>,
    /// Files to write on each node. Bottlerocket does not support them.
    #[schemars(length(max = 100))]
    pub file_assets: Option<Vec<FileAsset>>,
    /// What kind of group this is, in your own words. Hooks and files with `roles` apply only to groups whose
    /// role is in that list. Case does not matter.
    #[schemars(extend("x-default" = "Node"))]
    pub group_role: Option<String>,
    /// An HTTP proxy for the nodes' own traffic.
    pub egress_proxy: Option<EgressProxy>,
    /// The nodes' whole user data, as text or in base64. It must make them join the cluster: the launch
    /// template then names the image, and EKS adds nothing.
    pub user_data: Option<String>,

    /// A launch template of your own, in place of a built one. It is never changed or deleted.
    pub launch_template: Option<LaunchTemplate>,
    /// A launch template of your own to build on, for the fields that have no input. eksnodes copies it, and
    /// applies your other inputs to the copy. Yours is never changed or deleted.
    pub base_launch_template: Option<LaunchTemplate>,
    /// When to build a launch template.
    #[schemars(extend("x-default" = "WhenNeeded"))]
    pub launch_template_policy: Option<LaunchTemplatePolicy>,
    /// How many of the newest versions of a built launch template are kept. The default version
    /// and the one in use are kept beyond that.
    #[schemars(range(min = 1, max = 1000), extend("x-default" = 5))]
    pub launch_template_versions_to_keep: Option<i32>,

    /// AWS tags for the group, its built launch template and its Auto Scaling group. They are merged with the
    /// provider's `defaultTags`, and win over those. They do not reach instances; `instanceTags` do.
    pub tags: Option<TextMap>,
    /// Whether `tags` and `defaultTags` also go on the Auto Scaling group.
    #[schemars(extend("x-default" = true))]
    pub propagate_tags: Option<bool>,
    /// AWS tags for instances, their volumes and their network interfaces, from the first node on.
    pub instance_tags: Option<TextMap>,
    /// Tags that describe this group's nodes to the cluster autoscaler, so that it can grow the group from
    /// zero.
    pub autoscaler_hints: Option<AutoscalerHints>,
    /// The processes of the Auto Scaling group to suspend, such as `AZRebalance`.
    pub suspended_processes: Option<BTreeSet<ScalingProcess>>,
}

impl Inputs {
    /// The description of this struct. A test shows that there is one.
    pub fn record() -> &'static Record {
        static RECORD: LazyLock<Record> = LazyLock::new(|| Record::of::<Inputs>().unwrap_or_default());
        &RECORD
    }

    /// Whether `path` can lead to a value. Rules name inputs by text, and this catches their typos.
    pub(crate) fn has_path(path: &Path) -> bool {
        let start = Self::record().field(path.property()).map(|field| &field.kind);
        let end = path.segments().iter().skip(1).fold(start, |kind, segment| match (kind?, segment) {
            (Type::Record(record), Segment::Key(key)) => record.field(key).map(|field| &field.kind),
            (Type::Map(item), Segment::Key(_)) | (Type::List { item, .. }, Segment::Index(_)) => Some(item),
            (Type::Any, _) => kind,
            _ => None,
        });
        end.is_some() || path.property().starts_with("__")
    }
}
