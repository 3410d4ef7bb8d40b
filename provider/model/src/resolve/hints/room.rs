//! The room for pods on one kind of machine: what it has, less what the system and the kubelet keep.

use crate::cloud::InstanceType;
use crate::eks::ami::OperatingSystem;
use crate::resolve::Resolver;
use crate::resolve::kubelet::KubeletSettings;
use crate::value::Known;

/// What the kubelet allows by default, and EKS up to 30 vCPUs.
const USUAL_MAX_PODS: i64 = 110;
const MAX_PODS_OF_LARGE_MACHINES: i64 = 250;
const MIB: f64 = 1_048_576.0;

pub(crate) struct Room {
    pub pods: i64,
    /// As many as the VPC network plugin has addresses for, unless it is given prefixes.
    pub addressable_pods: i64,
    pub memory_mib: i64,
    /// All that the kubelet keeps back of the memory.
    pub reserved_mib: i64,
    pub millicores: i64,
    /// `None` for an image that we know nothing of.
    pub storage_mib: Option<i64>,
    /// The figures above err low. No node of a stock image has more than these three.
    pub most_pods: i64,
    pub most_memory_mib: i64,
    pub most_storage_mib: Option<i64>,
}

impl Room {
    /// One for each of the group's instance types.
    pub fn of_each(resolver: &Resolver, kubelet: &KubeletSettings) -> Known<Vec<(String, Self)>> {
        let (machines, os) = (resolver.machines()?, resolver.evident_os()?);
        // EKS writes one limit for the whole group, where it writes the bootstrap.
        let capped = |machine: &InstanceType| addressable_pods(machine).min(cap_on_pods(machine));
        let of_eks = machines
            .iter()
            .map(|(_, machine)| capped(machine))
            .min()
            .filter(|_| resolver.names_image() != Ok(true));
        let stated =
            kubelet.max_pods.or((os == Some(OperatingSystem::Windows)).then_some(USUAL_MAX_PODS)).or(of_eks);
        let cores = resolver
            .cpu_options()?
            .or(resolver.inherited_cpu_options()?)
            .and_then(|cpu| cpu.core_count?.checked_mul(cpu.threads_per_core?));
        let disk_gib = pod_disk_size(resolver)?;

        let room = |machine: &InstanceType| {
            let (addressable_pods, vcpus) =
                (addressable_pods(machine), i64::from(cores.unwrap_or(machine.vcpus)));
            let pods = stated.unwrap_or(addressable_pods);
            // Amazon Linux reserves for the pods that could have an address, whatever the limit.
            let reserved_for =
                if os == Some(OperatingSystem::Bottlerocket) { pods } else { addressable_pods };
            let memory_mib = visible_memory_mib(machine);
            let reserved = |pods: i64| {
                kept_mib(kubelet, MEMORY, memory_mib, pods.saturating_mul(11).saturating_add(255))
            };
            let reserved_mib = reserved(reserved_for);
            let disk_mib = striped_mib(machine, kubelet).or(disk_gib.map(|gib| i64::from(gib) * 1024));
            // The file system takes up to 2%.
            let storage_mib = disk_mib.map(|mib| mib.saturating_mul(98) / 100);
            let left_of_disk = |mib: i64| mib.saturating_sub(kept_mib(kubelet, STORAGE, mib, 1024));
            Self {
                pods: kubelet.pods_per_core.map_or(pods, |each| pods.min(each.saturating_mul(vcpus))),
                addressable_pods,
                memory_mib: memory_mib.saturating_sub(reserved_mib),
                reserved_mib,
                millicores: (vcpus * 1000).saturating_sub(reserved_millicores(kubelet, vcpus)),
                storage_mib: storage_mib.map(left_of_disk),
                // EKS raises its limit where the network plugin hands out prefixes.
                most_pods: kubelet.max_pods.unwrap_or(addressable_pods.max(cap_on_pods(machine))),
                most_memory_mib: machine.memory_mib.saturating_sub(reserved(pods.min(addressable_pods))),
                most_storage_mib: disk_mib.map(left_of_disk),
            }
        };
        Ok(machines.into_iter().map(|(name, machine)| (name, room(machine))).collect())
    }
}

/// Against Karpenter's measurements of 641 instance types, this is low enough for all but two.
fn visible_memory_mib(machine: &InstanceType) -> i64 {
    machine.memory_mib.saturating_mul(95) / 100 - 210
}

/// A resource, with its eviction signal and that signal's threshold on EKS's images.
type Resource = (&'static str, &'static str, fn(f64) -> f64);
const MEMORY: Resource = ("memory", "memory.available", |_| 100.0 * MIB);
const STORAGE: Resource = ("ephemeral-storage", "nodefs.available", |whole| whole / 10.0);

/// `usual_mib` is what the image reserves for the kubelet.
fn kept_mib(
    kubelet: &KubeletSettings,
    (name, signal, threshold): Resource,
    whole_mib: i64,
    usual_mib: i64,
) -> i64 {
    let whole = whole_mib as f64 * MIB;
    let kept = kubelet.kube_reserved.of(name, usual_mib as f64 * MIB, whole)
        + kubelet.system_reserved.of(name, 0.0, whole)
        + kubelet.eviction_hard.of(signal, threshold(whole), whole);
    (kept / MIB).ceil() as i64
}

/// The images reserve 6% of the first core, 1% of the second, 0.5% of the next two, and 0.25% of the rest.
fn reserved_millicores(kubelet: &KubeletSettings, vcpus: i64) -> i64 {
    let beyond = |first: i64| (vcpus - first).max(0);
    let usual = (600 + 100 * beyond(1).min(1) + 50 * beyond(2).min(2) + 25 * beyond(4) + 9) / 10;
    let cores = kubelet.kube_reserved.of("cpu", usual as f64 / 1000.0, 0.0)
        + kubelet.system_reserved.of("cpu", 0.0, 0.0);
    kubelet.reserved_cores.map_or((cores * 1000.0).round() as i64, |cores| cores.saturating_mul(1000))
}

fn cap_on_pods(machine: &InstanceType) -> i64 {
    if machine.vcpus > 30 { MAX_PODS_OF_LARGE_MACHINES } else { USUAL_MAX_PODS }
}

fn addressable_pods(machine: &InstanceType) -> i64 {
    i64::from(machine.interfaces.clamp(0, 1000)) * (i64::from(machine.addresses_per_interface) - 1) + 2
}

/// The instance store, if pods use it. RAID 10 keeps two copies.
fn striped_mib(machine: &InstanceType, kubelet: &KubeletSettings) -> Option<i64> {
    let copies = if kubelet.instance_store.as_ref()? == "raid10" { 2.0 } else { 1.0 };
    (machine.instance_store_gb > 0).then(|| (machine.instance_store_gb as f64 * 1e9 / MIB / copies) as i64)
}

/// In GiB, unless the user's own template names an image that we know nothing of.
fn pod_disk_size(resolver: &Resolver) -> Known<Option<i32>> {
    let Some(users) = resolver.user_template()? else {
        return Ok(Some(resolver.pod_disk_size()?.unwrap_or(resolver.image_disks()?.size)));
    };
    let Some(os) = resolver.evident_os()? else { return Ok(None) };
    Ok(users.disks.get(os.pod_device()).copied().or(users.image_id.is_none().then(|| os.stock_disk_size())))
}
