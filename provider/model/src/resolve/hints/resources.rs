//! What is left of a node for pods. Each figure is the smallest over the instance types, and errs
//! low: for one that is too high, the autoscaler adds a node that the pod then does not fit.

use crate::cloud::InstanceType;
use crate::eks::ami::{Accelerator, OperatingSystem};
use crate::resolve::Resolver;
use crate::resolve::effects::Trait;
use crate::value::Known;

/// What the kubelet allows by default, and EKS up to 30 vCPUs.
const USUAL_MAX_PODS: i64 = 110;
const MAX_PODS_OF_LARGE_MACHINES: i64 = 250;

pub(super) fn allocatable(resolver: &Resolver) -> Known<Vec<(&'static str, String)>> {
    let machines = resolver.machines()?;
    if machines.is_empty() {
        return Ok(Vec::new());
    }
    let least = |amount: &dyn Fn(&InstanceType) -> i64| {
        machines.iter().map(|(_, machine)| amount(machine)).min().unwrap_or_default()
    };
    let is_windows = resolver.evident_os()? == Some(OperatingSystem::Windows);
    // A custom image is taken to have the drivers that its machines need.
    let ami_type = resolver.stock_type()?;
    let drives =
        |accelerator| i64::from(ami_type.is_none_or(|kind| kind.suits(Some(accelerator)) && !is_windows));

    let pods = match stated_max_pods(resolver)? {
        Some(stated) => stated,
        None if is_windows => USUAL_MAX_PODS,
        None => least(&|machine| {
            addressable_pods(machine).min(if machine.vcpus > 30 {
                MAX_PODS_OF_LARGE_MACHINES
            } else {
                USUAL_MAX_PODS
            })
        }),
    };
    let nvidia_gpus = least(&|machine| machine.nvidia_gpus.into()) * drives(Accelerator::Nvidia);
    // The autoscaler counts the first type's GPUs as NVIDIA's, whoever made them. Only a 0 corrects that.
    let is_assumed_to_have_gpus = machines.first().is_some_and(|(_, machine)| machine.gpus > 0);
    let count = |amount: i64| (amount > 0).then(|| amount.to_string());
    let vcpus = resolver.cpu_options()?.and_then(|cpu| cpu.core_count?.checked_mul(cpu.threads_per_core?));

    let resources = [
        ("ephemeral-storage", pod_disk_size(resolver)?.map(|gib| format!("{}Mi", storage_mib(gib)))),
        (
            "vpc.amazonaws.com/PrivateIPv4Address",
            count(least(&|machine| i64::from(machine.addresses_per_interface) - 1)).filter(|_| is_windows),
        ),
        (
            "aws.amazon.com/neuron",
            count(least(&|machine| machine.neuron_devices.into()) * drives(Accelerator::Neuron)),
        ),
        (
            "aws.amazon.com/neuroncore",
            count(least(&|machine| machine.neuron_cores.into()) * drives(Accelerator::Neuron)),
        ),
        ("vpc.amazonaws.com/efa", count(resolver.efa_interfaces()?.into())),
        ("amd.com/gpu", count(least(&|machine| machine.amd_gpus.into()))),
        ("nvidia.com/gpu", is_assumed_to_have_gpus.then(|| nvidia_gpus.to_string())),
        ("pods", count(pods)),
        ("memory", count(least(&memory_mib)).map(|mib| format!("{mib}Mi"))),
        (
            "cpu",
            count(least(&|machine| millicores(vcpus.unwrap_or(machine.vcpus))))
                .map(|millis| format!("{millis}m")),
        ),
    ];
    Ok(resources.into_iter().filter_map(|(name, quantity)| Some((name, quantity?))).collect())
}

/// In GiB, unless the user's own template names an image that we know nothing of.
fn pod_disk_size(resolver: &Resolver) -> Known<Option<i32>> {
    let Some(users) = resolver.user_template()? else {
        return Ok(Some(resolver.draft.get("diskSize")?.unwrap_or(resolver.image_disks()?.size)));
    };
    let Some(os) = resolver.evident_os()? else { return Ok(None) };
    Ok(users.disks.get(os.pod_device()).copied().or(users.image_id.is_none().then(|| os.stock_disk_size())))
}

/// The file system takes up to 2%, eviction starts at the last 10%, and the kubelet reserves 1 GiB.
fn storage_mib(gib: i32) -> i64 {
    (i64::from(gib) * 1024 * 98 / 100 * 90 / 100 - 1024).max(0)
}

/// The system sees about 7.5% less than the nominal memory. The kubelet reserves 255 MiB and 11
/// for each pod that could have an address, and evicts at the last 100.
fn memory_mib(machine: &InstanceType) -> i64 {
    machine.memory_mib.saturating_mul(925) / 1000 - (255 + 11 * addressable_pods(machine) + 100)
}

/// The kubelet reserves 6% of the first core, 1% of the second, 0.5% of the next two, and 0.25% of the rest.
fn millicores(vcpus: i32) -> i64 {
    let cores = i64::from(vcpus);
    let beyond = |first: i64| (cores - first).max(0);
    let reserved_tenths = 600 + 100 * beyond(1).min(1) + 50 * beyond(2).min(2) + 25 * beyond(4);
    cores * 1000 - (reserved_tenths + 9) / 10
}

fn addressable_pods(machine: &InstanceType) -> i64 {
    i64::from(machine.interfaces.clamp(0, 1000)) * (i64::from(machine.addresses_per_interface) - 1) + 2
}

/// `maxPods`, or else the lowest number that follows `max-pods` or `maxPods` in any bootstrap input.
fn stated_max_pods(resolver: &Resolver) -> Known<Option<i64>> {
    if let Some(given) = resolver.draft.get("maxPods")? {
        return Ok(Some(given));
    }
    let inputs = Trait::MayStateMaxPods.inputs();
    let text: String =
        inputs.filter_map(|input| resolver.draft.json(input)).map(ToString::to_string).collect();
    let mentions = ["max-pods", "maxPods"].into_iter().flat_map(|name| text.split(name).skip(1));
    let number = |after: &str| {
        let after = after.trim_start_matches(['"', '\'', '\\', '=', ':', ' ']);
        after[..after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len())].parse().ok()
    };
    Ok(mentions.filter_map(number).min())
}
