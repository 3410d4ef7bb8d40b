//! What EC2 offers.

use std::collections::BTreeMap;

use aws_sdk_ec2::types as ec2;
use eksnodes_model::ami::Architecture;
use eksnodes_model::facts::{InstanceType, MachineImage};

use crate::Aws;
use crate::error::{During, Result, found};

impl Aws {
    pub async fn image(&self, id: &str) -> Result<Option<MachineImage>> {
        let answer =
            found(self.ec2.describe_images().image_ids(id).send().await.during("ec2:DescribeImages"))?;
        Ok(answer.as_ref().and_then(|answer| answer.images().first()).map(image))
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
    let gpus = info.gpu_info().into_iter().flat_map(|gpu| gpu.gpus());
    let nvidia =
        gpus.filter(|gpu| gpu.manufacturer().is_some_and(|maker| maker.eq_ignore_ascii_case("NVIDIA")));
    let neuron = info.neuron_info().into_iter().flat_map(|neuron| neuron.neuron_devices());
    InstanceType {
        architecture: architectures.find_map(|word| Architecture::from_word(word.as_str())),
        // A fraction of a GPU is counted as 0, and needs the driver all the same.
        nvidia_gpus: nvidia.map(|gpu| gpu.count().unwrap_or(1).max(1)).fold(0, i32::saturating_add),
        neuron_devices: neuron.filter_map(|device| device.count()).fold(0, i32::saturating_add),
    }
}
