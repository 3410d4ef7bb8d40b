//! The images that EKS publishes: their operating systems, variants, devices and releases.

mod publication;

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::eks::Minor;
use crate::value::words::words;

words! {
    /// The operating system of the nodes.
    OperatingSystem {
        /// Amazon Linux 2023.
        AL2023 = "AL2023",
        /// Amazon Linux 2, which ends with Kubernetes 1.32.
        AL2 = "AL2",
        /// Bottlerocket.
        Bottlerocket = "Bottlerocket",
        /// Windows Server; Core 2022 unless `amiType` names another edition.
        Windows = "Windows",
    }
}

words! {
    /// A family of images that EKS publishes.
    AmiType {
        /// Amazon Linux 2023 on x86.
        AL2023X86Standard = "AL2023_x86_64_STANDARD",
        /// Amazon Linux 2023 on Arm.
        AL2023ArmStandard = "AL2023_ARM_64_STANDARD",
        /// Amazon Linux 2023 on x86, with NVIDIA drivers.
        AL2023X86Nvidia = "AL2023_x86_64_NVIDIA",
        /// Amazon Linux 2023 on Arm, with NVIDIA drivers.
        AL2023ArmNvidia = "AL2023_ARM_64_NVIDIA",
        /// Amazon Linux 2023 on x86, with Neuron drivers.
        AL2023X86Neuron = "AL2023_x86_64_NEURON",
        /// Amazon Linux 2 on x86.
        AL2X86 = "AL2_x86_64",
        /// Amazon Linux 2 on x86, with NVIDIA and Neuron drivers.
        AL2X86Gpu = "AL2_x86_64_GPU",
        /// Amazon Linux 2 on Arm.
        AL2Arm = "AL2_ARM_64",
        /// Bottlerocket on x86.
        BottlerocketX86 = "BOTTLEROCKET_x86_64",
        /// Bottlerocket on Arm.
        BottlerocketArm = "BOTTLEROCKET_ARM_64",
        /// Bottlerocket on x86, in FIPS mode.
        BottlerocketX86Fips = "BOTTLEROCKET_x86_64_FIPS",
        /// Bottlerocket on Arm, in FIPS mode.
        BottlerocketArmFips = "BOTTLEROCKET_ARM_64_FIPS",
        /// Bottlerocket on x86, with NVIDIA drivers.
        BottlerocketX86Nvidia = "BOTTLEROCKET_x86_64_NVIDIA",
        /// Bottlerocket on Arm, with NVIDIA drivers.
        BottlerocketArmNvidia = "BOTTLEROCKET_ARM_64_NVIDIA",
        /// Bottlerocket on x86, with NVIDIA drivers, in FIPS mode.
        BottlerocketX86NvidiaFips = "BOTTLEROCKET_x86_64_NVIDIA_FIPS",
        /// Bottlerocket on Arm, with NVIDIA drivers, in FIPS mode.
        BottlerocketArmNvidiaFips = "BOTTLEROCKET_ARM_64_NVIDIA_FIPS",
        /// Windows Server 2022 Core.
        WindowsCore2022 = "WINDOWS_CORE_2022_x86_64",
        /// Windows Server 2022 Full.
        WindowsFull2022 = "WINDOWS_FULL_2022_x86_64",
        /// Windows Server 2019 Core.
        WindowsCore2019 = "WINDOWS_CORE_2019_x86_64",
        /// Windows Server 2019 Full.
        WindowsFull2019 = "WINDOWS_FULL_2019_x86_64",
        /// Windows Server 2025 Core.
        WindowsCore2025 = "WINDOWS_CORE_2025_x86_64",
        /// Windows Server 2025 Full.
        WindowsFull2025 = "WINDOWS_FULL_2025_x86_64",
    }
}

words! {
    /// A processor architecture, as EC2 spells it.
    Architecture {
        /// Intel and AMD.
        X86 = "x86_64",
        /// Graviton.
        Arm = "arm64",
    }
}

/// The accelerators for which EKS publishes images with drivers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accelerator {
    Nvidia,
    Neuron,
}

/// Who chooses a group's image. EKS cannot change this on an existing group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Image {
    /// EKS picks an image of this type, and bootstraps it.
    Managed(AmiType),
    /// Our launch template names one of EKS's images, and its user data does the bootstrap.
    Pinned(AmiType),
    /// The launch template names an image that is not one of EKS's.
    #[default]
    Custom,
}

impl Image {
    pub fn stock_type(self) -> Option<AmiType> {
        match self {
            Self::Managed(ami_type) | Self::Pinned(ami_type) => Some(ami_type),
            Self::Custom => None,
        }
    }

    /// The AMI type as users know it.
    pub fn type_name(self) -> &'static str {
        self.stock_type().map_or("CUSTOM", AmiType::as_str)
    }
}

impl Architecture {
    pub(crate) fn in_kubernetes(self) -> &'static str {
        if self == Self::Arm { "arm64" } else { "amd64" }
    }
}

