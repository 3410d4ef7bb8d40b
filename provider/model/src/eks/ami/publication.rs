//! The names under which AWS publishes EKS's images, in SSM and in EC2.

use super::{AmiType, Architecture, OperatingSystem};
use crate::eks::Minor;

impl AmiType {
    /// The SSM path under which AWS publishes `release` of this type, or the newest one. Only the
    /// newest Windows image is published.
    pub fn parameter_path(self, version: Minor, release: Option<&str>) -> String {
        let (architecture, variant) = (self.architecture(), self.variant());
        let dated = match release.and_then(|release| release.split_once('-')) {
            Some((_, date)) => format!("{}-v{date}", self.image_family(version)),
            None => "recommended".into(),
        };
        let path = match self.os() {
            OperatingSystem::AL2023 => {
                format!("eks/optimized-ami/{version}/amazon-linux-2023/{architecture}/{variant}/{dated}")
            }
            OperatingSystem::AL2 => format!("eks/optimized-ami/{version}/amazon-linux-2{variant}/{dated}"),
            OperatingSystem::Bottlerocket => {
                let leaf = release.and_then(|release| release.split('-').next()).unwrap_or("latest");
                format!("bottlerocket/aws-k8s-{version}{variant}/{architecture}/{leaf}")
            }
            OperatingSystem::Windows => format!("ami-windows-latest/{}", self.image_family(version)),
        };
        format!("/aws/service/{path}")
    }

    /// What the names of all this type's images for `version` start with.
    pub(crate) fn image_family(self, version: Minor) -> String {
        let (architecture, variant) = (self.architecture(), self.variant());
        match self.os() {
            OperatingSystem::AL2023 => format!("amazon-eks-node-al2023-{architecture}-{variant}-{version}"),
            OperatingSystem::AL2 => format!("amazon-eks{variant}-node-{version}"),
            OperatingSystem::Bottlerocket => {
                let machine = if architecture == Architecture::Arm { "aarch64" } else { "x86_64" };
                format!("bottlerocket-aws-k8s-{version}{variant}-{machine}")
            }
            OperatingSystem::Windows => format!("Windows_Server-{variant}-EKS_Optimized-{version}"),
        }
    }

    /// What tells this type from its system's others, as the system's names spell it.
    fn variant(self) -> String {
        let suffixes = |all: [(&str, &str); 2]| {
            all.iter().filter(|(word, _)| self.is(word)).map(|(_, suffix)| *suffix).collect()
        };
        match self.os() {
            OperatingSystem::AL2023 => self.as_str().rsplit('_').next().unwrap_or_default().to_lowercase(),
            OperatingSystem::AL2 => suffixes([("GPU", "-gpu"), ("ARM", "-arm64")]),
            OperatingSystem::Bottlerocket => suffixes([("NVIDIA", "-nvidia"), ("FIPS", "-fips")]),
            OperatingSystem::Windows => {
                let year = self.as_str().split('_').nth(2).unwrap_or_default();
                format!("{year}-English-{}", if self.is("FULL") { "Full" } else { "Core" })
            }
        }
    }
}
