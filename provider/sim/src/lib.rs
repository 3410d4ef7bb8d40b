//! A strict loopback stand-in for the AWS APIs behind managed node groups.
//!
//! One HTTP endpoint speaks the wire protocols of EKS, EC2, Auto Scaling, SSM, STS and a little of IAM. It refuses
//! what AWS refuses, launches model [`Node`]s, keeps a journal of [`Call`]s and can be given
//! [`Fault`]s. It shares no code with the provider, so that the two cannot share a mistake.
//! A [`ControlPlane`] gives one of its clusters a real Kubernetes API.
//!
//! ```
//! use eksnodes_sim::{Options, Service, Simulator, seed};
//! use serde_json::json;
//!
//! let aws = Simulator::start(Options::default())?;
//! let request = json!({
//!     "clusterName": seed::CLUSTER,
//!     "nodegroupName": "workers",
//!     "nodeRole": seed::NODE_ROLE,
//!     "subnets": seed::SUBNETS,
//!     "diskSize": 80,
//! });
//! aws.call(Service::Eks, "CreateNodegroup", request)?;
//! aws.settle();
//!
//! assert_eq!(aws.nodes(seed::CLUSTER, "workers")[0].disks[0].size, 80);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod autoscaling;
mod catalog;
mod clock;
mod cloud;
mod control_plane;
mod ec2;
mod eks;
mod error;
mod fault;
mod iam;
mod ids;
mod journal;
mod lag;
mod node;
mod options;
mod paging;
mod rate_limit;
mod region;
mod sandbox;
pub mod seed;
mod server;
mod simulator;
mod ssm;
mod sts;
mod tags;
mod tokens;
mod wire;

pub use autoscaling::AutoScalingGroup;
pub use control_plane::{ControlPlane, KubeCall, KubeFault, Kubelets, Pod, Workload};
pub use ec2::{LaunchTemplate, PlacementGroup, TemplateVersion};
pub use eks::{
    ApiServer, Failure, NodeGroup, Operation, RemoteAccess, RepairConfig, RepairOverride, Scaling, Status,
    Taint, TemplateRef, Update, UpdateConfig, UpdateStatus, WarmPoolConfig,
};
pub use error::AwsError;
pub use fault::{Effect, Fault};
pub use journal::{Call, Outcome};
pub use node::{Disk, MetadataOptions, Node, NodeTaint, Resources};
pub use options::{Options, Pace};
pub use sandbox::Sandbox;
pub use server::{JOURNAL_PATH, NODES_PATH};
pub use simulator::{Release, Simulator};
pub use tags::Tags;
pub use wire::Service;
