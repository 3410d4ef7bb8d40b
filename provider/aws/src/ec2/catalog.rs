//! What EC2 offers.

use std::collections::BTreeMap;

use aws_sdk_ec2::types as ec2;
use eksnodes_model::ami::Architecture;
use eksnodes_model::facts::{InstanceType, MachineImage, Zone};

use crate::Aws;
use crate::error::{During, Result, found};

impl Aws {
    pub async fn image(&self, id: &str) -> Result<Option<MachineImage>> {
        let answer =
            found(self.ec2.describe_images().image_ids(id).send().await.during("ec2:DescribeImages"))?;
        Ok(answer.as_ref().and_then(|answer| answer.images().first()).map(image))
    }

    /// The zones of those of the subnets that exist.
    pub async fn subnets(&self, ids: &[String]) -> Result<BTreeMap<String, Zone>> {
        let filter = ec2::Filter::builder().name("subnet-id").set_values(Some(ids.to_vec())).build();
        let pages = self.ec2.describe_subnets().filters(filter).into_paginator().items().send();
        let located = |subnet: ec2::Subnet| {
            Some((
                subnet.subnet_id?,
                Zone { name: subnet.availability_zone?, id: subnet.availability_zone_id },
            ))
        };
        Ok(pages.try_collect().await.during("ec2:DescribeSubnets")?.into_iter().filter_map(located).collect())
    }

    /// The VPC's IPv4 and IPv6 ranges.
    pub async fn vpc_cidrs(&self, id: &str) -> Result<Vec<String>> {
        let answer = self.ec2.describe_vpcs().vpc_ids(id).send().await.during("ec2:DescribeVpcs")?;
        let ranges = answer.vpcs().iter().flat_map(|vpc| {
            let v4 = vpc.cidr_block_association_set().iter().filter_map(|block| block.cidr_block());
            let v6 = vpc.ipv6_cidr_block_association_set().iter().filter_map(|block| block.ipv6_cidr_block());
            vpc.cidr_block().into_iter().chain(v4).chain(v6)
        });
        Ok(ranges.map(String::from).collect())
    }

    /// Those of `names` that exist. Asking through a filter keeps one typo from failing the call.
    pub async fn instance_types(&self, names: &[String]) -> Result<BTreeMap<String, InstanceType>> {
        let filter = ec2::Filter::builder().name("instance-type").set_values(Some(names.to_vec())).build();
        let pages = self.ec2.describe_instance_types().filters(filter).into_paginator().items().send();
        let found = pages.try_collect().await.during("ec2:DescribeInstanceTypes")?;
        Ok(found
            .iter()
            .filter_map(|info| Some((info.instance_type()?.as_str().into(), instance_type(info))))
            .collect())
    }
}

fn image(image: &ec2::Image) -> MachineImage {
    let disk = |mapping: &ec2::BlockDeviceMapping| {
        Some((mapping.device_name()?.into(), mapping.ebs()?.volume_size()?))
    };
    MachineImage {
        name: image.name().unwrap_or_default().into(),
        // EC2 sends the word in another case than its own model has.
        is_windows: image
            .platform()
            .is_some_and(|platform| platform.as_str().eq_ignore_ascii_case("windows")),
        architecture: image.architecture().and_then(|word| Architecture::from_word(word.as_str())),
        root_device: image.root_device_name().unwrap_or_default().into(),
        disks: image.block_device_mappings().iter().filter_map(disk).collect(),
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
    InstanceType {
        architecture: architectures.find_map(|word| Architecture::from_word(word.as_str())),
        vcpus: info.v_cpu_info().and_then(|cpu| cpu.default_v_cpus()).unwrap_or_default(),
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
    }
}
