//! What AWS says about the things that inputs refer to.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::cloud::TemplateVersion;
use crate::eks::Minor;
use crate::eks::ami::{Accelerator, AmiType, Architecture, OperatingSystem};
use crate::inputs::VolumeType;

/// Whatever has been looked up. What has not counts as unknown.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub region: String,
    pub cluster: Option<Cluster>,
    /// It was looked up, and EKS does not know it.
    pub cluster_is_missing: bool,
    /// EC2 does not know the image that `Resolver::image_to_launch` asked for.
    pub image_is_missing: bool,
    /// `None` for a subnet that EC2 does not know.
    pub subnets: BTreeMap<String, Option<Subnet>>,
    /// The VPC's routes. Few groups need them, and IAM may deny them.
    pub routes: Routes,
    /// AWS no longer has the image that `Resolver::image_to_confirm` asked for.
    pub release_is_withdrawn: bool,
    /// The address ranges of the cluster's VPC. Only a proxy needs them.
    pub vpc_cidrs: Vec<String>,
    /// `None` for a name that EC2 does not know.
    pub instance_types: BTreeMap<String, Option<InstanceType>>,
    /// `None` for a security group that EC2 does not know. Like the next two, it is empty if IAM denies the look-up.
    pub security_groups: BTreeMap<String, Option<()>>,
    /// The size of each snapshot in GiB.
    pub snapshots: BTreeMap<String, Option<i32>>,
    /// The zones that offer each instance type.
    pub offerings: BTreeMap<String, Option<BTreeSet<String>>>,
    /// The strategy of the user's own placement group, or `Some(None)` if there is no such group.
    pub placement_strategy: Option<Option<String>>,
    /// The version of the user's own launch template that the inputs name.
    pub user_template: Option<TemplateVersion>,
    /// The version that `baseLaunchTemplate` stands for, or `Some(None)` if it has been deleted.
    pub base_template: Option<Option<TemplateVersion>>,
    /// Whether another group uses the template that this one was imported with.
    pub template_is_shared: bool,
    /// The published image that `Resolver::image_wanted` asked for, or `Some(None)` if there is none.
    pub stock_image: Option<Option<StockImage>>,
}

impl Facts {
    /// The value of [`crate::inputs::hidden::SUBNET_ZONES`].
    pub fn subnet_zones(&self) -> serde_json::Value {
        self.subnets
            .iter()
            .filter_map(|(id, subnet)| Some((id, subnet.as_ref()?.zone.name.as_str())))
            .collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub version: Minor,
    pub status: String,
    pub subnets: Vec<String>,
    pub security_group: Option<String>,
    pub vpc: Option<String>,
    pub endpoint: String,
    pub private_endpoint: bool,
    pub public_endpoint: bool,
    pub public_access_cidrs: Vec<String>,
    /// In base64.
    pub certificate_authority: String,
    pub service_cidr: String,
    pub ipv6: bool,
    pub config_map: ConfigMapUse,
    /// EKS then starts nodes for pods that have none.
    pub has_auto_mode: bool,
}

/// What say the config map `aws-auth` has in who may join a cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ConfigMapUse {
    #[default]
    None,
    BesideAccessEntries,
    Alone,
}

impl Cluster {
    /// It will take a new group once it has finished.
    pub fn is_busy(&self) -> bool {
        matches!(&*self.status, "CREATING" | "UPDATING")
    }

    /// Of a status that we do not know, EKS is the judge.
    pub(crate) fn refuses_groups(&self) -> bool {
        matches!(&*self.status, "DELETING" | "FAILED" | "PENDING")
    }
}

#[derive(Clone, Debug, Default)]
pub struct InstanceType {
    /// `None` for one that EKS has no image for, such as a Mac.
    pub architecture: Option<Architecture>,
    pub vcpus: i32,
    pub memory_mib: i64,
    /// On the default network card.
    pub interfaces: i32,
    pub addresses_per_interface: i32,
    /// Of any maker.
    pub gpus: i32,
    pub nvidia_gpus: i32,
    pub amd_gpus: i32,
    pub neuron_devices: i32,
    pub neuron_cores: i32,
    /// Chips of other kinds, such as FPGAs and video encoders.
    pub has_other_accelerators: bool,
    pub efa_cards: Vec<EfaCard>,
    /// All of its NVMe disks together.
    pub instance_store_gb: i64,
    pub runs_enclaves: bool,
    pub placement_strategies: Vec<String>,
    pub processor: Processor,
    pub is_current: bool,
    pub is_burstable: bool,
    pub is_bare_metal: bool,
}

/// A network card that takes an Elastic Fabric Adapter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EfaCard {
    pub index: i32,
    /// Whether the adapter can also carry IP traffic.
    pub carries_ip: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Processor {
    pub cores: i32,
    pub threads_per_core: i32,
    /// Empty for a type that takes no CPU options.
    pub valid_cores: Vec<i32>,
    pub valid_threads_per_core: Vec<i32>,
}

/// What never changes of a Capacity Reservation. Check keeps it with the inputs, so that the
/// program still runs after the reservation has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reservation {
    pub instance_type: String,
    pub zone: String,
    pub is_capacity_block: bool,
}

/// Where each subnet of a VPC sends traffic that leaves it.
#[derive(Clone, Debug, Default)]
pub struct Routes {
    pub by_subnet: BTreeMap<String, Egress>,
    /// For the subnets that have no route table of their own.
    pub main: Option<Egress>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Egress {
    /// Straight to an internet gateway.
    Public,
    /// Through a NAT gateway or the like.
    Private,
    Unrouted,
}

impl Routes {
    pub fn of(&self, subnet: &str) -> Option<Egress> {
        self.by_subnet.get(subnet).copied().or(self.main)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subnet {
    pub zone: Zone,
    pub free_addresses: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Zone {
    pub name: String,
    pub id: Option<String>,
}

impl InstanceType {
    pub fn accelerator(&self) -> Option<Accelerator> {
        match (self.nvidia_gpus, self.neuron_devices) {
            (1.., _) => Some(Accelerator::Nvidia),
            (_, 1..) => Some(Accelerator::Neuron),
            _ => None,
        }
    }
}

/// One release of one of EKS's AMI types.
#[derive(Clone, Debug, PartialEq)]
pub struct StockImage {
    pub id: String,
    pub release: String,
}

/// An AMI as EC2 describes it.
#[derive(Clone, Debug, Default)]
pub struct MachineImage {
    pub name: String,
    pub description: String,
    pub is_windows: bool,
    pub architecture: Option<Architecture>,
    pub root_device: String,
    /// GiB by device.
    pub disks: BTreeMap<String, i32>,
    pub disk_types: BTreeMap<String, VolumeType>,
}

impl MachineImage {
    /// The type, version and release that the image claims to be. Anybody can give an image such a
    /// name, so only its id in SSM proves it.
    pub fn claimed_release(&self) -> Option<(AmiType, Minor, String)> {
        let version = self.name.split('-').find_map(Minor::parse)?;
        AmiType::ALL.iter().find_map(|&candidate| {
            let build = self.name.strip_prefix(&candidate.image_family(version))?;
            let release = match candidate.os() {
                OperatingSystem::Windows => format!("{version}{build}"),
                OperatingSystem::Bottlerocket => build.strip_prefix("-v")?.into(),
                // The name lacks the kubelet's patch number.
                OperatingSystem::AL2023 | OperatingSystem::AL2 => {
                    let kubelet = self.description.split_once("k8s: ")?.1.split([',', ')']).next()?;
                    format!("{kubelet}-{}", build.strip_prefix("-v")?)
                }
            };
            Some((candidate, version, release))
        })
    }
}
