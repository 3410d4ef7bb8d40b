//! Instance types, and the zones that offer them.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::{Client, types as ec2};
use eksnodes_model::cloud::{EfaCard, InstanceType, Processor};
use eksnodes_model::eks::ami::Architecture;

use super::filter;
use crate::Aws;
use crate::error::Result;

/// EC2's limit on the values in one call's filters.
const MOST_FILTER_VALUES: usize = 200;

impl Aws {
    /// Those of `names` that exist. Asking through a filter keeps one typo from failing the call.
    pub async fn instance_types(&self, names: &[String]) -> Result<BTreeMap<String, InstanceType>> {
        self.instance_types_where(vec![filter("instance-type", names)]).await
    }

    pub async fn instance_types_of_size(
        &self,
        vcpus: i32,
        memory_mib: i64,
    ) -> Result<BTreeMap<String, InstanceType>> {
        let size = [("vcpu-info.default-vcpus", vcpus.into()), ("memory-info.size-in-mib", memory_mib)];
        self.instance_types_where(size.map(|(name, number)| filter(name, &[number.to_string()])).into()).await
    }

    /// The zones of those of `names` that any zone offers.
    pub async fn offerings(&self, names: &[String]) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let mut zones = BTreeMap::<String, BTreeSet<String>>::new();
        for batch in names.chunks(MOST_FILTER_VALUES) {
            let list = |ec2: &Client| {
                let request = ec2
                    .describe_instance_type_offerings()
                    .location_type(ec2::LocationType::AvailabilityZone)
                    .filters(filter("instance-type", batch));
                request.into_paginator().items().send().try_collect()
            };
            for offering in self.ec2.call("ec2:DescribeInstanceTypeOfferings", list).await? {
                if let Some(name) = offering.instance_type {
                    zones.entry(name.to_string()).or_default().extend(offering.location);
                }
            }
        }
        Ok(zones)
    }

    async fn instance_types_where(
        &self,
        filters: Vec<ec2::Filter>,
    ) -> Result<BTreeMap<String, InstanceType>> {
        let list = |ec2: &Client| {
            ec2.describe_instance_types()
                .set_filters(Some(filters))
                .into_paginator()
                .items()
                .send()
                .try_collect()
        };
        let found = self.ec2.call("ec2:DescribeInstanceTypes", list).await?;
        Ok(found
            .iter()
            .filter_map(|info| Some((info.instance_type()?.as_str().into(), instance_type(info))))
            .collect())
    }
}

fn instance_type(info: &ec2::InstanceTypeInfo) -> InstanceType {
    let mut architectures = info.processor_info().into_iter().flat_map(|cpu| cpu.supported_architectures());
    // A fraction of a GPU is counted as 0, and needs the driver all the same.
    let gpus = |maker: Option<&str>| {
        let is_theirs = |gpu: &&ec2::GpuDeviceInfo| {
            maker.is_none_or(|maker| gpu.manufacturer().is_some_and(|own| own.eq_ignore_ascii_case(maker)))
        };
        let all = info.gpu_info().into_iter().flat_map(|gpu| gpu.gpus());
        all.filter(is_theirs).map(|gpu| gpu.count().unwrap_or(1).max(1)).fold(0, i32::saturating_add)
    };
    let neuron = || info.neuron_info().into_iter().flat_map(|neuron| neuron.neuron_devices());
    let cores = |device: &ec2::NeuronDeviceInfo| device.count()?.checked_mul(device.core_info()?.count()?);
    let network = info.network_info();
    let interfaces = network.and_then(|network| {
        let default_card = network
            .network_cards()
            .iter()
            .find(|card| card.network_card_index() == network.default_network_card_index());
        default_card
            .and_then(|card| card.maximum_network_interfaces())
            .or(network.maximum_network_interfaces())
    });
    let cpu = info.v_cpu_info();
    let store = info
        .instance_storage_info()
        .filter(|store| store.nvme_support() != Some(&ec2::EphemeralNvmeSupport::Unsupported));
    let strategies = info.placement_group_info().into_iter().flat_map(|groups| groups.supported_strategies());
    InstanceType {
        architecture: architectures.find_map(|word| Architecture::from_word(word.as_str())),
        vcpus: cpu.and_then(|cpu| cpu.default_v_cpus()).unwrap_or_default(),
        memory_mib: info.memory_info().and_then(|memory| memory.size_in_mib()).unwrap_or_default(),
        interfaces: interfaces.unwrap_or_default(),
        addresses_per_interface: network
            .and_then(|network| network.ipv4_addresses_per_interface())
            .unwrap_or_default(),
        gpus: gpus(None),
        nvidia_gpus: gpus(Some("NVIDIA")),
        amd_gpus: gpus(Some("AMD")),
        neuron_devices: neuron().filter_map(|device| device.count()).fold(0, i32::saturating_add),
        neuron_cores: neuron().filter_map(cores).fold(0, i32::saturating_add),
        has_other_accelerators: info.fpga_info().is_some()
            || info.media_accelerator_info().is_some()
            || info.inference_accelerator_info().is_some(),
        efa_cards: network.map(efa_cards).unwrap_or_default(),
        instance_store_gb: store.and_then(|store| store.total_size_in_gb()).unwrap_or_default(),
        runs_enclaves: info.nitro_enclaves_support() == Some(&ec2::NitroEnclavesSupport::Supported),
        placement_strategies: strategies.map(ToString::to_string).collect(),
        processor: cpu.map(processor).unwrap_or_default(),
        is_current: info.current_generation() != Some(false),
        is_burstable: info.burstable_performance_supported() == Some(true),
        is_bare_metal: info.bare_metal() == Some(true),
    }
}

/// Where EC2 does not say what a card takes, the adapters go on the first cards.
fn efa_cards(network: &ec2::NetworkInfo) -> Vec<EfaCard> {
    let most = network.efa_info().and_then(|efa| efa.maximum_efa_interfaces()).unwrap_or_default();
    let with_efa = |card: &ec2::NetworkCardInfo| {
        let takes = |kind| card.interface_types().contains(&kind);
        let carries_ip = card.interface_types().is_empty() || takes(ec2::NetworkCardInterfaceType::Efa);
        let index = card.network_card_index()?;
        (carries_ip || takes(ec2::NetworkCardInterfaceType::EfaOnly)).then_some(EfaCard { index, carries_ip })
    };
    network.network_cards().iter().filter_map(with_efa).take(most.try_into().unwrap_or_default()).collect()
}

fn processor(cpu: &ec2::VCpuInfo) -> Processor {
    Processor {
        cores: cpu.default_cores().unwrap_or_default(),
        threads_per_core: cpu.default_threads_per_core().unwrap_or(1),
        valid_cores: cpu.valid_cores().into(),
        valid_threads_per_core: cpu.valid_threads_per_core().into(),
    }
}
