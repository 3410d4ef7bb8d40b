//! A sample of EC2's instance types, chosen to cover each way in which they differ.

use super::Arch::{self, Arm, X86};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Accelerator {
    Gpu { maker: &'static str, model: &'static str, count: u64, memory_mib: u64 },
    Neuron { model: &'static str, count: u64, cores_each: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct InstanceType {
    pub name: &'static str,
    pub arch: Arch,
    pub vcpus: u64,
    pub memory_mib: u64,
    /// Network interfaces on each network card.
    pub interfaces: u64,
    pub addresses_per_interface: u64,
    pub network_cards: u64,
    pub efa_interfaces: u64,
    pub instance_store_gb: u64,
    pub accelerator: Option<Accelerator>,
    /// The last letters of the zones that offer it.
    zones: &'static str,
}

/// A type with one network card and no accelerator, offered in every zone.
const fn plain(name: &'static str, arch: Arch, vcpus: u64, gib: u64, network: (u64, u64)) -> InstanceType {
    InstanceType {
        name,
        arch,
        vcpus,
        memory_mib: gib * 1024,
        interfaces: network.0,
        addresses_per_interface: network.1,
        network_cards: 1,
        efa_interfaces: 0,
        instance_store_gb: 0,
        accelerator: None,
        zones: "abc",
    }
}

impl InstanceType {
    pub const ALL: &[Self] = &[
        plain("a1.large", Arm, 2, 4, (3, 10)).only_in("ab"),
        plain("c5.large", X86, 2, 4, (3, 10)),
        plain("c5.xlarge", X86, 4, 8, (4, 15)),
        plain("c5n.18xlarge", X86, 72, 192, (15, 50)).efa(1),
        plain("c6i.large", X86, 2, 4, (3, 10)),
        plain("c7g.large", Arm, 2, 4, (3, 10)),
        plain("g4ad.xlarge", X86, 4, 16, (2, 4)).gpus("AMD", "Radeon Pro V520", 1, 8192).nvme(150),
        plain("g4dn.xlarge", X86, 4, 16, (3, 10)).gpus("NVIDIA", "T4", 1, 16_384).nvme(125),
        plain("g5.xlarge", X86, 4, 16, (4, 15)).gpus("NVIDIA", "A10G", 1, 22_888).nvme(250),
        plain("g5.8xlarge", X86, 32, 128, (8, 30)).gpus("NVIDIA", "A10G", 1, 22_888).efa(1).nvme(900),
        plain("g5.12xlarge", X86, 48, 192, (15, 50)).gpus("NVIDIA", "A10G", 4, 22_888).efa(1).nvme(3800),
        plain("g5g.xlarge", Arm, 4, 8, (4, 15)).gpus("NVIDIA", "T4g", 1, 16_384),
        plain("inf2.xlarge", X86, 4, 16, (4, 15)).neurons("Inferentia2", 1),
        plain("m5.large", X86, 2, 8, (3, 10)),
        plain("m5.xlarge", X86, 4, 16, (4, 15)),
        plain("m5.2xlarge", X86, 8, 32, (4, 15)),
        plain("m5.4xlarge", X86, 16, 64, (8, 30)),
        plain("m5a.large", X86, 2, 8, (3, 10)),
        plain("m5a.xlarge", X86, 4, 16, (4, 15)),
        plain("m6a.large", X86, 2, 8, (3, 10)),
        plain("m6g.large", Arm, 2, 8, (3, 10)),
        plain("m6i.large", X86, 2, 8, (3, 10)),
        plain("m6i.xlarge", X86, 4, 16, (4, 15)),
        plain("m7g.large", Arm, 2, 8, (3, 10)),
        plain("m7i.large", X86, 2, 8, (3, 10)),
        plain("p5.48xlarge", X86, 192, 2048, (2, 50))
            .gpus("NVIDIA", "H100", 8, 81_920)
            .efa(32)
            .nvme(30_400)
            .only_in("ab"),
        Self { network_cards: 17, ..plain("p6-b300.48xlarge", X86, 192, 4096, (4, 50)).efa(16) }
            .gpus("NVIDIA", "B300", 8, 275_040)
            .nvme(30_400)
            .only_in("a"),
        plain("r5.large", X86, 2, 16, (3, 10)),
        plain("t3.small", X86, 2, 2, (3, 4)),
        plain("t3.medium", X86, 2, 4, (3, 6)),
        plain("t3.large", X86, 2, 8, (3, 12)),
        plain("t3.xlarge", X86, 4, 16, (4, 15)),
        plain("t3a.medium", X86, 2, 4, (3, 6)),
        plain("t4g.small", Arm, 2, 2, (3, 4)),
        plain("t4g.medium", Arm, 2, 4, (3, 6)),
        plain("trn1.2xlarge", X86, 8, 32, (4, 15)).neurons("Trainium", 1).only_in("a"),
        plain("x8g.16xlarge", Arm, 64, 1024, (15, 50)),
    ];

    const fn gpus(self, maker: &'static str, model: &'static str, count: u64, memory_mib: u64) -> Self {
        Self { accelerator: Some(Accelerator::Gpu { maker, model, count, memory_mib }), ..self }
    }

    const fn neurons(self, model: &'static str, count: u64) -> Self {
        Self { accelerator: Some(Accelerator::Neuron { model, count, cores_each: 2 }), ..self }
    }

    /// One EFA interface fits on each network card.
    const fn efa(self, network_cards: u64) -> Self {
        Self { network_cards, efa_interfaces: network_cards, ..self }
    }

    const fn nvme(self, instance_store_gb: u64) -> Self {
        Self { instance_store_gb, ..self }
    }

    /// Where some card takes none, it is the first.
    pub fn takes_efa_on(&self, card: u64) -> bool {
        (self.network_cards - self.efa_interfaces..self.network_cards).contains(&card)
    }

    const fn only_in(self, zones: &'static str) -> Self {
        Self { zones, ..self }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|instance_type| instance_type.name == name)
    }

    pub fn is_offered_in(&self, zone: &str) -> bool {
        zone.ends_with(|letter| self.zones.contains(letter))
    }

    pub fn is_burstable(&self) -> bool {
        matches!(self.name.as_bytes(), [b't', b'0'..=b'9', ..])
    }

    pub fn is_current(&self) -> bool {
        !self.name.starts_with("a1.")
    }

    pub fn threads_per_core(&self) -> u64 {
        if self.arch == Arm { 1 } else { 2 }
    }

    pub fn cores(&self) -> u64 {
        self.vcpus / self.threads_per_core()
    }

    /// An enclave takes a core of its own.
    pub fn runs_enclaves(&self) -> bool {
        self.cores() >= 2 && !self.is_burstable()
    }

    pub fn placement_strategies(&self) -> &'static [&'static str] {
        &["cluster", "partition", "spread"][usize::from(self.is_burstable())..]
    }

    /// The pods that the VPC network plugin has addresses for, and two on the host network.
    pub fn addressable_pods(&self) -> u64 {
        self.interfaces * (self.addresses_per_interface - 1) + 2
    }
}
