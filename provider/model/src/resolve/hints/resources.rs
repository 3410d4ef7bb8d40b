//! What is left of a node for pods. Each figure is the smallest over the instance types, and errs
//! low: for one that is too high, the autoscaler adds a node that the pod then does not fit.

use super::Room;
use crate::cloud::InstanceType;
use crate::eks::ami::{Accelerator, OperatingSystem};
use crate::resolve::Resolver;
use crate::resolve::kubelet::KubeletSettings;
use crate::value::Known;

pub(super) fn allocatable(
    resolver: &Resolver,
    kubelet: &KubeletSettings,
) -> Known<Vec<(&'static str, String)>> {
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

    let rooms = Room::of_each(resolver, kubelet)?;
    let tightest = |amount: fn(&Room) -> Option<i64>| {
        rooms.iter().map(|(_, room)| amount(room)).min()?.map(|least| least.max(0))
    };
    let nvidia_gpus = least(&|machine| machine.nvidia_gpus.into()) * drives(Accelerator::Nvidia);
    // The autoscaler counts the first type's GPUs as NVIDIA's, whoever made them. Only a 0 corrects that.
    let is_assumed_to_have_gpus = machines.first().is_some_and(|(_, machine)| machine.gpus > 0);
    let count = |amount: i64| (amount > 0).then(|| amount.to_string());
    let resources = [
        ("ephemeral-storage", tightest(|room| room.storage_mib).map(|mib| format!("{mib}Mi"))),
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
        ("vpc.amazonaws.com/efa", count(resolver.efa_interfaces()? as i64)),
        ("amd.com/gpu", count(least(&|machine| machine.amd_gpus.into()))),
        ("nvidia.com/gpu", is_assumed_to_have_gpus.then(|| nvidia_gpus.to_string())),
        ("pods", tightest(|room| Some(room.pods)).and_then(count)),
        ("memory", tightest(|room| Some(room.memory_mib)).map(|mib| format!("{mib}Mi"))),
        ("cpu", tightest(|room| Some(room.millicores)).map(|millis| format!("{millis}m"))),
    ];
    Ok(resources.into_iter().filter_map(|(name, quantity)| Some((name, quantity?))).collect())
}
