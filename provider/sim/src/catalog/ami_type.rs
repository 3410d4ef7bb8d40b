//! The stock AMI types, and how AWS names their images and parameters.

use super::Arch::{self, Arm, X86};
use super::Minor;
use crate::error::code::INVALID_PARAMETER;
use crate::error::{Result, refuse};

/// An operating system, as far as it decides how a node boots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Al2,
    Al2023,
    Bottlerocket,
    Windows,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    Standard,
    Nvidia,
    Neuron,
    Fips,
    NvidiaFips,
    Core(u16),
    Full(u16),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct AmiType {
    pub name: &'static str,
    pub family: Family,
    pub arch: Arch,
    pub variant: Variant,
}

use Family::{Al2, Al2023, Bottlerocket, Windows};
use Variant::{Core, Fips, Full, Neuron, Nvidia, NvidiaFips, Standard};

impl AmiType {
    pub const ALL: &[Self; 22] = &[
        Self::new("AL2023_x86_64_STANDARD", Al2023, X86, Standard),
        Self::new("AL2023_ARM_64_STANDARD", Al2023, Arm, Standard),
        Self::new("AL2023_x86_64_NVIDIA", Al2023, X86, Nvidia),
        Self::new("AL2023_ARM_64_NVIDIA", Al2023, Arm, Nvidia),
        Self::new("AL2023_x86_64_NEURON", Al2023, X86, Neuron),
        Self::new("AL2_x86_64", Al2, X86, Standard),
        Self::new("AL2_x86_64_GPU", Al2, X86, Nvidia),
        Self::new("AL2_ARM_64", Al2, Arm, Standard),
        Self::new("BOTTLEROCKET_x86_64", Bottlerocket, X86, Standard),
        Self::new("BOTTLEROCKET_ARM_64", Bottlerocket, Arm, Standard),
        Self::new("BOTTLEROCKET_x86_64_FIPS", Bottlerocket, X86, Fips),
        Self::new("BOTTLEROCKET_ARM_64_FIPS", Bottlerocket, Arm, Fips),
        Self::new("BOTTLEROCKET_x86_64_NVIDIA", Bottlerocket, X86, Nvidia),
        Self::new("BOTTLEROCKET_ARM_64_NVIDIA", Bottlerocket, Arm, Nvidia),
        Self::new("BOTTLEROCKET_x86_64_NVIDIA_FIPS", Bottlerocket, X86, NvidiaFips),
        Self::new("BOTTLEROCKET_ARM_64_NVIDIA_FIPS", Bottlerocket, Arm, NvidiaFips),
        Self::new("WINDOWS_CORE_2019_x86_64", Windows, X86, Core(2019)),
        Self::new("WINDOWS_FULL_2019_x86_64", Windows, X86, Full(2019)),
        Self::new("WINDOWS_CORE_2022_x86_64", Windows, X86, Core(2022)),
        Self::new("WINDOWS_FULL_2022_x86_64", Windows, X86, Full(2022)),
        Self::new("WINDOWS_CORE_2025_x86_64", Windows, X86, Core(2025)),
        Self::new("WINDOWS_FULL_2025_x86_64", Windows, X86, Full(2025)),
    ];

    const fn new(name: &'static str, family: Family, arch: Arch, variant: Variant) -> Self {
        Self { name, family, arch, variant }
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        match Self::ALL.iter().find(|ami_type| ami_type.name == name) {
            Some(ami_type) => Ok(ami_type),
            None => refuse!(INVALID_PARAMETER, "{name} is not a stock AMI type"),
        }
    }

    pub fn exists_for(&self, minor: Minor) -> bool {
        match (self.family, self.variant) {
            (Al2, _) => minor <= Minor(32),
            (_, Core(2025) | Full(2025)) => minor >= Minor(35),
            _ => true,
        }
    }

    pub fn image_name(&self, minor: Minor, release: &str) -> String {
        let date = release.rsplit('-').next().unwrap_or_default();
        let (arch, flavour) = (self.arch.ec2_name(), self.flavour());
        match self.family {
            Al2023 => format!("amazon-eks-node-al2023-{arch}-{flavour}-{minor}-v{date}"),
            Al2 => format!("amazon-eks{flavour}-node-{minor}-v{date}"),
            Bottlerocket => {
                let arch = arch.replace("arm64", "aarch64");
                format!("bottlerocket-aws-k8s-{minor}{flavour}-{arch}-v{release}")
            }
            Windows | Family::Other => format!("Windows_Server-{flavour}-EKS_Optimized-{release}"),
        }
    }

    /// The SSM path under which this type's releases are announced.
    pub fn parameter_path(&self, minor: Minor) -> String {
        let (arch, flavour) = (self.arch.ec2_name(), self.flavour());
        let path = match self.family {
            Al2023 => format!("eks/optimized-ami/{minor}/amazon-linux-2023/{arch}/{flavour}"),
            Al2 => format!("eks/optimized-ami/{minor}/amazon-linux-2{flavour}"),
            Bottlerocket => format!("bottlerocket/aws-k8s-{minor}{flavour}/{arch}"),
            Windows | Family::Other => {
                format!("ami-windows-latest/Windows_Server-{flavour}-EKS_Optimized-{minor}")
            }
        };
        format!("/aws/service/{path}")
    }

    /// The words that set this type apart within its family, in names and paths alike.
    fn flavour(&self) -> String {
        let words = match (self.family, self.variant) {
            (_, Core(year)) => return format!("{year}-English-Core"),
            (_, Full(year)) => return format!("{year}-English-Full"),
            (Al2023, Standard) => "standard",
            (Al2023, Nvidia) => "nvidia",
            (_, Neuron) => "neuron",
            (Al2, Nvidia) => "-gpu",
            (Al2, _) if self.arch == Arm => "-arm64",
            (_, Standard) => "",
            (_, Nvidia) => "-nvidia",
            (_, Fips) => "-fips",
            (_, NvidiaFips) => "-nvidia-fips",
        };
        words.to_owned()
    }
}
