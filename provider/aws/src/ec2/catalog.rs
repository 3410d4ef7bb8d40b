//! What EC2 offers.

use std::collections::BTreeMap;

use aws_sdk_ec2::types as ec2;
use eksnodes_model::ami::Architecture;
use eksnodes_model::facts::InstanceType;

use crate::Aws;
use crate::error::{During, Result};

impl Aws {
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
