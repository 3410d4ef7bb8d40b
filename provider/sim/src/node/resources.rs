//! What a node has, and what is left of it for pods.

use std::collections::BTreeMap;

use super::Blueprint;
use crate::catalog::{Accelerator, Family, InstanceType};

/// Amounts by Kubernetes resource name: `cpu` in thousandths of a core, `memory` and
/// `ephemeral-storage` in bytes, and the rest as counts. What a node lacks is absent.
pub type Resources = BTreeMap<String, u64>;

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// Capacity and allocatable, supposing that the usual device plugins run.
pub(super) fn of(blueprint: &Blueprint, instance_type: &InstanceType) -> (Resources, Resources) {
    let vcpus = vcpus(blueprint, instance_type);
    // The hypervisor and the kernel take a share of the nominal memory, and a fixed amount.
    let memory = (instance_type.memory_mib * 96 / 100 - 150) * MIB;
    let data_disk = blueprint.disks.iter().find(|disk| disk.device == blueprint.image.data_device());
    let storage = data_disk.map_or(0, |disk| u64::from(disk.size) * GIB);

    // Amazon Linux reserves memory for the pods that could have addresses, even where max-pods is overridden.
    // The 100 MiB and the tenth of the disk are the eviction thresholds.
    let is_bottlerocket = blueprint.image.family == Family::Bottlerocket;
    let pods =
        if is_bottlerocket { max_pods(blueprint, instance_type) } else { instance_type.addressable_pods() };
    let reserved_memory = pods.saturating_mul(11).saturating_add(255 + 100).saturating_mul(MIB);
    let shared = [
        ("cpu", vcpus * 1000, reserved_millicores(vcpus)),
        ("memory", memory, reserved_memory),
        ("ephemeral-storage", storage, GIB + storage / 10),
        ("pods", max_pods(blueprint, instance_type), 0),
    ];
    let devices = devices(blueprint, instance_type).into_iter().map(|(name, count)| (name, count, 0));
    shared
        .into_iter()
        .chain(devices)
        .map(|(name, total, reserved)| {
            ((name.to_owned(), total), (name.to_owned(), total.saturating_sub(reserved)))
        })
        .unzip()
}

fn vcpus(blueprint: &Blueprint, instance_type: &InstanceType) -> u64 {
    let (options, threads) = (&blueprint.data.cpu_options, instance_type.threads_per_core());
    let cores = options.core_count.map_or(instance_type.cores(), u64::from);
    (cores * options.threads_per_core.map_or(threads, u64::from)).min(instance_type.vcpus)
}

fn reserved_millicores(vcpus: u64) -> u64 {
    let hundredths_of_percent = |core| match core {
        1 => 600,
        2 => 100,
        3 | 4 => 50,
        _ => 25,
    };
    (1..=vcpus).map(hundredths_of_percent).sum::<u64>() / 10
}

fn max_pods(blueprint: &Blueprint, instance_type: &InstanceType) -> u64 {
    let capped = |it: &&InstanceType| it.addressable_pods().min(if it.vcpus > 30 { 250 } else { 110 });
    match blueprint.bootstrap.max_pods {
        Some(asked) => asked,
        None if blueprint.image.family == Family::Windows => 110,
        None if blueprint.is_custom() => instance_type.addressable_pods(),
        // EKS writes one value for the whole group.
        None => blueprint.instance_types.iter().map(capped).min().unwrap_or_default(),
    }
}

fn devices(blueprint: &Blueprint, instance_type: &InstanceType) -> Vec<(&'static str, u64)> {
    let image = &blueprint.image;
    let mut devices = match instance_type.accelerator {
        Some(Accelerator::Gpu { maker: "NVIDIA", count, .. }) if image.drives_nvidia() => {
            vec![("nvidia.com/gpu", count)]
        }
        Some(Accelerator::Gpu { maker: "AMD", count, .. }) => vec![("amd.com/gpu", count)],
        Some(Accelerator::Neuron { count, cores_each, .. }) if image.drives_neuron() => {
            vec![("aws.amazon.com/neuron", count), ("aws.amazon.com/neuroncore", count * cores_each)]
        }
        _ => Vec::new(),
    };
    if let count @ 1.. = blueprint.data.efa_interfaces() {
        devices.push(("vpc.amazonaws.com/efa", count));
    }
    if image.family == Family::Windows {
        devices.push(("vpc.amazonaws.com/PrivateIPv4Address", instance_type.addresses_per_interface - 1));
    }
    devices
}
