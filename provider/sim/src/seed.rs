//! What exists when the simulator starts.

pub const REGION: &str = "us-west-2";
pub const ACCOUNT: &str = "123456789012";

/// Any access key acts in [`ACCOUNT`]; this is the one that the simulator suggests.
pub const ACCESS_KEY: &str = "simulator";
/// Only a control plane verifies signatures. Elsewhere any secret will do.
pub const SECRET_KEY: &str = "simulator";
/// Who calls with any such key.
pub const CALLER: &str = "arn:aws:iam::123456789012:user/simulator";

/// The one token that STS takes as a web identity.
pub const WEB_IDENTITY_TOKEN: &str = "simulated-web-identity";
/// An account in which nothing exists.
pub const OTHER_ACCOUNT: &str = "210987654321";
/// Calls signed with this key act in [`OTHER_ACCOUNT`].
pub const OTHER_ACCOUNT_ACCESS_KEY: &str = "other-account";

/// Kubernetes 1.33.
pub const CLUSTER: &str = "demo";
/// Kubernetes 1.31, old enough for Amazon Linux 2.
pub const LEGACY_CLUSTER: &str = "legacy";
/// Kubernetes 1.35, new enough for Windows Server 2025.
pub const NEXT_CLUSTER: &str = "next";
/// Kubernetes 1.33 with IPv6 services.
pub const IPV6_CLUSTER: &str = "ipv6";

pub const SERVICE_IPV4_CIDR: &str = "172.20.0.0/16";
pub const SERVICE_IPV6_CIDR: &str = "fd30:1c53:5f8a::/108";

pub const VPC: &str = "vpc-0a1b2c3d4e5f60001";
pub const VPC_CIDR: &str = "10.0.0.0/16";
pub const ZONES: [&str; 3] = ["us-west-2a", "us-west-2b", "us-west-2c"];
pub const ZONE_IDS: [&str; 3] = ["usw2-az1", "usw2-az2", "usw2-az3"];
/// One private subnet in each of [`ZONES`], shared by all clusters.
pub const SUBNETS: [&str; 3] =
    ["subnet-0a1b2c3d4e5f6000a", "subnet-0a1b2c3d4e5f6000b", "subnet-0a1b2c3d4e5f6000c"];

/// The cluster security group of every cluster.
pub const CLUSTER_SECURITY_GROUP: &str = "sg-0a1b2c3d4e5f60000";
pub const SECURITY_GROUPS: [&str; 2] = ["sg-0a1b2c3d4e5f60001", "sg-0a1b2c3d4e5f60002"];

/// Any other role in [`ACCOUNT`] works too, except [`UNTRUSTED_ROLE`].
pub const NODE_ROLE: &str = "arn:aws:iam::123456789012:role/demo-node";
/// A role that trusts nobody: nodes cannot use it and callers cannot assume it.
pub const UNTRUSTED_ROLE: &str = "arn:aws:iam::123456789012:role/untrusted";

pub const KEY_PAIR: &str = "ops";
pub const OTHER_KEY_PAIR: &str = "oncall";

/// An On-Demand reservation of `m5.large` in the second zone.
pub const RESERVATION: &str = "cr-0a1b2c3d4e5f60001";
/// An On-Demand reservation of `p5.48xlarge` in the first zone.
pub const GPU_RESERVATION: &str = "cr-0a1b2c3d4e5f60002";
/// A Capacity Block of `p5.48xlarge` in the second zone.
pub const CAPACITY_BLOCK: &str = "cr-0a1b2c3d4e5f60003";
pub const EXPIRED_RESERVATION: &str = "cr-0a1b2c3d4e5f60004";

/// A snapshot of [`SNAPSHOT_GIB`].
pub const SNAPSHOT: &str = "snap-0a1b2c3d4e5f60001";
pub const SNAPSHOT_GIB: u32 = 30;

/// A private x86 image built on Amazon Linux 2023: 20 GiB at `/dev/xvda`.
pub const CUSTOM_AL2023_IMAGE: &str = "ami-0c0570000000a2023";
/// The same for Arm.
pub const CUSTOM_AL2023_ARM_IMAGE: &str = "ami-0c0570000000b2023";
/// A private x86 image built on Bottlerocket: 2 GiB at `/dev/xvda` and 20 GiB at `/dev/xvdb`.
pub const CUSTOM_BOTTLEROCKET_IMAGE: &str = "ami-0c05700000000b077";
/// A private Windows image: 50 GiB at `/dev/sda1`.
pub const CUSTOM_WINDOWS_IMAGE: &str = "ami-0c057000000002022";
/// A private x86 Ubuntu image: 30 GiB at `/dev/sda1`. It joins with any user data.
pub const CUSTOM_UBUNTU_IMAGE: &str = "ami-0c057000000002404";

/// The same under the name that Canonical gives its images for EKS.
pub const CANONICAL_UBUNTU_IMAGE: &str = "ami-0c05700000000ca24";

/// The environment variables that point an AWS SDK at the seeded account behind `endpoint`.
pub fn environment(endpoint: &str) -> [(&'static str, String); 5] {
    [
        ("AWS_ENDPOINT_URL", endpoint),
        ("AWS_REGION", REGION),
        ("AWS_ACCESS_KEY_ID", ACCESS_KEY),
        ("AWS_SECRET_ACCESS_KEY", SECRET_KEY),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ]
    .map(|(name, value)| (name, value.to_owned()))
}