impl OperatingSystem {
    pub(crate) fn in_kubernetes(self) -> &'static str {
        if self == Self::Windows { "windows" } else { "linux" }
    }

    pub fn root_device(self) -> &'static str {
        if self == Self::Windows { "/dev/sda1" } else { "/dev/xvda" }
    }

    /// The device that holds container images and pods' ephemeral storage.
    pub fn pod_device(self) -> &'static str {
        if self == Self::Bottlerocket { "/dev/xvdb" } else { self.root_device() }
    }

    /// The size in GiB of the pod device in EKS's images. No volume can be smaller than its snapshot.
    pub fn stock_disk_size(self) -> i32 {
        if self == Self::Windows { 50 } else { 20 }
    }

    /// The metadata hop limit that EKS gives a group without a launch template.
    pub fn stock_hop_limit(self) -> i32 {
        if self == Self::AL2023 { 1 } else { 2 }
    }

    /// A release in this system's format, for messages.
    pub(crate) fn example_release(self) -> &'static str {
        match self {
            Self::AL2023 | Self::AL2 => "1.32.9-20250920",
            Self::Bottlerocket => "1.34.0-18d04e52",
            Self::Windows => "1.31-2024.11.12",
        }
    }

    /// Takes a release apart, if it is in this system's format.
    pub fn parse_release(self, release: &str) -> Option<Release> {
        let numbers = |text: &str| text.split('.').map(|n| n.parse().ok()).collect::<Option<Vec<u32>>>();
        let minor = |n: u32| u16::try_from(n).ok().map(Minor);
        let (version, build) = release.split_once('-')?;
        match (self, numbers(version)?.as_slice()) {
            (Self::AL2023 | Self::AL2, &[1, n, _]) if build.len() == 8 => {
                Some(Release { kubernetes: minor(n), age: vec![build.parse().ok()?] })
            }
            (Self::Windows, &[1, n]) => {
                Some(Release { kubernetes: minor(n), age: numbers(build).filter(|date| date.len() == 3)? })
            }
            (Self::Bottlerocket, age @ [_, _, _])
                if !build.is_empty() && u64::from_str_radix(build, 16).is_ok() =>
            {
                Some(Release { kubernetes: None, age: age.into() })
            }
            _ => None,
        }
    }
}

/// What a release's name says.
#[derive(Debug, PartialEq)]
pub struct Release {
    /// Bottlerocket's releases serve every Kubernetes version, and name none.
    pub kubernetes: Option<Minor>,
    /// Later releases of one system compare greater.
    pub age: Vec<u32>,
}

impl AmiType {
    pub fn os(self) -> OperatingSystem {
        match self.as_str().split('_').next() {
            Some("AL2023") => OperatingSystem::AL2023,
            Some("AL2") => OperatingSystem::AL2,
            Some("BOTTLEROCKET") => OperatingSystem::Bottlerocket,
            _ => OperatingSystem::Windows,
        }
    }

    pub fn architecture(self) -> Architecture {
        if self.is("ARM") { Architecture::Arm } else { Architecture::X86 }
    }

    /// Whether this is the variant to choose for `accelerator`, or for none.
    pub fn suits(self, accelerator: Option<Accelerator>) -> bool {
        let nvidia = self.is("NVIDIA") || self.is("GPU");
        match accelerator {
            Some(Accelerator::Nvidia) => nvidia,
            // Bottlerocket has the Neuron driver in its plain variant.
            Some(Accelerator::Neuron) if self.os() == OperatingSystem::Bottlerocket => !nvidia,
            Some(Accelerator::Neuron) => self.is("NEURON") || self.is("GPU"),
            None => !nvidia && !self.is("NEURON"),
        }
    }

    /// What instance types cannot tell: FIPS mode, and the Windows edition.
    pub(crate) fn edition(self) -> Option<&'static str> {
        match self.os() {
            OperatingSystem::Windows => Some(self.as_str()),
            _ => self.is("FIPS").then_some("FIPS"),
        }
    }

    /// The value of the label `node.kubernetes.io/windows-build`.
    pub(crate) fn windows_build(self) -> Option<&'static str> {
        let builds = [("2019", "10.0.17763"), ("2022", "10.0.20348"), ("2025", "10.0.26100")];
        builds.into_iter().find(|(year, _)| self.is(year)).map(|(_, build)| build)
    }

    /// The Kubernetes versions for which EKS publishes this type.
    pub fn versions(self) -> RangeInclusive<Minor> {
        match self {
            _ if self.os() == OperatingSystem::AL2 => Minor(0)..=Minor(32),
            _ if self.is("2025") => Minor(35)..=Minor(u16::MAX),
            _ if self.is("2022") => Minor(24)..=Minor(u16::MAX),
            _ => Minor(0)..=Minor(u16::MAX),
        }
    }

    fn is(self, part: &str) -> bool {
        self.as_str().split('_').any(|word| word == part)
    }
}
